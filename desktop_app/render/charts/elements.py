"""The pyqtgraph items inside a chart: axes, curves and value labels."""

from typing import Any, NamedTuple, override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPen, QTransform

from desktop_app.render.painters.primitives import NO_PEN, draw_marker, get_pen, to_qcolor
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.charts import Axis, LineSeries
from desktop_app.scene.style.markers import MarkerStyle
from desktop_app.scene.style.theme import Theme

_TEXT_GAP = 4


class ChartAxisItem(pg.AxisItem):
    """An axis with one level of ticks, formatted as `axis_spec` specifies."""

    def __init__(self, side: str, theme: Theme, font_size: int) -> None:
        super().__init__(side, QPen(NO_PEN), theme.muted, get_pen(theme.line, 1), maxTickLength=0)
        self.axis_spec = Axis("")
        self.setStyle(tickFont=TextStyle(font_size).font, maxTickLevel=0, tickAlpha=200)
        self.setTickDensity(1.5)

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        levels = super().tickSpacing(low, high, size)
        return [(max(step, 1), 0) for step, _ in levels] if self.axis_spec.is_integer else levels

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self.axis_spec.format_tick(value + 0.0) for value in values]

    @override
    def boundingRect(self) -> QRectF:
        """Add a margin, without which pyqtgraph drops the tick labels at both ends."""
        return super().boundingRect().adjusted(-24, -10, 24, 10)


class CurveItem(pg.PlotCurveItem):
    """One LineSeries, stroked in pixel coordinates: a cosmetic pen would not scale in an export."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.cursor_x: float | None = None
        self._theme = theme

    def set_line(self, line: LineSeries) -> None:
        self._line = line
        self.setData(np.asarray(line.x, float), np.asarray(line.y, float))

    @override
    def paint(self, painter: QPainter, *_: Any) -> None:
        line = self._line
        to_pixels = _switch_to_pixel_coordinates(self, painter)
        if line.margin is not None:
            x = np.concatenate([line.x, line.x[::-1]])
            y = np.concatenate([line.y + line.margin, (line.y - line.margin)[::-1]])
            painter.fillPath(to_pixels.map(pg.arrayToQPath(x, y)), to_qcolor(line.colour, 0.16))
        pen = get_pen(line.colour, 2.2 if line.bold else 1.3, dash=line.dash)
        painter.strokePath(to_pixels.map(self.getPath()), pen)
        if self.cursor_x is not None and line.bold:
            point = to_pixels.map(QPointF(self.cursor_x, line.interpolate_y(self.cursor_x)))
            draw_marker(painter, MarkerStyle(line.colour, self._theme.canvas), point.x(), point.y(), 4.5)


class ChartLabel(NamedTuple):
    """A text at (`x`, `y`) in data coordinates. `align` 0 starts it there, and 0.5 centres it."""

    text: str
    x: float
    y: float
    colour: str
    align: float


class ChartLabelsItem(pg.GraphicsObject):
    """All of a chart's value labels in one item, which is much faster than one TextItem per label."""

    def __init__(self, text_style: TextStyle) -> None:
        super().__init__()
        self.labels: list[ChartLabel] = []
        self._text_style = text_style

    @override
    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    @override
    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = _switch_to_pixel_coordinates(self, painter)
        for text, x, y, colour, align in self.labels:
            point = to_pixels.map(QPointF(x, y))
            left = point.x() + (0 if align else _TEXT_GAP)
            self._text_style.draw_text(painter, text, left, point.y(), colour, align)


def _switch_to_pixel_coordinates(item: pg.GraphicsObject, painter: QPainter) -> QTransform:
    """Set `painter` to scene pixels, and return the transform from the data coordinates of `item`."""
    to_pixels = item.sceneTransform()
    painter.setTransform(to_pixels.inverted()[0], combine=True)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return to_pixels
