"""Controls that several tabs use."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from desktop_app.analysis.queries.forecast import get_forecast_columns
from desktop_app.files.import_options import NO_COLUMN
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.widgets.basic import (
    BoundWidget,
    CollapsibleSection,
    ColumnWidget,
    create_button,
    create_label,
    format_tooltip,
)
from desktop_app.gui.widgets.controls import (
    ChoiceControl,
    OptionBinding,
    configure_input,
    create_control,
    create_controls,
)
from desktop_app.loading.samples import SAMPLES
from desktop_app.model.core.options import Option
from desktop_app.model.inference.tabular.column_selection import ColumnSelection, parse_billing_months
from desktop_app.project import edits

_CHURN_CLASS_OPTION = Option("", "Churn label", "The label of members who have churned.")


def create_missing_data_notice(context: WindowContext, text: str, sample_name: str) -> ColumnWidget:
    """Create a notice of what data a tab lacks, with a button that opens a sample that has it."""
    open_button = create_button(
        f"Open the sample “{SAMPLES[sample_name].title}”",
        lambda: context.documents.open_sample(sample_name, tab=context.workspace.view.tab),
    )
    return ColumnWidget(context.workspace, create_label(text, "muted"), open_button)


def create_churn_class_control(workspace: Workspace) -> ChoiceControl:
    """Create the choice of which label class means churn."""

    def set_churn_class(class_index: int | None) -> None:
        workspace.submit_edit("Choose the churn label", edits.set_churn_class, class_index)

    binding = OptionBinding(
        workspace, _CHURN_CLASS_OPTION, lambda: workspace.project.labels.churn_class, set_churn_class
    )
    return ChoiceControl(
        binding, "churn_class", lambda: {None: "None of them"} | dict(enumerate(workspace.project.labels.classes))
    )


class ColumnPicker(BoundWidget):
    """A check list of node columns, stored in the Project field `field_name`.

    While that field is None, it shows the automatic choice, with the reasons for exclusion as
    tooltips.
    """

    def __init__(self, workspace: Workspace, field_name: str, title: str, help_text: str) -> None:
        super().__init__(workspace)
        self.setObjectName(field_name)
        self._workspace = workspace
        self._field_name = field_name
        self.list_widget: QListWidget = configure_input(QListWidget(), title, help_text)
        self.list_widget.itemChanged.connect(self._commit_checked_columns)
        self.vbox.addWidget(create_label(title))
        self.vbox.addWidget(self.list_widget)

    def _get_items(self) -> list[QListWidgetItem]:
        return [self.list_widget.item(row_index) for row_index in range(self.list_widget.count())]

    def _commit_checked_columns(self) -> None:
        checked_names: Any = tuple(
            item.text() for item in self._get_items() if item.checkState() == Qt.CheckState.Checked
        )
        self._workspace.submit_edit(
            "Choose columns", lambda project: replace(project, **{self._field_name: checked_names})
        )

    def refresh_content(self) -> None:
        project = self._workspace.project
        names = project.network.columns.columns
        checked_names = getattr(project, self._field_name)
        reasons: dict[str, str] = {}
        if checked_names is None:
            choice = self._workspace.query_or_default(
                ColumnSelection(()), lambda presenter: get_forecast_columns(presenter.analysis)
            )
            checked_names = choice.selected
            reasons = dict(choice.excluded)
        with QSignalBlocker(self.list_widget):
            if names != [item.text() for item in self._get_items()]:
                self.list_widget.clear()
                self.list_widget.addItems(names)
            for item in self._get_items():
                is_checked = item.text() in checked_names
                item.setCheckState(Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked)
                item.setToolTip(format_tooltip(reasons.get(item.text(), "")))
        self.list_widget.setFixedHeight(min(len(names), 5) * max(self.list_widget.sizeHintForRow(0), 18) + 6)


def add_feature_picker(container: ColumnWidget, workspace: Workspace) -> None:
    """Add the check list of node columns that models may use as features."""
    help_text = "Ids, sensitive traits and what was written after the event start unticked."
    picker = ColumnPicker(workspace, "features", "Member columns that models may use", help_text)
    container.add_widgets(picker, visible_if=lambda: workspace.project.network.columns.width)


def create_value_column_control(workspace: Workspace) -> ChoiceControl:
    """Create the choice of the numeric node column that holds customer value."""

    def build_choices() -> dict[str, str]:
        numeric_names = (column.name for column in workspace.project.network.columns if column.dtype.is_numeric())
        return {"": "The same for all"} | {name: name for name in numeric_names}

    return ChoiceControl(workspace, "value", build_choices)


def create_economics_section(workspace: Workspace) -> CollapsibleSection:
    """Create the controls for a campaign's acceptance rate, costs and customer lifetime value."""
    section = CollapsibleSection(workspace, "Costs and acceptance")
    section.body.add_widgets(*create_controls(workspace, "acceptance", "offer", "contact"))
    section.body.add_widgets(
        create_control(workspace, "clv"), visible_if=lambda: workspace.get_value("value") in ("", NO_COLUMN)
    )
    section.body.add_widgets(
        create_control(workspace, "months"), visible_if=lambda: parse_billing_months(workspace.get_value("value"))
    )
    return section


def create_use_fitted_button(workspace: Workspace) -> ColumnWidget:
    """Create a button that restores the fitted β and baseline, visible once either is overridden."""
    reset_button = create_button(
        "Use the fitted β and churn rate",
        lambda: workspace.submit_edit("Use the fitted β", edits.reset_to_automatic, "beta", "baseline"),
    )
    container = ColumnWidget(workspace)
    container.add_widgets(
        reset_button,
        visible_if=lambda: workspace.project.is_dated and workspace.project.explicit_settings & {"beta", "baseline"},
    )
    return container
