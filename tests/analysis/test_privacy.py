"""Detection of identifying columns, and omission of names from generated text."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.attributes.privacy import should_show_names
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_forecast
from desktop_app.analysis.queries.graph import get_communities
from desktop_app.analysis.queries.spread import get_run
from desktop_app.model.community_names import build_community_names
from desktop_app.model.identifiers import is_identifying_column
from desktop_app.project import edits
from desktop_app.questions.contacts import describe_spread_reasons

INDICES = np.arange(200)
NODE_IDS = pl.Series([f"C{index}" for index in INDICES])
IDENTIFYING_COLUMNS = {
    "customer_id": INDICES * 37,
    "serial": INDICES * 37,
    "household_id": INDICES // 4,
    "line": np.where(INDICES % 2, np.nan, 5511990000000.0 + INDICES % 10),
    "contact": ["+44 7700 900123", "none"] * 100,
    "handler": ["a@example.org", "b@example.org"] * 100,
    "LastName": ["Silva", "Souza"] * 100,
    "notes": ["unknown"] * 150 + [f"text {index}" for index in range(50)],
    "callback": ["call back on +447700902800", "none"] * 100,
    "desk": ["Desk 07700 900123", "Shop"] * 100,
    "office": ["Office (020) 7946-0123, mornings", "Shop"] * 100,
    "remark": ["partner of c17.", "Gold", "Silver", "Bronze"] * 50,
    "payer": ["C1", "C2"] * 100,
}
ANONYMOUS_COLUMNS = {
    "plan_name": ["Gold", "Prepaid"] * 100,
    "region_id": INDICES % 8,
    "PhoneService": ["Yes", "No"] * 100,
    "age": 18 + INDICES % 60,
    "revenue": INDICES * 37,
    "ratio": INDICES / 7,
    "cohort": ["2026-01-01", "2026-02-01"] * 100,
    "offer": ["Sent 2026-01-31 10:15", "Plan 2025-2026", "Band 10000-20000", "C2000 router"] * 50,
    "empty": [None] * 200,
}


@pytest.mark.parametrize(("name", "values"), (IDENTIFYING_COLUMNS | ANONYMOUS_COLUMNS).items())
def test_column_is_classified_by_contents_and_name(name, values):
    column = pl.Series(name, values, nan_to_null=True)
    assert is_identifying_column(column, NODE_IDS) == (name in IDENTIFYING_COLUMNS)


def test_names_are_hidden_for_call_records_and_contact_details():
    calls = api.sample("calls")
    assert should_show_names(calls)
    assert not should_show_names(replace(calls, is_synthetic=False))
    assert should_show_names(api.load(nx.Graph([("Ana", "Bo")])))
    assert not should_show_names(api.load(nx.Graph([("ana@example.org", "bo@example.org")])))
    assert not should_show_names(api.load(nx.Graph([("447700900123", "447700900124")])))


def test_spread_reasons_name_neighbours_only_on_request():
    project = edits.set_seed_nodes(api.sample("friends"), [0])
    run, nodes = get_run(Analysis(project)), np.arange(1, project.network.size)
    names = project.network.names.to_list()
    assert describe_spread_reasons(run, nodes, True).str.contains_any(names).any()
    anonymous_reasons = describe_spread_reasons(run, nodes, False)
    assert not anonymous_reasons.str.contains_any(names).any()
    assert anonymous_reasons.str.contains(r"% from \d+ contact").any()


@pytest.mark.parametrize(("value", "is_hidden"), [("agent@example.org", True), ("North", False)])
def test_community_names_and_forecast_reasons_omit_identifying_values(value, is_hidden):
    graph = nx.ring_of_cliques(100, 15)
    rng = np.random.default_rng(0)
    for node, attributes in graph.nodes(data=True):
        attributes["desk"] = value if node < 90 or rng.random() < 0.2 else "other"
        churn_rate = 0.6 if attributes["desk"] == value else 0.05
        attributes["churn"] = "yes" if rng.random() < churn_rate else "no"
    analysis = Analysis(api.load(graph, features=["desk"]))
    network, communities = analysis.project.network, get_communities(analysis)

    def has_value(texts):
        return texts.str.contains(value, literal=True).any()

    assert has_value(build_community_names(network, communities, ("desk",), True))
    assert has_value(build_community_names(network, communities, ("desk",), False)) != is_hidden
    reasons = get_forecast(analysis).reasons
    texts = reasons.describe_nodes(np.arange(network.size))
    assert texts.str.contains("desk").any()
    assert has_value(texts) != is_hidden


@pytest.mark.parametrize(("text", "expected"), [("see customer 12", True), ("see 54321", True), ("12 months", False)])
def test_a_short_numeric_id_in_text_needs_a_label(text, expected):
    column = pl.Series("remark", [text, "Gold", "Silver"] * 20)
    assert is_identifying_column(column, pl.Series(["12", "54321"])) == expected
