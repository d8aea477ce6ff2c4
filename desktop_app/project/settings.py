"""A project's option groups, and the lookup of a setting by name."""

from dataclasses import dataclass, field
from typing import Any

from desktop_app.model.calls.records import CallOptions
from desktop_app.model.core.options import Option, Options, option
from desktop_app.model.evaluate.comparison import EvaluateOptions, TimeOptions
from desktop_app.model.evaluate.profit import ProfitOptions
from desktop_app.model.inference.run import InferOptions
from desktop_app.model.spread.rules import SpreadOptions

MAX_BUDGET = 100_000


@dataclass(frozen=True)
class ActOptions(Options):
    """Options of the Act tab: the contact budget, control group, exclusions and source of risk."""

    budget: int = option(
        10,
        "Customers to contact",
        "With a forecast from dated records, the default is the number with the highest expected return.",
        1,
        MAX_BUDGET,
    )
    control: float = option(
        0.0,
        "Control group",
        "The share of those chosen to hold back at random, so that the effect can be measured. "
        "One is proposed when the number of contacts is automatic.",
        0,
        0.5,
        percent=True,
    )
    obey_policy: bool = option(True, "Obey opt-outs", "Leave out whoever a do-not-contact or consent column bars.")
    rest_contacted: bool = option(
        True, "Skip last month's contacts", "Leave out those whom the last campaign contacted."
    )
    top: int = option(20, "How many", "How many members to rank.", 1, 5_000_000)
    value: str = option(
        "", "Customer value", "The member column with what each is worth, or “none”. Guessed if not given."
    )
    currency: str = option("", "Currency", "The symbol or code of the values and costs, such as € or EUR.")
    baselines: str = option(
        "auto",
        "Risk from",
        "The forecast, or a what-if under Spread's settings. By default the forecast, unless "
        "the command names a starter, or undated data cannot give one.",
        choices={"auto": "Best for this data", "spread": "Spread's what-if", "forecast": "The forecast"},
    )


@dataclass(frozen=True)
class RandomOptions(Options):
    """The random seed that every randomised computation uses."""

    seed: int = option(0, "Seed", "The same input and seed give the same result.", 0, 2**31 - 1)


@dataclass(frozen=True)
class LayoutOptions(Options):
    """How node positions are chosen."""

    layout: str = option(
        "auto",
        "Layout",
        "How members are placed. By default, by the network's structure.",
        choices={
            "auto": "Auto",
            "communities": "Communities",
            "distance": "Distance",
            "layered": "Layered",
            "geographic": "Geographic",
            "file": "From the file",
        },
    )
    flip: bool = option(False, "Flip", "Turn the file's positions upside down.")


@dataclass(frozen=True, eq=False, kw_only=True)
class ProjectSettings:
    """The option groups of a project.

    Attributes:
        explicit_settings: The AUTOMATIC_SETTINGS that the user set; the rest are estimated.
            Unless it is explicit, `act.value` is "" or a detected column that a data update carried over.
        what_if_options: "start" and "beta", if the current command specified them. Only then do the
            seed nodes and a chosen β affect a plan that could use the forecast. Not saved.
    """

    explicit_settings: frozenset[str] = frozenset()
    what_if_options: frozenset[str] = frozenset()
    spread: SpreadOptions = field(default_factory=SpreadOptions)
    infer: InferOptions = field(default_factory=InferOptions)
    evaluate: EvaluateOptions = field(default_factory=EvaluateOptions)
    time: TimeOptions = field(default_factory=TimeOptions)
    economics: ProfitOptions = field(default_factory=ProfitOptions)
    act: ActOptions = field(default_factory=ActOptions)
    call_options: CallOptions = field(default_factory=CallOptions)
    random: RandomOptions = field(default_factory=RandomOptions)
    layout_options: LayoutOptions = field(default_factory=LayoutOptions)

    def get_setting(self, name: str) -> Any:
        """Return the stored value of the option `name`, without resolving automatic settings."""
        return getattr(getattr(self, OPTION_GROUP_BY_SETTING[name]), name)


PLAN_SIZE_SETTINGS = frozenset({"budget", "control"})
AUTOMATIC_SETTINGS = PLAN_SIZE_SETTINGS | {"beta", "baseline", "value"}
OPTION_GROUPS: dict[str, type[Options]] = {
    "spread": SpreadOptions,
    "infer": InferOptions,
    "evaluate": EvaluateOptions,
    "time": TimeOptions,
    "economics": ProfitOptions,
    "act": ActOptions,
    "call_options": CallOptions,
    "random": RandomOptions,
    "layout_options": LayoutOptions,
}
OPTION_GROUP_BY_SETTING = {
    name: option_group
    for option_group, options_class in OPTION_GROUPS.items()
    for name in options_class.get_declarations()
}
SETTINGS: dict[str, Option] = {
    name: declaration
    for options_class in OPTION_GROUPS.values()
    for name, declaration in options_class.get_declarations().items()
}
