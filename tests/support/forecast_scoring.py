"""Scores a forecast or a contact list against the true future of a simulated carrier."""

import polars as pl
from sklearn.metrics import roc_auc_score

CUTOFF_DAY = 181


def get_truth(carrier):
    """Return a row for each line that is really active on CUTOFF_DAY, with its preventable and involuntary churn."""
    is_involuntary = pl.col("churned") & (pl.col("cause") == "involuntary")
    return carrier.get_true_future(CUTOFF_DAY).select(
        id=pl.col("msisdn").cast(pl.String),
        is_involuntary=is_involuntary,
        is_preventable=pl.col("churned") & ~is_involuntary,
    )


def compute_true_auc(risks, truth):
    """Return the AUC of `risks` (id, risk) for preventable churn, among the really active lines that it scores."""
    scored = truth.filter(~pl.col("is_involuntary")).join(risks, "id")
    return roc_auc_score(scored["is_preventable"], scored["risk"])


def score_list(ids, truth):
    """Return how many of `ids` are preventable churners, and how many had already gone."""
    is_preventable = ids.to_frame("id").join(truth, "id", "left")["is_preventable"]
    return is_preventable.sum(), is_preventable.null_count()
