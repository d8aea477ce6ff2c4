"""Queries behind a retention plan: its risks, customer values, savings and influence."""

from dataclasses import replace

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.forecast import find_forecast_problem, get_forecast, get_line_states
from desktop_app.analysis.queries.graph import get_ineligible_mask
from desktop_app.analysis.queries.spread import get_run, get_scenario, resolve_setting
from desktop_app.analysis.query_cache import QueryCall, inline_query, query
from desktop_app.analysis.retention_plan import (
    CustomerValues,
    ListModel,
    SavingsModel,
    ScenarioSavingsModel,
    build_customer_values,
    find_value_warnings,
    read_node_values,
)
from desktop_app.files.import_options import NO_COLUMN
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.evaluate.profit import MAX_CLV, ProfitOptions
from desktop_app.model.forecast.forecast import Forecast
from desktop_app.model.graph.network import Network
from desktop_app.model.lifecycle.states import LineState, LineStates
from desktop_app.model.retention.accounts import AccountSavingsModel
from desktop_app.model.retention.spillover import SpilloverModel
from desktop_app.model.spread.influence import InfluenceRanking, rank_by_influence
from desktop_app.model.spread.rules import SpreadRun, run_rule
from desktop_app.model.spread.scenario import Scenario


def resolve_profit_options(analysis: Analysis) -> ProfitOptions:
    """Return the profit options. With a value column, `clv` is derived from that column's mean."""
    profit_options = analysis.project.economics
    column = get_value_column(analysis)
    if not column:
        return profit_options
    mean_clv = _get_mean_value(analysis, column) * profit_options.compute_value_multiplier(column)
    return replace(profit_options, clv=min(mean_clv, MAX_CLV))


@query
def _get_mean_value(analysis: Analysis, column: str) -> QueryCall[float]:
    return QueryCall(_compute_mean_value, analysis.project.network, column, get_ineligible_mask(analysis))


def _compute_mean_value(network: Network, column: str, is_ineligible: BoolArray) -> float:
    """Return the mean of the value `column` over the eligible customers, or 0 if there are none."""
    values = read_node_values(network, column)[~is_ineligible]
    return float(values.mean()) if len(values) else 0.0


def is_forecast_based(analysis: Analysis) -> bool:
    """Return whether rankings and plans use the forecast, rather than a what-if scenario."""
    baselines = analysis.project.act.baselines
    if baselines != "auto":
        return baselines == "forecast"
    return analysis.project.should_try_forecast and not find_forecast_problem(analysis)


def find_list_problem(analysis: Analysis) -> str:
    """Return why dated data has no contact list, or "" if it has a forecast or a what-if was chosen."""
    project = analysis.project
    is_what_if_chosen = project.act.baselines == "spread" or "start" in project.what_if_options
    if not project.is_dated or is_what_if_chosen or is_forecast_based(analysis):
        return ""
    if project.should_try_forecast:
        return find_forecast_problem(analysis)
    return "" if project.own_baselines is not None else "There are too few churners to test a forecast on."


def check_list_is_available(analysis: Analysis) -> None:
    """Raise InputError if `find_list_problem` finds one."""
    if problem := find_list_problem(analysis):
        raise InputError(
            f"No forecast could be validated, so there is no list. {problem} For a what-if, set "
            f"{make_option_placeholder('baselines')} to “spread”."
        )


def get_value_column(analysis: Analysis) -> str:
    """Return the name of the customer value column, or "" if there is none."""
    name = resolve_setting(analysis, "value")
    return "" if name.lower() in ("", NO_COLUMN) else analysis.project.network.find_column(name).name


@query
def get_value_warnings(analysis: Analysis) -> QueryCall[tuple[str, ...]]:
    is_detected = "value" not in analysis.project.explicit_settings
    return QueryCall(find_value_warnings, analysis.project.network, get_value_column(analysis), is_detected)


def get_spillover_beta(analysis: Analysis) -> float:
    """Return β for a forecast-based plan: 0 unless the user set it or the estimate passed its controls."""
    if "beta" in analysis.project.what_if_options:
        return analysis.project.spread.beta
    return contagion.plan_beta if (contagion := get_contagion_fit(analysis)) else 0.0


def _get_horizon_beta(analysis: Analysis) -> float:
    """Return the spillover β, scaled by the fraction of spread that occurs within the horizon."""
    contagion = get_contagion_fit(analysis)
    return get_spillover_beta(analysis) * (contagion.in_horizon_fraction if contagion else 1)


@query
def _get_forecast_run(analysis: Analysis) -> QueryCall[SpreadRun]:
    return QueryCall(_run_from_forecast, analysis.project.network, get_forecast(analysis), _get_horizon_beta(analysis))


def _run_from_forecast(network: Network, forecast: Forecast, beta: float) -> SpreadRun:
    """Run one round of noisy-OR from the forecast risks, with inactive nodes fixed at 0."""
    scenario = Scenario(network, np.nan_to_num(forecast.risk), beta, 1, np.flatnonzero(~forecast.is_active))
    return run_rule(scenario, "noisy-or")


def get_planning_run(analysis: Analysis) -> SpreadRun:
    """Return the run on which influence is measured and a customer's churn is played back."""
    return _get_forecast_run(analysis) if is_forecast_based(analysis) else get_run(analysis)


@query
def get_customer_values(analysis: Analysis) -> QueryCall[CustomerValues]:
    risks = get_forecast(analysis) if is_forecast_based(analysis) else get_scenario(analysis)
    return QueryCall(
        _build_values_for_risks,
        analysis.project.network,
        get_value_column(analysis),
        get_ineligible_mask(analysis),
        risks,
        get_line_states(analysis) if analysis.project.is_dated else None,
    )


def _build_values_for_risks(
    network: Network, column: str, is_ineligible: BoolArray, risks: Forecast | Scenario, states: LineStates | None
) -> CustomerValues:
    """Return the customer values.

    Nodes that are inactive or certain to churn in `risks` are ineligible, as are those whose `states`
    rule out retention.
    """
    is_unretainable = ~risks.is_active if isinstance(risks, Forecast) else risks.initial_risk >= 1
    if states is not None:
        is_unretainable |= states.mask(LineState.DORMANT, LineState.UNDER_NOTICE, LineState.CHURNED)
    return build_customer_values(network, column, is_ineligible | is_unretainable)


@inline_query
def get_savings_model(analysis: Analysis) -> QueryCall[SavingsModel]:
    """Return the model that estimates the value saved by retaining a set of lines."""
    account_codes = analysis.project.account_codes
    if not is_forecast_based(analysis):
        return QueryCall(ScenarioSavingsModel, get_run(analysis), get_customer_values(analysis).values, account_codes)
    return QueryCall(
        _build_spillover_model,
        analysis.project.network,
        get_forecast(analysis),
        get_customer_values(analysis).values,
        _get_horizon_beta(analysis),
        account_codes,
    )


def _build_spillover_model(
    network: Network, forecast: Forecast, values: FloatArray, beta: float, account_codes: IndexArray | None
) -> SpilloverModel:
    return SpilloverModel(network, np.nan_to_num(forecast.risk), values, beta, account_codes)


@inline_query
def get_list_model(analysis: Analysis, is_allowed: BoolArray) -> QueryCall[ListModel]:
    """Return the savings model of a contact list. If there are accounts, it retains their lines in `is_allowed`."""
    check_list_is_available(analysis)
    has_accounts = analysis.project.account_codes is not None
    risk_weight = _compute_risk_weight(analysis.project.economics, get_value_column(analysis)) if has_accounts else 0.0
    return QueryCall(_build_list_model, get_savings_model(analysis), is_allowed, risk_weight)


def _compute_risk_weight(profit_options: ProfitOptions, value_column: str) -> float:
    """Return the saving that adds as much to a contact's net return as a unit of risk takes off its cost."""
    stayer_cost, churner_cost = profit_options.compute_expected_cost(np.array([0.0, 1.0]))
    return_per_saving = profit_options.acceptance * profit_options.compute_value_multiplier(value_column)
    return float(divide_or_default(stayer_cost - churner_cost, return_per_saving))


def _build_list_model(line_model: SavingsModel, is_allowed: BoolArray, risk_weight: float) -> ListModel:
    if (account_codes := line_model.account_codes) is None:
        return line_model
    return AccountSavingsModel(line_model, account_codes, is_allowed, risk_weight)


@query
def get_influence_ranking(analysis: Analysis) -> QueryCall[InfluenceRanking]:
    run = get_planning_run(analysis)
    is_eligible = get_customer_values(analysis).is_eligible
    return QueryCall(rank_by_influence, run.scenario, analysis.project.act.top, is_eligible, run.rule)


@query
def get_run_with_churner(analysis: Analysis, node: int) -> QueryCall[SpreadRun]:
    """Return `get_planning_run` with `node` as an additional seed node."""
    return QueryCall(_rerun_with_churner, get_planning_run(analysis), node)


def _rerun_with_churner(run: SpreadRun, node: int) -> SpreadRun:
    """Repeat `run` with `node` as an additional seed node."""
    return run_rule(run.scenario.add_seed_node(node), run.rule)
