"""Vectorised parsing of timestamps whose digits are at fixed positions, as in 2026-03-14 09:30:00."""

from functools import cache

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import Array, FloatArray, IndexArray
from desktop_app.model.core.timestamps import SECONDS_PER_DAY

_FIELD_LETTERS = "YMDhms"
_MONTH_COUNT = 12 * 10_000


def parse_fixed_width_times(cells: pl.Series, template: str) -> FloatArray:
    """Return `cells` as Unix seconds, with NaN for one that does not match `template` or is no valid time.

    In `template`, each of Y, M, D, h, m and s stands for one digit, and any other character for itself.
    """
    width = len(template)
    rows = cells.cast(pl.Binary).bin.reinterpret(dtype=pl.Array(pl.UInt8, width))
    if rows.has_nulls():
        rows = rows.fill_null(pl.lit([0] * width, rows.dtype))
    is_digit = np.array([character in _FIELD_LETTERS for character in template])
    min_bytes = np.where(is_digit, ord("0"), list(template.encode())).astype(np.uint8)
    # A byte below its minimum wraps around, and so exceeds its maximum.
    digits = rows.to_numpy().T.copy()
    digits -= min_bytes[:, None]
    is_valid = (digits <= 9 * is_digit.astype(np.uint8)[:, None]).all(axis=0)

    def read_field(letter: str) -> Array:
        values = np.zeros(len(cells), np.int16)
        for position in (position for position, character in enumerate(template) if character == letter):
            values *= 10
            values += digits[position]
        return values

    year, month, day, hour, minute, second = map(read_field, _FIELD_LETTERS)
    month_indices = 12 * year.astype(np.intp) + (month - 1)
    month_starts = _get_month_starts()
    days = month_starts.take(month_indices, mode="clip") + (day - 1)
    is_valid &= (month >= 1) & (month <= 12) & (day >= 1) & (days < month_starts[1:].take(month_indices, mode="clip"))
    is_valid &= (hour < 24) & (minute < 60) & (second < 60)
    seconds = days * float(SECONDS_PER_DAY)
    seconds += np.int32(60) * (60 * hour + minute) + second
    seconds[~is_valid] = np.nan
    return seconds


@cache
def _get_month_starts() -> IndexArray:
    """Return the first day of each month from January of year 0, in days since the Unix epoch."""
    return (np.datetime64("0000-01") + np.arange(_MONTH_COUNT + 1)).astype("datetime64[D]").astype(np.int32)
