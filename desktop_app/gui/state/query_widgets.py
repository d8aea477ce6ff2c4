"""Widgets that display the outcome of a query."""

from collections.abc import Callable
from functools import partial
from typing import Any, override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from desktop_app.analysis.query_cache import Failed, Pending, Ready
from desktop_app.gui.state.workspace import QueryCancelledError, Workspace
from desktop_app.gui.widgets.basic import BoundWidget, ColumnWidget, create_label, defer_layout
from desktop_app.gui.widgets.message_format import format_for_window
from desktop_app.scene.tabs.presenter import Presenter


class RefreshGuard:
    """Skips a refresh that cannot change anything: the state is as at the last one, and no query was pending."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._refreshed_version: int | None = None

    def refresh_if_stale(self, refresh: Callable[[], None]) -> None:
        workspace = self._workspace
        version, pending_count = workspace.state_version, workspace.pending_count
        if version != self._refreshed_version:
            refresh()
            self._refreshed_version = version if workspace.pending_count == pending_count else None


class QueryWidget[Value](BoundWidget):
    """Base class of widgets that display one query's result.

    While the query is pending the previous result stays, unless the workspace's `content_key` has
    changed.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._content_key: object = None
        self._guard = RefreshGuard(workspace)

    @override
    def _refresh_if_visible(self) -> None:
        if self.isVisible():
            self._guard.refresh_if_stale(self.refresh_content)

    def compute_result(self, presenter: Presenter) -> Value:
        """Return the value to display. Runs inside `Workspace.run_query`."""
        raise NotImplementedError

    def show_result(self, result: Value | None) -> None:
        """Display `result`, which is None if there is nothing to show."""
        raise NotImplementedError

    def refresh_content(self) -> None:
        match self._workspace.run_query(self.compute_result):
            case Ready(result):
                self.show_result(result)
            case Pending() if self._content_key == self._workspace.content_key:
                pass
            case _:
                self.show_result(None)
        self._content_key = self._workspace.content_key


class TabPanel(ColumnWidget):
    """A column whose widgets can also be shown or hidden by query results."""

    def __init__(self, workspace: Workspace, *widgets: QWidget, spacing: int = 10) -> None:
        super().__init__(workspace, *widgets, spacing=spacing)
        self._workspace = workspace
        self._visibility_queries: dict[QWidget, Callable[[Presenter], Any]] = {}
        self._guards: dict[QWidget, RefreshGuard] = {}
        self._content_key: object = None

    def add_widgets_if(self, predicate: Callable[[Any], Any], *widgets: QWidget) -> None:
        """Add `widgets`, visible while the query `predicate(presenter)` is truthy."""
        for widget in widgets:
            self.add_widgets(widget)
            widget.hide()
            self._visibility_queries[widget] = predicate
            self._guards[widget] = RefreshGuard(self._workspace)

    def add_text(self, get_text: Callable[[Any], str], role: str = "muted") -> None:
        """Add a label showing `get_text(presenter)`, hidden while that is empty."""
        text_label = create_label(role=role)
        self._bind_text(get_text, text_label, text_label)

    def add_answer_card(self, question: str, get_answer: Callable[[Any], str]) -> None:
        """Add a card showing `question` and `get_answer(presenter)`, hidden while that is empty."""
        answer_label = create_label()
        card = ColumnWidget(self._workspace, create_label(question, "question"), answer_label, spacing=2)
        card.setObjectName("card")
        card.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        card.vbox.setContentsMargins(10, 6, 10, 7)
        self._bind_text(get_answer, answer_label, card)

    def _bind_text(self, get_text: Callable[[Any], str], text_label: QLabel, container: QWidget) -> None:
        """Add `container`, visible while `get_text` gives its `text_label` a non-empty text."""

        def update_text(presenter: Presenter) -> str:
            text_label.setText(format_for_window(get_text(presenter)))
            return text_label.text()

        self.add_widgets_if(update_text, container)

    def add_error_text(self, compute: Callable[[Any], Any]) -> None:
        """Add a label showing the error of the query `compute`, unless the user cancelled it."""

        def get_error_text(_: Presenter) -> str:
            match self._workspace.run_query(compute):
                case Failed(error) if not isinstance(error, QueryCancelledError):
                    return error.template
            return ""

        self.add_text(get_error_text, "problem")

    def refresh_content(self) -> None:
        with defer_layout(self.vbox):
            super().refresh_content()
            for widget, guard in self._guards.items():
                guard.refresh_if_stale(partial(self._update_visibility, widget))
        self._content_key = self._workspace.content_key

    def _update_visibility(self, widget: QWidget) -> None:
        match self._workspace.run_query(self._visibility_queries[widget]):
            case Ready(is_visible):
                widget.setVisible(bool(is_visible))
            case Pending() if self._content_key == self._workspace.content_key:
                pass
            case _:
                widget.hide()
