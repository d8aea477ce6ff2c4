"""Tables that a command exported into an input directory are not inputs."""

import polars as pl
import pytest

from desktop_app import api
from desktop_app.cli.main import main
from desktop_app.files.readers.input_files import expand_paths
from desktop_app.model.core.errors import InputError

SUFFIXES = [".csv", ".xlsx", ".parquet"]
COMMANDS = [
    "spread --start n1",
    "spread --rule simulated --runs 10 --columns plan",
    "infer --method wvrn+relaxation",
    "features",
    "evaluate --method wvrn+relaxation --repeats 1",
    "forecast",
    "influence",
    "retain",
    "contacts --budget 6 --control 0.3 --columns plan",
    "contacts --exclude plan=Gold",
    "segments",
    "groups",
    "layout",
]


@pytest.fixture
def input_directory(tmp_path):
    ids = [f"n{index}" for index in range(60)]
    edges = {"source": ids * 2, "target": ids[1:] + ids[:1] + ids[2:] + ids[:2]}
    pl.DataFrame(edges).write_csv(tmp_path / "ties.csv")
    nodes = {"id": ids, "churn": ["yes"] * 20 + ["no"] * 40, "plan": "Gold"}
    pl.DataFrame(nodes).write_csv(tmp_path / "customers.csv")
    return tmp_path


def list_input_names(directory):
    return {path.name for path in expand_paths([directory])}


@pytest.mark.parametrize("command", COMMANDS)
def test_command_can_be_repeated_into_its_input_directory(input_directory, command):
    name, *flags = command.split()
    for suffix in [*SUFFIXES, ".csv"]:
        assert main([name, str(input_directory), *flags, "-o", str(input_directory / f"out{suffix}")]) == 0
        assert list_input_names(input_directory) == {"ties.csv", "customers.csv"}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "header",
    [
        "rank,id,saved",
        "rank,id,risk,earlier_risk,change,reasons",
        "beta,beta_low,beta_high,baseline,churn_rate,finding",
        "contacted,contacted_left,control,control_left,effect,effect_low,effect_high",
    ],
)
def test_exported_table_without_rows_is_not_an_input(input_directory, header, suffix):
    table = pl.DataFrame(schema=dict.fromkeys(header.split(","), pl.String))
    api.write_table(table, input_directory / f"out{suffix}")
    assert list_input_names(input_directory) == {"ties.csv", "customers.csv"}


def test_info_output_is_not_an_input(input_directory):
    for _ in range(2):
        assert main(["info", str(input_directory), "-o", str(input_directory / "info.txt")]) == 0


@pytest.mark.parametrize(
    "text",
    [
        "rank,id,plan\n1,n1,Gold\n2,n2,Gold\n",
        "id,x,y\nn1,0.5,1\nn2,2,3\n",
        "id,x,y\nn1,-46.633308123,-23.550520123\nn2,-43.172896123,-22.906847123\n",
        "id,baseline,risk\nn1,0.1,0.2\nn2,0.1,0.3\n",
        "id,group\nn1,1\nn2,2\n",
    ],
)
def test_similar_user_table_is_an_input_and_is_not_overwritten(input_directory, text):
    path = input_directory / "customers.csv"
    path.write_text(text)
    assert "customers.csv" in list_input_names(input_directory)
    assert main(["groups", str(input_directory), "-o", str(path)]) != 0
    assert path.read_text() == text


def test_exported_table_is_an_input_if_named(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("rank,id,saved\n1,n1,0.5\n")
    assert expand_paths([path]) == [path]
    with pytest.raises(InputError, match=r"only lists .* exported"):
        expand_paths([tmp_path])
