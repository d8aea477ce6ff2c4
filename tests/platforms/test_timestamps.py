"""Dates outside the range of the Windows C runtime, which starts in 1970."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, strategies

from desktop_app import api
from desktop_app.model.core import timestamps


class WindowsDatetime(datetime):
    @classmethod
    def fromtimestamp(cls, timestamp, tz=None):
        if timestamp < -43_200:
            raise OSError(22, "Invalid argument")
        return super().fromtimestamp(timestamp, tz)


@pytest.fixture(autouse=True, scope="module")
def windows_datetime():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(timestamps, "datetime", WindowsDatetime)
        yield


@given(strategies.integers(-int(timestamps.MAX_TIMESTAMP), int(timestamps.MAX_TIMESTAMP)))
@example(-1)
@example(-int(timestamps.MAX_TIMESTAMP))
def test_formatting_agrees_with_numpy(timestamp):
    expected = str(np.datetime64(timestamp, "s"))[:16].replace("T", " ").removesuffix(" 00:00")
    assert timestamps.format_timestamp(timestamp) == expected


def test_day_and_month_before_1970():
    assert timestamps.format_day_and_month(timestamps.parse_timestamp("1969-07-02T20:17")) == "2 Jul"


def test_import_names_an_outlying_date_before_1970():
    times = ["1965-03-01 10:00:00", *(f"2026-01-{1 + index % 28:02} 10:00:00" for index in range(300))]
    endpoints = {
        name: [f"c{(index + offset) % 20}" for index in range(301)] for offset, name in enumerate(["from", "to"])
    }
    with pytest.warns(api.ChurnscopeWarning, match="1965-03-01"):
        assert api.load(pl.DataFrame(endpoints | {"time": times})).network.size == 20
