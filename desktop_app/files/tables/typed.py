"""Conversion of typed tables (workbooks, Parquet and data frames) to grids of text cells."""

import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs

from desktop_app.files.archives import find_parent_archive
from desktop_app.files.streams import get_file_size, get_suffix, open_bytes
from desktop_app.files.tables.grid import SAMPLE_ROWS, CellGrid, clean_cells, clean_column
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError

_BATCH_ROWS = 500_000
_EXCEL_EPOCH_PATTERN = r"^1899-12-3[01] (\d\d:)"
_MAC_EPOCH_PATTERN = r"^1904-01-01 (\d\d:)"


@contextmanager
def _wrap_format_errors(format_name: str) -> Iterator[None]:
    """Re-raise a reader library's failure as an `InputError` that names `format_name`."""
    import fastexcel

    try:
        yield
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        NotImplementedError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise InputError(f"this is not a readable {format_name}.") from error


def _read_whole_file(path: Path) -> bytes:
    """Return the bytes of a file that cannot be streamed, within `limits.WORKBOOK_BYTES`."""
    limits.WORKBOOK_BYTES.check_count(get_file_size(path))
    content = io.BytesIO()
    with open_bytes(path) as stream:
        while block := stream.read(1 << 20):
            limits.WORKBOOK_BYTES.check_count(content.tell() + content.write(block))
    return content.getvalue()


def read_workbook_grids(path: Path, sheet: str) -> Iterator[tuple[str, CellGrid]]:
    """Yield (name, grid) for `sheet`, or for every visible sheet if it is empty; skip empty sheets."""
    import fastexcel

    content = _read_whole_file(path)
    is_zipped = zipfile.is_zipfile(io.BytesIO(content))
    description = "workbook. If it is encrypted, save it without a password"
    with _wrap_format_errors(f"{path.suffix.lower().lstrip('.')} {description}".lstrip()):
        if is_zipped:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                limits.WORKBOOK_BYTES.check_count(sum(entry.file_size for entry in archive.infolist()))
        workbook = fastexcel.read_excel(content)
        if sheet and sheet not in workbook.sheet_names:
            raise InputError(f"there is no sheet “{sheet}”, only {', '.join(workbook.sheet_names)}.")
        for name in [sheet] if sheet else workbook.sheet_names:
            worksheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if (sheet or worksheet.visible == "visible") and worksheet.height:
                cells = worksheet.to_polars()
                if get_suffix(path) == ".ods":
                    times = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="duration").to_polars()
                    cells = _fill_time_cells(cells, times)
                yield name, _build_sheet_grid(pl.DataFrame([_format_excel_cells(column) for column in cells]))


def count_sheets(path: Path) -> int:
    """Return the number of sheets in a workbook that `read_workbook_grids` has read, without parsing them."""
    import fastexcel

    return len(fastexcel.read_excel(_read_whole_file(path)).sheet_names)


def _fill_time_cells(cells: pl.DataFrame, times: pl.DataFrame) -> pl.DataFrame:
    """Fill nulls in `cells` from the durations in `times`: fastexcel gives no text for an ods time cell."""
    texts = times.select((pl.all() + pl.datetime(1970, 1, 1)).dt.strftime("%H:%M:%S"))
    return pl.DataFrame([column.fill_null(text) for column, text in zip(cells, texts, strict=True)])


def _format_excel_cells(cells: pl.Series) -> pl.Series:
    """Write times of day as hh:mm:ss, and write rounded long integers as 1.2E+16.

    The scientific notation lets `IdEncoder` reject ids that have lost digits.
    """
    long_integers = cells.filter(cells.str.contains(r"^[1-9]\d{15,24}$"))[:1_000].to_list()
    if long_integers and all(
        int(digits) == float(digits) and (digits[16:] or digits[-1] == "0") for digits in long_integers
    ):
        cells = cells.replace({digits: f"{float(digits):.14E}" for digits in long_integers})
    # 1904-01-01 is the epoch of the 1904 date system, but an ordinary date in a column with other dates.
    if cells.str.contains(_MAC_EPOCH_PATTERN).sum() == cells.str.contains(r"^\d{4}-\d\d-\d\d ").sum():
        cells = cells.str.replace(_MAC_EPOCH_PATTERN, "$1")
    return cells.str.replace(_EXCEL_EPOCH_PATTERN, "$1")


def _build_sheet_grid(cells: pl.DataFrame) -> CellGrid:
    sample_rows = [[(cell or "").strip() for cell in row] for row in cells.head(SAMPLE_ROWS).rows()]
    return CellGrid(
        sample_rows,
        lambda first_row, width: iter(
            [clean_cells(_resize_columns(cells[first_row:], width), unescape_formulas=False)]
        ),
    )


def _convert_batch(batch: pl.DataFrame, width: int) -> pl.DataFrame:
    """Return a typed `batch` as `width` clean text columns. Formatted numbers need no cleaning."""
    is_plain_number = [dtype.is_integer() or dtype.is_float() for dtype in batch.dtypes]
    # One query for all numeric columns, of which a feature matrix has thousands.
    batch = batch.with_columns(
        cs.integer().cast(pl.String), cs.float().fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    )
    columns = [
        column if is_converted else clean_column(_convert_to_text(column), unescape_formulas=False)
        for column, is_converted in zip(batch, is_plain_number, strict=True)
    ]
    return _resize_columns(pl.DataFrame(columns), width)


def _resize_columns(cells: pl.DataFrame, width: int) -> pl.DataFrame:
    """Pad or truncate `cells` to `width` columns named by index."""
    columns = cells.get_columns()[:width]
    columns += [pl.repeat(None, len(cells), dtype=pl.String, eager=True)] * (width - len(columns))
    return pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])


def is_parquet(path: Path) -> bool:
    """Return whether `path` is a Parquet file, or a directory of part files or `name=value` partitions."""
    if path.suffix.lower() == ".parquet":
        return True
    if not path.is_dir():
        return False
    visible_paths = list(path.glob("[!._]*"))
    is_partitioned = all("=" in child.name and child.is_dir() for child in visible_paths)
    return (is_partitioned or (path / "_SUCCESS").exists()) and any(_find_part_files(path))


def _find_part_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("[!._]*.parquet") if path.is_file())


def _scan_parquet(path: Path) -> pl.LazyFrame:
    """Scan a Parquet file, archive member or directory. A directory's partitions become text columns."""
    if find_parent_archive(path):
        return pl.scan_parquet(io.BytesIO(_read_whole_file(path)))
    # An absolute path cannot be taken for a URL.
    path = path.resolve(strict=True)
    if not path.is_dir():
        return pl.scan_parquet(path, glob=False)
    if not (part_paths := _find_part_files(path)):
        raise InputError("this directory has no Parquet files.")
    if not (partition_names := _get_partition_names(part_paths[0].parent.relative_to(path))):
        return pl.scan_parquet(part_paths, glob=False)
    # polars also parses the directories above `path`. Text keeps the leading zeros of ids.
    outer_names = [name for name in _get_partition_names(path) if name not in partition_names]
    schema = dict.fromkeys(outer_names + partition_names, pl.String)
    return pl.scan_parquet(part_paths, glob=False, hive_partitioning=True, hive_schema=schema).drop(outer_names)


def _get_partition_names(directory: Path) -> list[str]:
    return [part.partition("=")[0] for part in directory.parts if part.count("=") == 1]


def read_parquet_grid(path: Path) -> CellGrid:
    """Open a Parquet file or directory as a `CellGrid` that reads its batches lazily."""
    # polars otherwise panics at a zone such as +05:30. Times are stored as UTC in any case.
    os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
    with _wrap_format_errors("Parquet file"):
        scan = _scan_parquet(path)
        names = scan.collect_schema().names()
        row_count = scan.select(pl.len()).collect().item()

    def iter_batches(first_row: int, width: int) -> Iterator[pl.DataFrame]:
        for start in range(0, row_count, _BATCH_ROWS):
            with _wrap_format_errors("Parquet file"):
                batch = scan.slice(start, _BATCH_ROWS).collect()
                _check_text_length(batch)
                yield _convert_batch(batch, width)

    return CellGrid([], iter_batches, row_count // _BATCH_ROWS + 1, column_names=names, count_rows=lambda _: row_count)


def _check_text_length(batch: pl.DataFrame) -> None:
    """Enforce the row length limit on each text cell, before any cell is copied."""
    for column in batch.select(pl.col(pl.String)):
        if (column.str.len_bytes() > limits.LINE_LENGTH.maximum).any():
            limits.LINE_LENGTH.check_count(column.str.len_chars().top_k(1).item())


def build_frame_grid(frame: pl.DataFrame) -> CellGrid:
    def iter_batches(first_row: int, width: int) -> Iterator[pl.DataFrame]:
        for batch in frame.iter_slices(_BATCH_ROWS):
            yield _convert_batch(batch, width)

    return CellGrid([], iter_batches, len(frame) // _BATCH_ROWS + 1, column_names=frame.columns)


def _convert_to_text(column: pl.Series) -> pl.Series:
    """Convert a column of any type to text: durations as seconds, datetimes in UTC, 12.0 as 12."""
    if column.dtype == pl.Duration:
        column = column.dt.total_milliseconds() / 1000
    if column.dtype == pl.Datetime:
        utc = column.dt.epoch("ms").cast(pl.Datetime("ms"))
        return utc.cast(pl.String).str.strip_suffix(".000")
    if column.dtype == pl.Binary:
        return _decode_binary_column(column)
    if column.dtype == pl.Decimal:
        return column.cast(pl.String).str.replace(r"(\.\d*[1-9])0+$|\.0+$", "$1")
    if column.dtype.is_nested():
        return pl.Series(column.name, map(str, column.to_list()))
    text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _decode_binary_column(column: pl.Series) -> pl.Series:
    """Decode bytes as UTF-8, as older Parquet writers store text that way; fall back to hex."""
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        return column.bin.encode("hex")
