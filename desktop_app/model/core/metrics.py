"""Classification metrics: ROC, AUC, lift, accuracy, Brier score and calibration.

Equal scores share their rank.
"""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray, divide_or_default

# The standard normal quantile of a two-sided 95 % interval.
Z_95 = 1.959964
LIFT_FRACTIONS = (0.005, 0.01, 0.05, 0.1)
_MAX_BINS = 400


@dataclass(frozen=True, eq=False)
class RankedCounts:
    """Counts of `positives` (churners) and `negatives` at each distinct score, highest score first."""

    positives: Array
    negatives: Array

    @classmethod
    def from_scores(cls, scores: FloatArray, is_positive: BoolArray) -> tuple[RankedCounts, IndexArray]:
        """Return the counts, and each sample's index among the distinct `scores` (to 12 decimals)."""
        _, ranks = np.unique(-np.round(scores.astype(float), 12), return_inverse=True)
        positives = np.bincount(ranks, is_positive)
        return cls(positives, np.bincount(ranks) - positives), ranks

    def compute_roc(self) -> tuple[FloatArray, FloatArray]:
        """Return the ROC curve as (false positive rates, true positive rates), starting at (0, 0)."""
        return _accumulate_fractions(self.negatives), _accumulate_fractions(self.positives)

    def compute_lift(self, fractions: FloatArray) -> FloatArray:
        """Return the positive rate in each top fraction of the ranking, divided by the overall rate."""
        selected_fractions = _accumulate_fractions(self.positives + self.negatives)
        return np.interp(fractions, selected_fractions, _accumulate_fractions(self.positives)) / fractions

    def merge_bins(self) -> RankedCounts:
        """Merge adjacent scores into a few hundred bins, narrowest at the top, where campaigns cut off."""
        fraction_above = _accumulate_fractions(self.positives + self.negatives)[:-1]
        starts = np.unique((np.sqrt(fraction_above) * _MAX_BINS).astype(int), return_index=True)[1]
        return RankedCounts(np.add.reduceat(self.positives, starts), np.add.reduceat(self.negatives, starts))

    def resample_counts(self, rng: np.random.Generator) -> RankedCounts:
        """Return a Poisson bootstrap replicate, or `self` if the replicate has no positives."""
        positives, negatives = rng.poisson(self.positives), rng.poisson(self.negatives)
        is_nonempty = positives + negatives > 0
        return RankedCounts(positives[is_nonempty], negatives[is_nonempty]) if positives.any() else self


def _accumulate_fractions(counts: Array) -> FloatArray:
    """Return the cumulative fractions of `counts`, with a leading 0."""
    return np.concatenate([[0], divide_or_default(np.cumsum(counts), counts.sum())])


@dataclass(frozen=True, eq=False)
class Statistic:
    """An estimate and its per-sample influence values, from which its standard error is computed."""

    value: float
    influence_values: FloatArray

    @classmethod
    def from_samples(cls, values: FloatArray) -> Statistic:
        """Return the mean of `values` as a Statistic."""
        return cls(float(values.mean()), (values - values.mean()) / len(values))


def compute_auc(probabilities: FloatArray, codes: IndexArray) -> Statistic:
    """Return the macro-averaged one-vs-rest AUC, with DeLong's influence values.

    `probabilities` has shape (samples, classes); `codes` holds the true class indices.
    """
    present_codes = np.unique(codes)
    # With two classes, both one-vs-rest AUCs are equal.
    classes = present_codes[1:] if len(present_codes) == 2 else present_codes
    class_aucs = [_compute_binary_auc(probabilities[:, code], codes == code) for code in classes]
    return Statistic(
        float(np.mean([class_auc.value for class_auc in class_aucs])),
        np.mean([class_auc.influence_values for class_auc in class_aucs], 0),
    )


def _compute_binary_auc(scores: FloatArray, is_positive: BoolArray) -> Statistic:
    """Return the Mann-Whitney AUC of `scores`, in which an equal pair counts one half."""
    counts, ranks = RankedCounts.from_scores(scores, is_positive)
    negatives_above, positives_above = ((curve[1:] + curve[:-1]) / 2 for curve in counts.compute_roc())
    concordance = np.where(is_positive, 1 - negatives_above[ranks], positives_above[ranks])
    auc = float(concordance[is_positive].mean())
    return Statistic(auc, (concordance - auc) / np.where(is_positive, is_positive.sum(), (~is_positive).sum()))


def compute_accuracy(probabilities: FloatArray, codes: IndexArray) -> Statistic:
    """Return the fraction of samples whose highest-probability class equals `codes`."""
    return Statistic.from_samples((probabilities.argmax(axis=1) == codes).astype(float))


def compute_brier_score(probabilities: FloatArray, codes: IndexArray) -> Statistic:
    """Return the Brier score, summed over classes and halved for two classes, as in scikit-learn."""
    squared_errors = ((probabilities - np.eye(probabilities.shape[1])[codes]) ** 2).sum(axis=1)
    return Statistic.from_samples(squared_errors / 2 if probabilities.shape[1] == 2 else squared_errors)


def compute_calibration_curve(
    scores: FloatArray, is_positive: BoolArray, bin_count: int = 10
) -> tuple[FloatArray, FloatArray]:
    """Return the mean score and the positive rate in each of up to `bin_count` quantile bins."""
    bin_edges = np.quantile(scores, np.linspace(0, 1, bin_count + 1))
    bin_indices = np.searchsorted(bin_edges[1:-1], scores)
    _, bin_indices, bin_sizes = np.unique(bin_indices, return_inverse=True, return_counts=True)
    return np.bincount(bin_indices, scores) / bin_sizes, np.bincount(bin_indices, is_positive) / bin_sizes
