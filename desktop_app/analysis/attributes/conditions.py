"""Parses and evaluates conditions on a node attribute: `plan=Prepaid`, `ties>=5`, `group=1,2`, `ends>2026-09-01`."""

import operator
import re
from dataclasses import dataclass

import polars as pl

from desktop_app.analysis.attributes.registry import AttributeValues
from desktop_app.files.parsing.dates import parse_date_cells
from desktop_app.model.core.arrays import BoolArray, freeze_array
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, parse_timestamp
from desktop_app.model.inference.tabular.column_selection import holds_dates

_ORDER_OPERATORS = {
    ">=": operator.ge, "≥": operator.ge, "<=": operator.le, "≤": operator.le,
    ">": operator.gt, "<": operator.lt,
}  # fmt: skip
_DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")
_CONDITION_PATTERN = re.compile(r"(.+?)\s*(>=|<=|!=|==?|[≥≤<>])\s*(.*)", re.DOTALL)


def is_condition(text: str) -> bool:
    return bool(_CONDITION_PATTERN.fullmatch(text.strip()))


@dataclass(frozen=True)
class Condition:
    """A comparison of the attribute named `attribute` with the text `value`."""

    attribute: str
    operator_symbol: str
    value: str

    @classmethod
    def from_text(cls, text: str) -> Condition:
        if not (match := _CONDITION_PATTERN.fullmatch(text.strip())):
            raise InputError(f"“{text}” is not a condition such as plan=Prepaid or ties>=5.")
        return cls(*match.groups())

    def match_values(self, values: AttributeValues) -> BoolArray:
        """Return a mask of the nodes that satisfy the condition.

        Text is compared case-insensitively. An empty `value` after = matches missing values. A date
        is given in ISO 8601, whatever the column's own format.
        """
        column = values.column
        if _DATE_PATTERN.fullmatch(self.value) and (times := _parse_dates(values)) is not None:
            is_match = self._compare_dates(times)
        elif self.operator_symbol in _ORDER_OPERATORS:
            if not column.dtype.is_numeric():
                if _parse_dates(values) is not None:
                    raise InputError(
                        f"“{self.attribute}” holds dates, but “{self.value}” is not one such as 2026-09-01."
                    )
                kind = "dates" if _DATE_PATTERN.fullmatch(self.value) else "numbers"
                raise InputError(f"“{self.attribute}” does not hold {kind}.")
            is_match = _ORDER_OPERATORS[self.operator_symbol](column, _parse_number(self.value)).fill_null(False)
        else:
            is_match = self._match_any_value(column) if self.value else column.is_null()
            is_match = ~is_match if self.operator_symbol == "!=" else is_match
        return freeze_array(is_match.to_numpy().copy())

    def _compare_dates(self, times: pl.Series) -> pl.Series:
        """Compare `times`, in Unix seconds, with `value`. A `value` without a time of day stands for the whole day."""
        unit = 1.0 if ":" in self.value else SECONDS_PER_DAY
        compare = _ORDER_OPERATORS.get(self.operator_symbol, operator.eq)
        is_match = compare(times // unit, parse_timestamp(self.value) // unit).fill_null(False)
        return ~is_match if self.operator_symbol == "!=" else is_match

    def _match_any_value(self, column: pl.Series) -> pl.Series:
        """Return whether each cell equals `value`, or one of its comma-separated items."""
        items = [item.strip() for item in self.value.split(",")]
        if column.dtype.is_numeric():
            return column.cast(float).is_in(list(map(_parse_number, items))).fill_null(False)
        expected = [item.lower() for item in (self.value, *items)]
        return column.cast(pl.String).str.to_lowercase().is_in(expected).fill_null(False)


def _parse_dates(values: AttributeValues) -> pl.Series | None:
    """Return a node column as Unix seconds, or None if it does not hold dates."""
    if values.attribute.source_column is None or not holds_dates(column := values.column):
        return None
    return parse_date_cells(column.cast(pl.String), values.import_options)


def _parse_number(text: str) -> float:
    """Parse a decimal number or a percentage."""
    try:
        return float(text.rstrip("% ")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"“{text}” is not a number such as 5, 0.2 or 20%.") from None
