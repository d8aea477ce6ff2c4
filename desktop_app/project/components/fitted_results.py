"""The fitted models that are saved with a project, so that reopening it does not fit them again."""

from dataclasses import dataclass

from desktop_app.model.contagion.result import ContagionFit
from desktop_app.model.forecast.forecast import Forecast


@dataclass(frozen=True, eq=False)
class FittedResults:
    """The forecast and the contagion test at the end of the records. Each is None if it was not computed."""

    forecast: Forecast | None = None
    contagion: ContagionFit | None = None


NO_RESULTS = FittedResults()
