"""Conversion of a node table's text columns to their detected or declared types."""

import re
from collections.abc import Sequence

import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing import column_types
from desktop_app.files.parsing.dates import parse_date_cells, parse_date_column
from desktop_app.files.parsing.numbers import SPREADSHEET_ERROR, detect_decimal_mark, parse_numbers, replace_missing
from desktop_app.files.schema import ColumnType
from desktop_app.model.contact_policy import detect_policy_kind
from desktop_app.model.core.errors import InputError
from desktop_app.model.forecast.timeline import MIN_TIMESTAMP
from desktop_app.model.inference.tabular.column_selection import is_id_name, rank_value_name
from desktop_app.model.invalid_cells import format_invalid_cells, record_invalid_cells
from desktop_app.model.labels import MISSING_WORDS

_PLAIN_INTEGER_PATTERN = r"^-?(0|[1-9][0-9]{0,14})$"
_PLAIN_NUMBER_PATTERN = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"
_IDENTIFIER_PATTERN = r"^(\+|0\d|\d{16})"
_SAMPLE_SIZE = 200
# A column stays numeric if at most this share of its cells is text, or one cell among five.
_MAX_TEXT_SHARE = 0.05
_MIN_CELLS_FOR_ONE_TEXT = 5


def infer_column_types(
    columns: list[pl.Series],
    options: ImportOptions,
    separator: str = "",
    verbatim_names: Sequence[str] = (),
    row_numbers: pl.Series | None = None,
) -> list[pl.Series]:
    """Convert each of the text `columns` to its type in `options.column_types`, or else to its detected type.

    Raise `InputError` if a column does not fit its declared type. `row_numbers` count from 1 by default.
    """
    declared_types = dict(options.column_types)
    may_use_decimal_comma = options.decimal == "comma" or separator == ";"
    plain_columns = _parse_plain_columns(
        pl.DataFrame(columns), _PLAIN_INTEGER_PATTERN if may_use_decimal_comma else _PLAIN_NUMBER_PATTERN
    )

    def parse_column(cells: pl.Series) -> pl.Series:
        name = cells.name
        # A later table may put opt-outs in the column, which a conversion would lose.
        if name in declared_types and name not in verbatim_names and not detect_policy_kind(cells):
            rows = pl.int_range(1, len(cells) + 1, eager=True) if row_numbers is None else row_numbers
            return _convert_to_type(cells, ColumnType(declared_types[name]), rows, options, separator)
        if name in plain_columns:
            return plain_columns[name]
        return _infer_column_type(cells, options, separator, name in verbatim_names)

    return list(map(parse_column, columns))


def _parse_plain_columns(cells: pl.DataFrame, pattern: str) -> dict[str, pl.Series]:
    """Parse the non-empty columns whose cells all match `pattern`, in a fixed number of polars queries."""
    if cells.is_empty():
        return {}
    numbers = cells.cast(pl.Int64, strict=False)
    max_lengths = cells.select(pl.all().str.len_bytes().max()).row(0)
    is_integral = {
        text.name: text.null_count() == integers.null_count() for text, integers in zip(cells, numbers, strict=True)
    }
    # Single digits, as in a matrix of indicators, need no pattern.
    longer_names = [
        name
        for name, max_length in zip(cells.columns, max_lengths, strict=True)
        if max_length and (max_length > 1 or not is_integral[name])
    ]
    is_plain = {name: max_length is not None for name, max_length in zip(cells.columns, max_lengths, strict=True)}
    if longer_names:
        is_plain |= cells[longer_names].select(pl.all().str.contains(pattern).all()).row(0, named=True)
    return {
        name: integers if is_integral[name] else _convert_to_integers_if_exact(text.cast(pl.Float64))
        for name, text, integers in zip(cells.columns, cells, numbers, strict=True)
        if is_plain[name]
    }


def _convert_to_type(
    cells: pl.Series, column_type: ColumnType, row_numbers: pl.Series, options: ImportOptions, separator: str
) -> pl.Series:
    """Return text `cells` as numbers, as ISO 8601 dates, or as text in which 12.0 is 12."""
    if column_type is ColumnType.NUMBER:
        text = replace_missing(cells)
        number_cells = text.set(~_find_numbers(text), None)
        if 2 * number_cells.count() < text.count():
            example = text.filter(number_cells.is_null()).drop_nulls()[0]
            raise InputError(
                f"column “{cells.name}” cannot be a number: most cells are text, such as “{example[:60]}”."
            )
        return _parse_number_cells(number_cells, options, separator)
    if column_type is ColumnType.DATE:
        parse_date_column(cells, row_numbers, options)
        timestamps = parse_date_cells(cells, options)
        if timestamps.count() and (timestamps.abs() < MIN_TIMESTAMP).all() and not column_types.has_dates(cells):
            raise InputError(f"column “{cells.name}” cannot be a date: “{cells.drop_nulls()[0]}” is a plain number.")
        times = (timestamps * 1_000).cast(pl.Int64).cast(pl.Datetime("ms"))
        return times.dt.strftime("%F %T").str.strip_suffix(" 00:00:00").alias(cells.name)
    return cells.str.replace(r"^(-?\d+)\.0$", "$1")


def _parse_number_cells(cells: pl.Series, options: ImportOptions, separator: str) -> pl.Series:
    numbers = parse_numbers(cells, detect_decimal_mark([cells], options.decimal, separator))
    return _convert_to_integers_if_exact(numbers)


def _convert_to_integers_if_exact(numbers: pl.Series) -> pl.Series:
    values = numbers.drop_nulls().to_numpy()
    is_integral = (values == values.round()).all() and (abs(values) < 2**53).all()
    return numbers.cast(pl.Int64) if is_integral else numbers


def _infer_column_type(cells: pl.Series, options: ImportOptions, separator: str, is_verbatim: bool) -> pl.Series:
    """Return `cells` as numbers if all are numeric. Phone numbers and codes such as 007 stay text."""
    if not _is_mostly_numeric(cells):
        return cells
    text = replace_missing(cells)
    is_number = _find_numbers(text)
    is_invalid = text.is_not_null() & ~is_number
    number_cells = text.set(is_invalid, None)
    is_text = is_invalid & ~text.str.contains(SPREADSHEET_ERROR)
    code_count = number_cells.str.contains(_IDENTIFIER_PATTERN).sum()
    tolerance = max(_MAX_TEXT_SHARE * text.count(), text.count() >= _MIN_CELLS_FOR_ONE_TEXT)
    if is_text.sum() > tolerance or code_count > _MAX_TEXT_SHARE * text.count():
        return cells
    if (code_count or is_invalid.any()) and _is_identifier(number_cells):
        return cells
    # In a policy column or a 0/1 flag, text such as “Y” is a mark that must not be lost.
    if is_invalid.any() and (is_verbatim or detect_policy_kind(cells)):
        return cells
    if is_text.any() and number_cells.drop_nulls().is_in(["0", "1"]).all():
        return cells
    return _parse_number_cells(number_cells, options, separator)


def _find_numbers(cells: pl.Series) -> pl.Series:
    """Return the mask of the cells that are finite numbers with either decimal mark."""
    numbers = parse_numbers(cells, ".")
    if numbers.null_count() > cells.null_count():
        numbers = numbers.fill_null(parse_numbers(cells, ","))
    return numbers.is_finite().fill_null(False)


def _is_mostly_numeric(cells: pl.Series) -> bool:
    """Return whether numbers are the majority in a sample, apart from blanks and spreadsheet errors."""
    non_null_cells = cells.drop_nulls()
    sample = non_null_cells.gather_every(len(non_null_cells) // _SAMPLE_SIZE + 1)
    if 2 * sum(map(_may_be_number, sample.to_list())) <= len(sample) and not _may_have_blanks(sample):
        return False
    if not len(sample := _drop_missing_and_errors(sample)):
        sample = _drop_missing_and_errors(non_null_cells)
    return 2 * _find_numbers(sample).sum() > len(sample)


def _may_be_number(text: str) -> bool:
    """Return whether `text` has a digit, and no letter or inner hyphen other than those of a number."""
    return bool(re.search(r"\d", text)) and not re.search(r"[^\W\deERUS]|\d-\d", text)


def _may_have_blanks(sample: pl.Series) -> bool:
    return any(text.startswith(("#", "Err:")) or text.lower() in MISSING_WORDS for text in set(sample.to_list()))


def _drop_missing_and_errors(cells: pl.Series) -> pl.Series:
    return replace_missing(cells).filter(~cells.str.contains(SPREADSHEET_ERROR)).drop_nulls()


def _is_identifier(cells: pl.Series) -> bool:
    """Return whether the numbers in `cells` are ids or codes: by name, or distinct and of one width."""
    if rank_value_name(cells.name) is not None:
        return False
    if is_id_name(cells.name) or is_role_name(cells.name, ["id"]):
        return True
    non_null_cells = cells.drop_nulls()
    digits = non_null_cells.filter(non_null_cells.str.contains(r"^\+?\d{4,}$"))
    lengths = digits.str.len_bytes()
    is_fixed_width = column_types.is_mostly_true(lengths == (lengths.median() or 0))
    return is_fixed_width and digits.n_unique() >= 0.9 * len(non_null_cells)


def append_invalid_cell_records(
    typed_columns: list[pl.Series],
    text_columns: list[pl.Series],
    rows: pl.Series,
    options: ImportOptions,
    report: ImportReport,
) -> list[pl.Series]:
    """Report the invalid cells of mostly numeric columns, and append the columns that record them.

    In a column that is named as a customer value, #N/A and negative numbers are invalid too.
    """
    records = []
    declared_types = dict(options.column_types)
    for column, cells in zip(typed_columns, text_columns, strict=True):
        is_value = rank_value_name(cells.name) is not None
        if column.dtype.is_numeric():
            if column.null_count() == cells.null_count() and not is_value:
                continue
            is_invalid = column.is_null() & replace_missing(cells).is_not_null()
            outcome = "Each is read as missing"
        elif cells.name not in declared_types and _is_mostly_numeric(cells) and not _is_identifier(cells):
            is_invalid = replace_missing(cells).is_not_null() & ~_find_numbers(cells)
            outcome = "The column is read as text"
            if cells.name in report.column_roles.values() or detect_policy_kind(cells):
                continue
        else:
            continue
        if is_invalid.any():
            examples = format_invalid_cells(record_invalid_cells(cells, rows, is_invalid))
            report.assumptions.append(f"Column “{cells.name}” has no number in {examples}. {outcome}.")
        if is_value and column.dtype.is_numeric():
            is_invalid |= ((column < 0) | cells.str.contains(SPREADSHEET_ERROR)).fill_null(False)
        if is_invalid.any() and (is_value or column.dtype.is_numeric()):
            records.append(record_invalid_cells(cells, rows, is_invalid))
    # An exported network has record columns already; their row numbers are from another file.
    return list({column.name: column for column in (*typed_columns, *records)}.values())
