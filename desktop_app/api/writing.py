"""API functions that write figures, reports, tables, networks and projects."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from desktop_app.analysis.graph_export import export_risk_graph
from desktop_app.api.keywords import DataSource, DateLike, FilePath, collect_options, emit_warnings
from desktop_app.api.loading import LoadOptions
from desktop_app.files.writers.contact_lists import write_contact_list
from desktop_app.files.writers.graphs import add_class_columns, build_edge_table
from desktop_app.loading.open_project import open_project
from desktop_app.project.state import Project
from desktop_app.project.view import create_initial_view
from desktop_app.qt_libraries import require_qt
from desktop_app.questions.registry import INFER_OPTIONS, PLAN_OPTIONS
from desktop_app.storage.overwrite_check import save_unless_destructive


def snapshot(
    network: DataSource,
    path: FilePath,
    *,
    size: tuple[int, int] | None = None,
    tab: str | None = None,
    subject: str | None = None,
    round: int | None = None,
    at: DateLike | None = None,
    select: Any = None,
    around: Any = None,
    against: Any = None,
    against_beta: float | None = None,
    colour_by: str | None = None,
    colour_scale: str | None = None,
    size_by: str | None = None,
    layout: str | None = None,
    flip: bool | None = None,
    show_off_net: bool | None = None,
    full_legend: bool | None = None,
    zoom: bool | None = None,
    least_risk: float | None = None,
    only_label: str | None = None,
    only: str | None = None,
    least_strength: float | None = None,
    question: str | None = None,
    outcome: str | None = None,
    segment_by: str | None = None,
    strip: str | None = None,
    text_size: float | None = None,
    background: str | None = None,
    title: str | bool | None = None,
    caption: str | None = None,
    legend: bool | None = None,
    formula: bool | None = None,
    parameters: bool | None = None,
    names: bool | None = None,
    values: bool | None = None,
    **loading: Any,
) -> None:
    """Draws a .png, .svg, .pdf or .gif. It needs Qt's libraries, but no display.

    Args:
        network: Ties, call records or a project.
        path: The file to write.
        size: Width and height in pixels (1920, 1080).
        tab: "spread", "infer", "evaluate" or "act".
        subject: "network", "strip", or the name of one of the tab's charts.
        round: The round to show, by default the last.
        at: Draw the dated records as they stood then. A .gif plays them all.
        select: The member whose route and charts are shown.
        around: Show only this member's ego network.
        against: The seed nodes of a second scenario, drawn beside this one with their difference.
        against_beta: That scenario's β.
        colour_by: A member attribute, such as "group", "label", "signal", "arrival", "risk", "added" or a column.
        colour_scale: Whether a column's whole numbers are "categories" or "numbers". By default, by its name.
        size_by: A member attribute, such as "ties", "pagerank" or a column; or "same".
        layout: "auto", "communities", "distance", "layered", "geographic" or "file".
        flip: Whether to turn the file's positions upside down.
        show_off_net: Whether to draw the numbers that are not in the customer table.
        full_legend: Whether to list more of the categories than the seven largest.
        zoom: Whether to fill the picture with the region that a signal affects, if that is small.
        least_risk: Hide members with a lower risk.
        only_label: Show only members with this label.
        only: Show only members who meet a condition, such as "plan=Prepaid" or "ties>=5".
        least_strength: Hide weaker ties.
        question: Act's question: "keep", "matters", "forecast" or "segments".
        outcome: Risk "before" the plan, "after" it, or their "difference".
        segment_by: The member attribute whose values are the segments.
        strip: The rounds in a strip, such as "0, 1, 2, last".
        text_size: From 0.5 to 2.5.
        background: "light", "dark" or "transparent".
        title: Text in place of the network's name, or False for no title.
        caption: Text under the picture.
        legend: Whether to draw the legend.
        formula: Whether to draw the typeset rule.
        parameters: Whether to print the settings behind the picture.
        names: Without them, no member's name or id is in the file. They are off by default for
            call records, and where names are phone numbers or e-mail addresses.
        values: Whether to write numbers in marks and beside names.
        loading: Any option of `load`, `spread`, `infer` or `retain`.

    >>> api.snapshot(api.sample("friends"), "alex.svg", start="Alex", size=(1280, 720))
    """
    options = collect_options("snapshot", locals(), (*PLAN_OPTIONS, *INFER_OPTIONS))
    require_qt(with_window=False)
    from desktop_app.render.export.snapshot import write_snapshot

    emit_warnings(write_snapshot(**options | {"path": Path(path)}))


def report(
    network: DataSource,
    path: FilePath,
    *,
    list: DataSource = None,
    by: str | None = None,
    with_names: bool | None = None,
    **loading: Any,
) -> None:
    """Writes a PDF of one or two pages, on churn, the last campaign and the next.

    Args:
        network: Ties, call records or a project.
        path: The file to write.
        list: An earlier contact list, whose effect is reported. By default, the project's last.
        by: The member attribute whose values are the segments.
        with_names: Whether members' names or ids may appear (False).
        loading: Any option of `load` or `retain`.

    >>> api.report(api.sample("friends"), "plan.pdf", start="Alex", budget=2)
    """
    options = collect_options("report", locals(), PLAN_OPTIONS)
    require_qt(with_window=False)
    from desktop_app.render.export.pdf_report import write_report

    options["path"] = Path(path)
    emit_warnings(write_report(**options))


def export_network(
    network: DataSource,
    path: FilePath,
    *,
    start: Any = None,
    start_left: bool | None = None,
    beta: float | None = None,
    baseline: float | None = None,
    rounds: int | None = None,
    rule: str | None = None,
    runs: int | None = None,
    layout: str | None = None,
    flip: bool | None = None,
    **loading: Unpack[LoadOptions],
) -> None:
    """Writes .graphml or .gexf, with positions, labels, columns and risks.

    Args:
        network: Ties, call records or a project.
        path: The file to write.
        start: The seed nodes: the ids or names of members who are assumed to churn.
        start_left: Whether every churner is a seed node.
        beta: The probability that churn passes along a tie of strength 1.
        baseline: The risk of members without one of their own.
        rounds: The number of propagation rounds (6).
        rule: "noisy-or", "echo-free" or "simulated".
        runs: How many cascades the simulated rule averages (2,000).
        layout: "auto", "communities", "distance", "layered", "geographic" or "file".
        flip: Whether to turn the file's positions upside down.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.export_network(api.sample("friends"), "friends.gexf", start="Alex")
    """
    options = collect_options("export_network", locals())
    del options["path"]
    emit_warnings(filter(None, [export_risk_graph(_open_with_warnings(options), Path(path))]))


def to_networkx(network: DataSource, **loading: Unpack[LoadOptions]) -> Any:
    """A Graph, or a DiGraph where strengths differ by direction. Strengths are `weight`.

    Args:
        network: Ties, call records or a project.
        loading: Any option of `load`, such as `members`, `features`, `horizon` or `seed`.

    >>> api.to_networkx(api.sample("friends")).edges["Alex", "Bea"]
    {'weight': 0.95}
    """
    project = _open_with_warnings(collect_options("to_networkx", locals()))
    import networkx

    edges = project.network.weighted_edges
    graph = networkx.Graph() if edges.is_symmetric else networkx.DiGraph()
    node_table = pl.DataFrame({"name": project.network.names})
    if project.own_baselines is not None:
        node_table = node_table.with_columns(baseline=pl.Series(project.own_baselines, nan_to_null=True))
    node_table = add_class_columns(node_table.with_columns(project.network.columns), project.labels)
    rows = node_table.iter_rows(named=True)
    node_attributes = ({key: value for key, value in row.items() if value is not None} for row in rows)
    graph.add_nodes_from(zip(project.network.ids, node_attributes, strict=True))
    graph.add_weighted_edges_from(build_edge_table(replace(project.network, edges=edges, weight_mapping="auto")).rows())
    return graph


def save(project: Project, path: FilePath, *, force: bool = False) -> None:
    """Writes a project file, which `load` and the window open.

    Args:
        project: From `load` or `sample`.
        path: A name that ends in .churnscope.
        force: Whether to replace a project that has campaigns, months or edits that this one lacks.

    >>> api.save(api.sample("friends"), "friends.churnscope")
    """
    save_unless_destructive(project, create_initial_view(project), Path(path), project, force)


def write_table(
    table: pl.DataFrame, path: FilePath, settings: Mapping[str, str] | None = None, *, force: bool = False
) -> None:
    """Writes .csv, .xlsx or .parquet. Text never becomes a formula.

    A contact list's control group goes to a second file, NAME.control-do-not-call.csv.

    Args:
        table: Any polars data frame.
        path: The file to write.
        settings: They become a second sheet in a workbook, and a last column elsewhere.
        force: Whether to overwrite or contradict an earlier list's control file.

    >>> api.write_table(api.spread(api.sample("friends")), "risks.xlsx")
    """
    note = write_contact_list(table, Path(path), settings, force)
    if note and "arm" not in table.columns:
        emit_warnings([note])


def _open_with_warnings(options: dict[str, Any]) -> Project:
    opened = open_project(**options)
    emit_warnings(opened.warnings, depth=2)
    return opened.project
