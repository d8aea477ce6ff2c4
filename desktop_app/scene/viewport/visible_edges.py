"""Cull edges to the viewport, compute their opacities, and choose vector or raster drawing."""

from dataclasses import dataclass, field

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.graph.edges import EdgeList
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING
from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.geometry import raster
from desktop_app.scene.geometry.camera import Camera, compute_edge_width, compute_marker_radius
from desktop_app.scene.geometry.subgraph import Subgraph

CUT_EDGE_TINT = 255
_MAX_LINE_PIXELS = 10_000_000
_MIN_EDGES_FOR_FADING = 150
_MAX_BASE_OPACITY = 0.8
# The edge length, in node spacings, at which opacity halves; long edges would otherwise occlude short ones.
_HALF_OPACITY_SPACINGS = 9.0
_MAX_ARROW_CANDIDATES = 20_000
_MIN_ARROW_EDGE_PIXELS = 14.0
_ARROW_CELL_PIXELS = 22


@dataclass(frozen=True, eq=False)
class VisibleEdges:
    """The edges in the viewport, in vector or raster form.

    Vector: `indices` lists the subgraph's edges, with screen `endpoints` of shape (n, 2, 2),
    `opacities` and `tints`. Raster: `image` has each device pixel's tint code × 256 + opacity.
    In both forms, `arrows` has the screen (source, target) of a sample of the arcs, shape (n, 2, 2).
    """

    indices: IndexArray = field(default_factory=lambda: np.empty(0, np.int64))
    endpoints: FloatArray = field(default_factory=lambda: np.empty((0, 2, 2)))
    opacities: FloatArray = field(default_factory=lambda: np.empty(0))
    tints: IndexArray = field(default_factory=lambda: np.empty(0, np.int64))
    image: IndexArray | None = None
    omissions: list[str] = field(default_factory=list)
    arrows: FloatArray = field(default_factory=lambda: np.empty((0, 2, 2)))

    @property
    def has_edges(self) -> bool:
        return len(self.indices) > 0 or self.image is not None

    def find_edge_at(self, x: float, y: float) -> int | None:
        """Return the vector-drawn edge nearest to (`x`, `y`), or None if none is within 6 pixels."""
        start = self.endpoints[:, 0] - (x, y)
        direction = self.endpoints[:, 1] - self.endpoints[:, 0]
        t = np.clip(-(start * direction).sum(axis=1) / ((direction**2).sum(axis=1) + 1e-9), 0, 1)
        distances = np.hypot(*(start + t[:, None] * direction).T)
        return int(self.indices[distances.argmin()]) if (distances < 6).any() else None


def compute_visible_edges(
    subgraph: Subgraph,
    appearance: Appearance,
    camera: Camera,
    points: FloatArray,
    visible_indices: IndexArray,
    max_vector_edges: int,
    opacity: float,
) -> VisibleEdges:
    """Return the edges that cross the viewport, rasterised if there are over `max_vector_edges`.

    `points` has the screen position of every node, and `visible_indices` lists those in the
    viewport. `opacity` multiplies that of every edge. Edges are subsampled if their total length
    exceeds `_MAX_LINE_PIXELS`.
    """
    edges = subgraph.network.edges
    weights = subgraph.edge_weights
    is_sparse = subgraph.ego_network is not None or subgraph.network.size < MIN_NODES_FOR_SIZING
    half_opacity_length = np.inf if is_sparse else _HALF_OPACITY_SPACINGS * subgraph.layout.spacing * camera.scale
    lengths, attenuation = raster.measure_visible_edges(points, edges, weights, half_opacity_length, camera)
    if appearance.active_edges and subgraph.ego_network is None:
        lengths *= appearance.active_edges.playback.find_active_edges(appearance.active_edges.step)
    edge_indices = np.flatnonzero(lengths > 0)
    attenuation = attenuation[edge_indices]
    omissions = []
    if len(visible_indices) < len(points) and len(edge_indices) > _MIN_EDGES_FOR_FADING:
        attenuation *= _fade_crossing_edges(edges, edge_indices, visible_indices, len(points))
        if not attenuation.all():
            edge_indices, attenuation = edge_indices[attenuation > 0], attenuation[attenuation > 0]
            omissions.append("ties that only pass through left out")
    lengths = lengths[edge_indices]
    opacities = attenuation * np.float32(
        opacity * _compute_base_opacity(subgraph, camera, float(lengths @ attenuation))
    )
    if appearance.crossing_edges is not None:
        gains = appearance.crossing_edges.compute_opacity_gains(
            edges.sources[edge_indices], edges.targets[edge_indices]
        )
        opacities = np.minimum(opacities * gains, np.float32(_MAX_BASE_OPACITY * opacity))
    tint_codes = _get_tint_codes(subgraph, appearance)
    arrows = _sample_arrows(edges, edge_indices, points, camera)
    if len(edge_indices) <= max_vector_edges:
        sources, targets = edges.sources[edge_indices], edges.targets[edge_indices]
        tints = np.where(tint_codes[sources] == tint_codes[targets], tint_codes[sources], 0)
        endpoints = np.stack([points[sources], points[targets]], axis=1)
        return VisibleEdges(edge_indices, endpoints, opacities, tints, omissions=omissions, arrows=arrows)
    stride = int(lengths.sum(dtype=float) // _MAX_LINE_PIXELS) + 1
    if stride > 1:
        omissions.append(f"1 tie in {stride} drawn")
    edge_indices = edge_indices[::stride]
    widths = compute_edge_width(weights[edge_indices], compute_marker_radius(subgraph.layout, camera.scale))
    densities = stride * opacities[::stride] * widths
    is_cut = (
        np.zeros(len(edge_indices), bool) if subgraph.cut_edge_mask is None else subgraph.cut_edge_mask[edge_indices]
    )
    image = raster.rasterise_edges(points, edges, edge_indices, np.where(is_cut, 0, densities), tint_codes, camera)
    if is_cut.any():
        cut_image = raster.rasterise_edges(
            points, edges, edge_indices[is_cut], densities[is_cut], 0 * tint_codes, camera
        )
        image = np.where(cut_image > image & 255, np.uint16(CUT_EDGE_TINT << 8) | cut_image, image)
    return VisibleEdges(image=image, omissions=omissions, arrows=arrows)


def _sample_arrows(edges: EdgeList, edge_indices: IndexArray, points: FloatArray, camera: Camera) -> FloatArray:
    """Return the screen (source, target) of at most one arc per grid cell: the shortest that has space for a head.

    An edge with two arcs points in the direction of the higher weight, and nowhere if they are equal.
    """
    if edges.is_symmetric:
        return np.empty((0, 2, 2))
    edge_indices = edge_indices[:: len(edge_indices) // _MAX_ARROW_CANDIDATES + 1]
    forward, backward = (np.nan_to_num(weights[edge_indices], nan=-1) for weights in (edges.forward, edges.backward))
    arcs = np.stack([points[edges.sources[edge_indices]], points[edges.targets[edge_indices]]], axis=1)
    arcs = np.where((forward > backward)[:, None, None], arcs, arcs[:, ::-1])
    lengths = np.hypot(*(arcs[:, 1] - arcs[:, 0]).T)
    midpoints = arcs.mean(axis=1)
    in_viewport = ((midpoints >= 0) & (midpoints <= (camera.width, camera.height))).all(axis=1)
    candidates = np.flatnonzero((forward != backward) & (lengths >= _MIN_ARROW_EDGE_PIXELS) & in_viewport)
    candidates = candidates[np.argsort(lengths[candidates], kind="stable")]
    cell_keys = (midpoints[candidates] // _ARROW_CELL_PIXELS).astype(np.int64) @ (1, 1 << 16)
    return arcs[candidates[np.unique(cell_keys, return_index=True)[1]]]


def _get_tint_codes(subgraph: Subgraph, appearance: Appearance) -> IndexArray:
    """Return the tint code of each local index of `subgraph`; 0 means no tint."""
    if appearance.tints is None:
        return np.zeros(subgraph.network.size, np.uint16)
    codes = appearance.tints.codes
    return codes.copy() if subgraph.ego_network is None else codes[subgraph.ego_network.nodes]


def _compute_base_opacity(subgraph: Subgraph, camera: Camera, total_length: float) -> float:
    """Return an edge opacity that falls as edges of `total_length` pixels cover more of the graph."""
    layout = subgraph.layout
    left, top, right, bottom = layout.bounds
    layout_area = (right - left + layout.spacing) * (bottom - top + layout.spacing)
    screen_area = min(camera.width * camera.height, 0.6 * layout_area * camera.scale**2)
    edge_width = float(compute_edge_width(0.7, compute_marker_radius(layout, camera.scale)))
    return _MAX_BASE_OPACITY / (1 + 2.2 * total_length * edge_width / screen_area)


def _fade_crossing_edges(
    edges: EdgeList, edge_indices: IndexArray, visible_indices: IndexArray, node_count: int
) -> FloatArray:
    """Return an opacity factor for each of `edge_indices`.

    It is 1 for an edge with a visible endpoint. For the others it falls to 0 as their proportion
    grows.
    """
    is_visible = np.zeros(node_count, bool)
    is_visible[visible_indices] = True
    is_incident = is_visible[edges.sources[edge_indices]] | is_visible[edges.targets[edge_indices]]
    incident_count = int(is_incident.sum())
    crossing_factor = np.clip(1.2 - 2 * (len(edge_indices) - incident_count) / max(incident_count, 1), 0, 1)
    return np.where(is_incident, np.float32(1), np.float32(crossing_factor))
