"""Influence ranking and retention targeting, against exhaustive search."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from desktop_app.model.core.arrays import copy_with_values
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.retention import targeting
from desktop_app.model.retention.spillover import SpilloverModel
from desktop_app.model.spread.influence import compute_influence, rank_by_influence
from desktop_app.model.spread.propagation import propagate_noisy_or
from desktop_app.model.spread.rules import compute_final_risk
from desktop_app.model.spread.scenario import Scenario
from desktop_app.model.spread.screening import compute_local_influence
from tests.support.networks import (
    add_random_weights,
    build_random_graph,
    build_scenario,
    compute_reference_risks,
    to_network,
)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("beta", [0.05, 0.3, 0.7, 1])
@pytest.mark.parametrize("seed", range(3))
def test_top_influence_equals_brute_force(seed, beta, directed):
    graph = build_random_graph(40, 70, seed, directed)
    scenario = build_scenario(graph, beta, 4, seed)
    base_risk = compute_reference_risks(graph, scenario.initial_risk, beta, 4)
    risk_increases = [
        compute_reference_risks(graph, copy_with_values(scenario.initial_risk, node, 1), beta, 4) - base_risk
        for node in range(40)
    ]
    expected_influence = np.array([increase.sum() - increase[node] for node, increase in enumerate(risk_increases)])
    ranking = rank_by_influence(scenario, 6, np.ones(40, bool), "noisy-or")
    assert_allclose(ranking.influence, np.sort(expected_influence)[::-1][:6], atol=1e-9)
    assert_allclose(expected_influence[ranking.nodes], ranking.influence, atol=1e-9)
    assert (ranking.upper_bound >= expected_influence - 1e-9).all()


def compute_greedy_saving(scenario, values, eligible, budget):
    def compute_loss(variant):
        return values @ compute_final_risk(variant)

    initial_loss = compute_loss(scenario)
    for _ in range(budget):
        candidates = np.setdiff1d(np.flatnonzero(eligible), scenario.retained)
        scenario = min((scenario.retain_nodes([node]) for node in candidates), key=compute_loss)
    return initial_loss - compute_loss(scenario)


@pytest.mark.parametrize("search_effort", ["default", "minimum"])
@pytest.mark.parametrize("beta", [0.08, 0.2, 0.5])
@pytest.mark.parametrize("seed", range(2))
def test_plan_saving_is_close_to_exhaustive_greedy(seed, beta, search_effort, monkeypatch):
    if search_effort == "minimum":
        monkeypatch.setattr(targeting, "_WORK_PER_SELECTION", 1)
    graph = add_random_weights(nx.barabasi_albert_graph(400, 2, seed), seed)
    scenario = build_scenario(graph, beta, 5, seed, seed_nodes=(3, 50, 200))
    eligible = scenario.initial_risk < 1
    values = np.random.default_rng(seed).lognormal(size=400) * eligible
    selected, marginal_savings = targeting.select_customers(scenario, values, eligible, 8)
    retained = set(selected.tolist())
    total_saving = values @ (
        compute_final_risk(scenario) - compute_reference_risks(graph, scenario.initial_risk, beta, 5, retained)
    )
    assert len(retained) == 8 and eligible[selected].all()
    assert marginal_savings.sum() == pytest.approx(total_saving)
    assert total_saving >= 0.99 * compute_greedy_saving(scenario, values, eligible, 8)


def test_budget_above_node_count_selects_all_eligible_nodes():
    scenario = build_scenario(nx.path_graph(4), 0.5, 3)
    selected, _ = targeting.select_customers(scenario, np.ones(4), scenario.initial_risk < 1, 99)
    assert sorted(selected) == [1, 2, 3]


@pytest.mark.parametrize("beta", [0.05, 0.15])
def test_batch_selection_saves_nearly_as_much_as_single_selection(beta, monkeypatch):
    scenario = build_scenario(add_random_weights(nx.barabasi_albert_graph(3_000, 3, 1), 1), beta, 4)
    eligible = scenario.initial_risk < 1
    values = np.random.default_rng(0).lognormal(size=3_000) * eligible
    selected, marginal_savings = targeting.select_customers(scenario, values, eligible, 300)
    assert len(set(selected)) == 300
    assert marginal_savings.sum() == pytest.approx(
        values @ (compute_final_risk(scenario) - compute_final_risk(scenario.retain_nodes(selected)))
    )
    monkeypatch.setattr(targeting, "_MAX_SEQUENTIAL_BUDGET", 300)
    assert marginal_savings.sum() >= 0.99 * targeting.select_customers(scenario, values, eligible, 300)[1].sum()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("beta", [0, 0.3])
def test_a_plan_from_a_forecast_equals_exhaustive_greedy(beta, directed):
    graph = build_random_graph(60, 240, 2, directed)
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 6, 60)
    values = rng.lognormal(size=60)

    def compute_saving(retained):
        spillover = [
            beta * risk[node] * edge["weight"] * (1 - risk[neighbour]) * values[neighbour]
            for node in retained
            for neighbour, edge in graph[node].items()
            if neighbour not in retained
        ]
        return (risk * values)[retained].sum() + sum(spillover)

    retained = [7]
    for _ in range(15):
        retained = max(([*retained, node] for node in range(60) if node not in retained), key=compute_saving)
    model = SpilloverModel(to_network(graph), risk, values, beta)
    plan = model.select_customers(np.array([7]), np.arange(60) != 7, 15)
    assert plan.customers[0] == 7 and set(plan.customers) == set(retained)
    assert plan.saving.sum() == pytest.approx(compute_saving(retained))
    assert_allclose(plan.direct_saving, (risk * values)[plan.customers])


@pytest.mark.parametrize("shape", ["pairs", "chain", "star", "cliques"])
@pytest.mark.parametrize("has_equal_weights", [False, True])
def test_influence_screening_matches_brute_force_on_symmetric_graphs(shape, has_equal_weights):
    rng, nodes = np.random.default_rng(0), np.arange(600)
    endpoints = {
        "pairs": (nodes[::2], nodes[1::2]),
        "chain": (nodes[1:], nodes[:-1]),
        "star": (nodes[1:], nodes[1:] * 0),
        "cliques": (np.tile(nodes, 3), np.tile(nodes, 3) // 6 * 6 + rng.integers(6, size=1800)),
    }[shape]
    weights = None if has_equal_weights else rng.uniform(0.8, 1, len(endpoints[0]))
    network = Network(pl.Series("id", nodes).cast(str), merge_rows(*endpoints, weights))
    scenario = Scenario(network, np.full(600, 0.05), 0.1 if shape == "star" else 0.6, 5)
    scenario = scenario.retain_nodes([7, 300])
    expected_influence = compute_influence(scenario, nodes)
    local_influence = compute_local_influence(scenario, list(propagate_noisy_or(scenario)), nodes)
    assert np.isinf(local_influence).all() if shape == "star" else local_influence == pytest.approx(expected_influence)
    ranking = rank_by_influence(scenario, 10, scenario.initial_risk > 0, "noisy-or")
    assert ranking.influence == pytest.approx(np.sort(expected_influence[scenario.initial_risk > 0])[::-1][:10])
    assert ranking.influence == pytest.approx(expected_influence[ranking.nodes])
