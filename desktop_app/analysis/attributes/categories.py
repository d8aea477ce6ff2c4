"""Converts an attribute's values to named categories, for a legend or a table of segments."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.colour_names import name_colours
from desktop_app.analysis.attributes.registry import AttributeValues
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_community_names
from desktop_app.model.core.arrays import IndexArray, freeze_array
from desktop_app.project.view import ColourScale

NO_CATEGORY = -1
_MAX_UNBINNED_VALUES = 7
_QUANTILES = (0.2, 0.4, 0.6, 0.8, 0.95)
_MAX_CATEGORY_CODES = 1_000
_CODE_COLUMN_PATTERN = re.compile(
    r"(^|[\W_])(class|category|cluster|code|community|country|department|dept|group|id|kind|label|partition|region"
    r"|segment|target|team|type|village|zone)$"
)
_HEX_COLOUR_PATTERN = r"^#[0-9a-fA-F]{6}$"


@dataclass(frozen=True, eq=False)
class Categories:
    """A category code for each node. Codes index `names`, or are NO_CATEGORY, named `missing_name`.

    Numeric bins are in ascending order; other categories are in descending order of frequency.
    If the values are hex colours, `colours` has them and `names` describes them in words.
    """

    codes: IndexArray
    names: pl.Series
    is_ordered: bool = False
    missing_name: str = "no value"
    colours: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        freeze_array(self.codes)


def get_category_names(analysis: Analysis, values: AttributeValues, show_names: bool = True) -> pl.Series | None:
    """Return the `names` for `build_categories`: community names for "group", and otherwise None."""
    return get_community_names(analysis, show_names) if values.name == "group" else None


def can_hold_codes(values: AttributeValues) -> bool:
    """Return whether `values` is a node column of whole numbers, few enough to be category codes."""
    if values.attribute.source_column is None or not values.attribute.is_numeric:
        return False
    distinct_values = values.column.drop_nulls().unique()
    return len(distinct_values) <= _MAX_CATEGORY_CODES and bool((distinct_values.cast(float) % 1 == 0).all())


def is_categorical(values: AttributeValues, scale: str = ColourScale.AUTO) -> bool:
    """Return whether `values` are unordered. Under `auto`, whole numbers are if the column's name implies codes."""
    if not values.attribute.is_numeric:
        return True
    is_named_as_codes = bool(_CODE_COLUMN_PATTERN.search((values.attribute.source_column or "").casefold()))
    is_requested = is_named_as_codes if scale == ColourScale.AUTO else scale == ColourScale.CATEGORIES
    return is_requested and can_hold_codes(values)


def build_categories(values: AttributeValues, names: pl.Series | None, scale: str = ColourScale.AUTO) -> Categories:
    """Bin `values` unless `is_categorical`; otherwise make one category of each distinct value or community."""
    column = values.column
    if not is_categorical(values, scale):
        return _build_quantile_bins(column, values.attribute.format_legend_value)
    if values.name in ("group", "circle"):
        return _build_community_categories(column.to_numpy() - 1, names)
    text = column.cast(pl.String).alias("text")
    if column.dtype.is_float():
        text = text.str.strip_suffix(".0")
    names = text.drop_nulls().value_counts().sort("count", "text", descending=[True, False])["text"]
    codes = text.replace_strict(names, np.arange(len(names)), default=NO_CATEGORY, return_dtype=pl.Int32)
    colours: tuple[str, ...] = ()
    if len(names) and names.str.contains(_HEX_COLOUR_PATTERN).all():
        colours = tuple(names.str.to_lowercase())
        names = pl.Series(name_colours(colours))
    return Categories(codes.fill_null(NO_CATEGORY).to_numpy(), names, colours=colours)


def _build_community_categories(codes: IndexArray, names: pl.Series | None) -> Categories:
    """Make a category of each community with more than one node. `codes` are in descending size order."""
    count = int((np.bincount(codes) > 1).sum())
    if names is None:
        names = pl.int_range(1, count + 1, eager=True).cast(pl.String)
    return Categories(np.where(codes < count, codes, NO_CATEGORY), names[:count], missing_name="in no community")


def _build_quantile_bins(column: pl.Series, format_value: Callable[[float], str]) -> Categories:
    """Bin `column` into quintiles, with a separate bin for the top 5%.

    A column with at most _MAX_UNBINNED_VALUES distinct values gets one bin for each.
    """
    values = column.cast(float).to_numpy()
    is_known = np.isfinite(values)
    sorted_values = np.sort(values[is_known])
    lower_bounds = np.unique(sorted_values)
    if len(lower_bounds) > _MAX_UNBINNED_VALUES:
        # Each bin ends at a quantile, so that a very frequent value gets its own bin.
        quantiles = sorted_values[(np.array(_QUANTILES) * (len(sorted_values) - 1)).astype(int)]
        start_indices = np.unique([0, *np.searchsorted(lower_bounds, quantiles, "right")])
        lower_bounds = lower_bounds[start_indices[start_indices < len(lower_bounds)]]
    upper_bounds = [*sorted_values[np.searchsorted(sorted_values, lower_bounds[1:]) - 1], *sorted_values[-1:]]
    names = [
        " to ".join(dict.fromkeys(map(format_value, bounds))) for bounds in zip(lower_bounds, upper_bounds, strict=True)
    ]
    codes = np.where(is_known, np.searchsorted(lower_bounds, values, "right") - 1, NO_CATEGORY)
    return Categories(codes.astype(np.int32), pl.Series(names, dtype=pl.String), is_ordered=True)
