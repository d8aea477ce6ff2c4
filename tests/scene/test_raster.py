"""The software rasterisers, against hand-computed pixels."""

import numpy as np
import pytest

from desktop_app.model.graph.edges import EdgeList
from desktop_app.scene.geometry import raster
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.style.markers import MarkerStyle

CAMERA = Camera(0, 0, 1, 10, 10)
PALETTE = (MarkerStyle("#ff0000", "#ff0000"), MarkerStyle("#0000ff", "#0000ff"))
SINGLE_EDGE = EdgeList(np.array([0], np.int32), np.array([1], np.int32), np.ones(1), np.ones(1))


@pytest.mark.parametrize(
    ("endpoints", "expected_length"),
    [([(1, 1), (4, 5)], 5), ([(-5, 3), (25, 3)], 10), ([(-2, 1), (1, -2)], 0), ([(11, 0), (12, 9)], 0)],
)
def test_edges_are_clipped_to_the_viewport(endpoints, expected_length):
    lengths, _ = raster.measure_visible_edges(np.array(endpoints, np.float32), SINGLE_EDGE, np.ones(1), 5, CAMERA)
    assert lengths[0] == pytest.approx(expected_length)


@pytest.mark.parametrize("is_vertical", [False, True])
def test_axis_aligned_edge_fills_one_line_of_pixels(is_vertical):
    points = np.array([(2, 4.5), (7.999, 4.5)], np.float32)
    points = points[:, ::-1].copy() if is_vertical else points
    tint_codes = np.full(2, 3, np.uint16)
    image = raster.rasterise_edges(points, SINGLE_EDGE, np.array([0]), np.array([0.5]), tint_codes, CAMERA)
    image = image.T if is_vertical else image
    expected = np.zeros((10, 10))
    expected[4, 2:8] = 255 * 0.82 * (1 - np.exp(-0.5 / 0.82))
    np.testing.assert_allclose(image & 255, expected, atol=1)
    assert (image[4, 2:8] >> 8 == 3).all()


def test_later_style_is_on_top_regardless_of_node_order():
    points = np.array([(5.5, 5.5), (3.5, 5.5)], np.float32)
    image = raster.rasterise_nodes(np.arange(2), points, np.array([1, 0], np.uint16), None, PALETTE, 2, CAMERA)
    # Premultiplication shifts by 16 bits, so a full channel is 255³ >> 16 = 253.
    assert (image[5, 2], image[5, 4], image[0, 0]) == (0xFFFD0000, 0xFF0000FD, 0)


def test_disc_has_the_expected_area_and_colour():
    image = raster.rasterise_discs(np.array([(5.0, 5.0)]), np.array([4.0]), np.array([0]), PALETTE, CAMERA)
    assert image[5, 5].tolist() == [0, 0, 255, 255]
    assert image[..., 3].sum() / 255 == pytest.approx(np.pi * 16, rel=0.02)
