"""Queries for the contact list: its treatment and control arms, and its expected return."""

from dataclasses import replace

import numpy as np
import polars as pl

from desktop_app.analysis import retention_plan
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.planning import get_customer_values, get_list_model, get_savings_model
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.analysis.retention_plan import ControlAssignment, ListModel, ReturnCurves, TargetSelection
from desktop_app.campaigns.exclusions import get_exclusions
from desktop_app.campaigns.plan_size import get_plan_size
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import OverwriteError
from desktop_app.model.retention.accounts import AccountSavingsModel, count_barred_targets
from desktop_app.model.retention.experiment import compute_sample_size
from desktop_app.model.retention.targeting import RetentionPlan
from desktop_app.project.components.campaigns import Campaign, CampaignParameters
from desktop_app.project.state import Project


def get_contact_model(analysis: Analysis) -> ListModel:
    """Return the savings model of the customers who may be contacted."""
    return get_list_model(analysis, get_exclusions(analysis).is_allowed)


@query
def get_target_selection(analysis: Analysis) -> QueryCall[TargetSelection]:
    """Return both arms, among the customers who may be contacted.

    The arms of the current campaign are preserved if it has the same non-zero control fraction.
    """
    project = analysis.project
    size = get_plan_size(analysis)
    sent_campaign = project.current_campaign
    is_same_design = (
        sent_campaign and sent_campaign.parameters and sent_campaign.parameters.control_fraction == size.control > 0
    )
    assignment = ControlAssignment(
        size.control, (project.random.seed, project.data_version), sent_campaign if is_same_design else None
    )
    return QueryCall(
        retention_plan.select_targets,
        get_contact_model(analysis),
        get_exclusions(analysis).is_allowed,
        project.added_to_plan,
        project.dropped_from_plan,
        size.budget,
        assignment,
    )


@query
def count_excluded_targets(analysis: Analysis) -> QueryCall[int]:
    """Return how many excluded customers save enough, each taken alone, to be on a list of the planned length."""
    exclusions, size = get_exclusions(analysis), get_plan_size(analysis)
    top_count = compute_sample_size(size.budget, size.control)
    return QueryCall(
        count_barred_targets, get_savings_model(analysis), exclusions.is_eligible, exclusions.is_allowed, top_count
    )


def get_treatment_plan(analysis: Analysis) -> RetentionPlan:
    return get_target_selection(analysis).treatment_plan


@query
def get_residual_risk(analysis: Analysis) -> QueryCall[FloatArray]:
    """Return the risk of each node if every contacted customer is retained."""
    return QueryCall(get_contact_model(analysis).compute_residual_risk, get_treatment_plan(analysis).customers)


def get_expected_returns(analysis: Analysis) -> FloatArray:
    """Return the expected net return of each contact, in rank order."""
    return retention_plan.compute_expected_returns(
        get_contact_model(analysis),
        get_customer_values(analysis),
        get_treatment_plan(analysis),
        analysis.project.economics,
    )


def compute_cumulative_returns(analysis: Analysis) -> FloatArray:
    """Return the expected net return of the first 0, 1, 2 and so on contacts."""
    return np.concatenate([[0], np.cumsum(get_expected_returns(analysis))])


@query
def get_return_curves(analysis: Analysis) -> QueryCall[ReturnCurves]:
    return QueryCall(
        retention_plan.compute_return_curves,
        get_contact_model(analysis),
        get_customer_values(analysis),
        get_exclusions(analysis).is_allowed,
        get_target_selection(analysis),
        analysis.project.economics,
    )


def build_campaign(analysis: Analysis) -> Campaign:
    """Return the current selection and its parameters as a Campaign."""
    selection = get_target_selection(analysis)
    project, model = analysis.project, get_contact_model(analysis)
    columns = {
        "id": project.network.ids.gather(selection.selected.customers),
        "is_control": selection.is_control,
        "by_hand": selection.is_manual,
        "risk": model.risk[selection.selected.customers].astype(float),
    }
    if isinstance(model, AccountSavingsModel):
        columns["other_lines"] = model.list_other_lines(selection.selected.customers)
    parameters = CampaignParameters(
        get_plan_size(analysis).control,
        project.economics.offer,
        project.economics.contact,
        project.end_time,
        project.time.gap,
    )
    return Campaign(project.data_version, pl.DataFrame(columns), parameters)


def check_campaign(project: Project, campaign: Campaign, is_saved: bool) -> None:
    """Raise OverwriteError if `campaign` would spoil the one exported from the same data.

    It does if it moves an account to the other arm or, when it `is_saved`, if it drops one.
    """
    if (exported := project.current_campaign) is None:
        return
    ids = project.network.ids
    is_contacted, is_control = (project.mask_arm(campaign, control_arm) for control_arm in (False, True))
    kept_ids = ids.filter(is_contacted | is_control)
    rows = exported.customers
    counts = {
        "calls {:,} of its controls": (exported.is_in_arm(ids, control_arm=True) & is_contacted).sum(),
        "moves {:,} of its contacts to the control group": (
            exported.is_in_arm(ids, control_arm=False) & is_control
        ).sum(),
        "drops {:,} from its record": (~rows["id"].is_in(kept_ids.implode())).sum() if is_saved else 0,
    }
    if changes := [text.format(count) for text, count in counts.items() if count]:
        raise OverwriteError(
            f"A campaign of {len(rows):,} was already exported from this data. This list {' and '.join(changes)}."
        )


def record_campaign(project: Project, campaign: Campaign) -> Project:
    """Add `campaign` to `project`, replacing any other of the same data version."""
    others = (other for other in project.campaigns if other.data_version != campaign.data_version)
    campaigns = sorted((*others, campaign), key=lambda other: other.data_version)
    return replace(project, campaigns=tuple(campaigns))
