"""The decision rule of the contagion test."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from desktop_app.model.contagion.result import ContagionVerdict, Estimate

# Secondary churners per churner and horizon, below which spillover would barely change a plan.
_SPILLOVER_THRESHOLD = 0.25


@dataclass(frozen=True)
class WindowEvidence:
    """The estimates for one window. `bridges` is None unless a missing column requires that stage."""

    controlled: Estimate
    placebo: Estimate
    bridges: Estimate | None = None


class Decision(NamedTuple):
    """The `verdict`, with the window and the `estimate` that it rests on."""

    verdict: ContagionVerdict
    window_horizons: int
    estimate: Estimate
    explanation: str


def decide_verdict(
    evidence_by_window: Mapping[int, WindowEvidence], clustering: Estimate, weighted_degree: float
) -> Decision:
    """Classify the evidence of each window, keyed by its length in horizons. Window 1 must be identified.

    `clustering` is the effect per horizon of any earlier churn, however old, after the controls.
    """
    positive_windows = [window for window, evidence in evidence_by_window.items() if evidence.controlled.is_positive]
    if positive_windows:
        window = min(positive_windows, key=lambda key: _compute_relative_margin(evidence_by_window[key].controlled))
        return _check_positive_window(window, evidence_by_window[window])
    for window, evidence in evidence_by_window.items():
        if evidence.controlled.is_negative:
            explanation = (
                f"A recently churned neighbour seems to lower the risk (β\u00a0=\u00a0{evidence.controlled}), "
                "so the model does not fit these data."
            )
            return Decision(ContagionVerdict.INCONCLUSIVE, window, evidence.controlled, explanation)
    estimate = evidence_by_window[1].controlled
    if clustering.is_positive:
        verdict = ContagionVerdict.CLUSTERED
        explanation = (
            f"Neighbours who churned long ago matter as much as recent ones (β\u00a0=\u00a0{estimate}). "
            "Influence that never fades looks the same as friends being alike."
        )
    elif (max(estimate.beta, 0) + estimate.margin) * weighted_degree < _SPILLOVER_THRESHOLD:
        verdict = ContagionVerdict.NEGLIGIBLE
        explanation = f"After the controls, a recently churned neighbour adds no clear risk (β\u00a0=\u00a0{estimate})."
    else:
        verdict = ContagionVerdict.INCONCLUSIVE
        explanation = f"There are too few churners (β\u00a0=\u00a0{estimate})."
    return Decision(verdict, 1, estimate, explanation)


def _compute_relative_margin(estimate: Estimate) -> float:
    return estimate.margin / estimate.beta


def _check_positive_window(window: int, evidence: WindowEvidence) -> Decision:
    """Check a significantly positive estimate against the placebo and, if required, the bridges."""
    estimate, placebo, bridges = evidence.controlled, evidence.placebo, evidence.bridges
    if placebo.is_positive and not estimate.exceeds(placebo):
        explanation = f"Random neighbours show the same effect (placebo {placebo}, against β\u00a0=\u00a0{estimate})."
        return Decision(ContagionVerdict.INCONCLUSIVE, window, estimate, explanation)
    if bridges is not None:
        # The estimate over all edges is the more precise, unless a confounder within communities inflates it.
        if estimate.exceeds(bridges) or (not bridges.is_positive and bridges.beta < estimate.beta):
            estimate = bridges
        if not bridges.is_positive:
            explanation = (
                "Neighbours churn soon after each other, but that is not clear between communities. "
                "Shared accounts or contracts would look the same; their columns would settle it."
            )
            return Decision(ContagionVerdict.CLUSTERED, window, estimate, explanation)
    explanation = (
        f"After the controls, a recently churned neighbour raises the risk more than one who churned long ago "
        f"(β\u00a0=\u00a0{estimate}; placebo {placebo})."
    )
    return Decision(ContagionVerdict.CONTAGIOUS, window, estimate, explanation)
