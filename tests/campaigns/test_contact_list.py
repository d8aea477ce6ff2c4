"""Contact policy, exclusions, control assignment and customer values in the contact list."""

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.model.contact_policy import barred_by
from tests.support.operator_simulation import OperatorSimulation


@pytest.fixture(scope="module")
def operator_data(tmp_path_factory):
    simulation = OperatorSimulation("own", 1, 3_000)
    return simulation, api.load(*simulation.write_files(tmp_path_factory.mktemp("operator"), raw_format=True))


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("DoNotCall", ["Y", "n", None, "x"], [1, 0, 0, 1]),
        ("dnc", [1, 0, None, 0], [1, 0, 0, 0]),
        ("opt_out_date", ["2026-01-03", None, "n/a", None], [1, 0, 0, 0]),
        ("Opt-out", ["opted out", "opted in", "FALSE", "TRUE"], [1, 0, 0, 1]),
        ("marketing_consent", ["yes", "no", None, "withdrawn"], [0, 1, 1, 1]),
        ("no_consent", ["yes", "no", None, "no"], [1, 0, 0, 0]),
        ("preference", ["phone", "Do not contact", "Opted-Out", None], [0, 1, 1, 0]),
        ("marketing_spend", [3, 0, 12, 7], None),
        ("survey", ["do not know", "yes", "no", None], None),
    ],
)
def test_policy_column_variants_are_recognised(name, cells, expected):
    actual = barred_by(pl.Series(name, cells))
    assert (actual if actual is None else actual.tolist()) == expected


def test_opted_out_customers_are_excluded_and_counted(operator_data):
    simulation, project = operator_data
    unfiltered, _ = api.contacts(project, budget=200, obey_policy=False)
    table, settings = api.contacts(project, budget=200)
    removed_count = simulation.opted_out[simulation.find_indices(unfiltered["id"])].sum()
    assert len(table) == 200 and removed_count > 5
    assert not simulation.opted_out[simulation.find_indices(table["id"])].any()
    assert f"That removed {removed_count} from the list" in settings["excluded"]


def test_excluded_customers_still_contribute_spillover():
    edges = pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"]})
    node_table = pl.DataFrame({"id": ["a", "b", "c"], "opt_out": ["N", "N", "Y"]})
    options = {"members": node_table, "start": "a", "beta": 0.5, "baseline": 0, "rounds": 2}
    table, _ = api.contacts(edges, **options)
    assert table["id"].to_list() == ["b"] and table["knock_on"][0] == pytest.approx(0.25)
    assert not len(api.contacts(edges, exclude="ties>0", **options)[0])


@pytest.mark.parametrize("file_format", ["list", "bare", "national", "customer number"])
def test_exclusion_by_condition_and_by_a_file_of_ids(operator_data, tmp_path, file_format):
    simulation, project = operator_data
    project = api.load(project, baselines="spread", beta=0.1, baseline=0.05)
    previous_list, _ = api.contacts(project, budget=50, columns="customer_id")
    national_numbers = previous_list["id"].str.replace_all(r"\D", "").str.replace("^55", "0")
    text = {
        "list": previous_list.write_csv(),
        "bare": "\n".join(previous_list["id"]),
        "national": "Called in June\n\nPhone;Agent\n" + "\n".join(national_numbers + ";Bo"),
        "customer number": previous_list.select("customer_id").write_csv(),
    }[file_format]
    (tmp_path / "last.csv").write_text(text)
    table = api.retain(project, budget=50, exclude="plan=prepaid", exclude_file=tmp_path / "last.csv")
    assert len(table) == 50 and not set(table["id"]) & set(previous_list["id"])
    assert "Prepaid" not in simulation.plan[simulation.find_indices(table["id"])]
    assert len(api.load(project, exclude_file=tmp_path / "last.csv").excluded_ids) == 50


def test_controls_are_stratified_by_rank_and_exported_separately(operator_data, tmp_path):
    api.save(operator_data[1], project_path := tmp_path / "operator.churnscope")
    flags = ["--budget", "160", "--control", "0.2", "--save", str(project_path)]
    assert main(["contacts", str(project_path), *flags, "-o", str(tmp_path / "june.csv")]) == 0
    treatment = pl.read_csv(tmp_path / "june.csv")
    control = pl.read_csv(tmp_path / "june.control-do-not-call.csv")
    assert (len(treatment), set(treatment["arm"]), set(control["arm"])) == (160, {"contact"}, {"control"})
    assert not any(node_id in (tmp_path / "june.csv").read_text() for node_id in control["id"])
    assert np.array_equal((control["rank"] - 1) // 5, np.arange(40))
    (campaign,) = api.load(project_path).campaigns
    assert set(campaign.customers.filter("is_control")["id"]) == set(control["id"])


@pytest.mark.parametrize(
    ("column", "multiplier"),
    [("ARPU", 6), ("MonthlyCharges", 6), ("annual_fee", 0.5), ("revenue", 1), ("clv_monthly", 1)],
)
def test_recurring_value_is_scaled_to_the_retention_period(column, multiplier):
    edges = pl.DataFrame({"from": ["a"], "to": ["b"]})
    node_table = pl.DataFrame({"id": ["a", "b"], column: [10, 40]})
    table, _ = api.contacts(edges, members=node_table, value=column, start="a", beta=0.5, baseline=0)
    assert table["saved"][0] == pytest.approx(0.5 * 40)
    assert table["expected"][0] == pytest.approx(0.3 * 20 * multiplier - 1 - 10 * (0.5 + 0.5 * 0.3))


def test_unmatched_exclusion_ids_are_reported():
    ids = pl.DataFrame({"id": ["Bea", "Beah", "Zed"]})
    with pytest.warns(api.ChurnscopeWarning, match="2 ids to exclude matched no member: Beah, Zed"):
        table = api.retain(api.sample("friends"), start="Alex", exclude_file=ids)
    assert "Bea" not in table["id"]


def compute_arms(project, **options):
    table, _ = api.contacts(project, **options)
    return [set(table.filter(arm=arm)["id"]) for arm in ("contact", "control")]


@pytest.mark.parametrize(
    "changed_options", [{}, {"exclude": "complaints>1"}, {"budget": 57}, {"budget": 201}, {"value": "none"}], ids=str
)
def test_arms_are_stable_after_a_campaign_is_saved(operator_data, tmp_path, changed_options):
    project_path = tmp_path / "sent.churnscope"
    treatment, control = compute_arms(operator_data[1], budget=160, control=0.2, save=project_path)
    new_treatment, new_control = compute_arms(project_path, **changed_options)
    assert not treatment & new_control and not control & new_treatment
    assert len(new_treatment) == changed_options.get("budget", 160)
    assert len(new_control) == pytest.approx(len(new_treatment) / 4, abs=4)
    assert changed_options or (new_treatment, new_control) == (treatment, control)


def test_forecast_marks_do_not_contact_customers(operator_data):
    simulation, project = operator_data
    table = api.forecast(project, top=200)
    is_marked = table["reasons"].str.starts_with("DO NOT CONTACT (do_not_contact)")
    assert np.array_equal(is_marked, simulation.opted_out[simulation.find_indices(table["id"])])


def test_explicit_clv_overrides_a_detected_value_column():
    edges = pl.DataFrame({"from": ["a"], "to": ["b"]})
    node_table = pl.DataFrame({"id": ["a", "b"], "ARPU_BRL": [10, 40]})
    assert api.contacts(edges, members=node_table)[1]["value"] == "ARPU_BRL"
    assert "each worth 600" in api.contacts(edges, members=node_table, clv=600)[1]["return"]


def test_directory_with_exported_lists_still_loads(tmp_path):
    (tmp_path / "ties.csv").write_text("from,to\na,b\nb,c\n")
    for name in ("list.xlsx", "list.csv"):
        api.write_table(api.contacts(tmp_path)[0], tmp_path / name)
    assert api.load(tmp_path).network.size == 3


@pytest.mark.parametrize(("name", "mark"), [("Dana", ""), ("דנה", "\u200e")])
def test_right_to_left_name_in_a_reason_is_followed_by_a_direction_mark(name, mark):
    table, _ = api.contacts(pl.DataFrame({"from": [name], "to": ["b"]}), start=name, beta=0.5, baseline=0.01)
    assert f"from {name}{mark}; " in table["reasons"][0]
