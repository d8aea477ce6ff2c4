"""The `geographic` layout: a map projection of latitude and longitude columns, north up."""

import re

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import FloatArray, memoise_weakly
from desktop_app.model.graph.network import Network
from desktop_app.model.layout.spacing import spread_coincident_points

_LATITUDE_WORDS = {"lat", "latitude", "latitud", "latitudine", "breitengrad", "breedtegraad"}
_LONGITUDE_WORDS = {"lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad", "lengtegraad"}
_MIN_VALID_FRACTION = 0.95
_MAX_REGIONAL_SPAN = 120
_MAX_RECUT_SPAN_RATIO = 0.75
# The meridian of the Bering Strait, which divides no continent.
_WORLD_SEAM = -169


@memoise_weakly
def find_coordinate_columns(network: Network) -> tuple[str, str] | None:
    """Return the names of the (latitude, longitude) node columns, or None.

    Unless `network.roles` names a column, a word of its name must be one of `_LATITUDE_WORDS` or `_LONGITUDE_WORDS`.
    Nearly all values must be in range for degrees, and the nodes must have at least two different locations.
    """
    latitude = _find_column(network, network.roles.latitude, _LATITUDE_WORDS, 90)
    longitude = _find_column(network, network.roles.longitude, _LONGITUDE_WORDS, 360)
    if latitude is None or longitude is None or latitude == longitude:
        return None
    coordinates = read_coordinates(network, latitude, longitude)
    located = coordinates[~np.isnan(coordinates[:, 0])]
    return (latitude, longitude) if (located != located[:1]).any() else None


def read_coordinates(network: Network, latitude: str, longitude: str) -> FloatArray:
    """Return (latitude, longitude) per node; both are NaN if either is missing or out of range, or both are 0."""
    coordinates = np.column_stack([_parse_degrees(network.columns[name]) for name in (latitude, longitude)])
    coordinates[~((np.abs(coordinates) <= (90, 360)).all(axis=1) & coordinates.any(axis=1))] = np.nan
    return coordinates


def compute_geographic_positions(network: Network, latitude: str, longitude: str) -> FloatArray:
    """Return positions of shape (nodes, 2), with y pointing south, and NaN for nodes without coordinates.

    A region gets the equirectangular projection about its middle latitude, and the world Kavrayskiy VII.
    """
    coordinates = read_coordinates(network, latitude, longitude)
    nodes = network.select_in_id_order(~np.isnan(coordinates[:, 0]))
    north, east = coordinates[nodes, 0], _centre_longitudes(coordinates[nodes, 1])
    middle_latitude = (north.min() + north.max()) / 2
    if np.ptp(east) <= _MAX_REGIONAL_SPAN:
        x = east * np.cos(np.radians(middle_latitude))
    else:
        x = 1.5 * east * np.sqrt(1 / 3 - (north / 180) ** 2)
    points = np.column_stack([x, middle_latitude - north])
    xy = np.full((network.size, 2), np.nan)
    xy[nodes] = spread_coincident_points(points * 1_000 / max(np.ptp(points, axis=0).max(), 1e-12))
    return xy


def _centre_longitudes(longitudes: FloatArray) -> FloatArray:
    """Return `longitudes` relative to their middle.

    The globe is cut at `_WORLD_SEAM`, unless a cut at the widest gap gives a much narrower map.
    """
    unwrapped = (longitudes - _WORLD_SEAM) % 360
    ascending = np.sort(unwrapped)
    gaps = np.diff(ascending, append=ascending[0] + 360)
    if 360 - gaps.max() < _MAX_RECUT_SPAN_RATIO * np.ptp(unwrapped):
        unwrapped[unwrapped <= ascending[gaps.argmax()]] += 360
    return unwrapped - (unwrapped.min() + unwrapped.max()) / 2


def _find_column(network: Network, declared_name: str | None, words: set[str], max_degrees: float) -> str | None:
    """Return `declared_name`, or if it is "" the shortest name with one of `words`, if within ±`max_degrees`."""
    for name in sorted(network.columns.columns, key=len):
        name_words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
        if name == declared_name or (declared_name == "" and words.intersection(name_words)):
            degrees = _parse_degrees(network.columns[name])
            degrees = degrees[~np.isnan(degrees)]
            if len(degrees) and (np.abs(degrees) <= max_degrees).mean() >= _MIN_VALID_FRACTION:
                return name
    return None


def _parse_degrees(column: pl.Series) -> FloatArray:
    """Return `column` as floats, accepting a decimal comma, with NaN for whatever is not a number."""
    if column.dtype in (pl.String, pl.Categorical):
        column = column.cast(pl.String).str.strip_chars().str.replace(",", ".", literal=True)
    elif not column.dtype.is_numeric():
        return np.full(len(column), np.nan)
    return column.cast(pl.Float64, strict=False).to_numpy()
