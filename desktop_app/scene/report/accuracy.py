"""The report's sections on the forecast: its gains chart, its track record and its drivers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.evaluation import get_comparison, is_comparison_current
from desktop_app.analysis.queries.forecast import get_forecast, get_timeline
from desktop_app.analysis.queries.planning import find_list_problem, is_forecast_based
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.metrics import compute_auc, compute_calibration_curve
from desktop_app.model.evaluate.comparison import Comparison
from desktop_app.model.evaluate.scorecard import rank_scores
from desktop_app.model.forecast.dataset import get_family_title
from desktop_app.questions.results import ScoredOutcomes, get_forecast_review, get_previous_outcomes
from desktop_app.scene.frame.charts import Axis, Bar, BarChart, LineChart, LineSeries, format_percent_tick
from desktop_app.scene.report.section import ReportSection
from desktop_app.scene.style.theme import LIGHT

_FORECAST_METHOD = "auto"
_MAX_BARS = 5
_RISK_BAND_COUNT = 5


def find_backtest(analysis: Analysis) -> Comparison | None:
    """Return Evaluate's unshuffled comparison of the forecast with the baselines, or None if there can be none."""
    project = analysis.project
    if not is_forecast_based(analysis):
        return None
    if project.evaluate.shuffle_labels:
        analysis = Analysis(replace(project, evaluate=replace(project.evaluate, shuffle_labels=False)), analysis.cache)
    stored = project.comparison
    if stored and _FORECAST_METHOD in stored.methods and is_comparison_current(analysis, stored):
        return stored if len(stored.classes) == 2 else None
    with suppress(InputError):
        # Out of time, Evaluate's verdicts depend on the forecast and the baselines alone.
        comparison = get_comparison(analysis, (_FORECAST_METHOD,) if project.is_dated else ())
        return comparison if len(comparison.classes) == 2 and _FORECAST_METHOD in comparison.methods else None
    return None


def _describe_auc(holdout_text: str, auc: float) -> str:
    return (
        f"The method was tested on {holdout_text}, without seeing the answers. Shown one customer who went on to "
        f"churn and one who stayed, it picked the churner {100 * auc:.0f} times in 100. Guessing gets 50."
    )


def _describe_test_period(analysis: Analysis) -> str:
    """Name the period of the out-of-time backtest, which ends earlier if some churn shows only as silence."""
    timeline = get_timeline(analysis)
    cutoff_time = timeline.resolve_cutoff(analysis.project.time.cutoff)
    return f"the {timeline.horizon_text} from {timeline.format_time(cutoff_time)[:10]}"


def build_gains_section(analysis: Analysis, backtest: Comparison | None) -> ReportSection:
    """Return the forecast's accuracy in plain language, with the cumulative gains of `backtest`."""
    heading = "Can the risks be trusted?"
    if find_list_problem(analysis) or (is_forecast_based(analysis) and not get_forecast(analysis).is_validated):
        return ReportSection(
            heading, "No. These records give no forecast that passes a test against who really churned."
        )
    if not is_forecast_based(analysis):
        return ReportSection(
            heading,
            "Not as a prediction. They follow from an assumed strength of influence between "
            "contacts, and have not been tested against who really churned.",
        )
    forecast = get_forecast(analysis)
    if backtest is None:
        return ReportSection(heading, _describe_auc(forecast.holdout_text, forecast.holdout_auc))
    fractions = np.linspace(0.01, 1, 100)
    lifts = np.mean([ranking.compute_lift(fractions) for ranking in rank_scores(backtest, _FORECAST_METHOD)], axis=0)
    aucs = [compute_auc(repeat.probabilities[_FORECAST_METHOD], repeat.codes).value for repeat in backtest.repeats]
    holdout_text = _describe_test_period(analysis) if backtest.design == "later" else "customers that it was not shown"
    text = (
        f"The riskiest tenth of the customers held {lifts[9] / 10:.0%} of the churners: a top-decile lift of "
        f"{lifts[9]:.1f}.\n{_describe_auc(holdout_text, float(np.mean(aucs)))}"
    )
    lines = [
        LineSeries("forecast", np.append(0, fractions), np.append(0, lifts * fractions), LIGHT.accent),
        LineSeries("at random", np.arange(2.0), np.arange(2.0), LIGHT.muted, 1, bold=False),
    ]
    percent_axis = Axis("", format_percent_tick)
    return ReportSection(
        heading, text, LineChart("Churners reached, by share contacted", percent_axis, percent_axis, lines)
    )


def build_track_record_section(analysis: Analysis, backtest: Comparison | None) -> ReportSection | None:
    """Compare last month's forecast with what happened. Without one, use the out-of-time `backtest`."""
    if analysis.project.previous_risk is not None:
        outcomes, text = get_previous_outcomes(analysis), get_forecast_review(analysis, with_auc=False)
    elif backtest is not None and backtest.design == "later":
        repeat, churn_class = backtest.repeats[0], backtest.positive_class
        outcomes = ScoredOutcomes(repeat.probabilities[_FORECAST_METHOD][:, churn_class], repeat.codes == churn_class)
        text = (
            f"No earlier forecast is on record, so one was made for {_describe_test_period(analysis)}, from the "
            f"records as they stood then. It expected {outcomes.risk.sum():,.0f} to churn, and "
            f"{outcomes.has_churned.sum():,} did."
        )
    else:
        return None
    heading = "Last month's forecast, and what happened"
    if outcomes is None or not len(outcomes.risk) or not np.ptp(outcomes.risk):
        return ReportSection(heading, text)
    expected_rates, observed_rates = compute_calibration_curve(outcomes.risk, outcomes.has_churned, _RISK_BAND_COUNT)
    bands = np.arange(len(expected_rates))
    lines = [
        LineSeries("forecast", bands, expected_rates, LIGHT.accent),
        LineSeries("happened", bands, observed_rates, LIGHT.get_series_colour(3), 1),
    ]
    chart = LineChart(
        "Churn by risk band, lowest first",
        Axis("", lambda band: f"{band + 1:g}", is_integer=True),
        Axis("", format_percent_tick),
        lines,
    )
    return ReportSection(heading, text, chart)


def build_drivers_section(analysis: Analysis) -> ReportSection:
    """Return the feature families that the forecast depends on most."""
    heading = "What warns that a customer will churn?"
    drivers = [driver for driver in get_forecast(analysis).drivers if driver.is_significant and driver.auc_gain > 0]
    if not drivers:
        return ReportSection(heading, "No single sign stands out from the others.")
    bars = [Bar(get_family_title(driver.family), driver.auc_gain, "", LIGHT.accent) for driver in drivers[:_MAX_BARS]]
    text = (
        f"The strongest sign is “{bars[0].name}”. Each bar shows how much worse the forecast would "
        "be without that sign. A warning is not always a cause."
    )
    return ReportSection(heading, text, BarChart("Warning signs, strongest first", bars))
