"""The camera, lasso and tiling, against hand-computed and brute-force answers."""

from dataclasses import astuple
from itertools import combinations

import numpy as np
import pytest

from desktop_app.model.layout.positions import Layout
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.lasso import build_lasso_polygon, find_nodes_in_polygon
from desktop_app.scene.geometry.tiling import compute_tiling
from tests.scene.builders import build_path_subgraph

CAMERA = Camera(x=10, y=-5, scale=4, width=200, height=100)
POSITIONS = np.random.default_rng(0).uniform(-300, 300, (200, 2)).astype(np.float32)


def test_camera_maps_known_points():
    assert CAMERA.to_screen(np.array([[10.0, -5], [15, 0]])).tolist() == [[100, 50], [120, 70]]


def test_camera_round_trip_restores_positions():
    restored = [CAMERA.to_layout(x, y) for x, y in CAMERA.to_screen(POSITIONS)]
    np.testing.assert_allclose(restored, POSITIONS, atol=1e-3)


@pytest.mark.parametrize(("width", "height"), [(800, 300), (300, 800)])
def test_fitted_camera_shows_every_node_between_the_insets(width, height):
    x, y = Camera.fit_layout(Layout(POSITIONS, 10), width, height, 60, 20).to_screen(POSITIONS).T
    assert 0 < x.min() < x.max() < width
    assert 60 < y.min() < y.max() < height - 20
    assert max(np.ptp(x) / width, np.ptp(y) / (height - 80)) > 0.8


def test_resized_camera_keeps_the_region():
    assert CAMERA.resize_viewport(400, 400) == Camera(10, -5, 8, 400, 400)


def is_inside_polygon(point, vertices):
    """Return whether `point` is inside `vertices`, by ray casting with the even-odd rule."""
    x, y = point
    sides = zip(vertices, np.roll(vertices, 1, axis=0), strict=True)
    return sum((y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1) for (x1, y1), (x2, y2) in sides) % 2


@pytest.mark.parametrize("random_seed", range(4))
def test_lasso_matches_ray_casting(random_seed):
    rng = np.random.default_rng(random_seed)
    angles = np.linspace(0, 2 * np.pi, 11, endpoint=False)
    vertices = rng.uniform(60, 300, (11, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    visible_mask = rng.random(len(POSITIONS)) < 0.8
    selected = set(find_nodes_in_polygon(build_path_subgraph(POSITIONS, visible_mask), vertices).tolist())
    # The lasso is rasterised, so a node within 1 unit of the boundary may be on either side.
    offsets = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    inside_counts = np.array([sum(is_inside_polygon(p + offset, vertices) for offset in offsets) for p in POSITIONS])
    interior = set(np.flatnonzero(visible_mask & (inside_counts == 4)))
    assert len(interior) > 10
    assert interior <= selected <= set(np.flatnonzero(visible_mask & (inside_counts > 0)))


def test_only_a_straight_drag_becomes_a_rectangle():
    assert build_lasso_polygon([(0, 0), (2, 1), (4, 3)]).tolist() == [[0, 0], [4, 0], [4, 3], [0, 3]]
    assert build_lasso_polygon([(0, 0), (4, 0), (4, 3)]).tolist() == [[0, 0], [4, 0], [4, 3]]


@pytest.mark.parametrize("cell_count", range(2, 10))
def test_tiles_are_disjoint_and_inside_the_area(cell_count):
    tiling = compute_tiling(cell_count, Layout(POSITIONS, 10), 900, 600, 40, 30)
    width, height = tiling.cell_size
    assert len(tiling.origins) == cell_count
    for left, top in tiling.origins:
        assert 0 <= left <= 900 - width and 40 <= top <= 570.5 - height
        assert tiling.to_cell_coordinates(left + 30, top + 40) == (30, 40)
    for (x1, y1), (x2, y2) in combinations(tiling.origins, 2):
        assert abs(x1 - x2) >= width or abs(y1 - y2) >= height


def test_tiling_camera_round_trip():
    tiling = compute_tiling(3, Layout(POSITIONS, 10), 900, 600)
    camera = Camera(3, 4, 2, 900, 600)
    assert astuple(tiling.to_total_camera(tiling.to_cell_camera(camera))) == pytest.approx(astuple(camera))
