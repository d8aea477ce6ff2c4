"""Application start-up: the QApplication, the main window and the exception hook."""

import ctypes
import gc
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any, override

from PySide6.QtCore import QEvent, QMessageLogContext, QTimer, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QFileOpenEvent, QGuiApplication, QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from desktop_app import __version__
from desktop_app.assets import get_resource_path
from desktop_app.error_log import log_error
from desktop_app.gui.state.scheduling import prioritise_gui_thread
from desktop_app.gui.widgets.dialogs import show_message
from desktop_app.gui.window.main_window import MainWindow
from desktop_app.gui.window.menus import MenuBarController
from desktop_app.loading.samples import load_sample
from desktop_app.model.core.errors import InputError
from desktop_app.project.state import Project
from desktop_app.qt_libraries import describe_display_failure
from desktop_app.render.painters.text import install_fonts

_INTERNAL_ERROR_TEXT = "Something went wrong inside Churnscope. Your work is still here, and can be saved."
_EXIT_NO_DISPLAY = 2
# Python's default, which keeps each collection short. The entry point raises it during start-up.
_GC_THRESHOLD = 2_000


class Application(QApplication):
    """A QApplication that emits `files_requested` with the paths that macOS sends from Finder or the Dock."""

    files_requested = Signal(list)

    def __init__(self, arguments: list[str]) -> None:
        self._requested_paths: list[Path] = []
        super().__init__(arguments)

    @override
    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent):
            return super().event(event)
        # Each file of a selection has its own event, and they must be imported together.
        if not self._requested_paths:
            QTimer.singleShot(0, self, self._emit_requested_paths)
        self._requested_paths.append(Path(event.file()))
        return True

    def _emit_requested_paths(self) -> None:
        paths, self._requested_paths = self._requested_paths, []
        self.files_requested.emit(paths)


def _exit_on_fatal_message(message_type: QtMsgType, _context: QMessageLogContext, _message: str) -> None:
    """Exit with an explanation where Qt would abort. Its warnings on each plugin that it tried are dropped."""
    if message_type == QtMsgType.QtFatalMsg:
        print(f"churnscope: {describe_display_failure()}", file=sys.stderr, flush=True)
        # SystemExit cannot propagate through Qt's constructor.
        os._exit(_EXIT_NO_DISPLAY)


def create_application() -> Application:
    """Create and configure the application, or exit the process if no display can be opened."""
    if sys.platform == "win32":
        # Without an id of its own, the window has python.exe's icon in the taskbar.
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("Churnscope.Churnscope")
    qInstallMessageHandler(_exit_on_fatal_message)
    # macOS repeats command-line arguments as QFileOpenEvents, and Qt drops those that it was given.
    app = Application([argument for argument in sys.argv if not argument.startswith("-")])
    qInstallMessageHandler(None)
    configure_application(app)
    return app


def configure_application(app: QApplication) -> None:
    """Set the application's identity, style, fonts and thread switch interval."""
    app.setOrganizationName("Churnscope")
    app.setApplicationName("Churnscope")
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("churnscope")
    app.setStyle("Fusion")
    app.setWindowIcon(QIcon(str(get_resource_path("icons/churnscope.svg"))))
    install_fonts()
    # The GUI thread releases the GIL at every Qt call. At the default switch interval it would
    # wait 5 ms to reacquire it from a CPU-bound job.
    sys.setswitchinterval(0.0002)


def create_window(project: Project) -> MainWindow:
    """Create the main window for `project`, with its menus."""
    window = MainWindow(project)
    MenuBarController(window)
    return window


def report_unhandled_error(window: MainWindow, error: BaseException) -> None:
    """Log `error` and show it with its traceback, unless a message box is already open."""
    details = f"Churnscope {__version__}\n{''.join(traceback.format_exception(error))}"
    print(details, file=sys.stderr)
    log_error(error)
    if not any(message_box.isVisible() for message_box in window.findChildren(QMessageBox)):
        callbacks = {"Copy details": lambda: QGuiApplication.clipboard().setText(details), "Close": None}
        show_message(
            window,
            "There is not enough memory for that." if isinstance(error, MemoryError) else _INTERNAL_ERROR_TEXT,
            callbacks,
            details,
        )


def run_application(open_arguments: dict[str, Any]) -> int:
    """Run the event loop and return its exit code.

    `open_arguments` has the command line's network and import options. The window shows a sample
    until they are loaded, or if there are none.
    """
    # Loading the sample starts polars' thread pool, whose priority is lowered next.
    project = load_sample("friends")
    prioritise_gui_thread()
    app = create_application()
    window = create_window(project)
    app.files_requested.connect(window.context.documents.open_paths)
    sys.excepthook = lambda _type, error, _traceback: report_unhandled_error(window, error)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_DFL)
    if not open_arguments:
        window.welcome_card.show_if_first_launch()
    window.show()
    if open_arguments:
        try:
            window.context.documents.open_from_arguments(open_arguments)
        except InputError as error:
            window.context.workspace.alert_raised.emit(error.template)
    QTimer.singleShot(300, window, window.context.documents.prompt_for_recovery)
    # Exclude the start-up objects, which are never freed, from garbage collection.
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    exit_code = app.exec()
    sys.excepthook = sys.__excepthook__
    window.deleteLater()
    app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return exit_code
