"""The timeline under the canvas: calls and churners by date, the playhead, window and cut-off."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from desktop_app.analysis.queries.evaluation import get_evaluation_design
from desktop_app.analysis.queries.forecast import get_timeline
from desktop_app.analysis.queries.playback import EventHistogram, get_event_histogram, get_playback, has_dated_events
from desktop_app.gui.state.player import RoundPlayer
from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import ShortcutOverrideFilter
from desktop_app.gui.widgets.controls import configure_input
from desktop_app.model.core.arrays import Array
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, format_timestamp
from desktop_app.project import edits
from desktop_app.project.view import TabId
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.style.theme import blend_colours
from desktop_app.scene.tabs.presenter import Presenter

PLAYHEAD = "now"
_HEIGHT, _LABEL_HEIGHT, _LEFT_MARGIN, _RIGHT_MARGIN, _HIT_TOLERANCE = 54, 17, 68, 14, 7
_HANDLE_PREFIXES = {PLAYHEAD: "", "since": "from ", "until": "until ", "cutoff": "cut-off "}
_MOVE_KEYS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
_CYCLE_KEYS = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}
_HELP_TEXT = "Drag to watch time pass, or drag a handle. ← and → move; ↑ and ↓ choose what."


@dataclass(frozen=True)
class _TimelineData:
    """The event histogram, and the timestamp of each handle by name."""

    histogram: EventHistogram
    handles: dict[str, float]


class TimelineStrip(QueryWidget[_TimelineData | None]):
    """A histogram of events with draggable handles.

    The playhead applies while it is dragged. The other handles cause recomputation, so they apply
    on release.
    """

    def __init__(self, workspace: Workspace, player: RoundPlayer) -> None:
        super().__init__(workspace)
        configure_input(self, "Timeline", _HELP_TEXT)
        ShortcutOverrideFilter(self, *_MOVE_KEYS, *_CYCLE_KEYS)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self._player = player
        self._data: _TimelineData | None = None
        self._active_handle = PLAYHEAD
        self._drag_timestamp: float | None = None

    def compute_result(self, presenter: Presenter) -> _TimelineData | None:
        analysis, view = presenter.analysis, presenter.view
        if not has_dated_events(analysis):
            return None
        timeline, histogram = get_timeline(analysis), get_event_histogram(analysis)
        playback = get_playback(analysis)
        handles = {PLAYHEAD: playback.get_start_time(presenter.current_round)} if view.in_time else {}
        if timeline.calls is not None:
            start, end = timeline.time_range
            handles |= {
                "since": start // SECONDS_PER_DAY * SECONDS_PER_DAY,
                "until": np.ceil(end / SECONDS_PER_DAY) * SECONDS_PER_DAY,
            }
        if view.tab == TabId.EVALUATE and get_evaluation_design(analysis) == "later":
            handles["cutoff"] = timeline.resolve_cutoff("")
            # A cut-off outside the records' time range keeps the default handle, so it can be reset.
            with suppress(InputError):
                handles["cutoff"] = timeline.resolve_cutoff(presenter.project.time.cutoff)
        return _TimelineData(histogram, handles)

    def show_result(self, result: _TimelineData | None) -> None:
        self._data = result
        self.setFixedHeight(round(_HEIGHT * self._workspace.ui_scale))
        self.update()

    def to_pixel_x(self, timestamp: float) -> float:
        assert self._data is not None
        return float(np.interp(timestamp, self._data.histogram.bin_edges[[0, -1]], self._x_range))

    @property
    def _x_range(self) -> tuple[float, float]:
        return _LEFT_MARGIN * self._workspace.ui_scale, self.width() - _RIGHT_MARGIN

    def _format_time(self, timestamp: float) -> str:
        assert self._data is not None
        return format_timestamp(timestamp) if self._data.histogram.time_unit == SECONDS_PER_DAY else f"{timestamp:g}"

    # Painting

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._workspace.theme
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.canvas))
            if self._data is None:
                return
            histogram = self._data.histogram
            rows = [
                ("calls", histogram.call_counts, theme.edge),
                ("churners", histogram.churner_counts, theme.bands[2][0]),
            ]
            visible_rows = [row for row in rows if row[1] is not None]
            row_height = (self.height() - _LABEL_HEIGHT * self._workspace.ui_scale) / len(visible_rows)
            for row_number, (name, counts, colour) in enumerate(visible_rows, 1):
                assert counts is not None
                self._text_style.draw_text(painter, name, 10, (row_number - 0.5) * row_height, theme.muted)
                self._paint_bars(painter, counts, colour, row_number * row_height, row_height - 3)
            self._paint_handles(painter, len(visible_rows) * row_height)

    @property
    def _text_style(self) -> TextStyle:
        return TextStyle(round(11 * self._workspace.ui_scale))

    def _paint_bars(self, painter: QPainter, counts: Array, colour: str, baseline_y: float, max_height: float) -> None:
        """Paint `counts` as bars above `baseline_y`, faded outside the time window."""
        assert self._data is not None
        bin_edges, handles = self._data.histogram.bin_edges, self._handles
        edge_xs = np.linspace(*self._x_range, len(bin_edges))
        is_in_window = (bin_edges[1:] > handles.get("since", 0)) & (bin_edges[:-1] < handles.get("until", np.inf))
        bar_heights = max_height * counts / max(counts.max(), 1)
        for in_window_pass, opacity in ((True, 0.75), (False, 0.18)):
            fill = QColor(blend_colours(self._workspace.theme.canvas, colour, opacity))
            for bin_index in np.flatnonzero((is_in_window == in_window_pass) & (bar_heights > 0)):
                width = max(edge_xs[bin_index + 1] - edge_xs[bin_index] - 1, 1)
                painter.fillRect(
                    QRectF(edge_xs[bin_index], baseline_y - bar_heights[bin_index], width, bar_heights[bin_index]), fill
                )

    @property
    def _handles(self) -> dict[str, float]:
        """The timestamp of each handle, including the uncommitted one of a drag."""
        handles = self._data.handles if self._data else {}
        return handles if self._drag_timestamp is None else handles | {self._active_handle: self._drag_timestamp}

    def _paint_handles(self, painter: QPainter, baseline_y: float) -> None:
        """Paint the handles and their date labels, omitting a label that would overlap an earlier one."""
        assert self._data is not None
        theme, style = self._workspace.theme, self._text_style
        handles, bin_edges = self._handles, self._data.histogram.bin_edges
        labels = [(_HANDLE_PREFIXES[name], handles[name], name) for name in (PLAYHEAD, "cutoff") if name in handles]
        for name, boundary in (("since", bin_edges[0]), ("until", bin_edges[-1] - self._data.histogram.time_unit)):
            labels.append((_HANDLE_PREFIXES[name], handles[name], name) if name in handles else ("", boundary, ""))
        label_boxes: list[QRectF] = []
        for prefix, timestamp, name in labels:
            is_highlighted = name == PLAYHEAD or (name == self._active_handle and self.hasFocus())
            colour = theme.accent if is_highlighted else theme.text if name else theme.muted
            x = self.to_pixel_x(timestamp)
            if name:
                painter.fillRect(QRectF(x - 1, 0, 2, baseline_y + 1), QColor(colour))
                painter.fillRect(QRectF(x - 3, baseline_y / 2 - 6, 6, 12), QColor(colour))
            text = prefix + self._format_time(timestamp)
            width = style.measure_width(text)
            box = QRectF(np.clip(x - width / 2, 10, self.width() - width - 6), 0, width + 8, 1)
            if not any(map(box.intersects, label_boxes)):
                label_boxes.append(box)
                style.draw_text(painter, text, box.left(), (baseline_y + self.height()) / 2, colour)

    # Input events

    def _find_handle(self, point: QPointF) -> str:
        """Return the name of the handle near `point`, or PLAYHEAD if there is none."""
        distances = {name: abs(self.to_pixel_x(timestamp) - point.x()) for name, timestamp in self._handles.items()}
        nearest = min(distances, key=distances.__getitem__, default=PLAYHEAD)
        return nearest if distances.get(nearest, np.inf) <= _HIT_TOLERANCE else PLAYHEAD

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._active_handle = self._find_handle(event.position())
        if self._active_handle == PLAYHEAD:
            self.mouseMoveEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._data is None:
            return
        if not event.buttons() & Qt.MouseButton.LeftButton:
            is_handle = self._find_handle(event.position()) != PLAYHEAD
            shapes = Qt.CursorShape
            self.setCursor(shapes.SizeHorCursor if is_handle else shapes.PointingHandCursor)
            return
        histogram = self._data.histogram
        timestamp = float(np.interp(event.position().x(), self._x_range, histogram.bin_edges[[0, -1]]))
        if self._active_handle == PLAYHEAD:
            self._move_playhead(timestamp)
        else:
            self._drag_timestamp = round(timestamp / histogram.time_unit) * histogram.time_unit
            self.update()

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag_timestamp is not None:
            self._commit_handle(self._drag_timestamp)
        self._drag_timestamp = None

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, handles = Qt.Key(event.key()), self._handles
        names = list(dict.fromkeys([PLAYHEAD, *handles]))
        self._active_handle = self._active_handle if self._active_handle in names else PLAYHEAD
        if self._data is None or key not in _MOVE_KEYS | _CYCLE_KEYS:
            event.ignore()
        elif key in _CYCLE_KEYS:
            self._active_handle = names[(names.index(self._active_handle) + _CYCLE_KEYS[key]) % len(names)]
            self.update()
        elif self._active_handle != PLAYHEAD:
            self._commit_handle(handles[self._active_handle] + _MOVE_KEYS[key] * self._data.histogram.time_unit)
        elif PLAYHEAD in handles:
            self._player.move_by_rounds(_MOVE_KEYS[key])
        else:
            self._move_playhead(self._data.histogram.bin_edges[0])

    def _move_playhead(self, timestamp: float) -> None:
        """Show the Spread tab's playback of the records at `timestamp`."""
        self._player.pause_playback()
        round_index = self._workspace.query_or_default(
            None, lambda presenter: get_playback(presenter.analysis).to_step(timestamp)
        )
        if round_index is not None:
            self._workspace.set_view(tab=TabId.SPREAD, in_time=True, round=round_index)

    def _commit_handle(self, timestamp: float) -> None:
        """Set the active handle's option (`since`, `until` or `cutoff`) to `timestamp`, as an edit."""
        setting: dict[str, Any] = {self._active_handle: self._format_time(timestamp)}
        transform = partial(edits.apply_settings, **setting)
        text = "Move the cut-off" if self._active_handle == "cutoff" else "Change the window of records"
        self._workspace.submit_edit(text, transform, is_slow=True)
