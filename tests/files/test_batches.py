"""Results do not depend on where blocks and batches end, nor on which parser a cell takes."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.files import streams
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.parsing.dates import DateParser, parse_date_column
from desktop_app.files.roles.direction import DirectionParser
from desktop_app.files.tables import delimited
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")


def parse_timestamps(texts):
    cells = pl.Series(texts, dtype=pl.String)
    return DateParser(lambda: [cells], ImportOptions()).parse_timestamps(cells).to_list()


@pytest.mark.parametrize(
    "date_format",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M:%S", "%d.%m.%Y %H:%M:%S"],
)
def test_fixed_width_times_equal_the_standard_library(date_format):
    offsets = np.random.default_rng(0).integers(210 * 365 * 86_400, size=3_000).tolist()
    texts = [(datetime(1895, 1, 1) + timedelta(seconds=offset)).strftime(date_format) for offset in offsets]
    expected = [datetime.strptime(text, date_format).replace(tzinfo=UTC).timestamp() for text in texts]
    assert parse_timestamps(texts) == expected


def test_other_cells_among_fixed_width_times():
    leap_day = datetime(2024, 2, 29, 10, tzinfo=UTC).timestamp()
    expected_by_text = {
        None: None,
        "2024-02-29 10:00:00": leap_day,
        "2024-02-29T11:00:00+01:00": leap_day,
        "29 Feb 2024 10:00": leap_day,
        "2024/02/29 10:00:00": leap_day,
        "2026-02-29 10:00:00": None,
        "2024-13-01 10:00:00": None,
        "2024-00-10 10:00:00": None,
        "2024-04-00 10:00:00": None,
        "2024-02-29 25:00:00": None,
        "2024-02-29 10:60:00": None,
        "2024-02-29 10:0x:00": None,
        "2024-02-29 10:00:é": None,
    }
    assert parse_timestamps(list(expected_by_text)) == list(expected_by_text.values())


@pytest.mark.parametrize("time", ["9999-12-31 23:59:59", "0001-01-01 00:00:00"])
def test_call_outside_the_storable_years_is_skipped(write_file, tmp_path, time):
    rows = [f"a{index % 7},b{index % 5},2026-01-{index % 28 + 1:02} 10:00:00\n" for index in range(200)]
    with pytest.warns(api.ChurnscopeWarning, match=r"the time cannot be read\), at row 202"):
        project = api.load(write_file("".join(["caller,callee,time\n", *rows, f"a1,b1,{time}\n"])))
    api.save(project, tmp_path / "calls.churnscope")
    assert len(api.load(tmp_path / "calls.churnscope").calls.records) == 200


@pytest.mark.parametrize("sentinel", ["0001-01-01", "01/01/0001", "0001-01-01T00:00:00", "9999-12-31"])
def test_sentinel_is_no_churn_date(sentinel):
    timestamps = parse_date_column(pl.Series(["1970-01-02", sentinel]), pl.Series([2, 3]), ImportOptions())
    assert timestamps.to_list() == [86_400, None]


def test_directions_of_later_batches():
    parser = DirectionParser()
    batches = [["MO", "MT", None], ["MT", "in", "out", "x", "y", "SMS-MT"], ["SMS-MT", "MO", None, "in", "x"]]
    assert [np.flatnonzero(parser(pl.Series("direction", cells))).tolist() for cells in batches] == [
        [1],
        [0, 1, 5],
        [0, 3],
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("block_bytes", [4, 5, 6, 7])
def test_line_ends_and_characters_span_blocks(write_file, monkeypatch, encoding, block_bytes):
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 64 + block_bytes)
    path = write_file("Conceição,東京\r\na\rb\n\r\n" * 200, encoding=encoding)
    with streams.open_utf8(path) as stream:
        assert stream.read().decode() == "Conceição,東京\na\nb\n\n" * 200


def test_row_length_limit_counts_characters(write_file, monkeypatch):
    monkeypatch.setattr(limits, "LINE_LENGTH", limits.Limit(100, "characters in a row"))
    text = "source,target\n" + "a,b\n" * 200
    assert "東" * 97 in api.load(write_file(f"{text}a,{'東' * 97}\n")).network.ids
    with pytest.raises(InputError, match="100 characters in a row; this has 101"):
        api.load(write_file(f"{text}a,{'東' * 98}\n"))


def test_totals_row_is_dropped_only_at_the_end_of_the_file(write_file, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_BYTES", 9)
    project = api.load(write_file("source,target\n1,2\nSum of a,3\n4,5\nTotal,100\n"))
    assert project.network.ids.to_list() == ["1", "2", "Sum of a", "3", "4", "5"]


def test_unreadable_times_are_counted_in_the_refusal(write_file):
    rows = [f"a{index % 7},b{index % 5},{index % 29 + 1}.2.2017 10:00\n" for index in range(150)]
    with pytest.raises(InputError, match=r"row 30, .*Correct such rows \(5 of 150 examined\)"):
        api.load(write_file("".join(["caller,callee,time\n", *rows])))


def test_node_without_neighbours_is_not_a_skipped_row(write_file):
    with pytest.warns(api.ChurnscopeWarning) as warnings:
        project = api.load(write_file("a b c d\nb c\nc d a\ne\nd\n", "ties.txt"))
    assert project.network.ids.to_list() == list("abcde")
    assert not any("skipped" in str(warning.message) for warning in warnings)
