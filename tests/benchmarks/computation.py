"""The speed benchmarks that need no window."""

import statistics
import tempfile
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.inference import get_observed_data
from desktop_app.analysis.queries.spread import get_scenario
from desktop_app.model.core import kernel
from desktop_app.model.graph.communities import detect_communities
from desktop_app.model.inference.collective import sequential
from desktop_app.model.inference.collective.relational import fit_wvrn
from desktop_app.model.inference.collective.subgraph import InferenceSubgraph
from desktop_app.model.inference.methods import METHODS
from desktop_app.model.layout.positions import compute_layout
from desktop_app.model.retention import targeting
from desktop_app.model.spread.influence import rank_by_influence
from desktop_app.model.spread.propagation import compute_next_risk
from desktop_app.model.spread.rules import compute_final_risk
from desktop_app.project import edits
from tests.benchmarks.timing import (
    format_duration,
    generate_project,
    measure_median_seconds,
    measure_seconds,
    print_comparison,
    print_row,
    write_edges,
)
from tests.support.networks import build_operator_network
from tests.support.operator_simulation import OperatorSimulation


def use_one_core():
    """Return a context manager that limits kernels to one core, like scipy, scikit-network and igraph."""
    return patch.object(kernel, "CORE_COUNT", 1)


def measure_csr_product(network, rows=slice(None)):
    matrix = network.adjacency.to_matrix(network.adjacency.incoming)[rows]
    vector = np.random.default_rng(0).random(network.size)
    return measure_median_seconds(lambda: matrix @ vector, 101)


def run_propagation_benchmark():
    import networkx
    from ndlib.models import ModelConfig, epidemics

    project = generate_project(100_000)
    scenario, edges = get_scenario(Analysis(project)), project.network.edges
    with use_one_core():
        seconds = measure_median_seconds(lambda: compute_next_risk(scenario, scenario.initial_risk), 101)
    print_comparison(
        "One round, 100k", seconds, "scipy CSR product", measure_csr_product(project.network), max_ratio=1.5
    )
    model = epidemics.SIModel(networkx.Graph(zip(edges.sources.tolist(), edges.targets.tolist(), strict=True)))
    settings = ModelConfig.Configuration()
    settings.add_model_parameter("beta", 0.05)
    settings.add_model_parameter("fraction_infected", 0.05)
    model.set_initial_status(settings)
    print_comparison(
        "One round, 100k", seconds, "NDlib SI iteration", measure_median_seconds(model.iteration, 3), min_speedup=150
    )


def run_inference_benchmark():
    from scipy.sparse import csr_matrix
    from sknetwork.classification import DiffusionClassifier

    project = edits.hide_label_sample(generate_project(100_000), 0.5)
    observed_data, adjacency = get_observed_data(Analysis(project)), project.network.adjacency

    # Each run uses a new Network with only its matrix cached, which is the peer's input too.
    networks = [replace(observed_data.network) for _ in range(8)]
    assert all(network.adjacency is not adjacency for network in networks)

    def run_relaxation():
        uncached_data = replace(observed_data, network=networks.pop())
        *_, last_round = islice(METHODS["wvrn+relaxation"].fit(uncached_data)(uncached_data), 31)
        return last_round.to_probabilities(uncached_data)

    matrix = csr_matrix(adjacency.to_matrix(observed_data.weights))
    codes = observed_data.labels.codes.astype(int)
    peer_seconds = measure_median_seconds(lambda: DiffusionClassifier(n_iter=30).fit(matrix, labels=codes))
    subgraph = InferenceSubgraph.from_observed(observed_data, False)
    with use_one_core():
        relaxation_seconds = measure_median_seconds(run_relaxation, 5)
        gibbs_seconds = measure_median_seconds(
            lambda: list(sequential.run_gibbs_sampling(subgraph, fit_wvrn(observed_data))), 1
        )
    print_comparison(
        "`wvrn+relaxation`, 30 rounds, 100k",
        relaxation_seconds,
        "scikit-network diffusion",
        peer_seconds,
        min_speedup=3,
    )
    sweep_seconds = gibbs_seconds / (sequential.CHAIN_COUNT * sequential.BURN_IN_SWEEPS + sequential.SAMPLING_SWEEPS)
    print_comparison(
        "One `wvrn+gibbs` sweep, 100k",
        sweep_seconds,
        "scipy CSR product of the same rows",
        measure_csr_product(project.network, subgraph.nodes),
        max_ratio=2,
    )


def run_influence_benchmark():
    scenario, nodes = get_scenario(Analysis(generate_project(10_000))), np.arange(10_000)
    seconds = measure_median_seconds(lambda: rank_by_influence(scenario, 20, nodes >= 0, "noisy-or"))
    peer_seconds = measure_seconds(lambda: [compute_final_risk(scenario.add_seed_node(node)).sum() for node in nodes])
    print_comparison("Exact top-20 influence, 10k", seconds, "one run for each member", peer_seconds, min_speedup=200)


def run_influence_scaling_benchmark():
    for name, build_endpoints in {
        "star": lambda nodes: (nodes[1:], nodes[1:] * 0),
        "pairs": lambda nodes: (nodes[::2], nodes[1::2]),
    }.items():
        small_seconds, large_seconds = (
            measure_median_seconds(
                partial(
                    api.influence,
                    api.load(pl.DataFrame(build_endpoints(np.arange(node_count)), ["from", "to"], orient="col")),
                ),
                3,
            )
            for node_count in (20_000, 200_000)
        )
        print_comparison(f"Influence, {name} of 200,000", large_seconds, "of 20,000", small_seconds, max_ratio=15)


def run_targeting_benchmark():
    scenario, ones = get_scenario(Analysis(generate_project(100_000))), np.ones(100_000)
    seconds = measure_median_seconds(lambda: targeting.select_customers(scenario, ones, ones > 0, 100), 1)
    print_comparison(
        "Choosing 100 of 100k",
        seconds,
        "one run of the rule",
        measure_median_seconds(lambda: compute_final_risk(scenario), 21),
        max_ratio=500,
    )


def compute_purity(xy, community):
    """Return the mean share of a node's 10 nearest neighbours that are in its community."""
    from scipy.spatial import KDTree

    return (community[KDTree(xy).query(xy, 11)[1][:, 1:]] == community[:, None]).mean()


def run_layout_benchmark():
    import igraph

    network = generate_project(10_000).network
    community = network.find_column("community").to_numpy()
    graph = igraph.Graph(network.size, np.column_stack([network.edges.sources, network.edges.targets]))
    peer_layouts = []
    peer_seconds = measure_seconds(lambda: peer_layouts.append(np.array(graph.layout_drl().coords)))
    # Communities are cached for each Network, so each run gets a new one. Its adjacency is the peer's input too.
    networks = [replace(network) for _ in range(6)]
    assert all(copy.adjacency is not network.adjacency for copy in networks)
    with use_one_core():
        seconds = measure_median_seconds(lambda: compute_layout(networks.pop()), 5)
    title = f"Layout, 10k, one core (purity {compute_purity(compute_layout(network).xy, community):.3f}; ≥ 0.98)"
    print_comparison(
        title,
        seconds,
        f"igraph DrL (purity {compute_purity(peer_layouts[0], community):.3f})",
        peer_seconds,
        min_speedup=50,
    )


def run_community_benchmark():
    import igraph

    compute_layout(build_operator_network(5_000)[0])
    for name, network in (
        ("1M", replace(generate_project(1_000_000).network)),
        ("operator of 1M", build_operator_network(1_000_000)[0]),
    ):
        edges = network.edges
        graph = igraph.Graph(network.size, np.column_stack([edges.sources, edges.targets]))
        graph.es["weight"] = np.maximum(network.weights[0], 0.01)
        assert network.adjacency.degree.sum() == 2 * graph.ecount()
        peer_partitions = []
        peer_seconds = measure_seconds(lambda: peer_partitions.append(graph.community_leiden("modularity", "weight")))  # noqa: B023
        with use_one_core():
            seconds = measure_seconds(lambda: detect_communities(network))  # noqa: B023
        title = f"Groups, {name}, one core (modularity {detect_communities(network).modularity:.3f})"
        peer_name = f"igraph Leiden ({graph.modularity(peer_partitions[0].membership, 'weight'):.3f})"
        print_comparison(title, seconds, peer_name, peer_seconds, min_speedup=3)
    for node_count in (20_000, 200_000):
        network, subcommunity = build_operator_network(node_count)
        layout_seconds = measure_seconds(lambda: compute_layout(network))  # noqa: B023
        purity_text = f"purity {compute_purity(compute_layout(network).xy, subcommunity):.3f}"
        print_row(
            f"Groups and layout, operator of {node_count:,}",
            format_duration(layout_seconds),
            "",
            "",
            purity_text,
            "≥ 0.9",
        )


def run_import_benchmark():
    import igraph
    import networkx
    import pandas

    def read_edges(path):
        return pandas.read_csv(path, dtype={"source": str, "target": str})

    def propagate_with_networkx(path):
        graph = networkx.from_pandas_edgelist(read_edges(path), edge_attr="weight")
        risk = dict.fromkeys(graph, 0.05)
        for _ in range(6):
            previous_risk, risk = risk, {}
            for node, edges in graph.adjacency():
                survival = 0.95
                for neighbour, edge in edges.items():
                    survival *= 1 - 0.05 * edge["weight"] * previous_risk[neighbour]
                risk[node] = 1 - survival

    with tempfile.TemporaryDirectory() as directory:
        path = write_edges(generate_project(201_000), Path(directory, "ties.csv"))
        seconds = measure_median_seconds(lambda: api.load(path).network.adjacency)
        peer_seconds = measure_median_seconds(
            lambda: igraph.Graph.DataFrame(read_edges(path), False, use_vids=False), 3, False
        )
        print_comparison("Open a 1M-row CSV", seconds, "pandas + igraph", peer_seconds, min_speedup=4)
        seconds = measure_median_seconds(lambda: api.spread(path, beta=0.05))
        print_comparison(
            "File to risks, 1M ties",
            seconds,
            "pandas + a networkx loop",
            measure_seconds(lambda: propagate_with_networkx(path)),
            min_speedup=6,
        )


def run_call_import_benchmark():
    import duckdb

    def aggregate_with_duckdb(path):
        with duckdb.connect() as connection:
            connection.execute("set enable_progress_bar = false")
            connection.read_csv(str(path), dtype={"caller": "varchar", "callee": "varchar"}).create("calls")
            connection.execute(
                "create table ties as "
                "select least(caller, callee), greatest(caller, callee), count(*) from calls group by all"
            )

    with tempfile.TemporaryDirectory() as directory:
        (path,), _ = OperatorSimulation("contagion", customer_count=200_000).write_files(Path(directory))
        row_count = len(api.load(path).calls.records)
        aggregate_with_duckdb(path)
        durations = [
            (measure_seconds(lambda: api.load(path)), measure_seconds(lambda: aggregate_with_duckdb(path)))
            for _ in range(5)
        ]
    seconds, peer_seconds = map(statistics.median, zip(*durations, strict=True))
    title = f"{row_count / 1e6:.1f}M calls, CSV to ties, as a function"
    print_comparison(title, seconds, "DuckDB, load and group", peer_seconds, max_ratio=1)


def run_evaluation_benchmark():
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    fit_seconds, estimator_types = [], (HistGradientBoostingClassifier, LogisticRegression)
    original_fits = [estimator_type.fit for estimator_type in estimator_types]

    def wrap_with_timer(fit):
        return lambda model, *args, **kwargs: (
            fit_seconds.append(measure_seconds(lambda: fit(model, *args, **kwargs))),
            model,
        )[1]

    api.evaluate(generate_project(2_000))
    for estimator_type, fit in zip(estimator_types, original_fits, strict=True):
        estimator_type.fit = wrap_with_timer(fit)
    seconds = measure_seconds(lambda: api.evaluate(generate_project(100_000)))
    for estimator_type, fit in zip(estimator_types, original_fits, strict=True):
        estimator_type.fit = fit
    print_comparison(
        "Default comparison, 100k", seconds, "the scikit-learn fits inside it", sum(fit_seconds), max_ratio=3
    )


BENCHMARKS = (
    run_propagation_benchmark,
    run_inference_benchmark,
    run_influence_benchmark,
    run_influence_scaling_benchmark,
    run_targeting_benchmark,
    run_layout_benchmark,
    run_community_benchmark,
    run_import_benchmark,
    run_call_import_benchmark,
    run_evaluation_benchmark,
)
