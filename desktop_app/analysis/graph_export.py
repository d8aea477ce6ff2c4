"""Exports the network with its layout and node attributes."""

from collections.abc import Iterable
from pathlib import Path

from desktop_app.analysis.attributes.registry import build_attribute_table
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_visible_labels
from desktop_app.files.writers.graphs import add_class_columns, write_network
from desktop_app.project.edits import ensure_layout
from desktop_app.project.state import Project
from desktop_app.project.view import View


def export_graph(analysis: Analysis, view: View, score_names: Iterable[str], path: Path) -> str:
    """Write the network with its layout and attributes to `path`, and return any warning."""
    project = analysis.project
    node_table = add_class_columns(
        build_attribute_table(analysis, view, score_names).drop("label"), get_visible_labels(analysis)
    )
    return write_network(project.network, project.required_layout.xy, node_table, path)


def export_risk_graph(project: Project, path: Path) -> str:
    """Export the network with each node's baseline and final risk, computing a layout if needed."""
    return export_graph(Analysis(ensure_layout(project)), View(), ("baseline", "risk"), path)
