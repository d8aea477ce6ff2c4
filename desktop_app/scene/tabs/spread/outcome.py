"""The outcome with and without the seed nodes, charted against β."""

import math
from dataclasses import dataclass

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_epidemic_threshold
from desktop_app.analysis.queries.signal import get_beta_sweep
from desktop_app.analysis.queries.spread import get_baseline_run, get_run
from desktop_app.model.core.arrays import FloatArray
from desktop_app.project.inspection.formatting import format_amount
from desktop_app.scene.frame.charts import Axis, LineChart, LineSeries
from desktop_app.scene.style.theme import Theme

_UNITS_PER_TICK = 5


@dataclass(frozen=True)
class _LogAxisScale:
    """Maps β to an axis that is 0 at `minimum`, a power of ten. Calling it formats a tick.

    The values 1, 3, 10, 30 … times `minimum` are evenly spaced, and the axis is logarithmic between them.
    """

    minimum: float

    def _get_knots(self) -> tuple[FloatArray, FloatArray]:
        """Return the axis positions of the evenly spaced values up to 1, and their natural logarithms."""
        indices = np.arange(1 - 2 * round(math.log10(self.minimum)), dtype=float)
        return _UNITS_PER_TICK * indices, np.log(self.minimum * 10 ** (indices // 2) * 3 ** (indices % 2))

    def to_positions(self, betas: FloatArray | float) -> FloatArray:
        positions, logarithms = self._get_knots()
        return np.atleast_1d(np.interp(np.log(betas), logarithms, positions))

    def __call__(self, position: float) -> str:
        return f"{math.exp(np.interp(position, *self._get_knots())):.2g}"


def build_beta_sweep_chart(analysis: Analysis, theme: Theme) -> LineChart:
    """Return the final expected churners against β, with the current β and the epidemic threshold."""
    run = get_run(analysis)
    beta, churners = run.scenario.beta, float(run.expected_churners[-1])
    sweep = get_beta_sweep(analysis, True).insert_point(beta, churners)
    scale = _LogAxisScale(float(sweep.betas[0]))
    positions = scale.to_positions(sweep.betas)
    has_seed_nodes = len(analysis.project.seed_nodes) > 0
    lines = [LineSeries("with signal" if has_seed_nodes else "", positions, sweep.churners, theme.accent)]
    if has_seed_nodes:
        baseline = get_beta_sweep(analysis, False).insert_point(beta, get_baseline_run(analysis).expected_churners[-1])
        lines.append(
            LineSeries("without", positions, baseline.churners, theme.get_series_colour(2), dash=1, bold=False)
        )
    if (threshold := get_epidemic_threshold(analysis)) <= 1:
        x, y = scale.to_positions(threshold).repeat(2), np.array([0, sweep.churners.max()])
        lines.append(LineSeries("threshold", x, y, theme.bands[2][0], bold=False, in_tooltip=False))
    return LineChart(
        f"Final churners by β: {format_amount(churners)} at {beta:.3g}",
        Axis("", scale, is_integer=True, tooltip_name="β"),
        Axis(""),
        lines,
        float(scale.to_positions(beta)[0]) if beta >= scale.minimum else None,
    )
