"""The automatic number of contacts and control group, and dated data without a validated forecast."""

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.project.inspection.formatting import format_money
from tests.support.operator_simulation import OperatorSimulation


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return api.load(*OperatorSimulation("own", 1, 2_000).write_files(tmp_path_factory.mktemp("operator")))


def build_random_churn_project():
    """Return dated data in which nothing predicts churn."""
    rng = np.random.default_rng(0)
    ids = [f"c{index}" for index in range(300)]
    edges = pl.DataFrame({"from": ids, "to": np.roll(ids, 1)})
    periods = pl.Series(np.where(rng.random(300) < 0.2, rng.integers(1, 7, 300), np.nan), nan_to_null=True)
    return api.load(edges, pl.DataFrame({"id": ids, "left_on": periods.cast(int)}), left_on="left_on")


def test_default_budget_maximises_the_expected_return(project):
    long_list, _ = api.contacts(project, budget=1_500, offer=3)
    assert "arm" not in long_list.columns
    cumulative_returns = long_list["expected"].cum_sum()
    table, _ = api.contacts(project, control=0.0, offer=3)
    assert 25 < len(table) == cumulative_returns.arg_max() + 1 < 1_500
    with_control, _ = api.contacts(project, offer=3)
    assert len(with_control) == pytest.approx(len(table), abs=1)
    assert 0.09 < (with_control["arm"] == "control").mean() < 0.31


def test_list_is_empty_if_no_contact_pays(project):
    table, settings = api.contacts(project, contact=10_000)
    assert table.is_empty() and "No contact pays" in settings["return"]


def test_undated_network_keeps_ten_contacts():
    table, _ = api.contacts(api.sample("karate"))
    assert len(table) == 10 and "arm" not in table.columns


def test_dated_data_without_a_forecast_has_only_a_chosen_what_if():
    random_churn = build_random_churn_project()
    with pytest.raises(api.InputError, match=r"No forecast could be validated.*`baselines`"):
        api.contacts(random_churn, budget=5)
    for options in ({"baselines": "spread"}, {"start": "c1"}):
        assert api.contacts(random_churn, budget=5, **options)[0]["what_if_risk"].len() == 5


def test_segments_default_to_a_business_column(project):
    assert set(api.segments(project)["segment"]) == {"Prepaid", "Control", "Postpaid"}


@pytest.mark.parametrize(
    ("value", "currency", "expected"), [(-1234, "€", "-€1,234"), (5, "EUR", "5\u00a0EUR"), (1234, "", "1,234")]
)
def test_money_format(value, currency, expected):
    assert format_money(value, currency) == expected
