"""The metrics of a comparison with 95 % confidence intervals, and the verdicts drawn from them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from desktop_app.model.core import metrics
from desktop_app.model.core.arrays import FloatArray, IndexArray
from desktop_app.model.core.metrics import LIFT_FRACTIONS, RankedCounts, Statistic
from desktop_app.model.core.progress import track_progress
from desktop_app.model.evaluate.comparison import Comparison
from desktop_app.model.evaluate.profit import ProfitOptions, compute_expected_maximum_profit, compute_maximum_profit
from desktop_app.model.inference.methods import BASELINES, GRID_METHODS

type Metric = Callable[[FloatArray, IndexArray], Statistic]
_CLASSIFICATION_METRICS: dict[str, Metric] = {
    "auc": metrics.compute_auc,
    "accuracy": metrics.compute_accuracy,
    "brier": metrics.compute_brier_score,
}
_CAMPAIGN_METRICS = (*(f"lift_{100 * fraction:g}" for fraction in LIFT_FRACTIONS), "max_profit", "emp")
_BOOTSTRAP_SAMPLES = 100
_MIN_AUC_MARGIN = 0.005
_MIN_USEFUL_GAIN = 0.02
_MIN_USEFUL_AUC_EXCESS = 0.1
_MIN_CLASS_SIZE = 5


def build_scorecard(comparison: Comparison, economics: ProfitOptions) -> pl.DataFrame:
    """Return one row per method: each metric, then its `_low` and `_high` 95 % bounds.

    Lift and profit are null unless there are two classes.
    """
    rows = []
    for method in track_progress(comparison.methods, "Scoring"):
        estimates = {}
        for name, metric in _CLASSIFICATION_METRICS.items():
            mean = _aggregate_repeats(comparison, method, metric)
            margin = _compute_margin(mean.influence_values)
            high = mean.value + margin if name == "brier" else min(mean.value + margin, 1)
            estimates[name] = (mean.value, max(mean.value - margin, 0), high)
        estimates |= _estimate_campaign_metrics(comparison, method, economics)
        row = {"method": method} | {name: estimate[0] for name, estimate in estimates.items()}
        for name, (_, low, high) in estimates.items():
            row |= {f"{name}_low": low, f"{name}_high": high}
        rows.append(row)
    table = pl.DataFrame(rows, strict=False).with_columns(pl.exclude("method").cast(float))
    return table.fill_nan(None)


def rank_scores(comparison: Comparison, method: str) -> list[RankedCounts]:
    """Return, for each repeat, the ranking by `method`'s probability of the positive class."""
    code = comparison.positive_class
    return [
        RankedCounts.from_scores(repeat.probabilities[method][:, code], repeat.codes == code)[0]
        for repeat in comparison.repeats
    ]


def _estimate_campaign_metrics(
    comparison: Comparison, method: str, economics: ProfitOptions
) -> dict[str, tuple[float, float, float]]:
    """Return (value, low, high) for each lift and profit metric, with bootstrap 95 % intervals."""
    if len(comparison.classes) != 2:
        return dict.fromkeys(_CAMPAIGN_METRICS, (np.nan,) * 3)

    def compute_metrics(ranking: RankedCounts) -> list[float]:
        profits = (compute_maximum_profit(ranking, economics), compute_expected_maximum_profit(ranking, economics))
        return [*ranking.compute_lift(np.array(LIFT_FRACTIONS)), *profits]

    rankings = rank_scores(comparison, method)
    rng = np.random.default_rng(0)
    values = np.mean([compute_metrics(ranking) for ranking in rankings], axis=0)
    # Repeats share nodes, so the interval is that of a single repeat.
    coarse_rankings = [ranking.merge_bins() for ranking in rankings]
    resamples = [
        compute_metrics(coarse_rankings[index % len(coarse_rankings)].resample_counts(rng))
        for index in range(_BOOTSTRAP_SAMPLES)
    ]
    low, high = np.quantile(resamples, [0.025, 0.975], axis=0)
    estimates = zip(values, np.minimum(low, values), np.maximum(high, values), strict=True)
    return dict(zip(_CAMPAIGN_METRICS, estimates, strict=True))


def _aggregate_repeats(comparison: Comparison, method: str, metric: Metric = metrics.compute_auc) -> Statistic:
    """Return the mean of `metric` over the repeats, with its influence values clustered by node."""
    statistics = [metric(repeat.probabilities[method], repeat.codes) for repeat in comparison.repeats]
    nodes = np.concatenate([repeat.nodes for repeat in comparison.repeats])
    influence_values = np.bincount(
        nodes, np.concatenate([statistic.influence_values for statistic in statistics])
    ) / len(statistics)
    return Statistic(float(np.mean([statistic.value for statistic in statistics])), influence_values)


def _compute_margin(influence_values: FloatArray, candidate_count: int = 1) -> float:
    """Return the half-width of a 95 % interval, Bonferroni-corrected for `candidate_count` methods."""
    return NormalDist().inv_cdf(1 - 0.025 / candidate_count) * float(np.sqrt((influence_values**2).sum()))


@dataclass(frozen=True)
class ComparisonVerdicts:
    """Sentences on whether the labels are predictable, and whether the network improves on baselines."""

    predictability: str
    network_benefit: str


def build_verdicts(comparison: Comparison) -> ComparisonVerdicts:
    """Return both verdicts; they are inconclusive unless two classes have _MIN_CLASS_SIZE nodes."""
    aucs = {method: _aggregate_repeats(comparison, method) for method in comparison.methods}
    network_methods = [method for method in aucs if method not in BASELINES]
    # The forecast produces the contact list, so out of time it is the only candidate.
    candidates = ["auto"] if comparison.design == "later" and "auto" in aucs else network_methods
    prefix = "With shuffled labels: " if comparison.is_shuffled else ""
    if np.sort(np.bincount(comparison.repeats[0].codes))[-2] < _MIN_CLASS_SIZE:
        inconclusive_text = f"{prefix}We cannot tell: too few members were scored."
        return ComparisonVerdicts(inconclusive_text, inconclusive_text)
    predictability = _describe_predictability(comparison, aucs, candidates or list(aucs))
    return ComparisonVerdicts(prefix + predictability, prefix + _describe_network_benefit(aucs, candidates))


def _find_best_method(aucs: dict[str, Statistic], methods: Iterable[str]) -> str:
    return max(methods, key=lambda method: aucs[method].value)


def _describe_predictability(comparison: Comparison, aucs: dict[str, Statistic], candidates: list[str]) -> str:
    """State whether the best of `candidates` has an AUC significantly above 0.5."""
    method = _find_best_method(aucs, candidates)
    best_auc = aucs[method]
    margin = _compute_margin(best_auc.influence_values, len(candidates))
    auc_text = f"AUC {best_auc.value:.2f} ± {margin:.2f}"
    if best_auc.value - margin <= 0.5:
        is_uninformative = best_auc.value + margin < 0.5 + _MIN_USEFUL_AUC_EXCESS
        return f"{'No' if is_uninformative else 'We cannot tell'}: it does no better than chance ({auc_text})."
    if len(comparison.classes) != 2:
        mean_accuracy = _aggregate_repeats(comparison, method, metrics.compute_accuracy).value
        return f"Yes: {mean_accuracy:.0%} of the hidden labels come out right ({auc_text})."
    lift = np.mean([ranking.compute_lift(np.array([0.1])) for ranking in rank_scores(comparison, method)])
    class_name = comparison.classes[comparison.positive_class]
    return f"Yes: the top tenth has {lift:.1f} times its share of “{class_name}” ({auc_text})."


def _compute_auc_gain(
    aucs: dict[str, Statistic], candidates: list[str], references: Iterable[str]
) -> tuple[float, float]:
    """Return the AUC gain of the best of `candidates` over the best of `references`, and its margin.

    The margin is the paired 95 % half-width, and at least _MIN_AUC_MARGIN.
    """
    candidate = aucs[_find_best_method(aucs, candidates)]
    reference = aucs[_find_best_method(aucs, references)]
    margin = _compute_margin(candidate.influence_values - reference.influence_values, len(candidates))
    return candidate.value - reference.value, max(margin, _MIN_AUC_MARGIN)


def _describe_network_benefit(aucs: dict[str, Statistic], candidates: list[str]) -> str:
    """State whether `candidates` beat the baselines, and collective inference beats a single pass."""
    if not candidates:
        return "Only baselines were run, so nothing can be said about the network."
    gain, margin = _compute_auc_gain(aucs, candidates, BASELINES)
    network_auc = aucs[_find_best_method(aucs, candidates)].value
    auc_text = f"AUC {network_auc:.2f} against {network_auc - gain:.2f} without it"
    if gain <= margin:
        auc_text += f"; noise is ±{margin:.3f}"
        if gain + margin < _MIN_USEFUL_GAIN:
            return f"The network adds nothing here ({auc_text})."
        return f"We cannot tell whether the network adds anything ({auc_text})."
    single_pass = [method for method in aucs if method.endswith("+none")]
    collective = [
        method for method in aucs if method == "belief" or (method in GRID_METHODS and method not in single_pass)
    ]
    sentence = f"The network helps here ({auc_text})"
    if not (single_pass and collective) or len(candidates) == 1:
        return f"{sentence}."
    gain, margin = _compute_auc_gain(aucs, collective, single_pass)
    if gain > margin:
        return f"{sentence}, and collective inference improves on a single pass."
    return f"{sentence}, but collective inference does no better than a single pass."
