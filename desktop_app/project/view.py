"""The view state: how a project is displayed. It is saved with the project, but is not undoable."""

from dataclasses import dataclass, replace
from enum import StrEnum

from desktop_app.model.core.arrays import IndexArray, freeze_array
from desktop_app.model.core.options import Options, option
from desktop_app.project.state import Project

AUTO = "auto"
UNIFORM_SIZE = "same"
NO_NODE = -1
LAST_ROUND = 10**9


class TabId(StrEnum):
    """The window's four tabs. The values are stored, and are those of `--tab`."""

    SPREAD = "spread"
    INFER = "infer"
    EVALUATE = "evaluate"
    ACT = "act"


class ColourScale(StrEnum):
    """How a column of integers is coloured. The values are stored, and are those of `--colour-scale`."""

    AUTO = "auto"
    CATEGORIES = "categories"
    NUMBERS = "numbers"


class ActQuestion(StrEnum):
    """The questions of the Act tab. The values are stored, and are those of `--question`."""

    KEEP = "keep"
    MATTERS = "matters"
    FORECAST = "forecast"
    SEGMENTS = "segments"
    CHANGES = "changes"
    WORKED = "worked"


class PlanOutcome(StrEnum):
    """Which risk the canvas shows for a plan. The values are stored, and are those of `--outcome`."""

    BEFORE = "before"
    AFTER = "after"
    DIFFERENCE = "difference"


@dataclass(frozen=True, eq=False)
class NodeSelection:
    """A titled set of nodes, as sorted indices."""

    nodes: IndexArray
    title: str

    def __post_init__(self) -> None:
        freeze_array(self.nodes)

    def __contains__(self, node: int) -> bool:
        return node in self.nodes


@dataclass(frozen=True)
class View(Options):
    """The current tab, round, encodings and filters. `selection`, `isolated` and `shuffle_check` are not saved.

    `shuffle_check` is a copy of the project with a comparison on shuffled labels, which Evaluate shows in its place.
    """

    tab: TabId = option(TabId.SPREAD.value, "Tab", "", choices={tab.value: tab.capitalize() for tab in TabId})
    round: int = option(LAST_ROUND, "Round", "The round on show.", 0, LAST_ROUND)
    in_time: bool = option(False, "Time", "Whether Spread plays the records, a step a round.")
    selected: int = option(NO_NODE, "Selected", "", NO_NODE, 2**31)
    focus: int = option(NO_NODE, "Focus", "Whose surroundings are on show.", NO_NODE, 2**31)
    colour_by: str = option(
        AUTO, "Colour", "A member attribute, such as group, label, signal, arrival, risk or a column."
    )
    colour_scale: str = option(
        AUTO,
        "Colour scale",
        "Whether a column's whole numbers are category codes or quantities. By default, by the column's name.",
        choices={scale.value: scale.capitalize() for scale in ColourScale},
    )
    size_by: str = option(AUTO, "Size", "A member attribute, such as ties, pagerank or a column; or “same”.")
    only: str = option("", "Only", "Show only members with these values, as in plan=Prepaid or ties>=5.")
    show_off_net: bool = option(False, "Off-net numbers", "Also draw the numbers that are not in the customer table.")
    full_legend: bool = option(False, "Full legend", "List more of the categories than the seven largest.")
    compare_rules: bool = option(False, "Chart all three rules", "Shows how much echo adds.")
    least_risk: float = option(0.0, "Risk ≥", "Hide members with a lower risk or certainty.", 0, 1, percent=True)
    only_label: str = option("", "Label", "Show only members with this label.")
    least_strength: float = option(0.0, "Strength ≥", "Hide weaker ties.", 0, 1)
    evaluated_method: str = option("", "Method", "The evaluated method on show.")
    plot: str = option(
        "roc",
        "Plot",
        "How the methods are compared.",
        choices={
            "roc": "ROC",
            "lift": "Lift",
            "calibration": "Calibration",
            "profit": "Profit",
            "grid": "Grid of methods",
        },
    )
    question: ActQuestion = option(
        ActQuestion.KEEP.value,
        "Question",
        "",
        choices={
            ActQuestion.KEEP.value: "Whom to keep",
            ActQuestion.MATTERS.value: "Who matters",
            ActQuestion.FORECAST.value: "Forecast",
            ActQuestion.SEGMENTS.value: "Segments",
            ActQuestion.CHANGES.value: "What changed",
            ActQuestion.WORKED.value: "Did it work?",
        },
    )
    outcome: PlanOutcome = option(
        PlanOutcome.BEFORE.value,
        "Show",
        "Risk without the plan, with it, or what it saves.",
        choices={outcome.value: outcome.capitalize() for outcome in PlanOutcome},
    )
    segment_by: str = option(AUTO, "By", "The member attribute whose values are ranked. By default, a business column.")
    measure_by: str = option("", "Split by", "Gives the effect for each risk band, or each value of a column.")
    measure_all: bool = option(
        False, "Pool all campaigns", "Compares the arms within each campaign, and combines them."
    )
    selection: NodeSelection | None = None
    isolated: NodeSelection | None = None
    shuffle_check: Project | None = None

    def __post_init__(self) -> None:
        """Validate the fields, and convert strings to enum members."""
        super().__post_init__()
        object.__setattr__(self, "tab", TabId(self.tab))
        object.__setattr__(self, "question", ActQuestion(self.question))
        object.__setattr__(self, "outcome", PlanOutcome(self.outcome))

    def switch_tab(self, tab: TabId) -> View:
        """Return the view of `tab`. A different tab starts at its last round, with its default colours."""
        if tab == self.tab:
            return self
        return replace(
            self, tab=tab, round=LAST_ROUND, colour_by=AUTO, colour_scale=AUTO, in_time=False, shuffle_check=None
        )


def create_initial_view(project: Project) -> View:
    """Return the default view: the last round if there are seed nodes, and otherwise round 0."""
    return View(round=LAST_ROUND if len(project.seed_nodes) else 0)
