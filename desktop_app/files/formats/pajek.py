"""A Pajek reader: *Vertices, then any of *Edges, *Arcs, *Edgeslist, *Arcslist and *Matrix.

networkx reads neither the list sections nor a project file's partitions and vectors.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from desktop_app.files.formats.parsed_graph import ParsedGraph
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.streams import iter_markup_lines
from desktop_app.model.core import limits
from desktop_app.model.core.errors import AmbiguousInputError, InputError

_TOKEN_PATTERN = re.compile(r'"([^"]*)"|(\S+)')
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_EDGE_SECTIONS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_OBJECT_KEYWORDS = ("*network", "*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_COMMENT_KEYWORDS = ("*description", "*comment")
_NON_FINITE_PATTERN = re.compile(r"(?i)[-+]?(nan|inf|infinity)")
_SHAPES = frozenset({"ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman"})
_DRAWING_PARAMETER_PATTERN = re.compile(r"(?i)s_size|[xy]_fact|l?phi|r|q|ic|bc|bw|lc|la|lr|fos|font|sh|shape")
_Edge = tuple[int, int, str | None, bool]


@dataclass
class _PajekObject:
    """A network, partition, vector or other object of a project file.

    Each of `lines` is (line number, tokens).
    """

    kind: str
    name: str
    lines: list[tuple[int, list[str]]] = field(default_factory=list)

    @property
    def values(self) -> list[str]:
        return [token for _, tokens in self.lines if not tokens[0].startswith("*") for token in tokens]


def read_pajek(path: Path, options: ImportOptions) -> ParsedGraph:
    """Read a Pajek network, with its vertex attributes, partitions and vectors as node attributes.

    `options.sheet` selects one of several networks. Labels become the ids if they are unique;
    otherwise the vertex numbers do. A two-mode network gets the attribute "mode", 1 or 2.
    """
    _check_size(path, options.encoding)
    objects = _read_objects(path, options.encoding)
    vertex_count, first_mode_count, vertices, edges = _parse_network(_select_network(objects, options.sheet).lines)
    if vertex_count < 1:
        raise InputError("there is no *Vertices line in it.")
    columns = {
        re.sub(r"(?i)\.(clu|vec)\b.*", "", item.name) or item.kind[1:]: values
        for item in objects
        if item.kind in ("*partition", "*vector") and len(values := item.values) == vertex_count
    }
    if 0 < first_mode_count < vertex_count:
        columns.setdefault("mode", ["1"] * first_mode_count + ["2"] * (vertex_count - first_mode_count))
    graph = ParsedGraph(min_node_count=vertex_count)
    labels = [(vertices.get(number) or [""])[0] or str(number) for number in range(1, vertex_count + 1)]
    has_unique_labels = len(set(labels)) == vertex_count
    is_y_up = _has_gephi_coordinates(vertices)
    for number, label in enumerate(labels, start=1):
        coordinates, attributes = _parse_vertex(vertices.get(number, [])[1:])
        attributes |= {name: values[number - 1] for name, values in columns.items()}
        node_id = graph.add_node(
            label if has_unique_labels else str(number),
            attributes if has_unique_labels else attributes | {"name": label},
        )
        if len(coordinates) > 1:
            graph.set_position(node_id, coordinates[0], coordinates[1], is_y_up)
    ids = list(graph.nodes)
    for source, target, weight, is_directed in edges:
        graph.add_edge(ids[source - 1], ids[target - 1], {"weight": weight}, is_directed)
    return graph


def _select_network(objects: list[_PajekObject], selection: str) -> _PajekObject:
    """Return the only network in `objects`, or the one whose name or 1-based number is `selection`."""
    networks = [
        item
        for item in objects
        if item.kind == "*network" and any(tokens[0].lower() == "*vertices" for _, tokens in item.lines)
    ]
    if len(networks) < 2:
        return (networks or objects)[0]
    names = {str(number): network.name or f"Network {number}" for number, network in enumerate(networks, start=1)}
    if selection in names:
        return networks[int(selection) - 1]
    if selection and len(matches := [network for network in networks if network.name == selection]) == 1:
        return matches[0]
    listing = "; ".join(f"{number}, {name}" for number, name in names.items())
    raise AmbiguousInputError(f"it has {len(networks)} networks: {listing}.", "sheet", names)


def _parse_vertex(tokens: list[str]) -> tuple[list[str], dict[str, str]]:
    """Return the coordinates and attributes in `tokens`, which follow a vertex's label.

    The grammar is `[x y [z]] [shape] [name value]... [time intervals]`. Drawing parameters are omitted.
    """
    coordinates = list(takewhile(_is_number, tokens))
    parameters = list(takewhile(lambda token: not re.match(r"\[[\d*]+(-|,\d|]$)", token), tokens[len(coordinates) :]))
    if parameters and parameters[0].lower() in _SHAPES:
        del parameters[0]
    pairs = zip(parameters[::2], parameters[1::2], strict=False)
    return coordinates, {name: value for name, value in pairs if not _DRAWING_PARAMETER_PATTERN.fullmatch(name)}


def _has_gephi_coordinates(vertices: dict[int, list[str]]) -> bool:
    """Return whether the vertices are as Gephi writes them: only x, y and z, not within Pajek's unit square."""
    if not all(len(tokens) == 4 and all(map(_is_number, tokens[1:])) for tokens in vertices.values()):
        return False
    return any(not 0 <= float(token) <= 1 for tokens in vertices.values() for token in tokens[1:3])


def _check_size(path: Path, encoding: str) -> None:
    """Enforce the node and edge limits on the whole file, before its lines are stored."""
    section = ""
    edge_count = 0
    for line in iter_markup_lines(path, encoding):
        tokens = line.split()
        if not tokens or tokens[0].startswith("%"):
            continue
        if tokens[0].startswith("*"):
            section = tokens[0].lower()
            if section == "*vertices" and len(tokens) > 1 and re.fullmatch(r"\d{1,18}", tokens[1]):
                limits.NODES.check_count(int(tokens[1]))
        elif section == "*matrix":
            edge_count += sum(bool(token.strip("0.")) for token in tokens)
        elif section in _EDGE_SECTIONS:
            edge_count += len(tokens) - 1 if section.endswith("list") else 1
        limits.EDGES.check_count(edge_count)


def _read_objects(path: Path, encoding: str) -> list[_PajekObject]:
    """Split a Pajek file into objects. Lines before the first object keyword form a network."""
    objects = [_PajekObject("*network", "")]
    for line_number, tokens in _tokenise_lines(path, encoding):
        if tokens[0].lower() in _OBJECT_KEYWORDS:
            objects.append(_PajekObject(tokens[0].lower(), " ".join(tokens[1:])))
        else:
            objects[-1].lines.append((line_number, tokens))
    return objects


def _parse_network(lines: list[tuple[int, list[str]]]) -> tuple[int, int, dict[int, list[str]], list[_Edge]]:
    """Return the vertex count, the first mode's size (0 if one-mode), tokens by vertex number, and edges."""
    vertex_count = 0
    first_mode_count = 0
    section = ""
    row_number = 0
    vertices: dict[int, list[str]] = {}
    edges: list[_Edge] = []
    for line_number, tokens in lines:
        try:
            if tokens[0].startswith("*"):
                section = tokens[0].lower()
                row_number = 0
                if section == "*vertices":
                    if vertex_count:
                        break
                    vertex_count = int(tokens[1])
                    first_mode_count = int(tokens[2]) if tokens[2:] else 0
                    limits.NODES.check_count(vertex_count)
                elif section not in _EDGE_SECTIONS + _COMMENT_KEYWORDS:
                    raise InputError(f"“{tokens[0]}” is not a Pajek section.")
            elif section == "*vertices":
                vertices[_parse_vertex_number(tokens[0], vertex_count)] = tokens[1:]
            elif section in _EDGE_SECTIONS:
                row_number += 1
                edges += _parse_edges(section, tokens, row_number, vertex_count, first_mode_count)
        except InputError as error:
            raise InputError(f"line {line_number}: {error}") from error
        except (ValueError, IndexError) as error:
            raise InputError(f"line {line_number}: a vertex number is missing or malformed.") from error
    return vertex_count, first_mode_count, vertices, edges


def _tokenise_lines(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, tokens) for each line that is neither blank nor a comment."""
    for line_number, line in enumerate(iter_markup_lines(path, encoding), start=1):
        if line.strip() and not line.lstrip().startswith("%"):
            yield (
                line_number,
                [unquoted or _unescape_label(quoted) for quoted, unquoted in _TOKEN_PATTERN.findall(line)],
            )


def _is_number(token: str) -> bool:
    """Return whether `token` is a number. NaN and infinity count, so that validation can reject them."""
    return bool(_NUMBER_PATTERN.fullmatch(token) or _NON_FINITE_PATTERN.fullmatch(token))


def _unescape_label(label: str) -> str:
    return re.sub(r"&#\w+;", lambda entity: html.unescape(entity[0]), label).strip()


def _parse_vertex_number(token: str | int, vertex_count: int) -> int:
    number = abs(int(token))
    if not vertex_count:
        raise InputError("no vertices are declared. Begin the file with “*Vertices” and their count.")
    if not 1 <= number <= vertex_count:
        raise InputError(f"vertex {number} is not among the {vertex_count} declared, which are numbered from 1.")
    return number


def _parse_edges(
    section: str, tokens: list[str], row_number: int, vertex_count: int, first_mode_count: int
) -> list[_Edge]:
    """Return the edges on one line of `section`, as (source, target, weight, is_directed).

    `row_number` is the 1-based position of the line in its section. `first_mode_count` is the size
    of the first vertex set of a two-mode (bipartite) network, otherwise 0.
    """
    is_directed = section.startswith("*arcs")
    if section == "*matrix":
        cells = enumerate(tokens, start=first_mode_count + 1)
        source = _parse_vertex_number(row_number, vertex_count)
        return [
            (source, _parse_vertex_number(target, vertex_count), cell, not first_mode_count)
            for target, cell in cells
            if float(cell)
        ]
    if tokens[0].endswith(":"):
        tokens = tokens[1:]
    source = _parse_vertex_number(tokens[0], vertex_count)
    if section.endswith("list"):
        return [(source, _parse_vertex_number(token, vertex_count), None, is_directed) for token in tokens[1:]]
    weight = tokens[2] if tokens[2:] and _is_number(tokens[2]) else None
    return [(source, _parse_vertex_number(tokens[1], vertex_count), weight, is_directed)]
