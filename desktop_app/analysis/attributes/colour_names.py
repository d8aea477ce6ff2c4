"""Names in words for the colours that a graph file stores."""

import colorsys
from bisect import bisect
from collections import Counter
from collections.abc import Iterable

# The upper bound of each hue's range, in degrees.
_HUE_BOUNDS = (15, 42, 70, 160, 190, 255, 290, 340)
_HUE_NAMES = ("red", "orange", "yellow", "green", "turquoise", "blue", "purple", "pink", "red")
_MAX_GREY_CHROMA = 0.1


def name_colours(colours: Iterable[str]) -> list[str]:
    """Return a distinct name for each of the `#rrggbb` `colours`, such as “dark blue” or “dark blue 2”."""
    counts: Counter[str] = Counter()
    names = []
    for name in map(_describe_colour, colours):
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name} {counts[name]}")
    return names


def _describe_colour(colour: str) -> str:
    channels = [channel / 255 for channel in bytes.fromhex(colour[1:])]
    hue, lightness, _ = colorsys.rgb_to_hls(*channels)
    is_grey = max(channels) - min(channels) < _MAX_GREY_CHROMA
    if is_grey and not 0.1 < lightness < 0.93:
        return "black" if lightness < 0.5 else "white"
    name = "grey" if is_grey else _HUE_NAMES[bisect(_HUE_BOUNDS, 360 * hue)]
    if lightness < 0.3:
        return "brown" if name == "orange" else f"dark {name}"
    return f"light {name}" if lightness > 0.72 else name
