"""The immutable Network that every algorithm reads, and its CSR adjacency structure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from desktop_app.model.core import limits
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, freeze_array
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.text_search import build_search_pattern
from desktop_app.model.graph.csr import CsrGraph
from desktop_app.model.graph.edges import EdgeList

# Node columns that store the colour and size read from a graph file.
DRAWN_COLOUR_COLUMN = "drawn colour"
DRAWN_SIZE_COLUMN = "drawn size"
_MIN_PHONE_DIGITS = 9


@dataclass(frozen=True, eq=False)
class Adjacency(CsrGraph):
    """A network's weighted CSR structure: each edge has an entry in both nodes' rows.

    For an entry in node i's row, `incoming` is the weight from that neighbour to i, and `outgoing`
    is the weight from i to that neighbour.
    """

    incoming: FloatArray
    outgoing: FloatArray


class ColumnRoles(NamedTuple):
    """The node columns to which the schema gives a role that layouts, markers and captions depend on.

    `mode`, `latitude` and `longitude` are each a column name, "" to detect one, or None for no column.
    """

    mode: str | None = ""
    latitude: str | None = ""
    longitude: str | None = ""
    identifiers: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Network:
    """An immutable weighted graph. A node's index is its position in `ids`.

    `columns` holds the node attributes: one row per node, or no columns. `weight_mapping` is a key
    of WEIGHT_MAPPINGS, and selects how the weights of `edges` are normalised.
    """

    ids: pl.Series
    edges: EdgeList
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)
    display_names: pl.Series | None = None
    weight_mapping: str = "auto"
    roles: ColumnRoles = field(default_factory=ColumnRoles)

    def __post_init__(self) -> None:
        limits.NODES.check_count(len(self.ids))

    @property
    def size(self) -> int:
        return len(self.ids)

    @cached_property
    def names(self) -> pl.Series:
        """Each node's display name, or its id if it has none."""
        return self.ids if self.display_names is None else self.display_names.fill_null(self.ids)

    @cached_property
    def id_order(self) -> IndexArray:
        """Node indices sorted by id. Folds, samples and tie-breaks use it, to be independent of row order."""
        return freeze_array(self.ids.arg_sort().to_numpy().astype(np.int64))

    @cached_property
    def id_rank(self) -> IndexArray:
        """Each node's position in `id_order`."""
        rank = np.empty(self.size, np.int32)
        rank[self.id_order] = np.arange(self.size)
        return freeze_array(rank)

    def select_in_id_order(self, mask: BoolArray) -> IndexArray:
        """Return the indices of the nodes in `mask`, sorted by id."""
        return self.id_order[mask[self.id_order]]

    @cached_property
    def sorted_by_id(self) -> Network:
        """This network with its nodes reindexed in id order."""
        return self.extract_subgraph(self.id_order)

    @cached_property
    def weights(self) -> tuple[FloatArray, FloatArray]:
        """Each edge's normalised weight in [0, 1], as (source to target, target to source)."""
        forward, backward = self.edges.normalise_weights(self.weight_mapping)
        return freeze_array(forward), freeze_array(backward)

    @property
    def weighted_edges(self) -> EdgeList:
        """The edge list with normalised weights."""
        return self.edges.replace_weights(*self.weights)

    @cached_property
    def adjacency(self) -> Adjacency:
        """The CSR adjacency structure, with sorted rows and normalised weights."""
        sources, targets = self.edges.sources, self.edges.targets
        degree = np.bincount(sources, minlength=self.size) + np.bincount(targets, minlength=self.size)
        indptr = np.concatenate([[0], np.cumsum(degree)]).astype(np.int32)
        neighbours = np.empty(2 * len(sources), np.int32)

        def build_entry_weights(to_target: FloatArray, to_source: FloatArray) -> FloatArray:
            values = np.empty(len(neighbours))
            row_cursors = indptr[:-1].copy()
            _fill_csr_rows.map_rows(self.size, sources, targets, to_target, to_source, row_cursors, neighbours, values)
            return freeze_array(values)

        forward, backward = self.weights
        incoming = build_entry_weights(forward, backward)
        outgoing = incoming if forward is backward else build_entry_weights(backward, forward)
        return Adjacency(freeze_array(indptr), freeze_array(neighbours), incoming, outgoing)

    def resolve_nodes(self, identifiers: Iterable[str]) -> list[int]:
        """Return the node for each of `identifiers`: an id, or else a unique name or phone number.

        Raise InputError if one matches no node or several.
        """
        texts = list(identifiers)
        indices = self.find_node_indices(pl.Series(texts, dtype=pl.String)).tolist()
        return [index if index >= 0 else self._resolve_name(text) for text, index in zip(texts, indices, strict=True)]

    def search_nodes(self, text: str, limit: int) -> list[int]:
        """Return up to `limit` nodes whose name or id contains `text`, ignoring case and accents, shortest first.

        If there are none, match `text` as a phone number.
        """
        pattern = build_search_pattern(text)
        lengths = [
            pl.when(pl.lit(series).str.contains(pattern)).then(pl.lit(series).str.len_bytes())
            for series in (self.names, self.ids)
        ]
        matches = pl.select(length=pl.min_horizontal(lengths)).with_row_index().drop_nulls()
        best_matches = matches.bottom_k(limit, by=["length", "index"]).sort("length", "index")
        return best_matches["index"].to_list() or self._match_phone_number(text)[:limit]

    def _match_phone_number(self, text: str) -> list[int]:
        """Return the nodes whose id is the phone number `text`, with or without its country code."""
        query_digits = re.sub(r"\D", "", text).lstrip("0")
        if len(query_digits) < _MIN_PHONE_DIGITS or not re.fullmatch(r"[-+ ().\d]+", text):
            return []
        id_digits = self.ids.str.replace_all(r"[-+ ().]", "").str.strip_chars_start("0")
        suffixes = [
            query_digits[prefix_length:]
            for prefix_length in range(4)
            if len(query_digits) - prefix_length >= _MIN_PHONE_DIGITS
        ]
        is_match = id_digits.is_in(suffixes) | id_digits.str.contains(rf"^\d{{1,3}}{query_digits}$")
        return is_match.arg_true().to_list()

    def _resolve_name(self, name: str) -> int:
        """Return the one node with this `name` or phone number, or raise InputError."""
        matches = (self.names == name).arg_true()
        if len(matches) > 1:
            raise InputError(f"{len(matches)} members are named “{name}”. Use an id.")
        if len(nodes := matches.to_list() or self._match_phone_number(name)) != 1:
            raise InputError(f"There is no member “{name}”.")
        return int(nodes[0])

    def find_node_indices(self, ids: pl.Series) -> IndexArray:
        """Return the node index of each of `ids`, or -1 where there is no such node."""
        indexed_ids = self.ids.to_frame("id").with_row_index()
        joined = ids.to_frame("id").join(indexed_ids, on="id", how="left", maintain_order="left")
        return joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()

    def find_column(self, name: str) -> pl.Series:
        """Return the node column `name`, ignoring case unless one matches exactly; else raise InputError."""
        for column in sorted(self.columns, key=lambda column: column.name != name):
            if column.name.casefold() == name.strip().casefold():
                return column
        available_names = ", ".join(self.columns.columns) or "none"
        raise InputError(f"The members have no column “{name}”. Their columns are: {available_names}.")

    def extract_subgraph(self, nodes: IndexArray) -> Network:
        """Return the subgraph induced by `nodes`, indexed in that order."""
        new_indices = np.full(self.size, -1, np.int32)
        new_indices[nodes] = np.arange(len(nodes))
        return replace(
            self,
            ids=self.ids.gather(nodes),
            edges=self.edges.reindex_nodes(new_indices),
            columns=self.columns[nodes] if self.columns.width else self.columns,
            display_names=None if self.display_names is None else self.display_names.gather(nodes),
        )


@kernel
def _fill_csr_rows(
    start_row: int,
    stop_row: int,
    sources: IndexArray,
    targets: IndexArray,
    to_target: FloatArray,
    to_source: FloatArray,
    row_cursors: IndexArray,
    neighbours: IndexArray,
    values: FloatArray,
) -> None:
    """Write the neighbours and weights of CSR rows [start_row, stop_row), advancing `row_cursors`."""
    # Edges are sorted, so each row is sorted too.
    for edge in range(len(sources)):
        source, target = sources[edge], targets[edge]
        if start_row <= source < stop_row:
            neighbours[row_cursors[source]] = target
            values[row_cursors[source]] = to_source[edge]
            row_cursors[source] += 1
        if start_row <= target < stop_row:
            neighbours[row_cursors[target]] = source
            values[row_cursors[target]] = to_target[edge]
            row_cursors[target] += 1
