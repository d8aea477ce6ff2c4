"""GraphML, GEXF, GML and Pajek files, against networkx."""

import gzip

import networkx as nx
import pytest

from desktop_app import api
from desktop_app.files.format_detection import read_graph
from desktop_app.files.import_options import ImportOptions
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError
from tests.support.networks import build_random_graph

WRITERS = {"graphml": nx.write_graphml, "gexf": nx.write_gexf, "gml": nx.write_gml, "net": nx.write_pajek}


def get_approximate_arc_weights(graph):
    return {
        (source, target): pytest.approx(weight) for source, target, weight in graph.to_directed().edges(data="weight")
    }


def build_named_graph(directed):
    return nx.relabel_nodes(build_random_graph(15, 30, 1, directed), lambda node: f"Zoë {node:03}")


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("suffix", WRITERS)
def test_reads_what_networkx_writes(tmp_path, suffix, directed):
    graph, path = build_named_graph(directed), tmp_path / f"graph.{suffix}"
    WRITERS[suffix](graph, path)
    actual = api.to_networkx(path)
    assert (list(actual), actual.is_directed()) == (list(graph), directed)
    assert get_approximate_arc_weights(graph) == {
        (source, target): weight for source, target, weight in actual.to_directed().edges(data="weight")
    }


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_networkx_reads_what_we_write(tmp_path, suffix, directed):
    graph, path = build_named_graph(directed), tmp_path / f"graph.{suffix}"
    nx.set_node_attributes(graph, '<b>&"', "plan")
    api.export_network(graph, path, start=["Zoë 000"])
    actual = getattr(nx, f"read_{suffix}")(path)
    assert get_approximate_arc_weights(graph) == {
        (source, target): weight for source, target, weight in actual.to_directed().edges(data="weight")
    }
    assert (actual.nodes["Zoë 000"]["risk"], actual.nodes["Zoë 000"]["plan"]) == (1, '<b>&"')


def test_graphml_without_namespace_with_defaults_and_mixed_directions(write_file):
    path = write_file(
        """<graphml><key id="w" for="edge" attr.name="weight"><default>0.5</default></key>
        <graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/>
        <edge source="a" target="b"/><edge source="b" target="c" directed="true"/>
        </graph></graphml>""",
        "graph.graphml",
    )
    actual = set(api.to_networkx(path).edges(data="weight"))
    assert actual == {("a", "b", 0.5), ("b", "a", 0.5), ("b", "c", 0.5)}


def test_pajek_lists_and_positions(write_file):
    text = '*vertices 4\n1 "a b" 0.1 0.2\n2 c 0.5 0.5\n3 d 0.9 0.1\n4 e 0 0\n*Edgeslist\n1 2 3\n'
    project = api.load(write_file(text, "GRAPH.NET"))
    assert set(api.to_networkx(project).edges) == {("a b", "c"), ("a b", "d")}
    assert read_graph(write_file(text, "GRAPH.NET"), ImportOptions()).positions["a b"] == (0.1, 0.2)


@pytest.mark.parametrize("value", ['"ha"', 'SYSTEM "secret.txt"'])
@pytest.mark.parametrize("root", ["graphml", "gexf"])
def test_xml_entities_are_rejected(write_file, root, value):
    write_file("secret", "secret.txt")
    text = f'<!DOCTYPE x [<!ENTITY e {value}>]><{root}><graph><node id="&e;"/></graph></{root}>'
    with pytest.raises(InputError, match="entities"):
        api.load(write_file(text, f"graph.{root}"))


@pytest.mark.parametrize("suffix", WRITERS)
def test_size_limit_applies_after_decompression(write_file, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MARKUP_BYTES", limits.Limit(10_000, "bytes"))
    with pytest.raises(InputError, match="The limit is 10,000 bytes"):
        api.load(write_file(gzip.compress(b" " * 100_000), f"graph.{suffix}.gz"))
