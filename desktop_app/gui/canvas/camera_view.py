"""The base class of the canvas: a pyqtgraph ViewBox, and the camera that fits, follows, pans and zooms."""

from dataclasses import replace
from enum import Enum, auto
from typing import override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from desktop_app.gui.canvas.animation import Animation
from desktop_app.gui.canvas.encoding_bar import EncodingBar
from desktop_app.gui.canvas.layers import LayerRenderer
from desktop_app.gui.canvas.overlay_text import FOOTER_HEIGHT, compute_reserved_boxes
from desktop_app.gui.state.workspace import Workspace
from desktop_app.model.core.arrays import IndexArray, memoise_weakly
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING
from desktop_app.model.layout.positions import Layout
from desktop_app.project.view import NodeSelection
from desktop_app.render.painters.captions import HEADING_HEIGHT
from desktop_app.scene.frame.frame import Frame, collect_regions
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.region import CLOSE_UP_SPACING_PIXELS, fit_regions
from desktop_app.scene.geometry.tiling import Tiling, compute_tiling

_ZOOM_PER_WHEEL_STEP = 1.35
_NO_NODES = np.empty(0, np.int64)


class _CameraMode(Enum):
    """What positions the camera: the whole network, the region that a click affects, or the user."""

    OVERVIEW = auto()
    REGION = auto()
    MANUAL = auto()


@memoise_weakly
def _has_empty_corners(layout: Layout) -> bool:
    """Return whether the left corners of `layout`, where the heading and the controls are, hold almost no node."""
    left, top, right, bottom = layout.bounds
    x, y = layout.xy[:: len(layout.xy) // 5_000 + 1].T
    in_corner = (x < left + 0.3 * (right - left)) & (np.minimum(y - top, bottom - y) < 0.06 * (bottom - top))
    return len(layout.xy) >= MIN_NODES_FOR_SIZING and bool(in_corner.mean() < 0.001)


class CameraView(pg.GraphicsView):
    """Shows the `layers` of `frame` through a camera, and converts between widget and layout coordinates."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(background=None)
        self._workspace = workspace
        self.layers = LayerRenderer(self, workspace.jobs)
        self.frame: Frame | None = None
        self.encoding_bar = EncodingBar(workspace, self)
        self._isolated: NodeSelection | None = None
        self._camera = Camera(0, 0, 1, 1, 1)
        self._tiling = Tiling((1, 1), (1, 1))
        self._camera_mode = _CameraMode.OVERVIEW
        self._followed_seed_nodes: IndexArray = _NO_NODES
        self._camera_animation = Animation(self)
        self._view_box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.setCentralItem(self._view_box)
        self._view_box.disableAutoRange()
        self._view_box.setFlag(self._view_box.GraphicsItemFlag.ItemClipsChildrenToShape, False)
        self._view_box.sigRangeChangedManually.connect(self._on_manual_range_change)

    @property
    def camera(self) -> Camera:
        return self._camera

    @property
    def is_showing_region(self) -> bool:
        """Whether the camera has zoomed, by itself, to the region that a click affects."""
        return self._camera_mode is _CameraMode.REGION

    @property
    def _has_region(self) -> bool:
        return self.frame is not None and bool(collect_regions(self.frame.panels))

    @property
    def _region_seed_nodes(self) -> IndexArray:
        """The seed nodes of the last panel's region: the project's, or the node selected in “Who matters”."""
        regions = collect_regions(self.frame.panels) if self.frame else []
        return regions[-1].seed_nodes if regions else _NO_NODES

    @property
    def _has_new_region(self) -> bool:
        """Whether the frame has a region, of other seed nodes than the camera last followed."""
        return self._has_region and not np.array_equal(self._region_seed_nodes, self._followed_seed_nodes)

    def _set_camera_mode(self, mode: _CameraMode) -> None:
        self._camera_animation.stop_animation()
        self._camera_mode = mode

    def _enable_auto_fit(self) -> None:
        self._set_camera_mode(_CameraMode.OVERVIEW)

    def disable_auto_fit(self) -> None:
        """Leave the camera to the user: it stops refitting when nodes move, and following clicks."""
        self._set_camera_mode(_CameraMode.MANUAL)

    def fit_network(self) -> None:
        """Return to the overview, with an animation if the camera left it by itself."""
        if self.is_showing_region:
            self._animate_camera(self._compute_overview_camera(), _CameraMode.OVERVIEW)
        else:
            self._set_camera_mode(_CameraMode.OVERVIEW)
            self._move_camera(self._camera)

    def _follow_region(self) -> None:
        """Zoom to the frame's affected region if it is small, or else out. A camera that the user moved stays."""
        assert self.frame is not None
        self._followed_seed_nodes = self._region_seed_nodes
        if self._camera_mode is _CameraMode.MANUAL:
            return
        overview = self._compute_overview_camera()
        # The second click of a double-click must find the node where the first did.
        delay_seconds = QApplication.doubleClickInterval() / 1000
        if close_up := fit_regions(self.frame.subgraph, collect_regions(self.frame.panels), overview):
            self._animate_camera(close_up, _CameraMode.REGION, delay_seconds)
        elif self.is_showing_region:
            self._animate_camera(overview, _CameraMode.OVERVIEW, delay_seconds)

    def _animate_camera(self, target: Camera, mode: _CameraMode, delay_seconds: float = 0) -> None:
        """Enter `mode`, and move the camera to `target` after `delay_seconds`."""
        start = self._camera
        self._camera_mode = mode
        self._camera_animation.start_animation(
            lambda fraction: self._move_camera(start.interpolate_towards(target, fraction)), delay_seconds
        )

    def zoom_by(self, factor: float) -> None:
        self.disable_auto_fit()
        self._move_camera(replace(self._camera, scale=self._camera.scale * factor))

    def scroll_to_node(self, node: int, close_up: bool = False) -> None:
        """Centre on `node` if it is off screen or near the border. `close_up` also enforces a minimum zoom."""
        self._workspace.flush_changes()
        if self.frame is None or np.isnan(xy := self.frame.subgraph.get_positions([node])).any():
            return
        if self.is_showing_region and self._camera_animation.is_running and node in self._region_seed_nodes:
            return
        camera = self._camera
        (x, y) = self._camera.to_screen(xy)[0]
        min_scale = CLOSE_UP_SPACING_PIXELS / self.frame.subgraph.layout.spacing if close_up else 0
        scale = max(camera.scale, min_scale)
        if scale > camera.scale or not (20 < x < camera.width - 20 and 20 < y < camera.height - 20):
            self.disable_auto_fit()
            self._move_camera(replace(camera, x=float(xy[0, 0]), y=float(xy[0, 1]), scale=scale))

    def zoom_to_nodes(self, nodes: IndexArray) -> None:
        if self.frame is not None:
            subgraph_indices = self.frame.subgraph.to_local_indices(nodes)
            self.disable_auto_fit()
            self._move_camera(self._compute_fit_camera(subgraph_indices[subgraph_indices >= 0]))

    def _compute_overview_camera(self) -> Camera:
        assert self.frame is not None
        return self._compute_fit_camera(self.frame.subgraph.visible_indices if self._isolated else None)

    def _compute_fit_camera(self, subgraph_indices: IndexArray | None) -> Camera:
        """Return the camera that fits `subgraph_indices`, or the whole subgraph if that is None."""
        assert self.frame is not None
        subgraph = self.frame.subgraph
        layout = subgraph.overview_layout if subgraph_indices is None else subgraph.layout
        width, height = self._tiling.cell_size
        # With a count of off-net numbers, the subtitle reaches past the corner.
        is_heading_short = not len(self._workspace.project.non_customers)
        is_oval = is_heading_short and subgraph.ego_network is None and _has_empty_corners(subgraph.overview_layout)
        top_margin = 14 if is_oval else HEADING_HEIGHT
        bottom_margin = FOOTER_HEIGHT + 14 if subgraph.ego_network else FOOTER_HEIGHT - 6
        if not self.encoding_bar.isHidden():
            bottom_margin = max(bottom_margin, FOOTER_HEIGHT)
        if self._tiling.has_multiple_cells:
            top_margin = bottom_margin = 0
        return Camera.fit_layout(layout, width, height, top_margin, bottom_margin, subgraph_indices)

    def _update_camera(self, camera: Camera) -> None:
        """Adopt `camera` with its scale clamped, or the fitting camera in the overview mode.

        Also updates the tiling, the ViewBox's range and the boxes that labels must avoid.
        """
        ui_scale = self._workspace.ui_scale
        size = self.viewport().width() / ui_scale, self.viewport().height() / ui_scale
        self._tiling = Tiling(size, size)
        if (frame := self.frame) is not None:
            layout = frame.subgraph.overview_layout
            self._tiling = compute_tiling(len(frame.panels), layout, *size, HEADING_HEIGHT + 12, FOOTER_HEIGHT + 4)
            fit_camera = self._compute_overview_camera()
            max_scale = max(2_000 / layout.spacing, fit_camera.scale)
            scale = min(max(camera.scale, fit_camera.scale / 8), max_scale)
            is_fitted = self._camera_mode is _CameraMode.OVERVIEW and not self._camera_animation.is_running
            camera = fit_camera if is_fitted else replace(camera, scale=scale)
        width, height = self._tiling.cell_size
        self._camera = replace(camera, width=width, height=height, pixel_ratio=self.devicePixelRatioF() * ui_scale)
        viewport_camera = self._tiling.to_total_camera(self._camera)
        self._view_box.setRange(
            QRectF(*(QPointF(*viewport_camera.to_layout(*corner)) for corner in ((0, 0), size))), padding=0
        )
        is_single_panel = not self._tiling.has_multiple_cells
        self.layers.reserved_boxes = (
            compute_reserved_boxes(frame, self._camera) if frame and is_single_panel else np.empty((0, 4))
        )

    def _move_camera(self, camera: Camera) -> None:
        self._update_camera(camera)
        self.layers.set_camera(self._camera, self._tiling)
        self.viewport().update()

    def _on_manual_range_change(self) -> None:
        """Derive the camera from the ViewBox's range after the user pans or zooms it."""
        visible_rect = self._view_box.viewRect()
        self.disable_auto_fit()
        viewport_camera = self._tiling.to_total_camera(self._camera)
        x, y = visible_rect.center().x(), visible_rect.center().y()
        self._move_camera(
            self._tiling.to_cell_camera(
                replace(viewport_camera, x=x, y=y, scale=viewport_camera.height / visible_rect.height())
            )
        )

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom every panel about the layout point under the pointer."""
        x, y = self.to_layout_point(event.position())
        camera = self._camera
        self.disable_auto_fit()
        self._update_camera(
            replace(camera, scale=camera.scale * _ZOOM_PER_WHEEL_STEP ** (event.angleDelta().y() / 120))
        )
        scale_ratio = camera.scale / self._camera.scale
        self._move_camera(replace(self._camera, x=x + (camera.x - x) * scale_ratio, y=y + (camera.y - y) * scale_ratio))

    @override
    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None and self.frame is not None:
            self.encoding_bar.fit_into_canvas(self.width(), self.height())
            self._move_camera(self._camera)

    def to_layout_point(self, position: QPointF) -> tuple[float, float]:
        """Convert the widget `position`, in any panel, to layout coordinates."""
        ui_scale = self._workspace.ui_scale
        return self._camera.to_layout(
            *self._tiling.to_cell_coordinates(position.x() / ui_scale, position.y() / ui_scale)
        )

    def get_node_position(self, node: int, panel_index: int = 0) -> QPointF:
        """Return the widget position of `node` in the panel `panel_index`."""
        assert self.frame is not None
        x, y = np.nan_to_num(self._camera.to_screen(self.frame.subgraph.get_positions([node]))[0]).tolist()
        return (QPointF(x, y) + QPointF(*self._tiling.origins[panel_index])) * self._workspace.ui_scale
