"""Build small subgraphs with known positions."""

import networkx as nx
import numpy as np

from desktop_app.model.layout.positions import Layout
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.subgraph import Subgraph
from tests.support.networks import to_network

# Layout coordinates equal pixel coordinates.
IDENTITY_CAMERA = Camera(100, 50, 1, 200, 100)


def build_path_subgraph(positions, visible_mask=None):
    """Return a path graph with one node at each of `positions`, and a node spacing of 30."""
    graph = nx.path_graph(len(positions))
    nx.set_edge_attributes(graph, 1.0, "weight")
    packed_mask = None if visible_mask is None else np.packbits(visible_mask).tobytes()
    return Subgraph(to_network(graph), Layout(np.array(positions, np.float32), 30.0), packed_mask=packed_mask)
