"""Sparse stress majorisation (Ortmann, Klimenta and Brandes), initialised by pivot MDS.

Full stress has a term for every pair of nodes. The sparse model keeps the edges, and lets each pivot
stand for the nodes nearest to it, so that an iteration is linear in the size of the graph.
"""

from itertools import pairwise

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.coarsening import CoarseGraph
from desktop_app.model.graph.distances import (
    PivotDistances,
    compute_pivot_distances,
    compute_pivot_mds,
    find_segment_maxima,
)
from desktop_app.model.layout.algorithms.radial_tree import compute_radial_positions

_JITTER = 0.05


def compute_sparse_stress_layout(
    graph: CoarseGraph, component: IndexArray, pivot_count: int, iteration_count: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the initial and final positions, of shape (nodes, 2) in hops, with each component near the origin.

    `component` must be sorted and numbered from 0. Consecutive components of equal size form one batch.
    """
    sizes = np.bincount(component)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    pivot_count = min(pivot_count, int(sizes.max()))
    distances = compute_pivot_distances(graph, graph.singletons, starts, pivot_count)
    initial_xy = _compute_initial_positions(distances, sizes, starts)
    is_tree = np.diff(graph.indptr[starts]) == 2 * (sizes - 1)
    if is_tree.any():
        # A tree has many dimensions of equal variance, so MDS would project subtrees onto each other.
        centres = find_segment_maxima(-distances.hops.max(axis=1), starts)
        initial_xy[is_tree[component]] = compute_radial_positions(graph, centres[is_tree])[is_tree[component]]
    # Nodes with equal distances to all pivots would otherwise coincide for ever.
    xy = initial_xy + _JITTER * rng.standard_normal(initial_xy.shape, np.float32)
    weights = np.empty_like(distances.hops)
    _compute_pivot_weights(starts, distances.hops, distances.hops.argmin(axis=1), weights)
    terms = (starts, distances.pivots, distances.hops, weights)
    for _ in track_progress(range(iteration_count), "Laying out"):
        _majorise_stress(*graph.unsigned_indices, *terms, xy)
    return initial_xy, xy


def _compute_initial_positions(distances: PivotDistances, sizes: IndexArray, starts: IndexArray) -> FloatArray:
    """Return pivot MDS positions, scaled so that the distances to the first pivot sum to their hops."""
    xy = np.empty((len(distances.hops), 2), np.float32)
    for first, stop in pairwise([*np.flatnonzero(np.diff(sizes, prepend=0)), len(sizes)]):
        rows = slice(starts[first], starts[stop])
        hops = distances.hops[rows].reshape(stop - first, sizes[first], -1)[:, :, : sizes[first]]
        points, _ = compute_pivot_mds(hops)
        distance_sums = np.linalg.norm(points - points[:, :1], axis=2).sum(axis=1)
        scales = hops[:, :, 0].sum(axis=1) / np.maximum(distance_sums, 1e-6)
        xy[rows] = (points * scales[:, None, None]).reshape(-1, 2)
    return xy


@compiled_kernel
def _compute_pivot_weights(starts: IndexArray, hops: FloatArray, region: IndexArray, weights: FloatArray) -> None:
    """Write s / d² to `weights` for each node and pivot at distance d > 1, and otherwise 0.

    s counts the nodes of the pivot's region that lie within d / 2 of it. `region` is each node's
    nearest pivot, so the repetition of a pivot has an empty region.
    """
    pivot_count = hops.shape[1]
    for component in range(len(starts) - 1):
        start, stop = starts[component], starts[component + 1]
        counts = np.zeros((int(hops[start:stop].max()) + 1, pivot_count), np.float32)
        for node in range(start, stop):
            counts[int(hops[node, region[node]]), region[node]] += 1
        for radius in range(1, len(counts)):
            for pivot in range(pivot_count):
                counts[radius, pivot] += counts[radius - 1, pivot]
        for node in range(start, stop):
            for pivot in range(pivot_count):
                distance = hops[node, pivot]
                weights[node, pivot] = counts[int(distance) // 2, pivot] / distance**2 if distance > 1 else 0


@compiled_kernel
def _majorise_stress(
    indptr: IndexArray,
    neighbours: IndexArray,
    starts: IndexArray,
    pivots: IndexArray,
    hops: FloatArray,
    weights: FloatArray,
    xy: FloatArray,
) -> None:
    """Move each node in turn to the minimum of its majorising function (one Gauss-Seidel sweep)."""
    epsilon, one = np.float32(1e-9), np.float32(1)
    for component in range(len(starts) - 1):
        for node in range(starts[component], starts[component + 1]):
            x, y = xy[node, 0], xy[node, 1]
            weight_sum, shift_x, shift_y = epsilon, np.float32(0), np.float32(0)
            for entry in range(indptr[node], indptr[node + 1]):
                dx, dy = xy[neighbours[entry], 0] - x, xy[neighbours[entry], 1] - y
                strain = one - one / np.sqrt(dx * dx + dy * dy + epsilon)
                weight_sum, shift_x, shift_y = weight_sum + one, shift_x + strain * dx, shift_y + strain * dy
            for index in range(hops.shape[1]):
                pivot, weight = pivots[component, index], weights[node, index]
                dx, dy = xy[pivot, 0] - x, xy[pivot, 1] - y
                strain = weight * (one - hops[node, index] / np.sqrt(dx * dx + dy * dy + epsilon))
                weight_sum, shift_x, shift_y = weight_sum + weight, shift_x + strain * dx, shift_y + strain * dy
            xy[node, 0], xy[node, 1] = x + shift_x / weight_sum, y + shift_y / weight_sum
