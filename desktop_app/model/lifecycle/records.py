"""The inputs of the churn definition: what the customer table and the calls record about each line."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.vocabulary import contains_term

# With fewer snapshots, too few cut-offs have one before them to train on those alone.
_MIN_SNAPSHOTS_FOR_AS_OF = 3
_MAX_CHURN_TYPES = 200


@dataclass(frozen=True, eq=False)
class CallTimes:
    """The time of each node's first call (inf if none) and last calls (-inf if none) before a cut-off."""

    first: FloatArray
    last_outgoing: FloatArray
    last_incoming: FloatArray

    @classmethod
    def from_activity(cls, activity: pl.DataFrame, cutoff_time: float) -> CallTimes:
        """Convert the ages in `ActivitySummary.features`, which were computed at `cutoff_time`."""

        def to_times(name: str, fill_value: float) -> FloatArray:
            times = (cutoff_time - activity[name].to_numpy() * SECONDS_PER_DAY).round(3)
            return np.where(np.isnan(times), fill_value, times)

        return cls(to_times("tenure", np.inf), to_times("recency", -np.inf), to_times("received_recency", -np.inf))

    def get_last_times(self, counts_incoming: bool) -> FloatArray:
        return np.maximum(self.last_outgoing, self.last_incoming) if counts_incoming else self.last_outgoing


@dataclass(frozen=True, eq=False)
class SnapshotHistory:
    """The rows of several customer snapshots, taken at the ascending `times`.

    Attributes:
        row_indices: Shape (snapshots, nodes): each node's latest row up to that snapshot, or else its
            earliest row.
        first_times: The time of each node's earliest row, or inf.
        columns, dates: The feature columns and the date columns of the rows.
        has_churn_date: Whether each row has a churn date.
    """

    times: FloatArray
    row_indices: IndexArray
    first_times: FloatArray
    columns: pl.DataFrame
    dates: Mapping[str, FloatArray]
    has_churn_date: BoolArray

    @property
    def supports_training(self) -> bool:
        """Whether there are enough snapshots for every example to use a row from before its cut-off."""
        return len(self.times) >= _MIN_SNAPSHOTS_FOR_AS_OF

    def find_rows(self, cutoff_time: float) -> IndexArray:
        """Return the row that describes each node as of `cutoff_time`."""
        return self.row_indices[max(int(np.searchsorted(self.times, cutoff_time)) - 1, 0)]


@dataclass(frozen=True, eq=False)
class LineRecords:
    """The columns of the customer table that decide who can churn, with one value per node.

    Attributes:
        activation_times: Unix seconds, NaN where missing.
        account_codes: Integers below `node_count`. A line without an account has a code of its own.
        ignored_types: The `churn_types` that censor a line, and are not the forecast's target.
        segments: The categorical columns, among which one may be the plan that has a bookkeeping lag.
        dates: The candidate date features, in Unix seconds.
        are_dates_requested: Whether the user named `dates` as features, so that none is left out.
    """

    node_count: int
    activation_times: FloatArray | None = None
    activation_column: str = ""
    account_codes: IndexArray | None = None
    churn_types: pl.Series | None = None
    ignored_types: tuple[str, ...] = ()
    segments: tuple[pl.Series, ...] = ()
    dates: Mapping[str, FloatArray] = field(default_factory=dict)
    are_dates_requested: bool = False
    snapshots: SnapshotHistory | None = None

    @cached_property
    def is_ignored(self) -> BoolArray:
        """A mask of the lines whose churn type is one of `ignored_types`."""
        if self.churn_types is None or not self.ignored_types:
            return np.zeros(self.node_count, bool)
        return self.churn_types.is_in(self.ignored_types).fill_null(False).to_numpy()


def list_churn_types(churn_types: pl.Series | None, max_count: int = _MAX_CHURN_TYPES) -> list[str]:
    """Return the most frequent values of `churn_types`, up to `max_count`, in alphabetical order."""
    if churn_types is None:
        return []
    counts = churn_types.drop_nulls().alias("type").value_counts().sort("count", "type", descending=True)
    return sorted(counts["type"][:max_count])


def is_involuntary_type(churn_type: str) -> bool:
    """Return whether `churn_type` names churn that no offer prevents, such as non-payment or fraud."""
    return contains_term(churn_type, "involuntary_churn")
