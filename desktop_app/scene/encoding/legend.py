"""Select the legend entries for what a picture draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from desktop_app.analysis.query_cache import IdentityKey
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.text import format_count
from desktop_app.project.inspection.formatting import format_percent
from desktop_app.scene.frame.frame import Frame, NodeMarkers
from desktop_app.scene.style.markers import LegendEntry, MarkerShape, MarkerStyle
from desktop_app.scene.viewport.projection import Projection

MAX_LISTED_CATEGORIES = 24
MAX_SHORT_LEGEND_CATEGORIES = 8


def collect_marker_entries(frames: Sequence[Frame], only_visible: bool = True) -> list[LegendEntry]:
    """Return the distinct marker entries of `frames`, in each frame's own order, with the categories truncated.

    In a single picture, categories have node counts. Unless `only_visible`, those are upper bounds.
    """
    frame = frames[-1]
    visible_entries = {entry for panel in frames for entry in panel.visible_legend_entries}
    all_entries = dict.fromkeys(entry for panel in frames for entry in panel.markers.legend_entries)
    entries = truncate_categories(
        [entry for entry in all_entries if entry in visible_entries or not only_visible],
        MAX_LISTED_CATEGORIES + 1 if frame.has_full_legend else MAX_SHORT_LEGEND_CATEGORIES,
        MarkerStyle(frame.theme.canvas, frame.theme.edge),
    )
    if len(frames) > 1:
        return entries
    node_count = frame.subgraph.network.size
    return [
        replace(entry, node_count=frame.count_visible_nodes(entry) if only_visible else node_count)
        if entry.category_count
        else entry
        for entry in entries
    ]


def truncate_categories(entries: list[LegendEntry], max_count: int, swatch: MarkerStyle) -> list[LegendEntry]:
    """Limit the category entries in `entries` to `max_count`, merging the excess into one drawn as `swatch`."""
    category_entries = [entry for entry in entries if entry.category_count]
    if len(category_entries) <= max_count and all(entry.category_count == 1 for entry in category_entries):
        return entries
    first_excess, *other_excess = excess = category_entries[min(max_count, len(category_entries)) - 1 :]
    category_count = sum(entry.category_count for entry in excess)
    styles = tuple(style for entry in excess for style in entry.covered_styles or [entry.style] if style)
    merged = LegendEntry(
        f"and {category_count:,} more",
        swatch,
        covered_styles=styles,
        category_count=category_count,
        is_link=max_count <= MAX_LISTED_CATEGORIES,
    )
    return [merged if entry is first_excess else entry for entry in entries if entry not in other_excess]


def _build_mode_entries(frame: Frame) -> list[LegendEntry]:
    """Return an entry for the shape of each mode of a two-mode network."""
    if frame.modes is None:
        return []
    modes = frame.subgraph.select_visible_values(frame.modes)
    return [
        LegendEntry(text, MarkerStyle(frame.theme.canvas, frame.theme.muted, shape), node_count=int(mask.sum()))
        for text, shape, mask in (
            ("first mode", MarkerShape.DISC, ~modes),
            ("second mode", MarkerShape.TRIANGLE, modes),
        )
    ]


def collect_legend_entries(frames: Sequence[Frame], projection: Projection | None = None) -> list[LegendEntry]:
    """Return the entries for markers, modes, sizes, edges and routes.

    Without `projection`, return every entry that `frames` could need in any round.
    """
    frame = frames[-1]
    theme = frame.theme
    subgraph = frame.subgraph
    is_map = projection is not None and projection.is_map
    entries = collect_marker_entries(frames, only_visible=projection is not None)
    entries += [] if is_map else _build_mode_entries(frame)
    size_swatch = MarkerStyle(theme.canvas, theme.muted, MarkerShape.SIZE_SWATCH)
    if is_map:
        entries.append(LegendEntry("area: members", size_swatch))
        if frame.appearance.community_map and len(bundles := frame.appearance.community_map.bundles):
            entries.append(LegendEntry(f"up to {bundles[0, 2]:,} ties", colour=theme.line, width=5))
    elif frame.appearance.sizing is not None:
        entries.append(LegendEntry(frame.appearance.sizing.legend_text, size_swatch))
    if not is_map and (projection is None or projection.edges.has_edges):
        # Rasterised edges all have the same width.
        has_widths = projection is None or projection.edges.image is None
        weights = subgraph.weight_range if has_widths else ()
        entries += [
            LegendEntry(f"tie of strength {weight:.2g}", weight=weight, colour=theme.edge) for weight in weights
        ]
        if not subgraph.network.edges.is_symmetric:
            entries.append(
                LegendEntry("direction of a tie", MarkerStyle(theme.muted, theme.muted, MarkerShape.ARROW_SWATCH))
            )
        if subgraph.cut_edge_mask is not None:
            entries.append(LegendEntry("tie cut by the split", weight=0.4, colour=theme.bands[2][0], dash=1))
    if any(len(panel.markers.always_labelled if projection is None else panel.markers.route) > 1 for panel in frames):
        entries.append(LegendEntry("strongest route", weight=0.6, colour=theme.accent))
    return entries


def describe_omissions(frame: Frame, projection: Projection) -> str:
    """Return a note on everything that is not drawn, including the reached nodes outside the viewport."""
    if (region := frame.markers.region) is None:
        return projection.omissions
    offscreen_count = projection.get_or_compute(
        IdentityKey(region.nodes), lambda: region.count_offscreen_nodes(projection.subgraph, projection.camera)
    )
    note = f"{format_count(offscreen_count, 'reached member')} out of view" if offscreen_count else ""
    return " · ".join(filter(None, [note, projection.omissions]))


def describe_composition(markers: NodeMarkers, nodes: IndexArray) -> str:
    """Return the number of `nodes` and, one per line, the percentage under each legend entry."""
    counts = np.bincount(markers.style_indices[nodes], minlength=len(markers.palette))
    fractions = [
        (counts[entry.find_style_indices(markers.palette)].sum() / len(nodes), entry)
        for entry in truncate_categories(markers.legend_entries, MAX_LISTED_CATEGORIES + 1, markers.palette[0])
    ]
    lines = [f"{format_percent(fraction)} {entry.text}" for fraction, entry in fractions if 0 < fraction < 1]
    return "\n".join([format_count(len(nodes), "member"), *lines])
