"""Detection of a node table's column roles: id, name, label, dates, account and coordinates."""

import re
from collections.abc import Callable
from functools import cache, partial

import polars as pl

from desktop_app.files.column_names import (
    assign_roles_by_name,
    find_column_by_name,
    is_role_name,
    normalise_name,
    resolve_specified_roles,
)
from desktop_app.files.import_options import NO_COLUMN, NODE_ROLES, ImportOptions
from desktop_app.files.parsing import column_types
from desktop_app.files.parsing.dates import MONTH_PATTERN, SENTINEL_DATE_PATTERN, parse_date_column
from desktop_app.files.parsing.labels import parse_label_cells
from desktop_app.files.parsing.numbers import replace_missing
from desktop_app.files.roles.unexplained import find_unexplained_flags, is_known_language
from desktop_app.files.tables.table import ROW_NUMBER
from desktop_app.model.contact_policy import classify_name, detect_policy_kind
from desktop_app.model.core import limits
from desktop_app.model.core.errors import AmbiguousInputError, InputError, make_option_placeholder
from desktop_app.model.core.text import normalise_words
from desktop_app.model.labels import Labels
from desktop_app.model.vocabulary import contains_term, equals_term, get_terms, get_word_pattern

CHURN_COLUMN = "has_left"
_ROLES_BY_NAME_ALONE = ("id", "name", "label", "own_baseline", "left_on")
_COORDINATE_BOUNDS = {("latitude", "longitude"): (90, 360), ("x", "y"): (1e15, 1e15)}
_MAX_STATUS_VALUES = 8
_MAX_CHOICES = 4
_MIN_DATED_CHURNERS = 5
_MIN_DATED_CHURNER_SHARE = 0.95


def detect_node_roles(
    cells: pl.DataFrame, options: ImportOptions, endpoint_ids: pl.Series | None = None
) -> dict[str, str]:
    """Return the column name for each node role found; roles set in `options` take precedence.

    `endpoint_ids` is a sample of the ids in the edges, used to find the id column.
    """
    cells = cells.drop(ROW_NUMBER)
    specified_roles = resolve_specified_roles(cells.columns, NODE_ROLES, options)
    free_cells = cells.drop({*specified_roles.values(), *options.plain_columns, options.value_column}, strict=False)
    unspecified_roles = [role for role in _ROLES_BY_NAME_ALONE if not getattr(options, role)]
    roles = assign_roles_by_name(free_cells.columns, unspecified_roles, options) | specified_roles
    if not options.label:
        roles.pop("label", None)
    id_column = specified_roles.get("id") or _detect_id_column(free_cells, endpoint_ids)
    roles = {role: name for role, name in roles.items() if name != id_column} | {"id": id_column}

    free_columns = free_cells.to_dict()

    def find_unassigned_columns() -> list[pl.Series]:
        assigned_names = set(roles.values())
        return [column for name, column in free_columns.items() if name not in assigned_names]

    def detect_named_role(role: str, is_suitable: Callable[[pl.Series], bool], name_key: str = "") -> None:
        if not getattr(options, role) and role not in roles:
            named_columns = (
                column for column in find_unassigned_columns() if is_role_name(column.name, [name_key or role])
            )
            if name := find_column_by_name(
                name_key or role, (column.name for column in named_columns if is_suitable(column))
            ):
                roles[role] = name

    detect_named_role("snapshot_date", _has_snapshot_dates)
    if cells[id_column].drop_nulls().is_duplicated().any():
        detect_named_role("snapshot_date", _has_snapshot_dates, "period")
    detect_named_role("activated_on", lambda column: _has_readable_dates(column, options))
    detect_named_role("churn_type", lambda column: column.n_unique() <= 4 * limits.CLASSES.maximum)
    detect_named_role("account", _has_account_ids)
    for pair, bounds in _COORDINATE_BOUNDS.items():
        for role, bound in zip(pair, bounds, strict=True):
            detect_named_role(role, partial(_has_coordinates, bound=bound))
        if not roles.keys() >= set(pair):
            for role in set(pair) - set(specified_roles):
                roles.pop(role, None)
    if not options.left_on and "left_on" not in roles:
        for column in find_unassigned_columns():
            if _has_matching_name(column, "churn") and _is_date_column(column):
                roles["left_on"] = column.name
                break
    # Gephi's “Label” column holds display names.
    name_column = next((column.name for column in find_unassigned_columns() if _is_display_name_column(column)), None)
    if name_column and not options.name:
        roles.setdefault("name", name_column)
    if not options.label and (
        label := _detect_label_column([column for column in find_unassigned_columns() if column.name != name_column])
    ):
        roles["label"] = label
    is_headerless_pair = cells.width == 2 and id_column == cells.columns[0] and len(roles) == 1
    is_headerless_pair = is_headerless_pair and all(name.startswith("column ") for name in cells.columns)
    if is_headerless_pair and not options.label and find_unassigned_columns()[0].drop_nulls().n_unique() <= 2:
        roles["label"] = find_unassigned_columns()[0].name
    lacks_churn_date = "label" in roles and "left_on" not in roles and not options.left_on
    if lacks_churn_date and (
        name := _detect_churn_date_column(find_unassigned_columns(), cells[roles["label"]], options)
    ):
        roles["left_on"] = name
    return roles


def _detect_churn_date_column(columns: list[pl.Series], label_cells: pl.Series, options: ImportOptions) -> str | None:
    """Return the name of the only date column that is filled for nearly all churners and for nobody else, or None."""
    columns = [column for column in columns if column.has_nulls() and _may_hold_dates(column)]
    if not columns:
        return None
    try:
        has_churned = parse_label_cells(
            label_cells, pl.int_range(len(label_cells), eager=True), options.left
        ).has_churned
    except InputError:
        # Reading the labels reports this with its row.
        return None
    names = [
        column.name
        for column in columns
        if not (column.is_not_null().to_numpy() & ~has_churned).any()
        and column.count() >= max(_MIN_DATED_CHURNER_SHARE * has_churned.sum(), _MIN_DATED_CHURNERS)
        and (not column_types.has_dates(column) or _has_readable_dates(column, options))
    ]
    return names[0] if len(names) == 1 else None


def _may_hold_dates(cells: pl.Series) -> bool:
    """Return whether the column holds date strings, or is named as a date and holds numbers that encode dates."""
    numeric_tests = (column_types.has_serial_dates, column_types.has_compact_dates, column_types.has_unix_times)
    return column_types.has_dates(cells) or (
        contains_term(cells.name, "date") and any(has_dates(cells) for has_dates in numeric_tests)
    )


def _has_snapshot_dates(cells: pl.Series) -> bool:
    has_months = column_types.is_mostly_true(column_types.sample_values(cells).str.contains(MONTH_PATTERN))
    return has_months or column_types.has_dates(cells) or column_types.has_compact_dates(cells)


def _has_readable_dates(cells: pl.Series, options: ImportOptions) -> bool:
    """Return whether every cell is a date or missing, so that an optional role cannot fail the import."""
    if not (column_types.has_dates(cells) or column_types.has_compact_dates(cells)):
        return False
    try:
        parse_date_column(cells, pl.int_range(len(cells), eager=True), options)
    except InputError:
        return False
    return True


def _has_account_ids(cells: pl.Series) -> bool:
    """Return whether the values are too many to be kinds of account, and are not amounts or sizes."""
    return 20 * cells.n_unique() > cells.count() > 0 and not _has_fractions(cells) and cells.n_unique() > 2


def _has_fractions(cells: pl.Series) -> bool:
    sample = column_types.sample_values(cells)
    return 2 * sample.str.contains(r"^-?\d+[.,]\d*[1-9]\d*$").sum() > len(sample)


def _has_coordinates(cells: pl.Series, bound: float) -> bool:
    """Return whether all cells are missing or numbers within ±`bound`, with more than two distinct values."""
    text = replace_missing(cells).drop_nulls()
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.n_unique() > 2 and bool((numbers.abs() <= bound).fill_null(False).all())


def _detect_id_column(cells: pl.DataFrame, endpoint_ids: pl.Series | None) -> str:
    """Return the name of the column that best matches `endpoint_ids`.

    A column named as an id needs only half as many matches. Raise `AmbiguousInputError` if none matches
    and neither names nor distinctness decide.
    """
    if not cells.width:
        raise InputError(f"no column is left to be the id. Name one with {make_option_placeholder('id')}.")
    if snapshot_column := find_column_by_name("snapshot_date", cells.columns) or find_column_by_name(
        "period", cells.columns
    ):
        # In stacked snapshots, an id is distinct only within one date.
        dates = cells[snapshot_column]
        if 20 * dates.n_unique() < len(dates):
            cells = cells.filter(dates.eq_missing(dates.mode().sort()[-1]))
    named_column = find_column_by_name("id", cells.columns)
    if endpoint_ids is not None:
        expected_ids = column_types.normalise_ids(endpoint_ids)

        @cache
        def score_column(name: str) -> float:
            shared_count = column_types.count_shared_values(column_types.normalise_ids(cells[name]), expected_ids)
            return shared_count * (2.1 if name == named_column else 1 + is_role_name(name, ["id"]))

        if named_column and score_column(named_column) > 2 * len(expected_ids):
            return named_column
    keys = [
        column for column in cells if column.count() and _has_distinct_values(column) and not _has_fractions(column)
    ]
    if endpoint_ids is not None:
        candidates = [column for column in cells if is_role_name(column.name, ["id"])] + keys
        scores = {column.name: score_column(column.name) for column in candidates}
        if any(scores.values()):
            return max(scores, key=scores.__getitem__)
    if named_column and not cells[named_column].drop_nulls().is_unique().all():
        # An account column has an id's name too, but repeats.
        unique_names = (column.name for column in keys if column.drop_nulls().is_unique().all())
        named_column = find_column_by_name("id", unique_names) or named_column
    if named_column or (len(keys) == 1 and keys[0].is_unique().all()) or cells.width == 1:
        return named_column or (keys or cells.get_columns())[0].name
    if endpoint_ids is None and keys:
        return keys[0].name
    raise AmbiguousInputError(
        "no column matches the ids in the ties, so the table may have no id column. Which is the id?",
        "id",
        {column.name: column.name for column in (keys or cells.get_columns())[:_MAX_CHOICES]},
    )


def _has_distinct_values(cells: pl.Series) -> bool:
    """Return whether over half of the first 5,000 non-null cells are distinct."""
    sample = cells.drop_nulls()[:5_000]
    return 2 * sample.n_unique() > len(sample)


def _has_matching_name(column: pl.Series, *term_keys: str) -> bool:
    """Return whether the column's name is a term under `term_keys`, apart from filler words and a period."""
    return bool(_compile_name_pattern(*term_keys).fullmatch(normalise_words(column.name)[:80]))


@cache
def _compile_name_pattern(*term_keys: str) -> re.Pattern[str]:
    filler = get_word_pattern("filler")
    return re.compile(rf"({filler} ?)*{get_word_pattern(*term_keys)}( ?{filler})*( ?\d+ ?[dm])?")


def _is_date_column(cells: pl.Series) -> bool:
    """Return whether the column holds dates, or holds numbers under a name such as "period"."""
    if contains_term(cells.name, "period"):
        return column_types.has_dates(cells) or column_types.has_numbers(cells)
    return column_types.has_dates(cells)


def _is_display_name_column(cells: pl.Series) -> bool:
    """Return whether a column named "label" holds display names, as in Gephi, instead of classes."""
    if normalise_name(cells.name) != "label":
        return False
    distinct_count = cells.drop_nulls().n_unique()
    is_varied = distinct_count > limits.CLASSES.maximum or distinct_count == cells.count() > 3
    return is_varied and column_types.parse_probabilities(cells) is None


def _parse_churn_mask(cells: pl.Series) -> pl.Series | None:
    """Return a mask of the churners, or None if the values do not identify a churn class."""
    if not 0 < cells.drop_nulls().n_unique() <= 3 * _MAX_STATUS_VALUES:
        return None
    labels = Labels.from_text(cells)
    return None if labels.churn_class is None or not labels.is_known.any() else pl.Series(labels.has_churned)


def _detect_label_column(columns: list[pl.Series]) -> str | None:
    """Return the name of the label column, or None.

    A churn column takes precedence over a generic class column, unless it only marks one of those
    classes as the churn class.
    """
    named_columns = (
        column
        for column in columns
        if is_generic_label_name(column.name)
        or is_role_name(column.name, ["label"])
        or _has_matching_name(column, "churn")
        or _has_matching_name(column, "status", "retained")
    )
    candidates = list(filter(_can_hold_labels, named_columns))
    class_column = next((column for column in candidates if is_generic_label_name(column.name)), None)
    if {"class", CHURN_COLUMN} <= {column.name for column in candidates}:
        return "class"
    if (churn_column := find_churn_column(candidates)) is None:
        return find_column_by_name("label", (column.name for column in candidates))
    return (
        churn_column if class_column is None or find_churn_class(class_column, churn_column) is None else class_column
    ).name


def _can_hold_labels(cells: pl.Series) -> bool:
    """Return whether the column has few enough classes, or has a label's name and probabilities."""
    if cells.drop_nulls().n_unique() <= limits.CLASSES.maximum:
        return True
    return is_role_name(cells.name, ["label"]) and column_types.parse_probabilities(cells) is not None


def is_generic_label_name(name: str) -> bool:
    return bool(re.fullmatch("labels?|class", normalise_name(name)))


def find_churn_column(columns: list[pl.Series]) -> pl.Series | None:
    """Return the first column whose name and values both indicate churn, or None."""
    candidates = [column for column in columns if _has_matching_name(column, "churn")]
    candidates += [
        column
        for column in columns
        if _has_matching_name(column, "status", "retained") and _is_unambiguous_status(column)
    ]
    candidates.sort(key=lambda column: column.name != CHURN_COLUMN)
    return next((column for column in candidates if _parse_churn_mask(column) is not None), None)


def _is_unambiguous_status(cells: pl.Series) -> bool:
    """Return whether the values have a clear meaning: 1 does under "active" but not under "status"."""
    if not re.search(get_word_pattern("status"), normalise_words(cells.name)):
        return True
    values = column_types.sample_values(cells.unique()).str.to_lowercase()
    return (values.str.contains(r"\p{L}{6}") | values.is_in(get_terms("values", "churned", "retained"))).any()


def find_churn_class(classes: pl.Series, churn_column: pl.Series) -> str | None:
    """Return the class whose nodes are exactly the churners in `churn_column`, or None."""
    has_churned = _parse_churn_mask(churn_column)
    if has_churned is None:
        return None
    churner_classes = classes.filter(has_churned).unique()
    is_one_class = len(churner_classes) == 1 and churner_classes[0] is not None
    return churner_classes[0] if is_one_class and churner_classes[0] not in classes.filter(~has_churned) else None


def check_churn_ambiguity(cells: pl.DataFrame, roles: dict[str, str], options: ImportOptions, has_calls: bool) -> None:
    """Raise `AmbiguousInputError` if no churn role is assigned but a column may indicate churn.

    If the project `has_calls`, inactivity is the fallback, so the user must also rule out any
    unexplained yes/no column.
    """
    if options.label == NO_COLUMN or roles.keys() & {"label", "left_on"}:
        return
    unassigned_columns = [
        column
        for column in cells.drop({ROW_NUMBER, *roles.values(), *options.plain_columns}, strict=False)
        if len(column_types.sample_values(column)) and not classify_name(column.name)
    ]
    for column in unassigned_columns:
        has_churn_name = contains_term(column.name, "churn", "ending") or equals_term(column.name, "outcome")
        if column_types.has_dates(column):
            has_missing_dates = column.has_nulls() or column.str.contains(SENTINEL_DATE_PATTERN).any()
            is_open_ended = has_missing_dates and not contains_term(column.name, "other_date")
            if not options.left_on and (has_churn_name or is_open_ended):
                _raise_role_ambiguity(column, "left_on", "when a member churned")
        elif column.n_unique() <= _MAX_STATUS_VALUES:
            has_churn_values = any(equals_term(value, "churn", "retained") for value in column.drop_nulls().unique())
            is_status = _has_matching_name(column, "status", "retained") and normalise_words(column.name) != "state"
            if has_churn_name or has_churn_values or is_status:
                _raise_role_ambiguity(column, "label", "who has churned")
    if has_calls:
        is_language_known = is_known_language(cells.drop(ROW_NUMBER).columns)
        for name in find_unexplained_flags(unassigned_columns, is_language_known):
            if not (detect_policy_kind(cells[name]) or column_types.has_dates(cells[name])):
                _raise_role_ambiguity(cells[name], "label", "who has churned")


def _raise_role_ambiguity(column: pl.Series, role: str, description: str) -> None:
    raise AmbiguousInputError(
        f"column “{column.name}” may say {description}.", role, {column.name: "It does", NO_COLUMN: "It does not"}
    )
