"""The inspector's page for one node."""

import numpy as np

from desktop_app.analysis.queries.node_details import NodeDetails, get_node_details
from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import STRETCH, create_label, create_link, create_row
from desktop_app.gui.widgets.entry_list import Entry, EntryList
from desktop_app.model.core.text import format_count
from desktop_app.project.view import NodeSelection
from desktop_app.scene.tabs.presenter import Presenter

_COLUMNS_PER_PAGE = 30


class NodeView(QueryWidget[NodeDetails | None]):
    """The selected node's columns, and a link to each of its neighbours."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        self._node_actions = context.node_actions
        self._details: NodeDetails | None = None
        self._field_list = EntryList(page_size=_COLUMNS_PER_PAGE)
        self._neighbour_list = EntryList(self._reveal_neighbour, column_count=2)
        self._degree_label = create_label(role="strong", wrap=False)
        self._order_label = create_label(role="muted", wrap=False)
        self._select_link = create_link("Select all", self._select_neighbours)
        heading = create_row(self._degree_label, self._order_label, STRETCH, self._select_link, spacing=6)
        self.vbox.setSpacing(4)
        for widget in (self._field_list, heading, self._neighbour_list):
            self.vbox.addWidget(widget)

    def compute_result(self, presenter: Presenter) -> NodeDetails | None:
        node = presenter.selected_node
        return None if node is None else get_node_details(presenter.analysis, node)

    def show_result(self, details: NodeDetails | None) -> None:
        if details is self._details:
            return
        self._details = details
        neighbour_count = len(details.neighbours) if details else 0
        self._field_list.show_entries([Entry(*field) for field in details.fields] if details else [])
        self._neighbour_list.show_lazily(neighbour_count, self._build_neighbour_entry)
        self._degree_label.setText(format_count(neighbour_count, "neighbour") if details else "")
        order_text = "by strength" if details and details.has_varying_weights else "by degree"
        self._order_label.setText(order_text if neighbour_count > 1 else "")
        self._select_link.setVisible(neighbour_count > 1)

    def _build_neighbour_entry(self, rank: int) -> Entry:
        details = self._details
        assert details is not None
        node = int(details.neighbours[rank])
        degree = details.network.adjacency.degree[node]
        degree_text = "" if details.has_varying_weights else f"{degree:,}"
        value = f"{details.describe_edge(rank)} {degree_text}".strip()
        return Entry(details.network.names[node], value, node, f"Degree {degree:,}")

    def _is_current(self) -> bool:
        """Return whether the displayed node indices are still those of the project."""
        return self._details is not None and self._details.network.ids is self._workspace.project.network.ids

    def _reveal_neighbour(self, node: int) -> None:
        if self._is_current():
            self._node_actions.reveal_node(node)

    def _select_neighbours(self) -> None:
        if self._details is not None and self._is_current() and (node := self._workspace.view.selected) >= 0:
            title = f"Neighbours of {self._details.network.names[node]}"
            self._node_actions.set_selection(NodeSelection(np.sort(self._details.neighbours), title))
