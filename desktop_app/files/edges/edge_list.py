"""Reading of one edge list table, and the row helpers shared with the call record reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import ImportReport, SkippedRows
from desktop_app.files.parsing.column_types import has_integer_ids
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.parsing.numbers import detect_decimal_mark, parse_numbers, require_valid_cells, validate_weights
from desktop_app.files.roles.edge_columns import sample_endpoint_ids
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import FloatArray, IndexArray

MISSING_ID_MARKERS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
_FOOTNOTE_PATTERN = r"(?i)[:\n(\[]|\s.*\s|\d (rows?|records?)|^total"


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """Edges as read, before duplicates are merged: node indices and an optional weight per row."""

    sources: IndexArray
    targets: IndexArray
    weights: FloatArray | None
    is_directed: bool = False


def iter_complete_rows(
    table: Table, roles: dict[str, str], report: ImportReport, missing_markers: Sequence[str] = ()
) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """Yield, for each batch, the rows that have both endpoints and the ids of those with only one.

    An endpoint in `missing_markers` counts as empty.
    """
    endpoint_columns = [roles["source"], roles["target"]]
    for batch in table.iter_batches(report.rows_skipped):
        report.rows_read += len(batch)
        if missing_markers:
            for column in batch[endpoint_columns]:
                if (is_marker := column.is_in(missing_markers).fill_null(False)).any():
                    batch = batch.with_columns(column.set(is_marker, None))
        unpaired_ids = pl.Series(dtype=pl.String)
        if any(batch[column].has_nulls() for column in endpoint_columns):
            is_incomplete = batch[endpoint_columns[0]].is_null() | batch[endpoint_columns[1]].is_null()
            unpaired_ids = batch.filter(is_incomplete).select(pl.coalesce(endpoint_columns)).to_series().drop_nulls()
            # In an adjacency list, such a row is a node without neighbours.
            skipped = SkippedRows() if table.is_adjacency_list else report.rows_skipped
            batch = skipped.drop_rows(batch, pl.lit(is_incomplete), "an id is missing", ROW_NUMBER)
        yield batch, unpaired_ids


def encode_endpoints(batch: pl.DataFrame, roles: dict[str, str], id_encoder: IdEncoder) -> list[IndexArray]:
    """Return the source and target node indices of `batch`; reject an id with a line break."""
    endpoints = batch[roles["source"]], batch[roles["target"]]
    node_indices = id_encoder.encode_ids(*endpoints)
    if id_encoder.new_ids.str.contains("\n", literal=True).any():
        for column in endpoints:
            is_single_line = ~column.str.contains("\n", literal=True)
            require_valid_cells(is_single_line, column, batch[ROW_NUMBER], "an id; a quotation mark may be left open")
    return node_indices


def iter_column_batches(table: Table, column: str) -> Iterator[pl.Series]:
    """Yield the cached first batch of `column`, then every batch if the file may have more."""
    yield table.first_batch[column]
    if table.grid.batch_count > 1 or table.path.suffix == ".gz":
        yield from (batch[column] for batch in table.iter_batches(SkippedRows()))


class NumberParser:
    """A parser for one numeric column, which detects the decimal mark when a cell first has one."""

    def __init__(self, table: Table, column: str, options: ImportOptions) -> None:
        self._table = table
        self._column = column
        self._decimal_option = options.decimal
        self._decimal_mark = ""

    def __call__(self, cells: pl.Series) -> pl.Series:
        """Return `cells` as Float64, with null for an empty or invalid cell."""
        integers = cells.cast(pl.Int64, strict=False)
        if integers.null_count() == cells.null_count():
            return integers.cast(pl.Float64)
        if not self._decimal_mark and cells.str.contains("[.,]").any():
            all_batches = chain([cells[:1_000]], iter_column_batches(self._table, self._column))
            self._decimal_mark = detect_decimal_mark(all_batches, self._decimal_option, self._table.grid.separator)
        return parse_numbers(cells, self._decimal_mark or ".")


def read_edge_rows(
    table: Table, roles: dict[str, str], options: ImportOptions, id_encoder: IdEncoder, report: ImportReport
) -> EdgeRows:
    """Read an edge list, adding its ids to `id_encoder`.

    An id alone on a row becomes a node without an edge. If the weights are a mix of 0 and 1, the
    rows with 0 are dropped. Among integer ids, a marker such as NA is a missing id.
    """
    table.check_row_count(limits.EDGES, rows_per_item=2)
    weight_column = roles.get("weight")
    number_parser = NumberParser(table, weight_column, options) if weight_column else None
    parts: list[tuple[IndexArray, IndexArray, FloatArray]] = [
        (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    ]
    missing_markers = MISSING_ID_MARKERS if has_integer_ids(sample_endpoint_ids(table, roles)) else ()
    for batch, unpaired_ids in iter_complete_rows(table, roles, report, missing_markers):
        limits.EDGES.check_count(report.rows_read // 2)
        sources, targets = encode_endpoints(batch, roles, id_encoder)
        id_encoder.encode_ids(unpaired_ids.filter(~unpaired_ids.str.contains(_FOOTNOTE_PATTERN)))
        weights: FloatArray = np.empty(0)
        if weight_column and number_parser:
            weights = validate_weights(number_parser(batch[weight_column]), batch[weight_column], batch[ROW_NUMBER])
        parts.append((sources, targets, weights))
    sources, targets, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not weight_column:
        return EdgeRows(sources, targets, None)
    if ((weights == 0) | (weights == 1)).all() and weights.any() and not weights.all():
        report.assumptions.append(f"Rows with 0 for “{weight_column}” make no tie.")
        return EdgeRows(sources[weights == 1], targets[weights == 1], weights[weights == 1])
    return EdgeRows(sources, targets, weights)
