"""Hidden labels and future records do not affect predictions; shuffled labels give AUC 0.5."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_timeline
from desktop_app.loading import samples
from desktop_app.model.calls.records import CallRecords
from desktop_app.model.core.arrays import copy_with_values
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.timestamps import parse_timestamp
from desktop_app.model.evaluate.designs import build_out_of_time_trial
from desktop_app.model.forecast.snapshot import build_snapshot
from desktop_app.model.inference.methods import METHODS, STANDALONE_METHODS
from desktop_app.model.labels import Labels
from desktop_app.model.synthetic import CallSampleOptions, CommunityOptions
from desktop_app.project import edits

CUTOFF = "2026-05-01"


@pytest.mark.parametrize("method", METHODS)
def test_hidden_labels_change_no_prediction(method):
    project = api.sample("alike")
    codes = copy_with_values(project.labels.codes, project.hidden_nodes, 1)
    changed = replace(project, labels=replace(project.labels, codes=codes))
    assert api.infer(project, method=method).equals(api.infer(changed, method=method))


@cache
def build_diverging_projects(has_churn_dates):
    """Return two projects that are equal before `CUTOFF` and differ in calls and churn after it."""
    project, cutoff = samples.generate_call_sample(CallSampleOptions(500)), parse_timestamp(CUTOFF)
    records, rng = project.calls.records.copy(), np.random.default_rng(0)
    is_after_cutoff = records["time"] >= cutoff
    for endpoint in ("caller", "callee"):
        records[endpoint][is_after_cutoff] = rng.integers(250, size=is_after_cutoff.sum())
    churn_times = np.where(project.churn_times < cutoff, project.churn_times, np.nan)
    churn_times[np.isnan(churn_times) & (rng.random(500) < 0.5)] = cutoff + 5
    other = replace(project, calls=CallRecords(records, True), churn_times=churn_times)
    other = replace(other, labels=Labels.from_churn_flags(~np.isnan(churn_times)))
    overrides = {} if has_churn_dates else {"churn_times": None, "has_explicit_labels": False}
    return [edits.rebuild_from_calls(replace(variant, **overrides)) for variant in (project, other)]


@cache
def build_tasks(has_churn_dates):
    timelines = [get_timeline(Analysis(project)) for project in build_diverging_projects(has_churn_dates)]
    return [build_out_of_time_trial(timeline, parse_timestamp(CUTOFF), False).task for timeline in timelines]


@pytest.mark.parametrize("has_churn_dates", [True, False], ids=["churn dates", "inactivity"])
@pytest.mark.parametrize("method", METHODS)
def test_later_records_change_no_prediction(method, has_churn_dates):
    assert_array_equal(*(task.predict(method) for task in build_tasks(has_churn_dates)))


@pytest.mark.parametrize("has_churn_dates", [True, False], ids=["churn dates", "inactivity"])
def test_later_records_change_no_forecast_or_reason(has_churn_dates):
    first, second = (api.forecast(project, cutoff=CUTOFF) for project in build_diverging_projects(has_churn_dates))
    assert first.equals(second)
    assert first["risk"].is_sorted(descending=True)


@pytest.mark.parametrize(
    "design", ["hide", *(pytest.param(name, marks=pytest.mark.soak) for name in ("split", "later"))]
)
def test_shuffled_labels_give_auc_near_half_for_every_method(design):
    project = api.sample("calls") if design == "later" else samples.generate_community_sample(CommunityOptions(900))
    options = {"design": design, "grid": True, "repeats": 1, "shuffle_labels": True}
    table, verdict = api.evaluate(project, list(STANDALONE_METHODS), **options)
    assert len(table) == len(METHODS)
    assert ((table["auc"] - 0.5).abs() <= table["auc_high"] - table["auc_low"] + 1e-9).all()
    assert "network helps here" not in verdict


@pytest.mark.parametrize(
    ("network_effect", "expected_text"), [(CallSampleOptions.network_effect, "helps here"), (0.0, "adds")]
)
@pytest.mark.soak
def test_verdict_follows_the_network_effect(network_effect, expected_text):
    project = samples.generate_call_sample(CallSampleOptions(3_000, network_effect=network_effect), random_seed=7)
    table, verdict = api.evaluate(project)
    assert expected_text in verdict
    assert {"prior", "degree", "no-network"} <= set(table["method"])


def test_method_trained_on_one_network_is_tested_on_another():
    homophilous, heterophilous = (
        samples.generate_community_sample(CommunityOptions(600, alike=homophily)) for homophily in (0.9, 0.1)
    )
    options = {"methods": ["belief"], "repeats": 1}
    assert api.evaluate(heterophilous, test=heterophilous, **options)[0]["auc"][0] > 0.9
    assert api.evaluate(homophilous, test=heterophilous, **options)[0]["auc"][0] < 0.2


def test_forecast_from_labels_scores_only_active_customers():
    project = samples.generate_community_sample(CommunityOptions(400))
    table = api.forecast(project)
    assert set(table["id"]) == set(project.network.ids.filter(~project.labels.has_churned))
    assert table["reasons"].head(20).str.contains(r"\d+ of \d+ contacts? ha").all()


def test_contact_list_has_forecast_risks_and_no_churners():
    project = api.sample("calls")
    (table, settings), forecast = api.contacts(project), api.forecast(project)
    joined = table.join(forecast, on="id")
    assert len(joined) == 50
    assert joined.select(pl.col("forecast_risk") == pl.col("risk")).to_series().all()
    assert settings["kind"].startswith("Risks are the forecast. Tested on")


def test_cutoff_within_one_horizon_of_the_end_is_rejected():
    with pytest.raises(InputError, match="less than one horizon"):
        api.evaluate(build_diverging_projects(True)[0], cutoff="2026-06-25")


def write_extended_call_files(directory, build_extra_rows):
    project = build_diverging_projects(True)[0]
    ids, records = project.network.ids, project.calls.records
    rows = zip(ids.gather(records["caller"]), ids.gather(records["callee"]), records["time"], strict=True)
    lines = [
        f"{caller},{callee},{time:.0f}" for caller, callee, time in [*rows, *build_extra_rows(ids, records["time"])]
    ]
    (directory / "calls.csv").write_text("\n".join(["caller,callee,time", *lines]))
    ids.to_frame().write_csv(directory / "customers.csv")
    return directory / "calls.csv", directory / "customers.csv"


def test_non_customers_are_never_scored_or_contacted(tmp_path):
    def build_non_customer_calls(ids, times):
        return [(f"outside {index}", ids[index % 500], time) for index, time in enumerate(times[::60])]

    project = api.load(*write_extended_call_files(tmp_path, build_non_customer_calls))
    assert project.network.size > 1_000 and not project.labels.is_known[500:].any()
    for table in (api.forecast(project), api.retain(project, budget=600)):
        assert len(table) > 300 and not table["id"].str.starts_with("outside").any()


def test_late_outlier_record_is_rejected_unless_until_excludes_it(tmp_path):
    project = api.load(*write_extended_call_files(tmp_path, lambda ids, times: [(*ids[:2], times[-1] + 2e6)]))
    for question in (api.forecast, api.evaluate):
        with pytest.raises(InputError, match="all but stop"):
            question(project)
    assert api.forecast(project, until="2026-06-30")["risk"].mean() < 0.3


def test_interior_gap_in_records_is_not_treated_as_their_end():
    project = build_diverging_projects(True)[0]
    records = project.calls.records
    age = parse_timestamp(CUTOFF) - records["time"]
    project_with_gap = replace(project, calls=CallRecords(records[(age < 0) | (age > 8 * 86_400)], True))
    assert len(api.forecast(project_with_gap, cutoff=CUTOFF)) > 300


def test_undated_churner_is_unlabelled_at_an_earlier_cutoff():
    project = build_diverging_projects(True)[0]
    undated = np.flatnonzero(project.churn_times > parse_timestamp(CUTOFF))[::2]
    project = replace(project, churn_times=copy_with_values(project.churn_times, undated, np.nan))
    snapshot = build_snapshot(get_timeline(Analysis(project)), parse_timestamp(CUTOFF))
    assert not snapshot.observed.labels.is_known[np.isin(snapshot.nodes, undated)].any()


def test_unlabelled_nodes_are_non_churners_if_only_churners_are_labelled():
    project = samples.generate_community_sample(CommunityOptions(300))
    only_churners = replace(project, labels=project.labels.hide_nodes(~project.labels.has_churned))
    assert api.forecast(only_churners).equals(api.forecast(project))
