"""Pure edits to a project's settings, seed nodes, labels, plan and layout."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from desktop_app.files.import_options import NO_COLUMN
from desktop_app.model.calls.records import build_call_edges
from desktop_app.model.core.arrays import FloatArray, IndexArray, copy_with_values
from desktop_app.model.core.errors import InputError
from desktop_app.model.evaluate.comparison import Comparison
from desktop_app.model.evaluate.designs import sample_stratified
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import UNKNOWN
from desktop_app.model.lifecycle.inactivity import derive_inactivity_labels
from desktop_app.model.spread.rules import SpreadOptions
from desktop_app.project.churn_definition import DEFINITION_SETTINGS, set_churn_definition
from desktop_app.project.positioning import compute_project_layout, invalidate_layout
from desktop_app.project.settings import AUTOMATIC_SETTINGS, OPTION_GROUP_BY_SETTING
from desktop_app.project.state import Project


def apply_settings(project: Project, **settings: Any) -> Project:
    """Set declared options by name, and recompute the edges and labels that depend on them.

    A new layout method discards the layout; `ensure_layout` computes the next one. Raises InputError
    for a name that is not in SETTINGS or DEFINITION_SETTINGS.
    """
    if "clv" in settings and "value" not in project.explicit_settings:
        # An auto-detected value column must not override an explicit `clv`.
        settings = {"value": NO_COLUMN} | settings
    definition = {name: settings.pop(name) for name in DEFINITION_SETTINGS if name in settings}
    updated = set_churn_definition(project, **definition) if definition else project
    for name, value in settings.items():
        if name not in OPTION_GROUP_BY_SETTING:
            raise InputError(f"There is no setting “{name}”.")
        option_group = OPTION_GROUP_BY_SETTING[name]
        updated = replace(updated, **{option_group: replace(getattr(updated, option_group), **{name: value})})
    updated = replace(updated, explicit_settings=project.explicit_settings | (AUTOMATIC_SETTINGS & set(settings)))
    if updated.layout_options != project.layout_options:
        updated = invalidate_layout(updated, project.layout_options)
    if updated.call_options != project.call_options:
        return rebuild_from_calls(updated)
    return _update_inactivity_labels(updated) if updated.inactivity_days != project.inactivity_days else updated


def rebuild_from_calls(project: Project) -> Project:
    """Recompute the edges, and any inactivity labels, from the call records."""
    if project.calls is None:
        return project
    _, end_time = project.calls.get_time_range(project.call_options)
    edges = build_call_edges(project.calls, project.call_options, end_time)
    return _update_inactivity_labels(replace(project, network=replace(project.network, edges=edges)))


def _update_inactivity_labels(project: Project) -> Project:
    """Label the customers by inactivity in the call records, unless the labels are explicit."""
    if project.calls is None or project.has_explicit_labels:
        return project
    labels = derive_inactivity_labels(
        project.calls, project.call_options, project.network.size, project.inactivity_days
    ).hide_nodes(project.non_customers)
    return replace(project, labels=labels, hidden_nodes=project.hidden_nodes[labels.is_known[project.hidden_nodes]])


def ensure_layout(project: Project) -> Project:
    """Compute a layout if `project` has none."""
    return project if project.layout is not None else replace(project, layout=compute_project_layout(project))


def reset_to_automatic(project: Project, *names: str) -> Project:
    """Let the automatic settings `names` be estimated from the data again."""
    act = replace(project.act, value="") if "value" in names else project.act
    return replace(project, act=act, explicit_settings=project.explicit_settings - set(names))


def set_weight_mapping(project: Project, weight_mapping: str) -> Project:
    return replace(project, network=replace(project.network, weight_mapping=weight_mapping))


def _toggle_node(nodes: IndexArray, node: int) -> IndexArray:
    return np.setxor1d(nodes, [node]).astype(np.int64)


def set_seed_nodes(project: Project, nodes: Iterable[int]) -> Project:
    return replace(project, seed_nodes=np.unique(np.fromiter(nodes, np.int64)))


def set_single_seed_node(project: Project, node: int) -> Project:
    return project if project.seed_nodes.tolist() == [node] else set_seed_nodes(project, [node])


def toggle_seed_node(project: Project, node: int) -> Project:
    return replace(project, seed_nodes=_toggle_node(project.seed_nodes, node))


def use_churners_as_seeds(project: Project) -> Project:
    """Set the seed nodes to the visibly labelled churners; raise InputError if there are none."""
    churners = np.flatnonzero(project.visible_labels.has_churned)
    if not len(churners):
        raise InputError("Nobody is labelled as churned.")
    return replace(project, seed_nodes=churners)


def pin_scenario(project: Project, options: SpreadOptions | None) -> Project:
    """Pin the current seed nodes with `options` for comparison. None unpins them."""
    seed_nodes = project.seed_nodes[:0] if options is None else project.seed_nodes
    return replace(project, pinned_seed_nodes=seed_nodes, pinned_spread=options)


def apply_manual_edit(project: Project, nodes: int | IndexArray, **changes: Any) -> Project:
    """Replace the Project fields in `changes`, and record `nodes` as edited.

    A later node table then does not overwrite the edit.
    """
    return replace(project, edited_nodes=np.union1d(project.edited_nodes, nodes), **changes)


def set_baseline(project: Project, nodes: int | IndexArray, risk: float | FloatArray) -> Project:
    """Set the baseline risk of `nodes`. NaN restores the shared baseline."""
    baselines = project.own_baselines
    baselines = np.full(project.network.size, np.nan) if baselines is None else baselines
    return apply_manual_edit(project, nodes, own_baselines=copy_with_values(baselines, nodes, risk))


def set_label(project: Project, nodes: int | IndexArray, code: int) -> Project:
    """Assign the class `code` to `nodes`, and unhide them."""
    labels = project.labels.assign_code(nodes, code)
    return apply_manual_edit(project, nodes, labels=labels, hidden_nodes=np.setdiff1d(project.hidden_nodes, nodes))


def set_churn_probability(project: Project, nodes: int | IndexArray, probability: float | FloatArray) -> Project:
    """Assign a fixed churn probability to `nodes`, and unhide them."""
    if not project.labels.allows_probabilities:
        raise InputError("A probability needs two labels, of which one means churned.")
    labels = project.labels.assign_probabilities(nodes, probability)
    return apply_manual_edit(project, nodes, labels=labels, hidden_nodes=np.setdiff1d(project.hidden_nodes, nodes))


def advance_label(project: Project, node: int) -> Project:
    """Assign the next class to `node`. After the last class, its label becomes unknown."""
    code = int(project.visible_labels.codes[node]) + 1
    return set_label(project, node, code if code < len(project.labels.classes) else UNKNOWN)


def set_label_by_name(project: Project, nodes: int | IndexArray, class_name: str) -> Project:
    """Assign the class `class_name` to `nodes`, adding the class if it is new."""
    if not class_name:
        raise InputError("A label needs a name.")
    classes = tuple(dict.fromkeys([*project.labels.classes, class_name]))
    if len(classes) > 2:
        _check_no_probabilities(project)
    project = replace(project, labels=replace(project.labels, classes=classes))
    return set_label(project, nodes, classes.index(class_name))


def set_churn_class(project: Project, code: int | None) -> Project:
    if code != project.labels.churn_class:
        _check_no_probabilities(project)
    return replace(project, labels=replace(project.labels, churn_class=code))


def _check_no_probabilities(project: Project) -> None:
    if project.labels.fixed_probabilities is not None:
        raise InputError("Some members have a churn probability, which that would undo.")


def hide_label_sample(project: Project, fraction: float) -> Project:
    """Hide a stratified random `fraction` of the known labels, independently of row order."""
    id_order = project.network.id_order
    hidden_nodes = np.sort(
        id_order[sample_stratified(project.labels.select_nodes(id_order), fraction, project.random.seed)]
    )
    return replace(project, hidden_nodes=hidden_nodes, is_revealed=False)


def set_plan_inclusion(project: Project, node: int, is_included: bool) -> Project:
    """Force `node` into the retention plan, or out of it if not `is_included`."""
    if is_included and (project.labels.has_churned[node] or node in project.seed_nodes):
        raise InputError(f"{project.network.names[node]} has already churned.")
    if is_included and node in project.non_customers:
        raise InputError(f"{project.network.names[node]} is not in the customer table.")
    added, dropped = (nodes[nodes != node] for nodes in (project.added_to_plan, project.dropped_from_plan))
    if is_included:
        return replace(project, added_to_plan=_toggle_node(added, node), dropped_from_plan=dropped)
    return replace(project, added_to_plan=added, dropped_from_plan=_toggle_node(dropped, node))


def clear_plan_edits(project: Project) -> Project:
    return replace(project, added_to_plan=project.added_to_plan[:0], dropped_from_plan=project.dropped_from_plan[:0])


def move_node(project: Project, node: int, position: tuple[float, float]) -> Project:
    return replace(project, layout=project.required_layout.move_nodes(node, position))


def move_nodes(project: Project, nodes: IndexArray, dragged_node: int, position: tuple[float, float]) -> Project:
    """Translate `nodes` by the offset that takes `dragged_node` to `position`."""
    xy = project.required_layout.xy
    return replace(project, layout=project.required_layout.move_nodes(nodes, xy[nodes] + (position - xy[dragged_node])))


def set_comparison(project: Project, comparison: Comparison, compared_network: Network) -> Project:
    """Store `comparison`, which was computed on `compared_network`.

    If the nodes have changed since then, its per-node labels are dropped.
    """
    if compared_network.ids is not project.network.ids:
        comparison = replace(comparison, visible_labels=None)
    return replace(project, comparison=comparison)
