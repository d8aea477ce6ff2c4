"""The `snapshot` command: export one figure of a network without a window."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from desktop_app.analysis.attributes.privacy import should_show_names
from desktop_app.analysis.attributes.registry import resolve_attribute_name
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.evaluation import get_comparison
from desktop_app.analysis.queries.playback import find_playback_step
from desktop_app.analysis.queries.spread import resolve_spread_options
from desktop_app.loading.open_project import open_project, to_strings
from desktop_app.project import edits
from desktop_app.project.state import Project
from desktop_app.project.view import AUTO, UNIFORM_SIZE, TabId, View
from desktop_app.render.export.figure import Figure
from desktop_app.render.export.glyphs import describe_missing_glyphs
from desktop_app.render.export.writers import check_image_path, export_figure, initialise_qt
from desktop_app.scene.figure_options import VIEW_OPTIONS, FigureOptions


def write_snapshot(network: Any, path: Path, **options: Any) -> list[str]:
    """Open `network`, write a figure of it to `path`, and return the warnings.

    `options` has the figure, view, analysis and import options under their public names.
    """
    check_image_path(path)
    if "size" in options:
        options["width"], options["height"] = options.pop("size")
    if isinstance(options.get("title"), str):
        options["heading"] = options.pop("title")
    has_names_option = "names" in options
    figure_options = FigureOptions(**_pop_options(options, *FigureOptions.get_declarations()))
    view_changes = _pop_options(options, *VIEW_OPTIONS, "select", "around")
    if "method" in options or "start" in options:
        view_changes.setdefault("tab", TabId.INFER if "method" in options else TabId.SPREAD)
    against, against_beta = options.pop("against", None), options.pop("against_beta", None)
    timestamp = options.pop("at", None)
    opened = open_project(network, **options)
    if not has_names_option:
        figure_options = replace(figure_options, names=should_show_names(opened.project))
    view = _apply_view_changes(opened.project, opened.view or View(), view_changes)
    analysis = Analysis(edits.ensure_layout(_pin_scenario(opened.project, against, against_beta)))
    if view.tab == TabId.EVALUATE and figure_options.subject not in ("spread", "controls", "drivers"):
        analysis = Analysis(replace(analysis.project, comparison=get_comparison(analysis)), analysis.cache)
    if timestamp is not None:
        view = replace(view.switch_tab(TabId.SPREAD), in_time=True, round=find_playback_step(analysis, str(timestamp)))
    initialise_qt()
    figure = Figure(analysis, view, figure_options)
    export_figure(figure, path)
    answer = figure.presenter.get_answer()
    glyph_warnings = [] if path.suffix.lower() == ".svg" else describe_missing_glyphs(opened.project, figure_options)
    return [*opened.warnings, *(answer.warnings if answer else ()), *glyph_warnings]


def _pin_scenario(project: Project, against: Any, against_beta: float | None) -> Project:
    """Return `project` with a pinned scenario of seed nodes `against` and β `against_beta`.

    Either defaults to the project's own value. If both are None, nothing is pinned.
    """
    if against is None and against_beta is None:
        return project
    options = resolve_spread_options(Analysis(project))
    options = options if against_beta is None else replace(options, beta=against_beta)
    pinned_project = (
        project
        if against is None
        else edits.set_seed_nodes(project, project.network.resolve_nodes(to_strings(against)))
    )
    return replace(edits.pin_scenario(pinned_project, options), seed_nodes=project.seed_nodes)


def _pop_options(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove those of `names` that are in `options`, and return them as a dictionary."""
    return {name: options.pop(name) for name in names if name in options}


def _apply_view_changes(project: Project, view: View, changes: dict[str, Any]) -> View:
    """Return `view` with `changes` applied, after resolving their node and attribute names."""
    for name, field_name in (("select", "selected"), ("around", "focus")):
        if name in changes:
            (changes[field_name],) = project.network.resolve_nodes([str(changes.pop(name))])
    # Act colours by the selected node's signal, even in a project without seed nodes.
    tab_choices = ("signal", "arrival") if "selected" in changes and changes.get("tab") == TabId.ACT else ()
    for name in ("colour_by", "size_by", "segment_by"):
        if changes.get(name, AUTO) not in (AUTO, UNIFORM_SIZE, "added", *tab_choices):
            changes[name] = resolve_attribute_name(project, changes[name])
    return replace(view.switch_tab(changes.get("tab", view.tab)), **changes)
