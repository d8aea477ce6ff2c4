"""The ego network of one node, in a radial layout with one ring per hop."""

from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.graph.connectivity import gather_entries
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.positions import Layout

_MAX_RING_SIZES = (90, 150, 150)
_MAX_ROW_SIZE = 50
_MAX_NODES_FOR_THIRD_RING = 90
_MAX_EDGES = 300


@dataclass(frozen=True, eq=False)
class EgoNetwork:
    """The subgraph around one node, with its radial layout.

    `nodes` holds indices into the full network, centre first, and `network` is their subgraph.
    `radii` has one value per ring. `omitted_count` counts the nodes dropped from full rings. If
    `is_tree`, `network` has only the last edge of each node's highest-weight path from the centre.
    """

    nodes: IndexArray
    network: Network
    layout: Layout
    radii: tuple[float, ...]
    omitted_count: int
    is_tree: bool


def build_ego_network(network: Network, centre: int) -> EgoNetwork:
    """Return the ego network of node `centre`, up to three hops deep."""
    rings, parents, omitted_count = _find_rings(network, centre)
    nodes = np.concatenate(rings)
    xy, radii = _compute_radial_layout(rings, parents)
    subgraph = network.extract_subgraph(nodes)
    if is_tree := len(subgraph.edges) > _MAX_EDGES:
        edges = subgraph.edges
        subgraph = replace(subgraph, edges=edges.select_edges(parents[nodes[edges.targets]] == nodes[edges.sources]))
    return EgoNetwork(nodes, subgraph, Layout.from_positions(xy), radii, omitted_count, is_tree)


def _find_rings(network: Network, centre: int) -> tuple[list[IndexArray], IndexArray, int]:
    """Return the nodes at each hop from `centre`, each node's BFS parent, and the omitted count.

    A ring over its size limit retains the nodes with the highest product of weights along the path;
    equal products are ordered pseudo-randomly.
    """
    adjacency = network.adjacency
    rings = [np.array([centre])]
    omitted_count = 0
    path_weights = np.zeros(network.size)
    parents = np.full(network.size, -1)
    path_weights[centre] = 1
    parents[centre] = centre
    for max_size in _MAX_RING_SIZES:
        entries, row_nodes = gather_entries(network, rings[-1])
        is_unvisited = parents[adjacency.neighbours[entries]] < 0
        entries = entries[is_unvisited]
        row_nodes = row_nodes[is_unvisited]
        if not len(entries) or (len(rings) > 2 and sum(map(len, rings)) + len(entries) > _MAX_NODES_FOR_THIRD_RING):
            break
        candidate_weights = path_weights[row_nodes] * adjacency.outgoing[entries]
        order = np.argsort(-candidate_weights, kind="stable")
        reached, best_indices = np.unique(adjacency.neighbours[entries[order]], return_index=True)
        path_weights[reached] = candidate_weights[order[best_indices]]
        parents[reached] = row_nodes[order[best_indices]]
        permutation = np.random.default_rng(0).permutation(len(reached))
        selected = reached[permutation[np.argsort(-path_weights[reached[permutation]], kind="stable")[:max_size]]]
        rings.append(selected[np.lexsort((selected, -path_weights[selected]))])
        omitted_count += len(reached) - len(rings[-1])
    return rings, parents, omitted_count


def _compute_radial_layout(rings: list[IndexArray], parents: IndexArray) -> tuple[FloatArray, tuple[float, ...]]:
    """Return the positions and the ring radii, with each node near its parent's angle.

    A large ring is staggered over two or three rows.
    """
    row_counts = [-(-len(ring) // _MAX_ROW_SIZE) for ring in rings]
    radii = [0.0]
    for ring, row_count, inner_row_count in zip(rings[1:], row_counts[1:], row_counts, strict=False):
        radii.append(max(radii[-1] + 0.7 + 0.8 * inner_row_count, len(ring) / row_count / (2 * np.pi)))
    # Enlarge the inner rings, so that the rings are evenly spaced.
    radii = [max(radius, radii[-1] * ring_index / max(len(radii) - 1, 1)) for ring_index, radius in enumerate(radii)]
    angles = np.zeros(len(parents))
    points = [np.zeros(1, complex)]
    for ring, row_count, radius in zip(rings[1:], row_counts[1:], radii[1:], strict=True):
        parent_angles = angles[parents[ring]]
        ranks = np.argsort(np.argsort(parent_angles, kind="stable"))
        uniform_angles = 2 * np.pi * ranks / len(ring)
        rotation = np.mean(parent_angles - uniform_angles) if len(points) > 1 else 0
        angles[ring] = uniform_angles + rotation
        points.append((radius + 0.8 * (ranks % row_count)) * np.exp(1j * angles[ring]))
    return np.concatenate(points).view(float).reshape(-1, 2), tuple(radii[1:])
