"""Conversion of API arguments: paths, pandas and polars frames, and scipy sparse matrices."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from desktop_app.files.edges.edge_list import EdgeRows
from desktop_app.files.edges.matrix import build_matrix_edges
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.wildcards import expand_wildcards
from desktop_app.model.core.errors import InputError


def to_paths(source: Any) -> list[Path]:
    """Return `source` as paths, with wildcards expanded; empty unless it is a path or a sequence of paths."""
    items = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(item, str | PathLike) for item in items):
        return []
    return [path for item in items for path in expand_wildcards(Path(item))]


def to_table_source(source: Any) -> Path | pl.DataFrame | None:
    """Return `source` as a path or a polars frame; None if it is neither a path nor a data frame."""
    if isinstance(source, str | PathLike):
        return Path(source)
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    return _convert_pandas_frame(source) if hasattr(source, "reset_index") and source.ndim == 2 else None


def _convert_pandas_frame(frame: Any) -> pl.DataFrame:
    """Convert a pandas frame without pyarrow, which polars' own conversion needs.

    The index becomes a column, unless it is an unnamed integer index.
    """
    if any(frame.index.names) or frame.index.dtype.kind != "i":
        frame = frame.reset_index(allow_duplicates=True)
    columns = {}
    for name, column in frame.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
            columns[str(name)] = pl.Series(column.to_numpy())
        else:
            cells = column.astype("string").to_numpy(object, na_value=None)
            columns[str(name)] = pl.Series(cells.tolist(), dtype=pl.String)
    if len(columns) < frame.shape[1]:
        raise InputError("Two columns of the data frame have the same name.")
    return pl.DataFrame(columns)


def read_sparse_matrix(matrix: Any, id_encoder: IdEncoder, first_id: int = 0) -> EdgeRows:
    """Return the edges (row to column) of a scipy adjacency matrix; ids count from `first_id`."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, but its shape is {matrix.shape}.")
    ids = pl.int_range(matrix.shape[0], eager=True) + first_id
    (node_indices,) = id_encoder.encode_ids(ids.cast(pl.String))
    entries = matrix.tocsr().tocoo()
    return build_matrix_edges(node_indices[entries.row], node_indices[entries.col], entries.data.astype(float))
