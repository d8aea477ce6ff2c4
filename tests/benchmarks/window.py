"""Print the time to result and the longest stall of every feature of the window.

    python -m tests.benchmarks.window [sample] [network] [carrier] [--export DIRECTORY]

Each input runs in a new process, so first-use imports count. `--export` names a directory with
`customers.csv` and monthly `calls-*.csv`, of which the last is added as the next month; by default
one is generated. Requires a display, real or under xvfb-run.
"""

import argparse
import gc
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PySide6.QtCore import QEventLoop, QTimer

from desktop_app import api
from desktop_app.project.inspection.applicability import is_question_applicable
from desktop_app.project.view import ActQuestion
from tests.benchmarks.gui_timing import TEMPORARY_DIRECTORY, get_application, measure_until_idle
from tests.benchmarks.timing import format_duration, print_header, print_row
from tests.support.carrier import Carrier
from tests.support.simulated_user import CTRL, SimulatedUser

INPUT_NAMES = ("sample", "network", "carrier")
_MAX_STALL_SECONDS = 0.1


def _write_export(directory):
    calls_path = Carrier(5_000).write_export(directory) / "calls.csv"
    calls = pl.read_csv(calls_path)
    for (month,), table in calls.group_by(pl.col("start_time").str.slice(5, 2)):
        table.write_csv(directory / f"calls-{month}.csv")
    calls_path.unlink()
    return directory


def _run_event_loop(milliseconds):
    QTimer.singleShot(milliseconds, (loop := QEventLoop()).quit)
    loop.exec()


class FeatureTour:
    """Generates each feature of the window as a tuple of its name and its actions, which run in order."""

    def __init__(self, user):
        self._user = user

    def _key(self, *keys):
        return partial(self._user.press_keys, *keys)

    def _button(self, text):
        """Return an action that clicks the button `text` if it is visible."""
        return lambda: self._user.find_button(text) and self._user.click_button(text)

    def _menu(self, text):
        return partial(self._user.select_menu_item, text)

    def _setting(self, name, value):
        return partial(self._user.workspace.set_value, name, value)

    def _save_as(self, file_name):
        return partial(self._user.select_files, TEMPORARY_DIRECTORY / file_name), self._button("OK")

    def iter_opening(self, input_name, export_directory):
        user = self._user
        if input_name == "sample":
            yield "Open a sample", self._menu("Like attracts like")
        elif input_name == "network":
            yield (
                "Generate and lay out",
                self._menu("Generate a network…"),
                partial(user.fill_field, "members", 100_000),
            )
        else:
            paths = [*sorted(export_directory.glob("calls-*.csv"))[:-1], export_directory / "customers.csv"]
            yield "Import dialog", self._button("Open"), partial(user.select_files, *paths)
            yield "Open and lay out", self._button("Open")
        yield "Spread tab", partial(user.select_tab, "spread")

    def iter_canvas(self):
        user = self._user
        frame = user.canvas.frame
        degrees = user.project.network.adjacency.degree.copy()
        degrees[user.project.non_customers] = 0
        hub, other_hub = np.argsort(-degrees)[:2].tolist()
        for name in ("group", "pagerank", *user.project.network.columns.columns[1:2], "auto"):
            yield f"Colour by {name}", self._setting("colour_by", name)
        yield "Expand the legend", self._setting("full_legend", True), self._setting("full_legend", False)
        yield "Size by betweenness", self._setting("size_by", "betweenness"), self._setting("size_by", "auto")
        if len(user.project.non_customers):
            yield "Off-net numbers", self._button("Off-net numbers"), self._button("Off-net numbers")
        yield "Pan and zoom", partial(user.drag_mouse, (5, 300), (60, 320)), self._key("Ctrl++"), self._key("Ctrl+0")
        yield "Lasso", partial(user.drag_lasso, (100, 80), (500, 300)), self._key("Esc")
        yield "Filter", self._key("Ctrl+Shift+F"), self._setting("only", "ties>5"), self._key("Ctrl+Shift+F")
        yield "Member table", self._key("Ctrl+T"), self._key("Ctrl+T")
        yield "Find", partial(user.fill_field, user.window.search_box, frame.get_node_name(other_hub))
        yield "Ego network", self._key("F"), self._key("Esc")
        yield "Scroll to a member", partial(user.canvas.scroll_to_node, hub, close_up=True)
        yield "Hover", partial(user.move_mouse, hub), partial(_run_event_loop, 350)
        yield "Select", partial(user.click_canvas, hub, CTRL)
        yield "Start a signal", partial(user.click_canvas, hub)
        yield "Play for a second", self._key("Home", "Space"), self._key("End"), self._play_rounds
        yield "Step", self._key(",")
        yield "Change β", self._setting("beta", 0.3)
        yield "Chart by β", self._button("By β")
        yield "Pin to compare", self._button("Pin to compare"), self._setting("beta", 0.2), self._button("Unpin A")
        yield "Undo", self._key("Ctrl+Z"), self._key("Ctrl+Y")
        yield "Clear the signal", self._menu("Clear the signal"), self._key("Ctrl+0")
        if user.project.is_dated:
            yield "Scrub time", partial(user.drag_mouse, (200, 20), (600, 20), widget=user.window.timeline)
            yield "Back to what-ifs", self._button("Back to what-ifs")
        if user.project.network.size < 50_000:
            yield "Change layout", lambda: user.find_control("layout").source.set_value("layout", "distance")

    def _play_rounds(self):
        self._user.press_keys("Space")
        _run_event_loop(1_000)

    def iter_prediction(self):
        user = self._user
        yield "Infer tab", partial(user.select_tab, "infer")
        if user.project.labels.is_known.any():
            yield "Hide labels", partial(user.fill_field, "hidden", 60), self._button("Reveal which were right")
            for method in ("wvrn+relaxation", "belief", "flat"):
                yield f"Infer by {method}", self._setting("method", method)
        yield "Evaluate tab", partial(user.select_tab, "evaluate")
        if user.project.network.size > 50_000:
            yield "Set one repeat", self._setting("repeats", 1)
        yield "Compare methods", self._button("Compare methods")
        yield "Profit chart", self._setting("plot", "profit")
        if user.project.is_dated:
            yield "Churn definition", self._button("Change the churn definition…"), self._key("Esc")

    def iter_campaign(self):
        user = self._user
        yield "Act tab", partial(user.select_tab, "act")
        titles = user.workspace.get_option("question").choices
        for question in reversed(ActQuestion):
            if is_question_applicable(user.project, question):
                yield titles[question], self._button(titles[question])
        yield "Change the budget", self._setting("budget", 50)
        yield "Select a row", partial(user.click_row, user.window.lower_pane.results.table_view, 2)
        yield "Export the list", self._button("Export the list…"), self._button("Confirm"), *self._save_as("list.xlsx")
        yield "Write the report", self._menu("Write the report…"), *self._save_as("report.pdf")

    def iter_next_month(self, export_directory):
        user = self._user
        paths = sorted(export_directory.glob("calls-*.csv"))[-1], export_directory / "customers.csv"
        yield "Add next month", self._menu("Add next month…"), partial(user.select_files, *paths), self._button("OK")
        for title in ("What changed", "Did it work?"):
            yield title, self._button(title)

    def iter_documents(self):
        yield "Spread tab again", partial(self._user.select_tab, "spread")
        yield "Data dialog", self._button("Data"), self._key("Esc")
        yield "Export image", self._button("Export image"), self._button("Save…"), *self._save_as("figure.png")
        yield "Save", self._button("Save"), *self._save_as("project.churnscope")
        yield "Manual", self._menu("Manual"), self._key("Esc")
        yield "Dark theme", self._menu("Dark")
        yield "Presentation", self._key("F5"), self._key("F5")

    def iter_features(self, input_name, export_directory):
        yield from self.iter_opening(input_name, export_directory)
        yield from self.iter_canvas()
        yield from self.iter_prediction()
        yield from self.iter_campaign()
        if input_name == "carrier":
            yield from self.iter_next_month(export_directory)
        yield from self.iter_documents()


def run_window_benchmark(input_name, export_directory):
    get_application()
    user = SimulatedUser(api.sample("friends"))
    gc.freeze()
    for feature_name, *actions in FeatureTour(user).iter_features(input_name, export_directory):
        durations, stalls = zip(*(measure_until_idle(user, action) for action in actions), strict=True)
        stall_text = format_duration(max(stalls)) + " MISSED" * (max(stalls) > _MAX_STALL_SECONDS)
        print_row(input_name, feature_name, format_duration(sum(durations)), stall_text)
    user.close_window()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="*", choices=INPUT_NAMES)
    parser.add_argument("--export", type=Path)
    parser.add_argument("--in-process", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.in_process:
        return run_window_benchmark(arguments.inputs[0], arguments.export)
    export_directory = arguments.export or _write_export(TEMPORARY_DIRECTORY / "export")
    print_header("Input", "Feature", "Time to result", "Longest stall")
    for input_name in arguments.inputs or INPUT_NAMES:
        options = ["--in-process", "--export", str(export_directory.resolve())]
        subprocess.run([sys.executable, "-m", __spec__.name, input_name, *options], check=True)
    return None


if __name__ == "__main__":
    main()
