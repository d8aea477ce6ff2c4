"""Painters, checked by the pixels that they leave on a QImage."""

import numpy as np
import pytest
from PySide6.QtGui import QImage

from desktop_app.render.export.writers import open_painter
from desktop_app.render.painters.captions import Legend
from desktop_app.render.painters.edges import choose_control_point, paint_edges
from desktop_app.render.painters.nodes import paint_nodes
from desktop_app.render.painters.primitives import draw_marker
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.frame.frame import Caption, Frame, NodeMarkers
from desktop_app.scene.style.markers import LegendEntry, MarkerShape, MarkerStyle
from desktop_app.scene.style.theme import LIGHT
from desktop_app.scene.viewport.projection import SCREEN_DETAIL, DetailLimits, project_subgraph
from tests.scene.builders import IDENTITY_CAMERA, build_path_subgraph

PALETTE = (MarkerStyle("#ff0000", "#000000"), MarkerStyle("#0000ff", "#000000"))


@pytest.fixture
def image():
    image = QImage(200, 100, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    return image


@pytest.mark.parametrize(
    ("shape", "expected_area"),
    [(MarkerShape.DISC, np.pi * 40**2), (MarkerShape.SQUARE, 70.4**2), (MarkerShape.DIAMOND, 2 * 50**2)],
)
def test_marker_covers_the_area_of_its_shape(image, shape, expected_area):
    with open_painter(image) as painter:
        draw_marker(painter, MarkerStyle("#ff0000", "#ff0000", shape), 100, 50, 40)
    alpha = np.frombuffer(image.constBits(), np.uint32) >> 24
    assert alpha.sum() / 255 == pytest.approx(expected_area, rel=0.05)


@pytest.mark.parametrize("detail", [SCREEN_DETAIL, DetailLimits(0, 0)], ids=["vector", "raster"])
def test_nodes_and_edges_are_painted_at_their_positions(image, detail):
    subgraph = build_path_subgraph([(40, 50.5), (160, 50.5)])
    markers = NodeMarkers(np.array([0, 1], np.uint16), PALETTE, [], "")
    frame = Frame(LIGHT, subgraph, Appearance(), markers, Caption(), "", "", -1, str)
    projection = project_subgraph(subgraph, Appearance(), IDENTITY_CAMERA, detail)
    with open_painter(image) as painter:
        paint_edges(painter, projection, LIGHT)
        paint_nodes(painter, frame, projection)
    assert image.pixelColor(40, 50).getRgb() == pytest.approx((255, 0, 0, 255), abs=2)
    assert image.pixelColor(160, 50).getRgb() == pytest.approx((0, 0, 255, 255), abs=2)
    assert image.pixelColor(100, 50).alpha() > 100
    assert image.pixelColor(100, 40).alpha() == 0


@pytest.mark.parametrize("radius", [3.0, 8.0, 15.0])
def test_route_curves_around_an_obstacle(radius):
    start, end, obstacle = np.array([(0.0, 0), (200, 0), (100, 1)])
    control = choose_control_point(start, end, obstacle[None], np.array([radius]))
    t = np.linspace(0, 1, 200)[:, None]
    curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
    assert np.hypot(*(curve - obstacle).T).min() > radius


def test_unobstructed_route_is_straight():
    start, end, other = np.array([(0.0, 0), (200, 0), (100, 40)])
    assert choose_control_point(start, end, other[None], np.array([5.0])).tolist() == [100, 0]


def test_wrapped_text_fits_and_keeps_every_word():
    font, text = TextStyle(12), "one two three four five six seven eight"
    lines = font.wrap_text(text, 80)
    assert " ".join(lines) == text
    assert max(map(font.measure_width, lines)) <= 80
    assert font.wrap_text(text, 80, 1)[0].endswith("…")
    assert font.wrap_eliding_middle(text, 80, 2)[-1].endswith("eight")


def test_legend_wraps_and_is_hit_where_its_swatches_are_painted(image):
    entries = [LegendEntry("a long category", style) for style in PALETTE]
    legend = Legend("", entries, 150)
    with open_painter(image) as painter:
        legend.paint(painter, 0, 0, LIGHT)
    for entry, y in zip(entries, (10, 30), strict=True):
        assert image.pixelColor(9, y).name() == entry.style.fill
        assert legend.find_entry_at(9, y) == entry
    assert legend.find_entry_at(9, 60) is None
