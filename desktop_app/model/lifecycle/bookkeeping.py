"""Detection of a bookkeeping lag: churn that is recorded a long, nearly constant time after the last call."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import override

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.lifecycle.records import CallTimes, LineRecords

_MIN_LAG = 14 * SECONDS_PER_DAY
_MIN_CHURNERS = 10
# A lag is nearly constant if this share of the delays lies within this fraction of their median.
_MIN_INLIER_SHARE = 0.7
_RELATIVE_TOLERANCE = 0.25
_MAX_SEGMENT_VALUES = 100
# Where fewer customers have any call, a churner without calls is no evidence of a lag.
_MIN_CALLER_SHARE = 0.8
# Without dates, the share of the lines on either side of the lag that may have the other side's label.
_MAX_EXCEPTION_SHARE = 0.25
# High, because every silence in every segment is tested.
_MIN_DEVIANCE = 16


@dataclass(frozen=True, eq=False)
class BookkeepingLag:
    """The lines whose churn is recorded long after it happened.

    Attributes:
        durations: Each node's lag in seconds, or 0.
        is_closed_by_silence: A mask of the lines for which silence is churn that is not yet recorded.
        group_text: The lines that have the lag, such as "plan Prepaid"; empty for all lines.
        counts_incoming: Whether incoming calls also stop, and so show that a line is in use.
    """

    durations: FloatArray
    is_closed_by_silence: BoolArray
    group_text: str
    counts_incoming: bool

    @property
    def days(self) -> int:
        """The median lag, in whole days."""
        return round(float(np.median(self.durations[self.durations > 0])) / SECONDS_PER_DAY)


@dataclass(frozen=True, eq=False)
class _Delays:
    """The seconds from the last call to the churn date of the churners in `is_sampled`.

    Where `is_lower_bound`, the line has no call, and the delay runs from the start of the records.
    `is_retained` masks the sampled lines that have not churned, of which only `_Silences` has any.
    """

    is_sampled: BoolArray
    values: FloatArray
    is_lower_bound: BoolArray
    is_retained: BoolArray

    def fit_lag(self, is_member: BoolArray) -> tuple[float, int]:
        """Return the lag of the sampled churners `is_member`, and its inliers less its outliers; zeros if none."""
        delays, bounds = self.values[is_member & ~self.is_lower_bound], self.values[is_member & self.is_lower_bound]
        if len(delays) < _MIN_CHURNERS:
            # The records may be shorter than the lag.
            has_lag = len(bounds) >= max(_MIN_CHURNERS, 4 * len(delays))
            return (float(bounds.max()), len(bounds) - len(delays)) if has_lag else (0.0, 0)
        median = float(np.median(delays))
        inlier_count = int(np.count_nonzero(np.abs(delays - median) <= _RELATIVE_TOLERANCE * median))
        if median < _MIN_LAG or inlier_count < _MIN_INLIER_SHARE * len(delays):
            return 0.0, 0
        return median, 2 * inlier_count - len(delays) + len(bounds)


@dataclass(frozen=True, eq=False)
class _Silences(_Delays):
    """The seconds from the last call to the end of records of `duration`, for churners and silent retained lines.

    With a lag, lines that stopped within it are silent but still labelled as retained, and churners stopped earlier.
    `mean_silence` is that of all retained lines that have a call.
    """

    duration: float
    mean_silence: float

    @override
    def fit_lag(self, is_member: BoolArray) -> tuple[float, int]:
        """Return the lag of the sampled lines `is_member`, and how many it explains; zeros if none."""
        is_churner = is_member & ~self.is_retained
        silences = np.sort(self.values[is_churner & ~self.is_lower_bound])
        pending = np.sort(self.values[is_member & self.is_retained])
        if len(silences) < _MIN_CHURNERS:
            # The records may be shorter than the lag.
            evidence_count = min(len(pending), int(np.count_nonzero(is_churner & self.is_lower_bound)))
            has_lag = evidence_count >= max(_MIN_CHURNERS, 4 * len(silences))
            return (self.duration, _score_evidence(len(pending), len(silences))) if has_lag else (0.0, 0)
        # Each churner's silence is a candidate lag, and the churn rate is taken from a window just beyond it.
        widths = np.minimum(silences / 2, np.maximum(self.duration - silences, _MIN_LAG / 2))
        labelled_counts = np.arange(len(silences))
        later_counts = np.searchsorted(silences, silences + widths, "right") - labelled_counts
        rates = divide_or_default(later_counts, widths)
        # Even without a lag, a churner's last call precedes the churn by the mean silence.
        exposures = np.maximum(silences - self.mean_silence, 0)
        pending_counts = np.searchsorted(pending, silences)
        # Pauses between calls are mostly short, so only silences in the second half of the lag are evidence.
        midpoints = np.maximum(silences / 2, _MIN_LAG)
        is_valid = (
            (silences >= _MIN_LAG)
            & (later_counts >= _MIN_CHURNERS)
            & (labelled_counts <= _MAX_EXCEPTION_SHARE * rates * exposures)
            & (np.searchsorted(pending, silences + widths) - pending_counts <= _MAX_EXCEPTION_SHARE * later_counts)
            & (_compute_deviance((labelled_counts, later_counts), (exposures, widths)) >= _MIN_DEVIANCE)
            & (pending_counts - np.searchsorted(pending, midpoints) >= rates * (silences - midpoints) / 2)
        )
        best = np.argmax(np.where(is_valid, pending_counts - labelled_counts, 0))
        score = _score_evidence(int(pending_counts[best]), int(best)) if is_valid[best] else 0
        return (float(silences[best]), score) if score else (0.0, 0)


def _compute_deviance(counts: tuple[IndexArray, IndexArray], durations: tuple[FloatArray, FloatArray]) -> FloatArray:
    """Return the likelihood-ratio statistic against one Poisson rate for the two `counts` in their `durations`."""
    count_array, duration_array = np.array(counts), np.array(durations)
    expected = count_array.sum(axis=0) * divide_or_default(duration_array, duration_array.sum(axis=0))
    return 2 * (count_array * np.log(divide_or_default(np.maximum(count_array, 1), expected, 1.0))).sum(axis=0)


def _score_evidence(pending_count: int, labelled_count: int) -> int:
    """Return the lines that a lag explains less those that it does not, and less a margin for having been fitted."""
    return max(int(pending_count - labelled_count - 2 * pending_count**0.5), 0)


@dataclass(frozen=True, eq=False)
class _Partition:
    """The lag of each node under one grouping of the lines. A higher `score` explains more delays."""

    durations: FloatArray
    group_text: str
    score: int


def detect_bookkeeping_lag(
    lines: LineRecords,
    churn_times: FloatArray,
    is_retained: BoolArray,
    call_times: CallTimes,
    time_range: tuple[float, float],
) -> BookkeepingLag | None:
    """Return the lag of all lines, of some values of one segment column, or of some churn types; or None.

    `churn_times` are the recorded dates, NaN if none. `is_retained` masks the other customers, and
    `call_times` are those at the end of `time_range`.
    """
    start, end = time_range
    is_dated = (churn_times >= start + _MIN_LAG) & (churn_times < end)
    if is_dated.sum() < _MIN_CHURNERS:
        return None
    if not _have_calls(is_retained, call_times):
        is_dated &= np.isfinite(call_times.last_outgoing)
    observed_from = start if lines.activation_times is None else np.fmax(lines.activation_times, start)

    def measure_delays(last_times: FloatArray) -> _Delays:
        values = churn_times - np.maximum(last_times, observed_from)
        is_sampled = is_dated & (np.isfinite(last_times) | (values >= _MIN_LAG))
        return _Delays(is_sampled, values[is_sampled], np.isinf(last_times[is_sampled]), is_retained[is_sampled])

    return _select_lag(lines, measure_delays, is_retained, call_times)


def detect_undated_lag(
    lines: LineRecords,
    has_churned: BoolArray,
    is_retained: BoolArray,
    call_times: CallTimes,
    time_range: tuple[float, float],
) -> BookkeepingLag | None:
    """Return the lag of labels that have no dates, or None. The arguments are as for `detect_bookkeeping_lag`."""
    start, end = time_range
    is_churner = has_churned & (_have_calls(is_retained, call_times) or np.isfinite(call_times.last_outgoing))

    def measure_silences(last_times: FloatArray) -> _Delays:
        values = end - last_times
        is_sampled = is_churner | (is_retained & np.isfinite(values) & (values >= _MIN_LAG))
        retained_values = values[is_retained & np.isfinite(values)]
        mean_silence = math.fsum(retained_values) / max(len(retained_values), 1)
        values = values[is_sampled]
        return _Silences(is_sampled, values, np.isinf(values), is_retained[is_sampled], end - start, mean_silence)

    return _select_lag(lines, measure_silences, is_retained, call_times)


def _have_calls(is_retained: BoolArray, call_times: CallTimes) -> bool:
    """Return whether at least _MIN_CALLER_SHARE of the lines `is_retained` made a call."""
    return bool(np.isfinite(call_times.last_outgoing[is_retained]).sum() >= _MIN_CALLER_SHARE * is_retained.sum())


def _select_lag(
    lines: LineRecords, measure_delays: Callable[[FloatArray], _Delays], is_retained: BoolArray, call_times: CallTimes
) -> BookkeepingLag | None:
    """Fit a lag to the delays from the last call in either direction, or else from the last outgoing call."""
    candidates = []
    for counts_incoming in (True, False):
        delays = measure_delays(call_times.get_last_times(counts_incoming))
        if candidate := _fit_partitions(lines, delays, is_retained, counts_incoming):
            candidates.append(candidate)
    # Incoming calls date the churn more closely, unless they continue after the line's last use.
    best_score = max((score for _, score in candidates), default=0)
    return next((lag for lag, score in candidates if score >= 0.9 * best_score), None)


def _fit_partitions(
    lines: LineRecords, delays: _Delays, is_retained: BoolArray, counts_incoming: bool
) -> tuple[BookkeepingLag, int] | None:
    """Return the lag under the best segment column, extended by that of the churn types, and its score."""
    duration, score = delays.fit_lag(np.ones(len(delays.values), bool))
    partitions = [_Partition(np.full(lines.node_count, duration), "", score)]
    if np.count_nonzero(delays.values >= _MIN_LAG) < _MIN_CHURNERS:
        return None
    partitions += (_fit_partition(column, delays, is_retained) for column in lines.segments)
    best = max(partitions, key=lambda partition: partition.score)
    durations, is_closed_by_silence = best.durations, best.durations > 0
    if lines.churn_types is not None and (by_type := _fit_partition(lines.churn_types, delays, None)).score:
        durations = np.where(durations > 0, durations, by_type.durations)
        if not best.score:
            # No column tells which lines will be closed in this way, so any line may be.
            is_closed_by_silence = np.full(lines.node_count, (by_type.durations[~lines.is_ignored] > 0).any())
            best = by_type
    if not best.score:
        return None
    return BookkeepingLag(durations, is_closed_by_silence, best.group_text, counts_incoming), best.score


def _fit_partition(column: pl.Series, delays: _Delays, is_retained: BoolArray | None) -> _Partition:
    """Fit a lag to each value of `column`.

    With `is_retained`, skip the values that only churners have. Without it, a retained line may come to have any value.
    """
    durations = np.zeros(len(column))
    lagged_values = []
    total_score = 0
    for value, is_sampled_member in _iter_groups(column.filter(delays.is_sampled)):
        duration, score = delays.fit_lag(is_sampled_member | (delays.is_retained & (is_retained is None)))
        if not score:
            continue
        is_member = column.eq_missing(value).to_numpy()
        if is_retained is None or (is_member & is_retained).any():
            durations[is_member] = duration
            lagged_values.append(str(value))
            total_score += score
    return _Partition(durations, f"{column.name} {', '.join(lagged_values)}", total_score)


def _iter_groups(column: pl.Series) -> Iterator[tuple[object, BoolArray]]:
    """Yield each value of `column`, in order, with its mask; nothing if there are too many values."""
    values = column.drop_nulls().unique().sort()
    if len(values) <= _MAX_SEGMENT_VALUES:
        for value in values:
            yield value, column.eq_missing(value).to_numpy()
