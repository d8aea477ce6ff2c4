"""Summary statistics of a whole network."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import memoise_weakly
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.connectivity import count_components, find_largest_component
from desktop_app.model.graph.distances import compute_hops
from desktop_app.model.graph.network import Network
from desktop_app.model.graph.significance import assess_communities
from desktop_app.model.graph.triangles import count_triangles

_BFS_ENTRY_BUDGET = 40_000_000
_MIN_SOURCE_COUNT = 6


@dataclass(frozen=True)
class NetworkStatistics:
    """Statistics of the undirected, unweighted graph, as networkx defines them; modularity is weighted.

    `assortativity` is the correlation between the degrees of adjacent nodes, or None if they are all
    equal. `mean_distance` is the mean hop distance within the largest component, or None without edges.
    The last three fields are those of `CommunitySignificance`.
    """

    density: float
    transitivity: float
    assortativity: float | None
    components: int
    mean_distance: float | None
    modularity: float
    null_modularity: float
    has_communities: bool


@memoise_weakly
def compute_network_statistics(network: Network) -> NetworkStatistics:
    """Return the statistics of `network`. Only `mean_distance` and `null_modularity` are ever sampled."""
    if not len(network.edges):
        return NetworkStatistics(0.0, 0.0, None, network.size, None, 0.0, 0.0, False)
    significance = assess_communities(network)
    return NetworkStatistics(
        density=2 * len(network.edges) / (network.size * (network.size - 1)),
        transitivity=_compute_transitivity(network),
        assortativity=_compute_assortativity(network),
        components=count_components(network),
        mean_distance=_estimate_mean_distance(network),
        modularity=significance.modularity,
        null_modularity=significance.null_modularity,
        has_communities=significance.is_significant,
    )


def _compute_transitivity(network: Network) -> float:
    """Return the fraction of paths of two edges that a third edge closes."""
    degree = network.adjacency.degree.astype(np.int64)
    return 2 * int(count_triangles(network).sum()) / max(int(degree @ (degree - 1)), 1)


def _compute_assortativity(network: Network) -> float | None:
    """Return Pearson's correlation between the degrees at the two endpoints of an edge, or None."""
    degree = network.adjacency.degree.astype(float)
    deviations = degree - degree @ degree / degree.sum()
    squared_sum = degree @ deviations**2
    if squared_sum == 0:
        return None
    return float(2 * (deviations[network.edges.sources] @ deviations[network.edges.targets]) / squared_sum)


def _estimate_mean_distance(network: Network) -> float:
    """Return the mean hop distance in the largest component: exact if a BFS from every node is in budget.

    Otherwise the sources are a sample stratified by the distance from a first few, which estimates
    each node's closeness and so removes most of the sampling variance.
    """
    adjacency = network.adjacency
    nodes = find_largest_component(network)
    source_count = max(_BFS_ENTRY_BUDGET // (len(adjacency.neighbours) + network.size), _MIN_SOURCE_COUNT)
    sources = nodes
    if source_count < len(nodes):
        shuffled = np.random.default_rng(0).permutation(nodes)
        pilot_sources = shuffled[: min(source_count // 2, 16), None]
        hop_sums = sum(compute_hops(adjacency, source) for source in pilot_sources)
        ranked = shuffled[np.argsort(np.take(hop_sums, shuffled), kind="stable")]
        sources = ranked[(2 * np.arange(source_count) + 1) * len(nodes) // (2 * source_count)]
    unreachable_count = network.size - len(nodes)  # Each has hops of -1.
    total = sum(
        int(compute_hops(adjacency, source).sum()) + unreachable_count
        for source in track_progress(sources[:, None], "Measuring distances")
    )
    return total / (len(sources) * (len(nodes) - 1))
