"""The side panel with the four tabs and the inspector."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QTabBar, QWidget

from desktop_app.analysis.queries.summary import get_selection_summary
from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.tabs.act.panel import ActClickHandler, build_act_panel
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.tabs.evaluate.panel import EvaluateClickHandler, build_evaluate_panel
from desktop_app.gui.tabs.infer.panel import InferClickHandler, build_infer_panel
from desktop_app.gui.tabs.spread.panel import SpreadClickHandler, build_spread_panel
from desktop_app.gui.widgets.basic import (
    BoundWidget,
    ColumnWidget,
    create_button,
    create_label,
    create_row,
    create_scroll_area,
)
from desktop_app.gui.window.inspector.pane import Inspector
from desktop_app.gui.window.inspector.splitter import InspectorSplitter
from desktop_app.project.view import TabId
from desktop_app.scene.tabs import TABS
from desktop_app.scene.tabs.presenter import Presenter

_MIN_WIDTH = 348
_TAB_FACTORIES = {
    TabId.SPREAD: (build_spread_panel, SpreadClickHandler),
    TabId.INFER: (build_infer_panel, InferClickHandler),
    TabId.EVALUATE: (build_evaluate_panel, EvaluateClickHandler),
    TabId.ACT: (build_act_panel, ActClickHandler),
}


class SelectionCard(QueryWidget[tuple[str, str]]):
    """Summary statistics of the selected nodes, with buttons that act on them all."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        workspace = context.workspace
        node_actions = context.node_actions
        self.setObjectName("card")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._title_label = create_label(role="question")
        self._summary_label = create_label()
        self._isolate_button = create_button("Isolate", node_actions.toggle_isolation, "Hide everyone else.", "small")
        label_button = create_button(
            "Label",
            lambda: node_actions.build_label_menu().popup(label_button.mapToGlobal(label_button.rect().bottomLeft())),
            "Give them all one label.",
            "small",
        )
        button_row = create_row(
            create_button("Start signal", node_actions.start_from_selection, "They all churn.", "small"),
            label_button,
            self._isolate_button,
            create_button("Export…", lambda: context.exports.export_nodes(workspace.view.selection), "", "small"),
            spacing=4,
        )
        heading = create_row(
            self._title_label, create_button("Clear", lambda: node_actions.set_selection(None), "Esc", "small")
        )
        heading.layout().setStretchFactor(self._title_label, 1)  # type: ignore[union-attr]
        self.vbox.setContentsMargins(10, 6, 10, 8)
        self.vbox.setSpacing(5)
        for widget in (heading, self._summary_label, button_row):
            self.vbox.addWidget(widget)

    def compute_result(self, presenter: Presenter) -> tuple[str, str]:
        if (selection := presenter.view.selection) is None:
            return "", ""
        return selection.title, get_selection_summary(presenter.analysis, selection)

    def show_result(self, result: tuple[str, str] | None) -> None:
        view = self._workspace.view
        title, summary_text = result or ("", "")
        self._title_label.setText(title)
        self._summary_label.setText(summary_text)
        self._isolate_button.setText("Show all" if view.isolated is view.selection else "Isolate")


class SidePanel(BoundWidget):
    """The tab bar, the selection card, the current tab's panel (built when first shown) and the inspector."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        self.setObjectName("side")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._context = context
        self._stack = QStackedWidget()
        self._blank_page = QWidget()
        self._stack.addWidget(self._blank_page)
        self._pages: dict[str, QScrollArea] = {}
        self.tab_bar = QTabBar(expanding=True, usesScrollButtons=False)
        self.tab_bar.setAccessibleName("Question")
        for tab in TABS.values():
            self.tab_bar.setTabToolTip(self.tab_bar.addTab(tab.title), tab.question)
        self.tab_bar.currentChanged.connect(lambda tab_index: context.workspace.set_view(tab=list(TABS)[tab_index]))
        self.vbox.setContentsMargins(0, 0, 0, 0)
        self.vbox.setSpacing(0)
        self.vbox.addWidget(self.tab_bar)
        self._selection_container = ColumnWidget(context.workspace, SelectionCard(context))
        self._selection_container.vbox.setContentsMargins(12, 10, 12, 0)
        self.vbox.addWidget(self._selection_container)
        self.inspector = Inspector(context)
        self._splitter = InspectorSplitter(self._stack, self.inspector)
        self.vbox.addWidget(self._splitter, 1)
        self.setMinimumWidth(_MIN_WIDTH)

    def _add_page(self, tab: TabId, panel: ColumnWidget) -> None:
        panel.vbox.setContentsMargins(16, 14, 16, 10)
        panel.vbox.addStretch()
        self._pages[tab] = create_scroll_area(panel, self._stack)
        self._stack.addWidget(self._pages[tab])
        panel.ensurePolished()

    def refresh_content(self) -> None:
        workspace = self._context.workspace
        tab = workspace.view.tab
        build_panel, handler_class = _TAB_FACTORIES[TabId(tab)]
        self._context.node_actions.click_handler = handler_class(workspace, self._context.node_actions)
        if tab in self._pages:
            self._stack.setCurrentWidget(self._pages[tab])
            self._splitter.set_panel(self._pages[tab].widget())
        else:
            # Building a panel and showing it take about 50 ms each, so each gets its own event-loop iteration.
            self._stack.setCurrentWidget(self._blank_page)
            self._add_page(tab, build_panel(self._context))
            workspace.notify_changed()
        self._selection_container.setVisible(workspace.view.selection is not None)
        self.setMinimumWidth(round(_MIN_WIDTH * workspace.ui_scale))
        with QSignalBlocker(self.tab_bar):
            self.tab_bar.setCurrentIndex(list(TABS).index(tab))
