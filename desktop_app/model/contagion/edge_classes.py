"""Classification of edges by the confounder that their two ends could share."""

from collections.abc import Iterable
from dataclasses import replace
from enum import IntEnum

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.graph.communities import Communities, detect_communities, split_subcommunities
from desktop_app.model.graph.edges import EdgeList
from desktop_app.model.graph.network import Network

# A date that two random customers share more often than this does not identify a joint contract.
_MAX_DATE_COLLISION_PROBABILITY = 0.1
_SPLIT_PASSES = 2


class EdgeClass(IntEnum):
    """The class of a directed edge from a neighbour. The first that applies is used."""

    CENSORED = 0
    """The neighbour's silence is not counted as churn."""
    SAME_ACCOUNT = 1
    SAME_DATE = 2
    INTERNAL = 3
    BRIDGE = 4
    """The only edge between each end and the other's subcommunity, in different communities."""


def detect_edge_communities(
    node_count: int, sources: IndexArray, targets: IndexArray, weights: FloatArray
) -> Communities:
    """Return the communities of the sorted edges with `sources < targets` and positive `weights`.

    The subcommunities are split further, since a shock to part of one escapes the fixed effects.
    """
    normalised = weights / weights.max(initial=1e-9)
    edges = EdgeList(sources.astype(np.int32), targets.astype(np.int32), normalised, normalised)
    network = Network(pl.int_range(node_count, eager=True), edges)
    communities = detect_communities(network)
    return replace(communities, subcommunity=split_subcommunities(network, communities.subcommunity, _SPLIT_PASSES))


def classify_edges(
    nodes: IndexArray,
    neighbours: IndexArray,
    communities: Communities,
    accounts: IndexArray | None,
    date_ticks: Iterable[FloatArray],
    is_censored: BoolArray,
) -> IndexArray:
    """Return the EdgeClass of each edge from `neighbours` to `nodes`, which list both directions.

    `date_ticks` is NaN where a node has no date.
    """
    classes = np.where(_find_bridges(nodes, neighbours, communities), EdgeClass.BRIDGE, EdgeClass.INTERNAL)
    for ticks in date_ticks:
        counts = np.unique(ticks[~np.isnan(ticks)], return_counts=True)[1]
        if ((counts / len(ticks)) ** 2).sum() < _MAX_DATE_COLLISION_PROBABILITY:
            classes[ticks[nodes] == ticks[neighbours]] = EdgeClass.SAME_DATE
    if accounts is not None:
        classes[accounts[nodes] == accounts[neighbours]] = EdgeClass.SAME_ACCOUNT
    classes[is_censored[neighbours]] = EdgeClass.CENSORED
    return classes


def _find_bridges(nodes: IndexArray, neighbours: IndexArray, communities: Communities) -> BoolArray:
    """Return a mask of the edges that are unlikely to join a household or a clique.

    Community detection misassigns some nodes. Such a node has several edges to its true
    subcommunity, so those edges are not bridges.
    """
    node_count = len(communities.community)
    is_bridge = communities.community[nodes] != communities.community[neighbours]
    crossing = np.flatnonzero(is_bridge)
    for ends, other_ends in ((nodes, neighbours), (neighbours, nodes)):
        keys = ends[crossing].astype(np.int64) * node_count + communities.subcommunity[other_ends[crossing]]
        _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_bridge[crossing[counts[inverse] > 1]] = False
    return is_bridge
