"""Edge merging, weight normalisation, and edges built from call records."""

import numpy as np
import pytest

from desktop_app.model.calls.records import RECORD_DTYPE, CallOptions, CallRecords, build_call_edges
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.graph.edges import merge_rows
from desktop_app.model.lifecycle.inactivity import derive_inactivity_labels


def compute_weights(rows, mapping="auto", directed=False):
    columns = [np.array(column) for column in zip(*rows, strict=True)]
    return np.array(merge_rows(*columns, directed=directed).normalise_weights(mapping)).T.tolist()


def test_weights_up_to_one_are_not_rescaled():
    assert compute_weights([(0, 1), (1, 2), (2, 2)]) == [[1, 1], [1, 1]]
    assert compute_weights([(0, 1, 0.25), (0, 1, 0.75)]) == [[0.5, 0.5]]
    assert compute_weights([(0, 1, 0.25), (1, 0, 0.75)]) == [[0.25, 0.75]]
    assert compute_weights([(1, 0, 0.25)], directed=True) == [[0, 0.25]]


def test_raw_weights_are_summed_and_log_scaled():
    half = pytest.approx([0.5, 0.5])
    assert compute_weights([(0, 1, 3), (1, 2, 10), (2, 1, 5)]) == [half, [1, 1]]
    assert compute_weights([(0, 1), (1, 2), (1, 2), (1, 2)]) == [half, [1, 1]]


def test_equal_and_share_mappings():
    rows = [(0, 1, 2), (1, 2, 6)]
    assert compute_weights(rows, "equal") == [[1, 1], [1, 1]]
    assert compute_weights(rows, "share") == [[0.25, 1], [1, 0.75]]


@pytest.mark.parametrize("weight", [-1, np.inf, np.nan])
def test_invalid_weights_are_rejected(weight):
    with pytest.raises(InputError):
        compute_weights([(0, 1, weight)])


CALLS = CallRecords(
    np.array(
        [
            (0, 1, 0, 60),
            (1, 0, 10 * SECONDS_PER_DAY, 5),
            (0, 1, 20 * SECONDS_PER_DAY, 30),
            (2, 1, 20 * SECONDS_PER_DAY, 100),
        ],
        RECORD_DTYPE,
    ),
    has_durations=True,
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {(0, 1): 3, (1, 2): 1}),
        ({"directed": True}, {(0, 1): 2, (1, 0): 1, (2, 1): 1}),
        ({"strength_by": "duration"}, {(0, 1): 95, (1, 2): 100}),
        ({"strength_by": "presence"}, {(0, 1): 1, (1, 2): 1}),
        ({"half_life": 10.0}, {(0, 1): 0.875, (1, 2): 0.5}),
        ({"reciprocal": True}, {(0, 1): 3}),
        ({"shortest_call": 50.0}, {(0, 1): 1, (1, 2): 1}),
        ({"since": "1970-01-05"}, {(0, 1): 2, (1, 2): 1}),
    ],
)
def test_calls_are_aggregated_into_edges(options, expected):
    sources, targets, raw_weights = build_call_edges(CALLS, CallOptions(**options), 30 * SECONDS_PER_DAY).to_rows()
    assert dict(zip(zip(sources, targets, strict=True), raw_weights, strict=True)) == expected


def test_inactivity_labels_apply_only_to_callers():
    assert derive_inactivity_labels(CALLS, CallOptions(), 4, 5).codes.tolist() == [0, 1, 0, -1]
