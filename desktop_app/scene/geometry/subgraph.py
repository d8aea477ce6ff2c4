"""The visible nodes and edges and their positions, which change far less often than colours."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray, freeze_array, memoise_weakly
from desktop_app.model.core.text import format_count
from desktop_app.model.evaluate.designs import sample_training_mask
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.ego_network import EgoNetwork
from desktop_app.model.layout.positions import Layout


@dataclass(frozen=True)
class Subgraph:
    """The graph to draw, with its layout and filters. Hashable, so it can key a cache.

    A local index numbers the nodes of `network`. It differs from the project's node index only if
    `ego_network` is set. `packed_mask` has one bit per local index that passes the filters, packed
    so that subgraphs compare by value. With `split_seed`, the edges that a random train/test split
    cuts are distinguished; with `is_training` too, only edges that touch that partition are
    visible. `packed_customer_mask` is packed likewise, and is set if off-net numbers are hidden.
    """

    network: Network
    layout: Layout
    ego_network: EgoNetwork | None = None
    min_weight: float = 0.0
    packed_mask: bytes | None = None
    split_seed: int | None = None
    is_training: bool | None = None
    packed_customer_mask: bytes | None = None

    def to_nodes(self, local_indices: IndexArray) -> IndexArray:
        """Convert `local_indices` to the project's node indices."""
        return local_indices if self.ego_network is None else self.ego_network.nodes[local_indices]

    def to_local_indices(self, nodes: IndexArray) -> IndexArray:
        """Convert the project's `nodes` to local indices; -1 for a node outside the ego network."""
        if self.ego_network is None:
            return nodes
        matches = np.equal.outer(nodes, self.ego_network.nodes)
        return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)

    def get_positions(self, nodes: IndexArray | list[int]) -> FloatArray:
        """Return the layout positions of `nodes`, shape (n, 2); NaN for a node that is not visible."""
        local_indices = self.to_local_indices(np.asarray(nodes, np.int64))
        is_visible = (
            (local_indices >= 0)
            if self.visible_mask is None
            else (local_indices >= 0) & self.visible_mask[local_indices]
        )
        return np.where(is_visible[:, None], self.layout.xy[local_indices], np.nan)

    def select_visible_values(self, values: Array) -> Array:
        """Return those of `values`, which has one per node of the project, that belong to visible nodes."""
        values = values if self.ego_network is None else values[self.ego_network.nodes]
        return values if self.visible_mask is None else values[self.visible_mask]

    def _unpack_mask(self, packed_mask: bytes) -> BoolArray:
        return np.unpackbits(np.frombuffer(packed_mask, np.uint8), count=self.network.size).view(bool)

    @cached_property
    def visible_mask(self) -> BoolArray | None:
        """Whether each local index is drawn; None if no node is hidden."""
        masks = [self._unpack_mask(mask) for mask in (self.packed_mask, self.packed_customer_mask) if mask is not None]
        return np.logical_and.reduce(masks) if masks else None

    @cached_property
    def overview_layout(self) -> Layout:
        """The positions that an overview must fit: all but those of hidden off-net numbers."""
        if self.packed_customer_mask is None:
            return self.layout
        return replace(self.layout, xy=self.layout.xy[self._unpack_mask(self.packed_customer_mask)])

    @cached_property
    def visible_indices(self) -> IndexArray | None:
        return None if self.visible_mask is None else np.flatnonzero(self.visible_mask)

    @cached_property
    def edge_weights(self) -> FloatArray:
        """The weight at which each edge is drawn; -1 for an edge that is filtered out."""
        weights = _compute_undirected_weights(self.network)
        if self.visible_mask is None and not self.min_weight and self.is_training is None:
            return weights
        keep_mask = weights >= self.min_weight
        edges = self.network.edges
        if self.visible_mask is not None:
            keep_mask &= self.visible_mask[edges.sources] & self.visible_mask[edges.targets]
        if self.is_training is not None:
            in_partition = self.training_mask == self.is_training
            keep_mask &= in_partition[edges.sources] | in_partition[edges.targets]
        return freeze_array(np.where(keep_mask, weights, -1.0))

    @cached_property
    def weight_range(self) -> tuple[float, ...]:
        """The minimum and maximum visible edge weight; empty if they differ by 0.05 or less."""
        if self.visible_mask is None and not self.min_weight:
            return _compute_network_weight_range(self.network)
        return _compute_weight_range(self.edge_weights[self.edge_weights >= 0])

    @cached_property
    def training_mask(self) -> BoolArray:
        """Whether each node is in the training partition. Requires `split_seed`."""
        assert self.split_seed is not None
        return sample_training_mask(self.network, self.split_seed)

    @cached_property
    def cut_edge_mask(self) -> BoolArray | None:
        """Whether each edge joins the two partitions of the split; None without `split_seed`."""
        if self.split_seed is None:
            return None
        edges = self.network.edges
        return self.training_mask[edges.sources] != self.training_mask[edges.targets]

    @property
    def omissions(self) -> list[str]:
        """User-facing notes on the nodes and edges that are not drawn."""
        notes = []
        if self.ego_network is not None and self.ego_network.omitted_count:
            notes.append(f"{self.ego_network.omitted_count:,} members left out, none more strongly tied")
        if self.ego_network is not None and self.ego_network.is_tree:
            notes.append("only each member's strongest route drawn")
        overview_count = len(self.overview_layout.xy)
        if self.packed_mask is not None and self.visible_indices is not None:
            notes.append(f"{overview_count - len(self.visible_indices):,} members hidden by the filter")
        if self.packed_customer_mask is not None:
            notes.append(format_count(self.network.size - overview_count, "off-net number", "not drawn"))
        if self.min_weight:
            notes.append(f"ties weaker than {self.min_weight:g} hidden")
        return notes


@memoise_weakly
def _compute_undirected_weights(network: Network) -> FloatArray:
    """Return the greater of each edge's forward and backward weights."""
    forward, backward = network.weights
    return forward if forward is backward else freeze_array(np.maximum(forward, backward))


@memoise_weakly
def _compute_network_weight_range(network: Network) -> tuple[float, ...]:
    return _compute_weight_range(_compute_undirected_weights(network))


def _compute_weight_range(weights: FloatArray) -> tuple[float, ...]:
    low, high = float(weights.min(initial=1)), float(weights.max(initial=0))
    return (low, high) if high - low > 0.05 else ()
