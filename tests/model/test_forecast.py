"""Forecasts and retention plans with default options, against a simulated ground truth."""

from functools import cache

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from desktop_app import api
from desktop_app.model.calls.records import RECORD_DTYPE, CallOptions, CallRecords
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.forecast.call_features import CallFeatures
from desktop_app.model.forecast.call_history import TICKS_PER_HORIZON, build_call_history
from desktop_app.project import edits
from tests.support.networks import to_network
from tests.support.operator_simulation import OperatorSimulation

SIMULATION_KINDS = ["own", "alike", "contagion"]


@cache
def load_operator(kind, residual_call_share=0.3):
    simulation = OperatorSimulation(kind, 21, 6_000, residual_call_share)
    return simulation, api.load(simulation.generate_calls(), simulation.build_customer_table())


@cache
def build_contact_list(kind):
    return api.contacts(load_operator(kind)[1], budget=300)


def score_forecast(simulation, table):
    """Return the AUC and the ratio of predicted to simulated churners."""
    future_churn = simulation.simulate_churn(run_count=10)[simulation.find_indices(table["id"])]
    auc = np.mean([roc_auc_score(outcomes, table["risk"]) for outcomes in future_churn.T])
    return auc, table["risk"].mean() / future_churn.mean()


@pytest.mark.parametrize("kind", SIMULATION_KINDS)
@pytest.mark.soak
def test_forecast_uses_node_columns_and_is_calibrated(kind):
    simulation, project = load_operator(kind)
    auc, calibration_ratio = score_forecast(simulation, api.forecast(project))
    assert auc > 0.66 and 0.8 < calibration_ratio < 1.3


@pytest.mark.parametrize("kind", SIMULATION_KINDS)
def test_contagion_is_distinguished_from_homophily(kind):
    fit = api.fit(load_operator(kind)[1], strength_by="presence").row(0, named=True)
    if kind == "contagion":
        assert fit["finding"] == "spreads" and 0.08 < fit["beta"] < 0.14
    else:
        assert fit["finding"] == "no sign that it spreads" and abs(fit["beta"]) < 0.02


@pytest.mark.parametrize("kind", SIMULATION_KINDS)
def test_estimated_saving_matches_simulated_saving(kind):
    simulation, _ = load_operator(kind)
    table, settings = build_contact_list(kind)
    assert settings["value"] == "arpu"
    assert 0.7 < table["saved"].sum() / simulation.estimate_saving(simulation.find_indices(table["id"])) < 1.4
    assert (table["knock_on"].sum() > 0) == (kind == "contagion")


def test_contact_list_columns_are_consistent():
    simulation, _ = load_operator("contagion")
    table, settings = build_contact_list("contagion")
    risk, direct_saving, spillover, total_saving, expected_profit = table[:, 2:7].to_numpy().T
    assert direct_saving == pytest.approx(risk * simulation.value[simulation.find_indices(table["id"])])
    assert total_saving == pytest.approx(direct_saving + spillover)
    assert expected_profit == pytest.approx(0.3 * 6 * total_saving - 1 - 10 * (0.3 * risk + 1 - risk))
    assert "30% of the churners contacted stay" in settings["return"]


def test_neighbours_are_a_reason_only_under_contagion():
    assert build_contact_list("contagion")[0]["reasons"].str.contains("contacts? churned recently").mean() > 0.5
    reasons = build_contact_list("own")[0]["reasons"]
    assert not reasons.str.contains(r"contacts?\b").any() and reasons.str.contains("is Y").any()


@pytest.mark.parametrize("kind", ["own", "contagion"])
def test_spread_risk_sums_to_the_recent_churner_count(kind):
    simulation, project = load_operator(kind)
    recent_churner_count = np.count_nonzero((simulation.churn_day >= 150) & simulation.has_churned)
    assert api.spread(project)["risk"].sum() == pytest.approx(recent_churner_count, rel=0.12)


def test_undated_labels_forecast_as_well_as_churn_dates():
    simulation, dated_project = load_operator("own", residual_call_share=0)
    customers = simulation.build_customer_table().with_columns(churn=pl.col("churn_date").is_not_null())
    project = api.load(simulation.generate_calls(), customers.drop("churn_date"))
    auc, calibration_ratio = score_forecast(simulation, api.forecast(project))
    assert auc > score_forecast(simulation, api.forecast(dated_project))[0] - 0.03 and 0.7 < calibration_ratio < 1.3
    assert api.evaluate(project, "auto")[0]["auc"][0] == pytest.approx(auc, abs=0.06)


def test_evaluate_auc_equals_forecast_auc():
    simulation, project = load_operator("alike")
    table = api.forecast(project, cutoff="2026-05-21")
    has_churned = simulation.churn_day[simulation.find_indices(table["id"])] < 170
    scores, verdict = api.evaluate(project, "auto", cutoff="2026-05-21")
    assert scores["auc"][0] == pytest.approx(roc_auc_score(has_churned, table["risk"]), abs=1e-6)
    assert "helps here" in verdict


@pytest.mark.parametrize("has_calls", [True, False])
def test_results_are_independent_of_row_order(has_calls):
    simulation = OperatorSimulation("contagion", 3, 1_500)
    edges = simulation.generate_calls()
    node_table = simulation.build_customer_table()
    if not has_calls:
        edges = edges.select("caller", "callee")
        node_table = node_table.with_columns(churn=pl.col("churn_date").is_not_null()).drop("churn_date")

    def compute_results(seed):
        project = api.load(
            *(input_table.sample(fraction=1, shuffle=True, seed=seed) for input_table in (edges, node_table))
        )
        scores, verdict = api.evaluate(project, ["auto", "wvrn+gibbs"], repeats=1)
        inferred = api.infer(edits.hide_label_sample(project, 0.5)).sort("id")
        return verdict, scores, inferred, api.forecast(project), api.contacts(project, budget=20)[0]

    (verdict, *tables), (other_verdict, *other_tables) = compute_results(1), compute_results(2)
    assert verdict == other_verdict
    for table, other_table in zip(tables, other_tables, strict=True):
        assert_frame_equal(table, other_table)


@pytest.mark.parametrize("graph", [nx.empty_graph(400), nx.path_graph(4)], ids=["no edges", "four nodes"])
def test_forecast_without_validation_data_gives_equal_risks(graph):
    nx.set_node_attributes(graph, {node: int(node % 3 == 0) for node in graph}, "churn")
    with pytest.warns(api.ChurnscopeWarning, match="same risk"):
        table = api.forecast(graph)
    assert table["risk"].n_unique() == 1 and set(table["reasons"]) == {"nothing stands out"}
    assert "what_if_risk" in api.contacts(graph)[0].columns


def test_call_features_match_manual_calculation():
    rows = [(0, 1, 5, 9), (1, 0, 20, 9), (0, 2, 35, 9), (0, 1, 58, 9), (2, 1, 61, 9)]
    calls = CallRecords(
        np.array(
            [(caller, callee, day * SECONDS_PER_DAY, duration) for caller, callee, day, duration in rows], RECORD_DTYPE
        ),
        True,
    )
    history = build_call_history(
        calls, CallOptions(), to_network(nx.empty_graph(3)), 60 * SECONDS_PER_DAY, 30 * SECONDS_PER_DAY
    )
    current, earlier = (CallFeatures(history, np.arange(3), lag, np.zeros(len(history.first_ticks))) for lag in (0, 2))
    assert (current.total_calls.tolist(), current.horizon_calls.tolist(), current.recent_calls.tolist()) == (
        [3, 1, 0],
        [2, 0, 0],
        [1, 0, 0],
    )
    assert 30 * current.recency[:2] == pytest.approx([2, 40], abs=0.05)
    assert 30 * earlier.recency[:2] == pytest.approx([25, 10], abs=0.05)
    assert history.adjacency.to_matrix().toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    assert (history.adjacency.first_ticks >= TICKS_PER_HORIZON).sum() == 2
