"""Actions on nodes and edges, shared by the canvas, tables and menus."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMenu, QWidget

from desktop_app.analysis.queries.graph import get_communities, get_community_names
from desktop_app.analysis.queries.summary import find_significant_community
from desktop_app.gui.state.edit_queue import NodeRef, NodeSetRef
from desktop_app.gui.state.player import RoundPlayer
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import escape_mnemonics
from desktop_app.gui.widgets.dialogs import show_form_dialog
from desktop_app.model.core.options import Option
from desktop_app.model.labels import UNKNOWN
from desktop_app.project import edits, graph_edits
from desktop_app.project.state import Project
from desktop_app.project.view import AUTO, LAST_ROUND, NO_NODE, NodeSelection, TabId
from desktop_app.scene.tabs.presenter import Presenter
from desktop_app.scene.tabs.spread.colouring import SpreadColouring

_NAME_OPTION = Option("", "Name", "Shown on the canvas. The id stays as it is.")
_CLASS_OPTION = Option("", "New label", "A class that nobody has yet.")
_EDGE_TARGET_OPTION = Option("", "Tie to", "The other member's name or id.")
_WEIGHT_OPTION = Option(graph_edits.DEFAULT_EDGE_WEIGHT, "Strength", "From 0 to 1.", 0, 1)
_BASELINE_OPTION = Option(0.0, "Own baseline", "This member's risk before any message.", 0, 1, percent=True)
PROBABILITY_OPTION = Option(
    0.5, "Churn probability", "It stays fixed, and votes as this much of a churner.", 0, 1, percent=True
)
_MAX_NODES_FOR_SYNC_EDIT = 5_000


@dataclass(frozen=True)
class TabClickHandler:
    """A tab's response to input on a node or on its result table, beyond selection.

    Each tab has a subclass. The default handlers do nothing.
    """

    workspace: Workspace
    node_actions: NodeActions

    def on_click(self, node_ref: NodeRef) -> None:
        """Handle a click or Enter on a node."""

    def on_shift_click(self, node_ref: NodeRef) -> None:
        """Handle Shift-click or Shift+Enter on a node."""

    def get_shift_click_text(self, node: int) -> str:
        """Return the text of the menu item equivalent to Shift-click on `node`, or "" for no item."""
        return ""

    def on_digit_pressed(self, node_ref: NodeRef, digit: int) -> None:
        """Handle a digit key while a node is selected."""

    def on_row_selected(self, key: Any) -> None:
        """Handle selection of the result row `key`."""

    def on_column_selected(self, name: str) -> None:
        """Handle a click on a cell or the header of the result column `name`."""


class NodeActions(QObject):
    """Commands and context menus for nodes and edges. `click_handler` is that of the current tab."""

    node_found = Signal(int)
    zoom_to_selection_requested = Signal()

    def __init__(self, workspace: Workspace, player: RoundPlayer, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._player = player
        self._parent = parent
        self.click_handler = TabClickHandler(workspace, self)

    def play_rounds(self) -> None:
        self._player.play_from_start()

    def _play_spread(self) -> None:
        """Switch to the Spread tab, in a risk colouring, and play from round 0."""
        self._workspace.set_view(tab=TabId.SPREAD, selection=None, in_time=False)
        if self._workspace.view.colour_by not in tuple(SpreadColouring):
            self._workspace.set_view(colour_by=AUTO)
        self.play_rounds()

    def show_last_round(self) -> None:
        self._workspace.set_view(round=LAST_ROUND)

    def start_spread(self, node_ref: NodeRef) -> None:
        """Make `node_ref` the only seed node and play the spread."""
        self._workspace.submit_edit(
            "Start a signal", edits.set_single_seed_node, node_ref, on_success=self._play_spread
        )

    def toggle_seed_node(self, node_ref: NodeRef) -> None:
        text = "Add or remove a starter"
        self._workspace.submit_edit(text, edits.toggle_seed_node, node_ref, on_success=self._play_spread)

    def start_from_selection(self) -> None:
        """Make the selected nodes the seed nodes and play the spread."""
        if self._workspace.view.selection is None:
            return
        selection_ref = self._workspace.get_selection_ref()
        self._workspace.submit_edit("Start a signal", edits.set_seed_nodes, selection_ref, on_success=self._play_spread)

    def start_from_churners(self) -> None:
        """Make the churners the seed nodes and play the spread."""

        def on_success() -> None:
            self._workspace.set_view(tab=TabId.SPREAD, colour_by="risk")
            self._play_spread()

        self._workspace.submit_edit("Start from all churners", edits.use_churners_as_seeds, on_success=on_success)

    def clear_seed_nodes(self) -> None:
        def remove_seed_nodes(project: Project) -> Project:
            return edits.set_seed_nodes(project, []) if len(project.seed_nodes) else project

        self._workspace.submit_edit("Clear the signal", remove_seed_nodes)
        self._player.go_to_round(LAST_ROUND)
        self._workspace.set_view(selected=NO_NODE)

    def assign_label(self, node_ref: NodeRef | NodeSetRef, class_index: int) -> None:
        """Label one or several nodes with `class_index` or UNKNOWN. An index past the last is ignored."""
        if class_index < len(self._workspace.project.labels.classes):
            self._workspace.submit_edit(
                "Set a label", edits.set_label, node_ref, class_index, on_success=self.show_last_round
            )

    def reveal_node(self, node: int) -> None:
        """Select `node` and ask the window to bring it into view."""
        self._workspace.set_view(selected=node, selection=None)
        self.node_found.emit(node)

    def set_selection(self, selection: NodeSelection | None) -> None:
        """Set the multi-node selection. None or an empty `selection` also ends isolation."""
        if selection is None or not len(selection.nodes):
            self._workspace.set_view(selection=None, isolated=None)
        else:
            self._workspace.set_view(selection=selection, selected=NO_NODE)

    def select_community(self, community: int) -> None:
        def build_selection(presenter: Presenter) -> NodeSelection:
            nodes = np.flatnonzero(get_communities(presenter.analysis).community == community)
            return NodeSelection(nodes, get_community_names(presenter.analysis)[community])

        self.set_selection(self._workspace.query_or_default(None, build_selection))

    def toggle_isolation(self) -> None:
        """Hide every node outside the selection, or show them again."""
        view = self._workspace.view
        self._workspace.set_view(isolated=None if view.isolated is view.selection else view.selection)

    def show_ego_network(self, node_ref: NodeRef) -> None:
        if (node := node_ref.resolve_index(self._workspace.project.network)) is not None:
            self._workspace.set_view(focus=node)

    def add_node(self, position: tuple[float, float], transform: Callable[..., Project] = graph_edits.add_node) -> None:
        """Add a node at `position`, in layout coordinates, and select it."""

        def select_new_node() -> None:
            self._workspace.set_view(selected=self._workspace.project.network.size - 1)

        self._submit_graph_edit("Add a member", transform, position, on_success=select_new_node)

    def remove_node(self, node_ref: NodeRef) -> None:
        self._submit_graph_edit("Remove a member", graph_edits.remove_node, node_ref)

    def add_edge(self, source: NodeRef, target: NodeRef) -> None:
        self._submit_graph_edit("Add a tie", graph_edits.add_edge, source, target)

    def rename_node(self, node_ref: NodeRef) -> None:
        network = self._workspace.project.network
        if (node := node_ref.resolve_index(network)) is not None:
            self._prompt_and_edit("Rename", _NAME_OPTION, network.names[node], graph_edits.rename_node, node_ref)

    def _submit_graph_edit(
        self, text: str, transform: Callable[..., Project], *args: Any, on_success: Callable[[], None] | None = None
    ) -> None:
        """Submit an edit, which runs in a job if the network is large."""
        is_large = self._workspace.project.network.size > _MAX_NODES_FOR_SYNC_EDIT
        self._workspace.submit_edit(text, transform, *args, is_slow=is_large, on_success=on_success)

    def _prompt_and_edit(
        self, text: str, option: Option, initial_value: Any, transform: Callable[..., Project], *args: Any
    ) -> None:
        """Prompt for a value of `option`, then submit `transform(project, *args, value)` as an edit."""

        def on_accept(values: dict[str, Any]) -> None:
            self._submit_graph_edit(text, transform, *args, values["answer"])

        show_form_dialog(self._parent, text, {"answer": option}, {"answer": initial_value}, on_accept, option.help)

    # Menus

    def _create_menu(self) -> QMenu:
        """Create an empty menu that closes when another project is opened."""
        menu = QMenu(self._parent)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace.project_opened.connect(menu.close)
        return menu

    def build_node_menu(self, node: int) -> QMenu:
        """Build the context menu of `node`."""
        workspace = self._workspace
        project = workspace.project
        node_ref = workspace.get_node_ref(node)
        menu = self._create_menu()
        menu.addAction("Start the signal here", lambda: self.start_spread(node_ref))
        click_handler = self.click_handler
        if text := click_handler.get_shift_click_text(node):
            menu.addAction(text, lambda: click_handler.on_shift_click(node_ref))
        menu.addAction("Focus on the ego network", lambda: self.show_ego_network(node_ref))
        community = workspace.query_or_default(
            None, lambda presenter: find_significant_community(presenter.analysis, node)
        )
        if community is not None:
            menu.addAction("Select their community", lambda: self.select_community(community))
        menu.addSeparator()
        labels = project.visible_labels
        current_class = None if labels.has_fixed_probability[node] else labels.codes[node]
        self._add_label_actions(menu.addMenu("Label"), node_ref, current_class)
        node_baseline = np.nan if project.own_baselines is None else float(project.own_baselines[node])
        initial_baseline = workspace.get_value("baseline") if np.isnan(node_baseline) else node_baseline
        menu.addAction(
            "Set own baseline…",
            lambda: self._prompt_and_edit(
                "Set own baseline", _BASELINE_OPTION, initial_baseline, edits.set_baseline, node_ref
            ),
        )
        if not np.isnan(node_baseline):
            text = "Use the shared baseline"
            menu.addAction(text, lambda: workspace.submit_edit(text, edits.set_baseline, node_ref, np.nan))
        menu.addSeparator()
        menu.addAction("Rename…", lambda: self.rename_node(node_ref))
        if project.calls is None:
            menu.addAction(
                "Tie to…",
                lambda: self._prompt_and_edit(
                    "Add a tie", _EDGE_TARGET_OPTION, "", graph_edits.add_edge_by_name, node_ref
                ),
            )
            menu.addAction("Remove", lambda: self.remove_node(node_ref))
        return menu

    def build_label_menu(self) -> QMenu:
        """Build the menu that labels all selected nodes."""
        menu = self._create_menu()
        self._add_label_actions(menu, self._workspace.get_selection_ref(), None)
        return menu

    def _add_label_actions(self, menu: QMenu, node_ref: NodeRef | NodeSetRef, current_class: int | None) -> None:
        """Add an item for each class, with `current_class` checked, and items to enter another value."""
        classes = self._workspace.project.labels.classes
        for class_index, name in [*enumerate(classes), (UNKNOWN, "unknown")]:
            action = menu.addAction(escape_mnemonics(name))
            action.triggered.connect(lambda _=False, class_index=class_index: self.assign_label(node_ref, class_index))
            action.setCheckable(True)
            action.setChecked(bool(current_class == class_index))
        if self._workspace.project.labels.allows_probabilities:
            menu.addAction(
                "A probability…",
                lambda: self._prompt_and_edit(
                    "Give a probability", PROBABILITY_OPTION, 0.5, edits.set_churn_probability, node_ref
                ),
            )
        menu.addAction(
            "New label…",
            lambda: self._prompt_and_edit("Set a label", _CLASS_OPTION, "", edits.set_label_by_name, node_ref),
        )

    def build_edge_menu(self, source: int, target: int) -> QMenu:
        """Build the context menu of the edge between `source` and `target`."""
        menu = self._create_menu()
        weight = graph_edits.find_edge_weight(self._workspace.project, source, target)
        source_ref, target_ref = map(self._workspace.get_node_ref, (source, target))
        menu.addAction(
            "Set strength…",
            lambda: self._prompt_and_edit(
                "Set strength", _WEIGHT_OPTION, weight, graph_edits.set_edge_weight, source_ref, target_ref
            ),
        )
        menu.addAction(
            "Remove tie",
            lambda: self._submit_graph_edit("Remove a tie", graph_edits.remove_edge, source_ref, target_ref),
        )
        return menu

    def build_background_menu(self, position: tuple[float, float]) -> QMenu:
        """Build the context menu of empty canvas at `position`, in layout coordinates."""
        menu = self._create_menu()
        menu.addAction("Add a member here", lambda: self.add_node(position))
        menu.addAction("Clear the signal", self.clear_seed_nodes)
        return menu
