"""Pure edits to the nodes and edges of a network that is drawn by hand."""

from dataclasses import replace
from itertools import count

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.graph.edges import EdgeList, merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels
from desktop_app.model.layout.positions import Layout
from desktop_app.project.edits import apply_manual_edit
from desktop_app.project.reindexing import reindex_project
from desktop_app.project.settings import AUTOMATIC_SETTINGS
from desktop_app.project.state import Project

DEFAULT_EDGE_WEIGHT = 0.8


def create_empty_project() -> Project:
    no_nodes = np.empty(0, np.int32)
    network = Network(pl.Series("id", [], pl.String), merge_rows(no_nodes, no_nodes))
    layout = Layout(np.empty((0, 2), np.float32), 1.0)
    return Project("Untitled", network, Labels.create_unknown(0), layout=layout, explicit_settings=AUTOMATIC_SETTINGS)


def _check_editable(project: Project) -> None:
    if project.calls is not None:
        raise InputError("This network follows from its call records, so it cannot be redrawn.")


def _to_letter_id(index: int) -> str:
    """Return the spreadsheet-style name of `index`: A to Z for 0 to 25, then AA, AB and so on."""
    return ("" if index < 26 else _to_letter_id(index // 26 - 1)) + chr(ord("A") + index % 26)


def add_node(project: Project, position: tuple[float, float]) -> Project:
    """Append a node at `position`. Its id is the first unused one of A, B, C and so on."""
    _check_editable(project)
    network = project.network
    node_id = next(name for name in map(_to_letter_id, count()) if name not in network.ids)
    names = network.display_names
    extended = replace(
        network,
        ids=pl.concat([network.ids, pl.Series([node_id])]),
        columns=pl.DataFrame([column.extend_constant(None, 1) for column in network.columns]),
        display_names=None if names is None else names.extend_constant(None, 1),
    )
    xy = np.vstack([project.required_layout.xy, np.array(position, np.float32)])
    return reindex_project(project, extended, np.append(np.arange(network.size), -1), xy)


def add_node_near(project: Project, position: tuple[float, float]) -> Project:
    """Append a node at a free position near `position`."""
    return add_node(project, project.required_layout.find_free_position(*position))


def rename_node(project: Project, node: int, name: str) -> Project:
    names = project.network.names.clone().scatter(node, name.strip() or None)
    return apply_manual_edit(project, node, network=replace(project.network, display_names=names))


def remove_node(project: Project, node: int) -> Project:
    _check_editable(project)
    remaining_nodes = np.delete(np.arange(project.network.size), node)
    network = _freeze_weights(project.network).extract_subgraph(remaining_nodes)
    return reindex_project(project, network, remaining_nodes, project.required_layout.xy[remaining_nodes])


def _freeze_weights(network: Network) -> Network:
    """Replace raw weights by normalised ones, so that editing one edge does not rescale the others."""
    return replace(network, edges=network.weighted_edges, weight_mapping="auto")


def _match_edge(edges: EdgeList, source: int, target: int) -> BoolArray:
    """Return a mask of the edge between `source` and `target`, in either direction."""
    return (edges.sources == min(source, target)) & (edges.targets == max(source, target))


def find_edge_weight(project: Project, source: int, target: int) -> float | None:
    """Return the larger of the edge's two directed weights, or None if there is no such edge."""
    edge_mask = _match_edge(project.network.edges, source, target)
    return max(weights[edge_mask][0] for weights in project.network.weights) if edge_mask.any() else None


def add_edge(project: Project, source: int, target: int) -> Project:
    """Add an edge with the default weight. An existing edge is unchanged."""
    return (
        project
        if _match_edge(project.network.edges, source, target).any()
        else set_edge_weight(project, source, target)
    )


def add_edge_by_name(project: Project, source: int, target_name: str) -> Project:
    return add_edge(project, source, project.network.resolve_nodes([target_name])[0])


def remove_edge(project: Project, source: int, target: int) -> Project:
    _check_editable(project)
    network = _freeze_weights(project.network)
    return replace(
        project, network=replace(network, edges=network.edges.select_edges(~_match_edge(network.edges, source, target)))
    )


def set_edge_weight(project: Project, source: int, target: int, weight: float = DEFAULT_EDGE_WEIGHT) -> Project:
    """Set the edge's weight in both directions, inserting the edge if it does not exist."""
    _check_editable(project)
    if source == target:
        raise InputError("A tie joins two different members.")
    network = _freeze_weights(project.network)
    edges = network.edges
    edge_mask = _match_edge(network.edges, source, target)
    if edge_mask.any():
        weights = (np.where(edge_mask, weight, old_weights) for old_weights in (edges.forward, edges.backward))
        return replace(project, network=replace(network, edges=edges.replace_weights(*weights)))
    low, high = sorted((source, target))
    insert_index = np.count_nonzero((edges.sources < low) | ((edges.sources == low) & (edges.targets < high)))
    extended = EdgeList(
        np.insert(edges.sources, insert_index, low),
        np.insert(edges.targets, insert_index, high),
        np.insert(edges.forward, insert_index, weight),
        np.insert(edges.backward, insert_index, weight),
    )
    return replace(project, network=replace(network, edges=extended))
