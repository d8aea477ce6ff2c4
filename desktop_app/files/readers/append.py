"""Incremental import: further call records, or a new node table, on top of a previous import."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from desktop_app.files.column_names import normalise_name
from desktop_app.files.edges.edge_files import EdgeFileSet, merge_call_records
from desktop_app.files.import_options import EDGE_ROLES, NO_COLUMN, ROLES, ImportOptions
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.parsing.phones import find_id_indices, to_known_ids
from desktop_app.files.readers.import_network import (
    ImportResult,
    NetworkReader,
    create_id_encoder,
    merge_node_tables,
    resolve_paths,
    resolve_sources,
)
from desktop_app.files.readers.in_memory import to_paths
from desktop_app.files.readers.input_files import is_node_table_file
from desktop_app.files.readers.node_table import NodeTable
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.table import Table, get_source_name, open_table
from desktop_app.model.calls.records import CallRecords
from desktop_app.model.contact_policy import ColumnPolicy, find_policies
from desktop_app.model.core.arrays import Array
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.graph.network import Network

_ID_SAMPLE_SIZE = 5_000


@dataclass(frozen=True, eq=False)
class PreviousImport:
    """The data that a project already holds, with its current node table, import options and edge roles."""

    network: Network
    node_table: NodeTable | None
    calls: CallRecords | None
    service_numbers: tuple[str, ...]
    options: ImportOptions
    snapshots: pl.DataFrame | None
    edge_roles: dict[str, str]


def append_data(
    previous: PreviousImport,
    call_source: Any,
    node_source: Any,
    option_overrides: dict[str, Any],
    skipped_paths: Sequence[Path] = (),
) -> tuple[ImportResult, ImportOptions]:
    """Import `call_source` and `node_source` as if they had been read together with `previous`.

    Either may be None. `option_overrides` replaces fields of `previous.options`. Return the result
    and the options used. `skipped_paths` is as for `read_network`.
    """
    options = replace(previous.options, **option_overrides)
    paths = to_paths(call_source)
    if node_source is None and len(paths) == 1 and is_node_table_file(paths[0], options):
        call_source, node_source = None, paths[0]
    sources, node_sources = resolve_sources(call_source, node_source, options, skipped_paths)
    if call_source is not None and not all(isinstance(source, Path | pl.DataFrame) for source in sources):
        raise InputError(f"Give {make_option_placeholder('add')} as paths or a data frame.")
    call_tables = [] if call_source is None else [open_table(source, options) for source in sources]
    node_tables = [open_table(source, options, is_node_table=True) for source in node_sources]
    options = replace(_reset_missing_columns(options, call_tables, node_tables), **option_overrides)
    reader = NetworkReader(node_sources, options, previous.snapshots)
    reader.report.edge_paths = resolve_paths(sources)
    with wrap_read_errors(get_source_name(sources[0] if call_tables else node_sources[-1])):
        files = (
            EdgeFileSet(call_tables, _apply_edge_roles(options, previous.edge_roles, call_tables), reader.report)
            if call_tables
            else None
        )
        if files and not (files.has_calls and previous.calls):
            raise InputError("only call records can be added, to a project of call records.")
        endpoint_ids = previous.network.ids.gather_every(previous.network.size // _ID_SAMPLE_SIZE + 1)
        node_table = reader.load_node_table(endpoint_ids, previous.calls is not None)
        if previous.calls is None:
            assert node_table is not None
            return _update_node_table(previous, node_table, reader), options
        node_table = node_table or previous.node_table
        id_encoder = create_id_encoder(node_table)
        record_streams = chain(
            [_reindex_previous_calls(previous, id_encoder)], files.iter_record_streams(id_encoder) if files else ()
        )
        has_durations = previous.calls.has_durations or bool(files and files.has_durations)
        is_summed = previous.calls.is_summed or bool(files and files.is_summed)
        reused_numbers = node_table.reused_numbers if node_table else None
        edge_data = merge_call_records(
            record_streams,
            has_durations,
            is_summed,
            id_encoder,
            options,
            reader.report,
            reused_numbers,
            previous.service_numbers,
        )
        return reader.build_result(edge_data, node_table), options


def _reset_missing_columns(options: ImportOptions, edge_tables: list[Table], node_tables: list[Table]) -> ImportOptions:
    """Clear each column option that names a column absent from a new table, so it is redetected."""
    reset_options: dict[str, Any] = {
        name: ""
        for name, role in ROLES.items()
        for table in (node_tables if role.is_node_role else edge_tables)
        if normalise_name(getattr(options, name)) not in (NO_COLUMN, *map(normalise_name, table.columns))
    }
    return replace(options, **reset_options)


def _apply_edge_roles(options: ImportOptions, roles: dict[str, str], tables: list[Table]) -> ImportOptions:
    """Specify the `roles` that were detected earlier, if every table has their columns and none is overridden."""
    is_applicable = all(set(roles.values()) <= set(table.columns) for table in tables)
    is_overridden = any(getattr(options, role) not in ("", roles.get(role, NO_COLUMN)) for role in EDGE_ROLES)
    specified_roles: dict[str, Any] = roles
    return replace(options, **specified_roles) if is_applicable and not is_overridden else options


def _find_previous_policies(previous: PreviousImport) -> dict[str, ColumnPolicy]:
    arguments = previous.options.get_policy_arguments(ignore_none=True)
    return find_policies(previous.network.columns, *arguments)


def _reindex_previous_calls(previous: PreviousImport, id_encoder: IdEncoder) -> Iterator[Array]:
    """Yield the call records of `previous`, with node indices assigned by `id_encoder`."""
    assert previous.calls is not None
    active_nodes = np.flatnonzero(previous.calls.statistics.counts_by_node)
    # A barred customer who has no records and is absent from the new table stays as a
    # non-customer node. Otherwise their opt-out would be lost before they return.
    for policy in _find_previous_policies(previous).values():
        active_nodes = np.union1d(active_nodes, np.flatnonzero(policy.is_barred))
    index_map = np.zeros(previous.network.size, np.int32)
    (index_map[active_nodes],) = id_encoder.encode_ids(previous.network.ids.gather(active_nodes))
    for chunk in previous.calls.iter_chunks():
        records = chunk.copy()
        records["caller"], records["callee"] = (index_map[chunk["caller"]], index_map[chunk["callee"]])
        yield records


def _update_node_table(previous: PreviousImport, new_table: NodeTable, reader: NetworkReader) -> ImportResult:
    """Apply `new_table` to a network without call records.

    All existing nodes are retained, as are the columns that `new_table` lacks.
    """
    known_ids = previous.network.ids
    node_indices = find_id_indices(new_table.ids, known_ids, previous.options.country)
    if not (node_indices >= 0).any():
        raise InputError(f"none of its ids is a member's. Is {make_option_placeholder('id')} right?")
    table_ids = to_known_ids(new_table.ids, node_indices, known_ids)
    ids = pl.concat([known_ids, table_ids.filter(node_indices < 0)])
    node_table = replace(new_table, ids=table_ids).reindex_rows(ids)
    if previous.node_table is not None:
        # `carry_over_policy` merges the policy columns, and must see which the new table lacks.
        columns = previous.node_table.columns.drop(list(_find_previous_policies(previous)))
        node_table = merge_node_tables(replace(previous.node_table, columns=columns).reindex_rows(ids), node_table)
    network = replace(previous.network, ids=ids, columns=node_table.columns, display_names=node_table.names)
    return ImportResult(network, node_table, reader.report)
