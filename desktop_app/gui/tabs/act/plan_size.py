"""The Act tab's controls for the number of contacts and the control group."""

from functools import partial

from desktop_app.campaigns.plan_size import get_plan_size
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import create_button
from desktop_app.gui.widgets.controls import NumberControl, OptionBinding, create_control
from desktop_app.project import edits
from desktop_app.project.settings import SETTINGS
from desktop_app.project.state import Project


def create_plan_size_panel(workspace: Workspace) -> TabPanel:
    """Create the editors of `budget` and `control`, and a button that makes `budget` automatic again."""

    def set_budget(budget: int) -> None:
        # Only an automatic budget has a proposed control group, so store the one that is displayed.
        control = workspace.query_or_default(0.0, lambda presenter: get_plan_size(presenter.analysis).control)

        def apply_budget(project: Project) -> Project:
            settings = {"control": control} if control and "control" not in project.explicit_settings else {}
            return edits.apply_settings(project, budget=max(budget, 1), **settings)

        workspace.submit_edit("Set customers to contact", apply_budget)

    def can_optimise() -> bool:
        project = workspace.project
        is_forecast_chosen = project.should_try_forecast and project.act.baselines != "spread"
        return project.is_dated and is_forecast_chosen and "budget" in project.explicit_settings

    binding = OptionBinding(workspace, SETTINGS["budget"], partial(workspace.get_value, "budget"), set_budget)
    budget_control = NumberControl(binding, "budget")
    # The automatic budget is 0 if no contact pays.
    budget_control.editor.setMinimum(0)
    panel = TabPanel(workspace, budget_control, create_control(workspace, "control"))
    reset_budget = partial(workspace.submit_edit, "Use the best number of contacts", edits.reset_to_automatic, "budget")
    panel.add_widgets(
        create_button("Use the number that returns most", lambda: reset_budget()), visible_if=can_optimise
    )
    return panel
