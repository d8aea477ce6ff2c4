"""The `auto` method: stacking of the other methods by a calibrated logarithmic opinion pool."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.progress import track_progress
from desktop_app.model.inference.method_titles import format_method_title, to_mid_sentence
from desktop_app.model.inference.observed_data import split_into_folds
from desktop_app.model.inference.opinion_pool import apply_softmax, fit_opinion_pool
from desktop_app.model.inference.tabular import models
from desktop_app.model.inference.tabular.features import FeatureTable
from desktop_app.model.inference.tabular.models import Learner, TabularModel, TrainingSet

MIN_EXAMPLES = 30
MIN_CLASS_SIZE = 5
_LEARNERS: dict[str, Learner] = {"flat": models.fit_logistic, "flat-trees": models.fit_boosted_trees}
_FOLD_COUNT = 3
_MAX_VALIDATION_ROWS = 30_000
_SMOOTHING = 0.1
_PREFERENCE = 2.0
_FEW_LABELS_PER_CLASS = 20
# Each class adds both trees and features, so the cost is quadratic in the class count.
_MAX_CLASSES_FOR_TREES = 4


def can_validate(class_sizes: IndexArray) -> bool:
    """Return whether there are MIN_EXAMPLES in total, and MIN_CLASS_SIZE in each of two classes."""
    return bool(class_sizes.sum() >= MIN_EXAMPLES and (class_sizes >= MIN_CLASS_SIZE).sum() >= 2)


def fit_stacked_model(training: TrainingSet) -> TabularModel:
    """Fit log P(class) ∝ bias + Σ weight·log P_method(class) to out-of-fold predictions.

    Fall back to logistic regression if there are no features or too few examples to validate.
    """
    if not can_validate(training.class_sizes) or not training.features.kinds:
        return models.fit_logistic(training)
    permutation = np.random.default_rng(training.random_seed).permutation(len(training.codes))
    validation = training.select_rows(permutation[:_MAX_VALIDATION_ROWS])
    prior = training.class_sizes / len(training.codes)
    log_scores = _extract_relational_log_scores(validation.features, prior)
    learner_names = _LEARNERS if training.class_count <= _MAX_CLASSES_FOR_TREES else ["flat"]
    for name in track_progress(learner_names, "Validating methods"):
        log_scores[name] = _compute_log_ratio(_predict_out_of_fold(_LEARNERS[name], validation), prior / 10)
    preferences = np.array([_get_preference(name, training) for name in log_scores])
    weights, bias = fit_opinion_pool(np.stack(list(log_scores.values())), validation.codes, prior, preferences)
    weight_by_method = {name: weight for name, weight in zip(log_scores, weights, strict=True) if weight > 0}
    base_models = {name: _LEARNERS[name](training) for name in weight_by_method if name in _LEARNERS}

    def predict(features: FeatureTable, row_count: int) -> FloatArray:
        method_scores = _extract_relational_log_scores(features, prior)
        for name, model in base_models.items():
            method_scores[name] = _compute_log_ratio(model.predict(features, row_count), prior / 10)
        scores = sum(
            (weight_by_method[name] * method_scores[name] for name in weight_by_method), np.tile(bias, (row_count, 1))
        )
        return apply_softmax(scores)

    return TabularModel(predict, _describe_weights(weight_by_method))


def _get_preference(method_name: str, training: TrainingSet) -> float:
    """Return the log prior weight of a method in the pool, which decides only where validation cannot.

    Poisson learning and SGC are designed for few labels, so their preference decays beyond
    _FEW_LABELS_PER_CLASS. A learner with more features than rows overfits.
    """
    if method_name in _LEARNERS:
        return -_PREFERENCE if len(training.features.kinds) > len(training.codes) else 0.0
    if method_name not in ("poisson", "sgc"):
        return 0.0
    return _PREFERENCE * min(_FEW_LABELS_PER_CLASS * training.class_count / len(training.codes), 1)


def _describe_weights(weights: dict[str, float]) -> str:
    total = sum(weights.values())
    if total < 0.05:
        return "No method did better than the class shares, so those are used."
    ranked = sorted(weights, key=lambda name: -weights[name])
    parts = [
        f"{weights[name] / total:.0%} {to_mid_sentence(format_method_title(name))}"
        for name in ranked
        if weights[name] > 0.01 * total
    ]
    return f"Chosen by validation: {'; '.join(parts)}."


def _predict_out_of_fold(learner: Learner, training: TrainingSet) -> FloatArray:
    """Return the cross-validated class probabilities of `learner` for each row of `training`."""
    row_count = len(training.codes)
    probabilities = np.empty((row_count, training.class_count))
    for fold in track_progress(split_into_folds(row_count, training.random_seed, _FOLD_COUNT)):
        model = learner(training.select_rows(np.delete(np.arange(row_count), fold)))
        probabilities[fold] = model.predict(training.features.select_rows(fold), len(fold))
    return probabilities


def _extract_relational_log_scores(features: FeatureTable, prior: FloatArray) -> dict[str, FloatArray]:
    """Return each relational method's smoothed log scores, using `prior` where they are NaN."""
    log_scores = {}
    for name, columns in features.score_columns.items():
        scores = features.table[columns].to_numpy()
        # SGC weights the classes equally, so its prior is uniform.
        method_prior = np.full(len(prior), 1 / len(prior)) if name == "sgc" else prior
        log_scores[name] = _compute_log_ratio(np.where(np.isnan(scores), method_prior, scores), method_prior)
    return log_scores


def _compute_log_ratio(probabilities: FloatArray, scaled_prior: FloatArray) -> FloatArray:
    """Return the smoothed log ratio of `probabilities` to the prior.

    A pool weight of 0 thus leaves only the prior. The sum of `scaled_prior` scales the smoothing.
    """
    return np.log(probabilities / np.maximum(scaled_prior, 1e-9) * scaled_prior.sum() + _SMOOTHING * scaled_prior.sum())
