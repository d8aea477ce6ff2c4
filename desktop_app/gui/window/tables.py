"""The result table and the node table, which share their selection with the canvas."""

from typing import Any

import polars as pl
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QLineEdit

from desktop_app.analysis.attributes.registry import build_attribute_table, select_table_attributes
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.inference import can_score_known_nodes, get_all_node_scores
from desktop_app.analysis.query_cache import QueryCall, Ready, query
from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import ColumnWidget, create_button, create_label, create_row
from desktop_app.gui.widgets.controls import CheckBoxControl, OptionBinding, configure_input
from desktop_app.gui.widgets.table import TableView, filter_and_sort
from desktop_app.model.core.options import Option
from desktop_app.model.core.text import format_count
from desktop_app.project.view import TabId, View
from desktop_app.scene.tabs.presenter import Presenter, TabularResults

type _TableState = tuple[TabularResults, int | str]
_ATTRIBUTE_HEADINGS = {
    "ties": "degree",
    "group": "community",
    "circle": "subcommunity",
    "transitivity": "clustering coefficient",
}
_SCORE_KNOWN_OPTION = Option(
    False, "Score known members too", "Shows what the neighbours say about every member, without their own label."
)


class _LinkedTable(QueryWidget[_TableState | None]):
    """Base class of tables in which a row with an integer key selects that node on the canvas."""

    node_selected = Signal(int)

    def __init__(self, context: WindowContext, name: str) -> None:
        super().__init__(context.workspace)
        self._context = context
        self.table_view = TableView(name)
        self.table_view.row_selected.connect(self._on_row_selected)
        self.table_view.sort_changed.connect(context.workspace.notify_changed)
        self.table_view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table_view.customContextMenuRequested.connect(self._show_context_menu)
        self.vbox.setSpacing(0)
        self.vbox.addWidget(self.table_view)
        context.workspace.project_opened.connect(lambda: self.show_result(None))

    def show_result(self, result: _TableState | None) -> None:
        if result is None:
            self.table_view.show_table(pl.DataFrame())
        else:
            self.table_view.show_results(*result)

    def _is_node(self, key: object) -> bool:
        return isinstance(key, int) and key < self._workspace.project.network.size

    def _on_row_selected(self, key: Any) -> None:
        if self._is_node(key):
            self._workspace.set_view(selected=key)
            self.node_selected.emit(key)

    def _show_context_menu(self, position: QPoint) -> None:
        index = self.table_view.indexAt(position)
        if index.isValid() and self._is_node(key := self.table_view.get_row_key(index.row())):
            self._context.node_actions.build_node_menu(key).popup(self.table_view.viewport().mapToGlobal(position))


@query
def _sort_results(
    analysis: Analysis, results: TabularResults, sort_order: tuple[str, bool]
) -> QueryCall[TabularResults]:
    sort_column, descending = sort_order
    return QueryCall(filter_and_sort, results, sort_column, descending)


class ResultsTable(_LinkedTable):
    """The result table of the current tab."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context, "Results")
        self.table_view.column_selected.connect(
            lambda name: context.node_actions.click_handler.on_column_selected(name)
        )

    def compute_result(self, presenter: Presenter) -> _TableState | None:
        if (results := presenter.get_results()) is None:
            return None
        return _sort_results(presenter.analysis, results, self.table_view.sort_order), presenter.get_selected_row()

    def refresh_content(self) -> None:
        """Clear the table while its results are pending, so stale rows never appear under a new heading."""
        if not isinstance(self._workspace.run_query(lambda presenter: presenter.get_results()), Ready):
            self.show_result(None)
        super().refresh_content()
        self.table_view.highlight_column(
            self._workspace.query_or_default("", lambda presenter: presenter.get_selected_column())
        )

    def _on_row_selected(self, key: Any) -> None:
        super()._on_row_selected(key)
        if isinstance(key, str) or self._is_node(key):
            self._context.node_actions.click_handler.on_row_selected(key)


@query
def _query_node_rows(
    presenter: Presenter, sort_order: tuple[str, bool], search_text: str, score_known: bool
) -> QueryCall[TabularResults]:
    """Query the node table with the tab's score columns, once the tab's answer is ready."""
    presenter.get_answer()
    view = View(round=presenter.view.round, evaluated_method=presenter.view.evaluated_method)
    analysis = presenter.analysis.copy_detached()
    return QueryCall(
        _build_node_rows, analysis, view, presenter.get_table_columns(), sort_order, search_text, score_known
    )


def _build_node_rows(
    analysis: Analysis,
    view: View,
    score_columns: tuple[str, ...],
    sort_order: tuple[str, bool],
    search_text: str,
    score_known: bool,
) -> TabularResults:
    """Build the node table, keyed by node index, filtered by `search_text` and sorted.

    With `score_known`, the class probabilities of labelled nodes are the classifier's, not 0 or 1.
    """
    table = build_attribute_table(analysis, view, score_columns)
    if score_known:
        labels, scores = analysis.project.labels, get_all_node_scores(analysis)
        table = table.with_columns(
            labels.to_text(scores.argmax(axis=1)).alias("predicted"),
            *(pl.Series(f"p_{name}", scores[:, code]) for code, name in enumerate(labels.classes)),
        )
    attributes = select_table_attributes(analysis.project, score_columns)
    formats = {name: attribute.format_value for name, attribute in attributes.items()}
    headings = _ATTRIBUTE_HEADINGS | {f"p_{name}": f"P({name})" for name in analysis.project.labels.classes}
    # A user's column keeps its name.
    titles = {
        name: headings.get(name, name.replace("_", " "))
        for name, attribute in attributes.items()
        if attribute.source_column is None
    }
    results = TabularResults(table, pl.int_range(len(table), eager=True), formats, column_titles=titles)
    return filter_and_sort(results, *sort_order, search_text)


class NodeTablePane(_LinkedTable):
    """The table of all nodes and their attributes, with a text filter and an export button."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context, "Members")
        self.filter_edit = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        configure_input(self.filter_edit, "Filter the member table")
        self.filter_edit.textChanged.connect(context.workspace.notify_changed)
        self._count_label = create_label("", "muted", wrap=False)
        export_button = create_button("Export…", lambda: context.exports.export_table("members", self.table_view.table))
        toolbar = create_row(self.filter_edit, self._count_label, export_button)
        toolbar.setContentsMargins(8, 4, 8, 6)
        self._score_known = False
        binding = OptionBinding(
            context.workspace, _SCORE_KNOWN_OPTION, lambda: self._score_known, self._set_score_known
        )
        options = ColumnWidget(context.workspace)
        options.vbox.setContentsMargins(8, 0, 8, 0)
        options.add_widgets(CheckBoxControl(binding, "score_known"), visible_if=self._can_score_known)
        self.vbox.insertWidget(0, toolbar)
        self.vbox.insertWidget(1, options)

    def _set_score_known(self, score_known: bool) -> None:
        self._score_known = score_known
        self._workspace.notify_changed()

    def _can_score_known(self) -> bool:
        return self._workspace.view.tab == TabId.INFER and can_score_known_nodes(self._workspace.project)

    def compute_result(self, presenter: Presenter) -> _TableState:
        score_known = self._score_known and self._can_score_known()
        results = _query_node_rows(presenter, self.table_view.sort_order, self.filter_edit.text().strip(), score_known)
        self._count_label.setText(format_count(len(results.table), "member"))
        return results, presenter.view.selected
