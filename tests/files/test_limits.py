"""Every reader refuses input above a limit before it has parsed or stored that input."""

import gzip

import networkx as nx
import polars as pl
import pytest

from desktop_app import api
from desktop_app.files import streams
from desktop_app.files.formats import gml, pajek
from desktop_app.files.formats.parsed_graph import ParsedGraph
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import SkippedRows
from desktop_app.files.tables import delimited, typed
from desktop_app.files.tables.table import Table, open_table
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError

EDGES_CSV = "source,target\nn0,n1\nn1,n2\n"


@pytest.fixture
def set_limit(monkeypatch):
    def set_limit(name, max_count):
        monkeypatch.setattr(limits, name, limits.Limit(max_count, getattr(limits, name).unit))

    return set_limit


@pytest.fixture
def forbid_call(monkeypatch):
    def forbid_call(owner, name):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail(f"{name} was called"))

    return forbid_call


@pytest.fixture
def write_truncated_gzip(write_file, monkeypatch):
    """A reader that reaches the end of such a file reports damage instead of a limit."""
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 4_096)
    monkeypatch.setattr(delimited, "_BATCH_BYTES", 4_096)
    return lambda text, name: write_file(gzip.compress(text.encode())[:-12], name)


def make_node_table(row_count):
    return "id,plan\n" + "".join(f"n{index},Gold\n" for index in range(row_count))


def test_truncated_gzip_is_reported_if_read_to_its_end(write_file, write_truncated_gzip):
    with pytest.raises(InputError, match="damaged"):
        api.load(write_file(EDGES_CSV), write_truncated_gzip(make_node_table(50_000), "nodes.csv.gz"))


@pytest.mark.parametrize("option", ["members", "exclude_file"])
def test_node_list_is_refused_early(write_file, write_truncated_gzip, set_limit, option):
    set_limit("NODES", 1_000)
    path = write_truncated_gzip(make_node_table(50_000), "nodes.csv.gz")
    with pytest.raises(InputError, match=r"nodes\.csv\.gz: The limit is 1,000 members"):
        api.retain(write_file(EDGES_CSV), **{option: path})


@pytest.mark.parametrize("header", ["source,target,note", "caller,callee,time"])
def test_records_are_refused_early(write_truncated_gzip, set_limit, header):
    set_limit("CALLS", 4_000)
    set_limit("EDGES", 1_000)
    path = write_truncated_gzip(f"{header}\n" + "a1,b1,2026-01-01\n" * 100_000, "rows.csv.gz")
    with pytest.raises(InputError, match=r"The limit is .*1,000 ties"):
        api.load(path)


@pytest.mark.parametrize("leading_row_count", [0, 5_000])
@pytest.mark.parametrize("row", ["x" * 500_000, '"' + ("x" * 900 + "\n") * 900], ids=["x", "quoted"])
def test_long_row_is_refused_early(write_truncated_gzip, set_limit, row, leading_row_count):
    set_limit("LINE_LENGTH", 1_000)
    path = write_truncated_gzip(EDGES_CSV + "n1,n2\n" * leading_row_count + row, "ties.csv.gz")
    with pytest.raises(InputError, match="1,000 characters in a row"):
        api.load(path)


def test_blank_rows_are_refused_early(write_truncated_gzip, set_limit):
    set_limit("SKIPPED_ROWS", 1_000)
    with pytest.raises(InputError, match="1,000 more blank or comment rows"):
        api.load(write_truncated_gzip(EDGES_CSV + "\n" * 2_000_000, "ties.csv.gz"))


def test_limit_counts_rows_and_not_lines(write_file, set_limit):
    set_limit("NODES", 500)
    rows = [f'n{index},"first\nsecond"\n\n' for index in range(501)]

    def read_rows(row_count):
        path = write_file("id,note\n" + "".join(rows[:row_count]), "nodes.csv")
        return open_table(path, ImportOptions(), is_node_table=True).read_all_rows(SkippedRows())

    assert len(read_rows(500)) == 500
    with pytest.raises(InputError, match="500 members"):
        read_rows(501)


def test_encoding_is_detected_after_many_ascii_blocks(write_file, monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 4_096)
    text = EDGES_CSV + "n1,n2\n" * 5_000 + "João Conceição,José Araújo\n"
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert "José Araújo" in api.load(write_file(text, encoding=encoding)).network.ids


def test_parquet_is_refused_from_its_metadata(write_file, tmp_path, set_limit, forbid_call):
    path = tmp_path / "nodes.parquet"
    pl.DataFrame({"id": range(2_000)}).write_parquet(path)
    set_limit("NODES", 1_000)
    forbid_call(typed, "_convert_to_text")
    with pytest.raises(InputError, match="1,000 members"):
        api.load(write_file(EDGES_CSV), path)


def test_long_parquet_cell_is_refused(tmp_path, set_limit):
    path = tmp_path / "ties.parquet"
    pl.DataFrame({"source": ["a" * 2_000], "target": ["b"]}).write_parquet(path)
    assert api.load(path).network.size == 2
    set_limit("LINE_LENGTH", 1_000)
    with pytest.raises(InputError, match="1,000 characters in a row"):
        api.load(path)


def test_matrix_is_refused_before_it_is_stored(write_file, set_limit, forbid_call):
    def write_matrix(graph, repeat_count=1):
        header = "".join(f",n{node}" for node in graph) + "\n"
        matrix = nx.to_numpy_array(graph, dtype=int)
        rows = [f"n{node},{','.join(map(str, matrix[node]))}\n" for node in graph]
        return write_file(header + "".join(rows) * repeat_count)

    set_limit("EDGES", 100)
    assert len(api.load(write_matrix(nx.cycle_graph(30))).network.edges) == 30
    forbid_call(Table, "read_all_rows")
    with pytest.raises(InputError, match="100 ties"):
        api.load(write_matrix(nx.complete_graph(30)))
    with pytest.raises(InputError, match="rows do not match"):
        api.load(write_matrix(nx.cycle_graph(5), repeat_count=100))


@pytest.mark.parametrize("format_name", ["graphml", "gexf", "gml", "pajek", "adjlist", "edgelist"])
def test_graph_file_is_refused_before_it_is_parsed(tmp_path, set_limit, forbid_call, format_name):
    path = tmp_path / f"graph.{'net' if format_name == 'pajek' else format_name}"
    getattr(nx, f"write_{format_name}")(nx.path_graph(50), path)
    set_limit("NODES", 50)
    assert api.load(path).network.size == 50
    set_limit("NODES", 49)
    forbid_call(ParsedGraph, "add_node")
    forbid_call(gml, "_parse_gml")
    forbid_call(pajek, "_read_objects")
    with pytest.raises(InputError, match="49 members"):
        api.load(path)


def test_pajek_edge_list_is_refused_before_it_is_parsed(write_file, set_limit, forbid_call):
    set_limit("EDGES", 100)
    forbid_call(pajek, "_read_objects")
    with pytest.raises(InputError, match="100 ties"):
        api.load(write_file("*Vertices 2\n*Edgeslist\n1" + " 2" * 101, "graph.net"))


def test_default_attributes_are_refused_at_the_first_node(write_file, set_limit, forbid_call):
    keys = "".join(f'<key id="k{index}"><default>1</default></key>' for index in range(20))
    nodes = "".join(f'<node id="n{index}"/>' for index in range(20))
    set_limit("CELLS", 399)
    forbid_call(ParsedGraph, "set_style")
    with pytest.raises(InputError, match="399 values"):
        api.load(write_file(f"<graphml>{keys}<graph>{nodes}</graph></graphml>", "graph.graphml"))
