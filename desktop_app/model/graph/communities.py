"""Two-level community detection by the Louvain method, with multilevel refinement."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, freeze_array, memoise_weakly
from desktop_app.model.core.progress import check_cancellation
from desktop_app.model.graph.coarsening import CoarseGraph, compact_labels, louvain_kernel
from desktop_app.model.graph.network import Network

# Modularity's resolution limit merges small communities in a large network, so subcommunities
# use the resolution of a network with this many nodes.
_SUBCOMMUNITY_SCALE = 2_000
_MIN_WEIGHT = 0.01
_PREFETCH_SIZE = 64


@dataclass(frozen=True, eq=False)
class Communities:
    """Each node's `community` and nested `subcommunity`, both numbered from 0 by decreasing size.

    `modularity` is that of the partition into communities.
    """

    community: IndexArray
    subcommunity: IndexArray
    modularity: float


@memoise_weakly
def detect_communities(network: Network) -> Communities:
    """Maximise modularity with the Louvain method: subcommunities first, then communities of them.

    An edge's weight is the mean of its two directions. The result is deterministic.
    """
    if not len(network.edges):
        singletons = freeze_array(np.arange(network.size, dtype=np.int32))
        return Communities(singletons, singletons, 0.0)
    # Reindex in id order, so that the result is independent of row order.
    graph = _build_undirected_graph(network).merge_clusters(network.id_rank).sort_rows()
    node_weights = graph.node_weights
    coarse_resolution = 1 / float(node_weights.sum())
    fine_resolution = _compute_fine_resolution(graph)
    subcommunity = _run_louvain(graph, fine_resolution)
    community = _refine_partition(
        graph, _run_louvain(graph.merge_clusters(subcommunity), coarse_resolution)[subcommunity], coarse_resolution
    )
    internal_weights = graph.weights * graph.is_internal_entry(community)
    # A node that changed community joins a subcommunity of its new one.
    internal_graph = CoarseGraph(graph.indptr, graph.neighbours, internal_weights, node_weights)
    nested = np.unique(community.astype(np.int64) * network.size + subcommunity, return_inverse=True)[1]
    subcommunity = _refine_partition(internal_graph, nested.astype(np.int32), fine_resolution)
    modularity = (
        internal_weights.sum(dtype=float) * coarse_resolution
        - ((np.bincount(community, node_weights) * coarse_resolution) ** 2).sum()
    )
    community, subcommunity = (
        freeze_array(_renumber_by_size(clusters)[network.id_rank]) for clusters in (community, subcommunity)
    )
    return Communities(community, subcommunity, float(modularity))


def split_subcommunities(network: Network, subcommunity: IndexArray, pass_count: int) -> IndexArray:
    """Return `subcommunity` after `pass_count` runs of the Louvain method within each, in random node orders.

    In a sparse network one run merges some distinct subcommunities.
    """
    graph, ranks = _build_undirected_graph(network), np.arange(network.size)
    for pass_index in range(pass_count):
        is_internal = graph.is_internal_entry(subcommunity)
        if not is_internal.any():
            break
        neighbours, weights = graph.neighbours[is_internal], graph.weights[is_internal]
        indptr = np.append(0, np.cumsum(is_internal))[graph.indptr].astype(np.int32)
        permutation = np.random.default_rng(pass_index).permutation(network.size)
        graph = CoarseGraph(indptr, neighbours, weights, np.bincount(neighbours, weights, network.size))
        graph, ranks = graph.merge_clusters(permutation), permutation[ranks]
        subcommunity = _run_louvain(graph, _compute_fine_resolution(graph))
    return _renumber_by_size(subcommunity)[ranks]


def _compute_fine_resolution(graph: CoarseGraph) -> float:
    """Return the `resolution` of `_run_louvain` that gives subcommunities."""
    scale = max(int(np.count_nonzero(graph.node_weights)) / _SUBCOMMUNITY_SCALE, 1)
    return 1 / float(graph.node_weights.sum()) * scale


def _build_undirected_graph(network: Network) -> CoarseGraph:
    """Return `network` with symmetrised edge weights, and weighted degrees as node weights."""
    adjacency = network.adjacency
    # In place: at a million nodes each copy is 80 MB.
    weights = adjacency.incoming + adjacency.outgoing
    weights /= 2
    np.maximum(weights, _MIN_WEIGHT, out=weights)
    node_weights = np.zeros(network.size)
    np.add.at(node_weights, adjacency.neighbours, weights)
    return CoarseGraph(adjacency.indptr, adjacency.neighbours, weights.astype(np.float32), node_weights)


def _run_louvain(graph: CoarseGraph, resolution: float) -> IndexArray:
    """Return each node's cluster: move nodes, contract, recurse, then refine at this level.

    `resolution` is the modularity resolution γ divided by the total node weight 2m.
    """
    clusters = _refine_partition(graph, graph.singletons, resolution)
    if clusters.max() + 1 == len(clusters):
        return clusters
    return _refine_partition(graph, _run_louvain(graph.merge_clusters(clusters), resolution)[clusters], resolution)


def _refine_partition(graph: CoarseGraph, clusters: IndexArray, resolution: float) -> IndexArray:
    """Return `clusters` after Louvain's local moving phase, renumbered consecutively."""
    check_cancellation()
    clusters = clusters.copy()
    queue = graph.singletons.copy()
    _move_nodes(graph.indptr, graph.neighbours, graph.weights, graph.node_weights, resolution, queue, clusters)
    return compact_labels(clusters)


def _renumber_by_size(clusters: IndexArray) -> IndexArray:
    largest_first = np.argsort(-np.bincount(clusters), kind="stable")
    return np.argsort(largest_first).astype(np.int32)[clusters]


@louvain_kernel
def _move_nodes(
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    node_weights: FloatArray,
    resolution: float,
    queue: IndexArray,
    clusters: IndexArray,
) -> None:
    """Move each queued node to the adjacent cluster with the highest modularity gain, in place.

    A move requeues the node's neighbours in other clusters; the loop ends when `queue` is empty.
    """
    node_count = len(node_weights)
    cluster_weights = np.zeros(node_count)
    for node in range(node_count):
        cluster_weights[clusters[node]] += node_weights[node]
    link_weights = np.zeros(node_count, np.float32)
    candidates = np.empty(node_count + 1, np.int32)
    is_queued = np.ones(node_count, np.bool_)
    prefetched = np.zeros(_PREFETCH_SIZE)
    head, queue_length = 0, node_count
    while queue_length:
        if head % _PREFETCH_SIZE == 0:
            # Prefetch: these reads overlap, and load the next nodes' data into the CPU cache.
            for offset in range(min(_PREFETCH_SIZE, node_count - head)):
                next_node = queue[head + offset]
                for neighbour in neighbours[indptr[next_node] : indptr[next_node + 1]]:
                    prefetched[offset] = (
                        link_weights[clusters[neighbour]] + cluster_weights[clusters[neighbour]] + prefetched[offset]
                    )
        node = queue[head]
        head, queue_length = (head + 1) % node_count, queue_length - 1
        is_queued[node] = False
        candidate_count = 0
        for entry in range(indptr[node], indptr[node + 1]):
            cluster = clusters[neighbours[entry]]
            candidates[candidate_count] = cluster
            candidate_count += link_weights[cluster] == 0 and weights[entry] > 0
            link_weights[cluster] += weights[entry]
        best = current = clusters[node]
        cluster_weights[current] -= node_weights[node]
        cost = resolution * node_weights[node]
        best_gain = link_weights[current] - cost * cluster_weights[current] + 1e-6 * node_weights[node]
        for cluster in candidates[:candidate_count]:
            gain = link_weights[cluster] - cost * cluster_weights[cluster]
            link_weights[cluster] = 0
            if gain > best_gain or (gain == best_gain and cluster < best):
                best, best_gain = cluster, gain
        cluster_weights[best] += node_weights[node]
        if best == current:
            continue
        clusters[node] = best
        for neighbour in neighbours[indptr[node] : indptr[node + 1]]:
            if not is_queued[neighbour] and clusters[neighbour] != best:
                is_queued[neighbour] = True
                queue[(head + queue_length) % node_count] = neighbour
                queue_length += 1
