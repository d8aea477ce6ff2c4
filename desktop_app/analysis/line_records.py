"""Parses the customer table's dates, accounts, churn types and snapshots for the churn definition."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from desktop_app.files.import_options import NO_COLUMN, ImportOptions
from desktop_app.files.parsing.dates import parse_date_cells
from desktop_app.files.parsing.typed_columns import infer_column_types
from desktop_app.files.readers.snapshots import LINE_ID, SNAPSHOT_TIME
from desktop_app.model.core.arrays import FloatArray, freeze_array
from desktop_app.model.core.errors import InputError
from desktop_app.model.forecast.timeline import MIN_TIMESTAMP
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.tabular.column_selection import ColumnSelection
from desktop_app.model.lifecycle.records import LineRecords, SnapshotHistory, is_involuntary_type, list_churn_types
from desktop_app.model.retention.accounts import encode_accounts
from desktop_app.project.churn_definition import get_churn_types

_MAX_SEGMENT_COLUMNS = 100
_MAX_SEGMENT_CODE = 100


def resolve_ignored_types(churn_types: pl.Series | None, requested_types: tuple[str, ...]) -> tuple[str, ...]:
    """Return the `churn_types` among `requested_types`, ignoring case; with none requested, the involuntary ones."""
    known_types = list_churn_types(churn_types)
    if not requested_types:
        return tuple(filter(is_involuntary_type, known_types))
    requested_keys = {name.casefold() for name in requested_types} - {NO_COLUMN}
    return tuple(name for name in known_types if name.casefold() in requested_keys)


def build_line_records(
    network: Network,
    options: ImportOptions,
    selection: ColumnSelection,
    are_features_requested: bool,
    activation_times: FloatArray | None,
    snapshots: pl.DataFrame | None,
    requested_ignored_types: tuple[str, ...],
) -> LineRecords:
    """Collect the LineRecords of `network`, whose columns have the roles in `options`."""
    columns = network.columns
    churn_types = get_churn_types(network, options)
    date_names = [name for name in selection.dates if name in columns]
    if not are_features_requested:
        date_names = [name for name in date_names if name not in (options.left_on, options.snapshot_date)]
    dates = _parse_date_columns(columns[date_names], options)
    return LineRecords(
        network.size,
        activation_times,
        options.activated_on,
        encode_accounts(columns[options.account], network.id_rank) if options.account in columns else None,
        churn_types,
        resolve_ignored_types(churn_types, requested_ignored_types),
        _find_segment_columns(columns, options),
        dates,
        are_features_requested,
        _build_snapshot_history(snapshots, network, selection.selected, dates, options),
    )


def _parse_date_columns(columns: Iterable[pl.Series], options: ImportOptions) -> dict[str, FloatArray]:
    """Return those of `columns` that hold dates, as Unix seconds; NaN for a missing or invalid cell."""
    dates = {}
    for column in columns:
        try:
            times = parse_date_cells(column.cast(pl.String), options).to_numpy()
        except InputError:
            continue
        if (times >= MIN_TIMESTAMP).any():
            dates[column.name] = freeze_array(times)
    return dates


def _find_segment_columns(columns: pl.DataFrame, options: ImportOptions) -> tuple[pl.Series, ...]:
    """Return the columns of text or small integer codes that could name a plan."""
    role_names = (options.churn_type, options.account, options.left_on, options.activated_on, *options.ignored_columns)
    return tuple(
        column
        for column in columns[:, :_MAX_SEGMENT_COLUMNS]
        if column.name not in role_names
        and (not column.dtype.is_numeric() or (column.dtype.is_integer() and column.abs().le(_MAX_SEGMENT_CODE).all()))
    )


def _build_snapshot_history(
    snapshots: pl.DataFrame | None,
    network: Network,
    feature_names: tuple[str, ...],
    dates: dict[str, FloatArray],
    options: ImportOptions,
) -> SnapshotHistory | None:
    """Index the rows of `snapshots` by time and node, or return None unless there are several.

    A row for each node, from the current table, comes last. It stands for the latest snapshot.
    """
    if snapshots is None or snapshots[SNAPSHOT_TIME].n_unique() < 2:
        return None
    nodes = network.find_node_indices(snapshots[LINE_ID])
    snapshots, nodes = snapshots.filter(nodes >= 0), nodes[nodes >= 0]
    times, snapshot_indices = np.unique(snapshots[SNAPSHOT_TIME].to_numpy(), return_inverse=True)
    row_indices = np.full((len(times), network.size), -1, np.int32)
    row_indices[snapshot_indices, nodes] = np.arange(len(nodes))
    has_row = row_indices >= 0
    first_times = np.where(has_row.any(axis=0), times[has_row.argmax(axis=0)], np.inf)
    row_indices[-1] = len(nodes) + np.arange(network.size)
    previous_rows = row_indices[(row_indices >= 0).argmax(axis=0), np.arange(network.size)]
    for rows in row_indices:
        rows[:] = previous_rows = np.where(rows >= 0, rows, previous_rows)

    current = network.columns
    parsed_dates = _parse_date_columns(
        (snapshots[name] for name in {*dates, options.left_on} if name in snapshots), options
    )
    row_dates = {name: np.append(parsed_dates.get(name, values[nodes]), values) for name, values in dates.items()}
    churn_dates = parsed_dates.get(options.left_on, np.full(len(nodes), np.nan))
    columns = [
        _parse_like(snapshots[name], current[name], options).append(current[name])
        if name in snapshots
        else current[name].gather(nodes).append(current[name])
        for name in feature_names
        if name in current
    ]
    has_churn_date = np.append(~np.isnan(churn_dates), np.ones(network.size, bool))
    return SnapshotHistory(times, row_indices, first_times, pl.DataFrame(columns), row_dates, has_churn_date)


def _parse_like(cells: pl.Series, template: pl.Series, options: ImportOptions) -> pl.Series:
    """Convert the text `cells` to the data type of `template`, with null for a cell that does not fit."""
    if template.dtype.is_numeric() or cells.name in dict(options.column_types):
        cells = infer_column_types([cells], options)[0]
    return cells.cast(template.dtype, strict=False)
