"""Customer values, selection of the treatment and control arms, and a plan's expected return."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from desktop_app.files.parsing.numbers import parse_numbers
from desktop_app.model.core.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    copy_with_values,
    divide_or_default,
    freeze_array,
)
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.evaluate.profit import ProfitOptions
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.tabular.column_selection import holds_values, sort_value_names
from desktop_app.model.invalid_cells import format_invalid_cells, get_invalid_cell_column_name
from desktop_app.model.retention import targeting
from desktop_app.model.retention.accounts import AccountSavingsModel, expand_to_accounts, keep_first_lines
from desktop_app.model.retention.experiment import assign_control_group, compute_sample_size
from desktop_app.model.retention.spillover import SpilloverModel
from desktop_app.model.retention.targeting import RetentionPlan
from desktop_app.model.spread.propagation import propagate_noisy_or
from desktop_app.model.spread.rules import SpreadRun, compute_final_risk
from desktop_app.project.components.campaigns import Campaign

_CURVE_POINTS = 12


@dataclass(frozen=True, eq=False)
class CustomerValues:
    """The value of each node, and a mask of those that can be retained. Ineligible nodes have value 0.

    `column` is the source of the values. If it is "", each eligible node has value 1.
    """

    values: FloatArray
    is_eligible: BoolArray
    column: str


def read_node_values(network: Network, column: str) -> FloatArray:
    """Return the value `column` as floats, or ones if it is "".

    A missing value counts as the median, and a negative one as 0. Raises InputError if the column
    does not hold amounts.
    """
    if not column:
        return np.ones(network.size)
    cells = network.find_column(column)
    if not holds_values(cells):
        raise InputError(
            f"The column “{cells.name}” must hold numbers of zero or more, but "
            f"{_describe_unusable_cells(network, cells)}. Correct it, or set {make_option_placeholder('value')}."
        )
    values = cells.cast(float).clip(lower_bound=0)
    return values.fill_null(values.median() or 0).to_numpy()


def find_value_warnings(network: Network, column: str, is_detected: bool) -> tuple[str, ...]:
    """Return warnings about invalid cells in the value column `column`, which may be "".

    If `column` `is_detected`, they include each preferable column that invalid cells ruled out.
    """
    warnings = []
    for name in sort_value_names(network.columns.columns) if is_detected else ():
        if name == column:
            break
        cells = network.columns[name]
        # A column such as customer_value = High/Low is categorical, not numeric with invalid cells.
        if not holds_values(cells) and cells.cast(pl.String).str.contains(r"\d").any():
            fallback = f"“{column}” is used" if column else "Every member has the same value"
            warnings.append(
                f"“{name}” is not used as the customer value: "
                f"{_describe_unusable_cells(network, cells)}. {fallback} instead."
            )
    if column and (cells := network.columns[column]).dtype.is_numeric():
        records = _get_invalid_cells(network, cells)
        for mask, description in (
            (cells.is_null(), "no number in {}. Each counts as the median"),
            (cells < 0, "a negative number in {}. Each counts as 0"),
        ):
            if (selected := records.filter(mask)).count():
                problem = description.format(format_invalid_cells(selected))
                warnings.append(f"The value column “{column}” has {problem}.")
    return tuple(warnings)


def _get_invalid_cells(network: Network, cells: pl.Series) -> pl.Series:
    """Return the importer's record of each invalid cell, or else the bare cell without its row."""
    text = cells.cast(pl.String)
    is_valid = (cells >= 0).fill_null(True) if cells.dtype.is_numeric() else parse_numbers(text, ".").is_not_null()
    records = network.columns.get_column(get_invalid_cell_column_name(cells.name), default=None)
    if records is None:
        return text.set(is_valid, None)
    return records


def find_value_column_problem(network: Network, column: str) -> str:
    """Return why `column` cannot supply the customer values, or "" if it can."""
    if (cells := network.columns.get_column(column, default=None)) is None:
        return "it is missing"
    return "" if cells.count() and holds_values(cells) else _describe_unusable_cells(network, cells)


def _describe_unusable_cells(network: Network, cells: pl.Series) -> str:
    records = _get_invalid_cells(network, cells)
    if not records.count():
        return "it was imported as text" if cells.count() else "it is empty"
    return f"it has text or a negative number in {format_invalid_cells(records)}"


def build_customer_values(network: Network, column: str, is_ineligible: BoolArray) -> CustomerValues:
    return CustomerValues(
        freeze_array(np.where(is_ineligible, 0.0, read_node_values(network, column))),
        freeze_array(~is_ineligible),
        column,
    )


@dataclass(frozen=True, eq=False)
class ScenarioSavingsModel:
    """The counterpart of SpilloverModel for risks that come from a run of a spread rule."""

    run: SpreadRun
    values: FloatArray
    account_codes: IndexArray | None = None

    @property
    def network(self) -> Network:
        return self.run.scenario.network

    @property
    def risk(self) -> FloatArray:
        return self.run.history[-1]

    def _build_plan(self, customers: IndexArray, saving: FloatArray) -> RetentionPlan:
        return RetentionPlan(customers, saving, np.minimum((self.risk * self.values)[customers], saving))

    @cached_property
    def _estimated_savings(self) -> FloatArray:
        scenario = self.run.scenario
        return targeting.estimate_savings(scenario, list(propagate_noisy_or(scenario)), self.values)

    def estimate_savings(self) -> FloatArray:
        """Return the first-order saving under noisy-OR from retaining each node alone."""
        return self._estimated_savings

    def build_plan(self, customers: IndexArray) -> RetentionPlan:
        """Return the plan that retains `customers`. Their exact joint saving is apportioned by the estimates."""
        estimates = self._estimated_savings[customers]
        shares = divide_or_default(estimates, estimates.sum())
        return self._build_plan(customers, self.compute_total_saving(customers) * shares)

    def _compute_marginal_savings(self, customers: IndexArray) -> FloatArray:
        return targeting.compute_marginal_savings(self.run.scenario, self.values, customers, self.run.rule)

    def select_customers(self, preselected: IndexArray, is_eligible: BoolArray, budget: int) -> RetentionPlan:
        """Return a plan of `preselected`, followed by up to `budget` greedily selected eligible customers."""
        selected, saving = targeting.select_customers(
            self.run.scenario.retain_nodes(preselected), self.values, is_eligible, budget
        )
        customers = np.concatenate([preselected, selected])
        if self.run.rule != "noisy-or":
            return self._build_plan(customers, self._compute_marginal_savings(customers))
        return self._build_plan(customers, np.concatenate([self._compute_marginal_savings(preselected), saving]))

    def compute_residual_risk(self, customers: IndexArray) -> FloatArray:
        """Return the final risk of each node if `customers` are retained."""
        return compute_final_risk(self.run.scenario.retain_nodes(customers), self.run.rule)

    def compute_total_saving(self, customers: IndexArray) -> float:
        """Return the expected value saved, over all nodes, if `customers` are retained."""
        return float(((self.risk - self.compute_residual_risk(customers)) * self.values).sum())


SavingsModel = SpilloverModel | ScenarioSavingsModel
ListModel = SavingsModel | AccountSavingsModel


@dataclass(frozen=True, eq=False)
class TargetSelection:
    """The selected customers of both arms, in rank order.

    The first `manual_count` were added by the user, and are never controls.
    """

    selected: RetentionPlan
    is_control: BoolArray
    manual_count: int

    @cached_property
    def treatment_plan(self) -> RetentionPlan:
        """The plan for the customers who are contacted."""
        selected, is_treated = self.selected, ~self.is_control
        return RetentionPlan(
            selected.customers[is_treated], selected.saving[is_treated], selected.direct_saving[is_treated]
        )

    @property
    def is_manual(self) -> BoolArray:
        return np.arange(len(self.is_control)) < self.manual_count

    @property
    def controls(self) -> IndexArray:
        return self.selected.customers[self.is_control]


@dataclass(frozen=True)
class ControlAssignment:
    """The random assignment of `control_fraction` of a list to the control group.

    The accounts in `sent_campaign` stay in their arm, since contacting them may have begun.
    """

    control_fraction: float
    random_seed: tuple[int, ...]
    sent_campaign: Campaign | None

    def assign_controls(self, customers: IndexArray, model: ListModel) -> BoolArray:
        """Return a mask of the controls among `customers`, which are in rank order."""
        network = model.network
        is_control = self.get_sent_arm_mask(model, control_arm=True)[customers]
        is_new = ~is_control & ~self.get_sent_arm_mask(model, control_arm=False)[customers]
        missing_count = round(len(customers) * self.control_fraction) - is_control.sum()
        random_keys = np.random.default_rng(self.random_seed).random(network.size)
        random_keys = random_keys[network.id_rank[customers[is_new]]]
        is_control[is_new] = assign_control_group(random_keys, int(np.clip(missing_count, 0, len(random_keys))))
        return is_control

    def get_sent_arm_mask(self, model: ListModel, control_arm: bool) -> BoolArray:
        """Return a mask of the lines whose account is in the control or treatment arm of `sent_campaign`."""
        if self.sent_campaign is None:
            return np.zeros(model.network.size, bool)
        return expand_to_accounts(self.sent_campaign.is_in_arm(model.network.ids, control_arm), model.account_codes)


def select_targets(
    savings_model: ListModel,
    is_allowed: BoolArray,
    added: IndexArray,
    dropped: IndexArray,
    budget: int,
    assignment: ControlAssignment,
) -> TargetSelection:
    """Select up to `budget` customers to contact, and their control group.

    The allowed nodes in `added` come first and count against `budget`; `dropped` are never
    selected, nor are the other lines of their accounts.
    """
    added = keep_first_lines(added[is_allowed[added]], savings_model.account_codes)
    is_edited = copy_with_values(np.zeros(len(is_allowed), bool), np.concatenate([added, dropped]), True)
    is_eligible = is_allowed & ~expand_to_accounts(is_edited, savings_model.account_codes)
    remaining_budget = max(budget - len(added), 0)
    selected = savings_model.select_customers(
        added, is_eligible, compute_sample_size(remaining_budget, assignment.control_fraction)
    )
    is_control = assignment.assign_controls(selected.customers[len(added) :], savings_model)
    selection = TargetSelection(selected, np.append(np.zeros(len(added), bool), is_control), len(added))
    if assignment.sent_campaign is None:
        return selection
    is_contactable = is_eligible & ~assignment.get_sent_arm_mask(savings_model, control_arm=True)
    return _resize_treatment_arm(selection, len(added) + remaining_budget, savings_model, is_contactable)


def _resize_treatment_arm(
    selection: TargetSelection, target_count: int, savings_model: ListModel, is_eligible: BoolArray
) -> TargetSelection:
    """Extend or truncate `selection` to `target_count` contacts.

    Preserving the arms of a sent campaign can leave that count slightly off.
    """
    customers = selection.selected.customers
    treated_ranks = np.flatnonzero(~selection.is_control)
    if len(treated_ranks) > target_count:
        customers = customers[: treated_ranks[target_count]]
    elif len(treated_ranks) == target_count:
        return selection
    extra_count = max(target_count - len(treated_ranks), 0)
    selected = savings_model.select_customers(customers, copy_with_values(is_eligible, customers, False), extra_count)
    is_control = np.zeros(len(selected.customers), bool)
    is_control[: len(customers)] = selection.is_control[: len(customers)]
    return TargetSelection(selected, is_control, selection.manual_count)


@dataclass(frozen=True, eq=False)
class ReturnCurves:
    """The expected net return at each of `contact_counts`, for the plan and for a sort by risk × value."""

    contact_counts: IndexArray
    plan: FloatArray
    risk_times_value: FloatArray


def compute_expected_returns(
    savings_model: ListModel, customer_values: CustomerValues, plan: RetentionPlan, profit_options: ProfitOptions
) -> FloatArray:
    """Return the expected net return of each contact in `plan`, in money."""
    return _compute_gross_return(plan.saving, customer_values, profit_options) - profit_options.compute_expected_cost(
        savings_model.risk[plan.customers]
    )


def _compute_gross_return(
    saving: FloatArray, customer_values: CustomerValues, profit_options: ProfitOptions
) -> FloatArray:
    return profit_options.acceptance * saving * profit_options.compute_value_multiplier(customer_values.column)


def compute_return_curves(
    savings_model: ListModel,
    customer_values: CustomerValues,
    is_allowed: BoolArray,
    selection: TargetSelection,
    profit_options: ProfitOptions,
) -> ReturnCurves:
    """Compare the cumulative net return of `selection` with that of a sort by risk × value.

    The sort assigns the same ranks to the control group.
    """
    contact_count = len(selection.treatment_plan.customers)
    counts = np.unique(np.linspace(0, contact_count, _CURVE_POINTS + 1).round().astype(int))

    def compute_curve(customers: IndexArray) -> FloatArray:
        saving = np.array([savings_model.compute_total_saving(customers[:count]) for count in counts])
        costs = np.concatenate([[0], np.cumsum(profit_options.compute_expected_cost(savings_model.risk[customers]))])
        return _compute_gross_return(saving, customer_values, profit_options) - costs[counts]

    value_at_risk = savings_model.risk * customer_values.values
    baseline_ranking = targeting.select_top_nodes(
        savings_model.network, value_at_risk, is_allowed, len(selection.is_control)
    )
    return ReturnCurves(
        counts,
        compute_curve(selection.treatment_plan.customers),
        compute_curve(baseline_ranking[~selection.is_control]),
    )
