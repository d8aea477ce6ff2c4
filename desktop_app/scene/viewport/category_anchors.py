"""Find where on the screen each category predominates, so that its name can be written there."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray

_MAX_SAMPLE_SIZE = 20_000
_MIN_SAMPLE_SIZE = 40
_MIN_WINDOW_NODES = 6
_NODES_PER_CELL = 4
_MAX_GRID_SIDE = 24
_CONTEXT_RADIUS = 3
_MIN_PURITY = 0.5
_MIN_Z_SCORE = 4.5


def find_category_anchors(points: FloatArray, codes: IndexArray, category_count: int) -> list[tuple[int, FloatArray]]:
    """Return (code, anchor points) for each category that predominates somewhere, by decreasing size.

    `points` has shape (n, 2). `codes` has the category of each point: negative if unknown, and at least
    `category_count` if unnamed. The anchor points are the category's in the 3 × 3 window of grid
    cells where it is over-represented and most numerous. A category that is scattered at random has none.
    """
    sample = np.flatnonzero(codes >= 0)
    sample = sample[:: len(sample) // _MAX_SAMPLE_SIZE + 1]
    if len(sample) < _MIN_SAMPLE_SIZE:
        return []
    points, codes = points.take(sample, axis=0), np.minimum(codes[sample].astype(np.int32), category_count)
    side = min(int((len(sample) / _NODES_PER_CELL) ** 0.5) + 2, _MAX_GRID_SIDE)
    offsets = np.column_stack([values - values.min() for values in points.T])
    cells = (offsets / (offsets.max() + 1e-3) * side).astype(np.int32).clip(0, side - 1)
    cell_keys = (codes * side + cells[:, 0]) * side + cells[:, 1]
    counts = np.bincount(cell_keys, minlength=(category_count + 1) * side**2).reshape(-1, side, side).astype(float)
    windows = _sum_windows(counts, 1)
    # The wider window favours a large area over a small, dense one, such as a block of isolated nodes.
    scores = windows + _sum_windows(counts, _CONTEXT_RADIUS)
    totals = windows.sum(axis=0)
    fractions = counts.sum(axis=(1, 2)) / len(sample)
    anchors = []
    for code in np.argsort(-fractions[:category_count], kind="stable").tolist():
        excess = windows[code] - fractions[code] * totals
        # The variance of a hypergeometric count.
        variances = totals * fractions[code] * (1 - fractions[code]) * (1 - totals / len(sample))
        is_candidate = (windows[code] >= np.maximum(_MIN_PURITY * totals, _MIN_WINDOW_NODES)) & (
            excess > _MIN_Z_SCORE * np.sqrt(variances) + 1e-6
        )
        if is_candidate.any():
            centre_cell = divmod(int(np.where(is_candidate, scores[code], -1).argmax()), side)
            indices = np.flatnonzero(codes == code)
            anchors.append((code, points[indices[(np.abs(cells[indices] - centre_cell) <= 1).all(axis=1)]]))
    return anchors


def _sum_windows(grids: FloatArray, radius: int) -> FloatArray:
    """Return the sum over the square of `radius` cells around each cell of `grids`, shape (n, side, side)."""
    cells = np.arange(grids.shape[1])
    band = (np.abs(cells[:, None] - cells) <= radius).astype(float)
    return band @ grids @ band
