"""Presenters of the Act tab for the contact list, influence, the forecast and segments."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import polars as pl

from desktop_app.analysis.attributes.computed import get_builtin_title
from desktop_app.analysis.attributes.registry import get_attributes
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_forecast, get_forecast_ranking
from desktop_app.analysis.queries.planning import (
    get_customer_values,
    get_influence_ranking,
    get_planning_run,
    get_run_with_churner,
    get_savings_model,
    is_forecast_based,
)
from desktop_app.analysis.queries.signal import get_churner_signal
from desktop_app.analysis.queries.spread import get_run
from desktop_app.analysis.query_cache import QueryCall, inline_query
from desktop_app.campaigns import contact_list
from desktop_app.files.writers.call_sheet import CALL_SHEET_HEADERS
from desktop_app.model.core.text import format_count
from desktop_app.model.spread.rules import RULES
from desktop_app.model.spread.signal import SignalTrace
from desktop_app.project.inspection.formatting import (
    format_amount_cell,
    format_money,
    format_percent_cell,
    format_points,
)
from desktop_app.project.view import ActQuestion, NodeSelection, PlanOutcome
from desktop_app.questions.answer import Answer
from desktop_app.questions.contacts import describe_assumptions, describe_expected_return
from desktop_app.questions.ranking import describe_risk_basis
from desktop_app.questions.registry import QUESTIONS
from desktop_app.questions.segments import format_revenue, get_default_segment_attribute, get_segment_categories
from desktop_app.scene.frame.charts import Axis, Bar, BarChart, LineChart, LineSeries
from desktop_app.scene.frame.frame import AnimatedMessages, Caption, NodeMarkers
from desktop_app.scene.style.markers import BandScale, LegendEntry, MarkerShape, MarkerStyle, choose_risk_scale
from desktop_app.scene.tabs.presenter import TabularResults
from desktop_app.scene.tabs.spread.colouring import SpreadColouring
from desktop_app.scene.tabs.spread.risk import RiskPresenter, overlay_nodes

_SPILLOVER_FORMULA = r"\text{saved}_i = p_i \, v_i + \beta \, p_i \sum_{j \in N(i)} w_{ij} \, (1 - p_j) \, v_j"
_SPILLOVER_SYMBOLS = "p forecast risk · v value · w tie strength · N(i) contacts who are not on the list"
_FORMATTERS = {
    **dict.fromkeys(("risk", "forecast_risk", "what_if_risk", "mean_risk"), format_percent_cell),
    "earlier_risk": format_percent_cell,
    "change": lambda change: f"{format_points(change)} pt",
    **dict.fromkeys(("influence", "own", "knock_on", "saved", "expected", "at_stake"), format_amount_cell),
}
_COLUMN_TITLES = CALL_SHEET_HEADERS | {
    "rank": "Rank",
    "risk": "Churn risk",
    "earlier_risk": "Earlier risk",
    "change": "Change",
    "influence": "Influence",
}
# These would push the risk and the reasons out of the window.
_TRAILING_COLUMNS = ("expected", "own", "knock_on", "saved", "arm", "by_hand", "other_lines")
_SEGMENT_COLUMN_TITLES = {
    "segment": "Segment",
    "members": "Customers",
    "leavers": "Churners",
    "mean_risk": "Mean churn risk",
    "at_stake": "Revenue at risk",
}


def _build_results(analysis: Analysis, question: str) -> TabularResults:
    """Return the table of the answer to `question`, with a name column if the network has names."""
    answer = _run_act_question(analysis, question)
    if "name" not in answer.table.columns and analysis.project.network.display_names is not None:
        answer = answer.insert_node_columns(analysis.project.network, ["name"])
    trailing_names = [name for name in _TRAILING_COLUMNS if name in answer.table.columns]
    table = answer.table.select(*answer.table.drop(trailing_names).columns, *trailing_names)
    return TabularResults(table, pl.Series(answer.row_keys), _FORMATTERS, column_titles=_COLUMN_TITLES)


def _run_act_question(analysis: Analysis, question: str) -> Answer:
    """Return the answer for `question`, an ActQuestion value."""
    if question == ActQuestion.CHANGES:
        return QUESTIONS["changes"].compute_answer(analysis, with_columns=True)
    if question == ActQuestion.FORECAST:
        return QUESTIONS["forecast"].compute_answer(analysis, with_columns=True, top=analysis.project.act.top)
    return QUESTIONS["contacts" if question == ActQuestion.KEEP else "influence"].compute_answer(analysis, True)


class ActPresenter(RiskPresenter):
    """The base class of the Act presenters that show risk, from a forecast or from propagation."""

    def get_tab_columns(self) -> tuple[str, ...]:
        return ("forecast_risk",) if self._is_forecast_based() else ("baseline", "risk")

    def get_answer(self) -> Answer:
        return _run_act_question(self.analysis, self.view.question)

    @inline_query
    def get_results(self) -> QueryCall[TabularResults]:
        self.get_answer()
        return QueryCall(_build_results, self.analysis, self.view.question)

    def _is_forecast_based(self) -> bool:
        return is_forecast_based(self.analysis)

    def _choose_scale(self) -> BandScale:
        return (
            choose_risk_scale(get_forecast(self.analysis).mean_risk)
            if self._is_forecast_based()
            else super()._choose_scale()
        )

    def build_why_chart(self) -> BarChart | None:
        """Return the contributions to the selected node's risk; for a forecast, the list's reasons."""
        node = self.selected_node
        if node is None:
            return None
        if not self._is_forecast_based():
            run = get_run(self.analysis)
            return (
                self._build_attribution_chart(run, node, run.scenario.round_count)
                if get_customer_values(self.analysis).is_eligible[node]
                else None
            )
        forecast = get_forecast(self.analysis)
        if not forecast.is_active[node]:
            return None
        colour = self.theme.bands[2][0]
        bars = [
            Bar(text, odds_ratio - 1, f"odds ×{odds_ratio:.1f}", colour)
            for text, odds_ratio in forecast.reasons.explain_node(node)
        ]
        title = f"{self.get_node_name(node, 'This member')}: {forecast.risk[node]:.1%}"
        return BarChart(title if bars else f"{title}; nothing stands out", bars)

    def _build_risk_caption(self, status: str, hint: str, assumptions: str = "") -> Caption:
        """Return a caption with the spillover formula for a forecast, or else the propagation rule."""
        caveat = describe_risk_basis(self.analysis)
        if self._is_forecast_based():
            return Caption(status, assumptions, _SPILLOVER_FORMULA, _SPILLOVER_SYMBOLS, caveat, hint)
        rule = RULES[self.project.spread.rule]
        symbols = rule.signal_legend if self._get_visible_signal() else rule.legend
        return Caption(status, assumptions, rule.formula, symbols, caveat, hint)

    def _build_accent_entry(self, text: str) -> LegendEntry:
        return LegendEntry(text, MarkerStyle.from_fill(self.theme.accent, self.theme, MarkerShape.DIAMOND))


class ContactListPresenter(ActPresenter):
    """Shows the contact list and its control group, over the risk before or after the campaign."""

    chart_titles: ClassVar = {"saving": "Expected net return", "why": "Selected: why at risk"}

    def build_markers(self) -> NodeMarkers:
        analysis = self.analysis
        risk_before = get_savings_model(analysis).risk
        risk_name = "Forecast risk" if self._is_forecast_based() else "Exposure"
        if self.view.outcome == PlanOutcome.BEFORE:
            markers = self._build_risk_markers(risk_before, f"{risk_name} before the plan")
        elif self.view.outcome == PlanOutcome.AFTER:
            markers = self._build_risk_markers(contact_list.get_residual_risk(analysis), "Risk if all contacted stay")
        else:
            markers = self._build_change_markers(
                risk_before - contact_list.get_residual_risk(analysis), "Removed if all stay", "−"
            )
        markers = self._overlay_ineligible(markers, ~get_customer_values(analysis).is_eligible)
        return self.apply_overlays(markers)

    def apply_overlays(self, markers: NodeMarkers) -> NodeMarkers:
        """Add the control group and the customers to contact."""
        targets = contact_list.get_target_selection(self.analysis)
        control_entry = LegendEntry(
            "control group", MarkerStyle.from_fill(self.theme.muted, self.theme, MarkerShape.DIAMOND)
        )
        markers = overlay_nodes(markers, targets.controls, control_entry, prioritise=False)
        return overlay_nodes(markers, targets.treatment_plan.customers, self._build_accent_entry("to contact"))

    def build_caption(self) -> Caption:
        expected_returns = contact_list.get_expected_returns(self.analysis)
        net_return = format_money(float(expected_returns.sum()), self.project.act.currency)
        status = f"{format_count(len(expected_returns), 'contact')} · expected net {net_return}"
        hint = "Shift-click adds a member to the list, or takes one off"
        return self._build_risk_caption(
            status, hint, f"{describe_expected_return(self.analysis)} {describe_assumptions(self.analysis)}"
        )

    def describe_savings(self) -> str:
        """Describe the plan's direct and spillover savings, and compare it with ranking by risk × value."""
        plan = contact_list.get_treatment_plan(self.analysis)
        curves = contact_list.get_return_curves(self.analysis)
        text = f"If all stay, that keeps {format_revenue(self.analysis, float(plan.direct_saving.sum()))}"
        if (spillover := float(plan.spillover.sum())) > 0:
            text += f", and {format_revenue(self.analysis, spillover)} through the network effect"
        text += "."
        if np.isclose(curves.plan[-1], curves.risk_times_value[-1]):
            return f"{text} The list is the top by risk × value."
        baseline_return = format_money(curves.risk_times_value[-1], self.project.act.currency)
        return f"{text} A plain sort by risk × value would return {baseline_return}."

    def build_saving_chart(self) -> LineChart:
        """Return the expected net return by list length, for the plan and for ranking by risk × value."""
        curves = contact_list.get_return_curves(self.analysis)
        lines = [
            LineSeries("plan", curves.contact_counts, curves.plan, self.theme.accent),
            LineSeries(
                "risk × value", curves.contact_counts, curves.risk_times_value, self.theme.get_series_colour(3), 1
            ),
        ]
        x_axis = Axis("", is_integer=True, tooltip_name="contacts")
        return LineChart("Expected net return, by contacts", x_axis, Axis(""), lines)


class InfluencePresenter(ActPresenter):
    """Shows nodes sized by influence. Selecting one simulates its churn without editing the scenario."""

    def count_rounds(self) -> int:
        return 0 if self.selected_node is None else get_planning_run(self.analysis).scenario.round_count

    @property
    def _colouring(self) -> SpreadColouring:
        return self._resolve_colouring(SpreadColouring.ADDED)

    def get_extra_colour_choices(self) -> dict[str, str]:
        attributes = get_attributes(self.project)
        return {name.value: get_builtin_title(name) for name in SpreadColouring if name not in attributes}

    def get_colour_attribute(self) -> str | None:
        """Return None for the colourings of a propagation, which here describe the selected node's churn."""
        return None if self.view.colour_by in SpreadColouring else super().get_colour_attribute()

    def _get_visible_signal(self) -> SignalTrace | None:
        if self.selected_node is None or not self._colouring.is_signal or self.get_colour_attribute():
            return None
        return get_churner_signal(self.analysis, self.selected_node)

    def _build_churn_markers(self, node: int) -> NodeMarkers:
        """Return markers for the effect of the churn of `node`, in the view's colouring."""
        if self._colouring.is_signal:
            return self._build_signal_markers(get_churner_signal(self.analysis, node))
        churn_run = get_run_with_churner(self.analysis, node)
        if self._colouring is SpreadColouring.RISK:
            return self._build_risk_markers(churn_run.history[self.current_round], "Risk after this departure")
        baseline_run = get_planning_run(self.analysis)
        return self._build_added_risk_markers(churn_run, baseline_run, "Risk that this departure adds")

    def build_markers(self) -> NodeMarkers:
        analysis, node = self.analysis, self.selected_node
        if node is None:
            top_nodes = get_influence_ranking(analysis).nodes[:20]
            markers = replace(self._build_risk_markers(get_savings_model(analysis).risk), priority_nodes=top_nodes)
        else:
            markers = self._build_churn_markers(node)
        markers = self._overlay_ineligible(markers, ~get_customer_values(analysis).is_eligible)
        return markers if node is None else self._overlay_seed_nodes(markers, np.array([node]))

    def _get_default_size_attribute(self) -> str:
        return "influence"

    def is_showing_signal(self) -> bool:
        return self.selected_node is not None

    def build_caption(self) -> Caption:
        status = "" if self.selected_node is None else f"Round {self.current_round}"
        return self._build_risk_caption(status, "Click a member or a row to play that departure")

    def build_messages(self) -> AnimatedMessages | None:
        if self.selected_node is None:
            return None
        if trace := self._get_visible_signal():
            return self._build_spread_messages(trace.run, None, self.current_round)
        churn_run = get_run_with_churner(self.analysis, self.selected_node)
        return self._build_spread_messages(churn_run, get_planning_run(self.analysis), self.current_round)


class ForecastPresenter(ActPresenter):
    """Shows each active customer's forecast churn risk."""

    chart_titles: ClassVar = {"why": "Selected: why at risk"}

    def _is_forecast_based(self) -> bool:
        return True

    def build_markers(self) -> NodeMarkers:
        forecast = get_forecast(self.analysis)
        markers = self._build_risk_markers(np.nan_to_num(forecast.risk), "Forecast risk")
        markers = replace(markers, priority_nodes=get_forecast_ranking(self.analysis, self.project.act.top)[:50])
        return self._overlay_ineligible(markers, ~forecast.is_active)

    def build_caption(self) -> Caption:
        hint = "Click a member for the reasons"
        forecast = get_forecast(self.analysis)
        return Caption("Forecast", forecast.description, caveat=forecast.validation_text, hint=hint)


class SegmentsPresenter(ActPresenter):
    """Shows the expected loss by segment. Each row of its table represents many nodes."""

    def get_answer(self) -> Answer:
        return QUESTIONS["segments"].compute_answer(self.analysis, by=self._segment_attribute)

    @property
    def _segment_attribute(self) -> str:
        return self._resolve_attribute(self.view.segment_by) or get_default_segment_attribute(self.analysis)

    @inline_query
    def get_results(self) -> QueryCall[TabularResults]:
        self.get_answer()
        return QueryCall(_build_segment_results, self.analysis, self._segment_attribute)

    def get_selected_row(self) -> str:
        return self.view.selection.title if self.view.selection else ""

    def select_segment(self, segment: str) -> NodeSelection:
        """Return a NodeSelection of the nodes in the segment named `segment`."""
        answer = self.get_answer()
        assert answer.row_keys is not None
        code = answer.row_keys[answer.table["segment"].index_of(segment)]
        codes = get_segment_categories(self.analysis, self._segment_attribute).codes
        return NodeSelection(np.flatnonzero(codes == code), segment)

    def build_markers(self) -> NodeMarkers:
        risk_name = "Forecast risk" if self._is_forecast_based() else "Exposure"
        markers = self._build_risk_markers(get_savings_model(self.analysis).risk, risk_name)
        return self._overlay_ineligible(markers, ~get_customer_values(self.analysis).is_eligible)

    def build_caption(self) -> Caption:
        return self._build_risk_caption("Segments", "Click a row to light up its members")


def _build_segment_results(analysis: Analysis, segment_by: str) -> TabularResults:
    table = QUESTIONS["segments"].compute_answer(analysis, by=segment_by).table
    return TabularResults(table, table["segment"], _FORMATTERS, column_titles=_SEGMENT_COLUMN_TITLES)
