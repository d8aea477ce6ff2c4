"""The split of a network into small components, which get full stress majorisation, and large ones."""

from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values
from desktop_app.model.graph.coarsening import CoarseGraph, compact_labels
from desktop_app.model.graph.communities import detect_communities
from desktop_app.model.graph.connectivity import find_components
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.algorithms.stress import compute_stress_layout
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING, compute_min_spacing
from desktop_app.model.layout.packing import pack_components

_STRESS_BUDGET = 1_000_000
_BASE_SPRING_WEIGHT = 0.3
_MAX_SMALL_COMPONENT_SIZE = 15


@dataclass(frozen=True, eq=False)
class ComponentSplit:
    """A layout in which only `large_nodes`, the nodes of the large components, lack positions.

    `large_nodes` is ordered by component size, component, subcommunity (for CPU cache locality) and
    id. `component`, `min_spacing` and `xy` have one row per node of the network.
    """

    component: IndexArray
    large_nodes: IndexArray
    min_spacing: FloatArray
    xy: FloatArray

    def pack(self, large_xy: FloatArray | None = None, *, is_one_block: bool = False) -> FloatArray:
        """Return all positions, given those of `large_nodes`, with the components side by side.

        If `is_one_block`, the large components keep their positions relative to each other.
        """
        xy = self.xy if large_xy is None else copy_with_values(self.xy, self.large_nodes, large_xy)
        block = copy_with_values(self.component + 1, self.large_nodes, 0) if is_one_block else self.component
        return pack_components(xy, compact_labels(block), self.min_spacing)


def split_components(network: Network, random_seed: int) -> ComponentSplit:
    """Lay out the small components of `network`, and list the nodes of the others."""
    component = find_components_in_id_order(network)
    sizes = np.bincount(component)
    is_small = _select_stress_components(sizes)[component]
    min_spacing = compute_min_spacing(network)
    xy = np.zeros((network.size, 2), np.float32)
    if len(small_nodes := network.select_in_id_order(is_small)):
        component_spacing = np.zeros(network.size, np.float32)
        np.maximum.at(component_spacing, component, min_spacing)
        xy[small_nodes] = compute_stress_layout(
            network.extract_subgraph(small_nodes), component[small_nodes], random_seed
        )
        xy[small_nodes] *= component_spacing[component[small_nodes], None]
    if len(large_nodes := network.select_in_id_order(~is_small)):
        size_rank = np.argsort(np.argsort(-sizes, kind="stable"))
        keys = size_rank[component] * network.size + detect_communities(network).subcommunity
        large_nodes = large_nodes[np.argsort(keys[large_nodes], kind="stable")]
    return ComponentSplit(component, large_nodes, min_spacing, xy)


def number_runs(values: IndexArray) -> IndexArray:
    """Return, for each of `values`, the index of its run of equal consecutive values."""
    return np.cumsum(np.diff(values, prepend=values[0]) != 0)


def find_components_in_id_order(network: Network) -> IndexArray:
    """Return each node's component, numbered by lowest id so as to be independent of row order."""
    min_id_rank = network.id_rank.copy()
    np.minimum.at(min_id_rank, find_components(network), network.id_rank)
    return compact_labels(min_id_rank[find_components(network)])


def _select_stress_components(sizes: IndexArray) -> BoolArray:
    """Return a mask of the components, of these `sizes`, small enough for stress majorisation."""
    max_size = MIN_NODES_FOR_SIZING if sizes.sum() < MIN_NODES_FOR_SIZING else _MAX_SMALL_COMPONENT_SIZE
    ascending = np.sort(sizes[sizes <= max_size])
    within_budget = ascending[np.cumsum(ascending**2) <= _STRESS_BUDGET]
    return sizes <= within_budget.max(initial=4)


def build_layout_graph(network: Network, nodes: IndexArray) -> CoarseGraph:
    """Return the subgraph of `nodes`, in that order, with squared minimum spacings as node weights."""
    adjacency = network.adjacency
    spring_weights = (_BASE_SPRING_WEIGHT + (adjacency.incoming + adjacency.outgoing) / 2).astype(np.float32)
    full_graph = CoarseGraph(adjacency.indptr, adjacency.neighbours, spring_weights, compute_min_spacing(network) ** 2)
    # All other nodes are merged into one last cluster, which has no edges and is dropped.
    new_indices = copy_with_values(np.full(network.size, len(nodes)), nodes, np.arange(len(nodes)))
    graph = full_graph.merge_clusters(new_indices)
    return replace(
        graph, indptr=graph.indptr[: len(nodes) + 1], node_weights=graph.node_weights[: len(nodes)]
    ).sort_rows()
