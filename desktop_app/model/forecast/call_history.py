"""The call records before a reference time, indexed by node in one pass.

Nodes are indexed in id order. Time is measured backwards from the reference time in ticks, with
TICKS_PER_HORIZON to a horizon. A lag is half a horizon, the spacing of earlier cut-offs.
"""

from dataclasses import dataclass

import numpy as np

from desktop_app.model.calls.records import CallOptions, CallRecords
from desktop_app.model.core.arrays import Array, FloatArray, IndexArray
from desktop_app.model.core.kernel import CORE_COUNT, MIN_PARALLEL_SIZE, compiled_kernel
from desktop_app.model.core.parallel import map_in_threads
from desktop_app.model.forecast.temporal_adjacency import TemporalAdjacency
from desktop_app.model.graph.network import Network

TICKS_PER_HORIZON = 960
TICKS_PER_LAG = TICKS_PER_HORIZON // 2
MAX_LAGS = 30
MAX_TICK = 0xFFFF
# An event packs node, neighbour, tick and flags into 64 bits, so one sort orders them all.
NODE_SHIFT = 41
NEIGHBOUR_SHIFT = 18
NEIGHBOUR_MASK = (1 << 23) - 1
TICK_SHIFT = 2
EDGE_FLAG = 2
INCOMING_FLAG = 1


def to_ticks(reference_time: float, times: FloatArray, horizon: float) -> FloatArray:
    """Return the whole ticks from `times` to `reference_time`, up to MAX_TICK; -1 if not before it."""
    return np.clip(np.ceil((reference_time - times) / horizon * TICKS_PER_HORIZON) - 1, -1, MAX_TICK)


@dataclass(frozen=True, eq=False)
class CallHistory:
    """Each node's outgoing and incoming calls, as CSR rows of packed `events`.

    A row is sorted by neighbour, then latest first.

    Attributes:
        call_counts, call_seconds: Totals of the outgoing calls, shape (lags, nodes). The last row
            includes all earlier calls.
        last_ticks: The tick of the last outgoing call, and of the last call in either direction,
            before each cut-off, or MAX_TICK; shape (2, lags, nodes).
        first_ticks: The tick of each node's earliest call, or -1.
        tick_count: The duration of the records.
    """

    indptr: IndexArray
    events: IndexArray
    call_counts: IndexArray
    call_seconds: FloatArray | None
    last_ticks: IndexArray
    first_ticks: IndexArray
    adjacency: TemporalAdjacency
    tick_count: int

    def find_last_ticks(self, counts_incoming: bool) -> IndexArray:
        """Return the tick of each node's last call before each cut-off, or MAX_TICK; shape (lags, nodes)."""
        return self.last_ticks[int(counts_incoming)]


def build_call_history(
    calls: CallRecords, options: CallOptions, network: Network, reference_time: float, horizon: float
) -> CallHistory:
    """Index the `calls` before `reference_time` by node. `horizon` is in seconds."""
    start_time = calls.get_time_range(options)[0]
    tick_count = int(to_ticks(reference_time, np.array(start_time), horizon))
    lag_count = min(tick_count // TICKS_PER_LAG + 3, MAX_LAGS)
    call_seconds = np.zeros((lag_count, network.size), np.float32)
    max_record_count, chunks = calls.expand_records()
    events = np.empty(2 * max_record_count, np.uint64)
    event_count = 0
    for chunk in chunks:
        window = (start_time, reference_time, horizon, float(options.shortest_call))
        event_count = _pack_events(chunk, network.id_rank, *window, events, event_count, call_seconds)
    events = events[:event_count]
    _sort_events(events)
    indptr = np.searchsorted(events, np.arange(network.size + 1, dtype=np.uint64) << np.uint64(NODE_SHIFT))
    events = events.view(np.int64)
    call_counts = np.zeros((lag_count, network.size), np.int32)
    last_ticks = np.empty((2, lag_count, network.size), np.uint16)
    first_ticks = np.empty(network.size, np.int32)
    _summarise_rows.map_rows(network.size, indptr, events, call_counts, last_ticks, first_ticks)
    adjacency = _build_adjacency(indptr, events, options.reciprocal)
    known_seconds = call_seconds if calls.has_durations else None
    return CallHistory(indptr, events, call_counts, known_seconds, last_ticks, first_ticks, adjacency, tick_count)


def _sort_events(events: IndexArray) -> None:
    """Sort `events` in place: partition them into a range for each core, and sort the ranges side by side."""
    parts = [events]
    while 2 * len(parts) <= CORE_COUNT and len(parts[0]) >= MIN_PARALLEL_SIZE:
        map_in_threads(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    map_in_threads(np.ndarray.sort, parts)


@compiled_kernel
def _pack_events(
    records: Array,
    id_ranks: IndexArray,
    start_time: float,
    reference_time: float,
    horizon: float,
    min_duration: float,
    events: IndexArray,
    event_count: int,
    call_seconds: FloatArray,
) -> int:
    """Append two `events` per call in [start_time, reference_time); return the new `event_count`.

    Also add to `call_seconds`. Self-calls and calls under `min_duration` seconds get no EDGE_FLAG.
    """
    for call in records:
        if not start_time <= call["time"] < reference_time:
            continue
        caller = np.int64(id_ranks[call["caller"]])
        callee = np.int64(id_ranks[call["callee"]])
        tick = min(int(np.ceil((reference_time - call["time"]) / horizon * TICKS_PER_HORIZON)) - 1, MAX_TICK)
        if call["duration"] > 0:
            call_seconds[min(tick // TICKS_PER_LAG, len(call_seconds) - 1), caller] += np.rint(call["duration"])
        low_bits = tick << TICK_SHIFT
        if not call["duration"] < min_duration and caller != callee:
            low_bits |= EDGE_FLAG
        events[event_count] = caller << NODE_SHIFT | callee << NEIGHBOUR_SHIFT | low_bits
        events[event_count + 1] = callee << NODE_SHIFT | caller << NEIGHBOUR_SHIFT | low_bits | INCOMING_FLAG
        event_count += 2
    return event_count


@compiled_kernel
def _summarise_rows(
    start_node: int,
    stop_node: int,
    indptr: IndexArray,
    events: IndexArray,
    call_counts: IndexArray,
    last_ticks: IndexArray,
    first_ticks: IndexArray,
) -> None:
    """Fill the last three arguments, the fields of CallHistory, for a range of nodes."""
    lag_count = len(call_counts)
    minima = np.full((2, lag_count), MAX_TICK)
    for node in range(start_node, stop_node):
        first_tick = -1
        for index in range(indptr[node], indptr[node + 1]):
            tick, direction = events[index] >> TICK_SHIFT & MAX_TICK, events[index] & INCOMING_FLAG
            lag = min(tick // TICKS_PER_LAG, lag_count - 1)
            call_counts[lag, node] += 1 - direction
            minima[direction, lag] = min(minima[direction, lag], tick)
            first_tick = max(first_tick, tick)
        first_ticks[node] = first_tick
        outgoing_tick = incoming_tick = MAX_TICK
        for lag in range(lag_count - 1, -1, -1):
            outgoing_tick, incoming_tick = min(outgoing_tick, minima[0, lag]), min(incoming_tick, minima[1, lag])
            last_ticks[0, lag, node], last_ticks[1, lag, node] = outgoing_tick, min(outgoing_tick, incoming_tick)
            minima[0, lag] = minima[1, lag] = MAX_TICK


def _build_adjacency(indptr: IndexArray, events: IndexArray, reciprocal: bool) -> TemporalAdjacency:
    """Return the adjacency that the sorted `events` form."""
    edge_indptr = np.zeros(len(indptr), np.int32)
    # Over-allocation is free: pages that are never written are not committed.
    neighbours = np.empty(len(events), np.int32)
    edge_ticks = np.empty(len(events), np.int32)
    _fill_adjacency(indptr, events, reciprocal, edge_indptr, neighbours, edge_ticks)
    return TemporalAdjacency(edge_indptr, neighbours[: edge_indptr[-1]].copy(), edge_ticks[: edge_indptr[-1]].copy())


@compiled_kernel
def _fill_adjacency(
    indptr: IndexArray,
    events: IndexArray,
    reciprocal: bool,
    edge_indptr: IndexArray,
    neighbours: IndexArray,
    edge_ticks: IndexArray,
) -> None:
    """Reduce the `events` of each (node, neighbour) pair to one CSR entry.

    An edge appears at its first call or, if `reciprocal`, once both directions have had a call.
    """
    entry_count = 0
    earliest = np.full(2, -1)
    for node in range(len(indptr) - 1):
        for index in range(indptr[node], indptr[node + 1]):
            event = events[index]
            if event & EDGE_FLAG:
                earliest[event & INCOMING_FLAG] = event >> TICK_SHIFT & MAX_TICK
            is_last = index + 1 == len(events)
            if is_last or events[index + 1] >> NEIGHBOUR_SHIFT != event >> NEIGHBOUR_SHIFT:
                edge_ticks[entry_count] = min(earliest[0], earliest[1]) if reciprocal else max(earliest[0], earliest[1])
                neighbours[entry_count] = event >> NEIGHBOUR_SHIFT & NEIGHBOUR_MASK
                if edge_ticks[entry_count] >= 0:
                    entry_count += 1
                earliest[0] = earliest[1] = -1
        edge_indptr[node + 1] = entry_count
