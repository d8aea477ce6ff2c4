"""The Spread tab and basic canvas interaction."""

import networkx as nx
import pyqtgraph as pg
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QSlider, QToolTip

from desktop_app import api
from desktop_app.gui.state import player
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.loading import samples
from desktop_app.model.synthetic import CommunityOptions
from desktop_app.scene.style.theme import DARK, LIGHT, parse_rgb
from tests.support.simulated_user import CTRL, LEFT_BUTTON, SHIFT


def is_reddish(colour):
    red, _, blue = parse_rgb(colour)
    return red > blue + 60


def test_initial_window_shows_the_sample(user):
    assert "Churnscope" in user.window.windowTitle()
    assert user.canvas.frame.subtitle == "Synthetic network · 12 members, 18 ties"
    assert user.canvas.frame.caption.status == "Round 0 · baseline only"
    colours = [user.get_node_colour(node) for node in range(12)]
    assert LIGHT.canvas not in colours and LIGHT.seed_node not in colours
    for pane in (user.window.lower_pane.formula, user.window.lower_pane.legend):
        assert (user.capture_pixels(pane)[:50, :, :3].sum(axis=2) < 300).sum() > 150


def test_click_seeds_a_spread_that_can_be_stepped_and_undone(user):
    original_pixels = user.capture_pixels()
    user.click_canvas("Alex")
    assert user.get_node_colour("Alex") == LIGHT.seed_node
    assert is_reddish(user.get_node_colour("Bea")) and not is_reddish(user.get_node_colour("Lena"))
    user.press_keys("Home")
    assert not is_reddish(user.get_node_colour("Bea"))
    user.press_keys(".")
    assert is_reddish(user.get_node_colour("Bea")) and not is_reddish(user.get_node_colour("Hugo"))
    user.click_canvas("Bea", CTRL)
    assert user.window.lower_pane.formula.worked_example.endswith(f"{1 - 0.97 * 0.62 * 0.9958 * 0.9976:.3f}")
    user.click_canvas("Lena", SHIFT)
    assert user.get_node_colour("Lena") == user.get_node_colour("Alex") == LIGHT.seed_node
    user.press_keys("Ctrl+Z", "Ctrl+Z", "Esc", "Home")
    QTest.mouseMove(user.canvas.viewport(), QPoint(5, 200))
    assert (user.capture_pixels() == original_pixels).all()
    user.press_keys("Ctrl+Shift+Z")
    assert user.get_node_colour("Alex") == LIGHT.seed_node


def test_messages_are_animated_along_edges(user, monkeypatch):
    monkeypatch.setattr(player, "_SECONDS_PER_ROUND", 1e6)
    user.should_wait = False
    user.click_canvas("Alex")
    user.wait_until(lambda: user.workspace.is_idle)
    midpoint = (user.get_point("Alex") + user.get_point("Bea")) / 2
    for phase, is_at_midpoint in [(0.05, False), (0.5, True), (0.95, False)]:
        user.window.context.player.phase = phase
        red, _, blue, _ = user.capture_pixels()[midpoint.y(), midpoint.x()]
        assert (red > blue + 60) == is_at_midpoint


def test_canvas_follows_a_slider_and_one_drag_is_one_undo_step(user):
    user.click_canvas("Alex")
    track = user.find_control("beta").slider
    user.drag_mouse((120, 8), (track.width() - 4, 8), widget=track, release=False)
    assert is_reddish(user.get_node_colour("Lena")) and "Above the epidemic threshold" in user.visible_text
    QTest.mouseRelease(track, LEFT_BUTTON)
    user.canvas.setFocus()
    user.press_keys("Ctrl+Z")
    assert (user.project.spread.beta, len(user.project.seed_nodes)) == (0.4, 1)
    user.fill_field("beta", "7")
    assert user.project.spread.beta == 1
    user.fill_field("beta", "0,05")
    assert not is_reddish(user.get_node_colour("Bea"))
    user.press_keys("Ctrl+Z")
    assert is_reddish(user.get_node_colour("Bea")), "undo works from inside the number box"


def test_drag_pan_zoom_and_fit(user):
    original_point = user.get_point("Lena")
    user.drag_mouse("Lena", (60, 120))
    assert (user.get_point("Lena") - QPoint(60, 120)).manhattanLength() <= 1
    assert user.get_node_colour("Lena") != LIGHT.canvas and not len(user.project.seed_nodes)
    user.press_keys("Ctrl+Z")
    user.drag_mouse((20, 300), (60, 280))
    assert (user.get_point("Lena") - original_point - QPoint(40, -20)).manhattanLength() <= 2
    x_distance = (user.get_point("Kai") - user.get_point("Alex")).x()
    user.press_keys("Ctrl+-")
    assert (user.get_point("Kai") - user.get_point("Alex")).x() == pytest.approx(x_distance / 1.5, abs=2)
    user.press_keys("Ctrl+0")
    assert user.get_point("Lena") == original_point


def test_view_box_transform_moves_the_layers(user):
    view_box = user.canvas.centralWidget
    assert view_box.addedItems == [] and len(view_box.childGroup.childItems()) == 3
    original_pixels = user.capture_pixels()
    view_box.translateBy(x=30 * view_box.viewPixelSize()[0])
    assert (user.capture_pixels()[100:400, :-40] == original_pixels[100:400, 30:-10]).all()


def test_chart_tooltip_shows_the_values_under_the_pointer(user):
    user.click_canvas("Alex")
    chart = next(filter(ChartView.isVisible, user.window.findChildren(ChartView)))
    plot = chart.findChild(pg.GraphicsView).item.view_box
    QTest.mouseMove(chart, plot.mapViewToScene(QPointF(1.1, 2)).toPoint())
    expected_churners = api.spread(user.project, rounds=1)["risk"].sum()
    assert f"round: 1<br>with the signal: {expected_churners:.4g}<br>without" in QToolTip.text()


def test_nodes_can_be_found_and_seeded_by_keyboard(user):
    user.press_keys("Ctrl+F")
    user.fill_field(user.window.search_box, "git")
    user.press_keys("Return")
    assert user.get_node_colour("Gita") == LIGHT.seed_node
    user.press_keys("Right", "Shift+Return")
    assert len(user.project.seed_nodes) == 2


def test_markup_in_a_name_is_escaped(open_window):
    user = open_window(api.load(nx.Graph([("<b>x</b>", "y")])))
    QTest.mouseMove(user.canvas.viewport(), user.get_point(0))
    assert "&lt;b&gt;x&lt;/b&gt;" in QToolTip.text()
    user.click_canvas(0, CTRL)
    assert user.window.lower_pane.formula.worked_example.startswith("<b>x</b>")


def test_clicks_hit_in_dark_presentation_mode_and_the_theme_persists(user, open_window):
    user.select_menu_item("Dark")
    user.press_keys("F5")
    user.click_canvas("Kai")
    assert user.get_node_colour("Kai") == DARK.seed_node
    user.press_keys("F5")
    user.window.close()
    next_user = open_window()
    assert next_user.capture_pixels()[200, 2, :3].tolist() == list(parse_rgb(DARK.canvas))


def test_large_network_shows_seed_nodes_focus_and_the_filtered_count(open_window):
    user = open_window(samples.generate_community_sample(CommunityOptions(6_000)))
    assert not user.canvas.layers.projection.is_vector
    user.click_canvas(17)
    (seed_node,) = user.project.seed_nodes
    point = user.get_point(int(seed_node))
    assert user.capture_pixels()[point.y(), point.x(), :3].tolist() == list(parse_rgb(LIGHT.seed_node))
    risk = user.canvas.frame.markers.score
    user.press_keys("F")
    assert len(user.canvas.layers.projection.nodes) < 400
    assert (user.canvas.frame.markers.score == risk).all()
    user.press_keys("Esc", "Ctrl+Shift+F")
    user.fill_field("least_risk", "30")
    assert f"{(risk < 0.3).sum():,} members hidden" in user.canvas.layers.projection.omissions


@pytest.mark.parametrize("tab", ["spread", "infer", "evaluate", "act"])
def test_every_control_has_an_accessible_name(user, tab):
    user.select_tab(tab)
    user.click_button("More")
    for widget_type in (QSlider, QComboBox, QLineEdit, QAbstractButton):
        for widget in filter(widget_type.isVisible, user.window.findChildren(widget_type)):
            text = widget.text() if widget_type is QAbstractButton else widget.parent().accessibleName()
            assert widget.accessibleName() or text


def test_step_key_after_entering_beta_does_not_change_beta(user):
    user.click_canvas("Alex")
    user.fill_field("beta", 0.5)
    user.press_keys(",")
    assert user.workspace.get_value("beta") == 0.5
    assert user.workspace.view.round == user.workspace.get_value("rounds") - 1


def test_double_click_preserves_seed_nodes(user):
    user.click_canvas("Alex")
    user.click_canvas("Gita", SHIFT)
    seed_nodes = user.project.seed_nodes.tolist()
    user.click_canvas(3)
    QTest.mouseDClick(user.canvas.viewport(), LEFT_BUTTON, pos=user.get_point(3))
    user.wait_until_idle()
    assert (user.workspace.view.focus, user.project.seed_nodes.tolist()) == (3, seed_nodes)


def test_shift_drag_from_a_node_selects_a_rectangle(user):
    start, layout = user.get_point("Alex"), user.project.layout
    user.drag_mouse("Alex", (2, 2), SHIFT)
    points = {node: user.get_point(node) for node in range(12) if user.get_point(node) != start}
    expected_nodes = {node for node, point in points.items() if point.x() < start.x() and point.y() < start.y()}
    assert expected_nodes and set(user.workspace.view.selection.nodes) & points.keys() == expected_nodes
    assert user.project.layout is layout


def test_show_all_clears_an_uncommitted_filter(user):
    user.press_keys("Ctrl+Shift+F")
    user.fill_field("only_values", "> 3", press_enter=False)
    user.click_button("Show all")
    assert user.workspace.view.only == ""
