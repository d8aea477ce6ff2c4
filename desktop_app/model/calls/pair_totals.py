"""Streaming aggregation of weights by node pair, for more rows than fit in memory."""

import numpy as np

from desktop_app.model.core import limits
from desktop_app.model.core.arrays import Array, IndexArray
from desktop_app.model.core.kernel import CORE_COUNT, kernel
from desktop_app.model.graph.edges import EdgeList

_SLOT_DTYPE = np.dtype([("pair", "i8"), ("totals", "f8", 2)])
_EMPTY_SLOT = np.array((-1, (np.nan, np.nan)), _SLOT_DTYPE)
_BATCH_SIZE = 100_000
_PREFETCH_SIZE = 256


class PairTotals:
    """Sums of weights per node pair and direction, in one open-addressing hash table per core.

    A direction without rows has the total NaN.
    """

    def __init__(self) -> None:
        self._tables = np.full((CORE_COUNT, 1), _EMPTY_SLOT)
        self._pair_counts = np.zeros(CORE_COUNT, np.int64)

    def add_rows(self, sources: IndexArray, targets: IndexArray, weights: Array) -> None:
        """Add each of `weights` to its (source, target) total, ignoring self-loops."""
        for start in range(0, len(sources), _BATCH_SIZE):
            batch = [column[start : start + _BATCH_SIZE] for column in (sources, targets, weights)]
            self._ensure_capacity(len(batch[0]))
            _insert_rows.map_rows(CORE_COUNT, *batch, self._tables, self._pair_counts)
            limits.EDGES.check_count(int(self._pair_counts.sum()))

    def to_edges(self) -> EdgeList:
        """Return the totals as an edge list with raw weights."""
        slots = self._tables.ravel()
        occupied = slots.take(np.flatnonzero(slots["pair"] >= 0))
        occupied = occupied.take(np.argsort(occupied["pair"]))
        sources, targets = (occupied["pair"] >> 32).astype(np.int32), occupied["pair"].astype(np.int32)
        forward, backward = occupied["totals"].T
        return EdgeList(sources, targets, forward.copy(), backward.copy(), has_raw_weights=True)

    def _ensure_capacity(self, extra_count: int) -> None:
        """Grow the tables if `extra_count` more pairs could raise a load factor above 0.7."""
        required_count = int(self._pair_counts.max()) + extra_count
        if 10 * required_count > 7 * self._tables.shape[1]:
            new_tables = np.empty((CORE_COUNT, 1 << (2 * required_count).bit_length()), _SLOT_DTYPE)
            _copy_slots.map_rows(CORE_COUNT, self._tables, new_tables)
            self._tables = new_tables


@kernel
def _compute_hash_slot(key: np.int64, table_size: int) -> np.int64:
    """Return the first slot to probe for `key`. `table_size` must be a power of two."""
    mixed = (key >> 32) * 1_540_483_477 + (key & 0xFFFFFFFF) * 2_654_435_761
    return (mixed ^ mixed >> 24) & (table_size - 1)


@kernel
def _find_slot(key: np.int64, slots: Array) -> np.int64:
    """Return the index of the slot that holds `key`, or of the first empty one, by linear probing."""
    slot = _compute_hash_slot(key, len(slots))
    while slots[slot]["pair"] != key and slots[slot]["pair"] >= 0:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _pack_pair(source: int, target: int) -> np.int64:
    """Pack an unordered node pair into an int64 key, with the lower index in the high 32 bits."""
    return np.int64(min(source, target)) << 32 | np.int64(max(source, target))


@kernel
def _insert_rows(
    start_table: int,
    stop_table: int,
    sources: IndexArray,
    targets: IndexArray,
    weights: Array,
    tables: Array,
    pair_counts: IndexArray,
) -> None:
    """Accumulate the rows whose keys belong to tables [start_table, stop_table)."""
    rows = np.empty(_PREFETCH_SIZE + 1, np.int64)
    keys = np.empty(_PREFETCH_SIZE + 1, np.int64)
    prefetched = np.empty(_PREFETCH_SIZE, np.int64)
    for table in range(start_table, stop_table):
        slots = tables[table]
        inserted_count = 0
        for start in range(0, len(sources), _PREFETCH_SIZE):
            row_count = 0
            for row in range(start, min(start + _PREFETCH_SIZE, len(sources))):
                key = _pack_pair(sources[row], targets[row])
                rows[row_count], keys[row_count] = row, key
                row_count += (_select_table(key, len(tables)) == table) & (sources[row] != targets[row])
            # Prefetch: these reads overlap, and load two slots each into the CPU cache for the branching loop.
            for index in range(row_count):
                first_slot = _compute_hash_slot(keys[index], len(slots))
                prefetched[index] = slots[first_slot]["pair"] | slots[(first_slot + 2) & (len(slots) - 1)]["pair"]
            for index in range(row_count):
                row, slot = rows[index], slots[_find_slot(keys[index], slots)]
                inserted_count += slot["pair"] < 0
                slot["pair"] = keys[index]
                direction = int(sources[row] > targets[row])
                total = slot["totals"][direction]
                slot["totals"][direction] = weights[row] + (0.0 if np.isnan(total) else total)
        pair_counts[table] += inserted_count


@kernel
def _select_table(key: np.int64, table_count: int) -> np.int64:
    return (((key >> 32) + (key & 0xFFFFFFFF) * 3) * 40_503 & 0xFFFF) * table_count >> 16


@kernel
def _copy_slots(start_table: int, stop_table: int, tables: Array, new_tables: Array) -> None:
    """Rehash the occupied slots of tables [start_table, stop_table) into the uninitialised `new_tables`."""
    for table in range(start_table, stop_table):
        for slot in new_tables[table]:
            slot["pair"] = -1
            slot["totals"][0] = slot["totals"][1] = np.nan
        for slot in tables[table]:
            if slot["pair"] >= 0:
                new_tables[table, _find_slot(slot["pair"], new_tables[table])] = slot
