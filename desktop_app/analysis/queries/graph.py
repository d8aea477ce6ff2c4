"""Queries on the network itself: structure, communities, eligibility and column selection."""

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.query_cache import QueryCall, inline_query, query
from desktop_app.model.community_names import build_community_names
from desktop_app.model.core.arrays import BoolArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.graph.communities import Communities, detect_communities
from desktop_app.model.graph.customers import detect_customer_communities, extract_customer_network
from desktop_app.model.graph.modes import find_modes
from desktop_app.model.graph.network import Network
from desktop_app.model.graph.significance import CommunitySignificance, assess_communities
from desktop_app.model.inference.tabular.column_selection import ColumnSelection, select_columns
from desktop_app.model.inference.tabular.structure import compute_structural_features
from desktop_app.model.labels import Labels
from desktop_app.model.layout.ego_network import EgoNetwork, build_ego_network
from desktop_app.model.spread.epidemic_threshold import compute_epidemic_threshold
from desktop_app.project.positioning import LayoutChoices, find_layout_choices


@query
def get_epidemic_threshold(analysis: Analysis) -> QueryCall[float]:
    return QueryCall(compute_epidemic_threshold, analysis.project.network)


@query
def get_ego_network(analysis: Analysis, node: int) -> QueryCall[EgoNetwork]:
    return QueryCall(build_ego_network, analysis.project.network, node)


@query
def get_degrees(analysis: Analysis) -> QueryCall[IndexArray]:
    return QueryCall(_compute_degrees, analysis.project.network)


def _compute_degrees(network: Network) -> IndexArray:
    return network.adjacency.degree


@query
def get_communities(analysis: Analysis) -> QueryCall[Communities]:
    """Return the customers' communities, in which each off-net number is a singleton."""
    return QueryCall(detect_customer_communities, analysis.project.network, analysis.project.non_customers)


@query
def get_community_significance(analysis: Analysis) -> QueryCall[CommunitySignificance]:
    """Return the significance test of `get_communities`."""
    # Wait for the communities, so that two jobs do not detect them concurrently.
    get_communities(analysis)
    return QueryCall(_assess_customer_communities, analysis.project.network, analysis.project.non_customers)


def _assess_customer_communities(network: Network, non_customers: IndexArray) -> CommunitySignificance:
    return assess_communities(extract_customer_network(network, non_customers))


@query
def get_modes(analysis: Analysis) -> QueryCall[BoolArray | None]:
    """Return a mask of the nodes of the second mode, or None unless the network is two-mode."""
    return QueryCall(find_modes, analysis.project.network)


@query
def get_layout_choices(analysis: Analysis) -> QueryCall[LayoutChoices]:
    project = analysis.project
    # The automatic choice reuses this memoised result.
    get_community_significance(analysis)
    return QueryCall(find_layout_choices, project.network, project.non_customers, project.file_x, project.file_y)


@query
def get_structural_features(analysis: Analysis) -> QueryCall[pl.DataFrame]:
    return QueryCall(compute_structural_features, analysis.project.network)


@query
def get_community_names(analysis: Analysis, show_names: bool = True) -> QueryCall[pl.Series]:
    """Return a name for each community. Without `show_names`, none identifies a person."""
    project = analysis.project
    column_names = get_column_selection(analysis).selected
    # Wait for the communities, so that two jobs do not detect them concurrently.
    get_communities(analysis)
    return QueryCall(_name_customer_communities, project.network, project.non_customers, column_names, show_names)


def _name_customer_communities(
    network: Network, non_customers: IndexArray, column_names: tuple[str, ...], show_names: bool
) -> pl.Series:
    customers = extract_customer_network(network, non_customers)
    names = build_community_names(customers, detect_communities(customers), column_names, show_names)
    return names.extend_constant("Off-net number", len(non_customers))


@inline_query
def get_ineligible_mask(analysis: Analysis) -> QueryCall[BoolArray]:
    return QueryCall(_build_ineligible_mask, analysis.project.labels, analysis.project.non_customers)


def _build_ineligible_mask(labels: Labels, non_customers: IndexArray) -> BoolArray:
    """Return a mask of the nodes that cannot churn any more: churners and `non_customers`."""
    return freeze_array(copy_with_values(labels.has_churned, non_customers, True))


@inline_query
def get_visible_labels(analysis: Analysis) -> QueryCall[Labels]:
    return QueryCall(Labels.hide_nodes, analysis.project.labels, analysis.project.hidden_nodes)


@query
def get_column_selection(analysis: Analysis) -> QueryCall[ColumnSelection]:
    """Return which node columns the models use, and why the others are excluded."""
    project = analysis.project
    return QueryCall(
        select_columns,
        project.network,
        get_visible_labels(analysis),
        project.features,
        project.import_options.column_usage,
    )
