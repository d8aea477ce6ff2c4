"""JSON graphs: node-link (networkx, D3, sigma, vis), networkx's adjacency forms, Cytoscape and graphology.

`json` parses the file. networkx's converters are not used: `cytoscape_graph` needs keys that only
networkx writes, and `node_link_graph` takes D3's node indices for new nodes and has no mixed graphs.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from desktop_app.files.formats.parsed_graph import ParsedGraph
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.streams import read_markup
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import track_progress

type JsonObject = dict[str, Any]

_ID_KEYS = ("id", "key", "name", "label", "value")
_ENDPOINT_KEYS = (("source", "target"), ("from", "to"))
_NOT_A_GRAPH = (
    "this JSON is not a node-link, Cytoscape or graphology graph, which has “nodes” and “links” or “edges”. "
    "Export a table as CSV, with one row for each tie."
)


@dataclass(frozen=True)
class _NodeLinkData:
    """Flat node and edge objects. `is_directed` is the default for edges, or None if it is not declared."""

    nodes: list[JsonObject]
    edges: list[JsonObject]
    is_directed: bool | None
    is_graphology: bool = False
    # Cytoscape stores its compound containers as nodes.
    container_ids: frozenset[str] = frozenset()


def read_json_graph(path: Path, options: ImportOptions) -> ParsedGraph:
    """Read a JSON graph. If it declares no direction, `options.directed` decides."""
    try:
        data = _convert_to_node_link(json.loads(read_markup(path, options.encoding)))
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}: this is not one valid JSON document ({error.msg}). Save the graph again as JSON, "
            "with double quotes, or as GraphML."
        ) from error
    except InputError, UnicodeError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(_NOT_A_GRAPH) from error
    limits.NODES.check_count(len(data.nodes))
    endpoints = [_pop_endpoints(edge) for edge in data.edges]
    id_key, id_by_reference = _resolve_references(data.nodes, [item for pair in endpoints for item in pair])
    graph = ParsedGraph(min_node_count=len(data.nodes))
    for node_index, node in enumerate(data.nodes):
        node_id = _format_value(node.pop(id_key, None) if id_key else node_index)
        _add_node(graph, node_id, _format_attributes(node), data.is_graphology)
    default_directed = options.directed if data.is_directed is None else data.is_directed
    for edge, pair in track_progress(zip(data.edges, endpoints, strict=True), "Reading JSON", len(endpoints)):
        is_directed = bool(edge.pop("directed", default_directed)) and not edge.pop("undirected", False)
        source, target = (id_by_reference.get(text, text) for text in map(_format_value, pair))
        graph.add_edge(source, target, _format_attributes(edge), is_directed)
    graph.drop_isolated_nodes(graph.nodes.keys() & data.container_ids)
    return graph


def _convert_to_node_link(document: Any) -> _NodeLinkData:
    """Flatten any supported dialect. A document of another shape raises a lookup or type error."""
    if isinstance(document, list):
        document = {"elements": document}
    is_directed = document.get("directed")
    if "elements" in document:
        return _convert_cytoscape(document["elements"], is_directed)
    if "adjacency" in document:
        return _convert_adjacency(document["nodes"], document["adjacency"], bool(is_directed))
    if "nodes" not in document and "graph" in document:
        return _convert_to_node_link(document["graph"])
    if "nodes" not in document:
        return _convert_neighbour_lists(document)
    nodes, edges = document["nodes"], document["links" if "links" in document else "edges"]
    if not isinstance(nodes, list) or not isinstance(edges, list):
        raise InputError(_NOT_A_GRAPH)
    nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    if nodes and all(isinstance(node.get("data"), dict) and "id" not in node for node in nodes):
        return _convert_cytoscape(nodes + edges, is_directed)
    is_graphology = bool(nodes) and all("key" in node and node.keys() <= {"key", "attributes"} for node in nodes)
    if is_graphology:
        is_directed = document.get("options", {}).get("type") != "undirected"
    return _NodeLinkData(list(map(_flatten, nodes)), list(map(_flatten, edges)), is_directed, is_graphology)


def _convert_neighbour_lists(document: JsonObject) -> _NodeLinkData:
    """Flatten an object of lists by node id. Most items must be keys, which tells it from a table's columns."""
    if not all(isinstance(neighbours, list) for neighbours in document.values()):
        raise InputError(_NOT_A_GRAPH)
    edges = [{"source": node, "target": item} for node, neighbours in document.items() for item in neighbours]
    if 2 * sum(_format_value(edge["target"]) in document for edge in edges) <= len(edges):
        raise InputError(_NOT_A_GRAPH)
    return _NodeLinkData([{"id": node} for node in document], edges, None)


def _flatten(element: JsonObject) -> JsonObject:
    """Return `element` with the contents of its "attributes" object at the top level."""
    if not isinstance(attributes := element.get("attributes"), dict):
        return {**element}
    return attributes | {key: value for key, value in element.items() if key != "attributes"}


def _convert_cytoscape(elements: Any, is_directed: bool | None) -> _NodeLinkData:
    """Flatten Cytoscape's `elements`: one list, or an object with the lists "nodes" and "edges"."""
    if isinstance(elements, dict):
        node_elements, edge_elements = elements["nodes"], elements.get("edges", [])
    else:
        edge_elements = [element for element in elements if {"source", "target"} <= element["data"].keys()]
        node_elements = [element for element in elements if not {"source", "target"} <= element["data"].keys()]
    nodes = [element["data"] | (element.get("position") or {}) for element in node_elements]
    for node in nodes:
        # networkx repeats the id as "value", and Cytoscape Desktop adds its own state.
        if _format_value(node.get("value")) == node.get("id"):
            del node["value"]
        if node.pop("SUID", None) is not None:
            node.pop("selected", None)
    edges = [{**element["data"]} for element in edge_elements]
    container_ids = frozenset(_format_value(node.get("parent")) for node in nodes)
    return _NodeLinkData(nodes, edges, is_directed, container_ids=container_ids)


def _convert_adjacency(nodes: list[JsonObject], adjacency: list[list[JsonObject]], is_directed: bool) -> _NodeLinkData:
    """Flatten networkx's `adjacency_data`, which lists an undirected edge at both of its endpoints."""
    edges = [
        neighbour | {"source": node["id"], "target": neighbour["id"]}
        for node, neighbours in zip(nodes, adjacency, strict=True)
        for neighbour in neighbours
        if is_directed or _format_value(node["id"]) <= _format_value(neighbour["id"])
    ]
    return _NodeLinkData(nodes, edges, is_directed)


def _pop_endpoints(edge: JsonObject) -> list[Any]:
    """Remove and return the source and target of `edge`. D3's simulation replaces them with node objects."""
    keys = next((pair for pair in _ENDPOINT_KEYS if pair[0] in edge), _ENDPOINT_KEYS[0])
    endpoints = [edge.pop(key, None) for key in keys]
    return [item.get("id", item.get("index")) if isinstance(item, dict) else item for item in endpoints]


def _resolve_references(nodes: list[JsonObject], references: list[Any]) -> tuple[str, dict[str, str]]:
    """Return the key that holds the node ids ("" for the index), and the id for each indirect reference.

    The endpoints in `references` are ids, 0-based indices into `nodes`, or values of another unique key.
    """
    columns = {key: [_format_value(node.get(key)) for node in nodes] for key in _ID_KEYS}
    unique_columns = {key: values for key, values in columns.items() if len(set(values) - {""}) == len(nodes)}
    indices = list(map(str, range(len(nodes))))
    reference_texts = set(map(_format_value, references)) - {""}
    if "key" in unique_columns and reference_texts <= set(columns["key"]) and not reference_texts <= set(columns["id"]):
        return "key", {}
    id_key = "id" if any(columns["id"]) else next((key for key in unique_columns if key != "value"), "")
    ids = columns[id_key] if id_key else indices
    has_integer_references = all(type(reference) is int for reference in references)
    if reference_texts <= set(ids) and (id_key == "id" or not has_integer_references):
        return id_key, {}
    for candidate in [indices] * has_integer_references + [*unique_columns.values(), indices]:
        if reference_texts <= set(candidate):
            return id_key, dict(zip(candidate, ids, strict=True))
    if nodes and (id_key != "id" or reference_texts.isdisjoint(ids)):
        unknown_reference = min(reference_texts - set(ids) - set(indices), default=min(reference_texts))
        raise InputError(f"a tie names the node “{unknown_reference}”, which is not in the file.")
    return id_key, {}


def _add_node(graph: ParsedGraph, node_id: str, attributes: dict[str, str], is_graphology: bool) -> None:
    """Add a node to `graph`. graphology has Gephi's drawing properties and captions, with y pointing up."""
    position = [attributes.pop(axis) for axis in "xy"] if {"x", "y"} <= attributes.keys() else []
    has_style = is_graphology and position
    colour, size = (attributes.pop(name, None) if has_style else None for name in ("color", "size"))
    graph.add_node(node_id, attributes)
    graph.set_style(node_id, colour, size)
    if position:
        graph.set_position(node_id, position[0], position[1], is_y_up=is_graphology)


def _format_attributes(element: JsonObject) -> dict[str, str]:
    """Return the values of `element` as text, without nested objects."""
    return {key: _format_value(value) for key, value in element.items() if not isinstance(value, dict)}


def _format_value(value: Any) -> str:
    """Return a JSON value as cell text: null is empty, and 12.0 is 12."""
    if value is None:
        return ""
    if isinstance(value, str):
        # JSON can escape a lone surrogate, which UTF-8 cannot represent.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return json.dumps(value).removesuffix(".0")
