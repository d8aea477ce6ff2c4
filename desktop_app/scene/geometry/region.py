"""The camera that brings a small affected region of a large network into view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.subgraph import Subgraph

CLOSE_UP_SPACING_PIXELS = 30.0
_MIN_ZOOM_FACTOR = 2.0
_VIEWPORT_FRACTION = 0.72
# The core of a region is the disc that holds this fraction of its signal, with its radius multiplied by the margin.
_CORE_SIGNAL_FRACTION = 0.9
_CORE_MARGIN = 1.6
# A larger region is fitted whole, because finding its core needs a sort on the GUI thread.
_MAX_NODES_FOR_CORE = 50_000


@dataclass(frozen=True, eq=False)
class SignalRegion:
    """The `nodes` that the signal of `seed_nodes` reaches by the last round, those included.

    `signal` is the final signal, indexed by node.
    """

    seed_nodes: IndexArray
    nodes: IndexArray
    signal: FloatArray

    def find_core_positions(self, subgraph: Subgraph) -> FloatArray:
        """Return the positions of the visible nodes, less distant outliers that hold little of the signal."""
        xy = subgraph.get_positions(self.nodes)
        is_visible = ~np.isnan(xy[:, 0])
        nodes, xy = self.nodes[is_visible], xy[is_visible]
        if len(nodes) > _MAX_NODES_FOR_CORE or not (is_seed := np.isin(nodes, self.seed_nodes)).any():
            return xy
        distances = np.hypot(*(xy - xy[is_seed].mean(axis=0)).T)
        order = np.argsort(distances)
        cumulative_signal = np.cumsum(np.where(is_seed, 0, self.signal[nodes])[order])
        radius = distances[order[np.searchsorted(cumulative_signal, _CORE_SIGNAL_FRACTION * cumulative_signal[-1])]]
        return xy[is_seed | (distances <= _CORE_MARGIN * radius)]

    def count_offscreen_nodes(self, subgraph: Subgraph, camera: Camera) -> int:
        """Return the number of nodes outside the viewport of `camera`; 0 for a region too large to have a core."""
        if len(self.nodes) > _MAX_NODES_FOR_CORE:
            return 0
        points = camera.to_screen(subgraph.get_positions(self.nodes))
        return int(((points < 0) | (points > (camera.width, camera.height))).any(axis=1).sum())


def fit_regions(subgraph: Subgraph, regions: Sequence[SignalRegion], overview: Camera) -> Camera | None:
    """Return a camera on the cores of `regions`, or None unless it at least doubles the scale of `overview`.

    The zoom stops at a node spacing of CLOSE_UP_SPACING_PIXELS, so a legible overview is never left.
    """
    max_scale = CLOSE_UP_SPACING_PIXELS / subgraph.layout.spacing
    if subgraph.ego_network is not None or max_scale < _MIN_ZOOM_FACTOR * overview.scale:
        return None
    xy = np.concatenate([np.empty((0, 2), np.float32), *(region.find_core_positions(subgraph) for region in regions)])
    if not len(xy):
        return None
    lower, upper = xy.min(axis=0), xy.max(axis=0)
    scales = _VIEWPORT_FRACTION * np.array([overview.width, overview.height]) / np.maximum(upper - lower, 1e-30)
    scale = min(float(scales.min()), max_scale)
    x, y = ((lower + upper) / 2).tolist()
    return replace(overview, x=x, y=y, scale=scale) if scale >= _MIN_ZOOM_FACTOR * overview.scale else None
