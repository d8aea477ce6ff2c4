"""A logarithmic opinion pool: log P(class) ∝ bias + Σ weight·log score, fitted to out-of-fold scores."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default

_SCALE_PENALTY = 1.0
_WEIGHT_PENALTY = 100.0
_BIAS_PENALTY = 5.0
_MAX_CALIBRATION_ROWS = 2_000
_MIN_DEVIATION = 1e-4


def apply_softmax(scores: FloatArray) -> FloatArray:
    """Return the softmax along the last axis of `scores`."""
    exponentials = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def fit_opinion_pool(
    log_scores: FloatArray, codes: IndexArray, prior: FloatArray, preferences: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return non-negative method weights, and class biases that include the log of `prior`.

    `log_scores` has shape (methods, rows, classes), with rows in random order. Each method is first
    calibrated alone by temperature scaling, so that its overconfidence or underconfidence does not
    set its influence. Few rows cannot distinguish similar methods, so the weights are then shrunk
    towards softmax(`preferences` − loss / √rows); √rows is the scale of the noise in a summed log loss.
    """
    log_prior = np.log(np.maximum(prior, 1e-300))
    calibration_codes = codes[:_MAX_CALIBRATION_ROWS]
    calibration_scores = log_scores[:, :_MAX_CALIBRATION_ROWS]
    # Standardise each method, so that the penalty on its scale is the same for all.
    deviations = np.sqrt(calibration_scores.var(axis=2).mean(axis=1))
    scales = divide_or_default(deviations > _MIN_DEVIATION, deviations)
    calibrations = [
        _minimise_log_loss(scale * scores[None], calibration_codes, log_prior, np.ones(1), True)
        for scale, scores in zip(scales, calibration_scores, strict=True)
    ]
    # Rows beyond the calibration rows may support a method that those reject.
    min_scale = 0.1 if len(codes) > len(calibration_codes) else 0
    scales *= [max(parameters[0], min_scale) for parameters, _ in calibrations]
    losses = np.array([loss for _, loss in calibrations])
    initial_weights = apply_softmax(preferences - losses / np.sqrt(len(calibration_codes)))
    parameters, _ = _minimise_log_loss(scales[:, None, None] * log_scores, codes, log_prior, initial_weights, False)
    return scales * parameters[: len(scales)], log_prior + parameters[len(scales) :]


def _minimise_log_loss(
    log_scores: FloatArray, codes: IndexArray, log_prior: FloatArray, initial_weights: FloatArray, is_calibration: bool
) -> tuple[FloatArray, float]:
    """Return the method weights followed by the class biases, and their summed, penalised log loss.

    An L2 penalty shrinks the weights to `initial_weights`. If `is_calibration`, it is weak and the biases are 0.
    """
    from scipy.optimize import minimize

    method_count, row_count, class_count = log_scores.shape
    one_hot = np.eye(class_count)[codes]
    initial = np.concatenate([initial_weights, np.zeros(class_count)])
    weight_penalty = _SCALE_PENALTY if is_calibration else _WEIGHT_PENALTY
    penalties = np.repeat([weight_penalty, _BIAS_PENALTY], [method_count, class_count])

    def compute_loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        probabilities = apply_softmax(
            np.tensordot(parameters[:method_count], log_scores, 1) + log_prior + parameters[method_count:]
        )
        residuals = probabilities - one_hot
        gradient = np.concatenate([np.tensordot(log_scores, residuals, 2), residuals.sum(axis=0)])
        log_loss = -np.log(probabilities[np.arange(row_count), codes] + 1e-300).sum()
        offset = parameters - initial
        return (log_loss + penalties @ offset**2 / 2) / row_count, (gradient + penalties * offset) / row_count

    bounds = [(0, None)] * method_count + [(0, 0) if is_calibration else (None, None)] * class_count
    optimum = minimize(compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", bounds=bounds)
    return optimum.x, optimum.fun * row_count
