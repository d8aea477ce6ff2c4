"""Drawing primitives: markers, pens, curves, images and painter state."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.style.markers import MarkerShape, MarkerStyle

NO_PEN = Qt.PenStyle.NoPen
NO_BRUSH = Qt.BrushStyle.NoBrush
_DASH_PATTERNS = ((), (3, 2.2), (0.6, 2.4))


def to_qcolor(colour: str, opacity: float = 1.0) -> QColor:
    qcolor = QColor(colour)
    qcolor.setAlphaF(min(max(opacity, 0), 1))
    return qcolor


@lru_cache(512)
def get_pen(colour: str, width: float, opacity: float = 1.0, dash: int = 0) -> QPen:
    """Return a cached pen with round caps; copy it before modifying it. `dash` indexes a pattern."""
    pen = QPen(to_qcolor(colour, opacity), width)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    if dash:
        pen.setDashPattern(_DASH_PATTERNS[dash])
    return pen


@contextmanager
def save_painter_state(painter: QPainter) -> Iterator[None]:
    """Save the state of `painter`, and restore it on exit."""
    painter.save()
    try:
        yield
    finally:
        painter.restore()


def fill_rounded_rect(painter: QPainter, box: QRectF, colour: str, corner_radius: float, opacity: float = 1) -> None:
    painter.setPen(NO_PEN)
    painter.setBrush(to_qcolor(colour, opacity))
    painter.drawRoundedRect(box, corner_radius, corner_radius)


def draw_ring(painter: QPainter, x: float, y: float, radius: float, pen: QPen) -> None:
    painter.setPen(pen)
    painter.setBrush(NO_BRUSH)
    painter.drawEllipse(QPointF(x, y), radius, radius)


def draw_marker(painter: QPainter, style: MarkerStyle, x: float, y: float, radius: float) -> None:
    """Draw one marker in `style`, centred on (`x`, `y`)."""
    shape = style.shape
    outline_width = min(0.3 + radius / 9, 1.4)
    painter.setPen(get_pen(style.outline, outline_width, dash=int(shape is MarkerShape.HOLLOW and radius > 5)))
    painter.setBrush(QColor(style.fill))
    if shape is MarkerShape.SQUARE:
        half_side = 0.88 * radius
        painter.drawRoundedRect(
            QRectF(x - half_side, y - half_side, 2 * half_side, 2 * half_side), half_side / 4, half_side / 4
        )
    elif shape is MarkerShape.DIAMOND:
        outer = 1.25 * radius
        corners = [(0, -outer), (outer, 0), (0, outer), (-outer, 0)]
        painter.drawPolygon(QPolygonF([QPointF(x + dx, y + dy) for dx, dy in corners]))
    elif shape is MarkerShape.TRIANGLE:
        corners = [(0, -1.4 * radius), (1.3 * radius, 0.85 * radius), (-1.3 * radius, 0.85 * radius)]
        painter.drawPolygon(QPolygonF([QPointF(x + dx, y + dy) for dx, dy in corners]))
    elif shape is MarkerShape.ARROW_SWATCH:
        painter.drawLine(QLineF(x - 1.2 * radius, y, x + 1.3 * radius, y))
        draw_arrowhead(painter, np.array([x + radius / 2, y]), np.array([1.0, 0.0]), 0.4 * radius)
    elif shape is MarkerShape.SIZE_SWATCH:
        for size in (1.15 * radius, 0.5 * radius):
            painter.drawEllipse(QPointF(x, y + 1.15 * radius - size), size, size)
    elif shape is MarkerShape.RINGED:
        inner = radius - max(0.08 * radius, 1.5)
        painter.drawEllipse(QPointF(x, y), inner, inner)
        draw_ring(painter, x, y, radius + 1.5, get_pen(style.outline, outline_width + 0.3))
    else:
        painter.drawEllipse(QPointF(x, y), radius, radius)
    if shape is MarkerShape.CROSSED:
        # In a large marker, the cross leaves the centre free for the value text.
        inner_offset, outer = (0.55 * radius if radius > 12 else 0), 0.92 * radius
        painter.setPen(get_pen(style.outline, outline_width + 0.4))
        painter.drawLines(
            [
                QLineF(x + sign_x * inner_offset, y + sign_y * inner_offset, x + sign_x * outer, y + sign_y * outer)
                for sign_x in (-1, 1)
                for sign_y in (-1, 1)
            ]
        )


def draw_arrowhead(painter: QPainter, tip: FloatArray, direction: FloatArray, half_width: float) -> None:
    """Draw a triangle with the current pen and brush, pointing along the unit vector `direction` to `tip`."""
    base = tip - 2.2 * half_width * direction
    normal = direction[::-1] * (half_width, -half_width)
    painter.drawPolygon(QPolygonF([QPointF(*vertex.tolist()) for vertex in (tip, base + normal, base - normal)]))


def draw_curve(painter: QPainter, start: FloatArray, control: FloatArray, end: FloatArray, pen: QPen) -> None:
    """Draw a quadratic Bézier curve."""
    path = QPainterPath(QPointF(*start.tolist()))
    path.quadTo(*control.tolist(), *end.tolist())
    painter.strokePath(path, pen)


def draw_image(painter: QPainter, camera: Camera, pixels: IndexArray) -> None:
    """Draw `pixels`, premultiplied ARGB at device resolution, over the viewport of `camera`."""
    image = QImage(pixels.data, *camera.device_size, QImage.Format.Format_ARGB32_Premultiplied)
    painter.drawImage(QRectF(0, 0, camera.width, camera.height), image)


@contextmanager
def multiply_opacity(painter: QPainter, opacity: float) -> Iterator[None]:
    """Multiply the opacity of `painter` by `opacity`, and restore its state on exit."""
    with save_painter_state(painter):
        painter.setOpacity(painter.opacity() * opacity)
        yield
