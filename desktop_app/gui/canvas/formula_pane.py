"""The pane under the canvas that shows the method's formula and a worked example."""

from typing import override

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPaintEvent

from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import format_tooltip
from desktop_app.render.export.writers import open_painter
from desktop_app.render.painters.captions import paint_formula, typeset_formula
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.frame import Caption
from desktop_app.scene.tabs.presenter import Presenter

_MARGIN = 18.0
_FORMULA_HEIGHT = 48.0


@query
def _render_formula_svg(presenter: Presenter) -> QueryCall[bytes]:
    return QueryCall(typeset_formula, presenter.build_caption().formula, presenter.theme.text)


class FormulaPane(QueryWidget[tuple[Caption, str]]):
    """The current formula, its symbols, and the calculation for the selected node."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._svg = b""
        self._caption = Caption()
        self.worked_example = ""
        self._has_painted = False
        self.setAccessibleName("Formula")

    def compute_result(self, presenter: Presenter) -> tuple[Caption, str]:
        return presenter.build_caption(), presenter.format_calculation()

    def show_result(self, result: tuple[Caption, str] | None) -> None:
        previous_state = self._get_display_state()
        self._caption, self.worked_example = result or (Caption(), "")
        # Defer the slow import of the typesetter until after the first paint.
        self._svg = self._workspace.query_or_default(b"", _render_formula_svg) if result and self._has_painted else b""
        if previous_state != self._get_display_state():
            self.setAccessibleDescription(self.worked_example)
            texts = (self._caption.symbols, self.worked_example, self._caption.caveat)
            self.setToolTip(format_tooltip("\n\n".join(filter(None, texts))))
            self.update()

    def _get_display_state(self) -> tuple[object, ...]:
        return self._svg, self._caption.symbols, self._caption.caveat, self.worked_example

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._workspace.theme
        ui_scale = self._workspace.ui_scale
        small_style = TextStyle(11)
        large_style = TextStyle(13)
        width = self.width() / ui_scale - 1.5 * _MARGIN
        height = self.height() / ui_scale
        # If the height is insufficient, the worked example has priority over the symbols and formula.
        example_height = len(large_style.wrap_text(self.worked_example, width)) * large_style.line_height
        has_formula = example_height < height - _FORMULA_HEIGHT - 9
        y = 7 + _FORMULA_HEIGHT * has_formula
        symbol_lines = (
            small_style.wrap_text(self._caption.symbols, width, 2)
            if example_height < 2.5 * large_style.line_height
            else []
        )
        available_height = height - y - 2 - len(symbol_lines) * small_style.line_height
        example_lines = large_style.wrap_eliding_middle(
            self.worked_example, width, int(available_height / large_style.line_height)
        )
        paragraphs = [
            (symbol_lines, small_style, theme.muted),
            (example_lines, large_style, theme.text),
            (small_style.wrap_text(self._caption.caveat, width, 2), small_style, theme.muted),
        ]
        with open_painter(self, ui_scale) as painter:
            if self._svg and has_formula:
                paint_formula(painter, self._svg, QRectF(_MARGIN, 7, width, _FORMULA_HEIGHT))
            for lines, style, colour in paragraphs:
                for line in lines:
                    if y + style.line_height <= height or style is large_style:
                        style.draw_text(painter, line, _MARGIN, y + style.line_height / 2, colour)
                    y += style.line_height
                y += 4 if lines else 0
        if not self._has_painted:
            self._has_painted = True
            self._workspace.notify_changed()
