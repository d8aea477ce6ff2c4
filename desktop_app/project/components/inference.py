"""A project's inputs to inference, and its stored comparison of methods."""

from dataclasses import dataclass

from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.evaluate.comparison import Comparison
from desktop_app.model.labels import Labels
from desktop_app.project.components.network_data import NetworkData, declare_node_set


@dataclass(frozen=True, eq=False, kw_only=True)
class InferenceState(NetworkData):
    """The labels and columns that models may use.

    Attributes:
        hidden_nodes: Nodes whose labels are hidden from inference.
        features: The node columns that models may use, or None to select them automatically.
    """

    hidden_nodes: IndexArray = declare_node_set()
    is_revealed: bool = False
    features: tuple[str, ...] | None = None
    comparison: Comparison | None = None

    @property
    def visible_labels(self) -> Labels:
        return self.labels.hide_nodes(self.hidden_nodes)
