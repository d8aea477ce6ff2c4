"""The contagion test, on small seeded worlds with and without contagion."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.model.contagion.regression import HazardModel, fit_hazard_models
from desktop_app.model.contagion.result import ContagionVerdict, Control, Estimate
from desktop_app.model.contagion.verdict import WindowEvidence, decide_verdict
from tests.benchmarks.contagion import permute_callees
from tests.support.confounded_worlds import generate_world

NULL_ESTIMATE = Estimate(0.0, 0.01)


@cache
def generate_tables(scenario):
    return generate_world(scenario, 7, 6_000)


@cache
def fit_scenario(scenario, dropped_columns=()):
    calls, _, customers = generate_tables(scenario)
    return get_contagion_fit(Analysis(api.load(calls, customers.drop(dropped_columns), strength_by="presence")))


@pytest.mark.parametrize("scenario", ["alike", "household_lagged", "local_outage", "contract_cohort", "silence"])
def test_confounded_churn_is_not_called_contagion(scenario):
    fit = fit_scenario(scenario)
    assert fit.verdict is not ContagionVerdict.CONTAGIOUS and fit.plan_beta == 0


@pytest.mark.parametrize(
    ("scenario", "control"),
    [("household_lagged", Control.ACCOUNT), ("silence", Control.SILENCE), ("contract_cohort", Control.DATES)],
)
def test_the_matching_control_removes_the_association(scenario, control):
    controls, estimates = zip(*fit_scenario(scenario).stages, strict=True)
    index = controls.index(control)
    assert estimates[index - 1].is_positive and not estimates[index].is_positive


def test_closing_an_account_is_reported_apart_from_contagion():
    assert 0.15 < fit_scenario("household_lagged").account_effect.beta < 0.35
    assert not fit_scenario("alike").account_effect.is_positive


@pytest.mark.parametrize("scenario", ["contagion", "contagion_outage", "silence_contagion"])
def test_contagion_survives_the_controls(scenario):
    fit = fit_scenario(scenario)
    assert fit.verdict is ContagionVerdict.CONTAGIOUS and fit.plan_beta == pytest.approx(fit.beta, rel=0.01)
    assert fit.estimate.exceeds(fit.placebo)


def test_delayed_contagion_is_found_in_the_second_window():
    fit = fit_scenario("delayed_contagion")
    assert fit.verdict is ContagionVerdict.CONTAGIOUS and fit.window_horizons == 2
    assert fit.in_horizon_fraction < 0.15 < 0.5 < fit_scenario("contagion").in_horizon_fraction


def test_an_effect_that_never_fades_is_called_clustering():
    fit = fit_scenario("persistent_contagion")
    assert fit.verdict is ContagionVerdict.CLUSTERED and fit.plan_beta == 0


def test_without_columns_the_effect_must_appear_between_communities():
    dropped_columns = ("account_id", "contract_end")
    households = fit_scenario("household_lagged", dropped_columns)
    assert households.verdict is ContagionVerdict.CLUSTERED and households.account_effect is None
    assert "accounts and contracts shared between communities" in households.describe_controls()
    assert fit_scenario("contagion", dropped_columns).verdict is ContagionVerdict.CONTAGIOUS


def test_a_date_that_leaks_the_churn_is_no_control():
    calls, _, customers = generate_tables("contagion")
    customers = customers.with_columns(final_bill=pl.col("churn_date") + pl.duration(days=3))
    fit = get_contagion_fit(Analysis(api.load(calls, customers, strength_by="presence")))
    assert fit.beta == pytest.approx(fit_scenario("contagion").beta) and "final_bill" not in fit.describe_controls()


def test_permuted_callees_are_not_called_contagion():
    calls = generate_tables("silence_contagion")[0].with_columns(pl.col("start_time").dt.epoch("s"))
    assert api.fit(permute_callees(calls, 5, 0))["finding"][0] != "spreads"


def test_fit_prints_the_placebo_and_ignores_row_order():
    _, edges, customers = generate_tables("contagion")
    row = api.fit(edges, members=customers).row(0, named=True)
    assert row["finding"] == "spreads" and abs(row["placebo_beta"]) < row["beta"] / 4
    assert api.fit(edges.reverse(), members=customers.reverse()).row(0, named=True) == pytest.approx(row)


@pytest.mark.parametrize(
    ("first_window", "clustering", "expected"),
    [
        (WindowEvidence(Estimate(-0.05, 0.01), NULL_ESTIMATE), NULL_ESTIMATE, ContagionVerdict.INCONCLUSIVE),
        (WindowEvidence(Estimate(0.05, 0.01), Estimate(0.04, 0.01)), NULL_ESTIMATE, ContagionVerdict.INCONCLUSIVE),
        (WindowEvidence(Estimate(0.05, 0.01), Estimate(0.02, 0.01)), NULL_ESTIMATE, ContagionVerdict.CONTAGIOUS),
        (WindowEvidence(Estimate(0.05, 0.01), NULL_ESTIMATE, Estimate()), NULL_ESTIMATE, ContagionVerdict.CLUSTERED),
        (WindowEvidence(Estimate(-0.1, 0.11), NULL_ESTIMATE), NULL_ESTIMATE, ContagionVerdict.INCONCLUSIVE),
        (WindowEvidence(NULL_ESTIMATE, NULL_ESTIMATE), Estimate(0.02, 0.01), ContagionVerdict.CLUSTERED),
        (WindowEvidence(NULL_ESTIMATE, NULL_ESTIMATE), NULL_ESTIMATE, ContagionVerdict.NEGLIGIBLE),
    ],
    ids=["negative", "placebo equal", "placebo smaller", "no bridges", "wide interval", "never fades", "null"],
)
def test_decision_rule(first_window, clustering, expected):
    evidence_by_window = {1: first_window, 2: WindowEvidence(Estimate(), Estimate())}
    assert decide_verdict(evidence_by_window, clustering, weighted_degree=5).verdict is expected


def test_regression_equals_least_squares_with_dummy_variables():
    from scipy.stats import t

    rng = np.random.default_rng(0)
    step_count, cluster_count, cluster_size = 3, 12, 10
    clusters = np.repeat(np.arange(cluster_count), cluster_size)
    # The rows are the risk indicator, a term, a control and the outcome. Slopes vary by cluster.
    matrices = rng.normal(size=(step_count, 4, len(clusters)))
    matrices[:, 3] += matrices[:, 1] * rng.normal(size=cluster_count)[clusters] + matrices[:, 2]
    matrices[:, 0] = 1
    matrices *= rng.random((step_count, 1, len(clusters))) < 0.8
    identity = np.eye(4)
    model = HazardModel(np.tile(identity[1], (step_count, 1, 1)), identity[3], identity[[0, 2]], has_fixed_effects=True)
    cluster_starts = np.arange(0, len(clusters), cluster_size)
    (estimate,) = fit_hazard_models(lambda: matrices, cluster_starts, {"model": model})["model"]

    steps, customers = np.nonzero(matrices[:, 0])
    _, term, control, outcome = matrices[steps, :, customers].T
    fixed_effects = np.eye(step_count * cluster_count)[steps * cluster_count + clusters[customers]]
    design = np.column_stack([term, np.eye(step_count)[steps] * control[:, None], fixed_effects])
    pseudo_inverse = np.linalg.pinv(design)
    coefficients = pseudo_inverse @ outcome
    scores = np.bincount(clusters[customers], pseudo_inverse[0] * (outcome - design @ coefficients))
    standard_error = np.sqrt(scores @ scores * cluster_count / (cluster_count - 1))
    assert estimate.beta == pytest.approx(coefficients[0])
    assert estimate.margin == pytest.approx(t.ppf(0.975, cluster_count - 1) * standard_error, rel=1e-4)
