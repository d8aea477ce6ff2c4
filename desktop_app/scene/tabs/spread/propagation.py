"""The default presenter of the Spread tab."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from desktop_app.analysis.attributes.computed import format_signal
from desktop_app.analysis.attributes.registry import get_attributes
from desktop_app.analysis.queries.graph import get_community_significance, get_visible_labels
from desktop_app.analysis.queries.signal import get_signal
from desktop_app.analysis.queries.spread import (
    get_baseline_run,
    get_churners_by_rule,
    get_risk_explanation,
    get_run,
    get_strongest_path,
    resolve_spread_options,
)
from desktop_app.model.core.arrays import FloatArray, IndexArray, copy_with_values
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN
from desktop_app.model.spread.rules import RULES, SpreadRun
from desktop_app.model.spread.signal import SignalTrace
from desktop_app.project.inspection.formatting import (
    describe_spread_options,
    describe_weight_mapping,
    format_amount,
    format_percent,
)
from desktop_app.questions.answer import Answer
from desktop_app.questions.registry import QUESTIONS
from desktop_app.questions.saturation import describe_baseline_saturation
from desktop_app.questions.spread import describe_spread_basis
from desktop_app.scene.frame.charts import Axis, BarChart, LineChart, LineSeries, format_percent_tick
from desktop_app.scene.frame.frame import AnimatedMessages, Caption, NodeMarkers
from desktop_app.scene.tabs.spread.colouring import SpreadColouring
from desktop_app.scene.tabs.spread.outcome import build_beta_sweep_chart
from desktop_app.scene.tabs.spread.risk import RiskPresenter, describe_cause_overlap

ROUND_AXIS = Axis("", is_integer=True, tooltip_name="round")
_MIN_LABELLED_FRACTION = 0.3
_INITIAL_HINT = "Click a member to start a signal"


class SpreadPresenter(RiskPresenter):
    """Shows the signal or the churn risk as it propagates from the seed nodes, round by round."""

    chart_titles: ClassVar = {
        "leavers": "Expected churners by round",
        "beta": "Final churners against β",
        "curve": "Selected: risk by round",
        "why": "Selected: why at risk",
    }

    def get_tab_columns(self) -> tuple[str, ...]:
        return "baseline", "risk"

    def get_table_columns(self) -> tuple[str, ...]:
        signal_columns = ("signal", "arrival") if self.colouring.is_signal and len(self.project.seed_nodes) else ()
        return *signal_columns, *super().get_table_columns()

    def get_answer(self) -> Answer:
        return QUESTIONS["spread"].compute_answer(self.analysis)

    def count_rounds(self) -> int:
        return self.project.spread.rounds

    def _get_baseline_run(self) -> SpreadRun | None:
        """Return the run without the seed nodes, or None if there are no seed nodes."""
        return get_baseline_run(self.analysis) if len(self.project.seed_nodes) else None

    def get_active_node(self) -> int | None:
        """Return the selected node, or else the only seed node of a large network."""
        seed_nodes = self.project.seed_nodes
        has_single_seed = len(seed_nodes) == 1 and not self.is_small
        return int(seed_nodes[0]) if self.selected_node is None and has_single_seed else self.selected_node

    def is_showing_signal(self) -> bool:
        return len(self.project.seed_nodes) > 0

    @property
    def shows_structure(self) -> bool:
        """Whether to colour by structure, not risk: in a large or pre-coloured network with no scenario."""
        project = self.project
        has_no_scenario = not len(project.seed_nodes) and project.own_baselines is None
        is_large_or_coloured = not self.is_small or DRAWN_COLOUR_COLUMN in get_attributes(project)
        return has_no_scenario and is_large_or_coloured and self.view.colour_by != "risk"

    def get_colour_attribute(self) -> str | None:
        attribute_name = super().get_colour_attribute()
        if attribute_name or not self.shows_structure:
            return None if attribute_name in SpreadColouring else attribute_name
        if DRAWN_COLOUR_COLUMN in get_attributes(self.project):
            return DRAWN_COLOUR_COLUMN
        labels = get_visible_labels(self.analysis)
        is_labelled = np.count_nonzero(labels.is_known) >= _MIN_LABELLED_FRACTION * len(labels.codes)
        if self.project.has_explicit_labels and is_labelled:
            return "label"
        if get_community_significance(self.analysis).is_significant:
            return "group"
        return "mode" if "mode" in get_attributes(self.project) else "ties"

    @property
    def colouring(self) -> SpreadColouring:
        """What the tab's own markers show. Without seed nodes, that is always risk."""
        return self._resolve_colouring(SpreadColouring.RISK) if self.is_showing_signal() else SpreadColouring.RISK

    def get_marker_attribute(self) -> str | None:
        return None if self.view.in_time else self.colouring.value

    def _get_visible_signal(self) -> SignalTrace | None:
        return get_signal(self.analysis) if self.colouring.is_signal and not self.get_colour_attribute() else None

    def describe_saturation(self) -> str:
        return describe_baseline_saturation(self.analysis)

    def describe_causes(self) -> str:
        """Explain how the selected node's risk differs from its signal, and the baseline's bar if it needs that."""
        if (node := self.selected_node) is None:
            return ""
        explanation = get_risk_explanation(self.analysis, get_run(self.analysis), node, self.current_round)
        notes = [describe_cause_overlap(explanation)]
        if signal_text := self._format_visible_signal(node):
            notes.insert(
                0,
                f"The canvas shows the signal alone: {signal_text} here. "
                f"The risk, {explanation.risk:.1%}, also counts every member's baseline, which spreads too.",
            )
        return " ".join(filter(None, notes))

    def build_markers(self) -> NodeMarkers:
        if self.colouring.is_signal:
            return self.apply_overlays(self._build_trace_markers(get_signal(self.analysis)))
        baseline_run = self._get_baseline_run() if self.colouring is SpreadColouring.ADDED else None
        return self.apply_overlays(self._build_run_markers(get_run(self.analysis), baseline_run))

    def _build_trace_markers(self, trace: SignalTrace) -> NodeMarkers:
        return self._overlay_retained(self._build_signal_markers(trace), trace.run.scenario.retained)

    def _build_run_markers(self, run: SpreadRun, baseline_run: SpreadRun | None) -> NodeMarkers:
        """Return markers for the risk of `run`, less that of `baseline_run` unless it is None."""
        if baseline_run:
            markers = self._build_added_risk_markers(run, baseline_run, "Risk that the signal adds")
        else:
            markers = self._build_risk_markers(run.history[self.current_round])
        return self._overlay_retained(markers, run.scenario.retained)

    def _overlay_retained(self, markers: NodeMarkers, retained: IndexArray) -> NodeMarkers:
        if not len(retained):
            return markers
        is_retained = copy_with_values(np.zeros(len(markers.style_indices), bool), retained, True)
        return self._overlay_ineligible(markers, is_retained)

    def apply_overlays(self, markers: NodeMarkers) -> NodeMarkers:
        """Add the seed nodes, and the strongest route to the selected node."""
        if self.selected_node is not None and len(self.project.seed_nodes):
            run = get_run(self.analysis)
            final_route, route = (
                get_strongest_path(self.analysis, run, self.selected_node, round_index)
                for round_index in (self.count_rounds(), self.current_round)
            )
            markers = replace(markers, route=route, always_labelled=tuple(final_route))
        return self._overlay_seed_nodes(markers, self.project.seed_nodes)

    def build_caption(self) -> Caption:
        project = self.project
        rule = RULES[self.project.spread.rule]
        legend = rule.signal_legend if self.colouring.is_signal else rule.legend
        symbols = f"{legend} · {describe_weight_mapping(project.network)}"
        if self.shows_structure:
            return Caption(formula=rule.formula, symbols=symbols, hint=_INITIAL_HINT)
        seed_texts = [f"starting from {self.describe_nodes(project.seed_nodes)}"] if len(project.seed_nodes) else []
        return Caption(
            self._format_status(),
            " · ".join([describe_spread_options(resolve_spread_options(self.analysis)), *seed_texts]),
            rule.formula,
            symbols,
            describe_spread_basis(self.analysis),
            "Shift-click adds a starter · Ctrl-click asks why" if seed_texts else _INITIAL_HINT,
        )

    def _format_status(self) -> str:
        """Return the current round. Without seed nodes, say what propagates, or nothing unless the colours show it."""
        status = f"Round {self.current_round}"
        if self.is_showing_signal():
            return status
        return "" if self.get_colour_attribute() else f"{status} · baseline only"

    def build_messages(self) -> AnimatedMessages | None:
        if self.shows_structure:
            return None
        if self.colouring.is_signal:
            return self._build_spread_messages(get_signal(self.analysis).run, None, self.current_round)
        return self._build_spread_messages(get_run(self.analysis), self._get_baseline_run(), self.current_round)

    def format_calculation(self) -> str:
        if self.selected_node is None:
            return ""
        is_signal = self.colouring.is_signal
        run = get_signal(self.analysis).run if is_signal else get_run(self.analysis)
        return self._format_rule_calculation(run, self.selected_node, self.current_round, is_signal)

    def build_leavers_chart(self) -> LineChart:
        """Return the expected number of churners by round: per rule, or for what the colours show."""
        run = get_run(self.analysis)
        theme = self.theme
        rounds = np.arange(self.count_rounds() + 1)
        if self.view.compare_rules:
            lines = [
                LineSeries(RULES[name].title, rounds, churners, theme.get_series_colour(index), index)
                for index, (name, churners) in enumerate(get_churners_by_rule(self.analysis).items())
            ]
        elif self.colouring.is_signal:
            return self._build_total_chart("Signal alone, churners", get_signal(self.analysis).run.expected_churners)
        elif self.colouring is SpreadColouring.ADDED:
            added_churners = run.expected_churners - get_baseline_run(self.analysis).expected_churners
            return self._build_total_chart("Added churners", added_churners)
        else:
            baseline_run = self._get_baseline_run()
            lines = [LineSeries("with the signal" if baseline_run else "", rounds, run.expected_churners, theme.accent)]
            if baseline_run:
                lines.append(
                    LineSeries("without", rounds, baseline_run.expected_churners, theme.edge, dash=1, bold=False)
                )
        title = f"Expected churners by round: {format_amount(run.expected_churners[self.current_round])}"
        return LineChart(title, ROUND_AXIS, Axis(""), lines, self.current_round)

    def _build_total_chart(self, name: str, totals: FloatArray) -> LineChart:
        """Return a chart of the single series `totals`, which has one value per round."""
        line = LineSeries("", np.arange(len(totals)), totals, self.theme.accent)
        title = f"{name} by round: {format_amount(totals[self.current_round])}"
        return LineChart(title, ROUND_AXIS, Axis(""), [line], self.current_round)

    def build_beta_chart(self) -> LineChart:
        return build_beta_sweep_chart(self.analysis, self.theme)

    def build_curve_chart(self) -> LineChart | None:
        """Return the risk of the selected node by round."""
        if self.selected_node is None:
            return None
        curve = get_run(self.analysis).get_risk_curve(self.selected_node)
        line = LineSeries("", np.arange(len(curve)), curve, self.theme.bands[2][0])
        node_name = self.get_node_name(self.selected_node, "This member")
        title = f"{node_name}, risk by round: {format_percent(curve[self.current_round])}"
        return LineChart(title, ROUND_AXIS, Axis("", format_percent_tick), [line], self.current_round)

    def build_why_chart(self) -> BarChart | None:
        """Return the contributions to the risk of the selected node."""
        if (node := self.selected_node) is None:
            return None
        run = get_run(self.analysis)
        chart = self._build_attribution_chart(run, node, self.current_round)
        if not (signal_text := self._format_visible_signal(node)):
            return chart
        risk = run.history[self.current_round][node]
        return replace(chart, title=f"{self.get_node_name(node, 'This member')}: risk {risk:.1%}, signal {signal_text}")

    def _format_visible_signal(self, node: int) -> str:
        """Return the current signal at `node`, or "" unless the colours show it and `node` can receive it."""
        if (trace := self._get_visible_signal()) is None or not trace.can_receive(node):
            return ""
        return format_signal(trace.run.history[self.current_round][node])
