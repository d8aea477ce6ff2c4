"""The time axis of a project: its cut-offs, the lines' states at them, and the churn after them."""

from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

import numpy as np
import polars as pl

from desktop_app.model.calls.records import CallOptions, CallRecords, summarise_activity
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, format_timestamp, parse_timestamp
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.lifecycle.bookkeeping import BookkeepingLag, detect_bookkeeping_lag, detect_undated_lag
from desktop_app.model.lifecycle.date_columns import DateSelection, LeakTest, select_date_columns
from desktop_app.model.lifecycle.definition import ChurnOutcomes, Lifecycle
from desktop_app.model.lifecycle.notices import NoticePeriods, estimate_notice_periods
from desktop_app.model.lifecycle.records import CallTimes, LineRecords
from desktop_app.model.lifecycle.staleness import are_churn_times_stale, check_call_volume
from desktop_app.model.lifecycle.states import LineState, LineStates
from desktop_app.model.lifecycle.undated_churn import estimate_recorded_times

MIN_TIMESTAMP = 1_000_000
_MAX_CACHED_CUTOFFS = 3


class ChurnTimeSource(Enum):
    """The source of churn times. Each value is display text."""

    NONE = "labels, which have no dates"
    PERIODS = "churn periods"
    DATES = "churn dates"
    ESTIMATED = "labels, dated by each churner's last call"
    INACTIVITY = "silence in the call records"


@dataclass(frozen=True, eq=False)
class Timeline:
    """The `current` data, with the churn times and call records that date it.

    Times are Unix seconds, or period numbers. `churn_times` are as recorded, and NaN where no churn is
    dated; `find_churn_times` corrects them. The horizon is the forecast window, and `inactivity_days`
    the silence after which a line is dormant or, without labels, has churned.
    """

    current: ObservedData
    lines: LineRecords
    horizon_days: float
    inactivity_days: float
    churn_times: FloatArray | None = None
    calls: CallRecords | None = None
    call_options: CallOptions = CallOptions()  # noqa: RUF009
    non_customers: IndexArray = field(default_factory=lambda: np.empty(0, np.int64))
    is_node_table_stale: bool = False
    has_estimated_times: bool = False
    estimated_lag: BookkeepingLag | None = None
    _call_times_by_cutoff: dict[float, CallTimes] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def time_source(self) -> ChurnTimeSource:
        if self.has_estimated_times:
            return ChurnTimeSource.ESTIMATED
        if self.churn_times is not None and len(self._known_churn_times):
            if self._known_churn_times.max() >= MIN_TIMESTAMP:
                return ChurnTimeSource.DATES
            if self.calls is None:
                return ChurnTimeSource.PERIODS
        return ChurnTimeSource.NONE if self.calls is None else ChurnTimeSource.INACTIVITY

    @property
    def uses_inactivity(self) -> bool:
        return self.time_source is ChurnTimeSource.INACTIVITY

    @property
    def _known_churn_times(self) -> FloatArray:
        return self.churn_times_or_nan[np.isfinite(self.churn_times_or_nan) & self.current.labels.has_churned]

    @property
    def horizon(self) -> float:
        """The horizon in the timeline's unit: seconds, or one period."""
        return 1.0 if self.time_source is ChurnTimeSource.PERIODS else self.horizon_days * SECONDS_PER_DAY

    @property
    def horizon_text(self) -> str:
        return "period" if self.time_source is ChurnTimeSource.PERIODS else f"{self.horizon_days:g} days"

    @property
    def time_range(self) -> tuple[float, float]:
        """The half-open range (start, end) of the records. Raises InputError if nothing is dated."""
        if self.time_source is ChurnTimeSource.NONE:
            raise InputError(
                f"A cut-off needs call records ({make_option_placeholder('time')}), or churn dates or "
                f"periods ({make_option_placeholder('left_on')})."
            )
        if self.calls is not None:
            return self.calls.get_time_range(self.call_options)
        return float(self._known_churn_times.min()), float(self._known_churn_times.max()) + 1

    @cached_property
    def lifecycle(self) -> Lifecycle:
        """The churn definition for these records. Raises InputError if nothing is dated."""
        start, end = self.time_range
        labels = self.current.labels.churn_labels
        is_customer = copy_with_values(labels.is_known | self.uses_inactivity, self.non_customers, False)
        lag = self.estimated_lag
        if self.time_source is ChurnTimeSource.DATES and (call_times := self.find_call_times(end)):
            churn_times = np.where(labels.has_churned, self.churn_times_or_nan, np.nan)
            is_retained = is_customer & ~labels.has_churned
            lag = detect_bookkeeping_lag(self.lines, churn_times, is_retained, call_times, (start, end))
        return Lifecycle(
            self.lines if self._has_timestamps else replace(self.lines, activation_times=None, snapshots=None),
            is_customer,
            labels.has_churned,
            self.churn_times_or_nan,
            start,
            end,
            self.horizon,
            self.horizon * self.inactivity_days / self.horizon_days,
            self.calls is not None,
            self.uses_inactivity,
            lag,
        )

    @cached_property
    def notice_periods(self) -> NoticePeriods | None:
        """How long before their churn date lines give notice, or None if none is under notice."""
        return estimate_notice_periods(self.lifecycle) if self.time_source is ChurnTimeSource.DATES else None

    @property
    def _has_timestamps(self) -> bool:
        return self.time_source not in (ChurnTimeSource.NONE, ChurnTimeSource.PERIODS)

    @cached_property
    def date_columns(self) -> DateSelection:
        """The date columns that the forecast uses, and those that leak. Empty unless churn has dates."""
        if not self._has_timestamps or not self.lines.dates:
            return DateSelection()
        start, end = self.time_range
        churn_times = self.find_churn_times(end) if self.uses_inactivity else self.churn_times_or_nan
        call_times = self.find_call_times(end)
        leak_test = LeakTest(
            np.where(self.current.labels.has_churned, churn_times, np.nan),
            self.find_states(end).is_at_risk,
            None if call_times is None else call_times.first,
            start,
            end,
            self.horizon,
        )
        return select_date_columns(self.lines, leak_test)

    def summarise_calls(self, cutoff_time: float | None = None) -> pl.DataFrame:
        """Return the features of `summarise_activity` at `cutoff_time`, by default the end of the records."""
        assert self.calls is not None, "calls is None: the timeline has no call records"
        start, end = self.time_range
        cutoff_time = end if cutoff_time is None else cutoff_time
        if cutoff_time == end and self.current.activity.width:
            return self.current.activity
        return summarise_activity(self.calls, self.current.network.size, start, cutoff_time, self.horizon).features

    def find_call_times(self, cutoff_time: float) -> CallTimes | None:
        """Return each node's first and last calls before `cutoff_time`, or None without call records."""
        if self.calls is None:
            return None
        if (call_times := self._call_times_by_cutoff.get(cutoff_time)) is None:
            call_times = CallTimes.from_activity(self.summarise_calls(cutoff_time), cutoff_time)
            if len(self._call_times_by_cutoff) >= _MAX_CACHED_CUTOFFS:
                self._call_times_by_cutoff.clear()
            self._call_times_by_cutoff[cutoff_time] = call_times
        return call_times

    def find_states(self, cutoff_time: float | None = None) -> LineStates:
        """Return each line's state at `cutoff_time`, by default the end of the records.

        Without dates, a customer is either churned or active.
        """
        if self.time_source is ChurnTimeSource.NONE:
            codes = np.where(self.current.labels.has_churned, LineState.CHURNED, LineState.ACTIVE).astype(np.int8)
            return LineStates(freeze_array(copy_with_values(codes, self.non_customers, LineState.UNTRACKED)))
        lifecycle = self.lifecycle
        cutoff_time = lifecycle.end if cutoff_time is None else cutoff_time
        call_times = self.find_call_times(cutoff_time)
        return lifecycle.classify_lines(
            cutoff_time,
            lifecycle.find_start_times(call_times),
            None if call_times is None else call_times.get_last_times(lifecycle.counts_incoming),
            lifecycle.is_silence_informative(cutoff_time, call_times),
        )

    def parse_cutoff(self, cutoff_text: str) -> float:
        """Parse `cutoff_text`; raise InputError if it lies outside the records.

        A date may be up to one horizon after their end.
        """
        cutoff_time = parse_timestamp(cutoff_text)
        start, end = self.time_range
        if not start < cutoff_time <= end + (0 if self.time_source is ChurnTimeSource.PERIODS else self.horizon):
            raise InputError(
                f"The cut-off {cutoff_text} lies outside the records, which run from "
                f"{self.format_time(start)} to {self.format_time(end - 1)}."
            )
        return cutoff_time

    def resolve_cutoff(self, cutoff_text: str) -> float:
        """Parse `cutoff_text`; if it is empty, return the latest cut-off at which every outcome is known."""
        if cutoff_text:
            return self.parse_cutoff(cutoff_text)
        lifecycle = self.lifecycle
        if lifecycle.is_closed_by_silence.any():
            cutoff_time = self._compute_latest_cutoff(lifecycle.end - lifecycle.inactivity_threshold)
            # Training needs an earlier cut-off with complete outcomes too.
            earliest = float(lifecycle.coverage_starts.max(initial=lifecycle.start)) + lifecycle.inactivity_threshold
            if cutoff_time - self.horizon > earliest:
                return cutoff_time
        return self._compute_latest_cutoff(lifecycle.end)

    def resolve_testable_cutoff(self, cutoff_text: str) -> float:
        """Resolve `cutoff_text`; raise InputError unless the call records cover the horizon after it."""
        end = self.time_range[1]
        cutoff_time = self.resolve_cutoff(cutoff_text)
        if self.calls is not None and cutoff_time + 0.95 * self.horizon > end:
            raise InputError(
                f"The records end on {self.format_time(end - 1)}, less than one horizon after the "
                "cut-off, so nobody can tell who churned. Use an earlier cut-off or a shorter horizon."
            )
        self.check_coverage(min(cutoff_time + self.horizon, end))
        return cutoff_time

    def check_coverage(self, timestamp: float) -> None:
        """Raise InputError if the call records, or their node table, end well before `timestamp`."""
        if self.calls is None:
            return
        check_call_volume(self.calls, self.time_range, timestamp, self.horizon)
        if self.is_node_table_stale or (
            self.time_source is ChurnTimeSource.DATES
            and are_churn_times_stale(self._known_churn_times, self.time_range[0], timestamp, self.horizon)
        ):
            raise InputError(
                "By the member table nobody has churned lately, so it is older than the calls. Add a "
                f"fresh one, or end the calls at its date with {make_option_placeholder('until')}."
            )

    def _compute_latest_cutoff(self, end: float) -> float:
        """Return the time one horizon before `end`, at midnight, as churn dates seldom have an hour."""
        latest = end - self.horizon
        if self.horizon < SECONDS_PER_DAY:
            return latest
        return (latest + 0.02 * self.horizon) // SECONDS_PER_DAY * SECONDS_PER_DAY

    def format_time(self, timestamp: float) -> str:
        return f"period {timestamp:g}" if self.time_source is ChurnTimeSource.PERIODS else format_timestamp(timestamp)

    @property
    def churn_times_or_nan(self) -> FloatArray:
        node_count = self.current.network.size
        return np.full(node_count, np.nan) if self.churn_times is None else self.churn_times

    def observe_outcomes(self, nodes: IndexArray, start_time: float, end_time: float | None = None) -> ChurnOutcomes:
        """Return the outcomes of `nodes`, at risk at `start_time`, up to `end_time` (by default one horizon later)."""
        end_time = start_time + self.horizon if end_time is None else end_time
        lifecycle = self.lifecycle
        known_until = end_time if lifecycle.lag is None else lifecycle.end
        return lifecycle.observe_outcomes(
            nodes, (start_time, end_time), self.find_churn_times(known_until), known_until
        )

    def compute_outcomes(self, nodes: IndexArray, cutoff_time: float) -> BoolArray:
        """Return whether each of `nodes`, at risk at `cutoff_time`, had preventable churn in the next horizon."""
        return self.observe_outcomes(nodes, cutoff_time).has_churned

    def find_churn_times(self, end_time: float) -> FloatArray:
        """Return the churn time of each node that is known at `end_time` to have churned, and NaN for the others.

        Churn by inactivity, or with a bookkeeping lag, is dated at the last call.
        """
        needs_calls = self.uses_inactivity or self.lifecycle.lag is not None
        return self.lifecycle.find_churn_times(end_time, self.find_call_times(end_time) if needs_calls else None)

    def find_last_call_times(self, end_time: float) -> FloatArray:
        """Return the time of each node's last outgoing call before `end_time`, or -inf if none."""
        call_times = self.find_call_times(end_time)
        assert call_times is not None, "calls is None: the timeline has no call records"
        return call_times.last_outgoing

    def estimate_churn_times(self) -> Timeline:
        """Return a timeline in which churners are dated by their last call, with any bookkeeping lag.

        It applies to call records with undated churn labels; any other timeline is returned unchanged.
        """
        labels = self.current.labels.churn_labels
        if not self.uses_inactivity or not labels.has_churned.any():
            return self
        call_times = self.find_call_times(self.time_range[1])
        assert call_times is not None, "calls is None, but churn is defined by inactivity"
        is_retained = copy_with_values(labels.is_known & ~labels.has_churned, self.non_customers, False)
        lag = detect_undated_lag(self.lines, labels.has_churned, is_retained, call_times, self.time_range)
        churners = self.current.network.select_in_id_order(labels.has_churned)
        churn_times = estimate_recorded_times(
            churners, call_times, lag, self.time_range, self.horizon, self.current.random_seed
        )
        return replace(self, churn_times=churn_times, has_estimated_times=True, estimated_lag=lag)
