"""The observed churn rate of each recent horizon, overall and by segment."""

from dataclasses import dataclass

import numpy as np

from desktop_app.analysis.attributes.categories import Categories
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_timeline
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline

_MAX_PERIOD_COUNT = 6
_MIN_SEGMENT_SIZE = 20


@dataclass(frozen=True, eq=False)
class ChurnTrend:
    """Counts of shape (periods, segments), for the horizons that begin at the ascending `start_times`.

    `customer_counts` has the lines that were at risk at the start and have a known outcome.
    `pending_counts` has those whose outcome needs later records. The last segment is the missing category.
    """

    start_times: FloatArray
    customer_counts: IndexArray
    churn_counts: IndexArray
    pending_counts: IndexArray

    @property
    def segment_rates(self) -> FloatArray:
        """The churn rate of each period and segment; NaN where it is too small or has pending outcomes."""
        is_known = (self.customer_counts >= _MIN_SEGMENT_SIZE) & (self.pending_counts <= self.customer_counts / 10)
        return np.where(is_known, divide_or_default(self.churn_counts, self.customer_counts), np.nan)

    @property
    def complete_periods(self) -> IndexArray:
        """The indices of the periods with no pending outcome, whose totals can be compared."""
        return np.flatnonzero(self.customer_counts.any(axis=1) & ~self.pending_counts.any(axis=1))


@query
def get_churn_trend(analysis: Analysis, categories: Categories) -> QueryCall[ChurnTrend | None]:
    """Return the trend by `categories`, or None if the records do not span a horizon."""
    return QueryCall(_compute_churn_trend, get_timeline(analysis), categories)


def _compute_churn_trend(timeline: Timeline, categories: Categories) -> ChurnTrend | None:
    if timeline.time_source is ChurnTimeSource.NONE:
        return None
    first_time, end_time = timeline.time_range
    start_times = end_time - timeline.horizon * np.arange(_MAX_PERIOD_COUNT, 0, -1)
    # A line's state depends on earlier calls, so the first horizon of call records cannot be a period.
    start_times = start_times[start_times >= first_time + (timeline.calls is not None) * 0.9 * timeline.horizon]
    if not len(start_times):
        return None
    segment_count = len(categories.names) + 1
    counts = np.zeros((3, len(start_times), segment_count), np.int64)
    for period_index, start_time in enumerate(start_times):
        nodes = np.flatnonzero(timeline.find_states(start_time).is_at_risk)
        outcomes = timeline.observe_outcomes(nodes, start_time)
        segments = categories.codes[nodes] % segment_count
        masks = (outcomes.is_evaluable, outcomes.is_evaluable & outcomes.has_churned, outcomes.is_pending)
        counts[:, period_index] = [np.bincount(segments[mask], minlength=segment_count) for mask in masks]
    return ChurnTrend(start_times, *counts)
