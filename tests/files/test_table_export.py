"""Table export: formula escaping, workbook cell types and round trips."""

import csv

import networkx as nx
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_app import api
from desktop_app.files.writers.graphs import build_edge_table

FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "\t=1"]
SAFE_VALUES = ["+447700900123", "+55 (11) 98765-4321", "-5", "007", "<b>x</b>", "http://example.org"]


def test_csv_escapes_formulas_but_not_phone_numbers(tmp_path):
    api.write_table(pl.DataFrame({"=id": FORMULAS + SAFE_VALUES}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=id", *(f"'{formula}" for formula in FORMULAS), *SAFE_VALUES]


def test_workbooks_get_text_cells_and_their_settings(tmp_path):
    table = pl.DataFrame({"id": FORMULAS + SAFE_VALUES}).with_columns(risk=0.25)
    api.write_table(table, tmp_path / "out.xlsx", {"β": "=0.3"})
    workbook = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert [*workbook["Table"].values] == [("id", "risk"), *table.rows()]
    assert {(cell.data_type, cell.hyperlink) for cell in workbook["Table"]["A"]} == {("s", None)}
    assert [*workbook["Settings"].values][1] == ("β", "=0.3")


IDS = st.text('aZ07+-=@<>&",; é中', min_size=1, max_size=5).filter(lambda text: text == text.strip())


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "graphml", "gexf"])
@given(ids=st.lists(IDS, min_size=3, max_size=6, unique=True), percent=st.integers(1, 100))
def test_exported_edges_round_trip(tmp_path_factory, suffix, ids, percent):
    graph, path = nx.cycle_graph(ids), tmp_path_factory.mktemp("out") / f"ties.{suffix}"
    nx.set_edge_attributes(graph, percent / 100, "weight")
    if suffix in ("graphml", "gexf"):
        api.export_network(graph, path)
    else:
        api.write_table(build_edge_table(api.load(graph).network), path)
    assert nx.utils.edges_equal(api.to_networkx(path).edges(data=True), graph.edges(data=True))
