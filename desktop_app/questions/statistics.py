"""The `stats` command: summary statistics of the network's structure."""

from dataclasses import asdict

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.summary import get_network_statistics
from desktop_app.project.state import Project

type StatisticValues = dict[str, float | int | bool | None]


def answer_statistics(project: Project) -> StatisticValues:
    """Return the fields of `NetworkStatistics` as JSON-compatible values; an undefined one is None."""
    return asdict(get_network_statistics(Analysis(project)))
