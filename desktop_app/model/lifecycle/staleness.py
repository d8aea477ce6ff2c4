"""Detection of call records, or churn dates, that stop before the time of a forecast."""

import numpy as np

from desktop_app.model.calls.records import CallRecords
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, format_timestamp

_MIN_EXPECTED_CALLS = 200
_MIN_DATED_CHURNERS = 20


def _compute_window(horizon: float) -> float:
    """Return the shortest interval without data, in seconds, that can count as their end."""
    return max(horizon / 4, 3 * SECONDS_PER_DAY)


def are_churn_times_stale(churn_times: FloatArray, start: float, timestamp: float, horizon: float) -> bool:
    """Return whether the `churn_times` from `start` on stop implausibly long before `timestamp`."""
    times = np.sort(churn_times[churn_times >= start])
    if len(times) < _MIN_DATED_CHURNERS or times[-1] - times[0] < horizon:
        return False
    # Long intervals also occur at random, and some operators close accounts only monthly.
    intervals = np.diff(times)
    return timestamp - times[-1] > max(_compute_window(horizon), 1.2 * intervals.max(), 10 * intervals.mean())


def check_call_volume(calls: CallRecords, time_range: tuple[float, float], timestamp: float, horizon: float) -> None:
    """Raise InputError if under 1 % of the expected calls occur from shortly before `timestamp` onwards.

    One late outlier would otherwise make every customer appear inactive. A temporary drop passes.
    """
    start, end = time_range
    window = _compute_window(horizon)
    window_share = window / max(timestamp - start, window)
    # Records are usually in time order, so the last few settle the question.
    last_times = calls.records["time"][-int(len(calls.records) * window_share / 50) - 1 :]
    if np.count_nonzero((last_times >= timestamp - window) & (last_times < end)) >= len(last_times) / 2:
        return
    earlier_count = recent_count = 0
    for chunk in calls.iter_chunks():
        times = chunk["time"]
        earlier_count += int(np.count_nonzero((times >= start) & (times < timestamp)))
        recent_count += int(np.count_nonzero((times >= timestamp - window) & (times < end)))
    expected_count = earlier_count * window_share
    if expected_count >= _MIN_EXPECTED_CALLS and recent_count < expected_count / 100:
        raise InputError(
            f"The records all but stop before {format_timestamp(timestamp)}: "
            f"{format_count(recent_count, 'call')} in {window / SECONDS_PER_DAY:.0f} days, "
            f"where {expected_count:,.0f} are usual. "
            f"Say where they really end with {make_option_placeholder('until')}."
        )
