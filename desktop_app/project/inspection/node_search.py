"""Search for nodes by name, id or any text column."""

from dataclasses import dataclass

import polars as pl

from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.text_search import build_search_pattern, strip_accents
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN, Network

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_MAX_VALUE_LENGTH = 60


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The best matches as (node, display text), and the sorted indices of `all_nodes` that match."""

    suggestions: list[tuple[int, str]]
    all_nodes: IndexArray


def search_node_text(network: Network, text: str, limit: int) -> SearchResult:
    """Find the nodes with `text` in their name, id or a text column, ignoring case and accents.

    Up to `limit` are suggested: matches of a name, id or phone number, then of a column, shortest first.
    Accents in `text` itself are ignored only if nothing matches with them.
    """
    suggestions = {node: network.names[node] for node in network.search_nodes(text, limit)}
    pattern = build_search_pattern(text)
    is_match = network.names.str.contains(pattern) | network.ids.str.contains(pattern)
    is_match = is_match.scatter(list(suggestions), True)
    candidates = []
    for column in network.columns:
        if isinstance(column.dtype, _TEXT_TYPES) and column.name != DRAWN_COLOUR_COLUMN:
            values = column.cast(pl.String)
            column_matches = values.str.contains(pattern).fill_null(False)
            is_match |= column_matches
            matches = values.to_frame("value").with_row_index().filter(column_matches)
            shortest = matches.bottom_k(limit, by=[pl.col("value").str.len_bytes(), "index"])
            candidates += [(len(value), node, column.name, value) for node, value in shortest.rows()]
    for _, node, column_name, value in sorted(candidates):
        if len(suggestions) < limit:
            value_text = " ".join(value[:_MAX_VALUE_LENGTH].split())
            suggestions.setdefault(node, f"{network.names[node]} · {column_name}: {value_text}")
    if not suggestions and (plain_text := strip_accents(text)) != text:
        return search_node_text(network, plain_text, limit)
    return SearchResult(list(suggestions.items()), is_match.arg_true().cast(pl.Int64).to_numpy())
