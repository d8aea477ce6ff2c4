"""The inspector's heading, and the switch between its pages."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QToolButton

from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import (
    STRETCH,
    BoundWidget,
    ColumnWidget,
    create_link,
    create_row,
    create_scroll_area,
    enable_space_activation,
    escape_mnemonics,
)
from desktop_app.gui.window.inspector.network_view import NetworkView
from desktop_app.gui.window.inspector.node_view import NodeView
from desktop_app.project.view import NO_NODE, TabId

_TITLE_WIDTH = 190


class Inspector(BoundWidget):
    """Shows the selected node, or else the network. It is folded or unfolded separately in each tab.

    A folded inspector computes nothing.
    """

    fold_changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        self.setObjectName("inspector")
        self._workspace = workspace = context.workspace
        self._expanded_tabs = {TabId.SPREAD}
        self._displayed_node = NO_NODE
        self.toggle_button = QToolButton()
        self.toggle_button.setProperty("role", "fold")
        self.toggle_button.setAccessibleName("Inspector")
        self.toggle_button.setToolTip("Fold or unfold the inspector (F8)")
        self.toggle_button.clicked.connect(self.toggle_expanded)
        enable_space_activation(self.toggle_button)
        self._network_link = create_link("Show the network", self._show_network)
        self.heading = create_row(self.toggle_button, STRETCH, self._network_link)
        self.heading.setContentsMargins(14, 3, 16, 1)
        self._network_view = NetworkView(context)
        self._node_view = NodeView(context)
        self._node_view.hide()
        self.body = ColumnWidget(workspace, self._network_view, self._node_view, spacing=0)
        self.body.vbox.setContentsMargins(16, 0, 16, 8)
        self.body.vbox.addStretch()
        self._scroll_area = create_scroll_area(self.body)
        self.vbox.setSpacing(0)
        self.vbox.addWidget(self.heading)
        self.vbox.addWidget(self._scroll_area, 1)
        context.node_actions.node_found.connect(lambda: self.set_expanded(True))

    @property
    def is_expanded(self) -> bool:
        return self._workspace.view.tab in self._expanded_tabs

    def toggle_expanded(self) -> None:
        self.set_expanded(not self.is_expanded)

    def set_expanded(self, is_expanded: bool) -> None:
        """Fold or unfold the inspector in the current tab."""
        (self._expanded_tabs.add if is_expanded else self._expanded_tabs.discard)(self._workspace.view.tab)
        self._workspace.notify_changed()

    def _show_network(self) -> None:
        self._workspace.set_view(selected=NO_NODE)
        self.set_expanded(True)

    def refresh_content(self) -> None:
        workspace = self._workspace
        node = workspace.view.selected
        title = "The network" if node == NO_NODE else " ".join(workspace.project.network.names[int(node)].split())
        title_width = round(_TITLE_WIDTH * workspace.ui_scale)
        title = self.toggle_button.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, title_width)
        self.toggle_button.setText(f"{'▾' if self.is_expanded else '▸'}  {escape_mnemonics(title)}")
        self._network_link.setVisible(node != NO_NODE)
        self._network_view.setVisible(node == NO_NODE)
        self._node_view.setVisible(node != NO_NODE)
        if node != self._displayed_node:
            self._displayed_node = node
            self._scroll_area.verticalScrollBar().setValue(0)
        if self._scroll_area.isHidden() == self.is_expanded:
            self._scroll_area.setVisible(self.is_expanded)
            self.fold_changed.emit()
