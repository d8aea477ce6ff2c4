"""Smoke-test an installed Churnscope from outside the checkout, in a real X11 window.

    xvfb-run --server-args="-screen 0 1280x720x24 -noreset" python -m tests.installed PATH/TO/churnscope

Supports a wheel, an install from git and the frozen application. Requires Pillow, and xdotool unless
`--no-window` limits the check to the commands, which run on any platform.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import tempfile
import time
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from PIL import Image, ImageGrab

SEED_NODE_RGB = (0x6D, 0x0F, 0x2E)
BASELINE_RGB = (0xD7, 0xE4, 0xF1)
INPUTS = "ties.csv --members members.csv"


def run_in_directory(command, directory, command_line, **variables):
    """Return the standard output of `command` with the arguments `command_line` and the environment `variables`."""
    arguments = [*command, *command_line.split()]
    return subprocess.check_output(arguments, cwd=directory, env=os.environ | variables, encoding="utf-8")


def check_commands(command, directory):
    run_command = partial(run_in_directory, command, directory)
    edge_rows = "".join(f"m{node};m{(node + offset) % 2000};0,5\n" for node in range(2000) for offset in (1, 2))
    label_rows = "".join(f"m{node},{node // 100 % 2 if node % 3 else ''}\n" for node in range(2000))
    (directory / "ties.csv").write_text(f"de;até;peso\n{edge_rows}", "cp1252")
    (directory / "members.csv").write_text(f"id,churn\n{label_rows}")
    spread_command = f"spread {INPUTS} --start m0 --beta 0.5 --baseline 0 --rounds 1"
    assert "m1,0.000000000,0.250000000" in run_command(spread_command)
    assert "m150,,1," in run_command(f"infer {INPUTS}")
    run_command(f"contacts {INPUTS} -o list.xlsx")
    assert run_command(f"retain {INPUTS} --exclude-file list.xlsx") != run_command(f"retain {INPUTS}")
    for suffix in ("png", "svg", "pdf", "gif"):
        run_command(f"snapshot {INPUTS} --start m0 --rounds 1 --formula --size 800x600 -o a.{suffix}")
    with Image.open(directory / "a.png") as image:
        assert count_pixels(SEED_NODE_RGB, image) > 10
    run_command(f"export {INPUTS} -o ties.graphml")
    assert json.loads(run_command("info ties.graphml"))["ties"] == 4000


def check_call_records(command, directory):
    """Import generated call records through a wildcard, save them, and forecast and report on the project."""
    run_command = partial(run_in_directory, command, directory)
    generator = random.Random(0)
    churn_days = {node: generator.randrange(1, 400) for node in range(300)}

    def format_day(day):
        return (date(2026, 1, 1) + timedelta(day)).isoformat() if day < 150 else ""

    for month in range(5):
        rows = [
            f"c{node},c{callee},{format_day(day)},60\n"
            for day in range(30 * month, 30 * month + 30)
            for node in generator.sample(range(300), 60)
            if day < min(churn_days[node], churn_days[callee := (node + generator.randint(1, 3)) % 300])
        ]
        (directory / f"calls-{month}.csv").write_text(f"caller,callee,time,duration\n{''.join(rows)}")
    customer_rows = "".join(f"c{node},{format_day(day)}\n" for node, day in churn_days.items())
    (directory / "customers.csv").write_text(f"id,churn_date\n{customer_rows}")
    run_command("export calls-*.csv --members customers.csv -o calls.churnscope")
    forecast_ids = {row["id"] for row in csv.DictReader(run_command("forecast calls.churnscope").splitlines())}
    # The few customers without a recent call are dormant, and have no forecast.
    remaining_ids = {f"c{node}" for node, day in churn_days.items() if day >= 150}
    assert forecast_ids <= remaining_ids and len(forecast_ids) > 0.9 * len(remaining_ids)
    run_command("report calls.churnscope -o report.pdf")
    assert (directory / "report.pdf").read_bytes().startswith(b"%PDF")


def check_kernel_cache(command, directory):
    """Check that a command from `check_commands` compiles nothing when repeated in another working directory."""
    (directory / "other").mkdir()
    command_line = "infer ../ties.csv --members ../members.csv -o labels.csv"
    cache_log = run_in_directory(command, directory / "other", command_line, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in cache_log and "data saved" not in cache_log, cache_log


def count_pixels(colour, image):
    return {pixel_colour: count for count, pixel_colour in image.convert("RGB").getcolors(1 << 24)}.get(colour, 0)


def check_window(command, directory, scale="1"):
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        return result

    def run_xdotool(*arguments):
        return subprocess.run(["xdotool", *map(str, arguments)], capture_output=True, text=True).stdout

    def find_top_node():
        """Return the screen (x, y) of the topmost node in the baseline colour, or False."""
        image = ImageGrab.grab().convert("RGB")
        pixel_bytes = image.tobytes()
        offset = pixel_bytes.find(bytes(BASELINE_RGB) * 12)
        return offset >= 0 and divmod(offset // 3 + 6, image.width)[::-1]

    xdg_variables = {name: str(directory) for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME")}
    environment = os.environ | xdg_variables | {"QT_QPA_PLATFORM": "xcb", "QT_SCALE_FACTOR": scale}
    with subprocess.Popen(command, cwd=directory, env=environment) as process:
        try:
            window_ids = wait_until(lambda: run_xdotool("search", "--onlyvisible", "--name", "– Churnscope"))
            run_xdotool("mousemove", *wait_until(find_top_node), "click", 1)
            wait_until(lambda: count_pixels(SEED_NODE_RGB, ImageGrab.grab()) > 600 * float(scale) ** 2)
            run_xdotool("windowfocus", "--sync", window_ids.split()[0], "key", "ctrl+q")
            assert process.wait(60) == 0
        finally:
            process.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Smoke-test an installed Churnscope.")
    parser.add_argument("executable", type=Path)
    parser.add_argument("--no-window", action="store_true", help="Run only the commands.")
    options = parser.parse_args()
    executable_path = options.executable.resolve()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for check in (check_commands, check_kernel_cache, check_call_records):
            check([executable_path], Path(temporary_directory))
        if not options.no_window:
            for path in (executable_path, executable_path.with_stem("churnscope-window")):
                check_window([path], Path(temporary_directory))
    print("The commands work." if options.no_window else "The commands and the window work.")
