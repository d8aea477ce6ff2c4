"""Poisson learning (Calder et al. 2020), for very low label rates.

Relaxation labelling clamps labelled nodes, so distant nodes all converge to nearly the same mean.
Here labelled nodes are sources and sinks, whose influence does not decay with distance.
"""

from collections.abc import Iterator

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.graph.connectivity import find_components
from desktop_app.model.inference.collective.subgraph import MAX_ROUNDS, InferenceRound, find_unlabelled_nodes
from desktop_app.model.inference.observed_data import ObservedData

_CONVERGENCE_THRESHOLD = 2e-3
_INVERSE_TEMPERATURE = 2.0


def run_poisson_learning(observed: ObservedData) -> Iterator[InferenceRound]:
    """Yield rounds of u ← ½u + ½(B + A·u) / degree, where B is each known label minus the prior."""
    nodes = find_unlabelled_nodes(observed)
    labels = observed.labels
    sources = np.where(labels.is_known[:, None], observed.one_hot - labels.class_priors, 0)
    degree = observed.sum_over_neighbours(np.ones(observed.network.size))[:, None]
    component_ids = find_components(observed.network)[nodes]
    scores = divide_or_default(sources, degree) / 2
    estimate: FloatArray = scores[nodes]
    yield InferenceRound(nodes, estimate, np.nan, has_converged=False)
    for _ in range(MAX_ROUNDS):
        scores = (scores + divide_or_default(sources + observed.sum_over_neighbours(scores), degree)) / 2
        previous = estimate
        estimate = _to_probabilities(scores[nodes], component_ids, labels.class_priors)
        change = float(np.abs(estimate - previous).max(initial=0))
        yield InferenceRound(nodes, estimate, change, change < _CONVERGENCE_THRESHOLD)
        if change < _CONVERGENCE_THRESHOLD:
            return


def _to_probabilities(scores: FloatArray, component_ids: IndexArray, prior: FloatArray) -> FloatArray:
    """Convert `scores` to probabilities by a softmax weighted by `prior`; zero rows stay zero.

    Scores have no natural scale, so they are divided by their component's mean magnitude.
    """
    magnitudes = np.abs(scores).max(axis=1, initial=0)
    mean_magnitudes = divide_or_default(np.bincount(component_ids, magnitudes), np.bincount(component_ids))
    exponents = _INVERSE_TEMPERATURE * divide_or_default(scores, mean_magnitudes[component_ids, None])
    odds = prior * np.exp(np.maximum(exponents - exponents.max(axis=1, keepdims=True), -50))
    return np.where(magnitudes[:, None] > 0, odds / odds.sum(axis=1, keepdims=True), 0)
