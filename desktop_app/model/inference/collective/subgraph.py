"""The subgraph of unlabelled nodes that collective inference updates, and its per-round state."""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.kernel import kernel
from desktop_app.model.graph.connectivity import find_components
from desktop_app.model.graph.csr import CsrGraph
from desktop_app.model.inference.observed_data import ObservedData

STOP_THRESHOLD = 1e-8
CONVERGENCE_THRESHOLD = 1e-4
MAX_ROUNDS = 99


@dataclass(frozen=True, eq=False)
class InferenceRound:
    """The state after one round of inference.

    `estimate` has shape (len(nodes), classes), with a zero row for a node that no label has
    reached. `change` is the method's convergence measure, NaN in round 0. On a small network,
    belief propagation also records `incoming_messages`, one row per CSR entry. `unreached_shares`
    is set by a method that estimates the class shares of the nodes that no label reaches.
    """

    nodes: IndexArray
    estimate: FloatArray
    change: float
    has_converged: bool
    note: str = ""
    incoming_messages: FloatArray | None = None
    unreached_shares: FloatArray | None = None

    def to_probabilities(self, observed: ObservedData) -> FloatArray:
        """Return class probabilities for all nodes, shape (nodes, classes).

        Labelled nodes keep their labels, and nodes without an estimate get `unreached_shares` or the class prior.
        """
        probabilities = observed.one_hot.copy()
        probabilities[self.nodes] = self.estimate
        priors = observed.labels.class_priors if self.unreached_shares is None else self.unreached_shares
        probabilities[probabilities @ np.ones(observed.class_count) == 0] = priors
        return probabilities


def find_unlabelled_nodes(observed: ObservedData) -> IndexArray:
    """Return the unlabelled nodes whose connected component contains a labelled node."""
    component_ids = find_components(observed.network)
    is_labelled = observed.labels.is_known
    component_has_label = np.zeros(len(is_labelled), bool)
    component_has_label[component_ids[is_labelled]] = True
    return np.flatnonzero(component_has_label[component_ids] & ~is_labelled)


@dataclass(frozen=True, eq=False)
class InferenceSubgraph(CsrGraph):
    """The CSR subgraph induced by the `nodes` to be inferred, reindexed from 0.

    `fixed_votes`, shape (len(nodes), classes), is the weight of each node's labelled neighbours by
    class, which no round changes. `prior` is the class prior.
    """

    weights: FloatArray
    nodes: IndexArray
    fixed_votes: FloatArray
    prior: FloatArray
    random_seed: int

    @classmethod
    def from_observed(
        cls, observed: ObservedData, normalise_by_sender: bool, nodes: IndexArray | None = None
    ) -> InferenceSubgraph:
        """Build the subgraph of `nodes`, by default the unlabelled nodes that a label can reach.

        With `normalise_by_sender`, each weight is divided by the weighted degree of the voting neighbour.
        """
        adjacency = observed.network.adjacency
        weights = observed.weights
        nodes = find_unlabelled_nodes(observed) if nodes is None else nodes
        if normalise_by_sender:
            weighted_degrees = observed.sum_over_neighbours(np.ones(observed.network.size))
            weights = divide_or_default(weights, weighted_degrees[adjacency.neighbours])
        # Tags: subgraph index for a node to infer, −2 − class for a labelled node, otherwise −1.
        node_tags = np.full(observed.network.size, -1, np.int32)
        node_tags[nodes] = np.arange(len(nodes))
        node_tags = np.where(observed.labels.is_known, -2 - observed.labels.codes.astype(np.int32), node_tags)
        capacity = int(adjacency.degree[nodes].sum()) + 1
        indptr = np.zeros(len(nodes) + 1, np.uint32)
        neighbours = np.empty(capacity, np.uint32)
        subgraph_weights = np.empty(capacity)
        fixed_votes = np.zeros((len(nodes), observed.class_count))
        _fill_subgraph(
            *adjacency.unsigned_indices, weights, nodes, node_tags, indptr, neighbours, subgraph_weights, fixed_votes
        )
        if observed.labels.fixed_probabilities is not None:
            fixed_votes = adjacency.to_matrix(weights)[nodes] @ observed.one_hot
        neighbours, subgraph_weights = neighbours[: indptr[-1]], subgraph_weights[: indptr[-1]]
        prior = observed.labels.class_priors
        return cls(
            indptr.view(np.int32),
            neighbours.view(np.int32),
            subgraph_weights,
            nodes,
            fixed_votes,
            prior,
            observed.random_seed,
        )

    @property
    def kernel_arrays(self) -> tuple[IndexArray, IndexArray, FloatArray, FloatArray]:
        return *self.unsigned_indices, self.weights, self.fixed_votes


@kernel
def _fill_subgraph(
    all_indptr: IndexArray,
    all_neighbours: IndexArray,
    all_weights: FloatArray,
    nodes: IndexArray,
    node_tags: IndexArray,
    indptr: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    fixed_votes: FloatArray,
) -> None:
    """Write the CSR rows of `nodes` to `indptr`, `neighbours` and `weights`; sum `fixed_votes`.

    `node_tags` is a node's subgraph index, or −2 − its class if it is labelled, or else −1. The
    output needs one spare entry.
    """
    entry_count = 0
    for row, node in enumerate(nodes):
        for entry in range(all_indptr[node], all_indptr[node + 1]):
            tag = node_tags[all_neighbours[entry]]
            weight = all_weights[entry]
            # Write unconditionally, because a branch here would be unpredictable.
            neighbours[entry_count] = max(tag, 0)
            weights[entry_count] = weight
            entry_count += 1 if tag >= 0 else 0
            fixed_votes[row, max(-2 - tag, 0)] += weight if tag < -1 else 0.0
        indptr[row + 1] = entry_count
