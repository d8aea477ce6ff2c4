"""Playback of the current presenter's rounds."""

import time

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_app.analysis.query_cache import QueryResult, Ready
from desktop_app.gui.state.workspace import Workspace
from desktop_app.project.view import LAST_ROUND

_SECONDS_PER_ROUND = 0.75


class RoundPlayer(QObject):
    """Play, pause and step through rounds.

    `phase` is the progress (0 to 1) of the message animation towards the next round.
    """

    phase_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.phase = 0.0
        self._last_tick_time = 0.0
        self._tab = workspace.view.tab
        self._timer = QTimer(self, interval=16)
        self._timer.timeout.connect(self._on_tick)
        workspace.project_opened.connect(self.pause_playback)

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    def play_from_start(self) -> None:
        self._workspace.set_view(round=0)
        self._start_playback()

    def _query_rounds(self) -> QueryResult[tuple[int, int]]:
        """Query the current round index and the last round index."""
        return self._workspace.run_query(lambda presenter: (presenter.current_round, presenter.count_rounds()))

    def toggle_playback(self) -> None:
        """Pause or resume playback; restart it if the last round is showing."""
        match self._query_rounds():
            case _ if self.is_playing:
                self.pause_playback()
            case Ready((round_index, last_round)) if round_index < last_round:
                self._start_playback()
            case Ready():
                self.play_from_start()

    def _start_playback(self) -> None:
        self.phase = 0.0
        self._last_tick_time = time.monotonic()
        self._tab = self._workspace.view.tab
        self._timer.start()
        self._workspace.notify_changed()

    def pause_playback(self) -> None:
        if self.is_playing:
            self._timer.stop()
            self.phase = 0.0
            self._workspace.notify_changed()

    def go_to_round(self, round_index: int) -> None:
        """Pause and show `round_index`, clamped to the valid range.

        The last round is stored as LAST_ROUND, so it stays the last when the round count changes.
        """
        self.pause_playback()
        match self._query_rounds():
            case Ready((_, last_round)):
                self._workspace.set_view(round=LAST_ROUND if round_index >= last_round else max(round_index, 0))

    def move_by_rounds(self, offset: int) -> None:
        match self._query_rounds():
            case Ready((round_index, _)):
                self.go_to_round(round_index + offset)

    def _on_tick(self) -> None:
        """Advance `phase` by the elapsed time, and the round when `phase` reaches 1.

        Playback stalls during any foreground job but the comparison, and pauses if the tab changes.
        """
        workspace = self._workspace
        previous_time = self._last_tick_time
        self._last_tick_time = time.monotonic()
        if workspace.view.tab != self._tab:
            return self.pause_playback()
        if any(job.name != "comparison" for job in workspace.jobs.foreground_jobs):
            return None
        outcome = self._query_rounds()
        if not isinstance(outcome, Ready):
            return self.pause_playback()
        round_index, last_round = outcome.value
        speed = workspace.query_or_default(1.0, lambda presenter: presenter.get_playback_speed())
        self.phase += (self._last_tick_time - previous_time) / _SECONDS_PER_ROUND * speed
        if round_index + min(self.phase, 1) >= last_round:
            self.go_to_round(last_round)
        elif self.phase >= 1:
            self.phase = 0.0
            workspace.set_view(round=round_index + 1)
        else:
            self.phase_changed.emit()
        return None
