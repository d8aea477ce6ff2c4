"""Statistics of the contagion test that need individual calls, from the packed events of a CallHistory."""

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.forecast.call_history import (
    INCOMING_FLAG,
    MAX_TICK,
    NEIGHBOUR_MASK,
    NEIGHBOUR_SHIFT,
    NODE_SHIFT,
    TICK_SHIFT,
    TICKS_PER_HORIZON,
    CallHistory,
)

_MIN_CALLS_TO_ACTIVE_NEIGHBOURS = 5


def find_explained_silence(history: CallHistory, churn_ticks: IndexArray) -> BoolArray:
    """Return a mask of the churners whose silence may only mean that their neighbours are gone.

    They made fewer than _MIN_CALLS_TO_ACTIVE_NEIGHBOURS calls, in the two horizons up to their
    churn, to neighbours who were still in the records one horizon after it.
    """
    has_churned = churn_ticks >= 0
    last_ticks = history.find_last_ticks(counts_incoming=True)[0]
    is_selected = np.repeat(has_churned, np.diff(history.indptr)) & (history.events & INCOMING_FLAG == 0)
    events = history.events[is_selected]
    callers, callees = events >> NODE_SHIFT, events >> NEIGHBOUR_SHIFT & NEIGHBOUR_MASK
    is_counted = (events >> TICK_SHIFT & MAX_TICK < churn_ticks[callers] + 2 * TICKS_PER_HORIZON) & (
        last_ticks[callees] < np.maximum(churn_ticks[callers] - TICKS_PER_HORIZON, TICKS_PER_HORIZON // 2)
    )
    call_counts = np.bincount(callers[is_counted], minlength=len(churn_ticks))
    return has_churned & (call_counts < _MIN_CALLS_TO_ACTIVE_NEIGHBOURS)


def compute_call_rates(
    history: CallHistory, sources: IndexArray, targets: IndexArray, churn_ticks: IndexArray
) -> FloatArray:
    """Return the calls per horizon between `sources` and `targets`, while neither had churned.

    Unlike a call count, the rate does not depend on when either end churned.
    """
    pair_keys = sources.astype(np.int64) << NODE_SHIFT | targets.astype(np.int64) << NEIGHBOUR_SHIFT
    events = history.events.view(np.uint64)
    starts, stops = (np.searchsorted(events, (pair_keys + step).view(np.uint64)) for step in (0, 1 << NEIGHBOUR_SHIFT))
    shared_ticks = history.tick_count - np.maximum(churn_ticks[sources], churn_ticks[targets])
    return (stops - starts) / np.maximum(shared_ticks / TICKS_PER_HORIZON, 1)
