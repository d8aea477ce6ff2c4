"""The Python API: signatures, docstring examples, input types and warnings."""

import doctest
import inspect
import subprocess
import sys
from importlib.resources import files

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

from desktop_app import api
from desktop_app.api.loading import LoadOptions
from desktop_app.cli.commands import COMMANDS
from desktop_app.loading.open_project import LOADING_OPTIONS
from desktop_app.questions.registry import QUESTIONS
from tests.support.networks import build_random_graph

FUNCTION_NAMES = [name for name in api.__all__ if name.islower()]


def get_parameter_names(function_name):
    return set(inspect.signature(getattr(api, function_name)).parameters)


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_docstring_lists_every_parameter_and_its_example_passes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(api, name)
    assert [parameter for parameter in get_parameter_names(name) if f" {parameter}: " not in function.__doc__] == []
    (test,) = doctest.DocTestFinder().find(function, extraglobs={"api": api})
    failure_count, attempt_count = doctest.DocTestRunner().run(test)
    assert attempt_count and not failure_count


def test_keywords_match_command_flags():
    for name in QUESTIONS:
        assert get_parameter_names(name) - {"network", "loading", "method"} == set(COMMANDS[name].flags) - {"method"}
    loading_options = set(LOADING_OPTIONS)
    assert get_parameter_names("load") - {"network", "settings"} == set(LoadOptions.__annotations__) == loading_options
    assert files("desktop_app").joinpath("py.typed").is_file()


def test_unknown_option_is_rejected():
    with pytest.raises(api.InputError, match=r"`budget` is not an option of spread\(\)"):
        api.spread(api.sample("friends"), budget=3)
    with pytest.raises(api.InputError, match="Did you mean `baseline`"):
        api.load(api.sample("friends"), basline=0.1)


def test_no_qt_is_loaded():
    assert doctest.testmod(api) == (0, 3)
    script = """import sys; from desktop_app import api
api.spread(api.sample("friends")); api.infer(api.sample("bank")); print("PySide6" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_scalar_is_accepted_as_a_list_and_unsupported_input_is_rejected():
    graph = nx.karate_club_graph()
    assert api.spread(graph, start=0).equals(api.spread(graph, start=["0"]))
    assert api.evaluate(graph, label="club", method="belief")[0]["method"][0] == "belief"
    with pytest.raises(api.InputError, match="networkx graph"):
        api.spread({"a": "b"})


CONVERTERS = {
    "pandas": nx.to_pandas_edgelist,
    "filtered pandas": lambda graph: nx.to_pandas_edgelist(graph)[::-1],
    "polars": lambda graph: pl.DataFrame(nx.to_pandas_edgelist(graph).to_dict("list")),
    "pandas matrix": lambda graph: nx.to_pandas_adjacency(graph).rename(index=str),
    "scipy": nx.to_scipy_sparse_array,
}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("input_type", CONVERTERS)
def test_frames_and_matrices_give_the_graphs_result(input_type, directed):
    graph = build_random_graph(20, 50, 1, directed)
    node_table = pd.DataFrame({"baseline": np.linspace(0, 0.2, 20)}).rename_axis("id")
    options = {"members": node_table, "start": 3, "beta": 0.3, "directed": directed}
    expected = api.spread(graph, **options).sort("id")
    actual = api.spread(CONVERTERS[input_type](graph), **options).sort("id")
    assert actual["risk"].to_list() == pytest.approx(expected["risk"].to_list())


def test_dataframe_dates_and_nulls_are_imported():
    times = pd.to_datetime(["2026-03-01 09:00", "2026-03-02 10:00"])
    calls = pd.DataFrame({"caller": ["a", "b"], "callee": ["b", "c"], "time": times})
    node_table = pd.DataFrame({"id": [*"abc"], "churn": [1, None, 0], "plan": ["x", None, "y"]})
    for call_table in (calls, calls.assign(time=times.tz_localize("UTC"))):
        project = api.load(call_table, node_table)
        assert project.calls.records["time"].tolist() == [time.timestamp() for time in times]
    assert project.labels.to_text().to_list() == ["1", None, "0"]
    assert project.network.columns["plan"].to_list() == ["x", None, "y"]


def test_baselines_round_trip_through_networkx():
    graph = nx.path_graph("abc")
    graph.nodes["b"]["baseline"] = 0.25
    assert dict(api.to_networkx(graph).nodes(data="baseline")) == {"a": None, "b": 0.25, "c": None}


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(api.ChurnscopeWarning, match=r"No labels.*`members`") as caught_warnings:
        api.infer(nx.path_graph(3))
    assert caught_warnings[0].filename == __file__


def test_snapshot_writes_an_image(tmp_path):
    api.snapshot(api.sample("friends"), tmp_path / "a.png", start="Alex", size=(640, 480))
    with Image.open(tmp_path / "a.png") as image:
        assert image.size == (640, 480)
        assert (0x6D, 0x0F, 0x2E, 255) in {colour for _, colour in image.getcolors(1 << 20)}
