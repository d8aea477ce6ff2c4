"""The input of the contagion test: customers, their churn and their classified edges, as plain arrays.

Times are ticks before the reference time, as in `model/forecast/call_history.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from desktop_app.model.contagion.call_events import compute_call_rates, find_explained_silence
from desktop_app.model.contagion.edge_classes import classify_edges, detect_edge_communities
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.forecast.call_history import TICKS_PER_HORIZON
from desktop_app.model.forecast.dataset import concatenate_blocks
from desktop_app.model.forecast.periods import CustomerPeriods
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline

_STEPS_PER_HORIZON = 6
_MAX_HORIZONS = 12
_MAX_NODES = 60_000
_MAX_STEP_COVARIATES = 8


@dataclass(frozen=True, eq=False)
class Confounders:
    """The node columns that the test controls for by role, in the network's node order.

    `accounts` has a code per node, or is None without an account column.
    `dates` maps column names to Unix times, NaN if unknown.
    """

    accounts: IndexArray | None = None
    dates: Mapping[str, FloatArray] = field(default_factory=dict)

    @classmethod
    def from_timeline(cls, timeline: Timeline) -> Confounders:
        """Return the accounts of `timeline`, and its date columns that do not leak the churn."""
        return cls(timeline.lines.account_codes, timeline.date_columns.selected)


@dataclass(frozen=True, eq=False)
class ExposureEdges:
    """Directed edges to the customers, with one element per edge in each array.

    `rows` indexes the exposed customer. `churn_ticks` is that of the neighbour, or -1.
    `first_ticks` is when the edge appeared, and `classes` has EdgeClass values.
    """

    rows: IndexArray
    churn_ticks: IndexArray
    first_ticks: IndexArray
    weights: FloatArray
    classes: IndexArray


@dataclass(frozen=True, eq=False)
class Observations:
    """The customers under test, sorted by subcommunity.

    Attributes:
        start_ticks: The start of each time step, latest first; the stride is the step's duration.
        cluster_starts: The first row of each subcommunity.
        churn_ticks, entry_ticks: When each customer churned (or -1), and entered the risk set.
        event_ticks: `churn_ticks`, with -1 for censored and involuntary churn.
        latest_label_ticks: The latest tick at which each customer's churn would be on record.
        is_censored: A mask of the churners whose silence is not counted as churn.
        covariates: Standardised node columns, shape (covariates, customers).
        date_ticks: The tick of each date column, negative in the future and NaN if unknown.
        call_counts: Outgoing calls, shape (lags, customers), if churn is dated from the calls.
        mean_weight: The edge weight that an exposure of 1 represents.
    """

    start_ticks: range
    record_ticks: int
    cluster_starts: IndexArray
    churn_ticks: IndexArray
    entry_ticks: IndexArray
    event_ticks: IndexArray
    latest_label_ticks: IndexArray
    is_censored: BoolArray
    covariates: FloatArray
    date_ticks: Mapping[str, FloatArray]
    call_counts: IndexArray | None
    edges: ExposureEdges
    mean_weight: float
    has_accounts: bool
    random_seed: int

    @property
    def censors_silence(self) -> bool:
        return self.call_counts is not None


def build_observations(periods: CustomerPeriods, confounders: Confounders) -> Observations:
    """Select the tracked customers of `periods`, and classify the edges between them."""
    timeline, history, adjacency = periods.timeline, periods.history, periods.adjacency
    churn_ticks = periods.churn_ticks
    node_count = len(churn_ticks)
    nodes = adjacency.expand_to_entries(np.arange(node_count))
    entries = np.flatnonzero(periods.is_tracked[nodes] & periods.is_tracked[adjacency.neighbours])
    nodes, neighbours = nodes[entries], adjacency.neighbours[entries]
    weights, mean_weight = _compute_exposure_weights(periods)

    # The project's communities depend on the outcome through call counts, and on records after a cut-off.
    is_forward = nodes < neighbours
    sources, targets = nodes[is_forward], neighbours[is_forward]
    community_weights = (
        compute_call_rates(history, sources, targets, churn_ticks) if history else weights[entries[is_forward]]
    )
    communities = detect_edge_communities(node_count, sources, targets, np.sqrt(community_weights))
    customers = _sample_subcommunities(periods.is_tracked, communities.subcommunity, timeline.current.random_seed)

    preventable_ticks = np.where(periods.is_ignored, -1, churn_ticks)
    is_dated_by_calls = _find_lines_dated_by_calls(periods)
    call_counts, is_censored = None, np.zeros(node_count, bool)
    if history and is_dated_by_calls.any():
        call_counts = history.call_counts[:, customers]
        is_censored = find_explained_silence(history, np.where(is_dated_by_calls, preventable_ticks, -1))
    date_ticks = {
        name: (periods.reference_time - times[periods.id_order]) / timeline.horizon * TICKS_PER_HORIZON
        for name, times in confounders.dates.items()
    }
    accounts = None if confounders.accounts is None else confounders.accounts[periods.id_order]
    classes = classify_edges(nodes, neighbours, communities, accounts, date_ticks.values(), is_censored)
    row_by_node = np.full(node_count, -1)
    row_by_node[customers] = np.arange(len(customers))
    keep_mask = row_by_node[nodes] >= 0
    entries = entries[keep_mask]

    latest_label_ticks, earliest_label_ticks = periods.label_tick_range
    entry_ticks = np.minimum(periods.start_ticks, earliest_label_ticks)
    if history:
        entry_ticks = np.minimum(entry_ticks, history.first_ticks)
    if periods.uses_inactivity:
        entry_ticks = np.where(periods.has_outgoing_calls(0), entry_ticks, -1)
    start_ticks = _find_start_ticks(periods)
    return Observations(
        start_ticks=start_ticks,
        record_ticks=periods.tick_count + 1,
        cluster_starts=np.flatnonzero(np.diff(communities.subcommunity[customers], prepend=-1)),
        churn_ticks=churn_ticks[customers],
        entry_ticks=entry_ticks[customers],
        event_ticks=np.where(is_censored, -1, preventable_ticks)[customers],
        latest_label_ticks=latest_label_ticks[customers],
        is_censored=is_censored[customers],
        covariates=_select_covariates(periods, customers, start_ticks.step),
        date_ticks={name: ticks[customers] for name, ticks in date_ticks.items()},
        call_counts=call_counts,
        edges=ExposureEdges(
            row_by_node[nodes[keep_mask]],
            preventable_ticks[neighbours[keep_mask]],
            adjacency.first_ticks[entries],
            weights[entries],
            classes[keep_mask],
        ),
        mean_weight=mean_weight,
        has_accounts=accounts is not None,
        random_seed=timeline.current.random_seed,
    )


def _find_lines_dated_by_calls(periods: CustomerPeriods) -> BoolArray:
    """Return a mask of the lines whose churn time is derived from their last call."""
    timeline = periods.timeline
    is_undated = timeline.time_source in (ChurnTimeSource.INACTIVITY, ChurnTimeSource.ESTIMATED)
    return timeline.lifecycle.is_closed_by_silence[periods.id_order] | is_undated


def _find_start_ticks(periods: CustomerPeriods) -> range:
    """Return the start of each step that has a horizon of records before it, and a known outcome."""
    uses_periods = periods.timeline.time_source is ChurnTimeSource.PERIODS
    step_ticks = TICKS_PER_HORIZON if uses_periods else TICKS_PER_HORIZON // _STEPS_PER_HORIZON
    # Churn by inactivity is observable only after the inactivity threshold.
    latest_tick = step_ticks * (1 + (ceil(periods.inactivity_ticks / step_ticks) if periods.uses_inactivity else 0))
    earliest_tick = min(periods.tick_count + 1 - TICKS_PER_HORIZON, _MAX_HORIZONS * TICKS_PER_HORIZON)
    return range(latest_tick, earliest_tick + 1, step_ticks)


def _compute_exposure_weights(periods: CustomerPeriods) -> tuple[FloatArray, float]:
    """Return the weight of each adjacency entry, and the mean edge weight that 1 represents.

    Edges from call records are unweighted, because their weights would leak the outcome: the edges
    of an early churner have had less time to grow.
    """
    network = periods.timeline.current.network
    if periods.history is None:
        return network.sorted_by_id.adjacency.incoming, 1.0
    is_tracked = periods.is_tracked[network.id_rank]
    is_tracked_edge = is_tracked[network.edges.sources] & is_tracked[network.edges.targets]
    edge_weights = np.concatenate([directed_weights[is_tracked_edge] for directed_weights in network.weights])
    return np.ones(len(periods.adjacency.first_ticks)), float(edge_weights.mean()) if edge_weights.any() else 1.0


def _sample_subcommunities(is_tracked: BoolArray, subcommunity: IndexArray, random_seed: int) -> IndexArray:
    """Return at most _MAX_NODES tracked nodes, grouped by subcommunity, with subcommunities in random order."""
    nodes = np.flatnonzero(is_tracked)
    ranks = np.random.default_rng(random_seed).permutation(len(subcommunity))
    return nodes[np.argsort(ranks[subcommunity[nodes]], kind="stable")[:_MAX_NODES]]


def _select_covariates(periods: CustomerPeriods, customers: IndexArray, step_ticks: int) -> FloatArray:
    """Return a ridge-regression risk score, and the features whose association with churn varies most by step.

    The latter absorb a shock to one plan or region, which the score averages away.
    """
    matrix, _ = concatenate_blocks([block.select_rows(customers) for block in periods.column_blocks], len(customers))
    churn_ticks = periods.churn_ticks[customers]
    has_churned = churn_ticks >= 0
    if not matrix.shape[1] or not has_churned.any():
        return np.empty((0, len(customers)))
    matrix = (matrix - matrix.mean(axis=0)) / np.maximum(matrix.std(axis=0), 1e-6)
    ridge = len(customers) * 1e-3 * np.eye(matrix.shape[1])
    risk_score = matrix @ np.linalg.solve(matrix.T @ matrix + ridge, matrix.T @ (has_churned - has_churned.mean()))
    _, steps, churner_counts = np.unique(
        churn_ticks[has_churned] // step_ticks, return_inverse=True, return_counts=True
    )
    step_sums = np.zeros((len(churner_counts), matrix.shape[1]))
    np.add.at(step_sums, steps, matrix[has_churned] - matrix[has_churned].mean(axis=0))
    selected = np.argsort(-(step_sums**2 / churner_counts[:, None]).sum(axis=0), kind="stable")[:_MAX_STEP_COVARIATES]
    return np.vstack([risk_score / max(float(risk_score.std()), 1e-9), matrix[:, selected].T])
