"""The Data dialog: the schema editor on the open project."""

from collections.abc import Callable
from typing import override

from PySide6.QtWidgets import QWidget

from desktop_app.files.schema import ColumnSchema, ColumnType, Role
from desktop_app.gui.documents.column_section import ColumnSection
from desktop_app.gui.documents.schema_editor import EditorResult, SchemaEditor
from desktop_app.gui.state.workspace import Workspace
from desktop_app.loading.schema_draft import SchemaDraft, describe_missing_files
from desktop_app.project import edits
from desktop_app.project.state import Project

_NO_EDGE_COLUMNS_TEXT = "These ties did not come from a table, so they have no columns to choose."


class DataDialog(SchemaEditor):
    """A dialog that previews changes to the schema of the open project, and applies them as one undo step."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace.jobs, "Data", "Apply")
        self._workspace = workspace
        self._project = workspace.project
        schema = self._project.schema
        self._draft = SchemaDraft(schema)
        self.edge_section.show_paths(schema.edge_paths)
        self.node_section.show_paths(schema.node_paths)
        self.edge_section.show_note(describe_missing_files(schema) if schema.edge_columns else _NO_EDGE_COLUMNS_TEXT)
        # A project that was still loading can replace the one being edited.
        workspace.project_opened.connect(self.reject)
        self._start_preview()

    @override
    def show_result(self, result: EditorResult) -> None:
        if result.project is self._project:
            # The stored schema may lack node columns, and completing it is too slow for the GUI thread.
            self._draft = SchemaDraft(result.schema)
        super().show_result(result)

    @override
    def change_role(self, section: ColumnSection, column: ColumnSchema, role: Role) -> None:
        self._draft = self._draft.assign_role(column.name, role, section.is_node_section)
        self._start_preview()

    @override
    def change_type(self, name: str, column_type: ColumnType) -> None:
        self._draft = self._draft.assign_type(name, column_type)
        self._start_preview()

    @override
    def answer_question(self, option: str, value: str) -> None:
        self._draft = self._draft.add_answer(option, value)
        self._start_preview()

    @override
    def deliver_result(self, result: EditorResult) -> None:
        previewed_project, draft = self._project, self._draft

        def apply_draft(project: Project) -> Project:
            """Reuse the preview, unless a running layout has replaced the project meanwhile."""
            return edits.ensure_layout(result.project if project is previewed_project else draft.apply_to(project)[0])

        has_only_types = draft.type_changes and not draft.node_changes and not draft.edge_changes
        self._workspace.submit_edit(
            f"Change column {'types' if has_only_types else 'roles'}", apply_draft, is_slow=True
        )

    def _start_preview(self) -> None:
        project, draft = self._project, self._draft

        def build_result(_post_columns: Callable[..., None]) -> EditorResult:
            return EditorResult.from_project(*draft.apply_to(project))

        self.start_update(build_result, "Reading the files again…" if draft.requires_files(project) else "Checking…")
