"""Histogram gradient boosting of shallow trees for the log loss, with a fixed effect for each period.

Matrices have shape (features, examples). Every tree is complete, and is stored in heap order: the children
of split i are 2i + 1 and 2i + 2. A split without gain has an infinite threshold.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.forecast.logistic import to_log_odds

_TREE_COUNT = 60
_DEPTH = 3
_SPLIT_COUNT = 2**_DEPTH - 1
_LEARNING_RATE = 0.08
_L2_PENALTY = 10.0
# The share of the features that each split considers.
_FEATURE_FRACTION = 0.3
_BIN_COUNT = 32
_QUANTILE_SAMPLE_SIZE = 5_000
# Splits are chosen on every positive example and on at least this many negative ones, at most one in _MAX_STRIDE.
_MIN_NEGATIVES = 5_000
_MAX_STRIDE = 3


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """A sum of trees, to which the entry of `period_intercepts` for an example's period is added.

    `split_features` and `thresholds` have shape (trees, splits), and `leaf_values` (trees, splits + 1).
    A value above the threshold goes to the second child.
    """

    split_features: IndexArray
    thresholds: FloatArray
    leaf_values: FloatArray
    period_intercepts: FloatArray

    def predict_scores(self, features: FloatArray) -> FloatArray:
        """Return the log odds of each column of the float32 `features`, without an intercept."""
        scores = np.empty(features.shape[1])
        _sum_leaf_values.map_rows(len(scores), features, self.split_features, self.thresholds, self.leaf_values, scores)
        return scores


def fit_boosted_trees(
    features: FloatArray, outcomes: BoolArray, weights: FloatArray, period_indices: IndexArray, random_seed: int
) -> BoostedTrees:
    """Fit trees to the float32 `features`. `period_indices` numbers the examples' periods from 0."""
    feature_count, example_count = features.shape
    sample = np.sort(features[:, :: example_count // _QUANTILE_SAMPLE_SIZE + 1], axis=1)
    bin_edges = sample.take(np.arange(1, _BIN_COUNT + 1) * (sample.shape[1] - 1) // _BIN_COUNT, axis=1)
    bin_edges[:, -1] = np.inf
    random_keys = np.random.default_rng(random_seed).random((_TREE_COUNT, _SPLIT_COUNT, feature_count))
    candidates = random_keys.argsort(axis=2)[:, :, : ceil(_FEATURE_FRACTION * feature_count)].astype(np.uint32)
    trees = BoostedTrees(
        np.zeros((_TREE_COUNT, _SPLIT_COUNT), np.uint32),
        np.empty((_TREE_COUNT, _SPLIT_COUNT), np.float32),
        np.empty((_TREE_COUNT, _SPLIT_COUNT + 1)),
        np.full(period_indices.max() + 1, to_log_odds(np.average(outcomes, weights=weights))),
    )
    positive_count = int(outcomes.sum())
    stride = min(max((example_count - positive_count) // max(positive_count * 2 // 3, _MIN_NEGATIVES), 1), _MAX_STRIDE)
    parameters = trees.split_features, trees.thresholds, trees.leaf_values, trees.period_intercepts
    _grow_trees(
        features, bin_edges, outcomes, weights, period_indices.astype(np.uint32), stride, candidates, *parameters
    )
    return trees


@compiled_kernel
def _grow_trees(
    features: FloatArray,
    bin_edges: FloatArray,
    outcomes: BoolArray,
    weights: FloatArray,
    period_indices: IndexArray,
    stride: int,
    candidates: IndexArray,
    split_features: IndexArray,
    thresholds: FloatArray,
    leaf_values: FloatArray,
    period_intercepts: FloatArray,
) -> None:
    """Fill the last four arguments, the fields of BoostedTrees. `candidates[tree, split]` lists features to try.

    Each tree chooses its splits on the positive examples and on one in `stride` of the negative ones, in rotation,
    and its leaf values on all. A complex number holds a gradient and a Hessian, so that one addition accumulates both.
    """
    example_count = len(outcomes)
    bins = _compute_bins(features, bin_edges)
    tree_odds = np.ones(example_count)
    derivatives = np.empty(example_count, np.complex128)
    tree_nodes = np.empty(example_count, np.uint8)
    split_bins = np.empty(_SPLIT_COUNT, np.uint8)
    sample = np.empty(example_count, np.uint32)
    for tree in range(len(candidates)):
        sample_size = 0
        for example in range(example_count):
            sample[sample_size] = example
            sample_size += outcomes[example] | (np.uint32(example + tree) % np.uint32(stride) == 0)
        period_odds = np.exp(period_intercepts)
        for example in range(example_count):
            odds = tree_odds[example] * period_odds[period_indices[example]]
            probability = odds / (1 + odds)
            gradient, hessian = probability - outcomes[example], probability * (1 - probability)
            derivatives[example] = complex(weights[example] * gradient, weights[example] * hessian)
            tree_nodes[example] = 0
        histograms = np.zeros((_SPLIT_COUNT, candidates.shape[2], _BIN_COUNT), np.complex128)
        for depth in range(_DEPTH):
            for sampled in sample[:sample_size]:
                split, derivative = tree_nodes[sampled], derivatives[sampled] * (1 if outcomes[sampled] else stride)
                for index in range(candidates.shape[2]):
                    histograms[split, index, bins[sampled, candidates[tree, split, index]]] += derivative
            for level_split in range((1 << depth) - 1, (2 << depth) - 1):
                best_index, best_bin = _find_best_split(histograms[level_split])
                split_features[tree, level_split] = candidates[tree, level_split, best_index]
                thresholds[tree, level_split] = bin_edges[split_features[tree, level_split], best_bin]
                split_bins[level_split] = best_bin
            for example in range(example_count):
                split = tree_nodes[example]
                tree_nodes[example] = 2 * split + 1 + (bins[example, split_features[tree, split]] > split_bins[split])
        leaf_steps = _compute_newton_steps(derivatives, tree_nodes, 2 * _SPLIT_COUNT + 1)
        leaf_odds = np.exp(leaf_steps)
        for example in range(example_count):
            tree_odds[example] *= leaf_odds[tree_nodes[example]]
        for leaf in range(_SPLIT_COUNT + 1):
            leaf_values[tree, leaf] = leaf_steps[_SPLIT_COUNT + leaf]
        period_intercepts += _compute_newton_steps(derivatives, period_indices, len(period_intercepts))


@compiled_kernel
def _compute_bins(features: FloatArray, bin_edges: FloatArray) -> IndexArray:
    """Return how many of its feature's `bin_edges` lie below each value; shape (examples, features)."""
    bins = np.empty((features.shape[1], len(features)), np.uint8)
    for example in range(features.shape[1]):
        for feature in range(len(features)):
            bin_index = 0
            for edge_index in range(_BIN_COUNT):
                bin_index += bin_edges[feature, edge_index] < features[feature, example]
            bins[example, feature] = bin_index
    return bins


@compiled_kernel
def _find_best_split(histograms: FloatArray) -> tuple[int, int]:
    """Return the row of `histograms` and the last bin of the first child; the last bin of all if no split gains."""
    total = histograms[0].sum()
    best_gain, best_index, best_bin = total.real**2 / (total.imag + _L2_PENALTY) + 1e-9, 0, _BIN_COUNT - 1
    for index in range(len(histograms)):
        lower = 0j
        for bin_index in range(_BIN_COUNT - 1):
            lower += histograms[index, bin_index]
            upper = total - lower
            gain = lower.real**2 / (lower.imag + _L2_PENALTY) + upper.real**2 / (upper.imag + _L2_PENALTY)
            if gain > best_gain:
                best_gain, best_index, best_bin = gain, index, bin_index
    return best_index, best_bin


@compiled_kernel
def _compute_newton_steps(derivatives: FloatArray, groups: IndexArray, group_count: int) -> FloatArray:
    """Return the penalised Newton step, times the learning rate, of the log odds of each of the `groups`."""
    totals = np.zeros(group_count, np.complex128)
    for example in range(len(groups)):
        totals[groups[example]] += derivatives[example]
    steps = np.empty(group_count)
    for group in range(group_count):
        steps[group] = -_LEARNING_RATE * totals[group].real / (totals[group].imag + _L2_PENALTY)
    return steps


@compiled_kernel
def _sum_leaf_values(
    start_example: int,
    stop_example: int,
    features: FloatArray,
    split_features: IndexArray,
    thresholds: FloatArray,
    leaf_values: FloatArray,
    scores: FloatArray,
) -> None:
    """Write the sum of the trees to a range of `scores`."""
    for example in range(start_example, stop_example):
        score = 0.0
        for tree in range(len(leaf_values)):
            split = 0
            for _ in range(_DEPTH):
                split = 2 * split + 1 + (features[split_features[tree, split], example] > thresholds[tree, split])
            score += leaf_values[tree, split - _SPLIT_COUNT]
        scores[example] = score
