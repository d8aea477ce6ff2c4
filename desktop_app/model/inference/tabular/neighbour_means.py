"""Means of node columns over one and two hops. They use no labels, and exclude a node's own value."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import FloatArray, divide_or_default
from desktop_app.model.core.progress import track_progress
from desktop_app.model.inference.tabular.column_encoding import ColumnEncoder, fit_column_encoder

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The prefix of the means over one hop, and over two.
MEAN_PREFIXES = ("mean_", "mean2_")
_MAX_AVERAGED_COMPONENTS = 32
_FEATURES_PER_BATCH = 8
_RELATIVE_TOLERANCE = 1e-12


def compute_neighbour_means(matrix: csr_array, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the weighted means of `values`, shape (nodes, features), over one hop and over two.

    `matrix` is the weighted adjacency matrix, without self-loops. Two hops are the walks of two edges
    that do not return to their start. NaN values are skipped, and a mean of no values is NaN.
    """
    return_weights = np.asarray(matrix.multiply(matrix.T).sum(axis=1)).reshape(-1, 1)

    def sum_over_walks(terms: FloatArray) -> tuple[FloatArray, FloatArray]:
        one_hop = matrix @ terms
        returning = return_weights * terms
        two_hop = matrix @ one_hop - returning
        two_hop[np.abs(two_hop) <= _RELATIVE_TOLERANCE * np.abs(returning)] = 0
        return one_hop, two_hop

    means = np.empty((2, values.shape[1], len(values)), np.float32)
    complete_totals = sum_over_walks(np.ones((len(values), 1)))
    for start in track_progress(range(0, values.shape[1], _FEATURES_PER_BATCH)):
        batch = slice(start, start + _FEATURES_PER_BATCH)
        is_present = ~np.isnan(values[:, batch])
        sums = sum_over_walks(np.where(is_present, values[:, batch], 0).astype(float))
        totals = complete_totals if is_present.all() else sum_over_walks(is_present.astype(float))
        for hop_means, hop_sums, hop_totals in zip(means, sums, totals, strict=True):
            hop_means[batch] = divide_or_default(hop_sums, hop_totals, np.nan).T
    return means[0].T, means[1].T


def get_averaged_names(encoder: ColumnEncoder) -> list[str]:
    """Return the names of the features that are averaged: all, or a wide table's leading components."""
    return encoder.names[:_MAX_AVERAGED_COMPONENTS] if encoder.is_wide else encoder.names


def build_own_features(columns: pl.DataFrame, encoder: ColumnEncoder | None = None) -> pl.DataFrame:
    """Return the encoded features of `columns` that are averaged. `encoder` defaults to that of `columns`."""
    encoder = encoder or fit_column_encoder(columns)
    return pl.DataFrame(dict(zip(get_averaged_names(encoder), encoder.encode(columns).T, strict=False)))


def build_neighbour_means(
    matrix: csr_array, columns: pl.DataFrame, encoder: ColumnEncoder | None = None, hop_count: int = 2
) -> pl.DataFrame:
    """Return `mean_<feature>` and, if `hop_count` is 2, `mean2_<feature>` for the features of `columns`.

    A feature is a numeric column, `<column>=<value>` for text, or `component_<k>` of a wide table.
    `matrix` is as for `compute_neighbour_means`, and `encoder` defaults to that of `columns`.
    """
    if not columns.width:
        return pl.DataFrame()
    encoder = encoder or fit_column_encoder(columns)
    names = get_averaged_names(encoder)
    means = compute_neighbour_means(matrix, encoder.encode(columns)[:, : len(names)])
    return pl.DataFrame(
        {
            prefix + name: hop_means[:, index]
            for prefix, hop_means in zip(MEAN_PREFIXES[:hop_count], means, strict=False)
            for index, name in enumerate(names)
        }
    )
