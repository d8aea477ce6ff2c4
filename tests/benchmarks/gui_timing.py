"""Open a real window for the benchmarks, and time its paints and event loop."""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from desktop_app.gui.app import configure_application
from desktop_app.gui.state.scheduling import prioritise_gui_thread
from tests.support.simulated_user import SimulatedUser, set_settings_directory

CANVAS_SIZE = (1200, 800)
_temporary_directory = tempfile.TemporaryDirectory()
TEMPORARY_DIRECTORY = Path(_temporary_directory.name)


@cache
def get_application():
    prioritise_gui_thread()
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    configure_application(app := QApplication([]))
    set_settings_directory(TEMPORARY_DIRECTORY)
    return app


def open_window(project):
    get_application()
    user = SimulatedUser(project)
    user.canvas.setFixedSize(*CANVAS_SIZE)
    user.wait_until_idle()
    return user


def run_python(*arguments, **environment):
    """Run Python in a subprocess with isolated settings, and return its stdout."""
    isolation_variables = {"XDG_CONFIG_HOME": str(TEMPORARY_DIRECTORY), "XDG_DATA_HOME": str(TEMPORARY_DIRECTORY)}
    # Enable bytecode caching, which the installed peer library also has.
    isolation_variables["PYTHONDONTWRITEBYTECODE"] = ""
    command, full_environment = ([sys.executable, *map(str, arguments)], os.environ | isolation_variables | environment)
    result = subprocess.run(command, env=full_environment, capture_output=True, text=True)
    assert not result.returncode, result.stderr
    return result.stdout


class PaintTimer(QObject):
    def __init__(self, widget):
        super().__init__(widget)
        self._is_ready, self._has_painted = bool, False
        widget.installEventFilter(self)

    def eventFilter(self, watched, event):
        self._has_painted |= event.type() == QEvent.Type.Paint and self._is_ready()
        return False

    def measure_latency(self, action, is_ready=lambda: True):
        """Return the seconds from `action` to the end of the first paint with `is_ready()` true."""
        self._is_ready, self._has_painted, start = is_ready, False, time.perf_counter()
        watchdog = QTimer(interval=1_000)
        watchdog.start()
        action()
        while not self._has_painted:
            assert time.perf_counter() < start + 60, "nothing was painted"
            # Block as the real event loop does. Polling would take a core and the GIL from the rendering job.
            get_application().processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return time.perf_counter() - start


def measure_until_idle(user, action):
    """Return the seconds from `action` until idle, and the longest event-loop stall."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=4), [time.perf_counter()]

    def record_tick():
        ticks.append(time.perf_counter())
        if len(ticks) > 3 and user.workspace.is_idle and user.canvas.layers.is_up_to_date:
            loop.quit()

    timer.timeout.connect(record_tick)
    timer.start()
    user.should_wait = False
    action()
    loop.exec()
    user.should_wait = True
    user.window.context.player.pause_playback()
    user.wait_until_idle()
    return ticks[-1] - ticks[0], max(current - previous for previous, current in pairwise(ticks))
