"""The `communities` layout: each community has a region, and adjacent regions are near in the graph."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.graph.coarsening import compact_labels
from desktop_app.model.graph.communities import detect_communities
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.algorithms.anchors import compute_anchors
from desktop_app.model.layout.algorithms.components import (
    ComponentSplit,
    build_layout_graph,
    split_components,
)
from desktop_app.model.layout.algorithms.discs import compute_disc_layout, should_use_discs
from desktop_app.model.layout.algorithms.force_directed import iter_force_layout
from desktop_app.model.layout.packing import compute_block_aspect
from desktop_app.model.layout.spacing import expand_dense_regions, fit_to_ellipse, remove_overlaps

_MIN_NODES_FOR_DISCS = 2_000
_FILL_RATIO = 0.52


def iter_community_positions(network: Network, random_seed: int) -> Iterator[Callable[[], FloatArray]]:
    """Yield a lazy factory for each draft of the positions, shape (nodes, 2); the last is final."""
    split = split_components(network, random_seed)
    if not len(split.large_nodes):
        yield split.pack
        return
    for xy in _iter_large_positions(network, split, random_seed):
        yield partial(split.pack, xy, is_one_block=True)


def _iter_large_positions(network: Network, split: ComponentSplit, random_seed: int) -> Iterator[FloatArray]:
    """Yield successive positions for `split.large_nodes`, by the disc or the force-directed layout."""
    nodes = split.large_nodes
    communities = detect_communities(network)
    community = compact_labels(communities.community[nodes])
    subcommunity = compact_labels(communities.subcommunity[nodes])
    graph = build_layout_graph(network, nodes)
    area = float(graph.node_weights.sum())
    aspect = float(compute_block_aspect(area / (split.min_spacing**2).sum()))
    if len(nodes) >= _MIN_NODES_FOR_DISCS and should_use_discs(graph, community, subcommunity):
        yield compute_disc_layout(graph, community, subcommunity, aspect, random_seed)
        return
    rng = np.random.default_rng(random_seed)
    anchors = compute_anchors(graph, community, split.component[nodes] == split.component[nodes[0]], aspect, rng)
    for positions in iter_force_layout(graph, community, subcommunity, anchors, aspect, rng):
        yield (xy := fit_to_ellipse(positions, area / _FILL_RATIO, aspect))
    yield remove_overlaps(expand_dense_regions(xy, graph.node_weights), np.sqrt(graph.node_weights))
