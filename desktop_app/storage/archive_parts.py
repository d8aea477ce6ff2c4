"""Reads and writes the parts of a project archive: raw arrays and Parquet tables.

Kernels do not check their indices, so every value is validated on reading. A failed check raises
ValueError, and a missing part raises KeyError.
"""

import io
import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from desktop_app.files.spill import spill_records
from desktop_app.model.calls.records import RECORD_DTYPE, SUMMED_RECORD_DTYPE
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import Array
from desktop_app.model.core.progress import check_cancellation, track_progress
from desktop_app.model.core.timestamps import MAX_TIMESTAMP

type Manifest = dict[str, Any]

_RECORDS_PER_CHUNK = 1 << 20
_PART_SIZE_LIMIT = limits.Limit(2_000_000_000, "bytes in one part of a project")


def require_valid(condition: Any) -> None:
    """Raise ValueError, which marks the archive as damaged, unless `condition` is true."""
    if not condition:
        raise ValueError


def require_type[Value](value: Any, expected_type: type[Value]) -> Value:
    require_valid(type(value) is expected_type)
    return value


def require_number(value: Any) -> float:
    require_valid(type(value) in (int, float) and math.isfinite(value))
    return value


def require_strings(values: Any) -> tuple[str, ...]:
    return tuple(require_type(value, str) for value in require_type(values, list))


def is_in_range(values: Array, low: float, high: float) -> bool:
    """Return whether no value lies outside [`low`, `high`]. NaN is allowed."""
    return not ((values < low) | (values > high)).any()


@dataclass(frozen=True)
class PartWriter:
    """Collects the bytes of each part in `contents`, under `prefix` and the part's name."""

    prefix: str = ""
    contents: dict[str, memoryview] = field(default_factory=dict)

    def replace_prefix(self, prefix: str) -> Self:
        return replace(self, prefix=prefix)

    def write_array(self, name: str, dtype: str | None, array: Array | None) -> None:
        """Add `array` as raw values of `dtype` (None keeps its own). A None `array` is omitted."""
        if array is not None:
            values = np.ascontiguousarray(array, dtype).ravel()
            self.contents[f"{self.prefix}{name}.bin"] = values.view(np.uint8).data

    def write_table(self, name: str, table: pl.DataFrame) -> None:
        """Add `table` as Parquet, unless it has no columns."""
        if table.width:
            table.write_parquet(buffer := io.BytesIO())
            self.contents[f"{self.prefix}{name}.parquet"] = memoryview(buffer.getvalue())


@dataclass(frozen=True)
class PartReader:
    """Reads the parts under `prefix`. A migration supplies `overrides` for an older format."""

    archive: zipfile.ZipFile
    prefix: str = ""
    overrides: dict[str, memoryview] = field(default_factory=dict)

    def replace_prefix(self, prefix: str) -> Self:
        return replace(self, prefix=prefix)

    def has_part(self, file_name: str) -> bool:
        return self.prefix + file_name in self.archive.namelist()

    def read_bytes(self, file_name: str) -> bytes:
        check_cancellation()
        if (name := self.prefix + file_name) in self.overrides:
            return bytes(self.overrides[name])
        _PART_SIZE_LIMIT.check_count(self.archive.getinfo(name).file_size)
        return self.archive.read(name)

    def read_array(
        self, name: str, dtype: str, low: float = -np.inf, high: float = np.inf, length: int | None = None
    ) -> Array:
        """Read raw values of `dtype`, which must lie in [`low`, `high`] and number `length`."""
        array = np.frombuffer(self.read_bytes(f"{name}.bin"), dtype).copy()
        require_valid(length in (None, len(array)) and is_in_range(array, low, high))
        return array

    def read_table(self, name: str, row_limit: limits.Limit = limits.NODES) -> pl.DataFrame:
        """Read a Parquet part, checking its row count against `row_limit` before it is decoded."""
        scan = pl.scan_parquet(self.read_bytes(f"{name}.parquet"))
        row_limit.check_count(scan.select(pl.len()).collect().item())
        return scan.collect()

    def read_call_records(self, name: str, node_count: int, is_summed: bool) -> Array:
        """Stream call records among `node_count` nodes into a memory-mapped array."""
        dtype = SUMMED_RECORD_DTYPE if is_summed else RECORD_DTYPE
        entry = self.archive.getinfo(f"{self.prefix}{name}.bin")
        limits.CALLS.check_count(record_count := entry.file_size // dtype.itemsize)
        require_valid(record_count and entry.file_size % dtype.itemsize == 0)

        def iter_chunks() -> Iterator[Array]:
            with self.archive.open(entry) as file:
                for _ in track_progress(range(0, record_count, _RECORDS_PER_CHUNK), "Opening"):
                    records = np.frombuffer(file.read(_RECORDS_PER_CHUNK * dtype.itemsize), dtype)
                    require_valid(is_in_range(records["caller"], 0, node_count - 1))
                    require_valid(is_in_range(records["callee"], 0, node_count - 1))
                    require_valid((np.abs(records["time"]) < MAX_TIMESTAMP).all())
                    require_valid(not (records["duration"] < 0).any())
                    require_valid(not is_summed or (records["count"] > 0).all())
                    yield records

        return spill_records(iter_chunks())
