"""The account as the unit of a retention plan: one contact retains all of its covered lines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values
from desktop_app.model.graph.network import Network
from desktop_app.model.retention.targeting import RetentionPlan, select_top_nodes


def encode_accounts(cells: pl.Series, id_rank: IndexArray) -> IndexArray:
    """Return an integer below the node count for each account in `cells`. An empty cell is an account of its own."""
    lines = pl.DataFrame({"account": cells.cast(pl.String).str.strip_chars().replace("", None), "rank": id_rank})
    codes = pl.when(pl.col("account").is_null()).then("rank").otherwise(pl.col("rank").min().over("account"))
    return lines.select(codes).to_series().to_numpy()


def expand_to_accounts(is_selected: BoolArray, account_codes: IndexArray | None) -> BoolArray:
    """Return a mask of the lines that share an account with a line in `is_selected`."""
    return is_selected if account_codes is None else np.isin(account_codes, account_codes[is_selected])


def count_barred_targets(
    line_model: LineSavingsModel, is_eligible: BoolArray, is_allowed: BoolArray, top_count: int
) -> int:
    """Count, among the `top_count` eligible accounts or lines by standalone saving, those with no allowed line."""
    network, savings = line_model.network, line_model.estimate_savings()
    if (codes := line_model.account_codes) is not None:
        lines = keep_first_lines(network.select_in_id_order(is_eligible), codes)
        savings = np.bincount(codes, np.where(is_eligible, savings, 0))[codes]
        is_eligible = copy_with_values(np.zeros(network.size, bool), lines, True)
        is_allowed = expand_to_accounts(is_allowed, codes)
    return int((~is_allowed[select_top_nodes(network, savings, is_eligible, top_count)]).sum())


def keep_first_lines(lines: IndexArray, account_codes: IndexArray | None) -> IndexArray:
    """Return the first of `lines` in each account, in their order."""
    if account_codes is None:
        return lines
    return lines[np.sort(np.unique(account_codes[lines], return_index=True)[1])]


class LineSavingsModel(Protocol):
    """A model of the value that is saved by retaining individual lines."""

    @property
    def network(self) -> Network: ...

    @property
    def risk(self) -> FloatArray: ...

    @property
    def account_codes(self) -> IndexArray | None: ...

    def estimate_savings(self) -> FloatArray: ...

    def build_plan(self, customers: IndexArray) -> RetentionPlan: ...

    def compute_residual_risk(self, customers: IndexArray) -> FloatArray: ...


@dataclass(frozen=True, eq=False)
class AccountSavingsModel:
    """A savings model whose customers are accounts, each identified by one of its lines.

    Contacting a line retains every line of its account in `is_covered`. Their risk × value is a
    direct saving, not spillover. `account_codes` has one integer per node. Accounts are ranked by
    saving + `risk_weight` × risk, which is the order of their expected net returns.
    """

    line_model: LineSavingsModel
    account_codes: IndexArray
    is_covered: BoolArray
    risk_weight: float

    @property
    def network(self) -> Network:
        return self.line_model.network

    @property
    def risk(self) -> FloatArray:
        return self.line_model.risk

    @cached_property
    def _line_savings(self) -> FloatArray:
        return np.where(self.is_covered, self.line_model.estimate_savings(), 0)

    @cached_property
    def _is_primary(self) -> BoolArray:
        """A mask of the covered line with the largest net return in each account; the lowest id wins a tie."""
        scores = self._line_savings + self.risk_weight * self.risk
        lines = select_top_nodes(self.network, scores, self.is_covered, int(self.is_covered.sum()))
        return copy_with_values(np.zeros(self.network.size, bool), keep_first_lines(lines, self.account_codes), True)

    def _sum_by_account(self, lines: IndexArray, values: FloatArray) -> FloatArray:
        """Return, for each node, the sum of `values` over the `lines` of its account."""
        return np.bincount(self.account_codes[lines], values, self.network.size)[self.account_codes]

    def _mask_accounts(self, customers: IndexArray) -> BoolArray:
        return np.isin(self.account_codes, self.account_codes[customers])

    def find_lines(self, customers: IndexArray) -> IndexArray:
        """Return the covered lines of the accounts of `customers`, in id order."""
        return self.network.select_in_id_order(self._mask_accounts(customers) & self.is_covered)

    def list_other_lines(self, customers: IndexArray) -> pl.Series:
        """Return, for each of `customers`, a list of the ids of the other covered lines of its account."""
        lines = self.find_lines(customers)
        lines = lines[~np.isin(lines, customers)]
        table = pl.DataFrame({"account": self.account_codes[lines], "other_lines": self.network.ids.gather(lines)})
        accounts = pl.DataFrame({"account": self.account_codes[customers]})
        joined = accounts.join(table.group_by("account").all(), on="account", how="left", maintain_order="left")
        return joined["other_lines"].fill_null([])

    def estimate_savings(self) -> FloatArray:
        """Return each account's saving if it alone is retained, at its primary line; 0 at other nodes."""
        lines = self.network.select_in_id_order(self.is_covered)
        return np.where(self._is_primary, self._sum_by_account(lines, self._line_savings[lines]), 0)

    def build_plan(self, customers: IndexArray) -> RetentionPlan:
        """Return the plan that retains the accounts of `customers`, which must be distinct."""
        plan = self.line_model.build_plan(self.find_lines(customers))
        return RetentionPlan(
            customers,
            self._sum_by_account(plan.customers, plan.saving)[customers],
            self._sum_by_account(plan.customers, plan.direct_saving)[customers],
        )

    def select_customers(self, preselected: IndexArray, is_eligible: BoolArray, budget: int) -> RetentionPlan:
        """Return a plan of `preselected`, followed by up to `budget` other accounts with the largest returns."""
        is_candidate = self._is_primary & is_eligible & ~self._mask_accounts(preselected)
        scores = self.estimate_savings() + self.risk_weight * self.risk
        selected = select_top_nodes(self.network, scores, is_candidate, budget)
        return self.build_plan(np.concatenate([preselected, selected]))

    def compute_total_saving(self, customers: IndexArray) -> float:
        return float(self.line_model.build_plan(self.find_lines(customers)).saving.sum())

    def compute_residual_risk(self, customers: IndexArray) -> FloatArray:
        """Return every node's risk if the accounts of `customers` are retained."""
        return self.line_model.compute_residual_risk(self.find_lines(customers))
