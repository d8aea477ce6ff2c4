"""The presenter of the Infer tab for iterative classification (ICA) and Gibbs sampling."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from desktop_app.analysis.queries.graph import get_visible_labels
from desktop_app.analysis.queries.inference import (
    get_class_probabilities,
    get_inference,
    get_sweep_state,
    get_sweep_trace,
)
from desktop_app.model.core.text import format_count
from desktop_app.model.inference.collective.sequential import BURN_IN_SWEEPS, CHAIN_COUNT
from desktop_app.model.inference.sweep_trace import NodeUpdate, SweepState
from desktop_app.model.labels import UNKNOWN
from desktop_app.project.inspection.formatting import format_percent
from desktop_app.scene.encoding.class_markers import build_class_markers
from desktop_app.scene.frame.charts import Axis, BarChart, LineChart, LineSeries, format_percent_tick
from desktop_app.scene.frame.frame import Caption, NodeMarkers
from desktop_app.scene.tabs.infer.presenter import InferPresenter

_MAX_NEIGHBOURS = 7
_MAX_TRACES = 5


class SequentialPresenter(InferPresenter):
    """Steps through single node updates. The last step shows the result of the whole run."""

    step_name = "Step"
    shows_calculation = True
    chart_titles: ClassVar = InferPresenter.chart_titles | {"convergence": "Tallies"}

    @property
    def _sweep_state(self) -> SweepState | None:
        """The state at the current step; None at the last step, or if no label is known."""
        return get_sweep_state(self.analysis, self.current_round) if self.has_labels else None

    @property
    def _is_gibbs(self) -> bool:
        return self.project.infer.method.endswith("+gibbs")

    def count_rounds(self) -> int:
        return len(get_sweep_trace(self.analysis).states) if self.has_labels else 0

    def get_playback_speed(self) -> float:
        if (state := get_sweep_state(self.analysis, self.current_round)) is None or (
            state.update is None and state.sweep > BURN_IN_SWEEPS
        ):
            return 4.0
        return 0.45

    def get_active_node(self) -> int | None:
        state = self._sweep_state
        return state.update.node if state and state.update else self.selected_node

    def build_markers(self) -> NodeMarkers:
        longest_annotation = "churned 100, stayed 100" if self._is_gibbs else "flips to churned"
        if (state := self._sweep_state) is None:
            return replace(super().build_markers(), longest_annotation=longest_annotation)
        labels = get_visible_labels(self.analysis)
        markers = build_class_markers(labels, self.theme, state.predicted_labels)

        def format_value(node: int) -> str:
            if state.codes[node] == UNKNOWN:
                return markers.format_value(node)
            counts = state.sample_counts[node]
            return format_percent(counts[self.displayed_class] / counts.sum()) if counts.any() else ""

        def format_annotation(node: int) -> str:
            update = state.update
            if state.codes[node] == UNKNOWN:
                return markers.format_annotation(node)
            if state.sample_counts[node].any():
                return self._format_sample_counts(state, node)
            is_flipped = update and update.node == node and update.old_code not in (UNKNOWN, update.new_code)
            return f"{'flips to' if is_flipped else 'now'} {labels.describe_class(state.codes[node])}"

        entries = [
            replace(entry, text="label for now") if entry.text == "inferred, sure" else entry
            for entry in markers.legend_entries
        ]
        return replace(
            markers,
            legend_entries=entries,
            format_value=format_value,
            format_annotation=format_annotation,
            longest_annotation=longest_annotation,
        )

    def _format_sample_counts(self, state: SweepState, node: int) -> str:
        """Return how often `node` sampled each class, for the first two classes that it sampled."""
        labels = get_visible_labels(self.analysis)
        counts = state.sample_counts[node]
        return ", ".join(f"{labels.describe_class(code)} {counts[code]}" for code in np.flatnonzero(counts)[:2])

    def build_caption(self) -> Caption:
        caption = super().build_caption()
        if (state := self._sweep_state) is None:
            return replace(caption, status="Result")
        parts = [f"Sweep {state.sweep}" if state.sweep else "Start"]
        if self._is_gibbs and state.sweep:
            parts.append("burn-in" if state.sweep <= BURN_IN_SWEEPS else "counting")
        if state.update and self.show_names:
            parts.append(f"{self.get_node_name(state.update.node)}'s turn")
        return replace(caption, status=" · ".join(parts), hint="Step with the . and , keys")

    def describe_convergence(self) -> str:
        inference = get_inference(self.analysis)
        return inference.final_round.note if inference.final_round.has_converged else inference.convergence_summary

    def build_messages(self) -> None:
        return None

    def format_calculation(self) -> str:
        if not self.has_labels:
            return ""
        if (state := self._sweep_state) is None:
            return self._describe_result()
        if state.update is not None:
            return f"{self._describe_neighbours(state, state.update)} {self._describe_update(state.update)}"
        if not state.sweep:
            return "No unknown member has a label yet. Each takes one in turn."
        if state.sweep == BURN_IN_SWEEPS:
            return f"The burn-in is over. Its {BURN_IN_SWEEPS} sweeps are not counted: they forget the start."
        class_name = get_visible_labels(self.analysis).describe_class(self.displayed_class)
        sweeps = format_count(state.sweep - BURN_IN_SWEEPS, "sweep")
        return f"{sweeps} counted. Each mark shows the share of them in which it drew {class_name}."

    def _describe_result(self) -> str:
        if not self._is_gibbs:
            return "A whole sweep changed no label. Each keeps the chances of their last turn."
        return f"The result averages the chances in every counted turn of {CHAIN_COUNT} such chains."

    def _describe_neighbours(self, state: SweepState, update: NodeUpdate) -> str:
        """List the current labels of the neighbours of the node that `update` changes."""
        labels = get_visible_labels(self.analysis)
        adjacency = self.project.network.adjacency
        neighbours = adjacency.neighbours[adjacency.get_row_slice(update.node)]

        def format_label(node: int) -> str:
            code = max(labels.codes[node], state.codes[node])
            if labels.fixed_probabilities is not None and labels.has_fixed_probability[node]:
                return format_percent(labels.fixed_probabilities[node])
            return "has no label" if code == UNKNOWN else labels.describe_class(code)

        descriptions = [
            f"{self.get_node_name(neighbour)} {format_label(neighbour)}".strip()
            for neighbour in neighbours[:_MAX_NEIGHBOURS]
        ]
        if len(neighbours) > _MAX_NEIGHBOURS:
            descriptions.append("…")
        return f"{self.get_node_name(update.node, 'This member')}'s neighbours: {', '.join(descriptions)}."

    def _describe_update(self, update: NodeUpdate) -> str:
        """Describe the votes and probabilities of `update`, and how its class was sampled or chosen."""
        get_class_name = get_visible_labels(self.analysis).describe_class
        if not update.probabilities.any():
            return "Nobody votes yet, so it waits."
        vote_text = " and ".join(
            f"{update.votes[code]:.3g} for {get_class_name(code)}" for code in np.flatnonzero(update.votes).tolist()
        )
        probability_text = ", ".join(
            f"{update.probabilities[code]:.0%} {get_class_name(code)}"
            for code in np.flatnonzero(update.probabilities).tolist()
        )
        if update.variate is not None:
            low, high = np.cumsum([0, *update.probabilities])[update.new_code : update.new_code + 2]
            reason = f"The draw, {update.variate:.2f}, lies from {low:.2f} to {high:.2f}"
        elif (update.probabilities == update.probabilities.max()).sum() > 1:
            reason = "It is level, and takes the first"
        else:
            reason = "It takes the likeliest"
        change = {UNKNOWN: "", update.new_code: ", as before"}.get(update.old_code, ", a flip")
        return f"Votes: {vote_text}, so {probability_text}. {reason}: {get_class_name(update.new_code)}{change}."

    def build_classes_chart(self) -> BarChart | None:
        return None if self._sweep_state else super().build_classes_chart()

    def build_convergence_chart(self) -> LineChart | None:
        """Return Gibbs trace plots: the running sample mean of a few nodes, and their final estimates."""
        if not self._is_gibbs or not self.has_labels:
            return None
        samples = get_sweep_trace(self.analysis).codes_by_sweep
        code = self.displayed_class
        nodes = np.flatnonzero(samples[-1] != UNKNOWN)
        nodes = nodes[np.argsort(nodes != self.view.selected, kind="stable")][:_MAX_TRACES]
        probabilities = get_class_probabilities(self.analysis, self.count_rounds())
        last_sweep = state.sweep if (state := self._sweep_state) else len(samples)
        sweeps = np.arange(BURN_IN_SWEEPS + 1, last_sweep + 1)
        lines = [LineSeries("burn-in", np.array([0, BURN_IN_SWEEPS]), np.zeros(2), self.theme.edge, in_tooltip=False)]
        for index, node in enumerate(nodes.tolist()):
            colour = self.theme.get_series_colour(index + 3)
            final_values = np.full(2, probabilities[node, code])
            x_range = np.array([BURN_IN_SWEEPS, len(samples)])
            lines.append(LineSeries("", x_range, final_values, colour, 2, bold=False, in_tooltip=False))
            if len(sweeps):
                running_means = np.cumsum(samples[BURN_IN_SWEEPS:last_sweep, node] == code) / (sweeps - BURN_IN_SWEEPS)
                lines.append(LineSeries(self.get_node_name(node, f"member {index + 1}"), sweeps, running_means, colour))
        title = f"Share of sweeps that drew {get_visible_labels(self.analysis).describe_class(code)}"
        return LineChart(title, Axis("", is_integer=True, tooltip_name="sweep"), Axis("", format_percent_tick), lines)
