"""Monte Carlo simulation of the independent cascade model, which the other rules approximate."""

from collections.abc import Iterator

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.kernel import compiled_kernel, generate_streams, sample_uniform
from desktop_app.model.core.progress import track_progress
from desktop_app.model.spread.scenario import Scenario

_DRAWS_PER_BATCH = 5_000_000


def simulate_cascades(scenario: Scenario) -> Iterator[FloatArray]:
    """Yield, for each round, the fraction of runs in which each node has churned by that round.

    A node churns in round 0 with probability p⁰. In the next round, a churner activates each
    neighbour with probability β·w, once. Draws depend only on the random seed (common random
    numbers), so two scenarios differ by their parameters and not by sampling noise.
    """
    network = scenario.network
    adjacency = scenario.network.adjacency
    is_retained = scenario.is_retained
    churn_counts = np.zeros((scenario.round_count + 1, network.size), np.int32)
    streams = generate_streams(scenario.random_seed, scenario.run_count)
    batch_size = max(_DRAWS_PER_BATCH // max(network.size, 1), 1)
    graph_args = (adjacency.indptr, adjacency.neighbours, adjacency.outgoing, float(scenario.beta))
    for start in track_progress(range(0, scenario.run_count, batch_size), "Simulating"):
        _run_cascades(
            *graph_args, scenario.initial_risk, is_retained, streams[start : start + batch_size], churn_counts
        )
    for cumulative_counts in np.cumsum(churn_counts, axis=0, out=churn_counts):
        yield cumulative_counts / scenario.run_count


def compute_standard_error(risk: FloatArray, run_count: int) -> FloatArray:
    """Return the binomial standard error of a `risk` estimated from `run_count` cascades."""
    return np.sqrt(risk * (1 - risk) / run_count)


@compiled_kernel
def _run_cascades(
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    beta: float,
    initial_risk: FloatArray,
    is_retained: BoolArray,
    streams: IndexArray,
    churn_counts: IndexArray,
) -> None:
    """Run one cascade per stream, incrementing `churn_counts[round_index, node]` when a node churns."""
    node_count = len(initial_risk)
    queue = np.empty(node_count, np.int32)
    for stream in streams:
        is_blocked = is_retained.copy()
        tail = 0
        head = 0
        for node in range(node_count):
            if sample_uniform(stream, node) < initial_risk[node]:
                is_blocked[node] = True
                queue[tail] = node
                tail += 1
        for round_index in range(len(churn_counts)):
            frontier = queue[head:tail]
            head = tail
            for churner in frontier:
                churn_counts[round_index, churner] += 1
                for entry in range(indptr[churner], indptr[churner + 1]):
                    neighbour = neighbours[entry]
                    if sample_uniform(stream, node_count + entry) < beta * weights[entry]:  # noqa: SIM102
                        if not is_blocked[neighbour]:
                            is_blocked[neighbour] = True
                            queue[tail] = neighbour
                            tail += 1
