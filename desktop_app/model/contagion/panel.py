"""The variables of the hazard models in each time step, including the placebo's exposure."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from desktop_app.model.contagion.edge_classes import EdgeClass
from desktop_app.model.contagion.observations import ExposureEdges, Observations
from desktop_app.model.contagion.regression import AT_RISK_ROW
from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray, sort_by_key
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.forecast.call_history import TICKS_PER_HORIZON, TICKS_PER_LAG

TESTED_CLASSES = (EdgeClass.INTERNAL, EdgeClass.BRIDGE)
# The lower bounds of the bins of time since a neighbour's churn. The last bin is unbounded.
WINDOW_BIN_STARTS = np.array([0, 1, 2]) * TICKS_PER_HORIZON
CURVE_BIN_STARTS = np.array([0, 1, 2, 3, 4, 6]) * TICKS_PER_HORIZON // 3
# The lower bounds of the bins of time from a date to the end of a step. Earlier times are the reference.
_DATE_BIN_STARTS = np.array([-6, -2, 0, 1, 2, 3, 4, 6, 8, 12]) * TICKS_PER_HORIZON / 6
_ACTIVITY_LAGS = 2


class Panel:
    """Builds one matrix per time step, shape (variables, customers). Each `…_row(s)` attribute indexes it.

    Attributes:
        outcome_row, censored_row: 1 if the customer churned in the step, or was censored in it.
        degree_rows, exposure_rows: For each edge class present, the weight of all known
            neighbours, and of the churned ones in each of WINDOW_BIN_STARTS.
        new_degree_row: The weight of the edges that appeared in the last horizon.
        curve_rows, placebo_rows: The exposure through TESTED_CLASSES in CURVE_BIN_STARTS, and
            through those edges after rewiring in WINDOW_BIN_STARTS.
        date_rows: Indicators of the time since each date column.
        covariate_rows, activity_rows: Node columns, and the log of the latest call counts.
    """

    def __init__(self, observations: Observations) -> None:
        self.observations = observations
        self.row_count = AT_RISK_ROW + 1
        edges = observations.edges
        classes = sorted({*map(EdgeClass, np.unique(edges.classes)), *TESTED_CLASSES})
        self.outcome_row, self.censored_row, self.new_degree_row = self._allocate_rows(3)
        self.degree_rows = dict(zip(classes, self._allocate_rows(len(classes)), strict=True))
        self.exposure_rows = {edge_class: self._allocate_rows(len(WINDOW_BIN_STARTS)) for edge_class in classes}
        self.curve_rows = self._allocate_rows(len(CURVE_BIN_STARTS))
        self.placebo_rows = self._allocate_rows(len(WINDOW_BIN_STARTS))
        self.date_rows = {name: self._allocate_rows(len(_DATE_BIN_STARTS)) for name in observations.date_ticks}
        self.covariate_rows = self._allocate_rows(len(observations.covariates))
        self.activity_rows = self._allocate_rows(_ACTIVITY_LAGS if observations.censors_silence else 0)

    def _allocate_rows(self, count: int) -> list[int]:
        self.row_count += count
        return list(range(self.row_count - count, self.row_count))

    @cached_property
    def tested_edges(self) -> ExposureEdges:
        edges = self.observations.edges
        return _select_edges(edges, np.isin(edges.classes, TESTED_CLASSES))

    @cached_property
    def _edge_csr(self) -> tuple[Array, ...]:
        """The `indptr`, `edge_fields` and `weights` of `_fill_edge_variables`."""
        observations, edges = self.observations, self.observations.edges
        customer_count = len(observations.churn_ticks)
        is_tested = np.isin(edges.classes, TESTED_CLASSES)
        placebo_ticks = np.full_like(edges.churn_ticks, -1)
        placebo_ticks[is_tested] = rewire_edges(self.tested_edges, observations).churn_ticks
        class_indices = np.searchsorted(list(self.degree_rows), edges.classes)
        degree_rows = np.array(list(self.degree_rows.values()))[class_indices]
        exposure_rows = np.array([rows[0] for rows in self.exposure_rows.values()])[class_indices]
        order = sort_by_key(edges.rows, customer_count, np.arange(len(edges.rows)))
        integers = (edges.first_ticks, edges.churn_ticks, placebo_ticks, degree_rows, exposure_rows, is_tested)
        return (
            np.append(0, np.cumsum(np.bincount(edges.rows, minlength=customer_count))),
            np.column_stack([values[order].astype(np.int32) for values in integers]),
            edges.weights[order].astype(np.float32),
        )

    def find_at_risk(self, tick: int) -> BoolArray:
        """Return a mask of the customers who are active at `tick`, and whose outcome in that step is known."""
        observations = self.observations
        is_recorded = tick - observations.start_ticks.step >= observations.latest_label_ticks
        return (observations.churn_ticks < tick) & (observations.entry_ticks >= tick) & is_recorded

    def iter_matrices(self) -> Iterator[FloatArray]:
        """Yield the matrix of each step, latest first, in one reused buffer. A step uses only earlier edges."""
        observations = self.observations
        customer_count = len(observations.churn_ticks)
        values = np.empty((customer_count, self.row_count), np.float32)
        constants = np.zeros_like(values)
        constants[:, AT_RISK_ROW] = 1
        constants[:, self.covariate_rows] = observations.covariates.T
        date_ticks = np.array(list(observations.date_ticks.values())).reshape(-1, customer_count)
        date_rows = np.array([rows[0] for rows in self.date_rows.values()], np.int64)
        edge_rows = (self.new_degree_row, self.curve_rows[0], self.placebo_rows[0])
        for tick in track_progress(observations.start_ticks, "Testing whether churn spreads"):
            end_tick = tick - observations.start_ticks.step
            is_at_risk = self.find_at_risk(tick)
            _fill_own_variables(is_at_risk, constants, date_ticks, end_tick, date_rows, values)
            _fill_edge_variables(is_at_risk, *self._edge_csr, tick, *edge_rows, values)
            values[is_at_risk & (observations.event_ticks >= end_tick), self.outcome_row] = 1
            values[
                is_at_risk & observations.is_censored & (observations.churn_ticks >= end_tick), self.censored_row
            ] = 1
            if observations.call_counts is not None:
                for lag, row in enumerate(self.activity_rows, -(-tick // TICKS_PER_LAG)):
                    call_counts = observations.call_counts.take(lag, axis=0, mode="clip")
                    values[:, row] = np.log1p(call_counts * is_at_risk, dtype=np.float32)
            yield values.T


@kernel
def _fill_own_variables(
    is_at_risk: BoolArray,
    constants: FloatArray,
    date_ticks: FloatArray,
    end_tick: int,
    date_rows: IndexArray,
    values: FloatArray,
) -> None:
    """Reset `values`, shape (customers, variables), to `constants` and the date indicators; 0 unless at risk.

    `date_ticks` has shape (dates, customers), and `date_rows` is each date's first indicator.
    """
    for customer in range(len(values)):
        factor = np.float32(is_at_risk[customer])
        for row in range(values.shape[1]):
            values[customer, row] = factor * constants[customer, row]
        for date in range(len(date_rows)):
            passed_count = 0
            for bin_start in _DATE_BIN_STARTS:
                passed_count += date_ticks[date, customer] >= bin_start + end_tick
            if passed_count:
                values[customer, date_rows[date] + passed_count - 1] = factor


@kernel
def _fill_edge_variables(
    is_at_risk: BoolArray,
    indptr: IndexArray,
    edge_fields: IndexArray,
    weights: FloatArray,
    tick: int,
    new_degree_row: int,
    curve_row: int,
    placebo_row: int,
    values: FloatArray,
) -> None:
    """Add the degrees and exposures at `tick` to `values`, shape (customers, variables).

    Each row of `edge_fields` has the edge's first tick, the neighbour's real and placebo churn ticks,
    the degree row and first exposure row of its class, and whether it is tested.
    """
    for customer in range(len(values)):
        if not is_at_risk[customer]:
            continue
        for edge in range(indptr[customer], indptr[customer + 1]):
            edge_age, weight = edge_fields[edge, 0] - tick, weights[edge]
            if edge_age < 0:
                continue
            values[customer, edge_fields[edge, 3]] += weight
            values[customer, new_degree_row] += weight * np.float32(edge_age < TICKS_PER_HORIZON)
            elapsed, placebo_elapsed = edge_fields[edge, 1] - tick, edge_fields[edge, 2] - tick
            if elapsed >= 0:
                values[customer, edge_fields[edge, 4] + _find_time_bin(WINDOW_BIN_STARTS, elapsed)] += weight
                values[customer, curve_row + _find_time_bin(CURVE_BIN_STARTS, elapsed)] += weight * edge_fields[edge, 5]
            if placebo_elapsed >= 0:
                values[customer, placebo_row + _find_time_bin(WINDOW_BIN_STARTS, placebo_elapsed)] += weight


@kernel
def _find_time_bin(bin_starts: IndexArray, elapsed_ticks: int) -> int:
    time_bin = -1
    for bin_start in bin_starts:
        time_bin += bin_start <= elapsed_ticks
    return time_bin


def rewire_edges(edges: ExposureEdges, observations: Observations) -> ExposureEdges:
    """Return `edges` with the neighbours permuted among the edges that appeared in the same step.

    Every customer keeps their degree over time and their churn, so any effect of this placebo is an artefact.
    """
    steps = (edges.first_ticks // observations.start_ticks.step).astype(np.uint16)
    shuffled = np.random.default_rng([observations.random_seed, 1]).permutation(len(steps))
    churn_ticks = np.empty_like(edges.churn_ticks)
    churn_ticks[np.argsort(steps, kind="stable")] = edges.churn_ticks[
        shuffled[np.argsort(steps[shuffled], kind="stable")]
    ]
    return replace(edges, churn_ticks=churn_ticks)


def _select_edges(edges: ExposureEdges, keep_mask: BoolArray) -> ExposureEdges:
    return ExposureEdges(**{name: values[keep_mask] for name, values in vars(edges).items()})
