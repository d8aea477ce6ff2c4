"""Line states, bookkeeping lags, censoring, snapshots and date columns, each with a negative control."""

from copy import copy
from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.attributes.conditions import Condition
from desktop_app.analysis.attributes.registry import get_attribute_values
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.evaluation import get_fingerprint
from desktop_app.analysis.queries.forecast import (
    describe_churn_definition,
    get_forecast,
    get_forecast_columns,
    get_line_states,
    get_periods,
    get_timeline,
)
from desktop_app.model.core import kernel, parallel
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, parse_timestamp
from desktop_app.model.forecast import call_history
from desktop_app.model.forecast.dataset import FeatureFamily
from desktop_app.model.forecast.description import describe_coverage, describe_notices
from desktop_app.model.forecast.period_features import build_features
from desktop_app.model.forecast.problem_builder import build_dated_problem
from desktop_app.model.lifecycle.states import LineState
from desktop_app.project.view import View
from desktop_app.questions.ranking import answer_lines
from desktop_app.storage import project_file
from tests.support.carrier_simulation import MONTH_STARTS, Carrier, Config
from tests.support.forecast_scoring import CUTOFF_DAY, compute_true_auc, get_truth, score_list

START_TIME = parse_timestamp("2026-01-01")
CUTOFF_DATE = date(2026, 7, 1)
MIXED = Config(3_000, 7, households=True, prepaid_share=0.35, involuntary=True, off_net=False)
POSTPAID = Config(3_000, 7, off_net=False)
HAS_CHURNED = pl.col("status") == "churned"


@cache
def simulate_carrier(config):
    carrier = Carrier(config)
    return carrier, carrier.get_calls(0, CUTOFF_DAY), carrier.get_customers(CUTOFF_DAY)


@cache
def load_carrier(config):
    return Analysis(api.load(*simulate_carrier(config)[1:]))


def load_table(config, table, **options):
    return Analysis(api.load(simulate_carrier(config)[1], table, **options))


def require_notice(**notice_options):
    """Return the POSTPAID carrier, with the same calls and churn, whose table shows churn dates in advance."""
    carrier = copy(simulate_carrier(POSTPAID)[0])
    carrier.config = replace(POSTPAID, **notice_options)
    return carrier


def get_risks(analysis):
    forecast = get_forecast(analysis)
    return pl.DataFrame({"id": analysis.project.network.ids, "risk": forecast.risk}).filter(forecast.is_active)


@cache
def compute_expected_churners(config):
    """Return July's mean preventable churn over resimulations. One month's count has a standard error of 14 %."""
    return simulate_carrier(config)[0].get_true_future(CUTOFF_DAY, replicate_count=30)["preventable_risk"].sum()


def get_carrier_nodes(analysis, numbers):
    return analysis.project.network.find_node_indices(pl.Series(numbers).cast(pl.String))


def match_condition(analysis, text):
    condition = Condition.from_text(text)
    return condition.match_values(get_attribute_values(analysis, View(), condition.attribute))


@pytest.mark.parametrize("config", [MIXED, POSTPAID], ids=["mixed", "postpaid"])
def test_claimed_auc_and_total_risk_hold_among_really_active_lines(config):
    analysis, truth = load_carrier(config), get_truth(simulate_carrier(config)[0])
    risks = get_risks(analysis)
    true_auc = compute_true_auc(risks, truth)
    assert true_auc > 0.68
    assert get_forecast(analysis).holdout_auc == pytest.approx(true_auc, abs=0.09)
    assert 0.7 < risks["risk"].sum() / compute_expected_churners(config) < 1.4
    assert score_list(risks.top_k(120, by="risk")["id"], truth)[1] <= 6
    assert np.array_equal(get_forecast(analysis).is_active, get_line_states(analysis).is_at_risk)


@pytest.mark.parametrize("core_count", [1, 5])
def test_forecast_is_independent_of_the_core_count(core_count, monkeypatch):
    expected = get_forecast(load_carrier(MIXED))
    for module in (kernel, parallel, call_history):
        monkeypatch.setattr(module, "CORE_COUNT", core_count)
    forecast = get_forecast(Analysis(load_carrier(MIXED).project))
    assert forecast is not expected and np.array_equal(forecast.risk, expected.risk, equal_nan=True)


def test_permuted_dates_lose_their_predictive_power():
    carrier, _, table = simulate_carrier(POSTPAID)
    permuted = load_table(POSTPAID, table.with_columns(pl.col("contract_end_date").shuffle(0)))
    true_aucs = [
        compute_true_auc(get_risks(variant), get_truth(carrier)) for variant in (load_carrier(POSTPAID), permuted)
    ]
    assert true_aucs[0] > true_aucs[1] + 0.08
    assert get_forecast(permuted).holdout_auc < 0.72


def test_bookkeeping_dates_are_moved_to_the_last_call():
    carrier, analysis = simulate_carrier(MIXED)[0], load_carrier(MIXED)
    timeline = get_timeline(analysis)
    lag = timeline.lifecycle.lag
    assert lag.group_text == "plan Prepaid" and lag.days == pytest.approx(90, abs=3)
    is_gone = carrier.is_prepaid & (carrier.churn_day < CUTOFF_DAY - 31)
    nodes = get_carrier_nodes(analysis, carrier.number[is_gone])
    churn_days = (timeline.find_churn_times(timeline.time_range[1])[nodes] - START_TIME) / SECONDS_PER_DAY
    assert np.median(np.abs(churn_days - carrier.churn_day[is_gone])) < 3
    assert get_line_states(analysis).mask(LineState.DORMANT, LineState.CHURNED)[nodes].all()
    assert "plan Prepaid" in describe_churn_definition(analysis)


@pytest.mark.parametrize("call_fraction", [1.0, 0.05], ids=["frequent calls", "rare calls"])
def test_no_lag_is_detected_without_one(call_fraction):
    _, calls, table = simulate_carrier(POSTPAID)
    project = api.load(calls.sample(fraction=call_fraction, seed=0), table)
    assert get_timeline(Analysis(project)).lifecycle.lag is None


@pytest.mark.parametrize("call_fraction", [1.0, 0.2, 0.05])
def test_no_lag_is_detected_in_undated_labels_without_one(call_fraction):
    _, calls, table = simulate_carrier(POSTPAID)
    project = api.load(calls.sample(fraction=call_fraction, seed=0), table.drop("churn_date"))
    assert get_timeline(Analysis(project)).lifecycle.lag is None


@pytest.mark.parametrize(
    ("missing_columns", "group_text"), [(["churn_type"], "plan Prepaid"), (["plan"], "churn_type inactivity")]
)
def test_lag_is_detected_in_undated_labels(missing_columns, group_text):
    analysis = load_table(MIXED, simulate_carrier(MIXED)[2].drop("churn_date", *missing_columns))
    lag = get_timeline(analysis).lifecycle.lag
    assert lag.group_text == group_text and lag.days == pytest.approx(90, abs=10)
    assert 0.8 < get_risks(analysis)["risk"].sum() / compute_expected_churners(MIXED) < 1.25


@pytest.mark.parametrize("missing_columns", [[], ["churn_date"]], ids=["dated", "undated"])
def test_lag_is_detected_in_records_shorter_than_it(missing_columns):
    project = load_table(MIXED, simulate_carrier(MIXED)[2].drop(missing_columns), since="2026-04-05").project
    assert get_timeline(Analysis(project)).lifecycle.lag.group_text == "plan Prepaid"


def test_latest_outcomes_of_lagged_lines_are_pending():
    analysis = load_carrier(MIXED)
    periods, timeline = get_periods(analysis), get_timeline(analysis)
    is_prepaid = (analysis.project.network.columns["plan"] == "Prepaid").to_numpy()
    assert not is_prepaid[periods.id_order[periods.find_examples(2)]].any()
    assert is_prepaid[periods.id_order[periods.find_examples(4)]].any()
    assert timeline.format_time(timeline.resolve_cutoff("")) == "2026-05-02"


@pytest.mark.parametrize("has_snapshots", [False, True])
def test_risks_exclude_the_churn_that_is_under_notice(has_snapshots):
    def sum_risks(carrier):
        days = MONTH_STARTS[1:7]
        table = pl.concat(map(carrier.get_snapshot, days)) if has_snapshots else carrier.get_customers(CUTOFF_DAY)
        return get_risks(load_table(POSTPAID, table))["risk"].sum()

    # Cancellations, the churn that needs notice, are two fifths of all.
    ratio = sum_risks(require_notice(notice_days=45)) / sum_risks(require_notice(notice_days=0))
    assert ratio == pytest.approx(0.6, abs=0.12)


def test_risks_and_notices_add_up_to_the_total_churn_without_churn_types():
    table = require_notice(notice_days=45).get_customers(CUTOFF_DAY).drop("churn_type")
    notice_count = table["churn_date"].is_between(CUTOFF_DATE, CUTOFF_DATE + timedelta(30), "left").sum()
    total_risk = get_risks(load_carrier(POSTPAID))["risk"].sum()
    assert notice_count > 0.4 * total_risk and get_timeline(load_carrier(POSTPAID)).notice_periods is None
    assert get_risks(load_table(POSTPAID, table))["risk"].sum() + notice_count == pytest.approx(total_risk, rel=0.15)


def test_notice_is_attributed_to_its_churn_type_and_period():
    carrier = require_notice(notice_days=15)
    analysis = load_table(POSTPAID, carrier.get_customers(CUTOFF_DAY))
    periods = get_periods(analysis)
    remaining_days = carrier.churn_day - (CUTOFF_DAY - 60)
    is_example = (remaining_days > 0) & (remaining_days < 30)
    ranks = analysis.project.network.id_rank[get_carrier_nodes(analysis, carrier.number[is_example])]
    probabilities = periods.estimate_notice_probabilities(4, ranks)
    was_under_notice = ((remaining_days < 15) & (carrier.account % 5 >= 3))[is_example]
    assert probabilities[was_under_notice].mean() > 0.7 and probabilities[~was_under_notice].mean() < 0.1
    assert not get_periods(analysis, "2026-06-01").estimate_notice_probabilities(2, ranks).any()
    assert not describe_notices(periods.timeline)


def test_forecast_still_ranks_lines_if_all_churn_needs_notice():
    carrier = require_notice(notice_days=30, notice_types=("cancellation", "port-out"))
    with pytest.warns(api.ChurnscopeWarning, match=r"already under notice.*horizon=.?60"):
        risks = api.forecast(load_table(POSTPAID, carrier.get_customers(CUTOFF_DAY)).project)["risk"]
    assert risks.n_unique() > 1 and risks.sum() < 0.15 * compute_expected_churners(POSTPAID)


def test_involuntary_churn_is_censored_unless_the_user_counts_it():
    analysis = load_carrier(MIXED)
    is_involuntary = (analysis.project.network.columns["churn_type"] == "non-payment").fill_null(False).to_numpy()

    def count_involuntary_events(project):
        periods = get_periods(Analysis(project))
        nodes = periods.find_examples(4)
        return is_involuntary[periods.id_order[nodes[periods.compute_outcomes(4, nodes)]]].sum()

    assert count_involuntary_events(analysis.project) == 0
    assert count_involuntary_events(api.load(analysis.project, ignore_churn="none")) > 0
    assert get_timeline(Analysis(api.load(analysis.project, ignore_churn="Port-Out"))).lines.ignored_types == (
        "port-out",
    )
    with pytest.raises(InputError, match=r"has no “moved”.*non-payment"):
        api.load(analysis.project, ignore_churn="moved")


def test_month_end_snapshot_trains_only_on_the_period_that_it_covers():
    carrier = simulate_carrier(POSTPAID)[0]
    analysis = load_table(POSTPAID, carrier.get_snapshot(CUTOFF_DAY))
    assert set(build_dated_problem(get_periods(analysis)).dataset.lags) == {2}
    assert 0.7 < get_risks(analysis)["risk"].sum() / compute_expected_churners(POSTPAID) < 1.4
    assert "no churners before 2026-0" in describe_coverage(get_timeline(analysis))
    assert not describe_coverage(get_timeline(load_carrier(POSTPAID)))
    assert api.evaluate(analysis.project, ["auto"])[0]["auc"][0] < 0.92


def test_each_snapshot_applies_as_of_its_date():
    carrier = simulate_carrier(POSTPAID)[0]
    snapshots = pl.concat(
        carrier.get_snapshot(day).with_columns(care_calls=pl.col("care_calls") + 100 * month)
        for month, day in enumerate(MONTH_STARTS[1:7], 1)
    )
    periods = get_periods(load_table(POSTPAID, snapshots))
    for lag, month in ((0, 6), (2, 5), (3, 4), (4, 4)):
        table, _ = periods.find_column_values(lag, periods.find_examples(lag) if lag else periods.find_active_nodes(0))
        assert set(table["care_calls"] // 100) == {month}


def test_reused_number_is_a_new_line():
    config = replace(POSTPAID, recycled_count=10)
    table, analysis = simulate_carrier(config)[2], load_carrier(config)
    reused = table.filter(pl.col("msisdn").is_duplicated() & ~HAS_CHURNED)["msisdn"]
    nodes = get_carrier_nodes(analysis, reused)
    assert len(nodes) and get_line_states(analysis).is_at_risk[nodes].all()
    assert get_line_states(analysis, "2026-03-01").mask(LineState.NOT_YET_ACTIVE)[nodes].all()


def test_states_of_lines_without_calls_or_under_notice():
    table = simulate_carrier(POSTPAID)[2]
    activation_dates = [CUTOFF_DATE + timedelta(days) for days in (5, -1, -400)]
    extra_lines = (
        table.filter(~HAS_CHURNED)
        .head(3)
        .with_columns(
            msisdn=pl.Series([491_519_999_997, 491_519_999_998, 491_519_999_999]),
            activation_date=pl.Series(activation_dates),
        )
    )
    number = table.filter(~HAS_CHURNED)["msisdn"][0]
    churn_dates = pl.when(msisdn=number).then(CUTOFF_DATE + timedelta(12)).otherwise("churn_date")
    analysis = load_table(POSTPAID, pl.concat([table.with_columns(churn_date=churn_dates), extra_lines]))
    nodes = get_carrier_nodes(analysis, [*extra_lines["msisdn"], number])
    assert get_line_states(analysis).to_text().gather(nodes).to_list() == [
        "not yet active",
        "new",
        "dormant",
        "under notice",
    ]
    forecast = get_forecast(analysis)
    assert forecast.is_active[nodes].tolist() == [False, True, False, False]
    assert forecast.risk[nodes[1]] < 0.2 and "no calls" not in forecast.reasons.describe_nodes(nodes[1:2])[0]
    assert answer_lines(analysis, "under-notice").table.select("id", "left_on").rows() == [(str(number), "2026-07-13")]


def test_new_lines_have_neutral_call_features():
    periods = get_periods(load_carrier(POSTPAID))
    blocks, statistics = build_features(periods, 0, periods.find_active_nodes(0))
    usage = np.array(next(block.features for block in blocks if block.family is FeatureFamily.USAGE))
    assert statistics["is_new"].any() and not np.ptp(usage[:, statistics["is_new"]], axis=1).any()


def test_dates_that_were_not_known_at_the_cutoff_are_left_out():
    table = simulate_carrier(POSTPAID)[2]
    contract_end, churn_date = pl.col("contract_end_date"), pl.col("churn_date")
    age = pl.duration(days=pl.int_range(pl.len()) % 25)
    leaks = {
        "handset_returned": churn_date + age,
        "valid_until": pl.when(HAS_CHURNED).then(churn_date).otherwise(contract_end),
        "last_top_up": churn_date.fill_null(CUTOFF_DATE) - age,
        "next_renewal": pl.when(~HAS_CHURNED & (contract_end < CUTOFF_DATE))
        .then(contract_end.dt.offset_by("2y"))
        .otherwise(contract_end),
    }
    analysis = load_table(POSTPAID, table.with_columns(**leaks, date_of_birth=contract_end.dt.offset_by("-40y")))
    dates = get_timeline(analysis).date_columns
    assert set(dates.selected) == {"activation_date", "contract_end_date"} and set(dates.leaks) == set(leaks)
    requested = get_forecast_columns(Analysis(api.load(analysis.project, features=["next_renewal"])))
    assert requested.selected == ("next_renewal",) and "gives the label away" in requested.warnings[0]


def test_reasons_name_a_value_and_its_meaning():
    forecast = get_forecast(load_carrier(MIXED))
    reasons = forecast.reasons.describe_nodes(forecast.rank_nodes(400))
    assert (
        reasons.str.contains(r"contract ends in \d+ days").any()
        and reasons.str.contains(r"contract ended \d+ days ago").any()
    )
    assert not reasons.str.contains(r"plan is \w+(;|$)").any()


def test_conditions_on_dates_activity_and_state():
    analysis, table = load_carrier(MIXED), simulate_carrier(MIXED)[2]
    contract_ends = table["contract_end_date"]
    assert match_condition(analysis, "contract_end_date>2026-09-01").sum() == (contract_ends > date(2026, 9, 1)).sum()
    assert match_condition(analysis, "contract_end_date=2026-09-01").sum() == (contract_ends == date(2026, 9, 1)).sum()
    is_dormant = match_condition(analysis, "state=dormant")
    assert is_dormant.sum() == get_line_states(analysis).counts["dormant"] > 0
    assert match_condition(analysis, "recency>30")[is_dormant].any()
    assert not match_condition(analysis, "recency<=30")[is_dormant].any()
    for text, message in (("contract_end_date>soon", "holds dates"), ("plan>2026-09-01", "does not hold dates")):
        with pytest.raises(InputError, match=message):
            match_condition(analysis, text)


def test_horizon_and_inactivity_are_separate_stored_settings(tmp_path):
    original = load_carrier(MIXED).project
    project = api.load(original, horizon=60, ignore_churn="port-out")
    assert (project.time.gap, project.inactivity_days) == (60, 30)
    project_file.save_project(project, View(), tmp_path / "saved.churnscope")
    assert api.load(tmp_path / "saved.churnscope").schema.churn == project.schema.churn
    shorter = Analysis(api.load(original, inactivity=14))
    assert get_line_states(shorter).counts["dormant"] > get_line_states(load_carrier(MIXED)).counts["dormant"]
    assert get_fingerprint(shorter) != get_fingerprint(load_carrier(MIXED))
    assert get_fingerprint(Analysis(api.load(shorter.project, gap=30.0))) == get_fingerprint(load_carrier(MIXED))
    with pytest.raises(InputError, match="inactivity"):
        api.load(original, inactivity=0)


def test_inactivity_threshold_defines_churn_without_labels():
    project = api.load(simulate_carrier(POSTPAID)[1], horizon=30, inactivity=14)
    analysis = Analysis(project)
    assert np.array_equal(get_line_states(analysis).mask(LineState.CHURNED), project.labels.has_churned)
    assert np.array_equal(match_condition(analysis, "recency>14"), project.labels.has_churned)
    timeline, periods = get_timeline(analysis), get_periods(analysis)
    nodes = periods.find_examples(2)
    outcomes = timeline.compute_outcomes(periods.id_order[nodes], periods.get_cutoff_time(2))
    assert outcomes.any() and np.array_equal(periods.compute_outcomes(2, nodes), outcomes)
