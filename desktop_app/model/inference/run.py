"""Running an inference method, and keeping its rounds for playback."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.options import Options, option
from desktop_app.model.core.progress import track_progress
from desktop_app.model.inference.collective import belief
from desktop_app.model.inference.collective.subgraph import MAX_ROUNDS, InferenceRound
from desktop_app.model.inference.methods import get_method, is_randomised, score_labelled_nodes
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.predicted_labels import PredictedLabels

_MAX_STORED_BYTES = 160_000_000


@dataclass(frozen=True)
class InferOptions(Options):
    """The choice of inference method and its parameters."""

    method: str = option(
        "auto", "Method", "auto, belief, poisson, flat, flat-trees, or CLASSIFIER+INFERENCE such as wvrn+relaxation."
    )
    use_strengths: bool = option(False, "Use tie strengths", "Otherwise a tie is simply present or absent.")
    psi: str = option("", "ψ", "For belief: how well classes go together, as in 0.8,0.2;0.2,0.8. Learnt if empty.")

    def __post_init__(self) -> None:
        super().__post_init__()
        get_method(self.method)
        if self.psi:
            belief.parse_psi(self.psi)


@dataclass(frozen=True, eq=False)
class InferenceResult:
    """A completed run. `changes` has the convergence measure of each round from round 1.

    `stored_rounds` maps round indices to states. A very large run stores only evenly spaced rounds and the
    last.
    """

    observed: ObservedData
    method: str
    stored_rounds: dict[int, InferenceRound]
    changes: FloatArray

    @property
    def round_count(self) -> int:
        return len(self.changes)

    @property
    def final_round(self) -> InferenceRound:
        return self.stored_rounds[self.round_count]

    def get_round(self, round_index: int) -> InferenceRound:
        """Return the latest stored round at or before `round_index`."""
        return self.stored_rounds[max(index for index in self.stored_rounds if index <= max(round_index, 0))]

    def predict_labels(self, round_index: int) -> PredictedLabels:
        """Return the labels predicted at `round_index`; round 0 has only initial values, so none."""
        node_count = self.observed.network.size
        state = self.get_round(round_index)
        if not round_index:
            return PredictedLabels.create_empty(node_count)
        return PredictedLabels.from_probabilities(node_count, state.nodes, state.estimate)

    @property
    def convergence_summary(self) -> str:
        if not self.final_round.has_converged:
            status = f"Did not converge in {self.round_count} rounds (last change {self.final_round.change:.2g})."
        else:
            status = f"Converged in {self.round_count} rounds." if self.round_count > 1 else ""
        return f"{self.final_round.note} {status}".strip()


def run_inference(observed: ObservedData, method: str, psi_text: str = "") -> InferenceResult:
    """Fit `method` to `observed` and infer its unknown labels. `psi_text` applies only to `belief`."""
    stored_rounds = dict[int, InferenceRound]()
    changes = []
    stride = 1
    rounds = _iter_belief_rounds(observed, psi_text) if method == "belief" else _iter_method_rounds(observed, method)
    for round_index, state in enumerate(track_progress(rounds, "Inferring", MAX_ROUNDS)):
        if len(stored_rounds) * state.estimate.nbytes > _MAX_STORED_BYTES and len(stored_rounds) > 2:
            stride *= 2
        stored_rounds = {index: stored for index, stored in stored_rounds.items() if index % stride == 0}
        stored_rounds[round_index] = state
        changes.append(state.change)
    return InferenceResult(observed, method, stored_rounds, np.array(changes[1:]))


def _iter_belief_rounds(observed: ObservedData, psi_text: str) -> Iterator[InferenceRound]:
    note = "" if psi_text or belief.can_estimate_psi(observed) else belief.ASSUMED_PSI_NOTE
    rounds = belief.run_belief_propagation(observed, belief.resolve_psi(observed, psi_text), record_messages=True)
    return (replace(state, note=note) for state in rounds)


def _iter_method_rounds(observed: ObservedData, method: str) -> Iterator[InferenceRound]:
    """Return the rounds of `method`; a randomised method runs in id order, for reproducibility."""
    if not is_randomised(method):
        return get_method(method).fit(observed)(observed)
    sorted_data = observed.sorted_by_id
    id_order = observed.network.id_order
    rounds = get_method(method).fit(sorted_data)(sorted_data)
    return (replace(state, nodes=id_order[state.nodes]) for state in rounds)


def score_all_nodes(inference: InferenceResult) -> FloatArray:
    """Return class probabilities for all nodes, scoring labelled nodes without their own labels.

    Raise InputError unless the method ends in `+none`.
    """
    if not inference.method.endswith("+none"):
        raise InputError("Known members can be scored only by a method that ends in +none.")
    observed = inference.observed
    labelled_scores = score_labelled_nodes(inference.method, observed.sorted_by_id)[observed.network.id_rank]
    return np.where(
        observed.labels.is_known[:, None], labelled_scores, inference.final_round.to_probabilities(observed)
    )
