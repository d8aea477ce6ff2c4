"""The Spread tab's panel and click handler."""

from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.spread import resolve_spread_options
from desktop_app.gui.nodes.actions import TabClickHandler
from desktop_app.gui.state.edit_queue import NodeRef
from desktop_app.gui.state.query_widgets import TabPanel
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.tabs.common.chart_view import ChartView, SwitchableChartView
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.tabs.common.controls import create_use_fitted_button
from desktop_app.gui.tabs.common.playback_bar import PlaybackBar
from desktop_app.gui.tabs.common.sliders import BetaSlider, SliderControl
from desktop_app.gui.widgets.basic import CollapsibleSection, ColumnWidget, create_button, create_row
from desktop_app.gui.widgets.controls import create_control
from desktop_app.model.contagion.result import ContagionVerdict
from desktop_app.project import edits
from desktop_app.project.inspection.applicability import has_churn_labels
from desktop_app.project.view import LAST_ROUND, NO_NODE
from desktop_app.scene.tabs.presenter import Presenter


class SpreadClickHandler(TabClickHandler):
    """A click makes a node the only seed node; Shift-click adds or removes it as one."""

    def on_click(self, node_ref: NodeRef) -> None:
        if not self.workspace.view.in_time:
            self.node_actions.start_spread(node_ref)

    def on_shift_click(self, node_ref: NodeRef) -> None:
        self.node_actions.toggle_seed_node(node_ref)

    def get_shift_click_text(self, node: int) -> str:
        is_seed_node = node in self.workspace.project.seed_nodes
        return "Remove from the starters" if is_seed_node else "Add to the starters"


def _pin_scenario(workspace: Workspace) -> None:
    """Store the current spread options as scenario A, for side-by-side comparison."""
    if options := workspace.query_or_default(None, lambda presenter: resolve_spread_options(presenter.analysis)):
        workspace.submit_edit("Pin the scenario", edits.pin_scenario, options)


def build_spread_panel(context: WindowContext) -> ColumnWidget:
    """Build the Spread tab's controls and charts."""
    workspace = context.workspace
    panel = TabPanel(workspace, BetaSlider(workspace))

    def is_pinned() -> bool:
        return workspace.project.pinned_spread is not None

    def is_what_if() -> bool:
        return not workspace.view.in_time

    panel.add_text(_describe_fitted_beta)
    panel.add_widgets(SliderControl(workspace, "baseline", exponent=2), visible_if=is_what_if)
    panel.add_text(lambda presenter: presenter.describe_saturation())
    panel.add_widgets_if(
        lambda presenter: is_what_if() and not presenter.shows_structure,
        PlaybackBar(context, is_count_editable=True),
        SwitchableChartView(context, {"leavers": "By round", "beta": "By β"}, 140),
    )
    back_button = create_button("Back to what-ifs", lambda: workspace.set_view(in_time=False, round=LAST_ROUND))
    panel.add_widgets(PlaybackBar(context), back_button, visible_if=lambda: workspace.view.in_time)

    def is_explaining_node() -> bool:
        return workspace.view.selected not in (NO_NODE, *workspace.project.seed_nodes[:100])

    panel.add_widgets(ChartView(context, "why"), visible_if=is_explaining_node)
    panel.add_text(lambda presenter: presenter.describe_causes() if is_what_if() and is_explaining_node() else "")
    panel.add_widgets(ChartView(context, "curve", 84), visible_if=is_explaining_node)
    pin_button = create_button(
        "Pin to compare", lambda: _pin_scenario(workspace), "Keep this scenario beside the next."
    )
    clear_button = create_button("Clear the signal", context.node_actions.clear_seed_nodes)
    panel.add_widgets(
        create_row(pin_button, clear_button),
        visible_if=lambda: is_what_if() and len(workspace.project.seed_nodes) and not is_pinned(),
    )
    unpin_button = create_button(
        "Unpin A", lambda: workspace.submit_edit("Unpin the scenario", edits.pin_scenario, None)
    )
    panel.add_widgets(unpin_button, visible_if=is_pinned)
    advanced_section = CollapsibleSection(workspace)
    panel.add_widgets(advanced_section)
    advanced_body = advanced_section.body
    advanced_body.add_widgets(create_control(workspace, "rule"))
    advanced_body.add_widgets(
        create_control(workspace, "runs"), visible_if=lambda: workspace.get_value("rule") == "simulated"
    )
    advanced_body.add_widgets(create_control(workspace, "compare_rules"))
    advanced_body.add_widgets(
        create_button("Start from all churners", context.node_actions.start_from_churners),
        visible_if=lambda: has_churn_labels(workspace.project),
    )
    advanced_body.add_widgets(create_use_fitted_button(workspace), visible_if=lambda: workspace.project.is_dated)
    return panel


def _describe_fitted_beta(presenter: Presenter) -> str:
    """Explain where β comes from, or return "" if the user set it or it could not be fitted."""
    contagion = None if "beta" in presenter.project.explicit_settings else get_contagion_fit(presenter.analysis)
    if contagion is None or contagion.spread_beta is None:
        return ""
    if contagion.verdict is ContagionVerdict.NEGLIGIBLE:
        return "β is 0 because there is no sign that churn spreads here. Raise it for a what-if."
    if contagion.verdict is not ContagionVerdict.CONTAGIOUS:
        return f"β is a what-if: the estimate, {contagion.estimate}, does not show that churn spreads."
    return f"β is fitted to the data: {contagion.beta:.3f} ± {contagion.margin:.3f}."
