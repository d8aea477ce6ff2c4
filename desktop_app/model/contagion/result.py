"""The result of the contagion test, and its description."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from desktop_app.model.core.arrays import FloatArray


class ContagionVerdict(Enum):
    """The conclusion of the contagion test. Each value is output text."""

    CONTAGIOUS = "spreads"
    NEGLIGIBLE = "no sign that it spreads"
    CLUSTERED = "clusters, cannot tell why"
    INCONCLUSIVE = "cannot tell"


class Control(Enum):
    """A stage of the test, which includes all earlier stages. Each value is display text."""

    NONE = "raw association"
    OWN_RISK = "own risk, past churn"
    SILENCE = "nobody left to call"
    ACCOUNT = "same account"
    SUBCOMMUNITY = "subcommunity × time"
    DATES = "contract dates"
    BRIDGES = "between communities"


@dataclass(frozen=True)
class Estimate:
    """An added churn probability per churned neighbour, with the half-width `margin` of its interval."""

    beta: float = np.nan
    margin: float = np.nan

    @property
    def is_identified(self) -> bool:
        return not np.isnan(self.beta)

    @property
    def is_positive(self) -> bool:
        return self.beta - self.margin > 0

    @property
    def is_negative(self) -> bool:
        return self.beta + self.margin < 0

    def exceeds(self, other: Estimate) -> bool:
        """Return whether this estimate is significantly above the independent estimate `other`."""
        return self.beta - other.beta > float(np.hypot(self.margin, other.margin))

    def __str__(self) -> str:
        if not self.is_identified:
            return "too few ties"
        # Adding 0.0 converts a rounded negative zero.
        return f"{round(self.beta, 3) + 0.0:.3f} ± {self.margin:.3f}".replace("-", "−").replace(" ", "\u00a0")


@dataclass(frozen=True, eq=False)
class HazardCurve:
    """The churn `risk` per horizon against the horizons `elapsed` since one neighbour churned.

    `margin` is the half-width of its interval. `unexposed_risk` applies with no churned neighbour,
    and `long_term_risk` once the churn is older than the last time bin.
    """

    elapsed: FloatArray
    risk: FloatArray
    margin: FloatArray
    unexposed_risk: float
    long_term_risk: float


@dataclass(frozen=True, eq=False)
class ContagionFit:
    """The result of the contagion test.

    Attributes:
        explanation: One or two sentences that justify `verdict`.
        churn_rate: The fraction of active customers who churned in the latest horizon.
        estimate: β, the added risk over `window_horizons` horizons through an edge of weight 1.
            Intervals have 95 % coverage jointly over the two windows that are tested.
        stages: The estimate after each control, in order, for the same window.
        placebo: The estimate with the tested edges rewired at random.
        account_effect: The added risk within a horizon after the churn of a neighbour on the same
            account; None without an account column.
        controlled, uncontrolled: Noun phrases for the confounders that were and were not removed.
        in_horizon_fraction: The part of a churner's effect that falls within the horizon of their churn.
    """

    verdict: ContagionVerdict
    explanation: str
    churn_rate: float
    estimate: Estimate = Estimate()
    window_horizons: int = 1
    stages: tuple[tuple[Control, Estimate], ...] = ()
    placebo: Estimate = Estimate()
    account_effect: Estimate | None = None
    controlled: tuple[str, ...] = ()
    uncontrolled: tuple[str, ...] = ()
    in_horizon_fraction: float = 1.0
    curve: HazardCurve | None = None

    @property
    def beta(self) -> float:
        return self.estimate.beta

    @property
    def margin(self) -> float:
        return self.estimate.margin

    @property
    def spread_beta(self) -> float | None:
        """β for a what-if in the spread model, clipped to [0, 1]; 0 if negligible, and None if the fit failed."""
        if not self.estimate.is_identified:
            return None
        return 0.0 if self.verdict is ContagionVerdict.NEGLIGIBLE else float(f"{np.clip(self.beta, 0, 1):.3g}")

    @property
    def plan_beta(self) -> float:
        """β for a retention plan: 0 unless the estimate passed every control and the placebo."""
        return (self.spread_beta or 0.0) if self.verdict is ContagionVerdict.CONTAGIOUS else 0.0

    def describe_controls(self) -> str:
        """Return sentences on what was and was not controlled for; "" if the fit failed."""
        if not self.controlled:
            return ""
        return (
            f"Controlled for: {'; '.join(self.controlled)}. Not controlled for: {'; '.join(self.uncontrolled)}. "
            "Only a control group shows cause."
        )

    def __str__(self) -> str:
        return f"{_HEADLINES[self.verdict]} {self.explanation}"


_HEADLINES = {
    ContagionVerdict.CONTAGIOUS: "Churn spreads.",
    ContagionVerdict.NEGLIGIBLE: "There is no sign that it spreads.",
    ContagionVerdict.CLUSTERED: "Churn clusters, and we cannot tell why.",
    ContagionVerdict.INCONCLUSIVE: "We cannot tell whether churn spreads.",
}
