"""Nested disc layout for networks of many small subcommunities, such as call networks.

Each subcommunity is a disc inside its community's disc. A subcommunity linked to dozens of others
cannot be adjacent to them all, so a force-directed layout would intermix them.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import FloatArray, FloatScalar, IndexArray
from desktop_app.model.graph.coarsening import CoarseGraph, find_parent_clusters
from desktop_app.model.layout.algorithms.force_directed import compute_force_layout
from desktop_app.model.layout.spacing import GOLDEN_ANGLE, fit_to_ellipse, remove_overlaps, smooth_values

_MIN_SUBCOMMUNITIES = 50
_MIN_INTERNAL_FRACTION = 0.6
_MIN_SUBCOMMUNITY_DEGREE = 20
_SUBCOMMUNITY_MARGIN = 0.35
_COMMUNITY_RADIUS_FACTOR = 1.04
_MIN_SCATTERED_FRACTION = 0.7
_FILL_RATIO = 1.0
_SMOOTHING_ITERATIONS = 6


def should_use_discs(graph: CoarseGraph, community: IndexArray, subcommunity: IndexArray) -> bool:
    """Return whether edges are mainly inside subcommunities, and the rest are widely scattered."""
    internal_fraction = graph.is_internal_entry(subcommunity).mean()
    if subcommunity.max() + 1 < _MIN_SUBCOMMUNITIES or internal_fraction < _MIN_INTERNAL_FRACTION:
        return False
    crossing_fraction = 1 - graph.is_internal_entry(community).mean()
    is_scattered = crossing_fraction > _MIN_SCATTERED_FRACTION * (1 - internal_fraction)
    link_count = len(graph.merge_clusters(subcommunity).neighbours)
    return bool(is_scattered and link_count >= _MIN_SUBCOMMUNITY_DEGREE * (subcommunity.max() + 1))


def compute_disc_layout(
    graph: CoarseGraph, community: IndexArray, subcommunity: IndexArray, aspect: FloatScalar, random_seed: int
) -> FloatArray:
    """Return positions of shape (nodes, 2), with a width-to-height ratio of about `aspect`.

    `graph.node_weights` must be the squares of the nodes' minimum spacings.
    """
    rng = np.random.default_rng(random_seed)
    min_spacing = np.sqrt(graph.node_weights)
    node_offsets = _arrange_in_rings(graph, subcommunity, min_spacing, rng)
    disc_radii = _compute_enclosing_radii(subcommunity, node_offsets, min_spacing / 2) + _SUBCOMMUNITY_MARGIN
    parents = find_parent_clusters(subcommunity, community)
    disc_offsets = _arrange_in_spirals(parents, disc_radii)
    community_radii = _COMMUNITY_RADIUS_FACTOR * _compute_enclosing_radii(parents, disc_offsets, disc_radii)
    centres = _pack_discs(graph.merge_clusters(community), community_radii, aspect, rng)
    return (centres[community] + disc_offsets[subcommunity] + node_offsets).astype(np.float32)


def _compute_enclosing_radii(parents: IndexArray, offsets: FloatArray, radii: FloatArray) -> FloatArray:
    """Return the radius of each parent disc that encloses its children of these `offsets` and `radii`."""
    enclosing_radii = np.zeros(parents.max() + 1)
    np.maximum.at(enclosing_radii, parents, np.hypot(*offsets.T) + radii)
    return enclosing_radii


def _to_cartesian(radius: FloatArray, angle: FloatArray) -> FloatArray:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _arrange_in_rings(
    graph: CoarseGraph, subcommunity: IndexArray, min_spacing: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return each node's offset from its subcommunity's centre, on concentric rings.

    Hubs are innermost; along a ring, nodes are ordered so that neighbours have similar angles.
    """
    table = pl.DataFrame(
        {"subcommunity": subcommunity, "min_spacing": min_spacing, "angle": _compute_angles(graph, subcommunity, rng)}
    )
    rank = pl.col("min_spacing").rank("ordinal", descending=True).over("subcommunity")
    # Ring k holds 6k nodes.
    table = table.with_columns(ring=(((12 * rank - 3).sqrt() - 3) / 6).ceil().cast(pl.Int32))
    rings = table.group_by("subcommunity", "ring").agg(pl.max("min_spacing")).sort("subcommunity", "ring")
    width = pl.col("min_spacing")
    radius = (width.cum_sum() - width / 2 - width.first() / 2).over("subcommunity")
    rings = rings.select("subcommunity", "ring", radius=radius)
    angle_fraction = ((pl.col("angle").rank("ordinal") - 0.5) / pl.len()).over("subcommunity", "ring")
    table = table.with_columns(angle_fraction=angle_fraction).join(
        rings, ["subcommunity", "ring"], maintain_order="left"
    )
    return _to_cartesian(table["radius"].to_numpy(), 2 * np.pi * table["angle_fraction"].to_numpy())


def _compute_angles(graph: CoarseGraph, subcommunity: IndexArray, rng: np.random.Generator) -> FloatArray:
    """Return each node's angle about its subcommunity's centroid, by Laplacian smoothing of noise."""
    internal_matrix = graph.to_matrix(graph.is_internal_entry(subcommunity).astype(np.float32))
    noise = rng.normal(size=(len(subcommunity), 2)).astype(np.float32)
    xy = smooth_values(internal_matrix, noise, _SMOOTHING_ITERATIONS)
    x, y = (
        coordinates - (np.bincount(subcommunity, coordinates) / np.bincount(subcommunity))[subcommunity]
        for coordinates in xy.T
    )
    return np.arctan2(y, x)


def _arrange_in_spirals(community: IndexArray, radii: FloatArray) -> FloatArray:
    """Return each disc's offset from its community's centre, on a Vogel spiral, largest first."""
    table = pl.DataFrame({"community": community, "area": radii**2}).with_row_index()
    table = table.sort("area", descending=True, maintain_order=True)
    table = table.with_columns(
        radius=(pl.col("area").cum_sum() - pl.col("area").first()).sqrt().over("community"),
        angle=(pl.int_range(pl.len()).over("community") + pl.col("community")) * GOLDEN_ANGLE,
    ).sort("index")
    offsets = _to_cartesian(table["radius"].to_numpy(), table["angle"].to_numpy())
    # Remove overlaps in all communities at once, each in its own grid cell.
    cell_size = 3 * _compute_enclosing_radii(community, offsets, radii).max()
    cell_origins = cell_size * np.column_stack(np.divmod(community, int(np.sqrt(community.max())) + 1))
    offsets = remove_overlaps(offsets + cell_origins, 2 * radii) - cell_origins
    centroids = [
        np.bincount(community, coordinates * radii**2) / np.bincount(community, radii**2) for coordinates in offsets.T
    ]
    return offsets - np.column_stack(centroids)[community]


def _pack_discs(graph: CoarseGraph, radii: FloatArray, aspect: FloatScalar, rng: np.random.Generator) -> FloatArray:
    """Return the centres of discs of these `radii`, by force-directed layout and overlap removal."""
    area = np.pi * radii**2
    spring_weights = graph.weights * np.float32(0.2 * area.sum() / (graph.weights.sum() or 1))
    xy = compute_force_layout(replace(graph, weights=spring_weights, node_weights=area), aspect, rng)
    return remove_overlaps(fit_to_ellipse(xy, area.sum() / _FILL_RATIO, aspect), 2 * radii)
