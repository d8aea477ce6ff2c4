"""Network layout: determinism, node spacing, pinning and ego networks."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import KDTree

from desktop_app import api
from desktop_app.model.graph.communities import detect_communities
from desktop_app.model.layout.ego_network import build_ego_network
from desktop_app.model.layout.methods import compute_layout
from desktop_app.model.layout.node_sizes import compute_min_spacing
from desktop_app.model.synthetic import CommunityOptions, generate_community_network
from tests.support.networks import to_network

GRAPHS = {
    "one node": nx.empty_graph(1),
    "isolated nodes": nx.empty_graph(50),
    "karate": nx.karate_club_graph(),
    "star": nx.star_graph(600),
    "chain": nx.path_graph(600),
    "dense": nx.complete_graph(60),
    "many components": nx.disjoint_union_all(nx.path_graph(1 + index % 6) for index in range(120)),
}


@pytest.mark.parametrize("graph_name", GRAPHS)
def test_layout_is_deterministic_and_separates_nodes(graph_name):
    network = to_network(GRAPHS[graph_name])
    layout = compute_layout(network, 3)
    assert_array_equal(layout.xy, compute_layout(network, 3).xy)
    if network.size > 1:
        distances, nearest = (result[:, 1] for result in KDTree(layout.xy).query(layout.xy, 2))
        min_spacing = compute_min_spacing(network) * layout.spacing
        assert (distances > 0.35 * (min_spacing + min_spacing[nearest])).all()


def test_layout_clusters_communities():
    network, _ = generate_community_network(CommunityOptions(3_000))
    xy, community = compute_layout(network).xy, network.find_column("community").to_numpy()
    assert (community[KDTree(xy).query(xy, 11)[1][:, 1:]] == community[:, None]).mean() > 0.95


def test_wide_layout_separates_communities_and_packs_isolated_nodes():
    graph = nx.convert_node_labels_to_integers(nx.les_miserables_graph())
    graph.add_nodes_from(range(77, 107))
    network = to_network(graph)
    xy, community = compute_layout(network).xy, detect_communities(network).community[:77]
    assert (community[KDTree(xy[:77]).query(xy[:77], 2)[1][:, 1]] == community).mean() > 0.95
    width, height = np.ptp(xy, axis=0)
    assert 1.4 < width / height < 2.6
    assert np.ptp(xy[77:], axis=0).prod() < 0.1 * width * height


def test_layout_is_independent_of_row_order():
    edges = pl.DataFrame(list(nx.barabasi_albert_graph(200, 2, 1).edges), ["a", "b"], orient="row")
    first, second = (api.layout(edge_table).sort("id") for edge_table in (edges, edges.reverse()))
    assert first["x"].to_list() == pytest.approx(second["x"].to_list(), abs=0.5)


def test_pinned_nodes_keep_their_positions_in_a_new_layout():
    network = to_network(GRAPHS["karate"])
    pinned_layout = compute_layout(network).move_nodes(4, (3, -2))
    assert compute_layout(network, 1).restore_pins(pinned_layout).xy[4].tolist() == [3, -2]


def test_ego_ring_radius_follows_hop_count():
    graph = GRAPHS["karate"]
    ego_network, hops = build_ego_network(to_network(graph), 16), nx.shortest_path_length(graph, 16)
    radii = [(0, *ego_network.radii)[hops[node]] for node in ego_network.nodes]
    assert np.hypot(*ego_network.layout.xy.T) == pytest.approx(radii, abs=1e-4)


def test_full_ego_ring_samples_equal_weight_neighbours_uniformly():
    ego_network = build_ego_network(to_network(nx.star_graph(300)), 0)
    assert ego_network.omitted_count == 210
    assert 30 < (ego_network.nodes > 150).sum() < 60
