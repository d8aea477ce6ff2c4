"""Queries that summarise the network, or a selection of its nodes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_communities, get_community_names, get_community_significance
from desktop_app.analysis.queries.planning import get_value_column
from desktop_app.analysis.query_cache import QueryCall, inline_query, query
from desktop_app.analysis.retention_plan import read_node_values
from desktop_app.model.core.arrays import IndexArray, find_top_indices
from desktop_app.model.core.text import format_count
from desktop_app.model.graph.communities import Communities
from desktop_app.model.graph.connectivity import find_components
from desktop_app.model.graph.customers import build_customer_mask, extract_customer_network
from desktop_app.model.graph.network import Network
from desktop_app.model.graph.statistics import NetworkStatistics, compute_network_statistics
from desktop_app.project.inspection.formatting import format_amount, format_percent
from desktop_app.project.state import Project
from desktop_app.project.view import NodeSelection

_MAX_LISTED = 5
_MAX_BINS = 9


@dataclass(frozen=True, eq=False)
class StructureSummary:
    """An overview of the network's structure.

    `degree_bins` has (min_degree, max_degree, node_count) tuples, and `hubs` has (node, name, degree).
    """

    description: str
    degree_bins: list[tuple[int, int, int]]
    hubs: list[tuple[int, str, int]]


@query
def get_network_statistics(analysis: Analysis) -> QueryCall[NetworkStatistics]:
    """Return the statistics of the network without its off-net numbers, as its communities are."""
    # Wait for the significance test, so that two jobs do not run it concurrently.
    get_community_significance(analysis)
    return QueryCall(_compute_customer_statistics, analysis.project.network, analysis.project.non_customers)


def _compute_customer_statistics(network: Network, non_customers: IndexArray) -> NetworkStatistics:
    return compute_network_statistics(extract_customer_network(network, non_customers))


def get_largest_communities(analysis: Analysis) -> list[tuple[int, str, int]]:
    """Return the (index, name, size) of the largest communities; none unless they are significant."""
    return _get_community_rows(analysis) if get_community_significance(analysis).is_significant else []


def find_significant_community(analysis: Analysis, node: int) -> int | None:
    """Return the community of `node`, or None if the communities are not significant."""
    return (
        int(get_communities(analysis).community[node]) if get_community_significance(analysis).is_significant else None
    )


@inline_query
def _get_community_rows(analysis: Analysis) -> QueryCall[list[tuple[int, str, int]]]:
    return QueryCall(_list_communities, get_communities(analysis), get_community_names(analysis))


def _list_communities(communities: Communities, community_names: pl.Series) -> list[tuple[int, str, int]]:
    sizes = np.bincount(communities.community)[:_MAX_LISTED].tolist()
    return [(community, community_names[community], size) for community, size in enumerate(sizes) if size > 1]


@query
def get_network_summary(analysis: Analysis) -> QueryCall[StructureSummary]:
    """Return the summary of the customers. Their degrees count off-net numbers, as everywhere else."""
    return QueryCall(_summarise_network, analysis.project.network, analysis.project.non_customers)


def _summarise_network(network: Network, non_customers: IndexArray) -> StructureSummary:
    degree = network.adjacency.degree
    customers = network.id_order[build_customer_mask(network.size, non_customers)[network.id_order]]
    hubs = customers[find_top_indices(degree[customers], _MAX_LISTED)].tolist()
    return StructureSummary(
        _describe_connectivity(extract_customer_network(network, non_customers), degree[customers]),
        _compute_degree_bins(degree[customers]),
        [(hub, network.names[hub], int(degree[hub])) for hub in hubs if degree[hub]],
    )


def _describe_connectivity(network: Network, degree: IndexArray) -> str:
    sizes = np.bincount(find_components(network))
    sentences = [f"The mean degree is {degree.sum() / max(len(degree), 1):.1f}."]
    if len(sizes) > 1:
        sentences.append(f"The largest component has {format_percent(sizes.max() / network.size)} of the members.")
    if isolated_count := np.count_nonzero(degree == 0):
        sentences.append(f"{isolated_count:,} {'has' if isolated_count == 1 else 'have'} no ties.")
    return " ".join(sentences)


def _compute_degree_bins(degree: IndexArray) -> list[tuple[int, int, int]]:
    """Return a degree histogram with logarithmic bins, since degree distributions are heavy-tailed."""
    growth_factor = max(int(np.ceil((degree.max(initial=0) + 1) ** (1 / (_MAX_BINS - 1)))), 2)
    lower_bounds = [0, *(growth_factor**power for power in range(_MAX_BINS))]
    counts = np.histogram(degree, lower_bounds)[0].tolist()
    bins = [(low, high - 1, count) for low, high, count in zip(lower_bounds, lower_bounds[1:], counts, strict=False)]
    return [
        degree_bin
        for degree_bin in bins
        if degree_bin[1] >= degree.min(initial=lower_bounds[-1]) and degree_bin[0] <= degree.max(initial=0)
    ]


@query
def get_selection_summary(analysis: Analysis, selection: NodeSelection) -> QueryCall[str]:
    return QueryCall(_describe_selection, analysis.project, selection.nodes, get_value_column(analysis))


def _describe_selection(project: Project, nodes: IndexArray, value_column: str) -> str:
    """Return one line each on the size, the churn rate and the remaining value of `nodes`."""
    customers = np.setdiff1d(nodes, project.non_customers, assume_unique=True)
    lines = [format_count(len(nodes), "member" if project.calls is None else "customer")]
    if non_customer_count := len(nodes) - len(customers):
        lines = [f"{format_count(len(customers), 'customer')} and {format_count(non_customer_count, 'off-net number')}"]
    labels = project.visible_labels
    has_churned = labels.has_churned[customers]
    if labels.churn_class is not None and (labelled_count := np.count_nonzero(labels.is_known[customers])):
        overall_rate = labels.has_churned.sum() / labels.is_known.sum()
        churn_rate = has_churned.sum() / labelled_count
        lines.append(f"{has_churned.sum():,} churned: {churn_rate:.0%}, against {overall_rate:.0%} of all")
    if value_column:
        total_value = read_node_values(project.network, value_column)[customers[~has_churned]].sum()
        lines.append(f"“{value_column}” of those who have not churned: {format_amount(total_value)}")
    return "\n".join(lines)
