"""The Act tab's panel and click handler."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from PySide6.QtWidgets import QWidget

from desktop_app.analysis.queries.forecast import get_line_states
from desktop_app.analysis.queries.planning import find_list_problem, is_forecast_based
from desktop_app.campaigns import contact_list
from desktop_app.campaigns.exclusions import get_exclusions
from desktop_app.campaigns.plan_size import get_plan_size
from desktop_app.gui.nodes.actions import TabClickHandler
from desktop_app.gui.nodes.attribute_choice import AttributeChoiceControl
from desktop_app.gui.state.edit_queue import NodeRef
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.tabs.act.exclusions import create_exclusions_section
from desktop_app.gui.tabs.act.follow_up import add_follow_up_controls, add_measurement_controls
from desktop_app.gui.tabs.act.plan_size import create_plan_size_panel
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.gui.tabs.common.churn_definition import create_churn_definition_panel
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.tabs.common.controls import (
    ColumnPicker,
    add_feature_picker,
    create_churn_class_control,
    create_economics_section,
    create_missing_data_notice,
    create_use_fitted_button,
    create_value_column_control,
)
from desktop_app.gui.tabs.common.playback_bar import PlaybackBar
from desktop_app.gui.tabs.common.sliders import BetaSlider
from desktop_app.gui.widgets.basic import CollapsibleSection, ColumnWidget, create_button
from desktop_app.gui.widgets.controls import SegmentedControl, TextControl, create_control
from desktop_app.model.lifecycle.states import LineState
from desktop_app.project import edits
from desktop_app.project.contact_policy import describe_policy
from desktop_app.project.inspection.applicability import has_churn_data, is_question_applicable
from desktop_app.project.view import AUTO, ActQuestion
from desktop_app.questions.contacts import (
    describe_assumptions,
    describe_control_group,
    describe_exclusions,
    describe_expected_return,
)
from desktop_app.scene.tabs.presenter import Presenter

_MISSING_DATA_TEXT = "A forecast needs call records, or labels that say who has churned."
_NO_CONTROL_GROUP_TEXT = "Without a control group, next month cannot tell whether the campaign worked."
_FOLLOW_UP_QUESTIONS = (ActQuestion.CHANGES, ActQuestion.WORKED)
_HEADLINE_QUESTIONS = (ActQuestion.SEGMENTS, *_FOLLOW_UP_QUESTIONS)
_LISTED_COLUMNS_HELP = "Columns of the member table to carry into the exported list."


class ActClickHandler(TabClickHandler):
    """A click plays a node's influence; Shift-click adds it to or removes it from the contact list."""

    def on_click(self, node_ref: NodeRef) -> None:
        if self.workspace.view.question == ActQuestion.MATTERS:
            self.node_actions.play_rounds()

    def on_row_selected(self, key: int | str) -> None:
        if isinstance(key, int):
            self.on_click(self.workspace.get_node_ref(key))
        elif self.workspace.view.question == ActQuestion.SEGMENTS:
            self.node_actions.set_selection(
                self.workspace.query_or_default(None, lambda presenter: cast(Any, presenter).select_segment(key))
            )

    def on_shift_click(self, node_ref: NodeRef) -> None:
        node = node_ref.resolve_index(self.workspace.project.network)
        is_listed = self._is_on_contact_list(node)
        if reason := self._get_exclusion_reason(node):
            self.workspace.alert_raised.emit(f"This member is excluded {reason}.")
        elif is_listed is not None:
            text = "Change the contact list"
            self.workspace.submit_edit(text, edits.set_plan_inclusion, node_ref, not is_listed)

    def get_shift_click_text(self, node: int) -> str:
        texts = {True: "Take off the contact list", False: "Put on the contact list", None: ""}
        return texts[self._is_on_contact_list(node)]

    def _get_exclusion_reason(self, node: int | None) -> str:
        """Return why `node` may not be contacted, or "" if it may."""
        if node is None:
            return ""
        return self.workspace.query_or_default(
            "", lambda presenter: get_exclusions(presenter.analysis).find_reason(node)
        )

    def _is_on_contact_list(self, node: int | None) -> bool | None:
        """Return whether `node` is on the contact list, or None while the list is unavailable."""
        return self.workspace.query_or_default(
            None, lambda presenter: node in contact_list.get_treatment_plan(presenter.analysis).customers
        )


def _create_lines_button(context: WindowContext, state: LineState) -> QWidget:
    help_text = "They are not on the contact list, since they need a different call."
    return create_button(f"Export those {state.label}…", lambda: context.exports.export_lines(state), help_text)


def build_act_panel(context: WindowContext) -> ColumnWidget:
    """Build the Act tab's controls, each visible for the questions to which it applies."""
    workspace = context.workspace
    question_control = SegmentedControl(
        workspace, "question", lambda question: is_question_applicable(workspace.project, question)
    )
    panel = TabPanel(workspace, question_control)

    def is_question(*questions: ActQuestion) -> bool:
        return workspace.view.question in questions

    def is_planning() -> bool:
        return is_question(ActQuestion.KEEP)

    def is_measuring() -> bool:
        return workspace.view.question == ActQuestion.WORKED

    def add_plan_text(describe: Callable[[Any], str], role: str = "muted") -> None:
        panel.add_text(lambda presenter: describe(presenter) if is_planning() else "", role)

    def has_required_data() -> bool:
        needs_forecast = is_question(ActQuestion.FORECAST) or workspace.get_value("baselines") == "forecast"
        return workspace.project.can_forecast or not needs_forecast

    def offers_risk_source() -> bool:
        has_choice = has_churn_data(workspace.project) or not has_required_data()
        return has_choice and not is_question(ActQuestion.FORECAST, *_FOLLOW_UP_QUESTIONS)

    def is_what_if(presenter: Presenter) -> bool:
        """Return whether a what-if is on show. On dated data, it must have been chosen."""
        project = presenter.project
        if is_question(ActQuestion.FORECAST, *_FOLLOW_UP_QUESTIONS) or is_forecast_based(presenter.analysis):
            return False
        return not project.is_dated or not find_list_problem(presenter.analysis)

    def has_list(presenter: Presenter) -> bool:
        return is_planning() and not find_list_problem(presenter.analysis)

    def has_lines(state: LineState, presenter: Presenter) -> bool:
        is_offered = is_question(ActQuestion.KEEP, ActQuestion.FORECAST) and presenter.project.is_dated
        return is_offered and bool(get_line_states(presenter.analysis).counts[state.label])

    def is_control_group_missing(presenter: Presenter) -> bool:
        size = get_plan_size(presenter.analysis)
        return is_forecast_based(presenter.analysis) and size.budget > 0 and not size.control

    panel.add_widgets(
        create_missing_data_notice(context, _MISSING_DATA_TEXT, "calls"), visible_if=lambda: not has_required_data()
    )
    panel.add_widgets(create_plan_size_panel(workspace), visible_if=is_planning)
    add_measurement_controls(panel, workspace)
    panel.add_widgets(
        AttributeChoiceControl(workspace, "segment_by", lambda: {AUTO: "Auto"}),
        visible_if=lambda: is_question(ActQuestion.SEGMENTS),
    )
    panel.add_widgets(
        create_value_column_control(workspace), visible_if=lambda: is_question(ActQuestion.KEEP, ActQuestion.SEGMENTS)
    )
    panel.add_widgets(
        create_control(workspace, "top"),
        visible_if=lambda: is_question(ActQuestion.MATTERS, ActQuestion.FORECAST, ActQuestion.CHANGES),
    )
    panel.add_error_text(lambda presenter: presenter.get_answer() if has_required_data() else None)
    what_if_button = create_button("Show a what-if instead", lambda: workspace.set_value("baselines", "spread"))
    panel.add_widgets_if(lambda presenter: is_planning() and not has_list(presenter), what_if_button)
    add_plan_text(lambda presenter: describe_expected_return(presenter.analysis), "card")
    panel.add_text(
        lambda presenter: presenter.get_answer().summary if is_question(*_HEADLINE_QUESTIONS) else "", "card"
    )
    panel.add_text(Presenter.format_warnings, "problem")
    add_follow_up_controls(panel, context)
    panel.add_widgets_if(has_list, ChartView(context, "saving", 140))
    panel.add_widgets(ChartView(context, "why"), visible_if=lambda: workspace.view.selected >= 0 and not is_measuring())
    panel.add_widgets(
        PlaybackBar(context), visible_if=lambda: is_question(ActQuestion.MATTERS) and workspace.view.selected >= 0
    )
    export_button = create_button(
        "Export the list…", context.exports.export_act_list, "As xlsx, CSV or Parquet.", "primary"
    )
    panel.add_widgets_if(
        lambda presenter: not is_measuring() and has_required_data() and presenter.get_answer(), export_button
    )
    report_button = create_button("Write the report…", context.exports.export_report, "A PDF for whoever pays.")
    panel.add_widgets_if(
        lambda presenter: is_question(ActQuestion.KEEP, ActQuestion.WORKED) and presenter.get_answer(), report_button
    )
    panel.add_widgets(create_churn_definition_panel(workspace))
    for state in (LineState.DORMANT, LineState.UNDER_NOTICE):
        panel.add_widgets_if(partial(has_lines, state), _create_lines_button(context, state))
    add_plan_text(lambda presenter: describe_policy(presenter.project))
    add_plan_text(lambda presenter: describe_exclusions(presenter.analysis))
    add_plan_text(lambda presenter: describe_control_group(presenter.analysis))
    add_plan_text(lambda presenter: _NO_CONTROL_GROUP_TEXT if is_control_group_missing(presenter) else "")
    add_plan_text(lambda presenter: presenter.describe_savings())
    panel.add_text(
        lambda presenter: "" if is_question(ActQuestion.KEEP, *_HEADLINE_QUESTIONS) else presenter.get_answer().summary
    )
    add_plan_text(lambda presenter: describe_assumptions(presenter.analysis))
    panel.add_text(lambda presenter: "" if is_measuring() else presenter.get_answer().details[0])
    panel.add_widgets(
        create_button(
            "Forget changes made by hand", lambda: workspace.submit_edit("Forget changes", edits.clear_plan_edits)
        ),
        visible_if=lambda: len(workspace.project.added_to_plan) + len(workspace.project.dropped_from_plan),
    )
    panel.add_widgets(create_exclusions_section(workspace), visible_if=is_planning)
    economics_section = create_economics_section(workspace)
    economics_section.body.add_widgets(TextControl(workspace, "currency", "€, $ or EUR"))
    panel.add_widgets(economics_section, visible_if=lambda: is_question(ActQuestion.KEEP, ActQuestion.WORKED))
    advanced_section = CollapsibleSection(workspace)
    panel.add_widgets(advanced_section)
    advanced_panel = TabPanel(workspace)
    advanced_section.body.add_widgets(advanced_panel)
    advanced_panel.add_widgets(SegmentedControl(workspace, "outcome"), visible_if=is_planning)
    advanced_panel.add_widgets(create_control(workspace, "baselines"), visible_if=offers_risk_source)
    advanced_panel.add_widgets_if(is_what_if, BetaSlider(workspace))
    advanced_panel.add_widgets_if(is_what_if, create_control(workspace, "rounds"))
    advanced_panel.add_widgets_if(is_what_if, create_use_fitted_button(workspace))
    column_picker = ColumnPicker(workspace, "listed_columns", "Member columns on the list", _LISTED_COLUMNS_HELP)
    advanced_panel.add_widgets(column_picker, visible_if=lambda: workspace.project.network.columns.width)
    add_feature_picker(advanced_panel, workspace)
    advanced_panel.add_widgets(create_churn_class_control(workspace))
    return panel
