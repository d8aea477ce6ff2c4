"""The effect of campaigns, pooled and split, with negative controls."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.model.core.errors import InputError
from desktop_app.model.retention.stratified import StratifiedEffect, compute_heterogeneity_p_value
from desktop_app.project.components.campaigns import Campaign, CampaignParameters

# (campaign, plan, is_control, customers, churners). The offer does nothing, but unstratified totals favour it.
CONFOUNDED_CELLS = [
    (0, "A", False, 900, 45),
    (0, "A", True, 100, 5),
    (1, "A", False, 500, 150),
    (1, "A", True, 500, 150),
]
UNEVEN_CELLS = [(0, "A", False, 300, 30), (0, "A", True, 300, 90), (0, "B", False, 300, 60), (0, "B", True, 300, 60)]


def build_project(cells):
    """Return a project whose earlier campaigns have the counts in `cells`. Plan "A" has the higher risk."""
    rows = [(*cell[:3], index < cell[4]) for cell in cells for index in range(cell[3])]
    table = pl.DataFrame(rows, ["version", "plan", "is_control", "churn"], orient="row").with_columns(
        id=pl.format("c{}", pl.int_range(pl.len()))
    )
    edges = pl.DataFrame({"from": table["id"][:-1], "to": table["id"][1:]})
    columns = {"by_hand": False, "risk": pl.when(pl.col("plan") == "A").then(0.3).otherwise(0.2)}
    campaigns = tuple(
        Campaign(version, part.select("id", "is_control", **columns), CampaignParameters(0.5, 10, 1, None, 30))
        for (version,), part in table.group_by("version", maintain_order=True)
    )
    return replace(api.load(edges, table.select("id", "plan", "churn")), campaigns=campaigns, data_version=9)


def simulate_effect(rng, campaign_count, size, acceptance_rate):
    campaigns = np.repeat(np.arange(campaign_count), size)
    is_control = rng.random(len(campaigns)) < rng.uniform(0.1, 0.5, campaign_count)[campaigns]
    risk = rng.uniform(0.05, 0.3, campaign_count)[campaigns] * np.where(is_control, 1, 1 - acceptance_rate)
    return StratifiedEffect.from_outcomes(campaigns, is_control, rng.random(len(risk)) < risk)


def test_pooling_does_not_mistake_different_campaigns_for_an_effect():
    table, verdict = api.measure(build_project(CONFOUNDED_CELLS), all=True)
    assert table.row(0)[:4] == (1_400, 195, 600, 155)
    assert table["effect"][0] == pytest.approx(0) and verdict.startswith("Too small to tell. Over 2 campaigns")


def test_pooling_detects_an_effect_that_no_single_campaign_shows():
    cells = [cell for version in range(5) for cell in ((version, "A", False, 100, 12), (version, "A", True, 100, 20))]
    project = build_project(cells)
    assert api.measure(project)[1].startswith("Too small to tell")
    table, verdict = api.measure(project, all=True)
    wald_margin = 1.96 * np.sqrt((0.12 * 0.88 + 0.2 * 0.8) / 500)
    assert verdict.startswith("It worked") and table["effect"][0] == pytest.approx(0.08)
    assert table["effect_low"][0] == pytest.approx(0.08 - wald_margin, abs=0.005)
    assert len(api.measure(project, all=True, by="campaign")[0]) == 5


@pytest.mark.parametrize(("campaign_count", "size"), [(1, 400), (4, 200), (12, 50)])
def test_useless_offer_is_rarely_called_a_success_or_uneven(campaign_count, size):
    rng = np.random.default_rng(0)
    effects = [simulate_effect(rng, campaign_count, size, 0) for _ in range(600)]
    assert np.mean([effect.acceptance_rate is not None for effect in effects]) < 0.05
    assert (
        np.mean([compute_heterogeneity_p_value(effects[start : start + 3]) < 0.05 for start in range(0, 600, 3)]) < 0.08
    )


@pytest.mark.parametrize(("by", "segments"), [("plan", ["A", "B"]), ("risk", ["highest risk", "middle risk"])])
def test_split_finds_the_segment_that_responds(by, segments):
    table, verdict = api.measure(build_project(UNEVEN_CELLS), by=by)
    assert table["segment"].to_list() == segments and table["effect"].to_list() == pytest.approx([0.2, 0])
    assert f"The effect differs by “{by}”" in verdict


def test_split_of_a_useless_offer_names_no_segment():
    cells = [(0, "A", False, 300, 55), (0, "A", True, 300, 65), (0, "B", False, 300, 65), (0, "B", True, 300, 55)]
    _, verdict = api.measure(build_project(cells), by="plan")
    assert verdict.startswith("Too small to tell") and "within chance" in verdict


def test_command_pools_and_splits_a_saved_project(tmp_path, capsys):
    path = str(tmp_path / "p.churnscope")
    api.save(build_project(CONFOUNDED_CELLS), path)
    assert main(["measure", path, "--all", "--by", "risk", "--currency", "€"]) == 0
    output = capsys.readouterr()
    assert output.out.startswith("segment,contacted,contacted_left") and "each worth €200" in output.err
    assert main(["measure", path, "--by", "label"]) == 2
    assert "the outcome itself" in capsys.readouterr().err


@pytest.mark.parametrize(("churn_date", "is_later"), [("2026-07-20", True), ("2026-06-20", False)])
def test_no_churn_on_a_short_list_is_a_result_if_others_churned_since(tmp_path, churn_date, is_later):
    ids = [f"c{index}" for index in range(40)]
    table = pl.DataFrame({"id": ids, "churn_date": ["2026-06-01"] * 5 + [churn_date] * 5 + [None] * 30})
    customers = pl.DataFrame({"id": ids[20:], "is_control": [True] * 5 + [False] * 15, "by_hand": False})
    campaign = Campaign(0, customers, CampaignParameters(0.25, 10, 1, datetime(2026, 7, 1, tzinfo=UTC).timestamp(), 30))
    project = replace(api.load(pl.DataFrame({"from": ids[:-1], "to": ids[1:]}), table), campaigns=(campaign,))
    with pytest.raises(InputError, match="waiting for later data"):
        api.measure(project)
    project = replace(project, data_version=1)
    if is_later:
        result, verdict = api.measure(project)
        assert result.row(0)[:4] == (15, 0, 5, 0) and verdict.startswith("Too small to tell")
        api.report(project, tmp_path / "report.pdf", baselines="spread")
    else:
        with pytest.raises(InputError, match="from after the campaign"):
            api.measure(project)
