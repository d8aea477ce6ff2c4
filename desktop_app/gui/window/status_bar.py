"""The status bar: transient messages and job progress."""

import time

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import create_button, create_label, create_row, format_tooltip

_PROGRESS_DELAY_SECONDS = 0.25
_MESSAGE_TIMEOUT_MS = 15_000


class StatusBar(QStatusBar):
    """The latest status message, and the progress of foreground jobs with Cancel and Resume."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self.message_label = create_label("", "muted", wrap=False)
        self.job_label = create_label("", "muted", wrap=False)
        self.message_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.message_label.setIndent(14)
        self._progress_bar = QProgressBar(textVisible=False, maximum=100)
        self._progress_bar.setFixedWidth(160)
        self._progress_bar.setAccessibleName("Progress")
        self.cancel_button = create_button("Cancel", self._cancel_jobs)
        self.resume_button = create_button("Resume", self._resume_queries, "Work out what was cancelled.")
        self._progress_row = create_row(self.job_label, self._progress_bar, self.cancel_button)
        self.addWidget(self.message_label, 1)
        self.addPermanentWidget(self._progress_row)
        self.addPermanentWidget(self.resume_button)
        self.setMinimumHeight(27)
        self._poll_timer = QTimer(self, interval=100)
        self._poll_timer.timeout.connect(self._show_progress)
        self._message_timer = QTimer(self, singleShot=True, interval=_MESSAGE_TIMEOUT_MS)
        self._message_timer.timeout.connect(self.message_label.clear)
        workspace.jobs.changed.connect(self._start_polling)
        workspace.changed.connect(self._show_progress)
        workspace.status_posted.connect(self._show_message)
        self._show_progress()

    def _show_message(self, text: str) -> None:
        available_width = self.message_label.width() - 2 * self.message_label.indent()
        self.message_label.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, available_width))
        self.message_label.setToolTip(format_tooltip(text))
        self._message_timer.start()

    def _cancel_jobs(self) -> None:
        self._show_message("Cancelled.")
        self._workspace.jobs.abort_foreground_jobs()
        self._show_progress()

    def _resume_queries(self) -> None:
        self.message_label.clear()
        self._workspace.resume_queries()

    def _start_polling(self) -> None:
        if not self._poll_timer.isActive():
            self._poll_timer.start()

    def _show_progress(self) -> None:
        """Show the oldest foreground job that has outlasted the delay; stop polling when none is running."""
        jobs = self._workspace.jobs.foreground_jobs
        slow_jobs = [job for job in jobs if time.monotonic() - job.start_time > _PROGRESS_DELAY_SECONDS]
        self._progress_row.setVisible(bool(slow_jobs))
        self.resume_button.setVisible(bool(self._workspace.cancelled_tasks))
        if slow_jobs:
            self.job_label.setText(f"{slow_jobs[0].status_text or 'Working'}…")
            self._progress_bar.setValue(max(round(100 * slow_jobs[0].progress), 3))
        if not jobs:
            self._poll_timer.stop()
