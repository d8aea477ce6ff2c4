"""A few invalid cells in a numeric node column are reported, and do not change its type."""

import warnings

import numpy as np
import polars as pl
import pytest

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.graph import get_column_selection
from desktop_app.analysis.retention_plan import read_node_values
from desktop_app.project.contact_policy import find_policy_masks

IDS = [f"c{index}" for index in range(100)]
EDGES = pl.DataFrame({"from": IDS[:-1], "to": IDS[1:]})
AMOUNTS = [f"{10 + index * 7 % 50}.25" for index in range(100)]


def load_project(name, replacements, cells=AMOUNTS, **options):
    cells = [replacements.get(index, cell) for index, cell in enumerate(cells)]
    return api.load(EDGES, pl.DataFrame({"id": IDS, name: cells}), **options)


def get_list_warnings(project, **options):
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", api.ChurnscopeWarning)
        _, settings = api.contacts(project, **options)
    return settings["value"], " ".join(str(warning.message) for warning in caught_warnings)


@pytest.mark.parametrize("cell", ["-3.20", "#DIV/0!", "#N/A", "#WERT!", "see note,", "inf"])
def test_one_invalid_value_is_named_by_the_list_of_a_saved_project(cell, tmp_path):
    api.save(load_project("ARPU", {16: cell}), tmp_path / "p.churnscope")
    project = api.load(tmp_path / "p.churnscope")
    column, message = get_list_warnings(project)
    assert column == "ARPU" and f"row 17: “{cell}”" in message
    values = read_node_values(project.network, "ARPU")
    assert values[16] == (0 if cell == "-3.20" else np.median(np.delete(values, 16)))
    assert get_column_selection(Analysis(project)).selected == ("ARPU",)


def test_valid_values_give_no_warning_and_a_corrected_table_clears_it():
    assert get_list_warnings(load_project("ARPU", {16: None})) == ("ARPU", "")
    corrected = pl.DataFrame({"id": IDS, "ARPU": AMOUNTS})
    project = api.load(load_project("ARPU", {16: "#REF!"}), corrected)
    assert get_list_warnings(project) == ("ARPU", "")


@pytest.mark.parametrize(("cell", "invalid_count"), [("tbd", 30), ("tbd", 70), ("-1", 70)])
def test_many_invalid_values_are_reported_or_refused(cell, invalid_count):
    project = load_project("ARPU", dict.fromkeys(range(invalid_count), cell))
    column, message = get_list_warnings(project)
    assert column != "ARPU" and "“ARPU” is not used" in message and f"{invalid_count} cells" in message
    with pytest.raises(api.InputError, match=f"{invalid_count} cells.*“{cell}”"):
        api.contacts(project, value="ARPU")


def test_a_negative_value_is_named_in_a_column_of_any_name():
    column, message = get_list_warnings(load_project("worth", {3: "-3.5"}), value="worth")
    assert column == "worth" and "“-3.5”" in message


@pytest.mark.parametrize("cell", ["#DIV/0!", "approx.", "12 kg"])
@pytest.mark.parametrize("decimal_mark", ".,")
def test_any_numeric_column_stays_numeric(cell, decimal_mark):
    cells = [amount.replace(".", decimal_mark) for amount in AMOUNTS]
    with pytest.warns(api.ChurnscopeWarning, match=f"“usage”.*row 1: “{cell}”"):
        project = load_project("usage", {0: cell}, cells)
    assert project.network.columns["usage"][:2].to_list() == [None, 17.25]


def test_one_signed_number_does_not_make_a_column_text():
    assert load_project("usage", {0: "+5"}).network.columns["usage"][0] == 5


@pytest.mark.parametrize(
    ("name", "cells", "cell"),
    [
        ("customer_id", range(100), "A17"),
        ("reference", range(10_000, 10_100), "00123"),
        ("vip", [0, 1] * 50, "x"),
        ("opt_out", [0, 1, 2, 3] * 25, "#REF!"),
    ],
)
def test_ids_and_flags_lose_no_cell(name, cells, cell):
    project = load_project(name, {4: cell}, list(map(str, cells)))
    assert project.network.columns[name][4] == cell


def test_an_invalid_cell_bars_once_its_column_is_named_as_the_opt_out():
    project = load_project("flag", {4: "Y"}, ["0", "2"] * 50)
    assert find_policy_masks(api.load(project, opt_out="flag"))["flag"][3:7].tolist() == [1, 1, 1, 0]
