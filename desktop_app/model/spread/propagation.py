"""The noisy-OR rule, its echo-free (non-backtracking) variant, and the noisy-OR gradient."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.kernel import kernel, repeated_kernel
from desktop_app.model.graph.connectivity import gather_entries
from desktop_app.model.spread.scenario import Scenario

_MIN_NODES_FOR_LOCAL_UPDATE = 3_000
_MAX_LOCAL_FRACTION = 0.04


def propagate_noisy_or(scenario: Scenario) -> Iterator[FloatArray]:
    """Yield the risks p(0) … p(T), where p_i(t+1) = 1 − (1 − p_i⁰) ∏_j (1 − β w_ji p_j(t))."""
    risk = scenario.initial_risk
    yield risk
    for _ in range(scenario.round_count):
        risk = compute_next_risk(scenario, risk)
        yield risk


def compute_next_risk(scenario: Scenario, risk: FloatArray) -> FloatArray:
    """Return every node's risk after one noisy-OR round from `risk`."""
    return _update_risk(scenario, risk, _get_all_nodes(len(risk)), np.empty(len(risk)))


def recompute_history(scenario: Scenario, history: Sequence[FloatArray], node: int) -> list[FloatArray]:
    """Return the noisy-OR risks per round, from the `history` of a scenario differing only at `node`.

    While the change has reached few nodes, only those nodes are recomputed.
    """
    network = scenario.network
    new_history = [scenario.initial_risk]
    reached = np.array([node], np.uint32)
    degree = network.adjacency.degree
    is_local = network.size >= _MIN_NODES_FOR_LOCAL_UPDATE
    for old_risk in history[1:]:
        if is_local := is_local and int(degree[reached].sum()) < _MAX_LOCAL_FRACTION * network.size:
            neighbours = network.adjacency.unsigned_indices[1][gather_entries(network, reached)[0]]
            reached = np.union1d(reached, neighbours)
            new_history.append(_update_risk(scenario, new_history[-1], reached, old_risk.copy()))
        else:
            new_history.append(compute_next_risk(scenario, new_history[-1]))
    return new_history


@lru_cache(1)
def _get_all_nodes(node_count: int) -> IndexArray:
    return np.arange(node_count, dtype=np.uint32)


def _update_risk(scenario: Scenario, risk: FloatArray, nodes: IndexArray, result: FloatArray) -> FloatArray:
    """Write the next round's risk of `nodes` to `result`, zero the retained nodes, and return it."""
    adjacency = scenario.network.adjacency
    kernel_args = (nodes, *adjacency.unsigned_indices, adjacency.incoming, float(scenario.beta), scenario.initial_risk)
    if len(nodes) < len(risk):
        _run_noisy_or_round(0, len(nodes), *kernel_args, risk, result)
    else:
        _run_noisy_or_round.map_rows(len(nodes), *kernel_args, risk, result)
    result[scenario.retained] = 0
    return result


@repeated_kernel
def _run_noisy_or_round(
    start_row: int,
    stop_row: int,
    nodes: IndexArray,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    beta: float,
    initial_risk: FloatArray,
    risk: FloatArray,
    result: FloatArray,
) -> None:
    """Write one noisy-OR update of `nodes[start_row:stop_row]` to `result`."""
    for node in nodes[start_row:stop_row]:
        survival = 1.0
        for entry in range(indptr[node], indptr[node + 1]):
            survival *= 1.0 - beta * weights[entry] * risk[neighbours[entry]]
        # In this form, a node that receives no risk retains its baseline bit for bit.
        result[node] = initial_risk[node] + (1.0 - initial_risk[node]) * (1.0 - survival)


def propagate_echo_free(scenario: Scenario) -> Iterator[FloatArray]:
    """Yield the risks per round by dynamic message passing, which is exact on trees.

    It is noisy-OR in which the message from j to i excludes the message from i to j.
    """
    return (risk for risk, _ in iter_echo_free_messages(scenario))


def iter_echo_free_messages(scenario: Scenario) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Yield each round's risks, and per CSR entry the message that the neighbour sends next."""
    network = scenario.network
    adjacency = scenario.network.adjacency
    is_retained = scenario.is_retained
    messages = scenario.initial_risk[adjacency.neighbours]
    yield scenario.initial_risk, messages
    for _ in range(scenario.round_count):
        probabilities = scenario.beta * adjacency.incoming * messages
        risk = np.zeros(network.size)
        messages = np.zeros(len(messages))
        _run_echo_free_round.map_rows(
            network.size,
            adjacency.indptr,
            adjacency.reverse_indices,
            probabilities,
            scenario.initial_risk,
            is_retained,
            risk,
            messages,
        )
        yield risk, messages


@repeated_kernel
def _run_echo_free_round(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    reverse_indices: IndexArray,
    probabilities: FloatArray,
    initial_risk: FloatArray,
    is_retained: BoolArray,
    risk: FloatArray,
    messages: FloatArray,
) -> None:
    """Write `risk` and the outgoing `messages`, from each CSR entry's transmission probability."""
    for node in range(start_row, stop_row):
        if is_retained[node]:
            continue
        product = 1.0
        zero_count = 0
        for entry in range(indptr[node], indptr[node + 1]):
            product, zero_count = _multiply_factor(product, zero_count, 1.0 - probabilities[entry])
        baseline = initial_risk[node]
        risk[node] = baseline + (1.0 - baseline) * (1.0 - _exclude_factor(product, zero_count, 1.0))
        for entry in range(indptr[node], indptr[node + 1]):
            cavity_product = _exclude_factor(product, zero_count, 1.0 - probabilities[entry])
            messages[reverse_indices[entry]] = baseline + (1.0 - baseline) * (1.0 - cavity_product)


@kernel
def _multiply_factor(product: float, zero_count: int, factor: float) -> tuple[float, int]:
    """Multiply `product` by `factor`, counting zeros separately so that any factor can be divided out."""
    return (product, zero_count + 1) if factor == 0.0 else (product * factor, zero_count)


@kernel
def _exclude_factor(product: float, zero_count: int, factor: float) -> float:
    """Return the product accumulated by `_multiply_factor`, with one `factor` divided out."""
    if factor == 0.0:
        return product if zero_count == 1 else 0.0
    return min(product / factor, 1.0) if zero_count == 0 else 0.0


def iter_gradients(
    scenario: Scenario, history: Sequence[FloatArray], values: FloatArray
) -> Iterator[tuple[int, FloatArray]]:
    """Yield (t, ∂ Σ values·p(T) / ∂ p(t)) for t = T … 0, by backpropagation.

    `history` holds the risks per round from `propagate_noisy_or`.
    """
    adjacency = scenario.network.adjacency
    gradient = values.astype(float)
    for round_index in range(scenario.round_count, -1, -1):
        gradient[scenario.retained] = 0
        yield round_index, gradient
        if round_index:
            next_gradient = gradient
            gradient = np.empty(len(gradient))
            graph_args = (*adjacency.unsigned_indices, adjacency.outgoing, float(scenario.beta))
            scaled_gradient = next_gradient * (1.0 - history[round_index])
            _propagate_gradient.map_rows(
                len(gradient), *graph_args, history[round_index - 1], scaled_gradient, gradient
            )
            _add_saturated_gradient(scenario, history[round_index - 1], next_gradient, gradient)


@repeated_kernel
def _propagate_gradient(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    beta: float,
    risk: FloatArray,
    scaled_gradient: FloatArray,
    gradient: FloatArray,
) -> None:
    """Backpropagate one round. `scaled_gradient` is the next round's gradient times (1 − p)."""
    # ∂p_i/∂p_j is (1 − p_i) with j's own factor divided out, times β w.
    for sender in range(start_row, stop_row):
        total = 0.0
        for entry in range(indptr[sender], indptr[sender + 1]):
            probability = beta * weights[entry]
            total += scaled_gradient[neighbours[entry]] * probability / max(1.0 - probability * risk[sender], 1e-300)
        gradient[sender] = total


def _add_saturated_gradient(
    scenario: Scenario, risk: FloatArray, next_gradient: FloatArray, gradient: FloatArray
) -> None:
    """Add the gradient terms of edges that transmit with probability 1, which requires β = 1.

    Their factor of zero cannot be divided out, so the other factors are multiplied again.
    """
    if scenario.beta < 1:
        return
    adjacency = scenario.network.adjacency
    probabilities = adjacency.incoming * risk[adjacency.neighbours]
    scaled_gradient = next_gradient * (1.0 - scenario.initial_risk)
    _accumulate_saturated_terms(adjacency.indptr, adjacency.neighbours, probabilities, scaled_gradient, gradient)


@kernel
def _accumulate_saturated_terms(
    indptr: IndexArray,
    neighbours: IndexArray,
    probabilities: FloatArray,
    scaled_gradient: FloatArray,
    gradient: FloatArray,
) -> None:
    """For each node with exactly one sender of probability 1, add its term to that sender's gradient."""
    for node in range(len(scaled_gradient)):
        product = 1.0
        zero_count = 0
        certain_sender = 0
        for entry in range(indptr[node], indptr[node + 1]):
            product, zero_count = _multiply_factor(product, zero_count, 1.0 - probabilities[entry])
            if probabilities[entry] == 1.0:
                certain_sender = neighbours[entry]
        if zero_count == 1:
            gradient[certain_sender] += scaled_gradient[node] * product
