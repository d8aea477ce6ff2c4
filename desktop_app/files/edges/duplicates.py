"""Detection of rows and call records that occur in more than one input file."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import Array, BoolArray, IndexArray
from desktop_app.model.core.kernel import kernel


def find_cross_file_duplicates(rows: pl.DataFrame, file_indices: IndexArray) -> BoolArray:
    """Return a mask of the `rows` that an earlier file also has. `file_indices` must be ascending.

    Duplicates within one file are retained: the unmasked rows are the multiset union of the files.
    """
    hashed_rows = pl.DataFrame({"row": rows.hash_rows(), "file": file_indices}).with_row_index()
    row_indices, hashes, file_indices = (column.to_numpy() for column in hashed_rows.sort("row", maintain_order=True))
    is_duplicate = np.zeros(len(rows), bool)
    _fill_duplicate_mask(row_indices, hashes, file_indices, is_duplicate)
    return is_duplicate


@kernel
def _fill_duplicate_mask(
    row_indices: IndexArray, hashes: IndexArray, file_indices: IndexArray, is_duplicate: BoolArray
) -> None:
    """Set `is_duplicate` for the k-th copy of a row in a file if an earlier file has k copies.

    The other arrays must be sorted by hash, then by file.
    """
    current_count = max_earlier_count = 0
    for position in range(len(row_indices)):
        if position and hashes[position] != hashes[position - 1]:
            current_count = max_earlier_count = 0
        elif position and file_indices[position] != file_indices[position - 1]:
            max_earlier_count = max(max_earlier_count, current_count)
            current_count = 0
        is_duplicate[row_indices[position]] = current_count < max_earlier_count
        current_count += 1


def find_duplicate_records(
    records: Array, file_offsets: list[int], canonical_indices: IndexArray, is_skipped: BoolArray
) -> IndexArray:
    """Return the indices of the call records that an earlier file also has, by endpoints and time.

    `file_offsets` holds each file's first record index. `canonical_indices` maps an id to its first
    alias, or to -1 for a service number; a call to one is compared as it is stored, as a self-call.
    The records in the mask `is_skipped` are not compared.
    """
    times_by_file = np.split(records["time"], file_offsets[1:])
    time_ranges = np.array(
        [(file_times.min(initial=np.inf), file_times.max(initial=-np.inf)) for file_times in times_by_file]
    )
    candidates = []
    for file_index, times in enumerate(times_by_file):
        in_overlap = np.zeros(len(times), bool)
        for start_time, end_time in np.delete(time_ranges, file_index, axis=0):
            if start_time <= time_ranges[file_index, 1] and end_time >= time_ranges[file_index, 0]:
                in_overlap |= (times >= start_time) & (times <= end_time)
        candidates.append(file_offsets[file_index] + np.flatnonzero(in_overlap))
    record_indices = np.concatenate(candidates)
    record_indices = record_indices[~is_skipped[record_indices]]
    candidate_records = records[record_indices]
    callers, callees = (canonical_indices[candidate_records["caller"]], canonical_indices[candidate_records["callee"]])
    endpoints = {"caller": callers, "callee": np.where(callees < 0, callers, callees)}
    rows = pl.DataFrame(endpoints | {"time": candidate_records["time"].copy()})
    return record_indices[find_cross_file_duplicates(rows, np.searchsorted(file_offsets, record_indices, "right"))]
