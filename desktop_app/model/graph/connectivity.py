"""Connected components, cycle detection and neighbourhood expansion."""

import numpy as np

from desktop_app.model.core.arrays import IndexArray, freeze_array, memoise_weakly
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.network import Network

_MAX_CYCLE_FRACTION = 0.05


@memoise_weakly
def find_components(network: Network) -> IndexArray:
    """Return, for each node, the lowest node index in its weakly connected component."""
    parents = np.arange(network.size, dtype=np.int32)
    _merge_components(network.edges.sources, network.edges.targets, parents)
    return freeze_array(parents)


@kernel
def _merge_components(sources: IndexArray, targets: IndexArray, parents: IndexArray) -> None:
    """Run union-find over the edges, leaving each node's root (its lowest index) in `parents`."""
    for edge in range(len(sources)):
        source_root, target_root = (_find_root(parents, sources[edge]), _find_root(parents, targets[edge]))
        parents[max(source_root, target_root)] = min(source_root, target_root)
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


@kernel
def _find_root(parents: IndexArray, node: int) -> int:
    """Return the union-find root of `node`, with path halving."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


def gather_entries(network: Network, nodes: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return the indices of all CSR entries in the rows of `nodes`, and each entry's row node."""
    adjacency = network.adjacency
    degrees = adjacency.degree[nodes]
    offsets = np.repeat(adjacency.indptr[nodes] - np.cumsum(degrees) + degrees, degrees)
    return offsets + np.arange(degrees.sum()), np.repeat(nodes, degrees)


def has_cycles(network: Network) -> bool:
    """Return whether the network, taken as undirected, is not a forest."""
    return count_independent_cycles(network) > 0


def count_components(network: Network) -> int:
    """Return the number of weakly connected components, isolated nodes included."""
    return int((find_components(network) == np.arange(network.size)).sum())


def count_independent_cycles(network: Network) -> int:
    """Return the circuit rank: the number of edges outside a spanning forest."""
    return len(network.edges) - network.size + count_components(network)


def is_tree_like(network: Network) -> bool:
    """Return whether a spanning forest holds all the edges, or all but `_MAX_CYCLE_FRACTION` of them."""
    return count_independent_cycles(network) <= _MAX_CYCLE_FRACTION * len(network.edges)


def find_largest_component(network: Network) -> IndexArray:
    """Return the nodes of the largest component in id order; of equal ones, that with the lowest id."""
    component = find_components(network)[network.id_order]
    return network.id_order[component == component[np.bincount(component)[component].argmax()]]
