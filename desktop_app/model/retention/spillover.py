"""Retention targeting from a forecast: the direct saving plus the spillover to neighbours.

Retaining i saves risk_i · value_i, and β · risk_i · w_ij · (1 − risk_j) · value_j for each neighbour j that is
not also retained. That is one propagation round, since β is fitted for one horizon.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.network import Network
from desktop_app.model.retention.targeting import RetentionPlan


@dataclass(frozen=True, eq=False)
class SpilloverModel:
    """A one-round model of retention savings, from each node's forecast `risk` and its `values` entry.

    There is no spillover between lines with the same `account_codes` entry, since β is fitted between accounts.
    """

    network: Network
    risk: FloatArray
    values: FloatArray
    beta: float
    account_codes: IndexArray | None = None

    def _remove_account_edges(self, weights: FloatArray) -> FloatArray:
        if self.account_codes is None:
            return weights
        return np.where(self.network.adjacency.is_internal_entry(self.account_codes), 0, weights)

    @cached_property
    def _outgoing(self) -> FloatArray:
        return self._remove_account_edges(self.network.adjacency.outgoing)

    @cached_property
    def _incoming(self) -> FloatArray:
        return self._remove_account_edges(self.network.adjacency.incoming)

    @cached_property
    def _exposure(self) -> FloatArray:
        """The value of each node that a neighbour's churn could still remove: value · (1 − risk)."""
        return self.values * (1 - self.risk)

    def _compute_spillover(self, exposure: FloatArray) -> FloatArray:
        """Return the expected part of its neighbours' `exposure` that retaining each node saves."""
        if not self.beta:
            return np.zeros(len(exposure))
        adjacency = self.network.adjacency
        return self.beta * self.risk * (adjacency.to_matrix(self._outgoing) @ exposure)

    def estimate_savings(self) -> FloatArray:
        """Return the saving from retaining each node alone."""
        return self.risk * self.values + self._compute_spillover(self._exposure)

    def build_plan(self, customers: IndexArray) -> RetentionPlan:
        """Return the plan that retains exactly `customers`, with no spillover counted among them."""
        direct_saving = (self.risk * self.values)[customers]
        return RetentionPlan(
            customers,
            direct_saving + self._compute_spillover(copy_with_values(self._exposure, customers, 0))[customers],
            direct_saving,
        )

    def compute_total_saving(self, customers: IndexArray) -> float:
        return float(self.build_plan(customers).saving.sum())

    def compute_residual_risk(self, customers: IndexArray) -> FloatArray:
        """Return every node's risk if `customers` are retained."""
        adjacency = self.network.adjacency
        direct_reduction = copy_with_values(np.zeros(len(self.risk)), customers, self.risk[customers])
        indirect_reduction = self.beta * (1 - self.risk) * (adjacency.to_matrix(self._incoming) @ direct_reduction)
        return np.maximum(self.risk - direct_reduction - indirect_reduction, 0)

    def select_customers(self, preselected: IndexArray, is_eligible: BoolArray, budget: int) -> RetentionPlan:
        """Return a plan of `preselected` followed by up to `budget` eligible customers.

        Uses lazy greedy selection (CELF): a selection can only lower its neighbours' marginal
        gains, so only the candidates near the top are re-evaluated.
        """
        gains = self.estimate_savings()
        for customer in preselected:
            self._update_gains(customer, gains)
        candidates = self.network.select_in_id_order(is_eligible)
        candidates = candidates[np.argsort(-gains[candidates], kind="stable")]
        bounds = gains[candidates]
        heap: list[tuple[float, int]] = []
        selected = []
        next_index = 0
        for _ in track_progress(range(min(budget, len(candidates))), "Choosing whom to keep"):
            while True:
                if next_index < len(bounds) and (not heap or bounds[next_index] > -heap[0][0]):
                    heapq.heappush(heap, (-bounds[next_index], next_index))
                    next_index += 1
                negated_bound, index = heapq.heappop(heap)
                if gains[candidates[index]] >= -negated_bound:
                    break
                heapq.heappush(heap, (-gains[candidates[index]], index))
            selected.append(candidates[index])
            self._update_gains(candidates[index], gains)
        customers = np.concatenate([preselected, np.array(selected, np.int64)])
        order = np.argsort(-self.build_plan(customers).saving[len(preselected) :], kind="stable")
        return self.build_plan(np.concatenate([preselected, customers[len(preselected) :][order]]))

    def _update_gains(self, customer: int, gains: FloatArray) -> None:
        """Subtract from each neighbour's gain the spillover, both ways, with the retained `customer`."""
        if not self.beta:
            return
        adjacency = self.network.adjacency
        row = adjacency.get_row_slice(customer)
        neighbours = adjacency.neighbours[row]
        gains[neighbours] -= self.beta * (
            self.risk[neighbours] * self._incoming[row] * self._exposure[customer]
            + self.risk[customer] * self._outgoing[row] * self._exposure[neighbours]
        )
