"""The signal: a propagation rule run with p⁰ = 1 at the seed nodes and 0 elsewhere.

Unlike the risk that the seed nodes add to a baseline, it never decreases with β or with rounds. It is
quantised to levels on a logarithmic scale that depends on neither.
"""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.connectivity import gather_entries
from desktop_app.model.graph.network import Network
from desktop_app.model.spread.epidemic_threshold import choose_subcritical_beta, compute_epidemic_threshold
from desktop_app.model.spread.rules import SpreadRun, run_rule
from desktop_app.model.spread.scenario import Scenario

LEVELS_PER_DECADE = 6
# Level 0 is no signal, and level 1 a seed node's neighbour whose signal is under the scale's minimum.
FIRST_SCALE_LEVEL = 2
NOT_REACHED = -1
_MIN_DECADES = 4
_MAX_DECADES = 6
# Raises a signal that equals a level's lower bound above the rounding error of float32 logarithms.
_LEVEL_TOLERANCE = 1e-4


class NoSpreadReason(StrEnum):
    """Why the seed nodes transmit to no other node. Each value is user-facing text."""

    ZERO_BETA = "β = 0"
    NO_OUTGOING_ARCS = "no outgoing ties"
    NO_SUSCEPTIBLE_NEIGHBOURS = "no neighbour can churn"


@dataclass(frozen=True, eq=False)
class SignalTrace:
    """The signal of `run`, quantised on a scale from 10 ** -`decade_count` to 1.

    `levels[t]` has each node's level at round t. `arrival_rounds` has the first round in which a
    node's level is positive, or NOT_REACHED. `reached_nodes` are the nodes that have such a round.
    `seed_neighbours` are the other nodes, not retained, to which a seed node has an arc, in descending
    order of weight. `prominent_signal` is the final signal at those and at the nodes above the scale's
    lowest decade, and 0 elsewhere. `no_spread_reason` is None unless the signal cannot leave `seed_nodes`.
    """

    run: SpreadRun
    decade_count: int
    levels: tuple[IndexArray, ...]
    arrival_rounds: IndexArray
    reached_nodes: IndexArray
    prominent_signal: FloatArray
    seed_neighbours: IndexArray
    seed_nodes: IndexArray
    no_spread_reason: NoSpreadReason | None

    def can_receive(self, node: int) -> bool:
        """Return whether `node` is neither a seed node nor retained."""
        return self.arrival_rounds[node] != 0 and node not in self.run.scenario.retained


def isolate_seed_nodes(scenario: Scenario, seed_nodes: IndexArray) -> Scenario:
    """Return `scenario` with initial risk 1 at `seed_nodes`, which are not retained, and 0 elsewhere."""
    initial_risk = copy_with_values(np.zeros(scenario.network.size), seed_nodes, 1.0)
    return replace(scenario, initial_risk=initial_risk, retained=scenario.retained[initial_risk[scenario.retained] < 1])


def choose_decade_count(network: Network, *seed_sets: IndexArray) -> int:
    """Return the number of decades, from 4 to 6, of a scale that all of `seed_sets` share.

    At the network's subcritical default β, the scale covers the weakest arc from a seed node, and a
    path of two arcs of the median weight of those arcs.
    """
    weights = _get_outgoing_arcs(network, np.concatenate(seed_sets))[1]
    if not len(weights):
        return _MIN_DECADES
    probabilities = choose_subcritical_beta(compute_epidemic_threshold(network)) * weights
    minimum = max(min(probabilities.min(), np.median(probabilities) ** 2), 10.0**-_MAX_DECADES)
    return min(max(math.ceil(-math.log10(minimum)), _MIN_DECADES), _MAX_DECADES)


def trace_signal(scenario: Scenario, rule: str, decade_count: int) -> SignalTrace:
    """Run `rule` on `scenario`, whose initial risks must be 0 or 1, and quantise every round.

    From round 1, a node to which a seed node can transmit has at least level 1, however small β is.
    """
    run = run_rule(scenario, rule)
    seed_nodes = np.flatnonzero(scenario.initial_risk)
    neighbours = _find_seed_neighbours(scenario, seed_nodes)
    levels = []
    unreached_counts = np.zeros(scenario.network.size, np.int16)
    for round_index, signal in enumerate(track_progress(run.history, "Spreading")):
        round_levels = _quantise_signal(signal, decade_count)
        if round_index and scenario.beta > 0:
            round_levels[neighbours] = np.maximum(round_levels[neighbours], 1)
        unreached_counts += round_levels == 0
        levels.append(freeze_array(round_levels))
    # Levels never decrease, so the number of rounds at level 0 is the arrival round.
    is_reached = levels[-1] > 0
    is_prominent = copy_with_values(levels[-1] >= FIRST_SCALE_LEVEL + LEVELS_PER_DECADE, neighbours, True)
    return SignalTrace(
        run,
        decade_count,
        tuple(levels),
        freeze_array(np.where(is_reached, unreached_counts, np.int16(NOT_REACHED))),
        freeze_array(np.flatnonzero(is_reached)),
        freeze_array(np.where(is_prominent, run.history[-1], 0).astype(np.float32)),
        freeze_array(neighbours),
        freeze_array(seed_nodes),
        _find_no_spread_reason(scenario, seed_nodes, len(neighbours)),
    )


def _find_no_spread_reason(scenario: Scenario, seed_nodes: IndexArray, neighbour_count: int) -> NoSpreadReason | None:
    """Return why `seed_nodes`, with `neighbour_count` susceptible neighbours, cannot transmit; None if they can."""
    if not len(seed_nodes):
        return None
    if neighbour_count:
        return None if scenario.beta else NoSpreadReason.ZERO_BETA
    has_arcs = len(_get_outgoing_arcs(scenario.network, seed_nodes)[0]) > 0
    return NoSpreadReason.NO_SUSCEPTIBLE_NEIGHBOURS if has_arcs else NoSpreadReason.NO_OUTGOING_ARCS


def _find_seed_neighbours(scenario: Scenario, seed_nodes: IndexArray) -> IndexArray:
    """Return the `seed_neighbours` of a SignalTrace of `scenario`."""
    targets, weights = _get_outgoing_arcs(scenario.network, seed_nodes)
    max_weights = np.zeros(scenario.network.size)
    np.maximum.at(max_weights, targets, weights)
    max_weights[scenario.retained] = 0
    neighbours = np.flatnonzero((max_weights > 0) & (scenario.initial_risk == 0))
    return neighbours[np.argsort(-max_weights[neighbours], kind="stable")]


def _get_outgoing_arcs(network: Network, nodes: IndexArray) -> tuple[IndexArray, FloatArray]:
    """Return the target and the weight of each arc of positive weight from `nodes`."""
    adjacency = network.adjacency
    entries = gather_entries(network, nodes)[0]
    entries = entries[adjacency.outgoing[entries] > 0]
    return adjacency.neighbours[entries], adjacency.outgoing[entries]


def _quantise_signal(signal: FloatArray, decade_count: int) -> IndexArray:
    """Return the level of each value of `signal`; 0 for those under 10 ** -`decade_count`."""
    level_count = decade_count * LEVELS_PER_DECADE
    # Most nodes are usually far under the scale, and logarithms of 0 are slow.
    nodes = np.flatnonzero(signal > 0.5 * 10.0**-decade_count)
    positions = (np.log10(signal[nodes].astype(np.float32)) + decade_count) * LEVELS_PER_DECADE + _LEVEL_TOLERANCE
    levels = np.zeros(len(signal), np.uint8)
    levels[nodes] = np.where(positions < 0, 0, np.minimum(positions, level_count - 1) + FIRST_SCALE_LEVEL)
    return levels
