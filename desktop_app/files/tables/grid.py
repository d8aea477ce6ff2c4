"""The format-independent source of text cells, before header detection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from desktop_app.files.parsing.numbers import SQL_NULL

SAMPLE_ROWS = 120
# Up to this length, a Python loop is faster than the fixed cost of polars expressions.
_MAX_SHORT_COLUMN_LENGTH = 3_000
_TRIMMED_CHARACTERS = " \t\n\u00a0'=\\"


@dataclass(frozen=True)
class CellGrid:
    """The raw cells of a text file, worksheet, Parquet file or data frame.

    `iter_batches(first_row, width)` yields about `batch_count` frames of `width` text columns,
    named "0", "1" and so on. `sample_rows` holds the first rows, for header detection.
    `column_names` is set instead if the format has a schema.

    `count_rows(max_count)` estimates the row count without parsing any cell, and may stop counting
    once it is known whether `max_count` is exceeded. It returns 0 if there is no cheap estimate.
    """

    sample_rows: list[list[str]]
    iter_batches: Callable[[int, int], Iterator[pl.DataFrame]]
    batch_count: int = 1
    separator: str = ""
    column_names: list[str] | None = None
    count_rows: Callable[[int], int] = lambda max_count: 0


def clean_cells(cells: pl.DataFrame, unescape_formulas: bool = True) -> pl.DataFrame:
    """Apply `clean_column` to each column of `cells`."""
    return pl.DataFrame([clean_column(column, unescape_formulas) for column in cells])


def clean_column(column: pl.Series, unescape_formulas: bool = True) -> pl.Series:
    """Strip whitespace, make empty and `SQL_NULL` cells null, and normalise to NFC.

    `unescape_formulas` removes the spreadsheet escapes of delimited text; typed formats store text literally.
    """
    # Most columns are clean, and the check is faster than the rewrite.
    if len(column) <= _MAX_SHORT_COLUMN_LENGTH and all(map(_is_clean_cell, set(column.to_list()))):
        return column
    if column.null_count() < len(column) and _should_trim_column(column):
        column = column.str.strip_chars()
        if unescape_formulas:
            column = column.str.replace(r"""^="(.*)"$|^'([=+\-@].*)$""", "$1$2")
        column = column.replace(["", SQL_NULL], None)
    # Ids must compare equal across Unicode normalisation forms and no-break spaces.
    if (column.str.len_bytes() > column.str.len_chars()).any():
        column = column.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    return column


def _is_clean_cell(cell: str | None) -> bool:
    return cell is None or (cell.isascii() and cell != "" and cell.strip(_TRIMMED_CHARACTERS) == cell)


def _should_trim_column(column: pl.Series) -> bool:
    is_changed = column.str.strip_chars(_TRIMMED_CHARACTERS).str.len_bytes() != column.str.len_bytes()
    return bool(is_changed.any() or column.str.len_bytes().min() == 0)
