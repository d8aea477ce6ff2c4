"""An exclusion list among the input files is never inferred as the node table or as edges."""

import pytest

from desktop_app import api
from desktop_app.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")
IDS = [f"4477009015{index:02}" for index in range(10)]
EXCLUSION_CSV = f"MSISDN,DateAdded\n{IDS[1]},2026-01-20\n{IDS[2]},2026-01-21\n"


@pytest.fixture
def calls_path(write_file):
    rows = (f"{IDS[index - 1]},{IDS[index]},2026-01-{index + 13} 10:00:00\n" for index in range(10))
    return write_file("caller,callee,time\n" + "".join(rows), "calls.csv")


@pytest.mark.parametrize(
    "stem",
    ["do_not_call", "DoNotCall2026", "opt-outs", "DNC list", "exclusions", "june.blacklist", "dnclist", "no_call"],
)
def test_exclusion_file_is_refused_by_name(calls_path, write_file, capsys, stem):
    path = write_file(EXCLUSION_CSV, f"{stem}.csv")
    for sources in ([path.parent], [calls_path, path]):
        assert main(["contacts", *map(str, sources)]) == 2
        message = capsys.readouterr().err
        assert path.name in message and "--exclude-file" in message


def test_exclusion_file_is_refused_as_edges_and_as_an_update(calls_path, write_file):
    path = write_file(EXCLUSION_CSV, "do_not_call.csv")
    with pytest.raises(api.InputError, match="do-not-contact"):
        api.load(path.parent, write_file("id\n" + "\n".join(IDS), "customers.csv"))
    for source in (path, path.parent):
        with pytest.raises(api.InputError, match="do-not-contact"):
            api.load(api.load(calls_path), add=source)


@pytest.mark.parametrize("name", ["do_not_call.csv", "numbers.csv"])
def test_exclude_file_is_skipped_in_a_directory(calls_path, write_file, name):
    path = write_file(EXCLUSION_CSV, name)
    for project in (
        api.load(path.parent, exclude_file=path),
        api.load([calls_path, path], exclude_file=path),
        api.load(api.load(calls_path), add=path.parent, exclude_file=path),
    ):
        assert sorted(project.excluded_ids) == IDS[1:3]
        assert project.network.size == 10 and not len(project.non_customers)


@pytest.mark.parametrize("stem", ["customers", "phoenix", "exclusive_members", "contacts"])
def test_node_table_with_an_ordinary_name_is_detected(calls_path, write_file, stem):
    write_file("id,plan\n" + "".join(f"{node_id},Gold\n" for node_id in IDS), f"{stem}.csv")
    assert api.load(calls_path.parent).network.columns.columns == ["plan"]
