"""Projection, hit testing and label placement."""

from itertools import combinations

import numpy as np
import pytest

from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.viewport.label_placement import LabelPlacer, LabelRequest
from desktop_app.scene.viewport.projection import project_subgraph
from tests.scene.builders import IDENTITY_CAMERA, build_path_subgraph

POSITIONS = [(20, 80), (100, 20), (180, 50), (900, 50), (900, 900)]
NO_NODES = np.empty(0, np.int64)


def project_path(visible_mask=None):
    return project_subgraph(build_path_subgraph(POSITIONS, visible_mask), Appearance(), IDENTITY_CAMERA)


def test_projection_culls_to_the_viewport_and_sorts_by_row():
    projection = project_path()
    assert projection.nodes.tolist() == [1, 2, 0]
    assert projection.points.tolist() == [[100, 20], [180, 50], [20, 80]]
    assert projection.edges.indices.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("x", "y", "expected_node", "expected_edge"),
    [(20, 80, 0, 0), (104, 22, 1, 1), (60, 52, None, 0), (199, 53, None, 2), (100, 90, None, None)],
)
def test_hit_testing(x, y, expected_node, expected_edge):
    projection = project_path()
    assert projection.find_node_at(x, y, NO_NODES) == expected_node
    assert projection.edges.find_edge_at(x, y) == expected_edge


def test_filtered_node_and_its_edges_are_omitted():
    projection = project_path([True, False, True, True, True])
    assert projection.find_node_at(100, 20, NO_NODES) is None
    assert np.isnan(projection.get_screen_points([1])).all()
    assert projection.edges.indices.tolist() == [2]


@pytest.mark.parametrize("is_required", [False, True])
def test_labels_are_disjoint_and_inside_the_viewport(is_required):
    points = np.random.default_rng(1).uniform(0, (500, 300), (70, 2))
    points = points[points[:, 1].argsort()]
    placer = LabelPlacer((500, 300), points, np.full(70, 5.0), np.array([[250.0, 150, 60, 30]]))
    requests = (LabelRequest(point, 5, (40, 12), np.empty((0, 2)), is_required) for point in points)
    boxes = list(filter(None, map(placer.allocate_node_label, requests)))
    assert len(boxes) > 15
    for box in boxes:
        assert 20 <= box.x <= 480 and 6 <= box.y <= 294
        assert abs(box.x - 250) >= 80 or abs(box.y - 150) >= 36
        assert is_required or not (np.abs(points - (box.x, box.y)) < (20, 6)).all(axis=1).any()
    for first, second in combinations(boxes, 2):
        assert abs(first.x - second.x) >= 40 or abs(first.y - second.y) >= 12


def test_label_is_placed_away_from_the_edge():
    point = np.array([100.0, 50])
    placer = LabelPlacer((200, 100), point[None], np.array([10.0]), np.empty((0, 4)))
    box = placer.allocate_node_label(LabelRequest(point, 10, (40, 12), np.array([[0.0, 1]]), False))
    assert (box.x, box.y, box.leader) == (100, 31, None)
