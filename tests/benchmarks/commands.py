"""Time whole commands on a generated carrier: against an analyst's notebook, and on a saved project.

    python -m tests.benchmarks.commands [LINE_COUNT…]

Each figure is the median of new processes that take turns, after one untimed turn. Requires Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import print_comparison, print_header, print_row

REPEAT_COUNT = 3
# No speed work was profiled on this seed.
SEED = 301
MAX_NOTEBOOK_RATIOS = {5_000: 1, 100_000: 0.5}
MAX_SAVED_RATIO = 1.5
CHURNSCOPE = ("-m", "desktop_app")
# A child's peak memory starts from its parent's, so the parent must not hold the generated data.
GENERATOR_SOURCE = """
import sys
from pathlib import Path
from tests.support.carrier_simulation import VARIANTS, Carrier, Config
config = Config(seed=int(sys.argv[1]), line_count=int(sys.argv[2]), **VARIANTS["realistic"])
Carrier(config).write_export(Path(sys.argv[3]))
"""


def measure_process(*arguments):
    """Run Python with `arguments`, and return its duration in seconds and its peak memory in GB."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def measure_alternately(*commands):
    """Return the median duration and peak memory of each of `commands`, shape (commands, 2)."""
    turns = [[measure_process(*command) for command in commands] for _ in range(REPEAT_COUNT + 1)]
    return np.median(turns[1:], axis=0)


def run_command_benchmark(directory, line_count):
    export_path, list_path, project_path = directory / "export", directory / "list.csv", directory / "a.churnscope"
    measure_process("-c", GENERATOR_SOURCE, SEED, line_count, export_path)
    (seconds, gigabytes), (peer_seconds, peer_gigabytes) = measure_alternately(
        (*CHURNSCOPE, "contacts", export_path, "-o", list_path),
        ("-m", "tests.benchmarks.notebook_baseline", export_path, directory / "notebook.csv"),
    )
    title = f"Files to contact list, {line_count:,} lines"
    print_comparison(title, seconds, "the notebook", peer_seconds, max_ratio=MAX_NOTEBOOK_RATIOS.get(line_count, 1))
    print_row("Its peak memory", f"{gigabytes:.2f} GB", "the notebook", f"{peer_gigabytes:.2f} GB", "", "")
    measure_process(*CHURNSCOPE, "export", export_path, "-o", project_path)
    names = ("forecast", "contacts")
    info_seconds, *durations = measure_alternately(
        (*CHURNSCOPE, "info", project_path), *((*CHURNSCOPE, name, project_path, "-o", list_path) for name in names)
    )[:, 0]
    for name, seconds in zip(names, durations, strict=True):
        print_comparison(f"`{name}` of that project, saved", seconds, "`info`", info_seconds, max_ratio=MAX_SAVED_RATIO)


if __name__ == "__main__":
    print_header("Work", "Churnscope", "Peer", "Peer's time", "Result", "Target")
    for line_count in list(map(int, sys.argv[1:])) or MAX_NOTEBOOK_RATIOS:
        with tempfile.TemporaryDirectory() as directory:
            run_command_benchmark(Path(directory), line_count)
