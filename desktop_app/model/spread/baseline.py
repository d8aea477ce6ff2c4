"""Calibration of the baseline risk to an observed churn rate."""

from dataclasses import replace

import numpy as np

from desktop_app.model.core.progress import track_progress
from desktop_app.model.spread.rules import compute_final_risk
from desktop_app.model.spread.scenario import Scenario

_BISECTION_STEPS = 14
_MIN_BASELINE_FRACTION = 1e-4


def calibrate_baseline(scenario: Scenario, churn_rate: float) -> float:
    """Return the uniform baseline whose mean final noisy-OR risk equals `churn_rate`.

    The observed rate includes contagion, so the baseline is at most that. It is found by geometric
    bisection, to three significant digits.
    """
    at_risk = np.ones(scenario.network.size)
    at_risk[scenario.retained] = 0
    low, high = _MIN_BASELINE_FRACTION * churn_rate, churn_rate
    for _ in track_progress(range(_BISECTION_STEPS if scenario.beta else 0), "Matching the churn rate"):
        middle = (low * high) ** 0.5
        if compute_final_risk(replace(scenario, initial_risk=middle * at_risk)).sum() > churn_rate * at_risk.sum():
            high = middle
        else:
            low = middle
    return float(f"{high:.3g}")
