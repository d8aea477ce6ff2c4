"""Line charts, bar charts and heat maps as plain data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray


def format_number_tick(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def format_percent_tick(value: float) -> str:
    return f"{100 * value:.3g}%"


def format_log_tick(value: float) -> str:
    """Format 10 to the power `value`, for an axis of base-10 logarithms."""
    return f"{10.0**value:.2g}".replace("e-0", "e-")


@dataclass(frozen=True)
class Axis:
    """A chart axis. The tooltip calls it `tooltip_name` if it has no `title`."""

    title: str
    format_tick: Callable[[float], str] = format_number_tick
    is_integer: bool = False
    tooltip_name: str = ""


@dataclass(frozen=True, eq=False)
class LineSeries:
    """One series of a line chart.

    `dash` indexes a dash pattern (0 is solid), so that series differ by more than colour. `margin`
    is the half-width of an error band around `y`.
    """

    name: str
    x: FloatArray | IndexArray
    y: FloatArray
    colour: str
    dash: int = 0
    bold: bool = True
    in_tooltip: bool = True
    margin: FloatArray | None = None

    def interpolate_y(self, x: float) -> float:
        return float(np.interp(x, self.x, self.y))


@dataclass(frozen=True)
class LineChart:
    """A line chart. If `cursor_x` is set, each bold series has a dot at that x."""

    title: str
    x_axis: Axis
    y_axis: Axis
    lines: list[LineSeries]
    cursor_x: float | None = None

    def has_same_data(self, other: LineChart) -> bool:
        """Return whether `other` has equal axes and series; `title` and `cursor_x` are ignored."""

        def extract_data(chart: LineChart) -> list[object]:
            lines = [[np.asarray(value).tolist() for value in vars(line).values()] for line in chart.lines]
            return [chart.x_axis, chart.y_axis, *lines]

        return extract_data(self) == extract_data(other)


@dataclass(frozen=True)
class Bar:
    """One bar of length `value`, with `name` on the axis and `text` at its end."""

    name: str
    value: float
    text: str
    colour: str


@dataclass(frozen=True)
class BarChart:
    """A horizontal bar chart."""

    title: str
    bars: list[Bar]

    def has_same_data(self, other: BarChart) -> bool:
        return self.bars == other.bars


@dataclass(frozen=True, eq=False)
class HeatMap:
    """A heat map of `values`, shape (rows, columns), with the names of its `rows` and `columns`."""

    title: str
    rows: list[str]
    columns: list[str]
    values: FloatArray

    def has_same_data(self, other: HeatMap) -> bool:
        has_same_names = (self.rows, self.columns) == (other.rows, other.columns)
        return has_same_names and np.array_equal(self.values, other.values)


Chart = LineChart | BarChart | HeatMap
