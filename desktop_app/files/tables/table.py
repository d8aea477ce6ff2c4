"""`Table` and `open_table`: any tabular source as batches of named, trimmed text columns."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

import polars as pl

from desktop_app.files.archives import is_archive, list_members
from desktop_app.files.column_names import is_role_name
from desktop_app.files.format_detection import WORKBOOK_SUFFIXES, detect_format
from desktop_app.files.import_options import ALL_SHEETS, SEPARATORS, ImportOptions
from desktop_app.files.import_report import SkippedRows
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables import adjacency
from desktop_app.files.tables.delimited import read_csv_grid
from desktop_app.files.tables.grid import SAMPLE_ROWS, CellGrid
from desktop_app.files.tables.header import TableLayout, detect_table_layout
from desktop_app.files.tables.typed import build_frame_grid, is_parquet, read_parquet_grid, read_workbook_grids
from desktop_app.model.core import limits
from desktop_app.model.core.errors import AmbiguousInputError, InputError
from desktop_app.model.core.progress import track_progress

Batches = Iterator[pl.DataFrame]
ROW_NUMBER = "\0row"
_TOTALS_PATTERN = r"(?i)(grand |sub)?(totals?|totais|sum|soma|summe|gesamt)\b.{0,20}"
_TRAILER_MARKERS = ("TRL", "TLR", "TRAILER", "Trailer", "FTR", "FOOTER", "EOF")


@dataclass(frozen=True, eq=False)
class Table:
    """A grid and its detected layout, read without title, blank, comment or totals rows.

    If `endpoint_columns` is set and its second column holds lists of ids, each item gets its own row.
    """

    path: PurePath
    grid: CellGrid
    layout: TableLayout
    endpoint_columns: tuple[str, str] | None = None
    is_adjacency_list: bool = False

    @property
    def columns(self) -> list[str]:
        return self.layout.column_names

    @cached_property
    def first_batch(self) -> pl.DataFrame:
        """The first batch, for previews and column role detection."""
        return self._split_target_lists(self._first_unsplit_batch)

    @property
    def assumptions(self) -> list[str]:
        """Messages about a detected structure that the user should check."""
        if self.is_adjacency_list:
            return [f"{self.path.name} is read as an adjacency list: each row is a member and its neighbours."]
        if self.endpoint_columns and self._list_separator:
            return [f"“{self._list_separator}” separates several members in “{self.endpoint_columns[1]}”."]
        return []

    @cached_property
    def _list_separator(self) -> str:
        if self.endpoint_columns is None:
            return ""
        return adjacency.detect_list_separator(*(self._first_unsplit_batch[name] for name in self.endpoint_columns))

    def _split_target_lists(self, batch: pl.DataFrame) -> pl.DataFrame:
        if self.endpoint_columns and self._list_separator:
            return adjacency.split_lists(batch, self.endpoint_columns[1], self._list_separator)
        return batch

    @cached_property
    def _first_unsplit_batch(self) -> pl.DataFrame:
        with wrap_read_errors(self.path):
            return next(self._iter_clean_batches(SkippedRows()), self._empty_batch)

    @property
    def _empty_batch(self) -> pl.DataFrame:
        return pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String) | {ROW_NUMBER: pl.UInt32})

    def iter_batches(self, skipped: SkippedRows) -> Iterator[pl.DataFrame]:
        """Yield the rows in batches, reporting progress and recording dropped rows in `skipped`.

        Empty cells are null. The `ROW_NUMBER` column holds 1-based row numbers, as in a
        spreadsheet. Raise `InputError` if the table exceeds its row limit.
        """
        return self._read_batches(skipped, _get_record_limit())

    def _read_batches(self, skipped: SkippedRows, limit: limits.Limit) -> Iterator[pl.DataFrame]:
        skipped.add_rows("title above the table", pl.Series(self.layout.title_rows))
        self.check_row_count(limit)
        row_count = 0
        batches = map(self._split_target_lists, self._iter_clean_batches(skipped, _prefetch_batches))
        for batch in track_progress(batches, f"Reading {self.path.name}", self.grid.batch_count):
            row_count += len(batch)
            limit.check_count(row_count)
            yield batch

    def check_row_count(self, limit: limits.Limit, rows_per_item: int = 1) -> None:
        """Raise InputError, before any row is parsed, if the table is clearly above `limit`.

        The estimate includes titles and comments, so a table within 1% of `limit` passes.
        """
        max_count = rows_per_item * (limit.maximum + limit.maximum // 100) + SAMPLE_ROWS
        if (row_count := self.grid.count_rows(max_count)) > max_count:
            limit.check_count((row_count - self.layout.first_row) // rows_per_item)

    def read_all_rows(self, skipped: SkippedRows) -> pl.DataFrame:
        """Read all rows into memory. There may be at most as many as the node limit."""
        return pl.concat([self._empty_batch, *self._read_batches(skipped, limits.NODES)], rechunk=True)

    def _iter_clean_batches(
        self, skipped: SkippedRows, wrap_iterator: Callable[[Batches], Batches] = iter
    ) -> Iterator[pl.DataFrame]:
        """Yield non-empty batches of data rows.

        A batch that may end in a totals row is held until it is known whether more rows follow.
        `wrap_iterator` is applied to the grid's batches, for prefetching.
        """
        layout = self.layout
        pending_batch = None
        skipped_surplus = 0
        next_row_number = layout.first_row + 1
        width = layout.first_column + len(layout.column_names)
        for cells in wrap_iterator(self.grid.iter_batches(layout.first_row, width + 1)):
            batch = cells.with_row_index(ROW_NUMBER, next_row_number)
            next_row_number += len(batch)
            batch = self._apply_column_names(self._drop_non_data_rows(batch, skipped), width)
            skipped_surplus += len(cells) - 2 * len(batch)
            limits.SKIPPED_ROWS.check_count(skipped_surplus)
            if len(batch):
                if pending_batch is not None:
                    yield pending_batch
                pending_batch = batch if _describe_last_row(batch) else None
                if pending_batch is None:
                    yield batch
        if pending_batch is not None:
            skipped.add_rows(_describe_last_row(pending_batch), pending_batch[ROW_NUMBER][-1:])
            yield pending_batch[:-1]

    def _drop_non_data_rows(self, batch: pl.DataFrame, skipped: SkippedRows) -> pl.DataFrame:
        """Drop blank rows, comments and repeated headers from `batch`, recording them in `skipped`."""
        layout = self.layout
        if layout.type_rows:
            batch = skipped.drop_rows(batch, pl.col(ROW_NUMBER).is_in(layout.type_rows), "column types", ROW_NUMBER)
        first_cells = batch[str(layout.first_column)]
        # The range comparison finds code fences faster than `str.starts_with`.
        may_be_non_data = (first_cells == layout.column_names[0]) | ((first_cells >= "```") & (first_cells < "``a"))
        if not (layout.has_comments or layout.first_column or first_cells.has_nulls() or may_be_non_data.any()):
            return batch
        conditions = {"blank": pl.all_horizontal(pl.exclude(ROW_NUMBER).is_null())}
        conditions["comment"] = pl.col("0").str.starts_with("```")
        if layout.has_comments:
            conditions["comment"] |= pl.col("0").str.contains("^[#%]")
        if layout.has_header and len(layout.column_names) > 1:
            indexed_names = enumerate(layout.column_names[:3], layout.first_column)
            conditions["repeated header"] = pl.all_horizontal(
                pl.col(str(column_index)) == name for column_index, name in indexed_names
            )
        for reason, condition in conditions.items():
            batch = skipped.drop_rows(batch, condition, reason, ROW_NUMBER)
        return batch

    def _apply_column_names(self, batch: pl.DataFrame, width: int) -> pl.DataFrame:
        """Select and name the table's columns; raise `InputError` for a value outside them."""
        first_column = self.layout.first_column
        for outside_index in [*range(first_column), width]:
            if batch[str(outside_index)].null_count() < len(batch):
                row_number, cell = batch.drop_nulls(str(outside_index)).select(ROW_NUMBER, str(outside_index)).row(0)
                raise InputError(
                    f"row {row_number}: “{cell[:40]}” lies outside the table's {len(self.columns)} "
                    "columns. Does a cell hold the separator without quotation marks?"
                )
        names = enumerate(self.columns, first_column)
        return pl.DataFrame(
            [*(batch[str(column_index)].alias(name) for column_index, name in names), batch[ROW_NUMBER]]
        )


def _describe_last_row(batch: pl.DataFrame) -> str:
    """Return "trailer record" or "totals" if the last row of `batch` looks like one, otherwise "".

    A totals row has a word such as "Total" and no other text.
    """
    first_value, *other_values = [cell for cell in batch.row(-1)[:-1] if cell] or [""]
    is_trailer = first_value in _TRAILER_MARKERS
    is_total = re.fullmatch(_TOTALS_PATTERN, first_value) and not re.search(r"[^\W\d_]{3}", " ".join(other_values))
    if not (is_total or is_trailer) or len(batch) == 1:
        return ""
    if any((column[:-1] == first_value).any() for column in batch.drop(ROW_NUMBER)):
        return ""
    return "trailer record" if is_trailer else "totals"


def _prefetch_batches(batches: Batches) -> Batches:
    """Yield `batches`, computing the next on a worker thread."""
    with ThreadPoolExecutor(1, "reading") as executor:
        next_future = executor.submit(next, batches, None)
        while (batch := next_future.result()) is not None:
            next_future = executor.submit(next, batches, None)
            yield batch


def _get_record_limit() -> limits.Limit:
    """Return the row limit of a table that can hold either call records or edges."""
    calls, edges = limits.CALLS, limits.EDGES
    return replace(calls, unit=f"{calls.unit}, or {edges.maximum:,} {edges.unit}")


def get_source_name(source: object, default: str = "network") -> PurePath:
    """Return the name of `source` for messages: its path, or `default` for an in-memory object."""
    return source if isinstance(source, Path) else PurePath(default)


def _build_table_from_schema(path: PurePath, grid: CellGrid) -> Table:
    return Table(path, grid, TableLayout(grid.column_names or [], 0, 0, True, False, []))


def open_table(source: Path | pl.DataFrame, options: ImportOptions, is_node_table: bool = False) -> Table:
    """Open a delimited text file, workbook, Parquet file or data frame as a `Table`.

    `is_node_table` selects the row limit and header rules of a table with one row per node; the
    `header`, `sheet` and `separator` options are then ignored.
    """
    table = _open_source(source, options, is_node_table)
    if is_node_table:
        return table
    return replace(table, endpoint_columns=adjacency.find_endpoint_columns(table.columns, options))


def _open_source(source: Path | pl.DataFrame, options: ImportOptions, is_node_table: bool) -> Table:
    """Dispatch on the format of `source`. A zip archive with one file stands for that file."""
    if isinstance(source, pl.DataFrame):
        return _build_table_from_schema(PurePath("members" if is_node_table else "network"), build_frame_grid(source))

    def detect_layout(grid: CellGrid) -> TableLayout:
        header_option = "auto" if is_node_table else options.header
        return detect_table_layout(grid.sample_rows, header_option, min_width=1 if is_node_table else 2)

    with wrap_read_errors(source):
        if is_archive(source) and len(member_paths := list_members(source)) == 1:
            source = member_paths[0]
        suffix = detect_format(source)
        if is_parquet(source):
            return _build_table_from_schema(source, read_parquet_grid(source))
        if suffix in WORKBOOK_SUFFIXES:
            # `sheet` may have selected this file among those of an archive.
            sheet = "" if is_node_table or options.sheet.endswith(source.name) else options.sheet
            return _open_workbook_table(source, sheet, detect_layout, is_node_table)
        separator = "" if is_node_table else SEPARATORS.get(options.separator.lower(), options.separator)
        grid = read_csv_grid(source, separator, not is_node_table or suffix != ".csv", options.encoding)
        has_columns = is_node_table or options.source not in ("", "source") or options.header == "yes"
        if not has_columns and adjacency.is_adjacency_list(grid):
            grid = adjacency.read_adjacency_grid(source, grid, options.encoding)
            return replace(_build_table_from_schema(source, grid), is_adjacency_list=True)
        return Table(source, grid, detect_layout(grid))


def _open_workbook_table(
    path: Path, sheet: str, detect_layout: Callable[[CellGrid], TableLayout], is_node_table: bool
) -> Table:
    """Open the first sheet with a suitable header, or else the first non-empty sheet.

    Sheets with the same header are concatenated. For edges, that raises `AmbiguousInputError` unless
    `sheet` is `ALL_SHEETS`.
    """
    grids = dict(read_workbook_grids(path, "" if sheet == ALL_SHEETS else sheet))
    if not grids:
        raise InputError("there are no rows.")
    # A sheet that is named like `ALL_SHEETS` takes precedence over the keyword.
    grids = {sheet: grids[sheet]} if sheet in grids else grids

    def score_sheet(grid: CellGrid) -> float:
        has_source = _has_role_name(grid, "source")
        return _has_role_name(grid, "id") - has_source / 2 if is_node_table else has_source

    best_grid = max(grids.values(), key=score_sheet)
    layout = detect_layout(best_grid)
    header = best_grid.sample_rows[layout.first_row - 1] if layout.has_header else None
    matching_grids = {name: grid for name, grid in grids.items() if header in grid.sample_rows}
    if len(matching_grids) < 2:
        return Table(path, best_grid, layout)
    if not is_node_table and sheet != ALL_SHEETS:
        question = f"the sheets {', '.join(matching_grids)} have the same columns."
        raise AmbiguousInputError(
            question, "sheet", {ALL_SHEETS: "All of them"} | {name: name for name in list(matching_grids)[:5]}
        )

    def iter_batches(_: int, width: int) -> Iterator[pl.DataFrame]:
        for grid in matching_grids.values():
            yield from grid.iter_batches(grid.sample_rows.index(header or []) + 1, width)

    return Table(path, CellGrid(best_grid.sample_rows, iter_batches, len(matching_grids)), layout)


def _has_role_name(grid: CellGrid, role: str) -> bool:
    """Return whether a cell near the top left of `grid` is a conventional name for `role`."""
    return any(is_role_name(cell, [role]) for row in grid.sample_rows[:10] for cell in row[:20])
