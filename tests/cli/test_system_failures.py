"""Full disks, closed pipes, signals and read-only directories."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import pytest

from desktop_app import api, error_log
from desktop_app.cli import commands
from desktop_app.cli.main import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and signals")
COMMAND = [sys.executable, "-m", "desktop_app"]
ROOT = Path(__file__).parents[2]


@pytest.fixture
def edge_path(tmp_path):
    (tmp_path / "ties.csv").write_text("from,to\na,b\nb,c\n")
    return tmp_path / "ties.csv"


def run_shell(command_line, **environment):
    command_line = command_line.replace("churnscope ", " ".join(COMMAND) + " ")
    options = {"env": os.environ | environment, "capture_output": True, "text": True}
    return subprocess.run(["bash", "-c", command_line], cwd=ROOT, **options)


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("churnscope spread {} > /dev/full", "No space left"),
        ("churnscope spread {} >&-", "output is closed"),
        ("cat {} | churnscope spread /dev/stdin", "is a pipe"),
    ],
)
def test_unusable_stream_gives_a_one_line_error(edge_path, command_line, expected_message):
    result = run_shell(command_line.format(edge_path))
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and expected_message in result.stderr


def test_help_prints_under_cp1252():
    assert "β" in run_shell("churnscope spread --help", PYTHONIOENCODING="cp1252").stdout


def test_sigint_during_startup_exits_without_output(edge_path):
    with subprocess.Popen([*COMMAND, "spread", edge_path], cwd=ROOT, stderr=subprocess.PIPE) as process:
        while "numpy" not in Path(f"/proc/{process.pid}/maps").read_text():
            time.sleep(0.002)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_full_temporary_directory_is_reported(tmp_path, monkeypatch):
    calls = pl.DataFrame({"from": ["a"], "to": ["b"], "time": ["2026-01-01"]})
    api.save(api.load(calls), tmp_path / "calls.churnscope")
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(api.InputError, match="held in the temporary folder"):
        api.load(tmp_path / "calls.churnscope")


def test_export_needs_no_temporary_directory_and_removes_stale_part_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing_directory"))
    stale_path = tmp_path / ".list[1].xlsx.0123abcd.part"
    stale_path.touch()
    os.utime(stale_path, (0, 0))
    api.write_table(pl.DataFrame({"id": ["a"]}), tmp_path / "list[1].xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["list[1].xlsx"]


def test_graph_file_with_many_columns_round_trips(edge_path, tmp_path):
    columns = {f"c{index}": [1, 2, index] for index in range(2_050)}
    api.export_network(edge_path, tmp_path / "wide.graphml", members=pl.DataFrame({"id": [*"abc"]} | columns))
    assert api.load(tmp_path / "wide.graphml").network.find_column("c2049").to_list() == [1, 2, 2049]


def test_kernel_cache_is_invalidated_by_callees_and_is_optional(tmp_path):
    import_line = "from desktop_app.model.core.kernel import compiled_kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{import_line}from inner import scale_value\n@compiled_kernel\ndef call_inner(x):\n    return scale_value(x)\n"
    )

    def run_kernel(factor, **environment):
        inner_source = f"{import_line}@compiled_kernel\ndef scale_value(x):\n    return {factor} * x\n"
        (tmp_path / "inner.py").write_text(inner_source)
        command_line = f"{sys.executable} -B -c 'import outer; print(outer.call_inner(1))'"
        return run_shell(command_line, PYTHONPATH=str(tmp_path), **environment).stdout

    assert (run_kernel(2), run_kernel(3)) == ("2\n", "3\n")
    subprocess.run(["rm", "-r", tmp_path / "__pycache__"], check=True)
    (tmp_path / "__pycache__").touch()
    assert run_kernel(4, XDG_CACHE_HOME="/dev/null/cache") == "4\n"


def test_an_unexpected_error_is_logged_without_data(edge_path, monkeypatch):
    monkeypatch.setattr(commands, "run_question", lambda *_, **__: {}["+55 11 5555"])
    with pytest.raises(KeyError):
        main(["spread", str(edge_path)])
    log_text = error_log.get_log_path().read_text()
    assert "KeyError" in log_text and "in _run_question_command" in log_text and "5555" not in log_text


def test_project_file_is_overwritten_only_by_a_project(edge_path, tmp_path):
    api.save(api.load(edge_path), project_path := tmp_path / "ties.churnscope")
    assert main(["info", str(project_path), "-o", str(project_path)]) == 2
    assert main(["export", str(project_path), "--rounds", "3", "-o", str(project_path)]) == 0
    assert api.load(project_path).spread.rounds == 3
