"""The presenter of the Spread tab while a scenario is pinned for comparison."""

from dataclasses import replace

import numpy as np

from desktop_app.analysis.queries.signal import get_pinned_signal, get_signal
from desktop_app.analysis.queries.spread import get_pinned_options, get_pinned_run, get_run, resolve_spread_options
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.spread.rules import SpreadOptions, SpreadRun
from desktop_app.project.inspection.formatting import describe_spread_options, format_amount, format_points
from desktop_app.scene.frame.charts import Axis, LineChart, LineSeries
from desktop_app.scene.frame.frame import AnimatedMessages, Caption, ComparisonPane, NodeMarkers
from desktop_app.scene.style.markers import LegendEntry, MarkerStyle
from desktop_app.scene.style.theme import blend_colours
from desktop_app.scene.tabs.presenter import Presenter
from desktop_app.scene.tabs.spread.colouring import SpreadColouring
from desktop_app.scene.tabs.spread.propagation import ROUND_AXIS, SpreadPresenter

# Purple and teal, because warm colours encode risk in the adjacent panes.
_HIGHER_COLOUR, _LOWER_COLOUR = "#7b3fa8", "#0f8a80"
_SMALL_NETWORK_THRESHOLDS = (0.01, 0.1)
_LARGE_NETWORK_THRESHOLDS = (0.001, 0.01)


class ScenariosPresenter(SpreadPresenter):
    """Shows three panes: the pinned scenario A, the current scenario B, and B − A."""

    @property
    def shows_structure(self) -> bool:
        return False

    def get_colour_attribute(self) -> None:
        return None

    def get_active_node(self) -> int | None:
        """Return the selected node unless it is a seed node, which belongs to one pane only."""
        return None if self.view.selected in self.project.seed_nodes else self.selected_node

    def is_showing_signal(self) -> bool:
        return len(self.project.seed_nodes) > 0 or len(self.project.pinned_seed_nodes) > 0

    def format_tooltip(self, node: int) -> str:
        """Return the attributes of `node` without its signal, which differs between the panes."""
        return Presenter.format_tooltip(self, node)

    def describe_saturation(self) -> str:
        return f"B: {note}" if (note := super().describe_saturation()) else ""

    def _get_compared_runs(self) -> tuple[SpreadRun, SpreadRun]:
        """Return the runs of A and B: those of the signal if the colours show it, and otherwise of risk."""
        if self.colouring.is_signal:
            return get_pinned_signal(self.analysis).run, get_signal(self.analysis).run
        return get_pinned_run(self.analysis), get_run(self.analysis)

    def _build_pinned_markers(self) -> NodeMarkers:
        if self.colouring.is_signal:
            return self._build_trace_markers(get_pinned_signal(self.analysis))
        baseline_run = self._get_pinned_baseline_run() if self.colouring is SpreadColouring.ADDED else None
        return self._build_run_markers(get_pinned_run(self.analysis), baseline_run)

    def _get_pinned_baseline_run(self) -> SpreadRun | None:
        return get_pinned_run(self.analysis, False) if len(self.project.pinned_seed_nodes) else None

    def build_panes(self) -> list[ComparisonPane]:
        project = self.project
        analysis = self.analysis
        pinned, current = self._get_compared_runs()
        pinned_markers = self._overlay_seed_nodes(self._build_pinned_markers(), project.pinned_seed_nodes)
        quantity = "churners from the signal" if self.colouring.is_signal else "expected churners"
        options = get_pinned_options(analysis), resolve_spread_options(analysis)
        difference = current.expected_churners[self.current_round] - pinned.expected_churners[self.current_round]
        return [
            ComparisonPane(
                f"A (pinned): {self._describe_scenario(project.pinned_seed_nodes, *options)}", pinned_markers
            ),
            ComparisonPane(f"B: {self._describe_scenario(project.seed_nodes, *options[::-1])}", self.build_markers()),
            ComparisonPane(
                f"B − A: {format_amount(abs(difference))} {'fewer' if difference < 0 else 'more'} {quantity}",
                self._build_difference_markers(
                    current.history[self.current_round] - pinned.history[self.current_round]
                ),
            ),
        ]

    def _describe_scenario(self, seed_nodes: IndexArray, options: SpreadOptions, other_options: SpreadOptions) -> str:
        """Describe `seed_nodes` and β, and the baseline and rule if they differ from `other_options`."""
        verb = "churn" if len(seed_nodes) > 1 else "churns"
        parts = [
            f"{self.describe_nodes(seed_nodes) if len(seed_nodes) else 'nobody'} {verb}",
            f"β = {options.beta:.3g}",
        ]
        if options.baseline != other_options.baseline:
            parts.append(f"baseline {100 * options.baseline:.3g}%")
        if options.rule != other_options.rule:
            parts.append(options.rule)
        return " · ".join(parts)

    def _build_difference_markers(self, change: FloatArray) -> NodeMarkers:
        """Return markers on a five-level diverging scale for `change`, the value in B minus that in A."""
        theme = self.theme
        thresholds = _SMALL_NETWORK_THRESHOLDS if self.is_small else _LARGE_NETWORK_THRESHOLDS
        low_text, high_text = (f"{100 * threshold:g} pt" for threshold in thresholds)
        entries = [
            LegendEntry(
                f"B within {low_text} of A", MarkerStyle.from_fill(blend_colours(theme.canvas, theme.edge, 0.2), theme)
            )
        ]
        for range_text, saturation in ((f"under {high_text}", 0.45), (f"{high_text} or more", 1)):
            for direction, colour in (("lower", _LOWER_COLOUR), ("higher", _HIGHER_COLOUR)):
                entries.append(
                    LegendEntry(
                        f"B {direction}, {range_text}",
                        MarkerStyle.from_fill(blend_colours(theme.canvas, colour, saturation), theme),
                    )
                )
        level = np.searchsorted(thresholds, np.abs(change), "right")
        return NodeMarkers(
            np.where(level, 2 * level - (change < 0), 0).astype(np.uint16),
            tuple(entry.style for entry in entries if entry.style),
            [entries[index] for index in (4, 2, 0, 1, 3)],
            "Difference",
            format_value=lambda node: format_points(abs(change[node]), "−" if change[node] < 0 else "+"),
        )

    def build_pane_messages(self) -> list[AnimatedMessages | None]:
        baseline_run = None if self.colouring.is_signal else self._get_pinned_baseline_run()
        pinned = self._build_spread_messages(self._get_compared_runs()[0], baseline_run, self.current_round)
        return [pinned, self.build_messages()]

    def build_caption(self) -> Caption:
        descriptions = (
            describe_spread_options(options)
            for options in (get_pinned_options(self.analysis), resolve_spread_options(self.analysis))
        )
        parameters = "A: {}. B: {}.".format(*descriptions)
        return replace(super().build_caption(), parameters=parameters, hint="A click or a slider changes B")

    def build_leavers_chart(self) -> LineChart:
        """Return the expected number of churners by round, for both scenarios."""
        rounds = np.arange(self.count_rounds() + 1)
        pinned, current = (run.expected_churners for run in self._get_compared_runs())
        lines = [
            LineSeries("A", rounds, pinned, self.theme.get_series_colour(3), dash=1),
            LineSeries("B", rounds, current, self.theme.accent),
        ]
        round_index = self.current_round
        name = "Signal alone" if self.colouring.is_signal else "Expected churners"
        title = f"{name}: A {format_amount(pinned[round_index])}, B {format_amount(current[round_index])}"
        return LineChart(title, ROUND_AXIS, Axis(""), lines, round_index)
