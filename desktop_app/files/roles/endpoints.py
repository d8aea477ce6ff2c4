"""Detection of an edge table's source and target columns, by name and by overlap of values."""

import re
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from desktop_app.files.column_names import find_column_by_name, is_role_name, normalise_name, rank_name
from desktop_app.files.parsing import column_types
from desktop_app.files.roles.direction import find_direction_column
from desktop_app.model.core.errors import AmbiguousInputError, InputError, make_option_placeholder
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.labels import FALSE_WORDS, TRUE_WORDS
from desktop_app.model.vocabulary import contains_term

ENDPOINT_ROLES = ("source", "target")
_NODE_ONLY_ROLES = ("label", "left_on", "own_baseline", "churn_type", "snapshot_date")
_PARTY_ROLES = (*ENDPOINT_ROLES, "served_party", "other_party", "party_number")
_MAX_COMPARED_COLUMNS = 24
_MAX_CHOICES = 5
_MIN_MUTUAL_SET_SIZE = 20
_ROW_ID_NAME_PATTERN = r"(call|cdr|record|row|event|edge|tie|link|message|msg)?(id|no|number|index|key|seq)?|column1"


class UnexpectedNodeTableError(InputError):
    """A node table was passed where an edge table was expected."""


@dataclass(frozen=True)
class _ColumnPair:
    """Two candidate endpoint columns, and the evidence for them.

    `name_match_count` (0 to 2) counts conventional names, and `shared_count` the distinct ids in
    both columns. `is_mutual` means that over half of each column's ids occur in the other.
    """

    source: str
    target: str
    name_match_count: int
    has_identifiers: bool
    is_mutual: bool
    shared_count: int

    @property
    def evidence(self) -> tuple[int, bool, bool]:
        return self.name_match_count, self.has_identifiers, self.is_mutual


def detect_endpoints(cells: pl.DataFrame, specified_roles: dict[str, str], has_header: bool) -> tuple[str, str]:
    """Return the names of the source and target columns.

    `cells` excludes the columns that have another role, and `specified_roles` holds the endpoints
    that the user set. Raise `AmbiguousInputError` if the evidence is weak, and
    `UnexpectedNodeTableError` if `cells` looks like a node table.
    """
    if cells.width < 2:
        raise InputError(
            f"ties need two id columns, but the columns are: {', '.join(cells.columns)}. "
            f"If its cells are not told apart, give {make_option_placeholder('separator')}."
        )
    if named_endpoints := _find_endpoints_by_name(cells, specified_roles):
        return named_endpoints
    if not len(cells):
        raise InputError("there are no rows under the header.")
    if not specified_roles and _has_node_table_columns(cells):
        raise UnexpectedNodeTableError(
            f"this looks like a member table. Give it with {make_option_placeholder('members')}, beside a "
            f"file of ties, or name its ends with {make_option_placeholder('source')} and "
            f"{make_option_placeholder('target')}."
        )
    has_party_names = all(is_role_name(name, _PARTY_ROLES) for name in specified_roles.values())
    if has_party_names and (customer_endpoints := _find_endpoints_of_single_party_log(cells)):
        return _sort_endpoints(*customer_endpoints, specified_roles) if specified_roles else customer_endpoints
    candidates = _find_candidate_columns(cells, specified_roles, has_header)
    first_columns = [column.name for column in cells if not column_types.has_dates(column)][:2]
    pairs = _rank_column_pairs(cells.select(candidates[:_MAX_COMPARED_COLUMNS]), specified_roles)
    if not has_header and cells.width <= 4 and not any(pair.has_identifiers for pair in pairs):
        leading_pairs = [pair for pair in pairs if [pair.source, pair.target] == first_columns]
        mutual_pairs = [pair for pair in pairs if pair.is_mutual]
        prefers_mutual = mutual_pairs and (
            not leading_pairs or mutual_pairs[0].shared_count > 3 * leading_pairs[0].shared_count
        )
        pairs = mutual_pairs if prefers_mutual else leading_pairs
    if pairs and _is_best_pair_conclusive(pairs, first_columns, cells):
        return pairs[0].source, pairs[0].target
    if any(is_role_name(name, ["weight", "duration"]) for name in set(candidates) - set(specified_roles.values())):
        raise _build_ambiguity_error(candidates + cells.columns, specified_roles)
    # The endpoints are an edge list's first columns; in a star or bipartite graph they share no id.
    other_id_columns = [name for name in candidates[2:] if column_types.has_identifiers(cells[name])]
    is_edge_list = candidates[:2] == first_columns and (
        len(candidates) == 2 or (cells.width <= 4 and not other_id_columns)
    )
    if is_edge_list and set(specified_roles.values()) <= set(first_columns) and not _has_key_column(cells, min_width=3):
        return _sort_endpoints(first_columns[0], first_columns[1], specified_roles)
    are_numeric_ids = all(map(_has_numeric_identifiers, cells[candidates]))
    if len(candidates) == 2 and (
        specified_roles or are_numeric_ids or any(is_role_name(name, ENDPOINT_ROLES) for name in candidates)
    ):
        return _sort_endpoints(candidates[0], candidates[1], specified_roles)
    # In a switch's log of inbound calls, the two columns of phone numbers share no id.
    phone_columns = [name for name in candidates if _has_phone_numbers(cells[name])]
    if len(phone_columns) == 2 and not has_header and set(specified_roles.values()) <= set(phone_columns):
        return _sort_endpoints(phone_columns[0], phone_columns[1], specified_roles)
    # Durations and sequence numbers overlap by coincidence, so a small overlap ranks below a column's contents.
    is_call_log = any(map(column_types.has_dates, cells))
    strong_pairs = [pair for pair in pairs if pair.has_identifiers or pair.is_mutual or not is_call_log]
    ranked_names = [name for pair in strong_pairs for name in (pair.source, pair.target)]
    ranked_names += sorted(candidates[:_MAX_COMPARED_COLUMNS], key=lambda name: rank_endpoint_candidate(cells[name]))
    raise _build_ambiguity_error(ranked_names + cells.columns, specified_roles)


def _find_endpoints_by_name(cells: pl.DataFrame, specified_roles: dict[str, str]) -> tuple[str, str] | None:
    """Return the best specified or conventionally named pair, preferring one with shared ids."""

    def find_candidates(role: str) -> list[str]:
        if role in specified_roles:
            return [specified_roles[role]]
        matching_names = [name for name in cells.columns if is_role_name(name, [role])]
        unassigned_names = [name for name in matching_names if name not in specified_roles.values()]
        return sorted(unassigned_names, key=lambda name: rank_name(role, name) or 0)

    pairs = [
        (source, target)
        for source in find_candidates("source")
        for target in find_candidates("target")
        if source != target
    ]
    if len(pairs) > 1:
        pairs.sort(key=lambda pair: not column_types.count_shared_values(*map(column_types.normalise_ids, cells[pair])))
    if not pairs and not specified_roles:
        other_party = find_column_by_name("other_party", cells.columns)
        if not other_party and (number := find_column_by_name("party_number", cells.columns)):
            other_party = number if find_direction_column(cells.get_columns()) else None
        remaining_names = [name for name in cells.columns if name != other_party]
        served_party = find_column_by_name("source", remaining_names) or find_column_by_name(
            "served_party", remaining_names
        )
        return (served_party, other_party) if served_party and other_party else None
    return pairs[0] if pairs else None


def has_row_ids(cells: pl.Series) -> bool:
    """Return whether `cells` is unique and has the name of a row number, or no name."""
    return bool(re.fullmatch(_ROW_ID_NAME_PATTERN, normalise_name(cells.name))) and cells.is_unique().all()


def rank_endpoint_candidate(cells: pl.Series) -> int:
    """Return a sort key for suggestions: 0 for phone numbers, 1 for repeated names, and more for other columns."""
    values = column_types.sample_values(cells)
    if not len(values) or column_types.has_dates(cells) or column_types.has_times_of_day(cells):
        return 4
    numbers = values.filter(values.str.contains(r"^[+*#]?\d{3,15}$"))
    lengths = numbers.str.len_bytes()
    is_phone_like = (lengths == lengths.median()) | (lengths >= 7) if len(numbers) else pl.Series([False])
    if 2 * is_phone_like.sum() > len(values) and not is_role_name(cells.name, ["weight", "duration", "time"]):
        return 0
    if column_types.has_numbers(cells) or values.n_unique() == 1:
        return 3
    is_name_like = column_types.is_mostly_true(values.str.contains(r"^[\w.@+'-]+( [\w.'-]+){0,2}$"))
    return 1 if is_name_like and values.is_duplicated().any() else 2


def _find_endpoints_of_single_party_log(cells: pl.DataFrame) -> tuple[str, str] | None:
    """Return (customer id, other party) if `cells` has call directions but only one party column; else None.

    Raise `InputError` if such a table has no customer id either, as one phone's log has not.
    """
    party_names = [name for name in cells.columns if is_role_name(name, _PARTY_ROLES)]
    if len(party_names) != 1 or not find_direction_column(cells.get_columns()):
        return None
    party_ids = column_types.normalise_ids(cells[party_names[0]])
    if not any(
        _has_phone_numbers(column)
        or (
            column_types.has_identifiers(column)
            and column_types.count_shared_values(party_ids, column_types.normalise_ids(column))
        )
        for column in cells.drop(party_names)
    ):
        is_served_party = is_role_name(party_names[0], ["source", "served_party"])
        id_names = (column.name for column in cells.drop(party_names) if column.count() and not has_row_ids(column))
        if not is_served_party and (customer_name := find_column_by_name("id", id_names)):
            return customer_name, party_names[0]
        remedy = (
            "Export the log with the other party's number."
            if is_served_party
            else "If this is one subscriber's call log, add a column “subscriber” with that subscriber's number."
        )
        raise InputError(
            f"only “{party_names[0]}” names a party, and a tie needs two. {remedy} "
            f"{make_option_placeholder('source')} and {make_option_placeholder('target')} help only if "
            "another column already holds the second party."
        )
    return None


def _has_numeric_identifiers(cells: pl.Series) -> bool:
    return column_types.has_identifiers(cells) and column_types.has_numbers(cells)


def _has_phone_numbers(cells: pl.Series) -> bool:
    """Return whether the column holds long digit strings, some of them repeated, that are not times."""
    values = column_types.sample_values(cells)
    is_phone_like = column_types.is_mostly_true(values.str.contains(r"^\+?\d{7,15}$"))
    return is_phone_like and values.is_duplicated().any() and not column_types.has_unix_times(cells)


def _has_key_column(cells: pl.DataFrame, min_width: int = 2) -> bool:
    """Return whether `cells` has at least `min_width` columns and starts with a unique id column."""
    first_column = cells[:, 0]
    return cells.width >= min_width and is_role_name(first_column.name, ["id"]) and first_column.is_unique().all()


def _has_node_table_columns(cells: pl.DataFrame) -> bool:
    """Return whether `cells` has the key or the churn columns of a node table, and no named endpoint."""
    if any(is_role_name(name, ENDPOINT_ROLES) for name in cells.columns):
        return False
    id_columns = [column for column in cells if is_role_name(column.name, ["id"])]
    node_role_count = sum(is_role_name(name, _NODE_ONLY_ROLES) for name in cells.columns)
    if any(column.is_unique().all() for column in id_columns):
        return node_role_count > 0
    # Snapshots and reused numbers repeat an id, and a table may lack one.
    has_snapshots = bool(id_columns) and any(is_role_name(name, ["snapshot_date"]) for name in cells.columns)
    has_call_columns = any(is_role_name(name, ["duration", "other_party", "direction"]) for name in cells.columns)
    has_churn_column = any(
        contains_term(name, "churn") and is_role_name(name, _NODE_ONLY_ROLES) for name in cells.columns
    )
    return not has_call_columns and (
        has_snapshots or (has_churn_column and (node_role_count > 1 or len(id_columns) < 2))
    )


def _find_candidate_columns(cells: pl.DataFrame, specified_roles: dict[str, str], has_header: bool) -> list[str]:
    """Return the columns that could hold node ids, or all columns if fewer than two could."""

    def can_hold_ids(column: pl.Series) -> bool:
        values = column_types.sample_values(column)
        return not (
            column.null_count() == len(column)
            or column_types.has_dates(column)
            or column_types.has_times_of_day(column)
            or (has_header and has_row_ids(column))
            or values.str.contains(r"^(-\d+|\d*[.,]\d*[1-9]\d*)$").any()
            or values.str.to_lowercase().is_in((TRUE_WORDS | FALSE_WORDS) - {"0", "1"}).all()
        )

    candidates = [column.name for column in cells if column.name in specified_roles.values() or can_hold_ids(column)]
    without_other_role = [
        name
        for name in candidates
        if normalise_name(name) == "start" or not is_role_name(name, ["weight", "time", "duration"])
    ]
    for names in (without_other_role, candidates):
        if len(names) >= 2:
            return names
    return cells.columns


def _rank_column_pairs(cells: pl.DataFrame, specified_roles: dict[str, str]) -> list[_ColumnPair]:
    """Return the pairs of columns that share ids, in descending order of evidence."""
    columns: list[pl.Series] = []
    for column in cells:
        if column.name in specified_roles.values() or not any(
            _is_redundant_column(column, earlier_column) for earlier_column in columns
        ):
            columns.append(column)
    ids = {column.name: column_types.normalise_ids(column) for column in columns}
    pairs = []
    for first, second in combinations(columns, 2):
        source, target = _sort_endpoints(first.name, second.name, specified_roles)
        shared_count = column_types.count_shared_values(ids[source], ids[target])
        if shared_count and set(specified_roles.values()) <= {source, target}:
            name_match_count = is_role_name(source, ["source"]) + is_role_name(target, ["target"])
            has_identifiers = column_types.has_identifiers(first) and column_types.has_identifiers(second)
            is_mutual = 2 * shared_count > max(len(ids[source]), len(ids[target]), _MIN_MUTUAL_SET_SIZE)
            is_mutual = is_mutual and not _is_correlated_pair(first, second)
            pairs.append(_ColumnPair(source, target, name_match_count, has_identifiers, is_mutual, shared_count))
    return sorted(pairs, key=lambda pair: (pair.evidence, pair.shared_count), reverse=True)


def _is_redundant_column(column: pl.Series, earlier_column: pl.Series) -> bool:
    """Return whether `column` duplicates `earlier_column`, or is the end time to its start time."""
    if column_types.has_unix_times(column) and column_types.has_unix_times(earlier_column):
        delays = column.cast(float, strict=False) - earlier_column.cast(float, strict=False)
        return column_types.is_mostly_true(delays.is_between(0, SECONDS_PER_DAY))
    return column_types.is_mostly_true(column.eq_missing(earlier_column).filter(column.is_not_null()))


def _is_correlated_pair(first: pl.Series, second: pl.Series) -> bool:
    """Return whether Pearson's r exceeds 0.9, as for call durations with and without ringing."""
    numbers = (pl.lit(column.cast(pl.Float64, strict=False)) for column in (first, second))
    return (pl.select(pl.corr(next(numbers), next(numbers))).item() or 0) > 0.9


def _sort_endpoints(first: str, second: str, specified_roles: dict[str, str]) -> tuple[str, str]:
    """Return two column names as (source, target), by `specified_roles` or else by their names."""
    if specified_roles:
        is_reversed = second == specified_roles.get("source") or first == specified_roles.get("target")
    else:
        is_reversed = is_role_name(second, ["source"]) or (
            is_role_name(first, ["target"]) and not is_role_name(second, ["target"])
        )
    return (second, first) if is_reversed else (first, second)


def _is_best_pair_conclusive(pairs: list[_ColumnPair], first_columns: list[str], cells: pl.DataFrame) -> bool:
    """Return whether `pairs[0]` has no close competitor and enough evidence to be accepted.

    Plain numbers overlap by coincidence, so they must be mutual or be the `first_columns`.
    """
    best, *others = pairs
    if any(other.evidence == best.evidence and 2 * other.shared_count > best.shared_count for other in others):
        return False
    is_plausible = best.is_mutual or [best.source, best.target] == first_columns
    return (
        best.name_match_count > 0 or best.has_identifiers or (is_plausible and not _has_key_column(cells, min_width=3))
    )


def _build_ambiguity_error(names: list[str], specified_roles: dict[str, str]) -> AmbiguousInputError:
    choices = [name for name in dict.fromkeys(names) if name not in specified_roles.values()][:_MAX_CHOICES]
    role, role_description = ("target", "other end") if "source" in specified_roles else ("source", "first end")
    return AmbiguousInputError(
        "no two columns stand out as the ends of a tie, so the file may not name both parties. If it does, "
        f"which is the {role_description}?",
        role,
        {name: name for name in choices},
    )
