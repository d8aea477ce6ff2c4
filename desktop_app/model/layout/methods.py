"""The layout methods, and the automatic choice between them. docs/layout.md lists the rules."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import StrEnum
from functools import partial

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.graph.hierarchy import find_dag_layers
from desktop_app.model.graph.modes import find_modes
from desktop_app.model.graph.network import Network
from desktop_app.model.graph.significance import assess_communities
from desktop_app.model.layout.algorithms.community import iter_community_positions
from desktop_app.model.layout.algorithms.distance import iter_distance_positions
from desktop_app.model.layout.algorithms.geographic import (
    compute_geographic_positions,
    find_coordinate_columns,
    read_coordinates,
)
from desktop_app.model.layout.algorithms.layered import compute_layered_positions
from desktop_app.model.layout.incremental import complete_layout
from desktop_app.model.layout.positions import Layout

__all__ = [
    "LayoutMethod",
    "choose_layout_method",
    "compute_layout",
    "find_applicable_methods",
    "find_coordinate_columns",
    "iter_layout_steps",
]

_MAX_RELATIVE_EDGE_LENGTH = 0.8
_LENGTH_SAMPLE_SIZE = 20_000
_MIN_POSITIONED_FRACTION = 0.5
_MIN_MAP_SPACING_FRACTION = 0.6
_MAX_TWO_MODE_NODES = 150
_MIN_SHORT_ARC_FRACTION = 0.7
_MAX_DEPTH_FACTOR = 2


class LayoutMethod(StrEnum):
    """The values of the option `layout`."""

    AUTO = "auto"
    COMMUNITIES = "communities"
    DISTANCE = "distance"
    LAYERED = "layered"
    GEOGRAPHIC = "geographic"
    FILE = "file"


_REQUIREMENTS = {
    LayoutMethod.LAYERED: "a two-mode network, or directed ties that form no cycle",
    LayoutMethod.GEOGRAPHIC: (
        "member columns named “latitude” and “longitude” (or “lat” and “lon”), or given those roles, in degrees"
    ),
    LayoutMethod.FILE: "positions stored in the network's file",
}


def find_applicable_methods(network: Network, file_xy: FloatArray | None) -> tuple[LayoutMethod, ...]:
    """Return the methods that can lay out `network`, in the order of `LayoutMethod`, `auto` included.

    `file_xy` holds the stored positions, of shape (nodes, 2) with NaN for a node that has none, or is None.
    """
    return tuple(method for method in LayoutMethod if _is_applicable(method, network, file_xy))


def choose_layout_method(network: Network, file_xy: FloatArray | None) -> LayoutMethod:
    """Return the method that `auto` stands for. Its costly tests are memoised per network."""
    if file_xy is not None and _are_positions_informative(network, file_xy):
        return LayoutMethod.FILE
    columns = find_coordinate_columns(network)
    if columns and np.isfinite(read_coordinates(network, *columns)).mean() >= _MIN_POSITIONED_FRACTION:
        return LayoutMethod.GEOGRAPHIC
    if _is_hierarchy(network) or (network.size <= _MAX_TWO_MODE_NODES and find_modes(network) is not None):
        return LayoutMethod.LAYERED
    return LayoutMethod.COMMUNITIES if assess_communities(network).is_significant else LayoutMethod.DISTANCE


def iter_layout_steps(
    network: Network, random_seed: int, method: LayoutMethod, file_xy: FloatArray | None
) -> Iterator[Callable[[], Layout]]:
    """Yield a lazy factory for each draft of the layout; the last one builds the final layout.

    Raise InputError, at the first step, if `method` is not applicable.
    """
    if method == LayoutMethod.AUTO:
        method = choose_layout_method(network, file_xy)
    if method == LayoutMethod.FILE and file_xy is not None and _is_applicable(method, network, file_xy):
        yield partial(complete_layout, network, file_xy)
    elif method == LayoutMethod.GEOGRAPHIC and (columns := find_coordinate_columns(network)):
        yield partial(_build_map_layout, network, compute_geographic_positions(network, *columns))
    elif method == LayoutMethod.LAYERED and (layers := _find_layers(network)) is not None:
        yield partial(Layout.from_draft, compute_layered_positions(network, layers).copy)
    elif method in _REQUIREMENTS:
        remedy = make_option_placeholder("layout", *find_applicable_methods(network, file_xy))
        raise InputError(f"The {method} layout needs {_REQUIREMENTS[method]}. Use {remedy}.")
    else:
        iter_positions = iter_community_positions if method == LayoutMethod.COMMUNITIES else iter_distance_positions
        yield from (partial(Layout.from_draft, draft) for draft in iter_positions(network, random_seed))


def compute_layout(
    network: Network, random_seed: int = 0, method: LayoutMethod = LayoutMethod.AUTO, file_xy: FloatArray | None = None
) -> Layout:
    """Return the final layout of `iter_layout_steps`."""
    return deque(iter_layout_steps(network, random_seed, method, file_xy), maxlen=1)[0]()


def _is_applicable(method: LayoutMethod, network: Network, file_xy: FloatArray | None) -> bool:
    match method:
        case LayoutMethod.LAYERED:
            return _find_layers(network) is not None
        case LayoutMethod.GEOGRAPHIC:
            return find_coordinate_columns(network) is not None
        case LayoutMethod.FILE:
            return file_xy is not None and bool(np.isfinite(file_xy).all(axis=1).any())
    return True


def _build_map_layout(network: Network, xy: FloatArray) -> Layout:
    """Return a layout of `xy` whose markers may overlap in cities, so that they are visible elsewhere."""
    layout = complete_layout(network, xy)
    left, top, right, bottom = layout.bounds
    uniform_spacing = ((right - left) * (bottom - top) / network.size) ** 0.5
    return replace(layout, spacing=max(layout.spacing, _MIN_MAP_SPACING_FRACTION * uniform_spacing))


def _find_layers(network: Network) -> IndexArray | None:
    """Return each node's layer, by a declared mode, depth in a DAG or a detected mode; None if there is none."""
    has_declared_modes = bool(network.roles.mode) and find_modes(network) is not None
    if not has_declared_modes and (layers := find_dag_layers(network)) is not None:
        return layers
    return None if (modes := find_modes(network)) is None else modes.astype(np.int32)


def _is_hierarchy(network: Network) -> bool:
    """Return whether `network` is a DAG whose layers show its structure.

    Any graph is a DAG if its edges are listed from the lower id to the higher, but then most arcs skip
    layers. A long chain would be a vertical line, and a large two-mode network two solid bars.
    """
    layers = find_dag_layers(network)
    if layers is None or layers.max() > _MAX_DEPTH_FACTOR * network.size**0.5:
        return False
    spans = np.abs(layers[network.edges.sources] - layers[network.edges.targets])
    is_readable = layers.max() > 1 or network.size <= _MAX_TWO_MODE_NODES
    return bool(is_readable and (spans == 1).mean() >= _MIN_SHORT_ARC_FRACTION)


def _are_positions_informative(network: Network, xy: FloatArray) -> bool:
    """Return whether most nodes have a position in `xy`, and edges are clearly shorter than random pairs."""
    points = xy[:, 0] + 1j * xy[:, 1]
    nodes = network.select_in_id_order(np.isfinite(points))
    if len(nodes) < max(_MIN_POSITIONED_FRACTION * network.size, 1):
        return False
    lengths = np.abs(points[network.edges.sources] - points[network.edges.targets])
    lengths = lengths[np.isfinite(lengths)]
    first, second = np.random.default_rng(0).choice(nodes, (2, _LENGTH_SAMPLE_SIZE))
    pair_distances = np.abs(points[first] - points[second])[first != second]
    if len(lengths) in (0, len(nodes) * (len(nodes) - 1) // 2):
        # With no edges, or all of them, no positions could pass the test and none are better than these.
        return len(nodes) == 1 or bool(pair_distances.any())
    return bool(lengths.mean() < _MAX_RELATIVE_EDGE_LENGTH * pair_distances.mean())
