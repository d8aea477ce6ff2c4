"""The forecast's data types: feature blocks by family, labelled examples and rows to score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray
from desktop_app.model.inference.tabular.estimators import FeatureEncoder


class FeatureFamily(Enum):
    """A set of related features that is explained as one. Each value is display text."""

    USAGE = "own calling"
    TENURE = "time as a caller"
    CHURNED_NEIGHBOURS = "contacts who churned"
    NEIGHBOUR_USAGE = "contacts' calling"
    NEIGHBOUR_COLUMNS = "contacts' columns"
    DEGREE = "number of contacts"
    STRUCTURAL = "place in the network"
    ACCOUNT = "lines on the account"


# Each node column is a family of its own, keyed by the column name.
FamilyKey = FeatureFamily | str
NETWORK_FAMILIES = (
    FeatureFamily.CHURNED_NEIGHBOURS,
    FeatureFamily.NEIGHBOUR_USAGE,
    FeatureFamily.NEIGHBOUR_COLUMNS,
    FeatureFamily.DEGREE,
    FeatureFamily.STRUCTURAL,
)


def get_family_title(family: FamilyKey) -> str:
    return family.value if isinstance(family, FeatureFamily) else family


@dataclass(frozen=True, eq=False)
class FeatureBlock:
    """The features of one family, each an array with one value per row.

    If `is_additive`, only the linear model weighs them, and the trees see just their weighted sum.
    """

    family: FamilyKey
    features: Sequence[FloatArray]
    is_additive: bool = False

    def select_rows(self, rows: IndexArray) -> FeatureBlock:
        return replace(self, features=[feature[rows] for feature in self.features])


def encode_column_blocks(table: pl.DataFrame, encoder: FeatureEncoder | None = None) -> list[FeatureBlock]:
    """Return a block of standardised features for each non-constant column of `table`.

    By default the `encoder` is fitted to `table` itself.
    """
    encoder = encoder or FeatureEncoder(table)
    matrix = np.ascontiguousarray(encoder(table).T, np.float32)
    source_columns = np.array(encoder.source_columns)
    return [FeatureBlock(name, list(matrix[source_columns == name])) for name in dict.fromkeys(encoder.source_columns)]


def concatenate_blocks(blocks: list[FeatureBlock], row_count: int) -> tuple[FloatArray, list[FamilyKey]]:
    """Return a matrix of shape (row_count, features), and the family of each of its columns."""
    features = [feature for block in blocks for feature in block.features]
    matrix = np.array(features, np.float32).reshape(len(features), row_count).T
    return matrix, [block.family for block in blocks for _ in block.features]


@dataclass(frozen=True, eq=False)
class ForecastDataset:
    """Training examples, one per customer and cut-off (person-period data).

    `matrix` is float32 with shape (examples, features), and is fastest in column-major order.
    `outcomes` is whether the customer churned within the horizon. `lags` is the number of half
    horizons from the cut-off to the reference time, less any wait for the outcome to be known.
    `is_additive` has the flag of each feature's block, or is None if no block has it.
    """

    matrix: FloatArray
    outcomes: BoolArray
    nodes: IndexArray
    lags: IndexArray
    is_additive: BoolArray | None = None

    def select_columns(self, columns: Array | slice) -> ForecastDataset:
        is_additive = None if self.is_additive is None else self.is_additive[columns]
        return replace(self, matrix=self.matrix[:, columns], is_additive=is_additive)

    def select_rows(self, rows: Array) -> ForecastDataset:
        matrix = self.matrix.T.take(np.arange(len(self.matrix))[rows], axis=1).T
        return ForecastDataset(matrix, self.outcomes[rows], self.nodes[rows], self.lags[rows], self.is_additive)

    @property
    def class_sizes(self) -> IndexArray:
        return np.bincount(self.outcomes, minlength=2)


@dataclass(frozen=True, eq=False)
class ForecastProblem:
    """A training `dataset`, and the `scored_nodes` whose risk is to be predicted.

    `scoring_matrix` and the `raw_statistics` that reasons quote have one row per scored node.
    `families` has one entry per feature. Subsampling the dataset adds `sampling_offset` to the log
    odds of churn. If `scores_training_nodes`, a node in the dataset gets its out-of-fold score.
    `has_uneven_periods` means that the earlier periods lack a whole segment of the customers.
    """

    dataset: ForecastDataset
    families: list[FamilyKey]
    scored_nodes: IndexArray
    scoring_matrix: FloatArray
    raw_statistics: dict[str, Array]
    random_seed: int
    sampling_offset: float = 0.0
    scores_training_nodes: bool = False
    has_uneven_periods: bool = False

    def select_scored_rows(self, rows: Array) -> ForecastProblem:
        """Return a copy that scores only these `rows` of `scored_nodes`."""
        return replace(
            self,
            scored_nodes=self.scored_nodes[rows],
            scoring_matrix=self.scoring_matrix[rows],
            raw_statistics={name: values[rows] for name, values in self.raw_statistics.items()},
        )

    def filter_families(self, predicate: Callable[[FamilyKey], bool]) -> ForecastProblem:
        """Return a copy with only the features whose family satisfies `predicate`."""
        columns = [index for index, family in enumerate(self.families) if predicate(family)]
        return replace(
            self,
            dataset=self.dataset.select_columns(np.array(columns, int)),
            families=[self.families[index] for index in columns],
            scoring_matrix=self.scoring_matrix[:, columns],
        )

    def shuffle_outcomes(self) -> ForecastProblem:
        """Return a copy with the training outcomes permuted, as a negative control."""
        outcomes = np.random.default_rng([self.random_seed, 1]).permutation(self.dataset.outcomes)
        return replace(self, dataset=replace(self.dataset, outcomes=outcomes))
