"""Estimates which of the past churners had already given notice at an earlier cut-off.

A table shows who is under notice today, but not when a past churner gave notice. Lines under notice are
not scored, so training on them would inflate the others' risk. The distribution of the notice period
is identifiable at the end of the records: the rate of known churn dates at a time d ahead, over the
past churn rate, is the probability that a notice period exceeds d.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.lifecycle.definition import Lifecycle
from desktop_app.model.lifecycle.records import LineRecords

_BINS_PER_HORIZON = 4
_BIN_COUNT = 12 * _BINS_PER_HORIZON
_MAX_REFERENCE_HORIZONS = 6
# Counts of notices are noisy, so they never show that no churn at all comes without one.
_MAX_PROBABILITY = 0.95
_MAX_UNEXPLAINED_SHARE = 0.1
_MAX_DATE_OFFSET = 2 * SECONDS_PER_DAY


@dataclass(frozen=True, eq=False)
class NoticePeriods:
    """The distribution of the notice period, in strata of the lines that have a churn date.

    Attributes:
        strata: Each node's row of `survival`. The last row is zero, and serves the lines without notice.
        survival: The probability that a notice period reaches each time bin; shape (strata + 1, bins + 1).
        known_share: The share of the preventable churn within a horizon that is under notice at its start.
    """

    lifecycle: Lifecycle
    strata: IndexArray
    survival: FloatArray
    known_share: float

    def compute_probabilities(self, nodes: IndexArray, cutoff_time: float) -> FloatArray:
        """Return the probability that each of `nodes`, not known to be under notice at `cutoff_time`, was."""
        probabilities = self._evaluate_survival(nodes, cutoff_time)
        snapshots = self.lifecycle.lines.snapshots
        if snapshots is None or snapshots.times[0] >= cutoff_time:
            return probabilities
        # The latest snapshot before the cut-off shows that no notice had been given by its date.
        earlier = self._evaluate_survival(nodes, snapshots.times[snapshots.times < cutoff_time][-1])
        earlier *= snapshots.first_times[nodes] < cutoff_time
        return (probabilities - earlier) / (1 - earlier)

    def _evaluate_survival(self, nodes: IndexArray, timestamp: float) -> FloatArray:
        return self.survival[self.strata[nodes], _find_time_bins(self.lifecycle, nodes, timestamp)]


def _find_time_bins(lifecycle: Lifecycle, nodes: IndexArray, timestamp: float) -> IndexArray:
    """Return the bin of the time from `timestamp` to the churn date of each of `nodes`; _BIN_COUNT if none."""
    positions = (lifecycle.recorded_times[nodes] - timestamp) / lifecycle.horizon * _BINS_PER_HORIZON
    return np.clip(np.nan_to_num(positions, nan=_BIN_COUNT), 0, _BIN_COUNT).astype(int)


def estimate_notice_periods(lifecycle: Lifecycle) -> NoticePeriods | None:
    """Compare the lines under notice at the end of the records with the past churners; None if either is lacking."""
    lines, times, end = lifecycle.lines, lifecycle.recorded_times, lifecycle.end
    is_preventable = lifecycle.is_customer & ~lines.is_ignored
    has_notice = lifecycle.find_notices(end)
    # A future bookkeeping date belongs to a line that has already gone.
    is_eligible = is_preventable & (lifecycle.lag is None or lifecycle.lag.durations == 0)
    nodes = np.flatnonzero(is_eligible & (has_notice | (lifecycle.has_churned & (times < end))))
    if lifecycle.uses_inactivity or not has_notice[nodes].any():
        return None
    start = max(
        lifecycle.start,
        float(lifecycle.coverage_starts[nodes].max()),
        end - _MAX_REFERENCE_HORIZONS * lifecycle.horizon,
    )
    is_recent = lifecycle.has_churned & (times >= start) & (times < end)
    if not is_recent[nodes].any():
        return None
    # What each line adds to the expected churners of one horizon.
    rates = is_recent[nodes] * (lifecycle.horizon / (end - start))
    time_bins = np.where(has_notice[nodes], _find_time_bins(lifecycle, nodes, end), _BIN_COUNT)
    codes = max(
        _iter_stratifications(lines, nodes, times[nodes]),
        key=lambda candidate: _score_strata(candidate, time_bins < _BINS_PER_HORIZON, rates),
    )
    survival = np.zeros((codes.max() + 2, _BIN_COUNT + 1))
    for code, rate in enumerate(np.bincount(codes, rates)):
        counts = np.bincount(time_bins[codes == code], minlength=_BIN_COUNT + 1)[:-1]
        survival[code, :-1] = _fit_survival(counts, rate / _BINS_PER_HORIZON)
    strata = np.full(lines.node_count, len(survival) - 1)
    strata[nodes] = codes
    known_share = survival[strata[is_preventable & is_recent], :_BINS_PER_HORIZON].mean()
    return NoticePeriods(lifecycle, strata, survival, float(known_share))


def _iter_stratifications(lines: LineRecords, nodes: IndexArray, churn_times: FloatArray) -> Iterator[IndexArray]:
    """Yield codes for `nodes`: one for all; by churn type; by each segment; by each date's relation to the churn."""
    yield np.zeros(len(nodes), int)
    for column in (lines.churn_types, *lines.segments):
        if column is not None:
            yield column.gather(nodes).cast(str).rank("dense").fill_null(0).to_numpy().astype(int)
    for dates in lines.dates.values():
        yield np.isnan(dates[nodes]) + 2 * (np.abs(dates[nodes] - churn_times) <= _MAX_DATE_OFFSET)


def _score_strata(codes: IndexArray, is_imminent: BoolArray, rates: FloatArray) -> float:
    """Return the penalised Poisson log likelihood of the notices `is_imminent`, with a share for each of `codes`.

    It is -inf if the notices far exceed their strata's churn `rates`, as with a column that is filled in later.
    """
    observed, expected = np.bincount(codes, is_imminent), np.bincount(codes, rates)
    excess = np.maximum(observed - expected - 3 * np.sqrt(expected), 0).sum()
    if codes.any() and excess > _MAX_UNEXPLAINED_SHARE * observed.sum():
        return -np.inf
    shares = np.clip(divide_or_default(observed, expected, 1.0), 1e-9, 1)
    penalty = np.count_nonzero(observed + expected) * np.log(observed.sum() + 2)
    return float((observed * np.log(shares) - expected * shares).sum() - penalty)


def _fit_survival(counts: IndexArray, expected_count: float) -> FloatArray:
    """Return the non-increasing ratio of `counts` to `expected_count`, carrying what exceeds the cap to later bins."""
    from scipy.optimize import isotonic_regression

    totals = np.cumsum(isotonic_regression(counts, increasing=False).x)
    limits = _MAX_PROBABILITY * expected_count * np.arange(1, len(counts) + 1)
    return divide_or_default(np.diff(np.minimum(totals, limits), prepend=0), expected_count)
