"""Confirmation of the opt-out and value columns before a contact list is exported."""

from collections.abc import Callable, Sequence
from typing import override

from PySide6.QtWidgets import QComboBox, QLabel, QWidget

from desktop_app.files.schema import Role
from desktop_app.gui.state.jobs import Job
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import create_label
from desktop_app.gui.widgets.controls import configure_input
from desktop_app.gui.widgets.dialogs import Dialog
from desktop_app.gui.widgets.message_format import format_for_window
from desktop_app.loading.schema_draft import describe_list_roles
from desktop_app.model.core.errors import InputError
from desktop_app.project.list_questions import ListQuestion, confirm_list_roles, find_list_questions
from desktop_app.questions.registry import Question

_JOB_NAME = "list columns"
_INTRODUCTION = "These columns decide who is on the list. You are asked once; change them later under Data."
_NO_COLUMN_TEXTS = {Role.OPT_OUT: "None: anybody may be contacted", Role.VALUE: "None: the same for all"}


class ListConfirmationDialog(Dialog):
    """A dialog with a choice of column for each ListQuestion, and the consequence of that choice.

    A required question has no initial choice, and accepting is disabled until it has one.
    """

    def __init__(
        self, parent: QWidget, workspace: Workspace, questions: Sequence[ListQuestion], on_confirm: Callable[[], None]
    ) -> None:
        super().__init__(parent, "Before the list")
        self._workspace = workspace
        self._on_confirm = on_confirm
        self.column_boxes: dict[Role, QComboBox] = {}
        self._consequence_labels: dict[Role, QLabel] = {}
        self.vbox.setSpacing(6)
        self.vbox.addWidget(create_label(_INTRODUCTION, "muted"))
        for question in questions:
            self._add_question(question)
        self._error_label = create_label(role="problem")
        self.vbox.addWidget(self._error_label)
        self.vbox.addStretch()
        self._accept_button = self.add_buttons("Confirm")
        self._accept_button.setAutoDefault(False)
        self.setMinimumWidth(560)
        workspace.project_opened.connect(self.reject)
        self.finished.connect(lambda: workspace.jobs.cancel_job(_JOB_NAME))
        self._start_preview()

    def _add_question(self, question: ListQuestion) -> None:
        column_box = configure_input(QComboBox(placeholderText="Choose…", maxVisibleItems=16), question.role.label)
        column_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for name in question.columns:
            column_box.addItem(name, name)
        column_box.addItem(_NO_COLUMN_TEXTS[question.role], "")
        column_box.setCurrentIndex(-1 if question.is_required else column_box.findData(question.current))
        column_box.activated.connect(self._start_preview)
        self.column_boxes[question.role] = column_box
        self._consequence_labels[question.role] = consequence_label = create_label(role="muted")
        self.vbox.addSpacing(8)
        for widget in (create_label(format_for_window(question.text), "question"), column_box, consequence_label):
            self.vbox.addWidget(widget)

    def _get_answers(self) -> dict[Role, str]:
        return {role: box.currentData() for role, box in self.column_boxes.items() if box.currentIndex() >= 0}

    def _start_preview(self) -> None:
        """Describe the consequences of the current answers in a job."""
        project, answers = self._workspace.project, self._get_answers()

        def show_consequences(text_by_role: dict[Role, str]) -> None:
            for role, label in self._consequence_labels.items():
                label.setText(text_by_role.get(role, ""))
            self._accept_button.setEnabled(len(answers) == len(self.column_boxes))

        def show_error(error: InputError) -> None:
            self._error_label.setText(format_for_window(error.template))
            self._error_label.show()

        self._error_label.hide()
        self._accept_button.setEnabled(False)
        job = Job(_JOB_NAME, lambda: describe_list_roles(project, answers), show_consequences, show_error, self.reject)
        self._workspace.jobs.start_job(job)

    @override
    def accept(self) -> None:
        super().accept()
        self._workspace.submit_edit(
            "Confirm the list's columns",
            confirm_list_roles,
            self._get_answers(),
            is_slow=True,
            on_success=self._on_confirm,
        )


def confirm_list_columns(
    workspace: Workspace, parent: QWidget, question: Question, on_confirm: Callable[[], None]
) -> None:
    """Call `on_confirm` once the columns that the list of `question` depends on are confirmed.

    It is called immediately if `question` selects no contacts, and never if the user cancels.
    """

    def show_dialog(list_questions: Sequence[ListQuestion]) -> None:
        if list_questions:
            ListConfirmationDialog(parent, workspace, list_questions, on_confirm).open()
        else:
            on_confirm()

    def find_questions() -> None:
        project = workspace.project
        workspace.jobs.start_job(Job(_JOB_NAME, lambda: find_list_questions(project), show_dialog))

    if question.selects_contacts:
        workspace.run_after_edits(find_questions)
    else:
        on_confirm()
