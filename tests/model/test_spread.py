"""Spread rules, the epidemic threshold and risk explanations, against exact calculation."""

import itertools

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from desktop_app.model.core import kernel
from desktop_app.model.spread.baseline import calibrate_baseline
from desktop_app.model.spread.cascade import compute_standard_error
from desktop_app.model.spread.epidemic_threshold import choose_subcritical_beta, compute_epidemic_threshold
from desktop_app.model.spread.explanation import explain_risk, find_strongest_path
from desktop_app.model.spread.propagation import recompute_history
from desktop_app.model.spread.rules import RULES, compute_final_risk, run_rule
from desktop_app.model.spread.scenario import Scenario
from tests.support.networks import (
    add_random_weights,
    build_random_graph,
    build_scenario,
    compute_reference_risks,
    to_network,
)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("beta", [0, 0.35, 1])
@pytest.mark.parametrize("node_count", [2, 30, 900])
def test_noisy_or_matches_the_reference_implementation(node_count, beta, directed):
    graph = build_random_graph(node_count, 2 * node_count, node_count, directed)
    scenario = build_scenario(graph, beta, 5)
    for rounds, risk in enumerate(run_rule(scenario, "noisy-or").history):
        assert_allclose(risk, compute_reference_risks(graph, scenario.initial_risk, beta, rounds), atol=1e-12)
        assert risk[-1] == scenario.initial_risk[-1]


@pytest.mark.parametrize("directed", [False, True])
def test_local_recomputation_equals_a_full_run(directed):
    scenario = build_scenario(build_random_graph(4_000, 7_000, 1, directed), 0.4, 7).retain_nodes([9])
    history = run_rule(scenario, "noisy-or").history
    for changed in (scenario.add_seed_node(5), scenario.retain_nodes([5])):
        assert_array_equal(recompute_history(changed, history, 5), run_rule(changed, "noisy-or").history)


def test_one_round_matches_manual_calculation():
    graph = nx.Graph([(0, 1, {"weight": 0.5}), (1, 2, {"weight": 0.8})])
    risk = compute_final_risk(Scenario(to_network(graph), np.array([1, 0.1, 0.2]), 0.4, 1))
    assert risk[1] == pytest.approx(1 - 0.9 * (1 - 0.4 * 0.5) * (1 - 0.4 * 0.8 * 0.2))


def test_results_do_not_depend_on_the_number_of_cores(monkeypatch):
    scenario = build_scenario(build_random_graph(9_000, 35_000, 1), 0.2, 3)
    results = []
    for core_count in (1, 3):
        monkeypatch.setattr(kernel, "CORE_COUNT", core_count)
        results.append([compute_final_risk(scenario, rule) for rule in ("noisy-or", "echo-free")])
    assert_array_equal(*results)


def compute_exact_cascade(graph, initial_risk, beta, rounds):
    """Return independent-cascade risks by enumerating every subset of live edges."""
    edges, risk = list(graph.edges(data="weight")), np.zeros(len(graph))
    for live_mask in itertools.product([False, True], repeat=len(edges)):
        probability = np.prod(
            [
                beta * weight if is_live else 1 - beta * weight
                for (*_, weight), is_live in zip(edges, live_mask, strict=True)
            ]
        )
        live_graph = nx.empty_graph(len(graph))
        live_graph.add_edges_from(edge[:2] for edge in itertools.compress(edges, live_mask))
        for node in graph:
            reachable = list(nx.single_source_shortest_path_length(live_graph, node, rounds))
            risk[node] += probability * (1 - np.prod(1 - initial_risk[reachable]))
    return risk


@pytest.mark.parametrize("beta", [0.4, 1])
@pytest.mark.parametrize("seed", range(3))
def test_echo_free_is_the_exact_cascade_on_trees(seed, beta):
    tree = add_random_weights(nx.random_labeled_tree(8, seed=seed), seed)
    scenario = build_scenario(tree, beta, 3, seed)
    exact = compute_exact_cascade(tree, scenario.initial_risk, beta, 3)
    assert_allclose(compute_final_risk(scenario, "echo-free"), exact, atol=1e-12)
    assert (compute_final_risk(scenario) >= exact - 1e-12).all()


def test_simulated_is_within_its_standard_error_of_the_cascade():
    graph = build_random_graph(7, 9, 3)
    scenario = build_scenario(graph, 0.5, 3)
    exact = compute_exact_cascade(graph, scenario.initial_risk, 0.5, 3).clip(0, 1)
    error = np.abs(compute_final_risk(scenario, "simulated") - exact)
    assert (error <= 4 * compute_standard_error(exact, scenario.run_count) + 1e-9).all()


@pytest.mark.parametrize("rule", RULES)
def test_retained_node_has_zero_risk_and_propagates_none(rule):
    scenario = Scenario(to_network(nx.path_graph(3)), np.array([1.0, 0.5, 0]), 1, 4)
    assert compute_final_risk(scenario.retain_nodes([1]), rule).tolist() == [1, 0, 0]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("node_count", [20, 400])
def test_epidemic_threshold_is_the_inverse_spectral_radius(node_count, directed):
    graph = build_random_graph(node_count, 4 * node_count, 5, directed)
    spectral_radius = np.abs(np.linalg.eigvals(nx.to_numpy_array(graph))).max()
    assert compute_epidemic_threshold(to_network(graph)) == pytest.approx(1 / spectral_radius, rel=2e-3)
    assert choose_subcritical_beta(1 / spectral_radius) < 1 / spectral_radius


def test_acyclic_graph_has_an_infinite_epidemic_threshold():
    assert compute_epidemic_threshold(to_network(nx.path_graph(300, nx.DiGraph))) == np.inf


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("beta", [0, 0.4, 1])
def test_explanation_shares_sum_to_the_risk(beta, rule):
    run = run_rule(build_scenario(build_random_graph(25, 50, 2), beta, 3, seed_nodes=(0, 1)), rule)
    for node, round_index in itertools.product(range(25), range(4)):
        explanation = explain_risk(run, node, round_index)
        assert explanation.baseline_contribution + explanation.contributions.sum() == pytest.approx(
            run.history[round_index][node]
        )


def test_explanation_matches_manual_calculation_and_handles_probability_one():
    network = to_network(nx.path_graph(2))
    explanation = explain_risk(run_rule(Scenario(network, np.array([1, 0.5]), 0.75, 1), "noisy-or"), 1, 1)
    assert (explanation.baseline_contribution, *explanation.contributions) == pytest.approx((0.875 / 3, 0.875 * 2 / 3))
    explanation = explain_risk(run_rule(Scenario(network, np.array([1, 0.5]), 1, 1), "noisy-or"), 1, 1)
    assert (explanation.baseline_contribution, *explanation.contributions) == (0, 1)


@pytest.mark.parametrize("seed", range(4))
def test_strongest_path_has_the_maximum_probability(seed):
    graph = build_random_graph(12, 30, seed, directed=True)

    def compute_path_probability(path):
        return np.prod([0.7 * graph[source][target]["weight"] for source, target in itertools.pairwise(path)])

    for node in range(1, 12):
        strongest_path = find_strongest_path(build_scenario(graph, 0.7, 3), node, 3)
        max_probability = max(map(compute_path_probability, nx.all_simple_paths(graph, 0, node, 3)), default=0)
        assert (compute_path_probability(strongest_path) if strongest_path else 0) == pytest.approx(max_probability)


def test_calibrated_baseline_accounts_for_propagated_risk():
    graph = build_random_graph(200, 600, 0)
    baseline = calibrate_baseline(build_scenario(graph, 0.15, 6).retain_nodes([0, 1]), 0.04)
    risk = compute_reference_risks(graph, np.full(200, baseline), 0.15, 6, retained=(0, 1))
    assert risk[2:].mean() == pytest.approx(0.04, rel=0.01) and baseline < 0.03
