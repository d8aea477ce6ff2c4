"""The Infer tab's panel and click handler."""

import math
from dataclasses import replace
from functools import partial

from desktop_app.analysis.queries.label_columns import (
    LabelColumns,
    compute_hidden_fraction,
    get_label_columns,
    set_predicted_column,
)
from desktop_app.gui.nodes.actions import PROBABILITY_OPTION, TabClickHandler
from desktop_app.gui.state.edit_queue import NodeRef
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.tabs.common.controls import (
    add_feature_picker,
    create_churn_class_control,
    create_missing_data_notice,
)
from desktop_app.gui.tabs.common.playback_bar import PlaybackBar
from desktop_app.gui.tabs.infer.psi_table import MAX_PSI_CLASSES, PsiTable
from desktop_app.gui.widgets.basic import CollapsibleSection, ColumnWidget, create_label
from desktop_app.gui.widgets.controls import (
    CheckBoxControl,
    ChoiceControl,
    NumberControl,
    OptionBinding,
    create_controls,
)
from desktop_app.model.core.arrays import copy_with_values
from desktop_app.model.core.options import Option
from desktop_app.model.inference.methods import CLASSIFIERS, METHODS, PROCEDURES, STANDALONE_METHODS
from desktop_app.model.labels import UNKNOWN
from desktop_app.project import edits
from desktop_app.project.view import AUTO, LAST_ROUND
from desktop_app.scene.tabs.presenter import Presenter

_METHOD_FAMILY_TITLES = {name: method.title for name, method in (STANDALONE_METHODS | CLASSIFIERS).items()}
_METHOD_OPTION = Option(
    "", "Method", "How a member's label follows from the neighbours'.", choices=_METHOD_FAMILY_TITLES
)
_PROCEDURE_OPTION = Option(
    "",
    "Inference",
    "How unknown members take each other into account (collective inference).",
    choices={name: procedure.title for name, procedure in PROCEDURES.items()},
)
_COLUMN_OPTION = Option("", "Predict column", "The member column whose values are the labels to infer.")
_HIDE_OPTION = Option(
    0.0, "Hide some of the labels", "To see whether the method finds them again.", 0, 0.99, percent=True
)
_REVEAL_OPTION = Option(False, "Reveal which were right", "Crosses out the hidden labels that were inferred wrongly.")
_LABEL_OPTION = Option("", "Their label", "The selected member's known label. Keys 1 to 9 set it; 0 clears it.")
_PROBABILITY_CHOICE = -2
_ALL_KNOWN_TEXT = "Every label is known. Hide some, to see them inferred."
_NO_COLUMN_TEXT = "Inferring needs a few known labels. Choose a column to predict, or give a selected member a label."
_NO_LABELS_TEXT = (
    "Inferring needs a few known labels. Select a member and give them one, or open a member table with a label column."
)


class InferClickHandler(TabClickHandler):
    """Shift-click cycles a node's label and a digit sets it; a result column selects its round."""

    def on_shift_click(self, node_ref: NodeRef) -> None:
        on_success = self.node_actions.show_last_round
        self.workspace.submit_edit("Set a label", edits.advance_label, node_ref, on_success=on_success)

    def on_column_selected(self, name: str) -> None:
        if round_index := self.workspace.query_or_default(0, lambda presenter: presenter.find_column_step(name)):
            self.workspace.set_view(round=round_index, colour_by=AUTO)

    def on_digit_pressed(self, node_ref: NodeRef, digit: int) -> None:
        self.node_actions.assign_label(node_ref, digit - 1)


def build_infer_panel(context: WindowContext) -> ColumnWidget:
    """Build the Infer tab's controls and charts."""
    workspace = context.workspace
    panel = TabPanel(context.workspace)

    def has_labels() -> bool:
        return bool(workspace.project.visible_labels.is_known.any())

    def is_all_known() -> bool:
        """Return whether every customer has a label. An off-net number never has one."""
        project = workspace.project
        return has_labels() and bool(
            copy_with_values(project.visible_labels.is_known, project.non_customers, True).all()
        )

    def has_unknown_labels() -> bool:
        return has_labels() and not is_all_known()

    def has_psi() -> bool:
        project = workspace.project
        is_displayable = len(project.labels.classes) <= MAX_PSI_CLASSES or bool(project.infer.psi)
        return project.infer.method == "belief" and has_labels() and is_displayable

    def is_revealed() -> bool:
        return workspace.project.is_revealed and len(workspace.project.hidden_nodes) > 0

    def has_label_columns(presenter: Presenter) -> bool:
        return bool(get_label_columns(presenter.analysis).names)

    panel.add_widgets_if(
        lambda presenter: not has_labels() and not has_label_columns(presenter),
        create_missing_data_notice(context, _NO_LABELS_TEXT, "alike"),
    )
    panel.add_text(lambda presenter: _NO_COLUMN_TEXT if not has_labels() and has_label_columns(presenter) else "")
    _add_method_controls(panel, workspace)
    panel.add_error_text(lambda presenter: presenter.count_rounds())
    panel.add_widgets(PlaybackBar(context), ChartView(context, "convergence", 124), visible_if=has_unknown_labels)
    panel.add_text(lambda presenter: presenter.describe_convergence() if has_unknown_labels() else "")
    panel.add_text(lambda presenter: presenter.format_explanation(), "card")
    panel.add_widgets(PsiTable(workspace), visible_if=has_psi)
    panel.add_widgets(create_label(_ALL_KNOWN_TEXT, "muted"), visible_if=is_all_known)
    panel.add_text(Presenter.format_warnings, "problem")
    panel.add_widgets_if(has_label_columns, _create_column_control(workspace))
    _add_holdout_controls(panel, workspace)
    panel.add_text(lambda presenter: presenter.describe_holdout_accuracy() if is_revealed() else "", "card")
    panel.add_widgets(
        ChartView(context, "classes"), _create_label_control(context), visible_if=lambda: workspace.view.selected >= 0
    )
    panel.add_widgets(
        _create_probability_control(workspace), visible_if=lambda: _get_fixed_probability(workspace) is not None
    )
    advanced_section = CollapsibleSection(workspace)
    panel.add_widgets(advanced_section)
    advanced_section.body.add_widgets(
        *create_controls(workspace, "use_strengths", "seed"), create_churn_class_control(workspace)
    )
    add_feature_picker(advanced_section.body, workspace)
    return panel


def _add_method_controls(panel: TabPanel, workspace: Workspace) -> None:
    """Add the choices of method and collective inference procedure, which together set `method`."""

    def split_method_name() -> tuple[str, str]:
        family, _, procedure = workspace.project.infer.method.partition("+")
        return family, procedure

    def set_method(family: str, procedure: str) -> None:
        workspace.set_value("method", f"{family}+{procedure or 'relaxation'}" if family in CLASSIFIERS else family)
        workspace.set_view(round=LAST_ROUND)

    family_binding = OptionBinding(
        workspace, _METHOD_OPTION, lambda: split_method_name()[0], lambda name: set_method(name, split_method_name()[1])
    )
    procedure_binding = OptionBinding(
        workspace,
        _PROCEDURE_OPTION,
        lambda: split_method_name()[1],
        lambda name: set_method(split_method_name()[0], name),
    )
    panel.add_widgets(ChoiceControl(family_binding, "family"))
    panel.add_widgets(ChoiceControl(procedure_binding, "procedure"), visible_if=lambda: split_method_name()[1])
    panel.add_text(lambda _: METHODS[workspace.project.infer.method].usage_hint)


def _create_column_control(workspace: Workspace) -> ChoiceControl:
    """Create the choice of the node column whose values are the labels to infer."""
    columns = LabelColumns()

    def build_choices() -> dict[str, str]:
        nonlocal columns
        columns = workspace.query_or_default(columns, lambda presenter: get_label_columns(presenter.analysis))
        no_column_text = "Churned or not" if workspace.project.is_dated else "Choose…"
        return ({} if columns.current else {"": no_column_text}) | {name: name for name in columns.names}

    def set_column(name: str) -> None:
        if name and name != columns.current:
            on_success = partial(workspace.set_view, round=LAST_ROUND, colour_by=AUTO)
            workspace.submit_edit("Predict a column", set_predicted_column, name, is_slow=True, on_success=on_success)

    binding = OptionBinding(workspace, _COLUMN_OPTION, lambda: columns.current, set_column)
    return ChoiceControl(binding, "predicted_column", build_choices)


def _add_holdout_controls(panel: TabPanel, workspace: Workspace) -> None:
    """Add the controls that hide a fraction of the known labels and reveal the errors on them."""

    def set_hidden_fraction(fraction: float) -> None:
        workspace.submit_edit("Hide labels", edits.hide_label_sample, fraction, is_slow=True)

    def set_revealed(is_revealed: bool) -> None:
        workspace.submit_edit("Reveal labels", lambda project: replace(project, is_revealed=is_revealed))

    hide_binding = OptionBinding(
        workspace, _HIDE_OPTION, lambda: compute_hidden_fraction(workspace.project), set_hidden_fraction
    )
    reveal_binding = OptionBinding(workspace, _REVEAL_OPTION, lambda: workspace.project.is_revealed, set_revealed)
    panel.add_widgets(NumberControl(hide_binding, "hidden"), visible_if=lambda: workspace.project.labels.is_known.any())
    panel.add_widgets(
        CheckBoxControl(reveal_binding, "revealed"), visible_if=lambda: len(workspace.project.hidden_nodes)
    )


def _create_label_control(context: WindowContext) -> ChoiceControl:
    """Create the choice of the selected node's label: unknown, a class or a fixed probability."""
    workspace = context.workspace

    def get_class_index() -> int:
        selected_node = workspace.view.selected
        if _get_fixed_probability(workspace) is not None:
            return _PROBABILITY_CHOICE
        return int(workspace.project.visible_labels.codes[selected_node]) if selected_node >= 0 else UNKNOWN

    def set_class_index(class_index: int) -> None:
        if class_index == _PROBABILITY_CHOICE:
            _set_fixed_probability(workspace, PROBABILITY_OPTION.default)
        else:
            context.node_actions.assign_label(workspace.get_node_ref(workspace.view.selected), class_index)

    def build_choices() -> dict[int, str]:
        labels = workspace.project.labels
        probability_choice = {_PROBABILITY_CHOICE: "a probability"} if labels.allows_probabilities else {}
        return {UNKNOWN: "unknown"} | dict(enumerate(labels.classes)) | probability_choice

    return ChoiceControl(
        OptionBinding(workspace, _LABEL_OPTION, get_class_index, set_class_index), "label", build_choices
    )


def _get_fixed_probability(workspace: Workspace) -> float | None:
    """Return the selected node's fixed churn probability, or None if it has none or is hidden."""
    project = workspace.project
    selected_node = workspace.view.selected
    if selected_node < 0 or project.labels.fixed_probabilities is None or selected_node in project.hidden_nodes:
        return None
    probability = float(project.labels.fixed_probabilities[selected_node])
    return None if math.isnan(probability) else probability


def _set_fixed_probability(workspace: Workspace, probability: float) -> None:
    node_ref = workspace.get_node_ref(workspace.view.selected)
    workspace.submit_edit("Give a probability", edits.set_churn_probability, node_ref, probability)


def _create_probability_control(workspace: Workspace) -> NumberControl:
    binding = OptionBinding(
        workspace,
        PROBABILITY_OPTION,
        lambda: _get_fixed_probability(workspace) or 0,
        partial(_set_fixed_probability, workspace),
    )
    return NumberControl(binding, "probability")
