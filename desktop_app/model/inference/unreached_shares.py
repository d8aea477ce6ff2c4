"""The class shares among the nodes that no label reaches: those of components without a label."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.graph.connectivity import find_components
from desktop_app.model.inference.observed_data import ObservedData

_PSEUDOCOUNT = 2.0


def estimate_unreached_shares(observed: ObservedData, estimate: FloatArray) -> FloatArray:
    """Return shares proportional to each class's estimated size times its relative rate of being unreached.

    `estimate` has the class probabilities of the unlabelled nodes, with zero rows for unreached ones. Class
    sizes are taken from it, because labels may be sampled by quota. The rates follow Good and Turing: a node
    with the only label of its component would be unreached without that label. `observed` must have a label.
    """
    labelled_nodes = np.flatnonzero(observed.labels.is_known)
    one_hot = observed.one_hot[labelled_nodes]
    component_ids = find_components(observed.network)[labelled_nodes]
    is_singleton = np.bincount(component_ids)[component_ids] == 1
    label_counts = one_hot.sum(axis=0)
    expected_singletons = label_counts * is_singleton.mean()
    relative_rates = (one_hot[is_singleton].sum(axis=0) + _PSEUDOCOUNT) / (expected_singletons + _PSEUDOCOUNT)
    shares = (estimate.sum(axis=0) + label_counts) * relative_rates
    return shares / shares.sum()
