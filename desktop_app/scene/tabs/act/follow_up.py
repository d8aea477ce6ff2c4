"""Presenters of the Act tab after a data update: changes in risk, and the campaign's uplift."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from desktop_app.analysis.attributes.privacy import is_identifying_attribute
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.forecast import get_forecast
from desktop_app.analysis.query_cache import QueryCall, inline_query
from desktop_app.campaigns.measurement import CampaignOutcome, get_campaign_outcome
from desktop_app.campaigns.subgroups import get_subgroup_effects
from desktop_app.questions.answer import Answer
from desktop_app.questions.registry import QUESTIONS
from desktop_app.questions.results import get_risk_changes, get_top_risk_increases
from desktop_app.scene.frame.charts import Bar, BarChart
from desktop_app.scene.frame.frame import Caption, NodeMarkers
from desktop_app.scene.style.markers import BandScale, LegendEntry, MarkerShape, MarkerStyle, build_muted_style
from desktop_app.scene.tabs.act.targeting import ForecastPresenter
from desktop_app.scene.tabs.presenter import Presenter, TabularResults
from desktop_app.scene.tabs.spread.risk import overlay_nodes

# Nearly every forecast changes by 1 or 2 percentage points, so the second band starts at 3.
_RISK_INCREASE_SCALE = BandScale(0.03, 0.1, 0.4, " pt")
_UPLIFT_FORMULA = r"\text{effect} = \text{churn}_\text{control} - \text{churn}_\text{contacted}"
_UPLIFT_SYMBOLS = "Everyone on the list counts as contacted, whether or not they answered"
_EFFECT_FORMATTERS = dict.fromkeys(("effect", "effect_low", "effect_high"), lambda effect: f"{100 * effect:.1f} pt")
_EFFECT_COLUMN_TITLES = {
    "segment": "Segment",
    "contacted": "Contacted",
    "contacted_left": "Of whom churned",
    "control": "Control group",
    "control_left": "Of whom churned",
    "effect": "Fall in churn",
    "effect_low": "95% interval from",
    "effect_high": "to",
}
_MAX_SUBGROUP_BARS = 4


class RiskChangesPresenter(ForecastPresenter):
    """Shows the increase in each customer's risk since the previous forecast."""

    def build_markers(self) -> NodeMarkers:
        increases = np.fmax(get_risk_changes(self.analysis), 0)
        markers = self._build_change_markers(
            increases, "Rise in risk since the last forecast", scale=_RISK_INCREASE_SCALE
        )
        markers = replace(markers, priority_nodes=get_top_risk_increases(self.analysis)[:50])
        return self._overlay_ineligible(markers, ~get_forecast(self.analysis).is_active)

    def build_caption(self) -> Caption:
        return replace(super().build_caption(), status="Since the last forecast")


class UpliftPresenter(Presenter):
    """Shows the churn in the treatment and control groups of the last campaign, or of all."""

    chart_titles: ClassVar = {"arms": "Churn in the last campaign"}

    def get_answer(self) -> Answer:
        return QUESTIONS["measure"].compute_answer(self.analysis, by=self._measure_by, all=self.view.measure_all)

    @property
    def _measure_by(self) -> str:
        """The view's split, unless its segment names would identify customers in a figure without names."""
        by = self.view.measure_by
        is_hidden = not self.show_names and self._resolve_attribute(by) and is_identifying_attribute(self.project, by)
        return "" if is_hidden else by

    @property
    def _outcome(self) -> CampaignOutcome:
        return get_campaign_outcome(self.analysis, self.view.measure_all)

    @inline_query
    def get_results(self) -> QueryCall[TabularResults | None]:
        self.get_answer()
        return QueryCall(_build_effect_results, self.analysis, self._measure_by, self.view.measure_all)

    def get_selected_row(self) -> str:
        return ""

    def get_tab_columns(self) -> tuple[str, ...]:
        return ()

    def build_markers(self) -> NodeMarkers:
        units, theme = self._outcome.units, self.theme
        node_count = self.project.network.size
        unlisted_entry = LegendEntry("not on the list", build_muted_style(theme, MarkerShape.DISC))
        assert unlisted_entry.style is not None
        markers = NodeMarkers(
            np.zeros(node_count, np.uint8), (unlisted_entry.style,), [unlisted_entry], "", np.zeros(node_count)
        )
        for is_churned, outcome_text, shape in (
            (False, "stayed", MarkerShape.DIAMOND),
            (True, "churned", MarkerShape.SQUARE),
        ):
            for arm, is_control, colour in self._describe_arms(False, True):
                nodes = units.filter(is_control=is_control, has_churned=is_churned)["node"].to_numpy()
                entry = LegendEntry(f"{arm}, {outcome_text}", MarkerStyle.from_fill(colour, theme, shape))
                markers = overlay_nodes(markers, nodes, entry, prioritise=False)
        return markers

    def _describe_arms[Part](self, treatment: Part, control: Part) -> list[tuple[str, Part, str]]:
        """Return (display name, value, colour) for the `treatment` arm and the `control` arm."""
        theme = self.theme
        return [("contacted", treatment, theme.accent), ("control group", control, theme.bands[2][0])]

    def build_arms_chart(self) -> BarChart:
        """Return the churn rate of each arm, in each segment if the view has a few."""
        effects = {"": self._outcome.effect}
        if by := self._measure_by:
            subgroup_effects = get_subgroup_effects(self.analysis, by, self.view.measure_all).effects
            if len(subgroup_effects) <= _MAX_SUBGROUP_BARS:
                effects = {f"{name}: ": effect for name, effect in subgroup_effects.items()}
        bars = [
            Bar(f"{prefix}{name}", rate, f"{rate:.1%} of {arm.size:,}", colour)
            for prefix, effect in effects.items()
            for name, (arm, rate), colour in self._describe_arms(
                *zip((effect.treatment, effect.control), effect.churn_rates, strict=True)
            )
        ]
        return BarChart("Churn rate", bars)

    def build_caption(self) -> Caption:
        answer = self.get_answer()
        summary = f"{answer.summary} {answer.details[0]}"
        status = "All campaigns" if self.view.measure_all else "Last campaign"
        return Caption(status, summary, _UPLIFT_FORMULA, _UPLIFT_SYMBOLS)


def _build_effect_results(analysis: Analysis, by: str, is_pooled: bool) -> TabularResults | None:
    """Return the table of the effect in each segment, or None if `by` is empty."""
    if not by:
        return None
    table = QUESTIONS["measure"].compute_answer(analysis, by=by, all=is_pooled).table
    return TabularResults(table, table["segment"], _EFFECT_FORMATTERS, column_titles=_EFFECT_COLUMN_TITLES)
