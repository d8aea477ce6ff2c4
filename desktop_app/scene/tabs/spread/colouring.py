"""The colourings of a propagation, and the markers of the signal and of its arrival round."""

from enum import StrEnum
from functools import cache
from itertools import pairwise

import numpy as np

from desktop_app.model.spread.signal import FIRST_SCALE_LEVEL, LEVELS_PER_DECADE, NOT_REACHED, SignalTrace
from desktop_app.project.inspection.formatting import format_percent
from desktop_app.scene.frame.frame import NodeMarkers
from desktop_app.scene.style.markers import LegendEntry, MarkerStyle, build_change_palette
from desktop_app.scene.style.theme import Theme, blend_colours

# The luminance contrast with the canvas increases along each ramp, from that of a node without signal.
_RAMP_STOPS = {
    "light": ("#f9d67c", "#f7b04a", "#ee7a3c", "#d2403c", "#9a1238"),
    "dark": ("#74406c", "#b8435c", "#ea6c42", "#f9a93c", "#ffe046"),
}
# The markers of a dense picture are under a pixel wide, so those with a signal are enlarged more.
_MIN_NODES_FOR_DENSE_PICTURE = 20_000
_EXTRA_RADIUS, _DENSE_EXTRA_RADIUS = 0.8, 2.0
_MAX_ARRIVAL_CLASSES = 6


class SpreadColouring(StrEnum):
    """The attributes that the presenters of a propagation draw on their own, fixed scales."""

    SIGNAL = "signal"
    ARRIVAL = "arrival"
    RISK = "risk"
    ADDED = "added"

    @property
    def is_signal(self) -> bool:
        """Whether the colours derive from the signal, and so do not depend on the baseline."""
        return self in (SpreadColouring.SIGNAL, SpreadColouring.ARRIVAL)


def _choose_extra_radius(trace: SignalTrace) -> float:
    return _DENSE_EXTRA_RADIUS if trace.run.scenario.network.size >= _MIN_NODES_FOR_DENSE_PICTURE else _EXTRA_RADIUS


@cache
def _build_palette(theme: Theme, shade_count: int, max_extra_radius: float) -> tuple[MarkerStyle, ...]:
    """Return the neutral style, followed by `shade_count` styles of increasing intensity."""
    stops = _RAMP_STOPS[theme.name]
    styles = []
    for fraction in np.linspace(1, 0, shade_count)[::-1].tolist():
        position = fraction * (len(stops) - 1)
        index = min(int(position), len(stops) - 2)
        fill = blend_colours(stops[index], stops[index + 1], position - index)
        outline = blend_colours(fill, theme.text, 0.16)
        styles.append(MarkerStyle(fill, outline, extra_radius=max_extra_radius * (1 + fraction) / 2))
    return build_change_palette(theme)[0], *styles


def _format_label_value(signal: float, minimum: float) -> str:
    """Format `signal` briefly as a percentage; a positive value under `minimum` as an upper bound."""
    if 0 < signal < minimum:
        return f"<{100 * minimum:g}%"
    return f"{100 * signal:.1g}%" if signal < 0.001 else format_percent(signal)


def build_signal_markers(trace: SignalTrace, round_index: int, theme: Theme, selected_node: int | None) -> NodeMarkers:
    """Return markers for the signal at `round_index`, with one legend entry for each decade.

    A node that the signal never reaches has no value text, unless it is `selected_node`.
    """
    decade_count = trace.decade_count
    palette = _build_palette(theme, 1 + decade_count * LEVELS_PER_DECADE, _choose_extra_radius(trace))
    bounds = [f"{100 * 10.0 ** (decade - decade_count):g}" for decade in range(decade_count + 1)]
    entries = [
        LegendEntry(f"under {bounds[0]}%", palette[0], is_always_listed=True),
        LegendEntry(f"neighbour, under {bounds[0]}%", palette[1]),
    ]
    for decade, (lower, upper) in enumerate(pairwise(bounds)):
        shades = palette[FIRST_SCALE_LEVEL + decade * LEVELS_PER_DECADE :][:LEVELS_PER_DECADE]
        swatch = shades[LEVELS_PER_DECADE // 2]
        entries.append(LegendEntry(f"{lower}–{upper}%", swatch, covered_styles=shades, is_always_listed=True))
    signal = trace.run.history[round_index]

    def format_value(node: int) -> str:
        is_omitted = trace.arrival_rounds[node] == NOT_REACHED and node != selected_node
        return "" if is_omitted else _format_label_value(signal[node], 10.0**-decade_count)

    return NodeMarkers(
        trace.levels[round_index].astype(np.uint16),
        palette,
        entries[::-1],
        "Signal (log scale)",
        signal,
        format_value=format_value,
        selected_value_name="signal" if selected_node is not None and trace.can_receive(selected_node) else "",
    )


def build_arrival_markers(trace: SignalTrace, round_index: int, theme: Theme) -> NodeMarkers:
    """Return markers for the nodes reached by `round_index`. An earlier arrival is more intense.

    Rounds from _MAX_ARRIVAL_CLASSES onwards share a class if there are more than that.
    """
    round_count = trace.run.scenario.round_count
    class_count = min(max(round_count, 1), _MAX_ARRIVAL_CLASSES)
    palette = _build_palette(theme, class_count, _choose_extra_radius(trace))
    names = [f"round {arrival}" for arrival in range(1, class_count + 1)]
    if round_count > class_count:
        names[-1] += " or later"
    entries = [
        LegendEntry(name, style, is_always_listed=True)
        for name, style in zip([*names, "not reached"], palette[::-1], strict=True)
    ]
    # The extra last element, which stays 0, is the one that NOT_REACHED indexes.
    style_by_round = np.zeros(round_count + 2, np.uint16)
    style_by_round[: round_index + 1] = class_count + 1 - np.arange(round_index + 1).clip(1, class_count)
    arrival_rounds = trace.arrival_rounds
    return NodeMarkers(
        style_by_round.take(arrival_rounds),
        palette,
        entries,
        "Arrival round",
        trace.run.history[round_index],
        format_value=lambda node: f"t={arrival_rounds[node]}" if 0 <= arrival_rounds[node] <= round_index else "–",
    )
