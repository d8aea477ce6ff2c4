"""Roles that the cells establish where the names do not, each with a case in which they must not."""

import json
from datetime import datetime, timedelta

import networkx as nx
import numpy as np
import polars as pl
import pytest

from desktop_app.files.schema import Role
from desktop_app.loading.open_project import open_project
from desktop_app.model.core.errors import AmbiguousInputError, InputError
from desktop_app.project.column_roles import get_schema

IDS = [f"u{index}" for index in range(60)]
RING = pl.DataFrame({"from": IDS, "to": IDS[1:] + IDS[:1]})
TIMES = [datetime(2026, 3, 14, 9, index, 1) for index in range(60)]


def detect_roles(*sources, **options):
    return open_project(*sources, **options).report.column_roles


@pytest.mark.parametrize("marker", ["NULL", "n/a", None])
@pytest.mark.parametrize("names", [("from", "to"), ("left side", "right side")])
def test_column_of_missing_markers_changes_no_role(marker, names):
    edges = RING.rename(dict(zip(RING.columns, names, strict=True))).with_columns(time=pl.Series(TIMES))
    nodes = RING.select(id="from", churn=pl.int_range(60) % 2)
    extra = pl.lit(marker, pl.String).alias("tenant")
    assert detect_roles(edges.with_columns(extra), nodes.with_columns(extra)) == detect_roles(edges, nodes)


def test_customer_id_is_the_served_party_of_a_log_with_one_named_party():
    calls = pl.DataFrame(
        {
            "id": range(60),
            "customer_id": [300_000 + index % 20 for index in range(60)],
            "called_number": [9_852_473_000 + 7 * index for index in range(60)],
            "call_type": ["incoming", "outgoing"] * 30,
            "timestamp": TIMES,
        }
    )
    roles = detect_roles(calls)
    assert (roles["source"], roles["target"]) == ("customer_id", "called_number")
    with pytest.raises(InputError, match="only “called_number” names a party"):
        detect_roles(calls.drop("customer_id"))


@pytest.mark.parametrize(
    ("comment", "separator", "weight_name"),
    [
        ("# source, target, key, weight", ",", "weight"),
        ("# FromNodeId ToNodeId key weight", " ", "weight"),
        ("# made in March 2026", " ", "column 3"),
        ("# from source to target, weighted by calls", " ", "column 3"),
    ],
)
def test_comment_above_the_rows_is_a_header_if_it_names_each_column(write_file, comment, separator, weight_name):
    rows = (separator.join(map(str, (index, index + 1, 9 - index, 2))) for index in range(5))
    report = open_project(write_file("\n".join([comment, *rows]), "ties.txt")).report
    assert (report.column_roles["weight"], report.edges_created) == (weight_name, 5)


def test_comment_is_the_header_of_a_node_table(write_file):
    nodes = write_file("# index, name\n" + "".join(f"{node_id},Person {node_id}\n" for node_id in IDS), "nodes.csv")
    assert open_project(RING, nodes).project.network.names[0] == "Person u0"


@pytest.mark.parametrize(
    ("name", "values", "is_weight"),
    [
        ("similarity", np.linspace(0.1, 0.9, 60), True),
        ("distance", np.linspace(0.1, 0.9, 60), False),
        ("serial", range(100, 160), False),
    ],
)
def test_only_numeric_edge_attribute_is_the_weight_as_in_a_table(name, values, is_weight):
    table = RING.with_columns(pl.Series(name, values))
    graph = nx.Graph((source, target, {name: value}) for source, target, value in table.rows())
    for source in (graph, table):
        opened = open_project(source)
        assert sorted(opened.project.network.weights[0]) == pytest.approx(list(values) if is_weight else [1] * 60)
        assert any(name in warning for warning in opened.warnings) is (name != "serial")


@pytest.mark.parametrize(("name", "values"), [("edge_uid", [71, 93, 120]), ("COLOR", [5.0, 5.0, 9.9])])
def test_key_or_colour_of_a_graph_file_is_only_offered_as_the_weight(name, values):
    opened = open_project(nx.Graph((index, index + 1, {name: value}) for index, value in enumerate(values)))
    assert opened.project.network.weights[0].tolist() == [1, 1, 1] and name in opened.warnings[0]


@pytest.mark.parametrize(
    ("label_name", "dated_count", "is_churn_date"), [("churn", 20, True), ("churn", 25, False), ("active", 20, False)]
)
def test_date_that_only_churners_have_is_the_churn_date(label_name, dated_count, is_churn_date):
    flags = (pl.int_range(60) < 20).alias(label_name)
    end_dates = pl.when(pl.int_range(60) < dated_count).then(pl.lit("2026-03-14"))
    roles = detect_roles(RING, RING.select(flags, id="from", end_date=end_dates))
    assert roles["label"] == label_name and ("left_on" in roles) is is_churn_date


def test_churn_date_may_be_a_spreadsheet_serial_number():
    nodes = RING.select(id="from", churn=pl.int_range(60) < 20, end_date=pl.when(pl.int_range(60) < 20).then(46_095))
    assert open_project(RING, nodes, number_times="days").project.churn_times[0] == 1_773_446_400  # 2026-03-14
    assert "left_on" not in detect_roles(RING, nodes.rename({"end_date": "last_bill"}))


def test_row_without_endpoints_does_not_hide_the_weight():
    edges = RING.with_columns(similarity=(pl.int_range(60) / 100).cast(pl.String))
    units_row = pl.DataFrame([(None, None, "ratio")], edges.schema, orient="row")
    assert detect_roles(pl.concat([units_row, edges]))["weight"] == "similarity"


def test_value_name_may_end_in_amount():
    project = open_project(RING, RING.select(id="from", mrr_amount=pl.int_range(60) % 7)).project
    assert get_schema(project).find_column(Role.VALUE) == "mrr_amount"


def test_json_object_of_neighbour_lists_is_a_graph_but_one_of_columns_is_not(write_file):
    graph = nx.relabel_nodes(nx.karate_club_graph(), str)
    network = open_project(write_file(json.dumps(nx.to_dict_of_lists(graph)), "club.json")).project.network
    assert (network.size, len(network.edges)) == (34, 78)
    with pytest.raises(InputError, match="one row for each tie"):
        open_project(write_file(json.dumps(RING.to_dict(as_series=False)), "table.json"))


def build_periodic_calls(interval_days):
    """Return five calls by each caller, `interval_days` apart. The last ones are spread over 180 days."""
    rows = [
        (caller, callee, TIMES[index] - timedelta(3 * index + call_index * interval_days), 60)
        for index, (caller, callee) in enumerate(RING.rows())
        for call_index in range(5)
    ]
    return pl.DataFrame(rows, ["from", "to", "time", "duration"], orient="row")


def test_inactivity_that_is_shorter_than_the_usual_interval_is_a_question():
    assert open_project(build_periodic_calls(2)).project.labels.has_churned.mean() > 0.8
    calls = build_periodic_calls(200)
    with pytest.raises(AmbiguousInputError, match=r'usual interval between calls is 200 days.*inactivity="201"'):
        open_project(calls)
    assert not open_project(calls, inactivity=201).project.labels.has_churned.any()
    assert open_project(calls, time="time").project.labels.has_churned.mean() > 0.8


@pytest.mark.parametrize(
    ("name", "is_duration"), [("Length (s)", True), ("Length (characters)", False), ("Message Length", False)]
)
def test_length_is_a_duration_unless_its_unit_is_a_size(name, is_duration):
    calls = RING.with_columns(pl.Series("time", TIMES), pl.int_range(60).mod(17).alias(name))
    assert ("duration" in detect_roles(calls)) == is_duration


@pytest.mark.parametrize(("party_count", "expected_call_count"), [(6, 30), (1, 60)], ids=["queue", "conversation"])
def test_call_id_may_span_many_parties_but_not_many_rows_of_one_pair(party_count, expected_call_count):
    calls = pl.DataFrame(
        {
            "from": [f"caller{index // 12}" for index in range(60)],
            "to": [f"agent{index % party_count}" for index in range(60)],
            "time": TIMES,
            "linkedid": [f"call{index // 12}" for index in range(60)],
        }
    )
    assert len(open_project(calls).project.calls.records) == expected_call_count


def test_names_are_the_endpoints_beside_their_types():
    edges = RING.select(**{"From Type": pl.lit("a"), "From Name": "from", "To Type": pl.lit("b"), "To Name": "to"})
    assert detect_roles(edges) == {"source": "From Name", "target": "To Name"}


@pytest.mark.parametrize(
    ("text", "cause"), [("*Arcs\n1 2\n", "Begin the file with"), ('*Vertices 2\n0 "a"\n1 "b"\n', "numbered from 1")]
)
def test_pajek_refusal_names_the_remedy(tmp_path, text, cause):
    (path := tmp_path / "a.net").write_text(text)
    with pytest.raises(InputError, match=cause):
        open_project(path)
