"""Edge lists: deduplication of (source, target, weight) rows, and normalisation of weights."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core import limits
from desktop_app.model.core.arrays import (
    Array,
    BoolArray,
    FloatArray,
    IndexArray,
    divide_or_default,
    freeze_array,
    sort_by_key,
)
from desktop_app.model.core.errors import InputError

WEIGHT_MAPPINGS = {"auto": "From the weights", "equal": "All 1", "share": "Share of the receiver's total"}


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Distinct node pairs, sorted, with `sources < targets`. Each array has one element per edge.

    `forward` is the weight from source to target and `backward` the reverse; NaN means that the edge has no arc
    in that direction. A symmetric edge list shares one array for both. `has_raw_weights` means that the weights
    are totals (calls, seconds), not yet normalised to [0, 1].
    """

    sources: IndexArray
    targets: IndexArray
    forward: FloatArray
    backward: FloatArray
    has_raw_weights: bool = False

    def __post_init__(self) -> None:
        limits.EDGES.check_count(len(self.sources))
        if np.array_equal(self.forward, self.backward):
            object.__setattr__(self, "backward", self.forward)
        for array in (self.sources, self.targets, self.forward, self.backward):
            freeze_array(array)

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def is_symmetric(self) -> bool:
        return self.forward is self.backward

    def select_edges(self, keep_mask: Array) -> EdgeList:
        forward, backward = self.forward[keep_mask], self.backward[keep_mask]
        return EdgeList(self.sources[keep_mask], self.targets[keep_mask], forward, backward, self.has_raw_weights)

    def replace_weights(self, forward: FloatArray | float, backward: FloatArray | float) -> EdgeList:
        """Return a copy with these normalised weights, in the directions that have an arc."""
        forward = np.where(np.isnan(self.forward), np.nan, forward)
        backward = np.where(np.isnan(self.backward), np.nan, backward)
        return EdgeList(self.sources, self.targets, forward, backward)

    def reindex_nodes(self, new_indices: IndexArray) -> EdgeList:
        """Return the edges with each node mapped to `new_indices[node]`; a negative index drops its edges."""
        remaining = self.select_edges((new_indices[self.sources] >= 0) & (new_indices[self.targets] >= 0))
        pairs = PairIndex.from_rows(new_indices[remaining.sources], new_indices[remaining.targets])
        forward, backward = remaining.forward[pairs.order], remaining.backward[pairs.order]
        return EdgeList(
            pairs.sources,
            pairs.targets,
            np.where(pairs.is_forward, forward, backward),
            np.where(pairs.is_forward, backward, forward),
            self.has_raw_weights,
        )

    def to_rows(self) -> tuple[IndexArray, IndexArray, FloatArray]:
        """Return (sources, targets, weights): one row per edge if symmetric, otherwise one per arc."""
        return (self.sources, self.targets, self.forward) if self.is_symmetric else self.to_arcs()

    def to_arcs(self) -> tuple[IndexArray, IndexArray, FloatArray]:
        """Return (sources, targets, weights), with one row for each direction that has an arc."""
        weights = np.concatenate([self.forward, self.backward])
        has_arc = ~np.isnan(weights)
        sources = np.concatenate([self.sources, self.targets])[has_arc]
        return sources, np.concatenate([self.targets, self.sources])[has_arc], weights[has_arc]

    def normalise_weights(self, mapping: str) -> tuple[FloatArray, FloatArray]:
        """Return the forward and backward weights in [0, 1], with 0 where there is no arc.

        `mapping` is "equal" (all 1), "share" (the fraction of the receiver's incoming total) or
        "auto" (log(1 + w) / log(1 + max w) for raw weights, otherwise unchanged).
        """
        if mapping == "share":
            forward, backward = np.nan_to_num(self.forward), np.nan_to_num(self.backward)
            node_count = int(self.targets.max(initial=0)) + 1
            totals = np.bincount(self.targets, forward, node_count) + np.bincount(self.sources, backward, node_count)
            return divide_or_default(forward, totals[self.targets]), divide_or_default(backward, totals[self.sources])
        max_weight = np.fmax.reduce(np.fmax(self.forward, self.backward), initial=0.0)

        def apply_mapping(weights: FloatArray) -> FloatArray:
            if mapping == "equal":
                return np.where(np.isnan(weights), 0.0, 1.0)
            return np.fmax(
                divide_or_default(np.log1p(weights), np.log1p(max_weight)) if self.has_raw_weights else weights, 0
            )

        forward = apply_mapping(self.forward)
        return forward, forward if self.is_symmetric else apply_mapping(self.backward)


@dataclass(frozen=True)
class PairIndex:
    """Rows grouped by unordered node pair, without self-loops.

    `sources` and `targets` hold the distinct pairs. `order` sorts the rows by pair, `starts` is each pair's
    first index in `order`, and `is_forward` marks the sorted rows that have source < target.
    """

    sources: IndexArray
    targets: IndexArray
    order: IndexArray
    starts: IndexArray
    is_forward: BoolArray

    @classmethod
    def from_rows(cls, sources: IndexArray, targets: IndexArray) -> PairIndex:
        """Group the rows by unordered pair, with a two-pass radix sort."""
        low = np.minimum(sources, targets).astype(np.int32, copy=False)
        high = np.maximum(sources, targets).astype(np.int32, copy=False)
        node_count = int(high.max(initial=0)) + 1
        order: IndexArray = np.flatnonzero(low != high).astype(np.int32)
        order = sort_by_key(low, node_count, sort_by_key(high, node_count, order))
        low, high = low[order], high[order]
        is_new_pair = np.ones(len(order), bool)
        is_new_pair[1:] = (low[1:] != low[:-1]) | (high[1:] != high[:-1])
        starts = np.flatnonzero(is_new_pair)
        return cls(low[starts], high[starts], order, starts, (sources < targets)[order])

    def sum_weights(self, weights: Array | None = None) -> tuple[FloatArray, FloatArray]:
        """Return each pair's forward and backward sums of `weights`, or by default its row counts."""
        values = np.ones(len(self.order)) if weights is None else weights[self.order].astype(float)
        forward = np.where(self.is_forward, values, 0.0)
        backward = values - forward
        if len(self.starts) == len(values):
            return forward, backward
        return np.add.reduceat(forward, self.starts), np.add.reduceat(backward, self.starts)


def merge_rows(
    sources: IndexArray, targets: IndexArray, weights: Array | None = None, directed: bool = False
) -> EdgeList:
    """Build an edge list from rows, merging duplicates and dropping self-loops.

    Weights within [0, 1] are taken as normalised: duplicates are averaged, and a row applies in
    both directions unless `directed` is set or the reverse row is listed too. Other weights, and
    counts of duplicate unweighted rows, are raw and are summed.
    """
    if weights is not None and not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Weights must be finite and not negative.")
    pairs = PairIndex.from_rows(sources, targets)
    counts = pairs.sum_weights()
    forward, backward = counts if weights is None else pairs.sum_weights(weights)
    values = np.maximum(*counts) if weights is None else weights[pairs.order]
    has_raw_weights = bool(values.max(initial=0) > 1)
    if not has_raw_weights:
        forward = divide_or_default(forward, counts[0], np.nan)
        backward = divide_or_default(backward, counts[1], np.nan)
    if directed:
        forward = np.where(counts[0] > 0, forward, np.nan)
        backward = np.where(counts[1] > 0, backward, np.nan)
    elif has_raw_weights:
        forward = backward = forward + backward
    else:
        forward = np.where(counts[0] > 0, forward, backward)
        backward = np.where(counts[1] > 0, backward, forward)
    return EdgeList(pairs.sources, pairs.targets, forward, backward, has_raw_weights)
