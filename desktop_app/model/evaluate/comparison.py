"""Comparison of inference methods on the same held-out labels, under one evaluation design."""

from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.options import Options, option
from desktop_app.model.core.progress import track_progress
from desktop_app.model.evaluate import designs
from desktop_app.model.evaluate.designs import Trial
from desktop_app.model.evaluate.homophily import Homophily, find_positive_class, measure_homophily
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline
from desktop_app.model.inference.methods import BASELINES, GRID_METHODS, get_method
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.labels import UNKNOWN, Labels

DEFAULT_METHODS = ("auto", "flat", "belief", "wvrn+none", "wvrn+relaxation", "nlb+none")
# The random split is a teaching design, so it adds the textbook's procedures wherever they are fast.
SPLIT_METHODS = ("wvrn+iterative", "wvrn+gibbs")
_MAX_NODES_FOR_SPLIT_METHODS = 20_000
DESIGNS = {
    "auto": "Best for this data",
    "hide": "Hide some labels",
    "later": "A later period",
    "other": "Another network",
    "split": "Random split (misleads)",
}


@dataclass(frozen=True)
class TimeOptions(Options):
    """The cut-off and the forecast horizon (`gap`). Setting `gap` also sets the inactivity threshold."""

    cutoff: str = option("", "Cut-off", "An ISO date or time, or a period. Nothing from then on is learnt from.")
    gap: float = option(
        30.0,
        "Forecast horizon in days",
        "How far ahead to forecast. It sets the inactivity threshold too.",
        0.01,
        3650,
    )


@dataclass(frozen=True)
class EvaluateOptions(Options):
    """The evaluation design and its parameters."""

    design: str = option("auto", "Design", "What is kept from the methods and then predicted.", choices=DESIGNS)
    hide: float = option(0.3, "Share hidden", "The share of labels hidden in a repeat.", 0.01, 0.99, percent=True)
    repeats: int = option(3, "Repeats", "How many different sets of labels are hidden.", 1, 50)
    grid: bool = option(False, "Whole grid", "Also try every classifier with every inference procedure.")
    shuffle_labels: bool = option(
        False, "Shuffle labels", "A check: with shuffled labels every method must score chance."
    )


@dataclass(frozen=True, eq=False)
class RepeatPredictions:
    """One repeat: the scored `nodes`, their true class `codes`, and each method's `probabilities`."""

    nodes: IndexArray
    codes: IndexArray
    probabilities: dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The predictions of several methods over the repeats of one design.

    `visible_labels` are the labels available to the methods in the first repeat, or None if the test was on
    another network. `fingerprint` hashes the data and settings, to detect a stale result.
    """

    design: str
    description: str
    classes: tuple[str, ...]
    positive_class: int
    repeats: tuple[RepeatPredictions, ...]
    visible_labels: Labels | None
    homophily: Homophily
    is_shuffled: bool
    columns: str = ""
    warnings: tuple[str, ...] = ()
    fingerprint: str = ""

    @property
    def methods(self) -> list[str]:
        return list(self.repeats[0].probabilities)

    def resolve_method(self, method: str) -> str:
        """Return `method` if it was compared, or else the first method."""
        return method if method in self.methods else self.methods[0]


def resolve_design(options: EvaluateOptions, timeline: Timeline, cutoff_text: str, has_test_network: bool) -> str:
    """Return the design in `options`, resolving "auto" from the data available."""
    if options.design != "auto":
        return options.design
    if has_test_network:
        return "other"
    has_multiple_horizons = (
        timeline.time_source is not ChurnTimeSource.NONE and np.ptp(timeline.time_range) > timeline.horizon
    )
    return "later" if cutoff_text or has_multiple_horizons else "hide"


def compare_methods(
    timeline: Timeline,
    options: EvaluateOptions,
    cutoff_text: str = "",
    methods: tuple[str, ...] = (),
    test_data: ObservedData | None = None,
) -> Comparison:
    """Run `methods` and the baselines on every repeat of the design.

    `methods` defaults to DEFAULT_METHODS, with SPLIT_METHODS in a random split.
    `test_data` is the second network of the "other" design. Raise InputError if the scored nodes
    have fewer than two classes.
    """
    adds_split_methods = options.design == "split" and timeline.current.network.size <= _MAX_NODES_FOR_SPLIT_METHODS
    methods = methods or DEFAULT_METHODS + (SPLIT_METHODS if adds_split_methods else ())
    names = dict.fromkeys([*methods, *(GRID_METHODS if options.grid else ()), *BASELINES])
    for name in names:
        get_method(name)
    design = resolve_design(options, timeline, cutoff_text, test_data is not None)
    current = timeline.current
    repeats = []
    for repeat in track_progress(range(1 if design == "later" else options.repeats), "Evaluating"):
        trial, description = _build_trial(
            design, timeline, options, cutoff_text, test_data, current.random_seed + repeat
        )
        if design in ("hide", "split"):
            trial = replace(trial, nodes=current.network.id_order[trial.nodes])
        if np.count_nonzero(trial.true_labels.class_counts) < 2:
            raise InputError(
                "The members to be scored are all of one class, so there is nothing to tell "
                "apart. Evaluating needs at least two known members in each of two classes."
            )
        probabilities = {name: trial.task.predict(name).astype(np.float32) for name in track_progress(names)}
        repeats.append(RepeatPredictions(trial.nodes, trial.true_labels.codes, probabilities))
        if repeat == 0:
            first_trial = trial
    return Comparison(
        design,
        description,
        first_trial.true_labels.classes,
        1 if design == "later" else find_positive_class(current.labels),
        tuple(repeats),
        None if design == "other" else _build_visible_labels(first_trial, current, options.shuffle_labels),
        measure_homophily(current.network, current.labels),
        options.shuffle_labels,
    )


def _build_trial(
    design: str,
    timeline: Timeline,
    options: EvaluateOptions,
    cutoff_text: str,
    test_data: ObservedData | None,
    random_seed: int,
) -> tuple[Trial, str]:
    """Return one repeat of `design`, and a sentence that describes it."""
    if design == "later":
        cutoff_time = timeline.resolve_testable_cutoff(cutoff_text)
        window_text = (
            "in that period"
            if timeline.time_source is ChurnTimeSource.PERIODS
            else f"in the next {timeline.horizon_text}"
        )
        cutoff_text = timeline.format_time(cutoff_time)
        training_text = f"Learnt before {cutoff_text}"
        if designs.is_first_covered_period(timeline, cutoff_time):
            training_text = f"The table has no earlier churners, so learnt from other customers at {cutoff_text}"
        return designs.build_out_of_time_trial(timeline, cutoff_time, options.shuffle_labels), (
            f"{training_text}; scored on who churned {window_text}, going by {timeline.time_source.value}."
        )

    def prepare_data(observed: ObservedData) -> ObservedData:
        """Return `observed` in id order, with its labels permuted if the options require it."""
        sorted_data = observed.sorted_by_id
        return designs.permute_labels(sorted_data, random_seed) if options.shuffle_labels else sorted_data

    prepared = prepare_data(timeline.current)
    hidden_text = f"{options.hide:.0%} of the labels hidden"
    hidden_text += f" {options.repeats} times" if options.repeats > 1 else " once"
    if design == "hide":
        trial = designs.build_holdout_trial(prepared, options.hide, random_seed)
        return trial, f"The whole network, with {hidden_text}."
    if design == "split":
        training_mask = designs.sample_training_mask(prepared.network, prepared.random_seed)
        edges = prepared.network.edges
        cut_fraction = (training_mask[edges.sources] != training_mask[edges.targets]).sum() / max(len(edges), 1)
        return designs.build_split_trial(prepared, options.hide, random_seed), (
            f"Members split 60/40, which cuts {cut_fraction:.0%} of the ties; tested in the smaller part "
            f"with {hidden_text}."
        )
    if test_data is None:
        raise InputError("This design needs a second network to test on.")
    test_data = replace(test_data, labels=_align_classes(test_data.labels, prepared.labels))
    trial = designs.build_holdout_trial(prepare_data(test_data), options.hide, random_seed, train=prepared)
    return trial, f"Learnt here; tested on the other network with {hidden_text}."


def _align_classes(labels: Labels, reference: Labels) -> Labels:
    """Recode `labels` to the classes of `reference`: by churn meaning if binary, or else by name.

    Raise InputError for a class that `reference` lacks.
    """
    names = [name.casefold() for name in reference.classes]
    if len(names) == 2 and len(labels.classes) <= 2 and None not in (labels.churn_class, reference.churn_class):
        code_map = [
            int((code == labels.churn_class) == (reference.churn_class == 1)) for code in range(len(labels.classes))
        ]
    elif unmatched := [name for name in labels.classes if name.casefold() not in names]:
        raise InputError(f"The other network has a class that this one lacks: “{unmatched[0]}”.")
    else:
        code_map = [names.index(name.casefold()) for name in labels.classes]
    return replace(
        reference,
        codes=np.array([*code_map, UNKNOWN], np.int8)[labels.codes],
        fixed_probabilities=labels.fixed_probabilities,
    )


def _build_visible_labels(trial: Trial, current: ObservedData, is_shuffled: bool) -> Labels:
    """Return the labels that the methods could use in `trial`, indexed as in `current`."""
    labels = current.labels
    if is_shuffled:
        labels = designs.permute_labels(current.sorted_by_id, current.random_seed).labels.select_nodes(
            current.network.id_rank
        )
    if isinstance(trial.task, designs.ForecastTask):
        snapshot = trial.task.snapshot
        codes = np.full(current.network.size, UNKNOWN)
        codes[snapshot.nodes] = snapshot.observed.labels.codes
        labels = Labels.from_churn_flags(codes)
    return labels.hide_nodes(trial.nodes)
