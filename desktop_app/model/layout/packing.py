"""Shelf packing of separately laid out components into one layout."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, FloatScalar, IndexArray

_TARGET_ASPECT = 2.3
_MIN_BLOCK_ASPECT = 1.2
_SHELF_ASPECT = 1.8
_PADDING = 1.3


def compute_block_aspect(area_fraction: FloatArray | FloatScalar) -> FloatArray:
    """Return the width-to-height ratio at which a block leaves room beside it for the rest of the area."""
    return np.asarray(np.maximum(_TARGET_ASPECT * area_fraction, _MIN_BLOCK_ASPECT))


def pack_components(xy: FloatArray, component: IndexArray, min_spacing: FloatArray) -> FloatArray:
    """Return `xy` translated per `component` so that the bounding boxes do not overlap.

    Components are packed largest first. One that dominates the area goes on the left, and the
    others fill shelves beside it.
    """
    if not component.any():
        return xy
    low = np.full((component.max() + 1, 2), np.inf, np.float32)
    high = -low
    for axis in (0, 1):
        np.minimum.at(low[:, axis], component, xy[:, axis] - _PADDING / 2 * min_spacing)
        np.maximum.at(high[:, axis], component, xy[:, axis] + _PADDING / 2 * min_spacing)
    box_sizes = high - low
    order = np.lexsort((-box_sizes[:, 1], -np.bincount(component)))
    corners = np.zeros_like(box_sizes)
    areas = box_sizes.prod(axis=1)
    largest = order[0]
    others = order[1:]
    if areas[largest] > 0.4 * areas.sum():
        width = 1.15 * areas[others].sum() / box_sizes[largest, 1] + box_sizes[others, 0].min()
        corners[others] = _pack_shelves(box_sizes[others], width)
        height = (corners[others, 1] + box_sizes[others, 1]).max()
        corners[others] += (box_sizes[largest, 0] * 1.01 + _PADDING, (box_sizes[largest, 1] - height) / 2)
    else:
        corners[order] = _pack_shelves(box_sizes[order], np.sqrt(_SHELF_ASPECT * 1.15 * areas.sum()))
    return xy + (corners - low)[component]


def _pack_shelves(box_sizes: FloatArray, width: float) -> FloatArray:
    """Return the top-left corner of each (width, height) box, by next-fit packing into rows of `width`."""
    corners = np.zeros_like(box_sizes)
    right_edges = np.cumsum(box_sizes[:, 0], dtype=float)
    start = 0
    top: float | np.floating = 0.0
    shelf_width = np.maximum(width, box_sizes[:, 0].max())
    while start < len(box_sizes):
        left = right_edges[start] - box_sizes[start, 0]
        stop = max(int(np.searchsorted(right_edges, left + shelf_width + 1e-3, "right")), start + 1)
        shelf = box_sizes[start:stop]
        corners[start:stop, 0] = right_edges[start:stop] - shelf[:, 0] - left
        corners[start:stop, 1] = top + (shelf[:, 1].max() - shelf[:, 1]) / 2
        start = stop
        top = top + shelf[:, 1].max()
    return corners
