"""The specification of each hazard model of the contagion test.

    P(churn in this step) = β·(neighbours churned within the window) + b·(neighbours ever churned) + controls

Neighbours with a shared latent risk churn together without influencing each other, and then an old
churn is as predictive as a recent one. Only β, the excess of the recent one, is evidence of contagion.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from desktop_app.model.contagion.edge_classes import EdgeClass
from desktop_app.model.contagion.panel import Panel
from desktop_app.model.contagion.regression import AT_RISK_ROW, HazardModel
from desktop_app.model.contagion.result import Control
from desktop_app.model.core.arrays import FloatArray
from desktop_app.model.forecast.call_history import TICKS_PER_HORIZON

# The edges that each control removes from the test, and gives terms of their own.
_CLASS_BY_CONTROL = {
    Control.SILENCE: EdgeClass.CENSORED,
    Control.ACCOUNT: EdgeClass.SAME_ACCOUNT,
    Control.DATES: EdgeClass.SAME_DATE,
    Control.BRIDGES: EdgeClass.INTERNAL,
}


@dataclass(frozen=True, eq=False)
class ModelBuilder:
    """Builds the hazard models on `panel` that apply `controls`."""

    panel: Panel
    controls: Sequence[Control]

    def build_window_model(self, window_horizons: int) -> HazardModel:
        """Return the model whose first term is the exposure within the last `window_horizons`."""
        bins = self._get_tested_bins()
        return self._build_model([list(chain(*bins[:window_horizons]))], list(chain(*bins)))

    def build_placebo_model(self, window_horizons: int) -> HazardModel:
        """Return the window model with the exposure through rewired edges in place of the real one."""
        return self._build_model([self.panel.placebo_rows[:window_horizons]], self.panel.placebo_rows)

    def build_clustering_model(self) -> HazardModel:
        """Return the model whose first term is the exposure to any earlier churn, however old."""
        return self._build_model([list(chain(*self._get_tested_bins()))], [])

    def build_curve_model(self) -> HazardModel:
        """Return the model with a term for each bounded time bin, followed by the two long-term terms."""
        return self._build_model([[row] for row in self.panel.curve_rows[:-1]], self.panel.curve_rows)

    def build_account_model(self) -> HazardModel:
        """Return the model whose first term is the exposure within the account in the last horizon."""
        recent_rows = self.panel.exposure_rows[EdgeClass.SAME_ACCOUNT][:1]
        return self._build_model([recent_rows, *self._get_tested_bins()], [], EdgeClass.SAME_ACCOUNT)

    def _get_controlled_classes(self) -> list[EdgeClass]:
        classes = (_CLASS_BY_CONTROL.get(control) for control in self.controls)
        return [edge_class for edge_class in classes if edge_class in self.panel.exposure_rows]

    def _get_tested_bins(self) -> list[list[int]]:
        """Return, for each time bin, the exposure rows of the edge classes that no control has removed."""
        controlled = self._get_controlled_classes()
        tested = (rows for edge_class, rows in self.panel.exposure_rows.items() if edge_class not in controlled)
        return [list(rows) for rows in zip(*tested, strict=True)]

    def _sum_rows(self, rows: Iterable[int]) -> FloatArray:
        """Return the vector that sums `rows` of a step's matrix."""
        return np.bincount(list(rows), minlength=self.panel.row_count).astype(float)

    def _build_model(
        self, reported_terms: list[list[int]], long_term_rows: list[int], reported_class: EdgeClass | None = None
    ) -> HazardModel:
        """Return the model with `reported_terms`, each a sum of rows, and the terms that `controls` add.

        `long_term_rows` sum to the exposure to any earlier churn. `reported_class` is a controlled
        class whose recent exposure is among `reported_terms`.
        """
        panel = self.panel
        terms = [np.outer(np.ones(len(panel.observations.start_ticks)), self._sum_rows(t)) for t in reported_terms]
        step_controls = [[AT_RISK_ROW]]
        nuisance_terms: list[list[int]] = []
        if Control.OWN_RISK in self.controls:
            # One churner among few indicates more shared risk than one among many, so the effect decays.
            for scale in (np.ones(len(terms[0])), compute_inverse_durations(panel)):
                terms.append(np.outer(scale, self._sum_rows(long_term_rows)))
            step_controls.append(list(panel.degree_rows.values()))
            step_controls += [[row] for row in (panel.new_degree_row, *panel.covariate_rows, *panel.activity_rows)]
        for edge_class in self._get_controlled_classes():
            # A censored neighbour is not a churner, and censoring depends on later calls.
            if edge_class is not EdgeClass.CENSORED:
                rows = panel.exposure_rows[edge_class]
                nuisance_terms += [rows] if edge_class is reported_class else [[row] for row in rows]
                step_controls.append([panel.degree_rows[edge_class]])
        if Control.DATES in self.controls:
            nuisance_terms += [[row] for row in chain(*panel.date_rows.values())]
        terms += [np.broadcast_to(self._sum_rows(rows), terms[0].shape) for rows in nuisance_terms]
        outcome_rows = [panel.outcome_row, *([] if Control.SILENCE in self.controls else [panel.censored_row])]
        return HazardModel(
            terms=np.stack(terms, axis=1),
            outcome=self._sum_rows(outcome_rows),
            controls=np.array(list(map(self._sum_rows, step_controls))),
            has_fixed_effects=Control.SUBCOMMUNITY in self.controls,
            reported_count=len(reported_terms),
        )


def compute_inverse_durations(panel: Panel) -> FloatArray:
    """Return, for each step, 1 / the horizons on record before it."""
    return TICKS_PER_HORIZON / (panel.observations.record_ticks - np.array(panel.observations.start_ticks))
