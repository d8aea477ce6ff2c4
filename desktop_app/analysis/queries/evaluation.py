"""Queries of the Evaluate tab: comparisons of methods, scorecards and verdicts."""

from dataclasses import replace

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.fingerprint import compute_fingerprint
from desktop_app.analysis.queries.forecast import get_forecast_columns, get_timeline
from desktop_app.analysis.queries.graph import get_column_selection
from desktop_app.analysis.queries.inference import get_test_observed_data
from desktop_app.analysis.queries.planning import resolve_profit_options
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.evaluate.comparison import Comparison, EvaluateOptions, compare_methods, resolve_design
from desktop_app.model.evaluate.scorecard import ComparisonVerdicts, build_scorecard, build_verdicts
from desktop_app.model.forecast.timeline import Timeline
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.tabular.column_selection import ColumnSelection


def get_evaluation_design(analysis: Analysis) -> str:
    project = analysis.project
    has_test_project = project.test_project is not None
    return resolve_design(project.evaluate, get_timeline(analysis), project.time.cutoff, has_test_project)


@query
def get_fingerprint(analysis: Analysis) -> QueryCall[str]:
    return QueryCall(compute_fingerprint, analysis.project, get_column_selection(analysis).selected)


def is_comparison_current(analysis: Analysis, comparison: Comparison) -> bool:
    return comparison.fingerprint == get_fingerprint(analysis)


def get_comparison(analysis: Analysis, methods: tuple[str, ...] = ()) -> Comparison:
    """Return the project's stored comparison if it is current and `methods` is empty; else run one."""
    stored = analysis.project.comparison
    return (
        stored
        if stored and not methods and is_comparison_current(analysis, stored)
        else _get_new_comparison(analysis, methods)
    )


@query
def _get_new_comparison(analysis: Analysis, methods: tuple[str, ...]) -> QueryCall[Comparison]:
    project = analysis.project
    test_data = None if project.test_project is None else get_test_observed_data(analysis, project.test_project)
    return QueryCall(
        _run_comparison,
        get_forecast_columns(analysis)
        if get_evaluation_design(analysis) == "later"
        else get_column_selection(analysis),
        get_fingerprint(analysis),
        get_timeline(analysis),
        project.evaluate,
        project.time.cutoff,
        methods,
        test_data,
    )


def _run_comparison(
    columns: ColumnSelection,
    fingerprint: str,
    timeline: Timeline,
    options: EvaluateOptions,
    cutoff: str,
    methods: tuple[str, ...],
    test_data: ObservedData | None,
) -> Comparison:
    """Run `compare_methods`, and record the column selection and `fingerprint` in the result."""
    comparison = compare_methods(timeline, options, cutoff, methods, test_data)
    return replace(comparison, columns=str(columns), warnings=columns.warnings, fingerprint=fingerprint)


@query
def get_holdout_comparison(analysis: Analysis, comparison: Comparison) -> QueryCall[Comparison]:
    """Compare the methods of a random-split `comparison` by hiding labels in the whole network."""
    options = replace(analysis.project.evaluate, design="hide")
    return QueryCall(compare_methods, get_timeline(analysis), options, "", tuple(comparison.methods))


def get_holdout_scorecard(analysis: Analysis, comparison: Comparison) -> pl.DataFrame | None:
    """Return the scorecard of `get_holdout_comparison`, or None unless `comparison` is a current split."""
    is_current_split = comparison.design == "split" and is_comparison_current(analysis, comparison)
    return get_scorecard(analysis, get_holdout_comparison(analysis, comparison)) if is_current_split else None


@query
def get_scorecard(analysis: Analysis, comparison: Comparison) -> QueryCall[pl.DataFrame]:
    return QueryCall(build_scorecard, comparison, resolve_profit_options(analysis))


@query
def get_verdicts(analysis: Analysis, comparison: Comparison) -> QueryCall[ComparisonVerdicts]:
    return QueryCall(build_verdicts, comparison)
