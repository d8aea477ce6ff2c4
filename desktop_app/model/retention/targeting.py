"""Greedy selection of the customers whose retention minimises the expected loss Σ value·p(T)."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import (
    Array,
    BoolArray,
    FloatArray,
    IndexArray,
    divide_or_default,
    find_top_indices,
    freeze_array,
)
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.network import Network
from desktop_app.model.spread.propagation import iter_gradients, propagate_noisy_or, recompute_history
from desktop_app.model.spread.rules import compute_final_risk
from desktop_app.model.spread.scenario import Scenario

_WORK_PER_SELECTION = 4_000_000
_RUN_OVERHEAD = 5_000
_MIN_TRIES = 3
_ACCEPTANCE_RATIO = 0.99
_REFRESH_INTERVAL = 4
_MAX_EXTRA_TRIES = 8
_MAX_SEQUENTIAL_BUDGET = 100
_BATCH_DIVISOR = 8


@dataclass(frozen=True, eq=False)
class RetentionPlan:
    """The `customers` to retain, as node indices in rank order, and the expected savings.

    If all are retained, `saving[r]` is the part attributed to `customers[r]`, and
    `direct_saving[r]` is that customer's own risk × value.
    """

    customers: IndexArray
    saving: FloatArray
    direct_saving: FloatArray

    @property
    def spillover(self) -> FloatArray:
        """The part of each saving that is due to the lower risk of other customers."""
        return self.saving - self.direct_saving

    def __post_init__(self) -> None:
        freeze_array(self.customers)


def select_customers(
    scenario: Scenario, values: FloatArray, is_eligible: BoolArray, budget: int
) -> tuple[IndexArray, FloatArray]:
    """Return up to `budget` eligible customers to retain, and the marginal saving of each.

    Selection is greedy under noisy-OR, in batches until `_MAX_SEQUENTIAL_BUDGET` remain.
    """
    budget = min(budget, int(is_eligible.sum()))
    is_available = is_eligible.copy()
    customers = []
    marginal_savings = []
    while budget > _MAX_SEQUENTIAL_BUDGET:
        batch, batch_savings = _select_batch(scenario, values, is_available, max(budget // _BATCH_DIVISOR, 1))
        customers.append(batch)
        marginal_savings.append(batch_savings)
        is_available[batch] = False
        scenario = scenario.retain_nodes(batch)
        budget -= len(batch)
    last_batch, batch_savings = _select_sequentially(scenario, values, is_available, budget)
    return np.concatenate([*customers, last_batch]), np.concatenate([*marginal_savings, batch_savings])


def _select_batch(
    scenario: Scenario, values: FloatArray, is_available: BoolArray, max_size: int
) -> tuple[IndexArray, FloatArray]:
    """Return the top customers by estimated saving, and their savings.

    Neighbours of a selected customer are skipped, since their savings would overlap. The joint
    saving is exact, and is apportioned by the estimates.
    """
    history = list(propagate_noisy_or(scenario))
    estimate = estimate_savings(scenario, history, values)
    adjacency = scenario.network.adjacency
    is_selectable = is_available.copy()
    batch = []
    for customer in select_top_nodes(scenario.network, estimate, is_available, max_size):
        if is_selectable[customer]:
            batch.append(customer)
            is_selectable[adjacency.neighbours[adjacency.get_row_slice(customer)]] = False
    saving = _compute_loss(values, history[-1]) - _compute_loss(
        values, compute_final_risk(scenario.retain_nodes(batch))
    )
    return np.array(batch), saving * divide_or_default(estimate[batch], estimate[batch].sum())


def _select_sequentially(
    scenario: Scenario, values: FloatArray, is_eligible: BoolArray, budget: int
) -> tuple[IndexArray, FloatArray]:
    """Select `budget` customers greedily under noisy-OR; return them and their marginal savings.

    One backward pass estimates every saving. The top candidates are then evaluated exactly, more of
    them the cheaper a run is, until the best exact saving matches every remaining estimate.
    """
    work = len(scenario.network.adjacency.neighbours) * scenario.round_count + _RUN_OVERHEAD
    try_count = max(_WORK_PER_SELECTION // work // max(budget // 20, 1), _MIN_TRIES)
    is_available = is_eligible.copy()
    correction = np.ones(len(values))
    history = list(propagate_noisy_or(scenario))
    customers = []
    marginal_savings = []
    for rank in track_progress(range(budget), "Choosing whom to keep"):
        if try_count > _MIN_TRIES or rank % _REFRESH_INTERVAL == 0:
            estimate = estimate_savings(scenario, history, values)
        expected = np.where(is_available, estimate * correction, -np.inf)
        loss = _compute_loss(values, history[-1])
        best = -1
        best_saving = -np.inf
        for attempt in range(try_count + _MAX_EXTRA_TRIES):
            customer = _find_best_node(expected, scenario.network.id_rank)
            can_stop = attempt >= try_count and best_saving >= _ACCEPTANCE_RATIO * expected[customer]
            if can_stop or expected[customer] == -np.inf:
                break
            trial_history = recompute_history(scenario.retain_nodes([customer]), history, customer)
            saving = loss - _compute_loss(values, trial_history[-1])
            correction[customer] = saving / estimate[customer] if estimate[customer] > 1e-12 else 1
            expected[customer] = -np.inf
            if saving > best_saving:
                best = customer
                best_saving = saving
                best_history = trial_history
        scenario = scenario.retain_nodes([best])
        history = best_history
        is_available[best] = False
        customers.append(best)
        marginal_savings.append(best_saving)
    return np.array(customers, np.int64), np.array(marginal_savings, float)


def _find_best_node(scores: FloatArray, id_rank: IndexArray) -> int:
    """Return the node with the highest score; the lowest id wins among equals."""
    best_nodes = np.flatnonzero(scores == scores.max())
    return int(best_nodes[id_rank[best_nodes].argmin()])


def _compute_loss(values: FloatArray, risk: FloatArray) -> float:
    # Not a dot product: BLAS threads would compete with the kernel threads.
    return float((values * risk).sum())


def estimate_savings(scenario: Scenario, history: list[FloatArray], values: FloatArray) -> FloatArray:
    """Return the first-order saving from retaining each customer: Σ_t gradient(t) · p(t)."""
    estimate = np.zeros(len(values))
    for round_index, gradient in iter_gradients(scenario, history, values):
        estimate += gradient * history[round_index]
    return estimate


def compute_total_savings(
    scenario: Scenario, values: FloatArray, customers: IndexArray, budgets: IndexArray, rule: str = "noisy-or"
) -> FloatArray:
    """Return the total saving from retaining the first `budget` of `customers`, for each of `budgets`."""
    losses = [
        _compute_loss(values, compute_final_risk(scenario.retain_nodes(customers[:budget]), rule))
        for budget in track_progress([0, *budgets], "Measuring savings")
    ]
    return losses[0] - np.array(losses[1:])


def compute_marginal_savings(scenario: Scenario, values: FloatArray, customers: IndexArray, rule: str) -> FloatArray:
    """Return the additional saving under `rule` from retaining each of `customers`, in order."""
    totals = compute_total_savings(scenario, values, customers, np.arange(1, len(customers) + 1), rule)
    return np.diff(totals, prepend=0)


def select_top_nodes(network: Network, scores: Array, is_eligible: BoolArray, count: int) -> IndexArray:
    """Return the `count` eligible nodes with the highest `scores`; equal scores are in id order."""
    candidates = network.select_in_id_order(is_eligible)
    return candidates[find_top_indices(scores[candidates], count)]
