"""Queries of the Infer tab: classifier input, inferred labels and playback."""

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_column_selection, get_visible_labels
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.calls.records import CallOptions, CallRecords, summarise_activity
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.collective.belief import resolve_psi
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.predicted_labels import PredictedLabels
from desktop_app.model.inference.run import InferenceResult, run_inference, score_all_nodes
from desktop_app.model.inference.sweep_trace import SweepState, SweepTrace, build_sweep_trace, can_trace_sweeps
from desktop_app.model.inference.tabular.features import compute_all_features
from desktop_app.model.labels import Labels
from desktop_app.project.state import Project


def _declare_observed_data(analysis: Analysis, source: Project, labels: Labels) -> QueryCall[ObservedData]:
    """Declare the classifier input for the network of `source`, with this project's settings."""
    project = analysis.project
    # Recency features would leak labels that are derived from inactivity in the same records.
    calls = source.calls if source.has_explicit_labels else None
    return QueryCall(
        _build_observed_data,
        source.network,
        labels,
        get_column_selection(analysis).selected,
        calls,
        source.call_options,
        project.time.gap,
        project.infer.use_strengths,
        project.random.seed,
    )


def _build_observed_data(
    network: Network,
    labels: Labels,
    feature_columns: tuple[str, ...],
    calls: CallRecords | None,
    call_options: CallOptions,
    horizon_days: float,
    use_weights: bool,
    random_seed: int,
) -> ObservedData:
    """Collect the input of a classifier: labels, `feature_columns` and call activity features."""
    # A test network may lack some of the columns.
    null_column = pl.repeat(None, network.size, dtype=pl.Float64, eager=True)
    columns = pl.DataFrame({name: network.columns.get_column(name, default=null_column) for name in feature_columns})
    activity = pl.DataFrame()
    if calls is not None:
        activity = summarise_activity(
            calls, network.size, *calls.get_time_range(call_options), horizon_days * SECONDS_PER_DAY
        ).features
    return ObservedData(network, labels, columns, activity, use_weights, random_seed)


@query
def get_observed_data(analysis: Analysis) -> QueryCall[ObservedData]:
    """Return the classifier input, without the hidden labels."""
    return _declare_observed_data(analysis, analysis.project, get_visible_labels(analysis))


@query
def get_feature_table(analysis: Analysis) -> QueryCall[pl.DataFrame]:
    return QueryCall(_build_feature_table, get_observed_data(analysis))


def _build_feature_table(observed: ObservedData) -> pl.DataFrame:
    """Return all features in node order. They are computed in id order, so row order has no effect."""
    return compute_all_features(observed.sorted_by_id).table[observed.network.id_rank].fill_nan(None)


@query
def get_inference(analysis: Analysis) -> QueryCall[InferenceResult]:
    return QueryCall(
        run_inference, get_observed_data(analysis), analysis.project.infer.method, analysis.project.infer.psi
    )


@query
def get_class_probabilities(analysis: Analysis, step_index: int) -> QueryCall[FloatArray]:
    """Return the probabilities at playback step `step_index`, shape (node_count, class_count)."""
    inference = get_inference(analysis)
    return QueryCall(
        inference.get_round(get_inference_round(analysis, step_index)).to_probabilities, inference.observed
    )


def can_score_known_nodes(project: Project) -> bool:
    """Return whether `get_all_node_scores` applies: the method makes one pass, and a label is visible."""
    return project.infer.method.endswith("+none") and bool(project.visible_labels.is_known.any())


@query
def get_all_node_scores(analysis: Analysis) -> QueryCall[FloatArray]:
    """Return every node's class probabilities, each computed without the node's own label."""
    return QueryCall(score_all_nodes, get_inference(analysis))


@query
def get_psi(analysis: Analysis) -> QueryCall[FloatArray]:
    """Return the class compatibility matrix ψ of belief propagation."""
    return QueryCall(resolve_psi, get_observed_data(analysis), analysis.project.infer.psi)


@query
def get_sweep_trace(analysis: Analysis) -> QueryCall[SweepTrace]:
    return QueryCall(build_sweep_trace, get_observed_data(analysis), analysis.project.infer.method)


def get_sweep_state(analysis: Analysis, step_index: int) -> SweepState | None:
    """Return the state at `step_index` of a method that is traced node by node.

    Returns None for other methods, and after the last state, where the final result is
    displayed.
    """
    if not can_trace_sweeps(analysis.project.infer.method, analysis.project.network.size):
        return None
    states = get_sweep_trace(analysis).states
    return states[step_index] if step_index < len(states) else None


def get_inference_round(analysis: Analysis, step_index: int) -> int:
    """Return the inference round that is displayed at playback step `step_index`."""
    last_round = get_inference(analysis).round_count
    if not can_trace_sweeps(analysis.project.infer.method, analysis.project.network.size):
        return min(step_index, last_round)
    state = get_sweep_state(analysis, step_index)
    return last_round if state is None else 0


def get_predicted_labels(analysis: Analysis, step_index: int) -> PredictedLabels:
    return (
        state.predicted_labels
        if (state := get_sweep_state(analysis, step_index))
        else _get_round_predictions(analysis, get_inference_round(analysis, step_index))
    )


@query
def _get_round_predictions(analysis: Analysis, round_index: int) -> QueryCall[PredictedLabels]:
    return QueryCall(InferenceResult.predict_labels, get_inference(analysis), round_index)


@query
def get_full_observed_data(analysis: Analysis) -> QueryCall[ObservedData]:
    """Return the classifier input, including the labels that the user has hidden."""
    return _declare_observed_data(analysis, analysis.project, analysis.project.labels)


@query
def get_test_observed_data(analysis: Analysis, test_project: Project) -> QueryCall[ObservedData]:
    return _declare_observed_data(analysis, test_project, test_project.labels)
