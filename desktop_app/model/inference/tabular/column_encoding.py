"""Numeric encoding of node columns, with truncated SVD for a wide table. It uses no labels."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, divide_or_default
from desktop_app.model.core.progress import track_progress
from desktop_app.model.inference.tabular.estimators import find_frequent_categories

# A table with more numeric features than this is wide, and is reduced to this many components.
MAX_FEATURES = 64
COMPONENT_PREFIX = "component_"
_MAX_BATCH_CELLS = 16_000_000
_MAX_SAMPLE_ROWS = 20_000
_MIN_SPARSE_FRACTION = 0.9
_POWER_ITERATIONS = 4

_encoders_by_table_id: dict[int, ColumnEncoder] = {}


class ColumnExpansion:
    """Expands a table to numbers: numeric columns as they are, and an indicator per frequent text value.

    Feature k is called `names[k]`, and derives from the column `source_columns[k]`.
    """

    def __init__(self, table: pl.DataFrame) -> None:
        schema = table.schema
        self._numeric_columns = [name for name, dtype in schema.items() if dtype.is_numeric()]
        self._categories = [
            (name, category)
            for name, dtype in schema.items()
            if not dtype.is_numeric()
            for category in find_frequent_categories(table[name])
        ]
        self.source_columns = self._numeric_columns + [name for name, _ in self._categories]
        self.names = self._numeric_columns + [f"{name}={category}" for name, category in self._categories]

    def __call__(self, table: pl.DataFrame) -> FloatArray:
        """Return the features, shape (rows, features), with NaN for a missing or infinite value."""
        columns = {column.name: column for column in table.get_columns()}
        features = np.empty((len(table), len(self.names)), order="F")
        for index, name in enumerate(self._numeric_columns):
            column = columns[name]
            is_native = column.dtype.is_integer() or column.dtype.is_float()
            features[:, index] = (column if is_native else column.cast(float, strict=False)).to_numpy()
        for index, (name, category) in enumerate(self._categories, len(self._numeric_columns)):
            features[:, index] = (columns[name].cast(pl.String) == category).cast(float).to_numpy()
        features[np.isinf(features)] = np.nan
        return features

    def sample_rows(self, table: pl.DataFrame) -> slice:
        """Return a slice of evenly spaced rows of `table` whose features fit in one batch."""
        return slice(None, None, len(table) // self._batch_size + 1)

    def iter_batches(self, table: pl.DataFrame) -> Iterator[FloatArray]:
        """Yield the features of consecutive row ranges of `table`, which bounds the memory in use."""
        for start in track_progress(range(0, max(len(table), 1), self._batch_size)):
            yield self(table.slice(start, self._batch_size))

    @property
    def _batch_size(self) -> int:
        return int(np.clip(_MAX_BATCH_CELLS // max(len(self.names), 1), 1, _MAX_SAMPLE_ROWS))


@dataclass(frozen=True, eq=False)
class FeatureScaler:
    """Scales each feature x to (arcsinh(x / `magnitudes`) − `means`) · `factors`; NaN becomes the mean.

    Features are standardised, except in a bag of words, which gets TF-IDF weights and rows of unit length.
    """

    magnitudes: FloatArray
    means: FloatArray
    factors: FloatArray
    is_bag_of_words: bool

    @classmethod
    def fit(cls, features: FloatArray) -> FeatureScaler:
        """Fit to `features`, shape (rows, features). Many sparse, non-negative features are a bag of words."""
        is_present: BoolArray = ~np.isnan(features)
        values = np.where(is_present, features, 0)
        nonzero_counts = np.count_nonzero(values, axis=0)
        magnitudes = divide_or_default(np.abs(values).sum(axis=0), nonzero_counts, 1.0)
        is_sparse = (2 * nonzero_counts < len(values)) & (values.min(axis=0, initial=0) == 0)
        if len(is_sparse) > MAX_FEATURES and is_sparse.mean() >= _MIN_SPARSE_FRACTION:
            inverse_frequencies = np.log((1 + len(values)) / (1 + nonzero_counts))
            return cls(magnitudes, np.zeros(len(magnitudes)), inverse_frequencies, True)
        values = np.arcsinh(values / magnitudes)
        present_counts = is_present.sum(axis=0)
        means = divide_or_default(values.sum(axis=0), present_counts)
        variances = divide_or_default((((values - means) * is_present) ** 2).sum(axis=0), present_counts)
        return cls(magnitudes, means, divide_or_default(variances > 1e-12, np.sqrt(variances)), False)

    def __call__(self, features: FloatArray) -> FloatArray:
        scaled = np.arcsinh(features / self.magnitudes, dtype=np.float32)
        scaled -= self.means.astype(np.float32)
        scaled *= self.factors.astype(np.float32)
        scaled[~np.isfinite(scaled)] = 0
        if self.is_bag_of_words:
            scaled /= np.maximum(np.sqrt(np.einsum("ij,ij->i", scaled, scaled)), 1e-12)[:, None]
        return scaled


class ColumnEncoder:
    """Encodes tables with the categories, scales and SVD basis of the `table` that it was fitted to.

    `names` has the names of the encoded features: those of `expansion`, or components if `is_wide`.
    """

    def __init__(self, table: pl.DataFrame) -> None:
        self.expansion = ColumnExpansion(table)
        self.is_wide = len(self.expansion.names) > MAX_FEATURES
        self._table_reference = weakref.ref(table)
        sample = self.expansion(table[self.expansion.sample_rows(table)])
        self._scaler = FeatureScaler.fit(sample)
        self.names = self.expansion.names
        if self.is_wide:
            self._centre, self._basis = _fit_truncated_svd(self._scaler(sample))
            self.names = [f"{COMPONENT_PREFIX}{index + 1}" for index in range(self._basis.shape[1])]

    def encode(self, table: pl.DataFrame) -> FloatArray:
        """Return the float32 features of `table`, shape (rows, len(names)).

        Those of a narrow table are in their columns' units, with NaN for a missing value.
        """
        return self._fitted_features if table is self._table_reference() else self._encode_batches(table)

    def scale(self, features: FloatArray) -> FloatArray:
        """Return encoded `features` centred, without NaN, and on comparable scales, for a linear model."""
        return features if self.is_wide else self._scaler(features)

    @cached_property
    def _fitted_features(self) -> FloatArray:
        table = self._table_reference()
        assert table is not None
        return self._encode_batches(table)

    def _encode_batches(self, table: pl.DataFrame) -> FloatArray:
        batches = self.expansion.iter_batches(table)
        if self.is_wide:
            return np.concatenate([(self._scaler(batch) - self._centre) @ self._basis for batch in batches])
        limit = np.finfo(np.float32).max
        return np.concatenate([batch.clip(-limit, limit).astype(np.float32) for batch in batches])


def _fit_truncated_svd(features: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean of `features`, and up to MAX_FEATURES right singular vectors of the centred matrix."""
    from sklearn.utils.extmath import randomized_svd

    centre = features.mean(axis=0)
    _, _, basis = randomized_svd(features - centre, MAX_FEATURES, n_iter=_POWER_ITERATIONS, random_state=0)
    return centre, basis.T


def fit_column_encoder(table: pl.DataFrame) -> ColumnEncoder:
    """Return the encoder of `table`, cached by identity until `table` is garbage-collected."""
    # A DataFrame is unhashable, so `memoise_weakly` does not apply.
    if (table_id := id(table)) not in _encoders_by_table_id:
        _encoders_by_table_id[table_id] = ColumnEncoder(table)
        weakref.finalize(table, _encoders_by_table_id.pop, table_id, None)
    return _encoders_by_table_id[table_id]
