"""Encode any node attribute as marker colours, edge tints or marker sizes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.categories import NO_CATEGORY, Categories, build_categories
from desktop_app.analysis.attributes.registry import AttributeValues
from desktop_app.model.core.arrays import IndexArray, freeze_array
from desktop_app.model.graph.customers import build_customer_mask
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN
from desktop_app.model.labels import Labels
from desktop_app.model.layout.node_sizes import MIN_NODE_SIZE, compute_node_sizes
from desktop_app.project.view import ColourScale
from desktop_app.scene.encoding.class_markers import build_class_markers, name_classes
from desktop_app.scene.encoding.legend import MAX_LISTED_CATEGORIES, MAX_SHORT_LEGEND_CATEGORIES
from desktop_app.scene.frame.appearance import EdgeTints, NodeSizing
from desktop_app.scene.frame.frame import NamedCategories, NodeMarkers
from desktop_app.scene.style.markers import LegendEntry, MarkerShape, MarkerStyle
from desktop_app.scene.style.theme import Theme, blend_colours, rank_classes

_MAX_CATEGORICAL_COLOURS = 60
_MAX_LITERAL_COLOURS = 250
_MAX_CODE_PREFIX_LENGTH = 12
_COMPRESSION_EXPONENT = 0.25
# Compression enlarges the smallest markers to at most this size, so that they do not overlap.
_MIN_COMPRESSED_SIZE = 0.7
# Below this churn prior, the non-churn class is paler, to emphasise the churners.
_MINORITY_CHURN_THRESHOLD = 0.4


@dataclass(frozen=True, eq=False)
class Colouring:
    """Markers for an attribute, and edge tints if its categories are unordered."""

    markers: NodeMarkers
    tints: EdgeTints | None


def build_colouring(
    values: AttributeValues,
    category_names: pl.Series | None,
    labels: Labels,
    theme: Theme,
    scale: str = ColourScale.AUTO,
) -> Colouring:
    """Return the colouring for the attribute `values`; the label attribute uses the class colours.

    `category_names`, if any, are the display names of the attribute's categories. `scale` is
    a ColourScale.
    """
    if values.name == "label" and labels.fixed_probabilities is not None:
        return Colouring(build_class_markers(labels, theme), None)
    named_categories = None
    if values.name == "label":
        named_categories = name_classes(labels, theme)
        categories = Categories(labels.codes, pl.Series(named_categories.names), missing_name="unknown")
        colours = theme.assign_class_colours(labels)
        if (
            labels.churn_class is not None
            and labels.class_priors[labels.churn_class] < _MINORITY_CHURN_THRESHOLD
            and len(colours) == 2
        ):
            colours[1 - labels.churn_class] = blend_colours(theme.canvas, colours[1 - labels.churn_class], 0.45)
    else:
        categories = _prefix_codes(build_categories(values, category_names, scale), values.attribute.title)
        colours = _choose_colours(categories, theme)
        if not categories.is_ordered and not categories.colours:
            named_categories = _name_largest_categories(categories, colours)
    churn_flags = [values.name == "label" and code == labels.churn_class for code in range(len(colours))]
    styles = [
        MarkerStyle(
            colour, blend_colours(colour, theme.text, 0.12), MarkerShape.SQUARE if is_churn else MarkerShape.DISC
        )
        for colour, is_churn in zip(colours, churn_flags, strict=True)
    ]
    missing_style = MarkerStyle.from_fill(blend_colours(theme.canvas, theme.edge, 0.4), theme)
    order = rank_classes(labels) if values.name == "label" else list(range(len(styles)))
    entries = _build_entries(categories, styles, order)
    style_indices = _to_style_indices(categories.codes, len(colours))
    title = "Colour in the file" if values.name == DRAWN_COLOUR_COLUMN else values.attribute.title
    entries.append(LegendEntry(categories.missing_name, missing_style))
    markers = NodeMarkers(style_indices, (missing_style, *styles), entries, title, categories=named_categories)
    return Colouring(markers, None if categories.is_ordered else EdgeTints(style_indices, tuple(colours)))


def _name_largest_categories(categories: Categories, colours: list[str]) -> NamedCategories:
    """Return the categories of the full legend, or only those of the short one if most nodes are in neither."""
    codes = categories.codes
    is_fragmented = 2 * np.count_nonzero(codes >= MAX_LISTED_CATEGORIES) > np.count_nonzero(codes != NO_CATEGORY)
    names = categories.names.head(MAX_SHORT_LEGEND_CATEGORIES - 1 if is_fragmented else MAX_LISTED_CATEGORIES)
    return NamedCategories(codes, tuple(names), tuple(colours))


def _prefix_codes(categories: Categories, title: str) -> Categories:
    """Name integer codes after their attribute, as in “village 3”, since a bare number reads as a count."""
    if categories.is_ordered or not categories.names.str.contains(r"^-?\d+$").all():
        return categories
    prefix = title if len(title) <= _MAX_CODE_PREFIX_LENGTH else "code"
    return replace(categories, names=f"{prefix} " + categories.names)


def _build_entries(categories: Categories, styles: list[MarkerStyle], order: list[int]) -> list[LegendEntry]:
    """Return an entry for each code in `order`. If categories share styles, one entry has all the unlisted ones."""
    entries = [
        LegendEntry(categories.names[code], styles[code], category_count=int(not categories.is_ordered))
        for code in order
    ]
    if len(categories.names) == len(styles):
        return entries
    shared_styles = tuple(styles[MAX_LISTED_CATEGORIES:])
    unlisted_count = len(categories.names) - MAX_LISTED_CATEGORIES
    unlisted_entry = LegendEntry("others", covered_styles=shared_styles, category_count=unlisted_count)
    return [*entries[:MAX_LISTED_CATEGORIES], unlisted_entry]


def _choose_colours(categories: Categories, theme: Theme) -> list[str]:
    """Return a ramp for ordered `categories`, their own colours if they have them, or else hues."""
    category_count = len(categories.names)
    if categories.is_ordered:
        return [theme.sample_ramp(code / max(category_count - 1, 1)) for code in range(category_count)]
    if categories.colours:
        return list(categories.colours[:_MAX_LITERAL_COLOURS])
    return [theme.get_series_colour(code) for code in range(min(category_count, _MAX_CATEGORICAL_COLOURS))]


def _to_style_indices(codes: IndexArray, colour_count: int) -> IndexArray:
    """Convert category `codes` to style indices, with 0 for a missing value.

    Codes beyond `colour_count` wrap around, but skip the colours that the legend lists.
    """
    shared_count = max(colour_count - MAX_LISTED_CATEGORIES, 1)
    wrapped_codes = MAX_LISTED_CATEGORIES + (codes.astype(np.int32) - MAX_LISTED_CATEGORIES) % shared_count
    return freeze_array((np.where(codes < colour_count, codes, wrapped_codes) - NO_CATEGORY).astype(np.uint16))


def compress_sizing(sizing: NodeSizing, seed_nodes: IndexArray) -> NodeSizing:
    """Return `sizing` with a narrower range, except at `seed_nodes`, so that a hub's area does not read as signal."""
    sizes = sizing.sizes**_COMPRESSION_EXPONENT
    sizes[seed_nodes] = np.maximum(sizes[seed_nodes], sizing.sizes[seed_nodes])
    return replace(sizing, sizes=freeze_array(np.minimum(sizes, np.maximum(sizing.sizes, _MIN_COMPRESSED_SIZE))))


def build_sizing(values: AttributeValues, non_customers: IndexArray) -> NodeSizing:
    """Return node sizes for the numeric attribute `values`; non-finite values count as 0.

    The scale is fitted to the nodes other than `non_customers`, which get the minimum size.
    """
    magnitudes = values.column.cast(float).to_numpy()
    is_customer = build_customer_mask(len(magnitudes), non_customers)
    magnitudes = np.where(np.isfinite(magnitudes), magnitudes, 0)[is_customer]
    attribute = values.attribute
    title = attribute.title.lower() if attribute.title[1:].islower() else attribute.title
    legend_text = f"{title}, up to {attribute.format_legend_value(magnitudes.max(initial=0))}"
    if values.name == DRAWN_SIZE_COLUMN:
        # The values are radii, and `compute_node_sizes` expects areas.
        magnitudes, legend_text = magnitudes**2, "size in the file"
    sizes = np.full(len(is_customer), MIN_NODE_SIZE, np.float32)
    sizes[is_customer] = compute_node_sizes(magnitudes)
    return NodeSizing(freeze_array(sizes), legend_text)
