"""GraphML reading and writing, including yEd's labels and geometry."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import polars as pl

from desktop_app.files.formats.parsed_graph import ParsedGraph, parse_colour
from desktop_app.files.formats.xml_io import (
    XML_DECLARATION,
    count_node_elements,
    escape_cells,
    escape_text,
    find_attributes,
    format_rows,
    get_type_name,
    iter_elements,
    make_escaped_name,
)
from desktop_app.model.core.errors import InputError

# Gephi's importer takes a node key with one of these names for a caption, position, size or colour.
_GEPHI_PROPERTIES = frozenset(
    {"label", "nodelabel", "x", "y", "z", "xpos", "ypos", "zpos", "size", "color", "r", "g", "b"}
)
# A column with such a name is written as "member NAME", with this prefix and NAME as its key id.
_ESCAPED_KEY_PREFIX = "member."


def read_graphml(path: Path) -> ParsedGraph:
    """Read a GraphML file, flattening nested graphs. Hyperedges are an error."""
    graph = ParsedGraph(min_node_count=count_node_elements(path))
    key_names = dict[str, str]()
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    directed_stack = [False]
    container_ids = set[str]()
    original_names = dict[str, str]()
    for is_start, element in iter_elements(path, "graphml"):
        if element.tag == "graph":
            if is_start:
                directed_stack.append(element.get("edgedefault") == "directed")
            else:
                directed_stack.pop()
        elif is_start:
            continue
        elif element.tag == "key":
            # Cytoscape declares every key for nodes, so `for` is trusted for defaults only.
            name = key_names[element.get("id", "")] = element.get("attr.name") or element.get("id", "")
            if (key_id := element.get("id", "")).startswith(_ESCAPED_KEY_PREFIX):
                original_names[name] = key_id.removeprefix(_ESCAPED_KEY_PREFIX)
            for domain, values in defaults.items():
                if element.get("for", "all") in (domain, "all") and element.findtext("default"):
                    values[name] = element.findtext("default", "").strip()
        elif element.tag == "node":
            _add_node(graph, element, defaults["node"] | _read_data_values(element, key_names), original_names)
            if element.get("yfiles.foldertype"):
                container_ids.add(element.get("id", ""))
            element.clear()
        elif element.tag == "edge":
            is_directed = element.get("directed", str(directed_stack[-1])).lower() in ("true", "1")
            attributes = defaults["edge"] | _read_data_values(element, key_names)
            graph.add_edge(element.get("source"), element.get("target"), attributes, is_directed)
            element.clear()
        elif element.tag == "hyperedge":
            raise InputError("it has hyperedges, and a tie joins exactly two members.")
    # yEd stores its group containers as nodes.
    graph.drop_isolated_nodes(container_ids)
    return graph


def _read_data_values(element: Element, key_names: dict[str, str]) -> dict[str, str]:
    """Return the text of the childless <data> children of `element`, by attribute name."""
    leaf_elements = [child for child in element.iterfind("data") if not len(child)]
    return {key_names.get(key := child.get("key", ""), key): (child.text or "").strip() for child in leaf_elements}


def _add_node(graph: ParsedGraph, element: Element, attributes: dict[str, str], original_names: dict[str, str]) -> None:
    """Add a <node> to `graph`, with the label, colour, size and position that yEd or Gephi wrote.

    `original_names` restores the names of the columns that `serialise_graphml` escaped.
    """
    if "label" in attributes and attributes["label"] == attributes.get("name"):
        del attributes["label"]
    if label := " ".join(element.findtext("data//nodelabel", "").split()):
        attributes.setdefault("name", label)
    colour = find_attributes(element, "data//fill").get("color")
    size = find_attributes(element, "data//geometry").get("height")
    if gephi_colour := parse_colour(attributes):
        colour, size = gephi_colour, attributes.get("size")
        attributes = {name: value for name, value in attributes.items() if name not in ("r", "g", "b", "z", "size")}
    position = [attributes.pop(axis) for axis in "xy"] if "x" in attributes and "y" in attributes else []
    attributes = {original_names.get(name, name): value for name, value in attributes.items()}
    node_id = graph.add_node(element.get("id"), attributes)
    graph.set_style(node_id, colour, size)
    if (geometry := element.find("data//geometry")) is not None:
        try:
            x, y = (
                float(geometry.get(axis_name, "")) + float(geometry.get(size, 0)) / 2
                for axis_name, size in (("x", "width"), ("y", "height"))
            )
        except ValueError:
            return
        graph.set_position(node_id, str(x), str(y), is_y_up=False)
    elif position:
        graph.set_position(node_id, position[0], position[1], is_y_up=True)


def serialise_graphml(nodes: pl.DataFrame, edges: pl.DataFrame, is_directed: bool) -> Iterator[str]:
    """Yield a GraphML document in chunks.

    `nodes` starts with the columns id, x, y and name; `edges` has source, target and weight. The
    name is also written as "label", from which Gephi takes captions.
    """
    yield XML_DECLARATION + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    # Each entry is (key id, attribute name, column index).
    keys = [("d1", "x", 1), ("d2", "y", 2), ("d3", "name", 3), ("label", "label", 3)]
    for column_index, name in enumerate(nodes.columns[4:], start=4):
        if name in _GEPHI_PROPERTIES:
            keys.append((_ESCAPED_KEY_PREFIX + name, make_escaped_name(name, nodes.columns), column_index))
        else:
            keys.append((f"d{column_index}", name, column_index))
    for key_id, name, column_index in keys:
        attribute_type = get_type_name(nodes[:, column_index])
        yield f'<key id="{key_id}" for="node" attr.name="{escape_text(name)}" attr.type="{attribute_type}"/>\n'
    yield '<key id="w" for="edge" attr.name="weight" attr.type="double"/>\n'
    yield f'<graph edgedefault="{"directed" if is_directed else "undirected"}">\n'
    data_elements = [
        pl.format(f'<data key="{key_id}">{{}}</data>', escape_cells(pl.nth(column_index)))
        for key_id, _, column_index in keys
    ]
    yield from format_rows(
        nodes, pl.format('<node id="{}">', escape_cells(pl.nth(0))), *data_elements, pl.lit("</node>")
    )
    edge_template = '<edge source="{}" target="{}"><data key="w">{}</data></edge>'
    yield from format_rows(edges, pl.format(edge_template, *(escape_cells(pl.col(name)) for name in edges.columns)))
    yield "</graph>\n</graphml>\n"
