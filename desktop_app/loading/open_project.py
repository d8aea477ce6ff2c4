"""Opens any supported source as a project, and applies the options of a command or API call."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from itertools import filterfalse
from pathlib import Path
from typing import Any

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.campaigns.exclusions import add_excluded_ids, clear_excluded_ids
from desktop_app.campaigns.measurement import import_campaign
from desktop_app.files.import_options import NO_COLUMN, NODE_ROLES, POLICY_ROLES, ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.readers.in_memory import to_paths, to_table_source
from desktop_app.loading.create_project import import_project
from desktop_app.loading.data_update import apply_data_update
from desktop_app.model.calls.records import CallOptions
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.project import edits
from desktop_app.project.churn_definition import DEFINITION_SETTINGS
from desktop_app.project.column_roles import apply_role_options
from desktop_app.project.contact_policy import set_policy_columns
from desktop_app.project.inspection.overview import describe_project
from desktop_app.project.state import Project
from desktop_app.project.view import NO_NODE, View, create_initial_view
from desktop_app.storage import project_file

LOADING_OPTIONS = (
    "members",
    "add",
    "features",
    "ignore_columns",
    *DEFINITION_SETTINGS,
    "seed",
    *ImportOptions.get_declarations(),
    *CallOptions.get_declarations(),
)


@dataclass(frozen=True)
class OpenedProject:
    """A project, with its saved `view` if it was loaded, or its `report` if files were imported."""

    project: Project
    view: View | None = None
    report: ImportReport | None = None
    extra_warnings: tuple[str, ...] = ()

    @property
    def warnings(self) -> list[str]:
        return [*(self.report.format_warnings() if self.report else ()), *filter(None, self.extra_warnings)]

    @property
    def summary(self) -> str:
        """A summary of the project and of the import; empty unless files were imported."""
        return f"{describe_project(self.project, self.report)} {self.report.format_summary()}" if self.report else ""

    @property
    def initial_view(self) -> View:
        return self.view or create_initial_view(self.project)


def open_project(
    network: Any,
    members: Any = None,
    *,
    add: Any = None,
    start: Any = None,
    start_left: bool = False,
    features: Any = None,
    ignore_columns: Any = None,
    columns: Any = None,
    exclude: Any = None,
    exclude_file: Any = None,
    test: Any = None,
    test_members: Any = None,
    **options: Any,
) -> OpenedProject:
    """Open `network`: paths, in-memory data, a project file or a Project.

    The keywords are those of the commands and the API. The other `options` are `list`, the fields
    of ImportOptions, and the project's settings.
    """
    options = {name: normalise_option_value(value) for name, value in options.items()}
    import_options = {name: options.pop(name) for name in ImportOptions.get_declarations() if name in options}
    sent_list = options.pop("list", None)
    opened = _load_or_import(network, members, add, import_options, options, to_paths(exclude_file))
    project = opened.project
    if ignore_columns is not None:
        project = apply_role_options(project, {}, to_strings(ignore_columns))
    if sent_list is not None:
        project = import_campaign(project, _require_table_source(sent_list, "list"))
    if start_left:
        project = edits.use_churners_as_seeds(project)
    if start is not None:
        seed_nodes = project.network.resolve_nodes(to_strings(start))
        project = edits.set_seed_nodes(project, [*seed_nodes, *(project.seed_nodes if start_left else ())])
    if features is not None:
        requested_names = [name for name in to_strings(features) if name.lower() != NO_COLUMN]
        names = tuple(dict.fromkeys(project.network.find_column(name).name for name in requested_names))
        project = replace(project, features=names)
    if columns is not None:
        project = replace(project, listed_columns=to_strings(columns))
    if exclude is not None:
        rules = to_strings(exclude)
        saved_rules = () if any(map(_is_none_keyword, rules)) else project.exclusion_rules
        new_rules = (rule for rule in rules if not _is_none_keyword(rule))
        project = replace(project, exclusion_rules=tuple(dict.fromkeys([*saved_rules, *new_rules])))
    if exclude_file is not None:
        sources = to_paths(exclude_file) or [exclude_file]
        if any(map(_is_none_keyword, sources)):
            project = clear_excluded_ids(project)
        for source in filterfalse(_is_none_keyword, sources):
            project, warning = add_excluded_ids(project, _require_table_source(source, "exclude_file"))
            opened = replace(opened, extra_warnings=(*opened.extra_warnings, warning))
    is_specified = {"start": start is not None or start_left, "beta": "beta" in options}
    if specified := {name for name in is_specified if is_specified[name]}:
        project = replace(project, what_if_options=project.what_if_options | specified)
    if test is not None:
        shared = {name: value for name, value in import_options.items() if name not in POLICY_ROLES}
        opened_test = _load_or_import(test, test_members, None, shared, {}, to_paths(exclude_file))
        project = replace(project, test_project=opened_test.project)
    return replace(opened, project=project)


def _is_none_keyword(value: Any) -> bool:
    """Return whether `value` is the word that clears a saved list of exclusions."""
    return isinstance(value, str | Path) and str(value).lower() == NO_COLUMN


def to_strings(value: Any) -> tuple[str, ...]:
    """Convert an iterable, or a single value, to a tuple of strings."""
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if is_collection else [value]))


def _require_table_source(value: Any, option_name: str) -> Path | pl.DataFrame:
    if len(paths := to_paths(value)) > 1:
        raise InputError(f"{make_option_placeholder(option_name)} takes one file, but {len(paths)} match.")
    if paths:
        return paths[0]
    if (table := to_table_source(value)) is None:
        raise InputError(f"Give {make_option_placeholder(option_name)} as a path or a data frame.")
    return table


def normalise_option_value(value: Any) -> Any:
    """Convert a list to a tuple and a date to ISO text, as option fields require."""
    if isinstance(value, list):
        return tuple(value)
    return value.isoformat() if isinstance(value, date) else value


def _load_or_import(
    network: Any,
    node_table: Any,
    new_records: Any,
    import_options: dict[str, Any],
    settings: dict[str, Any],
    skipped_paths: list[Path],
) -> OpenedProject:
    """Import `network` if it is raw data. Otherwise load it, and apply any data update and `settings`.

    Raises InputError for `import_options` that cannot apply to an existing project.
    """
    if isinstance(network, Project):
        opened = OpenedProject(network)
    elif any(map(project_file.is_project_path, paths := to_paths(network))):
        if len(paths) > 1:
            raise InputError("Open a project by itself, without other files.")
        opened = OpenedProject(*project_file.load_project(paths[0]))
    elif new_records is not None:
        raise InputError(f"{make_option_placeholder('add')} goes with a project. Name files side by side.")
    else:
        project, report = import_project(
            network, node_table, ImportOptions(**import_options), skipped_paths, **settings
        )
        return OpenedProject(project, report=report)
    project = opened.project
    if project.calls is not None and "directed" in import_options:
        settings["directed"] = import_options.pop("directed")
    if "strengths" in import_options:
        weight_mapping = ImportOptions(strengths=import_options.pop("strengths")).strengths
        project = edits.set_weight_mapping(project, weight_mapping)
    if new_records is None and node_table is None:
        policy_columns = {name: import_options.pop(name) for name in POLICY_ROLES if name in import_options}
        if role_options := {name: import_options.pop(name) for name in (*NODE_ROLES, "left") if name in import_options}:
            project = apply_role_options(project, role_options)
        project = set_policy_columns(project, **policy_columns) if policy_columns else project
    if new_records is not None or node_table is not None:
        # An explicit value setting suppresses the update's note on the detected value column.
        project = edits.apply_settings(
            project, **{name: settings[name] for name in ("value", "clv") if name in settings}
        )
        project, report = apply_data_update(Analysis(project), new_records, node_table, skipped_paths, **import_options)
        view = opened.view and replace(opened.view, selected=NO_NODE, focus=NO_NODE)
        opened = OpenedProject(project, view, report)
    elif import_options:
        name = make_option_placeholder(next(iter(import_options)))
        raise InputError(f"{name} goes with a file of ties; this project is already read.")
    return replace(opened, project=edits.apply_settings(project, **settings))
