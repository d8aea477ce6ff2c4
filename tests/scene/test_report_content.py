"""The report's sections agree with the simulated truth and with Evaluate."""

import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.scene.report_content import build_sections, format_headline
from tests.campaigns.test_plan_size import build_random_churn_project
from tests.support.operator_simulation import HISTORY_DAYS, OperatorSimulation


def test_report_opens_with_trend_gains_and_track_record_and_agrees_with_evaluate(tmp_path):
    simulation = OperatorSimulation("own", 1, 2_000)
    project = api.load(*simulation.write_files(tmp_path))
    sections = list(build_sections(Analysis(project), None, show_names=False))
    trend, gains, track_record = sections[:3]
    is_at_risk = (simulation.churn_day >= HISTORY_DAYS - 30) & (simulation.plan == "Prepaid")
    (prepaid,) = (line for line in trend.chart.lines if line.name == "Prepaid")
    assert prepaid.y[-1] == pytest.approx(simulation.has_churned[is_at_risk].mean(), abs=0.005)
    assert gains.chart.lines[0].y[-1] == pytest.approx(1) and "what happened" in track_record.heading
    scores, verdict = api.evaluate(project, methods=["auto"])
    assert f"{100 * scores.filter(method='auto')['auc'].item():.0f} times in 100" in gains.text
    assert sections[-1].text.partition(",")[0] in verdict
    assert "counts no network effect" in sections[-1].text and not any(section.view for section in sections)


def test_what_if_report_shows_the_network():
    sections = list(build_sections(Analysis(api.load(api.sample("friends"), start="Alex")), None, show_names=False))
    assert sections[-1].view is not None and "an assumed network effect" in sections[-2].text


def test_report_without_a_forecast_has_no_plan():
    analysis = Analysis(build_random_churn_project())
    assert "no campaign is proposed" in format_headline(analysis)
    assert not any("plan" in section.heading or section.view for section in build_sections(analysis, None, False))
