"""Generated inputs, timers and Markdown table output for the benchmarks."""

import statistics
import time
from functools import cache
from pathlib import Path

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.spread import get_default_beta
from desktop_app.files.writers.graphs import build_edge_table
from desktop_app.loading import samples
from desktop_app.model.synthetic import CommunityOptions
from desktop_app.project import edits


@cache
def generate_project(node_count, seed=1):
    """Return a project with communities, heavy-tailed degrees, shuffled ids and five edges per node."""
    project = samples.generate_community_sample(CommunityOptions(node_count), seed)
    return edits.apply_settings(project, beta=get_default_beta(Analysis(project)))


def write_edges(project, path):
    build_edge_table(project.network).sample(fraction=1, shuffle=True, seed=0).write_csv(path)
    return path


def measure_seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure_median_seconds(action, repeat_count=5, warm_up=True):
    """Return the median duration; `warm_up` adds an untimed run that loads compiled code."""
    if warm_up:
        action()
    return statistics.median(measure_seconds(action) for _ in range(repeat_count))


def format_duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def print_header(*names):
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}", flush=True)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_comparison(title, seconds, peer_name, peer_seconds, min_speedup=None, max_ratio=None):
    """Print a row whose target is either `min_speedup` over the peer or `max_ratio` of its time."""
    if min_speedup:
        result = f"{peer_seconds / seconds:,.1f}× faster"
        target = f"≥ {min_speedup}×"
        is_met = peer_seconds / seconds >= min_speedup
    else:
        result = f"{seconds / peer_seconds:.2f}× its time"
        target = f"≤ {max_ratio}×"
        is_met = seconds / peer_seconds <= max_ratio
    print_row(
        title,
        format_duration(seconds),
        peer_name,
        format_duration(peer_seconds),
        result,
        target if is_met else f"{target} MISSED",
    )


def read_peak_megabytes():
    """Return this process's peak resident memory; getrusage would include its parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
