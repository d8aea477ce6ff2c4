"""Network statistics against networkx, and the detection of two-mode networks."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest

from desktop_app.model.graph import statistics
from desktop_app.model.graph.modes import find_modes
from desktop_app.model.graph.statistics import NetworkStatistics, compute_network_statistics
from tests.support.networks import to_network

GRAPHS = {
    "karate": nx.karate_club_graph(),
    "clustered": nx.powerlaw_cluster_graph(300, 3, 0.5, seed=1),
    "disconnected": nx.gnm_random_graph(200, 180, seed=1),
    "directed": nx.gnm_random_graph(60, 300, seed=1, directed=True),
    "star": nx.star_graph(8),
}
DAVIS = nx.convert_node_labels_to_integers(nx.davis_southern_women_graph())


@pytest.mark.parametrize("name", GRAPHS)
def test_statistics_match_networkx(name):
    actual, graph = compute_network_statistics(to_network(GRAPHS[name])), nx.Graph(GRAPHS[name])
    largest_component = graph.subgraph(max(nx.connected_components(graph), key=len))
    assert actual.density == pytest.approx(nx.density(graph))
    assert actual.transitivity == pytest.approx(nx.transitivity(graph))
    assert actual.assortativity == pytest.approx(nx.degree_assortativity_coefficient(graph))
    assert actual.components == nx.number_connected_components(graph)
    assert actual.mean_distance == pytest.approx(nx.average_shortest_path_length(largest_component))


@pytest.mark.parametrize("name", ["clustered", "disconnected"])
def test_sampled_mean_distance_is_close_to_exact(name, monkeypatch):
    expected = compute_network_statistics(to_network(GRAPHS[name])).mean_distance
    monkeypatch.setattr(statistics, "_BFS_ENTRY_BUDGET", 0)
    assert compute_network_statistics(to_network(GRAPHS[name])).mean_distance == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("node_count", [0, 1, 3])
def test_undefined_statistics_are_none(node_count):
    expected = NetworkStatistics(0, 0, None, node_count, None, 0, 0, False)
    assert compute_network_statistics(to_network(nx.empty_graph(node_count))) == expected


def test_regular_graph_has_no_assortativity():
    assert compute_network_statistics(to_network(nx.cycle_graph(7))).assortativity is None


def test_events_are_the_second_mode_in_any_row_order():
    expected = np.array([mode == 1 for _, mode in DAVIS.nodes(data="bipartite")])
    order = np.random.default_rng(0).permutation(len(DAVIS))
    assert find_modes(to_network(DAVIS)).tolist() == expected.tolist()
    assert find_modes(to_network(DAVIS).extract_subgraph(order)).tolist() == expected[order].tolist()


@pytest.mark.parametrize(
    "graph",
    [nx.balanced_tree(8, 2), nx.grid_graph([5, 5, 5]), nx.cycle_graph(10), nx.hypercube_graph(7), GRAPHS["karate"]],
    ids=["tree", "lattice", "ring", "hypercube", "karate"],
)
def test_one_mode_networks_have_no_modes(graph):
    assert find_modes(to_network(nx.convert_node_labels_to_integers(graph))) is None


def test_mode_column_counts_only_if_every_edge_joins_its_values():
    path = to_network(nx.path_graph(4))
    assert find_modes(replace(path, columns=pl.DataFrame({"Mode": [2, 1, 2, 1]}))).tolist() == [1, 0, 1, 0]
    assert find_modes(replace(path, columns=pl.DataFrame({"Mode": [1, 1, 2, 2]}))) is None
