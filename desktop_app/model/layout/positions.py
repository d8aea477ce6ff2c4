"""Node positions (`Layout`)."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import Array, FloatArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.algorithms.community import iter_community_positions
from desktop_app.model.layout.node_sizes import MIN_NODES_FOR_SIZING
from desktop_app.model.layout.spacing import estimate_spacing


@dataclass(frozen=True, eq=False)
class Layout:
    """Immutable node positions.

    `xy` has shape (nodes, 2), with y pointing down. `spacing` is the minimum distance between nodes
    of size 1. `pinned` holds the nodes that were positioned manually.
    """

    xy: FloatArray
    spacing: float
    pinned: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        freeze_array(self.xy)

    @classmethod
    def from_positions(cls, xy: Array) -> Layout:
        """Build a layout from a copy of `xy`, estimating its spacing."""
        xy = np.array(xy, np.float32, order="C").reshape(-1, 2)
        return cls(xy, estimate_spacing(xy))

    @classmethod
    def from_draft(cls, build_positions: Callable[[], FloatArray]) -> Layout:
        """Build a layout from an algorithm's positions, which are in units of the node spacing."""
        xy = build_positions()
        return cls.from_positions(xy) if len(xy) < MIN_NODES_FOR_SIZING else cls(xy, 1.0)

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The bounding box (left, top, right, bottom)."""
        if not len(self.xy):
            return -3 * self.spacing, -2 * self.spacing, 3 * self.spacing, 2 * self.spacing
        x, y = self.xy.T
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    def move_nodes(self, nodes: int | IndexArray, positions: tuple[float, float] | FloatArray) -> Layout:
        """Return a copy with `nodes` pinned at `positions`."""
        pinned = self.pinned.union(np.atleast_1d(nodes).tolist())
        return replace(self, xy=copy_with_values(self.xy, nodes, positions), pinned=pinned)

    def find_free_position(self, x: float, y: float) -> tuple[float, float]:
        """Return the first point on a spiral around (x, y) that is `spacing` from every node.

        If none of the 60 candidates is free, return the last.
        """
        for attempt in range(60):
            point = complex(x, y) + 0.4 * self.spacing * attempt**0.5 * np.exp(2.4j * attempt)
            if np.hypot(*(self.xy - (point.real, point.imag)).T).min(initial=np.inf) >= self.spacing:
                break
        return float(point.real), float(point.imag)

    def restore_pins(self, previous: Layout) -> Layout:
        """Return this layout fitted to the bounds of `previous`, with that layout's pinned nodes unmoved.

        Return `self` if `previous` has no pinned nodes.
        """
        if not previous.pinned:
            return self
        old_bounds, new_bounds = (np.reshape(previous.bounds, (2, 2)), np.reshape(self.bounds, (2, 2)))
        scale = float(np.ptp(old_bounds, axis=0).max() / (np.ptp(new_bounds, axis=0).max() or 1)) or 1
        xy = ((self.xy - new_bounds.mean(axis=0)) * scale + old_bounds.mean(axis=0)).astype(np.float32)
        pinned = list(previous.pinned)
        xy[pinned] = previous.xy[pinned]
        return Layout(xy, self.spacing * scale, previous.pinned)


def compute_layout(network: Network, random_seed: int = 0) -> Layout:
    """Return the `communities` layout of `network`. `methods.compute_layout` supersedes this."""
    return Layout.from_draft(deque(iter_community_positions(network, random_seed), maxlen=1)[0])
