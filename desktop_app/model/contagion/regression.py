"""Least squares for many additive hazard models on one panel, with cluster-robust errors.

The panel has one matrix per time step, shape (variables, customers). The first pass accumulates
its Gram matrices, from which every model is solved by the Frisch-Waugh-Lovell theorem. The second
accumulates the scores for the sandwich variance. Only one step's matrix is in memory at a time.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from desktop_app.model.contagion.result import Estimate
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.kernel import kernel

# The matrix row that is 1 for a customer at risk. Every row is 0 for the other customers.
AT_RISK_ROW = 0
_RANK_TOLERANCE = 1e-9
_MIN_CLUSTERS = 4


@dataclass(frozen=True, eq=False)
class HazardModel:
    """A linear probability model whose variables are linear combinations of the panel's rows.

    Attributes:
        terms: The regressors with one coefficient for all steps, shape (steps, terms, variables).
        outcome: The dependent variable, shape (variables,).
        controls: The regressors with a coefficient for each step, shape (controls, variables).
        has_fixed_effects: Whether each cluster has its own intercept in each step.
        reported_count: The number of leading terms that need an interval.
        tail_probability: The probability above an interval, and below it.
    """

    terms: FloatArray
    outcome: FloatArray
    controls: FloatArray
    has_fixed_effects: bool
    reported_count: int = 1
    tail_probability: float = 0.025


@dataclass(frozen=True, eq=False)
class _Solution:
    """The `coefficients` of a model, NaN where not identified.

    `projections`, shape (steps, 1 + reported terms, variables), maps a step's matrix to the
    residuals and then to each customer's influence on each reported coefficient.
    """

    coefficients: FloatArray
    projections: FloatArray


def fit_hazard_models[Key](
    iter_matrices: Callable[[], Iterable[FloatArray]],
    cluster_starts: IndexArray,
    models: Mapping[Key, HazardModel],
) -> dict[Key, list[Estimate]]:
    """Return an estimate for each term of each of `models`. Only reported terms have a margin.

    Each cluster is a contiguous range of customers that begins at one of `cluster_starts`. A margin
    is Student's t quantile times the larger of the clustered and unclustered
    standard errors, since the clustered one is unstable with few clusters.
    """
    from scipy.special import stdtrit

    cluster_bounds = np.append(cluster_starts, -1)
    grams, within_grams = [], []
    for matrix in iter_matrices():
        cluster_bounds[-1] = matrix.shape[1]
        gram, sums = np.zeros((len(matrix), len(matrix))), np.zeros((len(cluster_starts), len(matrix)))
        _accumulate_gram(matrix.T, cluster_bounds, gram, sums)
        grams.append(gram + np.tril(gram, -1).T)
        within_grams.append(grams[-1] - (sums.T / np.maximum(sums[:, AT_RISK_ROW], 1)) @ sums)
    stacked_grams = {False: np.array(grams), True: np.array(within_grams)}
    solutions = [_solve_model(model, stacked_grams[model.has_fixed_effects]) for model in models.values()]
    projections = np.concatenate([solution.projections for solution in solutions], axis=1)
    bounds = np.cumsum([0, *(solution.projections.shape[1] for solution in solutions)])
    residual_indices = np.repeat(bounds[:-1], np.diff(bounds))
    is_demeaned = np.repeat([model.has_fixed_effects for model in models.values()], np.diff(bounds))
    cluster_scores = np.zeros((len(cluster_starts), bounds[-1]))
    unclustered_variances = np.zeros(bounds[-1])
    for matrix, projection in zip(iter_matrices(), projections, strict=True):
        projected = matrix.T @ projection.T.astype(matrix.dtype)
        _accumulate_scores(
            projected,
            matrix[AT_RISK_ROW],
            cluster_bounds,
            residual_indices,
            is_demeaned,
            cluster_scores,
            unclustered_variances,
        )
    cluster_counts = np.maximum(np.count_nonzero(cluster_scores, axis=0), _MIN_CLUSTERS)
    variances = np.maximum(
        (cluster_scores**2).sum(axis=0) * cluster_counts / (cluster_counts - 1), unclustered_variances
    )
    tail_probabilities = np.repeat([model.tail_probability for model in models.values()], np.diff(bounds))
    margins = stdtrit(cluster_counts - 1, 1 - tail_probabilities) * np.sqrt(variances)
    return {
        key: [
            Estimate(float(coefficient), float(margins[row]) if row < stop else np.nan)
            for row, coefficient in enumerate(solution.coefficients, start + 1)
        ]
        for key, solution, start, stop in zip(models, solutions, bounds, bounds[1:], strict=False)
    }


@kernel
def _accumulate_gram(values: FloatArray, cluster_bounds: IndexArray, gram: FloatArray, sums: FloatArray) -> None:
    """Add to the lower triangle of `gram`, and to each cluster's `sums`, the `values` (customers, variables).

    Most values are 0, so only the products of the others are formed.
    """
    indices = np.empty(values.shape[1] + 1, np.uint32)
    non_zeros = np.empty(values.shape[1] + 1)
    for cluster in range(len(sums)):
        for customer in range(cluster_bounds[cluster], cluster_bounds[cluster + 1]):
            if values[customer, AT_RISK_ROW] == 0:
                continue
            count = 0
            for variable in range(values.shape[1]):
                indices[count], non_zeros[count] = variable, values[customer, variable]
                count += values[customer, variable] != 0
            for first in range(count):
                row, value = indices[first], non_zeros[first]
                sums[cluster, row] += value
                for second in range(first + 1):
                    gram[row, indices[second]] += value * non_zeros[second]


@kernel
def _accumulate_scores(
    projected: FloatArray,
    at_risk: FloatArray,
    cluster_bounds: IndexArray,
    residual_indices: IndexArray,
    is_demeaned: BoolArray,
    cluster_scores: FloatArray,
    unclustered_variances: FloatArray,
) -> None:
    """Add each customer's scores to `cluster_scores`, and their squares to `unclustered_variances`.

    A score is an influence in `projected`, shape (customers, projections), times its model's residual,
    which is at `residual_indices`. Where `is_demeaned`, the cluster's mean is first subtracted.
    """
    width = projected.shape[1]
    means, centred, residuals = np.empty(width), np.empty(width), np.empty(width)
    for cluster in range(len(cluster_scores)):
        start, stop = cluster_bounds[cluster], cluster_bounds[cluster + 1]
        means[:] = 0
        at_risk_count = 0.0
        for customer in range(start, stop):
            at_risk_count += at_risk[customer]
            for index in range(width):
                means[index] += projected[customer, index]
        for index in range(width):
            means[index] *= is_demeaned[index] / max(at_risk_count, 1.0)
        for customer in range(start, stop):
            if at_risk[customer] == 0:
                continue
            for index in range(width):
                centred[index] = projected[customer, index] - means[index]
            for index in range(width):
                residuals[index] = centred[np.uint32(residual_indices[index])]
            for index in range(width):
                score = centred[index] * residuals[index]
                cluster_scores[cluster, index] += score
                unclustered_variances[index] += score * score


def _solve_model(model: HazardModel, grams: FloatArray) -> _Solution:
    """Solve `model` from the Gram matrix of each step, shape (steps, variables, variables)."""
    outcomes = np.broadcast_to(model.outcome, (len(grams), 1, len(model.outcome)))
    variables = np.concatenate([model.terms, outcomes], axis=1)
    control_products = model.controls @ grams
    control_inverses = np.linalg.pinv(control_products @ model.controls.T, _RANK_TOLERANCE, hermitian=True)
    residualised = variables - variables @ control_products.mT @ control_inverses @ model.controls
    pooled = (residualised @ grams @ residualised.mT).sum(axis=0)
    gram = pooled[:-1, :-1]
    inverse = np.linalg.pinv(gram, _RANK_TOLERANCE, hermitian=True)
    coefficients = inverse @ pooled[:-1, -1]
    # The second condition rejects a term that is only rounding error after residualisation.
    is_identified = (np.diag(inverse @ gram) > 0.999) & (np.diag(gram) > 1e-6)
    residuals = np.append(-coefficients, 1) @ residualised
    influences = inverse[: model.reported_count] @ residualised[:, :-1]
    return _Solution(
        np.where(is_identified, coefficients, np.nan), np.concatenate([residuals[:, None], influences], axis=1)
    )
