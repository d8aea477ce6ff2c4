"""Wildcards in input paths, which Windows shells and API callers do not expand."""

import json
from pathlib import Path

import pytest

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.files.wildcards import expand_wildcards


@pytest.fixture(autouse=True)
def export_directory(tmp_path, monkeypatch):
    directory = tmp_path / "export [1]"
    directory.mkdir()
    monkeypatch.chdir(directory)
    edge_by_name = {"calls-2": "b,c", "calls-1": "a,b", "other": "x,y", ".calls-3": "h,i", "~$calls-1": "l,m"}
    for name, edge in edge_by_name.items():
        (directory / f"{name}.csv").write_text(f"from,to\n{edge}\n")
    return directory


@pytest.mark.parametrize("pattern", ["calls-*.csv", "calls-?.csv", "*calls*"])
def test_matches_are_sorted_without_hidden_or_lock_files(pattern):
    assert expand_wildcards(Path(pattern)) == [Path("calls-1.csv"), Path("calls-2.csv")]


def test_brackets_are_literal_and_directories_match(export_directory):
    assert expand_wildcards(export_directory / "oth*") == [export_directory / "other.csv"]
    assert expand_wildcards(export_directory.parent / "*" / "other.csv") == [export_directory / "other.csv"]
    assert expand_wildcards(Path("calls-[12].csv")) == [Path("calls-[12].csv")]


def test_command_and_api_expand_network_and_member_paths(capsys):
    Path("customers-may.csv").write_text("id,plan\na,gold\nb,basic\nc,gold\n")
    assert main(["info", "calls-*.csv", "--members", "customers-*.csv"]) == 0
    info = json.loads(capsys.readouterr().out)
    assert (info["members"], info["ties"], info["member_columns"]) == (3, 2, ["plan"])
    assert sorted(api.load("calls-*.csv").network.ids) == ["a", "b", "c"]


def test_every_matching_exclusion_file_applies():
    for node_id in "ab":
        Path(f"dnc-{node_id}.csv").write_text(f"id\n{node_id}\n")
    listed_ids = [set(api.retain("calls-*.csv", **options)["id"]) for options in ({}, {"exclude_file": "dnc-*.csv"})]
    assert listed_ids == [{"a", "b", "c"}, {"c"}]


@pytest.mark.parametrize(
    "command_line",
    ["sms-*.csv", "info sms-*.csv", "retain other.csv --exclude-file sms-*.csv", "measure other.csv --list sms-*.csv"],
)
def test_pattern_without_a_match_is_an_error(command_line, capsys):
    assert main(command_line.split()) == 2
    assert capsys.readouterr().err == "churnscope: No file matches sms-*.csv.\n"


def test_output_may_not_be_a_matched_input(capsys):
    assert main(["spread", "calls-*.csv", "-o", "calls-2.csv"]) == 2
    assert "is one of the input files" in capsys.readouterr().err
