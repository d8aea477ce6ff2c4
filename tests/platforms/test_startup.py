"""Start-up from a desktop launcher, from Finder and with a stale display, and console output."""

import io
import itertools
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli import console

ROOT = Path(__file__).parents[2]
# Runs the windowed entry point without standard streams, as pythonw does, and records what the window shows.
_WINDOW_SCRIPT = """import os, pathlib, sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QMessageBox
from desktop_app.cli.windowed import main
from desktop_app.gui import app
from desktop_app.gui.documents import recovery
from tests.support.simulated_user import set_settings_directory

directory = pathlib.Path(sys.argv.pop(1))
set_settings_directory(directory)
recovery.get_recovery_directory = lambda: directory / "recovery"
create_window = app.create_window

def create_observed_window(project):
    window = create_window(project)
    if finder_path := os.environ["FINDER_PATH"]:
        app.QApplication.postEvent(app.QApplication.instance(), QFileOpenEvent(finder_path))

    def quit_if_changed():
        messages = [box.text() for box in window.findChildren(QMessageBox)]
        if messages or not window.windowTitle().startswith(project.title):
            (directory / "result.txt").write_text("".join(messages) or window.windowTitle(), "utf-8")
            window.close_without_prompt()
            app.QApplication.exit(0)

    QTimer(window, interval=20, timeout=quit_if_changed).start()
    return window

app.create_window = create_observed_window
sys.stdout = sys.stderr = None
sys.exit(main())"""


def run_window(directory, *arguments, finder_path=""):
    """Return the first message that the window shows, or its title once a project is open."""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "FINDER_PATH": str(finder_path)}
    command = [sys.executable, "-c", _WINDOW_SCRIPT, directory, *arguments]
    subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=300)
    return (directory / "result.txt").read_text("utf-8")


def test_file_open_event_opens_the_project(tmp_path):
    api.save(api.load(pl.DataFrame({"from": ["a"], "to": ["b"]})), path := tmp_path / "März.churnscope")
    assert run_window(tmp_path, finder_path=path).startswith("März")


def test_windowed_entry_point_shows_errors_in_the_window(tmp_path):
    assert "No file matches" in run_window(tmp_path, tmp_path / "calls-*.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these displays")
@pytest.mark.parametrize("variable_name", ["WAYLAND_DISPLAY", "DISPLAY"])
def test_stale_display_gives_a_one_line_error(tmp_path, variable_name):
    display_names = ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "WAYLAND_SOCKET", "DISPLAY", "XDG_SESSION_TYPE")
    environment = {name: value for name, value in os.environ.items() if name not in display_names}
    environment |= {variable_name: str(tmp_path / "missing_socket"), "XDG_RUNTIME_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "desktop_app"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert f"({variable_name}={tmp_path}/missing_socket)" in result.stderr


def test_progress_line_is_erased_without_escape_sequences(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(console, "_PROGRESS_INTERVAL_SECONDS", -1)
    console._progress_line(0.5, "Reading the calls")
    console._progress_line(0.1, "Fitting")
    console.print_messages("Done.")
    screens = itertools.accumulate(terminal.getvalue().rstrip().split("\r"), lambda old, new: new + old[len(new) :])
    assert [screen.rstrip() for screen in screens] == ["", "Reading the calls 50%", "Fitting 10%", "", "Done."]
