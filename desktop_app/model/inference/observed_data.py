"""The input of an inference method, without held-out labels or records after the cut-off."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import FloatArray, IndexArray, freeze_array, memoise_weakly
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels

FOLD_COUNT = 5


@dataclass(frozen=True, eq=False)
class ObservedData:
    """The network, labels and per-node tables that a method may use.

    `columns` has the node columns selected for modelling and `activity` the call features; each has
    one row per node or is empty. The network's own columns are dropped, as they may leak the label.
    `training_columns` is set when a model was fitted to another table, whose encoding then applies here.
    """

    network: Network
    labels: Labels
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)
    activity: pl.DataFrame = field(default_factory=pl.DataFrame)
    use_weights: bool = False
    random_seed: int = 0
    training_columns: pl.DataFrame | None = None

    def __post_init__(self) -> None:
        if self.network.columns.width:
            object.__setattr__(self, "network", _drop_columns(self.network))

    @property
    def class_count(self) -> int:
        return len(self.labels.classes)

    @property
    def weights(self) -> FloatArray:
        """The symmetric weight of each CSR entry; all ones unless `use_weights` is set."""
        return (_build_symmetric_weights if self.use_weights else _build_unit_weights)(self.network)

    @cached_property
    def one_hot(self) -> FloatArray:
        return self.labels.one_hot

    @cached_property
    def neighbour_class_weights(self) -> FloatArray:
        """The total weight of each node's labelled neighbours by class, shape (nodes, classes)."""
        return self.sum_over_neighbours(self.one_hot)

    def sum_over_neighbours(self, values: FloatArray) -> FloatArray:
        """Return, for each node, the weighted sum of `values` over its neighbours."""
        return self.network.adjacency.to_matrix(self.weights) @ values

    @property
    def reference_columns(self) -> pl.DataFrame:
        """The table to which the encoding of `columns` is fitted."""
        return self.columns if self.training_columns is None else self.training_columns

    def align_columns(self, training: ObservedData) -> ObservedData:
        """Return this data with the column encoding of `training`, so that their features are comparable."""
        if self.columns is training.columns or not training.columns.width:
            return self
        return replace(self, training_columns=training.columns)

    def hide_labels(self, nodes: IndexArray) -> ObservedData:
        """Return a copy in which the labels of `nodes` are unknown."""
        return replace(self, labels=self.labels.hide_nodes(nodes))

    def iter_folds(self) -> Iterator[tuple[IndexArray, ObservedData]]:
        """Yield each cross-validation fold of labelled nodes, and the data with its labels hidden."""
        labelled_nodes = np.flatnonzero(self.labels.is_known)
        for fold in split_into_folds(len(labelled_nodes), self.random_seed):
            yield labelled_nodes[fold], self.hide_labels(labelled_nodes[fold])

    @cached_property
    def sorted_by_id(self) -> ObservedData:
        """A copy with nodes reindexed in id order, so that results do not depend on row order."""
        return self._reindex_nodes(self.network.sorted_by_id, self.network.id_order)

    def select_nodes(self, nodes: IndexArray) -> ObservedData:
        """Return the data of the subgraph induced by `nodes`, whose node i is `nodes[i]`."""
        return self._reindex_nodes(self.network.extract_subgraph(nodes), nodes)

    def _reindex_nodes(self, network: Network, nodes: IndexArray) -> ObservedData:
        """Return the data for `network`, whose node i is `nodes[i]` of this network."""
        return replace(
            self,
            network=network,
            labels=self.labels.select_nodes(nodes),
            columns=self.columns[nodes] if self.columns.width else self.columns,
            activity=self.activity[nodes] if self.activity.width else self.activity,
        )


def split_into_folds(count: int, random_seed: int, fold_count: int = FOLD_COUNT) -> list[IndexArray]:
    """Partition `range(count)` at random into at most `fold_count` sorted index arrays.

    The folds are not stratified, so a node's label cannot influence which fold it is in.
    """
    permutation = np.random.default_rng(random_seed).permutation(count)
    return [np.sort(permutation[fold::fold_count]) for fold in range(min(fold_count, count))]


@memoise_weakly
def _drop_columns(network: Network) -> Network:
    """Return `network` without its node columns, which may leak the label. Arrays are shared."""
    stripped = replace(network, columns=pl.DataFrame())
    vars(stripped).update(adjacency=network.adjacency, weights=network.weights)
    return stripped


@memoise_weakly
def _build_unit_weights(network: Network) -> FloatArray:
    return freeze_array(np.ones(len(network.adjacency.neighbours)))


@memoise_weakly
def _build_symmetric_weights(network: Network) -> FloatArray:
    """Return the larger of the two directed weights of each CSR entry."""
    return freeze_array(np.maximum(network.adjacency.incoming, network.adjacency.outgoing))
