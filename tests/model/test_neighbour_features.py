"""Inference from node columns: neighbour means, truncated SVD, SGC and the opinion pool."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from desktop_app.model.inference.methods import METHODS, run_to_completion
from desktop_app.model.inference.opinion_pool import apply_softmax, fit_opinion_pool
from desktop_app.model.inference.tabular.column_encoding import fit_column_encoder
from desktop_app.model.inference.tabular.column_screening import find_safe_sparse_columns
from desktop_app.model.inference.tabular.features import compute_all_features
from desktop_app.model.inference.tabular.provenance import describe_feature, find_contributing_nodes
from desktop_app.model.inference.tabular.sgc import smooth_features
from desktop_app.model.labels import Labels
from tests.support.networks import build_observed_data

NODE_COUNT = 800
GRAPH = nx.gnm_random_graph(NODE_COUNT, 2_400, seed=1)
ADJACENCY = nx.to_numpy_array(GRAPH)
IS_HIDDEN = np.arange(NODE_COUNT) % 2 == 1


def build_data(columns, codes, graph=GRAPH):
    return replace(build_observed_data(graph, np.where(IS_HIDDEN, -1, codes)), columns=columns)


def compute_hidden_auc(method, training, codes, test=None):
    test = test or training
    probabilities = run_to_completion(METHODS[method].fit(training)(test)).to_probabilities(test)
    return roc_auc_score(codes[IS_HIDDEN], probabilities[IS_HIDDEN, 1])


def generate_words(topics, random_seed=0):
    """Return 200 word indicators, of which each of the two `topics` favours one half."""
    rates = np.where(np.arange(200) % 2 == topics[:, None], 0.15, 0.03)
    return pl.DataFrame((np.random.default_rng(random_seed).random(rates.shape) < rates).astype(np.int8))


def test_means_match_their_definition_and_their_highlighted_nodes():
    ages = [None if node % 5 == 0 else float(node % 60) for node in GRAPH]
    plans = ["gold" if node % 3 else "basic" for node in GRAPH]
    observed = build_data(pl.DataFrame({"age": ages, "plan": plans}), np.arange(NODE_COUNT) // 2 % 2)
    table = compute_all_features(observed).table
    for node in range(40):
        one_hop = list(GRAPH[node])
        two_hop = [end for neighbour in one_hop for end in GRAPH[neighbour] if end != node]
        for prefix, endpoints in [("mean", one_hop), ("mean2", two_hop)]:
            sources = [end for end in endpoints if ages[end] is not None]
            expected = np.mean([ages[end] for end in sources]) if sources else np.nan
            assert_allclose(table[f"{prefix}_age"][node], expected, rtol=1e-6)
            assert set(find_contributing_nodes(observed, f"{prefix}_age", node)) == set(sources)
        if one_hop:
            assert table["mean_plan=gold"][node] == pytest.approx(np.mean([plans[end] == "gold" for end in one_hop]))
    assert describe_feature(observed, "mean_plan=gold") == "the share with plan “gold” among the neighbours"


def test_sgc_smoothing_matches_the_dense_formula():
    features = np.random.default_rng(0).normal(size=(NODE_COUNT, 3))
    with_loops = ADJACENCY + np.eye(NODE_COUNT)
    normalised = with_loops / np.sqrt(np.outer(with_loops.sum(axis=1), with_loops.sum(axis=1)))
    expected = normalised @ normalised @ features
    actual = smooth_features(build_data(pl.DataFrame(), np.arange(NODE_COUNT) // 2 % 2), features)
    assert_allclose(actual, expected / np.sqrt((expected**2).sum(axis=1).mean()), atol=1e-5)


@pytest.mark.parametrize("is_wide", [False, True])
def test_label_that_depends_only_on_neighbour_columns_is_learned(is_wide):
    topics = np.random.default_rng(0).integers(2, size=NODE_COUNT)
    codes = (ADJACENCY @ (topics - 0.5) > 0).astype(int)
    observed = build_data(generate_words(topics, 1) if is_wide else pl.DataFrame({"topic": topics}), codes)
    assert compute_hidden_auc("auto", observed, codes) > 0.9
    assert compute_hidden_auc("no-network", observed, codes) < 0.6


@pytest.mark.parametrize("method", ["auto", "flat", "flat-trees", "no-network"])
def test_shuffled_labels_score_one_half(method):
    rng = np.random.default_rng(2)
    topics = rng.integers(2, size=NODE_COUNT)
    codes = rng.permutation(topics)
    assert compute_hidden_auc(method, build_data(generate_words(topics), codes), codes) == pytest.approx(0.5, abs=0.08)


def test_row_of_a_wide_table_is_independent_of_its_label():
    codes = np.random.default_rng(3).integers(2, size=NODE_COUNT)
    words = generate_words(codes)
    flipped_codes = np.where(np.arange(NODE_COUNT) == 0, 1 - codes, codes)
    rows = [compute_all_features(build_data(words, labels)).table[0] for labels in (codes, flipped_codes)]
    assert rows[0].equals(rows[1])


def test_one_informative_column_survives_in_a_wide_table():
    values = np.random.default_rng(4).normal(size=(NODE_COUNT, 300))
    codes = (values[:, -1] > 0).astype(int)
    assert compute_hidden_auc("auto", build_data(pl.DataFrame(values), codes), codes) > 0.93


def test_another_network_is_encoded_with_the_training_basis():
    rng = np.random.default_rng(5)
    training_codes, test_codes = rng.integers(2, size=(2, NODE_COUNT))
    training = build_data(generate_words(training_codes, 1), training_codes)
    test = build_data(generate_words(test_codes, 2), test_codes)
    assert test.align_columns(training).reference_columns is training.columns
    assert compute_hidden_auc("flat", training, test_codes, test) > 0.95


@pytest.mark.parametrize("repeat_count", [1, 20])
def test_degenerate_columns_give_valid_probabilities(repeat_count):
    extremes = np.resize([np.inf, 1e300, -1e300, np.nan, 0], NODE_COUNT)
    columns = pl.DataFrame({"extreme": extremes}).with_columns(
        constant=1, empty=pl.lit(None, pl.Float64), flag=pl.col("extreme") > 0, text=pl.lit(None, pl.String)
    )
    columns = pl.DataFrame([column.alias(f"{column.name}{k}") for k in range(repeat_count) for column in columns])
    assert fit_column_encoder(columns).is_wide == (repeat_count > 1)
    codes = np.arange(NODE_COUNT) // 2 % 2
    assert 0 <= compute_hidden_auc("auto", build_data(columns, codes, nx.empty_graph(NODE_COUNT)), codes) <= 1


def test_sparse_screen_clears_no_leaking_column():
    rng = np.random.default_rng(6)
    has_churned = rng.random(2_000) < 0.2
    table = pl.DataFrame(
        {
            "word": rng.random(2_000) < 0.05,
            "copy": has_churned,
            "marker": has_churned & (rng.random(2_000) < 0.3),
            "constant": np.zeros(2_000),
        }
    ).cast(pl.Int8)
    assert find_safe_sparse_columns(table, Labels.from_churn_flags(has_churned)) == {"word"}


def test_pool_is_invariant_to_the_confidence_of_a_method():
    rng = np.random.default_rng(7)
    codes = rng.integers(3, size=120)
    log_scores = np.eye(3)[codes] * np.array([2, 0.5])[:, None, None] + rng.normal(size=(2, 120, 3))

    def compute_pooled(scores):
        weights, bias = fit_opinion_pool(scores, codes, np.full(3, 1 / 3), np.zeros(2))
        return apply_softmax(np.tensordot(weights, scores, 1) + bias)

    assert_allclose(
        compute_pooled(log_scores * np.array([0.05, 3])[:, None, None]), compute_pooled(log_scores), atol=1e-4
    )


def test_unreachable_node_has_no_propagated_scores():
    graph = nx.disjoint_union(nx.path_graph(6), nx.empty_graph(1))
    table = compute_all_features(build_observed_data(graph, [0, 1, 0, 1, 0, 1, 1])).table
    assert table["relaxation_c1", "belief_c1"][6].select(pl.all().is_nan()).row(0) == (True, True)


def test_many_labels_override_the_preference_for_sgc():
    rng = np.random.default_rng(8)
    values = rng.normal(size=NODE_COUNT)
    codes = (values + 1.5 * rng.normal(size=NODE_COUNT) > 0).astype(int)
    observed = build_data(pl.DataFrame({"value": values}), codes)
    heaviest_method = run_to_completion(METHODS["auto"].fit(observed)(observed)).note.split(";")[0]
    assert heaviest_method.endswith("on features")
