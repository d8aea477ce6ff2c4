"""Colours, sizes, labels, legend and selection of a real network on the canvas."""

from xml.etree import ElementTree

import networkx as nx
import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.gui.window.inspector.network_view import NetworkView
from desktop_app.render.painters.edges import choose_control_point
from desktop_app.scene.style.theme import LIGHT, parse_rgb
from tests.support.networks import build_operator_project
from tests.support.simulated_user import CTRL, LEFT_BUTTON

LES_MISERABLES = nx.les_miserables_graph()


@pytest.fixture
def user(open_window):
    """Override `user` with a window on the Les Misérables graph, with two added attributes."""
    graph = LES_MISERABLES.copy()
    nx.set_node_attributes(graph, {name: len(name) for name in graph}, "letters")
    nx.set_node_attributes(graph, {name: "early" if name < "M" else "late" for name in graph}, "half")
    return open_window(api.load(graph))


def get_centre_rgb(user, node):
    point = user.get_point(node)
    return user.capture_pixels()[point.y(), point.x(), :3]


def get_legend_texts(user):
    return [entry.text for entry in user.window.lower_pane.legend.entries]


def click_legend_entry(user, text):
    pane = user.window.lower_pane.legend
    points = ((x, y) for y in range(0, pane.height(), 4) for x in range(12, pane.width(), 8))
    x, y = next(point for point in points if getattr(pane.legend.find_entry_at(*point), "text", "") == text)
    QTest.mouseClick(pane, LEFT_BUTTON, pos=QPoint(x + 14, y + 12))
    user.wait_until_idle()


def get_selected_ids(user):
    return set(user.project.network.ids.gather(user.workspace.view.selection.nodes))


def test_default_view_colours_communities_and_enlarges_and_labels_hubs(user):
    community_by_id = dict(api.groups(user.project).select("id", "group").rows())
    for name in ("Valjean", "Gavroche", "Marius", "Myriel"):
        assert tuple(get_centre_rgb(user, name)) == parse_rgb(LIGHT.get_series_colour(community_by_id[name] - 1))
    sizes = user.canvas.frame.appearance.sizing.sizes
    (valjean, javert) = user.project.network.resolve_nodes(["Valjean", "Javert"])
    assert (sizes[valjean] / sizes[javert]) ** 2 == pytest.approx(36 / 17)
    assert {"Valjean", "Gavroche", "Marius"} <= {label.text for label in user.canvas.layers.node_labels[0]}
    x_positions = [user.get_point(node).x() for node in range(77)]
    assert np.ptp(x_positions) > 0.7 * user.canvas.width()
    assert "The communities are significant." in user.visible_text


@pytest.mark.parametrize("zoom_count", [0, 2])
def test_label_is_nearest_to_its_node_or_has_a_leader_line(user, zoom_count):
    user.press_keys(*["Ctrl++"] * zoom_count)
    projection, labels = user.canvas.layers.projection, user.canvas.layers.node_labels[0]
    radii = projection.compute_radii(projection.nodes, projection.appearance)
    ids = user.project.network.ids.gather(projection.nodes).to_list()
    labels = [label for label in labels if not label.fill]
    for label in labels:
        box, node = label.box, ids.index(label.text)
        half_size = np.array([box.width, box.height]) / 2
        distances = np.hypot(*np.maximum(np.abs(projection.points - (box.x, box.y)) - half_size, 0).T) - radii
        if box.leader:
            assert np.hypot(*(projection.points - box.leader[:2]).T)[node] <= max(radii[node], 4.5) + 0.1
        else:
            assert np.where(radii >= 0.7 * radii[node], distances, np.inf).argmin() == node
    relative_ys = [label.box.y / user.canvas.height() for label in labels]
    assert len(labels) > 10 and min(relative_ys) < 0.35 and max(relative_ys) > 0.65


def test_unaffected_nodes_are_dimmed_and_labels_are_stable_across_rounds(user):
    user.click_canvas("Napoleon")
    distant_rgb = get_centre_rgb(user, "Jondrette")
    assert np.ptp(distant_rgb) < 15 and np.ptp(get_centre_rgb(user, "Myriel")) > 100
    final_boxes = [label.box for label in user.canvas.layers.node_labels[0]]
    for key in ("Home", ".", "."):
        user.press_keys(key)
        assert [label.box for label in user.canvas.layers.node_labels[0]] == final_boxes
    assert not any("Jondrette" in label.text for label in user.canvas.layers.node_labels[0])


def test_hover_and_selection_highlight_neighbours_and_dim_other_nodes(user):
    original_rgb = {name: get_centre_rgb(user, name) for name in ("Fantine", "Gavroche")}

    def is_only_neighbour_highlighted():
        return [(get_centre_rgb(user, name) == original_rgb[name]).all() for name in original_rgb] == [True, False]

    user.move_mouse("Tholomyes")
    user.wait_until(lambda: user.canvas.pointer.is_dimming)
    assert is_only_neighbour_highlighted()
    QApplication.sendEvent(
        user.canvas.viewport(), QHelpEvent(QEvent.Type.ToolTip, user.get_point("Tholomyes"), QPoint())
    )
    QTest.qWait(450)
    assert QToolTip.isVisible() and "9 ties" in QToolTip.text()
    user.click_canvas("Tholomyes", CTRL)
    user.move_mouse((3, 200))
    assert is_only_neighbour_highlighted()


def test_any_attribute_colours_filters_and_sorts(user):
    user.select_option("colour_by", "Betweenness")
    assert tuple(get_centre_rgb(user, "Valjean")) == parse_rgb(LIGHT.sample_ramp(1))
    assert tuple(get_centre_rgb(user, "Napoleon")) == parse_rgb(LIGHT.sample_ramp(0))
    user.press_keys("Ctrl+T", "Ctrl+Shift+F")
    table = user.window.node_table.table_view.table
    assert dict(table.select("id", "betweenness").rows()) == pytest.approx(nx.betweenness_centrality(LES_MISERABLES))
    user.select_option("only_attribute", "letters")
    user.fill_field("only_values", "> 8")
    visible_ids = user.project.network.ids.gather(user.canvas.layers.projection.nodes)
    assert set(visible_ids) == {name for name in LES_MISERABLES if len(name) > 8}
    user.fill_field("only_values", "many")
    assert "not a number" in user.canvas.error_text


def test_the_legend_lists_only_what_is_drawn_and_selects(user):
    user.select_option("colour_by", "half")
    click_legend_entry(user, "late")
    assert get_selected_ids(user) == {name for name in LES_MISERABLES if name >= "M"}
    assert {"early", "late"} <= set(get_legend_texts(user)) and "no value" not in get_legend_texts(user)
    user.click_button("Isolate")
    assert "early" not in get_legend_texts(user)
    user.press_keys("Esc")
    assert "early" in get_legend_texts(user)


def test_lasso_selection_can_be_moved_labelled_exported_and_seeded(user, tmp_path):
    centre_x = user.canvas.width() // 2
    points = {name: user.get_point(name) for name in LES_MISERABLES}
    user.drag_lasso((1, 1), (centre_x, user.canvas.height() - 1))
    selected_ids = get_selected_ids(user)
    assert {name for name, point in points.items() if point.x() < centre_x - 1} <= selected_ids
    assert not {name for name, point in points.items() if point.x() > centre_x + 1} & selected_ids
    assert f"{len(selected_ids)} members" in user.visible_text
    dragged_id = min(selected_ids)
    user.drag_mouse(dragged_id, (points[dragged_id].x() + 10, points[dragged_id].y() + 20))
    for name, point in points.items():
        assert (user.get_point(name) - point - QPoint(10, 20) * (name in selected_ids)).manhattanLength() <= 2
    user.click_button("Label")
    user.select_popup_item("churned")
    assert set(user.project.network.ids.filter(user.project.labels.has_churned)) == selected_ids
    user.click_button("Export…")
    user.select_files(tmp_path / "some.csv")
    assert set(pl.read_csv(tmp_path / "some.csv")["id"]) == selected_ids
    user.click_button("Start signal")
    assert set(user.project.network.ids.gather(user.project.seed_nodes)) == selected_ids


def test_summary_panel_selects_nodes_on_the_canvas(user):
    summary = user.window.findChild(NetworkView)
    user.click_button("Gavroche")
    assert user.project.network.ids[user.workspace.view.selected] == "Gavroche"
    user.click_button("Show the network")
    user.click_button("1 · Valjean")
    assert "Valjean" in get_selected_ids(user) and "Gavroche" not in get_selected_ids(user)
    QTest.mouseClick(summary.histogram, LEFT_BUTTON, pos=QPoint(5, 40))
    assert get_selected_ids(user) == {name for name, degree in LES_MISERABLES.degree if degree == 1}


def test_collapsed_pane_and_presentation_mode_enlarge_the_canvas(user):
    def get_canvas_area():
        return user.canvas.width() * user.canvas.height()

    default_area = get_canvas_area()
    QTest.mouseClick(user.window.lower_pane.collapse_button, LEFT_BUTTON)
    user.wait_until_idle()
    assert get_canvas_area() > 1.15 * default_area and user.window.lower_pane.legend.isVisible()
    user.press_keys("F6")
    assert get_canvas_area() == default_area
    user.press_keys("F5")
    user.window.showNormal()
    user.window.resize(1280, 720)
    user.wait_until_idle()
    assert get_canvas_area() > 1.15 * default_area


def test_community_map_shows_class_shares_and_expands_on_double_click(open_window):
    user = open_window(build_operator_project(12_000))
    user.press_keys(*["Ctrl+-"] * 4)
    projection = user.canvas.layers.projection
    assert projection.is_map and not projection.community_expansion and "area: members" in get_legend_texts(user)
    communities, labels = projection.appearance.community_map.communities, user.project.labels
    markers = user.canvas.frame.markers
    counts = communities.count_styles(markers.style_indices, markers.palette, markers.legend_entries)
    assert counts[3, 2] == labels.has_churned[communities.disc_by_node == 3].sum()
    x, y = projection.camera.to_screen(communities.centres)[20].round().astype(int).tolist()
    user.click_canvas((x, y))
    community_table = api.groups(user.project)
    assert get_selected_ids(user) == set(community_table.filter(group=21)["id"])
    QTest.mouseDClick(user.canvas.viewport(), LEFT_BUTTON, pos=QPoint(x, y))
    user.wait_until_idle()
    projection = user.canvas.layers.projection
    assert not projection.is_map and set(np.flatnonzero(communities.disc_by_node == 20)) <= set(projection.nodes)


def test_edge_curve_avoids_an_unrelated_node():
    start, end = np.array([0.0, 0]), np.array([200.0, 0])
    obstacle, radii = np.array([[100.0, 0]]), np.array([10.0])
    assert choose_control_point(start, end, obstacle + 80, radii).tolist() == [100, 0]
    # A quadratic Bézier curve's maximum offset is half that of its control point.
    assert abs(choose_control_point(start, end, obstacle, radii)[1]) / 2 > 13


def test_svg_has_custom_text_and_named_layers(app, tmp_path):
    nx.write_graphml(LES_MISERABLES, graph_path := tmp_path / "novel.graphml")

    def render_layer_texts(*flags):
        assert main(["snapshot", str(graph_path), *flags, "-o", str(tmp_path / "a.svg")]) == 0
        layers = ElementTree.parse(tmp_path / "a.svg").getroot().iterfind("{*}g")
        return {layer.get("id"): [element.text for element in layer.iterfind(".//{*}text")] for layer in layers}

    layers = render_layer_texts("--title", "Who <knows> whom", "--caption", "Hugo, 1862", "--start", "Valjean")
    assert list(layers) == ["background", "ties", "members", "names", "notes", "legend", "words"]
    assert {"Who <knows> whom", "Hugo, 1862"} <= set(layers["words"])
    assert any(" · " in text and text.endswith("%") for text in layers["names"])
    layers = render_layer_texts("--no-values", "--no-title", "--start", "Valjean")
    assert set(layers["names"]) <= set(LES_MISERABLES) and not layers["members"] and "novel" not in layers["words"]
    legend = render_layer_texts("--colour-by", "Degree", "--size-by", "PageRank")["legend"]
    assert legend[0] == "Degree" and any(text.startswith("PageRank, up to") for text in legend)
    assert main(["snapshot", str(graph_path), "--size-by", "group", "-o", str(tmp_path / "a.png")]) == 2


@pytest.mark.parametrize("suffix", [".gexf", ".graphml", ".gml"])
def test_colours_and_sizes_in_a_file_are_honoured(open_window, tmp_path, suffix):
    graph = nx.path_graph(4)
    for node, (red, size) in enumerate([(200, 10), (40, 30), (200, 10), (40, 10)]):
        colour = {"r": red, "g": 90, "b": 16}
        graph.nodes[node].update(
            {
                ".gexf": {"viz": {"color": colour | {"a": 1}, "size": size}},
                ".graphml": colour | {"size": size},
                ".gml": {"graphics": {"fill": f"#{red:02X}5A10", "h": size}},
            }[suffix]
        )
    getattr(nx, f"write_{suffix[1:]}")(graph, tmp_path / f"drawn{suffix}")
    user = open_window(api.load(tmp_path / f"drawn{suffix}"))
    assert [tuple(get_centre_rgb(user, node_id)) for node_id in "01"] == [(200, 90, 16), (40, 90, 16)]
    sizes = user.canvas.frame.appearance.sizing.sizes
    assert sizes[1] / sizes[0] == pytest.approx(3)
    assert not any("drawn" in name for name in api.features(user.project).columns)
