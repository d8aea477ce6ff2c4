"""The schema editor in the import and Data dialogs, and Infer's choice of the predicted column."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox

from desktop_app import api
from desktop_app.files.schema import Role
from desktop_app.project.column_roles import get_schema
from tests.support.schema_editor import get_role_titles, select_combo_item, select_role, select_type

NODE_COUNT = 12


def write_network(directory, **node_columns):
    """Write a ring with a second candidate target column, `via`, and a node table; return both paths."""
    ids = [f"n{index}" for index in range(NODE_COUNT)]
    edge_path, node_path = directory / "ties.csv", directory / "people.csv"
    pl.DataFrame({"from": ids, "to": ids[1:] + ids[:1], "via": ids[2:] + ids[:2]}).write_csv(edge_path)
    pl.DataFrame({"id": ids} | node_columns).write_csv(node_path)
    return edge_path, node_path


def import_files(user, *paths):
    user.open_files(*paths)
    user.click_button("Open")


def get_edge_ids(project):
    return {frozenset(edge) for edge in api.to_networkx(project).edges}


@pytest.fixture
def paths(tmp_path):
    nicknames = [f"Person {index}" for index in range(NODE_COUNT)]
    return write_network(tmp_path, team=["red", "green", "blue"] * 4, floor=["low", "high"] * 6, moniker=nicknames)


def test_import_dialog_lists_each_column_with_its_type_role_evidence_and_values(user, paths):
    user.open_files(*paths)
    assert get_role_titles(user.dialog.edge_section) == {"from": "From", "to": "To", "via": "Ignored"}
    assert user.dialog.edge_section.table.rows[0].evidence
    team_row = next(row for row in user.dialog.node_section.table.rows if row.name == "team")
    assert (team_row.role_title, team_row.type_title, team_row.values) == ("Feature", "category", "red · green · blue")
    select_role(user, user.dialog.node_section, "team", "Label")
    select_role(user, user.dialog.node_section, "floor", "Label")
    assert get_role_titles(user.dialog.node_section)["team"] == "Feature"
    user.click_button("Open")
    assert set(user.project.labels.classes) == {"low", "high"}


def test_several_role_changes_are_one_undo_step_and_need_no_files(user, paths):
    import_files(user, *paths)
    original_project = user.project
    for path in paths:
        path.unlink()
    user.click_button("Data")
    select_role(user, user.dialog.node_section, "team", "Label")
    select_role(user, user.dialog.node_section, "moniker", "Name")
    assert user.project is original_project
    user.click_button("Apply")
    assert set(user.project.labels.classes) == {"red", "green", "blue"} and "Person 3" in user.project.network.names
    user.press_keys("Ctrl+Z")
    assert user.project is original_project


def test_column_type_is_set_in_both_dialogs_and_undone(user, tmp_path):
    user.open_files(*write_network(tmp_path, plan=[1, 2, 3] * 4, zone=["01", "02"] * 6, team=["red", "blue"] * 6))
    select_type(user, user.dialog.node_section, "zone", "number")
    user.click_button("Open")
    assert user.project.network.columns["zone"].to_list() == [1, 2] * 6
    user.click_button("Data")
    select_type(user, user.dialog.node_section, "team", "number")
    assert "“team”" in user.dialog.error_label.text() and not user.find_button("Apply").isEnabled()
    select_type(user, user.dialog.node_section, "team", "category")
    table = user.dialog.node_section.table
    assert not table.rows[0].type_choices
    table.selectRow([row.name for row in table.rows].index("plan"))
    QTest.keyClick(table, Qt.Key.Key_Space, Qt.KeyboardModifier.ShiftModifier)
    user.select_popup_item("category")
    user.click_button("Apply")
    assert user.project.network.columns["plan"].to_list() == ["1", "2", "3"] * 4
    user.press_keys("Ctrl+Z")
    assert user.project.network.columns["plan"].to_list() == [1, 2, 3] * 4


@pytest.mark.parametrize("button_text", ["Cancel", "Apply"])
def test_cancelled_or_reverted_changes_leave_no_undo_step(user, paths, button_text):
    import_files(user, *paths)
    user.click_button("Data")
    select_role(user, user.dialog.node_section, "team", "Label")
    if button_text == "Apply":
        select_role(user, user.dialog.node_section, "team", "Feature")
    user.click_button(button_text)
    assert user.dialog is None and not user.workspace.can_undo()


@pytest.mark.parametrize(
    ("suffix", "write_graph"), [("graphml", nx.write_graphml), ("gexf", nx.write_gexf), ("net", nx.write_pajek)]
)
def test_graph_file_attribute_becomes_the_label_after_opening(user, tmp_path, suffix, write_graph):
    graph = nx.Graph(nx.karate_club_graph().edges)
    nx.set_node_attributes(graph, {node: "north" if node < 17 else "south" for node in graph}, "side")
    write_graph(graph, path := tmp_path / f"club.{suffix}")
    import_files(user, path)
    assert not user.project.labels.is_known.any()
    user.click_button("Data")
    select_role(user, user.dialog.node_section, "side", "Label")
    user.click_button("Apply")
    assert user.project.labels.classes == ("north", "south") and user.project.labels.is_known.all()


def test_edge_role_change_rereads_the_files(user, paths):
    import_files(user, *paths)
    user.click_button("Data")
    assert "no longer" not in user.visible_text
    select_role(user, user.dialog.edge_section, "via", "To")
    assert get_role_titles(user.dialog.edge_section)["to"] == "Ignored"
    user.click_button("Apply")
    assert {"n0", "n2"} in get_edge_ids(user.project) and {"n0", "n1"} not in get_edge_ids(user.project)
    user.press_keys("Ctrl+Z")
    assert {"n0", "n1"} in get_edge_ids(user.project)


def test_edge_role_change_names_a_missing_file(user, paths):
    import_files(user, *paths)
    paths[0].unlink()
    user.click_button("Data")
    assert "ties.csv is no longer in" in user.visible_text
    select_role(user, user.dialog.edge_section, "via", "To")
    assert "ties.csv" in user.dialog.error_label.text() and not user.find_button("Apply").isEnabled()
    select_role(user, user.dialog.edge_section, "to", "To")
    assert not user.dialog.error_label.isVisible() and user.find_button("Apply").isEnabled()


def test_data_dialog_closes_when_another_project_finishes_opening(user):
    user.click_button("Data")
    assert user.dialog is not None
    user.window.context.documents.open_sample("bank")
    user.wait_until_idle()
    assert user.dialog is None


def test_unsuitable_role_is_explained_and_cannot_be_applied(user, paths):
    import_files(user, *paths)
    user.click_button("Data")
    select_role(user, user.dialog.node_section, "team", "Customer value")
    assert "“team”" in user.dialog.error_label.text()
    user.press_keys("Return")
    assert user.dialog is not None and not user.workspace.can_undo()


@pytest.mark.parametrize("role_titles", [("X", "Y"), ("Longitude", "Latitude")])
def test_position_roles_move_the_nodes(user, tmp_path, role_titles):
    across, along = np.random.default_rng(0).uniform(10, 20, (2, NODE_COUNT))
    import_files(user, *write_network(tmp_path, across=across, along=along))

    def compute_correlation():
        return np.corrcoef(user.project.layout.xy[:, 0], user.project.network.columns["across"])[0, 1]

    assert compute_correlation() < 0.9
    user.click_button("Data")
    for name, role_title in zip(("across", "along"), role_titles, strict=True):
        select_role(user, user.dialog.node_section, name, role_title)
    user.click_button("Apply")
    assert compute_correlation() > 0.99


def test_wide_table_is_filtered_and_edited_by_keyboard(user, tmp_path):
    columns = {f"word_{index}": ["a", "b", "c"] * 4 for index in range(40)} | {"churn": ["yes", "no"] * 6}
    user.open_files(*write_network(tmp_path, **columns))
    dialog, section = user.dialog, user.dialog.node_section
    assert list(get_role_titles(section))[:2] == ["id", "churn"] and len(section.table.rows) == 42
    assert dialog.width() <= 1280 and dialog.height() <= 680 and not dialog.edge_section.filter_box.isVisible()
    user.fill_field(section.filter_box, "_39")
    assert [(row.name, row.values) for row in section.table.rows] == [("word_39", "a · b · c")]
    user.press_keys("Space")
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(QApplication.activePopupWidget(), key)
    user.wait_until_idle()
    assert get_role_titles(section) == {"word_39": "Ignored"}
    user.click_button("Open")
    assert user.project.import_options.ignored_columns == ("word_39",)


def test_data_dialog_lists_1500_columns(open_window):
    project = api.sample("friends")
    columns = pl.DataFrame({f"word_{index}": np.arange(12.0) + index for index in range(1_500)})
    user = open_window(replace(project, network=replace(project.network, columns=columns)))
    user.click_button("Data")
    select_role(user, user.dialog.node_section, "word_1499", "Customer value")
    assert user.dialog.height() <= 680 and len(user.dialog.node_section.table.rows) > 1_500
    user.click_button("Apply")
    assert user.project.act.value == "word_1499"


def test_monthly_customer_tables_are_imported_as_snapshots(user, tmp_path):
    edge_path, node_path = write_network(tmp_path, plan=["S", "M", "L"] * 4)
    snapshot_paths = [tmp_path / f"customers-0{month}.csv" for month in (1, 2)]
    for month, path in enumerate(snapshot_paths, 1):
        pl.read_csv(node_path).with_columns(snapshot_date=pl.lit(f"2026-0{month}-28")).write_csv(path)
    user.open_files(edge_path, *snapshot_paths)
    assert "customers-01.csv and 1 more" in user.visible_text
    assert get_role_titles(user.dialog.node_section)["snapshot_date"] == "Snapshot date"
    user.click_button("Open")
    assert user.project.snapshots is not None and user.project.network.size == NODE_COUNT


def test_column_names_are_not_interpreted_as_markup(user, tmp_path):
    name = "<b>R&D</b>"
    user.open_files(*write_network(tmp_path, **{name: ["x", "y", "z"] * 4}))
    select_role(user, user.dialog.node_section, name, "Label")
    user.click_button("Open")
    assert get_schema(user.project).find_column(Role.LABEL) == name


def test_invalid_option_is_reported_and_can_be_corrected(user, paths):
    user.open_files(*paths)
    user.click_button("More")
    user.fill_field("encoding", "klingon", press_enter=False)
    user.press_keys("Tab")
    assert "“klingon”" in user.dialog.error_label.text() and not user.find_button("Open").isEnabled()
    user.fill_field("encoding", "utf-8")
    assert user.dialog is None and user.project.network.size == NODE_COUNT


def test_question_with_many_answers_is_a_list(user, tmp_path):
    networks = (f"*Network The season of {year}\n*Vertices {year - 1998}\n*Edges\n1 2\n" for year in range(2000, 2012))
    (path := tmp_path / "seasons.paj").write_text("".join(networks))
    user.open_files(path)
    assert not user.find_button("Open").isEnabled() and not user.dialog.error_label.isVisible()
    answer_list = user.dialog.question_card.findChild(QComboBox)
    select_combo_item(user, answer_list, answer_list.itemText(3))
    user.click_button("Open")
    assert user.project.network.size == 5


def test_infer_predicts_a_chosen_column(user, paths):
    import_files(user, *paths)
    user.select_tab("infer")
    assert "Choose a column to predict" in user.visible_text
    select_combo_item(user, user.find_control("predicted_column").editor, "team")
    user.fill_field("hidden", 50)
    select_combo_item(user, user.find_control("predicted_column").editor, "floor")
    assert set(user.project.labels.classes) == {"low", "high"} and len(user.project.hidden_nodes) == 6
    assert "team" in user.project.network.columns and "floor" not in user.project.network.columns
    user.select_menu_item("Undo")
    assert user.find_control("predicted_column").editor.currentText() == "team"


def test_infer_has_no_column_choice_without_columns(user, paths):
    import_files(user, paths[0])
    user.select_tab("infer")
    assert "Predict column" not in user.visible_text and "Inferring needs" in user.visible_text
