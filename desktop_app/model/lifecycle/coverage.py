"""Detection of left truncation: a customer snapshot that no longer lists its earlier churners."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray

_MIN_EXPECTED_CHURNERS = 20
_MAX_OBSERVED_SHARE = 0.03
# A few stale rows, or the error in estimated churn times, may precede the covered range.
_OUTLIER_SHARES = (0.05, 0.01, 0.0)


def find_coverage_start(churn_times: FloatArray, start: float, end: float, horizon: float) -> float:
    """Return the time from which `churn_times` are complete, or -inf if they cover all of [start, end).

    They are truncated if an initial range has under _MAX_OBSERVED_SHARE of the churners that the
    later rate predicts. The last `horizon` always counts as covered.
    """
    times = np.sort(churn_times[(churn_times >= start) & (churn_times < end)])
    if len(times) < _MIN_EXPECTED_CHURNERS:
        return -np.inf
    for outlier_share in _OUTLIER_SHARES:
        outlier_count = int(outlier_share * len(times))
        boundary = float(times[outlier_count])
        rate = (len(times) - outlier_count) / max(end - boundary, horizon)
        expected_count = rate * (boundary - start)
        is_long = expected_count >= _MIN_EXPECTED_CHURNERS and boundary - start > horizon / 2
        if is_long and outlier_count <= _MAX_OBSERVED_SHARE * expected_count:
            return min(max(boundary - outlier_count / rate, float(times[0])), end - horizon)
    return -np.inf
