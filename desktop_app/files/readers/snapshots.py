"""Customer snapshots and reused numbers: from several rows per id to one row per line.

A project keeps every snapshot row as text under the files' own headers, with two more columns:
`SNAPSHOT_TIME` (Unix seconds; midnight of the snapshot's date) and `LINE_ID` (the node's id).
"""

import re
from dataclasses import dataclass

import polars as pl

from desktop_app.files.column_names import find_column_by_name, is_role_name, normalise_name
from desktop_app.files.import_options import NODE_ROLES, ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing.dates import MONTH_PATTERN, parse_date_column
from desktop_app.files.parsing.numbers import require_valid_cells
from desktop_app.files.tables.join import join_node_tables
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.contact_policy import classify_name, find_blanks
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.labels import parse_churn_words

SNAPSHOT_TIME = "(snapshot time)"
LINE_ID = "(line id)"
_FILE_DATE_COLUMN = "snapshot date"
_FILE_MONTH_PATTERN = r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])(?:[-_.]?([0-3]\d))?(?!\d)"


@dataclass(frozen=True, eq=False)
class ResolvedLines:
    """The latest row of each line, as `cells`, and the history that was reduced to them.

    Attributes:
        reused_numbers: A row (id, number, end_time) for each earlier line of a reused number.
        departures: A row (id, time) for each line that the latest snapshot lacks, with the time of
            the first snapshot without it.
    """

    cells: pl.DataFrame
    snapshots: pl.DataFrame | None = None
    reused_numbers: pl.DataFrame | None = None
    departures: pl.DataFrame | None = None


def read_node_cells(
    tables: list[Table], options: ImportOptions, report: ImportReport, earlier_snapshots: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Join `tables` by id if they have different columns; otherwise concatenate them under the last one's headers.

    Tables without a snapshot date column get one if each file name has a month; a single table does only if
    `earlier_snapshots` were dated so. Raise `InputError` if a column that may have a role is missing from one table.
    """
    if len(tables) == 1 and (earlier_snapshots is None or _FILE_DATE_COLUMN not in earlier_snapshots):
        return tables[0].read_all_rows(report.node_rows_skipped)
    frames = []
    for table in tables:
        report.node_rows_skipped.file_name = table.path.name
        frames.append(table.read_all_rows(report.node_rows_skipped))
    report.node_rows_skipped.file_name = ""
    matches = [re.search(_FILE_MONTH_PATTERN, table.path.name) for table in tables]
    if (
        len(tables) > 1
        and len({match.groups() for match in matches if match}) < 2
        and (joined := join_node_tables(tables, frames, options, report)) is not None
    ):
        return joined
    name_by_key = {normalise_name(name): name for table in tables for name in table.columns}
    specified_keys = {normalise_name(getattr(options, role)) for role in NODE_ROLES}
    has_dates = options.snapshot_date or find_column_by_name("snapshot_date", name_by_key.values())
    parts = []
    for table, cells, match in zip(tables, frames, matches, strict=True):
        keys = list(map(normalise_name, table.columns))
        for key, name in name_by_key.items():
            if key not in keys and (key in specified_keys or is_role_name(name, NODE_ROLES) or classify_name(name)):
                raise InputError(f"{table.path.name} lacks the column “{name}”, which another member table has.")
        if len(set(keys)) == len(keys):
            cells = cells.rename({name: name_by_key[key] for name, key in zip(table.columns, keys, strict=True)})
        if match and all(matches) and not has_dates:
            cells = cells.with_columns(pl.lit("-".join(filter(None, match.groups()))).alias(_FILE_DATE_COLUMN))
        parts.append(cells)
    return pl.concat(parts, how="diagonal")


def resolve_lines(
    cells: pl.DataFrame,
    roles: dict[str, str],
    options: ImportOptions,
    report: ImportReport,
    earlier_snapshots: pl.DataFrame | None = None,
) -> ResolvedLines:
    """Reduce `cells`, and any `earlier_snapshots` with the same role columns, to one row per line."""
    id_column = roles["id"]
    if "snapshot_date" not in roles:
        line_ids, reused_numbers = _split_reused_numbers(cells, roles, options, report)
        return ResolvedLines(cells.with_columns(line_ids.alias(id_column)), reused_numbers=reused_numbers)
    current_names = cells.columns
    rows = cells.with_columns(_parse_snapshot_times(cells[roles["snapshot_date"]], cells[ROW_NUMBER], options))
    if earlier_snapshots is not None and set(roles.values()) <= set(earlier_snapshots.columns):
        is_replaced = pl.col(SNAPSHOT_TIME).is_in(rows[SNAPSHOT_TIME].unique().implode())
        earlier_rows = earlier_snapshots.filter(~is_replaced).drop(LINE_ID).with_row_index(ROW_NUMBER, 1)
        rows = pl.concat([earlier_rows, rows], how="diagonal_relaxed")
    rows = rows.sort(SNAPSHOT_TIME, maintain_order=True)
    line_ids, reused_numbers = _split_reused_numbers(rows, roles, options, report)
    rows = rows.with_columns(line_ids.alias(LINE_ID))
    # A blank cell does not lift an earlier opt-out.
    opt_out_names = [name for name in current_names if name == roles.get("opt_out") or classify_name(name) == "opt_out"]
    latest = rows.with_columns(rows[name].set(pl.Series(find_blanks(rows[name])), None) for name in opt_out_names)
    latest = latest.with_columns(pl.col(opt_out_names).forward_fill().over(LINE_ID))
    latest = latest.filter(pl.col(SNAPSHOT_TIME) == pl.col(SNAPSHOT_TIME).max().over(LINE_ID))
    departures = None
    if len(latest) < len(rows):
        times = rows[SNAPSHOT_TIME].unique().sort()
        report.assumptions.append(f"Read {format_count(len(times), 'snapshot')}; each line's latest row applies.")
        absent = latest.filter(pl.col(SNAPSHOT_TIME) < times[-1]).unique(LINE_ID)
        departures = absent.select(id=LINE_ID, time=pl.col(SNAPSHOT_TIME).replace(times[:-1], times[1:]))
    latest = latest.with_columns(pl.col(LINE_ID).alias(id_column)).select(current_names)
    return ResolvedLines(latest, rows.drop(ROW_NUMBER).drop_nulls(LINE_ID), reused_numbers, departures)


def _parse_snapshot_times(cells: pl.Series, row_numbers: pl.Series, options: ImportOptions) -> pl.Series:
    """Parse the snapshot dates, none of which may be missing. A month stands for its last day."""
    months = cells.str.replace(MONTH_PATTERN, "$1-$2-01").set(~cells.str.contains(MONTH_PATTERN).fill_null(False), None)
    month_ends = months.str.to_date("%Y-%m-%d").dt.month_end().cast(pl.String)
    times = parse_date_column(month_ends.fill_null(cells), row_numbers, options)
    expected = f"a snapshot date. To do without, give {make_option_placeholder('snapshot_date', 'none')}"
    require_valid_cells(times.is_not_null(), cells, row_numbers, expected)
    return times.alias(SNAPSHOT_TIME)


def _split_reused_numbers(
    cells: pl.DataFrame, roles: dict[str, str], options: ImportOptions, report: ImportReport
) -> tuple[pl.Series, pl.DataFrame | None]:
    """Return the line id of each row, and `ResolvedLines.reused_numbers`.

    A number is reused if it was activated again after its line had churned. The latest line keeps
    the number as its id; an earlier one is `NUMBER (from ACTIVATION DATE)`.
    """
    numbers = cells[roles["id"]]
    if "activated_on" not in roles or not roles.keys() & {"left_on", "label"} or numbers.is_unique().all():
        return numbers, None
    start_times = parse_date_column(cells[roles["activated_on"]], cells[ROW_NUMBER], options)
    if "left_on" in roles:
        churn_times = parse_date_column(cells[roles["left_on"]], cells[ROW_NUMBER], options)
    else:
        churn_times = start_times.set((parse_churn_words(cells[roles["label"]]) != 1).fill_null(True), None)
    rows = pl.DataFrame({"number": numbers, "start_time": start_times, "churn_time": churn_times})
    start_date = pl.from_epoch(pl.col("start_time").cast(pl.Int64)).dt.date()
    lines = (
        rows.drop_nulls(["number", "start_time"])
        .group_by("number", "start_time")
        .agg(pl.col("churn_time").max())
        .sort("number", "start_time")
        .with_columns(end_time=pl.col("start_time").shift(-1).over("number"))
        .filter(pl.col("churn_time") <= pl.col("end_time"))
        .with_columns(id=pl.format("{} (from {})", "number", start_date))
    )
    if lines.is_empty():
        return numbers, None
    report.assumptions.append(
        f"{format_count(len(lines), 'earlier line')} had a number that was reused, such as “{lines['id'][0]}”. "
        "Each has the calls before the next line's activation."
    )
    line_ids = rows.join(lines, ["number", "start_time"], "left", maintain_order="left")["id"]
    return line_ids.fill_null(numbers), lines.select("id", "number", "end_time")
