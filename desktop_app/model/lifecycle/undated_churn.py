"""Estimates churn times from the last calls, for labels that have no dates."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.lifecycle.bookkeeping import BookkeepingLag
from desktop_app.model.lifecycle.records import CallTimes

_DELAY_BIN_COUNT = 15
_MIN_DELAY_BIN_SIZE = 2


def estimate_recorded_times(
    churners: IndexArray,
    call_times: CallTimes,
    lag: BookkeepingLag | None,
    time_range: tuple[float, float],
    horizon: float,
    random_seed: int,
) -> FloatArray:
    """Return the time at which each of `churners` got its label; NaN for other nodes, and for those without calls.

    It is the last call plus the line's bookkeeping `lag` or, lacking one, plus a sampled delay.
    """
    start, end = time_range
    times = np.full(len(call_times.first), np.nan)
    churners = churners[np.isfinite(call_times.last_outgoing[churners])]
    if lag is not None:
        lagged, churners = churners[lag.durations[churners] > 0], churners[lag.durations[churners] == 0]
        times[lagged] = np.minimum(
            call_times.get_last_times(lag.counts_incoming)[lagged] + lag.durations[lagged], end - 1
        )
    last_times = call_times.last_outgoing[churners]
    delays = _sample_churn_delays((end - last_times) / horizon, (end - start) / horizon, random_seed)
    times[churners] = last_times + delays * horizon
    return times


def _sample_churn_delays(inactivity: FloatArray, record_duration: float, random_seed: int) -> FloatArray:
    """Sample each churner's delay, conditional on it not exceeding their `inactivity`.

    Dating churn at the last call would teach a model that inactivity is safe. The delay is identifiable at the
    end of the records: of the customers whose last call is recent, only those with a shorter delay have churned.

    All durations are in horizons. The CDF is an isotonic fit to the histogram of `inactivity`.
    Return zeros if the records are too short or the churners too few.
    """
    from scipy.optimize import isotonic_regression

    reference_end = min(record_duration - 0.5, 3)
    if reference_end < 1.25:
        return np.zeros(len(inactivity))
    reference_count = np.count_nonzero((inactivity >= 1) & (inactivity < reference_end))
    expected_per_bin = reference_count / (reference_end - 1) / _DELAY_BIN_COUNT
    if expected_per_bin < _MIN_DELAY_BIN_SIZE:
        return np.zeros(len(inactivity))
    counts, bin_edges = np.histogram(inactivity, _DELAY_BIN_COUNT, (0, 1))
    bin_cdf = np.minimum(isotonic_regression(counts).x / expected_per_bin, 1)
    delays = np.array([0, *(bin_edges[:-1] + bin_edges[1:]) / 2, 1])
    cdf = np.array([0, *bin_cdf, 1]) + 1e-6 * delays
    quantiles = np.random.default_rng(random_seed).random(len(inactivity)) * np.interp(inactivity, delays, cdf)
    return np.interp(quantiles, cdf, delays)
