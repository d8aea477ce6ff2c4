"""Appending the next month's files to the open project, as one undo step."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from desktop_app.analysis.context import Analysis
from desktop_app.gui.documents.question_card import show_question
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.dialogs import show_message, show_open_dialog
from desktop_app.gui.widgets.message_format import format_for_window
from desktop_app.loading.data_update import apply_data_update
from desktop_app.loading.open_project import OpenedProject
from desktop_app.model.core.errors import AmbiguousInputError
from desktop_app.project import edits
from desktop_app.project.state import Project


def prompt_for_data_update(workspace: Workspace, parent: QWidget) -> None:
    """Prompt for new call records, a new node table or both, and add them to the project."""
    title = "Add new call records, a fresh member table, or both"
    show_open_dialog(parent, title, partial(_submit_data_update, workspace, parent))


def _submit_data_update(workspace: Workspace, parent: QWidget, paths: list[Path], **resolved_options: str) -> None:
    """Add `paths` in a slow edit.

    If the input is ambiguous, prompt, and retry with the answer added to `resolved_options`.
    """
    query_cache = workspace.create_detached_analysis().cache
    result: OpenedProject | AmbiguousInputError | None = None

    def apply_update(project: Project) -> Project:
        nonlocal result
        try:
            project, report = apply_data_update(Analysis(project, query_cache), paths, None, (), **resolved_options)
            project = edits.ensure_layout(project)
            result = OpenedProject(project, report=report)
        except AmbiguousInputError as ambiguity:
            result = ambiguity
        return project

    def show_outcome() -> None:
        if isinstance(result, OpenedProject):
            assert result.report is not None
            summary_lines = [f"Added. {result.summary}", *result.report.assumptions]
            detail_lines = [warning for warning in result.warnings if warning not in summary_lines]
            show_message(
                parent, format_for_window("\n".join(summary_lines)), details=format_for_window("\n".join(detail_lines))
            )
        elif result is not None:
            show_question(
                parent,
                result,
                lambda answer: _submit_data_update(workspace, parent, paths, **resolved_options | answer),
            )

    workspace.submit_edit("Add next month", apply_update, is_slow=True, on_success=show_outcome)
