"""Which customers must not be contacted, and why. They remain in the network and in spillover.

A call to an account reaches its holder through any line, so an objection on one line bars them all: an opt-out, a
refused consent, a mark in an excluded column or an excluded id. A condition, or a consent that is merely missing or
expired, excludes only its own line.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.conditions import Condition, is_condition
from desktop_app.analysis.attributes.registry import AttributeValues, get_attribute_values
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.planning import get_customer_values
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.files.import_report import IssueSample
from desktop_app.files.readers.exclusion_lists import find_excluded_nodes, match_excluded_ids, read_excluded_ids
from desktop_app.files.writers.contact_lists import TableSource
from desktop_app.model.contact_policy import PolicyKind, barred_by, find_blanks, flagged
from desktop_app.model.core.arrays import Array, BoolArray, freeze_array
from desktop_app.model.core.text import format_count
from desktop_app.model.retention.accounts import expand_to_accounts
from desktop_app.project.contact_policy import find_column_policies, find_policy_masks
from desktop_app.project.state import Project
from desktop_app.project.view import View


@dataclass(frozen=True, eq=False)
class Exclusions:
    """For each reason, a mask of the eligible customers that it excludes."""

    is_eligible: BoolArray
    masks_by_reason: dict[str, BoolArray]

    @cached_property
    def is_allowed(self) -> BoolArray:
        return freeze_array(self.is_eligible & ~np.any(list(self.masks_by_reason.values()), axis=0))

    @property
    def excluded_count(self) -> int:
        return int(self.is_eligible.sum() - self.is_allowed.sum())

    def find_reason(self, node: int) -> str:
        """Return the first reason that excludes `node`, or "" if there is none."""
        return next((reason for reason, mask in self.masks_by_reason.items() if mask[node]), "")


@query
def get_policy_masks(analysis: Analysis) -> QueryCall[dict[str, BoolArray]]:
    return QueryCall(find_policy_masks, analysis.project)


@query
def get_exclusions(analysis: Analysis) -> QueryCall[Exclusions]:
    project = analysis.project
    rules = [_ExclusionRule(rule, _get_rule_values(analysis, rule)) for rule in project.exclusion_rules]
    return QueryCall(_build_exclusions, project, get_customer_values(analysis).is_eligible, *rules)


@dataclass(frozen=True)
class _ExclusionRule:
    """A condition, or the name of a column in which any mark excludes, with the values that it tests."""

    text: str
    values: AttributeValues

    @property
    def query_key(self) -> object:
        return self.text, self.values.query_key

    def compute_mask(self) -> BoolArray:
        """Return a mask of the nodes that the rule excludes."""
        if is_condition(self.text):
            return Condition.from_text(self.text).match_values(self.values)
        policy_mask = barred_by(self.values.column.alias(self.text))
        return flagged(self.values.column) if policy_mask is None else policy_mask


def _get_rule_values(analysis: Analysis, rule: str) -> AttributeValues:
    name = Condition.from_text(rule).attribute if is_condition(rule) else rule
    return get_attribute_values(analysis, View(), name)


def _build_exclusions(project: Project, is_eligible: BoolArray, *rules: _ExclusionRule) -> Exclusions:
    """Combine the policy columns, `rules`, excluded ids and earlier campaigns."""
    policy_masks = find_policy_masks(project) if project.act.obey_policy else {}
    rule_masks = {rule.text: rule.compute_mask() for rule in rules}
    masks_by_reason = {f"by “{text}”": mask for text, mask in (policy_masks | rule_masks).items()}
    masks_by_reason["by a file of ids"] = is_listed = mask_excluded_nodes(project)
    marked_masks = (mask for text, mask in rule_masks.items() if not is_condition(text))
    is_on_barred_account = mask_barred_accounts(project, is_listed, *marked_masks)
    is_excluded = np.any(list(masks_by_reason.values()), axis=0)
    masks_by_reason["by another line of the account"] = is_on_barred_account & ~is_excluded
    masks_by_reason |= find_campaign_masks(project)
    eligible_masks = {reason: mask & is_eligible for reason, mask in masks_by_reason.items()}
    return Exclusions(is_eligible, {reason: mask for reason, mask in eligible_masks.items() if mask.any()})


def mask_barred_accounts(project: Project, *objection_masks: BoolArray) -> BoolArray:
    """Return a mask of the accounts' lines where any line objects, in a policy column or in `objection_masks`.

    That line may have churned, since its holder's objection stands. Without accounts, the mask is empty.
    """
    has_objection = np.zeros(project.network.size, bool)
    if project.account_codes is None:
        return has_objection
    for mask in objection_masks:
        has_objection |= mask
    for name, policy in find_column_policies(project).items() if project.act.obey_policy else ():
        if policy.kind is PolicyKind.CONSENT:
            has_objection |= policy.is_barred & ~find_blanks(project.network.columns[name])
        elif policy.kind is not PolicyKind.EXPIRY:
            has_objection |= policy.is_barred
    return expand_to_accounts(has_objection, project.account_codes)


def mask_excluded_nodes(project: Project) -> Array:
    """Return a mask of the nodes that `project.excluded_ids` names."""
    is_excluded = np.zeros(project.network.size, bool)
    if len(ids := project.excluded_ids):
        is_excluded[find_excluded_nodes(ids, project.network, project.import_options.country)] = True
    return is_excluded


def find_campaign_masks(project: Project) -> dict[str, BoolArray]:
    """Return, by reason, a mask of the customers whom campaigns from earlier data exclude.

    Both arms of an experiment are excluded until its horizon has passed. With `rest_contacted`,
    so is everyone contacted in or since the last campaign that can be measured. An exclusion covers
    the whole account.
    """
    is_control, is_contacted = np.zeros((2, project.network.size), bool)
    last_campaign = project.last_campaign
    for campaign in project.campaigns:
        if last_campaign is None or campaign.data_version >= project.data_version:
            continue
        is_running = project.is_running(campaign)
        is_running_experiment = is_running and campaign.customers["is_control"].any()
        is_recent = is_running or campaign.data_version >= last_campaign.data_version
        if is_running_experiment:
            is_control |= project.mask_arm(campaign, control_arm=True)
        if is_running_experiment or (is_recent and project.act.rest_contacted):
            is_contacted |= project.mask_arm(campaign, control_arm=False)
    return {"as controls of a running campaign": is_control, "as contacted last time": is_contacted}


def add_excluded_ids(project: Project, source: TableSource) -> tuple[Project, str]:
    """Add the ids in `source` to the exclusions, with a warning if some match no node yet."""
    network, country = project.network, project.import_options.country
    ids = read_excluded_ids(source, network, country).alias("id")
    unmatched = IssueSample()
    unmatched.add_items(ids.filter(match_excluded_ids(ids, network, country) < 0))
    warning = (
        f"{format_count(unmatched.count, 'id')} to exclude matched no member: {unmatched}. They are "
        "kept, and excluded if they appear later."
    )
    excluded_ids = pl.concat([project.excluded_ids, ids]).unique(maintain_order=True)
    return replace(project, excluded_ids=excluded_ids), warning if unmatched.count else ""


def clear_excluded_ids(project: Project) -> Project:
    return replace(project, excluded_ids=project.excluded_ids.clear())
