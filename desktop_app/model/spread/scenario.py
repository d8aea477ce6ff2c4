"""The inputs common to all propagation rules."""

from dataclasses import dataclass, field, replace

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, copy_with_values
from desktop_app.model.graph.network import Network


@dataclass(frozen=True, eq=False)
class Scenario:
    """The inputs of one propagation run.

    `initial_risk` is p⁰ per node: 1 for a seed node, otherwise the baseline. `beta` is the
    transmission probability along an edge of weight 1. `retained` lists the nodes clamped to risk
    0. `random_seed` and `run_count` apply only to the simulated rule.
    """

    network: Network
    initial_risk: FloatArray
    beta: float
    round_count: int
    retained: IndexArray = field(default_factory=lambda: np.empty(0, np.int64))
    random_seed: int = 0
    run_count: int = 2_000

    @property
    def is_retained(self) -> BoolArray:
        return copy_with_values(np.zeros(self.network.size, bool), self.retained, True)

    def add_seed_node(self, node: int) -> Scenario:
        """Return a copy in which `node` has initial risk 1 and is not retained."""
        retained = self.retained[self.retained != node]
        return replace(self, initial_risk=copy_with_values(self.initial_risk, node, 1.0), retained=retained)

    def retain_nodes(self, nodes: IndexArray | list[int]) -> Scenario:
        """Return a copy in which `nodes` are also clamped to risk 0."""
        retained = np.union1d(self.retained, nodes).astype(np.int64)
        return replace(self, initial_risk=copy_with_values(self.initial_risk, retained, 0.0), retained=retained)
