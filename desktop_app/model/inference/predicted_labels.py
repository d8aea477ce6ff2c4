"""The most probable class of each node, as displayed on the canvas and in the node table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.labels import UNKNOWN, Labels

UNDECIDED = "undecided"
_EQUALITY_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class PredictedLabels:
    """The predicted class of each node and its probability (`confidence`).

    `codes` is UNKNOWN where there is no prediction. `is_undecided` marks nodes at which two classes
    share the highest probability.
    """

    codes: IndexArray
    confidence: FloatArray
    is_undecided: BoolArray

    @classmethod
    def from_probabilities(cls, node_count: int, nodes: IndexArray, probabilities: FloatArray) -> PredictedLabels:
        """Take the argmax of `probabilities`, shape (len(nodes), classes); a zero row predicts nothing."""
        codes = np.full(node_count, UNKNOWN, np.int8)
        confidence = np.zeros(node_count)
        is_undecided = np.zeros(node_count, bool)
        best_codes = probabilities.argmax(axis=1)
        maxima = probabilities[np.arange(len(best_codes)), best_codes]
        confidence[nodes] = maxima
        codes[nodes] = np.where(maxima > 0, best_codes, UNKNOWN)
        is_undecided[nodes] = (maxima > 0) & ((maxima[:, None] - probabilities < _EQUALITY_TOLERANCE).sum(axis=1) > 1)
        return cls(codes, confidence, is_undecided)

    @classmethod
    def create_empty(cls, node_count: int) -> PredictedLabels:
        return cls.from_probabilities(node_count, np.empty(0, int), np.empty((0, 1)))

    def to_text(self, labels: Labels) -> pl.Series:
        """Return each node's known label from `labels`, or else its predicted class name."""
        predicted = labels.to_text(self.codes).set(pl.Series(self.is_undecided), UNDECIDED)
        return labels.to_text().fill_null(predicted)
