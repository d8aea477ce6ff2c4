"""Whether a network's communities are real.

Louvain partitions any graph, and two kinds of graph have high modularity without communities: sparse
random graphs, by chance, and spatial graphs (lattices, rings, trees, grids of roads or power lines),
in which any compact region has a short boundary. Each kind has its own test.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import IndexArray, memoise_weakly
from desktop_app.model.graph.communities import detect_communities
from desktop_app.model.graph.connectivity import find_largest_component, gather_entries, is_tree_like
from desktop_app.model.graph.distances import compute_pivot_distances, compute_pivot_mds
from desktop_app.model.graph.network import Network
from desktop_app.model.graph.rewiring import sample_null_edges

_MIN_MODULARITY_EXCESS = 0.05
_SAMPLING_ERROR_FACTOR = 0.3
_NULL_EDGE_BUDGET = 600
_MAX_NULL_SAMPLES = 6
_PIVOT_COUNT = 32
_MIN_COMPONENT_FRACTION = 0.25
_MAX_RELATIVE_EDGE_LENGTH = 0.3
_MAX_CHAIN_CUT_FRACTION = 0.1
_MIN_CHAIN_LENGTH_RATIO = 0.7
_MIN_NODES_FOR_GROWTH_TEST = 10_000
_BALL_SIZES = (250, 2_500)
_MAX_SMALL_WORLD_HOPS = 3


@dataclass(frozen=True)
class CommunitySignificance:
    """The `modularity` of the detected communities, and that of a degree-preserving rewiring.

    `is_significant` requires a clear excess over `null_modularity`, in a network that is not spatial.
    `crossing_fraction` is the fraction of the edges that join two communities.
    """

    modularity: float
    null_modularity: float
    is_significant: bool
    crossing_fraction: float = 0.0


@memoise_weakly
def assess_communities(network: Network) -> CommunitySignificance:
    """Test the communities of `network`. The result is deterministic and independent of row order."""
    if not len(network.edges):
        return CommunitySignificance(0.0, 0.0, False)
    communities = detect_communities(network)
    modularity = communities.modularity
    null_modularity = _estimate_null_modularity(network)
    min_excess = _MIN_MODULARITY_EXCESS + _SAMPLING_ERROR_FACTOR / len(network.edges) ** 0.5
    is_significant = modularity - null_modularity > min_excess and not _is_spatial(network)
    is_crossing = communities.community[network.edges.sources] != communities.community[network.edges.targets]
    return CommunitySignificance(modularity, null_modularity, is_significant, float(is_crossing.mean()))


def _estimate_null_modularity(network: Network) -> float:
    """Return the mean Louvain modularity of null graphs; one suffices unless the network is small."""
    rng = np.random.default_rng(0)
    modularities = []
    for _ in range(int(np.clip(_NULL_EDGE_BUDGET // len(network.edges), 1, _MAX_NULL_SAMPLES))):
        node_count, edges = sample_null_edges(network, rng)
        ids = pl.int_range(node_count, eager=True).cast(pl.String)
        modularities.append(detect_communities(Network(ids, edges)).modularity)
    return float(np.mean(modularities))


def _is_spatial(network: Network) -> bool:
    """Return whether the network is tree-like, or embeds in the plane with no gaps between communities.

    In the pivot MDS embedding of a spatial graph, edges are short, and those between communities are
    hardly longer than those within. The closer the graph is to two-dimensional, the more contrast
    between the two it needs to count as having communities.
    """
    if is_tree_like(network):
        return True
    adjacency = network.adjacency
    nodes = find_largest_component(network)
    if len(nodes) < _MIN_COMPONENT_FRACTION * np.count_nonzero(adjacency.degree):
        return False
    if len(nodes) >= _MIN_NODES_FOR_GROWTH_TEST and _grows_exponentially(network, nodes):
        return False
    pivot_count = min(_PIVOT_COUNT, len(nodes))
    distances = compute_pivot_distances(adjacency, nodes, np.array([0, len(nodes)]), pivot_count)
    [xy], [planar_share] = compute_pivot_mds(distances.hops[None])
    points = np.full(network.size, np.nan, np.complex64)
    points[nodes] = xy[:, 0] + 1j * xy[:, 1]
    sources, targets = network.edges.sources, network.edges.targets
    lengths = np.abs(points[sources] - points[targets])
    community = detect_communities(network).community
    is_crossing = (community[sources] != community[targets])[~np.isnan(lengths)]
    lengths = lengths[~np.isnan(lengths)]
    if is_crossing.all() or not is_crossing.any():
        return False
    shuffled = np.random.default_rng(0).permutation(nodes)
    grouped = shuffled[np.argsort(community[shuffled], kind="stable")]
    internal_pair_distance = np.abs(np.diff(points[grouped]))[np.diff(community[grouped]) == 0].mean()
    internal_length = lengths[~is_crossing].mean()
    if (
        is_crossing.mean() < _MAX_CHAIN_CUT_FRACTION
        and internal_length > _MIN_CHAIN_LENGTH_RATIO * internal_pair_distance
    ):
        # A chain of communities is flat as a whole, but no community has a spatial structure of its own.
        return False
    has_short_edges = lengths.mean() < _MAX_RELATIVE_EDGE_LENGTH * np.abs(points[nodes] - points[shuffled]).mean()
    return bool(has_short_edges and lengths[is_crossing].mean() < (1 + 2 * planar_share**2) * internal_length)


def _grows_exponentially(network: Network, nodes: IndexArray) -> bool:
    """Return whether a BFS ball in the component `nodes` grows tenfold in `_MAX_SMALL_WORLD_HOPS` hops.

    This identifies a small world from a few thousand nodes, whatever the size of the network. The
    centre has the median degree, so that a single hub does not decide.
    """
    degrees = network.adjacency.degree[nodes]
    frontier = nodes[[np.argmax(degrees >= np.median(degrees))]]
    is_visited = np.zeros(network.size, bool)
    ball_size = hop_count = 0
    while (ball_size := ball_size + len(frontier)) < _BALL_SIZES[1] and hop_count <= _MAX_SMALL_WORLD_HOPS:
        is_visited[frontier] = True
        hop_count += ball_size >= _BALL_SIZES[0]
        reached = np.unique(network.adjacency.neighbours[gather_entries(network, frontier)[0]])
        frontier = reached[~is_visited[reached]]
    return hop_count <= _MAX_SMALL_WORLD_HOPS
