"""Detection of a text column's data type from a sample of its cells."""

import re

import polars as pl

from desktop_app.files.parsing.dates import SENTINEL_DATE_PATTERN, SERIAL_DATE_RANGE, UNIX_TIME_RANGE, has_date_strings
from desktop_app.files.parsing.numbers import parse_numbers, replace_missing
from desktop_app.model.labels import MISSING_WORDS, parse_churn_words

MESSAGE_PATTERN = r"(?i)(^|[^a-z])(sms\w*|mms\w*|texts?|messages?|msg|mensagem|mensaje|torpedo)([^a-z]|$)"
DATA_SESSION_PATTERN = r"(?i)^(data|gprs|internet|dados|datos)([^a-z]|$)"
_SAMPLE_SIZE = 500
_PHONE_PUNCTUATION = list("-+(). \t\u00a0\u202f")
_MIN_DATE_LENGTH = 5
_TIME_OF_DAY_PATTERN = r"^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm]|Z|[-+][\d:]+)?$"
_COMPACT_TIME_PATTERN = r"^[0-2]\d([0-5]\d){2}$"


def sample_values(cells: pl.Series) -> pl.Series:
    """Return the first `_SAMPLE_SIZE` non-null cells, less any missing-value markers."""
    sample = (cells.drop_nulls() if cells.null_count() else cells).slice(0, _SAMPLE_SIZE)
    # On a small sample, a set lookup is several times faster than polars expressions.
    if MISSING_WORDS.isdisjoint(map(str.lower, set(sample.to_list()))):
        return sample
    return replace_missing(sample).drop_nulls()


def is_mostly_true(mask: pl.Series) -> bool:
    """Return whether `mask` is non-empty and at least 90 % true."""
    return len(mask) > 0 and mask.sum() >= 0.9 * len(mask)


def sample_numbers(cells: pl.Series) -> pl.Series:
    """Return `sample_values(cells)` parsed as numbers, with null for a non-numeric cell."""
    return parse_numbers(sample_values(cells), ".")


def contains_digit(sample: pl.Series) -> bool:
    """Return whether any cell of a short `sample` without nulls has a digit."""
    return bool(re.search(r"\d", "".join(sample.to_list())))


def has_numbers(cells: pl.Series) -> bool:
    sample = sample_values(cells)
    return contains_digit(sample) and is_mostly_true(parse_numbers(sample, ".").is_not_null())


def has_times_of_day(cells: pl.Series, allow_compact: bool = False) -> bool:
    """Return whether the column holds times of day; `allow_compact` also accepts 093015."""
    pattern = f"{_TIME_OF_DAY_PATTERN}|{_COMPACT_TIME_PATTERN}" if allow_compact else _TIME_OF_DAY_PATTERN
    return is_mostly_true(sample_values(cells).str.contains(pattern))


def has_dates(cells: pl.Series) -> bool:
    """Return whether the column holds date strings, ignoring sentinel dates such as 9999-12-31."""
    sample = sample_values(cells)
    if not any(len(value) >= _MIN_DATE_LENGTH and re.search(r"\d", value) for value in sample.to_list()):
        return False
    return has_date_strings(sample.filter(~sample.str.contains(SENTINEL_DATE_PATTERN)))


def has_compact_dates(cells: pl.Series) -> bool:
    """Return whether the column holds dates as YYYYMMDD or YYYYMMDDhhmmss."""
    return is_mostly_true(sample_values(cells).str.contains(r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?$"))


def has_unix_times(cells: pl.Series) -> bool:
    """Return whether the column holds plausible Unix times in s, ms, µs or ns, without a leading 0 or +."""
    if is_mostly_true(sample_values(cells).str.contains(r"^[0+]")):
        return False
    numbers = sample_numbers(cells)
    return any(
        is_mostly_true((numbers / units_per_second).is_between(*UNIX_TIME_RANGE))
        for units_per_second in (1, 1e3, 1e6, 1e9)
    )


def has_serial_dates(cells: pl.Series) -> bool:
    """Return whether the column holds spreadsheet serial dates, as saved from unformatted cells."""
    return is_mostly_true(sample_numbers(cells).is_between(*SERIAL_DATE_RANGE))


def has_years(cells: pl.Series) -> bool:
    return is_mostly_true(sample_values(cells).str.contains(r"^(19|20)\d\d$"))


def has_identifiers(cells: pl.Series) -> bool:
    """Return whether the column holds names, phone numbers or extensions rather than quantities."""
    if not len(lengths := sample_values(cells).str.len_bytes()):
        return False
    is_fixed_width = is_mostly_true((lengths == lengths.median()) & (lengths >= 3))
    return is_fixed_width or 2 * (lengths >= 7).sum() > len(lengths) or not has_numbers(cells)


def has_integer_ids(cells: pl.Series) -> bool:
    """Return whether `cells` has at least two distinct values that are not missing, and all are unsigned integers."""
    ids = replace_missing(cells.unique()).drop_nulls()
    return len(ids) > 1 and ids.str.contains(r"^\d+$").all()


def has_record_kinds(cells: pl.Series) -> bool:
    """Return whether `cells` has a few short categories, including a message or a data session."""
    categories = cells.drop_nulls().unique()
    is_categorical = 0 < len(categories) <= 12 and (categories.str.len_chars() <= 24).all()
    return is_categorical and sample_values(categories).str.contains(f"{MESSAGE_PATTERN}|{DATA_SESSION_PATTERN}").any()


def normalise_ids(cells: pl.Series) -> pl.Series:
    """Return the distinct ids for approximate matching: a phone number becomes its last 8 digits."""
    text = cells.drop_nulls().unique().str.strip_suffix(".0")
    digits = text.str.replace_many(_PHONE_PUNCTUATION, [""])
    return digits.str.tail(8).zip_with(digits.str.contains(r"^[0-9]{8,}$"), text).unique()


def count_shared_values(first: pl.Series, second: pl.Series) -> int:
    """Return the number of elements of `first` that occur in `second`."""
    return int(first.is_in(second.implode()).sum())


def parse_probabilities(cells: pl.Series) -> pl.Series | None:
    """Parse a column of probabilities, or return None if `cells` is not one.

    All numbers must be in [0, 1], and some fractional. Words for churned and retained count as 1
    and 0. A minority of cells may be invalid; they become null.
    """
    if not cells.head(5_000).str.contains(r"^0?[.,]\d*[1-9]|\d ?%$|^\d\.?\d*[eE]-").any():
        return None
    text = replace_missing(cells)
    numbers = parse_numbers(text.str.replace(",", ".", literal=True), ".").fill_null(parse_churn_words(text))
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    return numbers if 2 * numbers.count() > text.count() and numbers.is_between(0, 1).all() else None
