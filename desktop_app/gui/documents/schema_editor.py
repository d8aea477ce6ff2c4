"""The editor of the schema, which the import dialog and the Data dialog specialise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import override

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from desktop_app.files.import_report import ImportReport
from desktop_app.files.schema import ColumnSchema, ColumnType, Role, Schema
from desktop_app.gui.documents.column_section import ColumnSection
from desktop_app.gui.documents.question_card import QuestionCard
from desktop_app.gui.state.jobs import Job, JobRunner
from desktop_app.gui.widgets.basic import create_label
from desktop_app.gui.widgets.dialogs import Dialog
from desktop_app.gui.widgets.message_format import format_for_import_dialog
from desktop_app.loading.schema_draft import ColumnSummaries, summarise_edge_columns, summarise_node_columns
from desktop_app.model.core.errors import AmbiguousInputError, InputError
from desktop_app.project.column_roles import get_schema
from desktop_app.project.contact_policy import describe_policy, find_policy_masks
from desktop_app.project.inspection.overview import describe_project
from desktop_app.project.state import Project

_JOB_NAME = "schema"
_DIALOG_WIDTH = 1040
_MIN_HEIGHT, _MAX_HEIGHT = 380, 670
_MAX_REPORT_LINES = 4


@dataclass(frozen=True)
class EditorResult:
    """The project that the editor's current choices give, with everything that it shows of it."""

    project: Project
    report: ImportReport | None
    schema: Schema
    edge_columns: ColumnSummaries
    node_columns: ColumnSummaries
    overview_text: str

    @classmethod
    def from_project(cls, project: Project, report: ImportReport | None) -> EditorResult:
        """Summarise `project`. This scans its columns and records, so call it in a job."""
        overview_text = describe_project(project, report)
        if find_policy_masks(project):
            overview_text += f"\n{describe_policy(project)}"
        schema = get_schema(project)
        columns = summarise_edge_columns(project), summarise_node_columns(project, schema)
        return cls(project, report, schema, *columns, overview_text)


class SchemaEditor(Dialog):
    """A dialog that lists every column with its role, and the outcome of those roles.

    A subclass reacts to each change with `start_update`, which builds the resulting project in a
    job. Accepting delivers that project, and is disabled while there is an error or a question.
    """

    def __init__(self, parent: QWidget, jobs: JobRunner, title: str, accept_text: str) -> None:
        super().__init__(parent, title)
        self._jobs = jobs
        self._result: EditorResult | None = None
        self._is_accept_pending = False
        self.edge_section = ColumnSection("Ties or call records", is_node_section=False)
        self.node_section = ColumnSection("Members", is_node_section=True)
        self.overview_label = create_label(role="strong")
        self.report_label = create_label(role="muted")
        self.error_label = create_label(role="problem")
        self.question_card = QuestionCard()
        self.question_card.answered.connect(self.answer_question)
        for section in (self.edge_section, self.node_section):
            section.role_changed.connect(partial(self.change_role, section))
        self.node_section.type_changed.connect(self.change_type)
        self._build_layout()
        self._accept_button = self.add_buttons(accept_text)
        # An auto-default button stops being the default when it loses the focus.
        self._accept_button.setAutoDefault(False)
        self.footer_layout.addWidget(self.button_box)
        self.vbox.addLayout(self.footer_layout)
        self.finished.connect(self._cancel_update)
        self.resize(_DIALOG_WIDTH, _MIN_HEIGHT)

    def change_role(self, section: ColumnSection, column: ColumnSchema, role: Role) -> None:
        """Record that the user gave `role` to `column` of `section`, and update the result."""
        raise NotImplementedError

    def change_type(self, name: str, column_type: ColumnType) -> None:
        """Record that the user gave `column_type` to the node column `name`, and update the result."""
        raise NotImplementedError

    def answer_question(self, option: str, value: str) -> None:
        """Record the user's answer to an AmbiguousInputError, and update the result."""
        raise NotImplementedError

    def deliver_result(self, result: EditorResult) -> None:
        """Pass the accepted `result` on. The dialog is closed by then."""
        raise NotImplementedError

    def _build_layout(self) -> None:
        sections_layout = QVBoxLayout()
        sections_layout.setSpacing(12)
        sections_layout.addWidget(self.edge_section)
        sections_layout.addWidget(self.node_section)
        sections_layout.addStretch(1)
        self.body_layout = QHBoxLayout()
        self.body_layout.addLayout(sections_layout, 1)
        self.footer_layout = QHBoxLayout()
        self.report_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._report_area = QScrollArea(widgetResizable=True)
        self._report_area.setWidget(self.report_label)
        self.vbox.setSpacing(8)
        self.vbox.addLayout(self.body_layout, 1)
        for widget in (self.overview_label, self._report_area, self.error_label, self.question_card):
            self.vbox.addWidget(widget)

    def show_columns(self, edge_columns: ColumnSummaries, node_columns: ColumnSummaries) -> None:
        self.edge_section.show_columns(edge_columns)
        self.node_section.show_columns(node_columns)

    @override
    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._grow_to_content()
        return super().event(event)

    def _grow_to_content(self) -> None:
        """Grow the dialog about its centre, up to `_MAX_HEIGHT`. It never shrinks, so that rows stay in place."""
        preferred_height = max(self.vbox.totalHeightForWidth(self.width()), self.vbox.totalSizeHint().height())
        if (growth := min(preferred_height, _MAX_HEIGHT) - self.height()) > 0:
            self.move(self.x(), max(self.y() - growth // 2, self.screen().availableGeometry().top()))
            self.resize(self.width(), self.height() + growth)

    def start_update(self, build_result: Callable[[Callable[..., None]], EditorResult], status_text: str) -> None:
        """Run `build_result(post_columns)` in a job that replaces any earlier one, and show its outcome.

        It may call `post_columns` with the arguments of `show_columns`, before the slow part.
        """

        def post_columns(edge_columns: ColumnSummaries, node_columns: ColumnSummaries) -> None:
            self._jobs.post_callback(job, lambda: self.show_columns(edge_columns, node_columns))

        self._result = None
        self._show_status(status_text, self.overview_label.text())
        self.overview_label.setEnabled(False)
        job = Job(_JOB_NAME, lambda: build_result(post_columns), self.show_result, self._show_error, self.reject)
        self._jobs.start_job(job)

    def _cancel_update(self) -> None:
        self._jobs.cancel_job(_JOB_NAME)

    def _show_status(self, report_text: str = "", overview_text: str = "", error_text: str = "") -> None:
        """Show the non-empty texts and hide any question. An `error_text` disables accepting."""
        for label, text in ((self.overview_label, overview_text), (self.error_label, error_text)):
            label.setText(text)
            label.setVisible(bool(text))
        self.overview_label.setEnabled(True)
        self.report_label.setText(report_text)
        self._report_area.setVisible(bool(report_text))
        max_height = _MAX_REPORT_LINES * self.report_label.fontMetrics().lineSpacing()
        self._report_area.setFixedHeight(min(self.report_label.heightForWidth(self.width() - 50), max_height) + 2)
        self.question_card.hide()
        self._accept_button.setEnabled(not error_text)

    def show_result(self, result: EditorResult) -> None:
        """Show `result`, and accept it if the user has already asked to."""
        self._result = result
        self.show_columns(result.edge_columns, result.node_columns)
        report_lines = [result.report.format_summary(), *result.report.format_warnings()] if result.report else []
        self._show_status(format_for_import_dialog("\n".join(report_lines)), result.overview_text)
        if self._is_accept_pending:
            self.accept()

    def _show_error(self, error: InputError) -> None:
        """Show `error`, as a question if it has answers."""
        self._is_accept_pending = False
        if isinstance(error, AmbiguousInputError):
            self._show_status()
            self._accept_button.setEnabled(False)
            self.question_card.show_question(error)
        else:
            self._show_status(error_text=format_for_import_dialog(error.template))

    @override
    def accept(self) -> None:
        """Accept the result, or defer that until it is built."""
        self.commit_pending_input()
        self._is_accept_pending = True
        if (result := self._result) is not None:
            self._result = None
            super().accept()
            self.deliver_result(result)
