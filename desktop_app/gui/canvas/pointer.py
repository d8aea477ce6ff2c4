"""Pointer feedback on the canvas: the hover highlight, an edge being drawn, and the lasso."""

import numpy as np
from PySide6.QtCore import QLineF, QObject, QPointF, QRectF, QTimer, Signal
from PySide6.QtGui import QPainter, QPolygonF

from desktop_app.model.core.arrays import FloatArray
from desktop_app.render.painters.nodes import (
    DIMMED_OPACITY,
    arrange_text_labels,
    paint_halo,
    paint_highlight,
    paint_text_labels,
)
from desktop_app.render.painters.primitives import get_pen, to_qcolor
from desktop_app.scene.frame.frame import Frame
from desktop_app.scene.frame.highlight import highlight_neighbourhood
from desktop_app.scene.geometry.lasso import build_lasso_polygon
from desktop_app.scene.viewport.projection import Projection

# The delay prevents flicker while the pointer moves across nodes.
_DIM_DELAY_MS = 280


class PointerOverlay(QObject):
    """The state and painting of pointer feedback. Points are in layout coordinates.

    `hovered_node` is highlighted unless it has just been clicked or dragged.
    """

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.hovered_node: int | None = None
        self.is_highlighted = False
        self.new_edge_end: tuple[float, float] | None = None
        self.lasso_points: list[tuple[float, float]] = []
        self._dim_timer = QTimer(self, singleShot=True, interval=_DIM_DELAY_MS)
        self._dim_timer.timeout.connect(self.changed)

    @property
    def is_dimming(self) -> bool:
        """Whether the highlight has lasted long enough to dim the rest of the network."""
        return self.is_highlighted and not self._dim_timer.isActive()

    def set_hovered_node(self, node: int | None, is_highlighted: bool = False) -> None:
        was_dimming = self.is_dimming
        self.hovered_node = node
        self.is_highlighted = is_highlighted and node is not None
        if self.is_highlighted and not was_dimming:
            self._dim_timer.start()
        self.changed.emit()

    def clear_drag(self) -> None:
        self.new_edge_end = None
        self.lasso_points = []
        self.changed.emit()

    def paint_feedback(
        self, painter: QPainter, frame: Frame, projection: Projection, reserved_boxes: FloatArray
    ) -> None:
        """Paint the lasso, the hover highlight and any new edge. Labels avoid `reserved_boxes`."""
        theme = frame.theme
        camera = projection.camera
        if self.lasso_points:
            painter.setPen(get_pen(theme.accent, 1.5, dash=1))
            painter.setBrush(to_qcolor(theme.accent, 0.08))
            vertices = camera.to_screen(build_lasso_polygon(self.lasso_points)).tolist()
            painter.drawPolygon(QPolygonF([QPointF(*vertex) for vertex in vertices]))
        if self.hovered_node is None or self.hovered_node >= len(frame.markers.style_indices):
            return
        if self.is_highlighted and (
            highlight := highlight_neighbourhood(frame.subgraph, self.hovered_node, dims_others=True)
        ):
            if self.is_dimming:
                viewport_rect = QRectF(0, 0, camera.width, camera.height)
                painter.fillRect(viewport_rect, to_qcolor(theme.canvas, 1 - DIMMED_OPACITY))
            paint_highlight(painter, frame, projection, highlight)
            if self.is_dimming:
                paint_text_labels(
                    painter, frame, projection, arrange_text_labels(frame, projection, highlight, reserved_boxes)
                )
        paint_halo(painter, frame, projection, self.hovered_node, 0.45)
        if self.new_edge_end is not None:
            (start,) = projection.get_screen_points([self.hovered_node]).tolist()
            (end,) = camera.to_screen(np.array([self.new_edge_end])).tolist()
            painter.setPen(get_pen(theme.accent, 2, dash=1))
            painter.drawLine(QLineF(*start, *end))
