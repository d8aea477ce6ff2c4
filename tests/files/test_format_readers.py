"""JSON graphs, archives, workbooks, adjacency lists, Parquet partitions, Pajek projects and Gephi's conventions."""

import gzip
import io
import json
import zipfile
from datetime import date, time
from pathlib import Path

import networkx as nx
import openpyxl
import polars as pl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH

from desktop_app import api
from desktop_app.files.format_detection import read_graph
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.tables.table import ROW_NUMBER, open_table
from desktop_app.files.writers.graphs import build_edge_table
from desktop_app.model.core import limits
from desktop_app.model.core.errors import AmbiguousInputError, InputError

EDGES_CSV = "source,target\nAna,Bo\nBo,Cy\n"
EXPECTED_PAIRS = {frozenset(("Ana", "Bo")), frozenset(("Bo", "Cy"))}
JSON_WRITERS = {
    "edges": nx.node_link_data,
    "links": lambda graph: nx.node_link_data(graph, edges="links"),
    "cytoscape": nx.cytoscape_data,
    "adjacency": nx.adjacency_data,
}


def load_pairs(path, **options):
    return {frozenset(row[:2]) for row in build_edge_table(api.load(path, **options).network).rows()}


def read_rows(path, is_node_table=False, **options):
    return open_table(path, ImportOptions(**options), is_node_table).first_batch.drop(ROW_NUMBER).rows()


def build_zip(content_by_name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member_content in content_by_name.items():
            archive.writestr(name, member_content)
    return content.getvalue()


@pytest.mark.parametrize("dialect", JSON_WRITERS)
@pytest.mark.parametrize("is_directed", [False, True])
def test_json_matches_networkx(write_file, dialect, is_directed):
    graph = nx.gnm_random_graph(30, 50, seed=1, directed=is_directed)
    graph = nx.relabel_nodes(graph, {node: 29 - node for node in graph})
    nx.set_edge_attributes(graph, {edge: (sum(edge) + 1) / 64 for edge in graph.edges}, "weight")
    network = api.load(write_file(json.dumps(JSON_WRITERS[dialect](graph)), "graph.json")).network
    actual = type(graph)()
    actual.add_nodes_from(map(int, network.ids))
    actual.add_weighted_edges_from((int(u), int(v), weight) for u, v, weight in build_edge_table(network).rows())
    assert nx.utils.graphs_equal(actual, graph)


@pytest.mark.parametrize(
    ("node_key", "references"),
    [("name", [0, 1, 2]), ("id", [0, 1, 2]), ("name", ["Ana", "Bo", "Cy"]), ("id", [{"id": "Ana"}, "Bo", "Cy"])],
)
def test_d3_references(write_file, node_key, references):
    document = {
        "nodes": [{node_key: name} for name in ("Ana", "Bo", "Cy")],
        "links": [{"source": references[index], "target": references[index + 1]} for index in range(2)],
    }
    assert load_pairs(write_file(json.dumps(document), "graph.json")) == EXPECTED_PAIRS


def test_graphology_mixed_graph(write_file):
    document = {
        "nodes": [{"key": key, "attributes": {"x": 1, "y": 2, "size": 3, "plan": "gold"}} for key in "abc"],
        "edges": [{"source": "a", "target": "b"}, {"source": "b", "target": "c", "undirected": True}],
    }
    graph = read_graph(write_file(json.dumps(document), "graph.json"), ImportOptions())
    assert [edge[3] for edge in graph.edges] == [True, False]
    assert graph.positions["a"] == (1, -2)
    assert graph.nodes["a"] == {"plan": "gold", "drawn size": "3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"id": 1}]', "not a node-link"),
        ('{"nodes": [', "line 1"),
        ('{"nodes": [{"name": "a"}], "links": [{"source": 0, "target": 7}]}', "“7”"),
        ('{"nodes": [{"id": "a"}, {"id": "a"}], "links": []}', "two members"),
    ],
)
def test_invalid_json_is_refused(write_file, text, message):
    with pytest.raises(InputError, match=message):
        api.load(write_file(text, "graph.json"))


def test_zip_is_read_in_place(write_file, tmp_path):
    members = {
        "export/ties.csv.gz": gzip.compress(EDGES_CSV.encode()),
        "export/members.csv": "id,churn\nAna,1\nBo,0\nCy,0\nDi,0\n",
        "__MACOSX/export/._members.csv": b"\0",
        "README.txt": "About this export",
    }
    path = write_file(build_zip(members), "export.zip")
    assert len(api.load(path).network.ids) == 4
    assert load_pairs(path / "export/ties.csv.gz") == EXPECTED_PAIRS
    assert list(tmp_path.iterdir()) == [path]


def test_zip_of_graphs_asks_which(write_file):
    path = write_file(build_zip({"a.adjlist": "x y\n", "b.adjlist": "Bo Ana Cy\n"}), "graphs.zip")
    with pytest.raises(AmbiguousInputError):
        api.load(path)
    assert load_pairs(path, sheet="b.adjlist") == EXPECTED_PAIRS


@pytest.mark.parametrize(("name", "limit_name"), [("a.gml", "MARKUP_BYTES"), ("a.xlsx", "WORKBOOK_BYTES")])
def test_zip_member_size_is_limited(write_file, monkeypatch, name, limit_name):
    monkeypatch.setattr(limits, limit_name, limits.Limit(1_000, "bytes"))
    with pytest.raises(InputError, match="The limit is 1,000 bytes; this has 5,000"):
        api.load(write_file(build_zip({name: " " * 5_000}), "a.zip"))


def test_xls_and_text_named_xls(write_file):
    assert load_pairs(Path(__file__).parents[1] / "fixtures" / "ties.xls") == EXPECTED_PAIRS
    assert load_pairs(write_file(EDGES_CSV.replace(",", "\t"), "report.xls")) == EXPECTED_PAIRS


def test_ods_with_time_of_day(write_file):
    def format_cells(*texts):
        template = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return "".join(map(template.format, texts))

    time_cell = '<table:table-cell office:value-type="time" office:time-value="PT10H30M00S"/>'
    rows = [format_cells("caller", "callee", "time"), format_cells("Ana", "Bo") + time_cell]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:spreadsheet><table:table table:name="A">{table}</table:table></office:spreadsheet>',
    }
    assert read_rows(write_file(build_zip(members), "calls.ods")) == [("Ana", "Bo", "10:30:00")]


def test_1904_date_system(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.epoch = MAC_EPOCH
    workbook.active.append(["caller", "callee", "date", "time"])
    workbook.active.append(["Ana", "Bo", date(2026, 3, 1), time(10)])
    workbook.save(path := tmp_path / "calls.xlsx")
    assert read_rows(path) == [("Ana", "Bo", "2026-03-01 00:00:00", "10:00:00")]


@pytest.mark.parametrize("separator", [" ", ",", ";", "\t"])
def test_ragged_adjacency_list_matches_networkx(write_file, separator):
    graph = nx.karate_club_graph()
    path = write_file("\n".join(nx.generate_adjlist(graph, separator)), "club.txt")
    assert load_pairs(path) == {frozenset(map(str, edge)) for edge in graph.edges}


def test_edge_list_with_optional_weight_is_not_an_adjacency_list(write_file):
    assert not open_table(write_file("1 2 3\n2 3\n3 4 1\n4 1\n", "ties.txt"), ImportOptions()).is_adjacency_list


@pytest.mark.parametrize("cell", ["Ana|Cy", "Ana; Cy", '"Ana, Cy"', "Ana Cy", "\"['Ana', 'Cy']\""])
def test_several_targets_in_a_cell(write_file, cell):
    assert load_pairs(write_file(f"source,target\nBo,{cell}\nAna,Bo\nCy,Bo\n")) == EXPECTED_PAIRS


def test_names_with_separators_are_not_split(write_file):
    path = write_file('source,target\nAna,"Acme, Inc"\nBo,Ana Maria\n')
    assert read_rows(path) == [("Ana", "Acme, Inc"), ("Bo", "Ana Maria")]


@pytest.mark.parametrize(("name", "text"), [("a.adjlist", "b a\n"), ("a.txt", "b a {'weight': 0.5}\n")])
def test_networkx_lists_obey_directed(write_file, name, text):
    assert [row[:2] for row in build_edge_table(api.load(write_file(text, name), directed=True).network).rows()] == [
        ("b", "a")
    ]


def test_parquet_partition_columns(tmp_path):
    table = pl.DataFrame({"id": ["a", "b", "c"], "area": ["007", "São Paulo", None]})
    table.write_parquet(directory := tmp_path / "run=1" / "members", partition_by="area", mkdir=True)
    for part_path in directory.rglob("*.parquet"):
        pl.read_parquet(part_path.read_bytes()).drop("area").write_parquet(part_path)
    assert sorted(read_rows(directory, is_node_table=True)) == table.rows()


def test_pajek_project_asks_which_network(write_file):
    vertices = '*Vertices 3 1\n1 "Bo"\n2 "Ana"\n3 "Cy"\n*Edges\n1 2\n'
    path = write_file(f"*Network kin\n{vertices}*Network work\n{vertices}1 3\n", "club.paj")
    with pytest.raises(AmbiguousInputError) as raised:
        api.load(path)
    assert raised.value.answers == {"1": "kin", "2": "work"}
    assert load_pairs(path, sheet="work") == load_pairs(path, sheet="2") == EXPECTED_PAIRS
    assert read_graph(path, ImportOptions(sheet="1")).build_node_cells()["mode"].to_list() == ["1", "2", "2"]


def test_pajek_vertex_attributes_from_networkx(tmp_path):
    graph = nx.path_graph(["Ana", "Bo"])
    nx.set_node_attributes(graph, {"Ana": {"plan": "pay as you go", "ic": "Red"}, "Bo": {"plan": "gold"}})
    nx.write_pajek(graph, path := tmp_path / "club.net")
    assert read_graph(path, ImportOptions()).nodes == {"Ana": {"plan": "pay as you go"}, "Bo": {"plan": "gold"}}


@pytest.mark.parametrize(
    ("name", "text", "expected_y"),
    [
        ("a.gml", 'graph [ Creator "Gephi" node [ id 1 graphics [ x 1 y 20 ] ] ]', -20),
        ("a.gml", 'Creator "yFiles" graph [ node [ id 1 graphics [ x 1 y 20 ] ] ]', 20),
        ("a.net", '*Vertices 1\n1 "1" -31.5 20.0 0.0\n', -20),
        ("a.net", '*Vertices 1\n1 "1" 0.1 0.25 0.5\n', 0.25),
    ],
)
def test_y_axis_direction(write_file, name, text, expected_y):
    assert read_graph(write_file(text, name), ImportOptions()).positions["1"][1] == expected_y


def test_graphml_escapes_gephi_properties(write_file, tmp_path):
    names = ["size", "color", "r", "g", "b", "z"]
    members = f"id,name,{','.join(names)}\nAna,Ana S,1,red,1,2,3,4\nBo,Bo T,2,blue,4,5,6,7\nCy,Cy U,3,red,7,8,9,1\n"
    project = api.load(write_file(EDGES_CSV), members=write_file(members, "members.csv"))
    api.export_network(project, path := tmp_path / "out.graphml")
    attributes = nx.read_graphml(path).nodes["Ana"]
    assert (attributes["label"], attributes["member color"]) == ("Ana S", "red")
    assert attributes.keys().isdisjoint(names)
    network = api.load(path).network
    assert network.columns.select(names).equals(project.network.columns.select(names))
    assert network.names.equals(project.network.names)


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nstring,string\nAna,Bo\nBo,Cy\n",
        "source\ttarget\nd\td\n\t\nAna\tBo\nBo\tCy\n",
        "HDR|20260317\nsource|target\nAna|Bo\nBo|Cy\nTRL|2\n",
        "'source','target'\n'Ana','Bo'\n'Bo','Cy'\n",
    ],
)
def test_rows_and_quotes_around_the_data(write_file, text):
    assert load_pairs(write_file(text, "ties.txt")) == EXPECTED_PAIRS


def test_ids_like_type_codes_and_apostrophes_are_kept(write_file):
    assert len(read_rows(write_file("source,target\nc,d\n\na,b\nb,e\n"))) == 3
    path = write_file("source,target\n'O''Neil, Jo','Bo'\n'Bo','t Hooft\n")
    assert read_rows(path) == [("O'Neil, Jo", "Bo"), ("Bo", "'t Hooft")]


def test_encoding_option_applies_to_files_that_are_not_utf8(write_file):
    text = "source,target\nChloé,u1\nChloé,u2\n"
    assert read_rows(write_file(text, encoding="cp1252"))[0][0] == "Chloé"
    for encoding in ("cp850", "utf-8"):
        assert read_rows(write_file(text, encoding=encoding), encoding="cp850")[0][0] == "Chloé"


def test_short_adjacency_list_with_unlisted_neighbours(write_file):
    network = api.load(write_file("a;b\nb;c;d\ne\nf; a ;g;h; i  ")).network
    assert (len(network.ids), len(network.edges)) == (9, 7)


@pytest.mark.parametrize("text", ["Contacts in May\n\n1,2,3,4\n2,3\n3,4,1\n4,2\n", "1,,2,3,4\n2,,3\n3,,4,1\n4,,2\n"])
def test_adjacency_list_with_title_or_empty_column(write_file, text):
    network = api.load(write_file(text)).network
    assert (len(network.ids), len(network.edges)) == (4, 6)
