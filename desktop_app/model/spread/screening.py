"""Cheap influence computations for cases in which the upper bound prunes few candidates.

That happens among many similar nodes: the ends of pairs and chains, or the leaves of a star.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values
from desktop_app.model.core.kernel import compiled_kernel
from desktop_app.model.spread.scenario import Scenario

_MAX_EDGES = 400


def compute_local_influence(scenario: Scenario, history: Sequence[FloatArray], nodes: IndexArray) -> FloatArray:
    """Return the exact influence of each of `nodes`, or inf if it spreads over too many edges."""
    adjacency = scenario.network.adjacency
    csr = (adjacency.indptr, adjacency.neighbours, scenario.beta * adjacency.incoming)
    return _propagate_locally(nodes, *csr, np.stack(history), scenario.is_retained)


def count_preceding_twins(scenario: Scenario, nodes: IndexArray) -> IndexArray:
    """Count, for each leaf in `nodes`, the earlier leaves with the same neighbour, weights and risk.

    Such twins have equal influence. Other nodes have the count 0.
    """
    adjacency = scenario.network.adjacency
    leaves = np.flatnonzero((adjacency.degree[nodes] == 1) & ~np.isin(nodes, scenario.retained))
    entries = adjacency.indptr[nodes[leaves]]
    entry_arrays = (adjacency.neighbours, adjacency.incoming, adjacency.outgoing)
    signatures = pl.DataFrame(
        [*(array[entries] for array in entry_arrays), scenario.initial_risk[nodes[leaves]]], orient="col"
    )
    counts = signatures.select(pl.int_range(pl.len()).over(signatures.columns)).to_series()
    return copy_with_values(np.zeros(len(nodes), np.int64), leaves, counts.to_numpy())


@compiled_kernel
def _propagate_locally(
    nodes: IndexArray,
    indptr: IndexArray,
    neighbours: IndexArray,
    probabilities: FloatArray,
    history: FloatArray,
    is_retained: BoolArray,
) -> FloatArray:
    """Seed each of `nodes` in turn, and rerun noisy-OR on only the nodes that it reaches.

    Return the influence, or inf where their degrees sum to more than `_MAX_EDGES`.
    """
    influence = np.full(len(nodes), np.inf)
    local_index = np.full(len(is_retained), -1)
    reached = np.empty(_MAX_EDGES + 1, np.int64)
    risk = np.empty((len(history), _MAX_EDGES + 1))
    for index, node in enumerate(nodes):
        reached[0], local_index[node] = node, 0
        risk[:, 0] = 1.0
        count, expanded_count, edge_count = 1, 0, indptr[node + 1] - indptr[node]
        for round_index in range(1, len(history)):
            if edge_count > _MAX_EDGES:
                break
            frontier, expanded_count = reached[expanded_count:count], count
            for sender in frontier:
                for neighbour in neighbours[indptr[sender] : indptr[sender + 1]]:
                    if local_index[neighbour] < 0:
                        reached[count], local_index[neighbour] = neighbour, count
                        risk[round_index - 1, count] = history[round_index - 1, neighbour]
                        count += 1
                        edge_count += indptr[neighbour + 1] - indptr[neighbour]
            for slot in range(1, count if edge_count <= _MAX_EDGES else 1):
                receiver = reached[slot]
                survival = 1.0 - history[0, receiver]
                for entry in range(indptr[receiver], indptr[receiver + 1]):
                    neighbour = neighbours[entry]
                    is_reached = local_index[neighbour] >= 0
                    message = (
                        risk[round_index - 1, local_index[neighbour]]
                        if is_reached
                        else history[round_index - 1, neighbour]
                    )
                    survival *= 1.0 - probabilities[entry] * message
                risk[round_index, slot] = 0.0 if is_retained[receiver] else 1.0 - survival
        if edge_count <= _MAX_EDGES:
            influence[index] = (risk[-1, 1:count] - history[-1][reached[1:count]]).sum()
        local_index[reached[:count]] = -1
    return influence
