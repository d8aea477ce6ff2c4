"""Queries for playing back dated records, and for the histogram on the timeline."""

from dataclasses import dataclass

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_timeline
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, parse_timestamp
from desktop_app.model.forecast.playback import Playback, build_playback, compute_churn_times
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline

_MAX_BINS = 200


@dataclass(frozen=True, eq=False)
class EventHistogram:
    """Counts of calls and churners between consecutive `bin_edges`, which extend past the time window.

    `time_unit` is the step of the timeline's handles: a day in seconds, or 1 for periods.
    """

    bin_edges: FloatArray
    call_counts: IndexArray | None
    churner_counts: IndexArray
    time_unit: float


def has_dated_events(analysis: Analysis) -> bool:
    return analysis.project.is_dated and get_timeline(analysis).time_source is not ChurnTimeSource.NONE


@query
def _get_churn_times(analysis: Analysis) -> QueryCall[FloatArray]:
    if not has_dated_events(analysis):
        raise InputError("Playing the records needs call records or churn dates.")
    return QueryCall(compute_churn_times, get_timeline(analysis))


@query
def get_playback(analysis: Analysis) -> QueryCall[Playback]:
    return QueryCall(build_playback, get_timeline(analysis), _get_churn_times(analysis))


@query
def get_event_histogram(analysis: Analysis) -> QueryCall[EventHistogram]:
    return QueryCall(_build_event_histogram, get_timeline(analysis), _get_churn_times(analysis))


def _build_event_histogram(timeline: Timeline, churn_times: FloatArray) -> EventHistogram:
    """Count calls and churners in bins of a whole number of days or periods."""
    time_unit = 1.0 if timeline.time_source is ChurnTimeSource.PERIODS else SECONDS_PER_DAY
    start, end = timeline.time_range
    first, last = start // time_unit, (end - 1) // time_unit
    statistics = timeline.calls and timeline.calls.statistics
    if statistics:
        inlier_range = statistics.get_inlier_range()
        first, last = min(first, inlier_range[0]), max(last, inlier_range[1])
    bin_width = np.ceil((last + 1 - first) / _MAX_BINS)
    bin_edges = time_unit * np.arange(first, last + 1 + bin_width, bin_width)
    call_counts = (
        np.histogram(statistics.days * SECONDS_PER_DAY, bin_edges, weights=statistics.counts_by_day)[0]
        if statistics
        else None
    )
    return EventHistogram(
        bin_edges, call_counts, np.histogram(churn_times[~np.isnan(churn_times)], bin_edges)[0], time_unit
    )


def find_playback_step(analysis: Analysis, date_text: str) -> int:
    """Return the playback step that contains `date_text`; raise InputError if it is out of range."""
    playback, timeline = get_playback(analysis), get_timeline(analysis)
    timestamp = parse_timestamp(date_text)
    if not playback.start_time <= timestamp < playback.get_start_time(playback.step_count):
        first, last = map(timeline.format_time, (playback.start_time, timeline.time_range[1] - 1))
        raise InputError(f"{make_option_placeholder('at')}: the records run from {first} to {last}.")
    return playback.to_step(timestamp)
