"""The text of reasons that come from a line's calls, its neighbours and its account."""

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import Array, IndexArray, divide_or_default
from desktop_app.model.forecast.column_reasons import format_counts
from desktop_app.model.forecast.dataset import FeatureFamily

# One-sided, at 5 %.
_MIN_Z_SCORE = 1.645
# Calls are overdispersed, so a heavy caller's count must also fall by a share that matters.
_MAX_CALL_RATIO = 0.6
_MIN_SILENT_DAYS = 2


def describe_activity(
    family: FeatureFamily, raw_statistics: dict[str, Array], rows: IndexArray, horizon_days: float
) -> pl.Series:
    """Return the reason of `family` for these `rows` of `raw_statistics`; null where nothing is unusual."""
    if family is FeatureFamily.ACCOUNT:
        churned_count = pl.col("account_churned")
        text = pl.format("{} on the account just churned", format_counts(churned_count, "line"))
        reason: pl.Expr = pl.when(churned_count > 0).then(text)
    elif family is FeatureFamily.CHURNED_NEIGHBOURS:
        churned_share = divide_or_default(np.sum(raw_statistics["churned"]), np.sum(raw_statistics["degree"]))
        reason = _describe_churned_neighbours(float(churned_share))
    else:
        reason = _describe_usage(horizon_days)
        if "is_new" in raw_statistics:
            reason = pl.when(~pl.col("is_new")).then(reason)
    statistics = pl.DataFrame({name: raw_statistics[name][rows] for name in set(reason.meta.root_names())})
    return statistics.select(reason).to_series()


def _is_unusually_low(count: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """Test a Poisson `count` against its `expected` value, by the square-root approximation of the lower tail."""
    return (2 * (expected.sqrt() - (count + 1).sqrt()) > _MIN_Z_SCORE) & (count <= _MAX_CALL_RATIO * expected)


def _describe_usage(horizon_days: float) -> pl.Expr:
    """Describe a silence or a fall in calls that is unusual at the line's own typical rate."""
    typical_rate = pl.col("typical_rate")
    silent_days = pl.col("recency") * horizon_days
    missed_calls = pl.col("recency") * typical_rate
    silence_text = pl.format(
        "no calls made for {}, where {} are usual", format_counts(silent_days, "day"), missed_calls.round().cast(int)
    )
    reason = (
        pl.when(pl.col("total_calls") == 0)
        .then(pl.lit("has made no calls"))
        .when(silent_days >= _MIN_SILENT_DAYS, _is_unusually_low(pl.lit(0), missed_calls))
        .then(silence_text)
    )
    for name, horizon_share in (("horizon_calls", 1), ("recent_calls", 1 / 4)):
        expected = typical_rate * horizon_share
        decline_text = pl.format(
            f"{{}} made in the last {horizon_days * horizon_share:.3g} days, where {{}} are usual",
            format_counts(pl.col(name), "call"),
            expected.round().cast(int),
        )
        reason = reason.when(_is_unusually_low(pl.col(name), expected)).then(decline_text)
    return reason


def _describe_churned_neighbours(mean_churned_share: float) -> pl.Expr:
    """State how many neighbours churned recently, or else in all if their share exceeds `mean_churned_share`."""
    degree_text = format_counts(pl.col("degree"), "contact")
    churned_count = pl.col("churned").cast(int)
    verb = pl.when(churned_count == 1).then(pl.lit("has")).otherwise(pl.lit("have"))
    recent_count = pl.col("recently_churned").cast(int)
    return (
        pl.when(recent_count > 0)
        .then(pl.format("{} of {} churned recently", recent_count, degree_text))
        .when(churned_count > mean_churned_share * pl.col("degree"))
        .then(pl.format("{} of {} {} churned", churned_count, degree_text, verb))
    )
