"""Classifiers on a feature table: the class prior, logistic regression and boosted trees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.inference.tabular.column_encoding import MAX_FEATURES
from desktop_app.model.inference.tabular.column_screening import rank_columns
from desktop_app.model.inference.tabular.estimators import FeatureEncoder, create_logistic_regression, fit_estimator
from desktop_app.model.inference.tabular.features import FeatureKind, FeatureTable

_ROWS_PER_COLUMN = 10
_MAX_SCREENED_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The features and class `codes` of labelled nodes, one row per node."""

    features: FeatureTable
    codes: IndexArray
    class_count: int
    random_seed: int

    def select_rows(self, rows: IndexArray) -> TrainingSet:
        return TrainingSet(self.features.select_rows(rows), self.codes[rows], self.class_count, self.random_seed)

    @property
    def class_sizes(self) -> IndexArray:
        return np.bincount(self.codes, minlength=self.class_count)


@dataclass(frozen=True)
class TabularModel:
    """A fitted classifier, with an optional `note` for the user.

    `predict(features, row_count)` returns probabilities of shape (row_count, classes). The count is
    explicit because a table without columns has no rows.
    """

    predict: Callable[[FeatureTable, int], FloatArray]
    note: str = ""


type Learner = Callable[[TrainingSet], TabularModel]


def fit_prior(training: TrainingSet) -> TabularModel:
    """Return a model that predicts the class proportions of `training` for every row."""
    prior = divide_or_default(training.class_sizes, len(training.codes), 1 / training.class_count)
    return TabularModel(lambda features, row_count: np.tile(prior, (row_count, 1)))


def fit_logistic(training: TrainingSet) -> TabularModel:
    """Fit an L2-regularised logistic regression (C = 0.1)."""

    # The penalty shrinks the many weak features when there are few examples.
    return _fit_model(create_logistic_regression(10, max_iter=200, tol=1e-3), training)


def fit_boosted_trees(training: TrainingSet) -> TabularModel:
    """Fit 60 gradient-boosted trees of depth 3, or depth 4 from 5,000 rows."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        max_iter=60,
        learning_rate=0.08,
        max_depth=3 if len(training.codes) < 5_000 else 4,
        min_samples_leaf=int(np.clip(len(training.codes) // 25, 2, 40)),
        l2_regularization=5,
        max_features=0.5,
        max_bins=63,
        early_stopping=False,
        random_state=training.random_seed,
    )
    return _fit_model(model, training)


def _screen_features(training: TrainingSet) -> list[str]:
    """Return the names of the features to fit: all, but of a wide table's columns only the most informative.

    The components summarise the others. Screening sees only `training`, so it is repeated in each fold.
    """
    features = training.features
    column_names = features.get_column_names(FeatureKind.COLUMN)
    if len(column_names) <= MAX_FEATURES:
        return list(features.kinds)
    column_count = min(len(training.codes) // _ROWS_PER_COLUMN + 1, _MAX_SCREENED_COLUMNS)
    retained = set(rank_columns(features.table[column_names], training.codes)[:column_count])
    return [name for name, kind in features.kinds.items() if kind != FeatureKind.COLUMN or name in retained]


def _fit_model(estimator: Any, training: TrainingSet) -> TabularModel:
    """Fit `estimator`; fall back to the prior with under two classes or no varying feature."""
    if np.count_nonzero(training.class_sizes) < 2:
        return fit_prior(training)
    names = _screen_features(training)
    encoder = FeatureEncoder(table := training.features.table[names])
    if not (matrix := encoder(table)).size:
        return fit_prior(training)
    fit_estimator(estimator, matrix, training.codes)

    def predict(features: FeatureTable, row_count: int) -> FloatArray:
        probabilities = np.zeros((row_count, training.class_count))
        if row_count:
            probabilities[:, estimator.classes_] = estimator.predict_proba(encoder(features.table[names]))
        return probabilities

    return TabularModel(predict)
