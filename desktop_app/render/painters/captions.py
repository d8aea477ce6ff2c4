"""Paint the heading, legend and formula around a picture."""

import re
from functools import cache

from PySide6.QtCore import QByteArray, QLineF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgRenderer

from desktop_app.render.painters.primitives import draw_marker, get_pen
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.geometry.camera import MAX_RADIUS, compute_edge_width
from desktop_app.scene.style.markers import LegendEntry, MarkerStyle
from desktop_app.scene.style.theme import Theme

HEADING_HEIGHT = 44.0
_SWATCH_WIDTH = 26.0
_ENTRY_GAP = 14.0
_MAX_ENTRY_WIDTH = 170.0
_CLUSTER_OFFSETS = ((-3.8, 3.0), (3.8, 3.0), (0.0, -3.4))


def paint_heading(painter: QPainter, box: QRectF, theme: Theme, title: str, subtitle: str, status: str) -> None:
    """Paint `title` above `subtitle` at the top left of `box`, and `status` at the top right."""
    title_font = TextStyle(17, bold=True)
    subtitle_font = TextStyle(12)
    status_font = TextStyle(15, bold=True)
    status = status_font.elide_text(status, box.width() * 0.55)
    title = title_font.elide_text(title, box.width() - status_font.measure_width(status) - 16)
    title_font.draw_text(painter, title, box.left(), box.top() + 11, theme.text)
    status_font.draw_text(painter, status, box.right(), box.top() + 11, theme.accent, align=1)
    subtitle_font.draw_text(
        painter, subtitle_font.elide_text(subtitle, box.width()), box.left(), box.top() + 32, theme.muted
    )


def compute_heading_boxes(box: QRectF, title: str, subtitle: str, status: str) -> list[QRectF]:
    """Return the padded bounding box of each text that `paint_heading` draws."""
    title_width = TextStyle(17, bold=True).measure_width(title)
    status_width = TextStyle(15, bold=True).measure_width(status)
    boxes = [
        QRectF(box.left(), box.top(), title_width, 23),
        QRectF(box.left(), box.top() + 23, TextStyle(12).measure_width(subtitle), 19),
        QRectF(box.right() - status_width, box.top(), status_width, 23),
    ]
    return [text_box.adjusted(-5, 0, 5, 0) for text_box in boxes if text_box.width()]


class Legend:
    """A legend: `title` followed by `entries`, in rows that wrap at `width` or in fixed columns."""

    def __init__(self, title: str, entries: list[LegendEntry], width: float, column_count: int = 0) -> None:
        self._font = TextStyle(12)
        self._title_font = TextStyle(12, bold=True)
        self._title = self._title_font.elide_text(title, width)
        self._row_height = self._font.line_height + 3
        self._items = (
            self._arrange_in_columns(entries, width, column_count)
            if column_count
            else self._arrange_in_rows(entries, width)
        )
        self.height = max((y for *_, y in self._items), default=0) + self._row_height

    def _arrange_in_rows(self, entries: list[LegendEntry], width: float) -> list[tuple[LegendEntry, str, float, float]]:
        """Return (entry, elided text, x, y) for `entries`, flowing after the title."""
        items = []
        x = self._title_font.measure_width(self._title) + _ENTRY_GAP if self._title else 0.0
        y = 0.0
        for entry in entries:
            text = self._font.elide_text(entry.text, _MAX_ENTRY_WIDTH)
            entry_width = self._measure_entry(entry, text)
            if x and x + entry_width > width:
                x, y = 0, y + self._row_height
            items.append((entry, text, x, y))
            x += entry_width + _ENTRY_GAP
        return items

    def _arrange_in_columns(
        self, entries: list[LegendEntry], width: float, column_count: int
    ) -> list[tuple[LegendEntry, str, float, float]]:
        """Return (entry, elided text, x, y) for `entries`, in columns below the title."""
        row_count = max(-(-len(entries) // column_count), 3)
        column_width = width / column_count
        return [
            (
                entry,
                self._font.elide_text(entry.text, column_width - self._measure_entry(entry, "")),
                index // row_count * column_width,
                (1 + index % row_count) * self._row_height,
            )
            for index, entry in enumerate(entries)
        ]

    def _measure_entry(self, entry: LegendEntry, text: str) -> float:
        """Return the width of the swatch, `text` and node count of `entry`."""
        return _SWATCH_WIDTH + self._font.measure_width(text + _format_node_count(entry))

    def find_entry_at(self, x: float, y: float) -> LegendEntry | None:
        """Return the entry at (`x`, `y`), relative to the legend's top-left corner, or None."""
        for entry, text, left, top in self._items:
            if 0 <= x - left <= self._measure_entry(entry, text) and 0 <= y - top < self._row_height:
                return entry
        return None

    def paint(
        self, painter: QPainter, left: float, top: float, theme: Theme, marker_radius: float = MAX_RADIUS
    ) -> None:
        """Paint the legend at (`left`, `top`). `marker_radius` sets the width of the edge swatches."""
        top += self._row_height / 2
        self._title_font.draw_text(painter, self._title, left, top, theme.text)
        for entry, text, x, y in self._items:
            x, y = left + x, top + y
            if entry.category_count > 1 and entry.covered_styles:
                _paint_cluster_swatch(painter, entry.covered_styles, x + 9, y)
            elif entry.style is not None:
                draw_marker(painter, entry.style, x + 9, y, 6)
            elif entry.colour:
                width = entry.width or float(compute_edge_width(entry.weight, marker_radius))
                painter.setPen(get_pen(entry.colour, min(width, 2) if entry.dash else width, dash=entry.dash))
                painter.drawLine(QLineF(x + 2, y, x + 17, y))
            x += _SWATCH_WIDTH - 2
            self._font.draw_text(painter, text, x, y, theme.accent if entry.is_link else theme.text)
            self._font.draw_text(painter, _format_node_count(entry), x + self._font.measure_width(text), y, theme.muted)


def _paint_cluster_swatch(painter: QPainter, styles: tuple[MarkerStyle, ...], x: float, y: float) -> None:
    """Paint small markers in up to three of `styles`, spread evenly over them, around (`x`, `y`)."""
    for style, (dx, dy) in zip(styles[:: max(len(styles) // 3, 1)], _CLUSTER_OFFSETS, strict=False):
        draw_marker(painter, style, x + dx, y + dy, 3.4)


def _format_node_count(entry: LegendEntry) -> str:
    return "" if entry.node_count is None else f" ({entry.node_count:,})"


@cache
def typeset_formula(latex: str, colour: str) -> bytes:
    """Convert `latex` to SVG outlines. ziamath is slow to import, so the GUI calls this in a job."""
    if not latex:
        return b""
    import ziamath

    # QSvgRenderer does not support ziamath's default output, SVG 2.
    ziamath.config.svg2 = False
    # ziamath kerns a subscript into the stem of a P, so insert a thin space.
    latex = re.sub(r"P_(\w)", r"P_{\\,\1}", latex)
    return ziamath.Latex(latex, size=19, color=colour).svg().encode()


def paint_formula(painter: QPainter, svg: bytes, box: QRectF) -> None:
    """Paint `svg` at the left of `box`, scaled down to fit if necessary."""
    renderer = QSvgRenderer(QByteArray(svg))
    size = renderer.viewBoxF().size()
    size *= min(box.width() / size.width(), box.height() / size.height(), 1)
    top = box.center().y() - size.height() / 2
    renderer.render(painter, QRectF(box.left(), top, size.width(), size.height()))
