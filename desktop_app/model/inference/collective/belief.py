"""Loopy belief propagation (sum-product) on a pairwise Markov random field."""

from collections.abc import Iterator

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.connectivity import gather_entries, has_cycles
from desktop_app.model.inference.collective.subgraph import (
    CONVERGENCE_THRESHOLD,
    MAX_ROUNDS,
    STOP_THRESHOLD,
    InferenceRound,
    InferenceSubgraph,
)
from desktop_app.model.inference.observed_data import ObservedData

_DAMPING = 0.3
_PRIOR_HOMOPHILY = 0.6
# The prior weighs as much as eight edges between labelled nodes, counted at both endpoints.
_PRIOR_PSEUDOCOUNT = 16
_MAX_RECORDED_MESSAGES = 20_000
ASSUMED_PSI_NOTE = "No two known members are tied, so ψ assumes that like attracts like."


def can_estimate_psi(observed: ObservedData) -> bool:
    """Return whether any edge joins two labelled nodes."""
    return bool(observed.neighbour_class_weights[observed.labels.is_known].any())


def parse_psi(text: str) -> FloatArray:
    """Parse a compatibility matrix: rows separated by semicolons, cells by commas or spaces.

    Raise InputError unless it is symmetric, finite and positive.
    """
    try:
        psi = np.array([row.replace(",", " ").split() for row in text.strip("; ").split(";")], float)
    except ValueError:
        psi = np.zeros((1, 1))
    if not (np.isfinite(psi) & (psi > 0)).all() or not np.array_equal(psi, psi.T):
        raise InputError(
            f"{make_option_placeholder('psi')}: “{text}” is not a symmetric table of numbers above 0, such as "
            "0.8,0.2;0.2,0.8."
        )
    return psi


def resolve_psi(observed: ObservedData, psi_text: str) -> FloatArray:
    """Return the compatibility matrix parsed from `psi_text`, or estimated if that is empty."""
    psi = parse_psi(psi_text) if psi_text else estimate_psi(observed)
    if len(psi) != observed.class_count:
        raise InputError(f"{make_option_placeholder('psi')} needs a row for each of {observed.class_count} classes.")
    return psi


def estimate_psi(observed: ObservedData) -> FloatArray:
    """Estimate ψ(a, b): the frequency of edges between classes a and b, relative to independence.

    Edge counts between labelled nodes are smoothed towards a single same-class rate, which is all
    that few labels can determine. ψ is then scaled so that a neighbour at the prior sends an
    uninformative message: Σ_b ψ(a, b)·prior(b) = 1.
    """
    edge_counts = observed.one_hot.T @ observed.neighbour_class_weights
    prior = observed.labels.class_priors
    class_count = observed.class_count
    independent = np.outer(prior, prior)
    is_diagonal = np.eye(class_count, dtype=bool)
    baseline_rate = independent[is_diagonal].sum()
    prior_rate = baseline_rate + _PRIOR_HOMOPHILY * (1 - baseline_rate)
    same_class_rate = (np.trace(edge_counts) + _PRIOR_PSEUDOCOUNT * prior_rate) / (
        edge_counts.sum() + _PRIOR_PSEUDOCOUNT
    )
    smoothing_target = independent * np.where(
        is_diagonal, same_class_rate / baseline_rate, (1 - same_class_rate) / max(1 - baseline_rate, 1e-12)
    )
    psi = (
        divide_or_default(edge_counts + max(class_count**2, _PRIOR_PSEUDOCOUNT) * smoothing_target, independent, 1.0)
        + 1e-9
    )
    for _ in range(200):
        scale = (psi @ prior) ** -0.5
        psi *= np.outer(scale, scale)
    return psi


def run_belief_propagation(
    observed: ObservedData, psi: FloatArray, stop_threshold: float = STOP_THRESHOLD, record_messages: bool = False
) -> Iterator[InferenceRound]:
    """Yield rounds of sum-product until the largest message change is under `stop_threshold`.

    Updates are damped if the network has cycles. An edge of weight w has potential 1 + w·(ψ − 1).
    `record_messages` is ignored on a network of more than _MAX_RECORDED_MESSAGES CSR entries.
    """
    subgraph = InferenceSubgraph.from_observed(observed, normalise_by_sender=False)
    class_count = observed.class_count
    log_potentials = np.tile(np.log(np.maximum(subgraph.prior, 1e-300)), (len(subgraph.nodes), 1))
    adjacency = observed.network.adjacency
    row_arguments = (*adjacency.unsigned_indices, observed.weights, subgraph.nodes)
    _add_fixed_messages(*row_arguments, *_build_fixed_messages(observed, psi), log_potentials)
    messages, next_messages = np.ones((2, len(subgraph.neighbours), class_count))
    beliefs = np.zeros((len(subgraph.nodes), class_count))
    yield InferenceRound(subgraph.nodes, beliefs, np.nan, has_converged=False)
    step_size = 1 - _DAMPING if has_cycles(observed.network) else 1.0
    record_messages &= len(adjacency.neighbours) <= _MAX_RECORDED_MESSAGES
    edge_arguments = (subgraph.unsigned_indices[0], subgraph.reverse_indices, subgraph.weights)
    fixed_arguments = (*edge_arguments, psi, class_count == 2 or None, step_size, log_potentials)
    for _ in range(MAX_ROUNDS):
        incoming_messages = _collect_incoming_messages(observed, psi, subgraph, messages) if record_messages else None
        beliefs = np.empty_like(beliefs)
        change = max(_update_messages.map_rows(len(beliefs), *fixed_arguments, messages, next_messages, beliefs))
        messages, next_messages = next_messages, messages
        yield InferenceRound(
            subgraph.nodes, beliefs, change, change < CONVERGENCE_THRESHOLD, incoming_messages=incoming_messages
        )
        if change < stop_threshold:
            return


def _collect_incoming_messages(
    observed: ObservedData, psi: FloatArray, subgraph: InferenceSubgraph, messages: FloatArray
) -> FloatArray:
    """Return the normalised message that each CSR entry (u, v) carries to u; NaN if there is none."""
    network = observed.network
    incoming = np.full((len(observed.weights), len(psi)), np.nan)
    entries, _ = gather_entries(network, subgraph.nodes)
    message_indices, fixed_messages = _build_fixed_messages(observed, psi)
    entry_rows = message_indices[network.adjacency.neighbours[entries]]
    incoming[entries] = 1 + observed.weights[entries, None] * (fixed_messages[entry_rows] - 1)
    incoming[entries[entry_rows < 0]] = messages[subgraph.reverse_indices]
    return incoming / incoming.sum(axis=1, keepdims=True)


def _build_fixed_messages(observed: ObservedData, psi: FloatArray) -> tuple[IndexArray, FloatArray]:
    """Return each node's row index (-1 if unlabelled) into a table of messages, and that table.

    The table has one row per class, then one per node whose label is a probability.
    """
    labels = observed.labels
    soft_label_nodes = np.flatnonzero(labels.has_fixed_probability)
    message_indices = labels.codes.astype(np.int32)
    message_indices[soft_label_nodes] = len(psi) + np.arange(len(soft_label_nodes))
    return message_indices, np.vstack([psi, observed.one_hot[soft_label_nodes] @ psi])


@kernel
def _add_fixed_messages(
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    nodes: IndexArray,
    message_indices: IndexArray,
    fixed_messages: FloatArray,
    log_potentials: FloatArray,
) -> None:
    """Add the log messages from the labelled neighbours of `nodes` to `log_potentials`."""
    log_messages = np.log(fixed_messages)
    for row, node in enumerate(nodes):
        for entry in range(indptr[node], indptr[node + 1]):
            index = message_indices[neighbours[entry]]
            weight = weights[entry]
            if index < 0:
                continue
            for k in range(log_potentials.shape[1]):
                is_unit_weight = weight == 1
                log_potentials[row, k] += (
                    log_messages[index, k] if is_unit_weight else np.log1p(weight * (fixed_messages[index, k] - 1))
                )


@kernel
def _update_messages(
    start_row: int,
    stop_row: int,
    indptr: IndexArray,
    reverse_indices: IndexArray,
    weights: FloatArray,
    psi: FloatArray,
    is_binary: bool | None,
    step_size: float,
    log_potentials: FloatArray,
    messages: FloatArray,
    next_messages: FloatArray,
    beliefs: FloatArray,
) -> float:
    """Write `beliefs` and outgoing `next_messages` for a range of rows; return the largest change.

    The message at CSR entry (u, v) goes from u to v, so a row writes only its own entries. Messages are
    scaled to mean 1. Their running product is moved into a log sum whenever it nears overflow or
    underflow. `is_binary` is True or None, so that numba unrolls the loops over two classes.
    """
    class_count = len(psi) if is_binary is None else 2
    max_change = 0.0
    cavity = np.empty(class_count)
    message = np.empty(class_count)
    for row in range(start_row, stop_row):
        max_log_belief = -np.inf
        total = 0.0
        for k in range(class_count):
            log_belief = log_potentials[row, k]
            product = 1.0
            for entry in range(indptr[row], indptr[row + 1]):
                product *= messages[reverse_indices[entry], k]
                if not 1e-200 < product < 1e200:
                    log_belief = log_belief + np.log(product)
                    product = 1.0
            beliefs[row, k] = log_belief + np.log(product)
            max_log_belief = max(max_log_belief, beliefs[row, k])
        for k in range(class_count):
            beliefs[row, k] = np.exp(beliefs[row, k] - max_log_belief)
            total += beliefs[row, k]
        for k in range(class_count):
            beliefs[row, k] /= total
        for entry in range(indptr[row], indptr[row + 1]):
            reverse_entry = reverse_indices[entry]
            weight = weights[entry]
            cavity_sum = 0.0
            total = 0.0
            for k in range(class_count):
                cavity[k] = beliefs[row, k] / messages[reverse_entry, k]
                cavity_sum += cavity[k]
                message[k] = 0
            for j in range(class_count):
                cavity_value = cavity[j]
                for k in range(class_count):
                    message[k] += psi[j, k] * cavity_value
            for k in range(class_count):
                message[k] = weight * message[k] + (1 - weight) * cavity_sum
                total += message[k]
            for k in range(class_count):
                delta = message[k] * class_count / total - messages[entry, k]
                next_messages[entry, k] = messages[entry, k] + step_size * delta
                max_change = max(max_change, abs(delta) / class_count)
    return max_change
