"""The inspector, the resizable side panel and Find."""

import networkx as nx
import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from desktop_app import api
from desktop_app.gui.window.inspector.degree_histogram import DegreeHistogram
from desktop_app.gui.window.inspector.node_view import NodeView
from desktop_app.project.inspection.node_search import search_node_text
from tests.support.carrier import Carrier
from tests.support.simulated_user import CTRL

MARKUP = "<b>R&D</b>"
LEAF_COUNT = 45


@pytest.fixture
def star_user(open_window):
    """Open a star whose hub has markup in its id and in a column."""
    leaves = [f"leaf {index:02}" for index in range(LEAF_COUNT)]
    edges = pl.DataFrame({"source": MARKUP, "target": leaves})
    cities = ["<i>Oslo</i>", "Lima", "Lima", *["Rome"] * (LEAF_COUNT - 2)]
    nodes = pl.DataFrame({"id": [MARKUP, *leaves], "city": cities, "age": range(700, 701 + LEAF_COUNT)})
    return open_window(api.load(edges, nodes))


def get_selected_id(user):
    return user.project.network.ids[user.workspace.view.selected]


def get_link_texts(user):
    buttons = user.window.findChild(NodeView).findChildren(QAbstractButton)
    return [button.text() for button in buttons if button.isVisible()]


@pytest.mark.parametrize(
    ("graph", "has_communities"),
    [
        (nx.connected_caveman_graph(4, 6), True),
        (nx.random_regular_graph(6, 80, seed=1), False),
        (nx.convert_node_labels_to_integers(nx.grid_2d_graph(10, 10)), False),
    ],
    ids=["cliques", "random", "lattice"],
)
def test_statistics_match_networkx_and_only_significant_communities_are_listed(open_window, graph, has_communities):
    statistics = api.stats(graph)
    assert statistics["has_communities"] is has_communities
    assert statistics["transitivity"] == pytest.approx(nx.transitivity(graph))
    text = open_window(api.load(graph)).visible_text
    assert f"Density\n{nx.density(graph):.3g}" in text
    assert f"Mean distance\n{nx.average_shortest_path_length(graph):.2f}" in text
    assert f"{statistics['modularity']:.2f}, against {statistics['null_modularity']:.2f} rewired" in text
    assert ("Communities, by size" in text) == has_communities != ("No significant communities" in text)


def test_neighbour_link_selects_without_starting_a_signal(user):
    user.click_canvas("Kai", CTRL)
    assert get_link_texts(user) == ["Select all", "Lena", "Iris", "Jon"]
    user.click_button("Lena")
    assert get_selected_id(user) == "Lena" and get_link_texts(user) == ["Kai"] and not len(user.project.seed_nodes)
    user.click_button("Show the network")
    assert "Clustering coefficient" in user.visible_text


def test_hub_is_paged_and_its_text_is_not_markup(star_user):
    user = star_user
    user.fill_field(user.window.search_box, "R&D")
    assert "city\n<i>Oslo</i>\nage\n700" in user.visible_text and "1–20 of 45" in user.visible_text
    labels = user.window.side_panel.inspector.findChildren(QLabel)
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    assert user.find_button("leaf 44") is None
    user.click_button("Next ›")
    user.click_button("Next ›")
    assert not user.find_button("Next ›").isEnabled() and user.find_button("leaf 00") is None
    user.click_button("leaf 44")
    assert get_link_texts(user) == ["<b>R&&D</b>"]
    user.click_button("<b>R&&D</b>")
    user.click_button("Select all")
    assert len(user.workspace.view.selection.nodes) == LEAF_COUNT


def test_find_searches_text_columns_but_not_numbers(star_user):
    user = star_user
    user.fill_field(user.window.search_box, "oslo")
    assert get_selected_id(user) == MARKUP
    user.fill_field(user.window.search_box, "701")
    assert get_selected_id(user) == MARKUP and "No name, id or text column contains" in user.visible_text
    user.fill_field(user.window.search_box, "lima", press_enter=False)
    popup = QApplication.activePopupWidget()
    assert popup.model().index(0, 0).data() == "leaf 00 · city: Lima"
    user.click_row(popup, 2)
    assert user.project.network.ids.gather(user.workspace.view.selection.nodes).to_list() == ["leaf 00", "leaf 01"]


@pytest.mark.parametrize(
    ("text", "expected_id"),
    [("liege", "Liège"), ("LODZ", "Łódź"), ("malmo", "Malmo\u0308"), ("Zürich", "Zurich"), ("Pécs", "Pécs")],
)
def test_search_ignores_accents(text, expected_id):
    network = api.load(nx.path_graph(["Liège", "Łódź", "Malmo\u0308", "Zurich", "Pecs", "Pécs"])).network
    assert [network.ids[node] for node, _ in search_node_text(network, text, 5).suggestions] == [expected_id]


def test_successful_search_clears_the_error(user):
    user.fill_field(user.window.search_box, "nobody")
    assert "No name" in user.window.status_bar.message_label.text()
    user.fill_field(user.window.search_box, "Kai")
    assert not user.window.status_bar.message_label.text()


def test_direction_of_each_edge_is_shown(open_window):
    user = open_window(api.load(nx.DiGraph([("grass", "hare"), ("hare", "fox")])))
    user.click_canvas("hare", CTRL)
    tooltips = [link.parent().toolTip() for link in map(user.find_button, ("grass", "fox"))]
    assert "←" in tooltips[0] and "→" in tooltips[1]


def test_side_panel_is_resizable_and_its_width_is_restored(user, open_window):
    initial_width = user.window.side_panel.width()
    handle = user.window.side_splitter.handle(1)
    user.drag_mouse((0, 50), (60, 50), widget=handle)
    assert user.window.side_panel.width() == initial_width
    user.drag_mouse((0, 50), (-60, 50), widget=handle)
    user.click_canvas("Alex")
    assert open_window().window.side_panel.width() == user.window.side_panel.width() > initial_width + 50


def test_inspector_folds_separately_in_each_tab(user):
    user.select_tab("infer")
    assert "Density" not in user.visible_text
    QTest.mouseClick(user.window.side_panel.inspector.toggle_button, Qt.MouseButton.LeftButton)
    user.wait_until_idle()
    assert "Density" in user.visible_text
    user.press_keys("F8")
    assert "Density" not in user.visible_text
    user.select_tab("spread")
    assert "Density" in user.visible_text


def test_statistics_of_an_empty_drawing_are_undefined(user):
    user.press_keys("Ctrl+N")
    assert "Mean distance\nundefined" in user.visible_text


def test_degree_distribution_leaves_out_off_net_numbers(open_window, tmp_path):
    user = open_window(api.load(Carrier(60).write_export(tmp_path / "export")))
    assert len(user.project.non_customers) > 0
    histogram = user.window.findChild(DegreeHistogram)
    assert sum(int(bar.rpartition(" ")[2]) for bar in histogram.accessibleDescription().split(", ")) == 60
