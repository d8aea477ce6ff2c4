"""Shared scikit-learn helpers: single-threaded fitting, and encoding of tables as matrices."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.progress import check_cancellation

_MAX_CATEGORIES = 24
_MAX_MAGNITUDE = 1e100

type _Transform = Callable[[pl.Series], FloatArray]


def fit_estimator(estimator: Any, matrix: Any, codes: IndexArray | BoolArray, **fit_options: Any) -> Any:
    """Fit `estimator` on one thread, ignoring ConvergenceWarning. Check for cancellation first."""
    from sklearn.exceptions import ConvergenceWarning

    check_cancellation()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), _use_one_thread():
        return estimator.fit(matrix, codes, **fit_options)


def create_logistic_regression(penalty: float, **options: Any) -> Any:
    """Return a LogisticRegression with the L2 `penalty` and the keyword `options`. scikit-learn is imported lazily."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(alpha=penalty, **options)


def _use_one_thread() -> Any:
    """Return a context manager that limits OpenMP to one thread.

    scikit-learn's threads gain little here, compete with the GUI thread, and race on Python's warning filters.
    """
    return _get_threadpool_controller().limit(limits=1, user_api="openmp")


@cache
def _get_threadpool_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class FeatureEncoder:
    """Encodes a table as a standardised matrix, using the statistics of a training table.

    Numbers are arcsinh-transformed, and text is one-hot encoded by its most frequent values.
    Constant features are dropped. Matrix column k derives from the table column
    `source_columns[k]`.
    """

    def __init__(self, training_table: pl.DataFrame) -> None:
        self.source_columns: list[str] = []
        self._features: list[tuple[int, _Transform, float, float]] = []
        for column_index, column in enumerate(training_table.get_columns()):
            for transform in _fit_transforms(column):
                values = transform(column)
                values = values[~np.isnan(values)]
                if len(values) and values.min() != values.max():
                    self.source_columns.append(column.name)
                    self._features.append((column_index, transform, float(values.mean()), float(values.std(ddof=1))))

    def __call__(self, table: pl.DataFrame) -> FloatArray:
        """Return the column-major matrix of `table`, whose columns are in the training order. Missing values are 0."""
        columns = table.get_columns()
        matrix = np.empty((len(table), len(self._features)), order="F")
        for values, (column_index, transform, mean, deviation) in zip(matrix.T, self._features, strict=True):
            np.subtract(transform(columns[column_index]), mean, out=values)
            values /= deviation
            values[np.isnan(values)] = 0
        return matrix


def find_frequent_categories(column: pl.Series) -> list[str]:
    """Return up to _MAX_CATEGORIES repeated values of `column` as text, most frequent first."""
    value_counts = column.cast(pl.String).drop_nulls().alias("level").value_counts()
    categories = value_counts.filter(pl.col("count") > 1).sort("count", "level", descending=True)
    return categories["level"][:_MAX_CATEGORIES].to_list()


def _fit_transforms(column: pl.Series) -> list[_Transform]:
    """Return the functions from a column to its unscaled features, fitted to the training `column`.

    Text gives an indicator per repeated value, up to _MAX_CATEGORIES. Numbers give arcsinh(value /
    median nonzero magnitude), and a missing-value indicator if `column` has a missing value.
    """
    if not column.dtype.is_numeric():
        return [partial(_indicate_category, category) for category in find_frequent_categories(column)]
    values = _to_finite_values(column)
    magnitudes = np.abs(values)
    magnitudes = magnitudes[magnitudes > 0]
    transform = partial(_compress_values, float(np.median(magnitudes)) if len(magnitudes) else 1.0)
    return [transform, _indicate_missing] if np.isnan(values).any() else [transform]


def _to_finite_values(column: pl.Series) -> FloatArray:
    """Return `column` as float64, with NaN for a null or infinite value."""
    is_native = column.dtype.is_integer() or column.dtype.is_float()
    values = (column if is_native else column.cast(float)).to_numpy().astype(float)
    values[np.isinf(values)] = np.nan
    return values


def _compress_values(scale: float, column: pl.Series) -> FloatArray:
    """Return arcsinh(`column` / `scale`) in closed form, since numpy vectorises log on more CPUs than arcsinh."""
    values = _to_finite_values(column)
    with np.errstate(over="ignore"):
        magnitudes = np.minimum(np.abs(values) / scale, _MAX_MAGNITUDE)
    return np.copysign(np.log(magnitudes + np.sqrt(magnitudes**2 + 1)), values)


def _indicate_missing(column: pl.Series) -> FloatArray:
    return np.isnan(_to_finite_values(column)).astype(float)


def _indicate_category(category: str, column: pl.Series) -> FloatArray:
    return column.cast(pl.String).eq_missing(category).to_numpy().astype(float)
