"""Number parsing with decimal commas, thousands separators, percentages and currency symbols."""

from collections.abc import Iterable

import polars as pl

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import AmbiguousInputError, InputError, make_option_placeholder
from desktop_app.model.labels import MISSING_WORDS

# NULL in the text exports of MySQL, PostgreSQL and Hive.
SQL_NULL = r"\N"
# #DIV/0!, #NAME?, #N/A, ####, LibreOffice's Err:502, and their translations.
SPREADSHEET_ERROR = r"^(#[\p{Lu}¡¿][\p{Lu}\d/_. ]*[!?]|#N/?[ADV]|#{3,}|Err:\d{3})$"
_SYMBOL_PATTERN = r"^(R\$|US\$|[$€£])|[$€£%]$|[\s'’\u00a0\u202f]"
_THOUSANDS_PATTERN = r"^[-+]?[1-9]\d{0,2}%s\d{3}$"
_DURATION_PATTERN = r"^(?:(\d+):)?(\d{1,2}):(\d\d(?:\.\d+)?)$"


def replace_missing(cells: pl.Series) -> pl.Series:
    """Replace the cells that hold a missing-value marker, such as "n/a", with null."""
    is_missing = cells.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False)
    return cells.set(is_missing, None) if is_missing.any() else cells


def to_ascii_digits(cells: pl.Series) -> pl.Series:
    """Convert the full-width digits that East Asian keyboards type; return `cells` itself if there are none."""
    if not cells.str.contains("[０-９]").any():
        return cells
    return cells.str.replace_many(list("０１２３４５６７８９．"), list("0123456789."))


def _strip_symbols(cells: pl.Series) -> pl.Series:
    """Remove currency symbols, "%", spaces and apostrophes, and convert the Unicode minus to "-"."""
    return to_ascii_digits(cells).str.replace_all(_SYMBOL_PATTERN, "").str.replace("−", "-", literal=True)


def detect_decimal_mark(batches: Iterable[pl.Series], decimal_option: str, separator: str) -> str:
    """Return the decimal mark, "." or ",", reading `batches` until a cell determines it.

    A `decimal_option` other than "auto" overrides detection. "1,234" is ambiguous, as is "1.234"
    when `separator` is ";"; raise `AmbiguousInputError` if only such cells have a mark.
    """
    if decimal_option != "auto":
        return "," if decimal_option == "comma" else "."
    ambiguous_example = None
    for cells in batches:
        marked_cells = _strip_symbols(cells.filter(cells.str.contains("[.,]")))
        if marked_cells.is_empty() and ambiguous_example is None:
            continue
        for mark, thousands_mark in (",.", ".,"):
            mark_pattern = f"[{mark}]"
            is_thousands = marked_cells.str.contains(_THOUSANDS_PATTERN % mark_pattern)
            is_last_mark = marked_cells.str.contains(rf"^[^{mark}]*{mark_pattern}\d*([eE][-+]?\d+)?$")
            has_repeated_thousands = marked_cells.str.contains(rf"^[-+]?\d{{1,3}}([{thousands_mark}]\d{{3}}){{2,}}$")
            if ((is_last_mark & ~is_thousands) | has_repeated_thousands).any():
                return mark
            if is_thousands.any() and mark == "." and separator != ";":
                return mark
            if is_thousands.any():
                ambiguous_example = ambiguous_example or (cells.name, marked_cells.filter(is_thousands)[0])
    if ambiguous_example:
        raise AmbiguousInputError(
            f"column “{ambiguous_example[0]}”: in {ambiguous_example[1]}, the mark could set off decimals or "
            "thousands.",
            "decimal",
            {"point": "The decimal mark is a point", "comma": "The decimal mark is a comma"},
        )
    return "."


def parse_numbers(cells: pl.Series, decimal_mark: str) -> pl.Series:
    """Parse `cells` as Float64, with null for an empty or invalid cell. h:mm:ss becomes seconds."""
    if decimal_mark == "." or not cells.str.contains(".", literal=True).any():
        cast_numbers = cells.cast(pl.Float64, strict=False)
        if cast_numbers.null_count() == cells.null_count():
            return cast_numbers
    stripped = _strip_symbols(cells)
    thousands_mark = "," if decimal_mark == "." else "."
    thousands_pattern = rf"^[-+]?[1-9]\d{{0,2}}([{thousands_mark}]\d{{3}})+([{decimal_mark}]\d*)?$"
    # A mark that is not a valid thousands separator is a decimal mark, regardless of `decimal_mark`.
    text = stripped.str.replace_all(thousands_mark, "", literal=True).zip_with(
        stripped.str.contains(thousands_pattern), stripped
    )
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    numbers = (numbers / 100).zip_with(cells.str.ends_with("%"), numbers)
    if cells.str.contains(":", literal=True).any():
        hours, minutes, seconds = cells.str.extract_groups(_DURATION_PATTERN).struct.unnest().cast(pl.Float64)
        numbers = numbers.fill_null(hours.fill_null(0) * 3600 + minutes * 60 + seconds)
    return numbers


def require_valid_cells(is_valid: pl.Series, cells: pl.Series, row_numbers: pl.Series, expected: str) -> None:
    """Raise `InputError` for the first cell where `is_valid` is false or null.

    `expected` describes a valid value, such as "a probability".
    """
    invalid_indices = (~is_valid.fill_null(False)).arg_true()
    if len(invalid_indices):
        cell = cells[invalid_indices[0]]
        problem = "the cell is empty but should be" if cell is None else f"“{_truncate_cell(cell)}” is not"
        raise InputError(f"row {row_numbers[invalid_indices[0]]}, column “{cells.name}”: {problem} {expected}.")


def _truncate_cell(cell: str) -> str:
    return " ".join(cell.split())[:60]


def validate_weights(numbers: pl.Series, cells: pl.Series, row_numbers: pl.Series) -> FloatArray:
    """Return `numbers`, parsed from `cells`, as an array; all must be finite and non-negative."""
    expected = f"a number of zero or more. To do without weights, give {make_option_placeholder('weight', 'none')}"
    require_valid_cells(numbers.is_finite() & (numbers >= 0), cells, row_numbers, expected)
    return numbers.to_numpy()


def parse_weights(cells: pl.Series, row_numbers: pl.Series, decimal_mark: str) -> FloatArray:
    return validate_weights(parse_numbers(cells, decimal_mark), cells, row_numbers)
