"""The Evaluate tab's panel and click handler."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.evaluation import get_comparison, get_evaluation_design
from desktop_app.gui.nodes.actions import TabClickHandler
from desktop_app.gui.state.jobs import Job
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.gui.tabs.common.churn_definition import create_churn_definition_panel
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.tabs.common.controls import (
    add_feature_picker,
    create_churn_class_control,
    create_economics_section,
    create_missing_data_notice,
)
from desktop_app.gui.tabs.common.playback_bar import PlaybackBar
from desktop_app.gui.widgets.basic import CollapsibleSection, ColumnWidget, create_button, create_row
from desktop_app.gui.widgets.controls import ChoiceControl, create_controls
from desktop_app.model.evaluate.comparison import DESIGNS, Comparison
from desktop_app.project import edits
from desktop_app.project.inspection.applicability import can_compare_methods
from desktop_app.project.view import TabId
from desktop_app.scene.tabs.presenter import Presenter

_MIN_KNOWN_LABELS = 36
_MISSING_DATA_TEXT = "A fair test needs call records, or some dozens of known labels of two kinds."
_COMPARE_HELP = "Against baselines that ignore the network."
_SHUFFLE_HELP = "With shuffled labels, every method should score as chance does."
_SHUFFLED_TEXT = "These labels are shuffled. “Compare methods” shows the real result."
_OUT_OF_DATE_TEXT = "Out of date: the data or a setting has changed since this comparison."
_DESIGN_DESCRIPTIONS = {
    "hide": "Hides some labels, lets each method infer them, and scores the answers.",
    "later": "Learns before the cut-off, then scores who churned after it.",
    "other": "Learns on this network, and is tested on another.",
    "split": "Cuts the ties between training and test members, and so wastes the network.",
}


def _run_comparison(workspace: Workspace) -> None:
    """Compare the methods in a job, and store the result even if the project changes meanwhile."""

    def start_comparison() -> None:
        analysis = workspace.create_detached_analysis()

        def store_comparison(comparison: Comparison) -> None:
            if comparison is not workspace.project.comparison:
                workspace.submit_edit("Compare methods", edits.set_comparison, comparison, analysis.project.network)

        _start_comparison_job(workspace, analysis, store_comparison)

    workspace.set_view(shuffle_check=None)
    workspace.set_value("shuffle_labels", False)
    workspace.run_after_edits(start_comparison)


def _run_shuffle_check(workspace: Workspace) -> None:
    """Compare the methods on a copy of the project with shuffled labels, and show that until the next edit."""

    def start_check() -> None:
        revision = workspace.revision
        project = edits.apply_settings(workspace.project, shuffle_labels=True)

        def show_check(comparison: Comparison) -> None:
            if workspace.revision == revision:
                check = replace(project, comparison=comparison, layout=workspace.project.layout)
                workspace.set_view(tab=TabId.EVALUATE, shuffle_check=check)
            else:
                workspace.status_posted.emit("The project changed during the shuffle check. Run it again.")

        _start_comparison_job(workspace, Analysis(project, workspace.create_detached_analysis().cache), show_check)

    workspace.run_after_edits(start_check)


def _start_comparison_job(workspace: Workspace, analysis: Analysis, on_success: Callable[[Comparison], None]) -> None:
    workspace.jobs.start_job(Job("comparison", partial(get_comparison, analysis), on_success, status_text="Evaluating"))


class EvaluateClickHandler(TabClickHandler):
    """Selecting a result row displays that method."""

    def on_row_selected(self, key: str) -> None:
        self.workspace.set_view(evaluated_method=key)


def build_evaluate_panel(context: WindowContext) -> ColumnWidget:
    """Build the Evaluate tab's controls, verdicts and charts."""
    workspace = context.workspace
    panel = TabPanel(workspace)

    def get_design() -> str:
        return workspace.query_or_default("hide", lambda presenter: get_evaluation_design(presenter.analysis))

    def has_too_few_labels() -> bool:
        return workspace.project.calls is None and int(workspace.project.labels.is_known.sum()) < _MIN_KNOWN_LABELS

    def has_comparison() -> bool:
        return (workspace.view.shuffle_check or workspace.project).comparison is not None

    def is_shuffled() -> bool:
        comparison = (workspace.view.shuffle_check or workspace.project).comparison
        return comparison is not None and comparison.is_shuffled

    def can_compare() -> bool:
        return can_compare_methods(workspace.project)

    def describe_test_network(_: Presenter) -> str:
        test_project = workspace.project.test_project
        return f"Tested on {test_project.title}." if test_project and get_design() == "other" else ""

    panel.add_widgets(create_missing_data_notice(context, _MISSING_DATA_TEXT, "calls"), visible_if=has_too_few_labels)
    panel.add_widgets(create_churn_definition_panel(workspace), _create_design_control(workspace))
    test_network_button = create_button("Choose the other network…", context.documents.open_test_network)
    panel.add_widgets(test_network_button, visible_if=lambda: get_design() == "other")
    panel.add_text(describe_test_network)
    compare_button = create_button("Compare methods", partial(_run_comparison, workspace), _COMPARE_HELP, "primary")
    shuffle_button = create_button("Shuffle check", partial(_run_shuffle_check, workspace), _SHUFFLE_HELP)
    panel.add_widgets(create_row(compare_button, shuffle_button), visible_if=can_compare)
    panel.add_text(lambda presenter: _OUT_OF_DATE_TEXT if presenter.is_comparison_stale() else "", "problem")
    panel.add_text(Presenter.format_warnings, "problem")
    panel.add_widgets(PlaybackBar(context), visible_if=lambda: get_design() == "split")
    panel.add_answer_card("What does the split cost?", lambda presenter: presenter.describe_split_effect())
    panel.add_answer_card(
        "Can we predict?", lambda presenter: presenter.get_verdicts().predictability if has_comparison() else ""
    )
    panel.add_answer_card(
        "Does the network help?", lambda presenter: presenter.get_verdicts().network_benefit if has_comparison() else ""
    )
    panel.add_text(lambda _: "" if has_comparison() or not can_compare() else _DESIGN_DESCRIPTIONS[get_design()])
    panel.add_text(lambda _: _SHUFFLED_TEXT if is_shuffled() else "")
    # These results use the unshuffled labels, so they are hidden during a shuffle check.
    real_labels_panel = TabPanel(workspace)
    panel.add_widgets(real_labels_panel, visible_if=lambda: not is_shuffled())
    real_labels_panel.add_answer_card("Does churn spread?", lambda presenter: presenter.describe_contagion())
    real_labels_panel.add_widgets(ChartView(context, "controls"))
    real_labels_panel.add_text(lambda presenter: presenter.describe_contagion_controls())
    real_labels_panel.add_widgets(ChartView(context, "spread", 164))
    real_labels_panel.add_widgets(ChartView(context, "drivers"), visible_if=has_comparison)
    chart = ChartView(context, lambda: workspace.view.plot, 236)
    panel.add_widgets(_create_plot_control(workspace), chart, visible_if=has_comparison)
    panel.add_text(lambda presenter: " ".join(presenter.get_answer().details[:3]) if has_comparison() else "")
    advanced_section = CollapsibleSection(workspace)
    panel.add_widgets(advanced_section)
    panel.add_widgets(create_economics_section(workspace), visible_if=can_compare)
    latest_cutoff_button = create_button("Test at the latest cut-off", lambda: workspace.set_value("cutoff", ""))
    advanced_section.body.add_widgets(latest_cutoff_button, visible_if=lambda: workspace.get_value("cutoff"))
    add_feature_picker(advanced_section.body, workspace)
    advanced_section.body.add_widgets(
        *create_controls(workspace, "hide", "repeats"), visible_if=lambda: get_design() != "later"
    )
    advanced_section.body.add_widgets(
        *create_controls(workspace, "grid", "use_strengths", "seed"), create_churn_class_control(workspace)
    )
    return panel


def _create_design_control(workspace: Workspace) -> ChoiceControl:
    """Create the choice of design, which offers a later period only for dated data."""

    def build_choices() -> dict[str, str]:
        has_later = workspace.project.is_dated or workspace.get_value("design") == "later"
        return {name: text for name, text in DESIGNS.items() if name != "later" or has_later}

    return ChoiceControl(workspace, "design", build_choices)


def _create_plot_control(workspace: Workspace) -> ChoiceControl:
    plots = workspace.get_option("plot").choices or {}
    return ChoiceControl(
        workspace,
        "plot",
        lambda: {name: text for name, text in plots.items() if name != "grid" or workspace.get_value("grid")},
    )
