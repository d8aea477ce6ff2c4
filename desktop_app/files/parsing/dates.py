"""Parsing of dates and times in common formats to Unix seconds."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from desktop_app.files.import_options import DATE_ORDERS, ImportOptions
from desktop_app.files.parsing.fixed_width_times import parse_fixed_width_times
from desktop_app.files.parsing.numbers import parse_numbers, replace_missing, require_valid_cells
from desktop_app.model.core.errors import AmbiguousInputError
from desktop_app.model.core.timestamps import MAX_TIMESTAMP, SECONDS_PER_DAY

_MONTH_NUMBERS = {
    name: number
    for number, names in enumerate(
        ("jan ene gen", "feb fev fév", "mar mär mrt maa", "apr abr avr", "may mai mag mei",
         "jun juin giu", "jul juil lug", "aug ago aoû aou", "sep set", "oct out okt ott", "nov",
         "dec dez dic déc"),
        start=1,
    )
    for name in names.split()
}  # fmt: skip
# The number of 1970-01-01 in each system that counts days, by value of the option `number_times`.
_EPOCH_DAY_NUMBERS = {"days": 25_569, "matlab": 719_529, "unix-days": 0}
_MAX_DAYS_FROM_EPOCH = 29_220
# Sentinel years, which databases store as the churn date of an active customer.
SENTINEL_DATE_PATTERN = r"^[^:+]*\b(0000|9999|2999|2099|0001[-/.]0?1[-/.]0?1|0?1[-/.]0?1[-/.]0001)(\b|T)"
MONTH_PATTERN = r"^((?:19|20)\d\d)[-/]?(0[1-9]|1[0-2])$"
SERIAL_DATE_RANGE = (32_874, 54_789)
UNIX_TIME_RANGE = (6e8, 4e9)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DATE_PART = r"(\d{1,4}|\p{L}{3,}\.?)(?:st|nd|rd|th)?"
_SEPARATOR = r"(?: de |[-/.,] ?| )"
_TIME_OF_DAY = (
    r"(?:(?:t|,? (?:at )?)(\d{1,2})[:h.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?"
    r" ?([ap])?(?:\.?m\.?)?)?"
)
_TIME_ZONE = r" ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?"
_DATETIME_PATTERN = (
    f"(?i)^{_WEEKDAY}{_DATE_PART}{_SEPARATOR}{_DATE_PART}{_SEPARATOR}(\\d{{1,4}}){_TIME_OF_DAY}{_TIME_ZONE}$"
)
# As in "Sat Mar 14 09:30:00 +0100 2026", which `date` and Twitter write.
_YEAR_AFTER_TIME_PATTERN = r"^(.*\p{L}{3}) +(\d{1,2}) (\d\d:\d\d:\d\d)( [-+]\d{4}| UTC| GMT)? (\d{4})$"
_COMPACT_PATTERN = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:T?(\d\d)(\d\d)(\d\d)?)?(Z|[-+][\d:]+)?$"
_COMPACT_YEAR_LAST_PATTERN = r"^([0-3]?\d)([0-3]\d)((?:19|20)\d\d)$"
_SHORT_YEAR_PATTERN = r"^(\d\d)[-/.]\d\d[-/.](\d\d)\b"
_YEAR_LAST_PATTERN = r"^(\d{1,2})[-/. ] ?(\d{1,2})[-/. ] ?(?:\d\d|\d{4})\b"
# Templates for `parse_fixed_width_times`. The order of DD and MM before the year is detected.
_FIXED_WIDTH_TEMPLATES = (
    *("YYYY-MM-DD hh:mm:ss", "YYYY-MM-DDThh:mm:ss", "YYYY-MM-DDThh:mm:ssZ", "YYYY-MM-DD hh:mm"),
    *("DD/MM/YYYY hh:mm:ss", "DD/MM/YYYY hh:mm", "DD.MM.YYYY hh:mm:ss", "DD.MM.YYYY hh:mm"),
)
_TEMPLATE_BY_SHAPE = {re.sub("[YMDhms]", "0", template): template for template in _FIXED_WIDTH_TEMPLATES}


class DateParser:
    """A parser for one date column, which resolves format ambiguities lazily.

    `iter_batches` iterates over the whole column, and is called only if the format needs detecting.
    `iter_other_batches` supplies further cells if the order of day and month is still undetermined.
    """

    def __init__(
        self,
        iter_batches: Callable[[], Iterable[pl.Series]],
        options: ImportOptions,
        iter_other_batches: Callable[[], Iterable[pl.Series]] = list,
    ) -> None:
        self._iter_batches = iter_batches
        self._iter_other_batches = iter_other_batches
        self._options = options

    def parse_timestamps(self, cells: pl.Series) -> pl.Series:
        """Return `cells` as Unix seconds, with null for an empty or invalid cell.

        Accept date strings, Unix time in s, ms, µs or ns, and spreadsheet serial dates. Other
        numbers, such as period indices, are returned unchanged.
        """
        first_cell = cells.first(ignore_nulls=True)
        if (template := _TEMPLATE_BY_SHAPE.get(re.sub("[0-9]", "0", str(first_cell)))) is None:
            return self._parse_any_format(cells)
        if template.startswith("DD") and not self._is_day_first:
            template = f"MM{template[2]}DD{template[5:]}"
        seconds = parse_fixed_width_times(cells, template)
        if (other_indices := np.flatnonzero(np.isnan(seconds))).size > cells.null_count():
            # `first_cell` is included because some rules apply only if every cell has one form.
            other_cells = pl.Series(cells.name, [first_cell]).append(cells.gather(other_indices))
            seconds[other_indices] = self._parse_any_format(other_cells).to_numpy()[1:]
        return pl.Series(cells.name, seconds, nan_to_null=True)

    def _parse_any_format(self, cells: pl.Series) -> pl.Series:
        """Implement `parse_timestamps` with regular expressions, which are much slower than a template."""
        if cells.str.contains(_COMPACT_PATTERN).all():
            cells = cells.str.replace(_COMPACT_PATTERN, "$1-$2-$3 $4:$5:$6 $7")
            cells = cells.str.replace(r"( ::|:)? (\S*)$", "$2")
        cells = _insert_separators(cells)
        if re.match(r"[^\W\d]{3}", str(cells.drop_nulls().first())):
            cells = cells.str.replace(_YEAR_AFTER_TIME_PATTERN, "$1 $2 $5 $3$4")
        if cells.str.contains(_SHORT_YEAR_PATTERN).any() and self._is_year_first:
            cells = cells.str.replace(r"^\d\d[-/.]", "20$0")
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            numbers = self._parse_date_strings(cells).fill_null(
                parse_numbers(cells.set(cells.str.contains(":").fill_null(False), None), ".")
            )
        for units_per_second in (1e3, 1e6, 1e9):
            seconds = numbers / units_per_second
            numbers = seconds.zip_with(seconds.is_between(*UNIX_TIME_RANGE), numbers)
        if self._has_serial_dates:
            epoch_day = _EPOCH_DAY_NUMBERS.get(self._options.number_times, 0)
            is_serial_date = numbers.is_between(1, epoch_day + _MAX_DAYS_FROM_EPOCH)
            numbers = ((numbers - epoch_day) * SECONDS_PER_DAY).round(3).zip_with(is_serial_date, numbers)
        return numbers.set(~(numbers.abs() < MAX_TIMESTAMP).fill_null(True), None)

    def _parse_date_strings(self, cells: pl.Series) -> pl.Series:
        """Return Unix seconds for the cells that match `_DATETIME_PATTERN`, and null for the rest."""
        part_names = [
            "part1",
            "part2",
            "part3",
            "hour",
            "minute",
            "second",
            "meridiem",
            "sign",
            "zone_hours",
            "zone_minutes",
        ]
        parts = cells.str.extract_groups(_DATETIME_PATTERN).struct.rename_fields(part_names).struct.unnest()

        def parse_integer(name: str) -> pl.Expr:
            return pl.col(name).cast(pl.Int64, strict=False)

        def parse_month(name: str) -> pl.Expr:
            abbreviation = pl.col(name).str.to_lowercase().str.extract(r"^(jui.|...)")
            return parse_integer(name).fill_null(abbreviation.replace_strict(_MONTH_NUMBERS, default=None))

        is_day_first = cells.str.contains(_YEAR_LAST_PATTERN).any() and self._is_day_first
        is_year_first = (pl.col("part1").str.len_chars() == 4) & parse_integer("part1").is_not_null()
        is_month_first = parse_integer("part1").is_null() | (
            parse_integer("part2").is_not_null() & ~is_year_first & (not is_day_first)
        )
        year = pl.when(is_year_first).then(parse_integer("part1")).otherwise(parse_integer("part3"))
        year = year + pl.when(year < 70).then(2000).when(year < 100).then(1900).otherwise(0)
        day = (
            pl.when(is_year_first)
            .then(parse_integer("part3"))
            .when(is_month_first)
            .then(parse_integer("part2"))
            .otherwise(parse_integer("part1"))
        )
        date = pl.format(
            "{}-{}-{}", year, pl.when(is_month_first).then(parse_month("part1")).otherwise(parse_month("part2")), day
        )
        meridiem = pl.col("meridiem").str.to_lowercase()
        hour = parse_integer("hour").fill_null(0)
        hour = pl.when(meridiem == "a").then(hour % 12).when(meridiem == "p").then(hour % 12 + 12).otherwise(hour)
        minute = parse_integer("minute").fill_null(0)
        second = pl.col("second").str.replace(",", ".").cast(float).fill_null(0)
        offset_seconds = (
            parse_integer("zone_hours").fill_null(0) * 3600 + parse_integer("zone_minutes").fill_null(0) * 60
        )
        midnight = date.str.to_date("%Y-%m-%d", strict=False).dt.epoch("s")
        timestamp = midnight + hour * 3600 + minute * 60 + second
        timestamp = timestamp + pl.when(pl.col("sign") == "-").then(offset_seconds).otherwise(-offset_seconds)
        return parts.select(pl.when((hour <= 24) & (minute < 60) & (second < 61)).then(timestamp)).to_series()

    @cached_property
    def _has_serial_dates(self) -> bool:
        """Whether numbers count days, as a spreadsheet's serial dates do, rather than Unix seconds.

        A spreadsheet saves a date that way when its cell has lost its format. Raise
        `AmbiguousInputError` if every value is in `SERIAL_DATE_RANGE` and the `number_times` option is
        "auto".
        """
        if self._options.number_times != "auto":
            return self._options.number_times in _EPOCH_DAY_NUMBERS
        example = None
        for cells in self._iter_batches():
            numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            has_value = (numbers != 0).fill_null(True) & cells.is_not_null()
            if not numbers.filter(has_value).is_between(*SERIAL_DATE_RANGE).fill_null(False).all():
                return False
            example = example or (has_value.any() and (cells.name, cells.filter(has_value)[0]))
        if not example:
            return False
        raise AmbiguousInputError(
            f"column “{example[0]}”: {example[1]} could be a spreadsheet's date or Unix seconds.",
            "number_times",
            {"days": "A spreadsheet's date", "seconds": "Seconds"},
        )

    @cached_property
    def _is_year_first(self) -> bool:
        """Whether a date such as 26-03-14 starts with the year.

        Unless `date_order` is set, raise `AmbiguousInputError` if the last part could be a day and has
        more distinct values than the first.
        """
        if self._options.date_order != "auto":
            return self._options.date_order == "year-first"
        dates = pl.concat(cells.str.slice(0, 9).unique(maintain_order=True) for cells in self._iter_batches())
        dates = dates.filter(dates.str.contains(_SHORT_YEAR_PATTERN))
        first_parts, last_parts = dates.str.extract_groups(_SHORT_YEAR_PATTERN).struct.unnest().cast(pl.Int64)
        if first_parts.n_unique() >= last_parts.n_unique() or not last_parts.is_between(1, 31).all():
            return False
        raise AmbiguousInputError(
            f"column “{dates.name}”: in {dates[0][:8]}, the year could be first or last.", "date_order", DATE_ORDERS
        )

    @cached_property
    def _is_day_first(self) -> bool:
        """Whether the day precedes the month; raise `AmbiguousInputError` if both orders fit and differ."""
        if self._options.date_order != "auto":
            return self._options.date_order == "day-first"
        example = None
        for cells in chain(self._iter_batches(), self._iter_other_batches()):
            dates = _insert_separators(cells.str.slice(0, 12).unique(maintain_order=True))
            first_parts, second_parts = dates.str.extract_groups(_YEAR_LAST_PATTERN).struct.unnest().cast(pl.Int64)
            if (first_parts > 12).any() or (second_parts > 12).any():
                return bool((first_parts > 12).sum() >= (second_parts > 12).sum())
            ambiguous_dates = dates.filter(first_parts != second_parts)
            example = example or (len(ambiguous_dates) and (cells.name, ambiguous_dates[0].split()[0]))
        if not example:
            return True
        raise AmbiguousInputError(
            f"column “{example[0]}”: in {example[1]}, the day could be first or second.",
            "date_order",
            {"day-first": "Day first (31/12)", "month-first": "Month first (12/31)"},
        )


def _remove_missing_dates(cells: pl.Series) -> pl.Series:
    text = replace_missing(cells)
    return text.set(text.str.contains(SENTINEL_DATE_PATTERN).fill_null(False), None)


def parse_date_cells(cells: pl.Series, options: ImportOptions) -> pl.Series:
    """Parse a node column as Unix seconds or period numbers; null for a missing, sentinel or invalid date."""
    text = _remove_missing_dates(cells)
    values = text.drop_nulls().unique(maintain_order=True)
    parsed_values = DateParser(lambda: [values], options).parse_timestamps(values)
    return text.replace_strict(values, parsed_values, default=None, return_dtype=pl.Float64).cast(
        pl.Float64, strict=False
    )


def parse_date_column(cells: pl.Series, row_numbers: pl.Series, options: ImportOptions) -> pl.Series:
    """Like `parse_date_cells`, but raise InputError for an invalid date, and give null for a non-positive one."""
    text, timestamps = _remove_missing_dates(cells), parse_date_cells(cells, options)
    require_valid_cells(
        text.is_null() | timestamps.is_not_null(), text, row_numbers, "a date or the number of a period"
    )
    return timestamps.set((timestamps <= 0).fill_null(False), None)


def _insert_separators(cells: pl.Series) -> pl.Series:
    """Rewrite 14032026 as 14/03/2026, if every cell has that form."""
    if cells.str.contains(_COMPACT_YEAR_LAST_PATTERN).all():
        return cells.str.replace(_COMPACT_YEAR_LAST_PATTERN, "$1/$2/$3")
    return cells


def has_date_strings(cells: pl.Series) -> bool:
    """Return whether at least 90 % of `cells` have a valid day, month and year, in some order."""
    min_count = max(0.9 * len(cells), 1)
    if (cells.str.contains(_COMPACT_PATTERN) & cells.str.contains("T")).sum() >= min_count:
        return True
    parsers = (DateParser(list, ImportOptions(date_order=order)) for order in DATE_ORDERS)
    return cells.str.contains(_DATETIME_PATTERN).sum() >= min_count and any(
        parser.parse_timestamps(cells).count() >= min_count for parser in parsers
    )
