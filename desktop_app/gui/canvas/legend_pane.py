"""The legend under the canvas. Clicking an entry selects its nodes, or expands the list of categories."""

from typing import override

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QResizeEvent

from desktop_app.gui.canvas.view import Canvas
from desktop_app.gui.nodes.actions import NodeActions
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import BoundWidget, show_tooltip
from desktop_app.project.view import NodeSelection
from desktop_app.render.export.writers import open_painter
from desktop_app.render.painters.captions import Legend
from desktop_app.scene.encoding.legend import MAX_SHORT_LEGEND_CATEGORIES, collect_legend_entries
from desktop_app.scene.frame.frame import NodeMarkers
from desktop_app.scene.style.markers import LegendEntry

_MARGIN = 18.0
_COLUMN_WIDTH = 186.0
_MIN_NEIGHBOUR_WIDTH = 250.0
_MIN_WIDTH = 200.0
_ENTRY_HEIGHT = 20.0
_PADDING = QPointF(10, 7)
_COLLAPSE_ENTRY = LegendEntry("show fewer", is_link=True)


class LegendPane(BoundWidget):
    """The legend of the canvas's own frame, so that the two cannot disagree.

    Entries flow in lines if it `is_full_width`, and form columns otherwise.
    """

    def __init__(self, workspace: Workspace, node_actions: NodeActions, canvas: Canvas) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._node_actions = node_actions
        self._canvas = canvas
        self._display_state: object = None
        self.entries: list[LegendEntry] = []
        self.legend = Legend("", [], 1)
        self.is_beside_table = False
        self.is_full_width = False
        self.setAccessibleName("Legend")
        self.setMouseTracking(True)
        canvas.layers.repainted.connect(self.refresh_content)

    def refresh_content(self) -> None:
        frame = self._canvas.frame
        projection = self._canvas.layers.projection
        if frame is None or projection is None:
            return
        ui_scale = self._workspace.ui_scale
        self.entries = collect_legend_entries(frame.panels, projection)
        if frame.has_full_legend and sum(entry.category_count for entry in self.entries) > MAX_SHORT_LEGEND_CATEGORIES:
            self.entries.append(_COLLAPSE_ENTRY)
        geometry = (self.size(), self._canvas.width(), ui_scale, self.is_full_width, self.is_beside_table)
        display_state = (frame.markers.legend_title, self.entries, frame.theme, round(projection.radius), geometry)
        if display_state != self._display_state:
            self._display_state = display_state
            self._lay_out_legend(frame.markers.legend_title, ui_scale)
            has_link = any(entry.is_link for entry in self.entries)
            self.setFocusPolicy(Qt.FocusPolicy.TabFocus if has_link else Qt.FocusPolicy.NoFocus)
            self.setAccessibleDescription(", ".join(entry.text for entry in self.entries))
            self.update()

    def _lay_out_legend(self, title: str, ui_scale: float) -> None:
        """Rebuild the legend for the available space, and set the pane's size constraints."""
        if self.is_full_width:
            self.legend = Legend(title, self.entries, self.width() / ui_scale - _MARGIN)
            self.setMinimumWidth(0)
            self.setMaximumWidth(self.maximumHeight())
            self.setMinimumHeight(round((self.legend.height + 2 * _PADDING.y()) * ui_scale))
            return
        row_count = max(int(self.height() / ui_scale / _ENTRY_HEIGHT - 1.4), 1)
        column_count = max(-(-len(self.entries) // row_count), 1 if self.is_beside_table else 2)
        max_width = max(self._canvas.width() / ui_scale - _MIN_NEIGHBOUR_WIDTH, 1.6 * _COLUMN_WIDTH)
        width = min(max(column_count * _COLUMN_WIDTH, _MIN_WIDTH), max_width)
        self.legend = Legend(title, self.entries, width, column_count)
        self.setMinimumHeight(0)
        self.setFixedWidth(round((width + _PADDING.x()) * ui_scale))

    def _find_selectable_entry(self, event: QMouseEvent) -> LegendEntry | None:
        """Return the entry under the pointer if it is a link or represents nodes, otherwise None."""
        point = event.position() / self._workspace.ui_scale - _PADDING
        entry = self.legend.find_entry_at(point.x(), point.y())
        return entry if entry and (entry.is_link or self._find_markers(entry)) else None

    def _find_markers(self, entry: LegendEntry) -> NodeMarkers | None:
        """Return the node markers of the last panel that has `entry`, or None."""
        frames = reversed(self._canvas.frame.panels) if self._canvas.frame else ()
        return next((frame.markers for frame in frames if frame.count_visible_nodes(entry)), None)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        entry = self._find_selectable_entry(event)
        self.setCursor(Qt.CursorShape.PointingHandCursor if entry else Qt.CursorShape.ArrowCursor)
        text = f"Select “{entry.text}”" if entry else ""
        if entry and entry.is_link:
            text = "List only the largest" if entry == _COLLAPSE_ENTRY else "List more of them"
        show_tooltip(self, event, text)

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        entry = self._find_selectable_entry(event)
        if entry and entry.is_link:
            self._workspace.set_view(full_legend=entry != _COLLAPSE_ENTRY)
        elif entry and (markers := self._find_markers(entry)):
            title = f"{markers.legend_title.partition(' (')[0]}: {entry.text}"
            selection = self._workspace.view.selection
            is_already_selected = selection is not None and selection.title == title
            self._node_actions.set_selection(
                None if is_already_selected else NodeSelection(markers.find_entry_nodes(entry), title)
            )

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Expand or collapse the list of categories on Enter."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._workspace.set_view(full_legend=not self._workspace.view.full_legend)
        else:
            super().keyPressEvent(event)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh_content()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        frame = self._canvas.frame
        projection = self._canvas.layers.projection
        if frame is not None and projection is not None:
            with open_painter(self, self._workspace.ui_scale) as painter:
                self.legend.paint(painter, _PADDING.x(), _PADDING.y(), frame.theme, projection.radius)
