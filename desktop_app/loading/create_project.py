"""Creates a new project from the user's files or in-memory data."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from desktop_app.files.import_options import NODE_ROLES, ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.readers.import_network import ImportResult, read_network
from desktop_app.files.readers.in_memory import to_paths
from desktop_app.files.roles.validation import describe_inactivity_problems, validate_inactivity_labels
from desktop_app.files.schema import Schema
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.table import get_source_name
from desktop_app.model.calls.records import CallOptions, CallRecords
from desktop_app.model.core.errors import make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, format_timestamp
from desktop_app.model.labels import Labels
from desktop_app.project import edits
from desktop_app.project.layout_roles import apply_layout_roles
from desktop_app.project.state import Project

_MAX_REPORTED_GAPS = 3
_GENERIC_FILE_STEMS = {"ties", "edges", "links", "events", "calls", "network", "graph"}


def import_project(
    network: Any, node_table: Any, options: ImportOptions, skipped_paths: Sequence[Path] = (), **settings: Any
) -> tuple[Project, ImportReport]:
    """Import `network` and `node_table` (or None) as a new project with these `settings`."""
    imported = read_network(network, node_table, options, skipped_paths)
    project = build_project(_derive_title(network), imported, options)
    report = imported.report
    if imported.calls is not None:
        is_weighted = "weight" in report.column_roles and "duration" not in report.column_roles
        call_options = CallOptions(directed=options.directed, strength_by="duration" if is_weighted else "count")
        call_options = exclude_time_outliers(imported.calls, call_options, settings, report)
        project = replace(project, call_options=call_options)
    if options.value_column:
        settings = {"value": options.value_column} | settings
    # Apply the settings first, so that the call records are scanned only once.
    project = edits.apply_settings(project, **settings)
    with wrap_read_errors(get_source_name(next(iter(to_paths(network)), network))):
        project = attach_call_records(project, imported)
        if project.calls is not None and not project.has_explicit_labels and not options.time:
            time_column = report.column_roles["time"]
            validate_inactivity_labels(project.labels, project.calls, project.inactivity_days, time_column)
    layout_roles = {role for role in ("mode", "latitude", "longitude") if getattr(options, role)}
    positioned = apply_layout_roles(project, layout_roles)
    return project if "layout" in settings else positioned, report


def attach_call_records(project: Project, imported: ImportResult) -> Project:
    """Add the imported call records to `project`, and derive its edges and labels from them.

    Updates the counts in `imported.report`, and warns there of date ranges without records.
    """
    if imported.calls is None:
        return project
    project = edits.rebuild_from_calls(replace(project, calls=imported.calls))
    report = imported.report
    if not project.has_explicit_labels:
        report.assumptions += describe_inactivity_problems(project.labels)
    report.edges_created = len(project.network.edges)
    if 0 < len(missing_ranges := imported.calls.statistics.find_missing_ranges()) <= _MAX_REPORTED_GAPS:
        range_texts = (
            " to ".join(format_timestamp(day * SECONDS_PER_DAY) for day in day_range) for day_range in missing_ranges
        )
        report.assumptions.append(f"There are no records from {', or from '.join(range_texts)}. Is a file missing?")
    self_call_count = imported.calls.statistics.self_call_count
    report.self_loops = self_call_count - report.calls_to_services
    report.duplicates_merged = len(imported.calls.records) - self_call_count - report.edges_created
    return project


def exclude_time_outliers(
    calls: CallRecords, call_options: CallOptions, explicit_names: Container[str], report: ImportReport
) -> CallOptions:
    """Return `call_options` with a time window that excludes records with outlying dates.

    The records themselves are not removed. A bound ("since" or "until") in `explicit_names` is
    unchanged. Each bound that is set adds a note to `report`.
    """
    statistics = calls.statistics
    first_day, last_day = statistics.get_inlier_range()
    for name, day, is_outlier, extreme_time in (
        ("since", first_day, statistics.days < first_day, statistics.first_time),
        ("until", last_day + 1, statistics.days > last_day, statistics.last_time),
    ):
        if is_outlier.any() and name not in explicit_names:
            window: dict[str, Any] = {name: format_timestamp(day * SECONDS_PER_DAY)}
            call_options = replace(call_options, **window)
            report.assumptions.append(
                f"{format_count(int(statistics.counts_by_day[is_outlier].sum()), 'record')} far from the rest, as on "
                f"{format_timestamp(extreme_time)[:10]}, set aside. To keep them, set {make_option_placeholder(name)}."
            )
    return call_options


def _derive_title(network: Any) -> str:
    """Return the graph's name, or the file's stem, or its directory's name if the stem is generic."""
    if not (paths := to_paths(network)):
        is_graph = callable(getattr(type(network), "is_directed", None))
        return str(network.name if is_graph else "") or "Network"
    path = paths[0].resolve() if paths[0].is_dir() else paths[0]
    stem = path.name.partition(".")[0] or path.name
    is_descriptive = len(paths) == 1 and stem.lower() not in _GENERIC_FILE_STEMS
    return stem if is_descriptive else path.resolve().parent.name or stem


def build_project(title: str, imported: ImportResult, options: ImportOptions) -> Project:
    """Build a project from `imported`, without its call records.

    The detected roles of the node columns are stored in `import_options`, for later data updates.
    """
    node_table = imported.node_table
    report = imported.report
    node_count = imported.network.size
    labels = node_table.labels or Labels.create_unknown(node_count)
    # The node table's rows come first. A table of only churners is not a customer table.
    listed_count = node_count - report.only_in_edges.count
    has_non_customers = imported.calls is not None and not labels.has_churned[:listed_count].all()
    column_by_role: dict[str, Any] = {
        role: column for role, column in report.column_roles.items() if role in NODE_ROLES
    }
    stored_arrays: dict[str, Any] = dict(node_table.stored_arrays)
    if imported.positions is not None and not (options.x and options.y):
        stored_arrays["file_x"], stored_arrays["file_y"] = imported.positions.T.astype(float, order="C")
        column_by_role = {role: column for role, column in column_by_role.items() if role not in ("x", "y")}
    schema = Schema(
        report.edge_columns, report.node_columns, edge_paths=report.edge_paths, node_paths=report.node_paths
    )
    options = replace(options, country=options.country or report.country, value_column="", **column_by_role)
    return Project(
        title,
        replace(imported.network, roles=options.network_roles),
        labels,
        schema=schema,
        snapshots=node_table.snapshots,
        has_explicit_labels=node_table.labels is not None,
        non_customers=np.arange(listed_count, node_count if has_non_customers else listed_count),
        import_options=options,
        service_numbers=imported.service_numbers,
        **stored_arrays,
    )
