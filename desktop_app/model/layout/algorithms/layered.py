"""The `layered` layout (after Sugiyama): one horizontal band per layer, ordered by barycentre."""

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.coarsening import CoarseGraph
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.algorithms.components import build_layout_graph, find_components_in_id_order
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING
from desktop_app.model.layout.packing import compute_block_aspect, pack_components
from desktop_app.model.layout.spacing import remove_overlaps

_SWEEP_BUDGET = 2_000_000
_ROW_LENGTH_FACTOR = 4
_NODE_PITCH = 1.15
_MIN_LAYER_GAP = 1.8
_MAX_STRETCH = 12.0


def compute_layered_positions(network: Network, layers: IndexArray) -> FloatArray:
    """Return positions of shape (nodes, 2), with y increasing with `layers` within each component.

    A layer that is much longer than the square root of its component's size is staggered over several rows.
    """
    component = find_components_in_id_order(network)
    nodes = network.id_order
    graph = build_layout_graph(network, nodes)
    min_spacing = np.sqrt(graph.node_weights)
    band_keys, band, band_sizes = np.unique(
        component[nodes].astype(np.int64) * network.size + layers[nodes], return_inverse=True, return_counts=True
    )
    band_component = band_keys // network.size
    band_starts = np.concatenate([[0], np.cumsum(band_sizes)])
    row_counts = np.ceil(band_sizes / (_ROW_LENGTH_FACTOR * np.sqrt(np.bincount(component))[band_component]))
    widths = _NODE_PITCH * min_spacing / row_counts[band]

    x = np.full(network.size, -1.0)
    is_out_tree, is_in_tree = (_is_in_rooted_tree(graph, component[nodes], depth) for depth in (band, -band))
    roots = np.argsort(np.where(is_in_tree, -band, band), kind="stable")
    _number_depth_first(graph.indptr, graph.neighbours, roots, x)
    order = np.lexsort((x, band))
    x = _scale_to_band_widths(x, component[nodes], np.bincount(band, widths), band_component)
    sweep_count = int(np.clip(_SWEEP_BUDGET // (len(graph.neighbours) + network.size), 2, 30))
    _separate_nodes(order, band_starts, widths, x)
    for sweep in track_progress(range(2 * sweep_count), "Laying out"):
        # Odd and even bands alternate, since simultaneous moves would only exchange their orders.
        barycentres = np.bincount(graph.neighbours, graph.expand_to_entries(x), network.size)
        x = np.where((band % 2 != sweep % 2) & (graph.degree > 0), barycentres / np.maximum(graph.degree, 1), x)
        # A rooted tree keeps its depth-first order, which has no crossings.
        order = order[np.lexsort((np.where(is_out_tree | is_in_tree, 0, x)[order], band[order]))]
        _separate_nodes(order, band_starts, widths, x)

    y = _compute_band_tops(x, component[nodes], band_component, row_counts)[band]
    y[order] += (np.arange(network.size) - band_starts[band[order]]) % row_counts[band[order]]
    _widen_dominant_component(x, y, component[nodes])
    xy = pack_components(np.column_stack([x, y]).astype(np.float32), component[nodes], min_spacing)
    if network.size >= MIN_NODES_FOR_SIZING and row_counts.max() > 1:
        xy = remove_overlaps(xy, min_spacing)
    return xy[network.id_rank]


def _widen_dominant_component(x: FloatArray, y: FloatArray, component: IndexArray) -> None:
    """Stretch `x` in place for a component with most of the nodes, if its layers are too short for its height."""
    node_counts = np.bincount(component)
    is_dominant = component == node_counts.argmax()
    node_fraction = node_counts.max() / len(component)
    if node_fraction > 0.5 and (width := np.ptp(x[is_dominant])) >= _NODE_PITCH / 2:
        target_width = compute_block_aspect(np.sqrt(node_fraction)) * np.ptp(y[is_dominant])
        x[is_dominant] *= np.clip(target_width / width, 1, _MAX_STRETCH)


def _is_in_rooted_tree(graph: CoarseGraph, component: IndexArray, depth: IndexArray) -> BoolArray:
    """Return a mask of the nodes of the components in which no node has two neighbours of lower `depth`."""
    is_to_child = graph.expand_to_entries(depth) < depth[graph.neighbours]
    parent_counts = np.bincount(graph.neighbours[is_to_child], minlength=len(depth))
    return np.asarray(np.bincount(component, parent_counts > 1)[component] == 0)


def _scale_to_band_widths(
    preorder: FloatArray, component: IndexArray, band_widths: FloatArray, band_component: IndexArray
) -> FloatArray:
    """Return `preorder` scaled so that each component spans the width of its widest band."""
    component_widths = np.zeros(component.max() + 1)
    np.maximum.at(component_widths, band_component, band_widths)
    return preorder * (component_widths / np.bincount(component))[component]


def _compute_band_tops(
    x: FloatArray, component: IndexArray, band_component: IndexArray, row_counts: FloatArray
) -> FloatArray:
    """Return each band's y, with gaps that give its component the aspect ratio that suits its share."""
    left, right = np.full((2, component.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(left, component, x)
    np.maximum.at(right, component, x)
    # Longer layers are also taller, so a component's share of the area exceeds its share of the nodes.
    aspects = compute_block_aspect(np.sqrt(np.bincount(component) / len(component)))
    free_heights = (right - left) / aspects - np.bincount(band_component, row_counts - 1)
    gaps = np.maximum(free_heights / np.maximum(np.bincount(band_component) - 1, 1), _MIN_LAYER_GAP)
    heights = gaps[band_component] + row_counts - 1
    tops = np.cumsum(heights) - heights
    return tops - tops[np.searchsorted(band_component, band_component)]


@kernel
def _number_depth_first(indptr: IndexArray, neighbours: IndexArray, roots: IndexArray, preorder: FloatArray) -> None:
    """Write each node's depth-first number within its component to `preorder`, which must be filled with -1.

    Ordering each layer by it draws a rooted tree without crossings.
    """
    stack = np.empty(len(preorder), np.int32)
    for root in roots:
        if preorder[root] >= 0:
            continue
        stack[0] = root
        depth, count = 1, 0
        while depth:
            depth -= 1
            node = stack[depth]
            preorder[node] = count
            count += 1
            for neighbour in neighbours[indptr[node] : indptr[node + 1]]:
                if preorder[neighbour] < 0:
                    preorder[neighbour] = 0
                    stack[depth] = neighbour
                    depth += 1


@kernel
def _separate_nodes(order: IndexArray, band_starts: IndexArray, widths: FloatArray, x: FloatArray) -> None:
    """Move `x` in place to the nearest positions, in least squares, that keep `order` and do not overlap.

    This is isotonic regression by pooling adjacent violators, on `x` less the widths to its left.
    """
    offsets, block_sums = np.empty(len(x)), np.empty(len(x))
    block_sizes = np.empty(len(x), np.int64)
    for band in range(len(band_starts) - 1):
        top, total_width = -1, 0.0
        for node in order[band_starts[band] : band_starts[band + 1]]:
            offsets[node] = total_width + widths[node] / 2
            total_width += widths[node]
            top += 1
            block_sums[top], block_sizes[top] = x[node] - offsets[node], 1
            while top and block_sums[top - 1] * block_sizes[top] > block_sums[top] * block_sizes[top - 1]:
                top -= 1
                block_sums[top] += block_sums[top + 1]
                block_sizes[top] += block_sizes[top + 1]
        start = band_starts[band]
        for block in range(top + 1):
            for node in order[start : start + block_sizes[block]]:
                x[node] = block_sums[block] / block_sizes[block] + offsets[node]
            start += block_sizes[block]
