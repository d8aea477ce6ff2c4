"""The options of an exported figure, and the option names that `snapshot` accepts."""

from dataclasses import dataclass

from desktop_app.model.core import limits
from desktop_app.model.core.options import Options, option
from desktop_app.questions.registry import INFER_OPTIONS, LAYOUT_OPTIONS, PLAN_OPTIONS

NETWORK_SUBJECT = "network"
STRIP_SUBJECT = "strip"
VIEW_OPTIONS = (
    "tab", "round", "colour_by", "size_by", "least_risk", "only_label", "only", "least_strength",
    "question", "outcome", "segment_by", "colour_scale", "show_off_net", "full_legend",
)  # fmt: skip


@dataclass(frozen=True)
class FigureOptions(Options):
    """The subject, size and content of an exported figure."""

    subject: str = option(NETWORK_SUBJECT, "Figure", "network, strip, or the name of one of the tab's charts.")
    strip: str = option("", "Rounds in the strip", "Such as 0, 1, 2, 6. Empty chooses four.")
    width: int = option(1920, "Width", "In pixels.", 16, limits.IMAGE_SIDE.maximum)
    height: int = option(1080, "Height", "In pixels.", 16, limits.IMAGE_SIDE.maximum)
    text_size: float = option(1.0, "Text size", "Larger for a figure printed small.", 0.5, 2.5, percent=True)
    background: str = option(
        "light", "Background", "", choices={"light": "Light", "dark": "Dark", "transparent": "Transparent"}
    )
    title: bool = option(True, "Title", "The network's name and size, and the round.")
    heading: str = option("", "Title text", "In place of the network's name.")
    caption: str = option("", "Caption", "Your own words, under the picture.")
    legend: bool = option(True, "Legend", "What the colours, shapes and widths mean.")
    formula: bool = option(False, "Formula", "The typeset rule.")
    parameters: bool = option(True, "Parameters", "The settings behind the picture.")
    names: bool = option(
        True,
        "Names",
        "Without them, no member's name or id is in the file. Off by default for call records, "
        "and if the names are phone numbers or e-mail addresses.",
    )
    values: bool = option(True, "Values", "The numbers in marks and beside names.")
    zoom: bool = option(True, "Zoom", "Fill the picture with the region that a signal affects, if that is small.")


SIZE_PRESETS = {
    "16:9 slide": {"width": 1920, "height": 1080, "text_size": 1.0},
    "Paper column": {"width": 1050, "height": 900, "text_size": 1.5},
}


SNAPSHOT_OPTIONS = (
    *PLAN_OPTIONS,
    *INFER_OPTIONS,
    *LAYOUT_OPTIONS,
    "size",
    "at",
    "select",
    "around",
    "against",
    "against_beta",
    *VIEW_OPTIONS,
    *(name for name in FigureOptions.get_declarations() if name not in ("width", "height", "heading")),
)
