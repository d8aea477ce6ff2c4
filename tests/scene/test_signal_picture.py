"""What a frame shows of a signal and of communities: edges, notices, the zoom, sizes and captions."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.project import edits
from desktop_app.project.view import LAST_ROUND, View
from desktop_app.questions.saturation import collect_saturation_notes
from desktop_app.scene.compose import compose_frame
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.region import SignalRegion, fit_regions
from desktop_app.scene.style.theme import LIGHT
from desktop_app.scene.tabs import create_presenter
from desktop_app.scene.viewport.projection import project_subgraph
from tests.scene.builders import build_path_subgraph

# Node 0 has arcs from nodes 1 to 50. Node 1 also has an arc from node 51, which has one from node 52.
IN_STAR = nx.DiGraph([*((leaf, 0) for leaf in range(1, 51)), (51, 1), (52, 51)])


def create_analysis(graph, seed_node=None, **settings):
    project = edits.ensure_layout(edits.apply_settings(api.load(graph), **settings))
    if seed_node is not None:
        project = edits.set_seed_nodes(project, project.network.resolve_nodes([str(seed_node)]))
    return Analysis(project)


def compose_last_frame(analysis, **view_options):
    return compose_frame(create_presenter(analysis, View(round=LAST_ROUND, **view_options), LIGHT))


@pytest.mark.parametrize(("seed_node", "beta", "reason"), [(1, 0, "β = 0"), (0, 0.3, "no outgoing ties")])
def test_signal_that_reaches_nobody_has_a_notice_and_no_coloured_edge_or_zoom(seed_node, beta, reason):
    frame = compose_last_frame(create_analysis(IN_STAR, seed_node, beta=beta))
    assert frame.markers.notice == f"No spread: {reason}"
    assert frame.markers.region is None and not frame.highlight.carries_signal.any()


def test_only_outgoing_arcs_carry_the_signal_and_unreached_nodes_have_no_value():
    analysis = create_analysis(IN_STAR, 1, beta=0.3)
    frame, network = compose_last_frame(analysis), analysis.project.network
    assert network.ids.gather(frame.highlight.neighbours[frame.highlight.carries_signal]).to_list() == ["0"]
    assert not frame.markers.notice
    assert list(map(frame.markers.format_value, network.resolve_nodes(["0"]))) == ["30%"]
    assert list(map(frame.markers.format_value, network.resolve_nodes(["52"]))) == [""]


def test_hubs_shrink_under_a_signal_unless_the_size_is_chosen():
    analysis = create_analysis(IN_STAR, 1, beta=0.3)
    automatic, chosen = (compose_last_frame(analysis, size_by=name).appearance.sizing for name in ("auto", "ties"))
    assert 2 * automatic.sizes.max() < chosen.sizes.max()


@pytest.mark.parametrize(("outlier_signal", "should_zoom"), [(0.001, True), (0.1, False)])
def test_distant_node_prevents_the_zoom_only_if_it_has_much_signal(outlier_signal, should_zoom):
    subgraph = build_path_subgraph([(0, 0), (30, 0), (0, 30), (3_000, 0)])
    region = SignalRegion(np.array([0]), np.arange(4), np.array([1, 0.1, 0.1, outlier_signal]))
    camera = fit_regions(subgraph, [region], Camera(1_500, 0, 0.2, 700, 400))
    assert (camera is not None) == should_zoom
    assert camera is None or region.count_offscreen_nodes(subgraph, camera) == 1


def test_crossing_edges_are_counted_in_the_subtitle_and_drawn_more_opaque():
    graph = nx.random_partition_graph([30] * 4, 0.4, 0.04, seed=1)
    frame = compose_last_frame(create_analysis(graph))
    expected_fraction = np.mean([source // 30 != target // 30 for source, target in graph.edges])
    assert frame.subtitle.endswith(f"{expected_fraction:.0%} of ties cross communities")
    camera = Camera.fit_layout(frame.subgraph.layout, 800, 500)
    emphasised, plain = (
        project_subgraph(frame.subgraph, appearance, camera).edges
        for appearance in (frame.appearance, replace(frame.appearance, crossing_edges=None))
    )
    gains, is_crossing = emphasised.opacities / plain.opacities, plain.tints == 0
    assert (gains[is_crossing] > 1.5).all() and gains[~is_crossing] == pytest.approx(1)
    assert "cross" not in compose_last_frame(create_analysis(nx.gnm_random_graph(120, 600, seed=1))).subtitle


def test_status_without_seed_nodes_names_the_baseline_or_is_empty():
    analysis = create_analysis(nx.path_graph(5))
    assert compose_last_frame(analysis).caption.status == "Round 6 · baseline only"
    assert not compose_last_frame(analysis, colour_by="ties").caption.status


@pytest.mark.parametrize(("beta", "note_count"), [(0.01, 0), (0.4, 1)])
def test_saturation_note_is_collected_only_when_the_baseline_saturates(beta, note_count):
    assert len(collect_saturation_notes(create_analysis(nx.complete_graph(12), 0, beta=beta))) == note_count
