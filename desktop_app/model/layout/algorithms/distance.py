"""The `distance` layout: distance on the canvas follows hop distance in the graph.

Sparse stress majorisation gives the global shape, but lets unrelated branches overlap. A short pass
of springs and short-range repulsion, anchored to that shape, separates them.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.coarsening import CoarseGraph
from desktop_app.model.graph.connectivity import has_cycles
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.algorithms.components import build_layout_graph, number_runs, split_components
from desktop_app.model.layout.algorithms.sparse_stress import compute_sparse_stress_layout
from desktop_app.model.layout.packing import pack_components
from desktop_app.model.layout.particle_mesh import ParticleMesh
from desktop_app.model.layout.spacing import expand_dense_regions, remove_overlaps, rotate_to_fit, smooth_values

_PIVOT_FACTOR = 7_000
_STRESS_TERM_BUDGET = 15_000_000
_FORCE_BUDGET = 2_000_000
_SCREENING_FRACTION = 1 / 32
_REPULSION = 0.9
_ANCHORING = 0.04
_MOMENTUM = 0.8
_FILL_RATIO = 0.5
_MIN_EDGE_LENGTH = 1.5
_MAX_FLAT_LENGTH_VARIATION = 0.1
_MAX_RELATIVE_EDGE_LENGTH = 0.5
_CORE_FRACTION = 0.85
_HALO_WIDTH = 0.15
_SHAPELESS_ASPECT = 1.3
_SMOOTHING_ITERATIONS = 4
_PREVIEW_INTERVAL = 10


def iter_distance_positions(network: Network, random_seed: int) -> Iterator[Callable[[], FloatArray]]:
    """Yield a lazy factory for each draft of the positions, shape (nodes, 2); the last is final."""
    split = split_components(network, random_seed)
    if not (node_count := len(split.large_nodes)):
        yield split.pack
        return
    graph = build_layout_graph(network, split.large_nodes)
    component = number_runs(split.component[split.large_nodes])
    pivot_count = int(np.clip(_PIVOT_FACTOR / node_count**0.5, 12, 256))
    iteration_count = int(np.clip(_STRESS_TERM_BUDGET // (node_count * pivot_count), 8, 60))
    rng = np.random.default_rng(random_seed)
    initial_xy, xy = compute_sparse_stress_layout(graph, component, pivot_count, iteration_count, rng)
    lengths = _sample_edge_lengths(graph, xy)
    # Edges of uniform length mean that the graph lies flat, as a lattice does; forces would only warp it.
    if is_flat := has_cycles(network) and lengths.std() < _MAX_FLAT_LENGTH_VARIATION * lengths.mean():
        # Pivot MDS is smooth, whereas the sparse stress terms leave ripples around the pivots.
        xy = initial_xy + smooth_values(graph.to_matrix(), xy - initial_xy, _SMOOTHING_ITERATIONS).astype(np.float32)
    main_size = int(np.count_nonzero(component == 0))
    xy[:main_size] = rotate_to_fit(xy[:main_size])
    xy = pack_components(xy, component, np.full(node_count, 2))

    def build_draft(positions: FloatArray) -> FloatArray:
        return split.pack(_scale_to_spacing(graph, positions, main_size))

    for positions in [xy] if is_flat else _iter_force_pass(graph, xy):
        yield partial(build_draft, positions)
    xy = expand_dense_regions(_scale_to_spacing(graph, positions, main_size), graph.node_weights)
    yield partial(split.pack, remove_overlaps(xy, np.sqrt(graph.node_weights)))


def _sample_edge_lengths(graph: CoarseGraph, xy: FloatArray) -> FloatArray:
    """Return the lengths of at most 10,000 edges."""
    entries = np.arange(0, len(graph.neighbours), len(graph.neighbours) // 10_000 + 1)
    rows = np.searchsorted(graph.indptr, entries, "right") - 1
    return np.hypot(*(xy[rows] - xy[graph.neighbours[entries]]).T)


def _measure_typical_density(mesh: ParticleMesh) -> float:
    """Return the mean, over the points of `mesh`, of the density around them."""
    return float((mesh.density**2).sum(dtype=float) / mesh.density.sum(dtype=float))


def _scale_to_spacing(graph: CoarseGraph, xy: FloatArray, main_size: int) -> FloatArray:
    """Scale `xy` to units of the node spacing, so that markers fit and the typical edge is visible.

    The first `main_size` nodes are the largest component. If its edges are about as long as it is
    wide, it has no shape to show, only a dense core with a few outliers, whose radii are compressed.
    """
    edge_length = float(_sample_edge_lengths(graph, xy).mean())
    centre = np.median(xy[:main_size], axis=0)
    offsets = xy[:main_size] - centre
    radii = np.hypot(*offsets.T) + np.float32(1e-9)
    if edge_length > _MAX_RELATIVE_EDGE_LENGTH * np.median(radii):
        core_radius = float(np.quantile(radii, _CORE_FRACTION))
        excess = np.maximum(radii - core_radius, 0)
        new_radii = radii - excess + _HALO_WIDTH * core_radius * np.log1p(excess / (_HALO_WIDTH * core_radius))
        offsets *= (new_radii / radii)[:, None] * np.array([1, 1 / _SHAPELESS_ASPECT])
        xy = np.concatenate([centre + offsets, xy[main_size:]])
    mesh = ParticleMesh(xy, graph.node_weights, int(np.clip(len(xy) ** 0.5, 8, 256)))
    return xy * max((_measure_typical_density(mesh) / _FILL_RATIO) ** 0.5, _MIN_EDGE_LENGTH / edge_length)


def _iter_force_pass(graph: CoarseGraph, anchors: FloatArray) -> Iterator[FloatArray]:
    """Yield positions periodically, and after the last step, of a simulation that starts at `anchors`."""
    node_count = len(anchors)
    grid_size = 64 if node_count < 300 else 128 if node_count < 50_000 else 256
    charges = np.ones(node_count, np.float32)
    iteration_count = int(np.clip(_FORCE_BUDGET // node_count, 20, 80))
    # Normalised by degree, so that dense regions do not contract into clumps.
    degree_factors = 1 / np.sqrt(graph.degree, dtype=np.float32)
    spring_weights = graph.expand_to_entries(degree_factors) * degree_factors[graph.neighbours]
    spring_weights *= 2 * node_count / spring_weights.sum(dtype=float)
    xy, velocity = anchors, np.zeros_like(anchors)
    for iteration in track_progress(range(iteration_count), "Laying out"):
        mesh = ParticleMesh(xy, charges, grid_size)
        field = mesh.compute_repulsion(mesh.density, int(_SCREENING_FRACTION * grid_size))
        field *= _REPULSION / _measure_typical_density(mesh)
        step_size = 0.7 * min(1, 3 * (1 - iteration / iteration_count))
        _update_velocities.map_rows(
            node_count, *graph.unsigned_indices, spring_weights, xy, anchors, field, step_size, velocity
        )
        xy = xy + velocity
        if (iteration_count - 1 - iteration) % _PREVIEW_INTERVAL == 0:
            yield xy


@compiled_kernel
def _update_velocities(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    neighbours: IndexArray,
    spring_weights: FloatArray,
    xy: FloatArray,
    anchors: FloatArray,
    field: FloatArray,
    step_size: float,
    velocity: FloatArray,
) -> None:
    """Update `velocity` in place from the springs, the repulsion `field` and the pull towards `anchors`."""
    for node in range(start_row, stop_row):
        weight_sum = spring_x = spring_y = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            weight_sum += spring_weights[entry]
            spring_x += spring_weights[entry] * (xy[neighbours[entry], 0] - xy[node, 0])
            spring_y += spring_weights[entry] * (xy[neighbours[entry], 1] - xy[node, 1])
        stiffness = weight_sum + _ANCHORING + field[node, 2]
        for axis, spring in enumerate((spring_x, spring_y)):
            force = spring + field[node, axis] + _ANCHORING * (anchors[node, axis] - xy[node, axis])
            velocity[node, axis] = _MOMENTUM * velocity[node, axis] + step_size * force / stiffness
