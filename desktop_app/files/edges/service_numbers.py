"""Detection of service numbers in call records: call centres, voicemail and hidden callers."""

import numpy as np
import polars as pl

from desktop_app.model.calls.records import CallRecords
from desktop_app.model.core.arrays import Array, BoolArray, IndexArray
from desktop_app.model.core.kernel import kernel

_ANONYMOUS_PATTERN = (
    r"(?i)^[<(\[]?(anonymous|unknown|restricted|private|withheld|unavailable|blocked|hidden"
    r"|voice ?mail|no caller id|an[oô]nimo|desconhecido|oculto|null|n/a)( (number|caller))?[>)\]]?$"
)
_SHORT_CODE_PATTERN = r"^[*#]?\d{1,6}#?$|^[*#][\d*#]+$"
_SENDER_NAME_PATTERN = r"^\p{L}[\p{L}\d &.-]*$"
_LONG_NUMBER_PATTERN = r"^\D*(\d\D*){8,}$"
_SERVICE_DEGREE_THRESHOLD = 500


def detect_service_numbers(
    ids: pl.Series,
    calls: CallRecords,
    canonical_indices: IndexArray,
    listed_count: int,
    known_services: tuple[str, ...],
) -> BoolArray:
    """Return a mask of the `ids` that are service numbers.

    These are `known_services`, words such as "anonymous" and, if the ids are mainly phone numbers,
    short codes, sender names and high-volume hubs. The first `listed_count` ids are in the node
    table, and are never services. `canonical_indices` maps each id to its first alias.
    """
    is_unlisted = np.arange(len(ids)) >= listed_count
    is_service = (ids.str.contains(_ANONYMOUS_PATTERN) | ids.is_in(known_services)).to_numpy() & is_unlisted
    sample = ids.gather_every(len(ids) // 2_000 + 1)
    if 2 * (sample.str.contains(_LONG_NUMBER_PATTERN) & ~sample.str.contains(r"\p{L}")).sum() <= len(sample):
        return is_service
    id_record_counts = calls.statistics.counts_by_node
    record_counts = np.bincount(canonical_indices[: len(id_record_counts)], id_record_counts, len(ids))
    is_short_code = ids.str.contains(_SHORT_CODE_PATTERN).to_numpy()
    # Many 7-character ids indicate sequential ids, whose short values are not short codes.
    if (ids.str.len_bytes() == 7).sum() > is_short_code.sum():
        is_short_code = np.zeros(len(ids), bool)
    is_sender_name = ids.str.contains(_SENDER_NAME_PATTERN).to_numpy()
    is_high_volume = is_unlisted & (record_counts >= max(_SERVICE_DEGREE_THRESHOLD, 10 * np.median(record_counts)))
    for candidate_mask in (
        is_short_code | is_sender_name,
        _find_high_degree_ids(is_high_volume, calls, canonical_indices),
    ):
        # Candidates that dominate the records are ordinary nodes, such as the extensions in a PBX log.
        if 2 * record_counts[candidate_mask & is_unlisted].sum() < len(calls.records):
            is_service |= candidate_mask & is_unlisted
    return is_service[canonical_indices]


def _find_high_degree_ids(is_high_volume: BoolArray, calls: CallRecords, canonical_indices: IndexArray) -> BoolArray:
    """Return a mask of the high-volume ids with `_SERVICE_DEGREE_THRESHOLD` or more neighbours."""
    id_count = len(is_high_volume)
    pair_keys = pl.Series(dtype=pl.Int64)
    is_high_volume_alias = is_high_volume[canonical_indices]
    for chunk in calls.iter_chunks() if is_high_volume.any() else ():
        for keys in _collect_pair_keys.map_rows(len(chunk), chunk, is_high_volume_alias, canonical_indices):
            pair_keys.append(pl.Series(keys))
        pair_keys = pair_keys.unique()
    return np.bincount(pair_keys.to_numpy() // id_count, minlength=id_count) >= _SERVICE_DEGREE_THRESHOLD


@kernel
def _collect_pair_keys(
    start: int, stop: int, records: Array, is_selected: BoolArray, canonical_indices: IndexArray
) -> IndexArray:
    """Return `party * id_count + other_party`, in canonical indices, for each selected party of a record."""
    keys = np.empty(2 * (stop - start), np.int64)
    key_count = 0
    for index in range(start, stop):
        caller, callee = records[index]["caller"], records[index]["callee"]
        for party, other_party in ((caller, callee), (callee, caller)):
            if is_selected[party]:
                keys[key_count] = np.int64(canonical_indices[party]) * len(is_selected) + canonical_indices[other_party]
                key_count += 1
    return keys[:key_count]
