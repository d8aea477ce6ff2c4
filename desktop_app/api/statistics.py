"""The API function of the `stats` command."""

from typing import Unpack

from desktop_app.api.keywords import DataSource, collect_options, emit_warnings
from desktop_app.api.loading import LoadOptions
from desktop_app.loading.open_project import open_project
from desktop_app.questions.statistics import StatisticValues, answer_statistics


def stats(network: DataSource, **loading: Unpack[LoadOptions]) -> StatisticValues:
    """The network's structure, as a dict. Direction is ignored, and only modularity uses strengths.

    With a customer table, off-net numbers are left out.

    Args:
        network: Ties, call records or a project.
        loading: Any option of `load`.

    Returns:
        density: The fraction of pairs of members that are tied.
        transitivity: The global clustering coefficient.
        assortativity: The correlation of tied members' degrees, or None if they are all equal.
        components: The number of connected components, isolated members included.
        mean_distance: The mean shortest path in the largest component, or None without ties.
            It is estimated from a sample of members in a large network.
        modularity: That of the Louvain communities.
        null_modularity: That of a rewired network with the same degrees.
        has_communities: Whether modularity clearly exceeds it, in a network that is not lattice-like.

    >>> statistics = api.stats(api.sample("karate"))
    >>> round(statistics["transitivity"], 3), statistics["components"]
    (0.256, 1)
    """
    opened = open_project(**collect_options("stats", locals()))
    emit_warnings(opened.warnings)
    return answer_statistics(opened.project)
