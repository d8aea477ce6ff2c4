"""The collapsible pane under the canvas."""

from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QToolButton, QWidget

from desktop_app.gui.canvas.formula_pane import FormulaPane
from desktop_app.gui.canvas.legend_pane import LegendPane
from desktop_app.gui.canvas.view import Canvas
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.controls import configure_input
from desktop_app.gui.widgets.style import create_icon
from desktop_app.gui.window.tables import ResultsTable

_FORMULA_HEIGHT = 150
_TABLE_HEIGHT = 215
_MIN_WIDTH_FOR_WIDE_LEGEND = 780


class LowerPane(QWidget):
    """The tab's result table, or else its formula, beside the legend. Collapsing leaves the legend."""

    height_requested = Signal(int)

    def __init__(self, context: WindowContext, canvas: Canvas) -> None:
        super().__init__()
        self._workspace = context.workspace
        self._layout_state: object = None
        self.is_collapsed = False
        self.formula = FormulaPane(context.workspace)
        self.results = ResultsTable(context)
        self.legend = LegendPane(context.workspace, context.node_actions, canvas)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.formula)
        self._stack.addWidget(self.results)
        self.collapse_button = configure_input(QToolButton(), "Fold the lower pane", "Fold or unfold (F6)")
        self.collapse_button.clicked.connect(self.toggle_collapsed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 2, 0)
        layout.setSpacing(0)
        layout.addWidget(self._stack)
        layout.addWidget(self.legend)
        layout.addWidget(self.collapse_button, alignment=Qt.AlignmentFlag.AlignTop)
        context.workspace.changed.connect(self.refresh_content)

    def toggle_collapsed(self) -> None:
        self.set_collapsed(not self.is_collapsed)

    def set_collapsed(self, is_collapsed: bool) -> None:
        self.is_collapsed = is_collapsed
        self._workspace.notify_changed()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        widths = (event.oldSize().width(), event.size().width())
        if min(widths) < _MIN_WIDTH_FOR_WIDE_LEGEND <= max(widths):
            self._workspace.notify_changed()

    def refresh_content(self) -> None:
        """Switch between the table and the formula, and request the height that it needs."""
        workspace = self._workspace
        has_table = workspace.query_or_default(True, lambda presenter: presenter.get_results() is not None)
        is_narrow = self.width() < _MIN_WIDTH_FOR_WIDE_LEGEND
        layout_state = (has_table, is_narrow, self.is_collapsed, workspace.ui_scale, workspace.theme)
        if layout_state == self._layout_state:
            return
        self._layout_state = layout_state
        self._stack.setCurrentWidget(self.results if has_table else self.formula)
        self._stack.setVisible(not self.is_collapsed)
        self.legend.is_beside_table = has_table or is_narrow
        self.legend.is_full_width = self.is_collapsed
        self.collapse_button.setIcon(create_icon("up" if self.is_collapsed else "down", workspace.theme.muted))
        height_scale = 0 if self.is_collapsed else workspace.ui_scale
        self.setMinimumHeight(round(_FORMULA_HEIGHT * height_scale))
        self.height_requested.emit(round((_TABLE_HEIGHT if has_table else _FORMULA_HEIGHT) * height_scale))
