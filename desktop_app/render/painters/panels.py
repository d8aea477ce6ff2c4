"""Paint positioned network pictures, grouped into the named layers of a figure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from desktop_app.render.painters.edges import paint_edges, paint_messages
from desktop_app.render.painters.nodes import arrange_text_labels, paint_nodes, paint_text_labels
from desktop_app.render.painters.primitives import fill_rounded_rect, multiply_opacity, save_painter_state
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.encoding.legend import describe_omissions
from desktop_app.scene.frame.frame import AnimatedMessages, Frame
from desktop_app.scene.geometry.tiling import CELL_HEADING_HEIGHT
from desktop_app.scene.viewport.projection import Projection

type PaintLayer = Callable[[QPainter], object]


@dataclass(frozen=True, eq=False)
class FigurePanel:
    """One projected frame, with its top-left corner at `origin` in the figure."""

    frame: Frame
    projection: Projection
    origin: tuple[float, float]
    is_clipped: bool

    def paint_edges(self, painter: QPainter) -> None:
        with multiply_opacity(painter, self.frame.edge_opacity):
            paint_edges(painter, self.projection, self.frame.theme)

    def paint_nodes(self, painter: QPainter) -> None:
        paint_nodes(painter, self.frame, self.projection)

    def paint_text_labels(self, painter: QPainter) -> None:
        labels = arrange_text_labels(self.frame, self.projection, self.frame.highlight)
        paint_text_labels(painter, self.frame, self.projection, labels)

    def paint_heading(self, painter: QPainter) -> None:
        font = TextStyle(12, bold=True)
        text = font.elide_text(self.frame.heading, self.projection.camera.width)
        centre_x = self.projection.camera.width / 2
        painter.setClipping(False)
        font.draw_text(painter, text, centre_x, -CELL_HEADING_HEIGHT / 2, self.frame.theme.accent, align=0.5)

    def paint_notes(self, painter: QPainter) -> None:
        """Paint the heading, and the note on omitted nodes and edges at the bottom right."""
        theme = self.frame.theme
        font = TextStyle(11)
        width, height = self.projection.camera.width, self.projection.camera.height
        self.paint_heading(painter)
        if note := font.elide_text(describe_omissions(self.frame, self.projection), width):
            note_width = font.measure_width(note) + 6
            fill_rounded_rect(painter, QRectF(width - note_width, height - 14, note_width, 16), theme.canvas, 4, 0.8)
            font.draw_text(painter, note, width, height - 6, theme.muted, align=1)


@contextmanager
def translate_to_panel(
    painter: QPainter, origin: tuple[float, float], projection: Projection, is_clipped: bool
) -> Iterator[None]:
    """Translate `painter` to `origin`, clip it to the viewport if `is_clipped`, and restore on exit."""
    with save_painter_state(painter):
        painter.translate(*origin)
        if is_clipped:
            painter.setClipRect(QRectF(0, 0, projection.camera.width, projection.camera.height))
        yield


def paint_panels(panels: list[FigurePanel], paint: Callable[[FigurePanel, QPainter], None], painter: QPainter) -> None:
    """Call `paint` for each of `panels`, with `painter` in that panel's coordinates."""
    for panel in panels:
        with translate_to_panel(painter, panel.origin, panel.projection, panel.is_clipped):
            paint(panel, painter)


def paint_panel_messages(
    panels: list[FigurePanel], messages: list[AnimatedMessages | None], phase: float, painter: QPainter
) -> None:
    """Paint each panel's entry of `messages` at `phase` (0 to 1) of the animation."""
    for panel, panel_messages in zip(panels, messages, strict=False):
        if panel_messages is not None:
            with translate_to_panel(painter, panel.origin, panel.projection, panel.is_clipped):
                paint_messages(painter, panel_messages, panel.projection, phase)


def build_panel_layers(panels: list[FigurePanel]) -> dict[str, PaintLayer]:
    """Return the layers of `panels` from the bottom up, keyed by SVG layer id."""
    painters = {
        "ties": FigurePanel.paint_edges,
        "members": FigurePanel.paint_nodes,
        "names": FigurePanel.paint_text_labels,
        "notes": FigurePanel.paint_notes,
    }
    return {name: partial(paint_panels, panels, paint) for name, paint in painters.items()}
