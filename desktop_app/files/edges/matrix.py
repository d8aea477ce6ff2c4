"""Detection and reading of adjacency and incidence matrices stored as tables."""

import numpy as np
import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.files.edges.edge_list import EdgeRows
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import ImportReport, SkippedRows
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.parsing.numbers import detect_decimal_mark, parse_numbers, parse_weights, replace_missing
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder

_DATE_OR_TIME_PATTERN = r"\d:\d\d|\d[-/]\d\d?[-/]\d"
_SAMPLE_SIZE = 100
_MIN_ZERO_SHARE = 0.25
_SHAPE_MISMATCH = "this looks like a matrix, but its rows do not match its columns."


def _has_row_names(table: Table) -> bool:
    """Return whether the first column holds row names.

    It does if the majority of its cells are column names, or if it is text under an empty header
    and is followed by numeric columns.
    """
    names = table.columns
    first_batch = table.first_batch
    if not table.layout.has_header:
        return False
    shared_count = first_batch[:, 0].str.to_lowercase().is_in([name.lower() for name in names[1:]]).sum()
    if 2 * shared_count > len(first_batch):
        return True
    if names[0] != "column 1" or any(is_role_name(name, ["source"]) for name in names):
        return False
    is_text = [parse_numbers(replace_missing(column).drop_nulls(), ".").has_nulls() for column in first_batch[:, :3]]
    return is_text == [True, False, False]


def is_incidence_matrix(table: Table) -> bool:
    """Return whether `table` is a sparse, non-square numeric matrix whose rows and columns name different nodes."""
    names = table.columns[1:]
    cells = table.first_batch
    if table.columns[0] != "column 1" or len(names) < 3 or len(cells) == len(names) or not _has_row_names(table):
        return False
    row_names = cells[:, 0].str.to_lowercase()
    if 2 * row_names.is_in([name.lower() for name in names]).sum() >= min(len(cells), len(names)):
        return False
    sample = pl.concat([cells[name][:_SAMPLE_SIZE].alias("cell") for name in names[:_SAMPLE_SIZE]])
    numbers = parse_numbers(replace_missing(sample).fill_null("0"), ".")
    is_sparse = (numbers == 0).sum() >= _MIN_ZERO_SHARE * len(numbers)
    return (
        is_sparse
        and (numbers >= 0).fill_null(False).all()
        and row_names.is_unique().all()
        and not row_names.has_nulls()
    )


def is_matrix(table: Table, options: ImportOptions) -> bool:
    """Return whether `table` is an adjacency or incidence matrix rather than an edge list."""
    names = table.columns
    first_batch = table.first_batch
    if options.source or len(names) < 3 or not len(first_batch):
        return False
    if any(column.str.contains(_DATE_OR_TIME_PATTERN).any() for column in first_batch[:20, 1 : min(len(names), 50)]):
        return False
    if _has_row_names(table):
        return len(first_batch) >= min(len(names) - 2, 50) or table.grid.batch_count > 1 or is_incidence_matrix(table)
    if len(first_batch) != len(names) or any(is_role_name(name, ["source"]) for name in names):
        return False
    diagonal = [first_batch[index, index] for index in range(len(names))]
    return all(cell in (None, "0", "0.0", "NA") for cell in diagonal) or (
        len(names) > 4 and parse_numbers(first_batch[:, 0], ".").null_count() == 0
    )


def _match_column_ids(column_names: list[str], row_ids: pl.Series) -> pl.Series:
    """Return the row id that each of `column_names` denotes, ignoring case; all must match."""
    row_names = row_ids.fill_null("").to_list()
    id_by_name = {row.lower(): row for row in row_names} | {row: row for row in row_names}
    ids = [id_by_name.get(name) or id_by_name.get(name.lower(), name) for name in column_names]
    if unmatched_ids := sorted(set(ids) ^ set(row_names)):
        raise InputError(
            f"this looks like a matrix, but “{unmatched_ids[0]}” does not name both a row and a column. "
            f"If it lists ties, name their columns with {make_option_placeholder('source')} and "
            f"{make_option_placeholder('target')}."
        )
    return pl.Series(ids)


def _check_matrix_size(table: Table) -> None:
    """Enforce the limits in a streaming pass, before all cells are held in memory."""
    column_count = len(table.columns)
    limits.NODES.check_count(column_count - 1)
    can_exceed_edge_limit = column_count * (column_count - 1) // 2 > limits.EDGES.maximum
    if not can_exceed_edge_limit and table.grid.count_rows(column_count) <= column_count + 1:
        return
    value_columns = table.columns[1:] if _has_row_names(table) else table.columns
    row_count = nonzero_count = 0
    for batch in table.iter_batches(SkippedRows()):
        row_count += len(batch)
        if row_count > 2 * column_count:
            raise InputError(_SHAPE_MISMATCH)
        if can_exceed_edge_limit:
            cells = pl.concat([batch[name].alias("cell") for name in value_columns], rechunk=True)
            nonzero_count += int(cells.str.contains("[1-9]").sum())
            # Lower bound on the edge count: exclude the diagonal, and count symmetric entries once.
            limits.EDGES.check_count((nonzero_count - row_count) // 2)


def read_matrix(table: Table, options: ImportOptions, id_encoder: IdEncoder, report: ImportReport) -> EdgeRows:
    """Return the edges (row to column) of a matrix. Empty, NA and 0 cells are no edge."""
    if is_two_mode := is_incidence_matrix(table):
        limits.NODES.check_count(len(table.columns) - 1)
    else:
        _check_matrix_size(table)
    cells = table.read_all_rows(report.rows_skipped)
    names = table.columns
    if _has_row_names(table):
        row_ids = cells[:, 0]
        names = names[1:]
        column_ids = pl.Series(names) if is_two_mode else _match_column_ids(names, row_ids)
    else:
        serial_ids = [str(index + 1) for index in range(len(names))]
        row_ids = column_ids = pl.Series(names if table.layout.has_header else serial_ids)
    if len(row_ids) != len(cells):
        raise InputError(_SHAPE_MISMATCH)
    if is_two_mode:
        if shared_ids := sorted(set(row_ids) & set(column_ids)):
            raise InputError(
                f"this looks like an incidence matrix, but “{shared_ids[0]}” names both a row and a column."
            )
        report.assumptions.append(
            f"{table.path.name} is read as a two-mode network, which ties its {len(row_ids):,} rows (“mode” 1) to its "
            f"{len(column_ids):,} columns (“mode” 2)."
        )
    (column_nodes,) = id_encoder.encode_ids(column_ids)
    (row_nodes,) = id_encoder.encode_ids(row_ids)
    flat_cells = pl.concat([cells[name].alias("of the matrix") for name in names], rechunk=True)
    nonzero_indices = (flat_cells != "0").arg_true()
    values = replace_missing(flat_cells.gather(nonzero_indices))
    column_indices, row_indices = np.divmod(nonzero_indices.filter(values.is_not_null()).to_numpy(), len(cells))
    values = values.drop_nulls()
    decimal_mark = detect_decimal_mark([values], options.decimal, table.grid.separator)
    weights = parse_weights(values, cells[ROW_NUMBER].gather(row_indices), decimal_mark)
    report.rows_read = len(cells)
    if is_two_mode:
        limits.EDGES.check_count(len(weights))
    return build_matrix_edges(row_nodes[row_indices], column_nodes[column_indices], weights)


def build_matrix_edges(rows: IndexArray, columns: IndexArray, weights: FloatArray) -> EdgeRows:
    """Return the non-zero entries as edges, which are undirected if all lie in one triangle."""
    is_nonzero = weights != 0
    sources, targets = rows[is_nonzero], columns[is_nonzero]
    # A triangular matrix represents an undirected graph.
    has_both_triangles = bool((sources < targets).any() and (sources > targets).any())
    return EdgeRows(sources, targets, weights[is_nonzero], is_directed=has_both_triangles)
