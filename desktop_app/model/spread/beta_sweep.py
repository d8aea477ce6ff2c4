"""The final expected number of churners as a function of β, within a budget of edge updates."""

import math
from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.progress import track_progress
from desktop_app.model.spread.rules import compute_final_risk
from desktop_app.model.spread.scenario import Scenario

_MIN_POINTS = 8
_MAX_POINTS = 31
_MIN_SIMULATED_RUNS = 3
# The budget of one sweep, in visits to nodes and CSR entries.
_MAX_UPDATES = 200_000_000
# The grid starts at the power of ten that is at least this factor under the epidemic threshold.
_THRESHOLD_MARGIN = 5


@dataclass(frozen=True, eq=False)
class BetaSweep:
    """The expected number of `churners` after the last round, for each of the ascending `betas`."""

    betas: FloatArray
    churners: FloatArray

    def insert_point(self, beta: float, churners: float) -> BetaSweep:
        """Return a copy that has the point (`beta`, `churners`), unless `beta` is under the grid."""
        if beta < self.betas[0]:
            return self
        betas, indices = np.unique(np.append(beta, self.betas), return_index=True)
        return BetaSweep(betas, np.append(churners, self.churners)[indices])


def sweep_beta(scenario: Scenario, rule: str, threshold: float) -> BetaSweep:
    """Run `rule` on `scenario` for each β of a geometric grid from under the epidemic `threshold` to 1.

    A larger network gets fewer points, down to _MIN_POINTS, and the simulated rule fewer cascades.
    Neither depends on the initial risks, so sweeps with and without seed nodes are comparable.
    """
    network = scenario.network
    updates_per_pass = max(network.size + len(network.adjacency.neighbours), 1)
    pass_count = scenario.run_count if rule == "simulated" else max(scenario.round_count, 1)
    point_count = min(max(_MAX_UPDATES // (updates_per_pass * pass_count), _MIN_POINTS), _MAX_POINTS)
    run_count = min(max(_MAX_UPDATES // (updates_per_pass * point_count), _MIN_SIMULATED_RUNS), scenario.run_count)
    betas = np.logspace(math.floor(math.log10(min(threshold, 0.1) / _THRESHOLD_MARGIN)), 0, point_count)
    churners = [
        compute_final_risk(replace(scenario, beta=beta, run_count=run_count), rule).sum()
        for beta in track_progress(betas.tolist(), "Varying β")
    ]
    return BetaSweep(betas, np.array(churners))
