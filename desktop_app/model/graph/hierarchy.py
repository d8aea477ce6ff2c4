"""Layer assignment for directed acyclic graphs (DAGs)."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, freeze_array, memoise_weakly
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.network import Network


@memoise_weakly
def find_dag_layers(network: Network) -> IndexArray | None:
    """Return each node's layer, such that every arc points to a higher one; None unless `network` is a DAG.

    This is longest-path layering, after which nodes move to the layer just before their first
    successor: either those with no more predecessors than successors, or all, whichever gives shorter arcs.
    """
    edges = network.edges
    if not len(edges) or edges.is_symmetric or (np.isnan(edges.forward) == np.isnan(edges.backward)).any():
        return None
    # Direction cannot be read from the normalised weights, since an arc's weight can be 0.
    arcs = Network(network.ids, edges.replace_weights(1.0, 1.0)).adjacency
    is_forward = ~np.isnan(edges.forward)
    in_degree = np.bincount(np.where(is_forward, edges.targets, edges.sources), minlength=network.size)
    candidates = np.zeros((2, network.size), np.int32)
    for layers, min_successors in zip(candidates, (np.maximum(in_degree, 1), np.ones_like(in_degree)), strict=True):
        if not _assign_layers(*arcs.unsigned_indices, arcs.outgoing, in_degree, min_successors, layers):
            return None
    total_spans = np.abs(candidates[:, edges.sources] - candidates[:, edges.targets]).sum(axis=1)
    return freeze_array(candidates[total_spans.argmin()])


@kernel
def _assign_layers(
    indptr: IndexArray,
    neighbours: IndexArray,
    outgoing: FloatArray,
    in_degree: IndexArray,
    min_successors: IndexArray,
    layers: IndexArray,
) -> bool:
    """Write to `layers` (zeros) in Kahn's topological order; return False if there is a directed cycle.

    `outgoing` is positive for the entries that are arcs from the row's node. A node with at least
    `min_successors` successors is then moved next to them.
    """
    remaining = in_degree.copy()
    order = np.empty(len(layers), np.int32)
    head, tail = 0, 0
    for node in range(len(layers)):
        if remaining[node] == 0:
            order[tail] = node
            tail += 1
    while head < tail:
        node = order[head]
        head += 1
        for entry in range(indptr[node], indptr[node + 1]):
            if outgoing[entry] > 0:
                successor = neighbours[entry]
                layers[successor] = max(layers[successor], layers[node] + 1)
                remaining[successor] -= 1
                if remaining[successor] == 0:
                    order[tail] = successor
                    tail += 1
    if tail < len(layers):
        return False
    for node in order[::-1]:
        if indptr[node + 1] - indptr[node] - in_degree[node] >= min_successors[node]:
            layers[node] = len(layers)
            for entry in range(indptr[node], indptr[node + 1]):
                if outgoing[entry] > 0:
                    layers[node] = min(layers[node], layers[neighbours[entry]] - 1)
    return True
