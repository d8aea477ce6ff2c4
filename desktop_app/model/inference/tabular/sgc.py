"""Simplified graph convolution (SGC; Wu et al. 2019): logistic regression on twice-smoothed features."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.tabular.column_encoding import fit_column_encoder
from desktop_app.model.inference.tabular.estimators import create_logistic_regression, fit_estimator
from desktop_app.model.labels import Labels

_HOP_COUNT = 2
_L2_PENALTY = 3.0
_MAX_TRAINING_ROWS = 20_000


def smooth_features(observed: ObservedData, features: FloatArray) -> FloatArray:
    """Return S²·`features`, scaled to a mean squared row norm of 1, where S = D^-½ (A + I) D^-½.

    D is the degree matrix of A + I. The weights in A are scaled to a mean of 1, that of a self-loop.
    """
    weights = observed.weights
    mean_weight = weights.mean() if weights.any() else 1
    matrix = observed.network.adjacency.to_matrix((weights / mean_weight).astype(np.float32))
    scales = (1 + matrix @ np.ones((observed.network.size, 1), np.float32)) ** -0.5
    for _ in range(_HOP_COUNT):
        features = scales * features
        features = scales * (features + matrix @ features)
    return features / (float(np.sqrt(np.square(features).sum(dtype=float) / len(features))) or 1)


def smooth_columns(observed: ObservedData) -> FloatArray:
    """Return the input of SGC: the node columns of `observed`, encoded, scaled and smoothed."""
    encoder = fit_column_encoder(observed.reference_columns)
    return smooth_features(observed, encoder.scale(encoder.encode(observed.columns)))


def compute_sgc_scores(smoothed_features: FloatArray, labels: Labels) -> FloatArray:
    """Return every node's class probabilities, from a fit to the nodes with known `labels`.

    Classes are weighted equally, so that the class shares of a fold do not shift its scores.
    They are NaN if under two classes are known, and in-sample for a labelled node.
    """
    labelled_nodes = np.flatnonzero(labels.is_known)
    labelled_nodes = labelled_nodes[:: len(labelled_nodes) // _MAX_TRAINING_ROWS + 1]
    codes = labels.codes[labelled_nodes]
    shape = (len(smoothed_features), len(labels.classes))
    if len(np.unique(codes)) < 2 or not smoothed_features.shape[1]:
        return np.full(shape, np.nan)
    model = create_logistic_regression(_L2_PENALTY, max_iter=200, tol=1e-4, class_weight="balanced")
    fit_estimator(model, smoothed_features[labelled_nodes], codes)
    probabilities = np.zeros(shape)
    probabilities[:, model.classes_] = model.predict_proba(smoothed_features)
    return probabilities
