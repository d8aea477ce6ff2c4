"""Invalid cells in numeric node columns.

The importer keeps such a column numeric and records each invalid cell, as `row 17: #DIV/0!`, in
a text column beside it. That column is saved and reindexed like any other, so a contact list can
name the cell long after the import.
"""

from collections.abc import Iterable

import polars as pl

from desktop_app.model.core.text import format_count

_SUFFIX = " (invalid cells)"
_MAX_EXAMPLES = 3


def get_invalid_cell_column_name(name: str) -> str:
    return name + _SUFFIX


def is_invalid_cell_column(name: str) -> bool:
    return name.endswith(_SUFFIX)


def record_invalid_cells(cells: pl.Series, rows: pl.Series, is_invalid: pl.Series) -> pl.Series:
    """Return `row N: cell` where `is_invalid`, and null elsewhere."""
    records = "row " + rows.cast(pl.String) + ": " + cells.str.head(60)
    return records.set(~is_invalid, None).alias(get_invalid_cell_column_name(cells.name))


def format_invalid_cells(records: pl.Series) -> str:
    """Return a count and the first few `records`: `1 cell (row 17: “#DIV/0!”)`."""
    records = records.drop_nulls()
    examples = records[:_MAX_EXAMPLES].str.replace(r"(?s)^(row \d+: )?(.*)$", "${1}“${2}”")
    ellipsis = ", …" if len(records) > _MAX_EXAMPLES else ""
    return f"{format_count(len(records), 'cell')} ({', '.join(examples)}{ellipsis})"


def restore_invalid_cells(columns: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Convert the columns `names` that had invalid cells back to text, with those cells."""
    for name in names:
        if (record_name := get_invalid_cell_column_name(name)) in columns:
            cells = columns[record_name].str.replace(r"^row \d+: ", "")
            restored = columns[name].cast(pl.String).fill_null(cells)
            columns = columns.with_columns(restored).drop(record_name)
    return columns
