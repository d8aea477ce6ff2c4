"""What a click shows in a large network: the signal, its negative controls, and the charts beside it."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from PySide6.QtTest import QTest

from desktop_app import api
from desktop_app.analysis.attributes.registry import get_attribute_values, get_attributes
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.query_cache import QueryCache
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.model.core.errors import InputError
from desktop_app.model.spread.signal import FIRST_SCALE_LEVEL
from desktop_app.project import edits
from desktop_app.project.view import LAST_ROUND, View
from desktop_app.scene.style.theme import LIGHT, parse_rgb
from desktop_app.scene.tabs import create_presenter
from tests.support.networks import compute_reference_risks
from tests.support.simulated_user import CTRL, LEFT_BUTTON

# Nodes 0 to 599 are a heavy-tailed component, and the other 5 a separate one.
GRAPH = nx.disjoint_union(nx.barabasi_albert_graph(600, 3, seed=1), nx.complete_graph(5))
HUB = max(GRAPH, key=GRAPH.degree)
ORDINARY_NODE = 599
LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722])


@pytest.fixture(scope="module")
def project():
    project = edits.ensure_layout(api.load(GRAPH))
    assert project.network.ids.to_list() == list(map(str, GRAPH))
    return project


@pytest.fixture
def user(open_window, project):
    """Return the user of a window in which the hub has been clicked."""
    user = open_window(project)
    user.click_canvas(HUB)
    assert user.project.seed_nodes.tolist() == [HUB]
    return user


def compute_expected_risk(seed_node, beta, rounds=6, baseline=0.0):
    return compute_reference_risks(GRAPH, [1 if node == seed_node else baseline for node in GRAPH], beta, rounds)


def measure_contrast(user):
    """Return the luminance contrast with the canvas of each node's fill, and its mean over rendered nodes."""
    markers = user.canvas.frame.markers
    background = parse_rgb(user.workspace.theme.canvas) @ LUMINANCE_WEIGHTS
    fills = np.array([parse_rgb(style.fill) for style in markers.palette])[markers.style_indices]
    pixels = user.capture_pixels()
    x, y = user.canvas.layers.projection.points.astype(int).T
    is_inside = (x >= 0) & (y >= 0) & (x < pixels.shape[1]) & (y < pixels.shape[0])
    rendered = pixels[y[is_inside], x[is_inside], :3] @ LUMINANCE_WEIGHTS
    return np.abs(fills @ LUMINANCE_WEIGHTS - background), np.abs(rendered - background).mean()


def assert_never_paler(contrasts):
    for (earlier_fills, earlier_mean), (later_fills, later_mean) in pairwise(contrasts):
        assert (later_fills >= earlier_fills).all() and later_mean > earlier_mean


def get_scale_entries(user):
    return tuple(entry for entry in user.canvas.frame.visible_legend_entries if entry.text[0].isdigit())


def get_visible_charts(user):
    return [view.chart for view in user.window.findChildren(ChartView) if view.isVisible()]


def create_spread_presenter(project, seed_node=None, **settings):
    project = edits.apply_settings(project, **settings)
    project = project if seed_node is None else edits.set_single_seed_node(project, seed_node)
    return create_presenter(Analysis(project, QueryCache()), View(round=LAST_ROUND), LIGHT)


@pytest.mark.parametrize("theme_name", ["Light", "Dark"])
def test_higher_beta_or_later_round_is_never_paler(user, theme_name):
    user.select_menu_item(theme_name)
    contrasts, legends = [], set()
    for beta in (0, 0.005, 0.021, 0.1, 0.4):
        user.fill_field("beta", beta)
        markers = user.canvas.frame.markers
        assert markers.score == pytest.approx(compute_expected_risk(HUB, beta))
        assert not markers.style_indices[600:].any(), "another component is never reached"
        assert beta or np.flatnonzero(markers.style_indices).tolist() == [HUB]
        contrasts.append(measure_contrast(user))
        legends.add(get_scale_entries(user))
    assert_never_paler(contrasts)
    user.press_keys("Home")
    contrasts = []
    for _ in range(5):
        contrasts.append(measure_contrast(user))
        legends.add(get_scale_entries(user))
        user.press_keys(".")
    assert_never_paler(contrasts)
    assert len(legends) == 1, "the scale depends on neither β nor the round"


def test_neighbours_of_an_ordinary_node_are_coloured_at_any_positive_beta(user):
    user.click_canvas(ORDINARY_NODE)
    (seed_node,) = user.project.seed_nodes
    user.fill_field("beta", "0.00001")
    assert set(user.canvas.frame.markers.region.nodes) == {seed_node, *GRAPH[seed_node]}
    user.press_keys("Ctrl+0")
    pixels = user.capture_pixels()
    for point in (user.get_point(int(node)) for node in GRAPH[seed_node]):
        red, _, blue, _ = pixels[point.y(), point.x()].tolist()
        assert red > blue + 60


def test_all_neighbours_of_a_large_hub_are_on_the_scale_at_the_default_beta():
    markers = create_spread_presenter(api.load(nx.star_graph(9_458)), 0).build_markers()
    assert (markers.style_indices > FIRST_SCALE_LEVEL).all()


def test_hub_that_churns_from_the_baseline_alone_is_not_reported_as_saturation():
    note = create_spread_presenter(api.load(nx.star_graph(9_458)), 0).describe_saturation()
    assert "puts the starter at" in note and "saturates" not in note


def test_colour_choices_tooltip_and_table(user):
    user.fill_field("beta", 1)
    distances = nx.single_source_shortest_path_length(GRAPH, HUB)
    user.select_option("colour_by", "Arrival round")
    markers = user.canvas.frame.markers
    entry = next(entry for entry in markers.legend_entries if entry.text == "round 2")
    assert set(markers.find_entry_nodes(entry)) == {node for node in distances if distances[node] == 2}
    presenter = user.workspace.query_or_default(None, lambda presenter: presenter)
    assert f"signal 100.0%, arrived in round {distances[599]}" in presenter.format_tooltip(599)
    assert {"signal", "arrival"} <= set(presenter.get_table_columns())
    arrival = get_attribute_values(presenter.analysis, presenter.view, "arrival")
    assert arrival.column.to_list() == [distances.get(node) for node in GRAPH]
    user.fill_field("beta", 0.1)
    risk = compute_expected_risk(HUB, 0.1, baseline=0.05)
    user.select_option("colour_by", "Risk")
    assert user.canvas.frame.markers.score == pytest.approx(risk)
    user.select_option("colour_by", "Added risk")
    assert user.canvas.frame.markers.score == pytest.approx(risk - compute_expected_risk(None, 0.1, baseline=0.05))


def test_saturation_is_reported_with_both_figures(user):
    user.fill_field("beta", 0.4)
    (note,) = (line for line in user.visible_text.splitlines() if "saturates the network" in line)
    for seed_node in (HUB, None):
        assert f"{compute_expected_risk(seed_node, 0.4, baseline=0.05).sum():.1f}" in note
    assert "grows" not in user.visible_text
    user.fill_field("baseline", 0)
    assert "saturates" not in user.visible_text
    user.fill_field("baseline", 5)
    user.fill_field("beta", 0.02)
    assert "saturates" not in user.visible_text


def test_beta_chart_marks_the_threshold_and_follows_a_drag_without_a_new_sweep(user, monkeypatch, tmp_path):
    user.click_button("By β")
    monkeypatch.setattr("desktop_app.model.spread.beta_sweep.compute_final_risk", None)
    track = user.find_control("beta").slider
    user.drag_mouse((120, 8), (track.width() // 2, 8), widget=track, release=False)
    QTest.mouseRelease(track, LEFT_BUTTON)
    user.wait_until_idle()
    (chart,) = get_visible_charts(user)
    with_signal, without_signal, threshold = chart.lines
    beta = user.project.spread.beta
    assert chart.x_axis.format_tick(chart.cursor_x) == f"{beta:.2g}"
    for line, seed_node in ((with_signal, HUB), (without_signal, None)):
        expected = compute_expected_risk(seed_node, beta, baseline=0.05).sum()
        assert line.interpolate_y(chart.cursor_x) == pytest.approx(expected)
    spectral_radius = np.linalg.eigvalsh(nx.to_numpy_array(GRAPH))[-1]
    assert chart.x_axis.format_tick(threshold.x[0]) == f"{1 / spectral_radius:.2g}"
    monkeypatch.undo()
    api.snapshot(user.project, tmp_path / "beta.svg", subject="beta")
    assert "Final churners by β" in (tmp_path / "beta.svg").read_text()


def test_pinned_scenarios_show_signals_on_one_scale(user):
    user.fill_field("beta", 0.021)
    user.click_button("Pin to compare")
    user.fill_field("beta", 0.4)
    pinned, current, _ = (panel.markers for panel in user.canvas.frame.panels)
    assert pinned.score == pytest.approx(compute_expected_risk(HUB, 0.021))
    assert current.score == pytest.approx(compute_expected_risk(HUB, 0.4))
    assert pinned.palette == current.palette and (current.style_indices >= pinned.style_indices).all()


@pytest.mark.parametrize("has_seed_nodes", [True, False])
def test_who_matters_shows_the_signal_of_the_selected_node_alone(user, has_seed_nodes):
    if not has_seed_nodes:
        user.click_button("Clear the signal")
    user.fill_field("beta", 0.1)
    user.select_tab("act")
    user.workspace.set_view(question="matters")
    user.wait_until_idle()
    user.click_canvas(max(set(GRAPH) - {HUB}, key=GRAPH.degree))
    assert user.canvas.frame.markers.score == pytest.approx(compute_expected_risk(user.workspace.view.selected, 0.1))
    user.select_option("colour_by", "Added risk")
    assert user.canvas.frame.markers.legend_title == "Risk that this departure adds"


def test_risk_and_signal_of_an_unreached_node_are_both_named(user):
    user.fill_field(user.window.search_box, "604")
    assert "604 · signal 0%" in [label.text for label in user.canvas.layers.node_labels[0]]
    assert any(chart.title.startswith("604: risk ") and "signal 0" in chart.title for chart in get_visible_charts(user))
    assert "The canvas shows the signal alone" in user.visible_text


def test_formula_follows_the_selection_when_only_its_job_times_out(user, monkeypatch):
    jobs = user.workspace.jobs
    wait_for_job, timed_out_jobs = jobs.wait_for_job, []

    def time_out_first_explanation(job):
        if "explanation" in job.name and not timed_out_jobs:
            timed_out_jobs.append(job)
            return False
        job.future.result()
        return wait_for_job(job)

    monkeypatch.setattr(jobs, "wait_for_job", time_out_first_explanation)
    user.workspace.set_view(selected=ORDINARY_NODE)
    user.wait_until_idle()
    assert timed_out_jobs and user.window.lower_pane.formula.worked_example.startswith(f"{ORDINARY_NODE}, signal")


def test_small_sample_shows_risk_and_explains_the_baseline_bar(open_window):
    user = open_window()
    user.click_canvas("Alex")
    user.click_canvas("Bea", CTRL)
    assert user.canvas.frame.markers.legend_title == "Exposure"
    bar = next(chart for chart in get_visible_charts(user) if hasattr(chart, "bars")).bars[0]
    assert bar.name == "baseline 3% less overlap" and bar.value < 0.03
    assert f"the 3% baseline counts for {bar.text}" in user.visible_text


def test_attributes_are_offered_only_where_they_apply(project):
    assert not {"signal", "arrival", "in_degree", "out_degree", "mode"} & get_attributes(project).keys()
    with pytest.raises(InputError, match="requires a starter"):
        get_attribute_values(Analysis(project, QueryCache()), View(), "signal")
    digraph = nx.gnm_random_graph(20, 90, 1, directed=True)
    analysis = Analysis(api.load(digraph), QueryCache())
    for name in ("in_degree", "out_degree"):
        expected = [getattr(digraph, name)[int(node_id)] for node_id in analysis.project.network.ids]
        assert get_attribute_values(analysis, View(), name).column.to_list() == expected
    davis = nx.davis_southern_women_graph()
    analysis = Analysis(api.load(davis), QueryCache())
    is_second_mode = get_attribute_values(analysis, View(), "mode").column == "second mode"
    assert set(analysis.project.network.ids.filter(is_second_mode)) == set(davis.graph["bottom"])
