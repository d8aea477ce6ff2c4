"""FeatureEncoder against values computed from its definition."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from desktop_app.model.inference.tabular.estimators import FeatureEncoder


def standardise(values, training_values):
    return (np.array(values) - np.mean(training_values)) / np.std(training_values, ddof=1)


def test_another_table_is_encoded_with_the_training_statistics():
    training = pl.DataFrame(
        {
            "bill": [0.0, 2.0, -4.0, 8.0, None, np.inf],
            "constant": [3] * 6,
            "empty": pl.Series([None] * 6, dtype=float),
            "plan": ["gold", "gold", "gold", "rare", None, None],
        }
    )
    encoder = FeatureEncoder(training)
    assert encoder.source_columns == ["bill", "bill", "plan"]
    table = pl.DataFrame({"bill": [12, None], "constant": [1, 2], "empty": [1, 2], "plan": ["gold", None]})
    expected = [
        [standardise(np.arcsinh(12 / 4), np.arcsinh([0, 0.5, -1, 2])), 0],
        standardise([0, 1], [0, 0, 0, 0, 1, 1]),
        standardise([1, 0], [1, 1, 1, 0, 0, 0]),
    ]
    assert_allclose(encoder(table).T, expected)
