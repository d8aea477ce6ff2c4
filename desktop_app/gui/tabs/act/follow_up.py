"""The Act tab's controls for the questions that need a later month's data."""

from functools import partial
from pathlib import Path

from desktop_app.analysis.attributes.registry import get_attributes
from desktop_app.campaigns.measurement import (
    estimate_acceptance_rate,
    get_campaign_costs,
    import_campaign,
    update_campaign_costs,
)
from desktop_app.campaigns.subgroups import BY_CAMPAIGN, BY_RISK
from desktop_app.gui.documents.data_update import prompt_for_data_update
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import create_button
from desktop_app.gui.widgets.controls import ChoiceControl, create_control
from desktop_app.gui.widgets.dialogs import show_open_dialog
from desktop_app.project.inspection.applicability import has_churn_data
from desktop_app.project.view import ActQuestion
from desktop_app.scene.tabs.presenter import Presenter


def add_measurement_controls(panel: TabPanel, workspace: Workspace) -> None:
    """Add the controls that split the measured effect, and that pool the campaigns."""

    def count_measurable_campaigns() -> int:
        project = workspace.project
        is_measuring = workspace.view.question == ActQuestion.WORKED
        return is_measuring * sum(campaign.data_version < project.data_version for campaign in project.campaigns)

    def build_choices() -> dict[str, str]:
        columns = {
            name: attribute.title
            for name, attribute in get_attributes(workspace.project).items()
            if attribute.source_column is not None and attribute.is_listed
        }
        campaign_choice = {BY_CAMPAIGN: "Campaign"} if count_measurable_campaigns() > 1 else {}
        return {"": "Nothing", BY_RISK: "Risk band"} | campaign_choice | columns

    panel.add_widgets(ChoiceControl(workspace, "measure_by", build_choices), visible_if=count_measurable_campaigns)
    panel.add_widgets(create_control(workspace, "measure_all"), visible_if=lambda: count_measurable_campaigns() > 1)


def add_follow_up_controls(panel: TabPanel, context: WindowContext) -> None:
    """Add the treatment and control chart, and buttons to add a month or measure a campaign."""
    workspace = context.workspace

    def is_measuring() -> bool:
        return workspace.view.question == ActQuestion.WORKED

    def is_update_missing() -> bool:
        is_follow_up = workspace.view.question in (ActQuestion.CHANGES, ActQuestion.WORKED)
        return is_follow_up and not workspace.project.data_version and has_churn_data(workspace.project)

    def suggest_acceptance_rate(presenter: Presenter) -> float | None:
        """Return the measured acceptance rate, or None if there is none or it is already the setting."""
        if not is_measuring():
            return None
        acceptance_rate = estimate_acceptance_rate(presenter.analysis, workspace.view.measure_all)
        return None if acceptance_rate == workspace.get_value("acceptance") else acceptance_rate

    def has_changed_costs(presenter: Presenter) -> bool:
        is_different = any(
            workspace.get_value(name) != cost for name, cost in get_campaign_costs(presenter.project).items()
        )
        return is_measuring() and is_different and bool(presenter.get_answer())

    def adopt_acceptance_rate() -> None:
        if acceptance_rate := workspace.query_or_default(None, suggest_acceptance_rate):
            workspace.set_value("acceptance", acceptance_rate)

    def measure_list_file(paths: list[Path]) -> None:
        workspace.submit_edit("Measure a list", import_campaign, paths[0], is_slow=True)

    panel.add_widgets_if(lambda presenter: is_measuring() and presenter.get_answer(), ChartView(context, "arms"))
    panel.add_text(lambda presenter: " ".join(presenter.get_answer().details) if is_measuring() else "")
    panel.add_widgets_if(suggest_acceptance_rate, create_button("Plan with that acceptance", adopt_acceptance_rate))
    apply_current_costs = partial(workspace.submit_edit, "Change the last campaign's costs", update_campaign_costs)
    panel.add_widgets_if(has_changed_costs, create_button("Count it at today's costs", apply_current_costs))
    panel.add_widgets(
        create_button("Add next month…", lambda: prompt_for_data_update(workspace, panel), role="primary"),
        visible_if=is_update_missing,
    )
    panel.add_widgets(
        create_button(
            "Measure a list from a file…", lambda: show_open_dialog(panel, "Contact list", measure_list_file)
        ),
        visible_if=is_measuring,
    )
