"""Triangle counting, with edges taken as undirected and unweighted."""

import numpy as np

from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.network import Network


def count_triangles(network: Network) -> IndexArray:
    """Return the number of triangles that contain each node."""
    # Orienting each edge from lower to higher degree bounds the cost of hubs.
    adjacency = network.adjacency
    rank = np.empty(network.size, np.int32)
    rank[np.argsort(adjacency.degree, kind="stable")] = np.arange(network.size)
    is_upward = rank[adjacency.neighbours] > adjacency.expand_to_entries(rank)
    indptr = np.concatenate([[0], np.cumsum(is_upward, dtype=np.int32)])[adjacency.indptr]
    triangles = np.zeros(network.size, np.int64)
    _accumulate_triangles(indptr, adjacency.neighbours[is_upward], triangles)
    return triangles


@kernel
def _accumulate_triangles(indptr: IndexArray, successors: IndexArray, triangles: IndexArray) -> None:
    """Add each triangle of an acyclically oriented CSR graph to the counts of its three nodes."""
    marked_by = np.full(len(triangles), -1, np.int32)
    for u in range(len(triangles)):
        for entry in range(indptr[u], indptr[u + 1]):
            marked_by[successors[entry]] = u
        for v in successors[indptr[u] : indptr[u + 1]]:
            for entry in range(indptr[v], indptr[v + 1]):
                if marked_by[successors[entry]] == u:
                    triangles[u] += 1
                    triangles[v] += 1
                    triangles[successors[entry]] += 1
