"""The order, counts, colours and expansion of the legend, and category names on the canvas."""

import re
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN
from desktop_app.model.labels import Labels
from desktop_app.project.state import Project
from desktop_app.scene.style.theme import LIGHT, parse_rgb
from desktop_app.scene.viewport.category_anchors import find_category_anchors
from tests.gui.canvas.test_network_view import click_legend_entry, get_legend_texts
from tests.support.networks import to_network

CLASS_SIZES = list(range(10, 46, 2))
CLASS_CODES = np.repeat(np.arange(18), CLASS_SIZES)


@pytest.fixture
def user(open_window):
    """Override `user` with a window on 18 communities, each with its own class; the last is the largest."""
    graph = nx.random_partition_graph(CLASS_SIZES, 0.3, 0.001, 1)
    columns = {"village": CLASS_CODES, "floors": CLASS_CODES, "street": np.arange(len(graph)) % 100}
    network = replace(to_network(graph), columns=pl.DataFrame(columns))
    labels = replace(
        Labels.create_unknown(len(graph)),
        classes=tuple(map(str, range(18))),
        codes=CLASS_CODES.astype(np.int8),
        churn_class=None,
    )
    return open_window(Project("Classes", network, labels))


def get_category_counts(user):
    return [(entry.text, entry.node_count) for entry in user.window.lower_pane.legend.entries if entry.category_count]


@pytest.mark.parametrize("tab", ["spread", "infer"])
def test_legend_lists_the_largest_classes_and_expands(user, tab):
    user.select_tab(tab)
    expected = [(f"class {code}", CLASS_SIZES[code]) for code in reversed(range(18))]
    short_list = [*expected[:7], ("and 11 more", sum(CLASS_SIZES[:11]))]
    assert get_category_counts(user) == short_list
    click_legend_entry(user, "and 11 more")
    pane = user.window.lower_pane.legend
    assert get_category_counts(user) == expected and pane.legend.height <= pane.height()
    colours = [parse_rgb(entry.style.fill) for entry in pane.entries[:18]]
    assert min(np.linalg.norm(np.subtract(*pair)) for pair in combinations(colours, 2)) > 40
    click_legend_entry(user, "class 0")
    assert user.workspace.view.selection.nodes.tolist() == list(range(10))
    click_legend_entry(user, "show fewer")
    assert get_category_counts(user) == short_list


def test_merged_entry_is_not_a_link_in_an_export(user, tmp_path):
    api.snapshot(user.project, tmp_path / "a.svg")
    svg = (tmp_path / "a.svg").read_text("utf-8")
    assert re.findall(r'<text fill="(#\w+)"[^>]*>\s*and 11 more', svg) == [LIGHT.text]


def test_class_names_are_written_beside_their_nodes(user):
    labels = [label for label in user.canvas.layers.node_labels[0] if label.fill]
    points = user.canvas.camera.to_screen(user.project.layout.xy)
    assert len(labels) >= 10
    for label in labels:
        centroid = points[int(label.text.removeprefix("class ")) == CLASS_CODES].mean(axis=0)
        assert np.hypot(*(centroid - (label.box.x, label.box.y))) < 90


def test_scattered_categories_have_no_anchor():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 600, (3_000, 2))
    assert not find_category_anchors(points, rng.integers(2, size=3_000), 2)
    assert len(find_category_anchors(points, (points[:, 0] > 300).astype(int), 2)) == 2


def test_integer_codes_can_be_categories(user):
    user.select_option("colour_by", "village")
    assert get_category_counts(user)[0] == ("village 17", 44) and user.find_button("Categories").isChecked()
    user.select_option("colour_by", "floors")
    assert not get_category_counts(user) and " to " in get_legend_texts(user)[0]
    user.click_button("Categories")
    assert get_category_counts(user)[0] == ("floors 17", 44)
    user.select_option("colour_by", "street")
    user.click_button("Categories")
    click_legend_entry(user, "and 93 more")
    counts = get_category_counts(user)
    assert counts[0][1] == 5 and counts[-1] == ("and 76 more", len(CLASS_CODES) - 24 * 5)


def test_file_colours_are_named_in_words(open_window):
    columns = pl.DataFrame({DRAWN_COLOUR_COLUMN: ["#2050E0"] * 3 + ["#3060f0"] * 2 + ["#801010"]})
    user = open_window(
        Project("Drawn", replace(to_network(nx.path_graph(6)), columns=columns), Labels.create_unknown(6))
    )
    assert get_category_counts(user) == [("blue", 3), ("blue 2", 2), ("dark red", 1)]
    assert "#" not in user.workspace.query_or_default("#", lambda presenter: presenter.format_tooltip(0))
