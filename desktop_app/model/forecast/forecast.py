"""The churn forecast: each active customer's risk over the next horizon."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.forecast.dataset import ForecastProblem
from desktop_app.model.forecast.ensemble import HoldoutValidation, predict_risk
from desktop_app.model.forecast.periods import CustomerPeriods
from desktop_app.model.forecast.problem_builder import InsufficientDataError, build_dated_problem, build_undated_problem
from desktop_app.model.forecast.reason_table import ReasonTable
from desktop_app.model.forecast.reasons import ChurnDriver, build_reasons, find_drivers
from desktop_app.model.forecast.timeline import Timeline

_EQUAL_RISK_TEXT = "so everyone gets the same risk."
_CROSS_SECTIONAL_TEXT = "With no earlier period to learn from, risk is how much a member resembles past churners."


@dataclass(frozen=True, eq=False)
class Forecast:
    """The churn probability of each node, with its validation and explanations.

    `risk` is NaN unless the line is active or new. Unless `is_validated`, all risks are equal. `id_order`
    lists the nodes by id.
    """

    risk: FloatArray
    description: str
    validation_text: str
    is_validated: bool
    holdout_auc: float
    holdout_text: str
    drivers: list[ChurnDriver]
    reasons: ReasonTable
    id_order: IndexArray

    @property
    def is_active(self) -> BoolArray:
        return ~np.isnan(self.risk)

    @cached_property
    def mean_risk(self) -> float:
        return float(np.nanmean(self.risk))

    def rank_nodes(self, limit: int | None = None) -> IndexArray:
        """Return up to `limit` active nodes by descending risk, with equal risks in id order."""
        active_nodes = self.id_order[self.is_active[self.id_order]]
        return freeze_array(active_nodes[np.argsort(-self.risk[active_nodes], kind="stable")][:limit])


def compute_forecast(timeline: Timeline, periods: CustomerPeriods | None) -> Forecast:
    """Forecast churn from the reference time of `periods`, which is None if nothing is dated.

    Raise InsufficientDataError if there is too little training data or no active customer.
    """
    if periods is None:
        problem = build_undated_problem(timeline)
    else:
        timeline.check_coverage(periods.reference_time)
        problem = build_dated_problem(periods)
    if not len(problem.scored_nodes):
        raise InsufficientDataError("Nobody is still active, so there is nobody to forecast.")
    scores, model, validation = predict_risk(problem)
    current = timeline.current
    risk = copy_with_values(np.full(current.network.size, np.nan), problem.scored_nodes, scores)
    drivers = find_drivers(validation, problem.families) if validation and validation.is_significant else []
    return Forecast(
        freeze_array(risk),
        _describe_target(problem, periods),
        _describe_validation(validation, timeline),
        bool(validation and validation.is_significant),
        validation.auc if validation else np.nan,
        _describe_holdout(validation, timeline),
        drivers,
        build_reasons(
            problem, model.coefficients, drivers, timeline, None if problem.scores_training_nodes else periods
        ),
        current.network.id_order,
    )


def _describe_target(problem: ForecastProblem, periods: CustomerPeriods | None) -> str:
    """Return a sentence that states what the risk is the probability of."""
    if periods is None or problem.scores_training_nodes:
        return _CROSS_SECTIONAL_TEXT
    timeline = periods.timeline
    window_text = f"in the {timeline.horizon_text} from {timeline.format_time(periods.reference_time)}"
    return f"Risk of churn {window_text}, going by {timeline.time_source.value}."


def _describe_holdout(validation: HoldoutValidation | None, timeline: Timeline) -> str:
    is_out_of_time = validation and validation.is_out_of_time
    return f"the latest {timeline.horizon_text}" if is_out_of_time else "members that it was not shown"


def _describe_validation(validation: HoldoutValidation | None, timeline: Timeline) -> str:
    if validation is None:
        return f"There are too few churners or stayers to test a forecast on, {_EQUAL_RISK_TEXT}"
    holdout_text = _describe_holdout(validation, timeline)
    auc_text = f"AUC {validation.auc:.2f} ± {validation.margin:.2f}"
    if validation.is_significant:
        return f"Tested on {holdout_text}: {auc_text}."
    return f"Tested on {holdout_text}, the model did no better than chance ({auc_text}), {_EQUAL_RISK_TEXT}"
