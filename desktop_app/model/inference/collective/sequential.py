"""Collective inference with sequential hard labels: iterative classification and Gibbs sampling.

In an array of class codes, the number of classes is the code of a node that has no label yet.
"""

from collections.abc import Iterator

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.kernel import compiled_kernel, generate_streams, kernel, sample_uniform
from desktop_app.model.inference.collective.relational import RelationalModel, classify_node
from desktop_app.model.inference.collective.subgraph import MAX_ROUNDS, InferenceRound, InferenceSubgraph

CHAIN_COUNT = 4
BURN_IN_SWEEPS = 200
SAMPLING_SWEEPS = 2_000
SWEEPS_PER_ROUND = 20
_CHAIN_DEVIATION_THRESHOLD = 0.05


def run_iterative_classification(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[InferenceRound]:
    """Run the iterative classification algorithm (ICA) until a sweep changes no label.

    Each node in turn takes its most probable class. The estimate is the distribution from which
    that class was chosen, so it retains the uncertainty.
    """
    node_count, class_count = subgraph.fixed_votes.shape
    codes = np.full(node_count, class_count, np.uint8)
    order = generate_update_order(subgraph)
    estimate = np.zeros((node_count, class_count))
    round_count = 0
    yield InferenceRound(subgraph.nodes, estimate, np.nan, has_converged=False)
    while round_count < MAX_ROUNDS:
        previous_codes = codes.copy()
        estimate = estimate.copy()
        _run_ica_sweep(order, *subgraph.kernel_arrays, codes, estimate, *model.kernel_arguments)
        has_changed = codes != previous_codes
        yield InferenceRound(subgraph.nodes, estimate, has_changed.sum() / max(node_count, 1), not has_changed.any())
        if not has_changed.any():
            return
        if (previous_codes[has_changed] != class_count).all():
            round_count += 1


def generate_update_order(subgraph: InferenceSubgraph) -> IndexArray:
    """Return the seeded random order in which iterative classification visits the rows."""
    return np.random.default_rng(subgraph.random_seed).permutation(len(subgraph.nodes))


def _create_random_streams(subgraph: InferenceSubgraph) -> IndexArray:
    """Return a random stream for each sweep of each Gibbs chain, shape (sweeps, chains)."""
    return generate_streams(
        subgraph.random_seed, CHAIN_COUNT * (BURN_IN_SWEEPS + SAMPLING_SWEEPS // CHAIN_COUNT)
    ).reshape(-1, CHAIN_COUNT)


def iter_first_chain(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[tuple[int, IndexArray]]:
    """Yield each sweep's random stream and resulting codes for chain 0 of `run_gibbs_sampling`."""
    node_count, class_count = subgraph.fixed_votes.shape
    codes = np.full((1, node_count), class_count, np.uint8)
    probability_sums = np.zeros((1, node_count, class_count))
    for streams in _create_random_streams(subgraph):
        _run_gibbs_sweeps(
            0, 1, streams[None], *subgraph.kernel_arrays, codes, probability_sums, *model.kernel_arguments
        )
        yield streams[0], codes[0].copy()


def compute_node_update(
    subgraph: InferenceSubgraph, model: RelationalModel, row: int, codes: IndexArray
) -> tuple[FloatArray, FloatArray]:
    """Return the votes and class probabilities of subgraph node `row` under the current `codes`.

    The probabilities are all 0 if no neighbour votes.
    """
    votes = np.zeros(len(subgraph.prior) + 1)
    probabilities = np.zeros(len(subgraph.prior))
    _sum_votes(row, *subgraph.kernel_arrays, codes, votes)
    classify_node(votes[:-1], probabilities, *model.kernel_arguments)
    return votes[:-1], probabilities


def run_gibbs_sampling(subgraph: InferenceSubgraph, model: RelationalModel) -> Iterator[InferenceRound]:
    """Run Gibbs sampling in independent chains, which share SAMPLING_SWEEPS after their burn-in.

    The estimate averages the conditional probabilities (Rao-Blackwellisation), which has less variance than
    counting samples. `change` is the mean total variation distance from a chain to the mean.
    """
    node_count, class_count = subgraph.fixed_votes.shape
    codes = np.full((CHAIN_COUNT, node_count), class_count, np.uint8)
    probability_sums = np.zeros((CHAIN_COUNT, node_count, class_count))
    streams = _create_random_streams(subgraph)
    yield InferenceRound(subgraph.nodes, np.zeros((node_count, class_count)), np.nan, has_converged=False)
    for first_sweep in range(0, len(streams), SWEEPS_PER_ROUND):
        if first_sweep <= BURN_IN_SWEEPS:
            probability_sums[:] = 0
        batch = streams[first_sweep : first_sweep + SWEEPS_PER_ROUND]
        _run_gibbs_sweeps.map_rows(
            CHAIN_COUNT, batch, *subgraph.kernel_arrays, codes, probability_sums, *model.kernel_arguments
        )
        chain_estimates = probability_sums / np.maximum(probability_sums @ np.ones(class_count), 1e-300)[:, :, None]
        estimate = chain_estimates.mean(axis=0)
        estimate /= np.maximum(estimate @ np.ones(class_count), 1e-300)[:, None]
        deviation = float(np.abs(chain_estimates - estimate).sum() / max(2 * CHAIN_COUNT * node_count, 1))
        note = f"{CHAIN_COUNT} chains, on average {deviation:.3f} from their mean."
        yield InferenceRound(
            subgraph.nodes,
            estimate,
            deviation,
            first_sweep >= BURN_IN_SWEEPS and deviation < _CHAIN_DEVIATION_THRESHOLD,
            note,
        )


@kernel
def _sum_votes(
    row: int,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    fixed_votes: FloatArray,
    codes: IndexArray,
    votes: FloatArray,
) -> None:
    """Write the neighbour weight of `row` by class to `votes`, whose extra slot takes the unlabelled."""
    for k in range(fixed_votes.shape[1]):
        votes[k] = fixed_votes[row, k]
    for entry in range(indptr[row], indptr[row + 1]):
        votes[codes[neighbours[entry]]] += weights[entry]


@kernel
def _run_ica_sweep(
    order: IndexArray,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    fixed_votes: FloatArray,
    codes: IndexArray,
    estimate: FloatArray,
    matrix: FloatArray | None,
    bias: FloatArray,
    normalise_input: bool,
    use_softmax: bool,
    is_binary: bool | None,
) -> None:
    """Assign each row in `order` its most probable class, updating `codes` and `estimate` in place."""
    class_count = fixed_votes.shape[1]
    vote_buffer = np.zeros(class_count + 1)
    probabilities = np.empty(class_count)
    votes = vote_buffer[:class_count]
    for row in order:
        _sum_votes(row, indptr, neighbours, weights, fixed_votes, codes, vote_buffer)
        if classify_node(votes, probabilities, matrix, bias, normalise_input, use_softmax, is_binary):
            codes[row] = np.argmax(probabilities)
            for k in range(class_count):
                estimate[row, k] = probabilities[k]


@compiled_kernel
def _run_gibbs_sweeps(
    start_chain: int,
    stop_chain: int,
    streams: IndexArray,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    fixed_votes: FloatArray,
    chain_codes: IndexArray,
    chain_sums: FloatArray,
    matrix: FloatArray | None,
    bias: FloatArray,
    normalise_input: bool,
    use_softmax: bool,
    is_binary: bool | None,
) -> None:
    """Advance a range of chains by one sweep per row of `streams`.

    `chain_codes`, shape (chains, nodes), is resampled in place, and the conditional probabilities
    are added to `chain_sums`, shape (chains, nodes, classes).
    """
    node_count = len(fixed_votes)
    class_count = fixed_votes.shape[1] if is_binary is None else 2
    vote_buffer = np.zeros(class_count + 1)
    probabilities = np.empty(class_count)
    votes = vote_buffer[:class_count]
    for chain in range(start_chain, stop_chain):
        codes = chain_codes[chain]
        sums = chain_sums[chain]
        for stream in streams[:, chain]:
            for row in range(node_count):
                _sum_votes(row, indptr, neighbours, weights, fixed_votes, codes, vote_buffer)
                if classify_node(votes, probabilities, matrix, bias, normalise_input, use_softmax, is_binary):
                    variate = sample_uniform(stream, row)
                    sampled_code = 0
                    for k in range(class_count):
                        sums[row, k] += probabilities[k]
                        variate -= probabilities[k]
                        sampled_code += 1 if variate >= 0 else 0
                    codes[row] = min(sampled_code, class_count - 1)
