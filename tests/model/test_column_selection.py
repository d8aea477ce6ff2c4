"""Selection of the node columns that may be used as features."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest

from desktop_app.model.inference.tabular.column_selection import ColumnSelection, select_columns
from desktop_app.model.labels import Labels
from tests.support.networks import to_network

RNG = np.random.default_rng(0)
HAS_CHURNED = RNG.random(400) < 0.3
AMOUNTS = RNG.lognormal(3, size=400).round(2)
FLAGS = RNG.choice(["Y", "N"], 400)
COLUMNS = {
    "age": (RNG.normal(size=400) + HAS_CHURNED, ""),
    "plan": (RNG.choice(["a", "b", "c"], 400), ""),
    "out_of_contract": (FLAGS, ""),
    "MonthlyCharges": (AMOUNTS, ""),
    "customer_id": ([f"C{index}" for index in range(400)], "an id or free text"),
    "row": (np.arange(400) + 1, "an id or free text"),
    "joined": ([f"2020-0{index % 9 + 1}-01" for index in range(400)], "a date"),
    "DoNotCall": (FLAGS, "a contact policy"),
    "opted_out": (FLAGS, "a contact policy"),
    "Gender": (FLAGS, "a sensitive trait"),
    "country": (["Peru"] * 400, "the same for everyone"),
    "Churn Score": (AMOUNTS, "written after the event"),
    "latest_value": (np.where(HAS_CHURNED, 0, AMOUNTS), "written after the event"),
    "why": (
        ["price" if has_churned and index % 2 else None for index, has_churned in enumerate(HAS_CHURNED)],
        "written after the event",
    ),
}
TABLE = pl.DataFrame({name: values for name, (values, _) in COLUMNS.items()})
NETWORK = replace(to_network(nx.empty_graph(400)), columns=TABLE)


@pytest.mark.parametrize("name", COLUMNS)
def test_column_is_selected_or_has_an_exclusion_reason(name):
    selection = select_columns(NETWORK, Labels.from_churn_flags(HAS_CHURNED), None)
    expected_reason = COLUMNS[name][1]
    assert (name in selection.selected, dict(selection.excluded).get(name, "")) == (
        not expected_reason,
        expected_reason,
    )
    assert name in str(selection)


def test_value_column_is_never_a_leaking_column():
    assert select_columns(NETWORK, Labels.from_churn_flags(HAS_CHURNED), None).value_column == "MonthlyCharges"


def test_requested_columns_are_used_with_a_leakage_warning():
    selection = select_columns(NETWORK, Labels.from_churn_flags(HAS_CHURNED), ("Gender", "latest_value"))
    (warning,) = selection.warnings
    assert selection.selected == ("Gender", "latest_value") and "latest_value" in warning


def test_summary_of_a_wide_table_is_abbreviated_but_keeps_every_reason():
    excluded = (*((f"c{index}", "the same for everyone") for index in range(50)), ("closed", "written after the event"))
    summary = str(ColumnSelection(tuple(f"w{index}" for index in range(1_433)), excluded))
    assert "w19 and 1,413 more. Left out: c0 (the same for everyone), " in summary
    assert summary.endswith(
        "c19 (the same for everyone), closed (written after the event), 30 more (the same for everyone)."
    )
    assert str(ColumnSelection(("age",), (("key", "a date"),))) == "Columns used: age. Left out: key (a date)."


def test_value_column_may_end_in_amount():
    network = replace(NETWORK, columns=pl.DataFrame({"refund_amount": AMOUNTS, "mrr_amount": AMOUNTS}))
    assert select_columns(network, Labels.from_churn_flags(HAS_CHURNED), None).value_column == "mrr_amount"
