"""The contagion test: fit the hazard model after each control and on a placebo, and decide."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from desktop_app.model.contagion.curve import build_hazard_curve, compute_in_horizon_fraction
from desktop_app.model.contagion.edge_classes import EdgeClass
from desktop_app.model.contagion.models import ModelBuilder
from desktop_app.model.contagion.observations import Confounders, Observations, build_observations
from desktop_app.model.contagion.panel import Panel
from desktop_app.model.contagion.regression import HazardModel, fit_hazard_models
from desktop_app.model.contagion.result import ContagionFit, ContagionVerdict, Control, Estimate
from desktop_app.model.contagion.verdict import WindowEvidence, decide_verdict
from desktop_app.model.core.errors import InputError
from desktop_app.model.forecast.call_history import TICKS_PER_HORIZON
from desktop_app.model.forecast.periods import CustomerPeriods

_WINDOW_HORIZONS = (1, 2)
_MIN_EXPOSED_CHURNERS = 20


def fit_contagion(periods: CustomerPeriods, confounders: Confounders | None = None) -> ContagionFit:
    """Test whether churn spreads in `periods`, controlling for `confounders`, by default the timeline's.

    Stale, short or sparse records give an inconclusive result with a reason, rather than an error.
    """
    try:
        periods.timeline.check_coverage(periods.reference_time)
    except InputError as error:
        return ContagionFit(ContagionVerdict.INCONCLUSIVE, error.template, np.nan)
    churn_rate = _compute_latest_churn_rate(periods)
    observations = build_observations(periods, confounders or Confounders.from_timeline(periods.timeline))
    panel = Panel(observations)
    if _count_exposed_churners(panel) < _MIN_EXPOSED_CHURNERS:
        reason = "Too few members churned soon after a neighbour did."
        return ContagionFit(ContagionVerdict.INCONCLUSIVE, reason, churn_rate)
    controls = _select_controls(observations)
    results = fit_hazard_models(panel.iter_matrices, observations.cluster_starts, _build_models(panel, controls))

    def get_estimate(key: Hashable, window_horizons: int = 1) -> Estimate:
        """Return the first term of model `key`, as a total over the window for an edge of weight 1."""
        scale = window_horizons * TICKS_PER_HORIZON / observations.start_ticks.step / observations.mean_weight
        return Estimate(results[key][0].beta * scale, results[key][0].margin * scale)

    last_control = [control for control in controls if control is not Control.BRIDGES][-1]
    evidence_by_window = {
        window: WindowEvidence(
            get_estimate((last_control, window), window),
            get_estimate(("placebo", window), window),
            get_estimate((Control.BRIDGES, window), window) if Control.BRIDGES in controls else None,
        )
        for window in _WINDOW_HORIZONS
    }
    if not evidence_by_window[1].controlled.is_identified:
        reason = "The records are too short to tell recent churners from earlier ones."
        return ContagionFit(ContagionVerdict.INCONCLUSIVE, reason, churn_rate)
    weighted_degree = observations.mean_weight * panel.tested_edges.weights.sum() / len(observations.churn_ticks)
    verdict, window, estimate, explanation = decide_verdict(
        evidence_by_window, get_estimate("clustering"), float(weighted_degree)
    )
    curve = build_hazard_curve(panel, results["curve"])
    is_contagious = verdict is ContagionVerdict.CONTAGIOUS
    controlled, uncontrolled = _describe_confounders(observations, controls)
    return ContagionFit(
        verdict,
        explanation,
        churn_rate,
        estimate=estimate,
        window_horizons=window,
        stages=tuple((control, get_estimate((control, window), window)) for control in controls),
        placebo=evidence_by_window[window].placebo,
        account_effect=_convert_to_probability(get_estimate("account"), observations.mean_weight)
        if "account" in results
        else None,
        controlled=controlled,
        uncontrolled=uncontrolled,
        in_horizon_fraction=compute_in_horizon_fraction(curve, window) if is_contagious else 1.0,
        curve=curve,
    )


def _convert_to_probability(hazard: Estimate, edge_weight: float) -> Estimate:
    """Convert a cumulative `hazard` through an edge of weight 1 to a probability at `edge_weight` (delta method)."""
    survival = float(np.exp(-hazard.beta * edge_weight))
    return Estimate(1 - survival, hazard.margin * edge_weight * survival)


def _compute_latest_churn_rate(periods: CustomerPeriods) -> float:
    """Return the fraction of active customers who churned in the last horizon with known outcomes, or NaN."""
    for lag in periods.get_training_lags()[:1]:
        if len(nodes := periods.find_examples(lag)):
            return float(periods.compute_outcomes(lag, nodes).mean())
    return np.nan


def _count_exposed_churners(panel: Panel) -> int:
    """Return the number of customers who churned in some step within a horizon after a neighbour."""
    observations, edges = panel.observations, panel.tested_edges
    steps = observations.start_ticks
    churn_ticks = observations.event_ticks[edges.rows]
    step_starts = (churn_ticks // steps.step + 1) * steps.step
    elapsed_ticks = edges.churn_ticks - step_starts
    is_in_step = (step_starts >= steps.start) & (step_starts < steps.stop) & (edges.first_ticks >= step_starts)
    return len(np.unique(edges.rows[is_in_step & (elapsed_ticks >= 0) & (elapsed_ticks < TICKS_PER_HORIZON)]))


def _select_controls(observations: Observations) -> list[Control]:
    """Return the stages that the data permit, in order.

    Without account or date columns, households and joint contracts cannot be identified, so the
    effect must also appear on the bridges. Churn that is dated by silence has no contract end.
    """
    has_dates = bool(observations.date_ticks)
    is_applicable = {
        Control.SILENCE: observations.censors_silence,
        Control.ACCOUNT: observations.has_accounts,
        Control.DATES: has_dates,
        Control.BRIDGES: not (observations.has_accounts and (has_dates or observations.censors_silence)),
    }
    return [control for control in Control if is_applicable.get(control, True)]


def _build_models(panel: Panel, controls: list[Control]) -> dict[Hashable, HazardModel]:
    """Return the model of each (stage, window), and the models that use every control but the bridges."""
    builder = ModelBuilder(panel, [control for control in controls if control is not Control.BRIDGES])
    models: dict[Hashable, HazardModel] = {
        "clustering": builder.build_clustering_model(),
        "curve": builder.build_curve_model(),
    }
    if EdgeClass.SAME_ACCOUNT in panel.exposure_rows:
        models["account"] = builder.build_account_model()
    for window in _WINDOW_HORIZONS:
        models["placebo", window] = _correct_for_windows(builder.build_placebo_model(window))
        for count, control in enumerate(controls, 1):
            model = ModelBuilder(panel, controls[:count]).build_window_model(window)
            # The bridges are tested in one window only, which the other edges select.
            models[control, window] = model if control is Control.BRIDGES else _correct_for_windows(model)
    return models


def _correct_for_windows(model: HazardModel) -> HazardModel:
    """Apply the Bonferroni correction for the number of windows to the intervals of `model`."""
    return replace(model, tail_probability=model.tail_probability / len(_WINDOW_HORIZONS))


def _describe_confounders(
    observations: Observations, controls: list[Control]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return noun phrases for the confounders that `controls` remove, and for those that remain."""
    phrases = {
        Control.OWN_RISK: "customer columns and earlier churners"
        if len(observations.covariates)
        else "earlier churners",
        Control.SILENCE: "silence from having nobody left to call",
        Control.ACCOUNT: "shared accounts",
        Control.SUBCOMMUNITY: "whatever hits a subcommunity at one time",
        Control.DATES: f"the time since {', '.join(f'“{name}”' for name in observations.date_ticks)}",
    }
    controlled = [phrases[control] for control in controls if control in phrases]
    uncontrolled = ["an unrecorded event that hits only a few friends, such as a rival's offer"]
    if Control.BRIDGES in controls:
        missing = [
            name
            for control, name in ((Control.ACCOUNT, "accounts"), (Control.DATES, "contracts"))
            if control not in controls
        ]
        uncontrolled.append(f"{' and '.join(missing)} shared between communities, as no column records them")
    return tuple(controlled), tuple(uncontrolled)
