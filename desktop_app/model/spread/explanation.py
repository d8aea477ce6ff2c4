"""Attribution of one node's risk to its baseline and its neighbours."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from desktop_app.model.core.arrays import Array, FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.kernel import kernel
from desktop_app.model.spread.propagation import iter_echo_free_messages
from desktop_app.model.spread.rules import SpreadRun
from desktop_app.model.spread.scenario import Scenario


@dataclass(frozen=True, eq=False)
class RiskExplanation:
    """One node's `risk`, split into `baseline_contribution` and the neighbours' `contributions`.

    `senders`, their edge `weights`, their `messages` (the risk that each sends) and `contributions`
    are aligned, in descending order of contribution.
    """

    risk: float
    baseline: float
    baseline_contribution: float
    senders: IndexArray
    weights: FloatArray
    messages: FloatArray
    contributions: FloatArray


def explain_risk(run: SpreadRun, node: int, round_index: int) -> RiskExplanation:
    """Split the risk of `node` at `round_index` in proportion to each cause's term of −log(1 − p).

    Causes with probability 1 receive all of it. The simulated rule has no such terms, so it uses
    those of the echo-free rule.
    """
    scenario = run.scenario
    adjacency = run.scenario.network.adjacency
    row = adjacency.get_row_slice(node)
    senders = adjacency.neighbours[row]
    weights = adjacency.incoming[row]
    if round_index == 0:
        messages: FloatArray = np.zeros(len(senders))
    elif run.rule == "noisy-or":
        messages = run.history[round_index - 1][senders].astype(float)
    else:
        messages = next(islice(iter_echo_free_messages(scenario), round_index - 1, None))[1][row]
    baseline = float(scenario.initial_risk[node])
    risk = float(run.history[round_index][node])
    probabilities = np.concatenate([[baseline], scenario.beta * weights * messages])
    if baseline >= 1:
        probabilities[1:] = 0
    is_certain = probabilities >= 1
    terms = is_certain.astype(float) if is_certain.any() else -np.log1p(-probabilities)
    contributions = risk * divide_or_default(terms, terms.sum())
    order = np.argsort(-contributions[1:], kind="stable")
    order = order[weights[order] * messages[order] > 0]
    return RiskExplanation(
        risk, baseline, contributions[0], senders[order], weights[order], messages[order],
        contributions[1:][order],
    )  # fmt: skip


def find_strongest_path(scenario: Scenario, node: int, max_hops: int) -> list[int]:
    """Return the path from a seed node to `node`, of at most `max_hops` edges, that maximises ∏ β·w.

    Return an empty list if there is none, or if `node` is itself a seed node.
    """
    adjacency = scenario.network.adjacency
    best = np.zeros(scenario.network.size)
    best[node] = 1
    seed_nodes = np.flatnonzero(scenario.initial_risk >= 1)
    if not len(seed_nodes) or scenario.initial_risk[node] >= 1:
        return []
    next_hops_by_round: list[Array] = []
    for _ in range(max_hops):
        next_hops = np.full(len(best), -1, np.int32)
        updated = best.copy()
        graph_args = (adjacency.indptr, adjacency.neighbours, adjacency.incoming, float(scenario.beta))
        _relax_edges(*graph_args, best, best[seed_nodes].max(), updated, next_hops)
        updated[scenario.retained] = 0
        if np.array_equal(updated, best):
            break
        best = updated
        next_hops_by_round.append(next_hops)
    path = [int(seed_nodes[best[seed_nodes].argmax()])]
    for next_hops in reversed(next_hops_by_round):
        if next_hops[path[-1]] >= 0:
            path.append(int(next_hops[path[-1]]))
    return path if best[path[0]] > 0 else []


@kernel
def _relax_edges(
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    beta: float,
    best: FloatArray,
    threshold: float,
    updated: FloatArray,
    next_hops: IndexArray,
) -> None:
    """Run one max-product Bellman-Ford step, from the nodes whose `best` exceeds `threshold`.

    Write improved path probabilities to `updated`, and the successor on each path to `next_hops`.
    """
    for receiver in range(len(best)):
        if best[receiver] > threshold:
            for entry in range(indptr[receiver], indptr[receiver + 1]):
                sender = neighbours[entry]
                probability = best[receiver] * beta * weights[entry]
                if probability > updated[sender]:
                    updated[sender] = probability
                    next_hops[sender] = receiver
