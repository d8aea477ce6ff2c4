"""A project's imported data, and the declarations of fields that are indexed by node."""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from desktop_app.model.calls.records import CallRecords
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.graph.network import Network
from desktop_app.model.labels import Labels
from desktop_app.model.layout.positions import Layout
from desktop_app.project.settings import ProjectSettings


def declare_node_values() -> Any:
    """Declare a field with an optional float for each node, NaN where there is none."""
    return field(default=None, metadata={"values": True})


def declare_node_set() -> Any:
    """Declare a field with a sorted array of node indices, empty by default."""
    return field(default_factory=partial(np.empty, 0, np.int64), metadata={"set": True})


@dataclass(frozen=True, eq=False)
class NetworkData(ProjectSettings):
    """The network, with its labels, call records and layout.

    Attributes:
        file_x, file_y: The positions that came with the data, with y pointing down.
        activation_times: The Unix time at which each line was activated.
        snapshots: Every row of the customer snapshots, as `files/readers/snapshots.py` describes.
        has_explicit_labels: False if the labels are derived from inactivity in the call records.
        non_customers: Nodes in the call records but not in the customer table. They are
            neighbours, never scored or contacted.
    """

    title: str
    network: Network
    labels: Labels
    _: KW_ONLY
    churn_times: FloatArray | None = declare_node_values()
    activation_times: FloatArray | None = declare_node_values()
    snapshots: pl.DataFrame | None = None
    calls: CallRecords | None = None
    layout: Layout | None = None
    file_x: FloatArray | None = declare_node_values()
    file_y: FloatArray | None = declare_node_values()
    is_synthetic: bool = False
    has_explicit_labels: bool = True
    non_customers: IndexArray = declare_node_set()

    @property
    def end_time(self) -> float | None:
        """The exclusive end of the call records, or else of the churn times. None if undated."""
        if self.calls is not None:
            return self.calls.get_time_range(self.call_options)[1]
        if self.churn_times is None or np.isnan(self.churn_times).all():
            return None
        return float(np.nanmax(self.churn_times)) + 1

    @property
    def file_xy(self) -> FloatArray | None:
        """The positions that came with the data, shape (node_count, 2). NaN for a node without one."""
        return None if self.file_x is None or self.file_y is None else np.column_stack([self.file_x, self.file_y])

    @property
    def is_dated(self) -> bool:
        return self.calls is not None or self.churn_times is not None

    @property
    def can_forecast(self) -> bool:
        return self.calls is not None or bool(self.labels.has_churned.any())

    @property
    def required_layout(self) -> Layout:
        """`layout`, which must already be computed."""
        assert self.layout is not None, "layout is None; call ensure_layout first"
        return self.layout
