"""Direction columns of call records: their detection, and which rows list the callee first."""

import numpy as np
import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.files.parsing import column_types
from desktop_app.model.core.arrays import BoolArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.labels import FALSE_WORDS, TRUE_WORDS
from desktop_app.model.vocabulary import contains_term

_MAX_DISTINCT_VALUES = 24
_MAX_CACHED_VALUES = 6
_MIN_RECOGNISED_SHARE = 0.6
_MIN_ROWS_FOR_OVERLAP = 50


def _classify_value(value: str, column_name: str, allow_codes: bool) -> bool | None:
    """Return whether the cell `value` means incoming, or None if it is not a direction."""
    is_incoming_flag = is_role_name(column_name, ["incoming_flag"])
    if (is_incoming_flag or is_role_name(column_name, ["outgoing_flag"])) and value.lower() in TRUE_WORDS | FALSE_WORDS:
        return (value.lower() in TRUE_WORDS) == is_incoming_flag
    is_incoming, is_outgoing = (
        contains_term(value, *([key, f"{key}_code"] if allow_codes else [key]), table="directions")
        for key in ("incoming", "outgoing")
    )
    return None if is_incoming == is_outgoing else is_incoming


def parse_directions(cells: pl.Series, allow_codes: bool = True) -> pl.Series:
    """Return whether each cell means incoming; null if it is no direction. `allow_codes` accepts I and O."""
    values = cells.drop_nulls().unique()[: 40 * _MAX_DISTINCT_VALUES]
    meanings = pl.Series([_classify_value(value, cells.name, allow_codes) for value in values], dtype=pl.Boolean)
    return cells.replace_strict(values, meanings, default=None, return_dtype=pl.Boolean)


class DirectionParser:
    """A parser for the batches of one direction column.

    Comparison with the few values of earlier batches is several times faster than `parse_directions`.
    """

    def __init__(self) -> None:
        self._is_incoming_by_value: dict[str, bool] = {}

    def __call__(self, cells: pl.Series) -> BoolArray:
        """Return a mask of the `cells` that mean incoming."""
        cells = cells.fill_null("") if cells.has_nulls() else cells
        is_incoming, is_new = np.zeros(len(cells), bool), np.ones(len(cells), bool)
        for value, means_incoming in self._is_incoming_by_value.items():
            is_match = (cells == value).to_numpy()
            is_new &= ~is_match
            is_incoming |= is_match & means_incoming
        if is_new.any():
            new_cells = cells.filter(is_new)
            is_incoming[is_new] = meanings = parse_directions(new_cells).fill_null(False).to_numpy()
            for index in new_cells.arg_unique()[: _MAX_CACHED_VALUES - len(self._is_incoming_by_value)]:
                self._is_incoming_by_value[new_cells[index]] = bool(meanings[index])
        return is_incoming


def find_direction_column(columns: list[pl.Series]) -> str | None:
    """Return the first of `columns` that mostly holds directions: of both kinds, unless it is named so."""
    for column in columns:
        if column.n_unique() <= _MAX_DISTINCT_VALUES:
            is_named = is_role_name(column.name, ["direction", "outgoing_flag", "incoming_flag"])
            directions = parse_directions(column, allow_codes=is_named).drop_nulls()
            is_call_code = column.str.contains(r"(?i)\bm[ot]c?\b").any()
            has_evidence = is_named or is_call_code or directions.n_unique() == 2
            if has_evidence and len(directions) >= _MIN_RECOGNISED_SHARE * len(column):
                return column.name
    return None


def check_direction_values(cells: pl.Series) -> None:
    """Raise `InputError` if no cell of a direction column is a known direction."""
    if len(cells) and not parse_directions(cells).count():
        raise InputError(
            f"column “{cells.name}”: {', '.join(cells.drop_nulls().unique().sort()[:4])} are not known directions. "
            f"Write MO and MT, or out and in, or give {make_option_placeholder('direction', 'none')}."
        )


def has_served_party_layout(cells: pl.DataFrame, roles: dict[str, str]) -> bool:
    """Return whether the source column holds the record's own subscriber, who is the callee of an incoming row.

    Otherwise it holds the caller in every row. The evidence is, in order: legs that match only one
    way round, the column that shares its ids with the outgoing rows' source, and the column names.
    """
    rows = cells.select(first=roles["source"], second=roles["target"], time=roles["time"])
    is_incoming = parse_directions(cells[roles["direction"]])
    incoming, outgoing = rows.filter(is_incoming), rows.filter(~is_incoming)
    if rows["time"].str.contains(":").any() or column_types.has_unix_times(rows["time"]):
        mirrored_count, repeated_count = (
            len(incoming.join(outgoing, left_on=keys, right_on=rows.columns, how="semi"))
            for keys in (["second", "first", "time"], rows.columns)
        )
        if max(mirrored_count, repeated_count) > 4 * min(mirrored_count, repeated_count):
            return mirrored_count > repeated_count
    if min(len(incoming), len(outgoing)) >= _MIN_ROWS_FOR_OVERLAP:
        first_count, second_count = (
            column_types.count_shared_values(incoming[name], outgoing["first"].unique()) for name in ("first", "second")
        )
        if abs(first_count - second_count) > len(incoming) / 2:
            return first_count > second_count
    return is_role_name(roles["source"], ["served_party"]) or not is_role_name(roles["source"], ["source"])
