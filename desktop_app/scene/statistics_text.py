"""The on-screen names, values and definitions of a network's statistics."""

from dataclasses import dataclass

from desktop_app.model.graph.statistics import NetworkStatistics

_PENDING_TEXT = "…"
_DEFINITIONS = {
    "Density": "The fraction of all pairs of members that are tied.",
    "Clustering coefficient": "Transitivity: the chance that two neighbours of a member are tied to each other.",
    "Degree assortativity": "From −1 to 1. Positive where hubs are tied to hubs, negative where they are to leaves.",
    "Components": "Parts with no tie between them. An isolated member counts as one.",
    "Mean distance": "Ties on the shortest path between two members of the largest component. "
    "Sampled in a large network.",
    "Modularity": "How much more strength lies inside communities than chance would put there. "
    "The rewired network has the same degrees and random ties: its figure is what no communities looks like.",
}
# A larger excess over the rewired network that is not significant is due to a spatial structure.
_MIN_SPATIAL_EXCESS = 0.15


@dataclass(frozen=True)
class StatisticText:
    """One statistic's name, formatted value and plain definition."""

    name: str
    value: str
    definition: str


def format_statistics(statistics: NetworkStatistics | None) -> list[StatisticText]:
    """Return a row for each statistic. If `statistics` is None, the values are placeholders."""
    values = [_PENDING_TEXT] * len(_DEFINITIONS)
    if statistics is not None:
        values = [
            f"{statistics.density:.3g}",
            f"{statistics.transitivity:.3g}",
            _format_decimal(statistics.assortativity),
            f"{statistics.components:,}",
            _format_decimal(statistics.mean_distance),
            f"{_format_decimal(statistics.modularity)}, against {_format_decimal(statistics.null_modularity)} rewired",
        ]
    return [StatisticText(name, value, text) for (name, text), value in zip(_DEFINITIONS.items(), values, strict=True)]


def _format_decimal(value: float | None) -> str:
    return "undefined" if value is None else f"{value:z.2f}".replace("-", "−")


def describe_communities(statistics: NetworkStatistics) -> str:
    """Return a sentence on whether the communities are significant."""
    if statistics.has_communities:
        return "The communities are significant."
    if statistics.modularity - statistics.null_modularity > _MIN_SPATIAL_EXCESS and statistics.density < 0.1:
        return "No significant communities: any region of a lattice or tree scores this well."
    return "No significant communities."
