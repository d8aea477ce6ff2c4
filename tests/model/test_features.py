"""Network features and homophily, against networkx and manual calculation."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from desktop_app.model.core.arrays import copy_with_values
from desktop_app.model.evaluate.homophily import measure_homophily
from desktop_app.model.inference.tabular.features import compute_all_features
from desktop_app.model.inference.tabular.structure import compute_pagerank, compute_structural_features
from desktop_app.model.labels import Labels
from tests.support.networks import build_observed_data, build_random_graph, to_network

GRAPH = build_random_graph(60, 130, 4)
CODES = np.random.default_rng(0).integers(-1, 2, 60)
UNWEIGHTED_GRAPH = nx.Graph(nx.create_empty_copy(GRAPH))
UNWEIGHTED_GRAPH.add_edges_from(GRAPH.edges)


@pytest.mark.parametrize(
    ("name", "reference_function"),
    [
        ("degree", nx.degree),
        ("triangles", nx.triangles),
        ("transitivity", nx.clustering),
        ("neighbour_degree", nx.average_neighbor_degree),
        ("pagerank", lambda graph: nx.pagerank(graph, tol=1e-12, max_iter=500)),
        ("betweenness", nx.betweenness_centrality),
        ("closeness", nx.closeness_centrality),
    ],
)
def test_structural_features_match_networkx(name, reference_function):
    expected = reference_function(UNWEIGHTED_GRAPH)
    actual = compute_structural_features(to_network(GRAPH))[name]
    assert_allclose(actual, [expected[node] for node in range(60)], atol=1e-7)


def test_personalised_pagerank_matches_networkx():
    restarts = (CODES == 1).astype(float)
    expected = nx.pagerank(UNWEIGHTED_GRAPH, personalization=dict(enumerate(restarts)), tol=1e-12, max_iter=500)
    actual = compute_pagerank(to_network(GRAPH), restarts[:, None])[:, 0]
    assert_allclose(actual, [expected[node] for node in range(60)], atol=1e-7)


def test_class_counts_at_one_and_two_hops():
    table = compute_all_features(build_observed_data(GRAPH, CODES)).table
    for node in GRAPH:
        two_hop_nodes = [
            two_hop_node for neighbour in GRAPH[node] for two_hop_node in GRAPH[neighbour] if two_hop_node != node
        ]
        assert table["count_c1"][node] == (CODES[list(GRAPH[node])] == 1).sum()
        assert table["count2_c1"][node] == (CODES[two_hop_nodes] == 1).sum()


@pytest.mark.parametrize("node", np.flatnonzero(CODES >= 0)[:6].tolist())
def test_node_features_are_independent_of_its_label(node):
    flipped_codes = copy_with_values(CODES, node, 1 - CODES[node])
    rows = [compute_all_features(build_observed_data(GRAPH, codes)).table[node] for codes in (CODES, flipped_codes)]
    assert rows[0].equals(rows[1])


def test_observed_data_drops_unselected_columns():
    observed_data = build_observed_data(GRAPH, CODES)
    leaking_network = replace(observed_data.network, columns=pl.DataFrame({"answer": CODES}))
    assert replace(observed_data, network=leaking_network).network.columns.width == 0


def test_homophily_matches_manual_calculation():
    result = measure_homophily(to_network(nx.path_graph(5)), Labels.from_churn_flags(np.array([1, 1, 0, 0, 0])))
    assert result.connectance == 0.4
    assert (result.dyadicity, result.heterophilicity) == pytest.approx((1 / 0.4, 1 / 2.4))
