"""Remaps everything that a project stores by node index, after nodes are added or removed."""

from dataclasses import replace
from typing import Any

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, take_or_fill
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.positions import Layout
from desktop_app.project.state import NODE_SET_FIELDS, NODE_VALUE_FIELDS, Project


def reindex_project(project: Project, network: Network, old_indices: IndexArray, xy: FloatArray | None) -> Project:
    """Return `project` on `network`, whose node i was `old_indices[i]`, or is new where that is -1.

    `xy` has the new positions, shape (node_count, 2). If it is None, the result has no layout.
    """

    def remap_nodes(nodes: IndexArray) -> IndexArray:
        return np.flatnonzero(np.isin(old_indices, nodes))

    node_fields: dict[str, Any] = {name: remap_nodes(getattr(project, name)) for name in NODE_SET_FIELDS}
    for name in NODE_VALUE_FIELDS:
        if (values := getattr(project, name)) is not None:
            node_fields[name] = take_or_fill(values, old_indices, np.nan)
    layout = None
    if xy is not None:
        pinned = frozenset(remap_nodes(np.array(list(project.required_layout.pinned))).tolist())
        layout = Layout(xy, project.required_layout.spacing, pinned)
    # The node indices that a comparison scored are no longer valid.
    comparison = project.comparison and replace(project.comparison, visible_labels=None)
    return replace(
        project,
        network=network,
        labels=project.labels.select_nodes(old_indices),
        comparison=comparison,
        layout=layout,
        **node_fields,
    )
