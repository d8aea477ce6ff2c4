"""The `evaluate` and `fit` questions: predictive performance, and evidence of contagion."""

import polars as pl

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.evaluation import get_comparison, get_holdout_scorecard, get_scorecard, get_verdicts
from desktop_app.analysis.queries.forecast import get_forecast_columns
from desktop_app.analysis.queries.spread import get_calibrated_baseline
from desktop_app.model.contagion.result import ContagionFit
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.evaluate.comparison import Comparison
from desktop_app.questions.answer import Answer, describe_column_settings, describe_settings

_UNDATED_MESSAGE = (
    f"To tell whether churn spreads takes call records ({make_option_placeholder('time')}), or churn dates or "
    f"periods ({make_option_placeholder('left_on')})."
)


def answer_evaluate(analysis: Analysis, methods: tuple[str, ...] = ()) -> Answer:
    """Compare `methods` (by default a short list) with the baselines."""
    return build_comparison_answer(analysis, get_comparison(analysis, methods))


def build_comparison_answer(analysis: Analysis, comparison: Comparison) -> Answer:
    """Return the scorecard and verdicts of `comparison`."""
    verdicts = get_verdicts(analysis, comparison)
    details = [comparison.description, comparison.columns, str(comparison.homophily)]
    details.append(f"Can we predict? {verdicts.predictability}")
    if not comparison.is_shuffled and (contagion := get_contagion_fit(analysis)):
        details.append(str(contagion))
    if split_loss := describe_split_loss(analysis, comparison):
        details.append(split_loss)
    settings = {"design": comparison.description, "columns": comparison.columns}
    return Answer(
        get_scorecard(analysis, comparison),
        describe_settings(analysis.project, settings),
        verdicts.network_benefit,
        tuple(details),
        comparison.warnings,
    )


def describe_split_loss(analysis: Analysis, comparison: Comparison) -> str:
    """Compare the best AUC on a randomly split network with that on the whole; "" for other designs."""
    if (holdout_scorecard := get_holdout_scorecard(analysis, comparison)) is None:
        return ""
    split_auc, holdout_auc = (
        table["auc"].to_numpy().max() for table in (get_scorecard(analysis, comparison), holdout_scorecard)
    )
    return f"The best AUC is {split_auc:.2f} on the split network, and {holdout_auc:.2f} on the whole one."


def describe_contagion(contagion: ContagionFit) -> str:
    """Describe the finding, and what was and was not controlled for."""
    return f"{contagion} {contagion.describe_controls()}".strip()


def _describe_stages(contagion: ContagionFit) -> tuple[str, ...]:
    """Return one line with the estimate after each control, or no line if the fit failed."""
    stages = "; ".join(f"{control.value} {estimate}" for control, estimate in contagion.stages)
    return (f"β after each control: {stages}.",) if stages else ()


def answer_fit(analysis: Analysis, cutoff: str = "") -> Answer:
    """Return the fitted β with its interval, the calibrated baseline, the verdict and the placebo's β."""
    if (contagion := get_contagion_fit(analysis, cutoff)) is None:
        raise InputError(_UNDATED_MESSAGE)
    beta = contagion.spread_beta
    is_observed = beta is not None and 0 < contagion.churn_rate < 1
    row = {
        "beta": contagion.beta,
        "beta_low": contagion.beta - contagion.margin,
        "beta_high": contagion.beta + contagion.margin,
        "baseline": get_calibrated_baseline(analysis, contagion.churn_rate, beta or 0.0)
        if is_observed
        else contagion.churn_rate,
        "churn_rate": contagion.churn_rate,
        "finding": contagion.verdict.value,
        "placebo_beta": contagion.placebo.beta,
    }
    settings = {"cut-off": cutoff} | describe_column_settings(get_forecast_columns(analysis))
    return Answer(
        pl.DataFrame([row]).fill_nan(None),
        describe_settings(analysis.project, settings),
        describe_contagion(contagion),
        _describe_stages(contagion),
        warnings=get_forecast_columns(analysis).warnings,
    )
