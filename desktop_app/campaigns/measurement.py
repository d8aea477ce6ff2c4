"""Measures earlier campaigns: the churners in each arm, the treatment effect and the costs."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_timeline
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.files.parsing.phones import find_id_indices
from desktop_app.files.writers.contact_lists import TableSource, read_contact_list
from desktop_app.model.core.arrays import BoolArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline
from desktop_app.model.retention.stratified import StratifiedEffect
from desktop_app.project.components.campaigns import MIN_HORIZON_FRACTION, Campaign, CampaignParameters
from desktop_app.project.settings import SETTINGS
from desktop_app.project.state import Project

_MAX_MISSING_FRACTION = 0.02
_UNDATED_SOURCES = (ChurnTimeSource.NONE, ChurnTimeSource.ESTIMATED)
_MISSING_TEXT = "not in the table"
_PENDING_TEXT = "whose churn shows only as silence, which takes more records"
_CENSORED_TEXT = "who had already gone, or whose churn no offer prevents"


@dataclass(frozen=True, eq=False)
class CampaignOutcome:
    """The outcome of each randomised customer in `campaigns`.

    `units` has the columns `campaign` (an index of `campaigns`), `node`, `is_control`, `risk` (null if
    it was not recorded), `lost_lines` and `has_churned`. An account has churned if any line
    that its offer covered has.
    `warnings` name the customers and campaigns that are not counted.
    """

    campaigns: tuple[Campaign, ...]
    units: pl.DataFrame
    warnings: tuple[str, ...]

    @cached_property
    def effect(self) -> StratifiedEffect:
        effect = estimate_effect(self.units)
        assert effect is not None, "no campaign has both arms"
        return effect


def estimate_effect(units: pl.DataFrame) -> StratifiedEffect | None:
    """Return the effect among `units`, stratified by campaign; None if no campaign has both arms."""
    return StratifiedEffect.from_outcomes(
        *(units[name].to_numpy() for name in ("campaign", "is_control", "has_churned"))
    )


def import_campaign(project: Project, source: TableSource) -> Project:
    """Add the exported list `source` as the last campaign. Saved campaigns stay."""
    customers = read_contact_list(source, project.network, project.import_options.country)
    campaigns = (*project.campaigns, Campaign(project.data_version - 1, customers))
    return replace(project, campaigns=tuple(sorted(campaigns, key=lambda campaign: campaign.data_version)))


@query
def get_campaign_outcome(analysis: Analysis, is_pooled: bool = False) -> QueryCall[CampaignOutcome]:
    """Return the outcome of the last campaign or, if `is_pooled`, of every earlier one that can be measured."""
    return QueryCall(_measure_campaigns, analysis.project, get_timeline(analysis), is_pooled)


def _measure_campaigns(project: Project, timeline: Timeline, is_pooled: bool) -> CampaignOutcome:
    """Raise InputError if there is no earlier campaign, or none can be measured."""
    if (last_campaign := project.last_campaign) is None:
        if project.current_campaign is not None:
            raise InputError(
                f"The campaign is waiting for later data. Add the next month with {make_option_placeholder('add')}."
            )
        raise InputError(
            f"There is no earlier campaign to measure. Give its list with {make_option_placeholder('list')}, "
            f"or export one and add later data with {make_option_placeholder('add')}."
        )
    candidates = _find_earlier_campaigns(project) if is_pooled else [last_campaign]
    campaigns: list[Campaign] = []
    tables, warnings, errors = [], [], []
    omitted_counts = Counter[str]()
    for campaign in candidates:
        try:
            units, counts = _observe_campaign(project, timeline, campaign)
        except InputError as error:
            errors.append(error)
            warnings.append(
                f"The campaign of {format_campaign_name(timeline, campaign)} is not counted. {error.template}"
            )
            continue
        tables.append(units.with_columns(campaign=len(campaigns)))
        campaigns.append(campaign)
        omitted_counts += counts
    if not campaigns:
        raise errors[-1]
    warnings += [
        f"{format_count(count, 'customer')} of the list, {reason}, not counted."
        for reason, count in omitted_counts.items()
    ]
    return CampaignOutcome(tuple(campaigns), pl.concat(tables), tuple(warnings))


def _find_earlier_campaigns(project: Project) -> list[Campaign]:
    """Return the campaigns of earlier data, without a list from a file that repeats one of them."""
    campaign_by_ids: dict[frozenset[str], Campaign] = {}
    earlier = [campaign for campaign in project.campaigns if campaign.data_version < project.data_version]
    stored = [campaign for campaign in earlier if campaign.parameters]
    stored_ids = [frozenset(campaign.customers["id"]) for campaign in stored]
    for campaign in earlier:
        if not campaign.parameters and (ids := frozenset(campaign.customers["id"])) not in stored_ids:
            campaign_by_ids[ids] = campaign
    return [*stored, *campaign_by_ids.values()]


def format_campaign_name(timeline: Timeline, campaign: Campaign) -> str:
    """Return the date on which `campaign` was planned, or else a name from its data version."""
    if campaign.parameters is None:
        return f"a list of {len(campaign.customers):,}"
    created_at = campaign.parameters.created_at
    return f"month {campaign.data_version + 1}" if created_at is None else timeline.format_time(created_at)[:10]


def _observe_campaign(project: Project, timeline: Timeline, campaign: Campaign) -> tuple[pl.DataFrame, Counter[str]]:
    """Return the rows of `CampaignOutcome.units` for `campaign`, and the counts of omitted customers by reason.

    Manually added customers are not randomised, so they are ignored. Raises InputError if an arm is empty,
    too many customers are missing, or no churn shows that the data are later than the campaign.
    """
    randomised = campaign.customers.filter(by_hand=False)
    nodes = project.network.find_node_indices(randomised["id"])
    is_known = (nodes >= 0) & project.labels.churn_labels.is_known[nodes]
    is_known &= ~np.isin(nodes, project.non_customers)
    if (missing_count := int((~is_known).sum())) > _MAX_MISSING_FRACTION * len(nodes):
        example_id = randomised["id"].filter(~is_known)[0]
        raise InputError(
            f"{missing_count:,} of the {len(nodes):,} on the list, such as “{example_id}”, are not in the "
            "member table. It must keep those who have churned."
        )
    randomised, nodes = randomised.filter(is_known), nodes[is_known]
    if randomised["is_control"].all():
        raise InputError("That list holds only controls. Give the one that was called.")
    if not randomised["is_control"].any():
        raise InputError(f"The campaign had no {make_option_placeholder('control')}, so nothing says what it did.")
    has_churned, is_evaluable, is_pending = _observe_lines(project, timeline, campaign)
    is_lost = has_churned & is_evaluable
    units = randomised.select(
        "is_control",
        node=pl.Series(nodes, dtype=pl.Int64),
        risk="risk" if "risk" in randomised.columns else pl.lit(None, pl.Float64),
        lost_lines=pl.Series(is_lost[nodes] + _count_other_lines(project, randomised, is_lost)),
    ).with_columns(has_churned=pl.col("lost_lines") > 0)
    units = units.filter(is_evaluable[nodes])
    pending_count = int(is_pending[nodes].sum())
    if units["is_control"].n_unique() < 2 and pending_count:
        raise InputError("It is too early to tell: churn shows only as silence, which takes more records.")
    # Dated churn off the list shows that the table is newer, and then no churn on a short list is a result.
    is_table_newer = has_churned.any() and _get_start_time(timeline, campaign) is not None
    if not (units["has_churned"].any() or is_table_newer) or units["is_control"].n_unique() < 2:
        raise InputError("Nobody on the list has churned. Is the member table from after the campaign?")
    censored_count = len(nodes) - len(units) - pending_count
    return units, Counter({_MISSING_TEXT: missing_count, _PENDING_TEXT: pending_count, _CENSORED_TEXT: censored_count})


def _count_other_lines(project: Project, customers: pl.DataFrame, is_counted: BoolArray) -> IndexArray:
    """Count, for each row of a campaign's `customers`, its `other_lines` that are in `is_counted`."""
    if "other_lines" not in customers.columns:
        return np.zeros(len(customers), np.int64)
    lines = customers.select("other_lines").with_row_index().explode("other_lines").drop_nulls()
    nodes = find_id_indices(lines["other_lines"], project.network.ids, project.import_options.country)
    return np.bincount(lines["index"].filter((nodes >= 0) & is_counted[nodes]), minlength=len(customers))


def _get_start_time(timeline: Timeline, campaign: Campaign) -> float | None:
    """Return when `campaign` was planned, or None if it or the churn has no recorded date."""
    if campaign.parameters is None or timeline.time_source in _UNDATED_SOURCES:
        return None
    return campaign.parameters.created_at


def _observe_lines(project: Project, timeline: Timeline, campaign: Campaign) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Return masks of the lines that churned after `campaign`, that can be counted, and whose outcome is pending.

    If the campaign or the churn has no date, any preventable churn up to now counts.
    """
    nodes = np.arange(project.network.size)
    if (start_time := _get_start_time(timeline, campaign)) is None:
        has_churned = project.labels.has_churned
        if timeline.time_source not in _UNDATED_SOURCES:
            has_churned = has_churned | ~np.isnan(timeline.find_churn_times(timeline.time_range[1]))
        return has_churned, ~(has_churned & timeline.lines.is_ignored), np.zeros(len(nodes), bool)
    # A calendar month of records is one horizon, even if it has 31 days.
    duration = timeline.time_range[1] - start_time
    is_one_horizon = timeline.horizon < duration < timeline.horizon / MIN_HORIZON_FRACTION
    outcomes = timeline.observe_outcomes(
        nodes, start_time, start_time + (duration if is_one_horizon else timeline.horizon)
    )
    # A listed line had not churned when it was listed, so a churn label without a date is later.
    is_undated = project.labels.has_churned & np.isnan(timeline.churn_times_or_nan) & ~timeline.lines.is_ignored
    is_undated &= not timeline.uses_inactivity
    return outcomes.has_churned | is_undated, outcomes.is_evaluable | is_undated, outcomes.is_pending & ~is_undated


def _get_last_parameters(project: Project) -> CampaignParameters | None:
    return project.last_campaign.parameters if project.last_campaign else None


def compute_elapsed_days(project: Project) -> float | None:
    """Return the days of data since the last campaign was planned, or None if that is unknown."""
    parameters = _get_last_parameters(project)
    if project.calls is None or parameters is None or parameters.created_at is None:
        return None
    if project.has_explicit_labels and project.churn_times is None:
        return None
    last_churn_time = 0 if project.churn_times is None else float(np.nanmax(project.churn_times, initial=0))
    return (max(project.end_time or 0, last_churn_time) - parameters.created_at) / SECONDS_PER_DAY


def get_campaign_costs(project: Project) -> dict[str, Any]:
    """Return the `offer` and `contact` costs of the last campaign, or else the project's current ones."""
    source = _get_last_parameters(project) or project.economics
    return {"offer": source.offer, "contact": source.contact}


def update_campaign_costs(project: Project) -> Project:
    """Replace the costs that the last campaign was planned with by the project's current ones."""
    campaign, profit_options = project.last_campaign, project.economics
    assert campaign and campaign.parameters
    parameters = replace(campaign.parameters, offer=profit_options.offer, contact=profit_options.contact)
    repriced = replace(campaign, parameters=parameters)
    campaigns = tuple(repriced if other is campaign else other for other in project.campaigns)
    return replace(project, campaigns=campaigns)


def estimate_acceptance_rate(analysis: Analysis, is_pooled: bool = False) -> float | None:
    """Return the measured acceptance rate, clipped to the option's range, or None."""
    declaration = SETTINGS["acceptance"]
    acceptance_rate = get_campaign_outcome(analysis, is_pooled).effect.acceptance_rate
    return (
        None
        if acceptance_rate is None
        else round(float(np.clip(acceptance_rate, declaration.minimum, declaration.maximum)), 2)
    )
