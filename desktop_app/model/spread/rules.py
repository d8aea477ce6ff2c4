"""The registry of propagation rules, their options, and the result of a run."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from desktop_app.model.core import limits
from desktop_app.model.core.arrays import Array, FloatArray
from desktop_app.model.core.options import Options, option
from desktop_app.model.core.progress import track_progress
from desktop_app.model.spread.cascade import simulate_cascades
from desktop_app.model.spread.propagation import propagate_echo_free, propagate_noisy_or
from desktop_app.model.spread.scenario import Scenario

_MAX_FLOAT64_HISTORY = 20_000_000


@dataclass(frozen=True)
class SpreadRule:
    """A propagation rule. `propagate` yields the risks per round; `formula` is LaTeX.

    `legend` defines the formula's symbols, and `signal_legend` does so for a run without a baseline.
    """

    title: str
    propagate: Callable[[Scenario], Iterator[FloatArray]]
    formula: str
    legend: str
    signal_legend: str


RULES = {
    "noisy-or": SpreadRule(
        "Noisy-OR",
        propagate_noisy_or,
        r"p_i(t+1) = 1 - (1 - p_i^0) \prod_{j \in N(i)} (1 - \beta \, w_{ji} \, p_j(t))",
        "p risk · p⁰ baseline · β message strength · w tie strength · N(i) neighbours",
        "p signal · p⁰ 1 for a starter, else 0 · w tie strength · N(i) neighbours",
    ),
    "echo-free": SpreadRule(
        "Echo-free",
        propagate_echo_free,
        r"m_{i \to k}(t+1) = 1 - (1 - p_i^0) \prod_{j \in N(i) \setminus k}"
        r" (1 - \beta \, w_{ji} \, m_{j \to i}(t))",
        "m message, without what the receiver sent; risk takes all j · p⁰ baseline · w strength",
        "m message, without what the receiver sent; the signal takes all j · p⁰ 1 for a starter, else 0",
    ),
    "simulated": SpreadRule(
        "Simulated",
        simulate_cascades,
        r"p_i(t) = \frac{1}{R} \sum_{r=1}^{R}"
        r" [\, i \text{ has left by round } t \text{ in run } r \,]",
        "R runs · in each, a churner gets one chance, β·w, at every neighbour",
        "R runs from the starters alone · in each, a churner gets one chance, β·w, at every neighbour",
    ),
}


@dataclass(frozen=True)
class SpreadOptions(Options):
    """The user's parameters for risk propagation."""

    beta: float = option(0.35, "Message strength β", "The chance that a churner takes a close contact along.", 0, 1)
    baseline: float = option(0.05, "Baseline risk", "The risk of members without one of their own.", 0, 1, percent=True)
    rounds: int = option(6, "Rounds", "How far a signal may travel.", 0, limits.ROUNDS.maximum)
    rule: str = option(
        "noisy-or",
        "Rule",
        "Noisy-OR echoes a member's own signal back; echo-free does not; simulated is the "
        "cascade that both approximate.",
        choices={name: rule.title for name, rule in RULES.items()},
    )
    runs: int = option(2_000, "Simulated runs", "How many cascades are averaged.", 10, 1_000_000)


@dataclass(frozen=True, eq=False)
class SpreadRun:
    """The result of one rule: `history[t]` is every node's risk at round t.

    Long runs on large networks store all rounds but the last as float32.
    """

    scenario: Scenario
    rule: str
    history: tuple[FloatArray, ...]

    @cached_property
    def expected_churners(self) -> FloatArray:
        """The expected cumulative number of churners at each round."""
        return np.array([risk.sum(dtype=float) for risk in self.history])

    def get_risk_curve(self, node: int) -> FloatArray:
        """Return the risk of `node` at each round."""
        return np.array([risk[node] for risk in self.history], float)


def run_rule(scenario: Scenario, rule: str) -> SpreadRun:
    """Run `rule`, a key of RULES, on `scenario` and record every round."""
    use_float32 = scenario.network.size * scenario.round_count > _MAX_FLOAT64_HISTORY
    history: list[Array] = []
    for risk in track_progress(RULES[rule].propagate(scenario), "Spreading", scenario.round_count + 1):
        if use_float32 and history:
            history[-1] = history[-1].astype(np.float32)
        history.append(risk)
    return SpreadRun(scenario, rule, tuple(history))


def compute_final_risk(scenario: Scenario, rule: str = "noisy-or") -> FloatArray:
    """Return every node's risk after the last round of `rule`, without storing earlier rounds."""
    return deque(track_progress(RULES[rule].propagate(scenario), total=scenario.round_count + 1), maxlen=1)[0]
