"""The test of community significance, with its negative controls, and the rewired null model."""

import networkx as nx
import numpy as np
import pytest

from desktop_app.loading.samples import load_sample
from desktop_app.model.graph import coarsening, communities
from desktop_app.model.graph.rewiring import sample_null_edges
from desktop_app.model.graph.significance import assess_communities
from tests.support.networks import add_random_weights, build_operator_network, to_network

WITHOUT_COMMUNITIES = {
    "no edges": lambda: nx.empty_graph(5),
    "complete": lambda: nx.complete_graph(20),
    "star": lambda: nx.star_graph(50),
    "small lattice": lambda: nx.grid_2d_graph(8, 8),
    "lattice": lambda: nx.grid_2d_graph(25, 40),
    "large lattice": lambda: nx.grid_2d_graph(110, 110),
    "triangular lattice": lambda: nx.triangular_lattice_graph(20, 30),
    "cubic lattice": lambda: nx.grid_graph([9, 9, 9]),
    "torus": lambda: nx.grid_2d_graph(20, 20, periodic=True),
    "ring": lambda: nx.cycle_graph(300),
    "ring lattice": lambda: nx.watts_strogatz_graph(300, 6, 0),
    "tree": lambda: nx.balanced_tree(4, 4),
    "geometric": lambda: nx.random_geometric_graph(700, 0.07, seed=3),
    "geometric in 3D": lambda: nx.random_geometric_graph(800, 0.16, dim=3, seed=3),
    "random": lambda: nx.gnm_random_graph(500, 1_000, seed=2),
    "weighted random": lambda: add_random_weights(nx.gnm_random_graph(400, 2_000, seed=2), 0),
    "large random": lambda: nx.gnm_random_graph(12_000, 30_000, seed=2),
    "preferential attachment": lambda: nx.barabasi_albert_graph(800, 2, seed=1),
}
WITH_COMMUNITIES = {
    "karate": nx.karate_club_graph,
    "unweighted karate": lambda: nx.Graph(list(nx.karate_club_graph().edges)),
    "les miserables": nx.les_miserables_graph,
    "barbell": lambda: nx.barbell_graph(15, 0),
    "ring of cliques": lambda: nx.ring_of_cliques(12, 8),
    "disjoint cliques": lambda: nx.caveman_graph(10, 6),
    "planted partition": lambda: nx.planted_partition_graph(4, 80, 0.12, 0.01, seed=1),
}


def assess_graph(graph):
    return assess_communities(to_network(nx.convert_node_labels_to_integers(graph)))


@pytest.mark.parametrize("name", WITHOUT_COMMUNITIES)
def test_random_and_spatial_graphs_have_no_communities(name):
    assert not assess_graph(WITHOUT_COMMUNITIES[name]()).is_significant


@pytest.mark.parametrize("name", WITH_COMMUNITIES)
def test_real_and_planted_communities_are_significant(name):
    assert assess_graph(WITH_COMMUNITIES[name]()).is_significant


def test_generated_operators_have_communities():
    assert assess_communities(build_operator_network(12_000)[0]).is_significant
    assert assess_communities(load_sample("calls").network).is_significant


def test_small_random_graphs_are_rarely_significant():
    assert sum(assess_graph(nx.gnm_random_graph(34, 78, seed)).is_significant for seed in range(40)) <= 1


def test_sampled_null_model_matches_a_large_random_graph():
    significance = assess_graph(WITHOUT_COMMUNITIES["large random"]())
    assert significance.null_modularity == pytest.approx(significance.modularity, abs=0.02)


def test_rewiring_preserves_degrees_and_replaces_edges():
    network = to_network(nx.relaxed_caveman_graph(20, 8, 0.1, seed=1))
    node_count, edges = sample_null_edges(network, np.random.default_rng(0))
    degree = np.bincount(np.concatenate([edges.sources, edges.targets]), minlength=node_count)
    assert degree.tolist() == network.adjacency.degree[network.id_order].tolist()
    assert (network.id_order[edges.sources] // 8 == network.id_order[edges.targets] // 8).mean() < 0.1


def test_significance_is_independent_of_row_order():
    network = to_network(nx.karate_club_graph())
    shuffled = network.extract_subgraph(np.random.default_rng(0).permutation(network.size))
    assert assess_communities(shuffled) == assess_communities(network)


def test_interpreted_and_compiled_louvain_agree(monkeypatch):
    graph = add_random_weights(nx.gnm_random_graph(60, 150, seed=1), 0)
    results = []
    for budget in (np.inf, 0):
        for kernel in (communities._move_nodes, coarsening._merge_cluster_rows):
            monkeypatch.setattr(kernel, "_interpret_budget", budget)
        result = communities.detect_communities(to_network(graph))
        results.append((result.community.tolist(), result.modularity))
    assert results[0] == results[1]
