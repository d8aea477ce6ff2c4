"""Small multiples: arrange several pictures of one network in a grid that shares one camera."""

from dataclasses import dataclass, replace

from desktop_app.model.layout.positions import Layout
from desktop_app.scene.geometry.camera import Camera

CELL_HEADING_HEIGHT = 18.0
_CELL_GAP = 8.0
_INCOMPLETE_ROW_PENALTY = 0.7


@dataclass(frozen=True)
class Tiling:
    """A grid in an area of `total_size` pixels, with a cell of `cell_size` at each of `origins`."""

    total_size: tuple[float, float]
    cell_size: tuple[float, float]
    origins: tuple[tuple[float, float], ...] = ((0.0, 0.0),)

    @property
    def has_multiple_cells(self) -> bool:
        return len(self.origins) > 1

    def to_cell_coordinates(self, x: float, y: float) -> tuple[float, float]:
        """Return the point (`x`, `y`) relative to the top-left corner of the nearest cell."""
        width, height = self.cell_size

        def measure_distance(origin: tuple[float, float]) -> float:
            return abs(complex(x - origin[0] - width / 2, y - origin[1] - height / 2))

        left, top = min(self.origins, key=measure_distance)
        return x - left, y - top

    def to_total_camera(self, cell_camera: Camera) -> Camera:
        """Convert the camera of the first cell to the camera of the total area."""
        (width, height), (left, top) = self.total_size, self.origins[0]
        x, y = cell_camera.to_layout(width / 2 - left, height / 2 - top)
        return replace(cell_camera, x=x, y=y, width=width, height=height)

    def to_cell_camera(self, total_camera: Camera) -> Camera:
        """Convert the camera of the total area to the camera of the first cell."""
        (width, height), (left, top) = self.cell_size, self.origins[0]
        x, y = total_camera.to_layout(left + width / 2, top + height / 2)
        return replace(total_camera, x=x, y=y, width=width, height=height)


def compute_tiling(
    cell_count: int, layout: Layout, width: float, height: float, top_inset: float = 0, bottom_inset: float = 0
) -> Tiling:
    """Return the grid of `cell_count` cells that shows `layout` at the largest scale.

    An incomplete last row is penalised. Multiple cells avoid `top_inset` and `bottom_inset` pixels.
    """
    if cell_count == 1:
        return Tiling((width, height), (width, height))

    def compute_pitch(column_count: int) -> tuple[float, float]:
        return width / column_count, (height - top_inset - bottom_inset) / -(-cell_count // column_count)

    def compute_cell_size(column_count: int) -> tuple[float, float]:
        pitch_x, pitch_y = compute_pitch(column_count)
        return max(pitch_x - _CELL_GAP, 20), max(pitch_y - CELL_HEADING_HEIGHT, 20)

    def score_grid(column_count: int) -> float:
        scale = Camera.fit_layout(layout, *compute_cell_size(column_count)).scale
        return scale * (_INCOMPLETE_ROW_PENALTY if cell_count > 3 and cell_count % column_count else 1)

    column_count = max(range(cell_count, 0, -1), key=score_grid)
    pitch_x, pitch_y = compute_pitch(column_count)
    origins = []
    for index in range(cell_count):
        row, column = divmod(index, column_count)
        empty_cells = max((row + 1) * column_count - cell_count, 0)
        origins.append(
            (
                round((column + empty_cells / 2) * pitch_x + _CELL_GAP / 2),
                round(top_inset + row * pitch_y + CELL_HEADING_HEIGHT),
            )
        )
    return Tiling((width, height), compute_cell_size(column_count), tuple(origins))
