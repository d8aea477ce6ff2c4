"""The registry of inference methods.

To add a classifier, write a function in `collective.relational`, an entry in CLASSIFIERS, and its
title in `method_titles`.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import track_progress
from desktop_app.model.inference import auto
from desktop_app.model.inference.collective import belief, poisson, relational, sequential, synchronous
from desktop_app.model.inference.collective.relational import RelationalModel
from desktop_app.model.inference.collective.subgraph import (
    MAX_ROUNDS,
    InferenceRound,
    InferenceSubgraph,
    find_unlabelled_nodes,
)
from desktop_app.model.inference.method_titles import CLASSIFIER_TITLES, OTHER_TITLES, PROCEDURE_TITLES, to_mid_sentence
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.tabular import models
from desktop_app.model.inference.tabular.features import (
    FeatureTable,
    build_degree_feature,
    build_local_features,
    compute_all_features,
)
from desktop_app.model.inference.tabular.models import Learner, TrainingSet
from desktop_app.model.inference.unreached_shares import estimate_unreached_shares
from desktop_app.model.labels import Labels

type Predictor = Callable[[ObservedData], Iterator[InferenceRound]]
_LOW_LABEL_RATE = 0.05


@dataclass(frozen=True)
class RelationalClassifier:
    """A relational classifier's `fit` function and display text. `formula` is LaTeX."""

    title: str
    fit: Callable[[ObservedData], RelationalModel]
    usage_hint: str
    formula: str
    symbols: str = "P class probability · c class · w tie weight · N(i) neighbours"


@dataclass(frozen=True)
class InferenceProcedure:
    """A collective inference procedure's `run` function and display text."""

    title: str
    run: Callable[[InferenceSubgraph, RelationalModel], Iterator[InferenceRound]]
    usage_hint: str


CLASSIFIERS = {
    "wvrn": RelationalClassifier(
        CLASSIFIER_TITLES["wvrn"],
        relational.fit_wvrn,
        "The neighbours vote. Use it where like attracts like; it needs no training.",
        r"P_i(c) = \sum_{j \in N(i)} w_{ij} \, P_j(c) \; / \sum_{j \in N(i)} w_{ij}",
    ),
    "cdrn": RelationalClassifier(
        CLASSIFIER_TITLES["cdrn"],
        relational.fit_cdrn,
        "Use it where each class keeps its own mix of company.",
        r"P_i(c) \propto \cos(v_i, \bar{v}_c), \quad v_i = \sum_{j \in N(i)} w_{ij} \, P_j",
    ),
    "nbc": RelationalClassifier(
        CLASSIFIER_TITLES["nbc"],
        relational.fit_nbc,
        "Use it when many labels are known; expect it to be too sure.",
        r"P_i(c) \propto P(c) \prod_{j \in N(i)} P(c_j \mid c)^{w_{ij}}",
    ),
    "nlb": RelationalClassifier(
        CLASSIFIER_TITLES["nlb"],
        relational.fit_nlb,
        "Use it when many labels are known and you need fair probabilities.",
        r"P_i(c) \propto \exp(b_c + a_c \cdot v_i), \quad v_i = \text{neighbours' class shares}",
    ),
    "spa": RelationalClassifier(
        CLASSIFIER_TITLES["spa"],
        relational.fit_spa,
        "Use it where hubs should count for less with each of their contacts.",
        r"P_i(c) \propto \sum_{j \in N(i)} w_{ij} \, P_j(c) \, / \, W_j,"
        r" \quad W_j = \text{the weight of all ties of } j",
    ),
}

PROCEDURES = {
    "none": InferenceProcedure(PROCEDURE_TITLES["none"], synchronous.run_single_pass, "Only known neighbours vote."),
    "relaxation": InferenceProcedure(
        PROCEDURE_TITLES["relaxation"], synchronous.run_relaxation, "Unknown neighbours vote too, until all agree."
    ),
    "annealed": InferenceProcedure(
        PROCEDURE_TITLES["annealed"],
        synchronous.run_annealed_relaxation,
        "Steps shrink each round, which calms a restless run.",
    ),
    "iterative": InferenceProcedure(
        PROCEDURE_TITLES["iterative"],
        sequential.run_iterative_classification,
        "Each takes a firm label in turn; quick and blunt.",
    ),
    "gibbs": InferenceProcedure(
        PROCEDURE_TITLES["gibbs"], sequential.run_gibbs_sampling, "Labels are redrawn many times; slow but thorough."
    ),
    "spreading": InferenceProcedure(
        PROCEDURE_TITLES["spreading"], synchronous.run_spreading, "Labels move outwards; good when few are known."
    ),
}


@dataclass(frozen=True)
class RelationalMethod:
    """A method that propagates labels. `fit` returns a predictor that can run on any network."""

    title: str
    usage_hint: str
    formula: str
    fit: Callable[[ObservedData], Predictor]
    symbols: str


@dataclass(frozen=True)
class TabularMethod:
    """A method that fits `learner` to one row of features per node."""

    title: str
    usage_hint: str
    formula: str
    build_features: Callable[[ObservedData], FeatureTable]
    learner: Learner
    symbols: str = "P class probability · c class · a, b, f learnt from the known labels"

    def build_training_set(self, observed: ObservedData) -> TrainingSet:
        labelled_nodes = np.flatnonzero(observed.labels.is_known)
        features = self.build_features(observed).select_rows(labelled_nodes)
        codes = observed.labels.codes[labelled_nodes]
        return TrainingSet(features, codes, observed.class_count, observed.random_seed)

    def fit(self, observed: ObservedData) -> Predictor:
        """Fit to the labelled nodes and return a predictor.

        With too few labels to validate, `auto` delegates to a relational method.
        """
        if self is METHODS["auto"] and (fallback_name := resolve_method_name("auto", observed.labels)) != "auto":
            predictor = METHODS[fallback_name].fit(observed)
            note = f"Too few labels to validate, so this is “{METHODS[fallback_name].title}”."
            return lambda target: (replace(state, note=note) for state in predictor(target))
        model = self.learner(self.build_training_set(observed))

        def predict_unlabelled(target: ObservedData) -> Iterator[InferenceRound]:
            """Yield round 0, then the prediction; without local features, unreachable nodes get zero rows."""
            unlabelled = np.flatnonzero(~target.labels.is_known)
            yield InferenceRound(unlabelled, np.zeros((len(unlabelled), target.class_count)), np.nan, False)
            features = self.build_features(target.align_columns(observed))
            estimate = model.predict(features.select_rows(unlabelled), len(unlabelled))
            shares = None
            if not (target.columns.width or target.activity.width):
                estimate[~np.isin(unlabelled, find_unlabelled_nodes(target))] = 0
                if self is METHODS["auto"] and target.labels.is_known.any():
                    shares = estimate_unreached_shares(target, estimate)
            yield InferenceRound(unlabelled, estimate, 0.0, True, model.note, unreached_shares=shares)

        return predict_unlabelled


InferenceMethod = RelationalMethod | TabularMethod


def _compose_method(classifier: RelationalClassifier, procedure: InferenceProcedure) -> RelationalMethod:
    """Return the method that runs `classifier` under the inference `procedure`."""

    def fit(observed: ObservedData) -> Predictor:
        model = classifier.fit(observed)
        return lambda target: procedure.run(InferenceSubgraph.from_observed(target, model.normalise_by_sender), model)

    title = f"{classifier.title}, {to_mid_sentence(procedure.title)}"
    return RelationalMethod(
        title, f"{classifier.usage_hint} {procedure.usage_hint}", classifier.formula, fit, classifier.symbols
    )


def _fit_belief(observed: ObservedData) -> Predictor:
    psi = belief.estimate_psi(observed)
    return lambda target: belief.run_belief_propagation(target, psi)


GRID_METHODS: dict[str, InferenceMethod] = {
    f"{classifier_name}+{procedure_name}": _compose_method(classifier, procedure)
    for classifier_name, classifier in CLASSIFIERS.items()
    for procedure_name, procedure in PROCEDURES.items()
}

STANDALONE_METHODS: dict[str, InferenceMethod] = {
    "auto": TabularMethod(
        OTHER_TITLES["auto"],
        "Use it when in doubt: it blends whatever predicts the known labels best.",
        r"P_i(c) \propto e^{b_c} \prod_m P_i^{(m)}(c)^{a_m}",
        compute_all_features,
        auto.fit_stacked_model,
        "P class probability · c class · m method · a its weight, chosen by validation",
    ),
    "belief": RelationalMethod(
        OTHER_TITLES["belief"],
        "Use it where opposites may attract: it learns which classes go together.",
        r"m_{i \to j}(c) \propto \sum_{a} \psi(a, c) \, P(a) \prod_{k \in N(i) \setminus j}"
        r" m_{k \to i}(a)",
        _fit_belief,
        "m message · ψ how often two classes are tied · P class shares · N(i) neighbours",
    ),
    "poisson": RelationalMethod(
        OTHER_TITLES["poisson"],
        "Use it where only a handful of labels are known.",
        r"u_i \leftarrow u_i / 2 + (B_i + \sum_{j \in N(i)} w_{ij} \, u_j) / 2 d_i",
        lambda _: poisson.run_poisson_learning,
        "u score for each class · B a known label less the mean label · d degree · w tie weight",
    ),
    "flat": TabularMethod(
        OTHER_TITLES["flat"],
        "Use it to bring member columns in beside the network's features.",
        r"P_i(c) \propto \exp(b_c + a_c \cdot x_i), \quad x_i = \text{features}",
        compute_all_features,
        models.fit_logistic,
    ),
    "flat-trees": TabularMethod(
        OTHER_TITLES["flat-trees"],
        "Use it with thousands of labels, where features may interact.",
        r"P_i(c) \propto \exp \sum_t f_{t,c}(x_i), \quad x_i = \text{features}",
        compute_all_features,
        models.fit_boosted_trees,
    ),
}

BASELINES: dict[str, InferenceMethod] = {
    "prior": TabularMethod(OTHER_TITLES["prior"], "", "", build_local_features, models.fit_prior),
    "degree": TabularMethod(OTHER_TITLES["degree"], "", "", build_degree_feature, models.fit_logistic),
    "no-network": TabularMethod(OTHER_TITLES["no-network"], "", "", build_local_features, auto.fit_stacked_model),
}

METHODS = STANDALONE_METHODS | GRID_METHODS | BASELINES


def get_method(name: str) -> InferenceMethod:
    """Return the method registered as `name`, or raise InputError."""
    if name not in METHODS:
        raise InputError(
            f"There is no method “{name}”. Use {', '.join(STANDALONE_METHODS)}, or one of "
            f"{', '.join(CLASSIFIERS)} joined by + to one of {', '.join(PROCEDURES)}."
        )
    return METHODS[name]


def is_randomised(name: str) -> bool:
    """Return whether method `name` uses random folds, samples or updates, which depend on node order."""
    return isinstance(METHODS[name], TabularMethod) or name.endswith(("+iterative", "+gibbs"))


def resolve_method_name(name: str, labels: Labels) -> str:
    """Return `name`, or the fallback for `auto` if `labels` are too few to validate on."""
    if name != "auto" or auto.can_validate(labels.class_counts):
        return name
    return "poisson" if 0 < labels.is_known.sum() < _LOW_LABEL_RATE * len(labels.codes) else "wvrn+relaxation"


def run_to_completion(rounds: Iterator[InferenceRound]) -> InferenceRound:
    """Consume `rounds`, reporting progress, and return the last."""
    return deque(track_progress(rounds, "Inferring", MAX_ROUNDS), maxlen=1)[0]


def score_labelled_nodes(method_name: str, observed: ObservedData) -> FloatArray:
    """Return class probabilities for each labelled node as if its label were unknown.

    The shape is (nodes, classes), with zero rows for unlabelled nodes. With `+none`, every labelled
    neighbour votes and only the classifier's training is out of fold. Other procedures would
    propagate a label back to its node, so they hide a whole fold at a time.
    """
    method = get_method(method_name)
    classifier = CLASSIFIERS.get(method_name.removesuffix("+none"))
    probabilities = observed.one_hot.copy()
    for nodes, fold_data in track_progress(list(observed.iter_folds()), "Scoring known members"):
        if classifier:
            scores = synchronous.predict_from_labelled_neighbours(observed, classifier.fit(fold_data), nodes)
            probabilities[nodes] = np.where(scores.any(axis=1, keepdims=True), scores, fold_data.labels.class_priors)
        else:
            final_round = run_to_completion(method.fit(fold_data)(fold_data))
            probabilities[nodes] = final_round.to_probabilities(fold_data)[nodes]
    return probabilities
