"""Project a subgraph through a camera: culling, level of detail and hit testing."""

from bisect import bisect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, sort_by_key
from desktop_app.model.layout.node_sizes import MAX_NODE_SIZE
from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.frame.community_map import Disc
from desktop_app.scene.geometry import raster
from desktop_app.scene.geometry.camera import MIN_PRIORITY_RADIUS, Camera, compute_marker_radius, scale_radii
from desktop_app.scene.geometry.subgraph import Subgraph
from desktop_app.scene.viewport.visible_edges import VisibleEdges, compute_visible_edges


@dataclass(frozen=True)
class DetailLimits:
    """The maximum numbers of visible nodes and edges that are drawn as vectors, not rasterised."""

    max_nodes: int
    max_edges: int


_MAX_CACHE_SIZE = 40
SCREEN_DETAIL = DetailLimits(500, 1_200)
VECTOR_FILE_DETAIL = DetailLimits(30_000, 50_000)


@dataclass(frozen=True, eq=False)
class Projection:
    """The part of a subgraph that one camera sees.

    `nodes` are those in the viewport and not inside a collapsed disc, sorted by pixel row. `points`
    has their screen positions, and `radius` is the base marker radius in pixels. Both expansions
    run from 0 (collapsed discs) to 1.
    """

    subgraph: Subgraph
    appearance: Appearance
    camera: Camera
    detail: DetailLimits
    radius: float
    nodes: IndexArray
    points: FloatArray
    edges: VisibleEdges
    community_expansion: float = 1.0
    subcommunity_expansion: float = 1.0
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, cached under `key`. For slow geometry that is equal in every round."""
        # A job and the GUI thread share the cache, so each access must be one dictionary operation.
        if (value := self._cache.get(key)) is None:
            if len(self._cache) > _MAX_CACHE_SIZE:
                self._cache.clear()
            self._cache[key] = value = compute()
        return value

    @property
    def is_vector(self) -> bool:
        """Whether there are few enough nodes to draw them as vector shapes."""
        return len(self.nodes) <= self.detail.max_nodes

    @property
    def is_map(self) -> bool:
        """Whether the picture is mainly community or subcommunity discs rather than nodes."""
        return self.subcommunity_expansion < 0.5

    @property
    def omissions(self) -> str:
        """A user-facing note on everything that is not drawn."""
        notes = self.subgraph.omissions + self.edges.omissions
        if self.is_map and self.appearance.community_map and self.appearance.community_map.has_omitted_bundles:
            notes.append(f"the {len(self.appearance.community_map.bundles)} thickest bundles of ties drawn")
        return " · ".join(notes)

    def get_screen_points(self, nodes: IndexArray | list[int]) -> FloatArray:
        """Return the screen positions of `nodes`, shape (n, 2); NaN for a node that is filtered out."""
        return self.camera.to_screen(self.subgraph.get_positions(nodes))

    def compute_radii(self, nodes: IndexArray, appearance: Appearance) -> FloatArray:
        """Return the marker radius of each of `nodes`, in pixels."""
        return scale_radii(appearance.get_sizes(nodes), self.radius)

    def find_node_at(self, x: float, y: float, priority_nodes: IndexArray) -> int | None:
        """Return the node at screen position (`x`, `y`), or None.

        In a rasterised picture `priority_nodes` take precedence; on the map only they can be hit.
        """
        if not self.is_vector or self.is_map:
            distances = np.hypot(*(self.get_screen_points(priority_nodes) - (x, y)).T)
            if (distances <= MIN_PRIORITY_RADIUS + 1).any():
                return int(priority_nodes[np.nanargmin(distances)])
        if self.is_map:
            return None
        search_radius = max(MAX_NODE_SIZE * self.radius + 4, 8)
        start, stop = (bisect(self.points[:, 1], y + side * search_radius) for side in (-1, 1))
        nodes = self.nodes[start:stop]
        radii = self.compute_radii(nodes, self.appearance)
        clearances = np.hypot(*(self.points[start:stop] - (x, y)).T) - radii
        is_hit = clearances <= np.maximum(7 - radii, 3)
        return int(nodes[is_hit][clearances[is_hit].argmin()]) if is_hit.any() else None

    def find_disc_at(self, x: float, y: float) -> Disc | None:
        """Return the disc at (`x`, `y`): a subcommunity once communities expand, else a community."""
        if (community_map := self.appearance.community_map) is None or not self.is_map:
            return None
        subcommunity_layers = (
            [community_map.subcommunities] if community_map.subcommunities and self.community_expansion >= 0.5 else []
        )
        for layer in (*subcommunity_layers, community_map.communities):
            distances = np.hypot(*(self.camera.to_screen(layer.centres) - (x, y)).T)
            relative_distances = distances / (layer.radii * self.camera.scale + 1)
            if relative_distances.min() <= 1:
                return Disc(layer, int(relative_distances.argmin()), is_community=layer is community_map.communities)
        return None


def project_subgraph(
    subgraph: Subgraph, appearance: Appearance, camera: Camera, detail: DetailLimits = SCREEN_DETAIL
) -> Projection:
    """Return the Projection of `subgraph` through `camera`. Slow for a large network."""
    radius = compute_marker_radius(subgraph.layout, camera.scale)
    points = camera.to_screen(subgraph.layout.xy)
    community_expansion = subcommunity_expansion = 1.0
    visible_mask = subgraph.visible_mask
    if (community_map := appearance.community_map) is not None:
        community_expansion, subcommunity_expansion = community_map.compute_expansion(
            subgraph.layout.spacing * camera.scale
        )
        if not subcommunity_expansion:
            layer = (
                community_map.subcommunities
                if community_map.subcommunities and community_expansion
                else community_map.communities
            )
            is_outside_discs = layer.disc_by_node == len(layer.node_counts)
            visible_mask = is_outside_discs if visible_mask is None else is_outside_discs & visible_mask
    visible_indices = _cull_points(points, camera, MAX_NODE_SIZE * radius, visible_mask)
    if len(visible_indices) > detail.max_nodes or community_map is not None:
        raster.compile_kernels()
    edges = VisibleEdges()
    if subcommunity_expansion:
        edges = compute_visible_edges(
            subgraph, appearance, camera, points, visible_indices, detail.max_edges, subcommunity_expansion
        )
    nodes, points = subgraph.to_nodes(visible_indices), points.take(visible_indices, axis=0)
    return Projection(
        subgraph, appearance, camera, detail, radius, nodes, points, edges, community_expansion, subcommunity_expansion
    )


def _cull_points(points: FloatArray, camera: Camera, margin: float, visible_mask: BoolArray | None) -> IndexArray:
    """Return the indices of `points` in `visible_mask` and in the viewport, sorted by pixel row.

    The viewport is extended by `margin` pixels on each side.
    """
    x, y = points.T
    in_viewport = (x > -margin) & (x < camera.width + margin) & (y > -margin) & (y < camera.height + margin)
    indices = np.flatnonzero(in_viewport if visible_mask is None else in_viewport & visible_mask).astype(np.int32)
    rows = np.where(in_viewport, y + margin, 0).astype(np.int32)
    return sort_by_key(rows, int(rows.max(initial=0)) + 1, indices)
