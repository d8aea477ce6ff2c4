"""An adjacency whose edges are dated, and sums over the neighbours that a node had at a cut-off."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.graph.csr import CsrGraph


@dataclass(frozen=True, eq=False)
class TemporalAdjacency(CsrGraph):
    """A CSR adjacency with the tick at which each edge first appeared (`first_ticks`).

    Ticks count backwards, so the edges at a cut-off are those whose tick is at least `cutoff_tick`.
    """

    first_ticks: IndexArray

    def sum_neighbours(self, cutoff_tick: int, nodes: IndexArray, values: FloatArray) -> FloatArray:
        """Sum the float32 `values`, shape (all nodes, columns), over the neighbours of each of `nodes`.

        The result has shape (columns, nodes).
        """
        sums = np.empty((values.shape[1], len(nodes)), np.float32)
        _sum_neighbours(*self.unsigned_indices, self.first_ticks, cutoff_tick, nodes, values, sums)
        return sums

    def diffuse_pairs(self, cutoff_tick: int, pairs: FloatArray) -> tuple[FloatArray, tuple[float, float]]:
        """Return each node's mean of its neighbours' `pairs`, shape (nodes, 2), and the totals over all edges."""
        means = np.empty_like(pairs)
        return means, _average_pairs(*self.unsigned_indices, self.first_ticks, cutoff_tick, pairs, means)


@compiled_kernel
def _sum_neighbours(
    indptr: IndexArray,
    neighbours: IndexArray,
    first_ticks: IndexArray,
    cutoff_tick: int,
    nodes: IndexArray,
    values: FloatArray,
    sums: FloatArray,
) -> None:
    for row in range(len(nodes)):
        for column in range(len(sums)):
            total = 0.0
            for entry in range(indptr[nodes[row]], indptr[nodes[row] + 1]):
                total += values[neighbours[entry], column] * (first_ticks[entry] >= cutoff_tick)
            sums[column, row] = total


@compiled_kernel
def _average_pairs(
    indptr: IndexArray,
    neighbours: IndexArray,
    first_ticks: IndexArray,
    cutoff_tick: int,
    pairs: FloatArray,
    means: FloatArray,
) -> tuple[float, float]:
    first_total = second_total = 0.0
    for node in range(len(means)):
        degree = first_sum = second_sum = np.float32(0)
        for entry in range(indptr[node], indptr[node + 1]):
            is_present = np.float32(first_ticks[entry] >= cutoff_tick)
            degree += is_present
            first_sum += is_present * pairs[neighbours[entry], 0]
            second_sum += is_present * pairs[neighbours[entry], 1]
        means[node, 0] = first_sum / max(degree, np.float32(1))
        means[node, 1] = second_sum / max(degree, np.float32(1))
        first_total += float(first_sum)
        second_total += float(second_sum)
    return first_total, second_total
