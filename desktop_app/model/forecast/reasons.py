"""Explanations of a forecast: global feature importance and per-customer reason codes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import FloatArray, IndexArray, divide_or_default
from desktop_app.model.core.metrics import compute_auc
from desktop_app.model.forecast.activity_reasons import describe_activity
from desktop_app.model.forecast.column_reasons import describe_column, describe_dates, describe_values
from desktop_app.model.forecast.dataset import FamilyKey, FeatureFamily, ForecastProblem
from desktop_app.model.forecast.date_features import get_date_key
from desktop_app.model.forecast.ensemble import HoldoutValidation
from desktop_app.model.forecast.logistic import to_log_odds, to_probability
from desktop_app.model.forecast.periods import CustomerPeriods
from desktop_app.model.forecast.reason_table import REASON_SCHEMA, ReasonTable
from desktop_app.model.forecast.timeline import Timeline
from desktop_app.model.identifiers import is_identifying_column

_MAX_REASONS = 3
_MIN_AUC_GAIN = 0.002
_MIN_Z_SCORE = 2.5
_MIN_LOG_ODDS = 0.15
_ACTIONABLE_FAMILIES = (FeatureFamily.USAGE, FeatureFamily.CHURNED_NEIGHBOURS, FeatureFamily.ACCOUNT)


@dataclass(frozen=True)
class ChurnDriver:
    """A feature family's importance: the held-out AUC that the linear model loses without it."""

    family: FamilyKey
    auc_gain: float
    is_significant: bool


def _sum_by_family(contributions: FloatArray, families: list[FamilyKey]) -> dict[FamilyKey, FloatArray]:
    """Sum the columns of `contributions`, shape (rows, features), within each family."""
    columns_by_family: dict[FamilyKey, list[int]] = {}
    for column, family in enumerate(families):
        columns_by_family.setdefault(family, []).append(column)
    return {family: contributions[:, columns].sum(axis=1, dtype=float) for family, columns in columns_by_family.items()}


def find_drivers(validation: HoldoutValidation, families: list[FamilyKey]) -> list[ChurnDriver]:
    """Rank the feature families by ablation, largest AUC gain first.

    A family is significant if its gain exceeds _MIN_AUC_GAIN and its score test _MIN_Z_SCORE.
    """
    outcomes = validation.dataset.outcomes

    def compute_z_score(term: FloatArray, offset: FloatArray) -> float:
        """Return Rao's score statistic for adding `term` to a logistic model with log odds `offset`."""
        for _ in range(4):
            offset = offset + to_log_odds(outcomes.mean()) - to_log_odds(to_probability(offset).mean())
        probability = to_probability(offset)
        variance = probability * (1 - probability)
        term = term - np.average(term, weights=variance)
        return float(divide_or_default(term @ (outcomes - probability), np.sqrt(term**2 @ variance)))

    def compute_score_auc(scores: FloatArray) -> float:
        return compute_auc(np.column_stack([-scores, scores]), outcomes.astype(int)).value

    family_scores = _sum_by_family(validation.contributions, families)
    total_scores = sum(family_scores.values(), np.zeros(len(outcomes)))
    total_auc = compute_score_auc(total_scores)
    drivers = []
    for family, contribution in family_scores.items():
        auc_gain = total_auc - compute_score_auc(total_scores - contribution) if contribution.any() else 0.0
        is_significant = (
            auc_gain > _MIN_AUC_GAIN and compute_z_score(contribution, total_scores - contribution) > _MIN_Z_SCORE
        )
        drivers.append(ChurnDriver(family, auc_gain, is_significant))
    return sorted(drivers, key=lambda driver: -driver.auc_gain)


def build_reasons(
    problem: ForecastProblem,
    coefficients: FloatArray,
    drivers: list[ChurnDriver],
    timeline: Timeline,
    periods: CustomerPeriods | None,
) -> ReasonTable:
    """Return up to _MAX_REASONS per scored node: the significant, actionable families that most raise its risk.

    `periods` is None for a cross-sectional `problem`, whose reasons only name a column's value.
    """
    tables = [pl.DataFrame(schema=REASON_SCHEMA)]
    for driver in drivers:
        is_actionable = isinstance(driver.family, str) or driver.family in _ACTIONABLE_FAMILIES
        # A silence can be too rare to move the AUC, and is tested for each line anyway.
        if not is_actionable or not (driver.is_significant or driver.family is FeatureFamily.USAGE):
            continue
        columns = [index for index, family in enumerate(problem.families) if family == driver.family]
        log_odds = (problem.scoring_matrix[:, columns] * coefficients[columns]).sum(axis=1, dtype=float)
        log_odds -= log_odds.mean()
        if len(rows := np.flatnonzero(log_odds > _MIN_LOG_ODDS)):
            texts = _describe_family(driver.family, rows, problem, timeline, periods)
            table = pl.DataFrame({"node": problem.scored_nodes[rows], "log_odds": log_odds[rows], "text": texts})
            tables.append(table.cast(REASON_SCHEMA))
    table = pl.concat(tables).drop_nulls("text").sort("node", "log_odds", descending=[False, True], maintain_order=True)
    return ReasonTable(table.filter(pl.col("node").ne_missing(pl.col("node").shift(_MAX_REASONS))).rechunk())


def _describe_family(
    family: FamilyKey, rows: IndexArray, problem: ForecastProblem, timeline: Timeline, periods: CustomerPeriods | None
) -> pl.Series:
    """Return the reason that `family` gives for these `rows` of the scored nodes; null where nothing is unusual."""
    if isinstance(family, FeatureFamily):
        return describe_activity(family, problem.raw_statistics, rows, timeline.horizon_days)
    if periods is not None and family in timeline.date_columns.selected:
        days = problem.raw_statistics[get_date_key(family)]
        return describe_dates(family, days, rows, family == timeline.lines.activation_column)
    column = timeline.current.columns[family]
    if is_identifying_column(column, timeline.current.network.ids):
        # The value can be another customer's id, as in a referrer column.
        return pl.repeat(f"their {family}", len(rows), dtype=pl.String, eager=True)
    if periods is None:
        return describe_values(column.gather(problem.scored_nodes[rows]))
    return describe_column(family, rows, problem, periods)
