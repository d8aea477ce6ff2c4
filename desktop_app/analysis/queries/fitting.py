"""Fits the forecast and the contagion test together, and collects them for saving."""

from concurrent.futures import ThreadPoolExecutor

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.forecast import get_forecast, get_periods, get_stored_results
from desktop_app.analysis.query_cache import try_query
from desktop_app.model.core.parallel import limit_blas_threads
from desktop_app.project.components.fitted_results import FittedResults


def fit_dated_models(analysis: Analysis) -> None:
    """Cache the forecast and the contagion test of dated data, computing them on a thread each.

    `analysis` must be synchronous. An InputError is left for the query that needs the result.
    """
    if analysis.project.is_dated and analysis.project.can_forecast:
        try_query(lambda: _fit_concurrently(analysis))


def _fit_concurrently(analysis: Analysis) -> None:
    periods = get_periods(analysis)
    if periods is None or get_stored_results(analysis).forecast is not None:
        return
    # Both fits read these cached properties, which two threads would each compute.
    _ = periods.history, periods.adjacency, periods.column_blocks
    detached = analysis.copy_detached()
    with limit_blas_threads(), ThreadPoolExecutor(1, "contagion") as executor:
        contagion_future = executor.submit(get_contagion_fit, detached)
        try_query(lambda: get_forecast(analysis))
        contagion_future.result()
    analysis.cache.merge_results(detached.cache)


def collect_fitted_results(analysis: Analysis) -> FittedResults:
    """Return the results that `analysis` already has, without computing any."""
    return FittedResults(analysis.peek_result(get_forecast), analysis.peek_result(get_contagion_fit))
