"""The transform between layout coordinates and screen pixels, and zoom-dependent sizes."""

from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING
from desktop_app.model.layout.positions import Layout

MAX_RADIUS = 21.0
MIN_PRIORITY_RADIUS = 4.5
_MIN_RADIUS = 0.5
_RADIUS_PER_SPACING = 0.27
_MAX_SPACING_PIXELS = 190.0


@dataclass(frozen=True)
class Camera:
    """A viewport of `width` × `height` logical pixels, centred on layout position (`x`, `y`).

    `scale` is logical pixels per layout unit, and `pixel_ratio` is device pixels per logical pixel.
    """

    x: float
    y: float
    scale: float
    width: float
    height: float
    pixel_ratio: float = 1.0

    @classmethod
    def fit_layout(
        cls,
        layout: Layout,
        width: float,
        height: float,
        top_inset: float = 0,
        bottom_inset: float = 0,
        node_indices: IndexArray | None = None,
    ) -> Camera:
        """Return a camera that shows all of `layout`, or only `node_indices` if there are any.

        It leaves a margin for markers and text labels, plus `top_inset` and `bottom_inset` pixels.
        """
        fitted_layout = (
            layout if node_indices is None or not len(node_indices) else replace(layout, xy=layout.xy[node_indices])
        )
        left, top_y, right, bottom_y = fitted_layout.bounds
        scale = _MAX_SPACING_PIXELS / layout.spacing
        for _ in range(4):
            radius = compute_marker_radius(layout, scale)
            margin = 10 + (2.6 * radius if len(layout.xy) < MIN_NODES_FOR_SIZING else 1.2 * radius)
            available_size = (
                max(width - 2.5 * margin, width / 4),
                max(height - top_inset - bottom_inset - 2 * margin, height / 4),
            )
            scale = min(
                available_size[0] / max(right - left, 1e-30),
                available_size[1] / max(bottom_y - top_y, 1e-30),
                _MAX_SPACING_PIXELS / layout.spacing,
            )
        centre_y = (top_y + bottom_y) / 2 - (top_inset - bottom_inset) / 2 / scale
        return cls((left + right) / 2, centre_y, scale, width, height)

    def resize_viewport(self, width: float, height: float) -> Camera:
        """Return a camera of `width` × `height` that shows at least the same region."""
        scale = self.scale * min(width / self.width, height / self.height)
        return replace(self, scale=scale, width=width, height=height)

    def interpolate_towards(self, target: Camera, fraction: float) -> Camera:
        """Return the camera `fraction` of the way to `target`. The zoom is geometric, about a fixed screen point."""
        scale = self.scale * (target.scale / self.scale) ** fraction
        extent_change = 1 / target.scale - 1 / self.scale
        if abs(extent_change * self.scale) > 1e-3:
            fraction = (1 / scale - 1 / self.scale) / extent_change
        return replace(
            self, x=self.x + (target.x - self.x) * fraction, y=self.y + (target.y - self.y) * fraction, scale=scale
        )

    @property
    def device_size(self) -> tuple[int, int]:
        """The width and height in device pixels."""
        return max(round(self.width * self.pixel_ratio), 1), max(round(self.height * self.pixel_ratio), 1)

    def to_screen(self, xy: FloatArray) -> FloatArray:
        """Convert layout positions `xy`, of shape (n, 2), to logical pixels."""
        points = np.empty(xy.shape, np.float32)
        points[:, 0] = (xy[:, 0] - self.x) * self.scale + self.width / 2
        points[:, 1] = (xy[:, 1] - self.y) * self.scale + self.height / 2
        return points

    def to_layout(self, x: float, y: float) -> tuple[float, float]:
        """Convert a position in logical pixels to layout coordinates."""
        return (self.x + (x - self.width / 2) / self.scale, self.y + (y - self.height / 2) / self.scale)


def compute_marker_radius(layout: Layout, scale: float) -> float:
    """Return the base marker radius in pixels, at `scale` pixels per layout unit."""
    spacing_pixels = layout.spacing * scale
    # At low zoom, the radius is a larger fraction of the spacing, so that dense regions look solid.
    radius = spacing_pixels * (_RADIUS_PER_SPACING + 0.2 / (1 + spacing_pixels / 8))
    return min(max(radius, _MIN_RADIUS), MAX_RADIUS)


def scale_radii(sizes: FloatArray, base_radius: float) -> FloatArray:
    """Multiply `base_radius` by the relative `sizes`, capped at `MAX_RADIUS * sqrt(sizes)`."""
    return np.minimum(base_radius * sizes, MAX_RADIUS * np.sqrt(sizes))


def compute_edge_width(weight: FloatArray | float, marker_radius: float) -> FloatArray | float:
    """Return the line width in pixels of an edge of `weight`, between markers of `marker_radius`."""
    return 0.55 + (0.03 + 0.24 * weight**1.3) * marker_radius
