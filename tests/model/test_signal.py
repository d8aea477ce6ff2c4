"""The signal, its scale and arrival rounds, and the sweep over β, against independent calculations."""

import math
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from desktop_app.model.spread import beta_sweep, rules
from desktop_app.model.spread.signal import NOT_REACHED, choose_decade_count, isolate_seed_nodes, trace_signal
from tests.support.networks import build_random_graph, build_scenario, compute_reference_risks, to_network


def trace_graph(graph, beta, rounds=6, rule="noisy-or", retained=()):
    """Return the signal of node 0 on a scale of 4 decades."""
    scenario = replace(build_scenario(graph, beta, rounds), run_count=100).retain_nodes(list(retained))
    return trace_signal(isolate_seed_nodes(scenario, np.array([0])), rule, 4)


@pytest.mark.parametrize("is_directed", [False, True])
def test_signal_levels_and_arrival_match_the_reference(is_directed):
    graph = build_random_graph(50, 110, 1, is_directed)
    trace = trace_graph(graph, 0.12, retained=[7])
    expected = np.array([compute_reference_risks(graph, [1] + [0] * 49, 0.12, rounds, [7]) for rounds in range(7)])
    assert np.array(trace.run.history) == pytest.approx(expected, abs=1e-12)
    expected_levels = [
        [2 + min(math.floor(6 * (math.log10(value) + 4)), 23) if value >= 1e-4 else 0 for value in row]
        for row in expected
    ]
    assert np.array(trace.levels).tolist() == expected_levels
    is_reached = expected >= 1e-4
    assert (trace.arrival_rounds == np.where(is_reached[-1], is_reached.argmax(axis=0), NOT_REACHED)).all()


@pytest.mark.parametrize("rule", rules.RULES)
def test_arrival_at_beta_1_is_the_graph_distance(rule):
    graph = nx.disjoint_union(nx.balanced_tree(2, 4), nx.path_graph(3))
    distances = nx.single_source_shortest_path_length(graph, 0, cutoff=3)
    expected = [distances.get(node, NOT_REACHED) for node in graph]
    assert trace_graph(graph, 1, 3, rule).arrival_rounds.tolist() == expected


@pytest.mark.parametrize("rule", rules.RULES)
def test_levels_never_decrease_with_beta_or_rounds(rule, monkeypatch):
    monkeypatch.setattr(rules, "_MAX_FLOAT64_HISTORY", 0)
    graph = build_random_graph(40, 90, 2)
    levels = np.array([trace_graph(graph, beta, rule=rule).levels for beta in (0, 1e-5, 0.01, 0.1, 0.4, 1)], int)
    assert (np.diff(levels, axis=0) >= 0).all() and (np.diff(levels, axis=1) >= 0).all()
    assert not levels[0, :, 1:].any(), "nothing is reached at β = 0"
    assert not levels[:, :, -1].any(), "the isolated node is never reached"


@pytest.mark.parametrize("rule", rules.RULES)
def test_only_eligible_out_neighbours_are_reached_at_a_tiny_beta(rule):
    graph = nx.DiGraph([(0, 1), (0, 2), (3, 0), (1, 4)])
    assert trace_graph(graph, 1e-9, rule=rule, retained=[2]).arrival_rounds.tolist() == [0, 1, -1, -1, -1]


def test_scale_covers_two_hops_at_the_default_beta_of_a_large_hub():
    # The default β is 0.8 / √9458 = 0.0082, and two hops carry 6.7e-5.
    assert choose_decade_count(to_network(nx.star_graph(9_458)), np.array([1])) == 5
    assert choose_decade_count(to_network(nx.path_graph(5)), np.array([1])) == 4
    assert choose_decade_count(to_network(build_random_graph(5, 3, 0)), np.array([4])) == 4


def test_sweep_matches_the_reference_and_brackets_the_threshold():
    graph = build_random_graph(25, 60, 3)
    scenario = build_scenario(graph, 0.3, 4)
    sweep = beta_sweep.sweep_beta(scenario, "noisy-or", 0.026)
    assert sweep.betas[[0, -1]] == pytest.approx([0.001, 1])
    expected = [compute_reference_risks(graph, scenario.initial_risk, beta, 4).sum() for beta in sweep.betas]
    assert sweep.churners == pytest.approx(expected)


@pytest.mark.parametrize("rule", rules.RULES)
def test_sweep_over_its_budget_is_coarser_and_still_monotone(rule, monkeypatch):
    monkeypatch.setattr(beta_sweep, "_MAX_UPDATES", 100)
    sweep = beta_sweep.sweep_beta(build_scenario(build_random_graph(25, 60, 3), 0.3, 4), rule, math.inf)
    assert len(sweep.betas) == 8 and all(lower <= upper for lower, upper in pairwise(sweep.churners))
