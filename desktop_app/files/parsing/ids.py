"""Incremental encoding of text ids as node indices, in order of first appearance."""

import numpy as np
import polars as pl

from desktop_app.model.core import limits
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.kernel import kernel

_EXCEL_ROUNDED_PATTERN = r"^\d[.,]\d+E\+\d\d$"


class IdEncoder:
    """An open-addressing hash table from id to node index.

    Ids are compared by 64-bit hash, which is much faster than by text. Among five million ids, the
    probability of any collision is below one in a million.
    """

    def __init__(self) -> None:
        self._id_batches: list[pl.Series] = []
        self._slots = np.full((1, 2), -1, np.int64)
        self.id_count = 0

    @property
    def ids(self) -> pl.Series:
        """All ids in index order. Raise `InputError` if a spreadsheet has rounded one, as in 5.5E+12."""
        ids = pl.concat([pl.Series("id", [], pl.String), *self._id_batches], rechunk=True)
        rounded_ids = ids.filter(ids.str.contains(_EXCEL_ROUNDED_PATTERN))
        if len(rounded_ids):
            raise InputError(
                f"the id “{rounded_ids[0]}” is a long number that a spreadsheet has rounded, so "
                "different members may share it. Export the column as text."
            )
        return ids

    @property
    def new_ids(self) -> pl.Series:
        """The ids that the last call of `encode_ids` added."""
        return self._id_batches[-1]

    def encode_ids(self, *columns: pl.Series) -> list[IndexArray]:
        """Return the node indices of each of `columns`, adding unseen ids in row-major order."""
        row_count, column_count = len(columns[0]), len(columns)
        hashes = np.array([column.hash().to_numpy() for column in columns]).view(np.int64)
        self._ensure_capacity(row_count * column_count)
        node_indices = np.empty((column_count, row_count), np.int32)
        new_positions = np.empty(row_count * column_count, np.int64)
        previous_count = self.id_count
        self.id_count = _find_or_insert_hashes(hashes, self._slots, previous_count, node_indices, new_positions)
        limits.NODES.check_count(self.id_count)
        new_ids = pl.concat([column.alias("id") for column in columns]).gather(
            new_positions[: self.id_count - previous_count]
        )
        # Concatenation forces a copy; a view would retain the string buffer of the whole batch.
        self._id_batches.append(new_ids + "")
        return list(node_indices)

    def _ensure_capacity(self, extra_count: int) -> None:
        """Grow and rehash the table if `extra_count` new ids would raise its load factor above 2/3."""
        required_count = self.id_count + extra_count
        if 3 * required_count > 2 * len(self._slots):
            hashes, node_indices = self._slots[self._slots[:, 1] >= 0].T
            ordered_hashes = np.empty((1, self.id_count), np.int64)
            ordered_hashes[0, node_indices] = hashes
            self._slots = np.full((1 << (2 * required_count).bit_length(), 2), -1, np.int64)
            scratch_indices = np.empty((1, self.id_count), np.int32)
            _find_or_insert_hashes(ordered_hashes, self._slots, 0, scratch_indices, np.empty(self.id_count, np.int64))


@kernel
def _find_or_insert_hashes(
    hashes: IndexArray, slots: IndexArray, id_count: int, node_indices: IndexArray, new_positions: IndexArray
) -> int:
    """Write the node index of each hash to `node_indices`, and return the updated `id_count`.

    `hashes` and `node_indices` have shape (columns, rows). `slots` is a linear-probing table of
    (hash, node index) rows, with -1 for empty and a power-of-two length. The flat position of each
    inserted hash is written to `new_positions`.
    """
    column_count, row_count = node_indices.shape
    previous_count = id_count
    mask = len(slots) - 1
    # The first pass probes two slots without a branch, so the CPU can overlap its cache misses.
    for column in range(column_count):
        for row in range(row_count):
            key = hashes[column, row]
            slot = key & mask
            slot = (slot + (slots[slot, 0] != key)) & mask
            node_indices[column, row] = (slots[slot, 1] + 1) * (slots[slot, 0] == key) - 1
    for row in range(row_count):
        for column in range(column_count):
            if node_indices[column, row] >= 0:
                continue
            key = hashes[column, row]
            slot = key & mask
            while slots[slot, 1] >= 0 and slots[slot, 0] != key:
                slot = (slot + 1) & mask
            if slots[slot, 1] < 0:
                slots[slot, 0] = key
                slots[slot, 1] = id_count
                new_positions[id_count - previous_count] = column * row_count + row
                id_count += 1
            node_indices[column, row] = slots[slot, 1]
    return id_count
