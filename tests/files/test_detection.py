"""Detection of headers, weights, matrices, endpoints and node tables in files that give little evidence."""

import networkx as nx
import openpyxl
import polars as pl
import pytest

from desktop_app.files.import_options import ImportOptions
from desktop_app.files.readers.import_network import read_network
from desktop_app.files.readers.preview import build_previews
from desktop_app.files.roles.validation import describe_inactivity_problems
from desktop_app.loading.open_project import open_project
from desktop_app.model.contact_policy import find_policies
from desktop_app.model.core.errors import AmbiguousInputError, InputError
from desktop_app.model.labels import Labels

RING = pl.DataFrame(
    {"from": [f"u{index}" for index in range(40)], "to": [f"u{(index + 1) % 40}" for index in range(40)]}
)
YEARLY_DATES = pl.Series("date", [f"{1980 + index}-03-14" for index in range(40)])


def import_network(source, node_source=None, /, **options):
    return read_network(source, node_source, ImportOptions(**options))


def get_notes(result):
    return " ".join(result.report.format_warnings())


@pytest.mark.parametrize(
    "text", ["n4\tn3\te58\t16\nn1\tn3\te37\t11\nn1\tn4\te41\t24\n", "e5,e6\ne1,e2\ne2,e3\n", "a,b,?\nb,c,2\nc,a,3\n"]
)
def test_first_row_of_ids_is_not_a_header(write_file, text):
    assert import_network(write_file(text), weight="none").report.rows_read == 3


def test_only_numeric_column_is_the_weight():
    result = import_network(RING.with_columns(mins=pl.int_range(40) + 1, kind=pl.lit("work")))
    assert result.report.column_roles["weight"] == "mins"
    assert "Took “mins”" in get_notes(result)


@pytest.mark.parametrize(
    "columns",
    [
        {"married": pl.int_range(40) % 2},
        {"rating": pl.int_range(40) - 10},
        {"met": pl.int_range(40) + 1980},
        {"layer": pl.int_range(40) % 3},
        {"km": pl.int_range(40), "fare": pl.int_range(40) * 2},
    ],
)
def test_other_numeric_columns_are_reported_as_unused(columns):
    edges = RING.with_columns(**columns)
    result = import_network(edges)
    assert "weight" not in result.report.column_roles
    assert next(iter(columns)) in get_notes(result)
    assert not get_notes(import_network(edges, weight="none"))


def test_sparse_dated_edges_are_a_question():
    edges = RING.with_columns(YEARLY_DATES)
    with pytest.raises(AmbiguousInputError, match=r'39 of 40 callers.*time="none"'):
        open_project(edges)
    assert open_project(edges, time="none").project.calls is None
    assert open_project(edges, time="date").project.calls is not None
    assert open_project(edges, RING.select(id="from", churn=pl.int_range(40) % 2)).project.calls is not None


def test_mirrored_dated_edges_suggest_no_time_column():
    edges = RING.with_columns(YEARLY_DATES)
    with pytest.raises(AmbiguousInputError, match='time="none"'):
        import_network(pl.concat([edges, edges.select(pl.col("to").alias("from"), to="from", date="date")]))


@pytest.mark.parametrize(("churner_count", "message_count"), [(39, 1), (30, 0)])
def test_inactivity_that_labels_nearly_everyone_is_reported(churner_count, message_count):
    labels = Labels.from_churn_flags((pl.int_range(40, eager=True) < churner_count).to_numpy())
    assert len(describe_inactivity_problems(labels)) == message_count


def test_directory_opens_its_graph_file_unless_a_table_has_edges(tmp_path, write_file):
    nx.write_gexf(nx.path_graph("abc"), tmp_path / "path.gexf.gz")
    assert import_network(tmp_path).network.size == 3
    write_file("id,churn\na,1\nb,0\nc,0\n", "members.csv")
    assert import_network(tmp_path).node_table.labels.has_churned.sum() == 1
    nx.write_pajek(nx.path_graph("abcd"), tmp_path / "other.net")
    with pytest.raises(AmbiguousInputError, match=r"other\.net"):
        import_network(tmp_path)
    assert import_network(tmp_path, sheet="other.net").network.size == 4
    write_file("from,to\na,e\n")
    assert import_network(tmp_path).report.edge_paths[0].name == "ties.csv"


def test_node_tables_with_different_columns_are_joined(tmp_path, write_file):
    write_file("from,to\na,b\nb,c\n")
    write_file("id,churn,plan\na,1,x\nb,0,y\nc,0,\n", "members.csv")
    words = pl.DataFrame({"id": ["c", "a", "d"], "w0": [3, 1, 4], "plan": ["z", "x", None]})
    words.write_parquet(tmp_path / "words.parquet")
    result = import_network(tmp_path)
    assert result.network.ids.to_list() == ["a", "b", "c", "d"]
    assert result.network.columns.to_dict(as_series=False) == {"plan": ["x", "y", "z", None], "w0": [1, None, 3, 4]}
    assert result.node_table.snapshots is None
    words.with_columns(plan=pl.lit("z")).write_parquet(tmp_path / "words.parquet")
    with pytest.raises(InputError, match="“a” different values in “plan”"):
        import_network(tmp_path)


def test_opt_out_values_are_found_in_a_wide_table():
    columns = pl.DataFrame({f"note{index}": ["red", "blue"] for index in range(120)} | {"x": ["ok", "Do not contact"]})
    assert list(find_policies(columns)) == ["x"]


def test_incidence_matrix_is_a_two_mode_network(write_file):
    path = write_file(",U1,U2,U3,U4,U5\ns1,1,1,0,0,0\ns2,0,1,1,0,1\n")
    result = import_network(path)
    assert len(result.network.edges) == 5
    assert sorted(result.network.ids.filter(result.network.columns["mode"] == 1)) == ["s1", "s2"]
    assert "two-mode" in get_notes(result)


def test_flag_columns_are_refused_as_endpoints(write_file):
    path = write_file(",U1,U2,U3,U4,U5\n" + "".join(f"s{index},{index % 2},0,1,0,1\n" for index in range(8)))
    with pytest.raises(InputError, match="only 0 and 1"):
        import_network(path, source="U1", target="U2")


def test_specified_endpoints_with_an_implausible_outcome_are_reported(write_file):
    assert "40 of 40 rows tie a member to itself" in get_notes(
        import_network(RING.with_columns(to="from"), source="from", target="to")
    )
    path = write_file("a b c d\nb c d\nc d\nd a b c\na c\n", "lists.txt")
    assert ".adjlist" in get_notes(
        import_network(path, source="column 1", target="column 2", header="no", weight="none")
    )


def test_party_columns_are_suggested_before_durations(write_file):
    rows = (
        f"client{index % 2},{('6789', '1234')[index % 2]},default,2023-07-26 01:{index + 10}:32,{index * 7 % 40},"
        f"{index * 11 % 30},{index * 2}\n"
        for index in range(14)
    )
    with pytest.raises(AmbiguousInputError) as error:
        import_network(write_file("".join(rows)))
    assert set(list(error.value.answers)[:2]) == {"column 1", "column 2"}


def test_single_subscriber_log_is_refused_for_its_missing_party(write_file):
    text = "date,number,type,duration\n2024-04-01,9876543210,Incoming,120\n2024-04-02,9123456780,Outgoing,60\n"
    with pytest.raises(InputError, match="one subscriber's call log"):
        import_network(write_file(text))
    header, *rows = text.splitlines()
    completed = "\n".join([f"subscriber,{header}", *(f"9000000001,{row}" for row in rows)])
    assert import_network(write_file(completed)).network.size == 3


@pytest.mark.parametrize("names", [["tunnus", "kielto", "laskutus"], ["laskutus", "tunnus"], ["tunnus", "laskutus"]])
def test_node_table_with_unknown_headers_is_recognised_by_its_ids(tmp_path, names):
    RING.write_csv(tmp_path / "ties.csv")
    nodes = RING.select(tunnus="from", kielto=pl.Series(["kyllä", "ei"] * 20), laskutus=pl.int_range(40) + 5)
    nodes.select(names).write_csv(tmp_path / "asiakkaat.csv")
    assert import_network(tmp_path).report.column_roles["id"] == "tunnus"


def test_na_among_integer_ids_is_missing(write_file):
    result = import_network(write_file("from,to\n1,NA\n2,1\n3,2\n"))
    assert sorted(result.network.ids) == ["1", "2", "3"]
    assert "an id is missing" in get_notes(result)
    calls = write_file("from,to,time\n1,NA,2026-03-14 09:00\n2,1,2026-03-14 09:05\n")
    assert "NA" in get_notes(import_network(calls))


@pytest.mark.parametrize("options", [{}, {"source": "from", "target": "to"}])
def test_blank_source_column_is_refused(write_file, options):
    with pytest.raises(InputError, match="source is empty"):
        import_network(write_file("from,to\n,a\n,b\n,c\n"), **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a,b,c,d\nb,c\nc,d,a\nd,a\n", "adjacency list"), ("from,to\na,b|c\nb,c\nc,a\n", "separates several")],
)
def test_detected_row_structure_is_reported(write_file, text, expected):
    assert expected in get_notes(import_network(write_file(text)))


def test_graph_file_is_the_evidence_for_its_ids(tmp_path):
    nx.write_graphml(nx.path_graph("abc"), path := tmp_path / "path.graphml")
    _, preview = build_previews(path, None, ImportOptions())
    assert preview.schema[0].evidence == import_network(path).report.node_columns[0].evidence == "the file"


@pytest.mark.parametrize("text", ["from,to,weight\na,a;b,1\nb,a,2\n", "from,to\n0,0;\n00,0\n"])
def test_target_with_a_weight_or_an_empty_item_is_not_split(write_file, text):
    assert import_network(write_file(text)).network.ids.str.contains(";").any()


def test_workbook_text_is_not_unescaped(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["from", "to"], ["a", '=""']):
        workbook.active.append(row)
    workbook.active["B2"].data_type = "s"
    workbook.save(path := tmp_path / "ties.xlsx")
    assert import_network(path).network.ids.to_list() == ["a", '=""']
