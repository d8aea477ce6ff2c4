"""Text over the canvas: the heading, a usage hint, and a note of what is not drawn."""

import re

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from desktop_app.gui.widgets.message_format import format_shortcuts
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING
from desktop_app.render.painters.captions import HEADING_HEIGHT, compute_heading_boxes, paint_heading
from desktop_app.render.painters.primitives import fill_rounded_rect
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.frame import Frame
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.viewport.projection import Projection

FOOTER_HEIGHT = 26.0
_MARGIN = 18.0
_NOTE_WIDTH = 360
_MIN_NODES_FOR_FOCUS_HINT = 300
_DRAW_MODE_HINT = "Click to add a member · drag between two to tie them · Shift-drag moves · Esc ends"
_MAP_HINT = "Zoom in to open a community · click one to select it"


def choose_hint(frame: Frame, projection: Projection | None, is_draw_mode: bool, is_showing_region: bool) -> str:
    """Return the usage hint for the canvas's current mode."""
    if is_draw_mode:
        return _DRAW_MODE_HINT
    if frame.subgraph.ego_network is not None:
        return "Rings show distance in ties · Esc returns to the whole network"
    if is_showing_region:
        return "Zoomed to the affected members · Esc returns to the whole network"
    if projection is not None and projection.is_map:
        return _MAP_HINT
    if frame.selected_node >= 0 and frame.subgraph.network.size >= _MIN_NODES_FOR_FOCUS_HINT:
        return "Double-click a member, or press F, to see their ego network"
    return format_shortcuts(frame.caption.hint)


def _compute_heading_rect(camera: Camera) -> QRectF:
    return QRectF(_MARGIN, 12, camera.width - 2 * _MARGIN, HEADING_HEIGHT)


def compute_reserved_boxes(frame: Frame, camera: Camera) -> FloatArray:
    """Return the text areas that node labels must avoid, shape (n, 4): centre and half size in pixels."""
    # The box of the status must not depend on the round.
    status = max("Round 100", re.sub(r"\d+", "100", frame.caption.status), key=len)
    boxes = compute_heading_boxes(_compute_heading_rect(camera), frame.title, frame.subtitle, status)
    boxes.append(QRectF(0, camera.height - FOOTER_HEIGHT - 4, camera.width, FOOTER_HEIGHT + 4))
    if frame.subgraph.network.size >= MIN_NODES_FOR_SIZING:
        boxes.append(QRectF(camera.width - _NOTE_WIDTH, camera.height - 56, _NOTE_WIDTH, 30))
    return np.array([(*box.center().toTuple(), box.width() / 2, box.height() / 2) for box in boxes])


def paint_overlay_text(
    painter: QPainter, frame: Frame, camera: Camera, hint: str, omission_text: str, bar_width: float
) -> None:
    """Paint the heading and the footer lines.

    The footer is centred, or right-aligned if the encoding bar is visible (`bar_width` > 0). It
    is above the bar if it does not fit beside it.
    """
    theme = frame.theme
    box = _compute_heading_rect(camera)
    heading_texts = (frame.title, frame.subtitle, frame.caption.status)
    for background_box in compute_heading_boxes(box, *heading_texts):
        fill_rounded_rect(painter, background_box, theme.canvas, 6, 0.85)
    paint_heading(painter, box, theme, *heading_texts)
    lines = [(hint, TextStyle(12), theme.accent), (omission_text, TextStyle(11), theme.muted)]
    y = camera.height - 16
    for text, style, colour in (line_spec for line_spec in lines if line_spec[0]):
        if bar_width and style.measure_width(text) > box.width() - bar_width:
            y = min(y, camera.height - FOOTER_HEIGHT - 19)
        text = style.elide_text(text, box.width())
        half_width = style.measure_width(text) / 2 + 8
        x = box.right() + 8 - half_width if bar_width else camera.width / 2
        fill_rounded_rect(painter, QRectF(x - half_width, y - 9, 2 * half_width, 18), theme.canvas, 9, 0.85)
        style.draw_text(painter, text, x, y, colour, 0.5)
        y -= 19
