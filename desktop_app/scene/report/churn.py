"""The report's sections on how much churn there is: its rate and trend, and the revenue at risk."""

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import describe_churn_definition, get_timeline
from desktop_app.analysis.queries.planning import get_value_column, is_forecast_based
from desktop_app.model.core.metrics import Z_95
from desktop_app.model.core.timestamps import format_day_and_month
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline
from desktop_app.questions.churn_trend import ChurnTrend, get_churn_trend
from desktop_app.questions.segments import (
    answer_segments,
    describe_segmentation,
    format_revenue,
    get_segment_categories,
)
from desktop_app.scene.frame.charts import Axis, Bar, BarChart, LineChart, LineSeries, format_percent_tick
from desktop_app.scene.report.section import ReportSection, join_paragraphs
from desktop_app.scene.style.theme import LIGHT

_MAX_BARS = 5
_MAX_SERIES = 4
_DASH_COUNT = 3


def build_trend_section(analysis: Analysis, segment_by: str, show_names: bool) -> ReportSection | None:
    """Return the churn rate and its trend by segment, or None if no horizon is fully on record."""
    categories = get_segment_categories(analysis, segment_by, show_names)
    trend = get_churn_trend(analysis, categories)
    if trend is None or not len(trend.complete_periods):
        return None
    timeline = get_timeline(analysis)
    names = [*categories.names, categories.missing_name]
    rates = trend.segment_rates
    latest_rates = rates[trend.complete_periods[-1]]
    segment_text = pending_text = ""
    if np.isfinite(latest_rates).sum() > 1:
        highest, lowest = np.nanargmax(latest_rates), np.nanargmin(latest_rates)
        segment_text = (
            f"By {describe_segmentation(segment_by)}, it was highest in “{names[highest]}” "
            f"({latest_rates[highest]:.1%}) and lowest in “{names[lowest]}” ({latest_rates[lowest]:.1%})."
        )
    if trend.pending_counts[-1].any():
        pending_text = "Later figures are incomplete, since some churn shows only as silence."
    largest_segments = np.argsort(-trend.customer_counts.sum(axis=0), kind="stable")[:_MAX_SERIES]
    lines = [
        LineSeries(
            names[segment], periods, rates[periods, segment], LIGHT.get_series_colour(index), index % _DASH_COUNT
        )
        for index, segment in enumerate(largest_segments)
        if len(periods := np.flatnonzero(np.isfinite(rates[:, segment]))) > 1
    ]

    def format_period(index: float) -> str:
        start_time = trend.start_times[0] + index * timeline.horizon
        if timeline.time_source is ChurnTimeSource.PERIODS:
            return f"{start_time:g}"
        return format_day_and_month(start_time)

    title = f"Churn in the {timeline.horizon_text} from each date"
    chart = LineChart(title, Axis("", format_period, is_integer=True), Axis("", format_percent_tick), lines)
    summary = " ".join(filter(None, [_describe_churn_rate(trend, timeline), segment_text, pending_text]))
    text = join_paragraphs(summary, describe_churn_definition(analysis))
    return ReportSection("Churn rate and trend", text, chart if lines else None)


def _describe_churn_rate(trend: ChurnTrend, timeline: Timeline) -> str:
    """Compare the latest complete period with the earlier ones, by a two-proportion z-test."""
    periods = trend.complete_periods
    churners, customers = (counts[periods].sum(axis=1) for counts in (trend.churn_counts, trend.customer_counts))
    rate = churners[-1] / customers[-1]
    start_text = timeline.format_time(trend.start_times[periods[-1]])[:10]
    text = f"In the {timeline.horizon_text} from {start_text}, {rate:.1%} of the active customers churned"
    if len(periods) == 1:
        return f"{text}."
    earlier_rate, pooled_rate = churners[:-1].sum() / customers[:-1].sum(), churners.sum() / customers.sum()
    margin = Z_95 * np.sqrt(pooled_rate * (1 - pooled_rate) * (1 / customers[-1] + 1 / customers[:-1].sum()))
    direction = "up from" if rate > earlier_rate else "down from"
    return f"{text}, {direction if abs(rate - earlier_rate) > margin else 'in line with'} {earlier_rate:.1%} before."


def build_revenue_section(analysis: Analysis, segment_by: str, show_names: bool) -> ReportSection:
    """Return the expected loss without a campaign, and its largest segments."""
    table = answer_segments(analysis, segment_by, show_names).table
    total_loss = float(table["at_stake"].sum())
    bars = [
        Bar(name, expected_loss, f"{expected_loss / (total_loss or 1):.0%}", LIGHT.accent)
        for name, expected_loss in table.select("segment", "at_stake").head(_MAX_BARS).rows()
    ]
    value_column = get_value_column(analysis)
    loss_text = format_revenue(analysis, total_loss) + (f" in “{value_column}”" if value_column else "")
    if analysis.project.is_dated and is_forecast_based(analysis):
        loss_text += f", from those who churn in the next {get_timeline(analysis).horizon_text}"
    text = (
        f"With no campaign, the expected loss is {loss_text}. By {describe_segmentation(segment_by)}, the largest "
        f"part is in “{bars[0].name}”: {bars[0].text} of the loss, from "
        f"{table['members'][0] / table['members'].sum():.0%} of the customers."
    )
    return ReportSection("Revenue at risk", text, BarChart("Share of the expected loss", bars))
