"""The inputs to a projection besides the subgraph: node sizes, edge tints and the community map."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.forecast.playback import Playback
from desktop_app.model.graph.communities import Communities
from desktop_app.scene.frame.community_map import CommunityMap

_GAIN_PER_CROSSING_FRACTION = 5.0


@dataclass(frozen=True, eq=False)
class NodeSizing:
    """Each node's radius as a multiple of the base radius, and the legend's text for it."""

    sizes: FloatArray
    legend_text: str


@dataclass(frozen=True, eq=False)
class EdgeTints:
    """Edge colours: an edge whose endpoints both have code c > 0 has `colours[c - 1]`."""

    codes: IndexArray
    colours: tuple[str, ...]


@dataclass(frozen=True)
class CrossingEdges:
    """The edges between `communities`, which are `fraction` of all edges."""

    communities: Communities
    fraction: float

    def compute_opacity_gains(self, sources: IndexArray, targets: IndexArray) -> FloatArray:
        """Return an opacity factor for each edge: 1 within a community, and more as `fraction` grows otherwise.

        It compensates for the communities layout, which makes crossing edges long and therefore faint.
        """
        community = self.communities.community
        gain = np.float32(1 + _GAIN_PER_CROSSING_FRACTION * self.fraction)
        return np.where(community[sources] == community[targets], np.float32(1), gain)


@dataclass(frozen=True)
class ActiveEdgeFilter:
    """Restricts drawing to the edges that were active at `step` of `playback`."""

    playback: Playback
    step: int


@dataclass(frozen=True)
class Appearance:
    """Everything that determines how nodes and edges are drawn, except the marker styles."""

    sizing: NodeSizing | None = None
    tints: EdgeTints | None = None
    community_map: CommunityMap | None = None
    active_edges: ActiveEdgeFilter | None = None
    crossing_edges: CrossingEdges | None = None

    def get_sizes(self, nodes: IndexArray) -> FloatArray:
        """Return the relative radius of each of `nodes`; 1 if there is no `sizing`."""
        return np.ones(len(nodes), np.float32) if self.sizing is None else self.sizing.sizes[nodes]
