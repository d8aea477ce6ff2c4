"""The forecast and contagion test in a project file: reused while current, and fitted again otherwise."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries import contagion, forecast
from desktop_app.analysis.queries.fitting import collect_fitted_results, fit_dated_models
from desktop_app.project import edits
from desktop_app.project.components.fitted_results import NO_RESULTS
from desktop_app.storage import fitted_schema
from tests.storage.test_project_file import to_comparable
from tests.support.operator_simulation import OperatorSimulation


@pytest.fixture(scope="module")
def imported_project():
    simulation = OperatorSimulation("contagion", 1, 1_500)
    return api.load(simulation.generate_calls(), simulation.build_customer_table())


@pytest.fixture(scope="module")
def project_path(imported_project, tmp_path_factory):
    api.save(imported_project, path := tmp_path_factory.mktemp("fitted") / "a.churnscope")
    return path


@pytest.fixture
def fitted_names(monkeypatch):
    """The names of the fitting functions, in the order of their calls."""
    names = []

    def record_calls(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: names.append(name) or function(*arguments))

    record_calls(forecast, "compute_forecast")
    record_calls(contagion, "fit_contagion")
    return names


def fit_serially(project):
    analysis = Analysis(replace(project, stored_results=NO_RESULTS, stored_project=None))
    return to_comparable(forecast.get_forecast(analysis)), contagion.get_contagion_fit(analysis)


def test_stored_results_equal_a_new_fit_of_the_reopened_project(project_path):
    project = api.load(project_path)
    expected_forecast, expected_fit = fit_serially(project)
    stored = project.stored_results
    assert expected_forecast["is_validated"] and expected_fit.curve and expected_forecast["drivers"]
    assert to_comparable(stored.forecast) == expected_forecast
    assert to_comparable(stored.contagion) == to_comparable(expected_fit)


def test_saved_project_answers_without_fitting(imported_project, project_path, fitted_names):
    options = {"budget": 50, "offer": 3, "control": 0.2}
    stored_list, stored_settings = api.contacts(project_path, **options)
    stored_tables = api.forecast(project_path), api.fit(project_path)
    assert fitted_names == []
    expected_list, expected_settings = api.contacts(imported_project, **options)
    assert stored_list.equals(expected_list) and stored_settings == expected_settings
    assert sorted(fitted_names) == ["compute_forecast", "fit_contagion"]
    assert stored_tables[0].equals(api.forecast(imported_project))
    assert stored_tables[1].equals(api.fit(imported_project))


@pytest.mark.parametrize(
    "options",
    [{"gap": 20}, {"seed": 5}, {"features": "none"}, {"shortest_call": 60}, {"cutoff": "2026-05-01"}],
    ids=str,
)
def test_option_that_changes_an_input_fits_again(imported_project, project_path, fitted_names, options):
    table = api.forecast(project_path, **options)
    assert fitted_names == ["compute_forecast"]
    assert table.equals(api.forecast(imported_project, **options))


def test_edited_label_fits_again_and_is_not_saved_with_the_old_results(project_path, tmp_path):
    project = api.load(project_path)
    node = int(np.nanargmax(project.stored_results.forecast.risk))
    edited = edits.set_label_by_name(project, node, project.labels.classes[project.labels.churn_class])
    assert to_comparable(collect_fitted_results(Analysis(edited))) == to_comparable(NO_RESULTS)
    api.save(edited, tmp_path / "edited.churnscope")
    assert np.isnan(api.load(tmp_path / "edited.churnscope").stored_results.forecast.risk[node])


def test_results_of_another_version_are_dropped(project_path, monkeypatch):
    monkeypatch.setattr(fitted_schema, "__version__", "0.0.1")
    assert api.load(project_path).stored_results is NO_RESULTS


@pytest.mark.parametrize("part_name", ["project.json", "left_at.bin", None])
def test_results_are_dropped_if_another_program_changed_a_part(project_path, tmp_path, part_name):
    with zipfile.ZipFile(project_path) as source, zipfile.ZipFile(tmp_path / "b.churnscope", "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == part_name == "project.json":
                manifest = json.loads(content)
                manifest["settings"]["time"]["gap"] = 10
                content = json.dumps(manifest)
            elif name == part_name:
                content = (np.frombuffer(content) - 86_400).tobytes()
            target.writestr(name, content)
    assert (api.load(tmp_path / "b.churnscope").stored_results is NO_RESULTS) == (part_name is not None)


def test_campaign_is_saved_with_the_results_of_its_list(imported_project, tmp_path, fitted_names):
    api.contacts(imported_project, budget=50, save=tmp_path / "c.churnscope")
    api.contacts(tmp_path / "c.churnscope", budget=50)
    assert sorted(fitted_names) == ["compute_forecast", "fit_contagion"]


def test_collecting_computes_nothing(imported_project, fitted_names):
    analysis = Analysis(imported_project)
    assert collect_fitted_results(analysis).forecast is None and fitted_names == []
    fit_dated_models(analysis)
    assert collect_fitted_results(analysis).contagion is contagion.get_contagion_fit(analysis)
    assert len(fitted_names) == 2
