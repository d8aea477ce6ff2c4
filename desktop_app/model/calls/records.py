"""Call records, and the edges and activity features derived from them up to a cutoff time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from desktop_app.model.calls.pair_totals import PairTotals
from desktop_app.model.calls.statistics import CallStatistics, compute_call_statistics
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, freeze_array
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.options import Options, option
from desktop_app.model.core.progress import track_progress
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, parse_timestamp
from desktop_app.model.graph.edges import EdgeList

RECORD_DTYPE = np.dtype([("caller", "<i4"), ("callee", "<i4"), ("time", "<f8"), ("duration", "<f4")])
# A summed record stands for `count` calls, and its duration is their mean.
SUMMED_RECORD_DTYPE = np.dtype([*RECORD_DTYPE.descr, ("count", "<i4")])
_CHUNK_SIZE = 2_000_000
_TIME_BINS = 30
# One node's calls in one direction. `count` and `seconds` cover the horizon, and `latest_count` its last quarter.
# `active_bins` is a bit mask of the horizon's time bins that have a call.
_ACTIVITY_DTYPE = np.dtype(
    [
        *((name, "f8") for name in ("first_time", "last_time", "total_count", "count", "seconds", "latest_count")),
        ("active_bins", "i8"),
    ]
)


@dataclass(frozen=True)
class CallOptions(Options):
    """Options that select call records and convert them to weighted edges."""

    since: str = option("", "From", "Leave out records before this date, such as 2026-01-31.")
    until: str = option("", "Until", "Leave out records from this date on.")
    directed: bool = option(False, "Directed", "Ties run from source to target only.")
    strength_by: str = option(
        "count",
        "Strength by",
        "What makes a tie strong.",
        choices={"count": "Number of calls", "duration": "Total duration", "presence": "Any call"},
    )
    half_life: float = option(0.0, "Half-life in days", "A call this old counts half. 0 means no decay.", 0, 3650)
    reciprocal: bool = option(False, "Reciprocal ties only", "Both must have called the other.")
    shortest_call: float = option(0.0, "Shortest call in seconds", "Shorter calls make no tie.", 0, 86_400)

    @property
    def time_window(self) -> tuple[float, float]:
        """The timestamps [since, until); infinite where the option is unset."""
        since = parse_timestamp(self.since) if self.since else -np.inf
        return since, parse_timestamp(self.until) if self.until else np.inf


@dataclass(frozen=True, eq=False)
class CallRecords:
    """Call detail records. `records` has RECORD_DTYPE or SUMMED_RECORD_DTYPE.

    It may be memory-mapped, so read it in chunks.
    Times are Unix seconds and durations are seconds; a text message has a NaN duration.
    """

    records: Array
    has_durations: bool

    def __post_init__(self) -> None:
        limits.CALLS.check_count(len(self.records))
        freeze_array(self.records)

    def iter_chunks(self, description: str = "Reading call records") -> Iterator[Array]:
        """Yield the records in consecutive chunks, reporting progress under `description`."""
        for start in track_progress(range(0, len(self.records), _CHUNK_SIZE), description):
            yield np.asarray(self.records[start : start + _CHUNK_SIZE])

    @property
    def is_summed(self) -> bool:
        return self.records.dtype == SUMMED_RECORD_DTYPE

    @cached_property
    def call_count(self) -> int:
        """The number of calls and messages that the records stand for."""
        return int(self.records["count"].sum(dtype=np.int64)) if self.is_summed else len(self.records)

    def expand_records(self) -> tuple[int, Iterator[Array]]:
        """Return an upper bound on the record count, and chunks with one RECORD_DTYPE record for each call.

        Above the limit on calls, every count is scaled down to fit, but stays at least 1.
        """
        if not self.is_summed:
            return len(self.records), self.iter_chunks()
        extra_count = self.call_count - len(self.records)
        scale = min((limits.CALLS.maximum - len(self.records)) / max(extra_count, 1), 1)
        chunks = (
            np.repeat(convert_records(chunk, RECORD_DTYPE), 1 + ((chunk["count"] - 1) * scale).astype(np.int64))
            for chunk in self.iter_chunks()
        )
        return min(self.call_count, limits.CALLS.maximum), chunks

    @cached_property
    def statistics(self) -> CallStatistics:
        return compute_call_statistics(self.iter_chunks())

    def get_time_range(self, options: CallOptions) -> tuple[float, float]:
        """Return the timestamps [start, end) that the records cover within `options.time_window`.

        Raise InputError if the range is empty.
        """
        since, until = options.time_window
        start, end = (max(self.statistics.first_time, since), min(self.statistics.last_time + 1, until))
        if start >= end:
            raise InputError("No call records lie inside the time window.")
        return start, end


def convert_records(records: Array, dtype: np.dtype) -> Array:
    """Return `records` with the fields of `dtype`. A missing count is 1."""
    if records.dtype == dtype:
        return records
    converted = np.empty(len(records), dtype)
    for name in dtype.names or ():
        converted[name] = records[name] if name in (records.dtype.names or ()) else 1
    return converted


def get_call_counts(records: Array) -> FloatArray:
    """Return the number of calls that each of `records` stands for."""
    return records["count"].astype(float) if records.dtype == SUMMED_RECORD_DTYPE else np.ones(len(records))


def build_call_edges(calls: CallRecords, options: CallOptions, cutoff_time: float) -> EdgeList:
    """Aggregate the calls in [options.since, cutoff_time) into an edge list.

    The weight is a call count, a total duration or 1, as `options.strength_by` selects. Counts and
    durations decay exponentially with age if `options.half_life` is set.
    """
    if not calls.has_durations and (options.strength_by == "duration" or options.shortest_call):
        raise InputError("These call records have no duration column.")
    since = options.time_window[0]
    totals = PairTotals()
    for chunk in calls.iter_chunks("Making ties from calls"):
        times = chunk["time"]
        durations = chunk["duration"]
        keep_mask = (times >= since) & (times < cutoff_time) & ~(durations < options.shortest_call)
        records = chunk if keep_mask.all() else chunk[keep_mask]
        raw_weights = get_call_counts(records)
        if options.strength_by == "duration":
            raw_weights *= np.nan_to_num(records["duration"])
        if options.half_life:
            raw_weights *= 0.5 ** ((cutoff_time - records["time"]) / (options.half_life * SECONDS_PER_DAY))
        totals.add_rows(records["caller"], records["callee"], raw_weights)
    edges = totals.to_edges()
    if options.reciprocal:
        edges = edges.select_edges(~np.isnan(edges.forward + edges.backward))
    forward, backward = edges.forward, edges.backward
    if not options.directed:
        forward = backward = np.fmax(forward, 0) + np.fmax(backward, 0)
    if options.strength_by == "presence":
        return EdgeList(edges.sources, edges.targets, forward, backward).replace_weights(1.0, 1.0)
    return EdgeList(edges.sources, edges.targets, forward, backward, has_raw_weights=True)


@dataclass(frozen=True, eq=False)
class ActivitySummary:
    """Per-node call activity before a cutoff time.

    `has_calls` marks the nodes that made or received a call. `last_outgoing_time` is a timestamp,
    or -inf for a node that made none. `features` has one row per node.
    """

    has_calls: BoolArray
    last_outgoing_time: FloatArray
    features: pl.DataFrame


def summarise_activity(
    calls: CallRecords, node_count: int, since: float, cutoff_time: float, horizon: float
) -> ActivitySummary:
    """Compute recency, frequency and volume (RFM) features from the calls in [since, cutoff_time).

    Counts cover the last `horizon` seconds, except `frequency_latest` (its last quarter) and
    `frequency_ever`. Recency and tenure are in days, or NaN without a call.
    """
    accumulators = np.zeros((2, node_count), _ACTIVITY_DTYPE)
    accumulators["first_time"], accumulators["last_time"] = np.inf, -np.inf
    for chunk in calls.iter_chunks():
        _accumulate_activity.map_rows(2, chunk, get_call_counts(chunk), since, cutoff_time, horizon, accumulators)
    outgoing, incoming = accumulators
    first_times = np.minimum(outgoing["first_time"], incoming["first_time"])

    def compute_age_days(timestamps: FloatArray) -> FloatArray:
        return np.where(np.isfinite(timestamps), (cutoff_time - timestamps) / SECONDS_PER_DAY, np.nan)

    features = {
        "recency": compute_age_days(outgoing["last_time"]),
        "frequency": outgoing["count"].copy(),
        "volume": outgoing["seconds" if calls.has_durations else "count"].copy(),
        "frequency_latest": outgoing["latest_count"].copy(),
        "frequency_ever": outgoing["total_count"].copy(),
        "regularity": np.bitwise_count(outgoing["active_bins"]) / _TIME_BINS,
        "received": incoming["count"].copy(),
        "received_recency": compute_age_days(incoming["last_time"]),
        "tenure": compute_age_days(first_times),
    }
    return ActivitySummary(np.isfinite(first_times), outgoing["last_time"].copy(), pl.DataFrame(features))


@kernel
def _accumulate_activity(
    start_side: int,
    stop_side: int,
    records: Array,
    counts: FloatArray,
    since: float,
    cutoff_time: float,
    horizon: float,
    accumulators: Array,
) -> None:
    """Add `records` to rows [start_side, stop_side) of `accumulators`: 0 for the callers, 1 for the callees."""
    for side in range(start_side, stop_side):
        for index in range(len(records)):
            record = records[index]
            time = record["time"]
            if not since <= time < cutoff_time:
                continue
            activity = accumulators[side, record["callee"] if side else record["caller"]]
            activity["first_time"] = min(activity["first_time"], time)
            activity["last_time"] = max(activity["last_time"], time)
            activity["total_count"] += counts[index]
            age = (cutoff_time - time) / horizon
            if age <= 1:
                activity["count"] += counts[index]
                if record["duration"] > 0:
                    activity["seconds"] += counts[index] * record["duration"]
                if age <= 0.25:
                    activity["latest_count"] += counts[index]
                activity["active_bins"] |= 1 << min(int(age * _TIME_BINS), _TIME_BINS - 1)
