"""Workbooks whose sheets hold the edges, the node table and further node columns."""

from itertools import pairwise

import openpyxl
import pytest

from desktop_app.loading.open_project import open_project
from desktop_app.model.core.errors import InputError

IDS = [f"c{index}" for index in range(12)]
EDGES = [("source", "target"), *pairwise(IDS)]
AGES = [("customer_id", "age"), *((node_id, 20 + index) for index, node_id in enumerate(IDS))]
STATUSES = [("customer_id", "churn"), *((node_id, int(node_id in IDS[:3])) for node_id in reversed(IDS))]
PAYMENTS = [("customer_id", "paid"), *((node_id, 5) for node_id in IDS * 2)]


@pytest.fixture
def write_workbook(tmp_path):
    def write_workbook(name, **rows_by_sheet):
        workbook = openpyxl.Workbook(write_only=True)
        for sheet_name, rows in rows_by_sheet.items():
            sheet = workbook.create_sheet(sheet_name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / name)
        return tmp_path / name

    return write_workbook


def get_churner_ids(project):
    return project.network.ids.filter(project.labels.has_churned).sort().to_list()


def test_sheets_with_one_row_per_id_are_joined_and_the_others_reported(write_workbook):
    node_path = write_workbook("people.xlsx", ages=AGES, payments=PAYMENTS, statuses=STATUSES, notes=[("Draft",)])
    opened = open_project(write_workbook("ties.xlsx", ties=EDGES), node_path)
    assert get_churner_ids(opened.project) == IDS[:3] and opened.project.network.columns.columns == ["age"]
    assert any(warning.endswith("“payments”, “notes”.") for warning in opened.warnings)


def test_node_sheet_beside_the_edges_is_the_node_table(write_workbook):
    opened = open_project(write_workbook("all.xlsx", ties=EDGES, statuses=STATUSES))
    assert get_churner_ids(opened.project) == IDS[:3] and not opened.warnings


def test_sheet_of_other_ids_is_not_the_node_table(write_workbook):
    products = [("id", "price"), *((f"p{index}", index) for index in range(12))]
    assert open_project(write_workbook("all.xlsx", ties=EDGES, products=products)).project.network.size == len(IDS)


def test_sheet_named_like_an_exclusion_list_is_refused(write_workbook):
    node_path = write_workbook("people.xlsx", ages=AGES, do_not_call=[("customer_id",), ("c1",)])
    with pytest.raises(InputError, match=r"“do_not_call”.*exclude_file"):
        open_project(write_workbook("ties.xlsx", ties=EDGES), node_path)


def test_sheet_named_all_is_read_alone(write_workbook):
    path = write_workbook("ties.xlsx", all=EDGES, some=EDGES[:4])
    assert open_project(path, sheet="all").report.rows_read == len(EDGES) - 1


def test_lookup_sheet_is_reported_and_not_joined(write_workbook):
    customers = [(*STATUSES[0], "plan"), *((*row, "SM"[index % 2]) for index, row in enumerate(STATUSES[1:]))]
    node_path = write_workbook("people.xlsx", customers=customers, plans=[("plan", "price"), ("S", 10), ("M", 20)])
    opened = open_project(write_workbook("ties.xlsx", ties=EDGES), node_path)
    assert get_churner_ids(opened.project) == IDS[:3] and opened.project.network.columns.columns == ["plan"]
    assert any(warning.endswith("“plans”.") for warning in opened.warnings)
