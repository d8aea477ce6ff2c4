"""Adds new call records and a new node table to a project, preserving its settings and edits."""

from collections.abc import Container, Sequence
from dataclasses import asdict, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_forecast
from desktop_app.analysis.queries.planning import get_value_column
from desktop_app.analysis.retention_plan import find_value_column_problem
from desktop_app.files.import_options import ROLES
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing.phones import find_id_indices, to_known_ids
from desktop_app.files.readers.append import PreviousImport, append_data
from desktop_app.files.readers.node_table import NodeTable
from desktop_app.files.schema import ColumnSchema, Role, Schema
from desktop_app.files.streams import get_container_path
from desktop_app.loading.create_project import attach_call_records, build_project, exclude_time_outliers, import_project
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values, take_or_fill
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.invalid_cells import is_invalid_cell_column
from desktop_app.model.layout.incremental import extend_layout
from desktop_app.project import edits
from desktop_app.project.column_roles import RoleChanges, apply_role_changes, get_schema, rename_campaign_ids
from desktop_app.project.components.campaigns import Campaign
from desktop_app.project.contact_policy import carry_over_policy
from desktop_app.project.positioning import renew_community_layout
from desktop_app.project.reindexing import reindex_project
from desktop_app.project.state import Project

_MIN_CHURNERS_FOR_CHECK = 20
# A column may have both of these roles, which import options cannot express.
_REDETECTED_ROLES = (Role.KIND, Role.DIRECTION)
_DURATION_SETTINGS = ("strength_by", "shortest_call")
_IMPORTED_FIELDS = (
    "labels",
    "has_explicit_labels",
    "churn_times",
    "activation_times",
    "snapshots",
    "calls",
    "call_options",
    "non_customers",
)
_ROLE_FIELDS = [role.stored_as for role in ROLES.values() if role.stored_as]


def apply_data_update(
    analysis: Analysis, records: Any, node_table: Any, skipped_paths: Sequence[Path] = (), **option_overrides: Any
) -> tuple[Project, ImportReport]:
    """Return the project with `records` appended and `node_table` replacing its own, and the report.

    Either may be None. `option_overrides` are import options that differ from the stored ones. If
    the data starts a new month, `data_version` is incremented and the old forecast becomes
    `previous_risk`.
    """
    old = analysis.project
    edge_roles = {
        column.role.value: column.name
        for column in old.schema.edge_columns
        if column.role in ROLES and column.role not in _REDETECTED_ROLES
    }
    previous_import = PreviousImport(
        old.network,
        _extract_node_table(old),
        old.calls,
        old.service_numbers,
        old.import_options,
        old.snapshots,
        edge_roles,
    )
    imported, options = append_data(previous_import, records, node_table, option_overrides, skipped_paths)
    report = imported.report
    new = replace(build_project(old.title, imported, options), time=old.time)
    new = replace(new, schema=replace(new.schema, churn=old.schema.churn))
    if imported.calls is not None:
        # Reset `until`, which would otherwise exclude the appended records.
        call_options = replace(old.call_options, until="") if report.rows_read else old.call_options
        explicit_names = [name for name in ("since", "until") if getattr(call_options, name)]
        call_options = exclude_time_outliers(imported.calls, call_options, explicit_names, report)
        new = attach_call_records(replace(new, call_options=call_options), imported)
        report.self_loops = report.duplicates_merged = 0
    old_indices = find_id_indices(new.network.ids, old.network.ids, options.country)
    _check_churners_are_listed(old, new, old_indices)
    project, policy_warnings = carry_over_policy(old, _merge_projects(old, new, old_indices), old_indices)
    report.assumptions += policy_warnings
    project = _carry_over_value_column(analysis, project, report)
    if _is_new_data_version(old, project, old_indices):
        risk = _try_forecast(analysis)
        project = replace(
            project,
            data_version=old.data_version + 1,
            previous_end_time=old.end_time,
            previous_risk=None if risk is None else take_or_fill(risk, old_indices, np.nan),
        )
    report.assumptions += _describe_update(old, project, old_indices)
    return project, report


def reread_project(
    project: Project, node_changes: RoleChanges, edge_changes: RoleChanges, **option_overrides: Any
) -> tuple[Project, ImportReport]:
    """Import the files of `project` again with other roles, preserving its settings, campaigns and edits.

    Raise InputError if the project does not record its files, or if one no longer exists.
    """
    schema = get_schema(project)
    if not schema.edge_paths:
        raise InputError("This project does not record the files that it was read from. Import them again.")
    if missing_paths := [
        path for path in (*schema.edge_paths, *schema.node_paths) if not get_container_path(path).exists()
    ]:
        raise InputError(f"That needs the files to be read again, but {missing_paths[0]} no longer exists.")
    options = apply_role_changes(project.import_options, schema.edge_columns, edge_changes)
    options = replace(apply_role_changes(options, schema.node_columns, node_changes), **option_overrides)
    call_settings = {} if project.calls is None else asdict(project.call_options)
    if {Role.WEIGHT, Role.DURATION} & {*edge_changes.values(), *_find_roles(schema.edge_columns, edge_changes)}:
        call_settings = {name: value for name, value in call_settings.items() if name not in _DURATION_SETTINGS}
    call_settings = {name: value for name, value in call_settings.items() if value != ""}
    new, report = import_project(
        list(schema.edge_paths),
        list(schema.node_paths) or None,
        options,
        horizon=project.time.gap,
        inactivity=project.inactivity_days,
        **call_settings,
    )
    old_indices = find_id_indices(new.network.ids, project.network.ids, options.country)
    merged = _merge_projects(project, new, old_indices)
    merged = replace(merged, schema=replace(new.schema, churn=schema.churn, is_confirmed=schema.is_confirmed))
    # Opt-outs from earlier tables still apply, unless their column has been given another role.
    merged, policy_warnings = carry_over_policy(replace(project, import_options=options), merged, old_indices)
    report.assumptions += policy_warnings
    return edits.apply_settings(merged, value=options.value_column) if options.value_column else merged, report


def _find_roles(columns: tuple[ColumnSchema, ...], names: Container[str]) -> list[Role]:
    return [column.role for column in columns if column.name in names]


def _merge_schemas(old: Schema, new: Schema, has_snapshots: bool) -> Schema:
    """Return `old` with the files and columns of the update `new`. A column that keeps its role keeps its evidence."""
    old_columns = {(column.name, column.role): column for column in old.node_columns}
    node_columns = tuple(old_columns.get((column.name, column.role), column) for column in new.node_columns)
    is_rereadable = bool(old.edge_paths) and (bool(new.edge_paths) or not new.edge_columns)
    node_paths = old.node_paths + new.node_paths if has_snapshots else new.node_paths or old.node_paths
    return replace(
        old,
        edge_columns=old.edge_columns or new.edge_columns,
        node_columns=node_columns or old.node_columns,
        edge_paths=tuple(dict.fromkeys(old.edge_paths + new.edge_paths)) if is_rereadable else (),
        node_paths=tuple(dict.fromkeys(node_paths)),
    )


def _carry_over_value_column(old_analysis: Analysis, project: Project, report: ImportReport) -> Project:
    """Keep the previously detected value column if it is usable; otherwise note any change in `report`."""
    if "value" in project.explicit_settings:
        return project
    old_column = get_value_column(old_analysis)
    problem = find_value_column_problem(project.network, old_column) if old_column else ""
    project = replace(project, act=replace(project.act, value="" if problem else old_column))
    if (new_column := get_value_column(Analysis(project))) != old_column:
        old_text, new_text = (
            f"“{column}”" if column else f"{project.economics.clv:g} for everyone"
            for column in (old_column, new_column)
        )
        cause = f" “{old_column}” cannot be used: {problem}." if problem else ""
        report.assumptions.append(
            f"The customer value changes from {old_text} to {new_text}.{cause} "
            f"To choose another, set {make_option_placeholder('value')}."
        )
    return project


def _check_churners_are_listed(old: Project, new: Project, old_indices: IndexArray) -> None:
    """Raise InputError if the new node table has no labels, or omits the majority of known churners."""
    if not (old.has_explicit_labels and old.labels.is_known.any()):
        return
    if not new.has_explicit_labels:
        raise InputError(
            f"The new member table does not say who has churned. Name {make_option_placeholder('label')} or "
            f"{make_option_placeholder('left_on')}."
        )
    was_churned = take_or_fill(old.labels.has_churned, old_indices, False)
    missing_count = int((was_churned & ~new.labels.is_known).sum())
    if 2 * missing_count > max(was_churned.sum(), _MIN_CHURNERS_FOR_CHECK):
        raise InputError(
            f"The new member table lacks {missing_count:,} of the {was_churned.sum():,} who had churned. It must "
            "keep them, since the forecast learns from them."
        )


def _extract_node_table(project: Project) -> NodeTable | None:
    """Reconstruct the node table that `project` was imported with, or return None if it had none."""
    network, labels = project.network, project.labels
    has_labels = project.has_explicit_labels and labels.is_known.any()
    if not (has_labels or network.columns.width or len(project.non_customers)):
        return None
    stored_arrays = {name: getattr(project, name) for name in _ROLE_FIELDS}
    full_table = NodeTable(
        network.ids,
        network.columns,
        network.display_names,
        labels if project.has_explicit_labels else None,
        {name: values for name, values in stored_arrays.items() if values is not None},
        project.snapshots,
    )
    if project.calls is None:
        return full_table
    lists_only_churners = has_labels and np.array_equal(labels.is_known, labels.has_churned)
    is_customer = copy_with_values(np.ones(network.size, bool), project.non_customers, False)
    is_listed = labels.is_known if lists_only_churners and is_customer.all() else is_customer
    return full_table.reindex_rows(network.ids.filter(is_listed))


def _merge_projects(old: Project, new: Project, old_indices: IndexArray) -> Project:
    """Combine the imported data of `new` with the settings, layout, campaigns and edits of `old`.

    `old_indices[i]` is the index in `old` of node i of `new`, or -1.
    """
    network = replace(new.network, weight_mapping=old.network.weight_mapping)
    xy = extend_layout(old.layout, network, old_indices) if old.layout else None
    reindexed = reindex_project(old, network, old_indices, xy)
    if new.file_xy is not None:
        reindexed = replace(reindexed, file_x=new.file_x, file_y=new.file_y)
    column_names = network.columns.columns
    project = replace(
        reindexed,
        own_baselines=new.own_baselines,
        import_options=new.import_options,
        schema=_merge_schemas(old.schema, new.schema, old.snapshots is not None and new.snapshots is not None),
        service_numbers=new.service_numbers,
        hidden_nodes=reindexed.hidden_nodes[new.labels.is_known[reindexed.hidden_nodes]],
        features=old.features and tuple(column for column in old.features if column in column_names),
        listed_columns=tuple(column for column in old.listed_columns if column in column_names),
        campaigns=tuple(_normalise_campaign_ids(campaign, new) for campaign in old.campaigns),
        **{name: getattr(new, name) for name in _IMPORTED_FIELDS},
    )
    old_names = old.network.names.gather(old_indices[reindexed.edited_nodes])
    return renew_community_layout(_restore_manual_edits(project, reindexed, old_names))


def _restore_manual_edits(project: Project, reindexed: Project, old_names: pl.Series) -> Project:
    """Reapply the labels, baselines and names of the edited nodes in `reindexed` to `project`.

    An edited label is dropped if the new node table says that the node has churned.
    """
    edited_nodes = reindexed.edited_nodes
    relabelled_nodes = edited_nodes[~project.labels.has_churned[edited_nodes] & reindexed.labels.is_known[edited_nodes]]
    for code in np.unique(reindexed.labels.codes[relabelled_nodes]):
        nodes = relabelled_nodes[reindexed.labels.codes[relabelled_nodes] == code]
        project = edits.set_label_by_name(project, nodes, reindexed.labels.classes[code])
    if reindexed.labels.fixed_probabilities is not None and project.labels.allows_probabilities:
        nodes = relabelled_nodes[reindexed.labels.has_fixed_probability[relabelled_nodes]]
        project = edits.set_churn_probability(project, nodes, reindexed.labels.fixed_probabilities[nodes])
    if reindexed.own_baselines is not None:
        nodes = edited_nodes[~np.isnan(reindexed.own_baselines[edited_nodes])]
        project = edits.set_baseline(project, nodes, reindexed.own_baselines[nodes])
    if (old_names != project.network.names.gather(edited_nodes)).any():
        display_names = project.network.names.clone().scatter(edited_nodes, old_names)
        project = replace(project, network=replace(project.network, display_names=display_names))
    return project


def _normalise_campaign_ids(campaign: Campaign, new: Project) -> Campaign:
    """Rewrite the ids of `campaign` in the format that `new` uses, as for phone numbers."""
    ids = campaign.customers["id"]
    if "other_lines" in campaign.customers:
        ids = pl.concat([ids, campaign.customers["other_lines"].explode().drop_nulls()]).unique(maintain_order=True)
    nodes = find_id_indices(ids, new.network.ids, new.import_options.country)
    return rename_campaign_ids(campaign, ids, to_known_ids(ids, nodes, new.network.ids))


def _find_new_churners(old: Project, new: Project, old_indices: IndexArray) -> BoolArray:
    return new.labels.has_churned & ~take_or_fill(old.labels.has_churned, old_indices, False)


def _is_new_data_version(old: Project, new: Project, old_indices: IndexArray) -> bool:
    """Return whether the update starts a new month.

    This holds once a month, even if its call records and its node table arrive in separate updates.
    """
    has_new_churners = bool(_find_new_churners(old, new, old_indices).any())
    if old.calls is None:
        return has_new_churners
    old_end, new_end = old.end_time, new.end_time
    assert old_end is not None and new_end is not None
    future_threshold = old_end + old.time.gap * SECONDS_PER_DAY / 2
    had_future_churn, has_future_churn = (
        project.churn_times is not None and bool((project.churn_times > future_threshold).any())
        for project in (old, new)
    )
    has_advanced = new_end > old_end + SECONDS_PER_DAY or (has_future_churn and not had_future_churn)
    if new.has_explicit_labels and new.churn_times is None and not old.is_node_table_stale:
        has_advanced |= has_new_churners
    return has_advanced and old.previous_end_time != old_end


def _try_forecast(analysis: Analysis) -> FloatArray | None:
    """Return the forecast risk of each node, or None if no forecast is possible."""
    try:
        return get_forecast(analysis).risk if analysis.project.can_forecast else None
    except InputError:
        return None


def _describe_update(old: Project, new: Project, old_indices: IndexArray) -> list[str]:
    """Return notes on new churners, missing columns, a reset time window and a stale node table."""
    notes = []
    if churner_count := int(_find_new_churners(old, new, old_indices).sum()):
        notes.append(f"{format_count(churner_count, 'more member')} churned.")
    old_names = filterfalse(is_invalid_cell_column, old.network.columns.columns)
    missing_columns = [name for name in old_names if name not in new.network.columns]
    if missing_columns:
        notes.append(
            f"The new member table lacks {format_count(len(missing_columns), 'column')}: {', '.join(missing_columns)}."
        )
    if old.call_options.until and new.call_options.until != old.call_options.until:
        notes.append(f"The records no longer end at {old.call_options.until}.")
    if (
        new.data_version > old.data_version
        and new.has_explicit_labels
        and not _has_recent_churners(old, new, old_indices)
    ):
        notes.append("The member table has no new churners. Add a fresh one next, for a forecast.")
    return notes


def _has_recent_churners(old: Project, new: Project, old_indices: IndexArray) -> bool:
    if new.churn_times is not None and (old_end := old.end_time) is not None:
        return bool((new.churn_times >= old_end).any())
    return bool(_find_new_churners(old, new, old_indices).any())
