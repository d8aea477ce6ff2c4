"""The import dialog: the schema editor on files that are not yet a project, with the import options."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, override

from PySide6.QtWidgets import QScrollArea, QWidget

from desktop_app.files.import_options import EDGE_ROLES, NODE_ROLES, ROLES, ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.readers.preview import build_previews
from desktop_app.files.schema import ColumnSchema, ColumnType, Role, assign_role, assign_types
from desktop_app.gui.documents.column_section import ColumnSection
from desktop_app.gui.documents.schema_editor import EditorResult, SchemaEditor
from desktop_app.gui.state.jobs import JobRunner
from desktop_app.gui.widgets.basic import ColumnWidget, create_button, create_label
from desktop_app.gui.widgets.controls import FormValues, create_controls
from desktop_app.gui.widgets.dialogs import show_open_dialog
from desktop_app.loading.create_project import import_project
from desktop_app.loading.schema_draft import ColumnSummaries, summarise_preview
from desktop_app.model.calls.records import CallOptions
from desktop_app.project.state import Project

_CALL_OPTION_NAMES = [name for name in CallOptions.get_declarations() if name != "directed"]
_FORMAT_OPTION_NAMES = [
    name
    for name, option in ImportOptions.get_declarations().items()
    if name not in ROLES and isinstance(option.default, str | bool)
]
_NODE_COLUMN_OPTION_NAMES = (*NODE_ROLES, "value_column", "feature_columns", "ignored_columns", "column_types", "left")
_OPTIONS_PANE_WIDTH = 310
_NO_EDGE_COLUMNS_TEXT = "This file has no columns to choose."
_NO_NODE_COLUMNS_TEXT = "Optional: a table of names, labels and other columns, joined by id, or one for each month."

type ImportPaths = tuple[list[Path], list[Path]]


@dataclass(frozen=True)
class AcceptedImport:
    """An imported project, with the edge and node table paths and the option values that produced it."""

    project: Project
    report: ImportReport | None
    files: ImportPaths
    option_values: dict[str, Any]


def _get_role_option_names(section: ColumnSection) -> tuple[str, ...]:
    """Return the ImportOptions fields that depend on the columns of `section`."""
    return _NODE_COLUMN_OPTION_NAMES if section.is_node_section else EDGE_ROLES


class ImportDialog(SchemaEditor):
    """A dialog that repeats the full import at every change, so that its report covers the whole file."""

    def __init__(
        self, parent: QWidget, jobs: JobRunner, files: ImportPaths,
        initial_values: dict[str, Any], on_accept: Callable[[AcceptedImport], None],
    ) -> None:  # fmt: skip
        super().__init__(parent, jobs, "Import", "Open")
        self._on_accept = on_accept
        self._paths = dict(zip((self.edge_section, self.node_section), files, strict=True))
        self.form = FormValues(self, CallOptions.get_declarations() | ImportOptions.get_declarations(), initial_values)
        # The form also holds the fields that have no declaration, and so no control.
        self.form.values |= {name: initial_values.get(name, value) for name, value in vars(ImportOptions()).items()}
        for section in self._paths:
            section.add_browse_button(partial(self._choose_files, section))
        self._add_options_pane()
        self.form.changed.connect(self._start_import)
        self._start_import()

    def _add_options_pane(self) -> None:
        """Add the format and call options beside the columns, with the button that shows them."""
        self._call_controls = ColumnWidget(
            self.form, create_label("From calls to ties", "strong"), *create_controls(self.form, *_CALL_OPTION_NAMES)
        )
        controls = ColumnWidget(
            self.form,
            create_label("Reading the files", "strong"),
            *create_controls(self.form, *_FORMAT_OPTION_NAMES),
            self._call_controls,
            spacing=8,
        )
        controls.vbox.setContentsMargins(6, 4, 6, 0)
        controls.vbox.addStretch()
        pane = QScrollArea(widgetResizable=True)
        pane.setWidget(controls)
        pane.setFixedWidth(_OPTIONS_PANE_WIDTH)
        self.body_layout.addWidget(pane)
        pane.hide()
        toggle_button = create_button("More", lambda: pane.setVisible(pane.isHidden()), "How the files are read.")
        toggle_button.setCheckable(True)
        self.footer_layout.insertWidget(0, toggle_button)

    @override
    def change_role(self, section: ColumnSection, column: ColumnSchema, role: Role) -> None:
        option_names = _get_role_option_names(section)
        options = assign_role(ImportOptions(**{name: self.form.values[name] for name in option_names}), column, role)
        self.form.values |= {name: getattr(options, name) for name in option_names}
        self._start_import(should_preview=False)

    @override
    def change_type(self, name: str, column_type: ColumnType) -> None:
        options = ImportOptions(column_types=self.form.values["column_types"])
        self.form.values["column_types"] = assign_types(options, {name: column_type}).column_types
        self._start_import(should_preview=False)

    @override
    def answer_question(self, option: str, value: str) -> None:
        self.form.values[option] = value
        self.form.changed.emit()

    @override
    def deliver_result(self, result: EditorResult) -> None:
        files = self._paths[self.edge_section], self._paths[self.node_section]
        self._on_accept(AcceptedImport(result.project, result.report, files, self.form.values))

    @override
    def show_columns(self, edge_columns: ColumnSummaries, node_columns: ColumnSummaries) -> None:
        super().show_columns(edge_columns, node_columns)
        self.edge_section.show_note("" if edge_columns else _NO_EDGE_COLUMNS_TEXT)
        self.node_section.show_note("" if node_columns else _NO_NODE_COLUMNS_TEXT)
        self._call_controls.setVisible(any(summary.column.role is Role.TIME for summary in edge_columns))

    def _choose_files(self, section: ColumnSection) -> None:
        """Prompt for other files for `section`, reset its roles, and import again."""

        def on_paths_selected(paths: list[Path]) -> None:
            self._paths[section] = paths
            self.form.values |= {name: getattr(ImportOptions(), name) for name in _get_role_option_names(section)}
            self.form.changed.emit()

        show_open_dialog(self, "Choose one or more files", on_paths_selected)

    def _start_import(self, should_preview: bool = True) -> None:
        """Import with the form's values in a job, which first posts the detected columns if `should_preview`."""
        edge_paths, node_paths = self._paths.values()
        option_values = {field.name: self.form.values[field.name] for field in fields(ImportOptions)}
        call_overrides = {
            name: value
            for name in _CALL_OPTION_NAMES
            if (value := self.form.values[name]) != self.form.get_option(name).default
        }

        def run_import(post_columns: Callable[..., None]) -> EditorResult:
            options = ImportOptions(**option_values)
            if should_preview:
                previews = build_previews(edge_paths[0], next(reversed(node_paths), None), options)
                post_columns(*map(summarise_preview, previews))
            return EditorResult.from_project(*import_project(edge_paths, node_paths or None, options, **call_overrides))

        for section, paths in self._paths.items():
            section.show_paths(paths)
        self.start_update(run_import, "Reading…")
