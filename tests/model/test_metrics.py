"""Classification and profit metrics, against scikit-learn and numerical integration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn import metrics as sklearn_metrics
from sklearn.calibration import calibration_curve

from desktop_app.model.core import metrics
from desktop_app.model.core.metrics import RankedCounts
from desktop_app.model.evaluate.profit import ProfitOptions, compute_expected_maximum_profit, compute_maximum_profit


def generate_predictions(class_count=2, seed=0, digits=1):
    rng = np.random.default_rng(seed)
    codes = rng.integers(class_count, size=500) * (rng.random(500) < 0.5)
    odds = np.exp(np.round(rng.normal(size=(500, class_count)) + np.eye(class_count)[codes], digits))
    return np.round(odds / odds.sum(axis=1, keepdims=True), 10), codes


@pytest.mark.parametrize("class_count", [2, 4])
def test_metrics_agree_with_scikit_learn(class_count):
    probabilities, codes = generate_predictions(class_count)
    scores = probabilities[:, 1] if class_count == 2 else probabilities
    expected = {
        metrics.compute_auc: sklearn_metrics.roc_auc_score(codes, scores, multi_class="ovr"),
        metrics.compute_accuracy: sklearn_metrics.accuracy_score(codes, probabilities.argmax(axis=1)),
        metrics.compute_brier_score: sklearn_metrics.brier_score_loss(codes, scores),
    }
    for metric, expected_value in expected.items():
        assert metric(probabilities, codes).value == pytest.approx(expected_value)


def test_curves_agree_with_scikit_learn():
    probabilities, codes = generate_predictions(digits=6)
    roc = sklearn_metrics.roc_curve(codes, probabilities[:, 1], drop_intermediate=False)[:2]
    assert_allclose(RankedCounts.from_scores(probabilities[:, 1], codes)[0].compute_roc(), roc)
    curve = calibration_curve(codes, probabilities[:, 1], n_bins=10, strategy="quantile")
    assert_allclose(metrics.compute_calibration_curve(probabilities[:, 1], codes), curve[::-1])


def test_auc_standard_error_matches_the_sampling_deviation():
    estimates = [metrics.compute_auc(*generate_predictions(seed=seed)) for seed in range(200)]
    standard_error = np.mean([np.sqrt((estimate.influence_values**2).sum()) for estimate in estimates])
    assert standard_error == pytest.approx(np.std([estimate.value for estimate in estimates]), rel=0.15)


def test_lift_interpolates_across_equal_scores():
    ranked, _ = RankedCounts.from_scores(np.array([9, 9, 9, 9, 1, 1, 1, 1.0]), np.array([0, 0, 1, 1, 0, 0, 0, 0]))
    assert_allclose(ranked.compute_lift(np.array([0.125, 0.5, 0.75])), [2, 2, 4 / 3])


@pytest.mark.parametrize("profit_options", [ProfitOptions(), ProfitOptions(clv=60.0, offer=15.0, contact=3.0)])
def test_profit_agrees_with_its_formula_and_numerical_integration(profit_options):
    probabilities, codes = generate_predictions()
    scores, clv = probabilities[:, 1], profit_options.clv
    contacted = scores >= np.append(np.unique(scores), np.inf)[:, None]
    true_positives, false_positives = contacted @ codes, contacted @ (1 - codes)
    delta, phi = profit_options.offer / clv, profit_options.contact / clv

    def compute_max_profit(gamma):
        return (clv * ((gamma * (1 - delta) - phi) * true_positives - (delta + phi) * false_positives) / 500).max()

    gammas = np.linspace(0, 1, 4001)
    emp = integrate.simpson([*map(compute_max_profit, gammas)] * stats.beta(6, 14).pdf(gammas), x=gammas)
    ranked, _ = RankedCounts.from_scores(scores, codes)
    assert compute_maximum_profit(ranked, profit_options) == pytest.approx(compute_max_profit(0.3))
    assert compute_expected_maximum_profit(ranked, profit_options) == pytest.approx(emp, rel=1e-5)
