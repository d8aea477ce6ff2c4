"""The automatic number of contacts and control fraction of a plan that rests on a dated forecast."""

from dataclasses import dataclass

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.planning import get_customer_values, get_list_model, is_forecast_based
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.analysis.retention_plan import CustomerValues, ListModel, compute_expected_returns
from desktop_app.campaigns.exclusions import get_exclusions
from desktop_app.model.core.arrays import BoolArray, FloatArray
from desktop_app.model.evaluate.profit import ProfitOptions
from desktop_app.model.retention.experiment import propose_control_fraction
from desktop_app.model.retention.targeting import RetentionPlan
from desktop_app.project.settings import MAX_BUDGET


@dataclass(frozen=True)
class PlanSize:
    """The number of contacts, and the fraction of the selected customers who are controls.

    If `is_optimal`, `budget` was chosen to maximise the expected net return.
    """

    budget: int
    control: float
    is_optimal: bool = False


def get_plan_size(analysis: Analysis) -> PlanSize:
    """Return the settings `budget` and `control`, with automatic values resolved.

    A control group is proposed only with an automatic budget, so `--budget` alone selects no controls.
    A campaign that was exported from the current data keeps its control fraction.
    """
    project = analysis.project
    control = project.act.control
    is_control_set = "control" in project.explicit_settings
    if not is_control_set and (sent := project.current_campaign) and sent.parameters:
        control, is_control_set = sent.parameters.control_fraction, True
    if "budget" in project.explicit_settings or not (project.is_dated and is_forecast_based(analysis)):
        return PlanSize(project.act.budget, control)
    risks = _get_profitable_risks(analysis)
    if not is_control_set:
        control = propose_control_fraction(risks, project.economics.acceptance)
    return PlanSize(max(round(len(risks) * (1 - control)), min(len(risks), 1)), control, is_optimal=True)


@query
def _get_profitable_risks(analysis: Analysis) -> QueryCall[FloatArray]:
    is_allowed = get_exclusions(analysis).is_allowed
    return QueryCall(
        _find_profitable_risks,
        get_list_model(analysis, is_allowed),
        get_customer_values(analysis),
        is_allowed,
        analysis.project.economics,
    )


def _find_profitable_risks(
    model: ListModel, customer_values: CustomerValues, is_allowed: BoolArray, profit_options: ProfitOptions
) -> FloatArray:
    """Return the risks of the ranked list, truncated where its cumulative net return is highest."""
    # A customer's saving in a list is at most the saving alone, which bounds the list's length.
    savings = model.estimate_savings()[is_allowed]
    standalone = RetentionPlan(np.flatnonzero(is_allowed), savings, savings)
    is_profitable = compute_expected_returns(model, customer_values, standalone, profit_options) > 0
    max_count = int((savings >= savings[is_profitable].min(initial=np.inf)).sum())
    plan = model.select_customers(np.empty(0, np.int64), is_allowed, min(max_count, MAX_BUDGET))
    returns = compute_expected_returns(model, customer_values, plan, profit_options)
    return model.risk[plan.customers[: np.argmax(np.cumsum(np.append(0, returns)))]]
