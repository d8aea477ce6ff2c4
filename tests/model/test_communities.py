"""Community detection, graph coarsening and the layout of communities."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from desktop_app import api
from desktop_app.model.graph.coarsening import CoarseGraph
from desktop_app.model.graph.communities import detect_communities
from desktop_app.model.layout.methods import compute_layout
from desktop_app.scene.frame.appearance import Appearance
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.geometry.subgraph import Subgraph
from desktop_app.scene.viewport.projection import project_subgraph
from tests.support.networks import build_operator_network, to_network

GRAPHS = {
    "karate": nx.karate_club_graph(),
    "caveman": nx.relaxed_caveman_graph(30, 8, 0.2, seed=1),
    "hubs": nx.barabasi_albert_graph(400, 3, seed=2),
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(15, 15)),
    "components": nx.disjoint_union_all([nx.star_graph(9), nx.empty_graph(3), nx.complete_graph(5)]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_modularity_matches_networkx_louvain(name):
    graph = nx.Graph()
    graph.add_nodes_from(GRAPHS[name])
    graph.add_edges_from((source, target) for source, target in GRAPHS[name].edges if source != target)
    communities = detect_communities(to_network(graph))
    partition = [
        np.flatnonzero(communities.community == community).tolist() for community in np.unique(communities.community)
    ]
    reference_modularity = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert communities.modularity == pytest.approx(nx.community.modularity(graph, partition))
    assert communities.modularity >= 0.98 * reference_modularity
    assert list(map(len, partition)) == sorted(map(len, partition), reverse=True)


def test_isolated_nodes_form_singleton_communities():
    assert api.groups(nx.empty_graph(3))["group"].to_list() == [1, 2, 3]


def test_planted_subcommunities_are_detected_nested_and_separated():
    network, planted = build_operator_network(12_000, seed=4)
    communities = detect_communities(network)
    table = pl.DataFrame(
        {"community": communities.community, "subcommunity": communities.subcommunity, "planted": planted}
    )
    max_overlaps = table.group_by("subcommunity", "planted").len().group_by("planted").agg(pl.max("len"))
    assert max_overlaps["len"].sum() > 0.95 * network.size
    assert table.n_unique(["community", "subcommunity"]) == table.n_unique("subcommunity") > table.n_unique("community")
    layout = compute_layout(network)
    distances, nearest = KDTree(layout.xy).query(layout.xy, 11)
    assert (planted[nearest[:, 1:]] == planted[:, None]).mean() > 0.9
    assert distances[:, 1].min() > 0.5 * layout.spacing
    assert np.array_equal(layout.xy, compute_layout(network).xy)


def test_communities_are_independent_of_row_order():
    edges = pl.DataFrame(list(GRAPHS["hubs"].edges), ["from", "to"], orient="row")
    shuffled = edges.sample(fraction=1, shuffle=True, seed=1)
    assert api.groups(edges).sort("id").equals(api.groups(shuffled).sort("id"))


def test_zoomed_view_draws_only_edges_of_visible_nodes():
    network, _ = build_operator_network(12_000)
    layout = compute_layout(network)
    x, y = layout.xy[np.hypot(*(layout.xy - layout.xy.mean(axis=0)).T).argmin()]
    projection = project_subgraph(Subgraph(network, layout), Appearance(), Camera(x, y, 60, 600, 400))
    edges = network.edges
    is_incident = np.isin(edges.sources, projection.nodes) | np.isin(edges.targets, projection.nodes)
    assert 0 < len(projection.edges.indices) <= is_incident.sum()
    assert is_incident[projection.edges.indices].all()
    assert "pass through" in projection.omissions


def test_parallel_coarsening_equals_the_matrix_product():
    rng = np.random.default_rng(0)
    node_count, community_count = 9_000, 700
    endpoints = rng.integers(node_count, size=(2, 80_000))
    adjacency = csr_array((rng.integers(1, 9, 80_000).astype(np.float32), endpoints), (node_count, node_count))
    partition = rng.permutation(node_count) % community_count
    graph = CoarseGraph(
        adjacency.indptr.astype("i4"), adjacency.indices.astype("i4"), adjacency.data, np.ones(node_count)
    )
    coarse_graph = graph.merge_clusters(partition)
    membership = csr_array((np.ones(node_count), (np.arange(node_count), partition)))
    expected = (membership.T @ adjacency @ membership).toarray() * (1 - np.eye(community_count))
    assert np.array_equal(coarse_graph.to_matrix(coarse_graph.weights).toarray(), expected)
