"""The immutable Project: the network, its labels, the settings and all user edits."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from desktop_app.model.core.arrays import freeze_array
from desktop_app.model.inference.auto import can_validate
from desktop_app.project.components.campaigns import CampaignState
from desktop_app.project.components.fitted_results import NO_RESULTS, FittedResults
from desktop_app.project.components.inference import InferenceState
from desktop_app.project.components.spread_scenario import SpreadScenario


@dataclass(frozen=True, eq=False, kw_only=True)
class Project(CampaignState, InferenceState, SpreadScenario):
    """The immutable state of one document. An edit returns a new Project that shares its arrays.

    Each base class holds the fields of one feature. Those in NODE_VALUE_FIELDS and NODE_SET_FIELDS
    are reindexed when nodes are added or removed. `test_project` is a second network, on which
    methods are evaluated. `stored_results` came from the project file, and apply to `stored_project`,
    which is the project as it was opened.
    """

    test_project: Project | None = None
    stored_results: FittedResults = NO_RESULTS
    stored_project: Project | None = None

    def __post_init__(self) -> None:
        for name in (*NODE_VALUE_FIELDS, *NODE_SET_FIELDS):
            if (array := getattr(self, name)) is not None:
                freeze_array(array)

    @property
    def should_try_forecast(self) -> bool:
        """Whether a plan should try the forecast, when the option `baselines` is "auto"."""
        is_what_if = "start" in self.what_if_options or self._has_imported_baselines
        has_enough_data = self.calls is not None or can_validate(self.labels.churn_labels.class_counts)
        return not is_what_if and self.can_forecast and has_enough_data

    @cached_property
    def _has_imported_baselines(self) -> bool:
        baselines = self.own_baselines
        return baselines is not None and not np.isnan(np.delete(baselines, self.edited_nodes)).all()


NODE_VALUE_FIELDS = tuple(project_field.name for project_field in fields(Project) if "values" in project_field.metadata)
NODE_SET_FIELDS = tuple(project_field.name for project_field in fields(Project) if "set" in project_field.metadata)
