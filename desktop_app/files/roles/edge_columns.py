"""Detection of an edge table's column roles from their contents, with names as a hint."""

import re
from itertools import islice

import numpy as np
import polars as pl

from desktop_app.files.column_names import (
    assign_roles_by_name,
    find_column_by_name,
    is_role_name,
    normalise_name,
    reject_duplicate_names,
    resolve_specified_roles,
)
from desktop_app.files.import_options import EDGE_ROLES, NO_COLUMN, ImportOptions
from desktop_app.files.parsing import column_types
from desktop_app.files.parsing.numbers import parse_numbers
from desktop_app.files.roles.direction import check_direction_values, find_direction_column
from desktop_app.files.roles.endpoints import ENDPOINT_ROLES, detect_endpoints, has_row_ids
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.core.errors import AmbiguousInputError, InputError, make_option_placeholder
from desktop_app.model.core.text import normalise_words
from desktop_app.model.inference.tabular.column_selection import is_id_name
from desktop_app.model.vocabulary import contains_term

_DETECTION_ROWS = 20_000
_MIN_CODE_DIGITS = 5
_MIN_SERIAL_ROWS = 50
_MAX_REPORTED_COLUMNS = 3
_MAX_LEGS_PER_PAIR = 5
_CALL_ROLES = ("direction", "call_id", "call_count")


def detect_edge_roles(table: Table, options: ImportOptions) -> dict[str, str]:
    """Return the column name for each of `EDGE_ROLES` that is found.

    Roles set in `options` take precedence. A "time" role marks the rows as call records. Raise
    `AmbiguousInputError` if the user has to decide.
    """
    cells = table.first_batch.drop(ROW_NUMBER)[:_DETECTION_ROWS]
    has_header = table.layout.has_header
    roles = resolve_specified_roles(table.columns, EDGE_ROLES, options)
    reject_duplicate_names(table.columns, EDGE_ROLES, options)
    specified_endpoints = {endpoint: roles[endpoint] for endpoint in ENDPOINT_ROLES if endpoint in roles}
    other_columns = [name for role, name in roles.items() if role not in ENDPOINT_ROLES]
    roles |= zip(
        ENDPOINT_ROLES, detect_endpoints(cells.drop(other_columns), specified_endpoints, has_header), strict=True
    )
    has_repeated_pairs = bool(cells.select(roles["source"], roles["target"]).is_duplicated().any())

    def find_unassigned_columns() -> list[pl.Series]:
        unassigned = [column for column in cells if column.name not in roles.values()]
        return [column for column in unassigned if len(column_types.sample_values(column))]

    def set_detected_role(role: str, column: str | None) -> None:
        if column and not getattr(options, role):
            roles[role] = column

    set_detected_role("duration", _find_named_column("duration", find_unassigned_columns()))
    set_detected_role(
        "time", _detect_time_column(find_unassigned_columns(), has_header, has_repeated_pairs, "duration" in roles)
    )
    if "time" in roles:
        if not options.duration and contains_term(roles.get("duration", ""), "size_unit"):
            del roles["duration"]
        count_columns = list(filter(_has_counts, find_unassigned_columns()))
        # Beside a duration, a column named "count" cannot be meant as the weight.
        plain_count = next((column.name for column in count_columns if normalise_name(column.name) == "count"), None)
        set_detected_role(
            "call_count",
            _find_named_column("call_count", count_columns) or (plain_count if "duration" in roles else None),
        )
    if "call_count" not in roles:
        set_detected_role("weight", _find_named_column("weight", find_unassigned_columns()))
    if not has_header and cells.width <= 4:
        set_detected_role(
            "weight", next((column.name for column in find_unassigned_columns() if _has_amounts(column)), None)
        )
    elif not has_header and "time" in roles:
        later_columns = cells.columns[cells.columns.index(roles["time"]) :]
        duration_columns = (
            column.name
            for column in find_unassigned_columns()
            if column.name in later_columns and _has_durations(column)
        )
        # Telephone switches write the total duration first, then the billable duration.
        set_detected_role("duration", [None, *islice(duration_columns, 2)][-1])
    if "time" in roles and not options.time and _has_fractional_weights(roles, cells):
        del roles["time"]
    if "time" not in roles and "duration" in roles and not options.weight:
        roles.setdefault("weight", roles["duration"])
    if "time" not in roles or ("weight" in roles and options.weight and not options.duration):
        roles.pop("duration", None)
    elif "duration" in roles:
        roles.pop("weight", None)
    if "time" in roles:
        set_detected_role(
            "kind",
            next((column.name for column in find_unassigned_columns() if column_types.has_record_kinds(column)), None),
        )
        # One column, such as a record type with SMS-MT, may give both the kind and the direction.
        kind_columns = [cells[roles["kind"]]] if "kind" in roles else []
        set_detected_role("direction", find_direction_column([*find_unassigned_columns(), *kind_columns]))
        call_id_columns = [
            column
            for column in find_unassigned_columns()
            if is_role_name(column.name, ["call_id"])
            and _has_shared_call_ids(column, cells[roles["source"]], cells[roles["target"]])
        ]
        set_detected_role("call_id", _find_named_column("call_id", call_id_columns))
        if "direction" in roles:
            check_direction_values(cells[roles["direction"]])
    elif call_role := next((role for role in _CALL_ROLES if role in roles), None):
        raise InputError(
            f"{make_option_placeholder(call_role)} goes with call records, but no column is the time. "
            f"Name one with {make_option_placeholder('time')}."
        )
    if not options.time and "time" in roles:
        _check_year_ambiguity(cells[roles["time"]])
    elif not options.time and not options.weight and has_repeated_pairs and not has_header:
        _check_seconds_ambiguity(cells.drop(roles["source"], roles["target"]))
    if not options.weight and not roles.keys() & {"weight", "time"}:
        _check_indicator_ambiguity(find_unassigned_columns(), cells.select(roles["source"], roles["target"]))
        edge_rows = cells.drop_nulls([roles[endpoint] for endpoint in ENDPOINT_ROLES])
        set_detected_role("weight", _detect_unnamed_weight(_find_numeric_columns(edge_rows, roles)))
    return roles


def detect_graph_weight(attributes: pl.DataFrame, options: ImportOptions) -> tuple[str | None, list[str]]:
    """Return which of a graph file's edge `attributes` is the weight, and any message on it."""
    name = assign_roles_by_name(attributes.columns, ["weight"], options).get("weight")
    if name or options.weight:
        return name, []
    numeric_columns = _find_numeric_columns(attributes, {})
    name = _detect_unnamed_weight(numeric_columns)
    # Graph tools add keys, colours and times of their own, so take only values that are strengths already.
    if name and not parse_numbers(attributes[name], ".").is_between(0, 1).all():
        name = None
    return name, _describe_detected_weight(name) if name else _describe_unused_columns(numeric_columns)


def _detect_unnamed_weight(numeric_columns: list[pl.Series]) -> str | None:
    return numeric_columns[0].name if len(numeric_columns) == 1 and _has_weights(numeric_columns[0]) else None


def sample_endpoint_ids(table: Table, roles: dict[str, str]) -> pl.Series:
    """Return the source and target ids of the first rows, to match against a node table's key."""
    return pl.concat([table.first_batch[roles[endpoint]].alias("id")[:_DETECTION_ROWS] for endpoint in ENDPOINT_ROLES])


def _find_named_column(role: str, columns: list[pl.Series]) -> str | None:
    return find_column_by_name(role, (column.name for column in columns))


def _detect_time_column(
    columns: list[pl.Series], has_header: bool, has_repeated_pairs: bool, has_durations: bool
) -> str | None:
    """Return the name of the column of call times, or None.

    A date-only column with an unconventional name is ignored if no pair repeats and there are no
    durations: it is the start date of a relationship, not the time of a call.
    """
    candidates = [column for column in columns if not column_types.has_times_of_day(column, allow_compact=True)]
    date_columns = [
        column for column in candidates if column_types.has_dates(column) or column_types.has_unix_times(column)
    ]
    if named_column := _find_named_column("time", date_columns) or _find_named_column("time", candidates):
        return named_column
    for column in candidates:
        if column_types.has_dates(column) or column_types.has_compact_dates(column):
            if has_repeated_pairs or has_durations or not has_header or column.str.contains(":").any():
                return column.name
        elif column_types.has_unix_times(column) and (
            not has_header or re.search(r"time|epoch|unix|date|\b(ts|at)\b", normalise_words(column.name))
        ):
            return column.name
    serial_date_columns = (
        column.name for column in candidates if has_durations and column_types.has_serial_dates(column)
    )
    return _find_named_column("time", columns) or next(serial_date_columns, None)


def _has_amounts(cells: pl.Series) -> bool:
    """Return whether at least half of the sampled cells are numbers."""
    numbers = column_types.sample_numbers(cells)
    return 2 * numbers.null_count() <= len(numbers)


def _find_numeric_columns(cells: pl.DataFrame, roles: dict[str, str]) -> list[pl.Series]:
    """Return the columns without one of `roles` that hold varying numbers, other than ids and row numbers."""
    return [
        column
        for column in cells.drop(roles.values())
        if not is_id_name(column.name)
        and not is_role_name(column.name, ["id"])
        and not has_row_ids(column)
        and column_types.has_numbers(column)
        and column.n_unique() > 1
        and not _has_serial_numbers(column)
    ]


def _has_serial_numbers(cells: pl.Series) -> bool:
    """Return whether `cells` are many distinct integers that fill most of their range, as generated keys do."""
    numbers = cells.cast(pl.Int64, strict=False)
    is_distinct = len(numbers) >= _MIN_SERIAL_ROWS and not numbers.has_nulls() and numbers.is_unique().all()
    return is_distinct and bool(np.ptp(numbers.to_numpy()) < 2 * len(numbers))


def _has_weights(cells: pl.Series) -> bool:
    """Return whether all `cells` are valid weights, and not flags, codes, dates or ids."""
    numbers = parse_numbers(cells, ".")
    if not (numbers.is_finite() & (numbers >= 0)).fill_null(False).all() or numbers.is_in([0.0, 1.0]).all():
        return False
    has_long_codes = _has_counts(cells) and (cells.str.len_bytes() >= _MIN_CODE_DIGITS).all()
    is_time = column_types.has_years(cells) or cells.str.contains(":", literal=True).any()
    return not (has_long_codes or is_time or contains_term(cells.name, "edge_code", "date"))


def _has_counts(cells: pl.Series) -> bool:
    return bool(column_types.sample_values(cells).str.contains(r"^\d+(\.0+)?$").all())


def _has_shared_call_ids(cells: pl.Series, sources: pl.Series, targets: pl.Series) -> bool:
    """Return whether some ids repeat, but not so often for one pair that they identify more than a call.

    A call to a queue has legs to many parties, so the rows are counted per pair.
    """
    parties = (pl.lit(sources), pl.lit(targets))
    legs = pl.select(id=cells, low=pl.min_horizontal(parties), high=pl.max_horizontal(parties)).drop_nulls("id")
    return len(legs) / _MAX_LEGS_PER_PAIR <= legs.n_unique() and legs["id"].n_unique() < len(legs)


def _has_durations(cells: pl.Series) -> bool:
    """Return whether the column is numeric, not constant, and not made of identifiers."""
    return column_types.has_numbers(cells) and cells.n_unique() > 1 and not column_types.has_identifiers(cells)


def _has_fractional_weights(roles: dict[str, str], cells: pl.DataFrame) -> bool:
    """Return whether the rows are edges with weights in [0, 1], so not call records even if dated."""
    if "duration" in roles or not re.search("weight|strength|^w$|^column", normalise_name(roles.get("weight", ""))):
        return False
    weights = column_types.sample_numbers(cells[roles["weight"]])
    return weights.is_between(0, 1).all() and (weights < 1).any()


def _check_year_ambiguity(cells: pl.Series) -> None:
    """Raise `AmbiguousInputError` if the time column holds only years."""
    if column_types.has_years(cells):
        raise AmbiguousInputError(
            f"column “{cells.name}” holds years, which is coarse for call records.",
            "time",
            {NO_COLUMN: "The rows are plain ties", cells.name: "Each is a call on 1 January"},
        )


def _check_seconds_ambiguity(cells: pl.DataFrame) -> None:
    """Raise `AmbiguousInputError` if a column of integers could be a time in seconds."""
    for index, column in enumerate(cells):
        numbers = column.cast(pl.Int64, strict=False)
        # In KONECT's layout, the time follows the weight.
        is_fourth_column = index == 1 and cells.width == 2
        if not numbers.has_nulls() and (numbers.is_sorted() or is_fourth_column) and numbers.n_unique() > 2:
            raise AmbiguousInputError(
                f"“{column.name}” {'follows the weight' if is_fourth_column else 'only ever rises'}, "
                "so it could be a time in seconds.",
                "time",
                {column.name: "It is a time", NO_COLUMN: "It is not"},
            )


def _check_indicator_ambiguity(columns: list[pl.Series], endpoints: pl.DataFrame) -> None:
    """Raise `AmbiguousInputError` if a 0/1 column could mark which pairs are edges, as in a survey."""
    node_count = pl.concat(endpoints.get_columns()).n_unique()
    pair_count = node_count * (node_count - 1)
    has_all_pairs = node_count > 2 and endpoints.n_unique() >= (pair_count / 2 if node_count > 3 else pair_count)
    for column in columns:
        is_binary = set(column.drop_nulls()) == {"0", "1"}
        if is_binary and (has_all_pairs or contains_term(column.name, "edge_indicator")):
            raise AmbiguousInputError(
                f"column “{column.name}” may say whether a pair is tied at all.",
                "weight",
                {column.name: "0 means no tie", NO_COLUMN: "Every row is a tie"},
            )


def describe_role_assumptions(roles: dict[str, str], table: Table, options: ImportOptions) -> list[str]:
    """Return a message for each detected role that the user should check."""
    roles_by_name = assign_roles_by_name(table.columns, EDGE_ROLES, options)
    assumptions = []
    if len(table.columns) > (2 if table.layout.has_header else 4) and any(
        roles_by_name.get(endpoint) != roles[endpoint] for endpoint in ENDPOINT_ROLES
    ):
        assumptions.append(f"Took “{roles['source']}” and “{roles['target']}” as the ends of a tie.")
    if "time" in roles_by_name and "time" not in roles and table.first_batch[roles_by_name["time"]].count():
        assumptions.append(f"The rows have strengths, so “{roles_by_name['time']}” was not used as a time.")
    if not options.weight and "time" not in roles:
        assumptions += _describe_weight_assumptions(roles, table)
    return assumptions


def _describe_weight_assumptions(roles: dict[str, str], table: Table) -> list[str]:
    """Return a message if the weight column was detected by its values, or if numeric columns are unused."""
    if "weight" in roles:
        is_conventional = is_role_name(roles["weight"], ["weight", "duration"]) or (
            not table.layout.has_header and len(table.columns) <= 4
        )
        return [] if is_conventional else _describe_detected_weight(roles["weight"])
    return _describe_unused_columns(_find_numeric_columns(table.first_batch.drop(ROW_NUMBER)[:_DETECTION_ROWS], roles))


def _describe_detected_weight(name: str) -> list[str]:
    option_hint = make_option_placeholder("weight", NO_COLUMN)
    return [f"Took “{name}” as the strength of a tie. To do without weights, give {option_hint}."]


def _describe_unused_columns(columns: list[pl.Series]) -> list[str]:
    names = [column.name for column in columns[:_MAX_REPORTED_COLUMNS]]
    option_hint = make_option_placeholder("weight", *names)
    return [f"No numeric column was taken as the strength of a tie. To use one, give {option_hint}."] if names else []
