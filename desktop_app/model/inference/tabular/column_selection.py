"""Selection of node columns for models, excluding ids, dates, sensitive traits and label leakage."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from desktop_app.model.contact_policy import classify_name, detect_policy_kind
from desktop_app.model.core.arrays import BoolArray, IndexArray, divide_or_default
from desktop_app.model.core.metrics import compute_auc
from desktop_app.model.core.progress import track_progress
from desktop_app.model.core.text import normalise_words
from desktop_app.model.graph.network import DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN, Network
from desktop_app.model.inference.observed_data import split_into_folds
from desktop_app.model.inference.tabular.column_screening import find_safe_sparse_columns
from desktop_app.model.invalid_cells import is_invalid_cell_column
from desktop_app.model.labels import Labels
from desktop_app.model.vocabulary import contains_term, get_word_pattern

_LEAKAGE_REASON = "written after the event"
_DATE_REASON = "a date"
_CONTACT_POLICY = "a contact policy"
# The strings below are keys of the vocabulary's `words`.
_TERM_KEY_BY_REASON = {
    _CONTACT_POLICY: "contact_policy",
    "a sensitive trait": "sensitive",
    _LEAKAGE_REASON: "after_churn",
}
_VALUE_TERM_KEYS = ("lifetime_value", "value", "periodic_revenue", "revenue")
_BILLING_MONTHS_BY_TERM_KEY = {"annual": 12, "monthly": 1}
_DATE_PATTERN = r"(?i)^\d{1,4}[-/.](\d{1,2}|[a-z]{3})[-/.]\d{1,4}|^\d{4}-\d\d$|^\d{1,2} [a-z]{3,}\.? \d{4}"
_LEAKAGE_THRESHOLD = 0.95
_MIN_SAMPLE_SIZE = 20
_MAX_SAMPLE_SIZE = 50_000
_BIN_COUNT = 30
_MAX_LISTED_NAMES = 20
_MAX_CACHED_NAMES = 20_000


class ColumnUsage(NamedTuple):
    """The columns whose role in the schema overrides the automatic selection.

    Models never use `policy_columns`. They use the `excluded` ones, given as (name, reason) pairs,
    only on request. A column among `features` is not excluded for its name.
    """

    policy_columns: tuple[str, ...] = ()
    excluded: tuple[tuple[str, str], ...] = ()
    features: tuple[str, ...] = ()


_NO_USAGE = ColumnUsage()


@dataclass(frozen=True)
class ColumnSelection:
    """The columns `selected` for models, and the `excluded` ones as (name, reason) pairs.

    `value_column` names the column of customer values, or is empty. `dates` are the date columns
    that a dated forecast may use, as days from each cut-off.
    """

    selected: tuple[str, ...]
    excluded: tuple[tuple[str, str], ...] = ()
    warnings: tuple[str, ...] = ()
    value_column: str = ""
    dates: tuple[str, ...] = ()

    @property
    def exclusion_summary(self) -> str:
        return ", ".join(f"{name} ({reason})" for name, reason in self.excluded)

    def __str__(self) -> str:
        """Name up to _MAX_LISTED_NAMES selected columns, and as many for each reason for exclusion."""
        if not self.selected and not self.excluded:
            return ""
        omitted_count = len(self.selected) - _MAX_LISTED_NAMES
        selected_text = ", ".join(self.selected[:_MAX_LISTED_NAMES]) or "none"
        selected_text += f" and {omitted_count:,} more" if omitted_count > 0 else ""
        excluded_text = f" Left out: {self._abbreviate_exclusions()}." if self.excluded else ""
        return f"Columns used: {selected_text}.{excluded_text}"

    def _abbreviate_exclusions(self) -> str:
        counts = Counter[str]()
        entries = []
        for name, reason in self.excluded:
            counts[reason] += 1
            if counts[reason] <= _MAX_LISTED_NAMES:
                entries.append(f"{name} ({reason})")
        entries += [
            f"{count - _MAX_LISTED_NAMES:,} more ({reason})"
            for reason, count in counts.items()
            if count > _MAX_LISTED_NAMES
        ]
        return ", ".join(entries)


def select_columns(
    network: Network, labels: Labels, requested_columns: tuple[str, ...] | None, usage: ColumnUsage = _NO_USAGE
) -> ColumnSelection:
    """Select the usable columns and the value column, from a sample of the nodes.

    If `requested_columns` is not None, select exactly those, with a warning for each that leaks the label.
    """
    if not network.columns.width:
        return ColumnSelection(())
    policy_columns = usage.policy_columns
    table, labels = _sample_rows(network, network.columns, labels)
    reasons = _find_exclusion_reasons(table, labels, usage)
    value_column = _find_value_column(table, reasons)
    if requested_columns is not None:
        refused = tuple((name, _CONTACT_POLICY) for name in requested_columns if name in policy_columns)
        requested_columns = tuple(name for name in requested_columns if name not in policy_columns)
        warnings = tuple(f"“{name}” is {reason}, so it is not a feature." for name, reason in refused)
        warnings += tuple(
            f"“{name}” gives the label away. If it is only filled in after the fact, leave it out."
            for name in requested_columns
            if _has_label_leakage(table[name], labels)
        )
        dates = tuple(name for name in requested_columns if holds_dates(table[name]))
        return ColumnSelection(requested_columns, refused, warnings, value_column, dates)
    eligible = [name for name, reason in reasons.items() if not reason]
    excluded = tuple((name, reason) for name, reason in reasons.items() if reason)
    dates = tuple(
        name
        for name, reason in excluded
        if reason == _DATE_REASON and (name in usage.features or not _is_restricted_date_name(name))
    )
    return ColumnSelection(tuple(eligible), excluded, value_column=value_column, dates=dates)


def detect_value_column(network: Network, labels: Labels, usage: ColumnUsage) -> str:
    """Return the value column that `select_columns` finds, without examining the other columns."""
    if not (names := sort_value_names(network.columns.columns)):
        return ""
    table, labels = _sample_rows(network, network.columns[names], labels)
    return _find_value_column(table, _find_exclusion_reasons(table, labels, usage))


def _sample_rows(network: Network, columns: pl.DataFrame, labels: Labels) -> tuple[pl.DataFrame, Labels]:
    sampled_nodes = network.id_order[:: network.size // _MAX_SAMPLE_SIZE + 1]
    return columns[sampled_nodes], labels.select_nodes(sampled_nodes)


def _find_exclusion_reasons(table: pl.DataFrame, labels: Labels, usage: ColumnUsage) -> dict[str, str]:
    """Return each column's reason for exclusion, or "" for none."""
    reasons = {}
    role_reasons = dict(usage.excluded) | dict.fromkeys(usage.policy_columns, _CONTACT_POLICY)
    safe_names = find_safe_sparse_columns(table, labels)
    for column in track_progress(table.get_columns()):
        if is_invalid_cell_column(column.name):
            continue
        if column.name in role_reasons:
            reasons[column.name] = role_reasons[column.name]
            continue
        is_feature = column.name in usage.features
        reasons[column.name] = _find_exclusion_reason(column, labels, is_feature, column.name in safe_names)
    return reasons


def _find_exclusion_reason(column: pl.Series, labels: Labels, is_feature: bool, is_safe: bool) -> str:
    """Return the reason why models must not use `column`, or "" if they may.

    If the user has declared that it `is_feature`, its name is no reason. If it `is_safe`, it is known
    to be sparse and not to leak the label.
    """
    is_text = column.dtype == pl.String
    if is_text and holds_dates(column):
        return _DATE_REASON
    if column.name in (DRAWN_COLOUR_COLUMN, DRAWN_SIZE_COLUMN):
        return "how it was drawn"
    if not is_feature and classify_name(column.name) and detect_policy_kind(column):
        return _CONTACT_POLICY
    for reason, term_key in _TERM_KEY_BY_REASON.items():
        if not is_feature and contains_term(column.name, term_key):
            return reason
    if is_safe and not is_id_name(column.name):
        return ""
    non_null = column.drop_nulls()
    distinct_count = non_null.n_unique()
    if column.n_unique() < 2:
        return "the same for everyone"
    is_mostly_distinct = 2 * distinct_count > len(non_null) >= _MIN_SAMPLE_SIZE
    is_serial = column.dtype.is_integer() and distinct_count == len(column) == np.ptp(non_null.to_numpy()) + 1
    if (is_text and is_mostly_distinct) or is_serial or (distinct_count > _BIN_COUNT and is_id_name(column.name)):
        return "an id or free text"
    if not is_text and holds_dates(column):
        return _DATE_REASON
    return _LEAKAGE_REASON if _has_label_leakage(column, labels) else ""


def holds_dates(column: pl.Series) -> bool:
    """Return whether `column` is mostly date strings, or is named as a date and holds date-sized numbers."""
    non_null = column.drop_nulls()
    if column.dtype == pl.String:
        return 2 * non_null.str.contains(_DATE_PATTERN).sum() > len(non_null)
    return column.dtype.is_numeric() and contains_term(column.name, "date") and (non_null > 30_000).all()


def _is_restricted_date_name(name: str) -> bool:
    """Return whether the date column `name` is a contact policy, a sensitive trait or written after churn."""
    return bool(classify_name(name)) or contains_term(name, "birth", *_TERM_KEY_BY_REASON.values())


def _find_value_column(table: pl.DataFrame, exclusion_reasons: dict[str, str]) -> str:
    """Return the eligible, non-negative numeric column best named as a customer value, or ""."""
    names = sort_value_names(name for name, reason in exclusion_reasons.items() if not reason)
    return next((name for name in names if holds_values(table[name])), "")


@lru_cache(maxsize=_MAX_CACHED_NAMES)
def rank_value_name(name: str) -> int | None:
    """Return the priority of `name` as the customer value column (0 is first), or None."""
    words = normalise_words(name)
    suffix = f"( {get_word_pattern('amount')})?( {get_word_pattern('currency')})?$"
    patterns = (f"(^| ){get_word_pattern(key)}{suffix}" for key in _VALUE_TERM_KEYS)
    return next((rank for rank, pattern in enumerate(patterns) if re.search(pattern, words)), None)


def sort_value_names(names: Iterable[str]) -> list[str]:
    """Return the `names` that denote a customer's value, in order of priority."""
    ranks = {name: rank for name in names if (rank := rank_value_name(name)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def holds_values(column: pl.Series) -> bool:
    """Whether `column` is numeric, and at most half of its numbers are negative."""
    return column.dtype.is_numeric() and 2 * (column < 0).sum() <= column.count()


@lru_cache(maxsize=_MAX_CACHED_NAMES)
def is_id_name(name: str) -> bool:
    return contains_term(name, "identifier")


def parse_billing_months(column_name: str) -> int | None:
    """Return the months that a value covers, from `column_name`; None if lifetime or unspecified."""
    if contains_term(column_name, "lifetime_value"):
        return None
    return next(
        (months for key, months in _BILLING_MONTHS_BY_TERM_KEY.items() if contains_term(column_name, key)), None
    )


def _has_label_leakage(column: pl.Series, labels: Labels) -> bool:
    """Return whether `column` alone predicts the labels implausibly well (target leakage)."""
    labelled_nodes = np.flatnonzero(labels.is_known)
    if len(labelled_nodes) < _MIN_SAMPLE_SIZE or np.count_nonzero(labels.class_counts) < 2:
        return False
    values = column.gather(labelled_nodes)
    if labels.churn_class is not None and _has_churn_marker(values, labels.has_churned[labelled_nodes]):
        return True
    return _compute_univariate_auc(values, labels.codes[labelled_nodes]) >= _LEAKAGE_THRESHOLD


def _has_churn_marker(values: pl.Series, has_churned: BoolArray) -> bool:
    """Return whether one value is common among churners and almost exclusive to them.

    The value may be a constant, such as a bill of 0, or merely being null or non-null.
    """
    if has_churned.mean() > 0.7:
        return False
    for categories in (values.rank("dense").fill_null(0).to_numpy(), values.is_null().cast(int).to_numpy()):
        churner_counts = np.bincount(categories, has_churned)
        is_common = churner_counts >= max(0.2 * has_churned.sum(), _MIN_SAMPLE_SIZE)
        if (is_common & (churner_counts >= _LEAKAGE_THRESHOLD * np.bincount(categories))).any():
            return True
    return False


def _compute_univariate_auc(column: pl.Series, codes: IndexArray) -> float:
    """Return the cross-validated AUC of target-encoding `column`, binned by quantile if continuous."""
    if column.dtype.is_numeric() and column.n_unique() > _BIN_COUNT:
        column = column.rank("min") * min(_BIN_COUNT, len(codes) // 10) // len(codes)
    categories = column.rank("dense").fill_null(0).to_numpy()
    one_hot = np.eye(codes.max() + 1)[codes]
    predicted = np.empty_like(one_hot)
    for fold in split_into_folds(len(codes), 0):
        counts = np.zeros((categories.max() + 1, one_hot.shape[1]))
        np.add.at(counts, np.delete(categories, fold), np.delete(one_hot, fold, axis=0))
        # Pool rare and unseen values, such as the many distinct dates of churners.
        is_rare = counts.sum(axis=1) <= 1
        counts[is_rare] = counts[is_rare].sum(axis=0)
        predicted[fold] = divide_or_default(counts, counts.sum(axis=1, keepdims=True))[categories[fold]]
    return compute_auc(predicted, codes).value
