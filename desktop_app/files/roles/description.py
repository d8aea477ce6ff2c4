"""Description of a table's columns for the Schema: their types, roles and evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.files.import_options import ROLES, ImportOptions
from desktop_app.files.parsing import column_types
from desktop_app.files.schema import (
    NAME_EVIDENCE,
    SHARED_ROLES,
    SPECIFIED_EVIDENCE,
    VALUE_EVIDENCE,
    ColumnSchema,
    ColumnType,
    Role,
)
from desktop_app.model.contact_policy import ColumnPolicy, classify_name
from desktop_app.model.core import limits
from desktop_app.model.inference.tabular.column_selection import is_id_name
from desktop_app.model.invalid_cells import is_invalid_cell_column
from desktop_app.model.vocabulary import contains_term

_SAMPLE_SIZE = 500
_TYPE_BY_ROLE = (
    dict.fromkeys((Role.SOURCE, Role.TARGET, Role.CALL_ID, Role.ID, Role.ACCOUNT), ColumnType.IDENTIFIER)
    | dict.fromkeys((Role.TIME, Role.LEFT_ON, Role.ACTIVATED_ON, Role.SNAPSHOT_DATE), ColumnType.DATE)
    | dict.fromkeys((Role.KIND, Role.DIRECTION, Role.LABEL, Role.CHURN_TYPE, Role.MODE), ColumnType.CATEGORY)
    | dict.fromkeys((Role.WEIGHT, Role.DURATION, Role.CALL_COUNT, Role.OWN_BASELINE), ColumnType.NUMBER)
    | {Role.NAME: ColumnType.TEXT}
)


def detect_column_type(cells: pl.Series, role: Role, is_parsed: bool = False) -> ColumnType:
    """Return the type that `role` implies, or else the type of a sample of `cells`.

    If `is_parsed`, numbers have been converted already, so digits that are still text are codes.
    """
    if role in _TYPE_BY_ROLE:
        return _TYPE_BY_ROLE[role]
    if cells.dtype.is_numeric():
        return ColumnType.IDENTIFIER if is_id_name(cells.name) else ColumnType.NUMBER
    sample = (cells.drop_nulls() if cells.null_count() else cells).slice(0, _SAMPLE_SIZE).cast(pl.String)
    has_digits = column_types.contains_digit(sample)
    if has_digits and not is_parsed and column_types.has_numbers(sample):
        return ColumnType.IDENTIFIER if is_id_name(cells.name) else ColumnType.NUMBER
    if has_digits and column_types.has_dates(sample):
        return ColumnType.DATE
    distinct_count = sample.n_unique()
    if distinct_count <= limits.CLASSES.maximum and (2 * distinct_count <= len(sample) or len(sample) < 20):
        return ColumnType.CATEGORY
    is_identifier = distinct_count == len(sample) and not sample.str.contains(" ").any()
    return ColumnType.IDENTIFIER if is_identifier else ColumnType.TEXT


def describe_columns(
    columns: Iterable[pl.Series], roles: Mapping[str, str], options: ImportOptions
) -> tuple[ColumnSchema, ...]:
    """Describe those of `columns` that have one of `roles` (role to name); the rest are ignored columns."""
    role_by_name = {name: Role(role) for role, name in roles.items()}
    schemas = []
    for column in columns:
        role = role_by_name.get(column.name, Role.IGNORED)
        evidence = "" if role is Role.IGNORED else _describe_evidence(column.name, role, options)
        schemas.append(ColumnSchema(column.name, detect_column_type(column, role), role, evidence))
    return tuple(schemas)


def mark_graph_id(columns: Iterable[ColumnSchema]) -> tuple[ColumnSchema, ...]:
    """Return `columns` with the graph file, not an import option, as the evidence for the id."""
    return tuple(replace(column, evidence="the file") if column.role is Role.ID else column for column in columns)


def _describe_evidence(name: str, role: Role, options: ImportOptions) -> str:
    if getattr(options, role):
        return SPECIFIED_EVIDENCE
    is_churn_name = role in (Role.LABEL, Role.LEFT_ON) and contains_term(name, "churn", "status", "retained")
    is_named = is_churn_name or is_role_name(name, [role])
    return NAME_EVIDENCE if is_named else VALUE_EVIDENCE


def describe_node_columns(
    columns: Iterable[pl.Series],
    role_columns: Iterable[ColumnSchema],
    policies: Mapping[str, ColumnPolicy],
    value_column: str,
    options: ImportOptions,
    is_parsed: bool = False,
) -> tuple[ColumnSchema, ...]:
    """Describe all node `columns`, given the `role_columns` that an import option names.

    Each other column is a policy column, the `value_column`, an ignored column or a feature. `is_parsed` is
    as in `detect_column_type`.
    """
    schema_by_name = {column.name: column for column in role_columns if column.role in ROLES}
    declared_types = dict(options.column_types)
    specified_names = {*options.policy_columns, options.value_column, *options.plain_columns}

    def describe_column(column: pl.Series) -> ColumnSchema:
        name = column.name
        if name in policies:
            role = Role.CONSENT if policies[name].kind.is_consent else Role.OPT_OUT
            evidence = NAME_EVIDENCE if classify_name(name) else VALUE_EVIDENCE
        elif name == value_column:
            role, evidence = Role.VALUE, NAME_EVIDENCE
        else:
            role, evidence = Role.IGNORED if name in options.ignored_columns else Role.FEATURE, ""
        if name in specified_names:
            evidence = SPECIFIED_EVIDENCE
        if role in SHARED_ROLES and name in declared_types:
            return ColumnSchema(name, ColumnType(declared_types[name]), role, evidence or "type set by you")
        return ColumnSchema(name, detect_column_type(column, role, is_parsed), role, evidence)

    return tuple(
        schema_by_name.get(column.name) or describe_column(column)
        for column in columns
        if not is_invalid_cell_column(column.name)
    )
