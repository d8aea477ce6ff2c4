"""The network, labels and call activity as they were observed before a cut-off."""

from dataclasses import dataclass, replace

import numpy as np

from desktop_app.model.calls.records import build_call_edges, summarise_activity
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.forecast.timeline import Timeline
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.labels import UNKNOWN, Labels
from desktop_app.model.lifecycle.inactivity import build_inactivity_labels


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The data observed before a cut-off, whose node i is the timeline's `nodes[i]`.

    `active_nodes` has the snapshot indices of the customers who had not churned.
    """

    observed: ObservedData
    nodes: IndexArray
    active_nodes: IndexArray

    def find_node_indices(self, nodes: IndexArray) -> IndexArray:
        """Return the snapshot index of each of the timeline's `nodes`, which must all be present."""
        order = np.argsort(self.nodes)
        return order[np.searchsorted(self.nodes, nodes, sorter=order)]


def build_snapshot(timeline: Timeline, cutoff_time: float) -> Snapshot:
    """Return the data observed before `cutoff_time`; with call records, only nodes seen by then."""
    current = timeline.current
    labels = current.labels.churn_labels
    codes = np.where(labels.has_churned & (timeline.churn_times_or_nan >= cutoff_time), 0, labels.codes)
    if cutoff_time < timeline.time_range[1]:
        # An undated churner may have churned after the cut-off.
        codes[labels.has_churned & np.isnan(timeline.churn_times_or_nan)] = UNKNOWN
    if timeline.lifecycle.lag is not None:
        codes[~np.isnan(timeline.find_churn_times(cutoff_time))] = 1
    codes[(codes == 1) & timeline.lines.is_ignored] = UNKNOWN
    observed = replace(current, labels=Labels.from_churn_flags(codes))
    nodes: IndexArray = np.arange(current.network.size)
    if timeline.calls is not None:
        start_time = timeline.call_options.time_window[0]
        ids = current.network.ids
        activity = summarise_activity(timeline.calls, len(nodes), start_time, cutoff_time, timeline.horizon)
        edges = build_call_edges(timeline.calls, timeline.call_options, cutoff_time)
        network = Network(ids, edges, weight_mapping=current.network.weight_mapping)
        observed = replace(observed, network=network, activity=activity.features)
        if timeline.uses_inactivity:
            threshold_time = cutoff_time - timeline.lifecycle.inactivity_threshold
            labels = build_inactivity_labels(activity.last_outgoing_time, threshold_time)
            observed = replace(observed, labels=labels.hide_nodes(timeline.non_customers))
        # Use id order, because the file's order depends on later rows.
        nodes = current.network.select_in_id_order(activity.has_calls | timeline.find_states(cutoff_time).is_at_risk)
        observed = observed.select_nodes(nodes)
    return Snapshot(observed, nodes, np.flatnonzero(observed.labels.codes == 0))
