"""Electrostatic repulsion between nodes by the particle-mesh method, with an FFT Poisson solver."""

from functools import cache

import numpy as np

from desktop_app.model.core.arrays import Array, FloatArray
from desktop_app.model.core.kernel import compiled_kernel


class ParticleMesh:
    """A grid of `grid_size` × `grid_size` cells over the points `xy`.

    `density` is the sum of the points' `area` in each cell, divided by the cell's area.
    """

    def __init__(self, xy: FloatArray, area: FloatArray, grid_size: int) -> None:
        x, y = xy.T
        self.cell_size = max(np.ptp(x), np.ptp(y), 1e-6) / (grid_size - 3)
        self._xy = xy
        self._transform = np.array([x.min() - self.cell_size, y.min() - self.cell_size, self.cell_size], float)
        self.density = np.zeros((grid_size, grid_size), np.float32)
        _accumulate_density(xy, self._transform, area, self.density)
        self.density /= self.cell_size**2

    def compute_repulsion(self, charge: FloatArray, screening_cells: int | None = None) -> FloatArray:
        """Return (x force, y force, density) at each point, for the charge density grid `charge`.

        The force falls as 1/r, and beyond a distance of `screening_cells`, if given, as 1/r³.
        """
        from scipy import fft

        grid_size = len(charge)
        spectrum = fft.rfft2(charge, (2 * grid_size, 2 * grid_size)) * _compute_green_spectrum(
            grid_size, screening_cells
        )
        potential = fft.irfft2(spectrum)[:grid_size, :grid_size] * np.float32(self.cell_size)
        fields = np.stack([*np.gradient(potential), self.density], axis=2)
        values = np.empty((len(self._xy), 3), np.float32)
        _interpolate_fields.map_rows(len(values), self._xy, self._transform, fields, values)
        return values


@cache
def _compute_green_spectrum(grid_size: int, screening_cells: int | None) -> Array:
    """Return the FFT of a point charge's softened logarithmic potential, on a grid of twice the size."""
    offsets = np.fft.fftfreq(2 * grid_size, 1 / (2 * grid_size))
    distance = np.sqrt(offsets[:, None] ** 2 + offsets**2 + 0.2)
    if screening_cells:
        distance /= np.hypot(distance, screening_cells)
    return np.fft.rfft2(np.log(distance) / (2 * np.pi)).astype(np.complex64)


@compiled_kernel
def _locate_cell(xy: FloatArray, point: int, transform: FloatArray) -> tuple[int, int, float, float]:
    """Return the cell (i, j) of `point` and its fractional offsets (u, v) within that cell.

    `transform` is the grid's origin x, origin y and cell size.
    """
    x = (xy[point, 0] - transform[0]) / transform[2]
    y = (xy[point, 1] - transform[1]) / transform[2]
    return int(x), int(y), x - int(x), y - int(y)


@compiled_kernel
def _accumulate_density(xy: FloatArray, transform: FloatArray, area: FloatArray, density: FloatArray) -> None:
    """Add each point's `area` to `density` with bilinear (cloud-in-cell) weights."""
    for point in range(len(xy)):
        i, j, u, v = _locate_cell(xy, point, transform)
        density[i, j] += area[point] * (1 - u) * (1 - v)
        density[i + 1, j] += area[point] * u * (1 - v)
        density[i, j + 1] += area[point] * (1 - u) * v
        density[i + 1, j + 1] += area[point] * u * v


@compiled_kernel
def _interpolate_fields(
    start_row: int, stop_row: int, xy: FloatArray, transform: FloatArray, fields: FloatArray, values: FloatArray
) -> None:
    """Write the bilinear interpolation of the three `fields` at each point to `values`."""
    for point in range(start_row, stop_row):
        i, j, u, v = _locate_cell(xy, point, transform)
        for channel in range(3):
            upper = (1 - u) * fields[i, j, channel] + u * fields[i + 1, j, channel]
            lower = (1 - u) * fields[i, j + 1, channel] + u * fields[i + 1, j + 1, channel]
            values[point, channel] = (1 - v) * upper + v * lower
