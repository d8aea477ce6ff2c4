"""Fixtures that open main windows with isolated settings."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from desktop_app.gui.app import configure_application
from desktop_app.gui.documents import recovery
from desktop_app.gui.state import player
from desktop_app.gui.window.main_window import MainWindow
from desktop_app.loading import samples
from desktop_app.project import edits
from tests.support.simulated_user import SimulatedUser, set_settings_directory


@pytest.fixture(scope="session")
def app(qapp):
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    configure_application(qapp)
    return qapp


@pytest.fixture
def open_window(app, qtbot, tmp_path_factory, monkeypatch):
    """Yield a function that opens a window on a project or sample name and returns its user.

    qtbot fails the test on any exception raised in the event loop.
    """
    directory, users = tmp_path_factory.mktemp("home"), []
    set_settings_directory(directory)
    monkeypatch.setattr(recovery, "get_recovery_directory", lambda: directory / "recovery")
    monkeypatch.setattr(player, "_SECONDS_PER_ROUND", 0.02)

    def open_window(project="friends"):
        project = samples.load_sample(project) if isinstance(project, str) else project
        users.append(SimulatedUser(edits.ensure_layout(project)))
        return users[-1]

    yield open_window
    for user in users:
        user.close_window()
    assert not [widget for widget in app.topLevelWidgets() if isinstance(widget, MainWindow)]


@pytest.fixture
def user(open_window):
    return open_window()
