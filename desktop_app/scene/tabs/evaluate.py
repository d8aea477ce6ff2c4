"""The presenter of the Evaluate tab."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
import polars as pl

from desktop_app.analysis.queries.contagion import get_contagion_fit
from desktop_app.analysis.queries.evaluation import (
    get_holdout_scorecard,
    get_scorecard,
    get_verdicts,
    is_comparison_current,
)
from desktop_app.analysis.queries.forecast import get_forecast, get_timeline
from desktop_app.analysis.queries.planning import resolve_profit_options
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.model.contagion.result import Control, Estimate
from desktop_app.model.core.arrays import BoolArray, FloatArray, IndexArray
from desktop_app.model.core.metrics import RankedCounts, compute_calibration_curve
from desktop_app.model.core.progress import track_progress
from desktop_app.model.core.text import format_count
from desktop_app.model.evaluate.comparison import SPLIT_METHODS, Comparison
from desktop_app.model.evaluate.designs import SplitPartition, compute_split_partitions
from desktop_app.model.evaluate.profit import ProfitOptions, compute_profit_curve
from desktop_app.model.evaluate.scorecard import ComparisonVerdicts
from desktop_app.model.forecast.dataset import get_family_title
from desktop_app.model.forecast.timeline import ChurnTimeSource
from desktop_app.model.inference.method_titles import (
    CLASSIFIER_ABBREVIATIONS,
    PROCEDURE_ABBREVIATIONS,
    format_method_title,
)
from desktop_app.model.inference.methods import BASELINES, CLASSIFIERS, GRID_METHODS, METHODS, PROCEDURES
from desktop_app.model.inference.predicted_labels import PredictedLabels
from desktop_app.project.inspection.applicability import can_compare_methods
from desktop_app.project.inspection.formatting import format_percent
from desktop_app.project.view import View
from desktop_app.questions.answer import Answer
from desktop_app.questions.evaluate import build_comparison_answer, describe_contagion, describe_split_loss
from desktop_app.scene.encoding.class_markers import build_class_markers
from desktop_app.scene.frame.charts import Axis, Bar, BarChart, HeatMap, LineChart, LineSeries, format_percent_tick
from desktop_app.scene.frame.frame import Caption, ComparisonPane, NodeMarkers
from desktop_app.scene.style.markers import (
    LegendEntry,
    MarkerShape,
    MarkerStyle,
    build_band_palette,
    build_muted_style,
    choose_risk_scale,
)
from desktop_app.scene.style.theme import Theme
from desktop_app.scene.tabs.presenter import Presenter, TabularResults

type CurvePoints = tuple[FloatArray, FloatArray]
_CONTACTED_AXIS = Axis("members contacted, highest score first", format_percent_tick)
_BINARY_HEADINGS = {"auc": "AUC", "lift_10": "top-decile lift", "emp": "profit per member"}
_MULTICLASS_HEADINGS = {"auc": "AUC", "accuracy": "accuracy", "brier": "Brier"}
_SPLIT_HEADINGS = {"auc": "AUC, split", "whole": "AUC, whole network"}
_MAX_DRIVERS = 7
_DRIVERS_CAVEAT = "Each bar is what the linear model loses without those features, on data it was not shown."
_LIFT_FRACTIONS = np.linspace(0.01, 1, 100)


class EvaluatePresenter(Presenter):
    """Shows a comparison of methods: held-out predictions, a scorecard and performance curves."""

    step_name = "Step"
    chart_titles: ClassVar = {
        "spread": "Does churn spread?",
        "controls": "The effect after each control",
        "drivers": "What drives churn",
    } | dict(View.get_declarations()["plot"].choices or {})

    @property
    def comparison(self) -> Comparison | None:
        """The most recently requested comparison, even if it is stale, because evaluation is slow."""
        return self.project.comparison

    def is_comparison_stale(self) -> bool:
        return self.comparison is not None and not is_comparison_current(self.analysis, self.comparison)

    def get_verdicts(self) -> ComparisonVerdicts | None:
        return get_verdicts(self.analysis, self.comparison) if self.comparison else None

    def describe_contagion(self) -> str:
        contagion = get_contagion_fit(self.analysis)
        return "" if contagion is None else str(contagion)

    def describe_contagion_controls(self) -> str:
        contagion = get_contagion_fit(self.analysis)
        return "" if contagion is None else contagion.describe_controls()

    def get_selected_method(self, comparison: Comparison) -> str:
        return comparison.resolve_method(self.view.evaluated_method)

    def get_answer(self) -> Answer | None:
        return build_comparison_answer(self.analysis, self.comparison) if self.comparison else None

    def get_tab_columns(self) -> tuple[str, ...]:
        return ("score",) if self.comparison else ()

    def get_results(self) -> TabularResults | None:
        return self._get_score_table(comparison) if (comparison := self.comparison) else None

    @query
    def _get_score_table(self, comparison: Comparison) -> QueryCall[TabularResults]:
        return QueryCall(
            _build_score_table,
            comparison,
            get_scorecard(self.analysis, comparison),
            get_holdout_scorecard(self.analysis, comparison),
        )

    def get_selected_row(self) -> str:
        return self.get_selected_method(comparison) if (comparison := self.comparison) else ""

    def get_split_seed(self) -> int | None:
        shows_split = self.project.evaluate.design == "split" and self.view.focus < 0
        return self.project.random.seed if shows_split else None

    def build_markers(self) -> NodeMarkers:
        """Return the selected method's predictions in the first repeat, or else the known labels."""
        comparison = self.comparison
        node_count = self.project.network.size
        if comparison is None or comparison.visible_labels is None:
            return build_class_markers(self.project.labels, self.theme)
        predictions = comparison.repeats[0]
        probabilities = predictions.probabilities[self.get_selected_method(comparison)]
        if comparison.design == "later":
            return self._build_outcome_markers(predictions.nodes, probabilities[:, 1], predictions.codes == 1)
        true_codes = comparison.visible_labels.codes.copy()
        true_codes[predictions.nodes] = predictions.codes
        predicted_labels = PredictedLabels.from_probabilities(node_count, predictions.nodes, probabilities)
        return build_class_markers(comparison.visible_labels, self.theme, predicted_labels, true_codes)

    def count_rounds(self) -> int:
        return int(self.get_split_seed() is not None)

    def get_playback_speed(self) -> float:
        return 0.45

    def build_panes(self) -> list[ComparisonPane]:
        """Return the training and test partitions of a random split, from step 1."""
        if (random_seed := self.get_split_seed()) is None or not self.current_round or self.get_colour_attribute():
            return []
        markers = self.build_markers()
        return [
            _build_partition_pane(markers, partition, self.theme) for partition in self._get_partitions(random_seed)
        ]

    @query
    def _get_partitions(self, random_seed: int) -> QueryCall[list[SplitPartition]]:
        return QueryCall(compute_split_partitions, self.project.network, random_seed)

    def describe_split_effect(self) -> str:
        """Return a sentence on how a random split of the network affects the scores."""
        return describe_split_loss(self.analysis, self.comparison) if self.comparison else ""

    def _build_outcome_markers(self, nodes: IndexArray, scores: FloatArray, has_churned: BoolArray) -> NodeMarkers:
        """Return markers that shade `nodes` by their `scores` at the cut-off; later churners are square."""
        scale = choose_risk_scale(float(has_churned.mean()))
        disc_styles = build_band_palette(self.theme)
        unscored_style = build_muted_style(self.theme, MarkerShape.HOLLOW)
        square_styles = tuple(replace(style, shape=MarkerShape.SQUARE) for style in disc_styles)
        style_indices = np.zeros(self.project.network.size, np.uint16)
        risk = np.zeros(len(style_indices))
        style_indices[nodes] = 1 + scale.to_shade_indices(scores) + np.where(has_churned, len(disc_styles), 0)
        risk[nodes] = scores
        outcome_entries = [
            LegendEntry(
                "churned later", build_muted_style(self.theme, MarkerShape.SQUARE), covered_styles=square_styles
            ),
            LegendEntry("not scored", unscored_style),
        ]
        return NodeMarkers(
            style_indices,
            (unscored_style, *disc_styles, *square_styles),
            scale.build_legend_entries((*disc_styles, *square_styles)) + outcome_entries,
            "Score at the cut-off",
            risk,
            format_value=lambda node: format_percent(risk[node]) if style_indices[node] else "",
        )

    def build_caption(self) -> Caption:
        if (comparison := self.comparison) is None:
            hint = "Press “Compare methods”, and each method's figures appear here."
            return Caption(caveat=hint if can_compare_methods(self.project) else "")
        method = METHODS[self.get_selected_method(comparison)]
        status = "" if comparison.visible_labels is None else method.title
        if comparison.is_shuffled:
            status = f"{status} · labels shuffled".removeprefix(" · ")
        if self.is_comparison_stale():
            status = f"{status} · out of date".removeprefix(" · ")
        parameters = f"{comparison.description} {comparison.columns}"
        verdict = get_verdicts(self.analysis, comparison).network_benefit
        return Caption(status, parameters, method.formula, method.symbols, verdict)

    def build_figure_caption(self, subject: str) -> Caption:
        if subject in ("spread", "controls") and (contagion := get_contagion_fit(self.analysis)):
            return Caption("Does churn spread?", describe_contagion(contagion))
        if subject == "drivers":
            forecast = get_forecast(self.analysis)
            return Caption("", f"{forecast.description} {forecast.validation_text}", caveat=_DRIVERS_CAVEAT)
        return self.build_caption()

    def build_controls_chart(self) -> BarChart | None:
        """Return the raw association, the estimate after each further control, and the placebo's estimate."""
        contagion = get_contagion_fit(self.analysis)
        if contagion is None or not contagion.stages:
            return None

        def build_bar(name: str, estimate: Estimate) -> Bar:
            colour = self.theme.accent if estimate.is_positive else self.theme.edge
            return Bar(name, float(np.fmax(estimate.beta, 0)), str(estimate), colour)

        bars = [
            build_bar(control.value if control is Control.NONE else f"+ {control.value}", estimate)
            for control, estimate in contagion.stages
        ]
        timeline = get_timeline(self.analysis)
        window = contagion.window_horizons
        by_periods = timeline.time_source is ChurnTimeSource.PERIODS
        window_text = format_count(window, "period") if by_periods else f"{window * timeline.horizon_days:g} days"
        return BarChart(
            f"Added risk in {window_text} (β), after each control",
            [*bars, build_bar("placebo: random ties", contagion.placebo)],
        )

    def build_spread_chart(self) -> LineChart | None:
        """Return the churn hazard by time since a neighbour churned.

        The curve is flat under homophily alone; under contagion it has a peak that decays.
        """
        contagion = get_contagion_fit(self.analysis)
        if contagion is None or (curve := contagion.curve) is None:
            return None
        timeline = get_timeline(self.analysis)
        by_periods = timeline.time_source is ChurnTimeSource.PERIODS
        elapsed = curve.elapsed if by_periods else curve.elapsed * timeline.horizon_days
        x_range = np.array([0, 2 if by_periods else 2 * timeline.horizon_days])
        theme = self.theme
        lines = [
            LineSeries("no neighbour churned", x_range, np.full(2, curve.unexposed_risk), theme.edge, 2, bold=False),
            LineSeries(
                "long ago", x_range, np.full(2, curve.long_term_risk), theme.get_series_colour(3), 1, bold=False
            ),
            LineSeries("risk", elapsed, curve.risk, theme.accent, margin=curve.margin),
        ]
        x_axis = Axis(f"{'periods' if by_periods else 'days'} since a neighbour churned")
        return LineChart(
            f"Risk of churn in the next {timeline.horizon_text}", x_axis, Axis("", format_percent_tick), lines
        )

    def build_drivers_chart(self) -> BarChart | None:
        """Return the AUC that each feature group adds to the forecast."""
        if not self.project.can_forecast or not (drivers := get_forecast(self.analysis).drivers):
            return None
        drivers = sorted(drivers, key=lambda driver: not driver.is_significant)[:_MAX_DRIVERS]
        bars = [
            Bar(get_family_title(driver.family), max(driver.auc_gain, 0), f"{driver.auc_gain:+.3f}", self.theme.accent)
            if driver.is_significant
            else Bar(get_family_title(driver.family), 0, "no sign", self.theme.edge)
            for driver in drivers
        ]
        return BarChart("What drives churn (AUC that each adds)", bars)

    @query
    def _get_curves(self, comparison: Comparison, chart_id: str) -> QueryCall[dict[str, CurvePoints]]:
        return QueryCall(_compute_curves, comparison, chart_id, resolve_profit_options(self.analysis))

    def _build_curves_chart(
        self, chart_id: str, x_axis: Axis, y_axis: Axis, random_curve: CurvePoints | None
    ) -> LineChart | None:
        """Plot the selected method against the no-network model, with the other methods muted.

        `random_curve`, if any, is the reference line labelled “chance”.
        """
        if (comparison := self.comparison) is None:
            return None
        theme = self.theme
        selected_method = self.get_selected_method(comparison)
        curves = self._get_curves(comparison, chart_id)
        reference_method = "no-network" if selected_method != "no-network" else comparison.methods[0]
        other_methods = [name for name in curves if name not in (selected_method, reference_method, *BASELINES)]
        lines = [
            LineSeries("other methods", *curves[name], theme.line, bold=False, in_tooltip=False)
            for name in other_methods
        ]
        if random_curve is not None:
            lines.append(LineSeries("chance", *random_curve, theme.muted, dash=2, bold=False))
        reference_title, selected_title = (
            format_method_title(name, is_abbreviated=True) for name in (reference_method, selected_method)
        )
        lines.append(LineSeries(reference_title, *curves[reference_method], theme.get_series_colour(3), dash=1))
        lines.append(LineSeries(selected_title, *curves[selected_method], theme.accent))
        title = f"{self.chart_titles[chart_id]} for “{comparison.classes[comparison.positive_class]}”"
        return LineChart(title, x_axis, y_axis, lines)

    def build_roc_chart(self) -> LineChart | None:
        axes = Axis("false positive rate", format_percent_tick), Axis("true positive rate", format_percent_tick)
        return self._build_curves_chart("roc", *axes, (np.arange(2.0), np.arange(2.0)))

    def build_lift_chart(self) -> LineChart | None:
        return self._build_curves_chart("lift", _CONTACTED_AXIS, Axis("times chance"), (np.arange(2.0), np.ones(2)))

    def build_calibration_chart(self) -> LineChart | None:
        axes = Axis("predicted", format_percent_tick), Axis("observed", format_percent_tick)
        return self._build_curves_chart("calibration", *axes, (np.arange(2.0), np.arange(2.0)))

    def build_profit_chart(self) -> LineChart | None:
        return self._build_curves_chart("profit", _CONTACTED_AXIS, Axis("profit per member"), None)

    def build_grid_chart(self) -> HeatMap | None:
        """Return the AUC of each pair of classifier and inference procedure, if all were compared."""
        if (comparison := self.comparison) is None or not set(GRID_METHODS) <= set(comparison.methods):
            return None
        auc_by_method = dict(get_scorecard(self.analysis, comparison).select("method", "auc").rows())
        values = [
            [auc_by_method[f"{classifier}+{procedure}"] for classifier in CLASSIFIERS] for procedure in PROCEDURES
        ]
        rows = [PROCEDURE_ABBREVIATIONS[name] for name in PROCEDURES]
        return HeatMap(
            "AUC of each pair", rows, [CLASSIFIER_ABBREVIATIONS[name] for name in CLASSIFIERS], np.array(values)
        )


def _compute_curves(comparison: Comparison, chart_id: str, profit_options: ProfitOptions) -> dict[str, CurvePoints]:
    """Return each method's ROC, lift, profit or calibration curve, pooled over the repeats."""
    positive_class = comparison.positive_class
    repeats = comparison.repeats
    is_positive = np.concatenate([repeat.codes == positive_class for repeat in repeats])
    curve_functions: dict[str, Callable[[RankedCounts], CurvePoints]] = {
        "roc": RankedCounts.compute_roc,
        "lift": lambda ranked: (_LIFT_FRACTIONS, ranked.compute_lift(_LIFT_FRACTIONS)),
        "profit": lambda ranked: compute_profit_curve(ranked, profit_options),
    }

    def compute_curve(method: str) -> CurvePoints:
        scores = np.concatenate([repeat.probabilities[method][:, positive_class] for repeat in repeats])
        if chart_id == "calibration":
            return compute_calibration_curve(scores, is_positive)
        return curve_functions[chart_id](RankedCounts.from_scores(scores, is_positive)[0].merge_bins())

    return {method: compute_curve(method) for method in track_progress(comparison.methods, "Plotting")}


def _build_partition_pane(markers: NodeMarkers, partition: SplitPartition, theme: Theme) -> ComparisonPane:
    """Return a pane of `markers` in which the nodes outside `partition` are only outlined."""
    muted_style = MarkerStyle(theme.canvas, theme.line)
    pane_markers = replace(
        markers,
        style_indices=np.where(partition.node_mask, markers.style_indices + 1, 0).astype(np.uint16),
        palette=(muted_style, *markers.palette),
        legend_entries=[*markers.legend_entries, LegendEntry("in the other part", muted_style)],
        format_value=lambda node: markers.format_value(node) if partition.node_mask[node] else "",
        format_annotation=lambda node: markers.format_annotation(node) if partition.node_mask[node] else "",
    )
    name = "Training" if partition.is_training else "Test"
    loss_text = f"lost {partition.cut_fraction:.0%} of their ties, and {partition.isolated_count:,} lost all"
    return ComparisonPane(
        f"{name}: {format_count(int(partition.node_mask.sum()), 'member')} {loss_text}",
        pane_markers,
        partition.is_training,
    )


def _build_score_table(
    comparison: Comparison, scores: pl.DataFrame, unsplit_scores: pl.DataFrame | None
) -> TabularResults:
    """Return the displayed metrics of `scores`, with confidence intervals.

    With `unsplit_scores`, the table compares the AUC on the split with that on the whole network.
    """
    if unsplit_scores is not None:
        scores = scores.join(unsplit_scores, "method", suffix="_whole", maintain_order="left")
        scores = scores.rename(
            {f"auc{suffix}_whole": f"whole{suffix}" for suffix in ("_low", "_high")} | {"auc_whole": "whole"}
        )
    # Sort the two methods that the verdict compares to the top.
    # After a split, the collective inference procedures lead instead, since it affects them most.
    leading_methods = ["auto", "no-network"] if unsplit_scores is None else ["wvrn+relaxation", *SPLIT_METHODS]
    scores = scores.sort(~pl.col("method").is_in(leading_methods), maintain_order=True)
    headings = _BINARY_HEADINGS if len(comparison.classes) == 2 else _MULTICLASS_HEADINGS
    headings = headings if unsplit_scores is None else _SPLIT_HEADINGS
    metric_columns = [
        scores[name + suffix].alias(heading + suffix)
        for name, heading in headings.items()
        for suffix in ("", "_low", "_high")
    ]
    # Beside three metrics, the full titles would not fit a 1280-pixel window.
    is_abbreviated = unsplit_scores is None
    titles = pl.Series("method", [format_method_title(name, is_abbreviated) for name in scores["method"]])
    table = pl.DataFrame([titles, *metric_columns])
    column_titles = {name: name[0].upper() + name[1:] for name in table.columns}
    return TabularResults(
        table, scores["method"], interval_columns=tuple(headings.values()), column_titles=column_titles
    )
