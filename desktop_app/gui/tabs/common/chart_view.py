"""A widget for one of the presenter's charts."""

from collections.abc import Callable, Mapping
from typing import override

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QAction, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QToolButton, QToolTip

from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import enable_space_activation, show_tooltip
from desktop_app.render.charts.items import BAR_HEIGHT, TITLE_HEIGHT, ChartWidget
from desktop_app.scene.frame.charts import BarChart, Chart
from desktop_app.scene.tabs.presenter import Presenter

_MIN_EDGES_FOR_DEFERRAL = 100_000
_TITLE_CENTRE = 8


class ChartView(QueryWidget[Chart | None]):
    """A chart with a tooltip of the values under the pointer. It collapses while there is no chart.

    `name` is the chart's name or a function that returns it. A bar chart ignores `height`.
    """

    def __init__(self, context: WindowContext, name: str | Callable[[], str], height: int = 0) -> None:
        super().__init__(context.workspace)
        self._height = height
        self._get_chart_name = name if callable(name) else lambda: name
        self.chart: Chart | None = None
        self._plot: ChartWidget | None = None
        export_action = QAction("Export this chart…", self)
        export_action.triggered.connect(lambda: context.exports.export_image(self._get_chart_name()))
        self.addAction(export_action)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setMouseTracking(True)

    def compute_result(self, presenter: Presenter) -> Chart | None:
        return presenter.build_chart(name) if (name := self._get_chart_name()) in presenter.chart_titles else None

    def show_result(self, chart: Chart | None) -> None:
        self.chart = chart
        height = TITLE_HEIGHT + BAR_HEIGHT * len(chart.bars) if isinstance(chart, BarChart) else self._height
        self.setFixedHeight(round(height * self._workspace.ui_scale) if chart else 1)
        self.setAccessibleName(chart.title if chart else "")
        if self._plot is None and chart is not None:
            self._plot = ChartWidget(self)
            self._plot.lower()
        if self._plot is not None:
            self._plot.setVisible(chart is not None)
        self._draw_chart()

    def _draw_chart(self) -> None:
        if self.chart is not None and self._plot is not None:
            ui_scale = self._workspace.ui_scale
            theme = self._workspace.theme
            rect = QRectF(0, 0, self.width() / ui_scale, self.height() / ui_scale)
            if self._plot.backgroundBrush().color().name() != theme.panel:
                self._plot.setBackground(theme.panel)
            self._plot.show_chart(self.chart, theme, rect, ui_scale)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self._draw_chart()

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        text = self._plot.format_tooltip(event.position().toPoint()) if self.chart and self._plot else ""
        show_tooltip(self, event, text)

    @override
    def event(self, event: QEvent) -> bool:
        # Consume ToolTip events: the default handler would hide the value tooltip.
        return event.type() == QEvent.Type.ToolTip or super().event(event)

    @override
    def leaveEvent(self, event: QEvent) -> None:
        QToolTip.hideText()


class SwitchableChartView(ChartView):
    """One of several charts, with a button beside the title that switches to the next.

    `button_texts` maps each chart's name to the text of the button that leads to it. In a large
    network only the first chart is refreshed during playback, which the others' jobs would stall.
    """

    def __init__(self, context: WindowContext, button_texts: Mapping[str, str], height: int) -> None:
        super().__init__(context, lambda: self._names[self._index], height)
        self._player = context.player
        self._button_texts = button_texts
        self._names = list(button_texts)
        self._index = 0
        self._switch_button = QToolButton(self)
        self._switch_button.setProperty("role", "fold")
        self._switch_button.clicked.connect(self._switch_chart)
        enable_space_activation(self._switch_button)
        self._update_button()

    @property
    def _next_index(self) -> int:
        return (self._index + 1) % len(self._names)

    def _switch_chart(self) -> None:
        self._index = self._next_index
        self._update_button()
        self._workspace.notify_changed()

    def _update_button(self) -> None:
        button = self._switch_button
        button.setText(self._button_texts[self._names[self._next_index]])
        button.adjustSize()
        button.move(
            self.width() - button.width(), round(_TITLE_CENTRE * self._workspace.ui_scale - button.height() / 2)
        )

    @override
    def refresh_content(self) -> None:
        is_large = len(self._workspace.project.network.edges) >= _MIN_EDGES_FOR_DEFERRAL
        if not (self._index and is_large and self._player.is_playing):
            super().refresh_content()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_button()
