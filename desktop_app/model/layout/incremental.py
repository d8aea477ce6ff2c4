"""Incremental layout: positions for new nodes, with existing nodes fixed."""

from dataclasses import replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, take_or_fill
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.positions import Layout
from desktop_app.model.layout.spacing import GOLDEN_ANGLE

_MAX_HOPS = 3


def extend_layout(previous: Layout, network: Network, old_indices: IndexArray) -> FloatArray:
    """Return positions of shape (nodes, 2) for `network`, preserving those in `previous`.

    `old_indices` holds each node's index in `previous`, or -1 for a new node. A new node goes
    beside its highest-weight positioned neighbour; those not reached go in rows below the layout.
    """
    x, y = (take_or_fill(coordinates, old_indices, np.nan) for coordinates in previous.xy.T)
    positions = x + 1j * y
    adjacency = network.adjacency
    row_nodes = np.repeat(np.arange(network.size), adjacency.degree)
    for _ in range(_MAX_HOPS):
        is_new = np.isnan(positions)
        entries = np.flatnonzero(is_new[row_nodes] & ~is_new[adjacency.neighbours])
        entries = entries[np.argsort(-adjacency.incoming[entries], kind="stable")]
        nodes, heaviest = np.unique(row_nodes[entries], return_index=True)
        offsets = 0.7 * previous.spacing * np.exp(1j * GOLDEN_ANGLE * network.id_rank[nodes])
        positions[nodes] = positions[adjacency.neighbours[entries[heaviest]]] + offsets
    unpositioned = network.select_in_id_order(np.isnan(positions))
    left, _, right, bottom = previous.bounds
    rows, columns = np.divmod(np.arange(len(unpositioned)), int((right - left) / previous.spacing) + 1)
    positions[unpositioned] = complex(left, bottom) + previous.spacing * (columns + 1j * (rows + 2))
    return np.column_stack([positions.real, positions.imag]).astype(np.float32)


def complete_layout(network: Network, xy: FloatArray) -> Layout:
    """Return a layout of the finite rows of `xy`, with the other nodes added as by `extend_layout`."""
    is_known = np.isfinite(xy).all(axis=1)
    known = Layout.from_positions(xy[is_known])
    if is_known.all():
        return known
    # The reduced spacing keeps an added node nearer to its neighbour than to that neighbour's own nearest node.
    compact = replace(known, spacing=0.7 * known.spacing)
    return Layout(extend_layout(compact, network, np.where(is_known, np.cumsum(is_known) - 1, -1)), known.spacing)
