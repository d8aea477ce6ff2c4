"""Reading of one table of call detail records (CDRs)."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.files.column_names import find_column_by_name, is_role_name
from desktop_app.files.edges.edge_list import NumberParser, encode_endpoints, iter_column_batches, iter_complete_rows
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing import column_types
from desktop_app.files.parsing.dates import DateParser
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.parsing.numbers import replace_missing, require_valid_cells, validate_weights
from desktop_app.files.roles.direction import DirectionParser, has_served_party_layout
from desktop_app.files.roles.validation import validate_call_times
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.calls.records import RECORD_DTYPE, SUMMED_RECORD_DTYPE
from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray
from desktop_app.model.core.errors import make_option_placeholder
from desktop_app.model.core.text import normalise_words
from desktop_app.model.core.timestamps import MAX_TIMESTAMP

_MAX_INVALID_FRACTION = 0.01
_SECONDS_PER_UNIT = {r"min(ute|uto)?s?\b": 60, r"\bms\b|milli": 0.001}
_UNIT_DURATION_PATTERN = r"^(?:(\d+) ?h)? ?(?:(\d+) ?m(?:in)?)? ?(?:(\d+) ?s(?:ec)?)?$"
_LAYOUT_SAMPLE_ROWS = 20_000
_INVALID_TIME_REASON = "the time cannot be read"


@dataclass(frozen=True, eq=False)
class LegRecords:
    """Call records of which several may be legs of one call. `call_keys` hashes the call ids, with 0 for none."""

    records: Array
    is_incoming: BoolArray
    call_keys: IndexArray | None


type RecordBatch = Array | LegRecords


def read_call_records(
    table: Table,
    roles: dict[str, str],
    options: ImportOptions,
    id_encoder: IdEncoder,
    report: ImportReport,
    iter_other_times: Callable[[], Iterable[pl.Series]],
) -> Iterator[RecordBatch]:
    """Yield batches of call records, with times in Unix seconds and durations in seconds.

    A message has NaN duration, and data sessions are skipped. A weight column substitutes for a
    missing duration column. `iter_other_times` supplies the time cells of other files, in case this
    one does not determine the order of day and month.

    With a call count, the records are summed ones. With a direction or a call id, a batch is `LegRecords`.
    """
    time_parser = _CallTimeParser(table, roles, options, iter_other_times)
    duration_column = roles.get("duration") or roles.get("weight")
    number_parser = NumberParser(table, duration_column, options) if duration_column else None
    name_words = normalise_words(roles.get("duration", ""))
    unit_seconds = next(
        (seconds for pattern, seconds in _SECONDS_PER_UNIT.items() if re.search(pattern, name_words)), 1
    )
    is_message_file = (
        not duration_column and "kind" not in roles and re.search(column_types.MESSAGE_PATTERN, table.path.name)
    )
    dtype = SUMMED_RECORD_DTYPE if "call_count" in roles else RECORD_DTYPE
    is_served_layout = "direction" in roles and has_served_party_layout(table.first_batch[:_LAYOUT_SAMPLE_ROWS], roles)
    direction_parser = DirectionParser() if "direction" in roles else None
    count_parser = NumberParser(table, roles["call_count"], options) if "call_count" in roles else None
    first_time, last_time = np.inf, -np.inf
    for batch, _ in iter_complete_rows(table, roles, report):
        if count_parser:
            is_zero = pl.lit(count_parser(batch[roles["call_count"]]) == 0)
            batch = report.rows_skipped.drop_rows(batch, is_zero, "a call count of 0", ROW_NUMBER)
        if "kind" in roles:
            is_data = pl.lit(batch[roles["kind"]].str.contains(column_types.DATA_SESSION_PATTERN))
            batch = report.rows_skipped.drop_rows(batch, is_data, "a data session", ROW_NUMBER)
        seconds = time_parser(batch)
        if seconds.has_nulls():
            batch = report.rows_skipped.drop_rows(batch, pl.lit(seconds.is_null()), _INVALID_TIME_REASON, ROW_NUMBER)
        records = np.zeros(len(batch), dtype)
        callers, callees = encode_endpoints(batch, roles, id_encoder)
        is_incoming = np.zeros(len(batch), bool)
        if direction_parser:
            is_incoming = direction_parser(batch[roles["direction"]])
        if is_served_layout:
            offsets = (callees - callers) * is_incoming
            callers, callees = callers + offsets, callees - offsets
        records["caller"], records["callee"] = callers, callees
        records["time"] = times = seconds.drop_nulls().to_numpy()
        first_time, last_time = times.min(initial=first_time), times.max(initial=last_time)
        if duration_column and number_parser:
            cells = batch[duration_column]
            if "duration" in roles:
                durations = unit_seconds * _parse_durations(number_parser(cells), cells, batch[ROW_NUMBER], report)
            else:
                durations = validate_weights(number_parser(cells.fill_null("0")), cells, batch[ROW_NUMBER])
            records["duration"] = np.minimum(durations, np.finfo(np.float32).max)
        if count_parser:
            count_cells = batch[roles["call_count"]]
            records["count"] = _validate_call_counts(count_parser(count_cells), count_cells, batch[ROW_NUMBER])
            records["duration"] /= records["count"]
        if is_message_file:
            records["duration"] = np.nan
        elif "kind" in roles:
            kinds = batch[roles["kind"]].fill_null("")
            records["duration"][kinds.str.contains(column_types.MESSAGE_PATTERN).to_numpy()] = np.nan
        call_keys = _hash_call_ids(batch[roles["call_id"]]) if "call_id" in roles else None
        yield LegRecords(records, is_incoming, call_keys) if roles.keys() & {"direction", "call_id"} else records
    if first_time <= last_time:
        validate_call_times(table.first_batch[roles["time"]], first_time, last_time, options)


def _hash_call_ids(cells: pl.Series) -> IndexArray | None:
    """Return a hash of each call id, with 0 for a missing one; None if all are missing."""
    call_ids = replace_missing(cells)
    has_id = (call_ids != "0").fill_null(False).to_numpy()
    return np.where(has_id, call_ids.hash().to_numpy().view(np.int64), 0) if has_id.any() else None


def _validate_call_counts(numbers: pl.Series, cells: pl.Series, row_numbers: pl.Series) -> Array:
    """Return `numbers`, parsed from `cells`, as an array; all must be positive 32-bit integers."""
    is_valid = numbers.is_between(1, np.iinfo(np.int32).max) & (numbers == numbers.round())
    option_hint = make_option_placeholder("call_count", "none")
    require_valid_cells(is_valid, cells, row_numbers, f"a number of calls. To count each row once, give {option_hint}")
    return numbers.to_numpy()


def _check_invalid_fraction(is_invalid: pl.Series, cells: pl.Series, row_numbers: pl.Series, expected: str) -> None:
    """Raise `InputError` if so many cells are invalid that the column must be misinterpreted.

    Up to `_MAX_INVALID_FRACTION` of the cells may be invalid, or one cell among 20 or more.
    """
    if is_invalid.sum() > max(_MAX_INVALID_FRACTION * len(cells), len(cells) >= 20):
        require_valid_cells(~is_invalid, cells, row_numbers, expected)


def _parse_durations(numbers: pl.Series, cells: pl.Series, row_numbers: pl.Series, report: ImportReport) -> FloatArray:
    """Return durations from `numbers`, also parsing `cells` such as "1h 2m 3s".

    A missing duration, which switches write as -1 or n/a, becomes 0.
    """
    if numbers.null_count() > cells.null_count():
        parts = cells.str.extract_groups(_UNIT_DURATION_PATTERN).struct.unnest().cast(pl.Float64)
        hours, minutes, seconds = parts.fill_null(0)
        total_seconds = 3600 * hours + 60 * minutes + seconds
        numbers = total_seconds.zip_with(cells.str.contains(_UNIT_DURATION_PATTERN).fill_null(False), numbers)
    durations = numbers.to_numpy()
    is_valid = np.isfinite(durations) & (durations >= 0)
    if is_valid.all():
        return durations
    is_unparsed = numbers.is_null() & replace_missing(cells).is_not_null()
    option_hint = make_option_placeholder("duration", "none")
    _check_invalid_fraction(is_unparsed, cells, row_numbers, f"a duration. To do without durations, give {option_hint}")
    report.missing_durations.add_items(row_numbers.filter(pl.Series(~is_valid) & cells.is_not_null()))
    return np.where(is_valid, durations, 0)


class _CallTimeParser:
    """A parser for call times, which joins a separate time-of-day column to a date-only column."""

    def __init__(
        self,
        table: Table,
        roles: dict[str, str],
        options: ImportOptions,
        iter_other_times: Callable[[], Iterable[pl.Series]],
    ) -> None:
        self._column = roles["time"]
        self._date_parser = DateParser(lambda: iter_column_batches(table, self._column), options, iter_other_times)
        sample = column_types.sample_values(table.first_batch[self._column])
        self._has_only_years = column_types.has_years(sample)
        has_time_of_day = sample.str.contains(r":(0[1-9]|[1-5])|[1-9]0?:").any()
        unassigned_columns = (
            [] if has_time_of_day else table.first_batch.drop(ROW_NUMBER, *roles.values()).get_columns()
        )
        is_compact = column_types.is_mostly_true(sample.str.len_bytes() == 8) and column_types.has_compact_dates(sample)
        candidates = [
            column.name
            for column in unassigned_columns
            if (allow_compact := is_compact or is_role_name(column.name, ["time"])) or column_types.has_dates(sample)
            if column_types.has_times_of_day(column, allow_compact)
        ]
        self._time_of_day_column = find_column_by_name("time", candidates) or next(iter(candidates), None)

    def __call__(self, batch: pl.DataFrame) -> pl.Series:
        """Return Unix seconds for each row of `batch`, with null for the few that cannot be parsed."""
        cells = batch[self._column]
        if self._has_only_years:
            cells = cells + "-01-01"
        if self._time_of_day_column:
            times_of_day = batch[self._time_of_day_column].str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")
            dates = cells.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
            cells = dates.str.strip_suffix(" 00:00:00") + " " + times_of_day
        seconds = self._date_parser.parse_timestamps(cells)
        if (is_out_of_range := np.abs(seconds.to_numpy()) >= MAX_TIMESTAMP).any():
            seconds = seconds.set(pl.Series(is_out_of_range), None)
        if seconds.has_nulls():
            option_hint = (
                f"Correct such rows ({seconds.null_count():,} of {len(seconds):,} examined), "
                f"choose another column with {make_option_placeholder('time')}, "
                f"or give {make_option_placeholder('time', 'none')} for plain ties"
            )
            expected = f"a date, or a time in Unix seconds. {option_hint}"
            _check_invalid_fraction(seconds.is_null(), cells, batch[ROW_NUMBER], expected)
        return seconds
