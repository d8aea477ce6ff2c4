"""Animated changes of the camera and of the layout."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, QTimer

from desktop_app.model.layout.positions import Layout
from desktop_app.scene.frame.frame import Frame, get_empty_text
from desktop_app.scene.geometry.camera import Camera

_DURATION_SECONDS = 0.55
_TICK_MS = 16


class Animation(QObject):
    """Calls a function on each timer tick with an eased fraction, which is 1 in the last call."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._on_tick: Callable[[float], None] | None = None
        self._start_time = 0.0
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._advance_fraction)

    @property
    def is_running(self) -> bool:
        return self._on_tick is not None

    def start_animation(self, on_tick: Callable[[float], None], delay_seconds: float = 0) -> None:
        """Replace any running animation by one that calls `on_tick`, starting after `delay_seconds`."""
        self._on_tick = on_tick
        self._start_time = time.monotonic() + delay_seconds
        self._timer.start()

    def stop_animation(self) -> None:
        self._on_tick = None
        self._timer.stop()

    def _advance_fraction(self) -> None:
        on_tick = self._on_tick
        fraction = min((time.monotonic() - self._start_time) / _DURATION_SECONDS, 1)
        if fraction == 1:
            self.stop_animation()
        if on_tick is not None and fraction >= 0:
            on_tick(fraction * fraction * (3 - 2 * fraction))


def transfer_layout(layout: Layout, camera: Camera, new_camera: Camera) -> Layout:
    """Return the layout that looks through `new_camera` as `layout` does through `camera`."""
    ratio = camera.scale / new_camera.scale
    xy = (layout.xy - (camera.x, camera.y)) * ratio + (new_camera.x, new_camera.y)
    return Layout(xy.astype(np.float32), layout.spacing * ratio)


def interpolate_frame(start_layout: Layout, frame: Frame, fraction: float) -> Frame:
    """Return `frame` with its nodes `fraction` of the way from `start_layout`, without names or the map."""
    end_layout = frame.subgraph.layout
    layout = Layout(
        start_layout.xy + np.float32(fraction) * (end_layout.xy - start_layout.xy),
        start_layout.spacing + fraction * (end_layout.spacing - start_layout.spacing),
    )
    first_panel, *other_panels = (
        replace(
            panel,
            subgraph=replace(panel.subgraph, layout=layout),
            appearance=replace(panel.appearance, community_map=None),
            markers=replace(panel.markers, categories=None),
            get_node_name=get_empty_text,
        )
        for panel in frame.panels
    )
    return replace(first_panel, extra_panels=tuple(other_panels))
