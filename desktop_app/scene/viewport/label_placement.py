"""Greedy point-feature label placement: no overlaps, and each label is unambiguously nearest to its node."""

from bisect import bisect
from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, find_top_indices
from desktop_app.scene.geometry.camera import MIN_PRIORITY_RADIUS

_SQRT_HALF = 0.5**0.5
_DIRECTIONS = np.array(
    [(0, 1), (0, -1), (1, 0), (-1, 0), *((x * _SQRT_HALF, y * _SQRT_HALF) for y in (1, -1) for x in (1, -1))]
)
_LABEL_GAP = 2.0
_LEADER_LENGTHS = (14.0, 30.0)
# A marker below this fraction of the labelled node's radius does not make the label ambiguous.
_AMBIGUOUS_RADIUS_RATIO = 0.62
_CLEARANCE = 4.0
_MAX_COVERABLE_RADIUS = 2.5
_AREA_LABEL_OFFSETS = np.array([(x, y) for x in (0, -0.5, 0.5) for y in range(-3, 4)])
_IS_AXIS_ALIGNED = np.arange(len(_DIRECTIONS)) < 4


@dataclass(frozen=True, eq=False)
class LabelRequest:
    """A request to place a text of `size` pixels beside the marker at `point`.

    `edge_directions` has a unit vector for each edge of the node. A label that `is_required` gets a
    leader line if necessary, and may cover any marker.
    """

    point: FloatArray
    radius: float
    size: tuple[float, float]
    edge_directions: FloatArray
    is_required: bool


@dataclass(frozen=True)
class LabelBox:
    """The box of a placed label, centred on (`x`, `y`).

    `align` is 0 if the node is to the left of the box, 1 if to the right, and otherwise 0.5.
    `leader` is a line (x1, y1, x2, y2) from the marker's boundary to the box.
    """

    x: float
    y: float
    width: float
    height: float
    align: float
    leader: tuple[float, float, float, float] | None = None


class LabelPlacer:
    """Places labels one at a time in a viewport of `size` pixels, without overlaps.

    `points` and `radii` describe the visible markers, sorted by y. Each row of `occupied_boxes` is
    (centre x, centre y, half width, half height) of a box that labels must avoid.
    """

    def __init__(
        self, size: tuple[float, float], points: FloatArray, radii: FloatArray, occupied_boxes: FloatArray
    ) -> None:
        self._size = np.array(size)
        self._points = points
        self._radii = radii
        self._occupied_boxes = occupied_boxes

    def allocate_node_label(self, request: LabelRequest) -> LabelBox | None:
        """Reserve and return the best free box for `request`, or return None if there is none."""
        half_size = np.array(request.size) / 2
        radius = max(request.radius, MIN_PRIORITY_RADIUS if request.is_required else 0)
        if not self._is_unoccupied(request.point[None], np.full(2, radius / 2))[0]:
            return None
        points, radii = self._find_nearby_markers(request, half_size)
        is_ambiguous = radii >= _AMBIGUOUS_RADIUS_RATIO * radius
        ambiguous_markers = points[is_ambiguous], radii[is_ambiguous]
        attempts = [(0.0, True)]
        if request.is_required:
            attempts += [*((length, True) for length in _LEADER_LENGTHS), (_LEADER_LENGTHS[0], False)]
        for leader_length, avoids_markers in attempts:
            offset = 1.1 * radius + _LABEL_GAP + leader_length
            centres = request.point + _DIRECTIONS * offset + np.sign(_DIRECTIONS) * half_size
            is_free = self._is_unoccupied(centres, half_size)
            if not leader_length:
                # Without a leader line, a diagonal label is ambiguous between adjacent nodes.
                is_free &= _IS_AXIS_ALIGNED
            if avoids_markers and is_free.any():
                min_clearance = 0 if leader_length else offset - radius + _CLEARANCE
                is_free &= (_compute_clearances(centres, half_size, *ambiguous_markers) >= min_clearance).all(axis=1)
            if is_free.any():
                free_indices = np.flatnonzero(is_free)
                is_covered = _compute_clearances(centres[free_indices], half_size, points, radii) < 0
                overlap_costs = is_covered @ radii**2 / half_size.prod()
                scores = _score_directions(request.edge_directions)[free_indices] - overlap_costs
                best_index = free_indices[scores.argmax()]
                self._occupied_boxes = np.vstack([self._occupied_boxes, [*request.point, radius, radius]])
                return self._reserve_box(
                    request.point,
                    request.size,
                    centres[best_index],
                    _DIRECTIONS[best_index],
                    radius,
                    offset if leader_length else 0,
                )
        return None

    def allocate_disc_label(self, point: FloatArray, radius: float, size: tuple[float, float]) -> LabelBox | None:
        """Reserve a box on a disc that is wide enough, or else above it with a leader line.

        Return None if that box is not free.
        """
        half_size = np.array(size) / 2
        offset = 0 if radius >= 0.7 * half_size[0] else radius + 3
        centre = point - (0, offset and offset + half_size[1])
        if not self._is_unoccupied(centre[None], half_size + np.array([0, offset]))[0]:
            return None
        return self._reserve_box(point, size, centre, _DIRECTIONS[1], 0, offset)

    def allocate_area_label(self, point: FloatArray, size: tuple[float, float]) -> LabelBox | None:
        """Reserve a free box near `point` that covers few large markers, or return None if there is none."""
        half_size = np.array(size) / 2
        offsets = _AREA_LABEL_OFFSETS * size
        centres = point + offsets
        if not (is_free := self._is_unoccupied(centres, half_size + 2)).any():
            return None
        points, radii = self._find_markers_within(point, np.abs(offsets).max(axis=0) + 2 * half_size)
        points, radii = points[radii > _MAX_COVERABLE_RADIUS], radii[radii > _MAX_COVERABLE_RADIUS]
        is_covered = (np.abs(points - centres[:, None]) < half_size + radii[:, None]).all(axis=2)
        costs = is_covered @ (radii - _MAX_COVERABLE_RADIUS) ** 2 + 0.5 * np.hypot(*offsets.T)
        return self._reserve_box(point, size, centres[np.where(is_free, costs, np.inf).argmin()], np.zeros(2), 0, 0)

    def _find_nearby_markers(self, request: LabelRequest, half_size: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the positions and radii of the other markers that the label could overlap."""
        search_extent = 2 * half_size + 2 * request.radius + 2 * _LEADER_LENGTHS[-1]
        points, radii = self._find_markers_within(request.point, search_extent)
        is_other = np.abs(points[:, 0] - request.point[0]) + np.abs(points[:, 1] - request.point[1]) > 0.01
        return points.compress(is_other, axis=0), radii[is_other]

    def _find_markers_within(self, point: FloatArray, extent: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the positions and radii of the markers in the box of half size `extent` around `point`."""
        x, y = point
        rows = slice(*(bisect(self._points[:, 1], y + sign * extent[1]) for sign in (-1, 1)))
        indices = rows.start + np.flatnonzero(np.abs(self._points[rows, 0] - x) < extent[0])
        return self._points.take(indices, axis=0), self._radii[indices]

    def _is_unoccupied(self, centres: FloatArray, half_size: FloatArray) -> BoolArray:
        """Return whether the box at each of `centres` is in the viewport and overlaps no occupied box."""
        overlaps = np.abs(centres[:, None] - self._occupied_boxes[:, :2]) < half_size + self._occupied_boxes[:, 2:]
        in_viewport = (centres >= half_size) & (centres <= self._size - half_size)
        return in_viewport.all(axis=1) & ~overlaps.all(axis=2).any(axis=1)

    def _reserve_box(
        self,
        point: FloatArray,
        size: tuple[float, float],
        centre: FloatArray,
        direction: FloatArray,
        leader_start: float,
        leader_end: float,
    ) -> LabelBox:
        """Mark the box of `size` at `centre` as occupied, and return it.

        Its leader line runs between the two distances from `point`; there is none if `leader_end`
        is 0.
        """
        self._occupied_boxes = np.vstack([self._occupied_boxes, [*centre, size[0] / 2 + 2, size[1] / 2]])
        leader = np.concatenate([point + direction * leader_start, point + direction * leader_end]).tolist()
        x, y = centre.tolist()
        return LabelBox(x, y, *size, 0.5 - np.sign(direction[0]) / 2, tuple(leader) if leader_end else None)


def _compute_clearances(
    centres: FloatArray, half_size: FloatArray, points: FloatArray, radii: FloatArray
) -> FloatArray:
    """Return the distance from the box at each of `centres` to each marker's boundary, shape (boxes, markers)."""
    dx, dy = (np.maximum(np.abs(points[:, axis] - centres[:, axis, None]) - half_size[axis], 0) for axis in (0, 1))
    return np.sqrt(dx * dx + dy * dy) - radii


def _score_directions(edge_directions: FloatArray) -> FloatArray:
    """Score each of `_DIRECTIONS`: higher away from `edge_directions`, and otherwise below the node."""
    return -0.4 * (_DIRECTIONS @ edge_directions.T).max(axis=1, initial=0.55) - 0.02 * np.arange(len(_DIRECTIONS))


def select_evenly(points: FloatArray, prominence: FloatArray, cell_size: float, max_count: int) -> IndexArray:
    """Return the indices of up to `max_count` prominent `points`, spread over the viewport.

    Each `prominence` is divided by the square root of the maximum in its grid cell of `cell_size`
    pixels, so that no region takes all the labels.
    """
    columns, rows = np.floor(points / cell_size).astype(np.int64).T
    cell_keys = columns + (rows << 10)
    cells = cell_keys - cell_keys.min(initial=0)
    cell_maxima = np.zeros(cells.max(initial=0) + 1, prominence.dtype)
    np.maximum.at(cell_maxima, cells, prominence)
    return find_top_indices(prominence / np.sqrt(cell_maxima[cells] + 1e-30), max_count)
