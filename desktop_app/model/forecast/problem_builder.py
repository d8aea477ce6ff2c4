"""Construction of a ForecastProblem from a timeline, with or without churn times."""

from dataclasses import replace

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.parallel import map_in_threads
from desktop_app.model.forecast.dataset import (
    FeatureBlock,
    FeatureFamily,
    ForecastDataset,
    ForecastProblem,
    concatenate_blocks,
    encode_column_blocks,
)
from desktop_app.model.forecast.period_features import build_features
from desktop_app.model.forecast.periods import CustomerPeriods
from desktop_app.model.forecast.snapshot import build_snapshot
from desktop_app.model.forecast.timeline import Timeline
from desktop_app.model.inference.auto import can_validate
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.tabular.features import FeatureKind, compute_all_features

_MAX_CHURNERS = 15_000
_MAX_NON_CHURNERS = 35_000
# With this many controls for each case, a larger sample could reduce the variance by under 8 %.
_NON_CHURNERS_PER_CHURNER = 12
_MIN_NON_CHURNERS = 20_000
_MIN_CUTOFFS = 4
_HELD_OUT_FRACTION = 1 / 3

# The nodes at risk at each lag, and their outcomes.
type _ExamplesByLag = dict[int, tuple[IndexArray, BoolArray]]


class InsufficientDataError(InputError):
    """The data are insufficient to train a forecast, or no customer is active."""


def build_dated_problem(periods: CustomerPeriods) -> ForecastProblem:
    """Return the problem of forecasting from the reference time; scored nodes use timeline indices.

    If earlier cut-offs give too few examples, raise InsufficientDataError with call records, and
    otherwise fall back to a cross-sectional problem.
    """
    timeline = periods.timeline
    outcomes_by_lag: _ExamplesByLag = {}
    class_sizes = np.zeros(2, int)
    for lag in periods.get_training_lags():
        if class_sizes[1] > _MAX_CHURNERS and len(outcomes_by_lag) >= _MIN_CUTOFFS:
            break
        if len(nodes := periods.find_examples(lag)):
            outcomes_by_lag[lag] = nodes, periods.compute_outcomes(lag, nodes)
            class_sizes += np.bincount(outcomes_by_lag[lag][1], minlength=2)
    if can_validate(class_sizes):
        return _build_longitudinal_problem(periods, outcomes_by_lag)
    if timeline.lifecycle.is_closed_by_silence.any():
        raise InsufficientDataError(
            f"Too few lines are known to have churned before {timeline.format_time(periods.reference_time)} to learn "
            "from. With a bookkeeping lag, the records must cover over "
            f"{timeline.horizon_days + timeline.inactivity_days:g} days: try a shorter "
            f"{make_option_placeholder('inactivity')} or {make_option_placeholder('horizon')}."
        )
    if timeline.calls is not None:
        raise InsufficientDataError(
            f"Too few members churned in the {timeline.horizon_days:g} days before "
            f"{timeline.format_time(periods.reference_time)} to learn from. The records must start more than "
            f"one horizon earlier: try a shorter {make_option_placeholder('gap')}."
        )
    snapshot = build_snapshot(timeline, periods.reference_time)
    is_at_risk = timeline.find_states(periods.reference_time).is_at_risk
    return _build_cross_sectional_problem(snapshot.observed, snapshot.active_nodes[is_at_risk[snapshot.active_nodes]])


def _sample_examples(periods: CustomerPeriods, outcomes_by_lag: _ExamplesByLag) -> tuple[_ExamplesByLag, float]:
    """Return a case-control sample of the examples, and the offset that it adds to the log odds of churn.

    An example's weight is the probability that it was not under notice, so that the sample represents the
    lines that are scored. Each class is sampled in proportion to its weights, up to its limit.
    """
    weights_by_lag = {
        lag: 1 - periods.estimate_notice_probabilities(lag, nodes) for lag, (nodes, _) in outcomes_by_lag.items()
    }
    all_weights = np.concatenate(list(weights_by_lag.values()))
    all_outcomes = np.concatenate([outcomes for _, outcomes in outcomes_by_lag.values()])
    non_churner_count, churner_count = np.bincount(all_outcomes, all_weights)
    max_non_churners = np.clip(_NON_CHURNERS_PER_CHURNER * churner_count, _MIN_NON_CHURNERS, _MAX_NON_CHURNERS)
    negative_rate = min(max_non_churners / non_churner_count, 1)
    positive_rate = min(_MAX_CHURNERS / churner_count, 1 / all_weights[all_outcomes].max())
    rng = np.random.default_rng(periods.timeline.current.random_seed)
    sample = {}
    for lag, (nodes, outcomes) in outcomes_by_lag.items():
        is_sampled = rng.random(len(nodes)) < weights_by_lag[lag] * np.where(outcomes, positive_rate, negative_rate)
        sample[lag] = nodes[is_sampled], outcomes[is_sampled]
    return sample, float(np.log(positive_rate / negative_rate))


def _build_longitudinal_problem(periods: CustomerPeriods, outcomes_by_lag: _ExamplesByLag) -> ForecastProblem:
    """Build the features of the active lines, and of a sample of the examples of each lag."""
    sample, sampling_offset = _sample_examples(periods, outcomes_by_lag)
    scored_nodes = periods.find_active_nodes(0)
    (blocks, raw_statistics), *training_features = map_in_threads(
        lambda lag: build_features(periods, lag, sample[lag][0] if lag else scored_nodes), [0, *sample], "Looking back"
    )
    # Less its pending lags, each line's latest complete period has the same lag, which validates the model.
    parts = [
        (concatenate_blocks(lag_blocks, len(nodes))[0], outcomes, nodes, lag - periods.pending_lags[nodes])
        for (lag_blocks, _), (lag, (nodes, outcomes)) in zip(training_features, sample.items(), strict=True)
    ]
    scoring_matrix, families = concatenate_blocks(blocks, len(scored_nodes))
    is_additive = np.array([block.is_additive for block in blocks for _ in block.features])
    dataset = replace(ForecastDataset(*map(np.concatenate, zip(*parts, strict=True))), is_additive=is_additive)
    return ForecastProblem(
        dataset,
        families,
        periods.id_order[scored_nodes],
        scoring_matrix,
        raw_statistics,
        periods.timeline.current.random_seed,
        sampling_offset,
        has_uneven_periods=periods.has_short_coverage and bool(periods.pending_lags.any()),
    )


def build_held_out_problem(periods: CustomerPeriods) -> ForecastProblem:
    """Return the problem of predicting a random third of the accounts in the latest period, from the others.

    It stands in for an out-of-time test where the customer table covers no earlier period.
    """
    problem = build_dated_problem(periods)
    account_codes = periods.timeline.lines.account_codes
    units = np.arange(len(periods.id_order)) if account_codes is None else account_codes[periods.id_order]
    is_held_out = np.random.default_rng([problem.random_seed, 3]).random(len(units))[units] < _HELD_OUT_FRACTION
    nodes = periods.find_examples(2)
    nodes = nodes[is_held_out[nodes]]
    blocks, raw_statistics = build_features(periods, 2, nodes)
    return replace(
        problem,
        dataset=problem.dataset.select_rows(~is_held_out[problem.dataset.nodes]),
        scored_nodes=periods.id_order[nodes],
        scoring_matrix=concatenate_blocks(blocks, len(nodes))[0],
        raw_statistics=raw_statistics,
    )


def build_undated_problem(timeline: Timeline) -> ForecastProblem:
    """Return the cross-sectional problem; raise InsufficientDataError if no label means churn."""
    labels = timeline.current.labels
    if not labels.has_churned.any():
        raise InsufficientDataError(
            f"A forecast needs call records ({make_option_placeholder('time')}), or labels that say who "
            f"has churned: 1/0, yes/no, churned/stayed, or as {make_option_placeholder('left')} says."
        )
    observed = replace(timeline.current, labels=labels.churn_labels)
    return _build_cross_sectional_problem(observed, np.flatnonzero(~labels.has_churned))


def _build_cross_sectional_problem(observed: ObservedData, scored_nodes: IndexArray) -> ForecastProblem:
    """Build examples from the current labels, when there is no earlier period to train on.

    The model then learns only what distinguishes past churners from other customers.
    """
    network = observed.network
    scored_nodes = np.sort(network.id_rank[scored_nodes])
    sorted_data = observed.sorted_by_id
    blocks = encode_column_blocks(sorted_data.columns)
    if len(network.edges):
        features = compute_all_features(replace(sorted_data, columns=pl.DataFrame()))
        family_by_kind = {
            FeatureKind.RELATIONAL: FeatureFamily.CHURNED_NEIGHBOURS,
            FeatureKind.STRUCTURAL: FeatureFamily.STRUCTURAL,
        }
        for block in encode_column_blocks(features.table.select(features.get_column_names(*family_by_kind))):
            name = str(block.family)
            family = FeatureFamily.DEGREE if name == "degree" else family_by_kind[features.kinds[name]]
            blocks.append(FeatureBlock(family, block.features))
    matrix, families = concatenate_blocks(blocks, network.size)
    has_churned = sorted_data.labels.has_churned
    labelled_nodes = np.flatnonzero(sorted_data.labels.is_known)
    if len(labelled_nodes) > (max_rows := _MAX_CHURNERS + _MAX_NON_CHURNERS):
        labelled_nodes = np.sort(
            np.random.default_rng(observed.random_seed).choice(labelled_nodes, max_rows, replace=False)
        )
    dataset = ForecastDataset(
        matrix[labelled_nodes],
        has_churned[labelled_nodes],
        network.id_order[labelled_nodes],
        np.zeros(len(labelled_nodes), int),
    )
    adjacency = sorted_data.network.adjacency
    churned_counts = adjacency.to_matrix() @ has_churned
    raw_statistics = {
        "degree": adjacency.degree[scored_nodes],
        "churned": churned_counts[scored_nodes],
        "recently_churned": np.zeros(len(scored_nodes)),
    }
    return ForecastProblem(
        dataset,
        families,
        network.id_order[scored_nodes],
        matrix[scored_nodes],
        raw_statistics,
        observed.random_seed,
        scores_training_nodes=True,
    )
