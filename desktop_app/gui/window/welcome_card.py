"""The card that points to the lessons at the first launch."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QHBoxLayout, QMenu, QWidget

from desktop_app.gui.widgets.basic import create_button, create_label, escape_mnemonics
from desktop_app.lessons.lesson import Lesson, load_builtin_lessons

_SETTINGS_KEY = "has_launched"


class WelcomeCard(QWidget):
    """One line above the canvas, with a button that lists the lessons. It is initially hidden."""

    def __init__(self, start_lesson: Callable[[Lesson], None]) -> None:
        super().__init__()
        self.setObjectName("lesson")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._start_lesson = start_lesson
        self._lessons_button = create_button("Choose a lesson", self._show_lesson_menu, role="primary")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(18, 6, 12, 6)
        layout.addWidget(create_label("New here? Each lesson takes a minute. They are also under Help > Lessons."), 1)
        layout.addWidget(self._lessons_button)
        layout.addWidget(create_button("Not now", self.hide))
        self.hide()

    def show_if_first_launch(self) -> None:
        """Show the card unless the user's settings record that it has been shown."""
        if not QSettings().contains(_SETTINGS_KEY):
            QSettings().setValue(_SETTINGS_KEY, True)
            self.show()

    def _show_lesson_menu(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for lesson in load_builtin_lessons():
            menu.addAction(escape_mnemonics(lesson.title), partial(self._start_lesson, lesson))
        menu.popup(self._lessons_button.mapToGlobal(self._lessons_button.rect().bottomLeft()))
