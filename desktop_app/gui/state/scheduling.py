"""Process-wide settings that keep background jobs from stalling the GUI thread.

A job competes with it for cores and for the GIL, and can trigger a full garbage collection.
"""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PySide6.QtCore import QThread

_WORKER_NICE_INCREMENT = 10
_MAX_PAUSE_SECONDS = 0.1
_MODULES_PER_FREEZE = 100

_is_gui_prioritised = False


class WorkerGate:
    """Lets the GUI thread pause jobs at their checkpoints, so that it does not have to share the GIL."""

    def __init__(self) -> None:
        self._open_event = threading.Event()
        self._open_event.set()

    @contextmanager
    def set_open(self, is_open: bool) -> Iterator[None]:
        """Open or close the gate for the duration of the block. Call on the GUI thread."""
        was_open = self._open_event.is_set()
        self._store_state(is_open)
        try:
            yield
        finally:
            self._store_state(was_open)

    def _store_state(self, is_open: bool) -> None:
        (self._open_event.set if is_open else self._open_event.clear)()

    def wait_until_open(self) -> None:
        """Block a worker while the gate is closed. The timeout applies if the GUI thread needs one of its locks."""
        if not self._open_event.is_set():
            self._open_event.wait(_MAX_PAUSE_SECONDS)


class _ImportCheckpoint:
    """A meta path finder that finds nothing, but pauses an importing job while the gate is closed."""

    @staticmethod
    def find_spec(*_: object) -> None:
        if threading.current_thread() is not threading.main_thread():
            worker_gate.wait_until_open()


class _ImportFreezer:
    """A `gc` callback that exempts newly imported libraries from collection.

    Otherwise importing numba or scikit-learn triggers full collections, which hold the GIL for 80 ms or more.
    """

    def __init__(self) -> None:
        self._module_count = len(sys.modules)

    def __call__(self, phase: str, info: dict[str, int]) -> None:
        if phase == "stop" and info["generation"] > 0 and len(sys.modules) >= self._module_count + _MODULES_PER_FREEZE:
            self._module_count = len(sys.modules)
            gc.freeze()


worker_gate = WorkerGate()


def prioritise_gui_thread() -> None:
    """Give the calling thread priority over jobs and library thread pools. Call before creating the QApplication.

    Jobs still use every core while the GUI thread is idle, which a smaller thread count would prevent.
    """
    global _is_gui_prioritised
    _is_gui_prioritised = True
    sys.meta_path.insert(0, _ImportCheckpoint)
    gc.callbacks.append(_ImportFreezer())
    if sys.platform == "linux":
        # The BLAS and polars pools. Those that a job starts later inherit its priority.
        thread_ids = {int(path.name) for path in Path("/proc/self/task").iterdir()}
        for thread_id in thread_ids - {threading.get_native_id()}:
            _increase_niceness(thread_id)


def lower_worker_priority() -> None:
    """Lower the scheduling priority of the calling thread, if `prioritise_gui_thread` has been called."""
    if not _is_gui_prioritised:
        return
    if sys.platform == "linux":
        # Qt's priorities have no effect under Linux's default scheduling policy.
        _increase_niceness(threading.get_native_id())
    else:
        QThread.currentThread().setPriority(QThread.Priority.LowestPriority)


def _increase_niceness(thread_id: int) -> None:
    if sys.platform == "linux":
        # The thread may have ended, and a sandbox may forbid the call.
        with suppress(OSError):
            niceness = os.getpriority(os.PRIO_PROCESS, thread_id)
            os.setpriority(os.PRIO_PROCESS, thread_id, niceness + _WORKER_NICE_INCREMENT)
