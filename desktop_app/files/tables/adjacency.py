"""Tables with several targets per row: ragged adjacency lists, and lists of targets in one cell."""

import csv
import re
from collections.abc import Iterator
from itertools import batched, chain, islice, takewhile
from pathlib import Path

import polars as pl

from desktop_app.files.column_names import find_column_by_name, is_role_name
from desktop_app.files.import_options import NO_COLUMN, ImportOptions
from desktop_app.files.streams import iter_markup_lines
from desktop_app.files.tables.grid import CellGrid, clean_cells
from desktop_app.files.tables.header import is_comment

_BATCH_EDGES = 500_000
# An edge list with an optional weight is ragged too, but has at most three cells in a row.
_MIN_LONGEST_ROW = 4
_MAX_EDGE_LIST_WIDTHS = 3
_MEASUREMENT_PATTERN = re.compile(r"[-+]?\d*[.,]0*[1-9]\d*|-\d+|.*\d[:/]\d.*|\d{4}-\d\d-\d\d.*")
# The share of a list's items that must occur as ids elsewhere. Commas and spaces also occur within names.
_MIN_KNOWN_SHARE = {"|": 0.2, ";": 0.2, ",": 0.8, " ": 0.8}
_TITLE_PATTERN = re.compile("[ =]")
_SAMPLE_LISTS = 1_000


def is_adjacency_list(grid: CellGrid) -> bool:
    """Return whether each sample row of `grid` is a node followed by any number of its neighbours.

    The rows must be ragged and without gaps, start with distinct ids, and hold no measurements; and
    the cells after the second must often be ids from the first two columns.
    """
    rows = [row for row in grid.sample_rows if any(row) and not is_comment(row)]
    neighbourhoods = [[cell for cell in row if cell] for row in rows]
    widths = list(map(len, neighbourhoods))
    # The first and last rows may be a title and a totals row.
    if len(rows) < 3 or max(widths) < _MIN_LONGEST_ROW or len(set(widths[1:-1])) < 2:
        return False
    used_indices = sorted({index for row in rows for index, cell in enumerate(row) if cell})
    if any(
        row[used_indices[width - 1]] != cells[-1]
        for row, cells, width in zip(rows, neighbourhoods, widths, strict=True)
    ):
        return False
    if len({cells[0] for cells in neighbourhoods}) < len(rows) or any(
        sum(map(is_role_name, row[:20])) > 1 for row in rows[:5]
    ):
        return False
    # In a survey's `id,Friend1,Friend2`, the first row is a header and no neighbourhood.
    if is_role_name(neighbourhoods[0][0]) and set(neighbourhoods[0]).isdisjoint(chain(*neighbourhoods[1:])):
        return False
    later_cells = [cell for cells in neighbourhoods for cell in cells[2:]]
    if any(map(_MEASUREMENT_PATTERN.fullmatch, later_cells)):
        return False
    known_ids = {cell for cells in neighbourhoods for cell in cells[:2]}
    # No edge list has so many row lengths, and the sample of a large graph has few of its ids.
    return len(set(widths)) > _MAX_EDGE_LIST_WIDTHS or 2 * sum(cell in known_ids for cell in later_cells) >= len(
        later_cells
    )


def _count_title_rows(sample_rows: list[list[str]]) -> int:
    """Count the leading rows of at most one cell that, unlike the ids below, has a space or "="."""
    leading_rows = list(takewhile(lambda row: sum(map(bool, row)) < 2, sample_rows))
    if any(_TITLE_PATTERN.search(cell) for row in sample_rows[len(leading_rows) :] for cell in row):
        return 0
    return max((number for number, row in enumerate(leading_rows, 1) if _TITLE_PATTERN.search("".join(row))), default=0)


def read_adjacency_grid(path: Path, grid: CellGrid, encoding: str) -> CellGrid:
    """Reopen `grid`, an adjacency list, as source and target. A node without neighbours has a null target."""
    separator = grid.separator

    def iter_edges() -> Iterator[tuple[str, str | None]]:
        lines: Iterator[str] = islice(iter_markup_lines(path, encoding), _count_title_rows(grid.sample_rows), None)
        if separator == " ":
            lines = (line.replace("\t", " ") for line in lines)
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            if (cells := [cell for cell in map(str.strip, row) if cell]) and not is_comment(cells):
                source = cells[0].removesuffix(":")
                yield from ((source, target) for target in cells[1:]) if cells[1:] else [(source, None)]

    def iter_batches(first_row: int, width: int) -> Iterator[pl.DataFrame]:
        for edges in batched(iter_edges(), _BATCH_EDGES, strict=False):
            cells = clean_cells(pl.DataFrame(edges, {"0": pl.String, "1": pl.String}, orient="row"))
            yield cells.with_columns(pl.lit(None, pl.String).alias(str(index)) for index in range(2, width))

    return CellGrid([], iter_batches, separator=separator, column_names=["source", "target"])


def find_endpoint_columns(column_names: list[str], options: ImportOptions) -> tuple[str, str] | None:
    """Return the source and target columns as far as `options`, their names or a width of two show them.

    Return None if there is a weight column: a weight belongs to one edge, so its target is no list.
    """
    if options.weight != NO_COLUMN and (options.weight or find_column_by_name("weight", column_names)):
        return None
    source, target = (
        getattr(options, role) or find_column_by_name(role, column_names) for role in ("source", "target")
    )
    if source in column_names and target in column_names and source != target:
        return source, target
    return (column_names[0], column_names[1]) if len(column_names) == 2 else None


def detect_list_separator(sources: pl.Series, targets: pl.Series) -> str:
    """Return the character that separates several ids in cells of `targets`, or "" if there is none.

    No source may contain the character, and enough of the items must occur as whole ids. A cell with an
    empty item, such as "0;", is no evidence of a list.
    """
    if not targets.str.contains_any(list(_MIN_KNOWN_SHARE)).any():
        return ""
    for separator, min_share in _MIN_KNOWN_SHARE.items():
        lists = targets.filter(targets.str.contains(separator, literal=True))[:_SAMPLE_LISTS]
        lists = lists.filter(~lists.str.split(separator).list.contains(""))
        if len(lists) and not sources.str.contains(separator, literal=True).any():
            items = split_lists(lists.to_frame("item"), "item", separator)["item"].drop_nulls().unique()
            known_count = items.is_in(pl.concat([sources, targets]).implode()).sum()
            if len(items) and known_count >= min_share * len(items):
                return separator
    return ""


def split_lists(batch: pl.DataFrame, column_name: str, separator: str) -> pl.DataFrame:
    """Return `batch` with one row for each item in `column_name`, without a list's brackets and quotes."""
    items = pl.col(column_name).str.replace(r"^\[(.*)\]$", "$1").str.strip_chars(f" {separator}").str.split(separator)
    item = pl.col(column_name).str.strip_chars().str.replace(r"""^'(.*)'$|^"(.*)"$""", "$1$2").replace("", None)
    return batch.with_columns(items).explode(column_name).with_columns(item)
