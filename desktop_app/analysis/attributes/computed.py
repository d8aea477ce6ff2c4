"""The attributes that Churnscope computes: structure, spread, inference, the forecast and call activity."""

from functools import partial

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.definition import NodeAttribute, get_network_key
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_call_activity, get_forecast, get_line_states
from desktop_app.analysis.queries.graph import get_communities, get_degrees, get_structural_features, get_visible_labels
from desktop_app.analysis.queries.inference import (
    get_class_probabilities,
    get_feature_table,
    get_predicted_labels,
    get_sweep_state,
)
from desktop_app.analysis.queries.planning import get_influence_ranking
from desktop_app.analysis.queries.signal import get_signal
from desktop_app.analysis.queries.spread import get_baseline_run, get_baseline_scenario, get_run
from desktop_app.analysis.query_cache import IdentityKey, QueryCall, inline_query, query
from desktop_app.model.core.arrays import FloatArray, IndexArray, copy_with_values, freeze_array
from desktop_app.model.core.errors import make_option_placeholder
from desktop_app.model.core.text import format_count
from desktop_app.model.graph.modes import find_modes
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.tabular.features import get_class_feature_prefixes
from desktop_app.model.labels import Labels
from desktop_app.model.lifecycle.states import LineStates
from desktop_app.model.spread.signal import SignalTrace
from desktop_app.project.inspection.formatting import (
    format_amount_cell,
    format_number_cell,
    format_percent_cell,
)
from desktop_app.project.state import Project
from desktop_app.project.view import View


def _has_labels(project: Project) -> bool:
    return int(np.count_nonzero(project.labels.is_known)) > len(project.hidden_nodes)


@inline_query
def _get_label_text(analysis: Analysis, view: View) -> QueryCall[pl.Series]:
    return QueryCall(Labels.to_text, get_visible_labels(analysis))


def _get_risk(analysis: Analysis, view: View) -> FloatArray:
    run = get_run(analysis)
    return run.history[min(view.round, run.scenario.round_count)]


def _compute_added_risk(analysis: Analysis, view: View) -> FloatArray:
    """Return the risk that the seed nodes add to the baseline run, in the displayed round."""
    run = get_run(analysis)
    round_index = min(view.round, run.scenario.round_count)
    return run.history[round_index] - get_baseline_run(analysis).history[round_index]


def _has_seed_nodes(project: Project) -> bool:
    return len(project.seed_nodes) > 0


def format_signal(signal: float) -> str:
    """Format `signal` as a percentage, with two significant digits under 1%."""
    return format_percent_cell(signal) if signal >= 0.01 else f"{100 * signal:.2g}%"


def _get_signal_values(analysis: Analysis, view: View) -> FloatArray:
    run = get_signal(analysis).run
    return run.history[min(view.round, run.scenario.round_count)]


@inline_query
def _get_arrival_rounds(analysis: Analysis, view: View) -> QueryCall[pl.Series]:
    trace = get_signal(analysis)
    return QueryCall(_build_arrival_column, trace, min(view.round, trace.run.scenario.round_count))


def _build_arrival_column(trace: SignalTrace, round_index: int) -> pl.Series:
    """Return each node's arrival round; null for a node that is not reached by `round_index`."""
    return pl.Series(trace.arrival_rounds, dtype=pl.Int64).set(pl.Series(trace.levels[round_index] == 0), None)


@query
def _get_directed_degrees(analysis: Analysis) -> QueryCall[dict[str, IndexArray]]:
    return QueryCall(_count_directed_degrees, analysis.project.network)


def _count_directed_degrees(network: Network) -> dict[str, IndexArray]:
    """Return each node's number of incoming and of outgoing arcs, by attribute name."""
    sources, targets, _ = network.edges.to_arcs()
    return {
        name: freeze_array(np.bincount(endpoints, minlength=network.size))
        for name, endpoints in (("in_degree", targets), ("out_degree", sources))
    }


def _define_directed_degree(title: str, name: str) -> NodeAttribute:
    return NodeAttribute(
        title,
        lambda analysis, _: _get_directed_degrees(analysis)[name],
        is_applicable=lambda project: not project.network.edges.is_symmetric,
        get_cache_key=get_network_key,
    )


def _has_computed_modes(project: Project) -> bool:
    """Return whether the network is two-mode, and has no node column that already has the name "mode"."""
    return "mode" not in project.network.columns.columns and find_modes(project.network) is not None


@inline_query
def _get_mode_names(analysis: Analysis, view: View) -> QueryCall[pl.Series]:
    return QueryCall(_build_mode_names, analysis.project.network)


def _build_mode_names(network: Network) -> pl.Series:
    return pl.Series(["first mode", "second mode"]).gather(np.asarray(find_modes(network), np.uint32))


@inline_query
def _get_community_numbers(analysis: Analysis, view: View) -> QueryCall[IndexArray]:
    return QueryCall(np.add, get_communities(analysis).community, 1)


@inline_query
def _get_subcommunity_numbers(analysis: Analysis, view: View) -> QueryCall[IndexArray]:
    return QueryCall(np.add, get_communities(analysis).subcommunity, 1)


def _define_structural_attribute(title: str, name: str) -> NodeAttribute:
    return NodeAttribute(
        title,
        lambda analysis, _: get_structural_features(analysis)[name],
        format_number_cell,
        get_cache_key=get_network_key,
    )


def _get_feature(name: str, analysis: Analysis, view: View) -> pl.Series:
    return get_feature_table(analysis)[name]


def _get_predicted_text(analysis: Analysis, view: View) -> pl.Series:
    return get_predicted_labels(analysis, view.round).to_text(get_visible_labels(analysis))


def _get_class_probability(code: int, analysis: Analysis, view: View) -> FloatArray:
    """Return the probability of class `code`. During a sweep trace it is NaN for unlabelled nodes."""
    probabilities = get_class_probabilities(analysis, view.round)[:, code]
    if get_sweep_state(analysis, view.round) is None:
        return probabilities
    return np.where(get_visible_labels(analysis).is_known, probabilities, np.nan)


def _get_evaluation_scores(analysis: Analysis, view: View) -> FloatArray:
    """Return the positive-class scores of the comparison's first repeat; NaN for unscored nodes."""
    missing_scores = np.full(analysis.project.network.size, np.nan)
    comparison = analysis.project.comparison
    if comparison is None or comparison.visible_labels is None:
        return missing_scores
    first_repeat = comparison.repeats[0]
    probabilities = first_repeat.probabilities[comparison.resolve_method(view.evaluated_method)]
    return copy_with_values(missing_scores, first_repeat.nodes, probabilities[:, comparison.positive_class])


@inline_query
def _get_state_text(analysis: Analysis, view: View) -> QueryCall[pl.Series]:
    return QueryCall(LineStates.to_text, get_line_states(analysis))


def _has_column(project: Project, name: str) -> bool:
    return name in map(str.casefold, project.network.columns.columns)


def _define_state_attribute(has_state_column: bool) -> NodeAttribute:
    return NodeAttribute(
        "Line state",
        _get_state_text,
        is_numeric=False,
        is_applicable=lambda project: project.is_dated and _has_column(project, "state") == has_state_column,
        get_cache_key=lambda analysis, _: get_line_states(analysis),
    )


def _define_activity_attribute(name: str, title: str, is_listed: bool) -> NodeAttribute:
    return NodeAttribute(
        title,
        lambda analysis, _: get_call_activity(analysis)[name].fill_nan(None),
        format_number_cell,
        is_applicable=lambda project: project.calls is not None and not _has_column(project, name),
        get_cache_key=lambda analysis, _: IdentityKey(get_call_activity(analysis)),
        is_listed=is_listed,
    )


_ACTIVITY_TITLES = {
    "recency": "Days since the last outgoing call",
    "frequency": "Calls made in the last horizon",
    "volume": "Call volume in the last horizon",
    "frequency_latest": "Calls made in the last quarter horizon",
    "frequency_ever": "Calls made in all",
    "regularity": "Regularity of calls",
    "received": "Calls received in the last horizon",
    "received_recency": "Days since the last incoming call",
    "tenure": "Days since the first call",
}
_LISTED_ACTIVITY = ("recency", "frequency")
_BUILTIN_ATTRIBUTES = {
    "name": NodeAttribute(
        "Name",
        lambda analysis, _: analysis.project.network.names,
        is_numeric=False,
        is_applicable=lambda project: project.network.display_names is not None,
    ),
    "ties": NodeAttribute(
        "Degree",
        lambda analysis, _: get_degrees(analysis),
        format_tooltip=lambda count: format_count(count, "tie"),
        get_cache_key=get_network_key,
    ),
    "in_degree": _define_directed_degree("In-degree", "in_degree"),
    "out_degree": _define_directed_degree("Out-degree", "out_degree"),
    "mode": NodeAttribute(
        "Mode", _get_mode_names, is_numeric=False, is_applicable=_has_computed_modes, get_cache_key=get_network_key
    ),
    "group": NodeAttribute("Community", _get_community_numbers, is_numeric=False, get_cache_key=get_network_key),
    "circle": NodeAttribute("Subcommunity", _get_subcommunity_numbers, is_numeric=False, get_cache_key=get_network_key),
    "label": NodeAttribute(
        "Label",
        _get_label_text,
        is_numeric=False,
        format_tooltip=str,
        get_cache_key=lambda analysis, _: get_visible_labels(analysis),
    ),
    "pagerank": _define_structural_attribute("PageRank", "pagerank"),
    "betweenness": _define_structural_attribute("Betweenness", "betweenness"),
    "closeness": _define_structural_attribute("Closeness", "closeness"),
    "triangles": _define_structural_attribute("Triangles", "triangles"),
    "transitivity": _define_structural_attribute("Clustering coefficient", "transitivity"),
    "neighbour_degree": _define_structural_attribute("Mean neighbour degree", "neighbour_degree"),
    "influence": NodeAttribute(
        "Influence", lambda analysis, _: get_influence_ranking(analysis).estimates, format_amount_cell
    ),
    "baseline": NodeAttribute(
        "Baseline", lambda analysis, _: get_baseline_scenario(analysis).initial_risk, format_percent_cell
    ),
    "signal": NodeAttribute("Signal", _get_signal_values, format_signal, is_applicable=_has_seed_nodes),
    "arrival": NodeAttribute("Arrival round", _get_arrival_rounds, is_applicable=_has_seed_nodes),
    "risk": NodeAttribute("Risk", _get_risk, format_percent_cell),
    "added": NodeAttribute("Added risk", _compute_added_risk, format_percent_cell, is_applicable=_has_seed_nodes),
    "predicted": NodeAttribute("Inferred label", _get_predicted_text, is_numeric=False, is_applicable=_has_labels),
    "score": NodeAttribute(
        "Score when evaluated", _get_evaluation_scores, format_percent_cell, is_applicable=_has_labels
    ),
    "forecast_risk": NodeAttribute(
        "Forecast risk",
        lambda analysis, _: get_forecast(analysis).risk,
        format_percent_cell,
        is_applicable=lambda project: project.can_forecast,
    ),
    # A node column keeps its name, so that a saved condition on a postal "state" or a "tenure" keeps its meaning.
    "state": _define_state_attribute(has_state_column=False),
    "line_state": _define_state_attribute(has_state_column=True),
    **{
        name: _define_activity_attribute(name, title, name in _LISTED_ACTIVITY)
        for name, title in _ACTIVITY_TITLES.items()
    },
}


REQUIREMENTS = {
    **dict.fromkeys(("signal", "arrival", "added"), f"a starter ({make_option_placeholder('start')})"),
    **dict.fromkeys(("in_degree", "out_degree"), "a directed network"),
    "mode": "a two-mode network",
    "state": "call records or churn dates",
    **dict.fromkeys(_ACTIVITY_TITLES, "call records"),
}


def get_builtin_title(name: str) -> str:
    """Return the title of the built-in attribute `name`, whether or not it applies to a project."""
    return _BUILTIN_ATTRIBUTES[name].title


def define_probability_attributes(project: Project) -> dict[str, NodeAttribute]:
    """Return the attribute `p_<class>` for each class."""
    return {
        f"p_{name}": NodeAttribute(
            f"Probability of “{name}”",
            partial(_get_class_probability, code),
            format_percent_cell,
            is_applicable=_has_labels,
        )
        for code, name in enumerate(project.labels.classes)
    }


def _define_relational_attributes(project: Project) -> dict[str, NodeAttribute]:
    """Return an attribute for each per-class feature. Only counts and fractions are listed in menus."""
    titles = {"count": "Neighbours who are", "share": "Share of neighbours who are"}
    labels = project.visible_labels
    return {
        f"{prefix}_{name}": NodeAttribute(
            f"{titles[prefix]} {labels.describe_class(code)}" if prefix in titles else f"{prefix}_{name}",
            partial(_get_feature, f"{prefix}_{name}"),
            format_number_cell,
            is_applicable=_has_labels,
            is_listed=prefix in titles,
        )
        for prefix in get_class_feature_prefixes(labels)
        for code, name in enumerate(labels.classes)
    }


def define_computed_attributes(project: Project) -> dict[str, NodeAttribute]:
    """Return the built-in and per-class attributes that apply to `project`."""
    attributes = _BUILTIN_ATTRIBUTES | define_probability_attributes(project) | _define_relational_attributes(project)
    result_by_predicate = {
        predicate: predicate(project) for predicate in {attribute.is_applicable for attribute in attributes.values()}
    }
    return {name: attribute for name, attribute in attributes.items() if result_by_predicate[attribute.is_applicable]}
