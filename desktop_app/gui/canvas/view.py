"""The canvas: the current frame as edge, node and overlay layers."""

from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from desktop_app.analysis.query_cache import Failed, Pending, Ready
from desktop_app.gui.canvas.animation import Animation, interpolate_frame, transfer_layout
from desktop_app.gui.canvas.camera_view import CameraView
from desktop_app.gui.canvas.items import LayerItem
from desktop_app.gui.canvas.overlay_text import choose_hint, paint_overlay_text
from desktop_app.gui.canvas.pointer import PointerOverlay
from desktop_app.gui.state.player import RoundPlayer
from desktop_app.gui.state.query_widgets import RefreshGuard
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.message_format import format_for_window
from desktop_app.project.state import Project
from desktop_app.render.painters.nodes import paint_text_labels
from desktop_app.render.painters.panels import paint_panel_messages, translate_to_panel
from desktop_app.scene.compose import compose_fallback_frame, compose_frame
from desktop_app.scene.encoding.legend import describe_omissions
from desktop_app.scene.frame.community_map import Disc
from desktop_app.scene.frame.frame import AnimatedMessages, Frame
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.tabs.presenter import Presenter

_MAX_ANIMATED_EDGES = 300_000


def _get_frame(presenter: Presenter) -> Frame:
    """Return the frame of `presenter`. It is memoised, because a new Frame makes the node layer render again."""
    if compose_frame not in presenter.query_results:
        presenter.query_results[compose_frame] = compose_frame(presenter)
    return presenter.query_results[compose_frame]


def _get_fit_key(frame: Frame) -> object:
    """Return a key whose change makes the camera fit the network again."""
    return frame.subgraph.ego_network, len(frame.panels)


class Canvas(CameraView):
    """The network view: it displays the current Frame and does hit testing."""

    def __init__(self, workspace: Workspace, player: RoundPlayer) -> None:
        super().__init__(workspace)
        self._player = player
        self.pointer = PointerOverlay(self)
        self._messages: list[AnimatedMessages | None] = []
        self._content_key: object = None
        self.error_text = ""
        self._displayed_project: Project | None = None
        self._layout_animation = Animation(self)
        self.layers.animations = (self._camera_animation, self._layout_animation)
        self._overlay = LayerItem(self._paint_overlay)
        for item in (self.layers.edge_item, self.layers.node_item, self._overlay):
            self._view_box.addItem(item, ignoreBounds=True)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setAcceptDrops(False)
        self.setMinimumSize(320, 200)
        self.setAccessibleName("Network")
        self.layers.repainted.connect(self._align_overlay)
        player.phase_changed.connect(self.viewport().update)
        self.pointer.changed.connect(self.viewport().update)
        workspace.project_opened.connect(self._reset_state)
        workspace.changed.connect(partial(RefreshGuard(workspace).refresh_if_stale, self.refresh_frame))

    # The frame

    def _reset_state(self) -> None:
        self.frame = None
        self.pointer.set_hovered_node(None)
        self._messages = []
        self._displayed_project = None
        self._layout_animation.stop_animation()
        self._enable_auto_fit()
        self.layers.clear_layers()

    def refresh_frame(self) -> None:
        """Query and display the current frame.

        While it is pending, the previous frame stays if it has the same content key. Otherwise, and
        on failure, the network is shown without results.
        """
        workspace = self._workspace
        previous_frame = self.frame
        project = workspace.project
        content_key = (workspace.content_key, project.network, workspace.theme)
        outcome = workspace.run_query(_get_frame)
        self.error_text = format_for_window(outcome.error.template) if isinstance(outcome, Failed) else ""
        match outcome:
            case Ready(frame):
                self.frame = frame
                self._content_key = content_key
            # Keep the stale frame only if the tab, network and theme are unchanged.
            case Pending() if previous_frame and self._content_key == content_key:
                pass
            case _:
                self.frame = workspace.query_or_default(None, compose_fallback_frame)
        assert self.frame is not None
        self._messages = []
        if self._player.is_playing:
            self._messages = workspace.query_or_default(
                self._messages, lambda presenter: presenter.build_pane_messages()
            )
        if previous_frame is None or _get_fit_key(previous_frame) != _get_fit_key(self.frame):
            self._enable_auto_fit()
        if isinstance(outcome, Ready) and workspace.view.isolated is not self._isolated:
            self._isolated = workspace.view.isolated
            self._enable_auto_fit()
        self._refresh_encoding_bar()
        self.setAccessibleDescription(f"{self.frame.subtitle}. {self.frame.caption.status}")
        if previous_frame is not None and previous_frame.subgraph.layout is not self.frame.subgraph.layout:
            self._layout_animation.stop_animation()
        previous_camera = self._camera
        self._update_camera(self._camera)
        if isinstance(outcome, Ready):
            previous_project, self._displayed_project = self._displayed_project, project
            if previous_frame is None or previous_project is None:
                self._follow_region()
            elif project.layout_options != previous_project.layout_options:
                self._animate_layout(previous_frame, previous_camera)
            elif not np.array_equal(project.seed_nodes, previous_project.seed_nodes) or self._has_new_region:
                self._follow_region()
        if self.is_showing_region and isinstance(outcome, Ready) and not self._has_region:
            self.fit_network()
        if not self._layout_animation.is_running:
            self.layers.show_frame(self.frame, self._camera, self._tiling)
        if not self.layers.is_rendering_nodes:
            self.viewport().update()

    def _refresh_encoding_bar(self) -> None:
        self.encoding_bar.refresh_content()
        self.encoding_bar.fit_into_canvas(self.width(), self.height())

    def _animate_layout(self, previous_frame: Frame, previous_camera: Camera) -> None:
        """Fit the new layout, and move each node there from its screen position in `previous_frame`."""
        assert self.frame is not None
        previous, subgraph = previous_frame.subgraph, self.frame.subgraph
        if previous.layout is subgraph.layout:
            return
        self._enable_auto_fit()
        self._update_camera(self._camera)
        if previous.network is not subgraph.network or len(subgraph.network.edges) > _MAX_ANIMATED_EDGES:
            return
        start_layout = transfer_layout(previous.layout, previous_camera, self._camera)
        self.layers.rebase_images(self._tiling.to_total_camera(self._camera))

        def show_step(fraction: float) -> None:
            assert self.frame is not None
            if fraction == 1:
                self.layers.show_frame(self.frame, self._camera, self._tiling)
            elif self.layers.is_rendered:
                self.layers.show_frame(
                    interpolate_frame(start_layout, self.frame, fraction), self._camera, self._tiling
                )

        self._layout_animation.start_animation(show_step)

    # Hit testing

    def _to_projection_point(self, position: QPointF) -> list[float]:
        """Convert the widget `position` to pixels of the last rendered projection."""
        assert self.layers.projection is not None
        return self.layers.projection.camera.to_screen(np.array([self.to_layout_point(position)]))[0].tolist()

    @property
    def _is_projection_current(self) -> bool:
        """Whether the frame and the rendered projection match the project's network."""
        projection = self.layers.projection
        node_count = self._workspace.project.network.size
        if self.frame is None or projection is None or len(self.frame.markers.style_indices) != node_count:
            return False
        return projection.subgraph.network is self.frame.subgraph.network

    def find_node_at(self, position: QPointF) -> int | None:
        if not self._is_projection_current or self.frame is None or self.layers.projection is None:
            return None
        x, y = self._to_projection_point(position)
        return self.layers.projection.find_node_at(x, y, self.frame.markers.priority_nodes)

    def find_disc_at(self, position: QPointF) -> Disc | None:
        if not self._is_projection_current or (projection := self.layers.projection) is None:
            return None
        return projection.find_disc_at(*self._to_projection_point(position))

    def find_edge_at(self, position: QPointF) -> tuple[int, int] | None:
        """Return the two node indices of the edge at the widget `position`, or None."""
        if not self._is_projection_current or (projection := self.layers.projection) is None:
            return None
        if (edge := projection.edges.find_edge_at(*self._to_projection_point(position))) is None:
            return None
        edges = projection.subgraph.network.edges
        source, target = projection.subgraph.to_nodes(np.array([edges.sources[edge], edges.targets[edge]]))
        return int(source), int(target)

    # Painting

    @override
    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.fillRect(exposed, QColor(self._workspace.theme.canvas))

    @override
    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        if self.frame is not None:
            painter.scale(self._workspace.ui_scale, self._workspace.ui_scale)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            projection = self.layers.projection
            hint = self.error_text or choose_hint(
                self.frame, projection, self._workspace.is_draw_mode, self.is_showing_region
            )
            omission_text = describe_omissions(self.frame, projection) if projection else ""
            bar_width = self.encoding_bar.width() / self._workspace.ui_scale * self.encoding_bar.isVisible()
            paint_overlay_text(
                painter, self.frame, self._tiling.to_total_camera(self._camera), hint, omission_text, bar_width
            )

    def _align_overlay(self) -> None:
        self._overlay.set_camera(self.layers.camera)

    def _paint_overlay(self, painter: QPainter) -> None:
        """Paint the animated messages, pointer feedback and node labels of each panel."""
        if not self._is_projection_current:
            return
        layers = self.layers
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._player.phase:
            paint_panel_messages(layers.panels, self._messages, self._player.phase, painter)
        for panel, node_labels in zip(layers.panels, layers.node_labels, strict=True):
            with translate_to_panel(painter, panel.origin, panel.projection, panel.is_clipped):
                self.pointer.paint_feedback(painter, panel.frame, panel.projection, layers.reserved_boxes)
                if not self.pointer.is_dimming:
                    paint_text_labels(painter, panel.frame, panel.projection, node_labels)
