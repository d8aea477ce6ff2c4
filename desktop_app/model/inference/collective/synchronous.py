"""Collective inference with synchronous updates: relaxation labelling and its variants.

Each procedure takes an InferenceSubgraph and a RelationalModel, and yields rounds from round 0.
"""

from collections.abc import Iterator

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.kernel import kernel
from desktop_app.model.inference.collective.relational import RelationalModel, classify_node
from desktop_app.model.inference.collective.subgraph import (
    CONVERGENCE_THRESHOLD,
    MAX_ROUNDS,
    STOP_THRESHOLD,
    InferenceRound,
    InferenceSubgraph,
)
from desktop_app.model.inference.observed_data import ObservedData

_COOLING_RATE = 0.99


def run_single_pass(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[InferenceRound]:
    """Classify each node once from its labelled neighbours, without collective inference."""
    rounds = _iterate_synchronously(subgraph, model, np.zeros_like(subgraph.fixed_votes))
    yield next(rounds)
    state = next(rounds)
    yield InferenceRound(state.nodes, state.estimate, state.change, has_converged=True)


def predict_from_labelled_neighbours(observed: ObservedData, model: RelationalModel, nodes: IndexArray) -> FloatArray:
    """Return class probabilities for `nodes`, labelled or not, from labelled neighbours alone.

    A node without labelled neighbours gets a zero row.
    """
    subgraph = InferenceSubgraph.from_observed(observed, model.normalise_by_sender, nodes)
    *_, state = run_single_pass(subgraph, model)
    return state.estimate


def run_relaxation(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[InferenceRound]:
    """Run relaxation labelling, P ← f(P), from the prior. Oscillating nodes are damped."""
    return _iterate_synchronously(subgraph, model, np.tile(subgraph.prior, (len(subgraph.nodes), 1)))


def run_annealed_relaxation(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[InferenceRound]:
    """Run P ← b·f(P) + (1 − b)·P from the prior; b starts at 1 and decays by 0.99 per round."""
    return _iterate_synchronously(subgraph, model, np.tile(subgraph.prior, (len(subgraph.nodes), 1)), _COOLING_RATE)


def run_spreading(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[InferenceRound]:
    """Run relaxation labelling from zero, so that a node votes only once a label has reached it."""
    return _iterate_synchronously(subgraph, model, np.zeros_like(subgraph.fixed_votes), until_all_reached=True)


def _iterate_synchronously(
    subgraph: InferenceSubgraph,
    model: RelationalModel,
    initial: FloatArray,
    cooling_rate: float = 1.0,
    until_all_reached: bool = False,
) -> Iterator[InferenceRound]:
    """Yield rounds from the `initial` estimate until the change is under STOP_THRESHOLD.

    Step sizes decay by `cooling_rate` per round, or adapt per node if it is 1. With
    `until_all_reached`, a round that reaches a new node does not count towards MAX_ROUNDS.
    """
    previous = current = initial
    step_sizes = np.ones(len(initial))
    model_arguments = model.kernel_arguments
    round_count = 0
    yield InferenceRound(subgraph.nodes, current, np.nan, has_converged=False)
    while round_count < MAX_ROUNDS:
        updated = np.empty_like(current)
        chunk_results = _update_estimates.map_rows(
            len(current),
            *subgraph.kernel_arrays,
            previous,
            current,
            step_sizes,
            cooling_rate == 1,
            updated,
            *model_arguments,
        )
        change = max(chunk[0] for chunk in chunk_results)
        reached_new_node = any(chunk[1] for chunk in chunk_results)
        previous = current
        current = updated
        yield InferenceRound(subgraph.nodes, current, change, change < CONVERGENCE_THRESHOLD)
        if change < STOP_THRESHOLD:
            return
        if cooling_rate < 1:
            step_sizes *= cooling_rate
        if not (until_all_reached and reached_new_node):
            round_count += 1


@kernel
def _update_estimates(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    fixed_votes: FloatArray,
    previous: FloatArray,
    current: FloatArray,
    step_sizes: FloatArray,
    use_damping: bool,
    updated: FloatArray,
    matrix: FloatArray | None,
    bias: FloatArray,
    normalise_input: bool,
    use_softmax: bool,
    is_binary: bool | None,
) -> tuple[float, bool]:
    """Write one round, P + step size · (f(P) − P), to `updated` for a range of rows.

    With `use_damping`, a node's step size is halved when it reverses its previous step, and otherwise recovers
    towards 1. Return the largest |f(P) − P| and whether a node was reached for the first time.
    """
    class_count = fixed_votes.shape[1] if is_binary is None else 2
    max_change = 0.0
    reached_new_node = False
    votes = np.empty(class_count)
    delta = np.empty(class_count)
    for row in range(start_row, stop_row):
        # Sum two classes per traversal, since traversing the row dominates the cost.
        for k in range(0, class_count, 2):
            k_next = min(k + 1, class_count - 1)
            total = fixed_votes[row, k]
            next_total = fixed_votes[row, k_next]
            for entry in range(indptr[row], indptr[row + 1]):
                total += weights[entry] * current[neighbours[entry], k]
                next_total += weights[entry] * current[neighbours[entry], k_next]
            votes[k] = total
            votes[k_next] = next_total
        has_votes = classify_node(votes, delta, matrix, bias, normalise_input, use_softmax, is_binary)
        alignment = 0.0
        last_step_squared = 0.0
        current_sum = 0.0
        previous_sum = 0.0
        for k in range(class_count):
            delta[k] = delta[k] - current[row, k] if has_votes else 0.0
            last_step = current[row, k] - previous[row, k]
            alignment = alignment + delta[k] * last_step
            last_step_squared = last_step_squared + last_step * last_step
            current_sum = current_sum + current[row, k]
            previous_sum = previous_sum + previous[row, k]
            max_change = max(max_change, abs(delta[k]))
        reached_new_node |= has_votes and current_sum == 0
        if use_damping and previous_sum > 0:
            is_oscillating = alignment * step_sizes[row] < -0.7 * last_step_squared
            step_sizes[row] = step_sizes[row] * 0.5 if is_oscillating else min(step_sizes[row] * 1.1, 1.0)
        for k in range(class_count):
            updated[row, k] = current[row, k] + step_sizes[row] * delta[k]
    return max_change, reached_new_node
