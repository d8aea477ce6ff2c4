"""Choose which nodes, categories and communities get a text label, and compose and place each label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from desktop_app.analysis.query_cache import IdentityKey
from desktop_app.model.core.arrays import FloatArray, IndexArray, find_top_indices
from desktop_app.scene.frame.frame import Frame, get_empty_text
from desktop_app.scene.frame.highlight import Highlight
from desktop_app.scene.viewport.category_anchors import find_category_anchors
from desktop_app.scene.viewport.label_placement import LabelBox, LabelPlacer, LabelRequest, select_evenly
from desktop_app.scene.viewport.projection import Projection

MIN_RADIUS_FOR_VALUE = 13.5
_MIN_RADIUS_FOR_ANNOTATION = 20.0
_SMALL_NODE_COUNT = 16
_MAX_NAME_LENGTH = 28
_VALUE_TEMPLATE = "+8.8%"
_MAX_PRIORITY_LABELS = 3
_REQUIRED_LABEL_COUNT = 8
_MIN_RADIUS_FOR_LABEL = 3.6
_PIXELS_PER_NODE_LABEL = 6_000
# Labels must not cover the signal or selection that they describe.
_PIXELS_PER_SIGNAL_LABEL = 45_000
_PIXELS_PER_COMMUNITY_LABEL = 50_000
_PIXELS_PER_CATEGORY_LABEL = 28_000
_CATEGORY_LABEL_PADDING = (8, 3)
_GRID_CELL_SIZE = 150
_MIN_HUB_SIZE = 1.9
_NO_DIRECTIONS = np.empty((0, 2))

type TextMeasurer = Callable[[str, bool], tuple[float, float]]


@dataclass(frozen=True)
class TextLabel:
    """The text of a node, community or category, and the box to draw it in. A category has a `fill` colour."""

    text: str
    box: LabelBox
    is_bold: bool
    fill: str = ""


def compute_text_labels(
    frame: Frame,
    projection: Projection,
    highlight: Highlight | None,
    measure_text: TextMeasurer,
    occupied_boxes: FloatArray,
) -> list[TextLabel]:
    """Return the community and node labels of `frame`. Their boxes are cached on `projection`.

    `measure_text(text, is_bold)` returns a size in pixels. Labels avoid `occupied_boxes`, whose
    rows are (centre x, centre y, half width, half height).
    """
    markers = frame.markers
    dimming = highlight if highlight is not None and highlight.dims_others else None
    leading_nodes = [
        frame.selected_node if dimming is None or dimming.centre is None else dimming.centre,
        *markers.always_labelled,
    ]
    leading_nodes = [
        node for node in (*leading_nodes, *markers.priority_nodes[:_MAX_PRIORITY_LABELS].tolist()) if node >= 0
    ]
    templates = (
        markers.format_value is get_empty_text,
        markers.longest_annotation,
        markers.selected_value_name,
        frame.get_node_name(leading_nodes[0]) if leading_nodes else "",
    )
    added_risk_key = None if markers.added_risk is None else IdentityKey(markers.added_risk)
    cache_key = (
        tuple(leading_nodes),
        frame.appearance.sizing,
        dimming and dimming.cache_key,
        added_risk_key,
        markers.categories,
        templates,
        occupied_boxes.tobytes(),
    )
    allocate = partial(_allocate_labels, frame, projection, dimming, leading_nodes, measure_text, occupied_boxes)
    node_boxes, community_labels = projection.get_or_compute(cache_key, allocate)
    radii = projection.compute_radii(np.array([node for node, *_ in node_boxes], np.int64), frame.appearance)
    return community_labels + [
        TextLabel(
            _format_label(frame, projection, node, radius, markers.format_value(node), markers.format_annotation(node)),
            box,
            is_bold,
        )
        for (node, box, is_bold), radius in zip(node_boxes, radii.tolist(), strict=True)
    ]


def _format_label(frame: Frame, projection: Projection, node: int, radius: float, value: str, annotation: str) -> str:
    """Join the name of `node`, `annotation` if there is space, and `value` unless its marker of `radius` has it."""
    is_value_inside = bool(radius >= MIN_RADIUS_FOR_VALUE) and projection.is_vector
    has_space = radius >= _MIN_RADIUS_FOR_ANNOTATION or len(projection.nodes) <= _SMALL_NODE_COUNT
    if value and node == frame.selected_node and frame.markers.selected_value_name:
        value, is_value_inside = f"{frame.markers.selected_value_name} {value}", False
    parts = [_truncate_name(frame.get_node_name(node)), annotation * bool(has_space), value * (not is_value_inside)]
    # In a rasterised picture, a value without a name would appear to describe the whole cluster.
    return " · ".join(filter(None, parts)) if parts[0] or projection.is_vector else ""


def _truncate_name(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"


def _allocate_labels(
    frame: Frame,
    projection: Projection,
    highlight: Highlight | None,
    leading_nodes: list[int],
    measure_text: TextMeasurer,
    occupied_boxes: FloatArray,
) -> tuple[list[tuple[int, LabelBox, bool]], list[TextLabel]]:
    """Return (node, box, is_bold) for each node label that fits, and the category and community labels.

    `leading_nodes` are placed first. Boxes are sized from templates, so they are equal in all
    rounds.
    """
    camera = projection.camera
    other_nodes = _rank_label_candidates(frame, projection, highlight)
    nodes = np.array(list(dict.fromkeys([*leading_nodes, *other_nodes.tolist()])), np.int64)
    placer = LabelPlacer((camera.width, camera.height), *_find_obstacles(frame, projection, highlight), occupied_boxes)
    radii = projection.compute_radii(nodes, frame.appearance)
    is_hub = frame.appearance.get_sizes(nodes) >= _MIN_HUB_SIZE
    value = "" if frame.markers.format_value is get_empty_text else _VALUE_TEMPLATE
    can_label_all = projection.is_vector and len(projection.nodes) <= 3 * _SMALL_NODE_COUNT
    node_boxes = []
    category_labels = _allocate_category_labels(frame, projection, placer, measure_text) if highlight is None else []
    points = projection.get_screen_points(nodes)
    is_required = can_label_all | (np.arange(len(nodes)) < len(leading_nodes) + _REQUIRED_LABEL_COUNT)
    is_candidate = ((points >= 0) & (points <= (camera.width, camera.height))).all(axis=1)
    if frame.markers.added_risk is None and highlight is None:
        is_candidate &= is_required | (radii >= _MIN_RADIUS_FOR_LABEL)
    for rank in np.flatnonzero(is_candidate).tolist():
        node, point, is_bold = int(nodes[rank]), points[rank], bool(is_hub[rank])
        if text := _format_label(frame, projection, node, radii[rank], value, frame.markers.longest_annotation):
            directions = _compute_edge_directions(projection, point)
            request = LabelRequest(point, radii[rank], measure_text(text, is_bold), directions, is_required[rank])
            if box := placer.allocate_node_label(request):
                node_boxes.append((node, box, is_bold))
    community_labels = _allocate_community_labels(frame, projection, placer, measure_text) if highlight is None else []
    return node_boxes, category_labels + community_labels


def _allocate_category_labels(
    frame: Frame, projection: Projection, placer: LabelPlacer, measure_text: TextMeasurer
) -> list[TextLabel]:
    """Return labels for the largest categories that occupy an area of their own; none on the map."""
    categories = frame.markers.categories
    if categories is None or projection.is_map or projection.subgraph.ego_network is not None:
        return []
    camera = projection.camera
    anchors = find_category_anchors(projection.points, categories.codes[projection.nodes], len(categories.names))
    labels = []
    for code, points in anchors[: int(camera.width * camera.height / _PIXELS_PER_CATEGORY_LABEL)]:
        text = _truncate_name(categories.names[code])
        width, height = np.add(measure_text(text, True), _CATEGORY_LABEL_PADDING).tolist()
        point = points.mean(axis=0)
        if (spread := points[:, 1].std()) < 0.6 * height:
            # The label would hide so small a cluster, so it goes above.
            point[1] -= 2 * spread + 0.7 * height
        if box := placer.allocate_area_label(point, (width, height)):
            labels.append(TextLabel(text, box, is_bold=True, fill=categories.colours[code]))
    return labels


def _rank_label_candidates(frame: Frame, projection: Projection, highlight: Highlight | None) -> IndexArray:
    """Return the nodes to label, ranked by size or degree and by added risk; none on the map."""
    if projection.is_map:
        return np.empty(0, np.int64)
    priority_nodes = frame.markers.priority_nodes
    if (
        highlight is None
        and frame.markers.added_risk is None
        and len(priority_nodes) > _MAX_PRIORITY_LABELS
        and not projection.is_vector
    ):
        # Label the top of the ranked list instead of the hubs.
        return priority_nodes[:_REQUIRED_LABEL_COUNT]
    nodes, points = projection.nodes, projection.points
    prominence = frame.appearance.get_sizes(nodes).astype(np.float32)
    if frame.appearance.sizing is None and projection.subgraph.ego_network is None:
        prominence = np.sqrt(projection.subgraph.network.adjacency.degree[nodes] + 1, dtype="f4")
    if frame.markers.added_risk is not None:
        prominence = prominence * np.sqrt(frame.markers.added_risk[nodes])
    if highlight is not None:
        prominence = np.where(highlight.contains_nodes(nodes), prominence + 1e-3, 0)
    candidates = np.flatnonzero(prominence)
    is_signal = frame.markers.added_risk is not None and highlight is None
    is_large_selection = highlight is not None and highlight.centre is None and not projection.is_vector
    pixels_per_label = _PIXELS_PER_SIGNAL_LABEL if is_signal or is_large_selection else _PIXELS_PER_NODE_LABEL
    max_count = int(projection.camera.width * projection.camera.height / pixels_per_label)
    return nodes[
        candidates[select_evenly(points.take(candidates, axis=0), prominence[candidates], _GRID_CELL_SIZE, max_count)]
    ]


def _find_obstacles(frame: Frame, projection: Projection, highlight: Highlight | None) -> tuple[FloatArray, FloatArray]:
    """Return the positions and radii of the markers to avoid: all but the tiny and the dimmed."""
    nodes = projection.nodes
    radii = projection.compute_radii(nodes, frame.appearance)
    is_obstacle = radii >= 1.5
    if highlight is not None:
        is_obstacle &= highlight.contains_nodes(nodes)
    elif frame.markers.added_risk is not None:
        is_obstacle &= frame.markers.added_risk[nodes] > 0
    return projection.points.compress(is_obstacle, axis=0), radii[is_obstacle]


def _compute_edge_directions(projection: Projection, point: FloatArray) -> FloatArray:
    """Return a unit vector for each edge at `point`; none if over 2,000 edges are visible."""
    endpoints = projection.edges.endpoints
    if len(endpoints) > 2_000:
        return _NO_DIRECTIONS
    edge, end = np.nonzero((endpoints == point).all(axis=2))
    vectors = endpoints[edge, 1 - end] - point
    return vectors / (np.hypot(*vectors.T)[:, None] + 1e-9)


def _allocate_community_labels(
    frame: Frame, projection: Projection, placer: LabelPlacer, measure_text: TextMeasurer
) -> list[TextLabel]:
    """Return labels for the largest visible communities; none unless the map is displayed."""
    if not projection.is_map or (community_map := projection.appearance.community_map) is None:
        return []
    camera = projection.camera
    points = camera.to_screen(community_map.communities.centres)
    visible = np.flatnonzero(((points >= 0) & (points <= (camera.width, camera.height))).all(axis=1))
    max_count = int(camera.width * camera.height / _PIXELS_PER_COMMUNITY_LABEL) + 2
    labels: list[TextLabel] = []
    for community in visible[find_top_indices(community_map.communities.node_counts[visible], 3 * max_count)].tolist():
        text = _truncate_name(frame.get_community_name(community))
        radius = community_map.communities.radii[community] * camera.scale
        if len(labels) < max_count and (
            box := placer.allocate_disc_label(points[community], radius, measure_text(text, True))
        ):
            labels.append(TextLabel(text, box, is_bold=True))
    return labels
