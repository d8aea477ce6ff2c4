"""The `forecast` and `influence` questions, and the risk basis that every ranking reports."""

from dataclasses import replace

import numpy as np
import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.forecast import (
    describe_churn_definition,
    find_forecast_problem,
    get_call_activity,
    get_forecast,
    get_forecast_columns,
    get_forecast_ranking,
    get_line_states,
    get_timeline,
)
from desktop_app.analysis.queries.planning import (
    get_influence_ranking,
    get_planning_run,
    get_spillover_beta,
    get_value_warnings,
    is_forecast_based,
)
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.campaigns.exclusions import mask_barred_accounts, mask_excluded_nodes
from desktop_app.model.core.arrays import Array, FloatArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.text import format_count, normalise_words
from desktop_app.model.forecast.description import describe_coverage, describe_notices
from desktop_app.model.forecast.forecast import Forecast
from desktop_app.model.forecast.timeline import ChurnTimeSource
from desktop_app.model.lifecycle.states import CUSTOMER_STATES, LineState
from desktop_app.project.contact_policy import find_policy_masks
from desktop_app.project.settings import SETTINGS
from desktop_app.questions.answer import Answer, build_ranked_table, describe_column_settings, describe_settings
from desktop_app.questions.spread import describe_scenario_settings


def _describe_forecast_settings(analysis: Analysis, forecast: Forecast) -> dict[str, str]:
    settings = {
        "forecast": forecast.description,
        "churn": describe_churn_definition(analysis),
        "validation": forecast.validation_text,
    }
    return settings | describe_column_settings(get_forecast_columns(analysis))


def _collect_forecast_warnings(analysis: Analysis, forecast: Forecast) -> tuple[str, ...]:
    timeline = get_timeline(analysis)
    data_warnings = filter(None, [describe_coverage(timeline), describe_notices(timeline)])
    warnings = (*get_forecast_columns(analysis).warnings, *data_warnings)
    return warnings if forecast.is_validated else (*warnings, forecast.validation_text)


def answer_forecast(analysis: Analysis, top: int | None = None, cutoff: str = "") -> Answer:
    """Rank the `top` active customers (all if None) by forecast risk, using data before `cutoff`."""
    if top is not None:
        SETTINGS["top"].validate_value("top", top)
    return build_forecast_answer(analysis, get_forecast_ranking(analysis, top, cutoff), cutoff)


def build_forecast_answer(
    analysis: Analysis, nodes: IndexArray, cutoff: str = "", /, **extra_columns: FloatArray
) -> Answer:
    """Return the forecast risk, `extra_columns` and reasons of `nodes`, in that order."""
    forecast = get_forecast(analysis, cutoff)
    reasons = _mark_do_not_contact(analysis, nodes, _get_forecast_reasons(analysis, forecast, nodes))
    network = analysis.project.network
    return Answer(
        build_ranked_table(network, nodes, risk=forecast.risk[nodes], **extra_columns, reasons=reasons),
        describe_settings(analysis.project, _describe_forecast_settings(analysis, forecast)),
        f"{forecast.description} {forecast.validation_text}" if forecast.is_validated else forecast.description,
        (str(get_forecast_columns(analysis)), *_describe_states(analysis, cutoff)),
        _collect_forecast_warnings(analysis, forecast),
        nodes,
    )


def _describe_states(analysis: Analysis, cutoff: str = "") -> tuple[str, ...]:
    """Return the churn definition with the count of each state; empty for undated data."""
    definition = describe_churn_definition(analysis)
    return (f"{definition} Lines: {get_line_states(analysis, cutoff).describe_counts()}.",) if definition else ()


def answer_lines(analysis: Analysis, state: str = "") -> Answer:
    """List the lines in `state`, by default the dormant and under-notice ones, which no forecast scores."""
    state_by_label = {line_state.label: line_state for line_state in CUSTOMER_STATES}
    labels = [normalise_words(state)] if state else [LineState.DORMANT.label, LineState.UNDER_NOTICE.label]
    if labels[0] not in state_by_label:
        raise InputError(f"{make_option_placeholder('state')}: “{state}” is not one of {', '.join(state_by_label)}.")
    project, timeline, states = analysis.project, get_timeline(analysis), get_line_states(analysis)
    nodes = project.network.select_in_id_order(states.mask(*map(state_by_label.__getitem__, labels)))
    table = pl.DataFrame({"id": project.network.ids.gather(nodes), "state": states.to_text().gather(nodes)})
    if project.calls is not None:
        table = table.with_columns(
            get_call_activity(analysis)["recency"].gather(nodes).floor().fill_nan(None).cast(int)
        )
    if timeline.time_source is ChurnTimeSource.DATES:
        churn_times = pl.Series(timeline.churn_times_or_nan[nodes], nan_to_null=True).cast(pl.Int64)
        table = table.with_columns(left_on=pl.from_epoch(churn_times).dt.date().cast(pl.String))
    notes = _mark_do_not_contact(analysis, nodes, pl.repeat("", len(nodes), dtype=pl.String, eager=True))
    return Answer(
        table.with_columns(reasons=notes),
        describe_settings(project, {"churn": describe_churn_definition(analysis)}),
        f"{format_count(len(nodes), 'line')}: {' or '.join(labels)}.",
        _describe_states(analysis),
        row_keys=nodes,
    )


def _mark_do_not_contact(analysis: Analysis, nodes: IndexArray, reasons: pl.Series) -> pl.Series:
    """Prefix the `reasons` of barred and control customers with DO NOT CONTACT.

    A ranking by risk omits no customer, but may still be passed to a call centre.
    """
    project = analysis.project
    masks_by_reason = find_policy_masks(project) if project.act.obey_policy else {}
    controls = [
        project.mask_arm(campaign, control_arm=True)
        for campaign in project.campaigns
        if campaign is project.current_campaign or project.is_running(campaign)
    ]
    if controls:
        masks_by_reason["control group"] = np.any(controls, axis=0)
    masks_by_reason["file of ids"] = is_listed = mask_excluded_nodes(project)
    is_marked = np.any(list(masks_by_reason.values()), axis=0)
    masks_by_reason["another line of the account"] = mask_barred_accounts(project, is_listed) & ~is_marked
    for reason, is_barred in masks_by_reason.items():
        marked = (f"DO NOT CONTACT ({reason}); " + reasons).str.strip_suffix("; ")
        reasons = marked.zip_with(pl.Series(is_barred[nodes]), reasons)
    return reasons


def _describe_spillover_basis(analysis: Analysis) -> str:
    beta = get_spillover_beta(analysis)
    contagion = get_contagion_fit(analysis)
    if "beta" in analysis.project.what_if_options:
        return f"The network effect is a what-if, at the chosen β = {beta:.3g}."
    if contagion is None or not beta:
        return "No network effect is counted, since churn was not found to spread."
    return (
        f"The network effect is at the fitted β = {beta:.3g}. Only {contagion.in_horizon_fraction:.0%} of it is "
        "counted, since the rest comes after the forecast's period."
    )


def describe_risk_basis(analysis: Analysis) -> str:
    """Describe the forecast or the what-if scenario on which a ranking or plan is based."""
    if not is_forecast_based(analysis):
        settings = describe_scenario_settings(analysis)
        return f"{settings['spread']}. {settings['kind']}"
    forecast = get_forecast(analysis)
    return f"Risks are the forecast. {forecast.validation_text} {_describe_spillover_basis(analysis)}"


def add_risk_basis(analysis: Analysis, answer: Answer) -> Answer:
    """Return `answer` with the source of its risks in its settings, details and warnings."""
    project = analysis.project
    details = [describe_risk_basis(analysis)]
    warnings: tuple[str, ...] = ()
    if is_forecast_based(analysis):
        forecast = get_forecast(analysis)
        basis = {"kind": details[0]} | _describe_forecast_settings(analysis, forecast)
        details += [forecast.description, str(get_forecast_columns(analysis))]
        warnings = _collect_forecast_warnings(analysis, forecast)
    else:
        basis = describe_scenario_settings(analysis)
        if project.act.baselines == "auto" and project.should_try_forecast:
            warnings = (f"This is a what-if, not a forecast. {find_forecast_problem(analysis)}",)
    if "value" in answer.settings:
        warnings += get_value_warnings(analysis)
    settings = describe_settings(project, answer.settings | basis)
    return replace(answer, settings=settings, details=tuple(details), warnings=warnings)


def build_ranked_answer(
    analysis: Analysis, nodes: IndexArray, summary: str, settings: dict[str, str], /, **columns: Array | pl.Series
) -> Answer:
    table = build_ranked_table(analysis.project.network, nodes, **columns)
    return add_risk_basis(analysis, Answer(table, settings, summary, row_keys=nodes))


def answer_influence(analysis: Analysis) -> Answer:
    """Rank customers by the expected number of additional churners that their churn would cause."""
    ranking = get_influence_ranking(analysis)
    summary = "Influence is how many more others would churn if this member's risk became certainty."
    if not ranking.is_exact:
        summary += " Under this rule, a shortlist is ranked."
    if get_planning_run(analysis).scenario.beta == 0:
        summary += f" At β = 0 nobody has any; see {make_option_placeholder('baselines')} for a what-if."
    return build_ranked_answer(analysis, ranking.nodes, summary, {}, influence=ranking.influence)


@query
def _get_forecast_reasons(analysis: Analysis, forecast: Forecast, nodes: IndexArray) -> QueryCall[pl.Series]:
    return QueryCall(forecast.reasons.describe_nodes, nodes)
