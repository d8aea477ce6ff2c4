"""Paint nodes, highlights and text labels."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.progress import track_progress
from desktop_app.render.painters.captions import HEADING_HEIGHT
from desktop_app.render.painters.community_map import highlight_communities, paint_collapsed_discs
from desktop_app.render.painters.edges import paint_edge_tags, paint_highlighted_edges, paint_route
from desktop_app.render.painters.primitives import (
    draw_image,
    draw_marker,
    draw_ring,
    fill_rounded_rect,
    get_pen,
    multiply_opacity,
)
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.frame import Frame
from desktop_app.scene.frame.highlight import Highlight
from desktop_app.scene.geometry import raster
from desktop_app.scene.geometry.camera import MIN_PRIORITY_RADIUS
from desktop_app.scene.style.theme import Theme
from desktop_app.scene.viewport.label_placement import LabelBox
from desktop_app.scene.viewport.projection import Projection
from desktop_app.scene.viewport.text_labels import MIN_RADIUS_FOR_VALUE, TextLabel, compute_text_labels

DIMMED_OPACITY = 0.25
_MAX_FULL_SIZE_NODES = 30
_MIN_HIGHLIGHT_RADIUS = 2.2
_LABEL_PADDING = 2.5
_NOTICE_OFFSET = 34.0
_NO_BOXES = np.empty((0, 4))


def paint_nodes(painter: QPainter, frame: Frame, projection: Projection) -> None:
    """Paint the node layer: discs, markers, the route, priority nodes, the highlight and edge tags."""
    highlight = frame.highlight
    markers = frame.markers
    is_dimmed = highlight is not None and highlight.dims_others
    top_nodes = np.array([*markers.priority_nodes[::-1], *markers.route, frame.selected_node], np.int64)
    top_nodes = np.array(list(dict.fromkeys(top_nodes[top_nodes >= 0].tolist())), np.int64)
    # Shrink priority nodes as their count grows, so that they do not occlude the other nodes.
    min_radius = MIN_PRIORITY_RADIUS * min((_MAX_FULL_SIZE_NODES / max(len(top_nodes), 1)) ** 0.3, 1)
    if highlight is not None and not is_dimmed:
        paint_highlighted_edges(painter, frame, projection, highlight)
    with multiply_opacity(painter, DIMMED_OPACITY if is_dimmed else 1):
        paint_collapsed_discs(painter, frame, projection)
        with multiply_opacity(painter, projection.subcommunity_expansion or 1):
            _paint_markers(painter, frame, projection, projection.nodes, projection.points, top_nodes)
        paint_route(painter, frame, projection)
        _paint_vector_markers(painter, frame, projection, top_nodes, min_radius)
    if highlight is not None and is_dimmed:
        paint_highlight(painter, frame, projection, highlight)
    if frame.halo_node >= 0:
        paint_halo(painter, frame, projection, frame.halo_node)
    paint_edge_tags(painter, frame, projection)
    if markers.notice:
        _paint_notice(painter, frame, projection)


def _paint_notice(painter: QPainter, frame: Frame, projection: Projection) -> None:
    """Paint the markers' notice on a tag above the first priority node, clamped to the viewport."""
    text, nodes = frame.markers.notice, frame.markers.priority_nodes[:1]
    font = TextStyle(12, bold=True)
    size = np.array([projection.camera.width, projection.camera.height])
    half_size = np.array([font.measure_width(text) / 2 + 9, 11])
    centre = size / 2
    if len(nodes) and not np.isnan(point := projection.get_screen_points(nodes)[0]).any():
        offset = 1.12 * projection.compute_radii(nodes, frame.appearance)[0] + _NOTICE_OFFSET
        # Near the top, where the heading is, the tag goes below the node and its label.
        centre = point + np.array([0, -offset if point[1] > offset + HEADING_HEIGHT + 24 else offset + 16])
    x, y = np.clip(centre, half_size, size - half_size).tolist()
    width, height = (2 * half_size).tolist()
    box = LabelBox(x, y, width, height, align=0.5)
    _paint_filled_label(painter, TextLabel(text, box, is_bold=True, fill=frame.theme.text), font, frame.theme)


def paint_highlight(painter: QPainter, frame: Frame, projection: Projection, highlight: Highlight) -> None:
    """Paint the edges and nodes of `highlight` over a picture that is already dimmed."""
    paint_highlighted_edges(painter, frame, projection, highlight)
    nodes = highlight.nodes
    if len(nodes) > projection.detail.max_nodes:
        points = projection.get_screen_points(nodes)
        is_visible = ~np.isnan(points[:, 0])
        _paint_raster_markers(painter, frame, projection, nodes[is_visible], points[is_visible])
    else:
        _paint_vector_markers(painter, frame, projection, nodes, _MIN_HIGHLIGHT_RADIUS)
    highlight_communities(painter, frame.theme, projection, nodes)
    if highlight.centre is not None:
        _paint_vector_markers(painter, frame, projection, np.array([highlight.centre]), MIN_PRIORITY_RADIUS)


def _paint_markers(
    painter: QPainter,
    frame: Frame,
    projection: Projection,
    nodes: IndexArray,
    points: FloatArray,
    excluded_nodes: IndexArray,
) -> None:
    """Paint `nodes` in palette order. `excluded_nodes` are skipped unless the picture is rasterised."""
    if not projection.is_vector:
        _paint_raster_markers(painter, frame, projection, nodes, points)
        return
    nodes = nodes[~np.isin(nodes, excluded_nodes)]
    order = np.argsort(frame.markers.style_indices[nodes], kind="stable")
    _paint_vector_markers(painter, frame, projection, nodes[order], 0)


def _paint_raster_markers(
    painter: QPainter, frame: Frame, projection: Projection, nodes: IndexArray, points: FloatArray
) -> None:
    (style_indices, palette), camera = frame.drawn_styles, projection.camera
    sizes = frame.appearance.sizing.sizes if frame.appearance.sizing else None
    pixels = raster.rasterise_nodes(nodes, points, style_indices, sizes, palette, projection.radius, camera)
    draw_image(painter, camera, pixels)


def _paint_vector_markers(
    painter: QPainter, frame: Frame, projection: Projection, nodes: IndexArray, min_radius: float
) -> None:
    """Paint `nodes` as shapes of at least `min_radius` pixels, with values inside the large ones."""
    markers = frame.markers
    style_indices, palette = frame.drawn_styles
    points = projection.get_screen_points(nodes)
    radii = np.maximum(projection.compute_radii(nodes, frame.appearance), min_radius)
    half_size = np.array([projection.camera.width, projection.camera.height]) / 2
    is_visible = (np.abs(points - half_size) < half_size + 2 * radii[:, None]).all(axis=1)
    rows = zip(nodes[is_visible].tolist(), points[is_visible].tolist(), radii[is_visible].tolist(), strict=True)
    for node, (x, y), radius in track_progress(rows, "Drawing", len(nodes)):
        style = palette[style_indices[node]]
        draw_marker(painter, style, x, y, radius)
        if radius >= MIN_RADIUS_FOR_VALUE and projection.is_vector and (text := markers.format_value(node)):
            font_size = min(max(int(2.7 * radius / max(len(text), 4)), 9), 13)
            TextStyle(font_size, True).draw_text(
                painter, text, x, y, frame.theme.choose_text_colour(style.fill), align=0.5
            )


def paint_halo(painter: QPainter, frame: Frame, projection: Projection, node: int, opacity: float = 1) -> None:
    """Paint a ring in the accent colour around `node`, if it is visible."""
    ((x, y),) = projection.get_screen_points([node]).tolist()
    (radius,) = projection.compute_radii(np.array([node]), frame.appearance).tolist()
    if not np.isnan(x):
        pen = get_pen(frame.theme.accent, 2, opacity)
        draw_ring(painter, x, y, 1.12 * max(radius, MIN_PRIORITY_RADIUS) + 3.5, pen)


def _choose_label_font(projection: Projection, is_bold: bool) -> TextStyle:
    return TextStyle(13 if projection.radius >= MIN_RADIUS_FOR_VALUE else 11, is_bold)


def arrange_text_labels(
    frame: Frame, projection: Projection, highlight: Highlight | None, occupied_boxes: FloatArray = _NO_BOXES
) -> list[TextLabel]:
    """Return the text labels of `frame`, measured with the fonts that `paint_text_labels` uses.

    Labels avoid `occupied_boxes`, whose rows are (centre x, centre y, half width, half height).
    """
    fonts = {is_bold: _choose_label_font(projection, is_bold) for is_bold in (False, True)}

    def measure_text(text: str, is_bold: bool) -> tuple[float, float]:
        return fonts[is_bold].measure_width(text) + 2 * _LABEL_PADDING, 0.88 * fonts[is_bold].line_height

    return compute_text_labels(frame, projection, highlight, measure_text, occupied_boxes)


def paint_text_labels(painter: QPainter, frame: Frame, projection: Projection, labels: list[TextLabel]) -> None:
    """Paint the leader lines, and then each of `labels` on a translucent background."""
    labels = [label for label in labels if label.text]
    theme = frame.theme
    fonts = {is_bold: _choose_label_font(projection, is_bold) for is_bold in (False, True)}
    for label in labels:
        if label.box.leader:
            painter.setPen(get_pen(theme.text, 0.9, 0.75))
            painter.drawLine(QLineF(*label.box.leader))
    for label in labels:
        box = label.box
        font = fonts[label.is_bold]
        if label.fill:
            _paint_filled_label(painter, label, font, theme)
            continue
        width = font.measure_width(label.text) + 2 * _LABEL_PADDING
        left = box.x + (box.align - 0.5) * box.width - box.align * width
        fill_rounded_rect(painter, QRectF(left, box.y - box.height / 2, width, box.height), theme.canvas, 4, 0.8)
        font.draw_text(painter, label.text, left + _LABEL_PADDING, box.y, theme.text)


def _paint_filled_label(painter: QPainter, label: TextLabel, font: TextStyle, theme: Theme) -> None:
    """Paint `label` on a rounded rectangle in its `fill` colour, outlined in the canvas's colour."""
    box = label.box
    rect = QRectF(box.x - box.width / 2, box.y - box.height / 2, box.width, box.height)
    fill_rounded_rect(painter, rect.adjusted(-1.5, -1.5, 1.5, 1.5), theme.canvas, box.height / 2 + 1.5)
    fill_rounded_rect(painter, rect, label.fill, box.height / 2)
    font.draw_text(painter, label.text, box.x, box.y, theme.choose_text_colour(label.fill), align=0.5)
