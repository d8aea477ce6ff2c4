"""Feature descriptions, and the nodes that contribute to one node's feature value."""

import numpy as np

from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.graph.connectivity import find_components, gather_entries
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.tabular.column_encoding import COMPONENT_PREFIX, fit_column_encoder
from desktop_app.model.inference.tabular.neighbour_means import MEAN_PREFIXES

_STRUCTURAL_DESCRIPTIONS = {
    "degree": "the number of neighbours",
    "triangles": "the ties among the neighbours",
    "transitivity": "the share of the pairs of neighbours that are tied",
    "neighbour_degree": "the neighbours' mean degree",
    "pagerank": "the time that a random walk spends here",
    "betweenness": "the share of all shortest paths that pass through here",
    "closeness": "one over the mean distance to everyone in reach",
}
_RELATIONAL_DESCRIPTIONS = {
    "count": "the neighbours known to be {}",
    "share": "the share of the known neighbours who are {}",
    "count2": "the walks of two ties that end at someone known to be {}",
    "share2": "the share of {} at the known ends of the walks of two ties",
    "pagerank": "how often a walk that restarts at the known {} comes here",
    "walk": "the share of {} among the walks that restart at known members",
    "relaxation": "the chance of {} by relaxation labelling",
    "belief": "the chance of {} by belief propagation",
    "poisson": "the chance of {} by Poisson learning",
    "link": "the chance of {}, going by who the neighbours are",
    "sgc": "the chance of {} by simplified graph convolution (SGC) of the columns within two ties",
}
_MEAN_SCOPES = ("among the neighbours", "at the ends of the walks of two ties")


def _parse_feature_name(observed: ObservedData, feature: str) -> tuple[str, int]:
    """Return the prefix and class code of a per-class `feature`, or else (`feature`, -1)."""
    prefix, _, class_name = feature.partition("_")
    classes = observed.labels.classes
    is_per_class = prefix in _RELATIONAL_DESCRIPTIONS and class_name in classes
    return (prefix, classes.index(class_name)) if is_per_class else (feature, -1)


def _parse_mean_name(observed: ObservedData, feature: str) -> tuple[int, int] | None:
    """Return the hop count of a neighbour mean and the index of its encoded feature, or else None."""
    for hop_count, prefix in enumerate(MEAN_PREFIXES, 1):
        if feature.startswith(prefix):
            names = fit_column_encoder(observed.reference_columns).names
            name = feature.removeprefix(prefix)
            return (hop_count, names.index(name)) if name in names else None
    return None


def find_averaged_column(observed: ObservedData, feature: str) -> str:
    """Return the column of the feature table of which `feature` is a neighbour mean, or "" if it is none."""
    if not (mean := _parse_mean_name(observed.sorted_by_id, feature)):
        return ""
    encoder = fit_column_encoder(observed.sorted_by_id.reference_columns)
    return encoder.names[mean[1]] if encoder.is_wide else f"member_{encoder.expansion.source_columns[mean[1]]}"


def _describe_component(observed: ObservedData, name: str) -> str:
    number = name.removeprefix(COMPONENT_PREFIX)
    return f"component {number} of the {observed.columns.width:,} member columns (truncated SVD)"


def _describe_mean(observed: ObservedData, hop_count: int, feature_index: int) -> str:
    encoder = fit_column_encoder(observed.reference_columns)
    name = encoder.names[feature_index]
    scope = _MEAN_SCOPES[hop_count - 1]
    if encoder.is_wide:
        return f"the mean, {scope}, of {_describe_component(observed, name)}"
    column_name = encoder.expansion.source_columns[feature_index]
    if name == column_name:
        return f"the mean of {name} {scope}"
    return f"the share with {column_name} “{name.removeprefix(f'{column_name}=')}” {scope}"


def describe_feature(observed: ObservedData, feature: str) -> str:
    """Return a noun phrase that defines the column `feature` of the feature table."""
    if mean := _parse_mean_name(observed.sorted_by_id, feature):
        return _describe_mean(observed.sorted_by_id, *mean)
    if feature.startswith(COMPONENT_PREFIX):
        return _describe_component(observed, feature)
    prefix, code = _parse_feature_name(observed, feature)
    if code >= 0:
        return _RELATIONAL_DESCRIPTIONS[prefix].format(observed.labels.describe_class(code))
    return _STRUCTURAL_DESCRIPTIONS.get(feature, "the member's own data, which needs no network")


def find_contributing_nodes(observed: ObservedData, feature: str, node: int) -> IndexArray:
    """Return the nodes from which the `feature` value of `node` is computed.

    They never include `node`, whose own label must not leak into its row.
    """
    network = observed.network
    labels = observed.labels
    neighbours = network.adjacency.neighbours
    one_hop = neighbours[network.adjacency.get_row_slice(node)]
    two_hop = np.setdiff1d(neighbours[gather_entries(network, one_hop)[0]], node)
    sorted_data = observed.sorted_by_id if feature.startswith(MEAN_PREFIXES) else observed
    if mean := _parse_mean_name(sorted_data, feature):
        hop_count, feature_index = mean
        endpoints = one_hop if hop_count == 1 else two_hop
        encoder = fit_column_encoder(sorted_data.reference_columns)
        values = encoder.encode(sorted_data.columns)[network.id_rank[endpoints], feature_index]
        return endpoints[~np.isnan(values)]
    prefix, code = _parse_feature_name(observed, feature)
    if prefix == "sgc":
        return np.union1d(one_hop, two_hop)
    if prefix in ("degree", "neighbour_degree", "transitivity"):
        return one_hop
    if prefix == "triangles":
        return np.intersect1d(one_hop, two_hop)
    if prefix in ("count", "share", "count2", "share2"):
        endpoints = two_hop if prefix.endswith("2") else one_hop
        return endpoints[observed.one_hot[endpoints, code] > 0 if "count" in prefix else labels.is_known[endpoints]]
    if code < 0 and prefix not in _STRUCTURAL_DESCRIPTIONS:
        return one_hop[:0]
    component_ids = find_components(network)
    reachable = np.setdiff1d(np.flatnonzero(component_ids == component_ids[node]), node)
    return reachable if code < 0 else np.intersect1d(reachable, _find_training_nodes(observed, node))


def _find_training_nodes(observed: ObservedData, node: int) -> IndexArray:
    """Return the labelled nodes whose labels may propagate to `node`: those outside its fold."""
    id_order = observed.network.id_order
    for fold, fold_data in observed.sorted_by_id.iter_folds():
        if node in id_order[fold]:
            return id_order[fold_data.labels.is_known]
    return np.flatnonzero(observed.labels.is_known)
