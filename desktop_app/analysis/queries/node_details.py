"""The query of the inspector for one node: its own values and its neighbours."""

from dataclasses import dataclass

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_visible_labels
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels
from desktop_app.project.inspection.formatting import format_cell, format_percent

_MISSING_TEXT = "–"


@dataclass(frozen=True, eq=False)
class NodeDetails:
    """A node's `fields` as (name, text), and its `neighbours`: by weight, then by degree, descending.

    `incoming` and `outgoing` have each neighbour's normalised weight, which is 0 without an arc.
    """

    network: Network
    fields: list[tuple[str, str]]
    neighbours: IndexArray
    incoming: FloatArray
    outgoing: FloatArray
    has_varying_weights: bool

    def describe_edge(self, rank: int) -> str:
        """Return the direction and weight of the edge to `neighbours[rank]`, where they are informative."""
        incoming, outgoing = self.incoming[rank], self.outgoing[rank]
        arrow = "↔" if (incoming > 0) == (outgoing > 0) else "←" if incoming > 0 else "→"
        direction_text = "" if self.network.edges.is_symmetric else arrow
        weight_text = f"{max(incoming, outgoing):.2f}" if self.has_varying_weights else ""
        return f"{direction_text} {weight_text}".strip()


@query
def get_node_details(analysis: Analysis, node: int) -> QueryCall[NodeDetails]:
    project = analysis.project
    return QueryCall(_build_node_details, project.network, get_visible_labels(analysis), project.non_customers, node)


def _build_node_details(network: Network, labels: Labels, non_customers: IndexArray, node: int) -> NodeDetails:
    adjacency = network.adjacency
    row = adjacency.get_row_slice(node)
    neighbours = adjacency.neighbours[row]
    incoming, outgoing = np.nan_to_num(adjacency.incoming[row]), np.nan_to_num(adjacency.outgoing[row])
    weights = np.maximum(incoming, outgoing)
    order = np.lexsort((network.id_rank[neighbours], -adjacency.degree[neighbours], -weights))
    fields = _list_fields(network, labels, node)
    if node in non_customers:
        fields.insert(0, ("Status", "off-net number"))
    return NodeDetails(network, fields, neighbours[order], incoming[order], outgoing[order], bool((weights < 1).any()))


def _list_fields(network: Network, labels: Labels, node: int) -> list[tuple[str, str]]:
    """Return the id of `node` unless it is the name, its label if known, and every node column."""
    fields = [] if network.names[node] == network.ids[node] else [("Id", network.ids[node])]
    if labels.fixed_probabilities is not None and labels.has_fixed_probability[node]:
        fields.append(("Given probability", format_percent(labels.fixed_probabilities[node])))
    elif labels.is_known[node]:
        fields.append(("Label", labels.classes[labels.codes[node]]))
    values = network.columns.row(node, named=True) if network.columns.width else {}
    return fields + [(name, _MISSING_TEXT if value is None else format_cell(value)) for name, value in values.items()]
