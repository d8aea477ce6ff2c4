"""Drive the main window with mouse and key events, and read back its text and pixels."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QSettings, QStandardPaths, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel, QLineEdit, QWidget

from desktop_app.gui.app import create_window
from desktop_app.gui.window.menus import MenuBarController
from desktop_app.scene.tabs import TABS

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def set_settings_directory(directory):
    QStandardPaths.setTestModeEnabled(True)
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(directory))


def to_rgba_array(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits(), int).reshape(image.height(), image.width(), 4)


def get_button_text(button):
    """Return the text of `button` without the +/− prefix of a collapsible section."""
    return button.text().lstrip("+− ")


def process_events():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


class SimulatedUser:
    """Open a main window on `project` and send it input events.

    While `should_wait` is true, every action blocks until the window is idle.
    """

    def __init__(self, project, size=(1280, 720)):
        self.window = window = create_window(project)
        self.workspace, self.canvas, self.should_wait = (window.context.workspace, window.canvas, True)
        window.resize(*size)
        window.show()
        window.activateWindow()
        QTest.qWaitForWindowActive(window)
        self.wait_until_idle()

    @property
    def project(self):
        return self.workspace.project

    def close_window(self):
        self.window.close_without_prompt()
        self.window.deleteLater()
        process_events()

    def wait_until(self, condition, timeout_seconds=180, poll_count=1):
        """Process events until `condition()` is true on `poll_count` successive polls."""
        deadline, success_count = time.monotonic() + timeout_seconds, 0
        while success_count < poll_count:
            assert time.monotonic() < deadline, f"timed out; running jobs: {[*self.workspace.jobs.running]}"
            process_events()
            success_count = success_count + 1 if condition() else 0
            time.sleep(0.001)

    def wait_until_idle(self):
        """Process events until no job, repaint or playback is pending."""
        player, layers = self.window.context.player, self.canvas.layers
        self.wait_until(lambda: self.workspace.is_idle and layers.is_up_to_date and not player.is_playing, poll_count=3)

    def _finish_action(self):
        process_events()
        if self.should_wait:
            self.wait_until_idle()

    # Widget lookup

    @property
    def dialog(self):
        visible_dialogs = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        return visible_dialogs[-1] if visible_dialogs else None

    def _find_visible_widgets(self, widget_type):
        return [widget for widget in (self.dialog or self.window).findChildren(widget_type) if widget.isVisible()]

    def find_button(self, text):
        """Return the first visible button with `text`, or None."""
        buttons = self._find_visible_widgets(QAbstractButton)
        return next((button for button in buttons if get_button_text(button) == text), None)

    def find_control(self, name):
        return next(widget for widget in self._find_visible_widgets(QWidget) if widget.objectName() == name)

    @property
    def visible_text(self):
        return "\n".join(label.text() for label in self._find_visible_widgets(QLabel))

    def get_point(self, target):
        """Return the canvas point of `target`: a node's name, a node index or an (x, y) tuple."""
        if isinstance(target, tuple):
            return QPoint(*target)
        node = self.project.network.resolve_nodes([target])[0] if isinstance(target, str) else target
        return self.canvas.get_node_position(node).toPoint()

    def get_node_colour(self, node):
        """Return the hex colour of `node`, sampled below its centre to avoid the value text."""
        image, radius = self.canvas.grab().toImage(), self.canvas.layers.projection.radius
        point = self.get_point(node) + QPoint(0, round(0.62 * radius * self.workspace.ui_scale))
        return QColor(image.pixel(point * image.devicePixelRatio())).name()

    def capture_pixels(self, widget=None):
        return to_rgba_array((widget or self.canvas).grab().toImage())

    # Mouse

    def click_canvas(self, target, modifier=NO_MODIFIER):
        QTest.mouseClick(self.canvas.viewport(), LEFT_BUTTON, modifier, self.get_point(target))
        self._finish_action()

    def drag_mouse(self, start, end, modifier=NO_MODIFIER, widget=None, release=True):
        widget, start, end = (widget or self.canvas.viewport(), self.get_point(start), self.get_point(end))
        QTest.mousePress(widget, LEFT_BUTTON, modifier, start)
        for step in range(1, 5):
            QTest.qWait(12)
            QTest.mouseMove(widget, start + (end - start) * step / 4)
        if release:
            QTest.mouseRelease(widget, LEFT_BUTTON, modifier, end)
        self._finish_action()

    def drag_lasso(self, corner, opposite_corner):
        viewport, (left, top), (right, bottom) = self.canvas.viewport(), corner, opposite_corner
        QTest.mousePress(viewport, LEFT_BUTTON, SHIFT, QPoint(left, top))
        for point in [(right, top), (right, bottom), (left, bottom)]:
            QTest.mouseMove(viewport, QPoint(*point))
        QTest.mouseRelease(viewport, LEFT_BUTTON, SHIFT, QPoint(left, bottom))
        self._finish_action()

    def move_mouse(self, target):
        QTest.mouseMove(self.canvas.viewport(), self.get_point(target))
        self._finish_action()

    def select_context_item(self, target, item_text):
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, self.get_point(target), QPoint())
        QApplication.sendEvent(self.canvas.viewport(), event)
        self.select_popup_item(item_text)

    def select_popup_item(self, item_text):
        """Click `item_text` in the open popup menu."""
        menu = QApplication.activePopupWidget()
        action = next(candidate for candidate in menu.actions() if candidate.text() == item_text)
        QTest.mouseClick(menu, LEFT_BUTTON, pos=menu.actionGeometry(action).center())
        self._finish_action()

    def click_button(self, text):
        button = self.find_button(text)
        assert button is not None, f"no visible button has the text {text!r}"
        QTest.mouseClick(button, LEFT_BUTTON, pos=QPoint(8, button.height() // 2))
        self._finish_action()

    def select_tab(self, name):
        tabs = self.window.side_panel.tab_bar
        QTest.mouseClick(tabs, LEFT_BUTTON, pos=tabs.tabRect(list(TABS).index(name)).center())
        self._finish_action()

    def click_row(self, table, row):
        centre = table.visualRect(table.model().index(row, 0)).center()
        QTest.mouseClick(table.viewport(), LEFT_BUTTON, pos=centre)
        self._finish_action()

    def select_menu_item(self, item_text):
        MenuBarController.from_window(self.window).find_action(item_text).trigger()
        self._finish_action()

    # Keyboard

    def press_keys(self, *keys):
        if self.dialog is None:
            self.window.activateWindow()
            QTest.qWaitForWindowActive(self.window)
        for key in keys:
            active_window = self.dialog or self.window
            QTest.keySequence(active_window.focusWidget() or active_window, QKeySequence(key))
            self._finish_action()

    def fill_field(self, editor, text, press_enter=True):
        editor = self.find_control(editor).editor if isinstance(editor, str) else editor
        editor.setFocus()
        editor.selectAll()
        QTest.keyClicks(editor, str(text))
        if press_enter:
            QTest.keyClick(editor, Qt.Key.Key_Return)
        self._finish_action()

    def select_option(self, name, text):
        combo_box = self.find_control(name).editor
        target_index = combo_box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert target_index >= 0, text
        while combo_box.currentIndex() != target_index:
            QTest.keyClick(combo_box, Qt.Key.Key_Down if combo_box.currentIndex() < target_index else Qt.Key.Key_Up)
        self._finish_action()

    def select_files(self, *paths):
        """Enter `paths` in the open file dialog and accept it."""
        text = paths[0] if len(paths) == 1 else " ".join(f'"{path}"' for path in paths)
        self.fill_field(self.dialog.findChild(QLineEdit, "fileNameEdit"), text)

    def open_files(self, *paths):
        self.click_button("Open")
        self.select_files(*paths)
