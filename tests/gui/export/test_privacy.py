"""No canary id, name or e-mail address is in a figure or the report, unless names are requested."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.evaluation import get_comparison
from desktop_app.campaigns import contact_list
from desktop_app.cli.main import main
from desktop_app.model.core.errors import InputError
from desktop_app.model.labels import Labels
from desktop_app.project import edits
from desktop_app.project.view import View
from desktop_app.render.export.figure import Figure
from desktop_app.render.export.writers import export_figure
from desktop_app.scene.figure_options import FigureOptions
from desktop_app.scene.tabs import TABS
from tests.support.operator_simulation import OperatorSimulation

CANARY = re.compile(r"(?i)canary|7,?7,?0,?0,?9,?0,?0|…\d{4}")
IDENTIFYING_COLUMNS = ["name", "email", "contract", "handler"]
needs_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")


@pytest.fixture(scope="module")
def project():
    """Call records that are not marked as synthetic, with a canary in each identifying column."""
    simulation = OperatorSimulation("contagion", 0, 600)
    calls, customers = simulation.generate_calls(), simulation.build_customer_table()
    canary_ids = {original: f"+447700900{index:03}" for index, original in enumerate(customers["msisdn"])}
    calls = calls.with_columns(pl.nth(0, 1).replace(canary_ids))
    index = pl.int_range(pl.len())
    customers = customers.with_columns(
        pl.col("msisdn").replace(canary_ids),
        name=pl.format("Canary {}", index),
        email=pl.format("canary{}@example.org", index),
        contract=7700900_000 + index * 7 % 600,
        handler=pl.format("canary.agent{}@example.org", index % 4),
    )
    loaded_project = edits.ensure_layout(api.load(calls, customers, features=["handler", "plan"]))
    return edits.apply_settings(loaded_project, method="wvrn+relaxation", repeats=1, control=0.3)


def extract_text(path):
    """Return the visible text and the metadata."""
    if path.suffix == ".svg":
        svg = path.read_text("utf-8")
        return " ".join(re.findall(r">([^<]+)<", svg) + re.findall(r' id="([^"]*)"', svg))
    commands = (["pdftotext", path, "-"], ["pdfinfo", path])
    return "".join(subprocess.check_output(command, text=True) for command in commands)


def find_canaries(path):
    return CANARY.findall(extract_text(path))


def generate_scenes(project):
    """Yield (analysis, view) for every tab, question and mode."""
    analysis = Analysis(project)
    selected = int(contact_list.get_treatment_plan(analysis).customers[0])
    neighbour = int(project.network.adjacency.neighbours[project.network.adjacency.get_row_slice(selected)][0])
    analysis = Analysis(replace(project, comparison=get_comparison(analysis)), analysis.cache)
    for tab in TABS:
        yield analysis, View(tab, selected=selected)
        yield analysis, View(tab, selected=selected, focus=selected)
    yield analysis, View(colour_by="group")
    yield analysis, View(in_time=True, round=5, selected=selected)
    yield analysis, View(only=f"email={project.network.columns['email'][selected]}")
    for question in ("matters", "forecast", "segments"):
        yield analysis, View("act", question=question, selected=selected, segment_by="email")
    what_if = edits.apply_settings(edits.set_seed_nodes(project, [neighbour]), baselines="spread", beta=0.4)
    pinned = edits.set_seed_nodes(edits.pin_scenario(what_if, what_if.spread), [selected])
    for scenario in (what_if, pinned):
        yield Analysis(scenario, analysis.cache), View(selected=selected)
    yield Analysis(what_if, analysis.cache), View("act", selected=selected)
    earlier_risk = np.full(project.network.size, 0.01)
    campaigns = (contact_list.build_campaign(analysis),)
    has_churned = project.labels.has_churned.copy()
    has_churned[contact_list.get_treatment_plan(analysis).customers[1:4]] = True
    updated_project = replace(project, data_version=1, previous_risk=earlier_risk, campaigns=campaigns)
    updated_project = replace(updated_project, labels=Labels.from_churn_flags(has_churned))
    for question in ("changes", "worked"):
        yield (
            Analysis(updated_project, analysis.cache),
            View("act", question=question, selected=selected, measure_by="email"),
        )


def test_no_figure_has_a_canary_unless_names_are_requested(app, project, tmp_path):
    path = tmp_path / "figure.svg"
    tabs_with_canaries = set()
    for analysis, view in generate_scenes(project):
        options = FigureOptions(width=800, height=500, formula=True, strip="0", names=False)
        presenter = Figure(analysis, view, options).presenter
        subjects = ["network", *(name for name in presenter.chart_titles if presenter.build_chart(name))]
        for subject in subjects if presenter.build_panes() else [*subjects, "strip"]:
            export_figure(Figure(analysis, view, replace(options, subject=subject)), path)
            assert not find_canaries(path), (view, subject)
        if view.focus >= 0:
            export_figure(Figure(analysis, view, replace(options, names=True)), path)
            tabs_with_canaries |= {view.tab} if find_canaries(path) else set()
    assert tabs_with_canaries == set(TABS)


@pytest.mark.parametrize("suffix", [".svg", pytest.param(".pdf", marks=needs_pdftotext)])
def test_snapshot_of_call_records_has_no_names_by_default(app, project, tmp_path, suffix):
    source, path = tmp_path / "operator.churnscope", tmp_path / f"figure{suffix}"
    api.save(project, source)
    first_id, second_id = project.network.ids[:2]
    command = ["snapshot", str(source), "-o", str(path), "--start", first_id, "--formula"]
    for flag in ("--select", "--around", "--against"):
        assert main([*command, flag, second_id]) == 0
        assert not find_canaries(path)
        assert main([*command, flag, second_id, "--names"]) == 0
        assert find_canaries(path)


@pytest.mark.parametrize(
    ("option", "column"), [*(("colour_by", column) for column in IDENTIFYING_COLUMNS), ("size_by", "contract")]
)
def test_identifying_attribute_needs_names(app, project, tmp_path, option, column):
    path = tmp_path / "figure.svg"
    with pytest.raises(InputError, match=f"“{column}” identify members.*`names`"):
        api.snapshot(project, path, **{option: column})
    assert not path.exists()
    api.snapshot(project, path, subject="leavers", **{option: column})
    assert not find_canaries(path)
    api.snapshot(project, path, names=True, **{option: column})
    assert find_canaries(path)


@needs_pdftotext
def test_report_has_no_canary_unless_names_are_requested(app, project, tmp_path):
    path = tmp_path / "report.pdf"
    for by in (None, "group", "plan"):
        api.report(project, path, by=by)
        assert not find_canaries(path)
    for column in IDENTIFYING_COLUMNS:
        with pytest.raises(InputError, match="`with_names`"):
            api.report(project, path, by=column)
    api.report(project, path, by="email", with_names=True)
    assert "@example" in extract_text(path)


def test_export_dialog_refuses_an_identifying_legend_by_default(user, project, tmp_path):
    api.save(project, tmp_path / "operator.churnscope")
    user.open_files(tmp_path / "operator.churnscope")
    user.select_option("colour_by", "email")
    user.click_button("Export image")
    assert "“email” identify members" in user.visible_text
    user.click_button("Names")
    assert "identify members" not in user.visible_text
