"""The account as the unit of the contact list, of control assignment and of measurement."""

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.files.exported_tables import is_exported_table
from desktop_app.model.core.errors import OverwriteError
from desktop_app.model.retention.spillover import SpilloverModel
from desktop_app.project import edits
from tests.support.accounts import write_account_files
from tests.support.operator_simulation import OperatorSimulation

EDGES = pl.DataFrame({"from": ["a", "b", "d"], "to": ["b", "c", "e"]})
CUSTOMERS = pl.DataFrame(
    {
        "id": ["a", "b", "c", "d", "e"],
        "household": ["H1", "H1", "H2", "H2", None],
        "clv": [100, 300, 350, 200, 50],
        "opt_out": ["N", "N", "N", "Y", "N"],
    }
)
WHAT_IF = {"members": CUSTOMERS, "account": "household", "beta": 0.0, "baseline": 0.1, "value": "clv"}


def get_accounts(table, arm):
    return set(table.filter(arm=arm)["account_id"])


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """Return the simulation, a directory with the saved project, and the exported list."""
    directory = tmp_path_factory.mktemp("accounts")
    simulation = OperatorSimulation("own", 1, 2_000)
    project = api.load(*write_account_files(simulation, directory / "june"))
    table, _ = api.contacts(project, budget=120, control=0.4, save=directory / "june.churnscope")
    return simulation, directory, table


def list_accounts(customers=CUSTOMERS, **options):
    table, settings = api.contacts(EDGES, **WHAT_IF | {"members": customers} | options)
    return table.select("id", "other_lines", pl.col("own").round(6)).rows(), settings.get("excluded")


def test_account_is_one_row_with_the_savings_of_its_lines():
    assert list_accounts(obey_policy=False)[0] == [("c", "d", 55), ("b", "a", 40), ("e", None, 5)]


@pytest.mark.parametrize(
    ("columns", "options", "bars_account"),
    [
        ({"opt_out": "NNNYN"}, {}, True),
        ({"opt_out": "NNNYN", "churn": [0, 0, 0, 1, 0]}, {}, True),
        ({"consent": "YYYNY"}, {}, True),
        ({"status": ["ok", "ok", "ok", "do not contact", "ok"]}, {}, True),
        ({"vip": "NNNYN"}, {"exclude": "vip"}, True),
        ({}, {"exclude_file": pl.DataFrame({"id": ["d"]})}, True),
        ({"consent": ["Y", "Y", "Y", None, "Y"]}, {}, False),
        ({}, {"exclude": "clv=200"}, False),
    ],
)
def test_objection_bars_the_account_and_a_filter_only_its_line(columns, options, bars_account):
    customers = CUSTOMERS.drop("opt_out").with_columns(pl.Series(name, list(cells)) for name, cells in columns.items())
    rows, excluded_text = list_accounts(customers, **options)
    assert rows == [("b", "a", 40), *([] if bars_account else [("c", None, 35)]), ("e", None, 5)]
    assert ("1 by another line of the account" in excluded_text) == bars_account
    assert f"That removed {bars_account:d} from the list" in excluded_text


def test_line_of_a_barred_account_is_marked_and_cannot_be_added_by_hand(campaign):
    simulation, directory, _ = campaign
    project = api.load(directory / "june.churnscope")
    table = api.forecast(project)
    indices = simulation.find_indices(table["id"])
    is_marked = table["reasons"].str.starts_with("DO NOT CONTACT (another line of the account)")
    assert np.array_equal(is_marked, simulation.opted_out[indices ^ 1] & ~simulation.opted_out[indices])
    node = int(project.network.find_node_indices(table["id"].filter(is_marked))[0])
    listed_ids = api.retain(edits.set_plan_inclusion(project, node, True))["id"]
    assert project.network.ids[node] not in listed_ids


def test_accounts_are_ranked_by_expected_net_return(campaign):
    contacted = campaign[2].filter(arm="contact")
    assert contacted["expected"].is_sorted(descending=True) and not contacted["saved"].is_sorted(descending=True)


def test_edge_within_an_account_has_no_spillover():
    network = api.load(EDGES).network
    is_b = (network.ids == "b").to_numpy()
    account_codes = network.ids.replace_strict({"a": 0, "b": 0, "c": 1, "d": 2, "e": 3}).to_numpy()
    risk, values = np.where(is_b, 0.5, 0), np.ones(5)
    for codes, neighbour_count in ((None, 2), (account_codes, 1)):
        plan = SpilloverModel(network, risk, values, 0.2, codes).build_plan(np.flatnonzero(is_b))
        assert plan.spillover[0] == pytest.approx(0.2 * 0.5 * neighbour_count)


def test_no_account_is_listed_twice_and_none_has_a_barred_line(campaign):
    simulation, _, table = campaign
    assert table["account_id"].n_unique() == len(table) == 200 and len(get_accounts(table, "contact")) == 120
    assert table["other_lines"].count() > 100
    barred_accounts = {f"A{index // 2}" for index in np.flatnonzero(simulation.opted_out)}
    assert not barred_accounts & set(table["account_id"])


def test_account_keeps_its_arm_when_another_of_its_lines_is_listed(campaign):
    _, directory, table = campaign
    new_table, _ = api.contacts(directory / "june.churnscope", value="none")
    assert len(new_table.join(table, "account_id").filter(pl.col("id") != pl.col("id_right"))) > 10
    assert not get_accounts(new_table, "contact") & get_accounts(table, "control")
    assert not get_accounts(new_table, "control") & get_accounts(table, "contact")
    with pytest.raises(OverwriteError, match="of its controls"):
        api.contacts(directory / "june.churnscope", value="none", control=0.0)


def test_running_campaign_protects_every_line_of_its_accounts(campaign, tmp_path):
    _, directory, table = campaign
    simulation = OperatorSimulation("own", 1, 2_000)
    simulation.run_campaign([], 0, day_count=5)
    call_paths, customer_path = write_account_files(simulation, tmp_path)
    new_table, _ = api.contacts(directory / "june.churnscope", add=call_paths[-1], members=customer_path, budget=300)
    assert len(new_table) == 500 and not set(new_table["account_id"]) & set(table["account_id"])


def test_call_sheet_leads_with_who_how_and_why_and_is_read_back(campaign, tmp_path):
    simulation, directory, table = campaign
    api.write_table(table, tmp_path / "list.xlsx")
    sheet = pl.read_excel(tmp_path / "list.xlsx")
    assert sheet.columns[:7] == [
        "Priority", "Customer ID", "email", "account_id",
        "Other lines on the account", "Why they may leave", "Churn risk",
    ]  # fmt: skip
    assert sheet["Customer ID"].equals(table.filter(arm="contact")["id"])
    assert sheet["Priority"].to_list() == list(range(1, 121))
    assert is_exported_table(tmp_path / "list.xlsx")
    api.write_table(table, tmp_path / "list.xlsx")
    with pytest.raises(OverwriteError, match="of the controls"):
        api.write_table(
            table.filter(arm="control").drop("arm").with_columns(id="other_lines", other_lines="id"),
            tmp_path / "list.xlsx",
        )

    simulation = OperatorSimulation("own", 1, 2_000)
    simulation.run_campaign([], 0)
    had_churned = campaign[0].has_churned
    call_paths, customer_path = write_account_files(simulation, tmp_path / "july")
    result, _ = api.measure(directory / "june.churnscope", add=call_paths[-1], members=customer_path)
    lost_accounts = {f"A{index // 2}" for index in np.flatnonzero(simulation.has_churned & ~had_churned)}
    expected = [len(get_accounts(table, arm) & lost_accounts) for arm in ("contact", "control")]
    assert result.row(0)[:4] == (120, expected[0], 80, expected[1])
    api.write_table(table, tmp_path / "list.csv")
    for source in (tmp_path / "list.xlsx", tmp_path / "list.csv", table):
        from_file, _ = api.measure(call_paths, members=customer_path, list=source)
        assert from_file.equals(result)
    listed_only, _ = api.measure(call_paths, members=customer_path, list=table.drop("other_lines"))
    listed_churned = simulation.has_churned[simulation.find_indices(table["id"])]
    assert listed_only.row(0)[:4] == (120, listed_churned[:120].sum(), 80, listed_churned[120:].sum())
    assert listed_churned.sum() < sum(expected)


def test_table_with_similar_headers_is_not_taken_for_a_call_sheet(tmp_path):
    pl.DataFrame({"Priority": [1], "Customer ID": ["a"], "Churn risk": [0.2]}).write_excel(tmp_path / "crm.xlsx")
    assert not is_exported_table(tmp_path / "crm.xlsx")


def test_net_return_names_the_cost_of_contacts_that_are_not_measured():
    customers = CUSTOMERS.select("id", churn=pl.Series([0, 1, 0, 0, 0]))
    contact_list = customers.select("id", arm=pl.Series(["contact", "control", "contact", "contact", "control"]))
    assert "covers only" not in api.measure(EDGES, members=customers, list=contact_list)[1]
    contact_list = contact_list.with_columns(by_hand=pl.col("id").is_in(["c", "d"]))
    _, summary = api.measure(EDGES, members=customers, list=contact_list)
    assert "the 1 of the 3 contacted who can be measured; the others cost up to 22 more" in summary
