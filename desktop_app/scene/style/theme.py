"""The light and dark colour themes and the data palettes. Colours are `#rrggbb` strings."""

import colorsys
from dataclasses import dataclass

from desktop_app.model.labels import Labels


def parse_rgb(colour: str) -> tuple[int, ...]:
    """Return the red, green and blue channels of `colour`, each from 0 to 255."""
    return tuple(bytes.fromhex(colour[1:]))


def blend_colours(first: str, second: str, fraction: float) -> str:
    """Interpolate linearly in RGB from `first` (at `fraction` 0) to `second` (at 1)."""
    channel_pairs = zip(parse_rgb(first), parse_rgb(second), strict=True)
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in channel_pairs).hex()


@dataclass(frozen=True)
class Theme:
    """The colours of the window and of figures.

    `bands` holds the first and last colour of the lower, rising and elevated risk bands.
    """

    name: str
    canvas: str
    panel: str
    field: str
    line: str
    text: str
    muted: str
    accent: str
    edge: str
    bands: tuple[tuple[str, str], ...]
    seed_node: str

    def choose_text_colour(self, fill: str) -> str:
        """Return a dark or white text colour, whichever contrasts with the background `fill`."""
        red, green, blue = parse_rgb(fill)
        return "#1c2230" if 0.3 * red + 0.59 * green + 0.11 * blue > 145 else "#ffffff"

    def get_series_colour(self, index: int) -> str:
        """Return categorical colour `index`: Okabe-Ito (colour-blind safe), 12 more distinct ones, then muted hues."""
        if index < len(_CATEGORICAL_COLOURS):
            return _CATEGORICAL_COLOURS[index]
        rgb = colorsys.hls_to_rgb(index * 0.381966 % 1, (0.5, 0.6, 0.68)[index % 3], 0.36)
        return "#" + bytes(round(255 * channel) for channel in rgb).hex()

    def sample_ramp(self, fraction: float) -> str:
        """Return the sequential colour at `fraction` (0 to 1): darkening, or lightening if dark-themed."""
        stops = _RAMP_STOPS if self.name == "light" else _RAMP_STOPS[::-1]
        position = fraction * (len(stops) - 1)
        lower_index = min(int(position), len(stops) - 2)
        return blend_colours(stops[lower_index], stops[lower_index + 1], position - lower_index)

    def assign_class_colours(self, labels: Labels) -> list[str]:
        """Return one colour per class. The churn class is red; a class named “green” is green.

        If there are more classes than colour-blind-safe colours, the largest classes get those.
        """
        colours = [
            _COLOUR_BY_NAME["red"] if code == labels.churn_class else _COLOUR_BY_NAME.get(name.casefold(), "")
            for code, name in enumerate(labels.classes)
        ]
        unused_colours = (
            candidate for candidate in map(self.get_series_colour, range(2 * len(colours))) if candidate not in colours
        )
        for code in rank_classes(labels) if len(colours) > len(_COLOUR_BLIND_SAFE_COLOURS) else range(len(colours)):
            colours[code] = colours[code] or next(unused_colours)
        return colours


def rank_classes(labels: Labels) -> list[int]:
    """Return the class codes by decreasing number of known labels. Two classes keep their order."""
    counts = labels.class_counts
    codes = list(range(len(labels.classes)))
    return sorted(codes, key=lambda code: -counts[code]) if len(codes) > 2 else codes


_COLOUR_BY_NAME = {"blue": "#2a7fc1", "red": "#d8552a", "green": "#14a07a", "orange": "#e8a317", "pink": "#cc79a7"}
_COLOUR_BLIND_SAFE_COLOURS = (*_COLOUR_BY_NAME.values(), "#56b4e9", "#7d5ba6", "#8c8a3a")
_CATEGORICAL_COLOURS = (
    *_COLOUR_BLIND_SAFE_COLOURS,
    "#9ccc3c", "#b81f55", "#4fd6c4", "#8f5a3a", "#d63fc8", "#ff9d8a",
    "#4f4fe6", "#3d7f2a", "#e3d84a", "#b7a3f5", "#1f747c", "#c9b48a",
)  # fmt: skip
_RAMP_STOPS = ("#f0dc6e", "#8ccb7e", "#35a79c", "#2c72a8", "#514096")

LIGHT = Theme(
    "light",
    canvas="#fbfbfd",
    panel="#f2f3f7",
    field="#ffffff",
    line="#d9dce5",
    text="#1c2230",
    muted="#5f687c",
    accent="#4a54d1",
    edge="#8b95a9",
    bands=(("#dfe9f4", "#b3cce6"), ("#fcdc8e", "#f6ae42"), ("#ec7040", "#a3163a")),
    seed_node="#6d0f2e",
)
DARK = Theme(
    "dark",
    canvas="#14171f",
    panel="#1c202b",
    field="#262b38",
    line="#353c4d",
    text="#e8ebf3",
    muted="#9aa3b8",
    accent="#8f98ff",
    edge="#69748c",
    bands=(("#2c3d55", "#41618a"), ("#e9c874", "#f2a93e"), ("#ec7040", "#d42a54")),
    seed_node="#ff5c85",
)
THEMES = {theme.name: theme for theme in (LIGHT, DARK)}
