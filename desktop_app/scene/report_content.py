"""The order and the plan of the PDF report, which is written for a non-technical campaign sponsor."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from desktop_app.analysis.attributes.privacy import check_attribute_is_anonymous
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.planning import find_list_problem, is_forecast_based
from desktop_app.campaigns import contact_list
from desktop_app.campaigns.exclusions import get_exclusions
from desktop_app.campaigns.measurement import get_campaign_outcome
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.text import format_count
from desktop_app.project.view import View
from desktop_app.questions import results
from desktop_app.questions.contacts import (
    describe_assumptions,
    describe_control_group,
    describe_expected_return,
    format_net_return,
)
from desktop_app.questions.segments import get_default_segment_attribute
from desktop_app.scene.report import accuracy, churn
from desktop_app.scene.report.network import build_network_sections
from desktop_app.scene.report.section import ReportSection, join_paragraphs
from desktop_app.scene.style.theme import LIGHT
from desktop_app.scene.tabs.act.follow_up import UpliftPresenter
from desktop_app.scene.tabs.act.targeting import ContactListPresenter

_MAX_NAMES = 10


def format_headline(analysis: Analysis) -> str:
    """Return the report's title, which states the expected net return of the contact list."""
    if find_list_problem(analysis):
        return "No forecast passed its test, so no campaign is proposed"
    expected_returns = contact_list.get_expected_returns(analysis)
    if not len(expected_returns):
        return "No campaign is proposed"
    total = float(expected_returns.sum())
    verb = "should" if is_forecast_based(analysis) else "might"
    outcome = f"{'net' if total >= 0 else 'lose'} {format_net_return(analysis, abs(total))}"
    return f"Contacting {format_count(len(expected_returns), 'customer')} {verb} {outcome}"


def build_sections(analysis: Analysis, segment_by: str | None, show_names: bool) -> Iterator[ReportSection]:
    """Yield the report's sections in order, omitting those that the project has no data for.

    Raise InputError if `segment_by` identifies customers and `show_names` is false.
    """
    if segment_by and not show_names:
        check_attribute_is_anonymous(analysis.project, segment_by, "by", names_option="with_names")
    segment_by = segment_by or get_default_segment_attribute(analysis)
    backtest = accuracy.find_backtest(analysis)
    opening_sections = (
        churn.build_trend_section(analysis, segment_by, show_names),
        accuracy.build_gains_section(analysis, backtest),
        accuracy.build_track_record_section(analysis, backtest),
    )
    yield from filter(None, opening_sections)
    if analysis.project.last_campaign is not None:
        yield _build_campaign_section(analysis)
    if not find_list_problem(analysis):
        yield _build_plan_section(analysis, show_names)
        yield churn.build_revenue_section(analysis, segment_by, show_names)
    if is_forecast_based(analysis):
        yield accuracy.build_drivers_section(analysis)
    yield from build_network_sections(analysis, backtest)


def _build_plan_section(analysis: Analysis, show_names: bool) -> ReportSection:
    paragraphs = [describe_expected_return(analysis), describe_assumptions(analysis)]
    if excluded_count := get_exclusions(analysis).excluded_count:
        paragraphs.append(f"The list leaves out {excluded_count:,} who may not be contacted.")
    paragraphs.append(describe_control_group(analysis))
    customers = contact_list.get_treatment_plan(analysis).customers
    chart = None
    if len(customers):
        chart = ContactListPresenter(analysis, View(), LIGHT).build_saving_chart()
        chart = replace(chart, lines=[replace(chart.lines[0], name="")])
        if show_names:
            names = analysis.project.network.names.gather(customers[:_MAX_NAMES])
            paragraphs.append(f"First on the list: {', '.join(names)}.")
    return ReportSection("The plan, and what it assumes", join_paragraphs(*paragraphs), chart)


def _build_campaign_section(analysis: Analysis) -> ReportSection:
    """Report the last campaign's effect and, if there are several campaigns, the pooled effect."""
    heading = "Did the last campaign work?"
    pooled_text = ""
    with suppress(InputError):
        if len((pooled := get_campaign_outcome(analysis, True)).campaigns) > 1:
            pooled_text = f"All campaigns together: {results.describe_effect(pooled.effect)}"
    try:
        answer = results.answer_measure(analysis)
    except InputError:
        text = "Nobody can say yet. That takes a control group, and who has churned since."
        return ReportSection(heading, join_paragraphs(text, pooled_text))
    chart = UpliftPresenter(analysis, View(), LIGHT).build_arms_chart()
    return ReportSection(heading, join_paragraphs(answer.summary, answer.details[0], pooled_text), chart)
