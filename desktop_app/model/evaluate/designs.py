"""Evaluation designs: the training data, the nodes to score and their held-out labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.forecast.dataset import NETWORK_FAMILIES, FamilyKey, FeatureFamily, ForecastProblem
from desktop_app.model.forecast.ensemble import ALL_LEARNERS, predict_risk
from desktop_app.model.forecast.periods import CustomerPeriods
from desktop_app.model.forecast.problem_builder import build_dated_problem, build_held_out_problem
from desktop_app.model.forecast.snapshot import Snapshot, build_snapshot
from desktop_app.model.forecast.timeline import Timeline
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.methods import get_method, run_to_completion, score_labelled_nodes
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.labels import Labels

TRAINING_FRACTION = 0.6
# Out of time, a tabular method is the forecast restricted to these families and learners.
_FORECAST_VARIANTS: dict[str, tuple[Callable[[FamilyKey], bool], tuple[str, ...]]] = {
    "auto": (lambda family: True, ALL_LEARNERS),
    "flat": (lambda family: True, ("linear",)),
    "flat-trees": (lambda family: True, ("trees",)),
    "no-network": (lambda family: family not in NETWORK_FAMILIES, ALL_LEARNERS),
    "degree": (lambda family: family is FeatureFamily.DEGREE, ("linear",)),
    "prior": (lambda family: False, ("linear",)),
}


@dataclass(frozen=True, eq=False)
class InferenceTask:
    """Fit on `train`, then predict the labels of `scored_nodes`, which are hidden in `test`."""

    train: ObservedData
    test: ObservedData
    scored_nodes: IndexArray

    def predict(self, method_name: str) -> FloatArray:
        """Return the class probabilities of `method_name`, shape (scored nodes, classes)."""
        rounds = get_method(method_name).fit(self.train)(self.test)
        return run_to_completion(rounds).to_probabilities(self.test)[self.scored_nodes]


@dataclass(frozen=True, eq=False)
class ForecastTask:
    """Predict which scored nodes of `problem` churn next. Relational methods use `snapshot`."""

    problem: ForecastProblem
    snapshot: Snapshot

    def predict(self, method_name: str) -> FloatArray:
        """Return the probabilities of retention and churn by `method_name`, shape (scored nodes, 2)."""
        if method_name in _FORECAST_VARIANTS:
            family_filter, learners = _FORECAST_VARIANTS[method_name]
            risk, *_ = predict_risk(self.problem.filter_families(family_filter), learners)
            return np.column_stack([1 - risk, risk])
        nodes = self.snapshot.find_node_indices(self.problem.scored_nodes)
        return score_labelled_nodes(method_name, self.snapshot.observed)[nodes]


@dataclass(frozen=True, eq=False)
class Trial:
    """A prediction `task`, the indices of its scored `nodes` in the test network, and their labels."""

    task: InferenceTask | ForecastTask
    nodes: IndexArray
    true_labels: Labels


def sample_stratified(labels: Labels, fraction: float, random_seed: int) -> IndexArray:
    """Return a sorted random sample of about `fraction` of each class, never a whole class."""
    rng = np.random.default_rng(random_seed)
    strata = [np.flatnonzero(labels.codes == code) for code in range(len(labels.classes))]
    sizes = [min(round(fraction * len(stratum)), max(len(stratum) - 1, 0)) for stratum in strata]
    samples = [rng.permutation(stratum)[:size] for stratum, size in zip(strata, sizes, strict=True)]
    return np.sort(np.concatenate(samples))


def permute_labels(observed: ObservedData, random_seed: int) -> ObservedData:
    """Return a copy with the labels permuted among the labelled nodes, as a negative control."""
    labelled_nodes = np.flatnonzero(observed.labels.is_known)
    all_nodes = np.arange(observed.network.size)
    permutation = copy_with_values(
        all_nodes, labelled_nodes, np.random.default_rng([random_seed, 1]).permutation(labelled_nodes)
    )
    return replace(observed, labels=observed.labels.select_nodes(permutation))


def build_holdout_trial(
    observed: ObservedData, hidden_fraction: float, random_seed: int, train: ObservedData | None = None
) -> Trial:
    """Hide a stratified sample of the labels of `observed`, to be predicted.

    Methods are fitted on `train`, another network, or by default on the remaining labels.
    """
    hidden_nodes = sample_stratified(observed.labels, hidden_fraction, random_seed)
    test = observed.hide_labels(hidden_nodes)
    return Trial(
        InferenceTask(train or test, test, hidden_nodes), hidden_nodes, observed.labels.select_nodes(hidden_nodes)
    )


def sample_training_mask(network: Network, random_seed: int) -> BoolArray:
    """Return a mask of a random TRAINING_FRACTION of the nodes, independent of row order."""
    permutation = np.random.default_rng([random_seed, 2]).permutation(network.size)
    return permutation[network.id_rank] < TRAINING_FRACTION * network.size


@dataclass(frozen=True, eq=False)
class SplitPartition:
    """One side of a random node split.

    `cut_fraction` is the fraction of its incident edges that the split cuts, and `isolated_count`
    the number of its nodes that lose all their edges.
    """

    is_training: bool
    node_mask: BoolArray
    cut_fraction: float
    isolated_count: int


def compute_split_partitions(network: Network, random_seed: int) -> list[SplitPartition]:
    """Return the training and test partitions of the random node split, in that order."""
    training_mask = sample_training_mask(network, random_seed)
    edges = network.edges
    is_cut = training_mask[edges.sources] != training_mask[edges.targets]
    remaining_degree = np.bincount(np.append(edges.sources[~is_cut], edges.targets[~is_cut]), minlength=network.size)
    is_isolated = (remaining_degree == 0) & (network.adjacency.degree > 0)
    partitions = []
    for is_training in (True, False):
        node_mask = training_mask == is_training
        incident_count = int((node_mask[edges.sources] | node_mask[edges.targets]).sum())
        cut_fraction = int(is_cut.sum()) / max(incident_count, 1)
        partitions.append(SplitPartition(is_training, node_mask, cut_fraction, int(is_isolated[node_mask].sum())))
    return partitions


def build_split_trial(observed: ObservedData, hidden_fraction: float, random_seed: int) -> Trial:
    """Fit on the training partition's subgraph, and predict hidden labels in the test partition's.

    `random_seed` selects only the hidden labels; the partition is the same in every repeat.
    """
    training_mask = sample_training_mask(observed.network, observed.random_seed)
    test_nodes = np.flatnonzero(~training_mask)
    trial = build_holdout_trial(
        observed.select_nodes(test_nodes),
        hidden_fraction,
        random_seed,
        observed.select_nodes(np.flatnonzero(training_mask)),
    )
    return replace(trial, nodes=test_nodes[trial.nodes])


def is_first_covered_period(timeline: Timeline, cutoff_time: float) -> bool:
    """Return whether the customer table has lost the churners of the horizon before `cutoff_time`, but not after."""
    covered_horizons = (cutoff_time - timeline.lifecycle.coverage_starts.max()) / timeline.horizon
    return bool(-0.1 <= covered_horizons < 0.9)


def build_out_of_time_trial(timeline: Timeline, cutoff_time: float, shuffle: bool) -> Trial:
    """Fit on the data before `cutoff_time`, and predict churn within the next horizon.

    Only lines that were really at risk, and whose outcome is known, are scored. `shuffle` permutes both
    the training and the test outcomes.
    """
    if is_first_covered_period(timeline, cutoff_time):
        problem = build_held_out_problem(CustomerPeriods(timeline, cutoff_time + timeline.horizon))
    else:
        problem = build_dated_problem(CustomerPeriods(timeline, cutoff_time))
    observed = timeline.observe_outcomes(problem.scored_nodes, cutoff_time)
    if observed.is_pending.all() and len(observed.is_pending):
        raise InputError(
            f"Churn after {timeline.format_time(cutoff_time)} is not known yet, since it takes "
            f"{timeline.inactivity_days:g} days of silence to show. Use an earlier {make_option_placeholder('cutoff')}."
        )
    problem = problem.select_scored_rows(observed.is_evaluable)
    outcomes = observed.has_churned[observed.is_evaluable]
    if shuffle:
        problem = problem.shuffle_outcomes()
        outcomes = np.random.default_rng([problem.random_seed, 2]).permutation(outcomes)
    return Trial(
        ForecastTask(problem, build_snapshot(timeline, cutoff_time)),
        problem.scored_nodes,
        Labels.from_churn_flags(outcomes),
    )
