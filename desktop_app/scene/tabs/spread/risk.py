"""The markers, messages and explanations that the Spread and Act presenters share."""

from dataclasses import replace

import numpy as np

from desktop_app.analysis.attributes.computed import format_signal
from desktop_app.analysis.queries.signal import get_signal_explanation
from desktop_app.analysis.queries.spread import get_observed_churn_rate, get_risk_explanation
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.core.text import format_count
from desktop_app.model.spread.explanation import RiskExplanation
from desktop_app.model.spread.rules import SpreadRun
from desktop_app.model.spread.signal import SignalTrace
from desktop_app.project.inspection.formatting import format_percent, format_points
from desktop_app.scene.frame.charts import Bar, BarChart
from desktop_app.scene.frame.frame import AnimatedMessages, NodeMarkers
from desktop_app.scene.geometry.region import SignalRegion
from desktop_app.scene.style.markers import (
    CHANGE_SCALE,
    BandScale,
    LegendEntry,
    MarkerShape,
    MarkerStyle,
    build_band_palette,
    build_change_palette,
    build_muted_style,
    choose_risk_scale,
)
from desktop_app.scene.tabs.presenter import MAX_PRIORITY_NODES, Presenter
from desktop_app.scene.tabs.spread.colouring import SpreadColouring, build_arrival_markers, build_signal_markers

_MAX_BARS = 5
_MAX_TERMS = 4
# Up to this many neighbours of the seed nodes are priority nodes, which stay visible at any zoom.
_MAX_ENLARGED_NEIGHBOURS = 40


class RiskPresenter(Presenter):
    """The base class of presenters that colour nodes by churn risk."""

    def _resolve_colouring(self, small_network_default: SpreadColouring) -> SpreadColouring:
        """Return the view's colouring if it is one of a propagation; by default, a large network's signal."""
        if self.view.colour_by in SpreadColouring:
            return SpreadColouring(self.view.colour_by)
        return small_network_default if self.is_small else SpreadColouring.SIGNAL

    def _get_visible_signal(self) -> SignalTrace | None:
        """Return the signal that the tab's markers show, or None if they show something else."""
        return None

    def format_tooltip(self, node: int) -> str:
        """Return the attributes of `node`, and its signal and arrival round if the colours show either."""
        parts = [super().format_tooltip(node)]
        if (trace := self._get_visible_signal()) and 0 < trace.arrival_rounds[node] <= self.current_round:
            signal_text = format_signal(trace.run.history[self.current_round][node])
            parts.append(f"signal {signal_text}, arrived in round {trace.arrival_rounds[node]}")
        return " · ".join(filter(None, parts))

    def _choose_scale(self) -> BandScale:
        return choose_risk_scale(get_observed_churn_rate(self.analysis))

    def _overlay_ineligible(self, markers: NodeMarkers, is_ineligible: BoolArray) -> NodeMarkers:
        """Return `markers` with the nodes in `is_ineligible` as muted squares, painted below all others."""
        if not is_ineligible.any():
            return markers
        style = build_muted_style(self.theme, MarkerShape.SQUARE)
        is_churned = copy_with_values(self.project.labels.has_churned, self.project.seed_nodes, True)
        entry = LegendEntry("churned, or not scored" if (is_ineligible & ~is_churned).any() else "churned", style)
        return replace(
            markers,
            style_indices=np.where(is_ineligible, 0, markers.style_indices + 1),
            palette=(style, *markers.palette),
            legend_entries=[*markers.legend_entries, entry],
            format_value=lambda node: "–" if is_ineligible[node] else markers.format_value(node),
        )

    def _build_risk_markers(self, risk: FloatArray, legend_title: str = "Exposure") -> NodeMarkers:
        """Return markers that shade each node by its `risk`, a probability."""
        return NodeMarkers(
            self._choose_scale().to_shade_indices(risk),
            build_band_palette(self.theme),
            self._choose_scale().build_legend_entries(build_band_palette(self.theme)),
            legend_title,
            risk,
            format_value=lambda node: format_percent(risk[node]),
        )

    @query
    def _get_added_risk(self, run: SpreadRun, baseline_run: SpreadRun) -> QueryCall[FloatArray]:
        return QueryCall(_compute_added_risk, run, baseline_run)

    def _build_signal_markers(self, trace: SignalTrace) -> NodeMarkers:
        """Return markers for the signal of `trace` in the current round, or its arrival if the view selects that."""
        if self.view.colour_by == SpreadColouring.ARRIVAL:
            markers = build_arrival_markers(trace, self.current_round, self.theme)
        else:
            markers = build_signal_markers(trace, self.current_round, self.theme, self.selected_node)
        if trace.no_spread_reason:
            markers = replace(markers, notice=f"No spread: {trace.no_spread_reason}")
        if self.is_small:
            return markers
        markers = replace(markers, added_risk=trace.prominent_signal)
        if len(trace.reached_nodes) == len(trace.seed_nodes):
            return markers
        markers = replace(markers, region=SignalRegion(trace.seed_nodes, trace.reached_nodes, trace.run.history[-1]))
        has_few_neighbours = len(trace.seed_neighbours) <= _MAX_ENLARGED_NEIGHBOURS
        return replace(markers, priority_nodes=trace.seed_neighbours) if has_few_neighbours else markers

    def _build_added_risk_markers(self, run: SpreadRun, baseline_run: SpreadRun, legend_title: str) -> NodeMarkers:
        """Return markers for the risk that `run` adds to `baseline_run` in the current round."""
        round_index = self.current_round
        markers = self._build_change_markers(run.history[round_index] - baseline_run.history[round_index], legend_title)
        return markers if self.is_small else replace(markers, added_risk=self._get_added_risk(run, baseline_run))

    def _build_change_markers(
        self, change: FloatArray, legend_title: str, sign: str = "+", scale: BandScale = CHANGE_SCALE
    ) -> NodeMarkers:
        """Return markers for each node's non-negative `change` in risk, written with the prefix `sign`."""
        palette = build_change_palette(self.theme)
        return NodeMarkers(
            scale.to_shade_indices(change),
            palette,
            scale.build_legend_entries(palette),
            legend_title,
            change,
            format_value=lambda node: format_points(change[node], sign),
        )

    def _overlay_seed_nodes(self, markers: NodeMarkers, seed_nodes: IndexArray) -> NodeMarkers:
        style = MarkerStyle(self.theme.seed_node, self.theme.seed_node, MarkerShape.RINGED)
        return overlay_nodes(markers, seed_nodes, LegendEntry("starts the signal", style), "100%")

    def _build_spread_messages(
        self, run: SpreadRun, baseline_run: SpreadRun | None, round_index: int
    ) -> AnimatedMessages:
        """Return messages for the risk that each node gained in round `round_index`.

        `baseline_run`, the same run without the seed nodes, is subtracted unless it is None.
        """

        def compute_signal(index: int) -> FloatArray:
            return run.history[index] if baseline_run is None else run.history[index] - baseline_run.history[index]

        changes = compute_signal(round_index) - compute_signal(round_index - 1) if round_index else compute_signal(0)
        entry_weights = self.project.network.adjacency.outgoing
        colour = self.theme.bands[2][0]
        can_receive = run.scenario.initial_risk < 1
        if run.scenario.beta == 0:
            changes = np.zeros_like(changes)
        return AnimatedMessages.from_changes(
            self.project.network, changes, entry_weights, can_receive, lambda _: colour
        )

    def _build_attribution_chart(self, run: SpreadRun, node: int, round_index: int) -> BarChart:
        """Return a bar chart that attributes the risk of `node` to its baseline and its neighbours."""
        explanation = get_risk_explanation(self.analysis, run, node, round_index)
        theme = self.theme
        sender_count = len(explanation.contributions) if len(explanation.contributions) <= _MAX_BARS else _MAX_BARS - 1
        causes = [(_name_baseline_cause(explanation), explanation.baseline_contribution, theme.edge)]
        causes += [
            (f"from {self.get_node_name(sender, f'neighbour {rank}')}", contribution, theme.bands[2][0])
            for rank, (sender, contribution) in enumerate(
                zip(explanation.senders, explanation.contributions[:sender_count], strict=False), 1
            )
        ]
        if other_count := len(explanation.contributions) - sender_count:
            remainder = float(explanation.contributions[sender_count:].sum())
            causes.append((f"from {format_count(other_count, 'other')}", remainder, theme.bands[1][1]))
        bars = [
            Bar(name, contribution, f"{contribution:.1%}", colour)
            for name, contribution, colour in causes
            if contribution > 0
        ]
        node_name = self.get_node_name(node, "This member")
        band_name = self._choose_scale().get_band_name(explanation.risk)
        return BarChart(f"{node_name}: {explanation.risk:.1%}, {band_name} exposure", bars)

    def _format_rule_calculation(self, run: SpreadRun, node: int, round_index: int, is_signal: bool = False) -> str:
        """Return the noisy-OR product, or the simulation count, for `node` in round `round_index`.

        With `is_signal`, `run` has no baseline, and small values keep their significant digits.
        """
        get_explanation = get_signal_explanation if is_signal else get_risk_explanation
        explanation = get_explanation(self.analysis, run, node, round_index)
        beta = run.scenario.beta
        step_name = "signal in round" if is_signal and explanation.baseline < 1 else "round"
        prefix = f"{self.get_node_name(node)}, {step_name} {round_index}:"
        if explanation.baseline >= 1:
            return f"{prefix} starts the signal, so p = 1."
        if round_index == 0:
            return f"{prefix} p = p⁰ = {explanation.baseline:.3g}"
        if run.rule == "simulated":
            run_count = run.scenario.run_count
            churn_count = round(explanation.risk * run_count)
            return f"{prefix} churned in {churn_count:,} of {run_count:,} runs = {explanation.risk:.3f}"
        pairs = list(zip(explanation.weights[:_MAX_TERMS], explanation.messages, strict=False))
        factors = [f"(1 − {beta:.3g} × {weight:.3g} × {signal:.3g})" for weight, signal in pairs]
        if other_count := len(explanation.senders) - len(pairs):
            other_product = np.prod(1 - beta * explanation.weights[_MAX_TERMS:] * explanation.messages[_MAX_TERMS:])
            product_text = f"1 − {1 - other_product:.3g}" if is_signal else f"{other_product:.3f}"
            factors.append(f"({product_text} from {other_count:,} more)")
        terms = " ".join(factor.replace(" ", "\u00a0") for factor in [f"(1 − {explanation.baseline:.3g})", *factors])
        return f"{prefix} 1 − {terms} =\u00a0{explanation.risk:{'.3g' if is_signal else '.3f'}}"


def _is_baseline_discounted(explanation: RiskExplanation) -> bool:
    """Return whether the baseline's contribution differs from the baseline at the precision of a bar."""
    return f"{explanation.baseline_contribution:.1%}" != f"{explanation.baseline:.1%}"


def _name_baseline_cause(explanation: RiskExplanation) -> str:
    """Return the name of the baseline's bar, which states the baseline if the bar's value differs from it."""
    if explanation.baseline >= 1:
        return "has churned"
    if _is_baseline_discounted(explanation):
        return f"baseline {100 * explanation.baseline:.3g}% less overlap"
    return "own baseline"


def describe_cause_overlap(explanation: RiskExplanation) -> str:
    """Explain why the baseline's bar differs from the baseline, or return "" if it does not."""
    if not _is_baseline_discounted(explanation):
        return ""
    return (
        f"A member can churn only once, so overlapping causes share the {explanation.risk:.1%}: the "
        f"{100 * explanation.baseline:.3g}% baseline counts for {explanation.baseline_contribution:.1%}."
    )


def _compute_added_risk(run: SpreadRun, baseline_run: SpreadRun) -> FloatArray:
    """Return the final risk that `run` adds to `baseline_run`; 0 where under CHANGE_SCALE.rising."""
    added_risk = run.history[-1] - baseline_run.history[-1]
    return freeze_array(np.where(added_risk >= CHANGE_SCALE.rising, added_risk, 0).astype(np.float32))


def overlay_nodes(
    markers: NodeMarkers, nodes: IndexArray, entry: LegendEntry, value_text: str = "", prioritise: bool = True
) -> NodeMarkers:
    """Return `markers` with `nodes` in the style of `entry`, painted above all others.

    A non-empty `value_text` replaces their values. With `prioritise`, they become priority nodes
    unless there are more than MAX_PRIORITY_NODES.
    """
    if not len(nodes) or entry.style is None:
        return markers
    style_index = len(markers.palette)
    style_indices = markers.style_indices.copy()
    format_original = markers.format_value
    style_indices[nodes] = style_index
    is_prioritised = prioritise and len(nodes) <= MAX_PRIORITY_NODES
    return replace(
        markers,
        style_indices=style_indices,
        palette=(*markers.palette, entry.style),
        legend_entries=[*markers.legend_entries, entry],
        priority_nodes=np.concatenate([nodes, markers.priority_nodes]) if is_prioritised else markers.priority_nodes,
        format_value=lambda node: (
            value_text if value_text and style_indices[node] == style_index else format_original(node)
        ),
    )
