"""The presenter of the Spread tab while it plays back the dated records."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from desktop_app.analysis.queries.forecast import get_timeline
from desktop_app.analysis.queries.playback import get_playback
from desktop_app.analysis.queries.spread import resolve_setting
from desktop_app.model.core.arrays import FloatArray, IndexArray, copy_with_values
from desktop_app.model.core.text import format_count
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.forecast.playback import Playback
from desktop_app.scene.frame.appearance import ActiveEdgeFilter
from desktop_app.scene.frame.frame import Caption, NodeMarkers
from desktop_app.scene.style.markers import (
    BandScale,
    LegendEntry,
    MarkerShape,
    MarkerStyle,
    build_band_palette,
    build_muted_style,
)
from desktop_app.scene.style.theme import blend_colours
from desktop_app.scene.tabs.presenter import MAX_PRIORITY_NODES
from desktop_app.scene.tabs.spread.colouring import SpreadColouring
from desktop_app.scene.tabs.spread.propagation import SpreadPresenter

_FORMULA = r"\text{added}_i = 1 - \prod_{j \in L(i)} (1 - \beta \, w_{ji})"
_PLAYBACK_SPEED = 3.0
# The top band starts high, which reserves dark red for observed churners.
_ADDED_RISK_SCALE = BandScale(0.001, 0.3, 1.0, " pt")


class PlaybackPresenter(SpreadPresenter):
    """Shows the observed churn at each time step, with the risk that recent churners add."""

    chart_titles: ClassVar = {}
    step_name: ClassVar = "Step"
    shows_calculation: ClassVar = True

    @property
    def playback(self) -> Playback:
        return get_playback(self.analysis)

    @property
    def shows_structure(self) -> bool:
        return False

    @property
    def colouring(self) -> SpreadColouring:
        return SpreadColouring.RISK

    def describe_saturation(self) -> str:
        return ""

    def count_rounds(self) -> int:
        return self.playback.step_count - 1

    def get_playback_speed(self) -> float:
        return _PLAYBACK_SPEED

    def get_active_node(self) -> int | None:
        return self.selected_node

    def get_active_edge_filter(self) -> ActiveEdgeFilter:
        return ActiveEdgeFilter(self.playback, self.current_round)

    def build_messages(self) -> None:
        return None

    def get_tab_columns(self) -> tuple[str, ...]:
        return ()

    def apply_overlays(self, markers: NodeMarkers) -> NodeMarkers:
        return markers

    def _predict_added_risk(self) -> tuple[IndexArray, FloatArray]:
        """Return the nodes exposed to recent churners at the current step, and their added risk."""
        return self.playback.predict_added_risk(self.current_round, resolve_setting(self.analysis, "beta"))

    def build_markers(self) -> NodeMarkers:
        theme, step, playback = self.theme, self.current_round, self.playback
        shades = build_band_palette(theme)
        neutral_colour = blend_colours(theme.canvas, theme.edge, 0.2)
        muted_entries = [
            LegendEntry("off-net number", MarkerStyle(neutral_colour, neutral_colour)),
            LegendEntry("inactive", MarkerStyle(theme.canvas, theme.edge, MarkerShape.HOLLOW)),
            LegendEntry("churned before", build_muted_style(theme, MarkerShape.SQUARE)),
        ]
        churn_entry = LegendEntry(
            "churns now", MarkerStyle(theme.seed_node, theme.seed_node, MarkerShape.RINGED, extra_radius=2)
        )
        exposed, added_risk = self._predict_added_risk()
        style_indices = np.where(playback.find_inactive_nodes(step), np.uint16(1), np.uint16(len(muted_entries)))
        is_affected = added_risk >= _ADDED_RISK_SCALE.rising
        style_indices[exposed[is_affected]] = len(muted_entries) + _ADDED_RISK_SCALE.to_shade_indices(
            added_risk[is_affected]
        )
        style_indices[self.project.non_customers] = 0
        style_indices[playback.churn_steps < step] = 2
        style_indices[playback.churn_steps == step] = len(muted_entries) + len(shades)
        palette = (*(entry.style for entry in muted_entries), *shades, churn_entry.style)
        entries = [churn_entry, *_ADDED_RISK_SCALE.build_legend_entries(shades), *muted_entries[::-1]]
        churners = np.flatnonzero(playback.churn_steps == step)
        markers = NodeMarkers(style_indices, tuple(filter(None, palette)), entries, "Risk that recent churners add")
        return replace(markers, priority_nodes=churners) if len(churners) <= MAX_PRIORITY_NODES else markers

    def _format_step_time(self) -> str:
        return get_timeline(self.analysis).format_time(self.playback.get_start_time(self.current_round))

    def format_calculation(self) -> str:
        """Compare the churn rates of exposed and unexposed customers in the current step."""
        churn_steps = self.playback.churn_steps
        is_at_risk = copy_with_values(churn_steps >= self.current_round, self.project.non_customers, False)
        exposed = self._predict_added_risk()[0]
        exposed = exposed[is_at_risk[exposed]]
        exposed_churned = np.count_nonzero(churn_steps[exposed] == self.current_round)
        unexposed_count = int(is_at_risk.sum()) - len(exposed)
        unexposed_churned = np.count_nonzero(is_at_risk & (churn_steps == self.current_round)) - exposed_churned
        return (
            f"Of {format_count(len(exposed), 'member')} with a neighbour who had just churned, {exposed_churned:,} "
            f"churned now ({exposed_churned / max(len(exposed), 1):.1%}). Of the other {unexposed_count:,}, "
            f"{unexposed_churned:,} did ({unexposed_churned / max(unexposed_count, 1):.1%})."
        )

    def build_caption(self) -> Caption:
        timeline, playback = get_timeline(self.analysis), self.playback
        parameters = f"β = {resolve_setting(self.analysis, 'beta'):.3g} · churn by {timeline.time_source.value}"
        if playback.edge_masks is not None:
            days = playback.activity_window * playback.step_duration / SECONDS_PER_DAY
            parameters += f" · ties fade, and members are inactive, after {days:.3g} days without a call"
        return Caption(
            self._format_step_time(),
            parameters,
            _FORMULA,
            f"L(i) neighbours who churned in the {timeline.horizon_text} before · w tie strength",
            hint="Drag the timeline, or press Space to play it",
        )
