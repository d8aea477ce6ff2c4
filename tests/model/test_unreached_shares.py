"""The class shares that `auto` gives to nodes in components without a label."""

import networkx as nx
import numpy as np
from numpy.testing import assert_allclose

from desktop_app.model.inference.run import run_inference
from desktop_app.model.inference.unreached_shares import estimate_unreached_shares
from tests.support.networks import build_observed_data


def test_shares_follow_the_class_sizes_if_labels_are_a_quota():
    class_sizes = np.array([100, 200, 600])
    graph = nx.stochastic_block_model(class_sizes.tolist(), (np.diag(8 / class_sizes) + 0.0005).tolist(), seed=0)
    graph.add_node(len(graph))
    codes = np.full(len(graph), -1)
    for code, start in enumerate(class_sizes.cumsum() - class_sizes):
        codes[start : start + 20] = code
    result = run_inference(build_observed_data(graph, codes, 3), "auto")
    assert_allclose(result.final_round.to_probabilities(result.observed)[-1], class_sizes / 900, atol=0.08)
    assert result.predict_labels(1).codes[-1] == -1


def estimate_isolated_share(isolated_churn_rate):
    """Return the estimated share of class 1 among 2,000 isolated nodes; it is 0.2 in a path of 8,000 others."""
    graph = nx.disjoint_union(nx.path_graph(8_000), nx.empty_graph(2_000))
    rng = np.random.default_rng(0)
    is_isolated = np.arange(len(graph)) >= 8_000
    codes = (rng.random(len(graph)) < np.where(is_isolated, isolated_churn_rate, 0.2)).astype(int)
    is_known = rng.random(len(graph)) < 0.5
    estimate = np.outer(~is_isolated[~is_known], [0.8, 0.2])
    return estimate_unreached_shares(build_observed_data(graph, np.where(is_known, codes, -1)), estimate)[1]


def test_shares_follow_the_labels_of_other_small_components():
    assert_allclose(estimate_isolated_share(0.6), 0.6, atol=0.07)


def test_shares_are_the_prior_if_small_components_are_typical():
    assert_allclose(estimate_isolated_share(0.2), 0.2, atol=0.03)
