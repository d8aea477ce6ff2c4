"""Measure, wrap and draw plain text in the bundled font. Markup is never interpreted."""

import re
from functools import cache

from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetricsF, QPainter

from desktop_app.assets import get_resource_path

FONT_FAMILY = "Inter"
LINE_SPACING = 1.4
_UNPRINTABLE_PATTERN = re.compile("[\x00-\x1f\x7f\u2028\u2029\ufffe\uffff]")


@cache
def install_fonts() -> None:
    """Register the bundled fonts with Qt, once per process."""
    for path in get_resource_path("fonts").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(path))


class TextStyle:
    """A font of `size` pixels. It is unhinted, so text has the same width on screen and in files."""

    def __init__(self, size: int, bold: bool = False) -> None:
        self.font = QFont(FONT_FAMILY)
        self.font.setPixelSize(size)
        self.font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        self.font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        # Inter's contextual alternates of “=” and “–” have no code points, so PDF text extraction would drop them.
        self.font.setFeature(QFont.Tag("calt"), 0)
        self.line_height = LINE_SPACING * size
        self._size = size
        self._metrics = QFontMetricsF(self.font)

    def measure_width(self, text: str) -> float:
        return self._metrics.horizontalAdvance(_replace_unprintable(text))

    def elide_text(self, text: str, max_width: float) -> str:
        """Return `text`, truncated with an ellipsis if it is wider than `max_width` pixels."""
        if self.measure_width(text) <= max_width:
            return text
        text = text[:300]
        while text and self.measure_width(f"{text}…") > max_width:
            text = text[:-1]
        return f"{text}…"

    def wrap_text(self, text: str, max_width: float, max_lines: int = 6) -> list[str]:
        """Wrap `text` at `max_width` pixels into at most `max_lines` lines, eliding the last."""
        lines: list[str] = []
        for word in filter(None, text.split(" ")):
            if lines and self.measure_width(f"{lines[-1]} {word}") <= max_width:
                lines[-1] += f" {word}"
            else:
                lines.append(self.elide_text(word, max_width))
        if len(lines) > max_lines > 0:
            lines[max_lines - 1] = self.elide_text(" ".join(lines[max_lines - 1 :]), max_width)
        return lines[: max(max_lines, 0)]

    def wrap_eliding_middle(self, text: str, max_width: float, max_lines: int) -> list[str]:
        """Like `wrap_text`, but elide words from the middle, so that a calculation keeps its result."""
        words = text.split(" ")
        lines = self.wrap_text(text, max_width, len(words))
        while len(lines) > max(max_lines, 1) and len(words) > 2:
            middle = len(words) // 2
            del words[middle]
            lines = self.wrap_text(" ".join([*words[:middle], "…", *words[middle:]]), max_width, len(words) + 1)
        return lines[-max(max_lines, 1) :]

    def draw_text(self, painter: QPainter, text: str, x: float, y: float, colour: str, align: float = 0) -> None:
        """Draw one line, vertically centred on `y`. `align` 0 puts its left end at `x`, 1 its right."""
        if text:
            painter.setFont(self.font)
            painter.setPen(QColor(colour))
            left = x - align * self.measure_width(text) if align else x
            painter.drawText(QPointF(left, y + 0.364 * self._size), _replace_unprintable(text))


def _replace_unprintable(text: str) -> str:
    return _UNPRINTABLE_PATTERN.sub(" ", text)
