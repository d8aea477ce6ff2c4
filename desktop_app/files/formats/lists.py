"""Readers for networkx edge lists and adjacency lists, and for Matrix Market (through scipy)."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from desktop_app.files.formats.parsed_graph import ParsedGraph, convert_networkx_graph
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.streams import iter_markup_lines, read_markup
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError


def read_edge_list(path: Path, options: ImportOptions) -> ParsedGraph:
    """Read lines such as `Ana Bo {'weight': 0.9}`. Attributes are parsed as literals, not executed."""
    import networkx

    _check_node_count(path, options.encoding, max_ids_per_line=2)
    graph_class = networkx.MultiDiGraph if options.directed else networkx.MultiGraph
    return _parse_with_networkx(path, options.encoding, networkx.parse_edgelist, graph_class, "edge list")


def read_adjacency_list(path: Path, options: ImportOptions) -> ParsedGraph:
    """Read lines of a node and its neighbours, which are its successors if `options.directed`."""
    import networkx

    _check_node_count(path, options.encoding)
    graph_class = networkx.DiGraph if options.directed else networkx.Graph
    return _parse_with_networkx(path, options.encoding, networkx.parse_adjlist, graph_class, "adjacency list")


def _check_node_count(path: Path, encoding: str, max_ids_per_line: int | None = None) -> None:
    """Enforce the node limit before networkx allocates its dictionaries for each node."""
    node_ids: set[str] = set()
    for line in iter_markup_lines(path, encoding):
        node_ids.update(line.partition("#")[0].split()[:max_ids_per_line])
        limits.NODES.check_count(len(node_ids))


def _parse_with_networkx(
    path: Path, encoding: str, parse: Callable[..., Any], graph_class: type, format_name: str
) -> ParsedGraph:
    """Parse the non-blank lines of `path` with the networkx function `parse`."""
    lines = (line.rstrip("\n") for line in iter_markup_lines(path, encoding) if line.strip())
    try:
        return convert_networkx_graph(parse(lines, create_using=graph_class))
    except (TypeError, IndexError) as error:
        raise InputError(f"this is not a readable {format_name} ({error})") from error


def read_matrix_market(path: Path) -> Any:
    """Return a Matrix Market file as a scipy COO array, after checking its declared size."""
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    # Files from networkrepository.com start with % instead of %%.
    text = "%%" + read_markup(path).lstrip().lstrip("%") + "\n"
    try:
        row_count, column_count, entry_count, *_ = mminfo(io.StringIO(text))
        limits.NODES.check_count(max(row_count, column_count))
        limits.EDGES.check_count(entry_count // 2)
        return coo_array(mmread(io.StringIO(text), spmatrix=False))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"this is not a readable Matrix Market file ({error})") from error
