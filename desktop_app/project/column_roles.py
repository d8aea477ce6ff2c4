"""A project's Schema, and the pure edits that change the roles and types of its node columns."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np
import polars as pl

from desktop_app.files.column_names import resolve_column
from desktop_app.files.import_options import NO_COLUMN, NODE_ROLES, POLICY_ROLES, ROLES, ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing.labels import parse_label_cells
from desktop_app.files.parsing.typed_columns import append_invalid_cell_records, infer_column_types
from desktop_app.files.readers.node_table import (
    parse_role_arrays,
)
from desktop_app.files.roles.description import describe_columns, describe_node_columns
from desktop_app.files.schema import (
    NODE_ROLE_CHOICES,
    SHARED_ROLES,
    SPECIFIED_EVIDENCE,
    ColumnSchema,
    ColumnType,
    Role,
    Schema,
    assign_role,
    assign_types,
)
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.inference.tabular.column_selection import detect_value_column, holds_values
from desktop_app.model.invalid_cells import is_invalid_cell_column, restore_invalid_cells
from desktop_app.model.labels import Labels
from desktop_app.project import edits
from desktop_app.project.components.campaigns import Campaign
from desktop_app.project.contact_policy import find_column_policies
from desktop_app.project.layout_roles import apply_layout_roles
from desktop_app.project.state import Project

type RoleChanges = Mapping[str, Role]

# The cells of these roles are held in fields of the project, and not among the network's columns.
_FIELD_ROLES = (Role.ID, Role.NAME, Role.LABEL, Role.OWN_BASELINE)


def _get_field_columns(project: Project) -> dict[Role, pl.Series]:
    """Return the cells of each of `_FIELD_ROLES` that has any, named as the column that they came from."""
    network, labels, baselines = project.network, project.labels, project.own_baselines
    has_labels = project.has_explicit_labels and labels.is_known.any()
    label_column = project.import_options.label
    is_derived = project.churn_times is not None and label_column in ("", NO_COLUMN)
    cells_by_role = {
        Role.ID: network.ids,
        Role.NAME: network.display_names,
        Role.LABEL: labels.to_text() if has_labels and not is_derived else None,
        Role.OWN_BASELINE: None if baselines is None else pl.Series(baselines, nan_to_null=True),
    }
    used_names = set(network.columns.columns)
    columns = {}
    for role, cells in cells_by_role.items():
        if cells is not None:
            name = getattr(project.import_options, role)
            name = role.value if name in ("", NO_COLUMN) else name
            while name in used_names:
                name += f" ({role.label.lower()})"
            used_names.add(name)
            columns[role] = cells.alias(name)
    return columns


def get_column_names(project: Project) -> list[str]:
    """Return the names of the node columns in `get_schema`, without the cost of describing them."""
    names = [*(cells.name for cells in _get_field_columns(project).values()), *project.network.columns.columns]
    return list(filterfalse(is_invalid_cell_column, names))


def get_column_cells(project: Project, name: str) -> pl.Series:
    """Return the cells of the node column `name`, whatever its role; raise InputError if there is none."""
    matches = (cells for cells in _get_field_columns(project).values() if cells.name == name)
    return project.network.find_column(name) if (cells := next(matches, None)) is None else cells


def _get_value_column(project: Project) -> str:
    if "value" not in project.explicit_settings and not project.act.value:
        return detect_value_column(project.network, project.visible_labels, project.import_options.column_usage)
    names = project.network.columns.columns
    return next((name for name in names if name.casefold() == project.act.value.strip().casefold()), "")


def get_schema(project: Project) -> Schema:
    """Return `project.schema` with every node column, as the project's options now define it."""
    options, columns = project.import_options, project.network.columns
    field_columns = _get_field_columns(project)
    roles = {
        role: name for role in NODE_ROLES if role not in POLICY_ROLES and (name := getattr(options, role)) in columns
    }
    roles |= {role: cells.name for role, cells in field_columns.items()}
    all_columns = [*field_columns.values(), *columns]
    stored_evidence = {(column.name, column.role): column.evidence for column in project.schema.node_columns}
    role_columns = (
        replace(column, evidence=stored_evidence.get((column.name, column.role), ""))
        for column in describe_columns((cells for cells in all_columns if cells.name in roles.values()), roles, options)
    )
    value_column = _get_value_column(project)
    options = replace(options, value_column=value_column if "value" in project.explicit_settings else "")
    node_columns = describe_node_columns(
        all_columns, role_columns, find_column_policies(project), value_column, options, is_parsed=True
    )
    return replace(project.schema, node_columns=node_columns)


def find_label_candidates(project: Project) -> list[str]:
    """Return the node columns with few enough distinct values to be classes, with the label first."""
    label = _get_field_columns(project).get(Role.LABEL)
    columns = project.network.columns
    distinct_counts = columns.select(pl.all().drop_nulls().n_unique()).row(0, named=True) if columns.width else {}
    names = [name for name, count in distinct_counts.items() if 2 <= count <= limits.CLASSES.maximum]
    return names if label is None else [label.name, *names]


def needs_reread(project: Project, node_changes: RoleChanges, edge_changes: RoleChanges) -> bool:
    """Return whether the changes affect how the files are joined, so that `assign_node_roles` cannot make them."""
    return bool(edge_changes) or (project.calls is not None and Role.ID in node_changes.values())


def apply_role_changes(
    options: ImportOptions, columns: tuple[ColumnSchema, ...], changes: RoleChanges
) -> ImportOptions:
    """Return `options` with the roles in `changes`, which maps names among `columns` to roles."""
    column_by_name = {column.name: column for column in columns}
    for name, role in changes.items():
        if name not in column_by_name:
            raise InputError(f"There is no column “{name}”. The columns are: {', '.join(list(column_by_name)[:20])}.")
        options = assign_role(options, column_by_name[name], role)
    return options


def assign_node_roles(project: Project, changes: RoleChanges, churn_label: str = "") -> Project:
    """Give each node column in `changes` its role. A column that loses its role becomes a feature.

    `churn_label` is the class that means churned, if the label column's words do not say. Raise
    InputError if a column's cells do not fit its role.
    """
    if invalid_roles := [role for role in changes.values() if role not in NODE_ROLE_CHOICES]:
        raise InputError(f"“{invalid_roles[0].label}” is not a role of a member column.")
    schema = get_schema(project)
    role_by_name = {column.name: column.role for column in schema.node_columns}
    # These roles can be detected without being stored, so assigning one again still changes the options.
    repeatable_roles = (Role.OPT_OUT, Role.CONSENT, Role.VALUE, Role.FEATURE)
    changes = {
        name: role for name, role in changes.items() if role_by_name.get(name) != role or role in repeatable_roles
    }
    if needs_reread(project, changes, {}):
        raise InputError(
            f"The id joins the member table to the calls. Read the files again with {make_option_placeholder('id')}."
        )
    field_columns = _get_field_columns(project)
    field_names: dict[str, Any] = {role.value: cells.name for role, cells in field_columns.items()}
    old_options = replace(project.import_options, **field_names)
    options = apply_role_changes(replace(old_options, value_column=""), schema.node_columns, changes)
    if not options.id:
        raise InputError(f"“{old_options.id}” is the id. Make another column the id first.")
    changed_roles = {role for role in NODE_ROLES if getattr(options, role) != getattr(old_options, role)}
    if churn_label or Role.LABEL in changed_roles:
        options = replace(options, left=churn_label)
    text_names = [name for name, role in changes.items() if role in (*_FIELD_ROLES, *POLICY_ROLES)]
    columns = {column.name: column for column in restore_invalid_cells(project.network.columns, text_names)}
    for role, cells in field_columns.items():
        if role in changed_roles:
            is_text = cells.dtype == pl.String and role is not Role.ID
            columns[cells.name] = infer_column_types([cells], options)[0] if is_text else cells
    for name in dict(old_options.column_types).keys() - dict(options.column_types).keys():
        if name in columns and name not in text_names:
            columns[name] = infer_column_types([columns[name].cast(pl.String)], options)[0]
    cells_by_role = {
        role: columns[name].cast(pl.String) for role in changed_roles if (name := getattr(options, role)) in columns
    }
    for role in _FIELD_ROLES:
        if role in cells_by_role:
            del columns[cells_by_role[role].name]
    updated = replace(
        project,
        network=replace(project.network, columns=pl.DataFrame(columns), roles=options.network_roles),
        import_options=replace(options, value_column=""),
        features=_update_features(project.features, changes, columns),
        listed_columns=tuple(name for name in project.listed_columns if name in columns),
    )
    updated = _apply_role_cells(updated, cells_by_role, changed_roles)
    if changed_roles & {Role.LABEL, Role.LEFT_ON} or churn_label:
        updated = _update_labels(updated, cells_by_role.get(Role.LABEL), churn_label)
    if options.value_column:
        updated = _set_value_column(updated, options.value_column)
    evidence = [
        replace(column, role=changes[column.name], evidence=SPECIFIED_EVIDENCE) if column.name in changes else column
        for column in schema.node_columns
    ]
    return replace(updated, schema=replace(schema, node_columns=tuple(evidence)))


def assign_node_types(project: Project, types: Mapping[str, ColumnType], **option_overrides: Any) -> Project:
    """Convert each node column in `types` to its type, which then applies to later node tables too.

    `option_overrides` are import options for this conversion only, such as `date_order`. Raise InputError
    if a column's role implies its type, or if its cells do not fit.
    """
    role_by_name = {column.name: column.role for column in get_schema(project).node_columns}
    for name in types:
        if role_by_name.get(name) not in SHARED_ROLES:
            raise InputError(f"“{name}” is not a feature or an ignored member column, so its type cannot be set.")
    options = assign_types(project.import_options, types)
    conversion_options = replace(options, **option_overrides)
    columns = restore_invalid_cells(project.network.columns, types)
    text_columns = [columns[name].cast(pl.String) for name in types]
    typed_columns = append_invalid_cell_records(
        infer_column_types(text_columns, conversion_options),
        text_columns,
        pl.int_range(1, project.network.size + 1, eager=True),
        conversion_options,
        ImportReport(),
    )
    network = replace(project.network, columns=columns.with_columns(typed_columns), roles=options.network_roles)
    return replace(project, network=network, import_options=options)


def _update_features(
    features: tuple[str, ...] | None, changes: RoleChanges, columns: Mapping[str, pl.Series]
) -> tuple[str, ...] | None:
    """Apply `changes` to the user's choice of `features`. None, the automatic choice, is unchanged."""
    if features is None:
        return None
    names = dict.fromkeys([*features, *(name for name, role in changes.items() if role is Role.FEATURE)])
    return tuple(name for name in names if name in columns and changes.get(name) is not Role.IGNORED)


def _set_value_column(project: Project, name: str) -> Project:
    if name != NO_COLUMN and not holds_values(project.network.find_column(name)):
        raise InputError(f"Column “{name}” cannot be the customer value: it does not hold numbers of zero or more.")
    return edits.apply_settings(project, value=name)


def _apply_role_cells(project: Project, cells_by_role: dict[str, pl.Series], changed_roles: set[str]) -> Project:
    """Store the ids, names and parsed arrays of `changed_roles`; a role without cells is cleared."""
    row_numbers = pl.int_range(1, project.network.size + 1, eager=True)
    arrays: dict[str, Any] = {ROLES[role].stored_as: None for role in changed_roles if ROLES[role].stored_as}
    arrays |= parse_role_arrays(cells_by_role, row_numbers, project.import_options)
    project = replace(project, **arrays)
    if Role.NAME in changed_roles:
        project = replace(project, network=replace(project.network, display_names=cells_by_role.get(Role.NAME)))
    return _replace_ids(project, cells_by_role[Role.ID]) if Role.ID in changed_roles else project


def _replace_ids(project: Project, ids: pl.Series) -> Project:
    """Give the nodes these `ids`, in the campaigns and exclusions too."""
    if ids.has_nulls() or not ids.is_unique().all():
        problem = "a cell is empty" if ids.has_nulls() else f"“{ids.filter(ids.is_duplicated())[0]}” occurs twice"
        raise InputError(f"Column “{ids.name}” cannot be the id: {problem}.")
    old_ids = project.network.ids
    return replace(
        project,
        network=replace(project.network, ids=ids.alias("id")),
        campaigns=tuple(rename_campaign_ids(campaign, old_ids, ids) for campaign in project.campaigns),
        excluded_ids=project.excluded_ids.replace(old_ids, ids),
        snapshots=None,
    )


def rename_campaign_ids(campaign: Campaign, old_ids: pl.Series, new_ids: pl.Series) -> Campaign:
    """Replace each of `old_ids` by the one of `new_ids` at its index, among the customers and their other lines."""
    customers = campaign.customers.with_columns(
        pl.col("id").replace(old_ids, new_ids),
        pl.col("^other_lines$").list.eval(pl.element().replace(old_ids, new_ids)),
    )
    return replace(campaign, customers=customers)


def _update_labels(project: Project, label_cells: pl.Series | None, churn_label: str) -> Project:
    """Derive the labels from `label_cells`, the current label column, the churn dates or inactivity."""
    options, node_count = project.import_options, project.network.size
    if label_cells is None and options.label not in ("", NO_COLUMN):
        if not churn_label:
            return project
        label_cells = project.labels.to_text().alias(options.label)
    labels = None
    if label_cells is not None:
        labels = parse_label_cells(label_cells, pl.int_range(1, node_count + 1, eager=True), churn_label)
    elif project.churn_times is not None:
        labels = Labels.from_churn_flags(~np.isnan(project.churn_times)).hide_nodes(project.non_customers)
    project = replace(
        project,
        labels=labels or Labels.create_unknown(node_count),
        has_explicit_labels=labels is not None,
        hidden_nodes=project.hidden_nodes[:0],
        is_revealed=False,
        comparison=None,
    )
    return project if labels else edits.rebuild_from_calls(project)


def apply_role_options(
    project: Project, role_options: Mapping[str, str], ignored_names: tuple[str, ...] = ()
) -> Project:
    """Apply the node role options of a command, and `left`, to `project`. `none` removes a role."""
    columns = get_schema(project).node_columns
    names = [column.name for column in columns]
    changes = {column.name: Role.FEATURE for column in columns if role_options.get(column.role) == NO_COLUMN} | {
        resolve_column(names, name, "ignore_columns"): Role.IGNORED for name in ignored_names
    }
    assigned = {
        resolve_column(names, name, role): Role(role)
        for role, name in role_options.items()
        if role in NODE_ROLES and name not in ("", NO_COLUMN)
    }
    updated = assign_node_roles(project, changes | assigned, role_options.get("left", ""))
    if role_options.get(Role.MODE) == NO_COLUMN:
        # The modes may have been detected without a column in that role.
        options = replace(updated.import_options, mode=NO_COLUMN)
        updated = replace(
            updated, network=replace(updated.network, roles=options.network_roles), import_options=options
        )
    return apply_layout_roles(updated, {role for role, name in role_options.items() if name})
