"""The epidemic threshold (tipping point): the β above which a small risk grows instead of decaying."""

import math

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray, memoise_weakly
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.progress import track_progress
from desktop_app.model.graph.network import Network
from desktop_app.model.spread.rules import SpreadOptions

_MAX_DENSE_NODES = 150
_SAFETY_FACTOR = 0.8


@memoise_weakly
def compute_epidemic_threshold(network: Network) -> float:
    """Return 1 / λ_max(W) for the weight matrix W, or inf if W has no cycle."""
    spectral_radius = _compute_spectral_radius(network) if network.adjacency.incoming.any() else 0.0
    return 1 / spectral_radius if spectral_radius > 1e-9 else math.inf


def choose_subcritical_beta(threshold: float) -> float:
    """Return the default β, or 80 % of the epidemic `threshold` (to two digits) if that is lower."""
    return min(SpreadOptions.beta, float(f"{_SAFETY_FACTOR * threshold:.2g}"))


def _compute_spectral_radius(network: Network) -> float:
    """Return λ_max(W): by a dense solver if small, Lanczos if symmetric, otherwise power iteration."""
    adjacency = network.adjacency
    node_count = network.size
    if node_count <= _MAX_DENSE_NODES:
        dense = np.zeros((node_count, node_count))
        receivers = np.repeat(np.arange(node_count), adjacency.degree)
        dense[receivers, adjacency.neighbours] = adjacency.incoming
        return float(np.abs(np.linalg.eigvals(dense)).max())
    if adjacency.incoming is adjacency.outgoing:
        from scipy.sparse.linalg import eigsh

        matrix = adjacency.to_matrix(adjacency.incoming)
        eigenvalues, _ = eigsh(matrix, 1, which="LA", v0=np.ones(node_count), tol=1e-3, ncv=8)
        return float(eigenvalues[0])
    return _run_power_iteration(network)


def _run_power_iteration(network: Network) -> float:
    """Estimate λ_max of an asymmetric W, on which Arnoldi iteration often fails to converge.

    Only cycles contribute, so sources and sinks are pruned first.
    """
    adjacency = network.adjacency
    in_core = np.ones(network.size, bool)
    directions = adjacency.incoming, adjacency.outgoing
    for incoming, outgoing in (directions, directions[::-1]):
        _prune_sources(adjacency.indptr, adjacency.neighbours, incoming, outgoing, in_core)
    matrix = adjacency.to_matrix(adjacency.incoming)
    vector = in_core / max(in_core.sum(), 1) ** 0.5
    eigenvalue = 0.0
    for _ in track_progress(range(300), "Finding the epidemic threshold"):
        product = in_core * (matrix @ vector)
        previous = eigenvalue
        eigenvalue = float(np.linalg.norm(product))
        if abs(eigenvalue - previous) <= 1e-5 * eigenvalue:
            break
        # Adding part of the previous vector (a shift) prevents oscillation on a pure cycle.
        vector = product / eigenvalue + 0.5 * vector
        vector /= np.linalg.norm(vector)
    return eigenvalue


@kernel
def _prune_sources(
    indptr: IndexArray, neighbours: IndexArray, incoming: FloatArray, outgoing: FloatArray, in_core: BoolArray
) -> None:
    """Repeatedly clear `in_core` for the nodes with no incoming arc from the core.

    SciPy's strongly connected components would also work, but hold the GIL and so block the GUI.
    """
    in_degree = np.zeros(len(in_core), np.int32)
    stack = np.empty(len(in_core), np.int32)
    stack_size = 0
    for node in range(len(in_core)):
        for entry in range(indptr[node], indptr[node + 1]):
            if incoming[entry] > 0 and in_core[neighbours[entry]]:
                in_degree[node] += 1
        if in_core[node] and in_degree[node] == 0:
            stack[stack_size] = node
            stack_size = stack_size + 1
    while stack_size:
        node = stack[stack_size - 1]
        stack_size = stack_size - 1
        in_core[node] = False
        for entry in range(indptr[node], indptr[node + 1]):
            neighbour = neighbours[entry]
            if outgoing[entry] > 0:
                in_degree[neighbour] -= 1
            if outgoing[entry] > 0 and in_core[neighbour] and in_degree[neighbour] == 0:
                stack[stack_size] = neighbour
                stack_size = stack_size + 1
