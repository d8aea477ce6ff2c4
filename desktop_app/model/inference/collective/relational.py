"""Relational classifiers (Macskassy & Provost 2007): wvRN, snRN, CDRN, NBC and NLB.

Each is fitted to ObservedData and returns a RelationalModel, which maps a node's neighbour-class
vector to class probabilities. The model has one fixed form, so that every collective inference
procedure can run every classifier in compiled code.
"""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, divide_or_default
from desktop_app.model.core.kernel import kernel
from desktop_app.model.inference.observed_data import ObservedData


@dataclass(frozen=True, eq=False)
class RelationalModel:
    """A linear model of a node's neighbour-class vector x: scores = bias + matrix · x.

    `normalise_input` scales x to sum to 1. Scores are normalised to probabilities, by softmax if
    `use_softmax`. `normalise_by_sender` divides each vote by its sender's weighted degree.
    """

    matrix: FloatArray
    bias: FloatArray
    normalise_input: bool = True
    use_softmax: bool = False
    normalise_by_sender: bool = False

    @property
    def kernel_arguments(self) -> tuple[FloatArray | None, FloatArray, bool, bool, bool | None]:
        """The trailing arguments of `classify_node`. The matrix is None for a plain weighted mean.

        numba compiles a specialisation for None, which gives the mean and two classes faster loops.
        """
        class_count = len(self.bias)
        is_linear = not (self.use_softmax or self.bias.any())
        is_mean = is_linear and np.array_equal(self.matrix, np.eye(class_count))
        matrix = None if is_mean else np.ascontiguousarray(self.matrix)
        return matrix, self.bias, self.normalise_input, self.use_softmax, class_count == 2 or None


@kernel
def classify_node(
    votes: FloatArray,
    probabilities: FloatArray,
    matrix: FloatArray | None,
    bias: FloatArray,
    normalise_input: bool,
    use_softmax: bool,
    is_binary: bool | None,
) -> bool:
    """Write the class `probabilities` for one neighbour-class vector, `votes`.

    Return False if the votes or scores sum to zero; `probabilities` is then not meaningful.
    """
    class_count = len(votes) if is_binary is None else 2
    total = 0.0
    for k in range(class_count):
        total += votes[k]
    if total <= 0:
        return False
    scale = 1 / total if normalise_input else 1.0
    if matrix is None:
        for k in range(class_count):
            probabilities[k] = votes[k] / total
        return True
    max_score = -np.inf
    total = 0.0
    for k in range(class_count):
        score = bias[k]
        for j in range(class_count):
            score += matrix[k, j] * votes[j] * scale
        probabilities[k] = score
        max_score = max(max_score, score)
    for k in range(class_count):
        if use_softmax:
            probabilities[k] = np.exp(probabilities[k] - max_score)
        total += probabilities[k]
    if total <= 0:
        return False
    for k in range(class_count):
        probabilities[k] /= total
    return True


def fit_wvrn(observed: ObservedData) -> RelationalModel:
    """Return the weighted-vote relational neighbour classifier (wvRN).

    It is the weighted mean of the neighbours' class probabilities, and needs no training.
    """
    return RelationalModel(np.eye(observed.class_count), np.zeros(observed.class_count))


def fit_spa(observed: ObservedData) -> RelationalModel:
    """Return wvRN with votes divided by the sender's weighted degree.

    This is only the transfer function of spreading activation (SPA; Dasgupta et al. 2008). It has no
    spreading factor: a sender retains no energy, and each node's scores are normalised.
    """
    return RelationalModel(np.eye(observed.class_count), np.zeros(observed.class_count), normalise_by_sender=True)


def fit_cdrn(observed: ObservedData) -> RelationalModel:
    """Fit the class-distribution relational neighbour classifier (CDRN).

    Its score is the cosine similarity to each class's mean neighbour-class vector. A class whose
    labelled nodes have no labelled neighbours is assumed to be adjacent only to itself.
    """
    class_vectors = observed.one_hot.T @ _normalise_rows(observed.neighbour_class_weights)
    class_vectors += np.diag((observed.labels.class_counts > 0) & ~class_vectors.any(axis=1))
    return RelationalModel(
        divide_or_default(class_vectors, np.linalg.norm(class_vectors, axis=1, keepdims=True)),
        np.zeros(len(class_vectors)),
    )


def fit_nbc(observed: ObservedData) -> RelationalModel:
    """Fit the network-only Bayes classifier (NBC), with Laplace smoothing.

    Its score is prior × ∏ P(neighbour's class | own class).
    """
    counts = observed.one_hot.T @ observed.neighbour_class_weights + 1
    return RelationalModel(
        np.log(_normalise_rows(counts)), _compute_log_prior(observed.labels.class_priors), False, use_softmax=True
    )


def fit_nlb(observed: ObservedData) -> RelationalModel:
    """Fit the network-only link-based classifier (NLB).

    It is a logistic regression on the class proportions among a node's labelled neighbours.
    """
    from sklearn.linear_model import LogisticRegression

    class_count = observed.class_count
    is_training = observed.labels.is_known & observed.neighbour_class_weights.any(axis=1)
    codes = observed.labels.codes[is_training]
    matrix = np.zeros((class_count, class_count))
    bias = _compute_log_prior(observed.labels.class_priors)
    if len(np.unique(codes)) > 1:
        model = LogisticRegression(max_iter=300).fit(
            _normalise_rows(observed.neighbour_class_weights[is_training]), codes
        )
        fitted_classes = model.classes_[-len(model.coef_) :]
        bias[model.classes_] = 0
        matrix[fitted_classes] = model.coef_
        bias[fitted_classes] = model.intercept_
    return RelationalModel(matrix, bias, use_softmax=True)


def _normalise_rows(counts: FloatArray) -> FloatArray:
    return divide_or_default(counts, counts.sum(axis=1, keepdims=True))


def _compute_log_prior(prior: FloatArray) -> FloatArray:
    """Return log(`prior`), with −1e300 instead of −inf."""
    return np.log(prior, out=np.full(len(prior), -1e300), where=prior > 0)
