"""Influence ranking: how much each node's churn would raise the total risk of the others."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    copy_with_values,
    find_top_indices,
    freeze_array,
)
from desktop_app.model.core.progress import track_progress
from desktop_app.model.spread.propagation import iter_gradients, propagate_noisy_or, recompute_history
from desktop_app.model.spread.rules import compute_final_risk
from desktop_app.model.spread.scenario import Scenario
from desktop_app.model.spread.screening import compute_local_influence, count_preceding_twins

_MAX_EXHAUSTIVE_CANDIDATES = 200
_TRIALS_BEFORE_SCREENING = 20
_SHORTLIST_FACTOR = 3
_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class InfluenceRanking:
    """The top `nodes` and their `influence`, in descending order.

    `upper_bound` has one value per node of the network. `is_exact` is False if only a shortlist was evaluated.
    """

    nodes: IndexArray
    influence: FloatArray
    upper_bound: FloatArray
    is_exact: bool

    @cached_property
    def estimates(self) -> FloatArray:
        """Every node's influence: exact for the top nodes, else the bound capped at the lowest of those."""
        cap = self.influence.min(initial=np.inf)
        return freeze_array(copy_with_values(np.minimum(self.upper_bound, cap), self.nodes, self.influence))


def compute_influence(scenario: Scenario, nodes: IndexArray, rule: str = "noisy-or") -> FloatArray:
    """Return, for each node i of `nodes`, the increase in Σ_{k≠i} p_k(T) when p_i⁰ is set to 1."""
    history = list(propagate_noisy_or(scenario)) if rule == "noisy-or" else [compute_final_risk(scenario, rule)]
    return np.array([_compute_node_influence(scenario, node, history, rule) for node in track_progress(nodes)], float)


def rank_by_influence(scenario: Scenario, count: int, is_eligible: BoolArray, rule: str) -> InfluenceRanking:
    """Return the `count` most influential eligible nodes.

    Under noisy-OR the total risk is concave in p_i⁰, so its gradient is an upper bound on influence: nodes are
    evaluated in descending order of the bound until none can enter the top. The bound does not hold for the
    other rules, which on large networks use it only to select a shortlist.
    """
    history = list(propagate_noisy_or(scenario))
    upper_bound = _compute_upper_bound(scenario, history)
    candidates = scenario.network.select_in_id_order(is_eligible)
    candidates = candidates[np.argsort(-upper_bound[candidates], kind="stable")]
    if rule != "noisy-or":
        shortlist = candidates[: max(_MAX_EXHAUSTIVE_CANDIDATES, _SHORTLIST_FACTOR * count)]
        influence = compute_influence(scenario, shortlist, rule)
        top = find_top_indices(influence, count)
        return InfluenceRanking(shortlist[top], influence[top], upper_bound, len(shortlist) == len(candidates))
    heap: list[tuple[float, int]] = []

    def get_threshold() -> float:
        return heap[0][0] * (1 + _TOLERANCE) + _TOLERANCE if len(heap) == count else -np.inf

    def evaluate_candidates(indices: IndexArray, bounds: FloatArray) -> None:
        for index, candidate_bound in track_progress(
            zip(indices, bounds, strict=True), "Ranking by influence", 2 * count
        ):
            if candidate_bound <= get_threshold():
                break
            heapq.heappush(heap, (_compute_node_influence(scenario, candidates[index], history, rule), -index))
            if len(heap) > count:
                heapq.heappop(heap)

    indices, bounds = np.arange(len(candidates)), upper_bound[candidates]
    initial_count = _TRIALS_BEFORE_SCREENING + 2 * count
    evaluate_candidates(indices[:initial_count], bounds[:initial_count])
    if len(remaining := indices[initial_count:][bounds[initial_count:] > get_threshold()]) > _MAX_EXHAUSTIVE_CANDIDATES:
        remaining = remaining[count_preceding_twins(scenario, candidates[remaining]) < count]
        bounds[remaining] = np.minimum(
            bounds[remaining], compute_local_influence(scenario, history, candidates[remaining])
        )
        remaining = remaining[np.argsort(-bounds[remaining].round(9), kind="stable")]
    evaluate_candidates(remaining, bounds[remaining])
    heap.sort(reverse=True)
    nodes = candidates[[-index for _, index in heap]]
    return InfluenceRanking(nodes, np.array([influence for influence, _ in heap], float), upper_bound, is_exact=True)


def _compute_node_influence(scenario: Scenario, node: int, history: Sequence[FloatArray], rule: str) -> float:
    """Return the increase in the other nodes' final risk, over `history[-1]`, if `node` is a seed."""
    seeded = scenario.add_seed_node(node)
    seeded_risk = (
        recompute_history(seeded, history, node)[-1] if rule == "noisy-or" else compute_final_risk(seeded, rule)
    )
    increase = seeded_risk - history[-1]
    increase[node] = 0
    return float(increase.sum())


def _compute_upper_bound(scenario: Scenario, history: list[FloatArray]) -> FloatArray:
    """Return a first-order upper bound on every node's noisy-OR influence, from one backward pass."""
    # To first order p_i(t) rises by all of its remaining 1 − p_i(t), in every round.
    bound = np.zeros(scenario.network.size)
    for round_index, gradient in iter_gradients(scenario, history, np.ones(len(bound))):
        if round_index < scenario.round_count:
            bound += gradient * (1 - history[round_index])
    headroom = 1 - history[-1]
    return np.minimum(bound, headroom.sum() - headroom)
