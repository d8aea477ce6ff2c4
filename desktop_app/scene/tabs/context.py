"""The inputs of a presenter, and its tab-independent parts: node names, encodings and tooltips."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from desktop_app.analysis.attributes.registry import get_attributes
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.query_cache import QueryCache
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.text import format_count
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING
from desktop_app.project.state import Project
from desktop_app.project.view import AUTO, UNIFORM_SIZE, View
from desktop_app.scene.style.theme import Theme


@dataclass(frozen=True)
class PresenterContext:
    """One Analysis, View and Theme. Implements the query cache's QueryOwner protocol.

    If `show_names` is false, no output contains a node's name or id.
    """

    analysis: Analysis
    view: View
    theme: Theme
    show_names: bool = True
    query_results: dict[Hashable, Any] = field(default_factory=dict, init=False, compare=False)

    @property
    def cache(self) -> QueryCache:
        return self.analysis.cache

    @property
    def project(self) -> Project:
        return self.analysis.project

    @property
    def is_small(self) -> bool:
        return self.project.network.size < MIN_NODES_FOR_SIZING

    @property
    def selected_node(self) -> int | None:
        return self.view.selected if self.view.selected >= 0 else None

    def get_node_name(self, node: int, default: str = "") -> str:
        """Return the display name of `node`, or `default` if `show_names` is false."""
        return self.project.network.names[int(node)] if self.show_names else default

    def describe_nodes(self, nodes: IndexArray) -> str:
        """Return the names of up to three `nodes` if `show_names`, or else their count."""
        if self.show_names and len(nodes) <= 3:
            return ", ".join(map(self.get_node_name, nodes))
        return format_count(len(nodes), "member")


class NodeEncoder(PresenterContext):
    """Resolves the node attributes that colour and size encode, and reports them in tooltips."""

    def get_colour_attribute(self) -> str | None:
        """Return the node attribute to colour by, or None to use `build_markers`."""
        return self._resolve_attribute(self.view.colour_by)

    def get_size_attribute(self) -> str:
        """Return the node attribute to size by, or UNIFORM_SIZE."""
        if self.view.size_by == UNIFORM_SIZE:
            return UNIFORM_SIZE
        return self._resolve_attribute(self.view.size_by) or self._get_default_size_attribute()

    def _resolve_attribute(self, name: str) -> str | None:
        """Return `name` if it is an attribute of the project; None for AUTO or a removed attribute."""
        return name if name != AUTO and name in get_attributes(self.project) else None

    def _get_default_size_attribute(self) -> str:
        if self.view.focus < 0 and DRAWN_SIZE_COLUMN in get_attributes(self.project):
            return DRAWN_SIZE_COLUMN
        return UNIFORM_SIZE if self.is_small or self.view.focus >= 0 else "ties"

    def format_tooltip(self, node: int) -> str:
        """Return the tooltip attributes of `node`, including those that set its colour and size."""
        attributes = get_attributes(self.project)
        encoded_names = (self.get_colour_attribute(), self.get_size_attribute())
        return " · ".join(
            attribute.format_tooltip(value)
            if attribute.format_tooltip
            else f"{attribute.title}: {attribute.format_value(value)}"
            for name, attribute in attributes.items()
            if (attribute.format_tooltip or name in encoded_names)
            and name != DRAWN_COLOUR_COLUMN
            and (value := attribute.get_values(self.analysis, self.view)[node]) is not None
            and value == value
        )
