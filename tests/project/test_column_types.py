"""The type of a node column can be set, is saved, and applies to a later node table."""

import polars as pl
import pytest

from desktop_app import api
from desktop_app.files.schema import ColumnType, Role
from desktop_app.model.identifiers import is_identifying_node_column
from desktop_app.model.inference.tabular.column_selection import select_columns
from desktop_app.project.column_roles import assign_node_roles, assign_node_types, get_schema
from desktop_app.project.contact_policy import find_policy_masks

pytestmark = pytest.mark.filterwarnings("ignore::desktop_app.api.ChurnscopeWarning")
EDGES = pl.DataFrame({"from": list("abc"), "to": list("bcd")})


def build_nodes(cells):
    return pl.DataFrame({"id": list("abcd"), "field": cells})


def load_with_type(cells, column_type):
    return assign_node_types(api.load(EDGES, build_nodes(cells)), {"field": column_type})


@pytest.mark.parametrize(
    ("cells", "column_type", "expected"),
    [
        (["1", "2", None, "2"], ColumnType.CATEGORY, ["1", "2", None, "2"]),
        (["1.0", "2.5", "1.0", "#REF!"], ColumnType.CATEGORY, ["1", "2.5", "1", "#REF!"]),
        (["007", "010", "none yet", "012"], ColumnType.NUMBER, [7, 10, None, 12]),
        (["20260131", "20251201", None, "20260131"], ColumnType.DATE, ["2026-01-31", "2025-12-01", None, "2026-01-31"]),
        (["31.01.1965", None, None, "02.03.2001"], ColumnType.DATE, ["1965-01-31", None, None, "2001-03-02"]),
        (["5", "6", "5", "6"], ColumnType.IDENTIFIER, ["5", "6", "5", "6"]),
    ],
)
def test_type_is_saved_and_applies_to_the_next_table(tmp_path, cells, column_type, expected):
    project = load_with_type(cells, column_type)
    assert project.network.columns["field"].to_list() == expected
    api.save(project, tmp_path / "a.churnscope")
    updated = api.load(tmp_path / "a.churnscope", build_nodes(cells[::-1]))
    assert updated.network.columns["field"].to_list() == expected[::-1]
    assert get_schema(updated).node_columns[1].type is column_type


@pytest.mark.parametrize(
    ("cells", "column_type"),
    [(list("pqpq"), ColumnType.NUMBER), (list("pqpq"), ColumnType.DATE), ([1, 2, 3, 2], ColumnType.DATE)],
)
def test_cells_that_do_not_fit_a_type_are_refused(cells, column_type):
    with pytest.raises(api.InputError, match="“field”"):
        load_with_type(cells, column_type)


def test_text_cells_return_when_a_number_becomes_a_category_again():
    project = load_with_type(["1", "2", "X", "2"], ColumnType.NUMBER)
    restored = assign_node_types(project, {"field": ColumnType.CATEGORY})
    assert restored.network.columns.to_dict(as_series=False) == {"field": ["1", "2", "X", "2"]}


@pytest.mark.parametrize(("column_type", "is_excluded"), [(ColumnType.CATEGORY, False), (ColumnType.IDENTIFIER, True)])
def test_identifier_is_neither_a_feature_nor_printed(column_type, is_excluded):
    project = load_with_type([5, 6, 5, 6], column_type)
    selection = select_columns(project.network, project.labels, None, project.import_options.column_usage)
    assert selection.selected == (() if is_excluded else ("field",))
    assert is_identifying_node_column(project.network, "field") is is_excluded


def test_role_overrides_a_declared_type():
    project = assign_node_roles(load_with_type([5, 6, 5, 6], ColumnType.CATEGORY), {"field": Role.VALUE})
    assert project.network.columns["field"].to_list() == [5, 6, 5, 6]
    with pytest.raises(api.InputError, match="type cannot be set"):
        assign_node_types(project, {"field": ColumnType.CATEGORY})


def test_declared_number_does_not_erase_a_later_opt_out():
    project = load_with_type(["01", "02", "03", "04"], ColumnType.NUMBER)
    updated = api.load(project, build_nodes(["01", "do not contact", "03", "04"]))
    assert find_policy_masks(updated)["field"].tolist() == [False, True, False, False]
