"""Recency, frequency and tenure features of each node's calls, and its neighbours' activity."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.forecast.call_history import (
    INCOMING_FLAG,
    MAX_TICK,
    NEIGHBOUR_MASK,
    NEIGHBOUR_SHIFT,
    TICK_SHIFT,
    TICKS_PER_HORIZON,
    TICKS_PER_LAG,
    CallHistory,
)

# Half-lives are in horizons. A slice is 1/30 of a horizon, and is active if it has an outgoing call.
_CALL_HALF_LIVES = np.array([0.1, 0.5, 1.0, 3.0])
_SLICE_HALF_LIVES = np.array([0.1, 0.3, 1.0, 3.0, 10.0])
_WINDOW_TICKS = np.array([TICKS_PER_HORIZON // 8, TICKS_PER_HORIZON // 4, TICKS_PER_HORIZON // 2, TICKS_PER_HORIZON])
_TICKS_PER_SLICE = TICKS_PER_HORIZON // 30
_MAX_SLICES = 600
_DECAY_STEP = 8
_CALL_DECAY = 0.5 ** np.outer(np.arange(0, MAX_TICK + 1, _DECAY_STEP) / TICKS_PER_HORIZON, 1 / _CALL_HALF_LIVES)
_SLICE_DECAY = 0.5 ** np.outer(np.arange(_MAX_SLICES) / 30, 1 / _SLICE_HALF_LIVES)
_MAX_RECENCY = 20 * TICKS_PER_HORIZON

# Row offsets in the kernel's statistics.
_RECENCY, _DECAYED_CALLS, _WINDOW_CALLS, _DECAYED_SLICES = 0, 2, 10, 15
_TOTAL_CALLS, _ACTIVE_SLICES, _ACTIVE_LAGS, _MAX_INTERVAL, _REACTIVATIONS, _SECOND_RECENCY = (14, 20, 21, 22, 23, 24)
_OUT_DEGREE, _MUTUAL_DEGREE, _WEIGHT_SUM, _ACTIVE_SUM, _VOLUME_SUM = (25, 26, 27, 28, 29)
_CHURNER_CALLS, _STATISTIC_COUNT = 30, 31


class CallFeatures:
    """The call statistics of `nodes` at a cut-off `lag` half horizons before the reference time.

    `tenure` and `recency` are the horizons since the first call and the last outgoing call. `recent_calls`,
    `horizon_calls` and `total_calls` count outgoing calls in the last quarter horizon, the last horizon and all
    time. `typical_rate` is an exponentially weighted count per horizon. `churner_calls` is the decayed count of
    calls with each neighbour, weighted by the neighbour's `churn_recency`.
    """

    def __init__(self, history: CallHistory, nodes: IndexArray, lag: int, churn_recency: FloatArray) -> None:
        self._history = history
        self._nodes = nodes
        self._lag = lag
        node_activity = np.empty((len(churn_recency), 3), np.float32)
        volume = np.zeros(len(churn_recency), np.float32)
        for call_counts in history.call_counts[lag:][::-1]:
            volume *= 0.5
            np.add(volume, call_counts, volume, dtype=np.float32)
        node_activity[:, 0] = history.call_counts[lag] > 0
        node_activity[:, 1] = np.log1p(volume)
        node_activity[:, 2] = churn_recency
        self._statistics = np.empty((_STATISTIC_COUNT, len(nodes)), np.float32)
        arguments = (history.indptr, history.events, nodes, lag * TICKS_PER_LAG, node_activity)
        _accumulate_statistics.map_rows(len(nodes), *arguments, _CALL_DECAY, _SLICE_DECAY, self._statistics)
        first_ticks = history.first_ticks[nodes]
        self.tenure = np.maximum(first_ticks - lag * TICKS_PER_LAG, 0).astype(np.float32) / TICKS_PER_HORIZON
        self.recency = self._statistics[_RECENCY] / TICKS_PER_HORIZON
        self.recent_calls = self._statistics[_WINDOW_CALLS + 1]
        self.horizon_calls = self._statistics[_WINDOW_CALLS + 3]
        self.churner_calls = self._statistics[_CHURNER_CALLS]
        self.total_calls = self._statistics[_TOTAL_CALLS]
        self.typical_rate = self._to_rate(self._statistics[_DECAYED_CALLS + 3], _CALL_HALF_LIVES[3], self.tenure)

    @staticmethod
    def _to_rate(decayed_count: FloatArray, half_life: float, duration: FloatArray | float) -> FloatArray:
        """Convert a decayed count over `duration` horizons to a rate per horizon.

        Unlike the count, the rate does not grow with the duration of the records.
        """
        exposure = half_life / np.log(2) * (1 - 0.5 ** (np.maximum(duration, 0.5) / half_life))
        return decayed_count / np.float32(exposure)

    def build_usage_features(self) -> list[FloatArray]:
        """Return log rates, recencies and regularity, and Poisson residuals of recent call counts."""
        statistics = self._statistics
        record_duration = (self._history.tick_count - self._lag * TICKS_PER_LAG) / TICKS_PER_HORIZON
        half_lives = [*_CALL_HALF_LIVES, *_CALL_HALF_LIVES, *_SLICE_HALF_LIVES]
        decayed_counts = [*statistics[_DECAYED_CALLS:_WINDOW_CALLS], *statistics[_DECAYED_SLICES:_ACTIVE_SLICES]]
        features = [
            self._to_rate(count, half_life, record_duration)
            for count, half_life in zip(decayed_counts, half_lives, strict=True)
        ]
        slice_rate = self._to_rate(statistics[_DECAYED_SLICES + 3], _SLICE_HALF_LIVES[3], self.tenure)
        features += [
            10 * self.recency,
            10 * statistics[_RECENCY + 1] / TICKS_PER_HORIZON,
            statistics[_SECOND_RECENCY] / 3,
            self.recent_calls,
            self.horizon_calls,
            self.typical_rate,
            self.typical_rate * self.recency,
            slice_rate * self.recency,
            statistics[_ACTIVE_SLICES],
            10 * statistics[_ACTIVE_LAGS] / np.minimum(2 * self.tenure + 1, 16),
            statistics[_MAX_INTERVAL] / 3,
            statistics[_REACTIVATIONS] / (1 + self.tenure),
        ]
        if self._history.call_seconds is not None:
            rows = self._history.call_seconds[self._lag : self._lag + 2]
            features.append(rows[:, self._nodes].sum(axis=0) / (self.horizon_calls + 1))
        expected = np.outer(_WINDOW_TICKS / TICKS_PER_HORIZON, self.typical_rate).astype(np.float32)
        residuals = (expected - statistics[_WINDOW_CALLS:_TOTAL_CALLS]) / np.sqrt(expected + 1)
        return [*map(np.log1p, features), *np.arcsinh(residuals)]

    def build_tenure_features(self) -> list[FloatArray]:
        """Return the logs of tenure, total calls and the number of active half horizons."""
        return [np.log1p(values) for values in (10 * self.tenure, self.total_calls, self._statistics[_ACTIVE_LAGS])]

    def build_neighbour_features(self) -> list[FloatArray]:
        """Return the log decayed out-degree and mutual degree, and the neighbours' mean activity."""
        statistics = self._statistics
        means = [
            divide_or_default(statistics[column], statistics[_WEIGHT_SUM]) for column in (_ACTIVE_SUM, _VOLUME_SUM)
        ]
        return [np.log1p(statistics[_OUT_DEGREE]), np.log1p(statistics[_MUTUAL_DEGREE]), *means]


@compiled_kernel
def _accumulate_statistics(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    events: IndexArray,
    nodes: IndexArray,
    cutoff_tick: int,
    node_activity: FloatArray,
    call_decay: FloatArray,
    slice_decay: FloatArray,
    statistics: FloatArray,
) -> None:
    """Fill a range of columns of `statistics` from the `events` of `nodes` before `cutoff_tick`.

    `node_activity`, shape (all nodes, 3), has whether a node called in the last half horizon,
    its log decayed call count, and the recency of its churn. The direction of a call is unpredictable,
    so it selects an index or a factor, and never a branch.
    """
    is_active = np.zeros(_MAX_SLICES + 1, np.bool_)
    active_slices = np.empty(_MAX_SLICES, np.int64)
    totals = np.empty(_STATISTIC_COUNT)
    for row in range(start_row, stop_row):
        totals[:] = 0
        totals[_RECENCY] = totals[_RECENCY + 1] = _MAX_RECENCY
        end = indptr[nodes[row] + 1]
        max_age = 0
        outgoing = incoming = 0.0
        for index in range(indptr[nodes[row]], end):
            event = events[index]
            age = (event >> TICK_SHIFT & MAX_TICK) - cutoff_tick
            if age >= 0:
                direction = event & INCOMING_FLAG
                totals[_RECENCY + direction] = min(totals[_RECENCY + direction], age)
                for k in range(4):
                    totals[_DECAYED_CALLS + 4 * direction + k] += call_decay[age // _DECAY_STEP, k]
                outgoing += (1 - direction) * call_decay[age // _DECAY_STEP, 2]
                incoming += direction * call_decay[age // _DECAY_STEP, 2]
                # Each call is counted in its shortest window, and the counts are accumulated below.
                window = 0
                for k in range(4):
                    window += age >= _WINDOW_TICKS[k]
                totals[_WINDOW_CALLS + window] += 1 - direction
                is_active[min(age // _TICKS_PER_SLICE + direction * _MAX_SLICES, _MAX_SLICES)] = True
                max_age = max(max_age, age)
            if index + 1 == end or events[index + 1] >> NEIGHBOUR_SHIFT != event >> NEIGHBOUR_SHIFT:
                neighbour = event >> NEIGHBOUR_SHIFT & NEIGHBOUR_MASK
                weight = np.sqrt(outgoing + incoming)
                totals[_OUT_DEGREE] += min(outgoing, 1.0)
                totals[_MUTUAL_DEGREE] += min(outgoing, incoming, 1.0)
                totals[_WEIGHT_SUM] += weight
                totals[_ACTIVE_SUM] += weight * node_activity[neighbour, 0]
                totals[_VOLUME_SUM] += weight * node_activity[neighbour, 1]
                totals[_CHURNER_CALLS] += (outgoing + incoming) * node_activity[neighbour, 2]
                outgoing = incoming = 0.0
        for statistic in range(_WINDOW_CALLS, _TOTAL_CALLS):
            totals[statistic + 1] += totals[statistic]
        active_count = 0
        for slice_index in range(min(max_age // _TICKS_PER_SLICE + 1, _MAX_SLICES)):
            active_slices[active_count] = slice_index
            active_count += is_active[slice_index]
            is_active[slice_index] = False
        _accumulate_slices(active_slices, active_count, slice_decay, totals)
        for statistic in range(_STATISTIC_COUNT):
            statistics[statistic, row] = totals[statistic]


@compiled_kernel
def _accumulate_slices(active_slices: IndexArray, active_count: int, decay: FloatArray, totals: FloatArray) -> None:
    """Add the regularity statistics of the first `active_count` of `active_slices`, latest first, to `totals`."""
    totals[_SECOND_RECENCY] = active_slices[1] if active_count > 1 else _MAX_SLICES
    for position in range(active_count):
        index, previous = active_slices[position], active_slices[max(position - 1, 0)]
        for k in range(5):
            totals[_DECAYED_SLICES + k] += decay[index, k]
        totals[_ACTIVE_SLICES] += index < 30
        totals[_ACTIVE_LAGS] += (index < 16 * 15) & ((position == 0) | (index // 15 != previous // 15))
        totals[_MAX_INTERVAL] = max(totals[_MAX_INTERVAL], index - previous)
        totals[_REACTIVATIONS] += index - previous > 30
