"""Search for a node by name, id or any text column."""

from PySide6.QtCore import QModelIndex, QRect, QStringListModel, Signal
from PySide6.QtWidgets import QCompleter, QLineEdit

from desktop_app.gui.state.jobs import Job
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.controls import configure_input
from desktop_app.gui.widgets.message_format import format_shortcuts
from desktop_app.project.inspection.node_search import SearchResult, search_node_text
from desktop_app.project.view import NodeSelection

_MAX_SUGGESTIONS = 12
_MAX_POPUP_WIDTH = 420
_POPUP_MARGIN = 16


class NodeSearchBox(QLineEdit):
    """A search box with completion. Emits `node_found` with the index of the chosen node.

    Where several nodes match, the last suggestion emits `nodes_found` with a NodeSelection of them all.
    """

    node_found = Signal(int)
    nodes_found = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(placeholderText="Find…")
        self._workspace = workspace
        self._matches: list[int | NodeSelection] = []
        self._has_posted_error = False
        self._searched_ids = workspace.project.network.ids
        self._suggestion_model = QStringListModel(self)
        self._completer = QCompleter(self._suggestion_model, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(_MAX_SUGGESTIONS + 1)
        self._completer.setWidget(self)
        activated = self._completer.activated[QModelIndex]  # type: ignore[index]
        activated.connect(lambda index: self._select_match(index.row()))
        configure_input(self, "Find member", format_shortcuts("By name, id or any text column (Ctrl+F)"))
        self.setFixedWidth(190)
        self.textEdited.connect(lambda: self._start_search(select_first=False))
        self.returnPressed.connect(lambda: self._start_search(select_first=True))

    def _start_search(self, select_first: bool) -> None:
        """Search in a job, then list the matches, or select the best if `select_first` is set."""
        network = self._workspace.project.network
        text = self.text().strip()

        def show_matches(result: SearchResult) -> None:
            self._searched_ids = network.ids
            matches: list[int | NodeSelection] = [node for node, _ in result.suggestions]
            self._matches = matches
            texts = [suggestion for _, suggestion in result.suggestions]
            if len(result.all_nodes) > 1:
                matches.append(NodeSelection(result.all_nodes, f"Matching “{text}”"))
                texts.append(f"Select all {len(result.all_nodes):,} matches")
            if matches and self._has_posted_error:
                self._workspace.status_posted.emit("")
            self._has_posted_error = not matches
            self._suggestion_model.setStringList(texts)
            if matches and not select_first:
                self._show_suggestions(texts)
                return
            self._hide_suggestions()
            if matches:
                self._select_match(0)
            else:
                self._workspace.status_posted.emit(f"No name, id or text column contains “{text}”.")

        if text:
            self._workspace.jobs.start_job(
                Job("find", lambda: search_node_text(network, text, _MAX_SUGGESTIONS), show_matches, is_silent=True)
            )
        else:
            self._workspace.jobs.cancel_job("find")
            self._hide_suggestions()

    def _hide_suggestions(self) -> None:
        if popup := self._completer.popup():
            popup.hide()

    def _show_suggestions(self, texts: list[str]) -> None:
        """Open the popup, right-aligned with the box and wide enough for `texts`."""
        text_width = max(map(self.fontMetrics().horizontalAdvance, texts)) + _POPUP_MARGIN
        width = max(self.width(), min(text_width, _MAX_POPUP_WIDTH))
        self._completer.complete(QRect(self.width() - width, 0, width, self.height()))

    def _select_match(self, match_index: int) -> None:
        match = self._matches[match_index]
        self._workspace.jobs.cancel_job("find")
        self.clear()
        if self._searched_ids is self._workspace.project.network.ids:
            (self.nodes_found if isinstance(match, NodeSelection) else self.node_found).emit(match)
