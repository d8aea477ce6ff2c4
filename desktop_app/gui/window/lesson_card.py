"""The card that presents a lesson's steps above the canvas, and lesson authoring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt

from desktop_app.gui.state.jobs import Job
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import BoundWidget, create_button, create_label, create_row
from desktop_app.gui.widgets.dialogs import show_form_dialog, show_save_dialog
from desktop_app.gui.widgets.message_format import format_shortcuts
from desktop_app.lessons import lesson_file
from desktop_app.lessons.lesson import Lesson, StateLoader, StateValues, collect_state_values
from desktop_app.loading.open_project import OpenedProject
from desktop_app.model.core.options import Option

_STEP_OPTIONS = {
    "instruction": Option("", "Try", "What the student is to do."),
    "observation": Option("", "Notice", "What they read once they have done it."),
}
_FIRST_STEP_HELP = "Students begin from the window as it is now. The file holds this network and its data."
_LATER_STEP_HELP = "Students have done this step when they have made your changes since the last one."


class LessonCard(BoundWidget):
    """Show one lesson step at a time and detect its completion.

    `path` is the lesson file to which authored steps are appended.
    """

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context.workspace)
        self.setObjectName("lesson")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._workspace = context.workspace
        self._documents = context.documents
        self._lesson: Lesson | None = None
        self._step_index = 0
        self._completed_steps: set[int] = set()
        self._initial_state_values: StateValues = {}
        self.path: Path | None = None
        self._title_label = create_label("", "strong")
        self._instruction_label = create_label()
        self._observation_label = create_label()
        self._solution_button = create_button("Show me", self._show_solution)
        self._back_button = create_button("Back", lambda: self._go_to_step(self._step_index - 1))
        self._next_button = create_button("Next", lambda: self._go_to_step(self._step_index + 1))
        buttons = (self._solution_button, self._back_button, self._next_button, create_button("Close", self.hide))
        self.vbox.setContentsMargins(18, 8, 12, 10)
        self.vbox.setSpacing(2)
        heading = create_row(self._title_label, *buttons)
        heading.layout().setStretchFactor(self._title_label, 1)  # type: ignore[union-attr]
        for widget in (heading, self._instruction_label, self._observation_label):
            self.vbox.addWidget(widget)
        context.workspace.project_opened.connect(self.hide)
        context.documents.lesson_requested.connect(self.open_file)
        self.hide()

    def start_lesson(self, lesson: Lesson, path: Path | None = None) -> None:
        """Open the initial project of `lesson` and show its first step. `path` is its file, if any."""

        def on_opened() -> None:
            self._lesson = lesson
            self._completed_steps = set()
            self.path = path
            self._go_to_step(0)

        self._open_state(lesson.load_initial_state, on_opened)

    def open_file(self, path: Path) -> None:
        read_lesson = partial(lesson_file.load_lesson, path)
        self._workspace.jobs.start_job(Job("lesson", read_lesson, lambda lesson: self.start_lesson(lesson, path)))

    def _open_state(self, load_state: StateLoader, on_success: Callable[[], None]) -> None:
        self._documents.open_with_loader(lambda: OpenedProject(*load_state()), on_success)

    def _show_solution(self) -> None:
        """Open the project and view that were saved with the current step."""
        if self._lesson and (load_state := self._lesson.steps[self._step_index].load_state):
            self._open_state(load_state, partial(self._go_to_step, self._step_index))

    def _read_state_values(self) -> StateValues:
        return collect_state_values(self._workspace.project, self._workspace.view)

    def _go_to_step(self, step_index: int) -> None:
        self._step_index = step_index
        self._initial_state_values = self._read_state_values()
        self.show()
        self.refresh_content()

    def refresh_content(self) -> None:
        if (lesson := self._lesson) is None:
            return
        step = lesson.steps[self._step_index]
        if step.is_complete(self._read_state_values(), self._initial_state_values):
            self._completed_steps.add(self._step_index)
        is_done = self._step_index in self._completed_steps
        done_suffix = " · ✓ Done" if is_done and step.expected_values else ""
        self._title_label.setText(f"{lesson.title} · {self._step_index + 1} of {len(lesson.steps)}{done_suffix}")
        self._instruction_label.setText(f"Try: {format_shortcuts(step.instruction)}")
        self._observation_label.setText(
            f"Notice: {format_shortcuts(step.observation)}" if is_done and step.observation else " "
        )
        self._solution_button.setVisible(step.load_state is not None and not is_done)
        self._back_button.setEnabled(self._step_index > 0)
        self._next_button.setEnabled(self._step_index < len(lesson.steps) - 1)

    # Lesson authoring

    def create_lesson(self) -> None:
        """Prompt for a new lesson file, whose first step is the current project and view."""
        on_path_selected = partial(self._prompt_for_step, is_first=True)
        file_types = {lesson_file.SUFFIX: "Churnscope lesson"}
        show_save_dialog(self.window(), "New lesson", self._workspace.project.title, file_types, on_path_selected)

    def add_step(self) -> None:
        if self.path is not None:
            self._prompt_for_step(self.path, is_first=False)

    def _prompt_for_step(self, path: Path, is_first: bool) -> None:
        """Prompt for a step's texts, and save them in `path` with the current project and view."""
        workspace = self._workspace

        def on_saved(_: None) -> None:
            self.path = path
            workspace.status_posted.emit(f"Saved a step in {path.name}.")

        def on_accept(texts: dict[str, Any]) -> None:
            save_step = partial(
                lesson_file.append_step,
                path,
                workspace.project,
                workspace.view,
                texts["instruction"],
                texts["observation"],
                is_first,
            )
            workspace.jobs.start_job(Job(f"save {path}", save_step, on_saved, is_critical=True))

        show_form_dialog(
            self.window(),
            "A step of the lesson",
            _STEP_OPTIONS,
            {},
            on_accept,
            _FIRST_STEP_HELP if is_first else _LATER_STEP_HELP,
        )
