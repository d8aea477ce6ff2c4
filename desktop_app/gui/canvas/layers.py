"""Cached images of the edge and node layers. Panning moves them; they are re-rendered when it ends."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QColor, QImage

from desktop_app.gui.canvas.animation import Animation
from desktop_app.gui.canvas.items import ImageLayerItem
from desktop_app.gui.state.jobs import Job, JobRunner
from desktop_app.model.core.arrays import FloatArray
from desktop_app.render.export.writers import open_painter
from desktop_app.render.painters.edges import paint_edges
from desktop_app.render.painters.nodes import arrange_text_labels
from desktop_app.render.painters.panels import FigurePanel, paint_panels, translate_to_panel
from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.frame.frame import Frame
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.subgraph import Subgraph
from desktop_app.scene.geometry.tiling import Tiling
from desktop_app.scene.style.theme import Theme
from desktop_app.scene.viewport.projection import Projection, project_subgraph
from desktop_app.scene.viewport.text_labels import TextLabel

_MAX_SIZE_FOR_SYNC_RENDER = 150
_DEBOUNCE_MS = 35
_EDGE_JOB_NAME = "edge layer"
_NODE_JOB_NAME = "node layer"


@dataclass(frozen=True)
class _EdgeLayerSpec:
    """All inputs of the edge layer, and so its cache key. There is one subgraph per panel."""

    subgraphs: tuple[Subgraph, ...]
    appearance: Appearance
    camera: Camera
    tiling: Tiling
    theme: Theme

    @classmethod
    def from_frame(cls, frame: Frame, camera: Camera, tiling: Tiling) -> _EdgeLayerSpec:
        subgraphs = tuple(panel.subgraph for panel in frame.panels)
        return cls(subgraphs, frame.appearance, camera, tiling, frame.theme)

    @property
    def is_small(self) -> bool:
        """Whether the node and edge counts are low enough to render on the GUI thread."""
        network = self.subgraphs[0].network
        return max(network.size, len(network.edges)) <= _MAX_SIZE_FOR_SYNC_RENDER

    def render_edges(self) -> _EdgeLayer:
        projection_by_subgraph = {
            subgraph: project_subgraph(subgraph, self.appearance, self.camera) for subgraph in set(self.subgraphs)
        }
        projections = [projection_by_subgraph[subgraph] for subgraph in self.subgraphs]
        image = QImage(*self.tiling.to_total_camera(self.camera).device_size, QImage.Format.Format_RGB32)
        image.fill(QColor(self.theme.canvas))
        with open_painter(image, self.camera.pixel_ratio) as painter:
            for corner, projection in zip(self.tiling.origins, projections, strict=True):
                with translate_to_panel(painter, corner, projection, self.tiling.has_multiple_cells):
                    paint_edges(painter, projection, self.theme)
        return _EdgeLayer(self, projections, image)


@dataclass(frozen=True, eq=False)
class _EdgeLayer:
    """The rendered edges of `spec`, with the projection of each panel."""

    spec: _EdgeLayerSpec
    projections: list[Projection]
    image: QImage


@dataclass(frozen=True, eq=False)
class _NodeLayerSpec:
    """All inputs of the node layer. Labels avoid `reserved_boxes`."""

    frame: Frame
    edge_layer: _EdgeLayer
    reserved_boxes: FloatArray

    @property
    def camera(self) -> Camera:
        return self.edge_layer.spec.tiling.to_total_camera(self.edge_layer.spec.camera)

    def render_nodes(self) -> _NodeLayer:
        tiling = self.edge_layer.spec.tiling
        cells = zip(self.frame.panels, self.edge_layer.projections, tiling.origins, strict=True)
        panels = [FigurePanel(*cell, tiling.has_multiple_cells) for cell in cells]
        image = QImage(*self.camera.device_size, QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(0)
        with open_painter(image, self.camera.pixel_ratio) as painter:
            paint_panels(panels, FigurePanel.paint_nodes, painter)
            paint_panels(panels, FigurePanel.paint_heading, painter)
        labels = [
            arrange_text_labels(panel.frame, panel.projection, panel.frame.highlight, self.reserved_boxes)
            for panel in panels
        ]
        return _NodeLayer(self, panels, labels, image)


@dataclass(frozen=True, eq=False)
class _NodeLayer:
    """The rendered nodes of `spec`, with the labels of each of `panels`."""

    spec: _NodeLayerSpec
    panels: list[FigurePanel]
    labels: list[list[TextLabel]]
    image: QImage


class LayerRenderer(QObject):
    """Render the edge and node layers, in jobs unless the network is small.

    Edges are rendered once per subgraph and camera, so a new round repaints only the nodes.
    `panels` are as last rendered through `camera`, with their `node_labels`. Labels avoid
    `reserved_boxes`, of shape (n, 4): centre and half size in pixels.
    """

    repainted = Signal()

    def __init__(self, parent: QObject, jobs: JobRunner) -> None:
        super().__init__(parent)
        self.panels: list[FigurePanel] = []
        self.node_labels: list[list[TextLabel]] = []
        self.camera: Camera | None = None
        self.reserved_boxes: FloatArray = np.empty((0, 4))
        self.animations: tuple[Animation, ...] = ()
        self.edge_item = ImageLayerItem()
        self.node_item = ImageLayerItem()
        self._jobs = jobs
        self._edge_layer: _EdgeLayer | None = None
        self._displayed_spec: _NodeLayerSpec | None = None
        self._frame: Frame | None = None
        self._requested_spec: _EdgeLayerSpec | None = None
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._update_edge_layer)

    @property
    def projection(self) -> Projection | None:
        return self.panels[0].projection if self.panels else None

    @property
    def is_rendered(self) -> bool:
        """Whether the layers show the last frame and camera that were requested."""
        return self._has_requested_edges and not self.is_rendering_nodes

    @property
    def is_rendering_nodes(self) -> bool:
        """Whether a job is rendering the node layer, and so will cause a repaint."""
        return _NODE_JOB_NAME in self._jobs.running

    @property
    def _has_requested_edges(self) -> bool:
        return (self._edge_layer and self._edge_layer.spec) == self._requested_spec

    @property
    def is_up_to_date(self) -> bool:
        """Whether the picture is final: rendered, and with no animation running."""
        return self.is_rendered and not any(animation.is_running for animation in self.animations)

    def rebase_images(self, camera: Camera) -> None:
        """Keep the stale images at their screen position, although the viewport's camera is now `camera`."""
        self._jobs.cancel_job(_NODE_JOB_NAME)
        self.camera = camera
        for item in (self.edge_item, self.node_item):
            item.set_camera(camera)
        self.repainted.emit()

    def clear_layers(self) -> None:
        self.camera = self._frame = self._requested_spec = self._edge_layer = self._displayed_spec = None
        self.panels = []
        self.node_labels = []
        self._jobs.cancel_job(_NODE_JOB_NAME)
        self._debounce_timer.stop()
        for item in (self.edge_item, self.node_item):
            item.set_image(QImage(), None)

    def show_frame(self, frame: Frame, camera: Camera, tiling: Tiling) -> None:
        """Display `frame`, re-rendering the edges only if their inputs have changed."""
        self._frame = frame
        self._requested_spec = _EdgeLayerSpec.from_frame(frame, camera, tiling)
        if not self._debounce_timer.isActive():
            self._update_edge_layer()
        self._update_node_layer()

    def set_camera(self, camera: Camera, tiling: Tiling) -> None:
        """Re-render for `camera`: immediately for a small network, otherwise once movement stops.

        A `tiling` for another number of panels belongs to a frame that `show_frame` is about to supply.
        """
        if self._frame is not None and len(tiling.origins) == len(self._frame.panels):
            self._requested_spec = _EdgeLayerSpec.from_frame(self._frame, camera, tiling)
            if self._requested_spec.is_small:
                self._update_edge_layer()
            else:
                self._jobs.cancel_job(_EDGE_JOB_NAME)
                self._debounce_timer.start()

    def _update_edge_layer(self) -> None:
        """Render the requested edge layer if it is stale, and then the nodes."""
        spec = self._requested_spec
        running_job = self._jobs.running.get(_EDGE_JOB_NAME)
        if running_job and running_job.key != spec:
            # Cancel even if the rendered layer is up to date: the stale job would overwrite it.
            self._jobs.cancel_job(_EDGE_JOB_NAME)
        if spec is None or self._has_requested_edges or (running_job and running_job.key == spec):
            return

        def on_success(edge_layer: _EdgeLayer) -> None:
            self._edge_layer = edge_layer
            self._update_node_layer()

        self._render_layer(_EDGE_JOB_NAME, spec, spec.render_edges, on_success, spec.is_small)

    def _update_node_layer(self) -> None:
        """Render the nodes of the frame if they are stale, unless the edge layer belongs to other subgraphs.

        A running job is left to finish, since cancelling it at every change would show nothing during a drag.
        """
        frame, edge_layer, displayed = self._frame, self._edge_layer, self._displayed_spec
        if frame is None or edge_layer is None or self.is_rendering_nodes:
            return
        is_displayed = displayed is not None and displayed.frame is frame and displayed.edge_layer is edge_layer
        if not is_displayed and tuple(panel.subgraph for panel in frame.panels) == edge_layer.spec.subgraphs:
            spec = _NodeLayerSpec(frame, edge_layer, self.reserved_boxes)
            self._render_layer(_NODE_JOB_NAME, spec, spec.render_nodes, self._show_layers, edge_layer.spec.is_small)

    def _render_layer[Layer](
        self,
        name: str,
        spec: Hashable,
        render: Callable[[], Layer],
        on_success: Callable[[Layer], None],
        is_small: bool,
    ) -> None:
        if is_small:
            on_success(render())
        else:
            job = Job(name, render, on_success, key=spec, is_silent=bool(self.panels), status_text="Drawing")
            self._jobs.wait_for_job(self._jobs.start_job(job))

    def _show_layers(self, node_layer: _NodeLayer) -> None:
        """Display `node_layer` over its edges, and start on any newer frame."""
        self._displayed_spec = spec = node_layer.spec
        self.panels, self.node_labels, self.camera = node_layer.panels, node_layer.labels, spec.camera
        self.edge_item.set_image(spec.edge_layer.image, spec.camera)
        self.edge_item.setOpacity(spec.frame.edge_opacity)
        self.node_item.set_image(node_layer.image, spec.camera)
        self.repainted.emit()
        self._update_node_layer()
