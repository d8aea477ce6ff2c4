"""Radial drawing of trees: a start for stress majorisation in which no two subtrees interleave."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.graph.csr import CsrGraph
from desktop_app.model.graph.distances import compute_hops


def compute_radial_positions(graph: CsrGraph, roots: IndexArray) -> FloatArray:
    """Return positions of shape (nodes, 2) for the trees of `roots`, and the origin for other nodes.

    A node's radius is its depth, and each subtree has a wedge in proportion to its number of nodes.
    """
    depths = compute_hops(graph, roots)
    angles = np.zeros(len(depths))
    _assign_wedges(*graph.unsigned_indices, depths, np.argsort(depths, kind="stable"), angles)
    return np.maximum(depths, 0)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


@compiled_kernel
def _assign_wedges(
    indptr: IndexArray, neighbours: IndexArray, depths: IndexArray, order: IndexArray, angles: FloatArray
) -> None:
    """Write the middle of each node's wedge to `angles`. `order` lists the nodes by increasing depth."""
    sizes = np.ones(len(depths))
    for node in order[::-1]:
        for neighbour in neighbours[indptr[node] : indptr[node + 1]]:
            if depths[neighbour] > depths[node]:
                sizes[node] += sizes[neighbour]
    wedges = np.full(len(depths), 2 * np.pi)
    for node in order:
        start = angles[node] - wedges[node] / 2
        for neighbour in neighbours[indptr[node] : indptr[node + 1]]:
            if depths[neighbour] > depths[node]:
                wedges[neighbour] = wedges[node] * sizes[neighbour] / (sizes[node] - 1)
                angles[neighbour] = start + wedges[neighbour] / 2
                start += wedges[neighbour]
