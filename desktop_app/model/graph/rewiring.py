"""Degree-preserving random graphs: the null model against which modularity is tested."""

import numpy as np

from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.progress import check_cancellation
from desktop_app.model.graph.edges import EdgeList, merge_rows
from desktop_app.model.graph.network import Network

_MAX_REWIRED_NODES = 5_000
_MAX_REWIRED_EDGES = 200_000
_SAMPLE_SIZE = 3_000
_MAX_SWAP_ROUNDS = 20
_SWAPS_PER_EDGE = 4


def sample_null_edges(network: Network, rng: np.random.Generator) -> tuple[int, EdgeList]:
    """Return the node count and the edges of a random graph with the degrees and weights of `network`.

    A small network is rewired, which preserves every degree. A large one is represented by a
    configuration model on `_SAMPLE_SIZE` quantiles of its degrees, because the modularity of a sparse
    random graph depends on its degree distribution and hardly on its size. Neither depends on row order.
    """
    edges = network.edges
    if network.size <= _MAX_REWIRED_NODES and len(edges) <= _MAX_REWIRED_EDGES:
        node_count = network.size
        keys = np.sort(_encode_pairs(network.id_rank[edges.sources], network.id_rank[edges.targets], node_count))
        sources, targets = np.divmod(_swap_edges(keys, node_count, rng), node_count)
    else:
        degrees = np.sort(network.adjacency.degree[network.adjacency.degree > 0])
        node_count = min(len(degrees), _SAMPLE_SIZE)
        quantiles = degrees[(2 * np.arange(node_count) + 1) * len(degrees) // (2 * node_count)]
        stubs = rng.permutation(np.repeat(np.arange(node_count), np.minimum(quantiles, node_count)))
        sources, targets = stubs[:-1:2], stubs[1::2]
    forward, backward = network.weights
    weights = np.sort((forward + backward).astype(np.float32) / 2)
    weight_quantiles = weights[(2 * rng.permutation(len(sources)) + 1) * len(weights) // (2 * len(sources))]
    return node_count, merge_rows(sources, targets, np.minimum(weight_quantiles, 1))


def _encode_pairs(first: IndexArray, second: IndexArray, node_count: int) -> IndexArray:
    """Return one integer key per unordered pair of nodes."""
    return np.minimum(first, second).astype(np.int64) * node_count + np.maximum(first, second)


def _swap_edges(keys: IndexArray, node_count: int, rng: np.random.Generator) -> IndexArray:
    """Return the edge `keys` after rounds of double edge swaps, each round on a random matching of edges.

    A swap that would create a self-loop or a parallel edge is rejected.
    """
    pair_count = len(keys) // 2
    swap_count = 0
    for _ in range(_MAX_SWAP_ROUNDS):
        check_cancellation()
        keys = rng.permutation(keys)
        low, high = np.divmod(keys[: 2 * pair_count].reshape(2, -1), node_count)
        is_flipped = rng.random(pair_count) < 0.5
        first = np.stack([low[0], high[0]])
        second = np.where(is_flipped, [low[1], high[1]], [high[1], low[1]])
        proposed = _encode_pairs(first, second, node_count)
        _, inverse, counts = np.unique(np.append(proposed, keys), return_inverse=True, return_counts=True)
        is_new = counts[inverse[: proposed.size]].reshape(2, -1) == 1
        is_accepted = (is_new & (first != second)).all(axis=0)
        keys[: 2 * pair_count].reshape(2, -1)[:, is_accepted] = proposed[:, is_accepted]
        swap_count += 2 * int(is_accepted.sum())
        if swap_count >= _SWAPS_PER_EDGE * len(keys):
            break
    return keys
