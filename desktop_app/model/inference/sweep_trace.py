"""A node-by-node trace of iterative classification or Gibbs sampling, for playback."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.kernel import sample_uniform
from desktop_app.model.inference.collective import sequential
from desktop_app.model.inference.collective.relational import RelationalModel
from desktop_app.model.inference.collective.sequential import BURN_IN_SWEEPS
from desktop_app.model.inference.collective.subgraph import InferenceSubgraph
from desktop_app.model.inference.methods import CLASSIFIERS
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.predicted_labels import PredictedLabels
from desktop_app.model.labels import UNKNOWN

# Gibbs records each update in the first sweeps of each phase, then whole sweeps at a stride.
_DETAILED_SWEEPS = 2
_SWEEP_STRIDE = 25
_MAX_TRACED_NODES = 39


@dataclass(frozen=True, eq=False)
class NodeUpdate:
    """One node's update: its `votes` by class, the resulting `probabilities`, and its class codes.

    `variate` is the uniform random number that selects the class in Gibbs sampling, and otherwise None.
    """

    node: int
    votes: FloatArray
    probabilities: FloatArray
    old_code: int
    new_code: int
    variate: float | None


@dataclass(frozen=True, eq=False)
class SweepState:
    """The class `codes` of the unlabelled nodes after `update`, or after a whole sweep if it is None.

    `sample_counts`, shape (nodes, classes), counts the classes sampled since the burn-in.
    """

    sweep: int
    codes: IndexArray
    sample_counts: IndexArray
    update: NodeUpdate | None = None

    @property
    def predicted_labels(self) -> PredictedLabels:
        is_labelled = self.codes != UNKNOWN
        return PredictedLabels(self.codes, is_labelled.astype(float), np.zeros(len(self.codes), bool))


@dataclass(frozen=True, eq=False)
class SweepTrace:
    """The `states` to play, and the class codes after each sweep, shape (sweeps, nodes)."""

    states: list[SweepState]
    codes_by_sweep: IndexArray


def can_trace_sweeps(method: str, node_count: int) -> bool:
    """Return whether `method` updates sequentially and the network is small enough to trace."""
    return node_count <= _MAX_TRACED_NODES and method.endswith(("+iterative", "+gibbs"))


def build_sweep_trace(observed: ObservedData, method: str) -> SweepTrace:
    """Reconstruct the individual node updates of `method` from the sweeps of an actual run.

    This is exact because a sweep updates each node once. For Gibbs sampling it traces chain 0.
    """
    classifier, _, procedure = method.partition("+")
    sorted_data = observed.sorted_by_id
    model = CLASSIFIERS[classifier].fit(sorted_data)
    subgraph = InferenceSubgraph.from_observed(sorted_data, model.normalise_by_sender)
    nodes = observed.network.id_order[subgraph.nodes]
    unlabelled_code = observed.class_count
    is_gibbs = procedure == "gibbs"
    order = np.arange(len(nodes)) if is_gibbs else sequential.generate_update_order(subgraph)

    def to_node_codes(subgraph_codes: IndexArray) -> IndexArray:
        codes = np.full(observed.network.size, UNKNOWN, np.int8)
        codes[nodes] = np.where(subgraph_codes == unlabelled_code, UNKNOWN, subgraph_codes.astype(np.int8))
        return codes

    row_codes: IndexArray = np.full(len(nodes), unlabelled_code, np.uint8)
    sample_counts = np.zeros((observed.network.size, unlabelled_code + 1), int)
    states = [SweepState(0, to_node_codes(row_codes), sample_counts[:, :-1].copy())]
    codes_by_sweep = []
    sweeps = sequential.iter_first_chain(subgraph, model) if is_gibbs else _iter_ica_sweeps(subgraph, model)
    for sweep, (stream, new_codes) in enumerate(sweeps, 1):
        is_sampling = is_gibbs and sweep > BURN_IN_SWEEPS
        if not is_gibbs or sweep - BURN_IN_SWEEPS * is_sampling <= _DETAILED_SWEEPS:
            for row in order.tolist():
                node = int(nodes[row])
                votes, probabilities = sequential.compute_node_update(subgraph, model, row, row_codes)
                old_code = int(to_node_codes(row_codes)[node])
                row_codes[row] = new_codes[row]
                sample_counts[node, new_codes[row]] += is_sampling
                codes = to_node_codes(row_codes)
                variate = sample_uniform(stream, row) if is_gibbs else None
                update = NodeUpdate(node, votes, probabilities, old_code, int(codes[node]), variate)
                states.append(SweepState(sweep, codes, sample_counts[:, :-1].copy(), update))
        else:
            row_codes = new_codes.copy()
            sample_counts[nodes, new_codes] += is_sampling
            if sweep == BURN_IN_SWEEPS or (is_sampling and sweep % _SWEEP_STRIDE == 0):
                states.append(SweepState(sweep, to_node_codes(row_codes), sample_counts[:, :-1].copy()))
        codes_by_sweep.append(to_node_codes(new_codes))
    return SweepTrace(states, np.array(codes_by_sweep))


def _iter_ica_sweeps(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[tuple[int, IndexArray]]:
    """Yield a dummy random stream and the class codes after each sweep of iterative classification."""
    _, *sweeps = sequential.run_iterative_classification(subgraph, model)
    for state in sweeps:
        yield (0, np.where(state.estimate.any(axis=1), state.estimate.argmax(axis=1), len(subgraph.prior)))
