"""The presenter of the Infer tab for classifiers on a flat table of node features."""

from dataclasses import replace

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.definition import NodeAttribute
from desktop_app.analysis.attributes.registry import AttributeValues
from desktop_app.analysis.queries.graph import get_visible_labels
from desktop_app.analysis.queries.inference import get_feature_table, get_observed_data
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.text import format_count
from desktop_app.model.graph.network import Network
from desktop_app.model.inference.tabular.provenance import (
    describe_feature,
    find_averaged_column,
    find_contributing_nodes,
)
from desktop_app.model.labels import Labels
from desktop_app.project.inspection.formatting import format_cell, format_number_cell
from desktop_app.scene.encoding.class_markers import build_class_markers
from desktop_app.scene.encoding.colouring import Colouring, build_colouring
from desktop_app.scene.frame.frame import Caption, NodeMarkers
from desktop_app.scene.frame.highlight import Highlight
from desktop_app.scene.tabs.infer.presenter import InferPresenter
from desktop_app.scene.tabs.presenter import TabularResults

_MAX_LISTED_VALUES = 8


class FeaturesPresenter(InferPresenter):
    """Shows the known labels at step 0, then one feature per step, and last the inferred labels."""

    step_name = "Step"
    shows_calculation = True

    @property
    def _feature_names(self) -> list[str]:
        return get_feature_table(self.analysis).columns if self.has_labels else []

    def count_rounds(self) -> int:
        return len(self._feature_names) + 1 if self.has_labels else 0

    def get_playback_speed(self) -> float:
        return 0.45

    def get_selected_column(self) -> str:
        return self._feature_names[self.current_round - 1] if 0 < self.current_round <= len(self._feature_names) else ""

    def find_column_step(self, name: str) -> int:
        return self._feature_names.index(name) + 1 if name in self._feature_names else self.count_rounds()

    def get_results(self) -> TabularResults | None:
        return self._get_feature_table() if self.has_labels else None

    @query
    def _get_feature_table(self) -> QueryCall[TabularResults]:
        analysis = self.analysis
        return QueryCall(
            _build_feature_table, self.project.network, get_visible_labels(analysis), get_feature_table(analysis)
        )

    @query
    def _get_colouring(self, feature_name: str) -> QueryCall[Colouring]:
        column = get_feature_table(self.analysis)[feature_name]
        is_numeric = column.dtype.is_numeric()
        attribute = NodeAttribute(feature_name, lambda *_: column, _format_cell, is_numeric)
        values = AttributeValues("feature", attribute, column, (feature_name, get_observed_data(self.analysis)))
        return QueryCall(build_colouring, values, None, get_visible_labels(self.analysis), self.theme)

    @query
    def _find_source_nodes(self, feature_name: str, node: int) -> QueryCall[IndexArray]:
        """Return the nodes from which the feature `feature_name` of `node` is computed."""
        return QueryCall(find_contributing_nodes, get_observed_data(self.analysis), feature_name, node)

    def build_markers(self) -> NodeMarkers:
        if not (feature_name := self.get_selected_column()):
            return super().build_markers()
        column = get_feature_table(self.analysis)[feature_name]
        class_markers = build_class_markers(get_visible_labels(self.analysis), self.theme)
        return replace(
            self._get_colouring(feature_name).markers,
            format_value=lambda node: "–" if column[node] is None else _format_short_cell(column[node]),
            format_annotation=class_markers.format_annotation,
            longest_annotation=class_markers.longest_annotation,
        )

    def build_highlight(self) -> Highlight | None:
        """Highlight the nodes from which the selected cell of the feature table is computed."""
        if self.selected_node is None or not (feature_name := self.get_selected_column()):
            return None
        sources = self._find_source_nodes(feature_name, self.selected_node)
        adjacency = self.project.network.adjacency
        neighbours = np.intersect1d(sources, adjacency.neighbours[adjacency.get_row_slice(self.selected_node)])[:400]
        highlighted = np.append(sources, self.selected_node)
        return Highlight(highlighted, True, self.selected_node, neighbours, np.full(len(neighbours), 0.7))

    def build_caption(self) -> Caption:
        status = self.get_selected_column() or ("Inferred from the table" if self.current_round else "Labels")
        hint = "Click a cell of the table to see what it was computed from"
        return replace(super().build_caption(), status=status, hint=hint)

    def build_messages(self) -> None:
        return None

    def format_explanation(self) -> str:
        if not (feature_name := self.get_selected_column()):
            return ""
        definition = f"“{feature_name}” is {describe_feature(get_observed_data(self.analysis), feature_name)}."
        if self.selected_node is None:
            return definition
        cell = get_feature_table(self.analysis)[feature_name][self.selected_node]
        value = "empty" if cell is None else _format_cell(cell)
        sources = self._find_source_nodes(feature_name, self.selected_node)
        averaged_column = find_averaged_column(get_observed_data(self.analysis), feature_name)
        verb = "averaged from" if averaged_column else "from"
        source_text = f", {verb} the {format_count(len(sources), 'member')} lit" if len(sources) else ""
        if averaged_column and 0 < len(sources) <= _MAX_LISTED_VALUES:
            values = get_feature_table(self.analysis)[averaged_column].gather(sources)
            source_text += f": {', '.join(map(_format_cell, values))}"
        return f"{definition} For {self.get_node_name(self.selected_node, 'this member')} it is {value}{source_text}."

    def format_calculation(self) -> str:
        return self.format_explanation()


def _format_cell(cell: object) -> str:
    return format_number_cell(cell) if isinstance(cell, float) else format_cell(cell)


def _format_short_cell(cell: object) -> str:
    """Format `cell` briefly enough to fit inside a marker."""
    return f"{cell:.2g}" if isinstance(cell, float) and abs(cell) < 10 else _format_cell(cell)[:6]


def _build_feature_table(network: Network, labels: Labels, features: pl.DataFrame) -> TabularResults:
    table = pl.DataFrame({"label": labels.to_text()}).hstack(features)
    formatters = dict.fromkeys(features.columns, format_number_cell)
    return TabularResults(table, pl.int_range(network.size, eager=True), formatters, row_names=network.names)
