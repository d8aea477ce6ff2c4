"""Structural node features, which need no labels. Edges are undirected and unweighted."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default, memoise_weakly
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.network import Network
from desktop_app.model.graph.triangles import count_triangles

DAMPING = 0.85
_MAX_EXACT_PATH_COST = 30_000_000
_SAMPLED_SOURCE_COUNT = 24


@memoise_weakly
def compute_structural_features(network: Network) -> pl.DataFrame:
    """Return each node's degree, triangles, local clustering, neighbour degree and centralities."""
    adjacency = network.adjacency
    degree = adjacency.degree.astype(float)
    matrix = adjacency.to_matrix()
    triangles = count_triangles(network)
    betweenness, closeness = compute_path_centralities(network)
    return pl.DataFrame(
        {
            "degree": adjacency.degree,
            "triangles": triangles,
            "transitivity": divide_or_default(2 * triangles, degree * (degree - 1)),
            "neighbour_degree": divide_or_default(matrix @ degree, degree),
            "pagerank": compute_pagerank(network, np.ones((network.size, 1)))[:, 0],
            "betweenness": betweenness,
            "closeness": closeness,
        }
    )


def compute_pagerank(network: Network, restarts: FloatArray, tolerance: float = 1e-7) -> FloatArray:
    """Return personalised PageRank for each column of `restarts`, shape (nodes, k).

    Each column sums to 1. The transition matrix has real eigenvalues, so Chebyshev acceleration
    needs a third of the rounds of power iteration.
    """
    adjacency = network.adjacency
    transition = adjacency.to_matrix(DAMPING / adjacency.degree[adjacency.neighbours])
    previous = restarts
    rank = restarts + transition @ restarts
    omega = 2.0
    convergence_rate = DAMPING / (1 + np.sqrt(1 - DAMPING**2))
    for _ in track_progress(range(int(np.log(tolerance) / np.log(convergence_rate)) + 2)):
        omega = 1 / (1 - DAMPING**2 * omega / 4)
        previous, rank = rank, omega * (transition @ rank + restarts - previous) + previous
    rank = np.maximum(rank, 0)
    return divide_or_default(rank, np.ones(len(rank)) @ rank)


def compute_path_centralities(network: Network) -> tuple[FloatArray, FloatArray]:
    """Return betweenness and closeness as networkx defines them, from sampled sources when large."""
    node_count = network.size
    adjacency = network.adjacency
    sources = np.arange(node_count)
    if node_count * len(adjacency.neighbours) > _MAX_EXACT_PATH_COST:
        sources = np.random.default_rng(0).choice(node_count, min(_SAMPLED_SOURCE_COUNT, node_count), replace=False)
    totals = np.zeros((2, 3, node_count))
    for batch in track_progress(np.array_split(sources, min(len(sources), 6) or 1)):
        _accumulate_shortest_paths.map_rows(2, *adjacency.unsigned_indices, batch, totals)
    dependency_sums, distance_sums, reach_counts = totals.sum(axis=0)
    source_counts = len(sources) - np.isin(np.arange(node_count), sources)
    betweenness = divide_or_default(dependency_sums, source_counts * (node_count - 2.0))
    return betweenness, divide_or_default(reach_counts**2, distance_sums * source_counts)


@compiled_kernel
def _accumulate_shortest_paths(
    start_half: int, stop_half: int, indptr: IndexArray, neighbours: IndexArray, sources: IndexArray, totals: FloatArray
) -> None:
    """Run Brandes's algorithm from `sources`, adding to `totals` of shape (2, 3, nodes).

    The middle axis is dependency, distance and the number of sources that reach the node. Sources are split
    into two fixed halves, so that floating-point sums do not depend on the number of cores.
    """
    node_count = len(indptr) - 1
    queue = np.empty(node_count, np.uint32)
    for half in range(start_half, stop_half):
        for source in sources[half::2]:
            hops = np.full(node_count, -1, np.int32)
            path_counts = np.zeros(node_count)
            dependency = np.zeros(node_count)
            hops[source] = 0
            path_counts[source] = 1
            queue[0] = source
            head = 0
            tail = 1
            while head < tail:
                node = queue[head]
                head = head + 1
                for entry in range(indptr[node], indptr[node + 1]):
                    neighbour = neighbours[entry]
                    if hops[neighbour] < 0:
                        hops[neighbour] = hops[node] + 1
                        queue[tail] = neighbour
                        tail = tail + 1
                    if hops[neighbour] > hops[node]:
                        path_counts[neighbour] += path_counts[node]
            for node in queue[tail - 1 : 0 : -1]:
                per_path = (1 + dependency[node]) / path_counts[node]
                for entry in range(indptr[node], indptr[node + 1]):
                    if hops[neighbours[entry]] < hops[node]:
                        dependency[neighbours[entry]] += path_counts[neighbours[entry]] * per_path
                totals[half, 0, node] += dependency[node]
                totals[half, 1, node] += hops[node]
                totals[half, 2, node] += 1
