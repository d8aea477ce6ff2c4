"""The Layout control, the communities' significance, direction, modes, off-net numbers and the zoom to a region."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_communities
from desktop_app.cli.main import main
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.labels import Labels
from desktop_app.project import edits, positioning
from desktop_app.project.state import Project
from desktop_app.project.view import View
from desktop_app.scene import compose
from desktop_app.scene.style.theme import LIGHT
from desktop_app.scene.tabs import create_presenter
from tests.support.networks import build_operator_project, build_town_project, to_network


def build_project(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    return Project("Test", to_network(graph), Labels.create_unknown(len(graph)))


def build_positioned_lattice(side=8):
    rows, columns = np.divmod(np.arange(side * side, dtype=float), side)
    return replace(build_project(nx.grid_2d_graph(side, side)), file_x=columns, file_y=rows)


def compose_default_frame(project):
    return compose.compose_frame(create_presenter(Analysis(edits.ensure_layout(project)), View(), LIGHT))


def get_layout_choices(user):
    editor = user.find_control("layout").editor
    return [editor.itemText(index) for index in range(editor.count())]


def get_screen_points(user):
    return user.canvas.camera.to_screen(user.project.layout.xy)


def test_layout_change_is_one_animated_undo_step(open_window):
    user = open_window(build_town_project())
    assert get_layout_choices(user) == ["Auto: communities", "Communities", "Distance"]
    assert user.find_button("Flip") is None and user.find_button("Off-net numbers") is None
    original_layout, start_points = user.project.layout, get_screen_points(user)
    drawn_points = []
    layers = user.canvas.layers
    layers.repainted.connect(lambda: drawn_points.append(layers.projection.get_screen_points(np.arange(640))))
    QTest.keyClick(user.find_control("layout").editor, Qt.Key.Key_D)
    user.wait_until_idle()
    end_points = get_screen_points(user)
    assert np.array_equal(user.project.layout.xy, api.layout(build_town_project(), layout="distance").drop("id"))
    distances = [[np.abs(points - end).mean() for end in (start_points, end_points)] for points in drawn_points]
    assert any(min(pair) > 1 for pair in distances) and distances[-1][1] < 0.01
    assert user.workspace.undo_stack.count() == 1
    user.press_keys("Ctrl+Z")
    assert user.project.layout is original_layout
    assert user.find_control("layout").editor.currentText() == "Auto: communities"


def test_stored_positions_can_be_flipped_and_replaced(open_window):
    user = open_window(build_positioned_lattice())
    assert get_layout_choices(user)[0] == "Auto: from the file"
    assert user.get_point(0).y() < user.get_point(63).y()
    user.click_button("Flip")
    assert user.get_point(0).y() > user.get_point(63).y() and user.get_point(0).x() < user.get_point(63).x()
    assert np.array_equal(user.project.layout.xy, api.layout(build_positioned_lattice(), flip=True).drop("id"))
    user.press_keys("Ctrl+L")
    assert user.find_control("layout").editor.currentText() == "Distance" and user.find_button("Flip") is None


def test_saved_project_keeps_its_positions_unless_the_method_differs(tmp_path, capsys):
    project = edits.move_node(edits.ensure_layout(build_positioned_lattice()), 0, (-5, -7))
    api.save(project, project_path := tmp_path / "lattice.churnscope")

    def get_first_position(*flags):
        assert main(["layout", str(project_path), *flags, "-o", str(tmp_path / "xy.csv")]) == 0
        return pl.read_csv(tmp_path / "xy.csv").row(0)[1:]

    assert get_first_position() == get_first_position("--layout", "auto") == (-5, -7)
    assert get_first_position("--flip") == (-5, 7)
    assert get_first_position("--layout", "file") == (0, 0)
    assert main(["layout", str(project_path), "--layout", "geographic"]) == 2
    assert "latitude" in capsys.readouterr().err
    with pytest.raises(api.InputError, match="`flip` needs positions"):
        api.layout(build_town_project(), flip=True)


@pytest.mark.parametrize(
    ("project", "is_significant"),
    [
        (build_project(nx.grid_2d_graph(20, 20)), False),
        (build_project(nx.gnm_random_graph(400, 1_200, 1)), False),
        (build_town_project(), True),
    ],
    ids=["lattice", "random", "town"],
)
def test_only_significant_communities_are_coloured_and_mapped(project, is_significant, monkeypatch):
    monkeypatch.setattr(compose, "MIN_NODES_FOR_MAP", 100)
    monkeypatch.setattr(compose, "build_community_map", lambda *_: "map")
    frame = compose_default_frame(project)
    assert (frame.markers.legend_title == "Community") == is_significant
    assert (frame.appearance.community_map is not None) == is_significant
    assert "directed" not in frame.subtitle and "two-mode" not in frame.subtitle


def test_insignificant_communities_say_so_when_requested(open_window):
    user = open_window(build_project(nx.grid_2d_graph(12, 12)))
    user.select_option("colour_by", "Community")
    assert user.canvas.frame.markers.legend_title == "Community (not significant)"
    assert not any(label.fill for label in user.canvas.layers.node_labels[0])


def test_arrows_show_direction_at_overview(open_window):
    graph = nx.DiGraph(nx.grid_2d_graph(30, 30).edges).reverse()
    rows, columns = np.array(list(graph), float).T
    user = open_window(replace(build_project(graph), file_x=3 * columns, file_y=rows))
    edges = user.canvas.layers.projection.edges
    assert edges.image is not None and len(edges.arrows) > 200
    assert (edges.arrows[:, 1] <= edges.arrows[:, 0]).all()
    assert user.canvas.frame.subtitle.endswith("· directed")


def test_two_mode_network_has_two_shapes(open_window):
    user = open_window(api.load(nx.davis_southern_women_graph()))
    frame = user.canvas.frame
    style_indices, palette = frame.drawn_styles
    shapes = {
        name: palette[index].shape.name for name, index in zip(user.project.network.ids, style_indices, strict=True)
    }
    assert {name for name, shape in shapes.items() if shape == "TRIANGLE"} == {f"E{index}" for index in range(1, 15)}
    counts = {entry.text: entry.node_count for entry in user.window.lower_pane.legend.entries}
    assert (counts["first mode"], counts["second mode"]) == (18, 14) and frame.subtitle.endswith("· two-mode")


def test_off_net_numbers_are_hidden_and_do_not_affect_communities_or_layout(open_window):
    town = build_town_project()
    edges, rng = town.network.edges, np.random.default_rng(0)
    off_net = np.arange(640, 1_600)
    sources = np.concatenate([edges.sources, off_net, off_net])
    targets = np.concatenate([edges.targets, rng.integers(640, size=2 * len(off_net))])
    weights = np.concatenate([edges.forward, np.full(2 * len(off_net), 0.5)])
    ids = pl.int_range(1_600, eager=True).cast(pl.String)
    network = replace(town.network, ids=ids, edges=merge_rows(sources, targets, weights), display_names=None)
    user = open_window(Project("Operator", network, Labels.create_unknown(1_600), non_customers=off_net))
    assert np.array_equal(user.project.layout.xy[:640], edits.ensure_layout(town).layout.xy)
    assert api.groups(user.project)["group"].to_list() == [*api.groups(town)["group"], *[None] * 960]
    projection = user.canvas.layers.projection
    assert set(projection.nodes) == set(range(640)) and projection.omissions == "960 off-net numbers not drawn"
    user.click_button("Off-net numbers")
    assert len(user.canvas.layers.projection.nodes) == 1_600


def test_map_follows_the_communities_after_a_data_update():
    project = edits.ensure_layout(build_operator_project(positioning.MIN_NODES_FOR_MAP))
    updated = replace(build_operator_project(positioning.MIN_NODES_FOR_MAP, 1), layout=project.layout)
    assert compose_default_frame(updated).appearance.community_map is None
    renewed = positioning.renew_community_layout(edits.move_node(updated, 3, (1, 2)))
    discs = compose_default_frame(renewed).appearance.community_map.communities
    assert np.array_equal(discs.disc_by_node == 0, get_communities(Analysis(renewed)).community == 0)
    assert renewed.layout.xy[3].tolist() == [1, 2]
    assert positioning.renew_community_layout(updated).layout is None


def test_click_zooms_to_a_small_region_unless_the_user_moved_the_camera(open_window):
    user = open_window(edits.apply_settings(build_positioned_lattice(50), beta=0.1))
    overview = user.canvas.camera
    user.click_canvas(510)
    camera = user.canvas.camera
    points = camera.to_screen(user.project.layout.xy[user.canvas.frame.markers.region.nodes])
    assert camera.scale >= 2 * overview.scale and ((points > 0) & (points < (camera.width, camera.height))).all()
    user.press_keys("Esc")
    assert user.canvas.camera == overview
    user.press_keys("Ctrl+-")
    manual_camera = user.canvas.camera
    user.click_canvas(1_275)
    assert user.project.seed_nodes.tolist() == [1_275] and user.canvas.camera == manual_camera


def test_who_matters_zooms_to_the_region_of_the_selected_node(open_window):
    user = open_window(edits.apply_settings(build_positioned_lattice(50), beta=0.1))
    user.workspace.set_view(tab="act", question="matters")
    user.wait_until_idle()
    overview = user.canvas.camera
    user.click_canvas(510)
    assert user.canvas.is_showing_region and user.canvas.camera.scale >= 2 * overview.scale


def test_snapshot_zooms_to_a_small_region_unless_disabled(app, tmp_path):
    def count_drawn_nodes(**options):
        api.snapshot(build_positioned_lattice(50), tmp_path / "a.svg", start="510", beta=0.1, **options)
        return (tmp_path / "a.svg").read_text().count("<circle")

    assert 0 < 2 * count_drawn_nodes() < count_drawn_nodes(zoom=False)


def test_controls_are_not_clipped_beside_the_member_table(open_window):
    user = open_window(build_town_project())
    user.press_keys("Ctrl+T", "Ctrl+Shift+F")
    labels = [label for label in user.window.filter_bar.findChildren(QLabel) if label.isVisible()]
    assert labels and all(label.width() >= label.sizeHint().width() for label in labels)
    assert min(user.find_control(name).editor.width() for name in ("layout", "colour_by", "size_by")) >= 100
    assert user.canvas.rect().contains(user.canvas.encoding_bar.geometry())
