"""Detection of two-mode (affiliation) networks, whose edges join two different kinds of node."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, IndexArray, divide_or_default, freeze_array, memoise_weakly
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.connectivity import find_components, is_tree_like
from desktop_app.model.graph.network import Network

_MODE_COLUMN_NAMES = ("mode", "bipartite", "type", "kind")
_MAX_LATTICE_DEGREE = 6


@memoise_weakly
def find_modes(network: Network) -> BoolArray | None:
    """Return a mask of the nodes of the second mode, or None unless `network` is two-mode.

    The column `network.roles.mode` gives the modes, or else one with any of `_MODE_COLUMN_NAMES` and two values that
    every edge joins; the greater value is the second mode. Otherwise the network must be bipartite without
    being tree-like, regular or of a lattice's low degree, and the second mode is that of the higher
    mean degree (the events, not those who attend), or the targets if all arcs point one way.
    """
    mode_column = network.roles.mode
    if mode_column is None or not len(network.edges):
        return None
    if mode_column in network.columns:
        modes = _read_declared_modes(network, network.columns[mode_column])
    elif (modes := _read_mode_column(network)) is None:
        modes = _infer_modes(network)
    return None if modes is None else freeze_array(modes)


def _read_declared_modes(network: Network, column: pl.Series) -> BoolArray | None:
    """Return the modes in `column` if it has two values. A node without one is opposite most of its neighbours."""
    values = column.cast(pl.String)
    if values.drop_nulls().n_unique() != 2:
        return None
    signs = (2 * (values == values.max()).cast(pl.Int8) - 1).fill_null(0).to_numpy()
    sources, targets = network.edges.sources, network.edges.targets
    votes = np.bincount(sources, signs[targets], network.size) + np.bincount(targets, signs[sources], network.size)
    return np.where(signs == 0, -votes, signs) > 0


def _read_mode_column(network: Network) -> BoolArray | None:
    for column in network.columns:
        if column.name.casefold() in _MODE_COLUMN_NAMES and not column.dtype.is_nested() and not column.has_nulls():
            values = column.cast(pl.String)
            modes = (values == values.max()).to_numpy()
            if values.n_unique() == 2 and (modes[network.edges.sources] != modes[network.edges.targets]).all():
                return modes
    return None


def _infer_modes(network: Network) -> BoolArray | None:
    adjacency, edges = network.adjacency, network.edges
    degree = adjacency.degree
    if degree.max() <= _MAX_LATTICE_DEGREE or degree.max() == degree[degree > 0].min():
        return None
    colours = np.full(network.size, -1, np.int8)
    if not _colour_bipartite(*adjacency.unsigned_indices, network.id_order, colours) or is_tree_like(network):
        return None
    if not edges.is_symmetric:
        sources, targets, _ = edges.to_arcs()
        is_target = np.bincount(targets, minlength=network.size) > 0
        if not is_target[sources].any():
            return is_target
    # Both sides of a component have the same sum of degrees, so the smaller has the higher mean.
    component = find_components(network)
    second_fraction = divide_or_default(np.bincount(component, colours), np.bincount(component))
    return np.asarray((colours == 1) ^ (second_fraction > 0.5)[component])


@kernel
def _colour_bipartite(indptr: IndexArray, neighbours: IndexArray, roots: IndexArray, colours: IndexArray) -> bool:
    """Write a 2-colouring to `colours`, which must be filled with -1; return False at the first odd cycle.

    The first of `roots` in each component has colour 0.
    """
    queue = np.empty(len(colours), np.uint32)
    for root in roots:
        if colours[root] >= 0:
            continue
        colours[root] = 0
        queue[0] = root
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for neighbour in neighbours[indptr[node] : indptr[node + 1]]:
                if colours[neighbour] == colours[node]:
                    return False
                if colours[neighbour] < 0:
                    colours[neighbour] = 1 - colours[node]
                    queue[tail] = neighbour
                    tail += 1
    return True
