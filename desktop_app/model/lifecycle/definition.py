"""The churn definition applied to dated data: line states, corrected churn times and outcomes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, freeze_array
from desktop_app.model.lifecycle.bookkeeping import BookkeepingLag
from desktop_app.model.lifecycle.coverage import find_coverage_start
from desktop_app.model.lifecycle.records import CallTimes, LineRecords
from desktop_app.model.lifecycle.states import LineState, LineStates

# Months differ in length, so a window may exceed the range of complete labels by this many horizons.
_COVERAGE_TOLERANCE = 0.1
_MAX_SILENT_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class ChurnOutcomes:
    """What happened to some lines in a time window.

    Attributes:
        has_churned: Preventable churn within the window.
        is_pending: The line has a bookkeeping lag, and the records end too soon to tell.
        is_evaluable: The line counts in a rate or an AUC. It does not if it is pending, had churned
            before the window, or was censored by churn of an ignored type.
    """

    has_churned: BoolArray
    is_pending: BoolArray
    is_evaluable: BoolArray


@dataclass(frozen=True, eq=False)
class Lifecycle:
    """The rules that give each line's state and churn time. Times and durations share the timeline's unit.

    Attributes:
        is_customer: A mask of the nodes that are not off-net numbers, and whose label is known.
        has_churned, recorded_times: The labels and dates of the customer table, NaN where undated.
        start, end: The half-open range of the records.
        uses_inactivity: Whether there are no labels, so that silence itself is churn.
    """

    lines: LineRecords
    is_customer: BoolArray
    has_churned: BoolArray
    recorded_times: FloatArray
    start: float
    end: float
    horizon: float
    inactivity_threshold: float
    has_calls: bool
    uses_inactivity: bool
    lag: BookkeepingLag | None

    @cached_property
    def is_tracked(self) -> BoolArray:
        """A mask of the customers whose churn time, or lack of churn, is known."""
        if self.uses_inactivity:
            return self.is_customer
        return self.is_customer & ~(self.has_churned & np.isnan(self.recorded_times))

    @property
    def counts_incoming(self) -> bool:
        """Whether an incoming call ends a line's silence."""
        return not self.uses_inactivity and (self.lag is None or self.lag.counts_incoming)

    @cached_property
    def is_closed_by_silence(self) -> BoolArray:
        """A mask of the lines whose churn is known only one inactivity threshold after it happens."""
        return np.zeros(self.lines.node_count, bool) if self.lag is None else self.lag.is_closed_by_silence

    @property
    def pending_duration(self) -> float:
        """The duration of records that must follow a window before `is_closed_by_silence` has outcomes in it."""
        return max(self.inactivity_threshold - _COVERAGE_TOLERANCE * self.horizon, 0)

    @cached_property
    def coverage_starts(self) -> FloatArray:
        """The time from which the table lists every churner like each line; -inf if it lost none."""
        starts = np.full(self.lines.node_count, -np.inf)
        if not self.has_calls or self.uses_inactivity:
            return starts
        for is_member in (self.is_closed_by_silence, ~self.is_closed_by_silence):
            is_churner = is_member & self.has_churned
            if is_churner.any():
                lags = self.lag.durations[is_churner] if self.lag else np.zeros(1)
                times = self.recorded_times[is_churner] - lags
                end = self.end - float(np.median(lags))
                starts[is_member] = find_coverage_start(times, self.start, end, self.horizon)
        return starts

    def find_start_times(self, call_times: CallTimes | None) -> FloatArray:
        """Return each line's activation time or, lacking one, that of its first call; -inf without either source."""
        fallback = np.full(self.lines.node_count, -np.inf) if call_times is None else call_times.first
        activation_times = self.lines.activation_times
        return (
            fallback if activation_times is None else np.where(np.isnan(activation_times), fallback, activation_times)
        )

    def _find_silence_starts(self, last_times: FloatArray) -> FloatArray:
        """Return the time since which each line is known to have been silent, given its last call."""
        silence_starts = np.maximum(last_times, self.start)
        activation_times = self.lines.activation_times
        return silence_starts if activation_times is None else np.fmax(silence_starts, activation_times)

    def find_churn_times(self, end_time: float, call_times: CallTimes | None) -> FloatArray:
        """Return the time of each churn that is known at `end_time`, and NaN for the other nodes.

        Churn by inactivity, and churn with a bookkeeping lag, is dated at the last call. `call_times`
        are those at `end_time`, and are needed only in these two cases.
        """
        if self.uses_inactivity:
            assert call_times is not None, "call_times is None, but churn is defined by inactivity"
            times = call_times.last_outgoing
            return np.where(np.isfinite(times) & (times < end_time - self.inactivity_threshold), times, np.nan)
        is_recorded = self.has_churned & (self.recorded_times < end_time)
        times = np.where(is_recorded, self.recorded_times, np.nan)
        if self.lag is None or call_times is None:
            return times
        silence_starts = self._find_silence_starts(call_times.get_last_times(self.counts_incoming))
        is_silent = (
            self.is_closed_by_silence & self.is_tracked & (silence_starts < end_time - self.inactivity_threshold)
        )
        is_corrected = is_silent | (is_recorded & (self.lag.durations > 0))
        return np.where(is_corrected, np.fmin(times, silence_starts), times)

    def is_silence_informative(self, cutoff_time: float, call_times: CallTimes | None) -> bool:
        """Return whether silence makes a line dormant. It does not if most retained customers are silent."""
        if call_times is None:
            return False
        is_retained = self.is_tracked & ~(self.recorded_times < cutoff_time)
        last_times = call_times.get_last_times(self.counts_incoming)[is_retained]
        silent_count = int(np.count_nonzero(last_times < cutoff_time - self.inactivity_threshold))
        return self.lag is not None or silent_count <= _MAX_SILENT_SHARE * len(last_times)

    def find_notices(self, cutoff_time: float) -> BoolArray:
        """Return a mask of the lines whose churn date lies after `cutoff_time`, and was known by then."""
        is_later = self.recorded_times >= cutoff_time
        if cutoff_time >= self.end:
            is_retained = self.is_customer & ~self.has_churned
            # If most retained customers have a future date, it is the end of a contract and not a notice.
            is_scheduled = 2 * np.count_nonzero(is_later & is_retained) > is_retained.sum()
            return is_later & self.has_churned if is_scheduled else is_later
        if (snapshots := self.lines.snapshots) is None:
            return np.zeros(len(is_later), bool)
        was_known = snapshots.has_churn_date[snapshots.find_rows(cutoff_time)] & (snapshots.first_times < cutoff_time)
        return is_later & self.has_churned & was_known

    def classify_lines(
        self, cutoff_time: float, start_times: FloatArray, last_times: FloatArray | None, has_dormancy: bool
    ) -> LineStates:
        """Return each line's state at `cutoff_time`, from what was known then.

        `last_times` are the last calls before it, or None without call records. `has_dormancy` is
        the result of `is_silence_informative`.
        """
        codes = np.full(self.lines.node_count, LineState.ACTIVE, np.int8)
        # A first call early in the records does not show that the line is new.
        has_known_start = start_times > self.start + self.horizon
        if self.lines.activation_times is not None:
            has_known_start |= ~np.isnan(self.lines.activation_times)
        new_duration = min(self.horizon, self.inactivity_threshold)
        codes[has_known_start & (start_times > cutoff_time - new_duration)] = LineState.NEW
        threshold_time = cutoff_time - self.inactivity_threshold
        if self.uses_inactivity:
            assert last_times is not None, "last_times is None, but churn is defined by inactivity"
            codes[last_times < threshold_time] = LineState.CHURNED
            codes[np.isinf(last_times)] = LineState.NOT_YET_ACTIVE
        else:
            if has_dormancy and last_times is not None:
                codes[self._find_silence_starts(last_times) < threshold_time] = LineState.DORMANT
            is_unstarted = start_times >= cutoff_time
            if not has_dormancy and cutoff_time >= self.end:
                is_unstarted &= np.isfinite(start_times)
                codes[np.isposinf(start_times)] = LineState.ACTIVE
            codes[is_unstarted] = LineState.NOT_YET_ACTIVE
            codes[self.find_notices(cutoff_time)] = LineState.UNDER_NOTICE
            codes[self.has_churned & (self.recorded_times < cutoff_time)] = LineState.CHURNED
            is_undated = self.is_customer & ~self.is_tracked
            codes[is_undated] = LineState.CHURNED if cutoff_time >= self.end else LineState.UNTRACKED
        codes[~self.is_customer] = LineState.UNTRACKED
        return LineStates(freeze_array(codes))

    def observe_outcomes(
        self, nodes: IndexArray, window: tuple[float, float], churn_times: FloatArray, known_until: float
    ) -> ChurnOutcomes:
        """Return the outcomes of `nodes` in the half-open `window`, from the `churn_times` known at `known_until`."""
        start_time, end_time = window
        times, is_ignored = churn_times[nodes], self.lines.is_ignored[nodes]
        if self.uses_inactivity:
            # This churn is dated at the last call, which may precede the window in which the threshold is reached.
            return ChurnOutcomes(~np.isnan(times), np.zeros(len(nodes), bool), self.is_tracked[nodes])
        is_pending = self.is_closed_by_silence[nodes] & (end_time + self.pending_duration > known_until)
        is_covered = self.coverage_starts[nodes] <= start_time + _COVERAGE_TOLERANCE * self.horizon
        is_censored = (times < start_time) | (is_ignored & (times < end_time))
        is_evaluable = self.is_tracked[nodes] & is_covered & ~is_pending & ~is_censored
        return ChurnOutcomes((times < end_time) & ~is_censored, is_pending, is_evaluable)
