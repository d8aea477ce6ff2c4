"""The format-independent graph that every graph file reader returns."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from desktop_app.files.import_options import ImportOptions
from desktop_app.files.parsing.numbers import SQL_NULL
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import check_cancellation
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN

Attributes = Mapping[str, str | None]
_HEX_COLOUR_PATTERN = "#[0-9a-fA-F]{6}"


def parse_colour(attributes: Mapping[str, str]) -> str | None:
    """Return a hex colour from Gephi's attribute "hex", or from "r", "g" and "b"; otherwise None."""
    with suppress(KeyError, ValueError):
        return attributes.get("hex") or "#" + bytes(int(attributes[channel]) for channel in "rgb").hex()
    return None


@dataclass
class ParsedGraph:
    """Nodes and edges as read from a graph file, with attribute values as text.

    `nodes` maps id to attributes, `positions` maps id to (x, y) with y pointing down, and each of
    `edges` is (source, target, attributes, is_directed). `min_node_count` is a lower bound on the
    final node count, for an early check of the cell limit.
    """

    nodes: dict[str, Attributes] = field(default_factory=dict)
    positions: dict[str, tuple[float, float]] = field(default_factory=dict)
    edges: list[tuple[str, str, Attributes, bool]] = field(default_factory=list)
    min_node_count: int = 0

    def add_node(self, node_id: str | None, attributes: Attributes) -> str:
        """Add a node and return `node_id`; raise `InputError` if that is empty or a duplicate."""
        if not node_id:
            raise InputError(f"member number {len(self.nodes) + 1} has no id.")
        if node_id in self.nodes:
            raise InputError(f"two members have the id “{node_id}”.")
        self.nodes[node_id] = attributes
        limits.NODES.check_count(len(self.nodes))
        limits.CELLS.check_count(len(attributes) * max(self.min_node_count, len(self.nodes)))
        return node_id

    def set_position(self, node_id: str, x: str | None, y: str | None, is_y_up: bool) -> None:
        """Store a node's position, ignoring missing, non-numeric or extreme coordinates."""
        try:
            x_position, y_position = float(x or "nan"), float(y or "nan") * (-1 if is_y_up else 1)
        except ValueError:
            return
        if math.hypot(x_position, y_position) < 1e15:
            self.positions[node_id] = x_position, y_position

    def set_style(self, node_id: str, colour: str | None, size: str | None) -> None:
        """Store a node's colour and size (a radius or width) as attributes, ignoring invalid values."""
        style = (
            {DRAWN_COLOUR_COLUMN: colour and colour[:7].lower()} if re.match(_HEX_COLOUR_PATTERN, colour or "") else {}
        )
        with suppress(ValueError):
            style[DRAWN_SIZE_COLUMN] = f"{float(size or ''):.6g}"
        self.nodes[node_id] = {**self.nodes[node_id], **style}

    def add_edge(self, source: str | None, target: str | None, attributes: Attributes, is_directed: bool) -> None:
        """Append an edge. The endpoints of an undirected edge are stored in sorted order."""
        if not source or not target:
            raise InputError(f"tie number {len(self.edges) + 1} lacks a source or a target.")
        if not is_directed and target < source:
            source, target = target, source
        self.edges.append((source, target, attributes, is_directed))
        if len(self.edges) % 10_000 == 0:
            limits.EDGES.check_count(len(self.edges))
            limits.CELLS.check_count(len(attributes) * len(self.edges))
            check_cancellation()

    def drop_isolated_nodes(self, node_ids: set[str]) -> None:
        """Remove those of `node_ids` that have no edges."""
        for node_id in node_ids - {endpoint for edge in self.edges for endpoint in edge[:2]}:
            del self.nodes[node_id]
            self.positions.pop(node_id, None)

    @property
    def is_directed(self) -> bool:
        return any(is_directed for *_, is_directed in self.edges)

    def build_node_cells(self) -> pl.DataFrame:
        """Return a text table of "id" and the node attributes, less any constant colour or size."""
        columns = _build_attribute_columns(list(self.nodes.values()))
        for name in (DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN):
            if name in columns and columns[name].n_unique() == 1:
                del columns[name]
        if "id" in columns:
            columns["id attribute"] = columns.pop("id")
        return pl.DataFrame({"id": pl.Series(list(self.nodes), dtype=pl.String)} | columns)

    def build_edge_columns(self, options: ImportOptions) -> tuple[pl.Series, pl.Series, pl.DataFrame]:
        """Return source ids, target ids and a text table of the edge attributes.

        In a directed graph, an undirected edge is listed in both directions.
        """
        reverse_edges = [
            (target, source, attributes, True)
            for source, target, attributes, is_directed in self.edges
            if not is_directed
        ]
        edges = self.edges + reverse_edges if self.is_directed or options.directed else self.edges
        sources, targets = (pl.Series([edge[endpoint] for edge in edges], dtype=pl.String) for endpoint in (0, 1))
        return sources, targets, pl.DataFrame(_build_attribute_columns([edge[2] for edge in edges]))

    def build_position_array(self) -> FloatArray | None:
        """Return positions of shape (nodes, 2), or None if any is missing or all are equal."""
        if len(self.positions) < len(self.nodes) or len(set(self.positions.values())) < 2:
            return None
        return np.array([self.positions[node_id] for node_id in self.nodes])


def _build_attribute_columns(rows: list[Attributes]) -> dict[str, pl.Series]:
    """Convert attribute mappings to one text column per name, omitting columns with no values."""
    names = dict.fromkeys(name for row in rows for name in row)
    limits.CELLS.check_count(len(names) * len(rows))
    columns = {
        name: pl.Series([row.get(name) for row in rows], dtype=pl.String).replace(["", SQL_NULL], None)
        for name in names
    }
    return {name: cells for name, cells in columns.items() if cells.null_count() < len(cells)}


def convert_networkx_graph(networkx_graph: Any) -> ParsedGraph:
    """Convert a networkx graph, with ids and attributes as text as if read from a file."""

    def format_attributes(attributes: dict[Any, Any]) -> dict[str, str]:
        return {str(key): str(value) for key, value in attributes.items() if value is not None}

    graph = ParsedGraph()
    is_directed = networkx_graph.is_directed()
    for node, attributes in networkx_graph.nodes(data=True):
        graph.add_node(str(node), format_attributes(attributes))
    for source_node, target_node, attributes in networkx_graph.edges(data=True):
        graph.add_edge(str(source_node), str(target_node), format_attributes(attributes), is_directed)
    return graph
