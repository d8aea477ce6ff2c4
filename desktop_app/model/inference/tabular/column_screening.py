"""Univariate screening of a wide table's columns, for all of them at once."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import IndexArray, divide_or_default
from desktop_app.model.inference.tabular.column_encoding import ColumnExpansion, FeatureScaler
from desktop_app.model.labels import Labels

# Well under the AUC at which a column counts as leakage, to allow for cross-validation noise.
_MAX_SAFE_AUC = 0.85
_MAX_SAFE_CHURN_RATE = 0.9
_MAX_SAFE_CHURNER_FRACTION = 0.15


def rank_columns(table: pl.DataFrame, codes: IndexArray) -> list[str]:
    """Return the columns of `table`, by descending correlation ratio η² with the class `codes`.

    A text column ranks as the best of its indicators, and is omitted if it has none.
    """
    expansion = ColumnExpansion(table)
    rows = expansion.sample_rows(table)
    features = expansion(table[rows])
    features = FeatureScaler.fit(features)(features)
    features -= features.mean(axis=0)
    one_hot = np.eye(codes.max() + 1)[codes[rows]]
    between_class = divide_or_default((one_hot.T @ features) ** 2, one_hot.sum(axis=0)[:, None]).sum(axis=0)
    ratios = divide_or_default(between_class, np.square(features).sum(axis=0))
    return list(dict.fromkeys(expansion.source_columns[index] for index in np.argsort(-ratios, kind="stable")))


def find_safe_sparse_columns(table: pl.DataFrame, labels: Labels) -> set[str]:
    """Return the non-constant numeric columns of `table` that have too many zeros to leak `labels`.

    Zeros tie, so a class's AUC is at most 1 − ½·P(0 | class)·P(0 | other classes). With a churn class,
    zero must not mark churners, and the other values must be too rare among them, or be a 1 that does not.
    """
    columns = [
        column
        for column in table.get_columns()
        if (column.dtype.is_integer() or column.dtype.is_float()) and not column.has_nulls()
    ]
    labelled_nodes = np.flatnonzero(labels.is_known)
    one_hot = np.eye(len(labels.classes), dtype=np.float32)[labels.codes[labelled_nodes]]
    zero_counts = np.empty((len(columns), len(labels.classes)))
    is_sparse = np.empty(len(columns), bool)
    is_indicator = np.empty(len(columns), bool)
    for index, column in enumerate(columns):
        values = column.to_numpy()
        is_zero = values == 0
        nonzero_count = len(values) - np.count_nonzero(is_zero)
        is_sparse[index] = 0 < 2 * nonzero_count < len(values)
        is_indicator[index] = np.count_nonzero(values == 1) == nonzero_count
        zero_counts[index] = is_zero[labelled_nodes] @ one_hot
    class_sizes = one_hot.sum(axis=0)
    zero_totals = zero_counts.sum(axis=1)
    is_safe = is_sparse
    if np.count_nonzero(class_sizes) > 1:
        tie_rates = divide_or_default(
            zero_counts * (zero_totals[:, None] - zero_counts), class_sizes * (len(labelled_nodes) - class_sizes)
        )
        is_safe &= 1 - tie_rates[:, class_sizes > 0].mean(axis=1) / 2 < _MAX_SAFE_AUC
        if labels.churn_class is not None:
            churner_count = class_sizes[labels.churn_class]
            zero_churners = zero_counts[:, labels.churn_class]
            other_churners = churner_count - zero_churners
            is_safe &= zero_churners < _MAX_SAFE_CHURN_RATE * zero_totals
            is_safe &= (other_churners < _MAX_SAFE_CHURNER_FRACTION * churner_count) | (
                is_indicator & (other_churners < _MAX_SAFE_CHURN_RATE * (len(labelled_nodes) - zero_totals))
            )
    return {column.name for column, is_column_safe in zip(columns, is_safe, strict=True) if is_column_safe}
