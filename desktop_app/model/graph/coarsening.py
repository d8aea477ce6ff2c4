"""Graph coarsening: contraction of clusters of nodes, for multilevel Louvain and layout."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from desktop_app.model.core.arrays import Array, FloatArray, IndexArray, sort_by_key
from desktop_app.model.core.kernel import MAX_INTERPRETED_SIZE, Kernel
from desktop_app.model.graph.csr import CsrGraph

# Interpreted for just long enough to test the communities of a few small samples without importing
# numba. Interpreted and compiled results are bit-identical.
louvain_kernel = partial(Kernel, interpret_budget=8_000)


@dataclass(frozen=True, eq=False)
class CoarseGraph(CsrGraph):
    """A weighted CSR graph whose nodes are original nodes or contracted clusters of them.

    `weights` has one value per CSR entry, and `node_weights` one per node.
    """

    weights: FloatArray
    node_weights: FloatArray

    @cached_property
    def singletons(self) -> IndexArray:
        """The partition in which each node is its own cluster: 0, 1, 2..."""
        return np.arange(len(self.node_weights), dtype=np.int32)

    def merge_clusters(self, clusters: IndexArray) -> CoarseGraph:
        """Return the quotient graph, in which node i is contracted into node `clusters[i]`.

        Edge weights and node weights are summed; edges within a cluster are dropped.
        """
        clusters = clusters.astype(np.int32)
        node_starts = _compute_offsets(np.bincount(clusters))
        entry_starts = _compute_offsets(np.bincount(clusters, self.degree))
        cluster_count = len(node_starts) - 1
        order = sort_by_key(clusters, cluster_count, self.singletons)
        row_lengths = np.empty(cluster_count, np.int32)
        neighbours, weights = np.empty_like(self.neighbours), np.empty_like(self.weights)
        csr = (self.indptr, self.neighbours, self.weights)
        partition = (clusters, order, node_starts, entry_starts)
        entry_ranges = _merge_cluster_rows.map_rows(cluster_count, *csr, *partition, row_lengths, neighbours, weights)
        for entries in (neighbours, weights):
            _compact_ranges(entries, entry_ranges)
        return CoarseGraph(_compute_offsets(row_lengths), neighbours, weights, np.bincount(clusters, self.node_weights))

    def sort_rows(self) -> CoarseGraph:
        """Sort each row by neighbour, in place, so that sums over a row are bit-reproducible."""
        if len(self.neighbours) <= MAX_INTERPRETED_SIZE:
            # Importing scipy.sparse would delay the launch.
            order = np.lexsort((self.neighbours, self.expand_to_entries(self.singletons)))
            self.neighbours[:], self.weights[:] = self.neighbours[order], self.weights[order]
            return self
        matrix = self.to_matrix(self.weights)
        matrix.sort_indices()
        return CoarseGraph(self.indptr, matrix.indices, matrix.data, self.node_weights)


def _compute_offsets(lengths: Array) -> IndexArray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def _compact_ranges(entries: Array, ranges: list[tuple[int, int]]) -> None:
    """Concatenate the (start, stop) `ranges` of `entries` in place, and truncate the array to them."""
    end = 0
    for start, stop in ranges:
        entries[end : end + stop - start] = entries[start:stop]
        end += stop - start
    entries.resize(end, refcheck=False)


def compact_labels(clusters: IndexArray) -> IndexArray:
    """Renumber `clusters` consecutively from 0, preserving their order."""
    return (np.cumsum(np.bincount(clusters) > 0, dtype=np.int32) - 1)[clusters]


def find_parent_clusters(fine_clusters: IndexArray, coarse_clusters: IndexArray) -> IndexArray:
    """Return the coarse cluster that contains each fine cluster. Both arguments are per node."""
    parents = np.zeros(fine_clusters.max() + 1, np.int32)
    parents[fine_clusters] = coarse_clusters
    return parents


@louvain_kernel
def _merge_cluster_rows(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    clusters: IndexArray,
    order: IndexArray,
    node_starts: IndexArray,
    entry_starts: IndexArray,
    row_lengths: IndexArray,
    new_neighbours: IndexArray,
    new_weights: FloatArray,
) -> tuple[int, int]:
    """Write rows [start_row, stop_row) of the quotient graph; return the range of entries filled.

    `order` lists the nodes by cluster; `node_starts` and `entry_starts` are each cluster's offsets.
    """
    # The first two passes are branch-free, so their memory reads overlap.
    cursor = entry_starts[start_row]
    for node in order[node_starts[start_row] : node_starts[stop_row]]:
        for entry in range(indptr[node], indptr[node + 1]):
            new_neighbours[cursor] = neighbours[entry]
            new_weights[cursor] = weights[entry]
            cursor += 1
    for entry in range(entry_starts[start_row], entry_starts[stop_row]):
        new_neighbours[entry] = clusters[new_neighbours[entry]]
    entry_by_neighbour = np.full(len(row_lengths), -1, np.int32)
    cursor = entry_starts[start_row]
    for cluster in range(start_row, stop_row):
        row_start = cursor
        for entry in range(entry_starts[cluster], entry_starts[cluster + 1]):
            neighbour, weight = new_neighbours[entry], new_weights[entry]
            if neighbour == cluster:
                continue
            if entry_by_neighbour[neighbour] < row_start:
                entry_by_neighbour[neighbour] = cursor
                new_neighbours[cursor] = neighbour
                new_weights[cursor] = 0
                cursor += 1
            new_weights[entry_by_neighbour[neighbour]] += weight
        row_lengths[cluster] = cursor - row_start
    return entry_starts[start_row], cursor
