"""Layout post-processing: fitting to an aspect ratio, density equalisation and overlap removal."""

from typing import TYPE_CHECKING

import numpy as np

from desktop_app.model.core.arrays import Array, FloatArray, FloatScalar, IndexArray, sort_by_key
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.layout.particle_mesh import ParticleMesh

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GOLDEN_ANGLE = 2.399963
_EXPANSION_ITERATIONS = 30
_MAX_DENSITY = 0.95
_MIN_ASPECT = 1.4
_VIEWPORT_ASPECT = 2.0
_MIN_NODES_FOR_WIDENING = 10
_MAX_COLLISION_CHECKS = 40
_MAX_CELLS_PER_NODE = 16


def estimate_spacing(xy: FloatArray) -> float:
    """Return the 40th percentile of the nearest-neighbour distance over a sample of `xy`, or 1."""
    sample, x, y = xy[:: max(len(xy) // 40, 1)], *np.ascontiguousarray(xy.T)
    squared_distances = ((x - sample_x) ** 2 + (y - sample_y) ** 2 for sample_x, sample_y in sample)
    nearest = [minimum for row in squared_distances if (minimum := row[row > 0].min(initial=np.inf)) < np.inf]
    return float(sorted(nearest)[int(0.4 * len(nearest))] ** 0.5) if nearest else 1.0


def orient_horizontally(layouts: FloatArray) -> FloatArray:
    """Centre `layouts`, of shape (layouts, nodes, 2), and rotate each principal axis onto x.

    Screens are wide, so layouts of enough nodes are also scaled in x to at least `_MIN_ASPECT`.
    """
    layouts = layouts - layouts.mean(axis=1, keepdims=True)
    eigenvalues, axes = np.linalg.eigh(layouts.transpose(0, 2, 1) @ layouts)
    rotated = layouts @ axes[:, :, ::-1]
    if layouts.shape[1] >= _MIN_NODES_FOR_WIDENING:
        aspect = np.sqrt((eigenvalues[:, 1] + 1e-9) / (np.abs(eigenvalues[:, 0]) + 1e-9))
        rotated[:, :, 0] *= np.maximum(_MIN_ASPECT / aspect, 1)[:, None]
    return rotated


def rotate_to_fit(xy: FloatArray) -> FloatArray:
    """Centre `xy` and rotate it to the whole degree at which it appears largest in a wide viewport.

    Unlike the principal axes, this is defined for a square lattice, which it aligns with the screen.
    """
    xy = xy - xy.mean(axis=0, dtype=float).astype(np.float32)
    angles = np.radians(np.arange(180), dtype=np.float32)
    directions = np.stack([np.cos(angles), np.sin(angles)])
    widths = np.ptp(xy[:: len(xy) // 5_000 + 1] @ directions, axis=0)
    cosine, sine = directions[:, np.maximum(widths / _VIEWPORT_ASPECT, np.roll(widths, 90)).argmin()]
    return xy @ np.array([[cosine, -sine], [sine, cosine]])


def fit_to_ellipse(xy: FloatArray, area: FloatScalar, aspect: FloatScalar) -> FloatArray:
    """Scale `xy` to an ellipse of this `area` and `aspect`, compressing outliers logarithmically."""
    sample = xy[:: len(xy) // 10_000 + 1]
    low, high = np.quantile(sample, (0.02, 0.98), axis=0)
    half_extent = (high - low) / 2 + 1e-9
    xy = (xy - ((low + high) / 2).astype(np.float32)) / half_extent.astype(np.float32)
    magnitude = np.abs(xy)
    excess = np.maximum(magnitude - 1, 0)
    xy = np.sign(xy) * (magnitude - excess + 0.07 * np.log1p(excess / 0.07))
    height = np.sqrt(area / np.pi / aspect)
    return (xy * (aspect * height, height)).astype(np.float32)


def spread_coincident_points(xy: FloatArray) -> FloatArray:
    """Return `xy` with each set of identical points spread on a Vogel spiral about its position.

    The largest spiral is about as wide as the spacing between distinct points.
    """
    points = xy[:, 0] + 1j * xy[:, 1]
    distinct, location, counts = np.unique(points, return_inverse=True, return_counts=True)
    if len(distinct) == len(points):
        return xy
    order = np.argsort(location, kind="stable")
    ranks = np.arange(len(points)) - (np.cumsum(counts) - counts)[location[order]]
    radius = 0.45 * estimate_spacing(np.column_stack([distinct.real, distinct.imag]))
    points[order] += radius * np.sqrt(ranks / (counts.max() - 1)) * np.exp(1j * GOLDEN_ANGLE * ranks)
    return np.column_stack([points.real, points.imag])


def smooth_values(matrix: csr_array, values: Array, iteration_count: int) -> Array:
    """Return per-node `values` after Laplacian smoothing: repeated means over each node and its row of `matrix`."""
    neighbourhood_sizes = (matrix.sum(axis=1) + 1).reshape(-1, *[1] * (values.ndim - 1))
    for _ in track_progress(range(iteration_count)):
        values = (values + matrix @ values) / neighbourhood_sizes
    return values


def expand_dense_regions(xy: FloatArray, area: FloatArray) -> FloatArray:
    """Return `xy` with nodes moved out of regions denser than `_MAX_DENSITY`; `area` is per node."""
    grid_size = int(np.clip(2 ** np.ceil(np.log2(area.sum() ** 0.5 + 1)), 64, 256))
    for _ in track_progress(range(_EXPANSION_ITERATIONS), "Spacing"):
        mesh = ParticleMesh(xy, area, grid_size)
        excess = np.maximum(mesh.density - np.float32(_MAX_DENSITY), 0)
        xy = xy + mesh.compute_repulsion(excess)[:, :2] * np.float32(1.5 / (_MAX_DENSITY + excess.max()))
    return xy


def remove_overlaps(xy: FloatArray, min_spacing: FloatArray) -> FloatArray:
    """Return `xy` after iteratively separating nodes closer than the mean of their `min_spacing`."""
    original_indices = np.arange(len(xy), dtype=np.int32)
    xy = xy.astype(np.float32)
    min_spacing = min_spacing.astype(np.float32)
    # The second bound limits the number of cells where the layout is mostly empty, as a ring's is.
    extent = np.ptp(xy[:, 0]) * float(np.ptp(xy[:, 1]))
    cell_size = float(np.sqrt(max(np.mean(min_spacing**2), extent / (_MAX_CELLS_PER_NODE * len(xy)))))
    for _ in track_progress(range(int(np.clip(2_000_000 // len(xy), 12, 120))), "Spacing"):
        column, row = (((coordinates - coordinates.min()) / cell_size).astype(np.int32) for coordinates in xy.T)
        column_count = int(column.max()) + 1
        cell = row * column_count + column
        cell_count = (int(row.max()) + 1) * column_count
        order = sort_by_key(cell, cell_count, np.arange(len(xy), dtype=np.int32))
        cell_starts = np.concatenate([[0], np.cumsum(np.bincount(cell, minlength=cell_count))])
        xy, min_spacing, original_indices = (xy.take(order, axis=0), min_spacing[order], original_indices[order])
        if _resolve_collisions(xy, min_spacing, cell[order], cell_starts, column_count, cell_size) < 0.03:
            break
    result = np.empty_like(xy)
    result[original_indices] = xy
    return result


@compiled_kernel
def _resolve_collisions(
    xy: FloatArray,
    min_spacing: FloatArray,
    cell: IndexArray,
    cell_starts: IndexArray,
    column_count: int,
    cell_size: float,
) -> float:
    """Separate overlapping pairs in place; return the largest overlap, as a fraction of its spacing.

    Nodes must be sorted by grid `cell`. Each pair is found from its larger node.
    """
    row_count = (len(cell_starts) - 1) // column_count
    max_overlap = 0.0
    for node in range(len(xy)):
        row, column = divmod(cell[node], column_count)
        cell_radius = max(int(min_spacing[node] / cell_size + 0.9), 1)
        for nearby_row in range(max(row - cell_radius, 0), min(row + cell_radius + 1, row_count)):
            start = cell_starts[nearby_row * column_count + max(column - cell_radius, 0)]
            stop = cell_starts[nearby_row * column_count + min(column + cell_radius + 1, column_count)]
            for other in range(start, stop, (stop - start) // (cell_radius * _MAX_COLLISION_CHECKS + 1) + 1):
                if (min_spacing[other], other) >= (min_spacing[node], node):
                    continue
                dx, dy = xy[node, 0] - xy[other, 0] + 1e-5, xy[node, 1] - xy[other, 1] + 1e-5
                min_distance = (min_spacing[node] + min_spacing[other]) / 2
                if dx * dx + dy * dy < min_distance * min_distance:
                    distance = np.sqrt(dx * dx + dy * dy) + 1e-9
                    max_overlap = max(max_overlap, 1 - distance / min_distance)
                    shift = (min_distance - distance) / distance / (min_spacing[node] ** 2 + min_spacing[other] ** 2)
                    xy[node, 0] += shift * min_spacing[other] ** 2 * dx
                    xy[node, 1] += shift * min_spacing[other] ** 2 * dy
                    xy[other, 0] -= shift * min_spacing[node] ** 2 * dx
                    xy[other, 1] -= shift * min_spacing[node] ** 2 * dy
    return max_overlap
