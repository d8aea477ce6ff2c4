"""Table export as CSV, xlsx or Parquet, with protection against spreadsheet formula injection."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from desktop_app.files.atomic_write import write_atomically
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.limits import Limit
from desktop_app.model.core.progress import track_progress

OUTPUT_TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")
SETTINGS_HEADER = ("setting", "value")
_SHEET_ROW_LIMIT = Limit(1_048_575, "rows in a worksheet (CSV and Parquet take more)")
_FORMULA_PATTERN = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER_OR_PHONE_PATTERN = r"^[+\-][\d ().\-]*\d$|^[+\-]?\d*\.?\d+[eE][+\-]?\d+$"
_MAX_CELL_LENGTH = 32_767
_CSV_BATCH_ROWS = 200_000


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in OUTPUT_TABLE_SUFFIXES:
        raise InputError(f"{path.name}: a table is saved as {', '.join(OUTPUT_TABLE_SUFFIXES)}.")


def write_table(
    table: pl.DataFrame,
    path: Path,
    settings: Mapping[str, str] | None = None,
    *,
    is_control_file: bool = False,
    number_formats: Mapping[str, str] | None = None,
) -> None:
    """Write `table` atomically, in the format of the suffix of `path`.

    `settings` become a second sheet in xlsx, and a last column in CSV and Parquet. `number_formats`
    are xlsx format codes by column name.
    """
    check_table_path(path)
    suffix = path.suffix.lower()
    with write_atomically(path, is_control_file) as temporary_path, temporary_path.open("wb") as file:
        if suffix == ".xlsx":
            file.write(_build_workbook(table, settings, number_formats or {}))
        elif suffix == ".parquet":
            buffer = io.BytesIO()
            add_settings_column(table, settings).write_parquet(buffer)
            file.write(buffer.getvalue())
        else:
            file.writelines(iter_csv_chunks(add_settings_column(table, settings)))


def add_settings_column(table: pl.DataFrame, settings: Mapping[str, str] | None) -> pl.DataFrame:
    """Append a constant column "settings" of "name: value" pairs, unless `settings` is empty."""
    text = "; ".join(f"{name}: {value}" for name, value in (settings or {}).items())
    return table.with_columns(settings=pl.lit(text)) if settings else table


def iter_csv_chunks(table: pl.DataFrame) -> Iterator[bytes]:
    """Yield `table` as UTF-8 CSV in chunks, with formula-like cells and column names escaped."""
    columns = [_escape_formulas(column) if column.dtype == pl.String else column for column in table]
    names = _escape_formulas(pl.Series(table.columns, dtype=pl.String))
    escaped_table = pl.DataFrame(dict(zip(names, columns, strict=True)))
    for start in track_progress(range(0, max(len(escaped_table), 1), _CSV_BATCH_ROWS), "Writing"):
        buffer = io.BytesIO()
        escaped_table.slice(start, _CSV_BATCH_ROWS).write_csv(buffer, include_header=not start, float_precision=9)
        yield buffer.getvalue()


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """Prefix an apostrophe to text that a spreadsheet would evaluate, except numbers and phones."""
    is_formula = cells.str.contains(_FORMULA_PATTERN) & ~cells.str.contains(_NUMBER_OR_PHONE_PATTERN)
    return ("'" + cells).zip_with(is_formula, cells) if is_formula.any() else cells


def _should_use_three_decimals(column: pl.Series) -> bool:
    """Return whether `column` holds floats, with some large enough to show in three decimals."""
    return column.dtype.is_float() and (column.abs() >= 0.01).any()


def _build_workbook(
    table: pl.DataFrame, settings: Mapping[str, str] | None, number_formats: Mapping[str, str]
) -> bytes:
    """Return `table` as the bytes of an xlsx workbook, with `settings` on a second sheet."""
    from xlsxwriter import Workbook

    _SHEET_ROW_LIMIT.check_count(len(table))
    sheets = {"Table": table}
    for column in table.select(pl.col(pl.String)):
        if (column.str.len_chars() > _MAX_CELL_LENGTH).any():
            raise InputError(
                f"Column “{column.name}” has text of over {_MAX_CELL_LENGTH:,} characters, which a "
                "workbook would cut short. Leave it out, or save as CSV or Parquet."
            )
    buffer = io.BytesIO()
    if settings:
        sheets["Settings"] = pl.DataFrame(list(settings.items()), SETTINGS_HEADER, orient="row")
    # Without `in_memory`, xlsxwriter creates temporary files that remain if the process is killed.
    with Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        header_format = workbook.add_format({"bold": True})
        text_format = workbook.add_format({"num_format": "@"})
        decimal_format = workbook.add_format({"num_format": "#,##0.000"})
        for title, cells in sheets.items():
            sheet = workbook.add_worksheet(title)
            writers = []
            sheet.freeze_panes(1, 0)
            for column_index, column in enumerate(cells):
                max_length = max(len(str(cell)) for cell in [column.name, *column[:200]])
                is_text = column.dtype == pl.String
                width = min(max_length, 70 if is_text else max(len(column.name), 10)) + 2
                cell_format = text_format if is_text else decimal_format if _should_use_three_decimals(column) else None
                if column.name in number_formats:
                    cell_format = workbook.add_format({"num_format": number_formats[column.name]})
                sheet.set_column(column_index, column_index, width, cell_format)
                sheet.write_string(0, column_index, column.name, header_format)
                writers.append(sheet.write_string if is_text else sheet.write)
            for row_index, row in enumerate(track_progress(cells.iter_rows(), "Writing", len(cells)), start=1):
                for column_index, cell in enumerate(row):
                    if cell is not None:
                        writers[column_index](row_index, column_index, cell)
    return buffer.getvalue()
