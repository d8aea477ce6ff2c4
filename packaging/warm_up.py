"""Fills the numba cache at installation, by running the kernels on generated data.

The first real file then does not wait for compilation.
"""

import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import networkx as nx
import polars as pl

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.playback import get_playback
from desktop_app.files.writers.graphs import build_edge_table
from desktop_app.loading import samples
from desktop_app.model.core.arrays import Array
from desktop_app.model.synthetic import CallSampleOptions, CommunityOptions

NODE_COUNT = 6_000
SERVICE_NUMBER = "+18005550100"


def build_call_export(records: Array, numbers: pl.Series) -> pl.DataFrame:
    """Return `records` as an operator exports them: both legs of each call, and calls to a service number."""
    calls = pl.DataFrame(
        {endpoint: numbers.gather(records[endpoint].copy()) for endpoint in ("caller", "callee")}
        | {name: pl.Series(records[name].copy(), nan_to_null=True).cast(int) for name in ("time", "duration")}
    )
    service_calls = calls.head(NODE_COUNT).with_columns(callee=pl.lit(SERVICE_NUMBER))
    legs = [(calls, "MO"), (calls, "MT"), (service_calls, "MO")]
    return pl.concat(table.with_columns(direction=pl.lit(direction)) for table, direction in legs).sort("time")


def compile_call_kernels() -> None:
    """Run the import, forecast, playback and inference on generated call records."""
    sample = samples.generate_call_sample(CallSampleOptions(NODE_COUNT, calls_a_day=0.2))
    assert sample.calls is not None and sample.churn_times is not None
    numbers = pl.Series([f"+1202555{index:04}" for index in range(sample.network.size)])
    churn_dates = pl.Series(sample.churn_times, nan_to_null=True).cast(int)
    customers = sample.network.columns.with_columns(id=numbers, churn_date=churn_dates)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "calls.csv")
        build_call_export(sample.calls.records, numbers).write_csv(path)
        project = api.load(path, customers)
    api.contacts(project, budget=50)
    get_playback(Analysis(project))
    api.infer(project, method="wvrn+relaxation")
    api.features(project)


def compile_graph_kernels() -> None:
    """Run the layout, rendering, spread and inference on a generated edge list."""
    sample = samples.generate_community_sample(CommunityOptions(NODE_COUNT))
    labels = pl.DataFrame({"id": sample.network.ids, "churn": sample.labels.to_text()})
    project = api.load(build_edge_table(sample.network), labels[::2])
    with tempfile.TemporaryDirectory() as directory:
        for size in ((1280, 720), (500, 400)):
            api.snapshot(project, Path(directory, "network.png"), size=size)
        seed_id, selected_id = project.network.ids[:2]
        api.snapshot(project, Path(directory, "route.png"), start=seed_id, select=selected_id)
    for rule in ("echo-free", "simulated"):
        api.spread(project, rule=rule, runs=100)
    api.stats(project)
    api.influence(project, baselines="spread")
    api.infer(project)
    classes = labels.select("id", label=pl.int_range(NODE_COUNT) % 3)
    api.infer(build_edge_table(sample.network), members=classes[::2])


def compile_structure_kernels() -> None:
    """Run the distance and layered layouts and the statistics on a tree."""
    tree = nx.balanced_tree(3, 7, nx.DiGraph)
    for layout in ("distance", "layered"):
        api.layout(tree, layout=layout)
    api.stats(tree)


def ignore_warnings() -> None:
    warnings.simplefilter("ignore", api.ChurnscopeWarning)


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn"), ignore_warnings) as executor:
        tasks = (compile_call_kernels, compile_graph_kernels, compile_structure_kernels)
        for future in [executor.submit(task) for task in tasks]:
            future.result()
