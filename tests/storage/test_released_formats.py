"""Files saved by released versions load completely and reproduce their recorded results."""

import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.evaluation import is_comparison_current
from desktop_app.lessons.lesson import collect_state_values
from desktop_app.lessons.lesson_file import load_lesson
from desktop_app.storage import project_file

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures"
FORMAT_1_DIRECTORY = FIXTURE_DIRECTORY / "format-1"
QUESTIONS = {
    "spread": lambda project: api.spread(project)[::6],
    "layout": lambda project: api.layout(project)[::6],
    "infer": lambda project: api.infer(project)[::6],
    "influence": api.influence,
    "retain": api.retain,
}
EXPECTED_RESULTS = {
    (f"{path.parent.name}/{path.stem}", question): table
    for path in sorted(FIXTURE_DIRECTORY.glob("format-*/*.json"))
    for question, table in json.loads(path.read_text("utf-8")).items()
    # Fitted results depend on the current models.
    if question in QUESTIONS and path.stem != "silence"
}


@pytest.mark.parametrize(("name", "question"), EXPECTED_RESULTS)
def test_results_match_the_release(name, question):
    expected = pl.DataFrame(EXPECTED_RESULTS[name, question])
    actual = QUESTIONS[question](FIXTURE_DIRECTORY / f"{name}.churnscope")
    assert_frame_equal(actual[expected.columns], expected, check_dtypes=False, abs_tol=1e-6)


def test_format_1_forecast_project_scores_the_same_nodes():
    project = api.load(FORMAT_1_DIRECTORY / "silence.churnscope")
    expected = json.loads((FORMAT_1_DIRECTORY / "silence.json").read_text("utf-8"))
    assert project.labels.to_text()[::6].to_list() == expected["infer"]["known"]
    assert set(expected["forecast"]["id"]) <= set(api.forecast(project)["id"])
    assert "forecast_risk" in api.contacts(project)[0].columns


def test_format_1_campaign_loads_completely():
    project, view = project_file.load_project(FORMAT_1_DIRECTORY / "campaign.churnscope")
    assert (view.tab, view.round, view.size_by, view.outcome) == ("act", 2, "ties", "difference")
    assert (len(project.non_customers), project.network.names[0]) == (15, "Zoë 0")
    assert (project.required_layout.pinned, project.required_layout.xy[5].tolist()) == ({5, 9}, [3, -2])
    assert (project.added_to_plan.tolist(), len(project.dropped_from_plan)) == ([view.selected], 1)
    assert (project.features, project.listed_columns) == (("plan", "complaints"), ("plan",))
    assert project.is_revealed and len(project.hidden_nodes) == 49
    settings = {"half_life": 60, "since": "2026-01-05", "gap": 28, "seed": 4, "clv": 150}
    assert {name: project.get_setting(name) for name in settings} == settings


def test_format_1_test_network_loads_completely():
    project, view = project_file.load_project(FORMAT_1_DIRECTORY / "two-networks.churnscope")
    assert (project.test_project.title, project.test_project.network.size, view.focus) == ("The other", 70, 3)
    assert (project.network.names[90], project.network.weight_mapping) == ("<b>Ana</b>", "share")


def test_format_1_small_project_loads_completely():
    project, view = project_file.load_project(FORMAT_1_DIRECTORY / "small.churnscope")
    assert (project.network.size, len(project.calls.records), view.tab) == (20, 344, "act")
    assert project.network.columns.columns == ["plan", "complaints", "value"]
    assert (project.spread.beta, project.seed_nodes.tolist()) == (0.25, [3])
    assert (project.required_layout.pinned, project.own_baselines[2]) == ({1}, 0.5)
    assert project.test_project.network.names.to_list()[:2] == ["Zoë", "B"]
    assert api.spread(project)["risk"].sum() == pytest.approx(4.4121655)


@pytest.mark.parametrize(("version", "nodes"), [(2, [0, 1, 2, 3, 4]), (3, [0, 2, 4, 5, 6])])
def test_edits_and_a_current_comparison_load_completely(version, nodes):
    project, view = project_file.load_project(FIXTURE_DIRECTORY / f"format-{version}/campaign.churnscope")
    assert (view.tab, view.round, view.selected, view.outcome) == ("act", 2, 7, "difference")
    assert (project.own_baselines[nodes[0]], project.network.names[nodes[1]]) == (0.5, "Zoë")
    assert [*project.added_to_plan, *project.dropped_from_plan, *project.seed_nodes] == nodes[2:]
    assert (project.features, project.required_layout.pinned, project.is_revealed) == (("plan",), {5}, True)
    assert project.test_project.network.size == 34 and len(project.hidden_nodes)
    assert is_comparison_current(Analysis(project), project.comparison)
    assert not is_comparison_current(Analysis(api.load(project, seed=5)), project.comparison)


def test_format_3_campaigns_and_exclusions_load_completely():
    project = api.load(FIXTURE_DIRECTORY / "format-3/campaign.churnscope")
    expected_ids = ["+55 11 99143-4784", "+55 11 98279-5747", "+55 11 98894-2351"]
    assert project.excluded_ids.to_list() == expected_ids
    assert (project.exclusion_rules, project.service_numbers) == (("complaints>1",), ("1052",))
    assert [
        (campaign.data_version, len(campaign.customers), campaign.parameters.offer, campaign.parameters.horizon_days)
        for campaign in project.campaigns
    ] == [(0, 25, 7, 30), (1, 16, 9, 30)]
    assert (project.data_version, project.previous_end_time) == (1, 1780270893)
    assert np.nansum(project.previous_risk) == pytest.approx(5.114906)
    assert (project.edited_nodes.tolist(), project.labels.fixed_probabilities[24]) == ([0, 2, 24], 0.75)
    assert (project.pinned_seed_nodes.tolist(), project.pinned_spread.beta) == ([6], 0.5)
    assert (len(project.non_customers), project.import_options.left_on) == (145, "deactivation_date")


def test_a_lesson_opens_and_its_steps_can_be_completed():
    steps = load_lesson(FIXTURE_DIRECTORY / "format-3/lesson.churnlesson").steps
    assert steps[1].expected_values == {"beta": 0.6, "starters": ["Alex"]}
    states = [collect_state_values(*step.load_state()) for step in steps]
    for index in (1, 2):
        assert steps[index].is_complete(states[index], states[index - 1])
        assert not steps[index].is_complete(states[index - 1], states[index - 1])


def read_archive(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def list_keys(values, prefix=""):
    nested = [list_keys(value, f"{key}.") for key, value in values.items() if type(value) is dict]
    return {prefix + key for key in set(values).union(*nested)}


@pytest.fixture
def resaved_parts(tmp_path):
    project_file.save_project(
        *project_file.load_project(FIXTURE_DIRECTORY / "format-3/campaign.churnscope"), tmp_path / "a.churnscope"
    )
    return read_archive(tmp_path / "a.churnscope")


def test_every_stored_name_of_format_3_is_still_written(resaved_parts):
    old_parts = read_archive(FIXTURE_DIRECTORY / "format-3/campaign.churnscope")
    assert set(old_parts) - set(resaved_parts) == {"excluded.bin", "other/excluded.bin"}
    old_keys, new_keys = (list_keys(json.loads(parts["project.json"])) for parts in (old_parts, resaved_parts))
    assert {key for key in old_keys - new_keys if "terms" not in key} == set()


def test_any_missing_part_is_an_error(resaved_parts, tmp_path):
    for missing_name in resaved_parts:
        parts = {name: content for name, content in resaved_parts.items() if name != missing_name}
        with pytest.raises(api.InputError, match="damaged"):
            api.load(write_archive(tmp_path / "b.churnscope", parts))


def test_a_missing_exclusion_list_of_format_3_is_an_error(tmp_path):
    parts = read_archive(FIXTURE_DIRECTORY / "format-3/campaign.churnscope")
    del parts["excluded.bin"]
    with pytest.raises(api.InputError, match="damaged"):
        api.load(write_archive(tmp_path / "b.churnscope", parts))


@pytest.mark.parametrize("value", [-1, 1e400, "text", ["no such column"], {"a": 1}], ids=str)
def test_invalid_manifest_value_loads_or_raises_input_error(resaved_parts, tmp_path, value):
    manifest, rejected_keys = json.loads(resaved_parts["project.json"]), set()
    for key in manifest:
        parts = resaved_parts | {"project.json": json.dumps(manifest | {key: value})}
        try:
            api.contacts(write_archive(tmp_path / "b.churnscope", parts))
        except api.InputError:
            rejected_keys.add(key)
    assert {"features", "edition", "campaigns", "settings"} <= rejected_keys


def test_comparison_over_time_from_format_3_is_out_of_date(tmp_path):
    parts = read_archive(FIXTURE_DIRECTORY / "format-3/campaign.churnscope")
    manifest = json.loads(parts["project.json"])
    manifest["comparison"]["design"] = "later"
    project = api.load(write_archive(tmp_path / "b.churnscope", parts | {"project.json": json.dumps(manifest)}))
    assert project.comparison and not is_comparison_current(Analysis(project), project.comparison)
