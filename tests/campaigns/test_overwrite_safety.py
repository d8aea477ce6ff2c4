"""A campaign's files and project are written atomically, and are overwritten only with --force."""

import errno
import stat
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.project import edits
from tests.support.operator_simulation import OperatorSimulation

CONTROL_FILE = "list.control-do-not-call.csv"
EXPERIMENT_FLAGS = ["--budget", "40", "--control", "0.2"]


@pytest.fixture(scope="module")
def source_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("source")
    project = api.load(*OperatorSimulation("own", 1, 1_200).write_files(directory / "june"))
    api.save(project, directory / "source.churnscope")
    return directory / "source.churnscope"


@pytest.fixture
def run_command(source_path, tmp_path, monkeypatch):
    """Runs commands in a directory that holds a copy of the source project, `p.churnscope`."""
    monkeypatch.chdir(tmp_path)
    source_path.copy("p.churnscope")
    return lambda command, *flags: main([*command.split(), *map(str, flags)])


def read_directory():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def read_ids(path):
    return set(pl.read_csv(path, infer_schema=False)["id"])


def export_campaign(run_command, *flags):
    return run_command("contacts p.churnscope --save p.churnscope -o list.csv", *flags)


def test_exporting_another_table_preserves_the_control_file(run_command):
    assert export_campaign(run_command, *EXPERIMENT_FLAGS) == 0
    control_bytes = Path(CONTROL_FILE).read_bytes()
    assert run_command("groups p.churnscope -o list.csv") == 0
    assert Path(CONTROL_FILE).read_bytes() == control_bytes


@pytest.mark.parametrize("text", ["my own notes\n", "rank,id,arm\n1,somebody,control\n"])
def test_unrelated_control_file_is_overwritten_only_with_force(run_command, text, capsys):
    Path(CONTROL_FILE).write_text(text)
    original_files = read_directory()
    assert export_campaign(run_command, *EXPERIMENT_FLAGS) == 2
    assert read_directory() == original_files and "--force" in capsys.readouterr().err
    assert export_campaign(run_command, *EXPERIMENT_FLAGS, "--force") == 0
    assert len(read_ids(CONTROL_FILE)) == 10


def test_an_input_is_never_overwritten_as_the_control_file(run_command, capsys):
    assert run_command("contacts p.churnscope -o list.csv", *EXPERIMENT_FLAGS) == 0
    original_files = read_directory()
    assert export_campaign(run_command, *EXPERIMENT_FLAGS, "--force", "--exclude-file", CONTROL_FILE) == 2
    assert read_directory() == original_files and "input files" in capsys.readouterr().err


def test_list_may_not_contact_customers_in_the_existing_control_file(run_command, capsys):
    assert run_command("contacts p.churnscope -o list.csv", *EXPERIMENT_FLAGS) == 0
    assert run_command("contacts p.churnscope -o list.csv", *EXPERIMENT_FLAGS) == 0
    assert run_command("contacts p.churnscope -o list.csv --budget 50") == 2
    assert "calls 10 of the controls" in capsys.readouterr().err


@pytest.mark.parametrize("locked_name", ["list.csv", CONTROL_FILE, "p.churnscope"])
@pytest.mark.parametrize("has_earlier_files", [False, True])
def test_a_locked_file_changes_nothing(run_command, monkeypatch, capsys, locked_name, has_earlier_files):
    def replace_unless_locked(path, target):
        if target.name == locked_name:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace_file(path, target)

    if has_earlier_files:
        assert export_campaign(run_command, *EXPERIMENT_FLAGS) == 0
    original_files, replace_file = read_directory(), Path.replace
    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    assert export_campaign(run_command, "--budget", 60, "--control", 0.4, "--force") == 2
    assert read_directory() == original_files and "another program" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags", ["-o missing/list.csv --save p.churnscope", "-o list.csv --save missing/p.churnscope"]
)
def test_a_missing_directory_changes_nothing(run_command, flags):
    original_files = read_directory()
    assert run_command(f"contacts p.churnscope {flags}", *EXPERIMENT_FLAGS) == 2
    assert read_directory() == original_files


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--budget 20", "drops 25 from its record"),
        ("--budget 50 --control 0", "calls 10 of its controls"),
        ("--control 0.5", "of its contacts"),
    ],
)
def test_saved_campaign_is_replaced_only_with_force(run_command, capsys, flags, message):
    assert export_campaign(run_command, *EXPERIMENT_FLAGS) == 0
    original_files = read_directory()
    assert export_campaign(run_command, *flags.split()) == 2
    assert read_directory() == original_files and message in capsys.readouterr().err
    assert export_campaign(run_command, *flags.split(), "--force") == 0
    assert read_directory()["p.churnscope"] != original_files["p.churnscope"]


def test_a_campaign_can_be_repeated_or_extended(run_command):
    assert export_campaign(run_command, *EXPERIMENT_FLAGS) == export_campaign(run_command) == 0
    contacts, controls = read_ids("list.csv"), read_ids(CONTROL_FILE)
    assert export_campaign(run_command, "--budget", 80) == 0
    assert contacts < read_ids("list.csv") and controls < read_ids(CONTROL_FILE)


def test_project_is_replaced_by_other_data_only_with_force(run_command, source_path, capsys):
    june_directory = source_path.parent / "june"
    Path("other.csv").write_text("from,to\na,b\n")
    assert run_command("export", june_directory, "-o", "p.churnscope") == 0
    assert run_command("export other.csv -o p.churnscope") == 2
    assert "the network" in capsys.readouterr().err
    assert export_campaign(run_command, *EXPERIMENT_FLAGS) == 0
    original_files = read_directory()
    assert run_command("contacts", june_directory, "--save", "p.churnscope", "-o", "new.csv") == 2
    assert "would lose 1 campaign" in capsys.readouterr().err
    with pytest.raises(api.InputError, match="1 campaign"):
        api.save(api.load(source_path), "p.churnscope")
    assert read_directory() == original_files
    assert run_command("export other.csv -o p.churnscope --force") == 0
    assert api.load("p.churnscope").network.size == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_the_control_file_is_no_more_readable_than_its_list(run_command):
    Path("list.csv").touch(0o600)
    assert export_campaign(run_command, *EXPERIMENT_FLAGS) == 0
    assert stat.S_IMODE(Path(CONTROL_FILE).stat().st_mode) == 0o600


def test_both_arms_are_protected_until_the_horizon_has_passed(tmp_path):
    simulation, path = OperatorSimulation("own", 1, 1_200), tmp_path / "p.churnscope"
    first_list, _ = api.contacts(api.load(*simulation.write_files(tmp_path)), budget=40, control=0.2, save=path)
    controls = set(first_list.filter(arm="control")["id"])
    for day_count, is_protected in ((2, True), (28, False)):
        simulation.run_campaign([], acceptance=0, day_count=day_count)
        calls, customers = simulation.write_files(tmp_path)
        update_options = {"add": calls, "members": customers}
        table, _ = api.contacts(path, budget=100, rest_contacted=False, save=path, **update_options)
        assert bool(set(table["id"]) & set(first_list["id"])) != is_protected
    assert controls & set(table["id"]) and len(api.load(path).campaigns) == 3


def test_measuring_a_file_keeps_the_saved_campaigns(tmp_path):
    project = api.load(Path(__file__).parents[1] / "fixtures/format-3/campaign.churnscope")
    table = pl.DataFrame({"id": project.network.ids[:2], "arm": ["contact", "control"]})
    assert set(project.campaigns) < set(api.load(project, list=table).campaigns)


def test_spread_edits_do_not_change_the_contact_list(source_path, tmp_path):
    project = api.load(source_path)
    expected, _ = api.contacts(project)
    node = int(np.flatnonzero(~project.labels.has_churned)[0])
    for edited_project in (
        edits.set_seed_nodes(project, [node]),
        edits.set_baseline(project, node, 0.9),
        edits.apply_settings(project, beta=0.8),
    ):
        assert api.contacts(edited_project)[0].equals(expected)
    path = tmp_path / "p.churnscope"
    what_if_list, _ = api.contacts(project, start=project.network.ids[node], save=path)
    assert "what_if_risk" in what_if_list.columns
    assert "forecast_risk" in api.contacts(path)[0].columns
    assert api.contacts(project, beta=0.8)[0]["knock_on"].sum() > expected["knock_on"].sum()


def test_exclusions_accumulate_and_apply_to_later_customers(tmp_path):
    edges = pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"]})
    customers = pl.DataFrame({"id": ["a", "b", "c", "d"], "vip": [0, 0, 1, 0], "churn": 0})
    project = api.load(edges, customers[:3], exclude_file=pl.DataFrame({"id": ["a", "d"]}))
    project = api.load(project, exclude_file=pl.DataFrame({"id": ["b"]}), exclude="vip")
    api.save(api.load(project, exclude="ties>5"), path := tmp_path / "p.churnscope")
    assert not len(api.retain(path, members=customers))
    cleared = api.retain(path, members=customers, exclude_file="none", exclude="none")
    assert set(cleared["id"]) == set("abcd")


@pytest.mark.parametrize("name", ["list.xlsx", "list.parquet", "list.CSV"])
def test_control_file_is_checked_for_a_list_in_another_format(run_command, capsys, name):
    assert run_command("contacts p.churnscope -o list.csv", *EXPERIMENT_FLAGS) == 0
    original_files = read_directory()
    assert run_command("contacts p.churnscope --budget 50 -o", name) == 2
    assert run_command("contacts p.churnscope --budget 10 --control 0.2 -o", name) == 2
    assert read_directory() == original_files and "calls 10 of the controls" in capsys.readouterr().err
    assert run_command("contacts p.churnscope -o", name, *EXPERIMENT_FLAGS) == 0


@pytest.mark.parametrize("command", ["groups", "info", "contacts --force", "contacts --force --control 0.2"])
def test_control_file_name_is_refused_as_output(run_command, capsys, command):
    original_files = read_directory()
    assert run_command(command, "p.churnscope", "-o", CONTROL_FILE) == 2
    assert read_directory() == original_files and "reserved" in capsys.readouterr().err


def test_list_without_controls_reports_a_stale_control_file(run_command, capsys):
    assert run_command("contacts p.churnscope -o list.csv", *EXPERIMENT_FLAGS) == 0
    assert run_command("contacts p.churnscope -o list.csv", *EXPERIMENT_FLAGS) == 0
    assert "earlier export" not in capsys.readouterr().err
    assert run_command("contacts p.churnscope -o list.csv --budget 50 --force") == 0
    assert f"{CONTROL_FILE} is from an earlier export" in capsys.readouterr().err
