"""Paint the community map: edge bundles, and discs whose rings show their nodes' styles."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.render.painters.primitives import (
    NO_PEN,
    draw_curve,
    draw_image,
    draw_ring,
    get_pen,
    multiply_opacity,
    to_qcolor,
)
from desktop_app.scene.frame.community_map import CommunityMap, DiscLayer
from desktop_app.scene.frame.frame import Frame
from desktop_app.scene.geometry import raster
from desktop_app.scene.style.markers import MarkerStyle
from desktop_app.scene.style.theme import Theme, blend_colours
from desktop_app.scene.viewport.projection import Projection

_MAX_BUNDLE_WIDTH = 4.5
_MIN_RING_RADIUS = 1.3


def paint_map_background(painter: QPainter, projection: Projection, theme: Theme) -> None:
    """Paint the edge bundles, and a pale disc under each expanded community."""
    if (community_map := projection.appearance.community_map) is None:
        return
    if projection.subcommunity_expansion < 1:
        with multiply_opacity(painter, 1 - projection.subcommunity_expansion):
            _paint_bundles(painter, projection, community_map, theme)
    if community_map.subcommunities is not None and projection.community_expansion:
        colour = blend_colours(theme.canvas, theme.edge, 0.1)
        visible, points, radii = _cull_discs(community_map.communities, projection)
        style_indices = np.zeros(len(visible), np.uint16)
        _paint_discs(painter, projection, points, radii, style_indices, (MarkerStyle(colour, colour),))


def _paint_bundles(painter: QPainter, projection: Projection, community_map: CommunityMap, theme: Theme) -> None:
    """Paint each bundle curved towards the map's centroid, so that parallel bundles run together."""
    points = projection.camera.to_screen(community_map.communities.centres)
    centroid = points.mean(axis=0)
    max_width = min(_MAX_BUNDLE_WIDTH, 0.25 * np.median(community_map.communities.radii) * projection.camera.scale)
    for source, target, edge_count in community_map.bundles[::-1]:
        start, end = points[source], points[target]
        midpoint = (start + end) / 2
        inward = centroid - midpoint
        control = midpoint + inward * min(0.25 * np.hypot(*(end - start)) / (np.hypot(*inward) + 1), 0.5)
        width = 0.5 + max_width * edge_count / community_map.bundles[0, 2]
        draw_curve(painter, start, control, end, get_pen(theme.edge, width, 0.24))


def paint_collapsed_discs(painter: QPainter, frame: Frame, projection: Projection) -> None:
    """Paint the subcommunity and community discs, which fade out as they expand."""
    if (community_map := projection.appearance.community_map) is None:
        return
    levels = [(community_map.communities, 1 - projection.community_expansion)]
    if community_map.subcommunities is not None and projection.community_expansion:
        levels.insert(0, (community_map.subcommunities, 1 - projection.subcommunity_expansion))
    for layer, opacity in levels:
        if opacity:
            with multiply_opacity(painter, opacity):
                _paint_rings(painter, frame, projection, layer)


def highlight_communities(painter: QPainter, theme: Theme, projection: Projection, nodes: IndexArray) -> None:
    """On the map, outline each community that has more than half of its nodes in `nodes`."""
    if projection.is_map and (community_map := projection.appearance.community_map) is not None:
        layer = community_map.communities
        visible, points, radii = _cull_discs(layer, projection)
        counts = np.bincount(layer.disc_by_node[nodes], minlength=len(layer.node_counts))
        for index in np.flatnonzero(counts[visible] > layer.node_counts[visible] / 2):
            x, y = points[index].tolist()
            draw_ring(painter, x, y, float(radii[index]) + 1.5, get_pen(theme.accent, 1.8))


def _paint_rings(painter: QPainter, frame: Frame, projection: Projection, layer: DiscLayer) -> None:
    """Paint each disc as concentric rings with areas proportional to its node count per style.

    Later styles in the palette are nearer to the centre.
    """
    markers = frame.markers
    visible, points, radii = _cull_discs(layer, projection)
    if not len(visible):
        return
    counts = layer.count_styles(markers.style_indices, markers.palette, markers.legend_entries)[visible]
    used_styles = np.flatnonzero(counts.any(axis=0))
    counts = counts[:, used_styles]
    cumulative = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1]
    disc, column = np.nonzero(counts)
    ring_radii = radii[disc] * np.sqrt(cumulative[disc, column] / cumulative[disc, 0])
    if markers.added_risk is not None:
        # Enforce a minimum radius, so that a few nodes with added risk stay visible.
        ring_radii = np.maximum(ring_radii, _MIN_RING_RADIUS)
    _paint_discs(painter, projection, points[disc], ring_radii, used_styles[column], markers.palette)


def _cull_discs(layer: DiscLayer, projection: Projection) -> tuple[IndexArray, FloatArray, FloatArray]:
    """Return the indices, screen centres and pixel radii of the discs that touch the viewport."""
    camera = projection.camera
    points = camera.to_screen(layer.centres)
    radii = layer.radii * camera.scale
    half_size = np.array([camera.width, camera.height]) / 2
    visible = np.flatnonzero((np.abs(points - half_size) < half_size + radii[:, None]).all(axis=1))
    return visible, points[visible], radii[visible]


def _paint_discs(
    painter: QPainter,
    projection: Projection,
    points: FloatArray,
    radii: FloatArray,
    style_indices: IndexArray,
    palette: tuple[MarkerStyle, ...],
) -> None:
    """Paint filled discs in order, rasterised if they exceed the projection's detail limit."""
    camera = projection.camera
    if len(points) > projection.detail.max_nodes:
        draw_image(painter, camera, raster.rasterise_discs(points, radii, style_indices, palette, camera))
        return
    painter.setPen(NO_PEN)
    for point, radius, style_index in zip(points.tolist(), radii.tolist(), style_indices.tolist(), strict=True):
        painter.setBrush(to_qcolor(palette[style_index].fill))
        painter.drawEllipse(QPointF(*point), radius, radius)
