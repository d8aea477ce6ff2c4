"""The per-node feature table for tabular models. A node's own label never leaks into its row."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import Array, FloatArray, IndexArray, divide_or_default, memoise_weakly
from desktop_app.model.core.progress import track_progress
from desktop_app.model.inference.collective import belief, poisson, relational, synchronous
from desktop_app.model.inference.collective.subgraph import InferenceRound, InferenceSubgraph
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.inference.tabular.column_encoding import fit_column_encoder
from desktop_app.model.inference.tabular.estimators import fit_estimator
from desktop_app.model.inference.tabular.neighbour_means import build_neighbour_means, build_own_features
from desktop_app.model.inference.tabular.sgc import compute_sgc_scores, smooth_columns
from desktop_app.model.inference.tabular.structure import compute_pagerank, compute_structural_features
from desktop_app.model.labels import Labels

_TOLERANCE = 2e-3
_MAX_ROUNDS = 40
# With more labels, Poisson learning adds nothing to relaxation, and LINK costs more than the rest.
_POISSON_MAX_LABEL_RATE = 0.2
_LINK_MAX_LABELS = 20_000


class FeatureKind(Enum):
    """The source of a feature: node columns, call activity, graph structure or other nodes' labels."""

    COLUMN = "column"
    COMPONENT = "component"
    NEIGHBOUR_COLUMN = "neighbour column"
    ACTIVITY = "activity"
    STRUCTURAL = "structural"
    RELATIONAL = "relational"


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A `table` with one row per node, and the kind of each of its columns.

    `score_columns` maps each relational method to the columns that hold its class probabilities.
    """

    table: pl.DataFrame
    kinds: dict[str, FeatureKind]
    score_columns: dict[str, list[str]]

    def get_column_names(self, *kinds: FeatureKind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def select_rows(self, rows: IndexArray) -> FeatureTable:
        return FeatureTable(self.table[rows] if self.kinds else self.table, self.kinds, self.score_columns)


def build_local_features(observed: ObservedData) -> FeatureTable:
    """Return the features that need no network: call activity, a wide table's components, and node columns."""
    tables = {FeatureKind.ACTIVITY: observed.activity}
    if observed.columns.width and (encoder := fit_column_encoder(observed.reference_columns)).is_wide:
        tables[FeatureKind.COMPONENT] = build_own_features(observed.columns, encoder)
    columns = pl.DataFrame([column.alias(f"member_{column.name}") for column in observed.columns.get_columns()])
    return _concatenate_tables(tables | {FeatureKind.COLUMN: columns})


def build_degree_feature(observed: ObservedData) -> FeatureTable:
    return _concatenate_tables({FeatureKind.STRUCTURAL: pl.DataFrame({"degree": observed.network.adjacency.degree})})


@memoise_weakly
def compute_all_features(observed: ObservedData) -> FeatureTable:
    """Return the structural, relational, neighbour-column and local features of every node."""
    local = build_local_features(observed)
    blocks = _count_neighbour_classes(observed) | _compute_out_of_fold_scores(observed)
    names = {block: [f"{block}_{name}" for name in observed.labels.classes] for block in blocks}
    score_columns = {method: names[block] for block, method in _METHOD_BY_PREFIX.items() if block in blocks}

    def build_class_table(*prefixes: str) -> pl.DataFrame:
        return pl.DataFrame({name: blocks[block][:, k] for block in prefixes for k, name in enumerate(names[block])})

    tables = {
        FeatureKind.STRUCTURAL: compute_structural_features(observed.network),
        FeatureKind.RELATIONAL: build_class_table(*(block for block in blocks if block != "sgc")),
    }
    if observed.columns.width:
        matrix = observed.network.adjacency.to_matrix(observed.weights)
        means = build_neighbour_means(matrix, observed.columns, fit_column_encoder(observed.reference_columns))
        tables[FeatureKind.NEIGHBOUR_COLUMN] = build_class_table("sgc").hstack(means)
    network_features = _concatenate_tables(tables)
    return FeatureTable(network_features.table.hstack(local.table), network_features.kinds | local.kinds, score_columns)


def _concatenate_tables(tables_by_kind: dict[FeatureKind, pl.DataFrame]) -> FeatureTable:
    table = pl.DataFrame([column for kind_table in tables_by_kind.values() for column in kind_table])
    return FeatureTable(table, {name: kind for kind in tables_by_kind for name in tables_by_kind[kind].columns}, {})


def _count_neighbour_classes(observed: ObservedData) -> dict[str, FloatArray]:
    """Return the class counts and proportions at the ends of walks of one edge and of two edges.

    Two-edge walks that return to their start are excluded.
    """
    one_hop = observed.neighbour_class_weights
    adjacency = observed.network.adjacency
    return_weights = adjacency.to_matrix(observed.weights**2) @ np.ones(observed.network.size)
    two_hop = np.round(observed.sum_over_neighbours(one_hop) - return_weights[:, None] * observed.one_hot, 9) + 0.0
    return {"count": one_hop, "share": _normalise_rows(one_hop), "count2": two_hop, "share2": _normalise_rows(two_hop)}


def _normalise_rows(counts: FloatArray) -> FloatArray:
    """Scale each row of `counts` to sum to 1; a zero row becomes NaN."""
    return divide_or_default(counts, (counts @ np.ones(counts.shape[1]))[:, None], np.nan)


def _run_to_tolerance(rounds: Iterator[InferenceRound], observed: ObservedData) -> FloatArray:
    """Return the probabilities at the first round whose change is under _TOLERANCE, or _MAX_ROUNDS."""
    for round_index, state in enumerate(track_progress(rounds)):
        if state.change < _TOLERANCE or round_index == _MAX_ROUNDS:
            break
    return state.to_probabilities(observed)


def compute_link_scores(observed: ObservedData) -> FloatArray:
    """Return class probabilities by LINK (Zheleva & Getoor 2009): logistic regression on adjacency rows.

    A row is NaN if the node shares no neighbour with a labelled node, or under two classes are known.
    """
    from sklearn.linear_model import LogisticRegression

    labelled_nodes = np.flatnonzero(observed.labels.is_known)
    matrix = observed.network.adjacency.to_matrix(observed.weights)
    matrix = matrix[:, np.unique(matrix[labelled_nodes].indices)]
    probabilities = np.full((observed.network.size, observed.class_count), np.nan)
    scorable_nodes = np.flatnonzero(np.diff(matrix.indptr))
    if len(scorable_nodes) and np.count_nonzero(observed.labels.class_counts) > 1:
        model = LogisticRegression(max_iter=25, tol=1e-3)
        fit_estimator(model, matrix[labelled_nodes], observed.labels.codes[labelled_nodes])
        probabilities[scorable_nodes] = 0
        probabilities[np.ix_(scorable_nodes, model.classes_)] = model.predict_proba(matrix[scorable_nodes])
    return probabilities


def _compute_propagated_scores(observed: ObservedData, with_poisson: bool, with_link: bool) -> dict[str, FloatArray]:
    """Return the multi-hop scores by feature prefix, each of shape (nodes, classes).

    A label can propagate back to its own node, so these are valid only for unlabelled nodes. A node
    that no label reaches gets NaN, not the class prior: a fold's prior is lowest for the classes that
    the fold hides, which validation would mistake for evidence.
    """
    subgraph = InferenceSubgraph.from_observed(observed, normalise_by_sender=False)
    relaxation_rounds = synchronous.run_relaxation(subgraph, relational.fit_wvrn(observed))
    belief_rounds = belief.run_belief_propagation(observed, belief.estimate_psi(observed))
    personalised_ranks = compute_pagerank(observed.network, observed.one_hot, _TOLERANCE)
    scores = {
        "pagerank": personalised_ranks * observed.network.size,
        "walk": _normalise_rows(personalised_ranks * observed.labels.class_counts),
        "relaxation": _run_to_tolerance(relaxation_rounds, observed),
        "belief": _run_to_tolerance(belief_rounds, observed),
    }
    if with_poisson:
        *_, final_round = track_progress(poisson.run_poisson_learning(observed))
        scores["poisson"] = final_round.to_probabilities(observed)
    is_unreachable = np.ones(observed.network.size, bool)
    is_unreachable[subgraph.nodes] = False
    for name in scores.keys() & {"relaxation", "belief", "poisson"}:
        scores[name][is_unreachable] = np.nan
    if with_link:
        scores["link"] = compute_link_scores(observed)
    return scores


_METHOD_BY_PREFIX = {
    "share": "wvrn+none",
    "relaxation": "wvrn+relaxation",
    "belief": "belief",
    "walk": "restarted PageRank",
    "poisson": "poisson",
    "link": "shared friends",
    "sgc": "sgc",
}


def get_class_feature_prefixes(labels: Labels) -> list[str]:
    """Return the prefixes of the features that have one column per class, for these `labels`."""
    label_count = int(labels.is_known.sum())
    prefixes = ["count", "share", "count2", "share2", "pagerank", "walk", "relaxation", "belief"]
    optional_prefixes = {
        "poisson": label_count < _POISSON_MAX_LABEL_RATE * len(labels.codes),
        "link": label_count <= _LINK_MAX_LABELS,
    }
    return prefixes + [name for name, is_enabled in optional_prefixes.items() if is_enabled]


def _compute_out_of_fold_scores(observed: ObservedData) -> dict[str, FloatArray]:
    """Return the propagated scores, computing each labelled node's with its fold's labels hidden."""
    blocks: dict[str, Array] = {}
    with_poisson, with_link = (name in get_class_feature_prefixes(observed.labels) for name in ("poisson", "link"))
    smoothed_columns = smooth_columns(observed) if observed.columns.width else None
    splits = [(np.flatnonzero(~observed.labels.is_known), observed), *observed.iter_folds()]
    for nodes, fold_data in track_progress([split for split in splits if len(split[0])], "Computing features"):
        fold_scores = _compute_propagated_scores(fold_data, with_poisson, with_link)
        if smoothed_columns is not None:
            fold_scores["sgc"] = compute_sgc_scores(smoothed_columns, fold_data.labels)
        for name, scores in fold_scores.items():
            blocks.setdefault(name, np.empty_like(scores))[nodes] = scores[nodes]
    return blocks
