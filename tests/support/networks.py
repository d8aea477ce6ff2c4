"""Network builders for tests, and a pure-Python reference implementation of noisy-OR."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl

from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.observed_data import ObservedData
from desktop_app.model.labels import Labels
from desktop_app.model.spread.scenario import Scenario
from desktop_app.project.state import Project
from tests.support.operator_simulation import OperatorSimulation


def to_network(graph):
    """Convert a networkx graph whose nodes are 0 … n − 1."""
    rows = np.array(
        [(source, target, weight) for source, target, weight in graph.edges(data="weight", default=1)]
    ).reshape(-1, 3)
    edges = merge_rows(*rows[:, :2].T.astype(int), rows[:, 2].astype(float), graph.is_directed())
    return Network(pl.Series("id", [str(node) for node in range(len(graph))], pl.String), edges)


def add_random_weights(graph, seed):
    rng = np.random.default_rng(seed)
    for *_, edge in graph.edges(data=True):
        edge["weight"] = float(rng.choice([rng.uniform(0.05, 1), 1], p=[0.8, 0.2]))
    return graph


def build_random_graph(node_count, edge_count, seed, directed=False):
    """Return a weighted G(n, m) graph whose last node is isolated."""
    graph = add_random_weights(nx.gnm_random_graph(node_count - 1, edge_count, seed, directed), seed)
    graph.add_node(node_count - 1)
    return graph


def build_scenario(graph, beta, rounds, seed=0, seed_nodes=(0,)):
    initial_risk = np.random.default_rng(seed).uniform(0, 0.2, len(graph))
    initial_risk[list(seed_nodes)] = 1
    return Scenario(to_network(graph), initial_risk, beta, rounds)


def build_observed_data(graph, codes, class_count=2, **options):
    labels = Labels(tuple(f"c{code}" for code in range(class_count)), np.array(codes, np.int8))
    return ObservedData(to_network(graph), labels, **options)


def compute_reference_risks(graph, initial_risk, beta, rounds, retained=()):
    """Return each node's noisy-OR risk after `rounds` rounds; `retained` nodes have risk 0."""
    predecessors = graph.pred if graph.is_directed() else graph.adj
    risk = [0 if node in retained else node_risk for node, node_risk in enumerate(initial_risk)]
    for _ in range(rounds):
        previous_risk, risk = risk, []
        for node in range(len(graph)):
            survival = 1 - initial_risk[node]
            for predecessor, edge in predecessors[node].items():
                survival *= 1 - beta * edge.get("weight", 1) * previous_risk[predecessor]
            risk.append(0 if node in retained else 1 - survival)
    return np.array(risk)


def write_call_files(project, directory):
    ids, records = project.network.ids, project.calls.records

    def to_datetimes(seconds):
        return pl.from_epoch(pl.Series(seconds).fill_nan(None).cast(int))

    calls = {endpoint: ids.gather(records[endpoint]) for endpoint in ("caller", "callee")}
    calls |= {"time": to_datetimes(records["time"]), "duration": records["duration"].astype(int)}
    customers = project.network.columns.with_columns(churn_date=to_datetimes(project.churn_times).dt.date())
    paths = directory / "generated calls.csv", directory / "generated customers.csv"
    pl.DataFrame(calls).write_csv(paths[0], datetime_format="%Y-%m-%d %H:%M:%S")
    customers.insert_column(0, ids).write_csv(paths[1])
    return paths


def build_operator_project(node_count, seed=0):
    """Return a project with a simulated operator's customers and churn labels, but no calls."""
    simulation = OperatorSimulation("contagion", seed, node_count)
    customers = simulation.build_customer_table()
    network = Network(customers["msisdn"], merge_rows(*simulation.edges.T), customers.drop("msisdn", "churn_date"))
    return Project("Generated operator", network, Labels.from_churn_flags(simulation.has_churned), is_synthetic=True)


def build_operator_network(node_count, seed=0):
    """Return a shuffled operator network, and each node's subcommunity."""
    simulation = OperatorSimulation("own", seed, node_count)
    permutation = np.random.default_rng(seed).permutation(node_count)
    ids = pl.int_range(node_count, eager=True).cast(pl.String)
    network = Network(ids, merge_rows(*permutation[simulation.edges.T]), pl.DataFrame())
    return network, simulation.subcommunity[np.argsort(permutation)]


def build_town_project(seed=3):
    """Return a project of scale-free communities of unequal size, with generated display names."""
    rng = np.random.default_rng(seed)
    community_sizes = (150, 120, 100, 80, 70, 50, 40, 30)
    graph = nx.disjoint_union_all(
        nx.dual_barabasi_albert_graph(community_size, 1, 3, 0.5, community_size) for community_size in community_sizes
    )
    attachment_weights = np.array([degree for _, degree in graph.degree]) ** 1.5
    graph.add_edges_from(rng.choice(len(graph), (170, 2), p=attachment_weights / attachment_weights.sum()).tolist())
    syllables = [consonant + vowel for consonant in "bdklmnrstv" for vowel in "aeio"]
    names = pl.Series(["".join(rng.choice(syllables, rng.integers(2, 4))).title() for _ in graph])
    network = replace(to_network(add_random_weights(graph, seed)), display_names=names)
    return Project("An invented town", network, Labels.create_unknown(len(graph)), is_synthetic=True)
