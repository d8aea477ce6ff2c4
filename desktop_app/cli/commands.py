"""The command registry: one command for each question, plus info, snapshot, report and export."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.graph_export import export_risk_graph
from desktop_app.analysis.queries.forecast import describe_churn_definition, get_line_states
from desktop_app.cli.console import enqueue_messages, write_stdout
from desktop_app.files.atomic_write import write_atomically
from desktop_app.files.readers.in_memory import to_paths
from desktop_app.files.readers.input_files import expand_paths
from desktop_app.files.streams import get_container_path
from desktop_app.files.writers.contact_lists import get_control_path, write_contact_list
from desktop_app.files.writers.tables import add_settings_column, check_table_path, iter_csv_chunks
from desktop_app.loading.open_project import open_project
from desktop_app.loading.run_question import run_question
from desktop_app.model.core.errors import InputError
from desktop_app.project.column_roles import get_schema
from desktop_app.project.inspection.overview import describe_churn_source, summarise_calls
from desktop_app.project.state import Project
from desktop_app.qt_libraries import require_qt
from desktop_app.questions.answer import Answer
from desktop_app.questions.registry import INFER_OPTIONS, LAYOUT_OPTIONS, PLAN_OPTIONS, QUESTIONS, SPREAD_OPTIONS
from desktop_app.questions.statistics import answer_statistics
from desktop_app.scene.figure_options import SNAPSHOT_OPTIONS
from desktop_app.storage import project_file
from desktop_app.storage.overwrite_check import save_unless_destructive

ParsedOptions = dict[str, Any]


@dataclass(frozen=True)
class Command:
    """A command's help text, the option names that it accepts, and its handler."""

    help: str
    flags: tuple[str, ...]
    handler: Callable[[ParsedOptions], None]


def _check_not_input(path: Path, options: ParsedOptions) -> None:
    """Raise InputError if the output `path` is one of the input files in `options`."""
    input_options = ("network", "members", "add", "test", "test_members", "exclude_file", "list")
    if not path.exists():
        return
    sources = expand_paths([source for name in input_options for source in to_paths(options.get(name))])
    if any(source.exists() and path.samefile(source) for source in map(get_container_path, sources)):
        raise InputError(f"{path} is one of the input files. Choose another name for -o.")


def _pop_output_path(options: ParsedOptions) -> Path | None:
    """Remove and return the `-o` path, or None. It must not be an input file."""
    if path := options.pop("output", None):
        _check_not_input(path, options)
    return path


def _require_output_path(options: ParsedOptions) -> Path:
    if (path := _pop_output_path(options)) is None:
        raise InputError("Name the file to write with -o.")
    return path


def _run_question_command(name: str, options: ParsedOptions) -> None:
    """Answer the question `name`, and write its table to the `-o` file or to standard output."""
    if path := _pop_output_path(options):
        check_table_path(path)

    def write_answer(answer: Answer, project: Project) -> None:
        settings = answer.settings if QUESTIONS[name].is_distributed else None
        if path is not None:
            if "arm" in answer.table.columns:
                _check_not_input(get_control_path(path), options)
            force = options.get("force", False)
            enqueue_messages(write_contact_list(answer.table, path, settings, force, project.control_groups))
            return
        try:
            write_stdout(iter_csv_chunks(add_settings_column(answer.table, settings)))
        except BrokenPipeError:
            if "save" not in options:
                raise
            raise InputError(f"The list was cut short, so {options['save']} was not saved.") from None

    answer = run_question(name, write_answer=write_answer, **options)
    enqueue_messages(answer.import_summary, *answer.warnings, *answer.details, answer.summary)


def _run_info(options: ParsedOptions) -> None:
    """Write the network's counts and the import report as JSON."""
    path = _pop_output_path(options)
    opened = open_project(**options)
    analysis = Analysis(opened.project)
    network = opened.project.network
    labels = opened.project.labels
    counts = zip(labels.classes, labels.class_counts.tolist(), strict=True)
    info = {
        "members": network.size,
        "ties": len(network.edges),
        "outsiders": len(opened.project.non_customers),
        **summarise_calls(opened.project),
        "directed": not network.edges.is_symmetric,
        "labels": {name: count for name, count in counts if count},
        "left": None if labels.churn_class is None else labels.classes[labels.churn_class],
        "leavers_from": describe_churn_source(opened.project, opened.report),
        "churn_definition": describe_churn_definition(analysis) or None,
        "states": get_line_states(analysis).counts,
        "member_columns": network.columns.columns,
        "schema": get_schema(opened.project).to_json(),
        "report": opened.report and opened.report.to_json(),
    }
    _write_json(info, path)
    enqueue_messages(opened.summary, *opened.warnings)


def _run_stats(options: ParsedOptions) -> None:
    """Write the network's statistics as JSON."""
    path = _pop_output_path(options)
    opened = open_project(**options)
    _write_json(answer_statistics(opened.project), path)
    enqueue_messages(opened.summary, *opened.warnings)


def _write_json(values: Mapping[str, Any], path: Path | None) -> None:
    """Write `values` as JSON to `path`, or to standard output if it is None."""
    json_bytes = (json.dumps(values, indent=2, ensure_ascii=False) + "\n").encode()
    if path is None:
        write_stdout([json_bytes])
    else:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(json_bytes)


def _run_export(options: ParsedOptions) -> None:
    """Save the project, or write the network with its risks, according to the `-o` suffix."""
    # A project file is fully loaded before writing, so the output may be the input.
    is_project = "output" in options and project_file.is_project_path(options["output"])
    path = options.pop("output") if is_project else _require_output_path(options)
    force = options.pop("force", False)
    opened = open_project(**options)
    if is_project:
        save_unless_destructive(opened.project, opened.initial_view, path, options["network"], force)
    else:
        enqueue_messages(export_risk_graph(opened.project, path))
    enqueue_messages(opened.summary, *opened.warnings)


def _run_snapshot(options: ParsedOptions) -> None:
    path = _require_output_path(options)
    require_qt(with_window=False)
    from desktop_app.render.export.snapshot import write_snapshot

    enqueue_messages(*write_snapshot(path=path, **options))


def _run_report(options: ParsedOptions) -> None:
    path = _require_output_path(options)
    require_qt(with_window=False)
    from desktop_app.render.export.pdf_report import write_report

    enqueue_messages(*write_report(path=path, **options))


def open_window(options: ParsedOptions) -> int:
    """Run the GUI with `options`, and return its exit code."""
    if options and "network" not in options:
        raise InputError("Options need a network to apply to: churnscope NETWORK [options].")
    if missing_paths := [path for path in to_paths(options.get("network")) if not path.exists()]:
        raise InputError(f"“{missing_paths[0]}” is neither a command nor a file. See --help.")
    require_qt(with_window=True)
    from desktop_app.gui.app import run_application

    return run_application(options)


WINDOW_FLAGS = (*SPREAD_OPTIONS, *INFER_OPTIONS, *LAYOUT_OPTIONS)
_REPORT_FLAGS = (*PLAN_OPTIONS, "list", "by", "with_names")
COMMANDS = {
    "info": Command("Count members and ties, and report what was read.", ("value",), _run_info),
    "stats": Command("Measure the network's structure, and test its communities.", (), _run_stats),
    **{
        name: Command(question.help, question.options, partial(_run_question_command, name))
        for name, question in QUESTIONS.items()
    },
    "snapshot": Command("Draw a .png, .svg, .pdf or .gif.", SNAPSHOT_OPTIONS, _run_snapshot),
    "report": Command("Write a PDF for whoever pays for the campaign.", _REPORT_FLAGS, _run_report),
    "export": Command(
        "Write a .graphml, .gexf or .churnscope file.",
        (*SPREAD_OPTIONS, *LAYOUT_OPTIONS, "value", "currency", "force"),
        _run_export,
    ),
}
