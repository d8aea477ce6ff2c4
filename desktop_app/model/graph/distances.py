"""Hop distances by breadth-first search (BFS), and their embedding in the plane by pivot MDS."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.kernel import repeated_kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.csr import CsrGraph


@dataclass(frozen=True, eq=False)
class PivotDistances:
    """Hop distances from each node to the pivots of its component.

    Row i of `hops`, shape (nodes, pivots), is the i-th node of the order that was searched.
    `pivots`, shape (components, pivots), holds row indices; a component with few nodes repeats them.
    """

    pivots: IndexArray
    hops: FloatArray


def compute_pivot_distances(
    graph: CsrGraph, nodes: IndexArray, component_starts: IndexArray, pivot_count: int
) -> PivotDistances:
    """Select `pivot_count` pivots per component by farthest-first traversal, with one BFS each.

    Component c must consist of `nodes[component_starts[c] : component_starts[c + 1]]`. Its first
    node is the first pivot, and a fixed pseudo-random key decides between equally distant candidates.
    """
    pivots = np.empty((pivot_count, len(component_starts) - 1), np.int32)
    hops = np.empty((len(nodes), pivot_count), np.float32)
    # Without it, the pivots of a tree would all be leaves of its first branches.
    tie_breaks = np.random.default_rng(0).random(len(nodes), np.float32) / 2
    nearest_hops = np.full(len(nodes), np.inf, np.float32)
    for index in track_progress(range(pivot_count)):
        pivots[index] = find_segment_maxima(nearest_hops, component_starts)
        hops[:, index] = pivot_hops = compute_hops(graph, nodes[pivots[index]])[nodes].astype(np.float32)
        np.minimum(nearest_hops, pivot_hops + tie_breaks, out=nearest_hops)
    return PivotDistances(np.ascontiguousarray(pivots.T), hops)


def compute_pivot_mds(hops: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Embed a batch of components by pivot MDS (Brandes and Pich); `hops` is (components, nodes, pivots).

    Return the positions, of shape (components, nodes, 2) and arbitrary scale, and each component's
    share of its singular values that lies in those two dimensions.
    """
    centred = hops**2
    centred -= centred.mean(axis=1, keepdims=True, dtype=float).astype(np.float32)
    centred -= centred.mean(axis=2, keepdims=True)
    eigenvalues, eigenvectors = np.linalg.eigh((centred.transpose(0, 2, 1) @ centred).astype(float))
    singular_values = np.sqrt(np.maximum(eigenvalues, 0))
    # The singular values approximate the eigenvalues of classical MDS, which scales by their roots.
    axes = divide_or_default(eigenvectors[:, :, -2:], np.sqrt(singular_values[:, None, -2:]))
    planar_share = divide_or_default(singular_values[:, -2:].sum(axis=1), singular_values.sum(axis=1))
    return centred @ axes.astype(np.float32), planar_share


def compute_hops(graph: CsrGraph, sources: IndexArray) -> IndexArray:
    """Return each node's hop distance from the nearest of the distinct `sources`, or -1 if unreachable."""
    hops = np.full(len(graph.indptr) - 1, -1, np.int32)
    _run_bfs(*graph.unsigned_indices, sources.astype(np.uint32), hops)
    return hops


@repeated_kernel
def _run_bfs(indptr: IndexArray, neighbours: IndexArray, sources: IndexArray, hops: IndexArray) -> None:
    """Write the hop distances from `sources` to `hops`, which must be filled with -1."""
    queue = np.empty(len(hops), np.uint32)
    head, tail = 0, 0
    for source in sources:
        hops[source] = 0
        queue[tail] = source
        tail += 1
    while head < tail:
        node = queue[head]
        head += 1
        for neighbour in neighbours[indptr[node] : indptr[node + 1]]:
            if hops[neighbour] < 0:
                hops[neighbour] = hops[node] + 1
                queue[tail] = neighbour
                tail += 1


@repeated_kernel
def find_segment_maxima(values: FloatArray, starts: IndexArray) -> IndexArray:
    """Return, for each k, the index in `values` of the first maximum of `values[starts[k] : starts[k + 1]]`."""
    indices = np.empty(len(starts) - 1, np.int32)
    for segment in range(len(indices)):
        indices[segment] = starts[segment] + np.argmax(values[starts[segment] : starts[segment + 1]])
    return indices
