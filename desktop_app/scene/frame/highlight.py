"""The highlighted part of a picture: one node with its edges, or a set of nodes."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, find_top_indices
from desktop_app.scene.geometry.subgraph import Subgraph

_MAX_HIGHLIGHTED_EDGES = 400


@dataclass(frozen=True, eq=False)
class Highlight:
    """The highlighted `nodes`. If `dims_others`, the rest of the picture is dimmed.

    Highlighted edges run from `centre` to each of `neighbours`, with `weights`. `carries_signal` is the
    mask of those that transmit a signal, or None if the picture shows no signal.
    """

    nodes: IndexArray
    dims_others: bool
    centre: int | None = None
    neighbours: IndexArray | None = None
    weights: FloatArray | None = None
    carries_signal: BoolArray | None = None

    @property
    def cache_key(self) -> Hashable:
        """A value that is equal for highlights with equal `nodes`."""
        return hash(self.nodes.tobytes())

    def contains_nodes(self, nodes: IndexArray) -> BoolArray:
        return np.isin(nodes, self.nodes, kind="table")


def highlight_neighbourhood(
    subgraph: Subgraph, node: int, dims_others: bool, signal: FloatArray | None = None
) -> Highlight | None:
    """Return a Highlight of `node` and its neighbours, or None if it is not in `subgraph`.

    Only the `_MAX_HIGHLIGHTED_EDGES` heaviest edges are highlighted. `signal` has a value per node. An edge
    carries it if both ends have some, and an arc leads from the end that has more.
    """
    (local_index,) = subgraph.to_local_indices(np.array([node]))
    if local_index < 0:
        return None
    adjacency = subgraph.network.adjacency
    row = adjacency.get_row_slice(local_index)
    weights = np.maximum(adjacency.incoming[row], adjacency.outgoing[row])
    is_drawn = weights >= subgraph.min_weight
    neighbours = subgraph.to_nodes(adjacency.neighbours[row][is_drawn])
    heaviest = find_top_indices(weights[is_drawn], _MAX_HIGHLIGHTED_EDGES)
    nodes = np.append(neighbours, node)
    neighbours = neighbours[heaviest]
    carries_signal = None
    if signal is not None:
        incoming, outgoing = (arcs[row][is_drawn][heaviest] > 0 for arcs in (adjacency.incoming, adjacency.outgoing))
        own, others = signal[node], signal[neighbours]
        carries_signal = (np.minimum(own, others) > 0) & (outgoing & (own >= others) | incoming & (own < others))
    return Highlight(nodes, dims_others, node, neighbours, weights[is_drawn][heaviest], carries_signal)
