"""A parser for GML (Graph Modelling Language), which is nested lists of keys and values.

networkx's parser is not used because it rejects the mixed and parallel edges that Gephi writes.
"""

import html
import re
from pathlib import Path
from typing import Any

from desktop_app.files.formats.parsed_graph import ParsedGraph
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.streams import count_markup_nodes, read_markup
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import track_progress

KeyValuePairs = list[tuple[str, Any]]
_TOKEN_PATTERN = re.compile(r'\s*(?:#[^\n]*|(\])|([A-Za-z_][\w.-]*)\s*(?:(\[)|"([^"]*)"|([^\s\[\]"]+))|(\S))')


def read_gml(path: Path, options: ImportOptions) -> ParsedGraph:
    """Read a GML file. Labels become the ids if all are unique, since GML ids are serial numbers."""
    count_markup_nodes(path, rb"node\s*\[")
    document = _parse_gml(read_markup(path, options.encoding))
    body = next((value for key, value in document if key == "graph"), None)
    if not isinstance(body, list):
        raise InputError("there is no “graph [ … ]” in it.")
    nodes, edges = (
        [value for key, value in body if key == kind and isinstance(value, list)] for kind in ("node", "edge")
    )
    node_attributes = [_select_scalar_values(node) for node in nodes]
    labels = {attributes.get("label") or None for attributes in node_attributes}
    has_unique_labels = len(labels - {None}) == len(node_attributes)
    # Gephi writes its own coordinates, with y pointing up; yEd and Cytoscape write screen coordinates.
    is_y_up = "gephi" in _select_scalar_values(document + body).get("Creator", "").lower()
    graph = ParsedGraph()
    ids = {}
    for node, values in zip(nodes, node_attributes, strict=True):
        gml_id = values.pop("id", "")
        if gml_id in ids:
            raise InputError(f"two members have the id “{gml_id}”.")
        node_id = ids[gml_id] = graph.add_node(values.pop("label") if has_unique_labels else gml_id, values)
        if isinstance(graphics := dict(node).get("graphics"), list):
            style = _select_scalar_values(graphics)
            graph.set_position(node_id, style.get("x"), style.get("y"), is_y_up)
            graph.set_style(node_id, style.get("fill"), style.get("h"))
    default_directed = _select_scalar_values(body).get("directed")
    for values in map(_select_scalar_values, edges):
        endpoints = [values.pop(endpoint, "") for endpoint in ("source", "target")]
        if unknown_ids := [endpoint for endpoint in endpoints if endpoint not in ids]:
            raise InputError(f"a tie names the node “{unknown_ids[0]}”, which is not in the file.")
        is_directed = values.pop("directed", default_directed) == "1"
        graph.add_edge(ids[endpoints[0]], ids[endpoints[1]], values, is_directed)
    return graph


def _select_scalar_values(pairs: KeyValuePairs) -> dict[str, str]:
    return {key: value for key, value in pairs if isinstance(value, str)}


def _parse_gml(text: str) -> KeyValuePairs:
    """Parse `text` into (key, value) pairs, where a value is a string or a nested list of pairs."""
    stack: list[KeyValuePairs] = [[]]
    for token in track_progress(_TOKEN_PATTERN.finditer(text.rstrip()), "Reading GML", len(text) // 12):
        close_bracket, key, open_bracket, quoted_value, unquoted_value, unexpected_character = token.groups()
        if unexpected_character or (close_bracket and len(stack) == 1):
            line_number = text.count("\n", 0, token.end()) + 1
            raise InputError(
                f"line {line_number}: “{unexpected_character or close_bracket}” is not where GML allows it."
            )
        if close_bracket:
            stack.pop()
        elif open_bracket:
            stack[-1].append((key, nested_pairs := KeyValuePairs()))
            stack.append(nested_pairs)
        elif key:
            stack[-1].append((key, unquoted_value or html.unescape(quoted_value)))
    if len(stack) > 1:
        raise InputError("it ends before every [ is closed.")
    return stack[0]
