"""Treatment effects pooled over strata, such as campaigns, and a test of their heterogeneity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.metrics import Z_95
from desktop_app.model.retention.experiment import ExperimentArm, TreatmentEffect


@dataclass(frozen=True)
class StratifiedEffect:
    """The Mantel-Haenszel risk difference of `strata`, each of which has both arms.

    Arms are compared only within a stratum, so different base rates and control fractions cannot
    create an effect. With one stratum, it equals that TreatmentEffect.
    """

    strata: tuple[TreatmentEffect, ...]

    @classmethod
    def from_outcomes(
        cls, stratum_codes: IndexArray, is_control: BoolArray, has_churned: BoolArray
    ) -> StratifiedEffect | None:
        """Count the churners by stratum and arm. Omit strata that lack an arm; return None if all do."""
        strata = []
        for code in np.unique(stratum_codes):
            arms = [has_churned[(stratum_codes == code) & in_arm] for in_arm in (~is_control, is_control)]
            if all(map(len, arms)):
                strata.append(TreatmentEffect(*(ExperimentArm(len(arm), int(arm.sum())) for arm in arms)))
        return cls(tuple(strata)) if strata else None

    @cached_property
    def _weights(self) -> FloatArray:
        weights = np.array([1 / (1 / stratum.treatment.size + 1 / stratum.control.size) for stratum in self.strata])
        return weights / weights.sum()

    @property
    def treatment(self) -> ExperimentArm:
        return _merge_arms([stratum.treatment for stratum in self.strata])

    @property
    def control(self) -> ExperimentArm:
        return _merge_arms([stratum.control for stratum in self.strata])

    @property
    def churn_rates(self) -> tuple[float, float]:
        """The weighted churn rates of the treatment and control arms, whose difference is `uplift`."""
        rates = self._weights @ [(stratum.treatment.churn_rate, stratum.control.churn_rate) for stratum in self.strata]
        return float(rates[0]), float(rates[1])

    @property
    def uplift(self) -> float:
        treatment_rate, control_rate = self.churn_rates
        return control_rate - treatment_rate

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """The 95 % interval of `uplift`: the strata's weighted Newcombe margins, added in quadrature."""
        margins = np.array([np.subtract(stratum.confidence_interval, stratum.uplift) for stratum in self.strata])
        lower_margin, upper_margin = np.linalg.norm(self._weights[:, None] * margins, axis=0)
        return self.uplift - float(lower_margin), self.uplift + float(upper_margin)

    @property
    def acceptance_rate(self) -> float | None:
        """The fraction of would-be churners that the offer retained; None unless significantly above 0."""
        return self.uplift / self.churn_rates[1] if self.confidence_interval[0] > 0 else None


def _merge_arms(arms: list[ExperimentArm]) -> ExperimentArm:
    return ExperimentArm(sum(arm.size for arm in arms), sum(arm.churn_count for arm in arms))


def compute_heterogeneity_p_value(effects: Sequence[StratifiedEffect]) -> float:
    """Return the p-value of Cochran's Q test that the independent `effects` have the same uplift."""
    from scipy.special import chdtrc

    if len(effects) < 2:
        return 1.0
    uplifts = np.array([effect.uplift for effect in effects])
    precisions = (2 * Z_95 / np.ptp([effect.confidence_interval for effect in effects], axis=1)) ** 2
    statistic = precisions @ (uplifts - np.average(uplifts, weights=precisions)) ** 2
    return float(chdtrc(len(effects) - 1, statistic))
