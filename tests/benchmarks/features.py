"""Time every feature through the API, CLI and GUI, on networks of several sizes and topologies."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from desktop_app import api
from desktop_app.gui.documents.loading import recompute_layout
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels
from desktop_app.project import edits
from desktop_app.project.state import Project
from tests.benchmarks.gui_timing import TEMPORARY_DIRECTORY, measure_until_idle, open_window, run_python
from tests.benchmarks.timing import (
    format_duration,
    generate_project,
    measure_median_seconds,
    measure_seconds,
    print_comparison,
    print_header,
    print_row,
    write_edges,
)
from tests.support.public_data import DATA_DIRECTORY


@dataclass(frozen=True)
class FeatureBenchmark:
    """`command` is also the API function's name. `gui_action` takes the user and the input directory."""

    command: str
    options: dict
    gui_action: object
    source: str = "a.churnscope"

    def make_api_action(self, directory):
        """Return the API call as a function, so that loading the project is not timed."""
        network = directory / self.source
        network = api.load(network) if self.source == "a.churnscope" else network
        if self.command == "snapshot":
            return partial(api.snapshot, network, directory / "out.png")
        if self.command == "export":
            return partial(api.save, network, directory / "out.churnscope")
        if self.command == "layout":
            network = replace(network, layout=None)
        return partial(getattr(api, self.command.replace("info", "load")), network, **self.options)

    def run_command(self, directory):
        suffix = {"snapshot": ".png", "export": ".churnscope"}.get(self.command, ".csv")
        source = "a.csv" if self.command == "layout" else self.source
        flags = [f"--{name}={value}" for name, value in self.options.items()]
        output_path = directory / f"out{suffix}"
        run_python("-m", "desktop_app", self.command, directory / source, *flags, "-o", output_path)


def _make_view_action(settings=(), **view_changes):
    def show_view(user, directory):
        for name, value in dict(settings).items():
            user.workspace.set_value(name, value)
        user.workspace.set_view(**view_changes)

    return show_view


def _open_csv(user, directory):
    user.window.context.documents.open_from_arguments({"network": directory / "a.csv"})


def _compare_methods(user, directory):
    user.select_tab("evaluate")
    user.wait_until(lambda: user.find_button("Compare methods"))
    user.click_button("Compare methods")


def _export_image(user, directory):
    user.click_button("Export image")
    user.wait_until(lambda: user.dialog)
    user.dialog.done(0)
    user.select_menu_item("Copy image")


def _save_project(user, directory):
    user.workspace.path = directory / "out.churnscope"
    user.select_menu_item("Save")


RELAXATION, BUDGET = {"method": "wvrn+relaxation"}, {"budget": 20, "baselines": "spread"}
WHAT_IF = {"baselines": "spread"}
FEATURES = {
    "Spread": FeatureBenchmark(
        "spread", {}, lambda user, _: user.window.context.node_actions.start_spread(user.workspace.get_node_ref(1))
    ),
    "Layout": FeatureBenchmark("layout", {}, lambda user, _: recompute_layout(user.workspace)),
    "Relaxation": FeatureBenchmark("infer", RELAXATION, _make_view_action(RELAXATION, tab="infer")),
    "Infer, `auto`": FeatureBenchmark("infer", {"method": "auto"}, _make_view_action({"method": "auto"})),
    "Evaluate": FeatureBenchmark("evaluate", {}, _compare_methods),
    "Forecast": FeatureBenchmark("forecast", {"top": 20}, _make_view_action(tab="act", question="forecast")),
    "Influence": FeatureBenchmark("influence", WHAT_IF, _make_view_action(WHAT_IF, question="matters")),
    "Contacts": FeatureBenchmark("contacts", BUDGET, _make_view_action(BUDGET, question="keep")),
    "Image": FeatureBenchmark("snapshot", {}, _export_image),
    "Save": FeatureBenchmark("export", {}, _save_project),
    "Open CSV": FeatureBenchmark("info", {}, _open_csv, "a.csv"),
}


def write_inputs(project):
    (directory := TEMPORARY_DIRECTORY / project.title).mkdir(exist_ok=True)
    api.save(edits.ensure_layout(edits.hide_label_sample(project, 0.5)), directory / "a.churnscope")
    write_edges(project, directory / "a.csv")
    return directory


def measure_gui_features(directory):
    """Map each feature's name to its duration and longest event-loop stall, in seconds."""
    user = open_window(api.load(directory / "a.churnscope"))
    user.window.context.documents.confirm_discard = lambda proceed: proceed()
    times = {
        name: measure_until_idle(user, partial(feature.gui_action, user, directory))
        for name, feature in FEATURES.items()
    }
    user.close_window()
    return times


_API_SCRIPT = """
import sys
from pathlib import Path
from tests.benchmarks import features, timing
feature = features.FEATURES[sys.argv[1]]
feature.make_api_action(Path(sys.argv[2]))()
print(timing.measure_seconds(feature.make_api_action(Path(sys.argv[3]))), timing.read_peak_megabytes())
"""


def run_scaling_benchmark(node_counts=(10_000, 100_000, 1_000_000)):
    warm_up_directory, *directories = (
        write_inputs(replace(generate_project(node_count), title=str(node_count)))
        for node_count in (3_000, *node_counts)
    )
    measure_gui_features(warm_up_directory)
    gui_timings = [measure_gui_features(directory) for directory in directories]
    print_header(
        "Feature: time, peak memory, longest stall", *(f"{node_count:,} members" for node_count in node_counts)
    )
    for name in FEATURES:
        measurements = [
            run_python("-c", _API_SCRIPT, name, warm_up_directory, directory).split() for directory in directories
        ]
        cells = [
            f"{format_duration(float(seconds))}, {float(megabytes):,.0f} MB, {format_duration(gui_timing[name][1])}"
            for (seconds, megabytes), gui_timing in zip(measurements, gui_timings, strict=True)
        ]
        print_row(name, *cells)


def _build_project(title, sources, targets, class_count=2, directed=False):
    node_count, rng = max(sources.max(), targets.max()) + 1, np.random.default_rng(0)
    edges = merge_rows(sources, targets, rng.uniform(0.2, 1, len(sources)), directed)
    codes = np.where(rng.random(node_count) < 0.7, np.arange(node_count) // 50, rng.integers(99, size=node_count))
    classes = ("stayed", "churned", *(f"class {code}" for code in range(2, class_count)))
    labels = Labels(classes, (codes % class_count).astype(np.int8), churn_class=1)
    return Project(title, Network(pl.Series("id", np.arange(node_count)).cast(str), edges), labels)


def generate_topologies(node_count=50_000):
    rng, nodes = np.random.default_rng(0), np.arange(node_count)
    local_endpoints = (np.tile(nodes, 5), (np.tile(nodes, 5) + rng.integers(1, 40, 5 * node_count)) % node_count)
    yield _build_project("200 members", *rng.integers(200, size=(2, 600)))
    yield _build_project("Star", nodes * 0, nodes)
    yield _build_project("Chain", nodes[1:], nodes[:-1])
    yield _build_project("Dense", *rng.integers(1_000, size=(2, 5 * node_count)))
    yield _build_project("Small components", nodes, nodes // 7 * 7 + rng.integers(7, size=node_count))
    yield _build_project("Directed", *local_endpoints, directed=True)
    yield _build_project("18 classes", *local_endpoints, class_count=18)


def run_topology_benchmark():
    print_header("Seconds by API / command / window", *FEATURES)
    for project in generate_topologies():
        gui_timings, cells = measure_gui_features(directory := write_inputs(project)), []
        for name, feature in FEATURES.items():
            times = (
                measure_seconds(feature.make_api_action(directory)),
                measure_seconds(partial(feature.run_command, directory)),
            )
            cells.append(" / ".join(f"{seconds:.1f}" for seconds in (*times, gui_timings[name][0])))
        print_row(project.title, *cells)


def _measure_word_inference(word_count):
    """Return the seconds of `infer` on Cora's standard split with `word_count` words: by API, and as a command.

    Both include reading the CSV files, so no run reuses the features of another.
    """
    directory = DATA_DIRECTORY / "networks" / "cora"
    members = pl.read_csv(directory / "members.csv").select("id", label=pl.when(split="train").then("label"))
    words = pl.read_parquet(directory / "words.parquet")[:, : word_count + 1]
    edge_path, member_path = directory / "ties.csv", TEMPORARY_DIRECTORY / "words.csv"
    members.join(words, on="id", maintain_order="left").write_csv(member_path)
    arguments = ("infer", edge_path, "--members", member_path, "-o", TEMPORARY_DIRECTORY / "out.csv")
    return (
        measure_median_seconds(lambda: api.infer(api.load(edge_path, member_path)), 3),
        measure_median_seconds(partial(run_python, "-m", "desktop_app", *arguments), 3),
    )


def run_wide_table_benchmark():
    print_header("Work", "Churnscope", "Peer", "Peer's time", "Result", "Target")
    timings = zip(("by API", "as a command"), _measure_word_inference(1_433), _measure_word_inference(100), strict=True)
    for interface, seconds, peer_seconds in timings:
        title = f"Load and `infer` with Cora's 1,433 words, {interface}"
        print_comparison(title, seconds, "the first 100 words", peer_seconds, max_ratio=1.5)
