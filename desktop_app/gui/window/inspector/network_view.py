"""The inspector's page for the whole network."""

from dataclasses import astuple

import numpy as np
from PySide6.QtWidgets import QSizePolicy

from desktop_app.analysis.queries.summary import (
    StructureSummary,
    get_largest_communities,
    get_network_statistics,
    get_network_summary,
)
from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import ColumnWidget, create_label, create_row
from desktop_app.gui.widgets.entry_list import Entry, EntryList
from desktop_app.gui.window.inspector.degree_histogram import DegreeHistogram, format_range
from desktop_app.model.graph.statistics import NetworkStatistics
from desktop_app.project.view import NodeSelection
from desktop_app.scene.statistics_text import describe_communities, format_statistics
from desktop_app.scene.tabs.presenter import Presenter


class _StatisticsView(QueryWidget[NetworkStatistics]):
    """The figures of the `stats` command. They are slower than the summary, so have their own query."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        self._statistics: NetworkStatistics | None = None
        self._statistic_list = EntryList()
        self._verdict_label = create_label(role="muted")
        self.vbox.setSpacing(3)
        self.vbox.addWidget(self._statistic_list)
        self.vbox.addWidget(self._verdict_label)
        self._show_statistics()

    def compute_result(self, presenter: Presenter) -> NetworkStatistics:
        return get_network_statistics(presenter.analysis)

    def show_result(self, statistics: NetworkStatistics | None) -> None:
        if statistics != self._statistics:
            self._statistics = statistics
            self._show_statistics()

    def _show_statistics(self) -> None:
        rows = map(astuple, format_statistics(self._statistics))
        self._statistic_list.show_entries([Entry(name, value, help_text=meaning) for name, value, meaning in rows])
        verdict = describe_communities(self._statistics) if self._statistics else ""
        scope = " These figures leave out off-net numbers." if len(self._workspace.project.non_customers) else ""
        self._verdict_label.setText(verdict and verdict + scope)


class _CommunityList(QueryWidget[list[tuple[int, str, int]]]):
    """Links to the largest communities; empty unless the communities are significant."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        self._node_actions = context.node_actions
        self._title_label = create_label("Communities, by size", "strong", wrap=False)
        self._link_list = EntryList(self._select_community)
        self._communities: list[tuple[int, str, int]] | None = None
        self.vbox.setSpacing(2)
        self.vbox.addWidget(self._title_label)
        self.vbox.addWidget(self._link_list)
        self.vbox.addStretch()
        self._title_label.hide()

    def compute_result(self, presenter: Presenter) -> list[tuple[int, str, int]]:
        return get_largest_communities(presenter.analysis)

    def show_result(self, communities: list[tuple[int, str, int]] | None) -> None:
        if communities != self._communities:
            self._communities = communities
            self._title_label.setVisible(bool(communities))
            self._link_list.show_entries(_build_link_entries(communities or []))

    def _select_community(self, community: int) -> None:
        self._node_actions.select_community(community)
        self._node_actions.zoom_to_selection_requested.emit()


def _build_link_entries(rows: list[tuple[int, str, int]]) -> list[Entry]:
    """Convert `rows` of (target index, name, count)."""
    return [Entry(name, f"{count:,}", target) for target, name, count in rows]


class NetworkView(QueryWidget[StructureSummary]):
    """The statistics, degree histogram, hubs and communities. Clicking one selects its nodes."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        self._node_actions = context.node_actions
        self._summary: StructureSummary | None = None
        self._summary_label = create_label(role="muted")
        self.histogram = DegreeHistogram(context.workspace, self._select_by_degree)
        self._hub_list = EntryList(self._reveal_hub)
        hub_column = ColumnWidget(
            context.workspace, create_label("Hubs, by degree", "strong", wrap=False), self._hub_list, spacing=2
        )
        hub_column.vbox.addStretch()
        columns = (hub_column, _CommunityList(context))
        for column in columns:
            column.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.vbox.setSpacing(6)
        for widget in (
            _StatisticsView(context),
            create_row(*columns, spacing=14),
            create_label("Degree distribution", "strong"),
            self.histogram,
            self._summary_label,
        ):
            self.vbox.addWidget(widget)

    def compute_result(self, presenter: Presenter) -> StructureSummary:
        return get_network_summary(presenter.analysis)

    def show_result(self, summary: StructureSummary | None) -> None:
        self.histogram.show_bars(summary.degree_bins if summary else [])
        if summary is not self._summary:
            self._summary = summary
            self._summary_label.setText(summary.description if summary else "")
            self._hub_list.show_entries(_build_link_entries(summary.hubs if summary else []))

    def _reveal_hub(self, node: int) -> None:
        # The links may be stale while the summary of an edited network is pending.
        if node < self._workspace.project.network.size:
            self._node_actions.reveal_node(node)

    def _select_by_degree(self, min_degree: int, max_degree: int) -> None:
        project = self._workspace.project
        degree = project.network.adjacency.degree
        nodes = np.setdiff1d(np.flatnonzero((degree >= min_degree) & (degree <= max_degree)), project.non_customers)
        self._node_actions.set_selection(NodeSelection(nodes, f"Degree {format_range(min_degree, max_degree)}"))
