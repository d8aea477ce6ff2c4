"""Directions, call legs, summed rows, snapshots and reused numbers give the network of a tidy export."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.files.schema import Role
from desktop_app.loading.open_project import open_project
from desktop_app.model.core.metrics import compute_auc
from desktop_app.project.column_roles import get_schema
from desktop_app.project.contact_policy import find_policy_masks
from tests.support.carrier import Carrier

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")


def summarise_project(project):
    """Return the edges, churners, opt-outs and values, with each customer identified by account and value."""
    schema, network = get_schema(project), project.network
    values = network.columns[schema.find_column(Role.VALUE)].cast(pl.String)
    keys = (network.columns[schema.find_column(Role.ACCOUNT)] + values).fill_null(network.ids).to_numpy()
    edges = network.edges
    (is_barred,) = find_policy_masks(project).values()
    weights = dict(
        zip(map(frozenset, zip(keys[edges.sources], keys[edges.targets], strict=True)), edges.forward, strict=True)
    )
    return weights, set(keys[project.labels.has_churned]), set(keys[is_barred])


@pytest.fixture(scope="module")
def tidy_summary(tmp_path_factory):
    return summarise_project(api.load(Carrier().write_export(tmp_path_factory.mktemp("tidy") / "export")))


@pytest.mark.parametrize(("layout", "is_german"), [("current", True), ("stacked", False), ("monthly", True)])
def test_export_opens_like_the_tidy_one(layout, is_german, tidy_summary, tmp_path):
    project = api.load(Carrier(reused_count=3).write_export(tmp_path / "export", layout, True, is_german))
    assert summarise_project(project) == tidy_summary
    assert np.isfinite(project.activation_times).sum() == 200


def test_a_later_snapshot_is_added_to_the_saved_ones(tidy_summary, tmp_path):
    directory = Carrier(reused_count=3).write_export(tmp_path / "export", "monthly")
    *earlier_paths, latest_path = sorted(directory.glob("customers*"))
    api.save(api.load(directory / "calls.csv", earlier_paths), tmp_path / "a.churnscope")
    project = api.load(tmp_path / "a.churnscope", latest_path)
    assert summarise_project(project) == tidy_summary
    assert project.snapshots["(snapshot time)"].n_unique() == 6


def test_adding_the_same_legs_again_changes_nothing(tidy_summary, tmp_path):
    directory = Carrier().write_export(tmp_path / "export", has_directions=True)
    assert summarise_project(api.load(api.load(directory), add=directory / "calls.csv")) == tidy_summary


def test_a_direction_does_not_swap_a_named_caller():
    calls = pl.DataFrame({"caller": ["a", "c"], "callee": ["b", "a"], "direction": ["out", "in"]})
    project = api.load(calls.with_columns(time=pl.Series(["2026-03-14 09:30", "2026-03-15 09:30"])))
    assert project.network.ids.gather(project.calls.records["caller"]).to_list() == ["a", "c"]


def test_legs_that_share_a_call_id_are_one_call():
    times = ["2026-03-14 09:30", "2026-03-14 09:50", "2026-03-14 10:30"]
    calls = pl.DataFrame({"call_id": ["x", "x", "y"], "caller": "a", "callee": "b", "time": times})
    assert len(api.load(calls).calls.records) == 2


def test_summed_rows_keep_their_counts_in_a_saved_project(tmp_path):
    rows = pl.DataFrame({"caller": "a", "callee": ["b", "c"], "date": "2026-03-14", "call_count": [300_000_000, 2]})
    api.save(api.load(rows), tmp_path / "a.churnscope")
    assert api.load(tmp_path / "a.churnscope").network.edges.forward.tolist() == [300_000_000, 2]


def test_the_manuals_sql_gives_the_same_edges_and_forecast(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    carrier = Carrier(line_count=1_500)
    directory = carrier.write_export(tmp_path / "export")
    manual = (Path(__file__).parents[2] / "docs" / "files.md").read_text("utf-8")
    with duckdb.connect() as connection:
        connection.read_csv(str(directory / "calls.csv")).create_view("calls")
        connection.sql(re.search(r"```sql(.*?)```", manual, re.DOTALL)[1]).write_parquet(str(tmp_path / "a.parquet"))
    single, summed = api.load(directory), api.load(tmp_path / "a.parquet", directory / "customers.csv")
    assert summarise_project(summed) == summarise_project(single)
    assert len(summed.calls.records) < summed.calls.call_count == single.calls.call_count
    outcomes = carrier.build_tables()[1].select(id=pl.col("msisdn").cast(pl.String), churned=pl.col("churn_day") < 211)
    aucs = []
    for project in (single, summed):
        rows = api.forecast(project, top=1_500).join(outcomes, "id")
        risks = rows.select(pl.selectors.contains("risk")).to_series().to_numpy()
        aucs.append(compute_auc(np.column_stack([1 - risks, risks]), rows["churned"].cast(int).to_numpy()).value)
    assert aucs[0] > 0.6 and aucs[1] == pytest.approx(aucs[0], abs=0.01)


def test_added_snapshot_is_dated_by_its_file_name_like_the_earlier_ones(tmp_path):
    directory = Carrier().write_export(tmp_path / "export", "monthly")
    paths = [directory / f"subscribers-2026-0{month}.csv" for month in range(1, 7)]
    for month, path in enumerate(paths, 1):
        pl.read_csv(directory / f"customers-{month}.csv", infer_schema=False).drop("snapshot_date").write_csv(path)
    expected = api.load(directory / "calls.csv", paths)
    opened = open_project(api.load(directory / "calls.csv", paths[:-1]), paths[-1])
    assert summarise_project(opened.project) == summarise_project(expected)
    assert len(opened.project.snapshots) == len(expected.snapshots)
    assert not any("lacks" in warning for warning in opened.warnings)
