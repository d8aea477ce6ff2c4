"""Person-period data: the active customers, columns and outcomes at each earlier cut-off."""

from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.forecast.call_history import (
    MAX_LAGS,
    MAX_TICK,
    TICKS_PER_HORIZON,
    TICKS_PER_LAG,
    CallHistory,
    build_call_history,
    to_ticks,
)
from desktop_app.model.forecast.dataset import FeatureBlock, encode_column_blocks
from desktop_app.model.forecast.temporal_adjacency import TemporalAdjacency
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline
from desktop_app.model.inference.tabular.estimators import FeatureEncoder
from desktop_app.model.lifecycle.definition import ChurnOutcomes
from desktop_app.model.lifecycle.states import LineState, LineStates

_MAX_CUTOFFS = 24
_MAX_AVERAGED_COLUMNS = 8
# Counts of churned neighbours are comparable between cut-offs only with this many horizons of labels.
_MIN_NEIGHBOUR_COVERAGE = 3


@dataclass(frozen=True, eq=False)
class CustomerPeriods:
    """A `timeline` divided into cut-offs before `reference_time`, with nodes indexed in id order.

    A cut-off is identified by its lag: the number of half horizons before `reference_time`.
    """

    timeline: Timeline
    reference_time: float
    _states_by_lag: dict[int, LineStates] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def id_order(self) -> IndexArray:
        return self.timeline.current.network.id_order

    @cached_property
    def history(self) -> CallHistory | None:
        timeline = self.timeline
        if timeline.calls is None:
            return None
        network = timeline.current.network
        return build_call_history(timeline.calls, timeline.call_options, network, self.reference_time, timeline.horizon)

    @cached_property
    def adjacency(self) -> TemporalAdjacency:
        """The edges in id order. Without call records, all of them are present at every cut-off."""
        if self.history:
            return self.history.adjacency
        adjacency = self.timeline.current.network.sorted_by_id.adjacency
        first_ticks = np.full(len(adjacency.neighbours), MAX_TICK, np.int32)
        return TemporalAdjacency(adjacency.indptr, adjacency.neighbours, first_ticks)

    @cached_property
    def _static_columns(self) -> pl.DataFrame:
        """The feature columns other than dates, in id order."""
        table = self.timeline.current.columns.drop(self.timeline.date_columns.selected, strict=False)
        return table[self.id_order] if table.width else table

    @cached_property
    def column_encoder(self) -> FeatureEncoder:
        return FeatureEncoder(self._static_columns)

    @cached_property
    def column_blocks(self) -> list[FeatureBlock]:
        return encode_column_blocks(self._static_columns, self.column_encoder) if self._static_columns.width else []

    @cached_property
    def tick_count(self) -> int:
        """The duration of the records before `reference_time`, in ticks."""
        return int(to_ticks(self.reference_time, np.array(self.timeline.time_range[0]), self.timeline.horizon))

    @property
    def is_latest(self) -> bool:
        return self.reference_time >= self.timeline.time_range[1]

    @property
    def uses_inactivity(self) -> bool:
        return self.timeline.uses_inactivity

    @property
    def inactivity_ticks(self) -> int:
        return round(TICKS_PER_HORIZON * self.timeline.inactivity_days / self.timeline.horizon_days)

    @cached_property
    def is_tracked(self) -> BoolArray:
        """A mask of the customers whose churn time, or lack of churn, is known."""
        return self.timeline.lifecycle.is_tracked[self.id_order]

    @cached_property
    def is_ignored(self) -> BoolArray:
        """A mask of the lines whose churn censors them, and is not an event."""
        return self.timeline.lines.is_ignored[self.id_order]

    def _to_ticks(self, times: FloatArray) -> IndexArray:
        """Convert one time for each of the timeline's nodes to ticks, in id order."""
        return to_ticks(self.reference_time, times[self.id_order], self.timeline.horizon).astype(np.int32)

    @cached_property
    def _churn_times(self) -> FloatArray:
        return self.timeline.find_churn_times(self.reference_time)

    @cached_property
    def churn_ticks(self) -> IndexArray:
        """The tick of each node's churn, as `Timeline.find_churn_times` dates it, or -1."""
        ticks = self._to_ticks(np.nan_to_num(self._churn_times, nan=np.inf))
        is_dated = ticks < MAX_TICK if self.uses_inactivity else True
        return np.where(is_dated & self.is_tracked, ticks, -1).astype(np.int32)

    @cached_property
    def _start_times(self) -> FloatArray:
        return self.timeline.lifecycle.find_start_times(self.timeline.find_call_times(self.reference_time))

    @property
    def start_ticks(self) -> IndexArray:
        """The tick of each line's activation or first call, or -1 if it has not started."""
        return self._to_ticks(self._start_times)

    @cached_property
    def label_tick_range(self) -> tuple[IndexArray, IndexArray]:
        """The latest and the earliest tick at which each line's churn would be on record."""
        lifecycle = self.timeline.lifecycle
        latest_ticks = lifecycle.is_closed_by_silence[self.id_order] * np.int32(self.inactivity_ticks)
        return latest_ticks, self._to_ticks(lifecycle.coverage_starts)

    def get_cutoff_time(self, lag: int) -> float:
        return self.reference_time - lag * self.timeline.horizon / 2

    def get_training_lags(self) -> list[int]:
        """Return the lags of the cut-offs at which some lines' outcomes are known, latest first."""
        stride = 2 if self.timeline.time_source is ChurnTimeSource.PERIODS else 1
        first_lag = 2 + int(self.pending_lags[self.is_tracked].min(initial=MAX_LAGS)) * bool(self.is_tracked.any())
        return [
            lag
            for lag in range(first_lag, min(first_lag + _MAX_CUTOFFS, MAX_LAGS - 3), stride)
            if lag * TICKS_PER_LAG <= self.tick_count - (0 if lag == first_lag else TICKS_PER_LAG)
        ]

    @cached_property
    def pending_lags(self) -> IndexArray:
        """The lags after the end of a horizon for which each line's outcome in it is still unknown."""
        lifecycle = self.timeline.lifecycle
        return lifecycle.is_closed_by_silence[self.id_order] * ceil(lifecycle.pending_duration / lifecycle.horizon * 2)

    def has_outgoing_calls(self, start_lag: int, stop_lag: int | None = None) -> BoolArray:
        """Return a mask of the nodes that made a call in the lags [start_lag, stop_lag)."""
        assert self.history is not None, "history is None: the timeline has no call records"
        return self.history.call_counts[start_lag:stop_lag].sum(axis=0) > 0

    @cached_property
    def _has_dormancy(self) -> bool:
        call_times = self.timeline.find_call_times(self.reference_time)
        return self.timeline.lifecycle.is_silence_informative(self.reference_time, call_times)

    def find_states(self, lag: int) -> LineStates:
        """Return the state of each line at the cut-off `lag`, in id order.

        At an earlier cut-off the last calls come from `history`, which saves a pass over the records.
        """
        if lag not in self._states_by_lag:
            timeline = self.timeline
            if lag == 0:
                states = timeline.find_states(self.reference_time)
            else:
                last_times = None
                if self.history:
                    last_ticks = self.history.find_last_ticks(timeline.lifecycle.counts_incoming)
                    ticks = last_ticks[lag][timeline.current.network.id_rank]
                    ages = (ticks + 0.5) * (timeline.horizon / TICKS_PER_HORIZON)
                    last_times = np.where(ticks == MAX_TICK, -np.inf, self.reference_time - ages)
                cutoff_time = self.get_cutoff_time(lag)
                states = timeline.lifecycle.classify_lines(
                    cutoff_time, self._start_times, last_times, self._has_dormancy
                )
            self._states_by_lag[lag] = LineStates(states.codes[self.id_order])
        return self._states_by_lag[lag]

    def find_active_nodes(self, lag: int) -> IndexArray:
        """Return the lines that were active or new at the cut-off `lag`."""
        return np.flatnonzero(self.find_states(lag).is_at_risk)

    def _observe_outcomes(self, lag: int, nodes: IndexArray) -> ChurnOutcomes:
        window = self.get_cutoff_time(lag), self.get_cutoff_time(lag - 2)
        lifecycle = self.timeline.lifecycle
        return lifecycle.observe_outcomes(self.id_order[nodes], window, self._churn_times, self.reference_time)

    def find_examples(self, lag: int) -> IndexArray:
        """Return the lines at risk at the cut-off `lag` whose outcome is known and uncensored."""
        nodes = self.find_active_nodes(lag)
        if not self.uses_inactivity:
            nodes = nodes[self._observe_outcomes(lag, nodes).is_evaluable]
        snapshots = self.timeline.lifecycle.lines.snapshots
        if snapshots is not None and snapshots.supports_training:
            first_times = snapshots.first_times[self.id_order[nodes]]
            nodes = nodes[first_times < self.get_cutoff_time(lag)]
        return nodes

    def estimate_notice_probabilities(self, lag: int, nodes: IndexArray) -> FloatArray:
        """Return the probability that each of `nodes` was under a notice at the cut-off `lag` that is not on record.

        It is 0 for an earlier reference time, at which such lines are scored too.
        """
        if not self.is_latest or (notice_periods := self.timeline.notice_periods) is None:
            return np.zeros(len(nodes))
        return notice_periods.compute_probabilities(self.id_order[nodes], self.get_cutoff_time(lag))

    def compute_outcomes(self, lag: int, nodes: IndexArray) -> BoolArray:
        """Return whether each of `nodes` had preventable churn within one horizon after the cut-off `lag`."""
        if self.uses_inactivity:
            return self.find_states(lag - 2).mask(LineState.CHURNED)[nodes]
        return self._observe_outcomes(lag, nodes).has_churned

    @cached_property
    def has_short_coverage(self) -> bool:
        """Whether some lines' churn is on record for only the last few horizons, as in a month-end snapshot."""
        coverage_start = self.timeline.lifecycle.coverage_starts.max()
        return bool(coverage_start > self.reference_time - _MIN_NEIGHBOUR_COVERAGE * self.timeline.horizon)

    def find_column_values(self, lag: int, nodes: IndexArray) -> tuple[pl.DataFrame | None, dict[str, FloatArray]]:
        """Return the feature columns and the dates of `nodes`, as of the cut-off `lag`.

        The columns are None unless there are snapshots; the current table then applies.
        """
        timeline = self.timeline
        dates = timeline.date_columns.selected
        if (snapshots := timeline.lifecycle.lines.snapshots) is None:
            return None, {name: values[self.id_order[nodes]] for name, values in dates.items()}
        rows = snapshots.find_rows(self.get_cutoff_time(lag))[self.id_order[nodes]]
        names = self._static_columns.columns
        return snapshots.columns[names][rows] if names else None, {name: snapshots.dates[name][rows] for name in dates}

    @cached_property
    def averaged_columns(self) -> FloatArray | None:
        """A customer indicator, then the first numeric columns, standardised and 0 for other nodes; or None.

        With snapshots there are none, since the current values would postdate the earlier cut-offs.
        """
        table = self._static_columns
        features = [block.features[0] for block in self.column_blocks if table[str(block.family)].dtype.is_numeric()]
        if not features or self.timeline.lines.snapshots is not None:
            return None
        is_customer = self.timeline.lifecycle.is_customer[self.id_order]
        return np.column_stack([is_customer, *(values * is_customer for values in features[:_MAX_AVERAGED_COLUMNS])])
