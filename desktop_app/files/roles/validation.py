"""Checks of the outcome of the edge roles, whichever rule chose them.

Each raises `AmbiguousInputError`, and is skipped once the user has set the option that it asks for.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from desktop_app.files.column_names import is_role_name, normalise_name
from desktop_app.files.import_options import NO_COLUMN, NUMBER_TIMES, ImportOptions
from desktop_app.files.parsing import column_types
from desktop_app.files.roles.direction import parse_directions
from desktop_app.files.roles.endpoints import ENDPOINT_ROLES, rank_endpoint_candidate
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.calls.records import CallRecords
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import AmbiguousInputError, InputError, make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.labels import Labels

_SAMPLE_ROWS = 20_000
_MAX_CHOICES = 5
_MIN_ROWS = 4
_MAX_SELF_LOOP_SHARE = 0.7
_MIN_MIRRORED_SHARE = 0.25
_MIN_ROWS_FOR_FEW_ENDPOINTS = 50
_MAX_FEW_ENDPOINTS = 10
_MIN_CALLERS = 20
_MAX_INACTIVE_SHARE = 0.9
_ORDINARY_INTERVAL_QUANTILE = 0.9
_MAX_INTERVAL_RECORDS = 1_000_000
# The days that spreadsheets and Unix give to a time without a date.
_EPOCH_DATES = ("1899-12-30", "1899-12-31", "1900-01-01", "1904-01-01", "1970-01-01")


def validate_edge_roles(table: Table, roles: dict[str, str], options: ImportOptions) -> None:
    """Raise `AmbiguousInputError` if `roles` give an implausible network on the first rows of `table`."""
    cells = table.first_batch.drop(ROW_NUMBER)[:_SAMPLE_ROWS]
    unspecified_roles = [role for role in ENDPOINT_ROLES if not getattr(options, role)]
    if unspecified_roles and len(cells) >= _MIN_ROWS:
        _check_endpoints(cells, roles, unspecified_roles)
    _reject_unusable_endpoints(table, roles)
    if "time" in roles and not options.direction and not roles.keys() & {"direction", "call_id"}:
        _check_mirrored_calls(cells, roles)


def _reject_unusable_endpoints(table: Table, roles: dict[str, str]) -> None:
    """Raise `InputError` if an endpoint column is empty, or both are 0/1 flags, even if the user chose them."""
    cells = table.first_batch
    if table.is_adjacency_list or not len(cells):
        return
    for role in ENDPOINT_ROLES:
        if cells[roles[role]].null_count() == len(cells):
            raise InputError(
                f"column “{roles[role]}”: the {role} is empty in all {format_count(len(cells), 'row')} examined, so "
                f"there are no ties. Fill it in, or choose another column with {make_option_placeholder(role)}."
            )
    sample = cells[:_SAMPLE_ROWS]
    source, target = sample[roles["source"]], sample[roles["target"]]
    if (
        len(sample) >= _MIN_ROWS
        and source.is_in(["0", "1"]).all()
        and target.is_in(["0", "1"]).all()
        and (source == target).any()
        and len(table.columns) > 4
    ):
        raise InputError(
            f"“{source.name}” and “{target.name}” hold only 0 and 1, so they are not the ends of ties. If this is a "
            f"matrix, leave its top left cell empty and omit {make_option_placeholder('source')}."
        )


def describe_endpoint_problems(table: Table, roles: dict[str, str], options: ImportOptions) -> list[str]:
    """Return warnings about endpoints that the user chose, which `validate_edge_roles` does not ask about again."""
    if not options.source and not options.target:
        return []
    cells = table.first_batch.drop(ROW_NUMBER)[:_SAMPLE_ROWS]
    messages = []
    if len(cells) >= _MIN_ROWS:
        try:
            _check_endpoints(cells, roles, list(ENDPOINT_ROLES))
        except AmbiguousInputError as ambiguity:
            problem = ambiguity.question.rpartition(". ")[0]
            messages.append(f"{problem[0].upper()}{problem[1:]}. Check {make_option_placeholder(ambiguity.option)}.")
    if not table.layout.has_header:
        endpoint_ids = pl.concat([cells[roles[role]].alias("id") for role in ENDPOINT_ROLES]).implode()
        neighbour_columns = [
            column
            for column in cells.drop(roles.values())
            if column.has_nulls() and 2 * column.is_in(endpoint_ids).sum() > column.count()
        ]
        if len(neighbour_columns) > 1:
            messages.append(
                f"{len(neighbour_columns)} more columns, from “{neighbour_columns[0].name}”, hold members' ids but "
                "make no ties. If each row is a member and its neighbours, name the file .adjlist."
            )
    return messages


def _check_endpoints(cells: pl.DataFrame, roles: dict[str, str], unspecified_roles: list[str]) -> None:
    """Ask for an endpoint if most rows would be dropped, are self-loops, or join a handful of values."""
    source, target = cells[roles["source"]], cells[roles["target"]]
    other_columns = [column for column in cells.drop(roles.values()) if _can_hold_ids(column)]

    def build_error(problem: str, role: str) -> AmbiguousInputError:
        best_columns = sorted(other_columns, key=rank_endpoint_candidate)[: _MAX_CHOICES - 1]
        names = [*(column.name for column in best_columns), roles[role]]
        question = f"with “{source.name}” and “{target.name}” as the ends of a tie, {problem}. Which is the {role}?"
        return AmbiguousInputError(question, role, {name: name for name in names})

    for role in unspecified_roles:
        empty_count = cells[roles[role]].null_count()
        if 2 * empty_count > len(cells) and any(column.null_count() < empty_count for column in other_columns):
            raise build_error(f"{empty_count:,} of {len(cells):,} rows would be dropped", role)
    is_self_loop = (source == target).drop_nulls()
    if is_self_loop.sum() > _MAX_SELF_LOOP_SHARE * len(is_self_loop):
        problem = f"{is_self_loop.sum():,} of {len(is_self_loop):,} rows tie a member to itself"
        raise build_error(problem, unspecified_roles[0])
    endpoint_count = pl.concat([source, target.alias(source.name)]).n_unique()
    has_few_endpoints = len(cells) >= _MIN_ROWS_FOR_FEW_ENDPOINTS and endpoint_count <= _MAX_FEW_ENDPOINTS
    if has_few_endpoints and any(3 * endpoint_count < column.n_unique() < 0.9 * len(cells) for column in other_columns):
        raise build_error(f"{len(cells):,} rows join only {endpoint_count} members", unspecified_roles[0])


def _can_hold_ids(cells: pl.Series) -> bool:
    is_time = column_types.has_dates(cells) or column_types.has_times_of_day(cells)
    is_free_text = column_types.is_mostly_true(column_types.sample_values(cells).str.contains(r"\s.*\s"))
    return bool(cells.count()) and not is_time and not is_free_text and column_types.has_identifiers(cells)


def _check_mirrored_calls(cells: pl.DataFrame, roles: dict[str, str]) -> None:
    """Ask for the direction column if many calls occur twice, with their endpoints swapped."""
    times = cells[roles["time"]]
    has_clock = times.str.contains(r":(0[1-9]|[1-5])").any() or column_types.has_unix_times(times)
    source, target = roles["source"], roles["target"]
    shared_names = [roles[role] for role in ("time", "duration") if role in roles]
    rows = cells.filter(cells[source] != cells[target])
    mirrored_count = len(
        rows.join(rows, left_on=[source, target, *shared_names], right_on=[target, source, *shared_names], how="semi")
    )
    # Without a time of day or a duration, replies on the same day match by chance.
    min_share = _MIN_MIRRORED_SHARE if has_clock or "duration" in roles else 0.98
    if mirrored_count >= max(min_share * len(rows), _MIN_ROWS):
        names = [column.name for column in cells.drop(roles.values()) if 2 <= column.n_unique() <= _MAX_CHOICES]
        names = [name for name in names if parse_directions(cells[name]).count()]
        raise AmbiguousInputError(
            f"{mirrored_count:,} of {len(rows):,} rows repeat a call with its ends swapped, so each party may have a "
            f"row of its own. If the rows are ties and not calls, give {make_option_placeholder('time', NO_COLUMN)}. "
            "Otherwise, which column gives the direction?",
            "direction",
            {name: name for name in names[:_MAX_CHOICES]} | {NO_COLUMN: "None: every row is a call"},
        )


def validate_call_times(cells: pl.Series, first_time: float, last_time: float, options: ImportOptions) -> None:
    """Raise `AmbiguousInputError` if a file's calls, from `first_time` to `last_time`, all lie at an epoch.

    `cells` is a sample of its time column. Seconds or periods that count from near zero pass.
    """
    example = cells.drop_nulls().first()
    first_date, last_date = (_format_date(timestamp) for timestamp in (first_time, last_time))
    if column_types.has_dates(cells):
        if first_date in _EPOCH_DATES and last_date in _EPOCH_DATES and not options.time:
            raise AmbiguousInputError(
                f"column “{cells.name}” puts every call on {first_date}, so it may hold only times of day.",
                "time",
                {NO_COLUMN: "The rows are plain ties", cells.name: "The dates are right"},
            )
    elif options.number_times == "auto" and 10_000 < first_time <= last_time < min(1.2 * first_time, 1e7):
        raise AmbiguousInputError(
            f"column “{cells.name}”: if {example!s} counts seconds, all calls lie within "
            f"{(last_time - first_time) / 60:,.0f} minutes on {first_date}.",
            "number_times",
            NUMBER_TIMES,
        )


def validate_inactivity_labels(labels: Labels, calls: CallRecords, threshold_days: float, time_column: str) -> None:
    """Raise `AmbiguousInputError` if inactivity makes most callers churners, and is no evidence of churn in `calls`.

    It is none if most intervals between a caller's active days exceed `threshold_days` too. Nor is it if nearly
    all are churners and the rows look like dated edges: under one a day, or without times of day or durations.
    """
    caller_count, churner_count = int(labels.is_known.sum()), int(labels.has_churned.sum())
    if caller_count < _MIN_CALLERS or 2 * churner_count <= caller_count:
        return
    statistics = calls.statistics
    first_day, last_day = statistics.get_inlier_range()
    has_only_dates = not (statistics.first_time % SECONDS_PER_DAY or statistics.last_time % SECONDS_PER_DAY)
    is_edge_list = len(calls.records) < last_day - first_day or (has_only_dates and not calls.has_durations)
    intervals = _sample_call_intervals(calls)
    if len(intervals) >= _MIN_CALLERS and np.median(intervals) > threshold_days:
        suggested_days = str(int(np.quantile(intervals, _ORDINARY_INTERVAL_QUANTILE)) + 1)
        remedy = (
            f" But a caller's usual interval between calls is {np.median(intervals):,.0f} days. Give a member table "
            f"that says who churned, or a threshold such as {make_option_placeholder('inactivity', suggested_days)}."
        )
    elif is_edge_list and churner_count > _MAX_INACTIVE_SHARE * caller_count:
        remedy = ""
    else:
        return
    raise AmbiguousInputError(
        f"column “{time_column}”: {len(calls.records):,} rows span {last_day - first_day + 1:,} days. "
        f"If they are calls, {churner_count:,} of {caller_count:,} callers made none in the last {threshold_days:g} "
        f"days, and would count as churned.{remedy}",
        "time",
        {NO_COLUMN: "The rows are plain ties", time_column: "The rows are calls"},
    )


def _sample_call_intervals(calls: CallRecords) -> FloatArray:
    """Return the days between each caller's successive active days, for a sample of the callers."""
    stride = len(calls.records) // _MAX_INTERVAL_RECORDS + 1
    records = np.concatenate([chunk[chunk["caller"] % stride == 0] for chunk in calls.iter_chunks()])
    days = pl.DataFrame({"caller": records["caller"].copy(), "day": records["time"] // SECONDS_PER_DAY}).unique()
    return days.sort("day").select(pl.col("day").diff().over("caller")).drop_nulls()["day"].to_numpy()


def describe_inactivity_problems(labels: Labels) -> list[str]:
    """Return a warning if `labels`, which inactivity defines, make nearly every caller a churner."""
    caller_count, churner_count = int(labels.is_known.sum()), int(labels.has_churned.sum())
    if caller_count < _MIN_CALLERS or churner_count <= _MAX_INACTIVE_SHARE * caller_count:
        return []
    return [
        f"Inactivity makes {churner_count:,} of {caller_count:,} callers churners. If the rows are ties and not calls, "
        f"give {make_option_placeholder('time', NO_COLUMN)}; otherwise try an earlier "
        f"{make_option_placeholder('until')} or a longer {make_option_placeholder('gap')}."
    ]


def _format_date(timestamp: float) -> str:
    return str(np.datetime64(int(timestamp // SECONDS_PER_DAY), "D"))


def validate_merged_headers(files: Sequence[tuple[Table, dict[str, str]]], options: ImportOptions) -> None:
    """Raise `InputError` if tables with different headers are merged, and only a guess gives one its endpoints."""
    headed_files = [(table, roles) for table, roles in files if table.layout.has_header]
    headers = [frozenset(map(normalise_name, table.columns)) for table, _ in headed_files]
    if options.source or len(set(headers)) < 2:
        return
    endpoint_names = {tuple(roles[role] for role in ENDPOINT_ROLES) for _, roles in headed_files}
    for (table, roles), header in zip(headed_files, headers, strict=True):
        is_named = is_role_name(roles["source"], ["source", "served_party"]) and is_role_name(
            roles["target"], ["target", "other_party"]
        )
        if not is_named and len(endpoint_names) > 1:
            other = next(
                file[0] for file, other_header in zip(headed_files, headers, strict=True) if other_header != header
            )
            raise InputError(
                f"{table.path.name} has other columns ({', '.join(table.columns[:6])}) than {other.path.name}. If it "
                f"is a member table, give it with {make_option_placeholder('members')}; if it holds ties, give both "
                "files the same header."
            )
