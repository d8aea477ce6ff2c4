"""Cancellable background jobs, whose callbacks run on the GUI thread."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from desktop_app.gui.state.scheduling import lower_worker_priority, worker_gate
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import Cancelled, observe_progress


def do_nothing(*_: Any) -> None:
    pass


@dataclass(eq=False)
class Job:
    """A `function` to run on a worker thread, with its callbacks and progress (0 to 1).

    `on_success` receives the result and `on_failure` an InputError. `on_abort` is called when the
    user cancels or on any other exception. `key` identifies the inputs, so that callers can avoid
    restarting the same work. A job that `is_silent` shows no progress. One that `is_critical`
    outlives the project and is waited for at exit.
    """

    name: str
    function: Callable[[], Any]
    on_success: Callable[[Any], None] = do_nothing
    on_failure: Callable[[InputError], None] | None = None
    on_abort: Callable[[], None] = do_nothing
    key: Hashable = None
    is_silent: bool = False
    is_critical: bool = False
    status_text: str = ""
    progress: float = 0.0
    is_cancelled: bool = False
    start_time: float = field(default_factory=time.monotonic)
    future: Future[Any] = field(default_factory=Future)

    def update_progress(self, fraction: float, text: str) -> None:
        """Record progress from the worker thread, or raise Cancelled if the job has been cancelled."""
        worker_gate.wait_until_open()
        if self.is_cancelled:
            raise Cancelled
        self.progress = fraction
        self.status_text = text or self.status_text


class JobRunner(QObject):
    """A thread pool of named jobs. A new job cancels a running one of the same name."""

    changed = Signal()
    alert_raised = Signal(str)
    _callback_posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.running: dict[str, Job] = {}
        self._executor = ThreadPoolExecutor(16, "job", lower_worker_priority)
        self.timeout_seconds = 0.0
        self._wait_deadline: float | None = None
        self._is_closed = False
        self._callback_posted.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)

    @property
    def foreground_jobs(self) -> list[Job]:
        """The running jobs that show progress and that the user can cancel."""
        return [job for job in self.running.values() if not job.is_silent]

    def start_job(self, job: Job) -> Job:
        """Submit and return `job`, cancelling any of the same name. Does nothing after `close_pool`."""
        if self._is_closed:
            return job
        self.cancel_job(job.name)
        self.running[job.name] = job
        job.future = self._executor.submit(self._run_job, job)
        job.future.add_done_callback(lambda _: self.post_callback(job, lambda: self._finish_job(job)))
        self.changed.emit()
        return job

    def post_callback(self, job: Job, callback: Callable[[], None]) -> None:
        """From a worker thread, queue `callback` on the GUI thread; drop it if `job` has ended by then."""
        if not self._is_closed:
            self._callback_posted.emit(lambda: callback() if self.running.get(job.name) is job else None)

    def wait_for_job(self, job: Job) -> bool:
        """Block the GUI thread until `job` ends and run its callbacks; return False on timeout.

        A fast job thus completes before the next repaint, which avoids flicker.
        """
        if (remaining_seconds := self.start_wait_period() - time.monotonic()) > 0:
            with worker_gate.set_open(True):
                wait([job.future], remaining_seconds)
        if not job.future.done():
            return False
        self._finish_job(job)
        return True

    def start_wait_period(self) -> float:
        """Return the deadline for `wait_for_job`: `timeout_seconds` after this event-loop iteration's first call."""
        if self._wait_deadline is None:
            self._wait_deadline = time.monotonic() + self.timeout_seconds
            QTimer.singleShot(0, self, self._reset_wait_deadline)
        return self._wait_deadline

    def cancel_job(self, name: str) -> None:
        """Cancel the job called `name`, if it is running, without calling any of its callbacks."""
        if job := self.running.pop(name, None):
            job.is_cancelled = True
            self.changed.emit()

    def abort_foreground_jobs(self) -> None:
        """Cancel the foreground jobs and call their `on_abort`. This is the Cancel button."""
        for job in self.foreground_jobs:
            self.cancel_job(job.name)
            job.on_abort()

    def cancel_all(self, except_job: Job | None = None) -> None:
        """Cancel every job but `except_job` and the critical ones."""
        for job in list(self.running.values()):
            if not job.is_critical and job is not except_job:
                self.cancel_job(job.name)

    def close_pool(self) -> None:
        """Cancel the non-critical jobs and block until every worker thread has ended."""
        self.cancel_all()
        self._is_closed = True
        self.running.clear()
        self._executor.shutdown()

    @staticmethod
    def _run_job(job: Job) -> Any:
        with observe_progress(job.update_progress):
            job.update_progress(0, "")
            return job.function()

    def _invoke_callback(self, callback: Callable[[], None]) -> None:
        callback()

    def _reset_wait_deadline(self) -> None:
        self._wait_deadline = None

    def _finish_job(self, job: Job) -> None:
        """Pass the result or InputError of `job` to its callback; re-raise any other exception."""
        del self.running[job.name]
        self.changed.emit()
        # Break the reference cycle, so that the result is freed without a garbage collection.
        future = job.future
        job.future = Future()
        error = future.exception()
        if error is None:
            job.on_success(future.result())
        elif not isinstance(error, InputError):
            job.on_abort()
            raise error
        elif job.on_failure:
            job.on_failure(error)
        else:
            self.alert_raised.emit(error.template)
