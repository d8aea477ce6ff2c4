"""The logistic function, and ridge logistic regression by Newton's method."""

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, FloatScalar

_MAX_ITERATIONS = 50
# In log-likelihood units. The step that predicts a smaller gain is the last, and leaves far less.
_CONVERGENCE_THRESHOLD = 0.05


def to_probability(log_odds: FloatArray) -> FloatArray:
    """Apply the logistic (sigmoid) function, with `log_odds` clipped to ±30."""
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


def to_log_odds(probability: FloatArray | FloatScalar) -> FloatArray:
    """Apply the logit function, with `probability` clipped away from 0 and 1."""
    probability = np.clip(probability, 1e-9, 1 - 1e-9)
    return np.log(probability / (1 - probability))


def fit_logistic_regression(design: FloatArray, outcomes: BoolArray, weights: FloatArray, penalty: float) -> FloatArray:
    """Return the coefficients that minimise the weighted log loss plus `penalty` / 2 times their squared norm.

    `design` has shape (terms, examples), and the products keep its precision. Its last row must be
    all ones: that coefficient is the intercept, which is not penalised.
    """
    penalties = np.append(np.full(len(design) - 1, penalty), 0)
    coefficients = np.zeros(len(design))
    coefficients[-1] = to_log_odds(np.average(outcomes, weights=weights))
    scaled_design = np.empty_like(design)

    def evaluate_loss(candidate: FloatArray) -> tuple[float, FloatArray]:
        log_odds = (candidate.astype(design.dtype) @ design).astype(float)
        losses = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - outcomes * log_odds
        return float((weights * losses).sum() + penalties @ candidate**2 / 2), to_probability(log_odds)

    loss, probabilities = evaluate_loss(coefficients)
    for _ in range(_MAX_ITERATIONS):
        gradient = design @ (weights * (probabilities - outcomes)).astype(design.dtype) + penalties * coefficients
        np.multiply(design, np.sqrt(weights * probabilities * (1 - probabilities)).astype(design.dtype), scaled_design)
        step = np.linalg.solve(scaled_design @ scaled_design.T + np.diag(penalties), gradient)
        while gradient @ step / 2 > _CONVERGENCE_THRESHOLD:
            new_loss, probabilities = evaluate_loss(coefficients - step)
            if new_loss < loss:
                break
            step /= 2
        else:
            return coefficients - step
        coefficients, loss = coefficients - step, new_loss
    return coefficients
