"""The query for the contagion test."""

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_periods, get_stored_results
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.contagion.fit import fit_contagion
from desktop_app.model.contagion.result import ContagionFit
from desktop_app.model.forecast.periods import CustomerPeriods


def get_contagion_fit(analysis: Analysis, cutoff: str = "") -> ContagionFit | None:
    """Return the contagion test on the data before `cutoff`, or None for undated data."""
    periods = get_periods(analysis, cutoff) if analysis.project.is_dated else None
    if periods is None:
        return None
    stored_fit = None if cutoff else get_stored_results(analysis).contagion
    return stored_fit or _get_contagion_for_periods(analysis, periods)


@query
def _get_contagion_for_periods(analysis: Analysis, periods: CustomerPeriods) -> QueryCall[ContagionFit]:
    return QueryCall(fit_contagion, periods)
