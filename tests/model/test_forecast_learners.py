"""The forecast's learners and neighbour sums, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from desktop_app.model.core import kernel, parallel
from desktop_app.model.core.progress import Cancelled, observe_progress
from desktop_app.model.forecast.boosted_trees import fit_boosted_trees
from desktop_app.model.forecast.logistic import fit_logistic_regression, to_probability
from desktop_app.model.forecast.temporal_adjacency import TemporalAdjacency
from desktop_app.model.inference.tabular.estimators import create_logistic_regression


def generate_examples(example_count, random_seed):
    """Return features of shape (10, examples), and outcomes that depend on a peak and an interaction."""
    rng = np.random.default_rng(random_seed)
    features = rng.normal(size=(10, example_count)).astype(np.float32)
    log_odds = -3 + 2 * (np.abs(features[0]) < 0.5) + 1.5 * ((features[1] > 0) & (features[2] > 0)) + features[3] / 2
    return features, rng.random(example_count) < to_probability(log_odds)


@pytest.mark.parametrize("is_separable", [False, True])
def test_logistic_regression_matches_scikit_learn(is_separable):
    features, outcomes = generate_examples(3_000, 0)
    if is_separable:
        outcomes = features[0] > 2
    weights = np.linspace(0.2, 1, len(outcomes))
    design = np.vstack([features, np.ones(len(outcomes), np.float32)])
    reference = create_logistic_regression(5, solver="newton-cholesky", tol=1e-10)
    reference.fit(features.T.astype(float), outcomes, weights)
    assert fit_logistic_regression(design, outcomes, weights, 5) == pytest.approx(
        [*reference.coef_[0], *reference.intercept_], abs=0.01
    )


@pytest.mark.parametrize("example_count", [2_000, 20_000], ids=["all examples", "sampled negatives"])
def test_boosted_trees_predict_as_well_as_scikit_learn(example_count):
    features, outcomes = generate_examples(example_count, 1)
    test_features, test_outcomes = generate_examples(20_000, 2)

    def compute_test_loss(training_outcomes):
        trees = fit_boosted_trees(features, training_outcomes, np.ones(example_count), np.zeros(example_count, int), 0)
        return log_loss(test_outcomes, to_probability(trees.predict_scores(test_features) + trees.period_intercepts[0]))

    reference = HistGradientBoostingClassifier(
        max_iter=60, learning_rate=0.08, max_depth=3, l2_regularization=10, max_features=0.3, early_stopping=False,
        random_state=0,
    ).fit(features.T, outcomes)  # fmt: skip
    assert compute_test_loss(outcomes) < log_loss(test_outcomes, reference.predict_proba(test_features.T)) + 0.005
    prior_loss = log_loss(test_outcomes, np.full(len(test_outcomes), test_outcomes.mean()))
    assert compute_test_loss(np.random.default_rng(3).permutation(outcomes)) > prior_loss - 0.005


def test_period_intercepts_recover_the_period_rates():
    period_indices = np.arange(8_000) % 2
    outcomes = np.random.default_rng(0).random(8_000) < np.array([0.1, 0.4])[period_indices]
    features = np.zeros((3, 8_000), np.float32)
    trees = fit_boosted_trees(features, outcomes, np.ones(8_000), period_indices, 0)
    assert to_probability(trees.predict_scores(features)[0] + trees.period_intercepts) == pytest.approx(
        [outcomes[period_indices == index].mean() for index in (0, 1)], abs=0.01
    )


def test_neighbour_sums_match_a_sparse_product():
    rng = np.random.default_rng(0)
    structure = sparse.random_array((50, 50), density=0.05, format="csr", rng=rng)
    first_ticks = rng.integers(10, size=structure.nnz, dtype=np.int32)
    adjacency = TemporalAdjacency(structure.indptr, structure.indices, first_ticks)
    matrix = sparse.csr_array((first_ticks >= 4, structure.indices, structure.indptr), (50, 50), float)
    pairs, nodes = rng.random((50, 2), np.float32), np.arange(0, 50, 3)
    sums = matrix @ pairs
    assert pytest.approx(sums[nodes], abs=1e-5) == adjacency.sum_neighbours(4, nodes, pairs).T
    means, totals = adjacency.diffuse_pairs(4, pairs)
    assert means == pytest.approx(sums / np.maximum(matrix.sum(axis=1), 1)[:, None], abs=1e-5)
    assert totals == pytest.approx(sums.sum(axis=0), abs=1e-3)


@pytest.mark.parametrize("core_count", [1, kernel.CORE_COUNT])
def test_map_in_threads_keeps_the_order_and_can_be_cancelled(core_count, monkeypatch):
    monkeypatch.setattr(parallel, "CORE_COUNT", core_count)
    assert parallel.map_in_threads(str, range(20)) == list(map(str, range(20)))

    def cancel_job(fraction, description):
        raise Cancelled

    with observe_progress(cancel_job), pytest.raises(Cancelled):
        parallel.map_in_threads(str, range(20))
