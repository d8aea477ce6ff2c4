"""Paint edges, routes, animated messages and edge tags."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPolygonF

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.progress import track_progress
from desktop_app.render.painters.community_map import paint_map_background
from desktop_app.render.painters.primitives import (
    NO_PEN,
    draw_arrowhead,
    draw_curve,
    draw_image,
    draw_ring,
    fill_rounded_rect,
    get_pen,
    to_qcolor,
)
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.frame import AnimatedMessages, Frame
from desktop_app.scene.frame.highlight import Highlight
from desktop_app.scene.geometry.camera import compute_edge_width
from desktop_app.scene.style.theme import Theme, parse_rgb
from desktop_app.scene.viewport.projection import Projection
from desktop_app.scene.viewport.visible_edges import CUT_EDGE_TINT

_QUANTISATION_LEVELS = 20
_LINES_PER_BATCH = 500
_MIN_RADIUS_FOR_ARROWS = 4.0
_MIN_RADIUS_FOR_BOLD_CUTS = 5.0
_SAMPLED_ARROW_SIZE = 2.6
_MIN_TAGGED_LENGTH = 60
_CURVATURES = np.array([0, 0.14, -0.14, 0.28, -0.28, 0.45, -0.45])
_CLEARANCE = 3.0


def paint_edges(painter: QPainter, projection: Projection, theme: Theme) -> None:
    """Paint everything below the nodes: ego network rings, the map's background and the edges."""
    if projection.subgraph.ego_network is not None:
        x, y = projection.camera.to_screen(np.zeros((1, 2)))[0].tolist()
        for radius in projection.subgraph.ego_network.radii:
            draw_ring(painter, x, y, radius * projection.camera.scale, get_pen(theme.line, 1))
    paint_map_background(painter, projection, theme)
    tints = projection.appearance.tints
    colours = (theme.edge, *(tints.colours if tints else ()))
    if (image := projection.edges.image) is not None:
        draw_image(painter, projection.camera, _build_argb_lookup(colours, theme.bands[2][0])[image])
    else:
        _paint_vector_edges(painter, projection, colours, theme)
    if image is not None or projection.radius < _MIN_RADIUS_FOR_ARROWS:
        _paint_sampled_arrows(painter, projection, theme)
    elif not projection.subgraph.network.edges.is_symmetric:
        _paint_arrows(painter, projection, theme)


@lru_cache(4)
def _build_argb_lookup(colours: tuple[str, ...], cut_colour: str) -> IndexArray:
    """Return a table from tint code × 256 + opacity to a premultiplied ARGB pixel."""
    padded = [*colours, *[cut_colour] * (CUT_EDGE_TINT + 1 - len(colours))]
    opaque = np.array([(255, *parse_rgb(colour)) for colour in padded])
    premultiplied = opaque[:, None] * np.arange(256)[:, None] // 255
    return (premultiplied @ (1 << 24, 1 << 16, 1 << 8, 1)).astype(np.uint32).ravel()


def _paint_vector_edges(painter: QPainter, projection: Projection, colours: tuple[str, ...], theme: Theme) -> None:
    """Paint the edges as lines, in batches of equal tint and quantised width and opacity."""
    edges = projection.edges
    subgraph = projection.subgraph
    cut_flags = (
        np.zeros(len(edges.indices)) if subgraph.cut_edge_mask is None else subgraph.cut_edge_mask[edges.indices]
    )
    weight_levels = np.rint(subgraph.edge_weights[edges.indices] * _QUANTISATION_LEVELS)
    pen_keys = np.column_stack(
        [edges.tints, cut_flags, weight_levels, np.rint(np.sqrt(edges.opacities) * _QUANTISATION_LEVELS)]
    )
    unique_keys, batch_by_edge = np.unique(pen_keys.astype(int), axis=0, return_inverse=True)
    for batch, (tint_code, is_cut, weight_level, opacity_level) in enumerate(unique_keys.tolist()):
        width = float(compute_edge_width(weight_level / _QUANTISATION_LEVELS, projection.radius))
        opacity = (opacity_level / _QUANTISATION_LEVELS) ** 2
        if is_cut:
            opacity = max(opacity + 0.1, 0.9 if projection.radius >= _MIN_RADIUS_FOR_BOLD_CUTS else 0)
            painter.setPen(_create_edge_pen(theme.bands[2][0], min(width + 0.2, 2.2), opacity, dash=1))
        else:
            painter.setPen(_create_edge_pen(colours[tint_code], width, opacity))
        _paint_lines(painter, edges.endpoints[batch_by_edge.ravel() == batch])


def _create_edge_pen(colour: str, width: float, opacity: float, dash: int = 0) -> QPen:
    """Return a pen with flat caps, which Qt draws over ten times faster; markers hide the caps."""
    pen = QPen(get_pen(colour, width, opacity, dash))
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    return pen


def _paint_lines(painter: QPainter, endpoints: FloatArray) -> None:
    for start in track_progress(range(0, len(endpoints), _LINES_PER_BATCH)):
        rows = endpoints[start : start + _LINES_PER_BATCH].reshape(-1, 4).tolist()
        painter.drawLines([QLineF(*row) for row in rows])


def _paint_arrows(painter: QPainter, projection: Projection, theme: Theme) -> None:
    """On each edge whose weights differ by direction, paint an arrowhead sized by each weight."""
    edges = projection.edges
    subgraph = projection.subgraph
    forward, backward = (all_weights[edges.indices] for all_weights in subgraph.network.weights)
    directions = (
        (forward, edges.endpoints, subgraph.network.edges.targets),
        (backward, edges.endpoints[:, ::-1], subgraph.network.edges.sources),
    )
    painter.setPen(NO_PEN)
    for weights, endpoints, receivers in directions:
        radii = projection.compute_radii(subgraph.to_nodes(receivers[edges.indices]), projection.appearance)
        for edge in np.flatnonzero((forward != backward) & (weights > 0)):
            start, end = endpoints[edge]
            direction = (end - start) / (np.hypot(*(end - start)) + 1e-9)
            size = 2.5 + 1.1 * float(compute_edge_width(weights[edge], projection.radius))
            tip = end - direction * (radii[edge] - 1)
            painter.setBrush(to_qcolor(theme.edge, 0.25 + edges.opacities[edge]))
            draw_arrowhead(painter, tip, direction, size)


def _paint_sampled_arrows(painter: QPainter, projection: Projection, theme: Theme) -> None:
    """At an overview, paint an arrowhead at the midpoint of each sampled arc, which fades with the arc's length."""
    painter.setPen(NO_PEN)
    for start, end in projection.edges.arrows:
        length = float(np.hypot(*(end - start)))
        direction = (end - start) / length
        opacity = projection.subcommunity_expansion * (0.25 + 0.6 / (1 + (length / 150) ** 2))
        painter.setBrush(to_qcolor(theme.muted, round(opacity, 1)))
        draw_arrowhead(painter, (start + end) / 2 + _SAMPLED_ARROW_SIZE * direction, direction, _SAMPLED_ARROW_SIZE)


def paint_highlighted_edges(painter: QPainter, frame: Frame, projection: Projection, highlight: Highlight) -> None:
    """Paint the edges from the centre of `highlight` to its neighbours, if it has a centre.

    In a picture of a signal, those that carry it are coloured and the others are faint.
    """
    if highlight.centre is None or highlight.neighbours is None or highlight.weights is None:
        return
    theme = frame.theme
    opacity = min(0.25 + 3 / (len(highlight.neighbours) + 1) ** 0.6, 0.8)
    (start,) = projection.get_screen_points([highlight.centre]).tolist()
    ends = projection.get_screen_points(highlight.neighbours).tolist()
    styles = [(theme.muted, opacity)] * len(ends)
    if highlight.carries_signal is not None:
        styles = [
            (theme.bands[2][0], opacity) if carries_signal else (theme.edge, 0.5 * opacity)
            for carries_signal in highlight.carries_signal.tolist()
        ]
    for end, weight, (colour, edge_opacity) in zip(ends, highlight.weights.tolist(), styles, strict=True):
        if not np.isnan(start[0] + end[0]):
            width = float(compute_edge_width(weight, projection.radius))
            painter.setPen(_create_edge_pen(colour, max(width, 0.9), edge_opacity))
            painter.drawLine(QLineF(*start, *end))


def paint_route(painter: QPainter, frame: Frame, projection: Projection) -> None:
    """Paint the frame's route, curved around other nodes and cased in the background colour."""
    if len(route := frame.markers.route) < 2:
        return
    width = 1 + float(compute_edge_width(0.7, projection.radius))
    for curve in projection.get_or_compute(tuple(route), lambda: _compute_route_curves(route, projection)):
        for pen in (get_pen(frame.theme.canvas, width + 3.5), get_pen(frame.theme.accent, width)):
            draw_curve(painter, *curve, pen)


def _compute_route_curves(route: list[int], projection: Projection) -> list[tuple[FloatArray, FloatArray, FloatArray]]:
    """Return the Bézier (start, control, end) of each segment of `route` whose ends are visible."""
    radii = projection.compute_radii(projection.nodes, projection.appearance)
    obstacles = projection.points[radii >= 2], radii[radii >= 2]
    return [
        (start, choose_control_point(start, end, *obstacles), end)
        for start, end in pairwise(projection.get_screen_points(route))
        if not np.isnan(start[0] + end[0])
    ]


def choose_control_point(start: FloatArray, end: FloatArray, points: FloatArray, radii: FloatArray) -> FloatArray:
    """Return the control point of a quadratic Bézier curve from `start` to `end`, in pixels.

    It is the straightest candidate among those that cross the least area of the markers at
    `points`, shape (n, 2), with `radii`.
    """
    chord = end - start
    normal = chord[::-1] * (1, -1)
    length = np.hypot(*chord) + 1e-9
    t, offset = ((points - start) @ axis / length**2 for axis in (chord, normal))
    is_between = (t > 1e-4) & (t < 1 - 1e-4) & (np.abs(offset) < 0.3)
    t, offset, radii = t[is_between], offset[is_between], radii[is_between]
    # At parameter t, the curve's offset from the chord is 2t(1 − t) times that of its control point.
    distances = length * np.abs(offset - 2 * t * (1 - t) * _CURVATURES[:, None])
    overlap_costs = (distances < radii + _CLEARANCE) @ radii**2
    return (start + end) / 2 + _CURVATURES[overlap_costs.argmin()] * normal


def paint_messages(painter: QPainter, messages: AnimatedMessages, projection: Projection, phase: float) -> None:
    """Paint each message as a dot with a tail, at `phase` (0 to 1) from its sender to its receiver."""
    start, end = (projection.get_screen_points(messages.senders), projection.get_screen_points(messages.receivers))
    length = np.hypot(*(end - start).T)[:, None] + 1e-9
    inset = (end - start) * np.minimum(projection.radius / length, 0.4)
    start, end = start + inset, end - inset
    eased = phase * phase * (3 - 2 * phase)
    heads, tails = (start + (end - start) * fraction for fraction in (eased, max(eased - 0.2, 0)))
    sizes = (1.6 + 0.26 * projection.radius) * (0.35 + 0.65 * np.sqrt(messages.weights))
    rows = zip(heads.tolist(), tails.tolist(), sizes.tolist(), messages.colours, strict=True)
    for head, tail, size, colour in rows:
        if not np.isnan(head[0]):
            painter.setPen(_create_edge_pen(colour, size, 0.4))
            painter.drawLine(QLineF(*tail, *head))
            painter.setPen(NO_PEN)
            painter.setBrush(to_qcolor(colour))
            painter.drawEllipse(QPointF(*head), size, size)


def paint_edge_tags(painter: QPainter, frame: Frame, projection: Projection) -> None:
    """Paint each edge tag with an arrow towards its receiver. Short edges are skipped."""
    font = TextStyle(11, bold=True)
    for tag in frame.markers.edge_tags:
        start, end = projection.get_screen_points([tag.sender, tag.receiver])
        length = np.hypot(*(end - start))
        if not length >= _MIN_TAGGED_LENGTH:
            continue
        direction = (end - start) / length
        half_size = np.array([font.measure_width(tag.text) / 2 + 4, 8])
        extent = float((half_size / (np.abs(direction) + 1e-6)).min())
        centre = start + direction * max(0.6 * length, length / 2 + extent + 1)
        base = centre + direction * (extent + 1)
        normal = direction[::-1] * (5.5, -5.5)
        fill_rounded_rect(painter, QRectF(*(centre - half_size).tolist(), *(2 * half_size).tolist()), tag.fill, 5)
        painter.setBrush(to_qcolor(frame.theme.text))
        vertices = (base + normal, base + 8 * direction, base - normal)
        painter.drawPolygon(QPolygonF([QPointF(*vertex.tolist()) for vertex in vertices]))
        x, y = centre.tolist()
        font.draw_text(painter, tag.text, x, y, frame.theme.choose_text_colour(tag.fill), align=0.5)
