"""The treatment effect within each risk band, campaign or category of an attribute."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.categories import build_categories, get_category_names
from desktop_app.analysis.attributes.registry import AttributeValues, get_attribute_values
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_timeline
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.campaigns.measurement import (
    CampaignOutcome,
    estimate_effect,
    format_campaign_name,
    get_campaign_outcome,
)
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.limits import Limit
from desktop_app.model.forecast.timeline import Timeline
from desktop_app.model.retention.stratified import StratifiedEffect, compute_heterogeneity_p_value
from desktop_app.project.view import View

BY_RISK, BY_CAMPAIGN = "risk", "campaign"
_RISK_NAMES = (BY_RISK, "forecast_risk", "risk band", "risk_band")
_OUTCOME_NAMES = ("label", "state")
_RISK_BANDS = ("highest risk", "middle risk", "lowest risk")
_SUBGROUP_LIMIT = Limit(1_000, "segments to measure")


@dataclass(frozen=True)
class SubgroupEffects:
    """The effect in each subgroup that has both arms, by name. `omitted_count` customers are in the others.

    `p_value` tests that all effects are equal. Unless `is_baseline`, the subgroups are by today's values,
    which the campaign may have changed.
    """

    effects: dict[str, StratifiedEffect]
    omitted_count: int
    p_value: float
    is_baseline: bool


@query
def get_subgroup_effects(analysis: Analysis, by: str, is_pooled: bool) -> QueryCall[SubgroupEffects]:
    """Split the campaign outcome by BY_RISK, BY_CAMPAIGN or the attribute `by`."""
    outcome = get_campaign_outcome(analysis, is_pooled)
    if by.strip().casefold() in _RISK_NAMES:
        return QueryCall(_split_by_risk, outcome)
    if by.strip().casefold() == BY_CAMPAIGN and by not in analysis.project.network.columns:
        return QueryCall(_split_by_campaign, outcome, get_timeline(analysis))
    values = get_attribute_values(analysis, View(), by)
    is_churn_type = values.attribute.source_column == analysis.project.import_options.churn_type
    if is_churn_type or (values.name in _OUTCOME_NAMES and values.attribute.source_column is None):
        raise InputError(f"{make_option_placeholder('by')}: “{by}” is the outcome itself. Choose a column or “risk”.")
    return QueryCall(_split_by_attribute, outcome, values, get_category_names(analysis, values))


def _split_by_risk(outcome: CampaignOutcome) -> SubgroupEffects:
    """Split each campaign into thirds by the risk with which it was planned."""
    if outcome.units["risk"].has_nulls():
        raise InputError(f"{make_option_placeholder('by')}: the campaign does not record its customers' risks.")
    band = (pl.col("risk").rank("min", descending=True) - 1) * len(_RISK_BANDS) // pl.len()
    codes = outcome.units.select(band.over("campaign")).to_series().to_numpy()
    return _estimate_effects(outcome, codes, list(_RISK_BANDS), is_baseline=True)


def _split_by_campaign(outcome: CampaignOutcome, timeline: Timeline) -> SubgroupEffects:
    names = [
        f"{index}: {format_campaign_name(timeline, campaign)}" for index, campaign in enumerate(outcome.campaigns, 1)
    ]
    return _estimate_effects(outcome, outcome.units["campaign"].to_numpy(), names, is_baseline=True)


def _split_by_attribute(outcome: CampaignOutcome, values: AttributeValues, names: pl.Series | None) -> SubgroupEffects:
    categories = build_categories(values, names)
    all_names = [*categories.names, categories.missing_name]
    codes = categories.codes[outcome.units["node"].to_numpy()] % len(all_names)
    return _estimate_effects(outcome, codes, all_names, is_baseline=False)


def _estimate_effects(
    outcome: CampaignOutcome, codes: IndexArray, names: list[str], is_baseline: bool
) -> SubgroupEffects:
    """Estimate the effect for each of `codes`, which has an index of `names` for each unit."""
    distinct_codes = np.unique(codes)
    _SUBGROUP_LIMIT.check_count(len(distinct_codes))
    effects = {
        names[code]: effect
        for code in distinct_codes
        if (effect := estimate_effect(outcome.units.filter(codes == code)))
    }
    if not effects:
        raise InputError(f"{make_option_placeholder('by')}: no segment has both contacted customers and controls.")
    counted = sum(effect.treatment.size + effect.control.size for effect in effects.values())
    p_value = compute_heterogeneity_p_value(list(effects.values()))
    return SubgroupEffects(effects, len(codes) - counted, p_value, is_baseline)
