"""The Act tab's controls for excluding customers from contact."""

from dataclasses import replace
from pathlib import Path

from desktop_app.campaigns.exclusions import add_excluded_ids, clear_excluded_ids, get_policy_masks
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import CollapsibleSection, create_button
from desktop_app.gui.widgets.controls import OptionBinding, TextControl, create_control
from desktop_app.gui.widgets.dialogs import show_open_dialog
from desktop_app.model.core.options import Option
from desktop_app.project.state import Project

_RULES_OPTION = Option("", "Exclude", "Columns in which any mark bars a member, or conditions, with ; between them.")


def create_exclusions_section(workspace: Workspace) -> CollapsibleSection:
    """Create the controls for the contact policy, exclusion rules and do-not-contact files."""

    def set_rules(text: str) -> None:
        rules = tuple(filter(None, map(str.strip, text.split(";"))))
        if rules != workspace.project.exclusion_rules:
            workspace.submit_edit("Exclude members", lambda project: replace(project, exclusion_rules=rules))

    def exclude_ids_in_files(paths: list[Path]) -> None:
        warnings = []

        def apply_exclusions(project: Project) -> Project:
            for path in paths:
                project, warning = add_excluded_ids(project, path)
                warnings.append(warning)
            return project

        def show_warnings() -> None:
            if any(warnings):
                workspace.alert_raised.emit("\n".join(filter(None, warnings)))

        workspace.submit_edit("Exclude a file's ids", apply_exclusions, is_slow=True, on_success=show_warnings)

    section = CollapsibleSection(workspace, "Who may be contacted")
    panel = TabPanel(workspace)
    section.body.add_widgets(panel)
    panel.add_widgets_if(
        lambda presenter: get_policy_masks(presenter.analysis), create_control(workspace, "obey_policy")
    )
    panel.add_widgets(create_control(workspace, "rest_contacted"), visible_if=lambda: workspace.project.last_campaign)
    rules_binding = OptionBinding(
        workspace, _RULES_OPTION, lambda: "; ".join(workspace.project.exclusion_rules), set_rules
    )
    panel.add_widgets(
        TextControl(rules_binding, "exclude", "vip; plan=Prepaid"),
        create_button("Exclude the ids in a file…", lambda: show_open_dialog(section, "Exclude", exclude_ids_in_files)),
    )
    panel.add_widgets(
        create_button("Allow those ids again", lambda: workspace.submit_edit("Allow them again", clear_excluded_ids)),
        visible_if=lambda: len(workspace.project.excluded_ids),
    )
    return section
