"""Mouse and keyboard handling on the canvas. Unhandled events pan or zoom."""

from typing import override

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QInputEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip

from desktop_app.gui.canvas.view import Canvas
from desktop_app.gui.nodes.actions import NodeActions
from desktop_app.gui.state.edit_queue import NodeRef
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import show_tooltip
from desktop_app.project import edits
from desktop_app.project.view import NO_NODE, NodeSelection
from desktop_app.scene.encoding.legend import describe_composition
from desktop_app.scene.frame.community_map import Disc
from desktop_app.scene.geometry.lasso import build_lasso_polygon, find_nodes_in_polygon

_Key = Qt.Key
_Modifier = Qt.KeyboardModifier
_EventType = QEvent.Type
_DRAG_THRESHOLD_PIXELS = 4
_MIN_DRAGGABLE_RADIUS = 3.5
_ARROW_DIRECTIONS = {_Key.Key_Left: (-1, 0), _Key.Key_Right: (1, 0), _Key.Key_Up: (0, -1), _Key.Key_Down: (0, 1)}


class CanvasInputHandler(QObject):
    """An event filter for clicks, drags, hovering and keys. A handler returns True to consume its event."""

    def __init__(self, canvas: Canvas, workspace: Workspace, node_actions: NodeActions) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._workspace = workspace
        self._node_actions = node_actions
        self._press_position: QPointF | None = None
        self._pressed_node: NodeRef | None = None
        self._is_dragging = False
        self._hovered_disc: Disc | None = None
        self._revision_before_click = 0
        canvas.viewport().installEventFilter(self)
        canvas.installEventFilter(self)
        workspace.project_opened.connect(self._reset_gesture)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QInputEvent) and not self._is_dragging:
            self._workspace.flush_changes()
        if isinstance(event, QKeyEvent):
            return event.type() == _EventType.KeyPress and self._on_key_press(event)
        if isinstance(event, QContextMenuEvent):
            return self._on_context_menu(event)
        if isinstance(event, QMouseEvent) and watched is not self._canvas:
            if event.type() == _EventType.MouseMove:
                return self._on_mouse_move(event)
            if event.button() != Qt.MouseButton.LeftButton:
                return event.button() == Qt.MouseButton.RightButton
            handlers = {
                _EventType.MouseButtonPress: self._on_mouse_press,
                _EventType.MouseButtonRelease: self._on_mouse_release,
            }
            return handlers.get(event.type(), self._on_double_click)(event)
        if event.type() == _EventType.Leave:
            self._update_hover(None)
        # Consume ToolTip events: the default handler would hide the hover tooltip.
        return event.type() == _EventType.ToolTip and watched is not self._canvas

    def _reset_gesture(self) -> None:
        self._press_position = self._pressed_node = None
        self._canvas.pointer.clear_drag()
        self._is_dragging = False
        self._workspace.end_drag()

    def _on_mouse_press(self, event: QMouseEvent) -> bool:
        """Begin a node drag or, with Shift, a lasso. Any other press is left to pan."""
        self._reset_gesture()
        self._press_position = event.position()
        node = self._canvas.find_node_at(event.position())
        projection = self._canvas.layers.projection
        view = self._workspace.view
        is_lasso = event.modifiers() & _Modifier.ShiftModifier and not self._workspace.is_draw_mode
        # Below _MIN_DRAGGABLE_RADIUS nearly every press hits a node, so only selected nodes are dragged.
        if (
            projection
            and not is_lasso
            and node is not None
            and view.focus < 0
            and (projection.radius >= _MIN_DRAGGABLE_RADIUS or node == view.selected or self._is_in_selection(node))
        ):
            self._pressed_node = self._workspace.get_node_ref(node)
        elif event.modifiers() & _Modifier.ShiftModifier:
            self._canvas.pointer.lasso_points = [self._canvas.to_layout_point(event.position())]
        self._canvas.setFocus()
        return self._pressed_node is not None or bool(self._canvas.pointer.lasso_points)

    def _is_in_selection(self, node: int) -> bool:
        selection = self._workspace.view.selection
        return selection is not None and node in selection

    def _on_mouse_move(self, event: QMouseEvent) -> bool:
        """Update the hover state, or continue the lasso or node drag."""
        canvas = self._canvas
        position = event.position()
        if self._press_position is None:
            self._update_hover(event)
            return False
        self._is_dragging |= (position - self._press_position).manhattanLength() >= _DRAG_THRESHOLD_PIXELS
        if self._is_dragging:
            QToolTip.hideText()
            if canvas.pointer.lasso_points:
                canvas.pointer.lasso_points.append(canvas.to_layout_point(position))
                canvas.pointer.set_hovered_node(None)
            elif self._pressed_node is not None:
                self._drag_node(self._pressed_node, event)
            else:
                canvas.pointer.set_hovered_node(None)
        return self._pressed_node is not None or bool(canvas.pointer.lasso_points)

    def _drag_node(self, node_ref: NodeRef, event: QMouseEvent) -> None:
        """Move the node, with the selection if it is in it; in draw mode, extend a new edge instead."""
        workspace = self._workspace
        destination = self._canvas.to_layout_point(event.position())
        self._canvas.pointer.set_hovered_node(node := node_ref.resolve_index(workspace.project.network))
        if node is None:
            return
        self._canvas.disable_auto_fit()
        if workspace.is_draw_mode and not event.modifiers() & _Modifier.ShiftModifier:
            self._canvas.pointer.new_edge_end = destination
        elif self._is_in_selection(node):
            selection_ref = workspace.get_selection_ref()
            workspace.submit_edit(
                "Move members", edits.move_nodes, selection_ref, node_ref, destination, is_dragging=True
            )
        else:
            workspace.submit_edit("Move member", edits.move_node, node_ref, destination, is_dragging=True)

    def _on_mouse_release(self, event: QMouseEvent) -> bool:
        """Complete the gesture: a new edge, a click on a node, disc or the background, or a lasso."""
        canvas = self._canvas
        source_ref = self._pressed_node
        node = self._canvas.find_node_at(event.position())
        is_click = self._press_position is not None and not self._is_dragging
        is_drawing_edge = canvas.pointer.new_edge_end is not None
        lasso = canvas.pointer.lasso_points
        self._reset_gesture()
        canvas.pointer.set_hovered_node(node)
        target_ref = None if node is None else self._workspace.get_node_ref(node)
        if is_drawing_edge and source_ref and target_ref and target_ref != source_ref:
            self._node_actions.add_edge(source_ref, target_ref)
        elif is_click and node is not None:
            self._revision_before_click = self._workspace.revision
            self._activate_node(node, event.modifiers())
        elif is_click and self._workspace.is_draw_mode:
            canvas.disable_auto_fit()
            self._node_actions.add_node(canvas.to_layout_point(event.position()))
        elif is_click and (disc := canvas.find_disc_at(event.position())):
            self._node_actions.set_selection(NodeSelection(disc.nodes, self._format_disc_title(disc)))
        elif is_click:
            self._workspace.set_view(selected=NO_NODE, selection=self._workspace.view.isolated)
        elif len(lasso) > 1 and canvas.frame is not None:
            enclosed_nodes = find_nodes_in_polygon(canvas.frame.subgraph, build_lasso_polygon(lasso))
            self._node_actions.set_selection(NodeSelection(enclosed_nodes, "Inside the lasso"))
        return source_ref is not None or bool(lasso)

    def _on_double_click(self, event: QMouseEvent) -> bool:
        """Zoom to a community disc, or show the selected node's ego network (in draw mode, rename it)."""
        node = self._canvas.find_node_at(event.position())
        if node is None and (disc := self._canvas.find_disc_at(event.position())):
            self._node_actions.set_selection(None)
            self._canvas.zoom_to_nodes(disc.nodes)
            return True
        if node is None or node != self._workspace.view.selected or event.modifiers():
            return self._on_mouse_press(event)
        if self._workspace.is_draw_mode:
            self._node_actions.rename_node(self._workspace.get_node_ref(node))
        else:
            self._workspace.run_after_edits(self._undo_first_click)
            self._workspace.set_view(focus=node)
        return True

    def _undo_first_click(self) -> None:
        """Undo the edit made by the first click of a double-click, such as replacing the seed nodes."""
        if self._workspace.revision == self._revision_before_click + 1:
            self._workspace.undo_stack.undo()

    def _activate_node(self, node: int, modifiers: Qt.KeyboardModifier) -> None:
        """Select `node` and call the tab's click handler, except with Ctrl or Alt or in draw mode."""
        self._workspace.set_view(selected=node, selection=self._workspace.view.isolated)
        if self._workspace.is_draw_mode or modifiers & (_Modifier.ControlModifier | _Modifier.AltModifier):
            return
        if modifiers & _Modifier.ShiftModifier:
            self._node_actions.click_handler.on_shift_click(self._workspace.get_node_ref(node))
        else:
            self._node_actions.click_handler.on_click(self._workspace.get_node_ref(node))

    def _update_hover(self, event: QMouseEvent | None) -> None:
        """Update the highlight, cursor and tooltip. `event` is None when the pointer leaves the canvas."""
        canvas = self._canvas
        node = None if event is None else canvas.find_node_at(event.position())
        disc = canvas.find_disc_at(event.position()) if event and node is None else None
        if (node, disc) == (canvas.pointer.hovered_node, self._hovered_disc):
            return
        self._hovered_disc = disc
        canvas.pointer.set_hovered_node(node, is_highlighted=not self._workspace.is_draw_mode)
        text = self._format_node_tooltip(node) if node is not None else self._format_disc_tooltip(disc)
        canvas.viewport().setCursor(Qt.CursorShape.PointingHandCursor if text else Qt.CursorShape.ArrowCursor)
        show_tooltip(canvas.viewport(), event, text)

    def _format_disc_title(self, disc: Disc) -> str:
        assert self._canvas.frame is not None
        return (
            self._canvas.frame.get_community_name(disc.index)
            if disc.is_community
            else f"Subcommunity {disc.index + 1:,}"
        )

    def _format_disc_tooltip(self, disc: Disc | None) -> str:
        if disc is None or self._canvas.frame is None:
            return ""
        return f"{self._format_disc_title(disc)}\n{describe_composition(self._canvas.frame.markers, disc.nodes)}"

    def _format_node_tooltip(self, node: int) -> str:
        frame = self._canvas.frame
        assert frame is not None
        network = self._workspace.project.network
        name = network.names[node]
        lines = [name if name == network.ids[node] else f"{name} ({network.ids[node]})"]
        lines.append(self._workspace.query_or_default("", lambda presenter: presenter.format_tooltip(node)))
        if frame.markers.format_value(node):
            value = f"{frame.markers.format_annotation(node)} {frame.markers.format_value(node)}".strip()
            lines.append(f"{frame.markers.legend_title.split(' (')[0]}: {value}")
        return "\n".join(lines)

    def _on_context_menu(self, event: QContextMenuEvent) -> bool:
        """Open the context menu of the node, edge or background at the event's position."""
        canvas = self._canvas
        position = QPointF(event.pos())
        selected_node = self._workspace.view.selected
        if event.reason() == QContextMenuEvent.Reason.Keyboard and selected_node >= 0:
            position = canvas.get_node_position(selected_node)
        if (node := canvas.find_node_at(position)) is not None:
            canvas.pointer.set_hovered_node(node)
            self._workspace.set_view(selected=node)
            menu = self._node_actions.build_node_menu(node)
        elif endpoints := canvas.find_edge_at(position):
            menu = self._node_actions.build_edge_menu(*endpoints)
        else:
            menu = self._node_actions.build_background_menu(canvas.to_layout_point(position))
        QToolTip.hideText()
        menu.popup(canvas.viewport().mapToGlobal(position.toPoint()))
        return True

    def _on_key_press(self, event: QKeyEvent) -> bool:
        """Handle the arrow keys (select, or move with Shift), Enter and digits."""
        key = _Key(event.key())
        selected_node = self._workspace.view.selected
        if key in _ARROW_DIRECTIONS and event.modifiers() & _Modifier.ShiftModifier and selected_node >= 0:
            offset = QPointF(*_ARROW_DIRECTIONS[key]) * 8
            if self._workspace.view.focus < 0:
                destination = self._canvas.to_layout_point(self._canvas.get_node_position(selected_node) + offset)
                self._canvas.disable_auto_fit()
                self._workspace.submit_edit(
                    "Move member", edits.move_node, self._workspace.get_node_ref(selected_node), destination
                )
        elif key in _ARROW_DIRECTIONS:
            self._select_in_direction(_ARROW_DIRECTIONS[key])
        elif key in (_Key.Key_Return, _Key.Key_Enter) and selected_node >= 0:
            self._activate_node(selected_node, event.modifiers())
        elif event.text().isdecimal() and selected_node >= 0:
            self._node_actions.click_handler.on_digit_pressed(
                self._workspace.get_node_ref(selected_node), int(event.text())
            )
        else:
            return False
        return True

    def _select_in_direction(self, direction: tuple[int, int]) -> None:
        """Select the nearest visible node in `direction`, with lateral distance weighted double.

        If the selected node is absent from the subgraph, select the one nearest the centre of the
        view.
        """
        frame = self._canvas.frame
        camera = self._canvas.camera
        selected_node = self._workspace.view.selected
        if frame is None or not frame.subgraph.network.size:
            return
        subgraph = frame.subgraph
        origin = frame.subgraph.get_positions([max(selected_node, 0)])[0]
        has_no_origin = selected_node < 0 or np.isnan(origin[0])
        offsets = subgraph.layout.xy - np.array((camera.x, camera.y) if has_no_origin else origin, "f4")
        unit_vector = np.array(direction, "f4")
        forward_distance = offsets @ unit_vector
        lateral_distance = np.abs(offsets @ unit_vector[::-1])
        cost = np.where(has_no_origin | (forward_distance > 0), np.abs(forward_distance) + 2 * lateral_distance, np.inf)
        cost = cost if subgraph.visible_mask is None else np.where(subgraph.visible_mask, cost, np.inf)
        if cost.min() < np.inf:
            node = int(subgraph.to_nodes(np.array([cost.argmin()]))[0])
            self._workspace.set_view(selected=node)
            self._canvas.scroll_to_node(node)
