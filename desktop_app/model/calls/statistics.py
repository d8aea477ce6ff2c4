"""Single-pass statistics of call records: counts per node and day, missing days and outliers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import Array, IndexArray, freeze_array
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.timestamps import SECONDS_PER_DAY

_MIN_RECORDS = 50
_MAX_OUTLIER_FRACTION = 0.001
_OUTLIER_THRESHOLD_DAYS = 45
_MIN_MISSING_DAYS = 6


@dataclass(frozen=True, eq=False)
class CallStatistics:
    """Counts of call records.

    `first_time` and `last_time` are timestamps. `days` lists the days (since the Unix epoch) that have records,
    and `counts_by_day` their counts. `counts_by_node` counts records made or received.
    """

    first_time: float
    last_time: float
    counts_by_node: IndexArray
    days: IndexArray
    counts_by_day: IndexArray
    message_count: int
    self_call_count: int

    def find_missing_ranges(self) -> list[tuple[int, int]]:
        """Return the (first, last) day of each long run of days without records, as from a missing file.

        Return no ranges if the median daily count is too low for an empty run to be significant.
        """
        first_day, last_day = self.get_inlier_range()
        days = self.days[(self.days >= first_day) & (self.days <= last_day)]
        if np.median(self.counts_by_day) < _MIN_RECORDS:
            return []
        gap_indices = np.flatnonzero(np.diff(days) > _MIN_MISSING_DAYS)
        return list(zip((days[gap_indices] + 1).tolist(), (days[gap_indices + 1] - 1).tolist(), strict=True))

    def get_inlier_range(self) -> tuple[int, int]:
        """Return the first and last day, excluding a few distant outliers such as mistyped years."""
        total = self.counts_by_day.sum()
        cumulative_counts = np.cumsum(self.counts_by_day)[:-1]
        max_outliers = max(_MAX_OUTLIER_FRACTION * total, 1) if total >= _MIN_RECORDS else 0
        intervals = np.diff(self.days)
        is_early, is_late = (cumulative_counts <= max_outliers, total - cumulative_counts <= max_outliers)
        max_inlier_interval = intervals[~is_early & ~is_late].max(initial=0)
        is_outlier_gap = intervals > max(_OUTLIER_THRESHOLD_DAYS, 3 * max_inlier_interval)
        first_day = self.days[1:][is_outlier_gap & is_early].max(initial=self.days[0])
        return int(first_day), int(self.days[:-1][is_outlier_gap & is_late].min(initial=self.days[-1]))


def compute_call_statistics(chunks: Iterable[Array]) -> CallStatistics:
    """Compute the statistics in one pass over `chunks` of call records."""
    counts_by_node = np.zeros(0, np.int64)
    counts_by_day: dict[int, int] = {}
    first_time, last_time = np.inf, -np.inf
    totals = np.zeros(2, np.int64)
    for chunk in chunks:
        starts, ends, node_counts = zip(*_measure_extent.map_rows(len(chunk), chunk), strict=True)
        start, end, node_count = min(starts), max(ends), max(node_counts)
        first_time, last_time = min(first_time, start), max(last_time, end)
        counts_by_node = np.pad(counts_by_node, (0, max(node_count - len(counts_by_node), 0)))
        first_day = int(start // SECONDS_PER_DAY)
        counts = np.zeros(int(end // SECONDS_PER_DAY) - first_day + 1, np.int64)
        _count_records(chunk, float(first_day * SECONDS_PER_DAY), counts_by_node, counts, totals)
        for day in np.flatnonzero(counts).tolist():
            counts_by_day[first_day + day] = counts_by_day.get(first_day + day, 0) + int(counts[day])
    days, counts = np.array(sorted(counts_by_day.items())).T
    return CallStatistics(
        float(first_time),
        float(last_time),
        freeze_array(counts_by_node),
        freeze_array(days),
        freeze_array(counts),
        *totals.tolist(),
    )


@kernel
def _measure_extent(start: int, stop: int, records: Array) -> tuple[float, float, int]:
    """Return the earliest and latest timestamp in `records[start:stop]`, and the highest node index plus 1."""
    first_time, last_time, node_count = np.inf, -np.inf, 0
    for record in records[start:stop]:
        first_time, last_time = min(first_time, record["time"]), max(last_time, record["time"])
        node_count = max(node_count, record["caller"] + 1, record["callee"] + 1)
    return first_time, last_time, node_count


@kernel
def _count_records(
    records: Array, start_time: float, counts_by_node: IndexArray, counts_by_day: IndexArray, totals: IndexArray
) -> None:
    """Add `records` to the counts in place. Day 0 begins at `start_time`.

    `totals` holds the message count and the self-call count.
    """
    for record in records:
        counts_by_node[record["caller"]] += 1
        counts_by_node[record["callee"]] += 1
        counts_by_day[min(int((record["time"] - start_time) / SECONDS_PER_DAY), len(counts_by_day) - 1)] += 1
        totals[0] += np.isnan(record["duration"])
        totals[1] += record["caller"] == record["callee"]
