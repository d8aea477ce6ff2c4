"""The import entry point: `read_network` builds a network and a report from any supported source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from desktop_app.files.column_names import is_role_name
from desktop_app.files.edges.edge_files import EdgeData, EdgeFileSet
from desktop_app.files.edges.edge_list import MISSING_ID_MARKERS, EdgeRows
from desktop_app.files.edges.matrix import is_incidence_matrix, is_matrix, read_matrix
from desktop_app.files.format_detection import (
    GRAPH_FORMATS,
    MATRIX_MARKET,
    NON_TABULAR_FORMATS,
    detect_format,
    read_graph,
)
from desktop_app.files.formats.lists import read_matrix_market
from desktop_app.files.formats.parsed_graph import ParsedGraph, convert_networkx_graph
from desktop_app.files.import_options import NO_COLUMN, ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing.column_types import count_shared_values, has_integer_ids
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.parsing.numbers import parse_weights
from desktop_app.files.readers.in_memory import read_sparse_matrix, to_paths, to_table_source
from desktop_app.files.readers.input_files import classify_input_files, expand_paths
from desktop_app.files.readers.node_table import NodeTable, build_node_table, read_node_table
from desktop_app.files.readers.sheets import has_node_sheet, open_further_sheets
from desktop_app.files.roles.description import mark_graph_id
from desktop_app.files.roles.edge_columns import detect_graph_weight
from desktop_app.files.roles.node_columns import detect_node_roles
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.table import ROW_NUMBER, Table, get_source_name, open_table
from desktop_app.model.calls.records import CallRecords
from desktop_app.model.core.arrays import BoolArray, FloatArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.graph.network import Network
from desktop_app.model.invalid_cells import get_invalid_cell_column_name


@dataclass(frozen=True, eq=False)
class ImportResult:
    """The network, node table and report of one import.

    If `calls` is set, `network` has no edges yet: they depend on options that can change later.
    `positions` has shape (nodes, 2) and comes from a graph file.
    """

    network: Network
    node_table: NodeTable
    report: ImportReport
    calls: CallRecords | None = None
    positions: FloatArray | None = None
    service_numbers: tuple[str, ...] = ()


def read_network(
    network_source: Any, node_source: Any, options: ImportOptions, skipped_paths: Sequence[Path] = ()
) -> ImportResult:
    """Import a network and an optional node table, from paths or data frames.

    `network_source` may also be a networkx graph or a scipy sparse matrix. `skipped_paths`, such as
    exclusion files, are omitted from a directory or a list of paths.
    """
    sources, node_sources = resolve_sources(network_source, node_source, options, skipped_paths)
    reader = NetworkReader(node_sources, options)
    with wrap_read_errors(get_source_name(sources[0])):
        return reader.read_sources(sources)


def resolve_sources(
    network_source: Any, node_source: Any, options: ImportOptions, skipped_paths: Sequence[Path] = ()
) -> tuple[list[Any], list[Path | pl.DataFrame]]:
    """Return the edge sources and the node table sources, which may be detected among the paths."""
    node_paths = expand_paths(to_paths(node_source), include_graphs=False)
    node_sources: list[Path | pl.DataFrame] = [*node_paths]
    if not node_paths and node_source is not None and not (isinstance(node_source, list | tuple) and not node_source):
        if (frame := to_table_source(node_source)) is None:
            raise InputError(f"Give {make_option_placeholder('members')} as paths or a data frame.")
        node_sources = [frame]
    sources: list[Any] = [network_source if (table := to_table_source(network_source)) is None else table]
    if paths := to_paths(network_source):
        sources, detected_paths = classify_input_files(paths, node_paths, options, skipped_paths)
        node_sources = node_sources or [*detected_paths]
    return sources, node_sources


def resolve_paths(sources: Sequence[Any]) -> tuple[Path, ...]:
    """Return the absolute paths of `sources`; empty unless all are paths."""
    return tuple(path.resolve() for path in to_paths(list(sources)))


class NetworkReader:
    """One import: dispatches on the source's format, joins the node table and fills `report`."""

    def __init__(
        self,
        node_sources: list[Path | pl.DataFrame],
        options: ImportOptions,
        earlier_snapshots: pl.DataFrame | None = None,
    ) -> None:
        self._node_sources = node_sources
        self._options = options
        self._earlier_snapshots = earlier_snapshots
        self.report = ImportReport(node_paths=resolve_paths(node_sources))

    def read_sources(self, sources: list[Any]) -> ImportResult:
        """Import one graph, one matrix, or any number of edge or call record tables."""
        self.report.edge_paths = resolve_paths(sources)
        options = self._options
        source = sources[0]
        formats = [_detect_source_format(item) for item in sources]
        if len(sources) > 1 and set(formats) & NON_TABULAR_FORMATS:
            raise InputError("only tables can be opened together. Open a graph file by itself.")
        if formats[0] in GRAPH_FORMATS:
            return self._import_graph(read_graph(source, options))
        if hasattr(source, "is_directed") and not isinstance(source, pl.DataFrame):
            return self._import_graph(convert_networkx_graph(source))
        tables = [open_table(item, options) for item in sources] if _is_tabular(source, formats[0]) else []
        if not self._node_sources and len(tables) == 1 and has_node_sheet(tables[0], options):
            self._node_sources = [source]
            self.report.node_paths = self.report.edge_paths
        if not self._node_sources and (options.label not in ("", NO_COLUMN) or options.id):
            raise InputError(
                f"labels and ids come from a member table. Give one with {make_option_placeholder('members')}."
            )
        if not self._node_sources and options.policy_columns:
            raise InputError(
                f"the column “{options.policy_columns[0]}” must be in a member table. Give one "
                f"with {make_option_placeholder('members')}."
            )
        if formats[0] == MATRIX_MARKET:
            return self._import_edge_rows(partial(read_sparse_matrix, read_matrix_market(source), first_id=1))
        if hasattr(source, "tocsr"):
            return self._import_edge_rows(partial(read_sparse_matrix, source))
        if not tables:
            raise InputError("give a path, a data frame, a networkx graph, a scipy matrix or a Project.")
        if len(tables) == 1 and is_matrix(tables[0], options):
            return self._import_matrix(tables[0])
        return self._import_edge_files(EdgeFileSet(tables, options, self.report))

    def load_node_table(self, endpoint_ids: pl.Series, has_calls: bool = False) -> NodeTable | None:
        """Read the node table, if there is one. `endpoint_ids` is a sample of the ids in the edges."""
        if not self._node_sources:
            return None
        tables = [open_table(source, self._options, is_node_table=True) for source in self._node_sources]
        if len(tables) == 1:
            sheets, messages = open_further_sheets(tables[0], [column.name for column in self.report.edge_columns])
            tables += sheets
            self.report.assumptions += messages
        with wrap_read_errors(tables[-1].path):
            return read_node_table(tables, self._options, self.report, endpoint_ids, has_calls, self._earlier_snapshots)

    def _import_edge_files(self, files: EdgeFileSet) -> ImportResult:
        node_table = self.load_node_table(files.endpoint_sample, files.has_calls)
        reused_numbers = node_table.reused_numbers if node_table else None
        result = self.build_result(files.read_edge_data(create_id_encoder(node_table), reused_numbers), node_table)
        ids = result.network.ids
        if len(markers := ids.filter(ids.is_in(MISSING_ID_MARKERS))) and has_integer_ids(ids):
            self.report.assumptions.append(
                f"“{markers[0]}” is read as a member, although all other ids are integers. "
                "If it means missing, empty those cells."
            )
        return result

    def _import_matrix(self, table: Table) -> ImportResult:
        """Import a matrix. An incidence matrix gives the node column "mode": 2 for its columns, otherwise 1."""
        result = self._import_edge_rows(lambda id_encoder: read_matrix(table, self._options, id_encoder, self.report))
        network = result.network
        if "mode" in network.columns or not is_incidence_matrix(table):
            return result
        modes = (network.ids.is_in(table.columns[1:]).cast(pl.Int64) + 1).alias("mode")
        return replace(result, network=replace(network, columns=pl.DataFrame([*network.columns, modes])))

    def _import_edge_rows(self, read_rows: Callable[[IdEncoder], EdgeRows]) -> ImportResult:
        """Import the rows that `read_rows` returns, reindexed so that the node table's ids come first."""
        source_encoder = IdEncoder()
        rows = read_rows(source_encoder)
        node_table = self.load_node_table(source_encoder.ids)
        id_encoder = create_id_encoder(node_table)
        (index_map,) = id_encoder.encode_ids(source_encoder.ids)
        rows = replace(rows, sources=index_map[rows.sources], targets=index_map[rows.targets])
        return self.build_result(EdgeData(id_encoder.ids, rows), node_table)

    def build_result(self, edge_data: EdgeData, node_table: NodeTable | None) -> ImportResult:
        """Join `edge_data` with `node_table`, and report the ids that occur in only one of them."""
        ids = edge_data.ids
        if not len(ids):
            raise InputError("there are no ties in it.")
        if node_table is not None:
            in_edges = np.arange(len(ids)) >= len(node_table.ids)
            in_edges[edge_data.rows.sources] = in_edges[edge_data.rows.targets] = True
            if edge_data.calls:
                record_counts = edge_data.calls.statistics.counts_by_node
                in_edges[: len(record_counts)] |= record_counts > 0
            self._record_unmatched_ids(ids, in_edges, np.arange(len(ids)) < len(node_table.ids))
        return replace(
            self._assemble_network(ids, edge_data.rows, node_table),
            calls=edge_data.calls,
            service_numbers=edge_data.service_numbers,
        )

    def _import_graph(self, graph: ParsedGraph) -> ImportResult:
        """Import `graph`. A node table adds nodes, and takes precedence over the graph's attributes."""
        options, report = self._options, self.report
        cells = graph.build_node_cells()
        if not len(cells) and not graph.edges:
            raise InputError("there are no members in it.")
        id_encoder = IdEncoder()
        id_encoder.encode_ids(cells["id"])
        sources, targets, attributes = graph.build_edge_columns(options)
        weight_name, weight_messages = detect_graph_weight(attributes, options)
        report.assumptions += weight_messages
        weights = None
        if weight_name is not None:
            weights = parse_weights(attributes[weight_name].fill_null("1"), sources + "–" + targets, ".")
        source_indices, target_indices = id_encoder.encode_ids(sources, targets)
        rows = EdgeRows(source_indices, target_indices, weights, graph.is_directed)
        report.rows_read = len(sources)
        ids = id_encoder.ids
        keys = [ids, *(column for column in cells.drop("id") if _is_id_attribute(column, len(ids)))]
        node_table = self.load_node_table(pl.concat([column.alias("id") for column in keys]))
        graph_options = replace(options, id="id") if node_table is None else ImportOptions(id="id")
        if node_table is not None:
            ids = max(keys, key=lambda key: count_shared_values(key, node_table.ids)).alias("id")
            cells = cells.with_columns(id=ids[: len(cells)])
        cells = cells.with_row_index(ROW_NUMBER, 1)
        roles = detect_node_roles(cells, graph_options)
        graph_nodes = build_node_table(cells, roles, graph_options, ImportReport() if node_table else report)
        if node_table is None:
            report.node_columns = mark_graph_id(report.node_columns)
        else:
            graph_node_count = len(ids)
            ids = pl.concat([ids, node_table.ids.alias("id")]).unique(maintain_order=True)
            in_node_table = ids.is_in(node_table.ids.implode()).to_numpy()
            self._record_unmatched_ids(ids, np.arange(len(ids)) < graph_node_count, in_node_table)
            graph_nodes = merge_node_tables(graph_nodes.reindex_rows(ids), node_table.reindex_rows(ids))
        result = self._assemble_network(ids, rows, graph_nodes)
        return replace(result, positions=graph.build_position_array() if len(ids) == len(cells) else None)

    def _record_unmatched_ids(self, ids: pl.Series, in_edges: BoolArray, in_node_table: BoolArray) -> None:
        """Record the ids only in the edges or only in the node table; raise if none is in both."""
        report = self.report
        report.only_in_edges.add_items(ids.filter(in_edges & ~in_node_table))
        report.only_in_node_table.add_items(ids.filter(in_node_table & ~in_edges))
        if in_edges.any() and in_node_table.any() and not (in_edges & in_node_table).any():
            raise InputError(
                f"none of its ids ({report.only_in_edges}) is in the member table "
                f"({report.only_in_node_table}). Is the right column the id ({make_option_placeholder('id')})? "
                f"If they are phone numbers, give {make_option_placeholder('country')}."
            )

    def _assemble_network(self, ids: pl.Series, rows: EdgeRows, node_table: NodeTable | None) -> ImportResult:
        """Merge `rows` into edges, align `node_table` with `ids`, and record the counts in the report."""
        options, report = self._options, self.report
        is_directed = rows.is_directed or options.directed
        edges = merge_rows(rows.sources, rows.targets, rows.weights, is_directed)
        report.self_loops = int((rows.sources == rows.targets).sum())
        report.edges_created = len(edges)
        report.duplicates_merged = len(rows.sources) - report.self_loops - len(edges)
        node_table = NodeTable(ids, pl.DataFrame()) if node_table is None else node_table.reindex_rows(ids)
        network = Network(ids, edges, node_table.columns, node_table.names, options.strengths)
        return ImportResult(network, node_table, report)


def create_id_encoder(node_table: NodeTable | None) -> IdEncoder:
    """Return an encoder in which the ids of `node_table`, if any, have the first indices."""
    id_encoder = IdEncoder()
    if node_table is not None:
        id_encoder.encode_ids(node_table.ids)
    return id_encoder


def _detect_source_format(source: Any) -> str:
    with wrap_read_errors(get_source_name(source)):
        return detect_format(source) if isinstance(source, Path) else ""


def _is_tabular(source: Any, file_format: str) -> bool:
    return isinstance(source, Path | pl.DataFrame) and file_format not in NON_TABULAR_FORMATS


def _is_id_attribute(attribute: pl.Series, node_count: int) -> bool:
    """Return whether `attribute` could be the real id; igraph and others use serial node ids."""
    has_id_name = is_role_name(attribute.name.removesuffix(" attribute"), ["id", "name", "label"])
    return has_id_name and attribute.drop_nulls().n_unique() == node_count


def merge_node_tables(base: NodeTable, override: NodeTable) -> NodeTable:
    """Merge two node tables with the same rows; columns and fields of `override` take precedence."""
    changes = {name: value for name, value in vars(override).items() if value is not None}
    outdated = set(map(get_invalid_cell_column_name, override.columns.columns))
    columns = {column.name: column for column in base.columns if column.name not in outdated}
    columns |= {column.name: column for column in override.columns}
    changes |= {"columns": pl.DataFrame(columns), "stored_arrays": base.stored_arrays | override.stored_arrays}
    return replace(base, **changes)
