"""`find_redundant_legs` agrees with a direct matching of each pair's legs."""

from collections import defaultdict

import numpy as np
import pytest

from desktop_app.model.calls import legs
from desktop_app.model.calls.records import RECORD_DTYPE


def match_legs_directly(records, canonical_indices, is_incoming):
    """Return the indices of the incoming legs that a first-in, first-out matching within 5 seconds pairs off."""
    waiting_legs, matched_indices = defaultdict(list), []
    rows = records.tolist()
    for index in sorted(range(len(rows)), key=lambda index: (rows[index][2], is_incoming[index])):
        caller, callee, time, _ = rows[index]
        queue = waiting_legs[canonical_indices[caller], canonical_indices[callee]]
        queue[:] = [other for other in queue if time - rows[other][2] <= 5]
        if queue and is_incoming[queue[0]] != is_incoming[index]:
            other = queue.pop(0)
            matched_indices.append(index if is_incoming[index] else other)
        else:
            queue.append(index)
    return sorted(matched_indices)


@pytest.mark.parametrize(
    ("record_count", "node_count", "time_span"), [(300, 4, 200), (20_000, 20, 600), (20_000, 70, 1), (20_000, 70, 30)]
)
@pytest.mark.parametrize("is_sorted", [False, True])
def test_legs_match_first_in_first_out(record_count, node_count, time_span, is_sorted, monkeypatch):
    monkeypatch.setattr(legs, "_RECORDS_PER_PASS", 8_000)
    generator = np.random.default_rng(0)
    records = np.zeros(record_count, RECORD_DTYPE)
    records["caller"], records["callee"] = generator.integers(node_count, size=(2, record_count))
    times = generator.integers(time_span, size=record_count)
    records["time"] = np.sort(times) if is_sorted else times
    is_incoming = generator.random(record_count) < 0.4
    canonical_indices = np.array([0, 0, -1, *range(3, node_count)])
    expected_indices = match_legs_directly(records, canonical_indices, is_incoming)
    assert 0 < len(expected_indices) < is_incoming.sum()
    is_redundant = legs.find_redundant_legs(records, canonical_indices, is_incoming, None)
    assert np.flatnonzero(is_redundant).tolist() == expected_indices
