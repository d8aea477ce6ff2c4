"""Layout fidelity and CPU time beside Graphviz's sfdp.

    python -m tests.benchmarks.layout_quality [--cache DIRECTORY]

Public networks are read from `../shared/data` or `$CHURNSCOPE_DATA`, and skipped without it.
"""

import argparse
import hashlib
import json
import resource
import subprocess
import time
import warnings
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.sparse import csgraph
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from desktop_app import api
from desktop_app.model.graph.connectivity import find_largest_component
from desktop_app.model.layout.methods import choose_layout_method, compute_layout
from tests.benchmarks.timing import format_duration, print_header, print_row
from tests.support.networks import to_network
from tests.support.public_data import DATA_DIRECTORY

SAMPLE_SIZE = 200
PUBLIC_NETWORKS = {
    "power-grid": "power-grid.gexf.gz",
    "lastfm-asia": "edges.csv",
    "london-tube": "tube.net",
    "cora": "ties.csv",
    "thrones": "ties.csv",
}
# Networks whose communities shape the layout are not held to sfdp's correlation.
ABSOLUTE_TARGETS = {"lastfm-asia": (0.40, 0.20), "cora": None, "thrones": None}
MAX_TIME_RATIOS = {"power-grid": 0.25}


def measure_fidelity(network, xy):
    """Return the distance correlation and neighbourhood preservation of `xy`, on the largest component.

    The first is Spearman's coefficient between hop and Euclidean distance. The second is the mean
    Jaccard index of a node's two-hop neighbourhood and equally many nearest nodes on the canvas.
    """
    nodes = np.sort(find_largest_component(network))
    sample = np.random.default_rng(0).permutation(len(nodes))[:SAMPLE_SIZE]
    hops = csgraph.shortest_path(network.adjacency.to_matrix()[nodes][:, nodes], unweighted=True, indices=sample)
    distances = np.linalg.norm(xy[nodes][sample, None] - xy[nodes], axis=2)
    overlaps = []
    for hop_row, distance_row in zip(hops, distances, strict=True):
        expected = set(np.flatnonzero((hop_row > 0) & (hop_row <= 2)))
        nearest = set(np.argsort(distance_row)[1 : len(expected) + 1])
        overlaps.append(len(expected & nearest) / len(expected | nearest))
    return float(spearmanr(hops.ravel(), distances.ravel())[0]), float(np.mean(overlaps))


def run_sfdp(network, cache_directory):
    """Return sfdp's positions and CPU seconds, with point-shaped nodes and no overlap removal."""
    edges = zip(network.edges.sources, network.edges.targets, strict=True)
    statements = [*map(str, range(network.size)), *(f"{source}--{target}" for source, target in edges)]
    source = "graph { node [shape=point];\n" + "\n".join(statements) + "}"
    cache_path = cache_directory and cache_directory / f"{hashlib.sha256(source.encode()).hexdigest()[:16]}.json"
    if cache_path and cache_path.exists():
        positions, seconds = json.loads(cache_path.read_text())
        return np.array(positions), seconds
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = ["sfdp", "-Tplain", "-Goverlap=true"]
    output = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
    positions = [[float(value) for value in line.split()[2:4]] for line in output.splitlines() if line[:5] == "node "]
    if cache_path:
        cache_directory.mkdir(parents=True, exist_ok=True)
        cache_path.write_text(json.dumps([positions, seconds]))
    return np.array(positions), seconds


def iter_networks():
    """Yield (title, network): generated graphs, then the public networks."""
    graphs = {
        "30 × 30 lattice": nx.grid_2d_graph(30, 30),
        "20 × 90 lattice": nx.grid_2d_graph(20, 90),
        "Ring of 500": nx.cycle_graph(500),
        "Ring of 120": nx.cycle_graph(120),
        "Geometric, 1,500": nx.random_geometric_graph(1_500, 0.05, seed=1),
        "Geometric, 4,000": nx.random_geometric_graph(4_000, 0.027, seed=7),
        "Ternary tree, 1,093": nx.balanced_tree(3, 6),
        "Binary tree, 2,047": nx.balanced_tree(2, 10),
        "Random tree, 600": nx.random_labeled_tree(600, seed=5),
        "Random graph, 1,000": nx.gnm_random_graph(1_000, 3_000, seed=3),
    }
    for title, graph in graphs.items():
        yield title, to_network(nx.convert_node_labels_to_integers(graph))
    for title, file_name in PUBLIC_NETWORKS.items():
        if (path := DATA_DIRECTORY / "networks" / title / file_name).exists():
            yield title, api.load(path).network


def run_benchmark(cache_directory):
    print_header("Graph", "`auto` chose", "Ours", "sfdp", "Our CPU time", "sfdp's", "Target")
    for title, network in iter_networks():
        compute_layout(network)  # Loads compiled code.
        start = time.process_time()
        xy = compute_layout(replace(network)).xy  # A copy has no memoised results.
        seconds = time.process_time() - start
        peer_xy, peer_seconds = run_sfdp(network, cache_directory)
        scores, peer_scores = measure_fidelity(network, xy), measure_fidelity(network, peer_xy)
        target = ABSOLUTE_TARGETS.get(title, (peer_scores[0] - 0.02, 0.9 * peer_scores[1]))
        verdict = ""
        if target:
            is_met = (
                all(np.greater_equal(scores, target)) and seconds <= MAX_TIME_RATIOS.get(title, np.inf) * peer_seconds
            )
            verdict = "≥ {:.2f} / {:.2f}".format(*target) + ("" if is_met else " MISSED")
        print_row(
            title,
            choose_layout_method(network, None),
            *("{:.2f} / {:.2f}".format(*pair) for pair in (scores, peer_scores)),
            *map(format_duration, (seconds, peer_seconds)),
            verdict,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="directory in which to keep sfdp's positions and times")
    warnings.simplefilter("ignore", api.ChurnscopeWarning)
    # sfdp has one thread, and idle BLAS threads spin, which would count as CPU time.
    with threadpool_limits(1):
        run_benchmark(parser.parse_args().cache)
