"""The states that a line can be in at a cut-off."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from desktop_app.model.core.arrays import BoolArray, IndexArray


class LineState(IntEnum):
    """The state of a line. UNTRACKED is an off-net number, or a customer whose label is unknown."""

    NOT_YET_ACTIVE = 0
    NEW = 1
    ACTIVE = 2
    DORMANT = 3
    UNDER_NOTICE = 4
    CHURNED = 5
    UNTRACKED = 6

    @property
    def label(self) -> str:
        """The state's name on screen and in output."""
        return self.name.lower().replace("_", " ")


CUSTOMER_STATES = tuple(state for state in LineState if state is not LineState.UNTRACKED)


@dataclass(frozen=True, eq=False)
class LineStates:
    """The LineState of each node, as `codes`."""

    codes: IndexArray

    def mask(self, *states: LineState) -> BoolArray:
        """Return a mask of the nodes that are in any of `states`."""
        return np.array([state in states for state in LineState])[self.codes]

    @property
    def is_at_risk(self) -> BoolArray:
        """A mask of the lines that can still be kept: the only ones that are scored and listed."""
        return self.mask(LineState.ACTIVE, LineState.NEW)

    @property
    def counts(self) -> dict[str, int]:
        """The number of customers in each state, by its label."""
        counts = np.bincount(self.codes, minlength=len(LineState))
        return {state.label: int(counts[state]) for state in CUSTOMER_STATES}

    def describe_counts(self) -> str:
        """Return the nonzero counts, largest first: "8,120 active, 45 new"."""
        counts = sorted(self.counts.items(), key=lambda item: -item[1])
        return ", ".join(f"{count:,} {label}" for label, count in counts if count)

    def to_text(self) -> pl.Series:
        """Return the label of each node's state; null for an untracked node."""
        return pl.Series("state", [*(state.label for state in CUSTOMER_STATES), None]).gather(self.codes)
