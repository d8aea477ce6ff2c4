"""Collective inference, against textbook examples and exact solutions."""

import itertools
from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from desktop_app import api
from desktop_app.model.inference.collective import belief, relational, synchronous
from desktop_app.model.inference.collective.subgraph import InferenceSubgraph
from desktop_app.model.inference.methods import GRID_METHODS, STANDALONE_METHODS, run_to_completion
from desktop_app.model.inference.run import run_inference
from desktop_app.model.inference.tabular.features import compute_link_scores
from tests.support.networks import add_random_weights, build_observed_data, build_random_graph


def infer_probabilities(observed_data, method):
    return run_inference(observed_data, method).final_round.to_probabilities(observed_data)


def build_partial_labels(graph, class_count=2, labelled_share=0.5, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(len(graph)) % class_count
    return build_observed_data(graph, np.where(rng.random(len(graph)) < labelled_share, codes, -1), class_count)


def test_bank_example():
    table = api.infer(api.sample("bank"), method="wvrn+none", score_known=True)
    assert_allclose(table["p_churned"], [0.75, 1, 1, 0.6, 2 / 3, 2 / 3, 0.6, 0.5, 0, 0.5])


def test_two_unknowns_example():
    table = api.infer(api.sample("two-unknowns"), method="wvrn+relaxation")
    assert_allclose(table["p_blue"][5:7], [12 / 19, 10 / 19], atol=1e-7)


def test_probabilistic_neighbours_example():
    churn_probabilities, result = np.array([0.9, 0.2, 0.1, 0.4, 0.8]), np.empty(2)
    model = relational.fit_wvrn(build_observed_data(nx.star_graph(5), [-1] * 6))
    relational.classify_node(
        np.array([(1 - churn_probabilities).sum(), churn_probabilities.sum()]), result, *model.kernel_arguments
    )
    assert result[1] == pytest.approx(0.48)


@pytest.mark.parametrize("use_weights", [False, True])
@pytest.mark.parametrize("procedure", ["relaxation", "annealed", "spreading"])
def test_relaxation_solves_its_linear_system(procedure, use_weights):
    graph = add_random_weights(nx.connected_watts_strogatz_graph(600, 6, 0.3, seed=1), 1)
    observed_data = replace(build_partial_labels(graph, 3), use_weights=use_weights)
    adjacency = nx.to_numpy_array(graph, range(600), weight="weight" if use_weights else None)
    is_unlabelled = ~observed_data.labels.is_known
    laplacian = (np.diag(adjacency.sum(axis=1)) - adjacency)[np.ix_(is_unlabelled, is_unlabelled)]
    expected = np.linalg.solve(laplacian, adjacency[is_unlabelled] @ observed_data.one_hot)
    assert_allclose(infer_probabilities(observed_data, f"wvrn+{procedure}")[is_unlabelled], expected, atol=1e-5)


def test_relational_classifiers_match_their_definitions():
    graph = nx.connected_watts_strogatz_graph(90, 8, 0.4, seed=2)
    observed_data = build_partial_labels(graph, 3, 0.7)
    adjacency, is_labelled = nx.to_numpy_array(graph, range(90)), observed_data.labels.is_known
    one_hot, codes = observed_data.one_hot, observed_data.labels.codes[is_labelled]
    counts = adjacency @ one_hot
    shares = counts / counts.sum(axis=1, keepdims=True)
    class_vectors = np.array([shares[is_labelled][codes == code].mean(axis=0) for code in range(3)])
    smoothed_counts = one_hot.T @ counts + 1
    likelihoods = smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True)
    expected = {
        "wvrn": counts,
        "spa": adjacency / adjacency.sum(axis=0) @ one_hot,
        "cdrn": counts @ class_vectors.T / np.linalg.norm(class_vectors, axis=1),
        "nbc": one_hot.sum(axis=0) * np.prod(likelihoods ** counts[:, None], axis=2),
        "nlb": LogisticRegression().fit(shares[is_labelled], codes).predict_proba(shares),
    }
    for name, scores in expected.items():
        scores = (scores / scores.sum(axis=1, keepdims=True))[~is_labelled]
        assert_allclose(infer_probabilities(observed_data, f"{name}+none")[~is_labelled], scores, err_msg=name)


@pytest.mark.parametrize("seed", range(4))
def test_belief_equals_enumeration_on_trees(seed):
    tree = nx.random_labeled_tree(9, seed=seed)
    observed_data = build_observed_data(tree, [0, 1, 2, 0, -1, -1, -1, -1, -1], 3)
    psi = np.random.default_rng(seed).uniform(0.1, 2, (3, 3))
    psi, prior, marginals = psi + psi.T, observed_data.labels.class_priors, np.zeros((9, 3))
    for assignment in itertools.product(range(3), repeat=5):
        codes = np.array([0, 1, 2, 0, *assignment])
        probability = prior[codes].prod() * np.prod(
            [psi[codes[source], codes[target]] for source, target in tree.edges]
        )
        marginals[range(9), codes] += probability
    actual = run_to_completion(belief.run_belief_propagation(observed_data, psi)).to_probabilities(observed_data)
    assert_allclose(actual, marginals / marginals.sum(axis=1, keepdims=True), atol=1e-6)


def test_gibbs_agrees_with_the_stationary_distribution():
    graph = nx.Graph([(0, 1), (1, 2), (0, 3), (0, 4), (1, 5), (2, 5), (2, 3)])
    known_codes, states = [1, 1, 0], list(itertools.product([0, 1], repeat=3))
    sweep = np.eye(8)
    for node in range(3):
        transition = np.zeros((8, 8))
        for state_index, state in enumerate(states):
            churn_share = np.mean([[*state, *known_codes][neighbour] for neighbour in graph[node]])
            for code, probability in enumerate([1 - churn_share, churn_share]):
                transition[state_index, states.index((*state[:node], code, *state[node + 1 :]))] = probability
        sweep = sweep @ transition
    expected = np.linalg.matrix_power(sweep, 500)[0] @ np.array(states)
    actual = infer_probabilities(build_observed_data(graph, [-1, -1, -1, *known_codes]), "wvrn+gibbs")
    assert_allclose(actual[:3, 1], expected, atol=0.025)


def test_labels_propagate_one_hop_per_round_and_non_convergence_is_reported():
    observed_data = build_observed_data(nx.path_graph(200), [0, *[-1] * 198, 1])
    rounds = synchronous.run_spreading(
        InferenceSubgraph.from_observed(observed_data, False), relational.fit_wvrn(observed_data)
    )
    reached_counts = [inference_round.estimate.any(axis=1).sum() for inference_round in itertools.islice(rounds, 4)]
    assert reached_counts == [0, 2, 4, 6]
    assert "Did not converge" in run_inference(observed_data, "wvrn+relaxation").convergence_summary


@pytest.mark.parametrize(
    ("method", "min_accuracy", "max_accuracy"), [("wvrn+relaxation", 0, 0.4), ("belief", 0.8, 1), ("auto", 0.8, 1)]
)
def test_accuracy_under_heterophily(method, min_accuracy, max_accuracy):
    project = api.sample("opposites")
    is_correct = api.infer(project, method=method)["predicted"] == project.labels.to_text()
    assert min_accuracy <= is_correct.gather(project.hidden_nodes).mean() <= max_accuracy


@cache
def build_case(name):
    if name == "hub":
        return build_partial_labels(nx.star_graph(100_000), labelled_share=0.995, seed=3).hide_labels(np.array([0]))
    graph = build_random_graph(120, 260, 0, directed=name == "directed")
    return {
        "no labels": build_partial_labels(graph, labelled_share=0),
        "one class": build_partial_labels(graph, 1),
        "one of two classes": build_observed_data(graph, [1] * 40 + [-1] * 80),
        "all labelled": build_partial_labels(graph, labelled_share=1),
        "no edges": build_partial_labels(nx.empty_graph(80)),
    }.get(name) or build_partial_labels(graph, 3).hide_labels(np.array([119]))


CASES = ["plain", "directed", "no labels", "one class", "one of two classes", "all labelled", "no edges", "hub"]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("method", [*STANDALONE_METHODS, *GRID_METHODS])
def test_probabilities_satisfy_the_method_contract(method, name):
    observed_data = build_case(name)
    result, labels = infer_probabilities(observed_data, method), observed_data.labels
    assert (result >= 0).all()
    assert_allclose(result.sum(axis=1), 1)
    assert_array_equal(result[labels.is_known], observed_data.one_hot[labels.is_known])
    isolated_rows = result[(observed_data.network.adjacency.degree == 0) & ~labels.is_known]
    # The shares that `auto` estimates for unreached nodes are tested in test_unreached_shares.py.
    assert (isolated_rows == (isolated_rows[:1] if method == "auto" else labels.class_priors)).all()
    if name == "one of two classes":
        assert_allclose(result[:, 1], 1)
    if name == "plain":
        assert_array_equal(result, infer_probabilities(replace(observed_data), method))


def test_poisson_learning_solves_its_linear_system():
    graph = nx.connected_caveman_graph(3, 8)
    codes = np.full(24, -1)
    codes[[2, 10, 18]] = range(3)
    observed_data = build_observed_data(graph, codes, 3)
    sources = np.where(codes[:, None] >= 0, observed_data.one_hot - 1 / 3, 0)
    expected = np.linalg.pinv(nx.laplacian_matrix(graph, range(24)).toarray()) @ sources
    assert_array_equal(infer_probabilities(observed_data, "poisson").argmax(axis=1), expected.argmax(axis=1))


def test_link_scores_classify_nodes_without_labelled_neighbours():
    rng = np.random.default_rng(0)
    graph = nx.empty_graph(340)
    graph.add_edges_from((node, 300 + 2 * rng.integers(20) + node % 2) for node in [*range(300)] * 2)
    observed_data = build_observed_data(graph, [*np.arange(200) % 2, *[-1] * 140])
    assert_array_equal(compute_link_scores(observed_data)[200:300].argmax(axis=1), np.arange(100) % 2)
    assert "(LINK)" in run_inference(observed_data, "auto").convergence_summary


@pytest.mark.parametrize(("cross_class_edge_count", "is_homophilous"), [(0, True), (1, True), (30, False)])
def test_belief_needs_more_than_one_edge_to_infer_heterophily(cross_class_edge_count, is_homophilous):
    graph = nx.empty_graph(60)
    graph.add_edges_from((2 * pair, 2 * pair + 1) for pair in range(cross_class_edge_count))
    psi = belief.estimate_psi(build_observed_data(graph, [0, 1] * 30, 2))
    assert (psi[0, 0] > psi[0, 1]) == is_homophilous
