"""The `measure` and `changes` questions: a campaign's uplift, and changes since the last forecast."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_forecast, get_timeline
from desktop_app.analysis.queries.planning import get_value_column
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.analysis.retention_plan import read_node_values
from desktop_app.campaigns.measurement import (
    CampaignOutcome,
    compute_elapsed_days,
    estimate_acceptance_rate,
    get_campaign_costs,
    get_campaign_outcome,
)
from desktop_app.campaigns.subgroups import SubgroupEffects, get_subgroup_effects
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, find_top_indices, freeze_array
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.metrics import compute_auc
from desktop_app.model.core.text import format_count
from desktop_app.model.evaluate.profit import ProfitOptions
from desktop_app.model.forecast.forecast import Forecast
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline
from desktop_app.model.retention.stratified import StratifiedEffect
from desktop_app.model.retention.targeting import select_top_nodes
from desktop_app.project.components.campaigns import MIN_HORIZON_FRACTION
from desktop_app.project.inspection.formatting import format_money
from desktop_app.project.state import Project
from desktop_app.questions.answer import Answer, describe_settings
from desktop_app.questions.ranking import build_forecast_answer

_SIGNIFICANCE_LEVEL = 0.05


def describe_effect(effect: StratifiedEffect) -> str:
    """Describe the uplift as positive, negative or inconclusive, by its confidence interval."""
    low, high = effect.confidence_interval
    treatment_rate, control_rate = effect.churn_rates
    rates = (
        f"{treatment_rate:.1%} of the {effect.treatment.size:,} contacted churned, against "
        f"{control_rate:.1%} of the {effect.control.size:,} in the control group."
    )
    if len(effect.strata) > 1:
        rates = f"Over {len(effect.strata)} campaigns, {rates}"
    if low > 0:
        return f"It worked. {rates} Churn fell by {100 * low:.1f} to {100 * high:.1f} points."
    if high < 0:
        return f"It did harm. {rates} Churn rose by {-100 * high:.1f} to {-100 * low:.1f} points."
    return (
        f"Too small to tell. {rates} Churn may have fallen by up to {100 * high:.1f} points, or "
        f"risen by up to {-100 * low:.1f}."
    )


def _describe_subgroups(subgroups: SubgroupEffects, by: str) -> str:
    """Name the best and the worst subgroup only if the effects differ significantly."""
    effects = subgroups.effects
    if len(effects) < 2:
        return f"By “{by}” there is only one segment to measure."
    if subgroups.p_value >= _SIGNIFICANCE_LEVEL:
        return f"The differences by “{by}” are within chance (p = {subgroups.p_value:.2f})."
    worst, *_, best = sorted(effects, key=lambda name: effects[name].uplift)
    return (
        f"The effect differs by “{by}” (p = {max(subgroups.p_value, 0.001):.3f}): from "
        f"{100 * effects[best].uplift:.1f} points in “{best}” to {100 * effects[worst].uplift:.1f} in “{worst}”."
    )


def _compute_costs(
    outcome: CampaignOutcome, profit_options: ProfitOptions, costs: dict[str, Any]
) -> tuple[float, float]:
    """Return the cost of the measured contacts, and the maximum cost of the other contacts.

    The first includes an offer to each who stayed. `costs` override a campaign's own.
    """
    measured_cost = other_cost = 0.0
    for campaign, effect in zip(outcome.campaigns, outcome.effect.strata, strict=True):
        source = campaign.parameters or profit_options
        planned_costs: dict[str, Any] = {"offer": source.offer, "contact": source.contact}
        prices = replace(profit_options, **planned_costs | costs)
        arm = effect.treatment
        measured_cost += prices.contact * arm.size + prices.offer * (arm.size - arm.churn_count)
        other_cost += (prices.contact + prices.offer) * (campaign.contact_count - arm.size)
    return measured_cost, other_cost


def _describe_net_return(analysis: Analysis, outcome: CampaignOutcome, costs: dict[str, Any]) -> str:
    """Describe the net return of `outcome`, with its confidence interval.

    A saved customer has the mean value of the treated lines that stayed, times the mean number of
    lines that a churning account lost.
    """
    project = analysis.project
    effect, units = outcome.effect, outcome.units
    elapsed_days = compute_elapsed_days(project)
    if elapsed_days is not None and elapsed_days < MIN_HORIZON_FRACTION * project.time.gap:
        return (
            f"Only {elapsed_days:.0f} of the {project.time.gap:g} days are on record, which is too early "
            "to count the money."
        )
    treated = units.filter(is_control=False)
    retained = treated.filter(has_churned=False)
    column = get_value_column(analysis)
    values = read_node_values(project.network, column)[(retained if len(retained) else treated)["node"].to_numpy()]
    lines_per_churner = units.filter("has_churned")["lost_lines"].to_numpy().mean() if units["has_churned"].any() else 1
    mean_value = float(values.mean() * lines_per_churner) * project.economics.compute_value_multiplier(column)
    cost, other_cost = _compute_costs(outcome, project.economics, costs)
    saved_counts = effect.treatment.size * np.array([effect.uplift, *effect.confidence_interval])
    value_text, cost_text, net_return, low, high = (
        format_money(amount, project.act.currency) for amount in (mean_value, cost, *(saved_counts * mean_value - cost))
    )
    prices_text = "It"
    if len(outcome.campaigns) == 1:
        prices = replace(project.economics, **get_campaign_costs(project) | costs)
        contact, offer = (format_money(price, project.act.currency) for price in (prices.contact, prices.offer))
        prices_text = f"At {contact} a contact and {offer} an offer it"
    text = (
        f"The best estimate is {format_count(round(saved_counts[0]), 'customer')} kept, each worth {value_text}. "
        f"{prices_text} cost {cost_text}: a net return of {net_return} (between {low} and {high})."
    )
    contact_count = sum(campaign.contact_count for campaign in outcome.campaigns)
    if contact_count == effect.treatment.size:
        return text
    return (
        f"{text} That covers only the {effect.treatment.size:,} of the {contact_count:,} contacted who can be "
        f"measured; the others cost up to {format_money(other_cost, project.act.currency)} more."
    )


def _build_effect_row(effect: StratifiedEffect) -> dict[str, float]:
    return {
        "contacted": effect.treatment.size,
        "contacted_left": effect.treatment.churn_count,
        "control": effect.control.size,
        "control_left": effect.control.churn_count,
        "effect": effect.uplift,
        "effect_low": effect.confidence_interval[0],
        "effect_high": effect.confidence_interval[1],
    }


def answer_measure(analysis: Analysis, by: str = "", all: bool = False, **costs: Any) -> Answer:
    """Return the uplift and net return of the last campaign, or of `all` earlier ones.

    With `by`, the table has a row for each segment. `costs` overrides `offer` and `contact`.
    """
    outcome = get_campaign_outcome(analysis, all)
    table = pl.DataFrame([_build_effect_row(outcome.effect)])
    summary, warnings = describe_effect(outcome.effect), list(outcome.warnings)
    details = [_describe_net_return(analysis, outcome, costs)]
    if acceptance_rate := estimate_acceptance_rate(analysis, all):
        details.append(
            f"The offer kept {acceptance_rate:.0%} of those who would have churned. The next plan can use that "
            f"as {make_option_placeholder('acceptance')}."
        )
    if by:
        subgroups = get_subgroup_effects(analysis, by, all)
        table = pl.DataFrame(
            [{"segment": name} | _build_effect_row(effect) for name, effect in subgroups.effects.items()]
        )
        summary += f" {_describe_subgroups(subgroups, by)}"
        if not subgroups.is_baseline:
            details.append(f"The values of “{by}” are today's. If the offer changed them, the split misleads.")
        if subgroups.omitted_count:
            warnings.append(
                f"{format_count(subgroups.omitted_count, 'customer')} in segments with one arm not counted."
            )
    method = "Mantel-Haenszel by campaign, with Newcombe margins, 95%" if all else "Newcombe, 95%"
    settings = describe_settings(analysis.project, {"interval": method, "by": by})
    return Answer(table, settings, summary, tuple(details), tuple(warnings))


def _require_previous_risk(project: Project) -> FloatArray:
    if project.previous_risk is None:
        raise InputError(
            f"There is no earlier forecast. Add a month to a project with {make_option_placeholder('add')}."
        )
    return project.previous_risk


@query
def get_risk_changes(analysis: Analysis) -> QueryCall[FloatArray]:
    """Return each node's forecast risk minus its previous one; NaN unless it was scored in both."""
    previous_risk = _require_previous_risk(analysis.project)
    return QueryCall(_compute_risk_changes, get_forecast(analysis), previous_risk)


def _compute_risk_changes(forecast: Forecast, previous_risk: FloatArray) -> FloatArray:
    return freeze_array(forecast.risk - previous_risk)


@query
def get_top_risk_increases(analysis: Analysis) -> QueryCall[IndexArray]:
    """Return the `top` nodes whose risk increased, the largest increase first."""
    return QueryCall(_find_top_risk_increases, analysis.project, get_risk_changes(analysis))


def _find_top_risk_increases(project: Project, risk_changes: FloatArray) -> IndexArray:
    return freeze_array(select_top_nodes(project.network, risk_changes, risk_changes > 0, project.act.top))


@dataclass(frozen=True, eq=False)
class ScoredOutcomes:
    """The forecast `risk` of some customers, and whether each `has_churned`.

    The outcomes of `pending_count` others are not yet known.
    """

    risk: FloatArray
    has_churned: BoolArray
    pending_count: int = 0

    def describe_accuracy(self, with_auc: bool) -> str:
        """Compare the forecast with the observed churn: its count, top-decile recall and AUC."""
        risk, has_churned = self.risk, self.has_churned
        text = f"The last forecast expected {risk.sum():,.0f} to churn, and {has_churned.sum():,} did."
        if 0 < has_churned.sum() < len(has_churned) and np.ptp(risk):
            top_decile_recall = has_churned[find_top_indices(risk, max(len(risk) // 10, 1))].sum() / has_churned.sum()
            auc_value = compute_auc(np.column_stack([1 - risk, risk]), has_churned.astype(int)).value
            text += f" The tenth that it thought riskiest held {top_decile_recall:.0%} of them"
            text += f" (AUC {auc_value:.2f})." if with_auc else "."
        if self.pending_count:
            text += f" That leaves out {self.pending_count:,} whose churn shows only as silence, which takes longer."
        return text


@query
def get_previous_outcomes(analysis: Analysis) -> QueryCall[ScoredOutcomes | None]:
    """Return the previous forecast with its outcomes, or None if none of them is on record yet."""
    project = analysis.project
    return QueryCall(
        _observe_forecast, get_timeline(analysis), _require_previous_risk(project), project.previous_end_time
    )


def _observe_forecast(
    timeline: Timeline, previous_risk: FloatArray, forecast_time: float | None
) -> ScoredOutcomes | None:
    labels = timeline.current.labels
    nodes = timeline.current.network.select_in_id_order(~np.isnan(previous_risk) & labels.churn_labels.is_known)
    if forecast_time is None or timeline.time_source is ChurnTimeSource.NONE:
        return ScoredOutcomes(previous_risk[nodes], labels.has_churned[nodes])
    if timeline.time_range[1] - forecast_time < MIN_HORIZON_FRACTION * timeline.horizon:
        return None
    outcomes = timeline.observe_outcomes(nodes, forecast_time)
    if not (is_evaluable := outcomes.is_evaluable).any():
        return None
    pending_count = int(outcomes.is_pending.sum())
    return ScoredOutcomes(previous_risk[nodes[is_evaluable]], outcomes.has_churned[is_evaluable], pending_count)


@query
def get_forecast_review(analysis: Analysis, with_auc: bool = True) -> QueryCall[str]:
    return QueryCall(_review_forecast, get_previous_outcomes(analysis), get_timeline(analysis).horizon_text, with_auc)


def _review_forecast(outcomes: ScoredOutcomes | None, horizon_text: str, with_auc: bool) -> str:
    if outcomes is None:
        return f"The last forecast was for {horizon_text}, which are not yet on record."
    return outcomes.describe_accuracy(with_auc)


def answer_changes(analysis: Analysis) -> Answer:
    """Rank customers by their increase in risk, and report the previous forecast's accuracy."""
    nodes = get_top_risk_increases(analysis)
    previous_risk = _require_previous_risk(analysis.project)[nodes]
    answer = build_forecast_answer(
        analysis, nodes, earlier_risk=previous_risk, change=get_risk_changes(analysis)[nodes]
    )
    return replace(answer, summary=get_forecast_review(analysis), details=(answer.summary, *answer.details))
