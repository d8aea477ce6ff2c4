"""A forecast's reasons cite only what is unusual, and are plain data."""

import io

import numpy as np
import polars as pl
import pytest
from scipy.stats import poisson

from desktop_app.model.forecast.activity_reasons import describe_activity
from desktop_app.model.forecast.column_reasons import describe_dates
from desktop_app.model.forecast.dataset import FeatureFamily
from desktop_app.model.forecast.reason_table import REASON_SCHEMA, ReasonTable


def describe_usage(typical_rate, silent_days, horizon_calls, recent_calls):
    names = ("typical_rate", "recency", "horizon_calls", "recent_calls", "total_calls")
    columns = np.broadcast_arrays(*np.atleast_1d(typical_rate, silent_days / 30, horizon_calls, recent_calls, 99))
    statistics = dict(zip(names, columns, strict=True))
    return describe_activity(FeatureFamily.USAGE, statistics, np.arange(len(columns[0])), 30)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ((30, 0.5, 31, 8), None),
        ((2, 12, 1, 0), None),
        ((400, 0.1, 340, 80), None),
        ((30, 9, 21, 0), "no calls made for 9 days, where 9 are usual"),
        ((30, 1, 11, 3), "11 calls made in the last 30 days, where 30 are usual"),
        ((40, 1, 33, 2), "2 calls made in the last 7.5 days, where 10 are usual"),
    ],
)
def test_calls_are_a_reason_only_if_unusual_for_the_line(usage, expected):
    assert describe_usage(*usage)[0] == expected


@pytest.mark.parametrize("typical_rate", [3, 6, 12, 25])
def test_a_decline_approximates_the_exact_poisson_test(typical_rate):
    counts = np.arange(typical_rate)
    is_reason = describe_usage(typical_rate, 0, counts, typical_rate / 4).is_not_null().to_numpy()
    p_values = poisson.cdf(counts, typical_rate)
    assert is_reason[(p_values < 0.04) & (counts <= 0.6 * typical_rate)].all()
    assert not is_reason[p_values > 0.05].any()


def test_neighbours_are_a_reason_only_if_their_churn_is_recent_or_above_average():
    statistics = {"degree": [4, 40, 5, 7], "churned": [2, 1, 0, 1], "recently_churned": [0, 0, 0, 1]}
    statistics = {name: np.array(values) for name, values in statistics.items()}
    texts = describe_activity(FeatureFamily.CHURNED_NEIGHBOURS, statistics, np.arange(4), 30)
    assert texts.to_list() == ["2 of 4 contacts have churned", None, None, "1 of 7 contacts churned recently"]


def test_an_ordinary_date_is_no_reason():
    days = np.append([12, -400, 250, np.nan], np.linspace(-1000, 1000, 50))
    texts = describe_dates("contract_end_date", days, np.arange(4), False)
    assert texts.to_list() == ["contract ends in 12 days", "contract ended 400 days ago", None, None]
    assert describe_dates("joined", days, np.array([1, 4]), True).to_list() == [None, "activated 1000 days ago"]


def test_reasons_are_formatted_from_a_stored_table():
    stream = io.BytesIO()
    pl.DataFrame([(2, 1.0, "a"), (2, 0.5, "b"), (5, 0.0, "c")], REASON_SCHEMA, orient="row").write_parquet(stream)
    reasons = ReasonTable(pl.read_parquet(stream.getvalue()))
    assert reasons.describe_nodes(np.array([5, 3, 2, 5])).to_list() == ["c", "nothing stands out", "a; b", "c"]
    assert reasons.explain_node(5) == [("c", 1.0)] and not reasons.explain_node(3)
