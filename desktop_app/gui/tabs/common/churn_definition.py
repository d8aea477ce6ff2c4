"""The churn definition as one sentence with a count for each state, and the dialog that changes it."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from desktop_app.analysis.line_records import resolve_ignored_types
from desktop_app.analysis.queries.forecast import describe_churn_definition, get_line_states
from desktop_app.files.import_options import NO_COLUMN
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import STRETCH, create_link, create_row
from desktop_app.gui.widgets.dialogs import show_form_dialog
from desktop_app.model.core.options import Option
from desktop_app.model.lifecycle.records import list_churn_types
from desktop_app.project import edits
from desktop_app.project.churn_definition import DURATION_OPTIONS, get_churn_types
from desktop_app.scene.tabs.presenter import Presenter

_MAX_LISTED_TYPES = 12
_DESCRIPTION = (
    "Only active and new lines are forecast and listed. The columns with the churn date, churn type and "
    "activation date are chosen under Data."
)
_IGNORE_HELP = "No offer prevents this churn, so it is neither forecast nor counted."


def create_churn_definition_panel(workspace: Workspace) -> QWidget:
    """Create the panel, which is hidden while the data has no dates."""

    def describe_definition(presenter: Presenter) -> str:
        return describe_churn_definition(presenter.analysis) if workspace.project.is_dated else ""

    def describe_counts(presenter: Presenter) -> str:
        return f"{get_line_states(presenter.analysis).describe_counts()}." if describe_definition(presenter) else ""

    content = TabPanel(workspace, spacing=2)
    content.add_text(describe_definition)
    content.add_text(describe_counts)
    link = create_link("Change the churn definition…", lambda: _show_definition_dialog(content, workspace))
    content.add_widgets(create_row(link, STRETCH))
    panel = TabPanel(workspace)
    panel.setObjectName("churn_definition")
    panel.add_widgets(content, visible_if=lambda: workspace.project.is_dated)
    return panel


def _show_definition_dialog(parent: QWidget, workspace: Workspace) -> None:
    """Show the horizon, the inactivity threshold and a check box for each churn type; apply them as one edit."""
    project = workspace.project
    churn_types = get_churn_types(project.network, project.import_options)
    ignored_types = resolve_ignored_types(churn_types, project.schema.churn.ignored_types)
    listed_types = sorted({*ignored_types, *list_churn_types(churn_types, _MAX_LISTED_TYPES)})
    type_by_key = {f"ignore {name}": name for name in listed_types}
    options = {name: option for name, option in DURATION_OPTIONS.items() if name == "horizon" or project.calls}
    options |= {
        key: Option(name in ignored_types, f"Ignore “{name}”", _IGNORE_HELP) for key, name in type_by_key.items()
    }

    def apply_values(values: dict[str, Any]) -> None:
        settings = {name: values[name] for name in DURATION_OPTIONS if name in values}
        checked_types = tuple(name for key, name in type_by_key.items() if values[key])
        if checked_types != ignored_types:
            settings["ignore_churn"] = checked_types or (NO_COLUMN,)
        if any(value != initial_values.get(name) for name, value in settings.items()):
            edit = partial(edits.apply_settings, **settings)
            workspace.submit_edit("Change the churn definition", edit, is_slow=project.calls is not None)

    initial_values = {"horizon": project.time.gap, "inactivity": project.inactivity_days}
    show_form_dialog(parent, "Churn definition", options, initial_values, apply_values, _DESCRIPTION)
