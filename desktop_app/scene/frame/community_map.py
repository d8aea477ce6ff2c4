"""Semantic zoom for large networks: community discs expand to subcommunities, then to nodes."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, find_top_indices, freeze_array
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.communities import Communities
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.positions import Layout
from desktop_app.scene.style.markers import LegendEntry, MarkerStyle

_MIN_DISC_NODES = 5
_MAX_COMMUNITIES = 1_500
_MAX_SUBCOMMUNITIES = 60_000
_MAX_BUNDLES = 60
# The node spacings, in pixels, at which the expansion starts and ends.
_COMMUNITY_EXPANSION_RANGE = (0.55, 0.75)
_SUBCOMMUNITY_EXPANSION_RANGE = (1.4, 1.8)


@dataclass(frozen=True, eq=False)
class DiscLayer:
    """One disc per community or subcommunity, with `centres` and `radii` in layout units.

    `disc_by_node` has each node's disc index, or the number of discs for a node in no disc.
    """

    disc_by_node: IndexArray
    centres: FloatArray
    radii: FloatArray
    node_counts: IndexArray

    @classmethod
    def from_partition(cls, layout: Layout, partition: IndexArray, max_discs: int) -> DiscLayer:
        """Fit a disc around each of the largest parts that have at least `_MIN_DISC_NODES` nodes.

        `partition` has each node's part index; parts must be numbered by decreasing size.
        """
        node_counts = np.bincount(partition)
        disc_count = min(int((node_counts >= _MIN_DISC_NODES).sum()), max_discs)
        partition = np.minimum(partition, disc_count)
        node_counts = node_counts[:disc_count]
        sums = np.column_stack([np.bincount(partition, coordinates, disc_count + 1) for coordinates in layout.xy.T])
        centres = sums / np.append(node_counts, 1)[:, None]
        offsets = layout.xy - centres.astype(np.float32).take(partition, axis=0)
        squared_distances = offsets[:, 0] ** 2 + offsets[:, 1] ** 2
        max_squared = np.zeros(disc_count + 1, np.float32)
        np.maximum.at(max_squared, partition, squared_distances)
        # A uniform disc's radius is √2 times its RMS distance; capping near that excludes outliers.
        typical_squared = 2.6 * np.bincount(partition, squared_distances)[:disc_count] / node_counts
        radii = np.sqrt(np.minimum(max_squared[:disc_count], typical_squared)) + 0.4 * layout.spacing
        return cls(freeze_array(partition), centres[:disc_count], radii, node_counts)

    @property
    def area(self) -> float:
        return float(np.pi * (self.radii**2).sum())

    def count_styles(
        self, style_indices: IndexArray, palette: tuple[MarkerStyle, ...], legend_entries: list[LegendEntry]
    ) -> IndexArray:
        """Return node counts of shape (discs, styles); an entry's shades count as its own style."""
        canonical_indices = np.arange(len(palette), dtype=np.uint16)
        for entry in legend_entries:
            if entry.style in entry.covered_styles and entry.style is not None:
                canonical_indices[entry.find_style_indices(palette)] = palette.index(entry.style)
        counts = np.zeros((len(self.node_counts) + 1, len(palette)), np.int32)
        _count_pairs(self.disc_by_node, style_indices, canonical_indices, counts)
        return counts[:-1]


@dataclass(frozen=True)
class Disc:
    """One community or subcommunity on the map: disc `index` of `layer`."""

    layer: DiscLayer
    index: int
    is_community: bool

    @property
    def nodes(self) -> IndexArray:
        return np.flatnonzero(self.layer.disc_by_node == self.index)


@dataclass(frozen=True, eq=False)
class CommunityMap:
    """The discs of both levels, and the heaviest edge bundles between communities.

    Each row of `bundles` is (community, community, edge count), by decreasing count.
    """

    communities: DiscLayer
    subcommunities: DiscLayer | None
    bundles: IndexArray
    has_omitted_bundles: bool

    def compute_expansion(self, spacing_pixels: float) -> tuple[float, float]:
        """Return how far communities and subcommunities are expanded (0 to 1) at this node spacing."""
        if self.subcommunities is None:
            return (expansion := float(np.interp(spacing_pixels, _SUBCOMMUNITY_EXPANSION_RANGE, (0, 1)))), expansion
        return float(np.interp(spacing_pixels, _COMMUNITY_EXPANSION_RANGE, (0, 1))), float(
            np.interp(spacing_pixels, _SUBCOMMUNITY_EXPANSION_RANGE, (0, 1))
        )


def build_community_map(
    network: Network, layout: Layout, communities: Communities, drawn_count: int
) -> CommunityMap | None:
    """Return the map, or None if `layout` does not separate the communities.

    That is typical of a layout read from a file. The result is also None if there are fewer than
    two discs, or if they hold under 70% of the `drawn_count` nodes.
    """
    community_discs = DiscLayer.from_partition(layout, communities.community, _MAX_COMMUNITIES)
    left, top, right, bottom = layout.bounds
    is_separated = community_discs.area < 0.9 * (right - left) * (bottom - top)
    if (
        len(community_discs.node_counts) < 2
        or not is_separated
        or community_discs.node_counts.sum() < 0.7 * drawn_count
    ):
        return None
    subcommunity_discs = DiscLayer.from_partition(layout, communities.subcommunity, _MAX_SUBCOMMUNITIES)
    has_subcommunities = (
        subcommunity_discs.area <= community_discs.area
        and subcommunity_discs.node_counts.sum() > 0.9 * community_discs.node_counts.sum()
    )
    return CommunityMap(
        community_discs,
        subcommunity_discs if has_subcommunities else None,
        *_find_heaviest_bundles(network, community_discs),
    )


def _find_heaviest_bundles(network: Network, discs: DiscLayer) -> tuple[IndexArray, bool]:
    """Return the `_MAX_BUNDLES` heaviest bundles between `discs`, and whether any were omitted."""
    disc_count = len(discs.node_counts)
    pair_counts = np.zeros((disc_count + 1, disc_count + 1), np.int32)
    edges = network.edges
    _count_pairs(discs.disc_by_node[edges.sources], edges.targets, discs.disc_by_node, pair_counts)
    edge_counts = np.triu((pair_counts + pair_counts.T)[:disc_count, :disc_count], 1).ravel()
    heaviest = find_top_indices(edge_counts, _MAX_BUNDLES)
    heaviest = heaviest[edge_counts[heaviest] > 0]
    bundles = np.column_stack([*np.divmod(heaviest, disc_count), edge_counts[heaviest]])
    return bundles, int((edge_counts > 0).sum()) > len(bundles)


@kernel
def _count_pairs(rows: IndexArray, items: IndexArray, column_by_item: IndexArray, counts: IndexArray) -> None:
    """Increment `counts[row, column_by_item[item]]` for each pair from `rows` and `items`."""
    for index in range(len(rows)):
        counts[rows[index], column_by_item[items[index]]] += 1
