"""Segment tables, filter conditions, numeric bins and community names."""

import networkx as nx
import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.attributes.categories import build_categories
from desktop_app.analysis.attributes.conditions import Condition
from desktop_app.analysis.attributes.registry import get_attribute_values
from desktop_app.analysis.context import Analysis
from desktop_app.model.community_names import build_community_names
from desktop_app.model.graph.communities import detect_communities
from desktop_app.project.view import View

NODE_TABLE = pl.DataFrame(
    {
        "id": list("abcde"),
        "plan": ["Gold", "Gold", "Basic", None, "Basic"],
        "value": [10, 30, 5, 7, 100],
        "churn": ["no", "no", "no", "no", "yes"],
    }
)
EDGE_TABLE = pl.DataFrame({"from": list("abcd"), "to": list("bcde")})


def test_segments_match_manual_calculation():
    table = api.segments(EDGE_TABLE, members=NODE_TABLE, by="Plan", beta=0, baseline=0.1)
    assert table.rows() == [
        ("Gold", 2, 0, pytest.approx(0.1), pytest.approx(4)),
        ("no value", 1, 0, pytest.approx(0.1), pytest.approx(0.7)),
        ("Basic", 2, 1, pytest.approx(0.1), pytest.approx(0.5)),
    ]


def test_segment_totals_match_the_forecast():
    project = api.sample("calls")
    values = project.network.columns.with_columns(id=project.network.ids)
    risks = api.forecast(project).join(values, "id")
    expected = risks.group_by("plan").agg((pl.col("risk") * pl.col("value")).sum())
    actual = api.segments(project, by="plan").select("segment", "at_stake")
    assert dict(actual.rows()) == pytest.approx(dict(expected.rows()))


@pytest.mark.parametrize(
    ("expression", "expected_ids"),
    [
        ("plan=gold", "ab"),
        ("plan = Gold, basic", "abce"),
        ("plan!=Gold", "cde"),
        ("plan=", "d"),
        ("value >= 10", "abe"),
        ("value=5,7", "cd"),
        ("degree<2", "ae"),
    ],
)
def test_condition_selects_the_expected_nodes(expression, expected_ids):
    project, condition = api.load(EDGE_TABLE, NODE_TABLE), Condition.from_text(expression)
    mask = condition.match_values(get_attribute_values(Analysis(project), View(), condition.attribute))
    assert "".join(project.network.ids.filter(mask)) == expected_ids


def test_numeric_bin_is_named_by_its_min_and_max():
    graph = nx.barabasi_albert_graph(300, 1, 0)
    values = get_attribute_values(Analysis(api.load(graph)), View(), "ties")
    bins = build_categories(values, None)
    for code, name in enumerate(bins.names):
        degrees = values.values[bins.codes == code]
        assert name == " to ".join(dict.fromkeys([str(degrees.min()), str(degrees.max())]))


def test_community_is_named_after_a_distinctive_attribute_or_its_hub():
    graph = nx.disjoint_union_all([nx.star_graph(30), nx.star_graph(20), nx.star_graph(15)])
    nx.set_node_attributes(graph, {node: "North" if 31 <= node < 52 else "South" for node in graph}, "region")
    network = api.load(graph).network
    names = build_community_names(network, detect_communities(network), ("region",))
    assert names.to_list() == ["1 · hub 0", "2 · North", "3 · hub 52"]
    assert build_community_names(network, detect_communities(network), ("region",), False)[0] == "Community 1"
