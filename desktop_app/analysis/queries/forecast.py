"""Queries on dated churn: the timeline and the forecast."""

from dataclasses import replace

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.line_records import build_line_records
from desktop_app.analysis.queries.graph import get_column_selection
from desktop_app.analysis.queries.inference import get_full_observed_data
from desktop_app.analysis.query_cache import QueryCall, inline_query, query
from desktop_app.model.calls.records import CallOptions, CallRecords
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.forecast.description import describe_definition
from desktop_app.model.forecast.forecast import Forecast, compute_forecast
from desktop_app.model.forecast.periods import CustomerPeriods
from desktop_app.model.forecast.problem_builder import InsufficientDataError
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.tabular.column_selection import ColumnSelection
from desktop_app.model.lifecycle.records import LineRecords
from desktop_app.model.lifecycle.states import LineStates
from desktop_app.project.components.fitted_results import NO_RESULTS, FittedResults


@query
def _get_line_records(analysis: Analysis) -> QueryCall[LineRecords]:
    project = analysis.project
    return QueryCall(
        build_line_records,
        project.network,
        project.import_options,
        get_column_selection(analysis),
        project.features is not None,
        project.activation_times,
        project.snapshots,
        project.schema.churn.ignored_types,
    )


@query
def get_timeline(analysis: Analysis) -> QueryCall[Timeline]:
    project = analysis.project
    return QueryCall(
        _build_timeline,
        project.has_explicit_labels,
        get_full_observed_data(analysis),
        _get_line_records(analysis),
        project.time.gap,
        project.inactivity_days,
        project.churn_times,
        project.calls,
        project.call_options,
        project.non_customers,
        project.is_node_table_stale,
    )


def _build_timeline(
    has_explicit_labels: bool,
    observed: ObservedData,
    lines: LineRecords,
    horizon_days: float,
    inactivity_days: float,
    churn_times: FloatArray | None,
    calls: CallRecords | None,
    call_options: CallOptions,
    non_customers: IndexArray,
    is_node_table_stale: bool,
) -> Timeline:
    """Build a Timeline. For explicit labels, missing churn times are estimated where possible."""
    timeline = Timeline(
        observed,
        lines,
        horizon_days,
        inactivity_days,
        churn_times,
        calls,
        call_options,
        non_customers,
        is_node_table_stale,
    )
    timeline = timeline.estimate_churn_times() if has_explicit_labels else timeline
    if timeline.time_source is not ChurnTimeSource.NONE:
        # Detect the bookkeeping lag in this job, and not at its first use on the GUI thread.
        _ = timeline.lifecycle.coverage_starts
    return timeline


@query
def get_line_states(analysis: Analysis, cutoff: str = "") -> QueryCall[LineStates]:
    """Return each line's state at `cutoff`, or at the end of the records if it is ""."""
    timeline = get_timeline(analysis)
    return QueryCall(timeline.find_states, timeline.parse_cutoff(cutoff) if cutoff else None)


@query
def get_call_activity(analysis: Analysis) -> QueryCall[pl.DataFrame]:
    """Return each node's call activity at the end of the records, which must exist, as `summarise_activity` does."""
    return QueryCall(get_timeline(analysis).summarise_calls)


@query
def describe_churn_definition(analysis: Analysis) -> QueryCall[str]:
    """Return the churn definition as one sentence, or "" for undated data."""
    return QueryCall(describe_definition, get_timeline(analysis))


@query
def get_forecast_columns(analysis: Analysis) -> QueryCall[ColumnSelection]:
    """Return the columns that the forecast uses: those of `get_column_selection`, and the dates that do not leak."""
    return QueryCall(_add_date_columns, get_column_selection(analysis), get_timeline(analysis))


def _add_date_columns(selection: ColumnSelection, timeline: Timeline) -> ColumnSelection:
    dates = timeline.date_columns
    warnings = tuple(
        f"“{name}” is {reason}, so it gives the label away. Leave it out, or add monthly snapshots."
        for name, reason in dates.leaks.items()
        if name in dates.selected and not any(f"“{name}”" in warning for warning in selection.warnings)
    )
    return replace(
        selection,
        selected=tuple(dict.fromkeys([*selection.selected, *dates.selected])),
        excluded=tuple(
            (name, dates.leaks.get(name, reason)) for name, reason in selection.excluded if name not in dates.selected
        ),
        warnings=selection.warnings + warnings,
    )


@inline_query
def get_periods(analysis: Analysis, cutoff: str = "") -> QueryCall[CustomerPeriods | None]:
    return QueryCall(_build_periods, get_timeline(analysis), cutoff)


def _build_periods(timeline: Timeline, cutoff: str) -> CustomerPeriods | None:
    """Return the customer periods up to `cutoff`, or to the end of the records if it is "".

    Returns None for undated data without a `cutoff`.
    """
    if timeline.time_source is ChurnTimeSource.NONE and not cutoff:
        return None
    return CustomerPeriods(timeline, timeline.parse_cutoff(cutoff) if cutoff else timeline.time_range[1])


@inline_query
def get_stored_results(analysis: Analysis) -> QueryCall[FittedResults]:
    """Return the results from the project file, unless an edit has changed an input of the timeline.

    The timeline is the only input of those results, and equal inputs give the same cached object.
    """
    project, timeline = analysis.project, get_timeline(analysis)
    stored_timeline = project.stored_project and analysis.peek_result(get_timeline, project.stored_project)
    return QueryCall(_select_current_results, project.stored_results, stored_timeline is timeline)


def _select_current_results(results: FittedResults, is_current: bool) -> FittedResults:
    return results if is_current else NO_RESULTS


def get_forecast(analysis: Analysis, cutoff: str = "") -> Forecast:
    """Return the forecast from `cutoff`, or from the end of the records if it is ""."""
    if cutoff:
        return _fit_forecast(analysis, cutoff)
    return get_stored_results(analysis).forecast or _fit_forecast(analysis)


@query
def _fit_forecast(analysis: Analysis, cutoff: str = "") -> QueryCall[Forecast]:
    return QueryCall(compute_forecast, get_timeline(analysis), get_periods(analysis, cutoff))


@query
def get_forecast_ranking(analysis: Analysis, top: int | None, cutoff: str = "") -> QueryCall[IndexArray]:
    """Return the `top` active nodes (all if None) in descending order of forecast risk."""
    return QueryCall(get_forecast(analysis, cutoff).rank_nodes, top)


def find_forecast_problem(analysis: Analysis) -> str:
    """Return why there is no validated forecast, or "" if there is one."""
    try:
        forecast = get_forecast(analysis)
    except InsufficientDataError as error:
        return error.template
    return "" if forecast.is_validated else forecast.validation_text
