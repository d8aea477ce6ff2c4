"""The hazard curve: churn risk against the time since a neighbour churned."""

import numpy as np

from desktop_app.model.contagion.models import compute_inverse_durations
from desktop_app.model.contagion.panel import CURVE_BIN_STARTS, Panel
from desktop_app.model.contagion.result import Estimate, HazardCurve
from desktop_app.model.forecast.call_history import TICKS_PER_HORIZON


def build_hazard_curve(panel: Panel, estimates: list[Estimate]) -> HazardCurve | None:
    """Convert the per-step `estimates` of the curve model to risks per horizon; None if no bin is identified."""
    steps_per_horizon = TICKS_PER_HORIZON / panel.observations.start_ticks.step
    bin_count = len(CURVE_BIN_STARTS) - 1
    effects, margins = np.array([(estimate.beta, estimate.margin) for estimate in estimates]).T * steps_per_horizon
    is_identified = ~np.isnan(effects[:bin_count])
    if not is_identified.any():
        return None
    constant_effect, decaying_effect = np.nan_to_num(effects[bin_count : bin_count + 2])
    unexposed_risk = _compute_unexposed_rate(panel) * steps_per_horizon
    long_term_risk = unexposed_risk + constant_effect + decaying_effect * compute_inverse_durations(panel).mean()
    bin_centres = (CURVE_BIN_STARTS[:-1] + CURVE_BIN_STARTS[1:]) / 2 / TICKS_PER_HORIZON
    return HazardCurve(
        bin_centres[is_identified],
        long_term_risk + effects[:bin_count][is_identified],
        margins[:bin_count][is_identified],
        unexposed_risk,
        float(long_term_risk),
    )


def _compute_unexposed_rate(panel: Panel) -> float:
    """Return the churn probability per step of the customers with no churned neighbour."""
    observations, edges = panel.observations, panel.observations.edges
    exposure_ticks = np.full(len(observations.churn_ticks), -1, edges.churn_ticks.dtype)
    np.maximum.at(exposure_ticks, edges.rows, np.minimum(edges.churn_ticks, edges.first_ticks))
    unexposed_count = churner_count = 0
    for tick in observations.start_ticks:
        ticks = observations.event_ticks[panel.find_at_risk(tick) & (exposure_ticks < tick)]
        unexposed_count += len(ticks)
        churner_count += int(np.count_nonzero(ticks >= tick - observations.start_ticks.step))
    return churner_count / max(unexposed_count, 1)


def compute_in_horizon_fraction(curve: HazardCurve | None, window_horizons: int) -> float:
    """Return the fraction of a churner's effect over `window_horizons` that falls within the forecast horizon.

    Churn occurs at a uniform time in the horizon, so neighbours have only the remainder to follow.
    """
    if curve is None or not (is_in_window := curve.elapsed < window_horizons).any():
        return 1 / window_horizons
    elapsed = curve.elapsed[is_in_window]
    bin_widths = np.diff(CURVE_BIN_STARTS)[np.searchsorted(CURVE_BIN_STARTS, elapsed * TICKS_PER_HORIZON) - 1]
    excess_risk = np.maximum(curve.risk[is_in_window] - curve.long_term_risk, 1e-9)
    return float(np.average(np.maximum(1 - elapsed, 0), weights=excess_risk * bin_widths))
