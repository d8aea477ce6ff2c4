"""The churn definition in words."""

import numpy as np

from desktop_app.model.core.errors import make_option_placeholder
from desktop_app.model.core.timestamps import SECONDS_PER_DAY, format_timestamp
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline


def describe_definition(timeline: Timeline) -> str:
    """Return one sentence that says what counts as churn in `timeline` and who is dormant; "" if undated."""
    if timeline.time_source is ChurnTimeSource.NONE:
        return ""
    lifecycle = timeline.lifecycle
    silence_text = f"{timeline.inactivity_days:g} days"
    if timeline.uses_inactivity:
        return f"Churn is {silence_text} without an outgoing call, forecast {timeline.horizon_text} ahead."
    is_estimated = timeline.time_source is ChurnTimeSource.ESTIMATED
    source_text = "a churn label, dated by the last call," if is_estimated else "a churn date"
    sentence = f"Churn is {source_text} in the next {timeline.horizon_text}"
    if ignored_types := timeline.lines.ignored_types:
        sentence += f", other than for {' or '.join(ignored_types)}"
    if lag := lifecycle.lag:
        subject = f"lines with {lag.group_text}" if lag.group_text else "lines"
        sentence += f"; {subject} are closed about {lag.days} days late, so their last call dates it"
    if lifecycle.is_silence_informative(lifecycle.end, timeline.find_call_times(lifecycle.end)):
        sentence += f"; a line silent for {silence_text} is dormant"
    return f"{sentence}."


def describe_coverage(timeline: Timeline) -> str:
    """Return a warning if the customer table has lost its earlier churners, or else ""."""
    if timeline.time_source is ChurnTimeSource.NONE or np.isinf(start := timeline.lifecycle.coverage_starts.max()):
        return ""
    date_text = format_timestamp(round(start / SECONDS_PER_DAY) * SECONDS_PER_DAY)
    return (
        f"The customer table lists no churners before {date_text}, so the forecast learns only from then on. "
        "Earlier snapshots would improve it."
    )


def describe_notices(timeline: Timeline) -> str:
    """Return a warning if most of the churn within a horizon is already known at its start, or else ""."""
    if (notice_periods := timeline.notice_periods) is None or notice_periods.known_share <= 0.5:
        return ""
    horizon_option = make_option_placeholder("horizon", f"{2 * timeline.horizon_days:g}")
    return (
        f"About {notice_periods.known_share:.0%} of the churners of the next {timeline.horizon_text} are already under "
        "notice, and the risks cover only the rest. To find them before they give notice, use a horizon longer than "
        f"the notice period, such as {horizon_option}."
    )
