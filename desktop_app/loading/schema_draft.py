"""Role and type changes that are not yet applied to a project, and the column summaries that an editor shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from desktop_app.files.archives import find_parent_archive
from desktop_app.files.import_report import ImportReport
from desktop_app.files.readers.preview import TablePreview, build_previews
from desktop_app.files.schema import SHARED_ROLES, SPECIFIED_EVIDENCE, ColumnSchema, ColumnType, Role, Schema
from desktop_app.loading.data_update import reread_project
from desktop_app.project.column_roles import assign_node_roles, assign_node_types, get_column_cells, needs_reread
from desktop_app.project.contact_policy import describe_policy
from desktop_app.project.inspection.formatting import format_cell
from desktop_app.project.layout_roles import apply_layout_roles
from desktop_app.project.list_questions import confirm_list_roles
from desktop_app.project.state import Project

_SAMPLED_ROW_COUNT = 200
_MAX_SAMPLE_VALUES = 6
_MAX_VALUE_LENGTH = 40


@dataclass(frozen=True)
class ColumnSummary:
    """A column's entry in the schema, with a few of its values as text."""

    column: ColumnSchema
    sample_text: str = ""


type ColumnSummaries = tuple[ColumnSummary, ...]


def format_sample_values(cells: pl.Series) -> str:
    """Return the first few distinct non-blank values of `cells`, on one line."""
    texts = (" ".join(format_cell(cell).split()) for cell in cells.drop_nulls().head(_SAMPLED_ROW_COUNT))
    distinct_texts = [text[:_MAX_VALUE_LENGTH] for text in dict.fromkeys(texts) if text]
    ellipsis = ["…"] if len(distinct_texts) > _MAX_SAMPLE_VALUES else []
    return " · ".join(distinct_texts[:_MAX_SAMPLE_VALUES] + ellipsis)


def summarise_preview(preview: TablePreview, columns: Sequence[ColumnSchema] | None = None) -> ColumnSummaries:
    """Summarise `columns`, by default those detected in `preview`, with values from its rows."""
    sample_texts = {cells.name: format_sample_values(cells) for cells in preview.rows}
    return tuple(
        ColumnSummary(column, sample_texts.get(column.name, ""))
        for column in (preview.schema if columns is None else columns)
    )


def summarise_node_columns(project: Project, schema: Schema) -> ColumnSummaries:
    """Summarise the node columns in `schema`, with their values as they were parsed into `project`."""
    cells_by_name = project.network.columns.to_dict()
    cells_by_name |= {
        column.name: get_column_cells(project, column.name)
        for column in schema.node_columns
        if column.name not in cells_by_name
    }
    return tuple(
        ColumnSummary(column, format_sample_values(cells_by_name[column.name])) for column in schema.node_columns
    )


def summarise_edge_columns(project: Project) -> ColumnSummaries:
    """Summarise the edge columns of `project`. They have values only if the first edge file is readable."""
    schema = project.schema
    preview = TablePreview()
    if schema.edge_columns and schema.edge_paths:
        preview, _ = build_previews(schema.edge_paths[0], None, project.import_options)
    return summarise_preview(preview, schema.edge_columns)


def preview_role(summaries: ColumnSummaries, name: str, role: Role, fallback_role: Role) -> ColumnSummaries:
    """Return `summaries` with `role` on the column `name`. A column that loses it gets `fallback_role`."""

    def update_column(column: ColumnSchema) -> ColumnSchema:
        if column.name == name:
            return replace(column, role=role, evidence=SPECIFIED_EVIDENCE)
        is_displaced = column.role is role and role not in SHARED_ROLES
        return replace(column, role=fallback_role, evidence="") if is_displaced else column

    return tuple(replace(summary, column=update_column(summary.column)) for summary in summaries)


@dataclass(frozen=True)
class SchemaDraft:
    """Changes to the roles and types of `schema`, keyed by column name, to be applied as one edit.

    `option_overrides` holds the answers to the questions that applying the draft has raised.
    """

    schema: Schema
    node_changes: Mapping[str, Role] = field(default_factory=dict)
    edge_changes: Mapping[str, Role] = field(default_factory=dict)
    type_changes: Mapping[str, ColumnType] = field(default_factory=dict)
    option_overrides: Mapping[str, Any] = field(default_factory=dict)

    def assign_role(self, name: str, role: Role, is_node_column: bool) -> SchemaDraft:
        """Return the draft with `role` on the column `name`, and without the earlier answers.

        Restoring a column's role in `schema` removes its change, so that no file is reread for it.
        """
        columns = self.schema.node_columns if is_node_column else self.schema.edge_columns
        changes = {
            other_name: other_role
            for other_name, other_role in (self.node_changes if is_node_column else self.edge_changes).items()
            if other_name != name and (other_role is not role or role in SHARED_ROLES)
        }
        is_original = any(column.name == name and column.role is role for column in columns)
        changes |= {} if is_original else {name: role}
        if not is_node_column:
            return SchemaDraft(self.schema, self.node_changes, changes, self.type_changes)
        types = {other: value for other, value in self.type_changes.items() if other != name or role in SHARED_ROLES}
        return SchemaDraft(self.schema, changes, self.edge_changes, types)

    def assign_type(self, name: str, column_type: ColumnType) -> SchemaDraft:
        """Return the draft with `column_type` on the node column `name`. Its type in `schema` removes the change."""
        types = {**self.type_changes, name: column_type}
        if name not in self.node_changes and any(
            column.name == name and column.type is column_type for column in self.schema.node_columns
        ):
            del types[name]
        return replace(self, type_changes=types)

    def add_answer(self, option: str, value: str) -> SchemaDraft:
        return replace(self, option_overrides={**self.option_overrides, option: value})

    def requires_files(self, project: Project) -> bool:
        """Return whether applying the draft to `project` rereads its files."""
        return needs_reread(project, self.node_changes, self.edge_changes)

    def apply_to(self, project: Project) -> tuple[Project, ImportReport | None]:
        """Return `project` with the changes, and the import report if its files were reread.

        The result has no layout if the changes have given it other positions.
        """
        report = None
        if self.requires_files(project):
            project, report = reread_project(project, self.node_changes, self.edge_changes, **self.option_overrides)
        elif self.node_changes:
            project = assign_node_roles(project, self.node_changes, self.option_overrides.get("left", ""))
        if self.type_changes:
            project = assign_node_types(project, self.type_changes, **self.option_overrides)
        old_roles = (column.role for column in self.schema.node_columns if column.name in self.node_changes)
        return apply_layout_roles(project, {*self.node_changes.values(), *old_roles}), report


def describe_missing_files(schema: Schema) -> str:
    """Return why the edge roles of `schema` cannot be changed, or "" if its files can be reread."""
    if not schema.edge_paths:
        return "This project does not record its files. To change these roles, import them again."
    paths = (*schema.edge_paths, *schema.node_paths)
    if not (missing_paths := [path for path in paths if not (find_parent_archive(path) or path).exists()]):
        return ""
    count_text = f" and {len(missing_paths) - 1} more are" if missing_paths[1:] else " is"
    return (
        f"{missing_paths[0].name}{count_text} no longer in {missing_paths[0].parent}. "
        "These roles can change only while the files are there, since they are read again."
    )


def describe_list_roles(project: Project, answers: Mapping[Role, str]) -> dict[Role, str]:
    """Return the consequence of each of `answers`, as `confirm_list_roles` would apply them."""
    project = confirm_list_roles(project, answers)
    descriptions = {}
    for role, name in answers.items():
        sentences = [f"Values: {format_sample_values(get_column_cells(project, name))}"] if name else []
        if role is Role.OPT_OUT:
            sentences.append(describe_policy(project))
        descriptions[role] = "\n".join(sentences)
    return descriptions
