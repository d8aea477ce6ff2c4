"""Randomised controlled experiments: control group assignment and the treatment effect (uplift)."""

from dataclasses import dataclass
from itertools import pairwise
from math import hypot, sqrt

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray
from desktop_app.model.core.metrics import Z_95

_Z_POWER = 0.841621
_CONTROL_FRACTIONS = (0.1, 0.2, 0.3)
_UNDERPOWERED_CONTROL_FRACTION = 0.2
_MIN_EXPERIMENT_SIZE = 25


def compute_sample_size(budget: int, control_share: float) -> int:
    """Return how many customers to select so that `budget` remain after removing the control group."""
    return round(budget / (1 - control_share))


def assign_control_group(random_keys: FloatArray, control_count: int) -> BoolArray:
    """Return a mask of the control customers, by randomisation stratified on rank.

    `random_keys` has one uniform draw per customer, in rank order. Each of `control_count`
    contiguous strata gives its smallest key to the control arm; the rest are the treatment arm.
    """
    stratum_bounds = np.linspace(0, len(random_keys), control_count + 1).round().astype(int)
    is_control = np.zeros(len(random_keys), bool)
    for start, stop in pairwise(stratum_bounds):
        is_control[start + random_keys[start:stop].argmin()] = True
    return is_control


def compute_detectable_effect(churn_rate: float, treatment_size: int, control_size: int) -> float:
    """Return the minimum detectable reduction in `churn_rate`, at 5 % significance and 80 % power."""
    return (Z_95 + _Z_POWER) * sqrt(churn_rate * (1 - churn_rate) * (1 / treatment_size + 1 / control_size))


def propose_control_fraction(risks: FloatArray, acceptance_rate: float) -> float:
    """Return the smallest control fraction that can detect the expected uplift among customers with `risks`.

    If none can, return one that is worth pooling with later campaigns; 0 for a very short list.
    """
    if len(risks) < _MIN_EXPERIMENT_SIZE:
        return 0.0
    churn_rate = float(risks.mean())
    for fraction in _CONTROL_FRACTIONS:
        control_size = round(len(risks) * fraction)
        detectable_uplift = compute_detectable_effect(churn_rate, len(risks) - control_size, control_size)
        if detectable_uplift <= churn_rate * acceptance_rate:
            return fraction
    return _UNDERPOWERED_CONTROL_FRACTION


@dataclass(frozen=True)
class ExperimentArm:
    """The number of customers in the treatment or control group, and how many of them churned."""

    size: int
    churn_count: int

    @property
    def churn_rate(self) -> float:
        return self.churn_count / self.size

    @property
    def wilson_margins(self) -> tuple[float, float]:
        """The distances from the churn rate to the lower and upper bounds of its 95 % Wilson interval."""
        adjusted_size = self.size + Z_95**2
        centre = (self.churn_count + Z_95**2 / 2) / adjusted_size
        half_width = Z_95 * sqrt(self.churn_count * (1 - self.churn_rate) + Z_95**2 / 4) / adjusted_size
        return self.churn_rate - (centre - half_width), centre + half_width - self.churn_rate


@dataclass(frozen=True)
class TreatmentEffect:
    """The intention-to-treat comparison of churn in the `treatment` and `control` arms."""

    treatment: ExperimentArm
    control: ExperimentArm

    @property
    def uplift(self) -> float:
        """The control churn rate minus the treatment churn rate."""
        return self.control.churn_rate - self.treatment.churn_rate

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """Newcombe's 95 % confidence interval for the uplift."""
        control_down, control_up = self.control.wilson_margins
        treatment_down, treatment_up = self.treatment.wilson_margins
        return (self.uplift - hypot(control_down, treatment_up), self.uplift + hypot(control_up, treatment_down))
