"""Detection of the records that are further legs of one call."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray
from desktop_app.model.core.kernel import CORE_COUNT, kernel
from desktop_app.model.core.parallel import map_in_threads
from desktop_app.model.core.progress import track_progress
from desktop_app.model.core.timestamps import SECONDS_PER_DAY

# Two switches may stamp the legs of one call this many seconds apart.
_MAX_CLOCK_SKEW = 5.0
# The number of records, over all threads, whose legs are in memory at once.
_RECORDS_PER_PASS = 6_000_000
_NO_LEG = -1


def find_redundant_legs(
    records: Array, canonical_indices: IndexArray, is_incoming: BoolArray, call_keys: IndexArray | None
) -> BoolArray:
    """Return a mask of the `records` that repeat a call.

    A record does if an earlier one of the same day has its pair of parties and its non-zero hash in
    `call_keys`, or if it `is_incoming` and an outgoing record has its caller, callee and time.
    `canonical_indices` maps each id to its first alias, or to -1.
    """
    pass_count = len(records) // _RECORDS_PER_PASS + 1
    canonical_indices = canonical_indices.astype(np.int32)
    partitions = np.empty(len(records), np.uint16)
    _assign_partitions.map_rows(len(records), records, canonical_indices, pass_count * CORE_COUNT, partitions)
    is_redundant = np.zeros(len(records), bool)

    def match_partition(partition: int) -> None:
        indices = np.flatnonzero(partitions == partition)
        pairs, times = np.empty(len(indices), np.int64), np.empty(len(indices))
        _gather_legs(records, canonical_indices, indices, pairs, times)
        if call_keys is not None:
            is_repeat = _find_repeated_call_keys(call_keys[indices], pairs, is_incoming[indices], times)
            is_redundant[indices[is_repeat]] = True
            indices, pairs, times = indices[~is_repeat], pairs[~is_repeat], times[~is_repeat]
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            indices, pairs, times = indices[order], pairs[order], times[order]
        _mark_matched_legs(indices, pairs, times, is_incoming, is_redundant)

    for pass_index in track_progress(range(pass_count), "Matching the legs of calls"):
        map_in_threads(match_partition, range(pass_index * CORE_COUNT, (pass_index + 1) * CORE_COUNT))
    return is_redundant


def _find_repeated_call_keys(
    call_keys: IndexArray, pairs: IndexArray, is_incoming: BoolArray, times: FloatArray
) -> BoolArray:
    """Return a mask of the legs that follow another with their call key and parties, outgoing legs first."""
    columns = {"call": call_keys, "pair": pairs >> 1, "is_incoming": is_incoming, "time": times, "order": pairs & 1}
    legs = pl.DataFrame(columns).with_row_index().filter(pl.col("call") != 0).sort(*columns, "index")
    is_same_call = (pl.col("call", "pair").diff() == 0, pl.col("time").diff().abs() < SECONDS_PER_DAY)
    is_repeat = np.zeros(len(times), bool)
    is_repeat[legs.filter(*is_same_call)["index"].to_numpy()] = True
    return is_repeat


@kernel
def _pack_directed_pair(caller: int, callee: int) -> np.int64:
    """Pack two indices from -1 up into a key: the unordered pair, then one bit for its direction."""
    return np.int64(min(caller, callee) + 1) << 32 | np.int64(max(caller, callee) + 1) << 1 | np.int64(caller > callee)


@kernel
def _hash_pair(pair: np.int64) -> np.int64:
    """Return a 32-bit hash of a packed `pair`."""
    mixed = (pair >> 32) * 1_540_483_477 + (pair & 0xFFFFFFFF) * 2_654_435_761
    return (mixed ^ mixed >> 24) & 0xFFFFFFFF


@kernel
def _assign_partitions(
    start: int, stop: int, records: Array, canonical_indices: IndexArray, partition_count: int, partitions: Array
) -> None:
    """Write to `partitions` a number below `partition_count` that depends only on a record's unordered pair."""
    for index in range(start, stop):
        record = records[index]
        pair = _pack_directed_pair(canonical_indices[record["caller"]], canonical_indices[record["callee"]])
        partitions[index] = _hash_pair(pair | 1) * partition_count >> 32


@kernel
def _gather_legs(
    records: Array, canonical_indices: IndexArray, indices: IndexArray, pairs: IndexArray, times: FloatArray
) -> None:
    """Write the packed pair and the time of each of `records[indices]` to `pairs` and `times`."""
    for leg in range(len(indices)):
        record = records[indices[leg]]
        pairs[leg] = _pack_directed_pair(canonical_indices[record["caller"]], canonical_indices[record["callee"]])
        times[leg] = record["time"]


@kernel
def _mark_matched_legs(
    indices: IndexArray, pairs: IndexArray, times: FloatArray, is_incoming: BoolArray, is_redundant: BoolArray
) -> None:
    """Match incoming and outgoing legs one to one, and set `is_redundant[indices[i]]` for each incoming match.

    The legs must be sorted by time. Unmatched legs wait in a hash table with chaining, oldest first. All
    of a pair's within `_MAX_CLOCK_SKEW` have one direction, so only the oldest of them needs testing.
    """
    # The table has at least two slots for each leg that can wait at one time.
    slot_count = 1_024
    for leg in range(len(times)):
        while leg >= slot_count // 2 and times[leg] - times[leg - slot_count // 2] <= _MAX_CLOCK_SKEW:
            slot_count *= 2
    heads = np.full(slot_count, _NO_LEG, np.int32)
    tails = np.full(slot_count, _NO_LEG, np.int32)
    next_legs = np.full(len(times), _NO_LEG, np.int32)
    for leg in range(len(times)):
        slot = _hash_pair(pairs[leg]) & (slot_count - 1)
        while heads[slot] != _NO_LEG and times[leg] - times[heads[slot]] > _MAX_CLOCK_SKEW:
            heads[slot] = next_legs[heads[slot]]
        previous, candidate = _NO_LEG, heads[slot]
        while candidate != _NO_LEG and pairs[candidate] != pairs[leg]:
            previous, candidate = candidate, next_legs[candidate]
        if candidate != _NO_LEG and is_incoming[indices[candidate]] != is_incoming[indices[leg]]:
            is_redundant[indices[leg if is_incoming[indices[leg]] else candidate]] = True
            if previous == _NO_LEG:
                heads[slot] = next_legs[candidate]
            else:
                next_legs[previous] = next_legs[candidate]
            if tails[slot] == candidate:
                tails[slot] = previous
        else:
            if heads[slot] == _NO_LEG:
                heads[slot] = leg
            else:
                next_legs[tails[slot]] = leg
            tails[slot] = leg
