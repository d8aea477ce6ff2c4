"""A project's what-if scenario."""

from dataclasses import dataclass

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.spread.rules import SpreadOptions
from desktop_app.project.components.network_data import declare_node_set, declare_node_values


@dataclass(frozen=True, eq=False, kw_only=True)
class SpreadScenario:
    """The seed nodes and baselines of the current and the pinned scenario.

    Attributes:
        own_baselines: Per-node baseline risks that override the shared one.
        pinned_spread: The options of a scenario that is pinned for comparison, or None.
    """

    own_baselines: FloatArray | None = declare_node_values()
    seed_nodes: IndexArray = declare_node_set()
    pinned_seed_nodes: IndexArray = declare_node_set()
    pinned_spread: SpreadOptions | None = None
