"""Marker sizes of nodes, and the minimum spacing that the layout derives from them."""

import numpy as np

from desktop_app.model.core.arrays import Array, FloatArray, freeze_array, memoise_weakly
from desktop_app.model.graph.network import Network

MIN_NODES_FOR_SIZING = 40
MIN_NODE_SIZE = 0.5
MAX_NODE_SIZE = 3.6


def compute_node_sizes(values: Array) -> FloatArray:
    """Return relative radii with areas proportional to `values`, and at least MIN_NODE_SIZE.

    The mean value has radius 1, unless the largest radius would then exceed MAX_NODE_SIZE.
    """
    values = np.maximum(np.nan_to_num(values), 0)
    if not values.any():
        return freeze_array(np.ones(len(values), np.float32))
    unit_value = max(values.mean(), values.max() / MAX_NODE_SIZE**2)
    return freeze_array(np.maximum(np.sqrt(values / unit_value), MIN_NODE_SIZE).astype(np.float32))


@memoise_weakly
def compute_degree_sizes(network: Network) -> FloatArray:
    """Return radii by degree; uniform in a small network, so that numbers fit inside the markers."""
    degree = network.adjacency.degree
    return compute_node_sizes(degree if network.size >= MIN_NODES_FOR_SIZING else np.ones(len(degree)))


def compute_min_spacing(network: Network) -> FloatArray:
    """Return each node's minimum spacing: two nodes must be at least the mean of their values apart."""
    return 0.25 + 0.75 * compute_degree_sizes(network)
