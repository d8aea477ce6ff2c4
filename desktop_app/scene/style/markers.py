"""Marker styles and legend entries for risks and class labels.

A palette is a tuple of MarkerStyle, and each node has an index into it.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, cached_property

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.labels import Labels
from desktop_app.scene.style.theme import Theme, blend_colours, rank_classes

BAND_NAMES = ("lower", "rising", "elevated")
_SHADES_PER_BAND = 12
_LOOKUP_STEPS = 10_000
_CONFIDENCE_LEVELS = 8
_SOFT_LABEL_LEVELS = 10


class MarkerShape(Enum):
    """The outline of a marker. SIZE_SWATCH and ARROW_SWATCH are the legend's symbols for size and direction."""

    DISC = auto()
    SQUARE = auto()
    HOLLOW = auto()
    RINGED = auto()
    DIAMOND = auto()
    CROSSED = auto()
    TRIANGLE = auto()
    SIZE_SWATCH = auto()
    ARROW_SWATCH = auto()


@dataclass(frozen=True)
class MarkerStyle:
    """A marker's colours and shape. A tiny marker's radius grows by up to `extra_radius` pixels."""

    fill: str
    outline: str
    shape: MarkerShape = MarkerShape.DISC
    extra_radius: float = 0.0

    @classmethod
    def from_fill(cls, fill: str, theme: Theme, shape: MarkerShape = MarkerShape.DISC) -> MarkerStyle:
        """Return a style whose outline is `fill` blended towards the theme's text colour."""
        return cls(fill, blend_colours(fill, theme.text, 0.24), shape)


@dataclass(frozen=True)
class LegendEntry:
    """One legend entry: a marker in `style`, or else a line for an edge of `weight` or `width`.

    It represents the nodes that have any of `covered_styles`, or `style` if that is empty. An entry
    for categories has their number in `category_count`, and a legend shows its `node_count`. An
    entry that `is_link` expands or collapses the list of categories. One that
    `is_always_listed` stays in the legend when it represents no visible node.
    """

    text: str
    style: MarkerStyle | None = None
    weight: float = 0.0
    colour: str = ""
    dash: int = 0
    width: float = 0.0
    covered_styles: tuple[MarkerStyle, ...] = ()
    category_count: int = 0
    node_count: int | None = None
    is_link: bool = False
    is_always_listed: bool = False

    def find_style_indices(self, palette: tuple[MarkerStyle, ...]) -> list[int]:
        """Return the indices in `palette` of the styles that this entry represents."""
        styles = set(self.covered_styles or [self.style])
        return [index for index, style in enumerate(palette) if style in styles]


@dataclass(frozen=True)
class BandScale:
    """A colour scale of three bands that start at 0, `rising` and `elevated`.

    Each band is shaded from pale to saturated, and the last ends at `maximum`. Thresholds are
    fractions; the legend multiplies them by 100 and appends `unit`.
    """

    rising: float
    elevated: float
    maximum: float
    unit: str

    @cached_property
    def _shade_lookup(self) -> IndexArray:
        """The shade index of each of `_LOOKUP_STEPS + 1` evenly spaced values from 0 to 1."""
        thresholds = (0, self.rising, self.elevated, self.maximum)
        values = np.arange(_LOOKUP_STEPS + 1) / _LOOKUP_STEPS
        shades = np.interp(values, thresholds, np.arange(4) * _SHADES_PER_BAND)
        return np.minimum(shades + 1e-9, 3 * _SHADES_PER_BAND - 1).astype(np.uint16)

    def to_shade_indices(self, values: FloatArray) -> IndexArray:
        """Return the shade index of each of `values`, which are clipped to [0, 1]."""
        lookup_indices = (values * (_LOOKUP_STEPS * (1 + 1e-12))).astype(np.int32)
        return self._shade_lookup.take(lookup_indices, mode="clip")

    def get_band_name(self, value: float) -> str:
        return BAND_NAMES[int(self.to_shade_indices(np.array([value]))[0]) // _SHADES_PER_BAND]

    def build_legend_entries(self, styles: tuple[MarkerStyle, ...]) -> list[LegendEntry]:
        """Return one entry per band. `styles` has every shade, possibly repeated in another shape."""
        low = f"{100 * self.rising:g}"
        high = f"{100 * self.elevated:g}"
        unit = self.unit
        range_texts = (f"under {low}{unit}", f"{low}–{high}{unit}", f"from {high}{unit}")
        entries = []
        for band, (name, range_text) in enumerate(zip(BAND_NAMES, range_texts, strict=True)):
            shades = tuple(style for index, style in enumerate(styles) if index // _SHADES_PER_BAND % 3 == band)
            entries.append(LegendEntry(f"{name}, {range_text}", shades[_SHADES_PER_BAND // 2], covered_styles=shades))
        return entries


RISK_SCALE = BandScale(0.15, 0.35, 1.0, "%")
CHANGE_SCALE = BandScale(0.001, 0.01, 0.25, " pt")


def choose_risk_scale(base_rate: float | None) -> BandScale:
    """Return RISK_SCALE, or for a `base_rate` under 10% bands that start at 1.5 and 3 times it."""
    if not base_rate or base_rate >= RISK_SCALE.rising / 1.5:
        return RISK_SCALE
    rising, elevated = (float(f"{multiplier * base_rate:.2g}") for multiplier in (1.5, 3))
    return BandScale(rising, elevated, min(4 * elevated, 1), "%")


@cache
def build_band_palette(theme: Theme) -> tuple[MarkerStyle, ...]:
    """Return one style per shade index of a BandScale."""
    return tuple(
        replace(MarkerStyle.from_fill(fill, theme), extra_radius=0.5 * band)
        if band
        else MarkerStyle(fill, blend_colours(fill, theme.get_series_colour(0), 0.7))
        for band, (first_colour, last_colour) in enumerate(theme.bands)
        for fill in (
            blend_colours(first_colour, last_colour, shade / (_SHADES_PER_BAND - 1))
            for shade in range(_SHADES_PER_BAND)
        )
    )


@cache
def build_change_palette(theme: Theme) -> tuple[MarkerStyle, ...]:
    """Return the band palette with its lowest band, of negligible changes, in a neutral colour."""
    neutral_colour = blend_colours(theme.canvas, theme.edge, 0.26 if theme.name == "light" else 0.4)
    neutral_band = (MarkerStyle(neutral_colour, neutral_colour),) * _SHADES_PER_BAND
    return neutral_band + build_band_palette(theme)[_SHADES_PER_BAND:]


def build_muted_style(theme: Theme, shape: MarkerShape) -> MarkerStyle:
    return MarkerStyle.from_fill(blend_colours(theme.canvas, theme.edge, 0.35), theme, shape)


class LabelPalette:
    """The palette for class labels, and lookups of style indices in it.

    Its order is: unknown, undecided, inferred by rising confidence, known, misclassified, and soft
    labels (churn probabilities that the user specified).
    """

    undecided_index = 1

    def __init__(self, labels: Labels, theme: Theme) -> None:
        colours = theme.assign_class_colours(labels)
        self._class_count = len(labels.classes)
        self._class_names = [labels.describe_class(code) for code in range(self._class_count)]
        self._class_order = rank_classes(labels)
        self._theme = theme
        self._inferred_styles = tuple(
            MarkerStyle(blend_colours(theme.canvas, colour, 0.16 + 0.7 * level / (_CONFIDENCE_LEVELS - 1)), colour)
            for level in range(_CONFIDENCE_LEVELS)
            for colour in colours
        )
        self._known_styles = tuple(MarkerStyle.from_fill(colour, theme, MarkerShape.SQUARE) for colour in colours)
        self._misclassified_styles = tuple(
            MarkerStyle(blend_colours(theme.canvas, colour, 0.4), theme.text, MarkerShape.CROSSED) for colour in colours
        )
        self._soft_label_styles: tuple[MarkerStyle, ...] = ()
        if labels.fixed_probabilities is not None and labels.churn_class is not None:
            end_colours = colours[1 - labels.churn_class], colours[labels.churn_class]
            self._soft_label_styles = tuple(
                MarkerStyle.from_fill(
                    sample_diverging_ramp(*end_colours, theme, (level_index + 0.5) / _SOFT_LABEL_LEVELS),
                    theme,
                    MarkerShape.SQUARE,
                )
                for level_index in range(_SOFT_LABEL_LEVELS)
            )
        unlabelled_styles = (
            MarkerStyle(theme.canvas, theme.edge, MarkerShape.HOLLOW),
            MarkerStyle(theme.line, theme.muted),
        )
        self.palette = (
            *unlabelled_styles,
            *self._inferred_styles,
            *self._known_styles,
            *self._misclassified_styles,
            *self._soft_label_styles,
        )

    def get_inferred_indices(self, codes: IndexArray, confidence: FloatArray) -> IndexArray:
        """Return the style indices of predicted class `codes`, whose probabilities are `confidence`."""
        above_uniform = (confidence * self._class_count - 1) / max(self._class_count - 1, 1)
        level = np.clip(above_uniform * _CONFIDENCE_LEVELS, 0, _CONFIDENCE_LEVELS - 1).astype(np.uint16)
        return 2 + level * self._class_count + codes.astype(np.uint16)

    def get_known_indices(self, codes: IndexArray) -> IndexArray:
        """Return the style indices of known class `codes`; UNKNOWN maps to the unknown style."""
        offset = 2 + len(self._inferred_styles)
        return np.array([*range(offset, offset + self._class_count), 0], np.uint16)[codes]

    def get_misclassified_indices(self, codes: IndexArray) -> IndexArray:
        return self.get_known_indices(codes) + self._class_count

    def get_soft_label_indices(self, probabilities: FloatArray) -> IndexArray:
        return len(self.palette) - _SOFT_LABEL_LEVELS + (probabilities * _SOFT_LABEL_LEVELS).astype(np.uint16)

    def build_legend_entries(self) -> list[LegendEntry]:
        """Return the entries for each class, largest first, and for each kind of label, whether or not it is in use."""
        theme = self._theme
        class_count = self._class_count
        # A class's entry covers its known, inferred and misclassified styles, so any of them makes it visible.
        entries = [
            LegendEntry(
                name,
                style,
                covered_styles=(style, *self._inferred_styles[code::class_count], self._misclassified_styles[code]),
                category_count=1,
            )
            for code, (name, style) in enumerate(zip(self._class_names, self._known_styles, strict=True))
        ]
        entries = [entries[code] for code in self._class_order]
        if soft_styles := self._soft_label_styles:
            midpoint = _SOFT_LABEL_LEVELS // 2
            entries.append(LegendEntry("given, under 50%", soft_styles[2], covered_styles=soft_styles[:midpoint]))
            entries.append(LegendEntry("given, from 50%", soft_styles[-3], covered_styles=soft_styles[midpoint:]))
        midpoint = len(self._inferred_styles) // 2
        inferred = {
            "inferred, unsure": (0.16, self._inferred_styles[:midpoint]),
            "inferred, sure": (0.86, self._inferred_styles[midpoint:]),
        }
        return [
            *entries,
            LegendEntry("unknown", self.palette[0]),
            LegendEntry("undecided", self.palette[1]),
            *(
                LegendEntry(
                    text,
                    MarkerStyle(blend_colours(theme.canvas, theme.edge, saturation), theme.edge),
                    covered_styles=styles,
                )
                for text, (saturation, styles) in inferred.items()
            ),
            LegendEntry(
                "inferred wrongly",
                MarkerStyle(theme.line, theme.text, MarkerShape.CROSSED),
                covered_styles=self._misclassified_styles,
            ),
        ]


def sample_diverging_ramp(low_colour: str, high_colour: str, theme: Theme, fraction: float) -> str:
    """Return the colour at `fraction` from `low_colour`, through pale grey, to `high_colour`."""
    neutral_colour = blend_colours(theme.canvas, theme.edge, 0.2)
    return blend_colours(neutral_colour, high_colour if fraction > 0.5 else low_colour, abs(2 * fraction - 1))
