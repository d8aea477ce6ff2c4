"""Layout of small components by stress majorisation: distances approximate shortest-path lengths."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.spacing import orient_horizontally

_ITERATIONS = 90
_MIN_DISTANCE = 0.62


def compute_stress_layout(network: Network, component: IndexArray, random_seed: int) -> FloatArray:
    """Return positions with each `component` centred on the origin. Equal sizes form one batch."""
    rng = np.random.default_rng(random_seed)
    xy = np.zeros((network.size, 2), np.float32)
    component_sizes = np.bincount(component)[component]
    for size in track_progress(np.unique(component_sizes[component_sizes > 1]), "Laying out"):
        nodes = np.flatnonzero(component_sizes == size)
        nodes = nodes[np.argsort(component[nodes], kind="stable")]
        edges = network.extract_subgraph(nodes).edges
        hops = _compute_hop_distances(len(nodes) // size, size, edges.sources, edges.targets)
        # Components with the same distance matrix are laid out only once.
        distinct_hops, inverse = np.unique(hops, axis=0, return_inverse=True)
        if len(distinct_hops) == 1:
            points = _minimise_crossings(distinct_hops, rng)
        else:
            points = _minimise_stress(distinct_hops, _compute_classical_mds(distinct_hops, rng))
        xy[nodes] = orient_horizontally(points / _MIN_DISTANCE)[inverse.ravel()].reshape(-1, 2)
    return xy


def _compute_hop_distances(component_count: int, size: int, sources: IndexArray, targets: IndexArray) -> IndexArray:
    """Return shortest-path lengths of shape (component_count, size, size), by Floyd-Warshall.

    Component k must consist of the nodes [k * size, (k + 1) * size).
    """
    hops = np.full((component_count, size, size), size, np.int16)
    hops[sources // size, sources % size, targets % size] = 1
    hops[sources // size, targets % size, sources % size] = 1
    hops[:, range(size), range(size)] = 0
    for via in range(size):
        np.minimum(hops, hops[:, :, via, None] + hops[:, None, via, :], out=hops)
    return hops


def _compute_classical_mds(hops: IndexArray, rng: np.random.Generator) -> FloatArray:
    """Return jittered 2D positions for each matrix of `hops`, by classical multidimensional scaling."""
    squares = hops.astype(float) ** 2
    squares -= squares.mean(axis=1, keepdims=True)
    squares -= squares.mean(axis=2, keepdims=True)
    eigenvalues, eigenvectors = np.linalg.eigh(-squares / 2)
    points = eigenvectors[:, :, -2:] * np.sqrt(np.abs(eigenvalues[:, None, -2:]))
    return points + rng.normal(0, 0.02, points.shape)


def _minimise_stress(hops: IndexArray, initial_xy: FloatArray) -> FloatArray:
    """Run stress majorisation (SMACOF) from `initial_xy`, then separate nodes that are too close."""
    size = hops.shape[1]
    off_diagonal = ~np.eye(size, dtype=bool)
    weights = off_diagonal / np.maximum(hops, 1) ** 2.0
    laplacian = np.eye(size) * weights.sum(axis=2)[:, None] - weights
    inverse_laplacian = np.linalg.inv(laplacian + 1 / size).astype(np.float32)
    weighted_hops = (weights * hops).astype(np.float32)
    points: FloatArray = initial_xy.astype(np.float32)

    def apply_laplacian(pair_weights: FloatArray) -> FloatArray:
        return pair_weights.sum(axis=2, keepdims=True) * points - pair_weights @ points

    def compute_distances() -> FloatArray:
        x, y = points[:, :, 0], points[:, :, 1]
        squared = (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2
        return np.sqrt(squared + np.float32(1e-9))

    for _ in range(_ITERATIONS):
        points = inverse_laplacian @ apply_laplacian(weighted_hops / compute_distances())
    for _ in range(_ITERATIONS // 2):
        points = points + apply_laplacian(0.3 * off_diagonal * np.maximum(_MIN_DISTANCE / compute_distances() - 1, 0))
    return points


def _minimise_crossings(hops: IndexArray, rng: np.random.Generator) -> FloatArray:
    """Lay out one component from up to 16 initialisations; return the one with fewest edge crossings."""
    size = hops.shape[1]
    (sources, targets) = np.nonzero(np.triu(hops[0] == 1))
    restart_count = int(np.clip(40_000 // max(size**2, len(sources) ** 2 // 8), 1, 16))
    initial_xy = rng.normal(size=(restart_count, size, 2))
    initial_xy[0] = _compute_classical_mds(hops, rng)[0]
    layouts = _minimise_stress(hops, initial_xy)
    if restart_count == 1:
        return layouts
    return layouts[[np.argmin([_count_crossings(xy[sources], xy[targets]) for xy in layouts])]]


def _count_crossings(starts: FloatArray, ends: FloatArray) -> int:
    """Count the pairs of line segments, from `starts` to `ends`, that properly intersect."""
    directions = (ends - starts)[:, None]

    def compute_orientation(points: FloatArray) -> FloatArray:
        offset = points[None] - starts[:, None]
        return directions[..., 0] * offset[..., 1] - directions[..., 1] * offset[..., 0]

    straddles = compute_orientation(starts) * compute_orientation(ends) < -1e-9
    return int((straddles & straddles.T).sum()) // 2
