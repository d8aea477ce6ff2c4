"""The records divided into time steps for playback: calls, inactivity and churn in each step."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, freeze_array
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.forecast.timeline import ChurnTimeSource, Timeline
from desktop_app.model.graph.connectivity import gather_entries
from desktop_app.model.graph.network import Network

# A step is one bit of an int64.
_MAX_STEPS = 60


@dataclass(frozen=True, eq=False)
class Playback:
    """Activity and churn by time step; step k begins at `start_time + k * step_duration`.

    Bit k of a node or edge mask is set if it has a call in step k; masks are None without call
    records. `churn_steps` is the step in which each node churned, or `step_count` if it did not.
    """

    network: Network
    start_time: float
    step_duration: float
    step_count: int
    steps_per_horizon: int
    churn_steps: IndexArray
    node_masks: IndexArray | None = None
    edge_masks: IndexArray | None = None

    def to_step(self, timestamp: float) -> int:
        """Return the step that contains `timestamp`, clamped to the valid range."""
        return int(np.clip((timestamp - self.start_time) // self.step_duration, 0, self.step_count - 1))

    def get_start_time(self, step: int) -> float:
        return self.start_time + step * self.step_duration

    @property
    def activity_window(self) -> int:
        """Half a horizon, in steps. An edge or node with no call in this window is inactive."""
        return ceil(self.steps_per_horizon / 2)

    def _build_window_mask(self, step: int) -> int:
        """Return the bit mask of the `activity_window` steps that end with `step`."""
        return (2 << step) - (1 << max(step + 1 - self.activity_window, 0))

    def find_active_edges(self, step: int) -> BoolArray:
        """Return a mask of the edges with a call in the window up to `step`; all, without call records."""
        if self.edge_masks is None:
            return np.ones(len(self.network.edges), bool)
        return self.edge_masks & self._build_window_mask(step) != 0

    def find_inactive_nodes(self, step: int) -> BoolArray:
        """Return a mask of the nodes that made no call in the window up to `step`; none, without records."""
        if self.node_masks is None:
            return np.zeros(len(self.churn_steps), bool)
        return self.node_masks & self._build_window_mask(step) == 0

    def predict_added_risk(self, step: int, beta: float) -> tuple[IndexArray, FloatArray]:
        """Return the neighbours of the churners of the horizon before `step`, and their added risk.

        The risk is one round of noisy-OR with transmission probability `beta`.
        """
        is_recent = (self.churn_steps < step) & (self.churn_steps >= step - self.steps_per_horizon)
        entries, _ = gather_entries(self.network, np.flatnonzero(is_recent))
        adjacency = self.network.adjacency
        nodes, node_indices = np.unique(adjacency.neighbours[entries], return_inverse=True)
        survival = np.ones(len(nodes))
        np.multiply.at(survival, node_indices, 1 - beta * adjacency.outgoing[entries])
        return nodes, 1 - survival


def compute_churn_times(timeline: Timeline) -> FloatArray:
    """Return each node's churn time, or NaN. Silence, and churn with a lag, is dated at the last call."""
    has_churned = timeline.current.labels.has_churned
    end_time = timeline.time_range[1]
    times = timeline.find_last_call_times(end_time) if timeline.uses_inactivity else timeline.churn_times_or_nan
    times = np.where(has_churned & np.isfinite(times), times, np.nan)
    return freeze_array(
        times if timeline.lifecycle.lag is None else np.fmin(times, timeline.find_churn_times(end_time))
    )


def build_playback(timeline: Timeline, churn_times: FloatArray) -> Playback:
    """Divide `timeline` into at most _MAX_STEPS steps of whole periods, days or hours."""
    first_time, end_time = timeline.time_range
    unit = SECONDS_PER_DAY if end_time - first_time > 7 * SECONDS_PER_DAY else 3600.0
    if timeline.time_source is ChurnTimeSource.PERIODS:
        unit = 1.0
    start_time = first_time // unit * unit
    step_duration = unit * ceil((end_time - start_time) / unit / _MAX_STEPS)
    step_count = ceil((end_time - start_time) / step_duration)
    churn_steps = np.clip(
        np.nan_to_num((churn_times - start_time) // step_duration, nan=step_count), -1_000, step_count
    )
    network = timeline.current.network
    steps_per_horizon = ceil(timeline.horizon / step_duration)
    playback = Playback(network, start_time, step_duration, step_count, steps_per_horizon, churn_steps.astype(np.int16))
    if timeline.calls is None:
        return playback
    edges = network.edges
    node_masks, edge_masks = np.zeros(network.size, np.int64), np.zeros(len(edges), np.int64)
    indptr = np.searchsorted(edges.sources, np.arange(network.size + 1))
    for chunk in timeline.calls.iter_chunks():
        records = chunk[(chunk["time"] >= first_time) & (chunk["time"] < end_time)]
        bits = 1 << ((records["time"] - start_time) // step_duration).astype(np.int64)
        callers, callees = records["caller"].copy(), records["callee"].copy()
        _set_call_bits(callers, callees, bits, indptr, edges.targets, node_masks, edge_masks)
    return replace(playback, node_masks=node_masks, edge_masks=edge_masks)


@kernel
def _set_call_bits(
    callers: IndexArray,
    callees: IndexArray,
    bits: IndexArray,
    indptr: IndexArray,
    targets: IndexArray,
    node_masks: IndexArray,
    edge_masks: IndexArray,
) -> None:
    """Set each call's step bit in the mask of its caller, and in that of its edge if there is one.

    `indptr` and `targets` are the edges in CSR form, from lower to higher node, with sorted rows.
    """
    for call in range(len(bits)):
        node_masks[callers[call]] |= bits[call]
        low = min(callers[call], callees[call])
        high = max(callers[call], callees[call])
        edge = indptr[low] + np.searchsorted(targets[indptr[low] : indptr[low + 1]], high)
        if edge < indptr[low + 1] and targets[edge] == high:
            edge_masks[edge] |= bits[call]
