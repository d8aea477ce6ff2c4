"""Time a two-month campaign on a simulated operator's raw files, through the API, CLI and GUI.

The API and the CLI start from the saved project, with its stored forecast. The GUI continues
from the previous step.
"""

import warnings
from functools import partial

from PySide6.QtWidgets import QFileDialog

from desktop_app import api
from desktop_app.project import edits
from tests.benchmarks.gui_timing import TEMPORARY_DIRECTORY, measure_until_idle, open_window, run_python
from tests.benchmarks.timing import format_duration, measure_seconds, print_header, print_row
from tests.support.operator_simulation import OperatorSimulation

PLAN_OPTIONS = {"budget": 500, "control": 0.2}


def _make_cli_action(*arguments):
    return partial(run_python, "-m", "desktop_app", *arguments)


def _make_view_action(**view_changes):
    return lambda user: user.workspace.set_view(**view_changes)


def _make_file_action(item_text, *paths):
    def choose_files(user):
        user.select_menu_item(item_text)
        user.wait_until(lambda: user.dialog, 60)
        if confirm_button := user.find_button("Confirm"):
            user.wait_until(confirm_button.isEnabled, 60)
            user.click_button("Confirm")
            user.wait_until(lambda: isinstance(user.dialog, QFileDialog), 60)
        user.select_files(*paths)

    return choose_files


def _generate_steps(directory, simulation):
    """Yield (name, API action, CLI action, GUI action) for each step."""
    early_calls, old_customers, late_calls, new_customers = simulation.write_two_periods(directory)
    may_path, june_path = directory / "may.churnscope", directory / "june.churnscope"
    api.save(edits.ensure_layout(api.load(early_calls, old_customers)), may_path)
    api.contacts(may_path, save=may_path, **PLAN_OPTIONS)
    api.save(api.load(may_path, add=late_calls, members=new_customers), june_path)
    files = {"network": early_calls, "members": old_customers}

    def make_actions(name, project_path, gui_action):
        return (partial(getattr(api, name), project_path), _make_cli_action(name, project_path), gui_action)

    def show_plan(user):
        for name, value in PLAN_OPTIONS.items():
            user.workspace.set_value(name, value)
        user.workspace.set_view(question="keep")

    yield (
        "Open the files",
        partial(api.load, early_calls, old_customers),
        _make_cli_action("info", *early_calls, "--members", old_customers),
        lambda user: user.window.context.documents.open_from_arguments(files),
    )
    yield (
        "Play a date",
        partial(api.snapshot, may_path, directory / "out.png", at="2026-04-01"),
        _make_cli_action("snapshot", may_path, "--at", "2026-04-01", "-o", directory / "out.png"),
        _make_view_action(in_time=True, round=30),
    )
    yield "Evaluate", *make_actions("evaluate", may_path, _compare_methods)
    yield ("Forecast", *make_actions("forecast", may_path, _make_view_action(tab="act", question="forecast")))
    yield "Contacts", *make_actions("contacts", may_path, show_plan)
    yield "Influence", *make_actions("influence", may_path, _make_view_action(question="matters"))
    yield "Segments", *make_actions("segments", may_path, _make_view_action(question="segments"))
    yield (
        "Report",
        partial(api.report, may_path, directory / "out.pdf"),
        _make_cli_action("report", may_path, "-o", directory / "out.pdf"),
        _make_file_action("Write the report…", directory / "window.pdf"),
    )
    yield (
        "Export the list",
        lambda: api.write_table(api.contacts(may_path)[0], directory / "out.xlsx"),
        _make_cli_action("contacts", may_path, "-o", directory / "out.xlsx"),
        _make_file_action("Contact list…", directory / "window.xlsx"),
    )
    yield (
        "Add a month",
        partial(api.load, may_path, add=late_calls, members=new_customers),
        _make_cli_action("info", may_path, "--add", *late_calls, "--members", new_customers),
        _make_file_action("Add next month…", *late_calls, new_customers),
    )
    yield "Changes", *make_actions("changes", june_path, _make_view_action(question="changes"))
    yield "Measure", *make_actions("measure", june_path, _make_view_action(question="worked"))


def _compare_methods(user):
    user.select_tab("evaluate")
    user.wait_until(lambda: user.find_button("Compare methods"))
    user.click_button("Compare methods")


def _measure_steps(customer_count):
    user = open_window(api.sample("friends"))
    steps = _generate_steps(
        TEMPORARY_DIRECTORY / f"operator of {customer_count}", OperatorSimulation("contagion", 11, customer_count)
    )
    for name, api_action, cli_action, gui_action in steps:
        gui_seconds, max_stall = measure_until_idle(user, partial(gui_action, user))
        if user.dialog:
            user.click_button("OK")
        times = (measure_seconds(api_action), measure_seconds(cli_action), gui_seconds)
        yield (name, f"{' / '.join(f'{seconds:.2f}' for seconds in times)}, {format_duration(max_stall)}")
    user.close_window()


def run_campaign_benchmark(customer_counts=(5_000, 200_000)):
    warnings.simplefilter("ignore", api.ChurnscopeWarning)
    _, *columns = (dict(_measure_steps(customer_count)) for customer_count in (2_500, *customer_counts))
    titles = (f"{customer_count:,} customers" for customer_count in customer_counts)
    print_header("Seconds by API / command / window, longest stall", *titles)
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))
