"""The forecast model: logistic regression averaged with boosted trees, validated and calibrated."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.metrics import Z_95, compute_auc
from desktop_app.model.core.parallel import limit_blas_threads, map_in_threads
from desktop_app.model.forecast.boosted_trees import BoostedTrees, fit_boosted_trees
from desktop_app.model.forecast.dataset import ForecastDataset, ForecastProblem
from desktop_app.model.forecast.logistic import fit_logistic_regression, to_log_odds, to_probability
from desktop_app.model.inference.auto import can_validate

ALL_LEARNERS = ("linear", "trees")
# In lags. The base rate of churn drifts faster than the effects of its predictors.
_EXAMPLE_HALF_LIFE = 12
_INTERCEPT_HALF_LIFE = 3
# Scaling the period indicators penalises intercepts less than coefficients.
_INTERCEPT_SCALE = 6
_FOLD_COUNT = 3
_L2_PENALTY = 100.0
_MAX_FEATURES = 300
# L2 penalties on the corrections to the intercept, the slope and the slope above the knot.
_CALIBRATION_PENALTIES = np.array([0.0, 30.0, 10.0])
_KNOT_QUANTILE = 0.7


def _screen_features(dataset: ForecastDataset) -> IndexArray | slice:
    """Return the _MAX_FEATURES columns that correlate most with the outcome, or a slice of all if there are no more.

    Each fit screens its own training rows, so that the choice cannot inflate the held-out AUC.
    """
    matrix = dataset.matrix
    if matrix.shape[1] <= _MAX_FEATURES:
        return slice(None)
    differences = matrix[dataset.outcomes].mean(axis=0) - matrix.mean(axis=0)
    effect_sizes = np.abs(differences) / np.maximum(matrix.std(axis=0), 1e-3)
    return np.sort(np.argsort(-effect_sizes, kind="stable")[:_MAX_FEATURES])


class Ensemble:
    """The mean probability of a logistic regression and gradient-boosted trees, fitted on creation.

    Each period has its own intercept (a fixed effect), so that a high-churn month is not attributed
    to a feature. Recent periods have the most weight. `learners` contains "linear", "trees" or
    both. `coefficients` are the linear model's, on the unstandardised features.
    """

    def __init__(self, dataset: ForecastDataset, learners: Collection[str], random_seed: int) -> None:
        self._learners = learners
        self._trees: BoostedTrees | None = None
        self._intercept = float(to_log_odds(np.array(dataset.outcomes.mean())))
        self.coefficients = np.zeros(dataset.matrix.shape[1], np.float32)
        if not dataset.matrix.size or not dataset.class_sizes.all():
            return
        self._columns = _screen_features(dataset)
        dataset = dataset.select_columns(self._columns)
        self._is_additive = dataset.is_additive
        lags, period_indices = np.unique(dataset.lags, return_inverse=True)
        weights = 0.5 ** ((lags - lags[0]) / _EXAMPLE_HALF_LIFE)[period_indices]
        period_weights = 0.5 ** (lags / _INTERCEPT_HALF_LIFE)
        period_weights /= period_weights.sum()
        self._fit_linear(dataset, period_indices, weights, period_weights)
        if "trees" in learners:
            features = self._build_tree_features(dataset.matrix)
            self._trees = fit_boosted_trees(features, dataset.outcomes, weights, period_indices, random_seed)
            self._tree_intercept = float(self._trees.period_intercepts @ period_weights)

    def _fit_linear(
        self, dataset: ForecastDataset, period_indices: IndexArray, weights: FloatArray, period_weights: FloatArray
    ) -> None:
        """Fit the logistic regression, and average its period intercepts by `period_weights`."""
        example_count, feature_count = dataset.matrix.shape
        design = np.ones((feature_count + len(period_weights) + 1, example_count), np.float32)
        mean = dataset.matrix.mean(axis=0, dtype=float).astype(np.float32)
        features = np.subtract(dataset.matrix.T, mean[:, None], design[:feature_count])
        std = np.maximum(np.sqrt(np.vecdot(features, features) / example_count), 1e-3)
        features /= std[:, None]
        design[feature_count:-1] = _INTERCEPT_SCALE * (period_indices == np.arange(len(period_weights))[:, None])
        solution = fit_logistic_regression(design, dataset.outcomes, weights, _L2_PENALTY)
        self.coefficients[self._columns] = solution[:feature_count] / std
        intercept = solution[-1] + _INTERCEPT_SCALE * solution[feature_count:-1] @ period_weights
        self._intercept = float(intercept - self.coefficients[self._columns] @ mean)

    def _build_tree_features(self, matrix: FloatArray) -> FloatArray:
        """Return the transpose of `matrix`, with its additive columns replaced by their linear term."""
        if self._is_additive is None or not self._is_additive.any():
            return np.ascontiguousarray(matrix.T)
        is_kept = ~self._is_additive
        is_kept[term_column := self._is_additive.argmax()] = True
        features = matrix.T.compress(is_kept, axis=0)
        features[term_column] = _sum_linear_terms(matrix, self.coefficients[self._columns] * self._is_additive)
        return features

    def predict_log_odds(self, matrix: FloatArray) -> FloatArray:
        """Return the uncalibrated log odds of churn for each row of `matrix`."""
        linear_scores = _sum_linear_terms(matrix, self.coefficients).astype(float) + self._intercept
        if self._trees is None:
            return linear_scores
        features = self._build_tree_features(matrix[:, self._columns])
        tree_scores = self._trees.predict_scores(features) + self._tree_intercept
        if "linear" not in self._learners:
            return tree_scores
        return to_log_odds((to_probability(linear_scores) + to_probability(tree_scores)) / 2)


def _sum_linear_terms(matrix: FloatArray, coefficients: FloatArray) -> FloatArray:
    """Return `matrix @ coefficients`, with equal results for equal rows, which BLAS does not guarantee."""
    return np.einsum("ij,j->i", matrix, coefficients)


@dataclass(frozen=True, eq=False)
class HoldoutValidation:
    """Predictions on a held-out `dataset`: a later period if `is_out_of_time`, or else other nodes.

    `contributions`, shape (rows, features), are the centred terms of each linear score. `margin` is
    the half-width of the 95 % interval of `auc`.
    """

    dataset: ForecastDataset
    log_odds: FloatArray
    contributions: FloatArray
    is_out_of_time: bool
    auc: float
    margin: float

    @property
    def is_significant(self) -> bool:
        """Whether the 95 % interval of the AUC lies above 0.5."""
        return self.auc - self.margin > 0.5


def _split_examples(problem: ForecastProblem) -> list[tuple[BoolArray, BoolArray]]:
    """Return masks of the training and held-out examples: one split in time if possible, or else folds of nodes.

    There is no split if the examples are too few.
    """
    dataset = problem.dataset
    is_latest = dataset.lags == dataset.lags.min(initial=2)
    is_earlier = dataset.lags >= 4
    if not problem.has_uneven_periods and all(
        can_validate(np.bincount(dataset.outcomes[rows], minlength=2)) for rows in (is_latest, is_earlier)
    ):
        return [(is_earlier, is_latest)]
    if not can_validate(dataset.class_sizes):
        return []
    _, first_rows, node_indices = np.unique(dataset.nodes, return_index=True, return_inverse=True)
    row_folds = np.random.default_rng(problem.random_seed).integers(_FOLD_COUNT, size=len(dataset.nodes))
    folds = row_folds[first_rows][node_indices]
    is_tested = is_latest if problem.has_uneven_periods else True
    return [(folds != fold, (folds == fold) & is_tested) for fold in range(_FOLD_COUNT)]


def _validate_models(
    dataset: ForecastDataset, test_masks: list[BoolArray], models: list[Ensemble]
) -> HoldoutValidation:
    """Score each of `models` on the examples of its entry in `test_masks`."""
    log_odds = []
    contributions = []
    for is_tested, model in zip(test_masks, models, strict=True):
        matrix = dataset.select_rows(is_tested).matrix
        log_odds.append(model.predict_log_odds(matrix))
        contributions.append((matrix - matrix.mean(axis=0)) * model.coefficients)
    test_set = dataset.select_rows(np.concatenate([np.flatnonzero(is_tested) for is_tested in test_masks]))
    scores = np.concatenate(log_odds)
    auc_statistic = compute_auc(np.column_stack([-scores, scores]), test_set.outcomes.astype(int))
    # A node's periods overlap, so cluster the standard error by node.
    margin = Z_95 * float(np.linalg.norm(np.bincount(test_set.nodes, auc_statistic.influence_values)))
    return HoldoutValidation(
        test_set, scores, np.concatenate(contributions), len(models) == 1, auc_statistic.value, margin
    )


def calibrate_log_odds(log_odds: FloatArray, validation: HoldoutValidation, sampling_offset: float) -> FloatArray:
    """Recalibrate `log_odds` by penalised piecewise-linear Platt scaling fitted to `validation`.

    The ranking and the mean predicted risk are preserved. The result still includes
    `sampling_offset`.
    """
    outcomes = validation.dataset.outcomes
    centre = validation.log_odds.mean()
    knot = np.quantile(validation.log_odds[outcomes], _KNOT_QUANTILE)

    def build_basis(scores: FloatArray) -> FloatArray:
        return np.column_stack([np.ones(len(scores)), scores - centre, np.maximum(scores - knot, 0)])

    basis = build_basis(validation.log_odds)
    correction = np.zeros(3)
    for _ in range(12):
        probability = to_probability(validation.log_odds + basis @ correction)
        hessian = basis.T * (probability * (1 - probability)) @ basis + np.diag(_CALIBRATION_PENALTIES)
        correction += np.clip(
            np.linalg.solve(hessian, basis.T @ (outcomes - probability) - _CALIBRATION_PENALTIES * correction), -1, 1
        )
    # Keep both slopes positive, which preserves the ranking.
    correction[1] = max(correction[1], -0.9)
    correction[2] = max(correction[2], -0.7 * (1 + correction[1]))
    corrected = log_odds + build_basis(log_odds) @ correction
    # Restore the model's mean risk: all periods predict the next base rate better than one does.
    target_rate = to_probability(log_odds - sampling_offset).mean()
    for _ in range(8):
        corrected += to_log_odds(target_rate) - to_log_odds(to_probability(corrected - sampling_offset).mean())
    return corrected


def predict_risk(
    problem: ForecastProblem, learners: Collection[str] = ALL_LEARNERS
) -> tuple[FloatArray, Ensemble, HoldoutValidation | None]:
    """Return the churn probability of each scored node, the fitted model and its validation.

    The validation is None if there are too few examples. Unless it is significant, every node gets the base rate.
    """
    dataset = problem.dataset
    splits = _split_examples(problem)

    def fit_model(rows: BoolArray | None) -> Ensemble:
        return Ensemble(dataset if rows is None else dataset.select_rows(rows), learners, problem.random_seed)

    with limit_blas_threads():
        model, *validation_models = map_in_threads(
            fit_model, [None, *(is_training for is_training, _ in splits)], "Fitting the forecast"
        )
        validation = _validate_models(dataset, [rows for _, rows in splits], validation_models) if splits else None
        return to_probability(_score_nodes(problem, model, validation) - problem.sampling_offset), model, validation


def _score_nodes(problem: ForecastProblem, model: Ensemble, validation: HoldoutValidation | None) -> FloatArray:
    """Return the calibrated log odds of the scored nodes, including `problem.sampling_offset`."""
    if validation is None or not validation.is_significant:
        rate = (validation.dataset if validation else problem.dataset).outcomes.mean()
        return np.full(len(problem.scored_nodes), to_log_odds(rate))
    log_odds = model.predict_log_odds(problem.scoring_matrix)
    if problem.scores_training_nodes:
        _, scored_rows, validation_rows = np.intersect1d(
            problem.scored_nodes, validation.dataset.nodes, return_indices=True
        )
        log_odds[scored_rows] = validation.log_odds[validation_rows]
    return calibrate_log_odds(log_odds, validation, problem.sampling_offset)
