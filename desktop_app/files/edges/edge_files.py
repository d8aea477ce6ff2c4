"""Combination of edge lists or call records from several files, with id aliases merged."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np
import polars as pl

from desktop_app.files.edges.call_records import LegRecords, RecordBatch, read_call_records
from desktop_app.files.edges.duplicates import find_cross_file_duplicates, find_duplicate_records
from desktop_app.files.edges.edge_list import EdgeRows, iter_column_batches, read_edge_rows
from desktop_app.files.edges.service_numbers import detect_service_numbers
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.import_report import ImportReport
from desktop_app.files.parsing.ids import IdEncoder
from desktop_app.files.parsing.phones import find_id_aliases, strip_float_suffix
from desktop_app.files.roles.description import describe_columns
from desktop_app.files.roles.edge_columns import describe_role_assumptions, detect_edge_roles, sample_endpoint_ids
from desktop_app.files.roles.validation import describe_endpoint_problems, validate_edge_roles, validate_merged_headers
from desktop_app.files.spill import spill_records
from desktop_app.files.streams import wrap_read_errors
from desktop_app.files.tables.table import ROW_NUMBER, Table
from desktop_app.model.calls.legs import find_redundant_legs
from desktop_app.model.calls.records import RECORD_DTYPE, SUMMED_RECORD_DTYPE, CallRecords, convert_records
from desktop_app.model.core.arrays import Array, BoolArray, IndexArray
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.kernel import kernel
from desktop_app.model.core.progress import track_progress

NO_EDGE_ROWS = EdgeRows(np.empty(0, np.int32), np.empty(0, np.int32), None)


@dataclass(frozen=True, eq=False)
class EdgeData:
    """Node ids, and the edge rows or call records that index into them."""

    ids: pl.Series
    rows: EdgeRows = NO_EDGE_ROWS
    calls: CallRecords | None = None
    service_numbers: tuple[str, ...] = ()


class EdgeFileSet:
    """Edge tables that are read as one. Each has its own header, separator and column order.

    Either all or none must have a time column, and likewise a weight column.
    """

    def __init__(self, tables: list[Table], options: ImportOptions, report: ImportReport) -> None:
        self._options = options
        self._report = report
        self._files = []
        for table in tables:
            with wrap_read_errors(table.path):
                if len(table.first_batch) or len(tables) == 1:
                    self._files.append((table, detect_edge_roles(table, options)))
                    validate_edge_roles(*self._files[-1], options)
        if not self._files:
            raise InputError("there are no ties in it.")
        validate_merged_headers(self._files, options)
        first_table, roles = self._files[0]
        report.file_count = len(tables)
        report.column_roles |= roles
        report.edge_columns = describe_columns(first_table.first_batch.drop(ROW_NUMBER), roles, options)
        report.assumptions += describe_role_assumptions(roles, first_table, options)
        report.assumptions += describe_endpoint_problems(first_table, roles, options)
        report.assumptions += [note for table, _ in self._files for note in table.assumptions]
        self.has_calls = "time" in roles
        for table, table_roles in self._files:
            for role in ("time", "weight"):
                if (role in table_roles) != (role in roles):
                    raise InputError(
                        f"of this and {table.path.name}, only one has a {role} column. Open files "
                        f"of one kind, or give {make_option_placeholder(role, 'none')}."
                    )

    @property
    def endpoint_sample(self) -> pl.Series:
        return sample_endpoint_ids(*self._files[0])

    def read_edge_data(self, id_encoder: IdEncoder, reused_numbers: pl.DataFrame | None) -> EdgeData:
        """Read all files. The ids already in `id_encoder` must be those of the node table."""
        if not self.has_calls:
            return self._read_edge_lists(id_encoder)
        record_streams = self.iter_record_streams(id_encoder)
        return merge_call_records(
            record_streams, self.has_durations, self.is_summed, id_encoder, self._options, self._report, reused_numbers
        )

    def _iter_files(self) -> Iterator[tuple[Table, dict[str, str]]]:
        """Yield (table, roles) for each file, reporting progress and naming it in the skipped rows."""
        for table, roles in track_progress(self._files):
            self._report.rows_skipped.file_name = table.path.name if len(self._files) > 1 else ""
            yield table, roles

    def _iter_time_cells(self) -> Iterator[pl.Series]:
        """Yield the time column of every file in batches, if there are several files."""
        for table, roles in self._files if len(self._files) > 1 else ():
            yield from iter_column_batches(table, roles["time"])

    def _read_edge_lists(self, id_encoder: IdEncoder) -> EdgeData:
        """Concatenate the edge lists, merging id aliases and dropping cross-file duplicates."""
        listed_count = id_encoder.id_count
        parts = []
        for table, roles in self._iter_files():
            with wrap_read_errors(table.path):
                parts.append(read_edge_rows(table, roles, self._options, id_encoder, self._report))
        ids = id_encoder.ids
        index_map = _build_index_map(find_canonical_indices(ids, listed_count, self._options, self._report))
        columns = {
            "sources": index_map[np.concatenate([part.sources for part in parts])],
            "targets": index_map[np.concatenate([part.targets for part in parts])],
        }
        if weights := [part.weights for part in parts if part.weights is not None]:
            columns["weights"] = np.concatenate(weights)
        if len(parts) > 1:
            file_indices = np.repeat(np.arange(len(parts)), [len(part.sources) for part in parts])
            is_duplicate = find_cross_file_duplicates(pl.DataFrame(columns), file_indices)
            self._report.cross_file_duplicates = int(is_duplicate.sum())
            columns = {name: column[~is_duplicate] for name, column in columns.items()}
        rows = EdgeRows(columns["sources"], columns["targets"], columns.get("weights"))
        return EdgeData(_choose_node_ids(ids, index_map, listed_count), rows)

    @property
    def has_durations(self) -> bool:
        return any(roles.keys() & {"duration", "weight"} for _, roles in self._files)

    @property
    def is_summed(self) -> bool:
        return any("call_count" in roles for _, roles in self._files)

    def iter_record_streams(self, id_encoder: IdEncoder) -> Iterator[Iterator[RecordBatch]]:
        """Return, for each file, a lazy iterator over its batches of call records."""

        def iter_batches(table: Table, roles: dict[str, str]) -> Iterator[RecordBatch]:
            with wrap_read_errors(table.path):
                yield from read_call_records(
                    table, roles, self._options, id_encoder, self._report, self._iter_time_cells
                )

        return starmap(iter_batches, self._iter_files())


def merge_call_records(
    record_streams: Iterable[Iterable[RecordBatch]],
    has_durations: bool,
    is_summed: bool,
    id_encoder: IdEncoder,
    options: ImportOptions,
    report: ImportReport,
    reused_numbers: pl.DataFrame | None,
    known_services: tuple[str, ...] = (),
) -> EdgeData:
    """Concatenate call records, merging id aliases and removing service numbers.

    Each of `record_streams` yields batches whose ids it adds to `id_encoder` as it is consumed. A
    record that occurs in several streams counts once, as do the legs of one call. `reused_numbers`
    is the node table's.
    """
    listed_count = id_encoder.id_count
    file_offsets = []
    leg_fields: list[tuple[int, Array, Array | None]] = []
    dtype = SUMMED_RECORD_DTYPE if is_summed else RECORD_DTYPE

    def iter_batches() -> Iterator[Array]:
        record_count = 0
        for stream in record_streams:
            file_offsets.append(record_count)
            for batch in stream:
                if isinstance(batch, LegRecords):
                    leg_fields.append((record_count, batch.is_incoming, batch.call_keys))
                records = batch.records if isinstance(batch, LegRecords) else batch
                record_count += len(records)
                yield convert_records(records, dtype)

    calls = CallRecords(spill_records(iter_batches()), has_durations)
    if not len(calls.records):
        raise InputError("there are no call records under the header.")
    ids = id_encoder.ids
    canonical_indices = find_canonical_indices(ids, listed_count, options, report)
    services = ids.clear()
    if not options.keep_services:
        is_service = detect_service_numbers(ids, calls, canonical_indices, listed_count, known_services)
        report.service_numbers.add_items(ids.filter(is_service & (canonical_indices == np.arange(len(ids)))))
        services = ids.filter(is_service)
        canonical_indices = np.where(is_service, -1, canonical_indices)
    is_dropped = _find_redundant_legs(calls.records, canonical_indices, leg_fields)
    report.merged_legs = int(np.count_nonzero(is_dropped))
    if len(file_offsets) > 1:
        duplicate_indices = find_duplicate_records(calls.records, file_offsets, canonical_indices, is_dropped)
        report.cross_file_duplicates = len(duplicate_indices)
        is_dropped[duplicate_indices] = True
    index_map = _build_index_map(canonical_indices)
    if index_map.max() < len(ids) - 1 or is_dropped.any():
        calls = replace(calls, records=spill_records(_reindex_records(calls, index_map, is_dropped, report)))
    if reused_numbers is not None:
        calls = replace(calls, records=spill_records(_assign_earlier_lines(calls, ids[:listed_count], reused_numbers)))
    if not len(calls.records):
        raise InputError(f"every call is from a hidden number. Give {make_option_placeholder('keep_services')}.")
    all_services = tuple(sorted({*known_services, *services}))
    return EdgeData(_choose_node_ids(ids, index_map, listed_count), calls=calls, service_numbers=all_services)


def _find_redundant_legs(
    records: Array, canonical_indices: IndexArray, leg_fields: list[tuple[int, Array, Array | None]]
) -> BoolArray:
    """Apply `find_redundant_legs` to the (first record index, is_incoming, call keys) of each batch with legs."""
    if not leg_fields:
        return np.zeros(len(records), bool)
    is_incoming = np.zeros(len(records), bool)
    call_keys = np.zeros(len(records), np.int64) if any(keys is not None for *_, keys in leg_fields) else None
    for start, batch_is_incoming, batch_keys in leg_fields:
        rows = slice(start, start + len(batch_is_incoming))
        is_incoming[rows] = batch_is_incoming
        if call_keys is not None and batch_keys is not None:
            call_keys[rows] = batch_keys
    return find_redundant_legs(records, canonical_indices, is_incoming, call_keys)


def _assign_earlier_lines(calls: CallRecords, listed_ids: pl.Series, reused_numbers: pl.DataFrame) -> Iterator[Array]:
    """Yield the records, with each call of a reused number assigned to the line that had the number then."""
    node_indices = pl.int_range(len(listed_ids), dtype=pl.Int32, eager=True)
    lines = reused_numbers.select(pl.col("id", "number").replace_strict(listed_ids, node_indices), "end_time").sort(
        "end_time"
    )
    for chunk in calls.iter_chunks():
        records = chunk.copy()
        for endpoint in ("caller", "callee"):
            rows = np.flatnonzero(np.isin(chunk[endpoint], lines["number"].to_numpy()))
            parties = pl.DataFrame({"row": rows, "number": chunk[endpoint][rows], "time": chunk["time"][rows]})
            earlier = parties.join(lines, "number").filter(pl.col("time") < pl.col("end_time"))
            earlier = earlier.sort("end_time").unique("row", keep="first")
            records[endpoint][earlier["row"].to_numpy()] = earlier["id"].to_numpy()
        yield records


def find_canonical_indices(
    ids: pl.Series, listed_count: int, options: ImportOptions, report: ImportReport
) -> IndexArray:
    """Return the index of the first alias of each of `ids`, and report the merged ids.

    The first `listed_count` ids are the node table's; two aliases among those raise `InputError`.
    """
    aliases = find_id_aliases(ids, options.country)
    canonical_indices = aliases.canonical_indices
    alias_indices = np.flatnonzero(canonical_indices != np.arange(len(ids)))
    if len(alias_indices) and alias_indices[0] < listed_count:
        raise InputError(
            f"the member table has both “{ids[int(canonical_indices[alias_indices[0]])]}” and "
            f"“{ids[int(alias_indices[0])]}”, which are one number. Remove one, or give "
            f"{make_option_placeholder('country', 'none')}."
        )
    report.merged_ids.add_items(ids.gather(alias_indices) + " = " + ids.gather(canonical_indices[alias_indices]))
    report.country = aliases.country if len(alias_indices) else ""
    return canonical_indices


def _build_index_map(canonical_indices: IndexArray) -> IndexArray:
    """Return the consecutive node index of each id, or -1 for a service number."""
    node_indices = np.cumsum(canonical_indices == np.arange(len(canonical_indices))) - 1
    return np.where(canonical_indices < 0, -1, node_indices[canonical_indices]).astype(np.int32)


def _choose_node_ids(ids: pl.Series, index_map: IndexArray, listed_count: int) -> pl.Series:
    """Return one id per node: the node table's, or else the greatest alias, whatever the row order."""
    if index_map.max(initial=-1) == len(ids) - 1:
        return ids
    stripped_ids = strip_float_suffix(ids)
    aliases = pl.DataFrame({"id": stripped_ids, "node_index": index_map}).filter(index_map >= listed_count)
    chosen_ids = aliases.group_by("node_index").agg(pl.col("id").max()).sort("node_index")
    return pl.concat([ids[:listed_count], chosen_ids["id"]])


def _reindex_records(
    calls: CallRecords, index_map: IndexArray, is_dropped: BoolArray, report: ImportReport
) -> Iterator[Array]:
    """Yield the records remapped by `index_map`, without the dropped ones or calls from service numbers.

    A call to a service number becomes a self-call, which counts as activity but creates no edge.
    """
    start = 0
    for chunk in calls.iter_chunks():
        records = np.empty_like(chunk)
        ranges = _compact_records.map_rows(len(chunk), chunk, index_map, is_dropped[start:][: len(chunk)], records)
        start += len(chunk)
        for range_start, range_stop, service_call_count in ranges:
            report.calls_to_services += int(service_call_count)
            yield records[range_start:range_stop]


@kernel
def _compact_records(
    start: int, stop: int, records: Array, index_map: IndexArray, is_dropped: BoolArray, output: Array
) -> tuple[int, int, int]:
    """Write the remapped `records[start:stop]` that are kept to `output`, from `start` on.

    Return the range that they fill, and the number of them that call a service number.
    """
    position, service_call_count = start, 0
    for index in range(start, stop):
        caller, callee = index_map[records[index]["caller"]], index_map[records[index]["callee"]]
        # Every record is written, and a dropped one overwritten, which avoids an unpredictable branch.
        output[position] = records[index]
        output[position]["caller"] = caller
        output[position]["callee"] = caller if callee < 0 else callee
        is_kept = (caller >= 0) & ~is_dropped[index]
        service_call_count += is_kept & (callee < 0)
        position += is_kept
    return start, position, service_call_count
