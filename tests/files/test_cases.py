"""Import small third-party files, whose expected results are in `cases.toml`."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from desktop_app import api
from desktop_app.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")
CASES_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "cases"
CASES = tomllib.loads((CASES_DIRECTORY / "cases.toml").read_text(encoding="utf-8"))


def collect_actual_values(argv, info, expected):
    files, _, node_path = " ".join(argv).partition(" --members ")
    paths = [name for name in files.split() if name != "--directed"]
    project = api.load(paths, node_path or None, directed="--directed" in argv or None)
    ids = project.network.ids
    churners = sorted(ids.filter(project.labels.has_churned))
    values = info | {"ids": sorted(ids), "leavers": churners, "leaver_count": len(churners)}
    if "first_call" in expected:
        values["first_call"] = info["first_call"][: len(expected["first_call"])]
    if "strength" in expected:
        source, target, _ = expected["strength"]
        risks = api.spread(project, start=source, beta=1, baseline=0, rounds=1)
        risk = risks.filter(id=target)["risk"].item()
        values["strength"] = [source, target, round(risk, 6)]
    return {key: values.get(key) for key in expected}


@pytest.mark.parametrize("arguments", CASES)
def test_case_imports_as_expected_or_reports_the_expected_error(arguments, monkeypatch, capsys):
    monkeypatch.chdir(CASES_DIRECTORY)
    argv = arguments.split()
    expected = dict(CASES[arguments])
    error_pattern = expected.pop("or_refusal", None)
    if "ids" in expected:
        expected["ids"] = sorted(expected["ids"])
    exit_code = main(["info", *argv])
    captured = capsys.readouterr()
    if exit_code:
        assert error_pattern, captured.err
        assert re.search(error_pattern, captured.err.replace(argv[0], ""), re.IGNORECASE)
    else:
        assert expected
        assert collect_actual_values(argv, json.loads(captured.out), expected) == expected
