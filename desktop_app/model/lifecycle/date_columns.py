"""Selection of the date columns that were already known at earlier cut-offs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from desktop_app.model.core.arrays import BoolArray, FloatArray
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.model.lifecycle.records import LineRecords

_MIN_SAMPLE_SIZE = 10
_AFTER_CHURN = "a date written at or after churn"
_OVERWRITTEN = "a date that later activity overwrites"
_RENEWED = "a date that moves when it is reached"


@dataclass(frozen=True, eq=False)
class DateSelection:
    """The date columns `selected` for the forecast, in Unix seconds, and the reason why each of `leaks` leaks."""

    selected: Mapping[str, FloatArray] = field(default_factory=dict)
    leaks: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class LeakTest:
    """The data against which a date column is tested for leakage.

    `churn_times` is NaN for a line without one. `is_retained` masks the customers who have not
    churned by `end`. `first_call_times` is None without call records.
    """

    churn_times: FloatArray
    is_retained: BoolArray
    first_call_times: FloatArray | None
    start: float
    end: float
    horizon: float

    def find_reason(self, dates: FloatArray) -> str:
        """Return why `dates` cannot have been known at earlier cut-offs, or "" if they can."""
        if self._follows_churn(dates):
            return _AFTER_CHURN
        retained_dates = dates[self.is_retained]
        future_count = np.count_nonzero(retained_dates > self.end + self.horizon / 4)
        if future_count <= 0.01 * np.count_nonzero(~np.isnan(retained_dates)):
            return _OVERWRITTEN if self._records_later_events(dates) else ""
        window = 2 * self.horizon
        reached_count = np.count_nonzero((retained_dates >= self.end - window) & (retained_dates < self.end))
        upcoming_count = np.count_nonzero((retained_dates >= self.end) & (retained_dates < self.end + window))
        return _RENEWED if upcoming_count >= _MIN_SAMPLE_SIZE and reached_count < upcoming_count / 3 else ""

    def _follows_churn(self, dates: FloatArray) -> bool:
        """Return whether the date is filled in or erased for churners, or has a fixed offset from the churn."""
        is_churner = self.churn_times >= self.start
        is_missing = np.isnan(dates)
        for is_marked in (is_missing, ~is_missing):
            churner_count = np.count_nonzero(is_marked & is_churner)
            retained_count = np.count_nonzero(is_marked & self.is_retained)
            if churner_count >= _MIN_SAMPLE_SIZE and churner_count >= 4 * retained_count:
                churner_share = churner_count / is_churner.sum()
                if churner_share > 4 * retained_count / max(int(self.is_retained.sum()), 1):
                    return True
        offsets = np.sort((dates - self.churn_times)[is_churner & ~is_missing])
        if len(offsets) < _MIN_SAMPLE_SIZE:
            return False
        counts = np.searchsorted(offsets, offsets + 2 * SECONDS_PER_DAY, "right") - np.arange(len(offsets))
        return bool(2 * counts.max() >= len(offsets))

    def _records_later_events(self, dates: FloatArray) -> bool:
        """Return whether `dates`, which are all in the past, mark events in a line's life during the records.

        Such a date, as of a last top-up, proves that the line was still in use then. A date that
        precedes the line's first call does not, since the line is no example before it.
        """
        is_recent = (dates > self.start) & self.is_retained
        if is_recent.sum() < _MIN_SAMPLE_SIZE:
            return False
        if self.first_call_times is None:
            return True
        return bool((self.first_call_times[is_recent] < dates[is_recent] - SECONDS_PER_DAY).mean() > 0.2)


def select_date_columns(lines: LineRecords, leak_test: LeakTest) -> DateSelection:
    """Select the `lines.dates` that pass `leak_test`, or all of them if the user requested them.

    The activation date needs no test, and nor does a date that snapshots give as of each cut-off.
    """
    is_as_of = lines.snapshots is not None and lines.snapshots.supports_training
    tested_names = [] if is_as_of else [name for name in lines.dates if name != lines.activation_column]
    leaks = {name: reason for name in tested_names if (reason := leak_test.find_reason(lines.dates[name]))}
    selected = {name: dates for name, dates in lines.dates.items() if lines.are_dates_requested or name not in leaks}
    return DateSelection(selected, leaks)
