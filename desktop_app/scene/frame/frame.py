"""Frame: the content of one network picture, as arrays and strings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, find_top_indices
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.connectivity import gather_entries
from desktop_app.model.graph.network import Network
from desktop_app.project.view import NO_NODE
from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.frame.highlight import Highlight
from desktop_app.scene.geometry.region import SignalRegion
from desktop_app.scene.geometry.subgraph import Subgraph
from desktop_app.scene.style.markers import LegendEntry, MarkerShape, MarkerStyle
from desktop_app.scene.style.theme import Theme

_MAX_SENDERS = 150
_MAX_MESSAGES = 300
_ROUND_SHAPES = (MarkerShape.DISC, MarkerShape.HOLLOW)


def get_empty_text(node: int) -> str:
    return ""


@dataclass(frozen=True)
class EdgeTag:
    """A text tag on the edge from `sender` to `receiver`, drawn nearer to `receiver`."""

    sender: int
    receiver: int
    text: str
    fill: str


@dataclass(frozen=True, eq=False)
class NamedCategories:
    """Categories whose names may be written on the canvas, equal in every round.

    `codes` has each node's index into `names` and `colours`; any other value means no category.
    """

    codes: IndexArray
    names: tuple[str, ...]
    colours: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class NodeMarkers:
    """The marker and the text of every node.

    `style_indices[node]` indexes `palette`, whose later styles are painted over earlier ones.
    `score` is the input of the risk filter. `priority_nodes` stay visible at any zoom.
    `format_value` gives the text inside a marker, and `format_annotation` the text after the node's
    name.

    Text labels must not move between rounds, so their placement uses nothing that depends on the
    round: `always_labelled` nodes come first, then hubs, and each reserves the width of
    `longest_annotation`. If `added_risk` is set, only nodes where it is positive are labelled, and
    edges are faded.

    `region` is what a click affects, equal in every round. If it occupies a small part of the layout,
    the canvas and exported figures bring that part into view. `notice` is written beside the first
    priority node. `selected_value_name` precedes the value in the selected node's label.
    """

    style_indices: IndexArray
    palette: tuple[MarkerStyle, ...]
    legend_entries: list[LegendEntry]
    legend_title: str
    score: FloatArray | None = None
    priority_nodes: IndexArray = field(default_factory=lambda: np.empty(0, np.int64))
    format_value: Callable[[int], str] = get_empty_text
    format_annotation: Callable[[int], str] = get_empty_text
    longest_annotation: str = ""
    route: list[int] = field(default_factory=list)
    always_labelled: tuple[int, ...] = ()
    edge_tags: list[EdgeTag] = field(default_factory=list)
    added_risk: FloatArray | None = None
    region: SignalRegion | None = None
    notice: str = ""
    selected_value_name: str = ""
    categories: NamedCategories | None = None

    def find_entry_nodes(self, entry: LegendEntry) -> IndexArray:
        """Return the nodes that the legend `entry` represents."""
        is_covered = np.zeros(len(self.palette), bool)
        is_covered[entry.find_style_indices(self.palette)] = True
        return np.flatnonzero(is_covered[self.style_indices])


@dataclass(frozen=True, eq=False)
class ComparisonPane:
    """One of several side-by-side pictures. With `is_training`, it shows one partition of a split."""

    heading: str
    markers: NodeMarkers
    is_training: bool | None = None


@dataclass(frozen=True)
class Caption:
    """The text around a picture.

    `status` is beside the title (such as “Round 3”). `formula` is LaTeX, and `symbols` defines its
    variables.
    """

    status: str = ""
    parameters: str = ""
    formula: str = ""
    symbols: str = ""
    caveat: str = ""
    hint: str = ""


@dataclass(frozen=True, eq=False)
class AnimatedMessages:
    """The messages to animate along edges in the next round. `weights` are in (0, 1]."""

    senders: IndexArray
    receivers: IndexArray
    weights: FloatArray
    colours: list[str]

    @classmethod
    def from_changes(
        cls,
        network: Network,
        changes: FloatArray,
        entry_weights: FloatArray,
        can_receive: BoolArray,
        get_colour: Callable[[int], str],
    ) -> AnimatedMessages:
        """Return the heaviest messages that the nodes with the largest `changes` send.

        A message's weight is its sender's change times `entry_weights`, which has one value per CSR
        entry. Only nodes in the mask `can_receive` receive. `get_colour` maps a sender to a colour.
        """
        changed_nodes = np.flatnonzero(changes > 1e-9)
        top_nodes = changed_nodes[find_top_indices(changes[changed_nodes], _MAX_SENDERS)]
        entries, senders = gather_entries(network, top_nodes)
        receivers = network.adjacency.neighbours[entries]
        weights = np.where(can_receive[receivers], changes[senders] * entry_weights[entries], 0)
        selected = find_top_indices(weights, _MAX_MESSAGES)
        selected = selected[weights[selected] > 0.03 * weights.max(initial=0)]
        scaled_weights = weights[selected] / weights.max(initial=1e-12) ** 0.5
        return cls(senders[selected], receivers[selected], scaled_weights, list(map(get_colour, senders[selected])))


@dataclass(frozen=True, eq=False)
class Frame:
    """Everything needed to paint one network picture, except the camera.

    `halo_node` is drawn with a ring. `extra_panels` are pictures to show beside this one. `modes` is
    the mask of the second mode of a two-mode network.
    """

    theme: Theme
    subgraph: Subgraph
    appearance: Appearance
    markers: NodeMarkers
    caption: Caption
    title: str
    subtitle: str
    selected_node: int
    get_node_name: Callable[[int], str]
    highlight: Highlight | None = None
    halo_node: int = NO_NODE
    get_community_name: Callable[[int], str] = get_empty_text
    heading: str = ""
    extra_panels: tuple[Frame, ...] = ()
    modes: BoolArray | None = None
    has_full_legend: bool = False

    @property
    def panels(self) -> tuple[Frame, ...]:
        """This frame followed by its `extra_panels`; each is drawn under its `heading`."""
        return self, *self.extra_panels

    @property
    def edge_opacity(self) -> float:
        is_dimmed = self.highlight is not None and self.highlight.dims_others
        return 0.3 if is_dimmed else 1.0 if self.markers.added_risk is None else 0.45

    @cached_property
    def drawn_styles(self) -> tuple[IndexArray, tuple[MarkerStyle, ...]]:
        """The style indices and palette to paint. In the second mode, a triangle replaces a disc."""
        markers = self.markers
        if self.modes is None:
            return markers.style_indices, markers.palette
        palette = tuple(
            replace(style, shape=MarkerShape.TRIANGLE) if is_second_mode and style.shape in _ROUND_SHAPES else style
            for style in markers.palette
            for is_second_mode in (False, True)
        )
        return (2 * markers.style_indices + self.modes).astype(np.uint16), palette

    @cached_property
    def visible_style_counts(self) -> IndexArray:
        """The number of visible nodes in each style of the palette."""
        counts = np.zeros(len(self.markers.palette), np.int32)
        _count_values(self.subgraph.select_visible_values(self.markers.style_indices), counts)
        return counts

    def count_visible_nodes(self, entry: LegendEntry) -> int:
        """Return the number of visible nodes that the legend `entry` represents."""
        return int(self.visible_style_counts[entry.find_style_indices(self.markers.palette)].sum())

    @cached_property
    def visible_legend_entries(self) -> list[LegendEntry]:
        """The legend entries that represent at least one visible node, or are always listed."""
        return [
            entry for entry in self.markers.legend_entries if entry.is_always_listed or self.count_visible_nodes(entry)
        ]


def collect_regions(frames: Sequence[Frame]) -> list[SignalRegion]:
    """Return the region of each of `frames` that has one."""
    return [frame.markers.region for frame in frames if frame.markers.region is not None]


@kernel
def _count_values(values: IndexArray, counts: IndexArray) -> None:
    for value in values:
        counts[value] += 1
