"""The layout methods, and the automatic choice between them."""

import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from desktop_app.model.core.errors import InputError
from desktop_app.model.graph.communities import detect_communities
from desktop_app.model.layout.methods import (
    LayoutMethod,
    choose_layout_method,
    compute_layout,
    find_applicable_methods,
    find_coordinate_columns,
    iter_layout_steps,
)
from tests.benchmarks.layout_quality import measure_fidelity
from tests.support.networks import to_network

CITIES = {
    "Oslo": (59.9, 10.8),
    "Cape Town": (-33.9, 18.4),
    "Lima": (-12.0, -77.0),
    "Tokyo": (35.7, 139.7),
    "Vancouver": (49.3, -123.1),
}


def convert_graph(graph):
    return to_network(nx.convert_node_labels_to_integers(graph))


def build_located_path(coordinates, names=("lat", "lon")):
    columns = pl.DataFrame(list(coordinates), list(names), orient="row")
    return replace(to_network(nx.path_graph(len(columns))), columns=columns)


def measure_edge_lengths(network, xy):
    return np.hypot(*(xy[network.edges.sources] - xy[network.edges.targets]).T)


def test_lattice_has_no_islands():
    network = convert_graph(nx.grid_2d_graph(18, 26))
    lengths = measure_edge_lengths(network, compute_layout(network).xy)
    assert lengths.max() < 1.4 * np.median(lengths)
    assert (
        measure_edge_lengths(network, compute_layout(network, 0, LayoutMethod.COMMUNITIES).xy).max() > 3 * lengths.max()
    )


def test_random_graph_has_no_territories():
    network = to_network(nx.gnm_random_graph(500, 1_500, seed=4))
    xy, community = compute_layout(network).xy, detect_communities(network).community
    assert (community[KDTree(xy).query(xy, 6)[1][:, 1:]] == community[:, None]).mean() < 0.3


@pytest.mark.parametrize(
    ("graph", "min_correlation", "min_preservation"),
    [
        (nx.cycle_graph(200), 0.99, 0.95),
        (nx.random_geometric_graph(600, 0.08, seed=9), 0.97, 0.7),
        (nx.balanced_tree(4, 4), 0.5, 0.5),
        (nx.disjoint_union_all([nx.grid_2d_graph(15, 15), nx.cycle_graph(40), nx.star_graph(30)]), 0.95, 0.65),
    ],
    ids=["ring", "geometric", "tree", "components"],
)
def test_distance_layout_follows_hop_distances(graph, min_correlation, min_preservation):
    network = convert_graph(graph)
    correlation, preservation = measure_fidelity(network, compute_layout(network, 1, LayoutMethod.DISTANCE).xy)
    assert correlation > min_correlation
    assert preservation > min_preservation


def test_communities_are_arranged_by_hop_distance():
    probabilities = 0.2 * np.eye(8) + 0.004 * (np.eye(8, k=1) + np.eye(8, k=-1))
    network = to_network(nx.stochastic_block_model([50] * 8, probabilities, seed=1))
    assert choose_layout_method(network, None) == LayoutMethod.COMMUNITIES
    assert measure_fidelity(network, compute_layout(network).xy)[0] > 0.7


@pytest.mark.parametrize("method", [LayoutMethod.COMMUNITIES, LayoutMethod.DISTANCE, LayoutMethod.LAYERED])
def test_layout_is_independent_of_node_order(method):
    graph = nx.gnm_random_graph(150, 260, seed=1).to_directed()
    graph.remove_edges_from([(source, target) for source, target in graph.edges if source > target])
    network = to_network(graph)
    order = np.random.default_rng(0).permutation(network.size)
    assert_array_equal(
        compute_layout(network.extract_subgraph(order), 2, method).xy, compute_layout(network, 2, method).xy[order]
    )


@pytest.mark.parametrize(
    "graph",
    [
        *(nx.empty_graph(node_count) for node_count in (0, 1, 45)),
        nx.path_graph(2, nx.DiGraph),
        nx.path_graph(60, nx.DiGraph),
        nx.complete_graph(45),
        nx.complete_bipartite_graph(2, 200),
        nx.disjoint_union_all([nx.star_graph(20)] * 3 + [nx.complete_graph(17)] * 2 + [nx.empty_graph(4)]),
    ],
    ids=str,
)
def test_every_applicable_method_gives_distinct_finite_positions(graph):
    network = to_network(graph)
    for method in find_applicable_methods(network, None):
        drafts = [build_layout() for build_layout in iter_layout_steps(network, 0, method, None)]
        assert all(draft.xy.shape == (network.size, 2) and np.isfinite(draft.xy).all() for draft in drafts)
        assert len(np.unique(drafts[-1].xy, axis=0)) == network.size


@pytest.mark.parametrize("graph", [nx.gn_graph(120, seed=1), nx.gn_graph(120, seed=1).reverse()], ids=["in", "out"])
def test_rooted_tree_is_layered_with_arcs_downwards_and_no_crossings(graph):
    network = to_network(graph)
    assert choose_layout_method(network, None) == LayoutMethod.LAYERED
    sources, targets, _ = network.edges.to_arcs()
    x, y = compute_layout(network).xy.T
    assert (y[targets] > y[sources]).all()
    is_same_layer = np.abs(y[sources, None] - y[sources]) < 0.1
    is_inverted = (x[sources, None] - x[sources]) * (x[targets, None] - x[targets]) < 0
    assert not (is_same_layer & is_inverted).any()


def test_dag_with_short_layers_is_wider_than_tall():
    graph = nx.DiGraph((source, source // 4 * 4 + 4 + offset) for source in range(44) for offset in range(4))
    width, height = np.ptp(compute_layout(to_network(graph)).xy, axis=0)
    assert 1.5 * height < width < 3 * height


def test_edges_listed_from_lower_to_higher_id_are_no_hierarchy():
    network = to_network(nx.DiGraph(list(nx.gnm_random_graph(200, 1_000, seed=1).edges)))
    assert LayoutMethod.LAYERED in find_applicable_methods(network, None)
    assert choose_layout_method(network, None) == LayoutMethod.DISTANCE


def test_two_mode_network_has_one_row_per_mode():
    y = compute_layout(convert_graph(nx.davis_southern_women_graph())).xy[:, 1]
    assert np.ptp(y[:18]) == np.ptp(y[18:]) == 0
    assert y[0] < y[18]


def test_map_has_north_up_and_east_right():
    x, y = compute_layout(build_located_path(CITIES.values())).xy.T
    latitudes, longitudes = np.transpose(list(CITIES.values()))
    assert_array_equal(np.argsort(y), np.argsort(-latitudes))
    assert_array_equal(np.argsort(x), np.argsort(longitudes))


def test_regional_map_keeps_proportions_across_the_antimeridian():
    width, height = np.ptp(compute_layout(build_located_path([(59.5, 179.0), (60.5, -179.0)])).xy, axis=0)
    assert width == pytest.approx(height, rel=0.01)


@pytest.mark.parametrize("coordinates", [(None, None), (0.0, 0.0), (49.3, None), CITIES["Vancouver"]])
def test_node_without_its_own_location_is_beside_its_neighbour(coordinates):
    xy = compute_layout(build_located_path([*CITIES.values(), coordinates])).xy
    assert np.hypot(*(xy[:-1] - xy[-1]).T).argmin() == 4
    assert (xy[4] != xy[5]).any()


@pytest.mark.parametrize(
    ("names", "rows", "is_found"),
    [
        (("homeLatitude", "home_lng"), [(1.5, 2.0), (3.0, 4.0)], True),
        (("LAT", "LONG"), [("1,5", "2"), ("3", "4")], True),
        (("latency", "longest call"), [(1.5, 2.0), (3.0, 4.0)], False),
        (("lat", "lon"), [(5_400_000, 2), (5_300_000, 4)], False),
        (("lat", "lon"), [(1, 2), (1, 2)], False),
    ],
)
def test_coordinate_columns_are_found_by_name_and_range(names, rows, is_found):
    assert find_coordinate_columns(build_located_path(rows, names)) == (names if is_found else None)


def test_stored_positions_are_chosen_only_if_edges_are_short():
    graph = nx.grid_2d_graph(10, 10)
    network, file_xy = convert_graph(graph), np.array(list(graph), float)
    shuffled_xy = np.random.default_rng(0).permutation(file_xy)
    assert_allclose(compute_layout(network, file_xy=file_xy).xy, file_xy)
    assert choose_layout_method(network, shuffled_xy) == LayoutMethod.DISTANCE
    assert choose_layout_method(network, np.zeros_like(file_xy)) == LayoutMethod.DISTANCE
    assert_allclose(compute_layout(network, 0, LayoutMethod.FILE, shuffled_xy).xy, shuffled_xy)


@pytest.mark.parametrize(("method", "cause"), [("layered", "cycle"), ("geographic", "latitude"), ("file", "stored")])
def test_inapplicable_method_is_refused_with_its_cause(method, cause):
    network = to_network(nx.cycle_graph(5, nx.DiGraph))
    assert method not in find_applicable_methods(network, None)
    with pytest.raises(InputError, match=cause):
        compute_layout(network, 0, LayoutMethod(method))


def test_small_sample_needs_neither_numba_nor_scipy():
    script = """
import sys
from desktop_app.loading.samples import load_sample
from desktop_app.model.graph.statistics import compute_network_statistics
from desktop_app.model.layout.methods import compute_layout, find_applicable_methods
network = load_sample("friends").network
compute_network_statistics(network), find_applicable_methods(network, None), compute_layout(network)
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
