"""A short summary of an opened project, with which the user can check the import."""

from typing import Any

import numpy as np

from desktop_app.files.import_report import ImportReport
from desktop_app.model.calls.records import get_call_counts
from desktop_app.model.core.text import format_count
from desktop_app.project.state import Project


def summarise_calls(project: Project) -> dict[str, Any]:
    """Return the call and message counts, and the first and last time, within the time window.

    The keys are those of the `info` command. The result is empty without call records.
    """
    if project.calls is None:
        return {}
    statistics = project.calls.statistics
    record_count, message_count = len(project.calls.records), statistics.message_count
    first_time, last_time = statistics.first_time, statistics.last_time
    since, until = project.call_options.time_window
    if since > first_time or until <= last_time or project.calls.is_summed:
        record_count, message_count, first_time, last_time = 0, 0, np.inf, -np.inf
        for chunk in project.calls.iter_chunks():
            records = chunk[(chunk["time"] >= since) & (chunk["time"] < until)]
            call_counts = get_call_counts(records)
            record_count += int(call_counts.sum())
            message_count += int(call_counts[np.isnan(records["duration"])].sum())
            first_time, last_time = (records["time"].min(initial=first_time), records["time"].max(initial=last_time))
    counts = {"calls": record_count - message_count, "messages": message_count}
    return counts | (
        {"first_call": _format_iso_timestamp(first_time), "last_call": _format_iso_timestamp(last_time)}
        if record_count
        else {}
    )


def _format_iso_timestamp(timestamp: float) -> str:
    return f"{np.datetime64(int(timestamp), 's')}Z"


def describe_churn_source(project: Project, report: ImportReport | None) -> str | None:
    """Describe what defines churn: inactivity, a column or the labels. None if nothing does."""
    if project.calls is not None and not project.has_explicit_labels:
        return f"{project.inactivity_days:g} days of silence"
    columns = report.column_roles if report else {}
    column = columns.get("label") or columns.get("left_on")
    if project.labels.churn_class is None or not project.labels.is_known.any():
        return None
    return f"column “{column}”" if column else "the labels"


def describe_node_counts(project: Project) -> str:
    node_count = project.network.size
    if non_customer_count := len(project.non_customers):
        customer_text = format_count(node_count - non_customer_count, "customer")
        return f"{customer_text} and {format_count(non_customer_count, 'off-net number')}"
    return format_count(node_count, "member")


def describe_project(project: Project, report: ImportReport | None) -> str:
    """Return up to three sentences, on the nodes, the call records and the churners."""
    sentences = [f"{describe_node_counts(project)}."]
    if (call_summary := summarise_calls(project)).get("first_call"):
        kinds = [(call_summary["calls"], "call"), (call_summary["messages"], "message")]
        records = " and ".join(format_count(*kind) for kind in kinds if kind[0])
        sentences.append(f"{records} from {call_summary['first_call'][:10]} to {call_summary['last_call'][:10]}.")
    if source := describe_churn_source(project, report):
        sentences.append(f"{project.labels.has_churned.sum():,} churned, by {source}.")
    return " ".join(sentences)
