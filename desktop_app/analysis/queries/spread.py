"""Queries of the Spread tab: automatic settings, scenarios, runs and explanations."""

from dataclasses import replace
from typing import Any

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.graph import get_column_selection, get_epidemic_threshold, get_ineligible_mask
from desktop_app.analysis.query_cache import QueryCall, inline_query, query
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.graph.network import Network
from desktop_app.model.spread.baseline import calibrate_baseline
from desktop_app.model.spread.epidemic_threshold import choose_subcritical_beta
from desktop_app.model.spread.explanation import RiskExplanation, explain_risk, find_strongest_path
from desktop_app.model.spread.rules import RULES, SpreadOptions, SpreadRun, run_rule
from desktop_app.model.spread.scenario import Scenario
from desktop_app.project.settings import AUTOMATIC_SETTINGS

NO_NODES = freeze_array(np.empty(0, np.int64))


def resolve_setting(analysis: Analysis, name: str) -> Any:
    """Return the setting `name`: the user's value or, for an automatic setting, an estimate."""
    if name in analysis.project.explicit_settings or name not in AUTOMATIC_SETTINGS:
        return analysis.project.get_setting(name)
    get_default = {"beta": get_default_beta, "baseline": _get_default_baseline, "value": _get_default_value_column}[
        name
    ]
    return get_default(analysis)


def get_default_beta(analysis: Analysis) -> float:
    """Return the fitted β if there is one, and otherwise a β below the epidemic threshold."""
    fitted_beta = contagion.spread_beta if (contagion := get_contagion_fit(analysis)) else None
    return choose_subcritical_beta(get_epidemic_threshold(analysis)) if fitted_beta is None else fitted_beta


def get_observed_churn_rate(analysis: Analysis) -> float | None:
    """Return the churn rate of the latest horizon, or None if the baseline is not calibrated to it."""
    if "baseline" in analysis.project.explicit_settings or not (contagion := get_contagion_fit(analysis)):
        return None
    return contagion.churn_rate if 0 < contagion.churn_rate < 1 else None


def _get_default_baseline(analysis: Analysis) -> float:
    rate = get_observed_churn_rate(analysis)
    return (
        SpreadOptions.baseline if rate is None else get_calibrated_baseline(analysis, rate, get_default_beta(analysis))
    )


@query
def get_calibrated_baseline(analysis: Analysis, churn_rate: float, beta: float) -> QueryCall[float]:
    """Return the baseline that, with spread at `beta`, reproduces `churn_rate`."""
    project = analysis.project
    return QueryCall(
        _fit_baseline,
        project.network,
        get_ineligible_mask(analysis),
        churn_rate,
        beta,
        project.spread.rounds,
    )


def _fit_baseline(
    network: Network, is_ineligible: BoolArray, churn_rate: float, beta: float, round_count: int
) -> float:
    """Return the uniform baseline at which the mean risk of the eligible nodes equals `churn_rate`."""
    return calibrate_baseline(
        Scenario(network, np.zeros(network.size), beta, round_count, np.flatnonzero(is_ineligible)), churn_rate
    )


def resolve_spread_options(analysis: Analysis) -> SpreadOptions:
    """Return the spread options, with automatic β and baseline resolved."""
    return replace(
        analysis.project.spread, beta=resolve_setting(analysis, "beta"), baseline=resolve_setting(analysis, "baseline")
    )


def declare_scenario(
    analysis: Analysis, seed_nodes: IndexArray, options: SpreadOptions | None = None, with_own_baselines: bool = True
) -> QueryCall[Scenario]:
    """Declare a scenario. If the baseline is calibrated, only eligible customers can churn."""
    project = analysis.project
    is_ineligible = None if get_observed_churn_rate(analysis) is None else get_ineligible_mask(analysis)
    return QueryCall(
        _build_scenario,
        project.network,
        project.own_baselines if with_own_baselines else None,
        seed_nodes,
        is_ineligible,
        options or resolve_spread_options(analysis),
        project.random.seed,
    )


def _build_scenario(
    network: Network,
    own_baselines: FloatArray | None,
    seed_nodes: IndexArray,
    is_ineligible: BoolArray | None,
    options: SpreadOptions,
    random_seed: int,
) -> Scenario:
    """Build a scenario in which `seed_nodes` start at risk 1, and other nodes at their baseline.

    Nodes in `is_ineligible` are fixed at risk 0, unless they are seed nodes.
    """
    initial_risk = np.full(network.size, float(options.baseline))
    if own_baselines is not None:
        initial_risk = np.where(np.isnan(own_baselines), initial_risk, own_baselines)
    retained_nodes = (
        np.empty(0, np.int64)
        if is_ineligible is None
        else np.flatnonzero(copy_with_values(is_ineligible, seed_nodes, False))
    )
    initial_risk[retained_nodes] = 0
    initial_risk[seed_nodes] = 1
    return Scenario(network, initial_risk, options.beta, options.rounds, retained_nodes, random_seed, options.runs)


@inline_query
def get_scenario(analysis: Analysis) -> QueryCall[Scenario]:
    return declare_scenario(analysis, analysis.project.seed_nodes)


@inline_query
def get_baseline_scenario(analysis: Analysis) -> QueryCall[Scenario]:
    """Return the scenario without seed nodes."""
    return declare_scenario(analysis, NO_NODES)


@query
def get_run(analysis: Analysis) -> QueryCall[SpreadRun]:
    """Return the risks of every round, under the project's seed nodes and spread rule."""
    return QueryCall(run_rule, get_scenario(analysis), analysis.project.spread.rule)


@query
def get_baseline_run(analysis: Analysis) -> QueryCall[SpreadRun]:
    """Return the run without seed nodes."""
    return QueryCall(run_rule, get_baseline_scenario(analysis), analysis.project.spread.rule)


def get_pinned_options(analysis: Analysis) -> SpreadOptions:
    """Return the options of the pinned scenario, with the current number of rounds."""
    assert analysis.project.pinned_spread is not None
    return replace(analysis.project.pinned_spread, rounds=analysis.project.spread.rounds)


@inline_query
def _get_pinned_scenario(analysis: Analysis, with_seed_nodes: bool) -> QueryCall[Scenario]:
    seed_nodes = analysis.project.pinned_seed_nodes if with_seed_nodes else NO_NODES
    return declare_scenario(analysis, seed_nodes, get_pinned_options(analysis))


@query
def get_pinned_run(analysis: Analysis, with_seed_nodes: bool = True) -> QueryCall[SpreadRun]:
    return QueryCall(run_rule, _get_pinned_scenario(analysis, with_seed_nodes), get_pinned_options(analysis).rule)


@query
def get_churners_by_rule(analysis: Analysis) -> QueryCall[dict[str, FloatArray]]:
    return QueryCall(_compute_churners_by_rule, get_scenario(analysis))


def _compute_churners_by_rule(scenario: Scenario) -> dict[str, FloatArray]:
    """Return the expected number of churners after each round, for each spread rule."""
    return {name: run_rule(scenario, name).expected_churners for name in RULES}


@query
def get_risk_explanation(analysis: Analysis, run: SpreadRun, node: int, round_index: int) -> QueryCall[RiskExplanation]:
    return QueryCall(explain_risk, run, node, round_index)


@query
def get_strongest_path(analysis: Analysis, run: SpreadRun, node: int, round_index: int) -> QueryCall[list[int]]:
    return QueryCall(find_strongest_path, run.scenario, node, round_index)


def _get_default_value_column(analysis: Analysis) -> str:
    """Return the value column that a data update carried over, or else the detected one."""
    return analysis.project.act.value or get_column_selection(analysis).value_column
