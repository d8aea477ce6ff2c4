"""Charts as pyqtgraph items. The window displays them, and exports record the same items."""

from typing import Any, override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QMarginsF, QPoint, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPicture
from PySide6.QtWidgets import QGraphicsScene, QWidget

from desktop_app.render.charts.elements import ChartAxisItem, ChartLabel, ChartLabelsItem, CurveItem
from desktop_app.render.painters.captions import Legend
from desktop_app.render.painters.primitives import NO_PEN, save_painter_state
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.charts import BarChart, Chart, HeatMap, LineChart
from desktop_app.scene.style.markers import LegendEntry
from desktop_app.scene.style.theme import Theme, blend_colours

TITLE_HEIGHT = 22.0
BAR_HEIGHT = 18.0
_COMPACT_HEIGHT_THRESHOLD = 140


class ChartItem(pg.GraphicsWidget):
    """The base class of charts: a ViewBox with axes. An instance displays charts of one type in one theme.

    It is not a PlotItem, which builds a menu of about 40 widgets even if the menu is disabled.
    """

    def __init__(self, theme: Theme, sides: tuple[str, ...], label_size: int = 11) -> None:
        super().__init__()
        self.theme = theme
        self.chart: Any = None
        self._label_font = TextStyle(label_size)
        self.view_box = pg.ViewBox(self, enableMenu=False)
        self.view_box.disableAutoRange()
        self.axes = {side: ChartAxisItem(side, theme, label_size) for side in sides}
        for axis in self.axes.values():
            axis.setParentItem(self)
            axis.linkToView(self.view_box)
        self.axes["left"].setZValue(self.view_box.zValue() - 1)
        self.view_box.setFlag(self.GraphicsItemFlag.ItemClipsChildrenToShape, False)

    def show_chart(self, chart: Any, width: float, height: float) -> None:
        """Display `chart` at `width` × `height`; update the items only if the data or size changed."""
        is_unchanged = self.chart is not None and chart.has_same_data(self.chart)
        self.chart = chart
        self.update()
        if not is_unchanged or self.size() != QSizeF(width, height):
            self.setGeometry(QRectF(0, 0, width, height))
            self._update_items(width, height)

    def _update_items(self, width: float, height: float) -> None:
        """Give the items the data of `self.chart`, and set the ranges and the plot area."""
        raise NotImplementedError

    def _set_plot_area(self, margins: QMarginsF, axis_height: float = 0) -> None:
        """Position the ViewBox inside `margins`. The left axis fills its margin; any other is `axis_height` high."""
        area = self.rect().marginsRemoved(margins)
        self.view_box.setGeometry(area)
        for side, axis in self.axes.items():
            if side == "left":
                axis.setWidth(area.left())
                axis.setGeometry(0, area.top(), area.left(), area.height())
            else:
                axis.setHeight(axis_height)
                top = area.bottom() if side == "bottom" else area.top() - axis_height
                axis.setGeometry(area.left(), top, area.width(), axis_height)

    def format_tooltip(self, x: float, y: float) -> str:
        """Return the tooltip for the point (`x`, `y`) in data coordinates."""
        raise NotImplementedError

    @override
    def paint(self, painter: QPainter, *_: Any) -> None:
        font = TextStyle(12, bold=True)
        title = font.elide_text(self.chart.title, self.width())
        font.draw_text(painter, title, 0, 8, self.theme.text)


class _LineChartItem(ChartItem):
    """Displays a LineChart."""

    chart: LineChart

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, ("left", "bottom"))
        self.axes["left"].setGrid(255)
        self._curves: list[CurveItem] = []

    def show_chart(self, chart: LineChart, width: float, height: float) -> None:
        super().show_chart(chart, width, height)
        for curve in self._curves:
            curve.cursor_x = chart.cursor_x

    def _update_curves(self) -> None:
        """Show each line in a CurveItem. Surplus items are hidden, for reuse."""
        lines = self.chart.lines
        while len(self._curves) < len(lines):
            self._curves.append(CurveItem(self.theme))
            self.view_box.addItem(self._curves[-1], ignoreBounds=True)
        for index, curve in enumerate(self._curves):
            curve.setVisible(index < len(lines))
            if index < len(lines):
                curve.set_line(lines[index])

    def _update_items(self, width: float, height: float) -> None:
        chart = self.chart
        font = self._label_font
        solid_first = sorted(chart.lines, key=lambda line: line.dash)
        named_lines = {line.name: line for line in solid_first if line.name}.values()
        entries = [
            LegendEntry(series.name, weight=0.3, colour=series.colour, dash=series.dash) for series in named_lines
        ]
        self._legend = Legend("", entries, width) if entries else None
        self._update_curves()
        xs = np.concatenate([line.x for line in chart.lines])
        bands = [line.y + sign * line.margin for line in chart.lines if line.margin is not None for sign in (-1, 1)]
        ys = np.concatenate([[0], *bands, *(line.y for line in chart.lines)])
        max_x = max(float(xs.max()), 1 if chart.x_axis.is_integer else 1e-9)
        ticks = self._choose_y_ticks(ys.min(), ys.max() if ys.any() else 1, height)
        self.view_box.setRange(xRange=(0, max_x), yRange=(ticks[0], ticks[-1]), padding=0)
        self.axes["bottom"].axis_spec = chart.x_axis
        axis_height = font.line_height + 4
        left_margin = max(font.measure_width(chart.y_axis.format_tick(tick)) for tick in ticks) + 10
        top_margin = TITLE_HEIGHT + 5 + (font.line_height if chart.y_axis.title else 0)
        bottom_margin = axis_height + self._legend_height + (font.line_height if chart.x_axis.title else 0)
        right_margin = max(font.measure_width(chart.x_axis.format_tick(max_x)) / 2, 5) + 1
        self._set_plot_area(QMarginsF(left_margin, top_margin, right_margin, bottom_margin), axis_height)

    def _choose_y_ticks(self, low: float, high: float, height: float) -> list[float]:
        """Fix the y tick spacing, and return the ticks, of which the first and last enclose [`low`, `high`].

        The grid lines then do not depend on the exact height of the plot area.
        """
        axis = self.axes["left"]
        axis.axis_spec = self.chart.y_axis
        axis.setTickSpacing()
        # pyqtgraph produces at least three ticks, too many for a short chart; doubling the span widens the step.
        span = (high - low) * (2 if height < _COMPACT_HEIGHT_THRESHOLD else 1)
        step = axis.tickSpacing(0, span, height)[0][0]
        axis.setTickSpacing(levels=[(step, 0)])
        return (np.arange(np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9) + 1) * step).tolist()

    @property
    def _legend_height(self) -> float:
        return self._legend.height if self._legend else 0

    def format_tooltip(self, x: float, y: float) -> str:
        chart = self.chart
        x = round(x) if chart.x_axis.is_integer else float(f"{x:.2g}")
        lines = [line for line in chart.lines if line.in_tooltip]
        values = [
            f"{line.name or chart.y_axis.title}: {chart.y_axis.format_tick(line.interpolate_y(x))}" for line in lines
        ]
        rows = [f"{chart.x_axis.title or chart.x_axis.tooltip_name}: {chart.x_axis.format_tick(x)}", *values]
        return "\n".join(row.removeprefix(": ") for row in rows)

    @override
    def paint(self, painter: QPainter, *_: Any) -> None:
        super().paint(painter)
        plot_area = self.view_box.geometry()
        muted = self.theme.muted
        self._label_font.draw_text(painter, self.chart.y_axis.title, 0, TITLE_HEIGHT + 5, muted)
        self._label_font.draw_text(
            painter, self.chart.x_axis.title, plot_area.center().x(), plot_area.bottom() + 26, muted, 0.5
        )
        if self._legend:
            self._legend.paint(painter, 0, self.height() - self._legend.height, self.theme)


class _RectangleChartItem(ChartItem):
    """The base class of charts that consist of rectangles with value labels, with the first row at the top."""

    def __init__(self, theme: Theme, sides: tuple[str, ...], label_size: int) -> None:
        super().__init__(theme, sides, label_size)
        self.view_box.invertY()
        self._rectangles = pg.BarGraphItem(x=[0], y=[0], width=0, height=0, pen=QPen(NO_PEN))
        self._label_item = ChartLabelsItem(self._label_font)
        for item in (self._rectangles, self._label_item):
            self.view_box.addItem(item, ignoreBounds=True)

    def _set_category_ticks(self, side: str, names: list[str]) -> None:
        self.axes[side].setTicks([list(enumerate(names))])


class _BarChartItem(_RectangleChartItem):
    """Displays a BarChart."""

    chart: BarChart

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, ("left",), label_size=12)

    def _update_items(self, width: float, height: float) -> None:
        bars = self.chart.bars
        font = self._label_font
        names = [font.elide_text(bar.name, 0.62 * width) for bar in bars]
        self._set_category_ticks("left", names)
        values = np.array([bar.value for bar in bars], float)
        self._rectangles.setVisible(bool(bars))
        if bars:
            brushes = [QColor(bar.colour) for bar in bars]
            self._rectangles.setOpts(x=values / 2, width=values, y=np.arange(len(bars)), height=0.56, brushes=brushes)
        self._label_item.labels = [
            ChartLabel(bar.text, bar.value, row, self.theme.text, 0) for row, bar in enumerate(bars)
        ]
        self.view_box.setRange(xRange=(0, max(values, default=0) or 1), yRange=(-0.5, len(bars) - 0.5), padding=0)
        left_margin = max(map(font.measure_width, names), default=0) + 10
        right_margin = max((font.measure_width(bar.text) for bar in bars), default=0) + 8
        bottom_margin = max(height - TITLE_HEIGHT - 2 * BAR_HEIGHT * len(bars), 0)
        self._set_plot_area(QMarginsF(left_margin, TITLE_HEIGHT, right_margin, bottom_margin))

    def format_tooltip(self, x: float, y: float) -> str:
        bars = self.chart.bars
        return f"{bars[round(y)].name}: {bars[round(y)].text}" if 0 <= round(y) < len(bars) else ""


class _HeatMapItem(_RectangleChartItem):
    """Displays a HeatMap."""

    chart: HeatMap

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, ("left", "top"), label_size=11)

    def _update_items(self, width: float, height: float) -> None:
        chart = self.chart
        theme = self.theme
        self._set_category_ticks("left", chart.rows)
        self._set_category_ticks("top", chart.columns)
        values = chart.values.ravel()
        fractions = 1 - (values.max() - values) / np.maximum(np.ptp(values), 0.05)
        fills = [blend_colours(theme.canvas, theme.accent, 0.08 + 0.92 * fraction) for fraction in fractions]
        rows, columns = np.indices(chart.values.shape).reshape(2, -1)
        self._rectangles.setOpts(x=columns, y=rows, width=0.96, height=0.94, brushes=fills)
        cells = zip(rows.tolist(), columns.tolist(), values, fills, strict=True)
        self._label_item.labels = [
            ChartLabel(f"{value:.2f}", x, y, theme.choose_text_colour(fill), 0.5) for y, x, value, fill in cells
        ]
        self.view_box.setRange(QRectF(-0.5, -0.5, len(chart.columns), len(chart.rows)), padding=0)
        left_margin = max(map(self._label_font.measure_width, chart.rows)) + 10
        axis_height = self._label_font.line_height + 2
        self._set_plot_area(QMarginsF(left_margin, TITLE_HEIGHT + axis_height, 0, 0), axis_height)

    def format_tooltip(self, x: float, y: float) -> str:
        chart = self.chart
        row, column = np.clip(np.rint([y, x]), 0, np.subtract(chart.values.shape, 1)).astype(int)
        return f"{chart.columns[column]}, {chart.rows[row]}: {chart.values[row, column]:.3f}"


_ITEM_CLASS_BY_CHART_TYPE = {LineChart: _LineChartItem, BarChart: _BarChartItem, HeatMap: _HeatMapItem}


class ChartWidget(pg.GraphicsView):
    """A view of one ChartItem. It must be used on the GUI thread only."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, background=None)
        # The items' bounds follow the view range, so a BSP index would keep dangling pointers to deleted ones.
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.item: ChartItem | None = None
        self._box_and_zoom = (QRectF(), 1.0)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def show_chart(self, chart: Chart, theme: Theme, box: QRectF, zoom: float = 1) -> None:
        """Display `chart` laid out in `box`, at `zoom` pixels per unit."""
        if self.item is None or self.item.theme != theme or type(self.item.chart) is not type(chart):
            if self.item is not None:
                self.removeItem(self.item)
                self.item.deleteLater()
            self.item = _ITEM_CLASS_BY_CHART_TYPE[type(chart)](theme)
            self.addItem(self.item)
        self.item.show_chart(chart, box.width(), box.height())
        self.resize((box.size() * zoom).toSize())
        if (box, zoom) != self._box_and_zoom:
            self._box_and_zoom = (box, zoom)
            self.autoPixelRange = zoom == 1
            self.setRange(box, padding=0, disableAutoPixel=False)

    def format_tooltip(self, position: QPoint) -> str:
        """Return the tooltip at widget `position`; empty outside the plot area."""
        point = self.mapToScene(position)
        if self.item is None or not self.item.view_box.geometry().contains(point):
            return ""
        data_point = self.item.view_box.mapSceneToView(point)
        return self.item.format_tooltip(data_point.x(), data_point.y())


def record_chart(chart: Chart, theme: Theme, box: QRectF) -> QPicture:
    """Record `chart` as a QPicture, which any thread may then draw. Call on the GUI thread."""
    widget = ChartWidget()
    widget.show_chart(chart, theme, box)
    picture = QPicture()
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        widget.scene().render(painter, box, box)
    widget.deleteLater()
    return picture


def draw_picture(painter: QPainter, picture: QPicture, origin: QPointF) -> None:
    """Draw `picture` at `origin`, at its recorded size regardless of the device's resolution."""
    # Qt would scale a picture by the ratio of the two resolutions.
    scale = picture.logicalDpiX() / painter.device().logicalDpiX()
    with save_painter_state(painter):
        painter.translate(origin)
        painter.scale(scale, scale)
        picture.play(painter)
