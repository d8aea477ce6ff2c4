"""Output, exit codes and error messages of the commands."""

import json
import os
import subprocess
import sys

import openpyxl
import polars as pl
import pytest
from PIL import Image

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.loading import samples
from desktop_app.model.synthetic import CallSampleOptions


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    """Return a function that runs a command beside a small network: (exit code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ties.csv").write_text("from,to,weight\n007,+7,0.5\n+7,NA,0.8\n")
    (tmp_path / "members.csv").write_text("id,churn,plan\n007,yes,a\n+7,,=b\nNA,no,c\nlone,,d\n")

    def run_command(command_line):
        try:
            exit_code = main(command_line.split())
        except SystemExit as system_exit:
            exit_code = system_exit.code
        return exit_code, *capsys.readouterr()

    return run_command


def parse_table(result):
    exit_code, stdout, _ = result
    assert exit_code == 0
    return pl.read_csv(stdout.encode(), schema_overrides={"id": pl.String} if "id," in stdout else None)


SAVING_HEADERS = ("Revenue at risk", "Network effect", "Saved if they stay", "Expected net return")
INPUTS = "ties.csv --members members.csv"


def test_info(run_command):
    info = json.loads(run_command(f"info {INPUTS}")[1])
    assert (info["members"], info["ties"], info["labels"]) == (4, 2, {"no": 1, "yes": 1})
    assert info["report"]["only_in_members"] == {"count": 1, "examples": ["lone"]}


def test_spread(run_command):
    exit_code, stdout, stderr = run_command(f"spread {INPUTS} --start 007 --beta 0.5 --baseline 0 --rounds 1")
    assert stdout.splitlines()[:3] == ["id,baseline,risk", "007,1.000000000,1.000000000", "+7,0.000000000,0.250000000"]
    assert exit_code == 0 and "what-if" in stderr


@pytest.mark.parametrize(("rule", "tolerance"), [("echo-free", 1e-9), ("simulated", 0.03)])
def test_rules(run_command, rule, tolerance):
    table = parse_table(run_command(f"spread ties.csv --start 007 --beta 0.5 --baseline 0 --rule {rule}"))
    assert table["risk"].to_list() == pytest.approx([1, 0.25, 0.1], abs=tolerance)


def test_infer(run_command):
    table = parse_table(run_command(f"infer {INPUTS} --method wvrn+none --use-strengths"))
    assert table.columns == ["id", "known", "predicted", "p_no", "p_yes"]
    assert table.row(1) == ("+7", None, "no", pytest.approx(8 / 13), pytest.approx(5 / 13))


def test_features_influence_retain_and_layout(run_command):
    assert parse_table(run_command(f"features {INPUTS}"))["degree"].to_list() == [1, 2, 1, 0]
    spread_flags = "--beta 0.5 --baseline 0 --rounds 1"
    assert parse_table(run_command(f"influence {INPUTS} {spread_flags} --top 1")).rows() == [(1, "+7", 0.65)]
    assert parse_table(run_command(f"retain {INPUTS} {spread_flags} --start 007 --budget 1")).rows() == [
        (1, "+7", 0.25)
    ]
    assert parse_table(run_command(f"layout {INPUTS}")).select("x", "y").n_unique() == 4


def test_contacts_exclude_churners_and_record_their_settings(run_command):
    assert run_command(f"contacts {INPUTS} --start-left --columns plan --beta 0.5 -o list.xlsx")[0] == 0
    workbook = openpyxl.load_workbook("list.xlsx")
    header, *rows = workbook["Table"].values
    assert header == ("Priority", "Customer ID", "plan", "Why they may leave", "What-if risk", *SAVING_HEADERS)
    assert [row[1:3] for row in rows] == [("+7", "=b"), ("lone", "d"), ("NA", "c")]
    assert "β = 0.5" in dict(workbook["Settings"].values)["spread"]


def test_evaluate_forecast_and_fit_on_a_project(run_command):
    api.save(samples.generate_call_sample(CallSampleOptions(600)), "calls.churnscope")
    result = run_command("evaluate calls.churnscope --method belief --method flat --cutoff 2026-05-01")
    assert parse_table(result)["method"].to_list() == ["belief", "flat", "prior", "degree", "no-network"]
    assert "Learnt before 2026-05-01" in result[2]
    table = parse_table(run_command("forecast calls.churnscope --top 5"))
    assert (table.columns, len(table)) == (["rank", "id", "risk", "reasons"], 5)
    fitted = parse_table(run_command("fit calls.churnscope")).row(0, named=True)
    assert fitted["beta_low"] < fitted["beta"] < fitted["beta_high"]


def test_saved_project_cli_and_api_give_the_same_result(run_command):
    assert run_command(f"export {INPUTS} --start 007 -o a.churnscope")[0] == 0
    assert run_command("spread a.churnscope")[1] == run_command(f"spread {INPUTS} --start 007")[1]
    assert run_command("spread a.churnscope -o a.parquet")[0] == 0
    assert pl.read_parquet("a.parquet").equals(api.spread("ties.csv", members="members.csv", start=["007"]))


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("spread missing.csv -o out.csv", "missing.csv"),
        ("spread ties.csv --start 7 -o out.csv", "no member “7”"),
        ("spread ties.csv --beta 2 -o out.csv", "from 0 to 1"),
        ("spread ties.csv --rounds 101 -o out.csv", "from 0 to 100"),
        ("spread ties.csv --weight mass -o out.csv", "no column “mass”"),
        ("spread ties.csv --rule fast", "invalid choice"),
        ("spread ties.csv -o out.doc", "saved as"),
        ("spread ties.csv -o ties.csv", "one of the input files"),
        ("spread ties.csv -o nowhere/out.csv", "could not be written"),
        (f"infer {INPUTS} --method magic", "no method “magic”"),
        (f"infer {INPUTS} --method belief --score-known", "+none"),
        (f"infer {INPUTS} --features age", "no column “age”"),
        ("evaluate ties.csv", "two classes"),
        ("forecast ties.csv", "needs call records"),
        ("snapshot ties.csv --size 20000x100 -o out.png", "16,384"),
        ("sprad", "neither a command nor a file"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_file(run_command, tmp_path, command_line, expected_message):
    exit_code, stdout, stderr = run_command(command_line)
    assert (exit_code, stdout, len(stderr.splitlines())) == (2, "", 1)
    assert expected_message in stderr
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("options", ["--start 007", "--method wvrn+relaxation"])
def test_snapshot_needs_no_display(run_command, options):
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    command_line = f"-m desktop_app snapshot {INPUTS} {options} --size 640x480 -o a.png"
    environment = {name: value for name, value in os.environ.items() if name not in display_variables}
    subprocess.run([sys.executable, *command_line.split()], check=True, env=environment)
    with Image.open("a.png") as image:
        assert image.size == (640, 480) and len(image.getcolors(1 << 20)) > 200
