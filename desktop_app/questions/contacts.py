"""The `retain` and `contacts` questions: the customers to contact, and the expected return."""

import unicodedata
from dataclasses import replace

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.privacy import should_show_names
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_forecast
from desktop_app.analysis.queries.planning import (
    get_planning_run,
    get_savings_model,
    get_value_column,
    is_forecast_based,
)
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.campaigns import contact_list
from desktop_app.campaigns.exclusions import get_exclusions
from desktop_app.campaigns.plan_size import get_plan_size
from desktop_app.files.writers.contact_lists import CONTROL_ARM, OTHER_LINES_SEPARATOR, TREATMENT_ARM
from desktop_app.model.core.arrays import Array, IndexArray
from desktop_app.model.core.progress import track_progress
from desktop_app.model.core.text import format_count
from desktop_app.model.inference.tabular.column_selection import parse_billing_months
from desktop_app.model.retention.accounts import AccountSavingsModel
from desktop_app.model.retention.experiment import compute_detectable_effect
from desktop_app.model.spread.explanation import explain_risk
from desktop_app.model.spread.rules import SpreadRun
from desktop_app.project.contact_policy import describe_policy
from desktop_app.project.inspection.formatting import format_money, format_percent, format_points
from desktop_app.questions.answer import Answer
from desktop_app.questions.ranking import build_ranked_answer

_MAX_CAUSES = 3
_MIN_CONTRIBUTION = 1e-9


def describe_assumptions(analysis: Analysis) -> str:
    """Describe the acceptance rate, customer value and costs behind the expected return."""
    project = analysis.project
    profit_options, currency = project.economics, project.act.currency
    column = get_value_column(analysis)
    value_text = f"their “{column}”" if column else format_money(profit_options.clv, currency)
    if parse_billing_months(column):
        value_text = f"{format_count(profit_options.months, 'month')} of {value_text}"
    text = (
        f"This assumes that {profit_options.acceptance:.0%} of the churners contacted stay, each worth {value_text}. "
        f"A contact costs {format_money(profit_options.contact, currency)}, and an offer taken "
        f"{format_money(profit_options.offer, currency)}."
    )
    if project.account_codes is None:
        return text
    return f"{text} An account gets one contact and one offer, for all of its lines that may be contacted."


def format_net_return(analysis: Analysis, amount: float) -> str:
    """Format `amount` with its currency and, if the customer value is a recurring bill, its period."""
    project = analysis.project
    text = format_money(amount, project.act.currency)
    if parse_billing_months(get_value_column(analysis)):
        return f"{text} over {format_count(project.economics.months, 'month')}"
    return text


def describe_expected_return(analysis: Analysis) -> str:
    """Describe the plan's net return, and whether a shorter list would return more."""
    currency = analysis.project.act.currency
    cumulative_returns = contact_list.compute_cumulative_returns(analysis)
    contact_count, best_count = len(cumulative_returns) - 1, int(cumulative_returns.argmax())
    size = get_plan_size(analysis)
    if not contact_count:
        has_candidates = size.is_optimal and not size.budget and get_exclusions(analysis).is_allowed.any()
        return (
            "No contact pays at these costs, so the list is empty." if has_candidates else "Nobody is left to contact."
        )
    net_return = format_net_return(analysis, cumulative_returns[-1])
    sentence = f"Expected net return: {net_return} from {format_count(contact_count, 'contact')}."
    if best_count == 0:
        return f"{sentence} No contact pays at these costs."
    if size.is_optimal:
        return f"{sentence} A longer list would return less."
    if best_count == contact_count:
        return f"{sentence} It still rises at the end of the list."
    best_return = format_money(cumulative_returns[best_count], currency)
    return f"{sentence} The first {best_count:,} alone would return more: {best_return}."


def describe_exclusions(analysis: Analysis) -> str:
    """Describe the number of excluded customers by reason, or return "" if there are none."""
    exclusions = get_exclusions(analysis)
    if not exclusions.excluded_count:
        return ""
    reasons = ", ".join(f"{mask.sum():,} {reason}" for reason, mask in exclusions.masks_by_reason.items())
    removed_count = contact_list.count_excluded_targets(analysis)
    return f"Excluded: {reasons}. That removed {removed_count:,} from the list."


def describe_control_group(analysis: Analysis) -> str:
    """Compare the minimum detectable effect with the expected uplift; "" if either arm is empty."""
    selection = contact_list.get_target_selection(analysis)
    treatment_count, control_count = (
        len(selection.treatment_plan.customers) - selection.manual_count,
        len(selection.controls),
    )
    if not treatment_count or not control_count:
        return ""
    churn_rate = float(get_savings_model(analysis).risk[selection.selected.customers].mean())
    detectable_uplift = compute_detectable_effect(churn_rate, treatment_count, control_count)
    expected_uplift = churn_rate * analysis.project.economics.acceptance
    text = (
        f"Another {control_count:,} form a random control group. The plan expects churn on the list to fall by "
        f"{format_points(expected_uplift, '')} points"
    )
    if detectable_uplift > churn_rate:
        return f"{text}. These groups are too small to show any fall, so pool several campaigns."
    verdict = "which is enough" if expected_uplift >= detectable_uplift else "so one campaign is unlikely to tell"
    return f"{text}. These groups can show a fall of {format_points(detectable_uplift, '')}, {verdict}."


def _build_plan_answer(analysis: Analysis, customers: IndexArray, **columns: Array | pl.Series) -> Answer:
    project = analysis.project
    summary = f"{describe_expected_return(analysis)} {describe_assumptions(analysis)}"
    notes = {
        "contact policy": describe_policy(project),
        "excluded": describe_exclusions(analysis),
        "control": describe_control_group(analysis),
    }
    settings = {
        "return": summary,
        "budget": str(get_plan_size(analysis).budget),
        "currency": project.act.currency,
        "value": get_value_column(analysis) or "every member counts 1",
        "added by hand": ", ".join(project.network.ids.gather(project.added_to_plan)),
        "removed by hand": ", ".join(project.network.ids.gather(project.dropped_from_plan)),
    }
    answer = build_ranked_answer(analysis, customers, summary, settings | notes, **columns)
    return replace(answer, details=(*answer.details, *filter(None, notes.values())))


def answer_retain(analysis: Analysis) -> Answer:
    """Return the customers to contact in rank order, with the value that each saves."""
    plan = contact_list.get_treatment_plan(analysis)
    return _build_plan_answer(analysis, plan.customers, saved=plan.saving)


def answer_contacts(analysis: Analysis) -> Answer:
    """Return the contact list with reasons. Controls come last.

    The risk column's name says whether it is a forecast or a what-if. With accounts, a row has the risk
    and reasons of the line with the largest net return, and the savings of all covered lines.
    """
    selection = contact_list.get_target_selection(analysis)
    selected = selection.selected
    risk_column = "forecast_risk" if is_forecast_based(analysis) else "what_if_risk"
    returns = np.zeros(len(selected.customers))
    returns[~selection.is_control] = contact_list.get_expected_returns(analysis)
    columns: dict[str, Array | pl.Series] = {}
    if isinstance(model := contact_list.get_contact_model(analysis), AccountSavingsModel):
        other_lines = model.list_other_lines(selected.customers)
        columns["other_lines"] = other_lines.list.join(OTHER_LINES_SEPARATOR).replace("", None)
    if selection.is_control.any():
        columns["arm"] = np.where(selection.is_control, CONTROL_ARM, TREATMENT_ARM)
        if selection.manual_count:
            columns["by_hand"] = selection.is_manual
    columns[risk_column] = get_savings_model(analysis).risk[selected.customers]
    columns |= {"own": selected.direct_saving, "knock_on": selected.spillover, "saved": selected.saving}
    columns |= {"expected": returns, "reasons": _get_plan_reasons(analysis)}
    answer = _build_plan_answer(analysis, selected.customers, **columns)
    order = np.argsort(selection.is_control, kind="stable")
    return replace(answer, table=answer.table[order], row_keys=selected.customers[order])


@query
def _get_plan_reasons(analysis: Analysis) -> QueryCall[pl.Series]:
    customers = contact_list.get_target_selection(analysis).selected.customers
    if is_forecast_based(analysis):
        return QueryCall(get_forecast(analysis).reasons.describe_nodes, customers)
    return QueryCall(
        describe_spread_reasons, get_planning_run(analysis), customers, should_show_names(analysis.project)
    )


def describe_spread_reasons(run: SpreadRun, nodes: IndexArray, show_names: bool) -> pl.Series:
    """Return, for each of `nodes`, its final risk in `run` split by cause, largest first.

    If `show_names` is False, neighbours are only counted, so the text does not reveal any edge.
    """
    texts = [_describe_node(run, node, show_names) for node in track_progress(nodes, "Finding reasons")]
    return pl.Series(texts, dtype=pl.String)


def _restore_text_direction(name: str) -> str:
    """Append a left-to-right mark to a right-to-left `name`, so that the digits after it are not reordered."""
    is_right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in name)
    return f"{name}\N{LEFT-TO-RIGHT MARK}" if is_right_to_left else name


def _describe_node(run: SpreadRun, node: int, show_names: bool) -> str:
    explanation = explain_risk(run, node, run.scenario.round_count)
    senders, contributions = explanation.senders, explanation.contributions
    causes = [(explanation.baseline_contribution, "own baseline")]
    if show_names:
        names = map(_restore_text_direction, run.scenario.network.names.gather(senders[:_MAX_CAUSES]))
        causes += [(contribution, f"from {name}") for name, contribution in zip(names, contributions, strict=False)]
    else:
        causes.append((float(contributions.sum()), f"from {format_count(len(senders), 'contact')}"))
    causes = sorted(causes, key=lambda cause: -cause[0])[:_MAX_CAUSES]
    if show_names and (omitted_count := 1 + len(senders) - len(causes)):
        omitted_contribution = explanation.risk - sum(contribution for contribution, _ in causes)
        causes.append((omitted_contribution, f"from {format_count(omitted_count, 'other cause')}"))
    return "; ".join(
        f"{format_percent(contribution)} {text}" for contribution, text in causes if contribution > _MIN_CONTRIBUTION
    )
