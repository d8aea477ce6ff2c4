"""Queries on the signal of the seed nodes, and on the outcome as a function of β."""

from dataclasses import replace

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_epidemic_threshold
from desktop_app.analysis.queries.planning import get_planning_run
from desktop_app.analysis.queries.spread import NO_NODES, declare_scenario, get_pinned_options, resolve_spread_options
from desktop_app.analysis.query_cache import QueryCall, inline_query, query
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.spread.beta_sweep import BetaSweep, sweep_beta
from desktop_app.model.spread.explanation import RiskExplanation, explain_risk
from desktop_app.model.spread.rules import SpreadOptions, SpreadRun
from desktop_app.model.spread.scenario import Scenario
from desktop_app.model.spread.signal import SignalTrace, choose_decade_count, isolate_seed_nodes, trace_signal


@query
def _get_decade_count(analysis: Analysis) -> QueryCall[int]:
    """Return the extent of the scale, which the current and the pinned scenario share."""
    project = analysis.project
    pinned_seed_nodes = NO_NODES if project.pinned_spread is None else project.pinned_seed_nodes
    return QueryCall(choose_decade_count, project.network, project.seed_nodes, pinned_seed_nodes)


@inline_query
def _get_signal_scenario(analysis: Analysis, seed_nodes: IndexArray, options: SpreadOptions) -> QueryCall[Scenario]:
    return declare_scenario(analysis, seed_nodes, replace(options, baseline=0.0), with_own_baselines=False)


def _declare_trace(analysis: Analysis, seed_nodes: IndexArray, options: SpreadOptions) -> QueryCall[SignalTrace]:
    scenario = _get_signal_scenario(analysis, seed_nodes, options)
    return QueryCall(trace_signal, scenario, options.rule, _get_decade_count(analysis))


@query
def get_signal(analysis: Analysis) -> QueryCall[SignalTrace]:
    """Return the signal of the project's seed nodes."""
    return _declare_trace(analysis, analysis.project.seed_nodes, resolve_spread_options(analysis))


@query
def get_pinned_signal(analysis: Analysis) -> QueryCall[SignalTrace]:
    return _declare_trace(analysis, analysis.project.pinned_seed_nodes, get_pinned_options(analysis))


@query
def get_signal_explanation(
    analysis: Analysis, run: SpreadRun, node: int, round_index: int
) -> QueryCall[RiskExplanation]:
    """Explain the signal at `node`.

    The window requests this together with `get_risk_explanation`. As two calls of one query, they would
    share a job name and cancel each other.
    """
    return QueryCall(explain_risk, run, node, round_index)


@query
def get_churner_signal(analysis: Analysis, node: int) -> QueryCall[SignalTrace]:
    """Return the signal of `node` alone, under the β, rounds and rule of `get_planning_run`."""
    return QueryCall(_trace_churner, get_planning_run(analysis), node)


def _trace_churner(run: SpreadRun, node: int) -> SignalTrace:
    seed_nodes = np.array([node])
    decade_count = choose_decade_count(run.scenario.network, seed_nodes)
    return trace_signal(isolate_seed_nodes(run.scenario, seed_nodes), run.rule, decade_count)


@inline_query
def _get_sweep_scenario(analysis: Analysis, seed_nodes: IndexArray) -> QueryCall[Scenario]:
    """Return a scenario whose identity does not depend on β, so that a sweep stays cached when β changes."""
    return declare_scenario(analysis, seed_nodes, replace(resolve_spread_options(analysis), beta=0.0))


@query
def get_beta_sweep(analysis: Analysis, with_seed_nodes: bool) -> QueryCall[BetaSweep]:
    """Return the final expected churners against β, with or without the project's seed nodes."""
    scenario = _get_sweep_scenario(analysis, analysis.project.seed_nodes if with_seed_nodes else NO_NODES)
    return QueryCall(sweep_beta, scenario, analysis.project.spread.rule, get_epidemic_threshold(analysis))
