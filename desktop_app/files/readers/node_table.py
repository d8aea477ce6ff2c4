"""Reading of the node table: ids, names, labels, baselines, churn dates and attribute columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from desktop_app.files.column_names import find_column_by_name
from desktop_app.files.import_options import POLICY_ROLES, ROLES, ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing.dates import parse_date_column
from desktop_app.files.parsing.labels import parse_label_cells
from desktop_app.files.parsing.numbers import (
    detect_decimal_mark,
    parse_numbers,
    replace_missing,
    require_valid_cells,
)
from desktop_app.files.parsing.typed_columns import append_invalid_cell_records, infer_column_types
from desktop_app.files.readers.snapshots import read_node_cells, resolve_lines
from desktop_app.files.roles.description import describe_columns
from desktop_app.files.roles.node_columns import (
    CHURN_COLUMN,
    check_churn_ambiguity,
    detect_node_roles,
    find_churn_class,
    find_churn_column,
    is_generic_label_name,
)
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import FloatArray, take_or_fill
from desktop_app.model.core.errors import AmbiguousInputError, InputError, make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.labels import Labels

# The cells of these roles are held in fields of `NodeTable`. Every other column stays a node column.
_FIELD_ROLES = ("id", "name", "label", "own_baseline")


@dataclass(frozen=True, eq=False)
class NodeTable:
    """A parsed node table. Every field has one row per element of `ids`.

    `stored_arrays` maps a `Project` field name (`ColumnRole.stored_as`) to values, NaN if missing.
    `snapshots` and `reused_numbers` are those of `ResolvedLines`, and have rows of their own.
    """

    ids: pl.Series
    columns: pl.DataFrame
    names: pl.Series | None = None
    labels: Labels | None = None
    stored_arrays: dict[str, FloatArray] = field(default_factory=dict)
    snapshots: pl.DataFrame | None = None
    reused_numbers: pl.DataFrame | None = None

    def reindex_rows(self, ids: pl.Series) -> NodeTable:
        """Return a table with one row for each of `ids`, with missing values for ids not in this one."""
        indexed_ids = self.ids.to_frame("id").with_row_index()
        rows = ids.to_frame("id").join(indexed_ids, "id", "left", maintain_order="left")["index"]
        row_indices = rows.cast(pl.Int64).fill_null(-1).to_numpy()
        labels = self.labels
        return NodeTable(
            ids,
            self.columns[rows] if self.columns.width else self.columns,
            None if self.names is None else self.names.gather(rows),
            labels and labels.select_nodes(row_indices),
            {name: take_or_fill(values, row_indices, np.nan) for name, values in self.stored_arrays.items()},
            self.snapshots,
            self.reused_numbers,
        )


def read_node_table(
    tables: list[Table],
    options: ImportOptions,
    report: ImportReport,
    endpoint_ids: pl.Series,
    has_calls: bool = False,
    earlier_snapshots: pl.DataFrame | None = None,
) -> NodeTable:
    """Read `tables`, after any `earlier_snapshots`, as one node table.

    `endpoint_ids` is a sample of the ids in the edges.

    An ambiguous churn column raises `AmbiguousInputError` if `has_calls`; otherwise it is only reported.
    """
    cells = read_node_cells(tables, options, report, earlier_snapshots)
    report.node_rows_read = len(cells)
    roles = detect_node_roles(cells, options, endpoint_ids)
    lines = resolve_lines(cells, roles, options, report, earlier_snapshots)
    cells = lines.cells
    limits.NODES.check_count(len(cells))
    node_table = build_node_table(cells, roles, options, report, tables[-1].grid.separator)
    node_table = replace(node_table, snapshots=lines.snapshots, reused_numbers=lines.reused_numbers)
    if lines.departures is not None:
        node_table = _mark_departures(node_table, lines.departures, report)
    try:
        check_churn_ambiguity(cells, roles, options, has_calls)
        _check_churn_class_ambiguity(node_table.labels, roles)
    except AmbiguousInputError as ambiguity:
        if has_calls:
            raise
        # Without call records there is no fallback to inactivity, so a warning suffices.
        if not options.label:
            report.assumptions.append(ambiguity.template[0].upper() + ambiguity.template[1:])
    return node_table


def _mark_departures(node_table: NodeTable, departures: pl.DataFrame, report: ImportReport) -> NodeTable:
    """Label as churned the lines in `departures` that the snapshots dropped without marking them so."""
    labels = node_table.labels
    if labels is None or labels.churn_class is None:
        return node_table
    times = node_table.ids.to_frame("id").join(departures, "id", "left", maintain_order="left")["time"].to_numpy()
    is_unmarked = ~np.isnan(times) & ~labels.has_churned
    if not is_unmarked.any():
        return node_table
    report.assumptions.append(
        f"{format_count(int(is_unmarked.sum()), 'line')} without a row in the latest snapshot counted as churned."
    )
    churn_times = node_table.stored_arrays.get("churn_times")
    arrays = {} if churn_times is None else {"churn_times": np.where(is_unmarked, times, churn_times)}
    labels = labels.assign_code(np.flatnonzero(is_unmarked), labels.churn_class)
    return replace(node_table, labels=labels, stored_arrays=node_table.stored_arrays | arrays)


def _check_churn_class_ambiguity(labels: Labels | None, roles: dict[str, str]) -> None:
    """Raise `AmbiguousInputError` if `labels` has no churn class and its column name is not generic."""
    if labels and labels.churn_class is None and not is_generic_label_name(roles["label"]):
        raise AmbiguousInputError(
            f"column “{roles['label']}”: which label means that a member has churned?",
            "left",
            {name: name for name in labels.classes[:8]},
        )


def build_node_table(
    cells: pl.DataFrame, roles: dict[str, str], options: ImportOptions, report: ImportReport, separator: str = ""
) -> NodeTable:
    """Build a `NodeTable` from text `cells` with a `ROW_NUMBER` column, using the column `roles`."""
    report.column_roles |= roles
    cells = _deduplicate_rows(cells, roles["id"], report)
    cells_by_role = {role: cells[column] for role, column in roles.items()}
    stored_arrays = parse_role_arrays(cells_by_role, cells[ROW_NUMBER], options, separator)
    # The churn date stays a node column too, so that using it as a feature is a leakage warning, not an error.
    moved_names = {ROW_NUMBER, *(roles.get(role) for role in (*_FIELD_ROLES, "left_on"))}
    other_columns = [column for column in cells if column.name not in moved_names]
    labels = None
    if "left_on" in roles:
        other_columns.append(cells_by_role["left_on"])
        labels = Labels.from_churn_flags(~np.isnan(stored_arrays["churn_times"]))
    if "label" in roles:
        churn_cells = find_churn_column(other_columns)
        implied_churn_class = None if churn_cells is None else find_churn_class(cells_by_role["label"], churn_cells)
        labels = parse_label_cells(cells_by_role["label"], cells[ROW_NUMBER], options.left or implied_churn_class or "")
        other_columns = [column for column in other_columns if not implied_churn_class or column.name != CHURN_COLUMN]
    elif not options.label and (
        rejected_column := find_column_by_name(
            "label", (column.name for column in other_columns if column.name not in options.plain_columns)
        )
    ):
        report.assumptions.append(
            f"“{rejected_column}” is not used as the label: it has over {limits.CLASSES.maximum} classes."
        )
    verbatim_names = [roles[role] for role in (*POLICY_ROLES, "left_on", "account") if role in roles]
    typed_columns = infer_column_types(other_columns, options, separator, verbatim_names, cells[ROW_NUMBER])
    columns = pl.DataFrame(
        append_invalid_cell_records(typed_columns, other_columns, cells[ROW_NUMBER], options, report)
    )
    report.node_columns = describe_columns(cells_by_role.values(), roles, options)
    return NodeTable(cells_by_role["id"], columns, cells_by_role.get("name"), labels, stored_arrays)


def parse_role_arrays(
    cells_by_role: Mapping[str, pl.Series], row_numbers: pl.Series, options: ImportOptions, separator: str = ""
) -> dict[str, FloatArray]:
    """Parse and validate the text cells of each role, and return those that a `Project` field stores."""
    arrays = {
        role.stored_as: _PARSER_BY_KIND[role.kind](cells_by_role[name], row_numbers, options, separator)
        for name, role in ROLES.items()
        if role.kind != "text" and name in cells_by_role
    }
    return {field_name: values for field_name, values in arrays.items() if field_name}


def _parse_coordinates(cells: pl.Series, row_numbers: pl.Series, options: ImportOptions, separator: str) -> FloatArray:
    """Parse finite numbers, with NaN for a missing value. A comma in a coordinate is a decimal mark."""
    text = replace_missing(cells)
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    require_valid_cells(text.is_null() | numbers.is_finite(), text, row_numbers, "a coordinate")
    return numbers.to_numpy()


def _parse_risks(cells: pl.Series, row_numbers: pl.Series, options: ImportOptions, separator: str) -> FloatArray:
    """Parse probabilities or percentages to [0, 1], with NaN for a missing value."""
    text = replace_missing(cells)
    risks = parse_numbers(text, detect_decimal_mark([text], options.decimal, separator))
    is_valid = text.is_null() | risks.is_between(0, 1)
    require_valid_cells(is_valid, text, row_numbers, "a risk from 0 to 1, or 0% to 100%")
    return risks.to_numpy()


def _parse_times(cells: pl.Series, row_numbers: pl.Series, options: ImportOptions, separator: str) -> FloatArray:
    return parse_date_column(cells, row_numbers, options).to_numpy()


_PARSER_BY_KIND = {"risk": _parse_risks, "date": _parse_times, "number": _parse_coordinates}


def _deduplicate_rows(cells: pl.DataFrame, id_column: str, report: ImportReport) -> pl.DataFrame:
    """Drop rows without an id and exact duplicates; raise `InputError` if one id has different rows."""
    skipped = report.node_rows_skipped
    cells = skipped.drop_rows(cells, pl.lit(cells[id_column].is_null()), "the id is missing", ROW_NUMBER)
    if cells[id_column].n_unique() < len(cells):
        is_duplicate = ~cells.select(pl.struct(pl.exclude(ROW_NUMBER)).is_first_distinct()).to_series()
        cells = skipped.drop_rows(cells, pl.lit(is_duplicate), "the same as an earlier row", ROW_NUMBER)
        conflicts = cells.filter(cells[id_column].is_duplicated())
        if len(conflicts):
            first_row, second_row, *_ = conflicts.filter(conflicts[id_column] == conflicts[id_column][0])[ROW_NUMBER]
            raise InputError(
                f"row {second_row}, column “{id_column}”: “{conflicts[id_column][0]}” is also in row {first_row}, "
                f"with other values. If the rows are snapshots, name {make_option_placeholder('snapshot_date')}; "
                f"if the number was reused, {make_option_placeholder('activated_on')}; if that column is not the id, "
                f"{make_option_placeholder('id')}. Otherwise keep one of the rows."
            )
    return cells
