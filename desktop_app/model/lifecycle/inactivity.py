"""Churn labels for call records that have none: a long silence is churn."""

import numpy as np

from desktop_app.model.calls.records import CallOptions, CallRecords, summarise_activity
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.labels import UNKNOWN, Labels


def build_inactivity_labels(last_call_times: FloatArray, threshold_time: float) -> Labels:
    """Label as churned the nodes whose last outgoing call precedes `threshold_time`; unknown if none."""
    return Labels.from_churn_flags(np.where(np.isfinite(last_call_times), last_call_times < threshold_time, UNKNOWN))


def derive_inactivity_labels(
    calls: CallRecords, options: CallOptions, node_count: int, threshold_days: float
) -> Labels:
    """Label as churned the nodes with no outgoing call in the last `threshold_days` of the records.

    A node that never made a call is unknown.
    """
    start, end = calls.get_time_range(options)
    threshold = threshold_days * SECONDS_PER_DAY
    activity = summarise_activity(calls, node_count, start, end, threshold)
    return build_inactivity_labels(activity.last_outgoing_time, end - threshold)
