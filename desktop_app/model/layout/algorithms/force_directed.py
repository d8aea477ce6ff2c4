"""Multilevel force-directed layout, with spring attraction and particle-mesh repulsion.

Communities are positioned first, then subcommunities, then nodes.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from desktop_app.model.core.arrays import FloatArray, FloatScalar, IndexArray
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.coarsening import CoarseGraph, find_parent_clusters
from desktop_app.model.layout.particle_mesh import ParticleMesh

_INTERCOMMUNITY_FACTOR = 1 / 12
_ATTRACTION = 5.0
_COHESION = 0.25
_ANCHORING = 0.5
_MOMENTUM = 0.75
_PREVIEW_INTERVAL = 10


def iter_force_layout(
    graph: CoarseGraph,
    community: IndexArray,
    subcommunity: IndexArray,
    anchors: FloatArray | None,
    aspect: FloatScalar,
    rng: np.random.Generator,
) -> Iterator[FloatArray]:
    """Yield converging positions of shape (nodes, 2); overwrite `graph.weights` with spring weights.

    The layout fills an ellipse of ratio `aspect` whose area is the sum of `graph.node_weights`. Each
    node is attracted to its row of `anchors`; without them, the springs alone arrange the communities.
    """
    _convert_to_spring_weights(graph, community)
    subcommunity_graph = graph.merge_clusters(subcommunity)
    parents = find_parent_clusters(subcommunity, community)
    if anchors is None:
        community_graph = subcommunity_graph.merge_clusters(parents)
        centres = compute_force_layout(community_graph, aspect, rng)
        initial_xy = _add_jitter(centres[parents], community_graph.node_weights[parents], rng)
        coarse_anchors = None
    else:
        coarse_anchors = np.column_stack([np.bincount(subcommunity, coordinates) for coordinates in anchors.T])
        coarse_anchors /= np.bincount(subcommunity)[:, None]
        initial_xy = _add_jitter(coarse_anchors, subcommunity_graph.node_weights, rng)
    centres = deque(_simulate_forces(subcommunity_graph, parents, initial_xy, aspect, 50, coarse_anchors), 1)[0]
    initial_xy = _add_jitter(centres[subcommunity], subcommunity_graph.node_weights[subcommunity], rng)
    iteration_count = int(np.clip(1_000_000 // len(community), 50, 150))
    yield from _simulate_forces(graph, community, initial_xy, aspect, iteration_count, anchors)


def compute_force_layout(graph: CoarseGraph, aspect: FloatScalar, rng: np.random.Generator) -> FloatArray:
    """Return a single-level force-directed layout of `graph`, from random initial positions."""
    initial_xy = _add_jitter(np.zeros((len(graph.node_weights), 2)), graph.node_weights.sum(keepdims=True), rng)
    return deque(_simulate_forces(graph, graph.singletons, initial_xy, aspect, 100), 1)[0]


def _convert_to_spring_weights(graph: CoarseGraph, community: IndexArray) -> None:
    """Rescale `graph.weights` in place, reducing those between communities and those of hubs.

    Without the reduction by degree, all hubs would collapse to the centre.
    """
    degree_factors = graph.degree.astype(np.float32) ** np.float32(-0.25)
    spring_weights = graph.weights
    spring_weights *= graph.expand_to_entries(degree_factors)
    spring_weights *= degree_factors[graph.neighbours]
    spring_weights[~graph.is_internal_entry(community)] *= _INTERCOMMUNITY_FACTOR
    spring_weights *= _ATTRACTION * graph.node_weights.sum() / spring_weights.sum(dtype=float)


def _add_jitter(centres: FloatArray, area: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return `centres` plus Gaussian noise proportional to the square root of `area`."""
    offsets = rng.normal(size=centres.shape) * 0.15 * np.sqrt(area)[:, None]
    return (centres + offsets).astype(np.float32)


def _simulate_forces(
    graph: CoarseGraph,
    community: IndexArray,
    xy: FloatArray,
    aspect: FloatScalar,
    iteration_count: int,
    anchors: FloatArray | None = None,
) -> Iterator[FloatArray]:
    """Integrate the forces from `xy`, yielding the positions periodically and after the last step."""
    node_count = len(xy)
    grid_size = 32 if node_count < 500 else 64 if node_count < 15_000 else 128
    # Repulsion alone, against this central gravity, would fill an ellipse uniformly.
    gravity = np.array([1, aspect]) / (1 + aspect)
    csr = (*graph.unsigned_indices, graph.weights)
    velocity = np.zeros_like(xy)
    centres = np.empty((community.max() + 1, 2))
    weight_fractions = graph.node_weights / np.bincount(community, graph.node_weights)[community]
    for iteration in track_progress(range(iteration_count), "Laying out"):
        mesh = ParticleMesh(xy, graph.node_weights, grid_size)
        _compute_centroids(xy, community, weight_fractions, centres)
        step_size = 0.6 * min(1, 3 * (1 - iteration / iteration_count))
        field = mesh.compute_repulsion(mesh.density)
        if anchors is not None:
            field[:, :2] += _ANCHORING * (anchors - xy)
        forces = (field, gravity, community, centres)
        _update_velocities.map_rows(node_count, *csr, graph.node_weights, xy, *forces, step_size, velocity)
        xy = xy + velocity
        if (iteration_count - 1 - iteration) % _PREVIEW_INTERVAL == 0:
            yield xy


@compiled_kernel
def _compute_centroids(
    xy: FloatArray, community: IndexArray, weight_fractions: FloatArray, centres: FloatArray
) -> None:
    """Write each community's weighted centroid to `centres`."""
    centres[:] = 0
    for node in range(len(xy)):
        centres[community[node], 0] += weight_fractions[node] * xy[node, 0]
        centres[community[node], 1] += weight_fractions[node] * xy[node, 1]


@compiled_kernel
def _update_velocities(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    neighbours: IndexArray,
    spring_weights: FloatArray,
    node_weights: FloatArray,
    xy: FloatArray,
    repulsion: FloatArray,
    gravity: FloatArray,
    community: IndexArray,
    centres: FloatArray,
    step_size: float,
    velocity: FloatArray,
) -> None:
    """Update `velocity` in place from the spring, repulsion, gravity and community cohesion forces.

    `repulsion` has the columns of `ParticleMesh.compute_repulsion`: x force, y force and density.
    """
    for node in range(start_row, stop_row):
        weight_sum = sum_x = sum_y = np.float32(0)
        for entry in range(indptr[node], indptr[node + 1]):
            weight_sum += spring_weights[entry]
            sum_x += spring_weights[entry] * xy[neighbours[entry], 0]
            sum_y += spring_weights[entry] * xy[neighbours[entry], 1]
        stiffness = weight_sum + node_weights[node] * (1 + _COHESION + repulsion[node, 2] / 2)
        for axis, weighted_sum in enumerate((sum_x, sum_y)):
            position = xy[node, axis]
            cohesion = _COHESION * (centres[community[node], axis] - position)
            field_force = repulsion[node, axis] - gravity[axis] * position + cohesion
            force = weighted_sum - weight_sum * position + node_weights[node] * field_force
            velocity[node, axis] = _MOMENTUM * velocity[node, axis] + step_size * force / stiffness
