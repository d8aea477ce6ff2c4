"""The state that a project carries from one monthly data update to the next."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from desktop_app.files.import_options import ImportOptions
from desktop_app.files.schema import Schema
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.timestamps import SECONDS_PER_DAY
from desktop_app.project.components.network_data import NetworkData, declare_node_set, declare_node_values

_MIN_EXPECTED_CHURNERS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class MonthlyUpdates(NetworkData):
    """The import options, manual edits and previous forecast.

    Attributes:
        data_version: The number of monthly updates. Each is read with `import_options` and
            `service_numbers`, and preserves the manual edits of `edited_nodes`.
        schema: What the import recorded. `column_roles.get_schema` completes it from the current options.
        previous_risk: The forecast that was made when the records ended at `previous_end_time`.
    """

    data_version: int = 0
    previous_risk: FloatArray | None = declare_node_values()
    previous_end_time: float | None = None
    edited_nodes: IndexArray = declare_node_set()
    import_options: ImportOptions = field(default_factory=ImportOptions)
    schema: Schema = field(default_factory=Schema)
    service_numbers: tuple[str, ...] = ()

    @property
    def inactivity_days(self) -> float:
        """The inactivity threshold, which follows the forecast horizon unless it was set apart."""
        return self.schema.churn.inactivity_days or self.time.gap

    @cached_property
    def is_node_table_stale(self) -> bool:
        """Whether calls were added in which many should have churned, but the undated labels have no new churner."""
        if self.calls is None or self.previous_risk is None or self.previous_end_time is None:
            return False
        elapsed_horizons = (self.calls.get_time_range(self.call_options)[1] - self.previous_end_time) / (
            self.time.gap * SECONDS_PER_DAY
        )
        return bool(
            self.has_explicit_labels
            and self.churn_times is None
            and elapsed_horizons * np.nansum(self.previous_risk) >= _MIN_EXPECTED_CHURNERS
            and np.isnan(self.previous_risk[self.labels.has_churned]).all()
        )
