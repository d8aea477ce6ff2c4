"""Features of a date column: its distance from the cut-off, in a piecewise-linear basis."""

import numpy as np

from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.forecast.dataset import FeatureBlock

# In horizons after the cut-off. Risk changes fastest where a date falls in or near the forecast window.
_KNOTS = np.array([-48, -12, -4, -2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 4, 12])


def get_date_key(column_name: str) -> str:
    """Return the key, among a problem's raw statistics, of the days from the cut-off to `column_name`."""
    return f"days to {column_name}"


def build_date_blocks(column_name: str, offsets: FloatArray) -> list[FeatureBlock]:
    """Return the features of `offsets`, the horizons from the cut-off to each date, NaN where it is missing.

    They are a missing-value indicator, the offset on a logarithmic scale, and a linear B-spline at
    each of _KNOTS, with which a linear model can fit a peak such as that at the end of a contract.
    """
    is_missing = np.isnan(offsets)
    offsets = np.where(is_missing, 0, offsets)
    positions = np.interp(offsets, _KNOTS, np.arange(len(_KNOTS))).astype(np.float32)
    positions[is_missing] = -1
    splines = [np.maximum(1 - np.abs(positions - index), 0) for index in range(len(_KNOTS))]
    return [
        FeatureBlock(column_name, [is_missing.astype(np.float32), np.arcsinh(offsets).astype(np.float32)]),
        FeatureBlock(column_name, splines, is_additive=True),
    ]
