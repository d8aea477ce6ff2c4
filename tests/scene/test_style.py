"""Colour scales and legends."""

import numpy as np
import pytest

from desktop_app.scene.encoding.legend import describe_composition, truncate_categories
from desktop_app.scene.frame.frame import NodeMarkers
from desktop_app.scene.style.markers import (
    RISK_SCALE,
    BandScale,
    LegendEntry,
    MarkerStyle,
    build_band_palette,
    choose_risk_scale,
)
from desktop_app.scene.style.theme import DARK, LIGHT, blend_colours, parse_rgb


def test_blend_is_linear_in_rgb():
    assert blend_colours("#000000", "#c86428", 0.25) == "#32190a"


@pytest.mark.parametrize(
    ("risk", "expected"),
    [(-1, "lower"), (0.1499, "lower"), (0.15, "rising"), (0.3499, "rising"), (0.35, "elevated"), (2, "elevated")],
)
def test_band_includes_its_lower_threshold(risk, expected):
    assert RISK_SCALE.get_band_name(risk) == expected


def test_risk_scale_follows_a_low_base_rate():
    assert choose_risk_scale(0.02) == BandScale(0.03, 0.06, 0.24, "%")
    assert choose_risk_scale(0.2) == choose_risk_scale(None) == RISK_SCALE


@pytest.mark.parametrize(("theme", "sign"), [(LIGHT, -1), (DARK, 1)])
def test_ramp_luma_is_monotonic(theme, sign):
    luma = [np.dot(parse_rgb(theme.sample_ramp(fraction)), (0.3, 0.59, 0.11)) for fraction in np.linspace(0, 1, 9)]
    assert (sign * np.diff(luma) > 0).all()


def test_legend_entries_partition_the_nodes_by_band():
    palette = build_band_palette(LIGHT)
    entries = RISK_SCALE.build_legend_entries(palette)
    markers = NodeMarkers(RISK_SCALE.to_shade_indices(np.array([0.9, 0.0, 0.2, 0.1])), palette, entries, "")
    assert {entry.text: markers.find_entry_nodes(entry).tolist() for entry in entries} == {
        "lower, under 15%": [1, 3],
        "rising, 15–35%": [2],
        "elevated, from 35%": [0],
    }
    assert describe_composition(markers, np.arange(4)).splitlines()[:2] == ["4 members", "50% lower, under 15%"]


def test_truncated_legend_merges_the_excess_entries():
    palette = tuple(MarkerStyle(f"#0000{index:02x}", "#000000") for index in range(11))
    entries = [LegendEntry(style.fill, style, category_count=1) for style in palette]
    *listed, merged = truncate_categories(entries, 8, palette[0])
    assert listed == entries[:7]
    assert (merged.text, merged.find_style_indices(palette)) == ("and 4 more", [7, 8, 9, 10])
    assert truncate_categories(entries[:8], 8, palette[0]) == entries[:8]
