"""Lasso selection: find the nodes inside a polygon drawn with the pointer."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.scene.geometry.subgraph import Subgraph

_MASK_RESOLUTION = 1_024
_STRAIGHTNESS_THRESHOLD = 1.2


def build_lasso_polygon(path: list[tuple[float, float]]) -> FloatArray:
    """Return the vertices of drag `path`; a nearly straight drag is the diagonal of a rectangle."""
    vertices = np.array(path)
    (left, top), (right, bottom) = vertices[0], vertices[-1]
    path_length = np.hypot(*np.diff(vertices, axis=0).T).sum()
    if path_length < _STRAIGHTNESS_THRESHOLD * np.hypot(right - left, bottom - top):
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return vertices


def find_nodes_in_polygon(subgraph: Subgraph, vertices: FloatArray) -> IndexArray:
    """Return the sorted visible nodes inside the polygon `vertices`, in layout coordinates."""
    from PIL import Image, ImageDraw

    origin = vertices.min(axis=0)
    cell_size = np.maximum(np.ptp(vertices, axis=0), 1e-9) / _MASK_RESOLUTION
    mask = Image.new("1", (_MASK_RESOLUTION + 1, _MASK_RESOLUTION + 1))
    ImageDraw.Draw(mask).polygon(((vertices - origin) / cell_size).ravel().tolist(), fill=1)
    cells = (subgraph.layout.xy - origin) / cell_size
    in_bounds = ((cells >= 0) & (cells <= _MASK_RESOLUTION)).all(axis=1)
    local_indices = np.flatnonzero(in_bounds if subgraph.visible_mask is None else in_bounds & subgraph.visible_mask)
    column, row = cells[local_indices].astype(int).T
    return np.sort(subgraph.to_nodes(local_indices[np.asarray(mask)[row, column]]))
