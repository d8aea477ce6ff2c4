"""GEXF: reading of versions 1.0 to 1.3 in any namespace, and writing of version 1.2."""

import math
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
)


def read_gexf(path: Path) -> ParsedGraph:
    """Read a GEXF file, including labels, attribute defaults, positions, colours and sizes."""
    graph = ParsedGraph(min_node_count=count_node_elements(path))
    default_type = "undirected"
    titles: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    for is_start, element in iter_elements(path, "gexf"):
        if is_start:
            if element.tag == "graph":
                default_type = element.get("defaultedgetype", default_type)
        elif element.tag == "attributes":
            element_class = "edge" if element.get("class") == "edge" else "node"
            for attribute in element.iterfind("attribute"):
                attribute_id = attribute.get("id", "")
                title = titles[element_class][attribute_id] = attribute.get("title") or attribute_id
                if default := attribute.findtext("default"):
                    defaults[element_class][title] = default.strip()
        elif element.tag == "node":
            attributes = defaults["node"] | _read_attribute_values(element, titles["node"])
            if (label := element.get("label")) and label != element.get("id"):
                attributes["caption" if attributes.get("name", label) != label else "name"] = label
            node_id = graph.add_node(element.get("id"), attributes)
            if (position := element.find("position")) is not None:
                graph.set_position(node_id, position.get("x"), position.get("y"), is_y_up=True)
            colour, size = (find_attributes(element, tag) for tag in ("color", "size"))
            graph.set_style(node_id, parse_colour(colour), size.get("value"))
            element.clear()
        elif element.tag == "edge":
            attributes = defaults["edge"] | _read_attribute_values(element, titles["edge"])
            if weight := element.get("weight"):
                attributes["weight"] = weight
            is_directed = element.get("type", default_type) == "directed"
            graph.add_edge(element.get("source"), element.get("target"), attributes, is_directed)
            element.clear()
    return graph


def _read_attribute_values(element: Element, titles: dict[str, str]) -> dict[str, str]:
    """Return the attribute values of `element` by title; a dynamic attribute has its latest value."""
    return {
        titles.get(key := value_element.get("for") or value_element.get("id", ""), key): value_element.get("value", "")
        for value_element in sorted(element.iterfind("attvalues/attvalue"), key=_parse_start_time)
    }


def _parse_start_time(value_element: Element) -> tuple[float, str]:
    """Return a sort key for the start time of a dynamic value, which is numeric or a date string."""
    timestamp = value_element.get("timestamp") or value_element.get("start") or value_element.get("startopen") or ""
    try:
        return float(timestamp), ""
    except ValueError:
        return -math.inf, timestamp


def serialise_gexf(nodes: pl.DataFrame, edges: pl.DataFrame, is_directed: bool) -> Iterator[str]:
    """Yield a GEXF document in chunks.

    `nodes` starts with the columns id, x, y and name; `edges` has source, target and weight.
    """
    namespace = "http://www.gexf.net/1.2draft"
    yield f'{XML_DECLARATION}<gexf xmlns="{namespace}" xmlns:viz="{namespace}/viz" version="1.2">\n'
    yield f'<graph defaultedgetype="{"directed" if is_directed else "undirected"}">\n'
    yield '<attributes class="node">\n'
    column_indices = range(4, nodes.width)
    for column_index in column_indices:
        title = escape_text(nodes.columns[column_index])
        attribute_type = get_type_name(nodes[:, column_index])
        yield f'<attribute id="{column_index}" title="{title}" type="{attribute_type}"/>\n'
    yield "</attributes>\n<nodes>\n"
    yield from format_rows(
        nodes,
        pl.format('<node id="{}" label="{}"><attvalues>', escape_cells(pl.nth(0)), escape_cells(pl.nth(3))),
        *(
            pl.format(f'<attvalue for="{index}" value="{{}}"/>', escape_cells(pl.nth(index)))
            for index in column_indices
        ),
        pl.format('</attvalues><viz:position x="{}" y="{}" z="0"/></node>', pl.nth(1), pl.nth(2)),
    )
    yield "</nodes>\n<edges>\n"
    edges = edges.with_row_index()
    edge_template = '<edge id="{}" source="{}" target="{}" weight="{}"/>'
    yield from format_rows(edges, pl.format(edge_template, *(escape_cells(pl.col(name)) for name in edges.columns)))
    yield "</edges>\n</graph>\n</gexf>\n"
