"""The text of reasons that come from customer columns: a value, and what it means."""

import re

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import Array, BoolArray, FloatArray, IndexArray
from desktop_app.model.core.text import normalise_words
from desktop_app.model.forecast.dataset import ForecastProblem
from desktop_app.model.forecast.logistic import to_log_odds, to_probability
from desktop_app.model.forecast.periods import CustomerPeriods

_MIN_RATE_RATIO = 1.15
# A number or date is unusual if at most this share of the lines have one as extreme.
_MAX_TAIL_SHARE = 0.2
_NEAR_DAYS = 90
_END_DATE_PATTERN = r"(?!\W*$)(.+?) (?:end|ends|expiry|expires|expiration)(?: (?:date|dt|on|at))?"


def format_counts(count: pl.Expr, noun: str) -> pl.Expr:
    """Return an expression for `count`, rounded down, followed by the singular or plural `noun`."""
    count = count.floor().cast(int)
    return pl.format("{} {}", count, pl.when(count == 1).then(pl.lit(noun)).otherwise(pl.lit(noun + "s")))


def describe_values(column: pl.Series) -> pl.Series:
    values = column.cast(pl.String).str.strip_suffix(".0").fill_null("not given")
    return f"{column.name} is " + values


def _is_in_tail(values: Array, rows: IndexArray) -> BoolArray:
    """Return whether each of these `rows` of `values` is among the highest or lowest _MAX_TAIL_SHARE; NaN is not."""
    known_values = np.sort(values[~np.isnan(values)])
    lower_counts = np.searchsorted(known_values, values[rows], "right")
    upper_counts = len(known_values) - np.searchsorted(known_values, values[rows], "left")
    return (np.minimum(lower_counts, upper_counts) <= _MAX_TAIL_SHARE * len(values)) & ~np.isnan(values[rows])


def describe_dates(column_name: str, days: FloatArray, rows: IndexArray, is_activation: bool) -> pl.Series:
    """Describe these `rows` of the `days` from the cut-off to a date, as in "contract ends in 12 days".

    The text is null unless the date is within _NEAR_DAYS, unusual, or an end date that has passed.
    """
    is_reason = (np.abs(days[rows]) <= _NEAR_DAYS) | _is_in_tail(days, rows)
    future_text, past_text = f"{column_name} is", f"{column_name} was"
    if is_activation:
        future_text, past_text = "activates", "activated"
    elif match := re.fullmatch(_END_DATE_PATTERN, normalise_words(column_name)):
        future_text, past_text = f"{match[1]} ends", f"{match[1]} ended"
        is_reason |= days[rows] < 0
    day_count = pl.lit(pl.Series(np.where(is_reason, np.round(days[rows]), np.nan), nan_to_null=True))
    duration_text = format_counts(day_count.abs(), "day")
    return pl.select(
        pl.when(day_count > 0)
        .then(pl.lit(f"{future_text} in ") + duration_text)
        .when(day_count == 0)
        .then(pl.lit(f"{future_text} today"))
        .when(day_count < 0)
        .then(pl.lit(f"{past_text} ") + duration_text + " ago")
    ).to_series()


def describe_column(name: str, rows: IndexArray, problem: ForecastProblem, periods: CustomerPeriods) -> pl.Series:
    """Describe the column `name` for these `rows` of the scored nodes; null where its value is no reason.

    A number is set against the median, and must be unusual unless it is a flag. A category needs a churn rate of
    at least _MIN_RATE_RATIO times the average in the training examples, so that a plan's name alone is never a reason.
    """
    current = periods.timeline.current
    table, _ = periods.find_column_values(0, current.network.id_rank[problem.scored_nodes])
    all_values = current.columns[name].gather(problem.scored_nodes) if table is None else table[name]
    values = all_values.gather(rows)
    if not values.dtype.is_numeric():
        categories = current.columns[name].gather(periods.id_order[problem.dataset.nodes])
        return describe_values(values) + _describe_rate_ratios(values, categories, problem)
    median = all_values.quantile(0.5, "lower")
    is_flag = all_values.drop_nulls().n_unique() <= 2
    is_unusual = pl.Series(_is_in_tail(all_values.cast(float).to_numpy(), rows) | is_flag) | values.is_null()
    texts = describe_values(values) + ("" if median is None else f", where {median:.10g} is typical")
    return texts.set(~is_unusual | values.eq_missing(median), None)


def _describe_rate_ratios(values: pl.Series, example_values: pl.Series, problem: ForecastProblem) -> pl.Series:
    """Describe the churn rate of each of `values` relative to the average; null unless it is clearly higher."""
    outcomes = problem.dataset.outcomes
    rates = pl.DataFrame({"value": example_values, "rate": outcomes}).group_by("value").mean()
    sampled_rates = np.append(rates["rate"].to_numpy(), outcomes.mean())
    *category_rates, mean_rate = to_probability(to_log_odds(sampled_rates) - problem.sampling_offset)
    meanings = [
        f", with {rate / mean_rate:.1f} times the average churn rate" if rate >= _MIN_RATE_RATIO * mean_rate else None
        for rate in category_rates
    ]
    table = rates.with_columns(meaning=pl.Series(meanings, dtype=pl.String))
    return values.to_frame("value").join(table, "value", "left", nulls_equal=True, maintain_order="left")["meaning"]
