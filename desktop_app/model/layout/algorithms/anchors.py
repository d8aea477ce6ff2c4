"""Anchor positions that arrange communities, and orient the nodes within them, by hop distance.

The largest communities are landmarks. BFS from a sample of their nodes gives every node's mean hop
distance to each landmark.
"""

import numpy as np

from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray, find_top_indices
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.coarsening import CoarseGraph
from desktop_app.model.graph.distances import compute_hops
from desktop_app.model.layout.spacing import smooth_values

_MAX_NODES = 50_000
_MIN_LANDMARKS = 3
_MAX_LANDMARKS = 32
_SOURCE_COUNT = 64
_RESTART_BUDGET = 10_000
_MAX_RESTARTS = 24
_ITERATIONS = 50
_OVERLAP_WEIGHT = 4
_SMOOTHING_ITERATIONS = 16
_OFFSET_SCALE = 2


def compute_anchors(
    graph: CoarseGraph, community: IndexArray, is_main: BoolArray, aspect: float, rng: np.random.Generator
) -> FloatArray | None:
    """Return one anchor per node, shape (nodes, 2), in an ellipse of `aspect` and of the nodes' total area.

    `is_main` marks the largest component. Return None if it has a minority of the nodes or too few
    communities to arrange, or if the graph is too large to afford the searches.
    """
    main_sizes = np.bincount(community[is_main])
    landmarks = find_top_indices(main_sizes, min(int(np.count_nonzero(main_sizes)), _MAX_LANDMARKS))
    if len(community) > _MAX_NODES or is_main.mean() <= 0.5 or len(landmarks) < _MIN_LANDMARKS:
        return None
    sizes = np.bincount(community)
    landmark_shares = sizes[landmarks] / sizes[landmarks].sum()
    hops = _sample_landmark_hops(graph, community, landmarks, landmark_shares, rng)
    mean_hops = np.column_stack([np.bincount(community, column) / sizes for column in hops.T])
    areas = np.bincount(community, graph.node_weights)
    centres = _arrange_communities(mean_hops, landmarks, areas, aspect, rng)
    # A node that is further from a landmark than is usual in its community moves away from that landmark.
    separations = centres[:, None] - centres[landmarks]
    directions = landmark_shares * separations / (np.abs(separations) + 1e-9)
    offsets = ((hops - mean_hops[community]) * directions[community]).sum(axis=1)
    offsets = _smooth_offsets(graph, community, offsets) * np.sqrt(areas / np.pi)[community]
    anchors = centres[community] + offsets
    return np.column_stack([anchors.real, anchors.imag]).astype(np.float32)


def _sample_landmark_hops(
    graph: CoarseGraph, community: IndexArray, landmarks: IndexArray, shares: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return the mean hops, shape (nodes, landmarks), from sources sampled in proportion to `shares`.

    A node of another component gets a distance beyond that of nearly all reachable nodes.
    """
    hops = np.zeros((len(landmarks), len(community)))
    for row, landmark, share in zip(track_progress(hops), landmarks, shares, strict=True):
        candidates = np.flatnonzero(community == landmark)
        source_count = min(int(np.ceil(share * _SOURCE_COUNT)), len(candidates))
        # Nodes are ordered by subcommunity, so a systematic sample is stratified.
        indices = ((np.arange(source_count) + rng.random()) * len(candidates) / source_count).astype(int)
        for source in candidates[indices, None]:
            row += compute_hops(graph, source) / source_count
        row[row < 0] = row[row >= 0].mean() + 2 * row[row >= 0].std()
    return hops.T


def _arrange_communities(
    mean_hops: FloatArray, landmarks: IndexArray, areas: FloatArray, aspect: float, rng: np.random.Generator
) -> Array:
    """Return the communities' centres as complex numbers: the best of several runs of stress majorisation.

    `mean_hops`, shape (communities, landmarks), is mapped linearly onto the distances within the
    ellipse, because in a small world the hops between communities differ little in ratio.
    """
    shares, radii = areas / areas.sum(), np.sqrt(areas / np.pi)
    semi_minor_axis = np.sqrt(areas.sum() / np.pi / aspect)
    pair_weights = shares[:, None] * shares[landmarks] * (np.arange(len(areas))[:, None] != landmarks)
    deviations = mean_hops - np.average(mean_hops, weights=pair_weights)
    z_scores = deviations / (np.sqrt(np.average(deviations**2, weights=pair_weights)) + 1e-9)
    min_distances = radii[:, None] + radii[landmarks]
    targets = np.maximum(semi_minor_axis * (1 + aspect) / 2 * (1 + 0.4 * z_scores), min_distances)
    restart_count = int(np.clip(_RESTART_BUDGET // targets.size, 2, _MAX_RESTARTS))
    centres = rng.normal(size=(restart_count, len(areas), 2)) @ np.array([1, 1j])
    for _ in range(_ITERATIONS):
        # Restore the mean and the variances of a uniformly filled ellipse.
        centres -= (centres @ shares)[:, None]
        for coordinates, semi_axis in ((centres.real, aspect * semi_minor_axis), (centres.imag, semi_minor_axis)):
            coordinates *= semi_axis / 2 / (np.sqrt(coordinates**2 @ shares)[:, None] + 1e-9)
        separations = centres[:, :, None] - centres[:, None, landmarks]
        distances = np.abs(separations) + 1e-9
        errors = targets - distances
        overlaps = np.maximum(min_distances - distances, 0)
        shifts = pair_weights * (errors + _OVERLAP_WEIGHT * overlaps) * separations / distances
        centres += 0.7 * shifts.sum(axis=2) / pair_weights.sum(axis=1)
    stress = (pair_weights * (errors**2 + _OVERLAP_WEIGHT * overlaps**2)).sum(axis=(1, 2))
    best = centres[stress.argmin()]
    # A small, remote community stays on the rim, so that it does not shrink the rest of the picture.
    return np.asarray(best / np.maximum(np.hypot(best.real / aspect, best.imag) / semi_minor_axis, 1))


def _smooth_offsets(graph: CoarseGraph, community: IndexArray, offsets: Array) -> Array:
    """Return complex `offsets` after Laplacian smoothing within communities, scaled and clipped to the unit disc.

    Unsmoothed offsets would pull neighbours apart.
    """
    matrix = graph.to_matrix(graph.is_internal_entry(community).astype(float))
    scale = np.sqrt(np.mean(np.abs(offsets) ** 2)) + 1e-9
    offsets = smooth_values(matrix, offsets, _SMOOTHING_ITERATIONS) * _OFFSET_SCALE / scale
    return np.asarray(offsets / np.maximum(np.abs(offsets), 1))
