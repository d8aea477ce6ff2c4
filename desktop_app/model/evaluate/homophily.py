"""Homophily measures: dyadicity and heterophilicity (Park & Barabási 2007)."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import divide_or_default
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels


@dataclass(frozen=True)
class Homophily:
    """Edge counts within (`dyadicity`) and out of (`heterophilicity`) a class, relative to random.

    `connectance` is the edge density among labelled nodes. A ratio is NaN where it is undefined.
    """

    class_name: str
    connectance: float
    dyadicity: float
    heterophilicity: float

    def __str__(self) -> str:
        if np.isnan(self.dyadicity + self.heterophilicity):
            return "Too few known members are tied to measure homophily."
        return (
            f"Ties within “{self.class_name}” are {self.dyadicity:.2f}× chance (dyadicity); ties to "
            f"others are {self.heterophilicity:.2f}× chance (heterophilicity). "
            f"Connectance {self.connectance:.3g}."
        )


def find_positive_class(labels: Labels) -> int:
    """Return the code of the churn class if there is one, or else of the rarest non-empty class."""
    counts = labels.class_counts
    return int(np.where(counts, counts, np.inf).argmin()) if labels.churn_class is None else labels.churn_class


def measure_homophily(network: Network, labels: Labels) -> Homophily:
    """Measure the homophily of the positive class in the subgraph of labelled nodes."""
    code = find_positive_class(labels)
    is_labelled = labels.is_known
    edges = network.edges
    is_labelled_edge = is_labelled[edges.sources] & is_labelled[edges.targets]
    endpoints_in_class = np.count_nonzero(labels.codes[np.stack([edges.sources, edges.targets])] == code, axis=0)
    _, cross_count, within_count = np.bincount(endpoints_in_class[is_labelled_edge], minlength=3)
    node_count = int(is_labelled.sum())
    class_size = int(labels.class_counts[code])
    connectance = float(divide_or_default(2 * is_labelled_edge.sum(), node_count * (node_count - 1.0)))
    return Homophily(
        labels.classes[code],
        connectance,
        float(divide_or_default(within_count, connectance * class_size * (class_size - 1) / 2, np.nan)),
        float(divide_or_default(cross_count, connectance * class_size * (node_count - class_size), np.nan)),
    )
