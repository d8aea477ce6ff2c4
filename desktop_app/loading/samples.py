"""The sample projects. Small ones are defined in `resources/samples.toml`; the rest are generated."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from desktop_app.assets import get_resource_path
from desktop_app.loading.open_project import open_project
from desktop_app.model import synthetic, synthetic_twins
from desktop_app.model.core.errors import InputError
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels
from desktop_app.model.layout.positions import Layout
from desktop_app.model.synthetic import CallSampleOptions, CommunityOptions
from desktop_app.project import edits
from desktop_app.project.state import Project
from desktop_app.project.view import TabId


def load_drawn_sample(name: str) -> Project:
    """Build the hand-drawn sample `name` from `resources/samples.toml`."""
    definition = tomllib.loads(get_resource_path("samples.toml").read_text("utf-8"))[name]
    ids = list(definition["members"])
    rows = list(definition["members"].values())
    edges = [edge.split() for edge in definition["ties"]]
    endpoints = np.array([[ids.index(node_id) for node_id in edge[:2]] for edge in edges]).T
    weights = np.array([float(edge[2]) if edge[2:] else 1.0 for edge in edges])
    positions = np.array([row[:2] for row in rows], float)
    project = Project(
        definition["title"],
        Network(pl.Series("id", ids), merge_rows(endpoints[0], endpoints[1], weights)),
        _parse_labels([row[2] if row[2:] else None for row in rows]),
        layout=Layout.from_positions(positions),
        file_x=positions[:, 0].copy(),
        file_y=positions[:, 1].copy(),
        is_synthetic=True,
    )
    return edits.apply_settings(project, **definition.get("settings", {}))


def _parse_labels(values: list[Any]) -> Labels:
    """Interpret `values` as churn probabilities if any is a float, and otherwise as class names."""
    if any(isinstance(value, float) for value in values):
        return Labels.from_probabilities(np.array(values, float))
    return Labels.from_text(pl.Series(values, dtype=pl.String))


def load_karate_club() -> Project:
    """Return Zachary's (1977) karate club from networkx, with only the two leaders' labels visible."""
    import networkx

    project = open_project(networkx.karate_club_graph(), label="club").project
    return replace(project, title="Zachary's karate club", hidden_nodes=np.arange(1, 33))


def generate_community_sample(options: CommunityOptions, random_seed: int = 0, title: str = "Communities") -> Project:
    return Project(title, *synthetic.generate_community_network(options, random_seed), is_synthetic=True)


def _generate_half_hidden_sample(title: str, homophily: float) -> Project:
    project = generate_community_sample(CommunityOptions(300, 3.0, 4, homophily), title=title)
    return edits.hide_label_sample(project, 0.5)


def generate_call_sample(options: CallSampleOptions, random_seed: int = 0) -> Project:
    network, calls, churn_times = synthetic.generate_call_records(options, random_seed)
    labels = Labels.from_churn_flags(~np.isnan(churn_times))
    project = Project("Call records", network, labels, churn_times=churn_times, calls=calls, is_synthetic=True)
    project = replace(project, listed_columns=("plan",))
    return edits.rebuild_from_calls(edits.apply_settings(project, budget=50))


def _generate_twin_sample(title: str, is_contagious: bool) -> Project:
    network, churn_times = synthetic_twins.generate_twin_operator(is_contagious)
    labels = Labels.from_churn_flags(~np.isnan(churn_times))
    project = Project(title, network, labels, churn_times=churn_times, is_synthetic=True)
    return replace(project, import_options=replace(project.import_options, account=synthetic_twins.ACCOUNT_COLUMN))


@dataclass(frozen=True)
class Sample:
    """A sample's title, the function that builds it, and the tab on which it opens."""

    title: str
    build_project: Callable[[], Project]
    tab: TabId = TabId.INFER


SAMPLES = {
    "friends": Sample("Twelve friends", partial(load_drawn_sample, "friends"), TabId.SPREAD),
    "bank": Sample("Bank customers", partial(load_drawn_sample, "bank")),
    "probabilities": Sample("Given probabilities", partial(load_drawn_sample, "probabilities")),
    "two-unknowns": Sample("Two unknowns", partial(load_drawn_sample, "two-unknowns")),
    "chain": Sample("A chain", partial(load_drawn_sample, "chain")),
    "karate": Sample("Karate club", load_karate_club),
    "alike": Sample("Like attracts like", partial(_generate_half_hidden_sample, "Like attracts like", 0.88)),
    "opposites": Sample("Opposites attract", partial(_generate_half_hidden_sample, "Opposites attract", 0.1)),
    "few-ties": Sample(
        "Few ties each",
        partial(generate_community_sample, CommunityOptions(240, 1.3, 4, 0.92), title="Few ties each"),
        TabId.EVALUATE,
    ),
    "split": Sample("A network to split", partial(load_drawn_sample, "split"), TabId.EVALUATE),
    "calls": Sample("Call records", partial(generate_call_sample, CallSampleOptions()), TabId.EVALUATE),
    "operator-a": Sample("Operator A", partial(_generate_twin_sample, "Operator A", False), TabId.EVALUATE),
    "operator-b": Sample("Operator B", partial(_generate_twin_sample, "Operator B", True), TabId.EVALUATE),
}


def load_sample(name: str) -> Project:
    """Build the sample `name`, a key of SAMPLES; raise InputError for any other name."""
    if name not in SAMPLES:
        raise InputError(f"There is no sample “{name}”. The samples are: {', '.join(SAMPLES)}.")
    return SAMPLES[name].build_project()
