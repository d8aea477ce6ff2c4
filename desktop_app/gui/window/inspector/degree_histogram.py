"""The inspector's histogram of degrees."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QWidget

from desktop_app.gui.state.workspace import Workspace
from desktop_app.render.export.writers import open_painter
from desktop_app.render.painters.primitives import fill_rounded_rect
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.style.theme import blend_colours

_HISTOGRAM_HEIGHT = 78


def format_range(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


class DegreeHistogram(QWidget):
    """A bar chart of (min degree, max degree, node count). `on_click` receives a bar's degree range."""

    def __init__(self, workspace: Workspace, on_click: Callable[[int, int], None]) -> None:
        super().__init__()
        self._workspace = workspace
        self._on_click = on_click
        self._bars: list[tuple[int, int, int]] = []
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Degree distribution")

    def show_bars(self, bars: list[tuple[int, int, int]]) -> None:
        self._bars = bars
        self.setFixedHeight(round(_HISTOGRAM_HEIGHT * self._workspace.ui_scale))
        self.setAccessibleDescription(", ".join(f"{format_range(low, high)}: {count}" for low, high, count in bars))
        self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._workspace.theme
        ui_scale = self._workspace.ui_scale
        text_style = TextStyle(10)
        width = self.width() / ui_scale / max(len(self._bars), 1)
        max_count = max((count for *_, count in self._bars), default=1)
        baseline_y = _HISTOGRAM_HEIGHT - 16
        with open_painter(self, ui_scale) as painter:
            for bar_index, (low, high, count) in enumerate(self._bars):
                height = max((baseline_y - 14) * count / max_count, 1.5) if count else 0
                centre_x = (bar_index + 0.5) * width
                bar = QRectF(bar_index * width + 2, baseline_y - height, width - 4, height)
                fill_rounded_rect(painter, bar, blend_colours(theme.panel, theme.accent, 0.65), 2)
                text_style.draw_text(painter, f"{count:,}", centre_x, baseline_y - height - 7, theme.text, 0.5)
                range_text = format_range(low, high)
                text = range_text if text_style.measure_width(range_text) < width - 3 else f"{low:,}+"
                text_style.draw_text(painter, text, centre_x, baseline_y + 9, theme.muted, 0.5)

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        bar_index = int(event.position().x() / self.width() * len(self._bars))
        if 0 <= bar_index < len(self._bars):
            self._on_click(*self._bars[bar_index][:2])
