"""Importing, drawing, saving and recovering projects in the GUI."""

import shutil
from types import SimpleNamespace

import polars as pl
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QLineEdit

from desktop_app import api
from desktop_app.gui.app import report_unhandled_error
from desktop_app.gui.canvas.overlay_text import choose_hint
from desktop_app.gui.documents import recovery
from desktop_app.gui.widgets import message_format
from desktop_app.scene.style.theme import LIGHT
from tests.support.operator_simulation import CALL_CENTRE, OperatorSimulation
from tests.support.schema_editor import select_role
from tests.support.simulated_user import LEFT_BUTTON, NO_MODIFIER


def write_file(path, text):
    path.write_text(text)
    return path


def test_edge_and_node_files_import_with_one_click(user, tmp_path):
    edge_path = write_file(tmp_path / "a.csv", "from,to\n007,+7\n+7,007\n+7,NA\n")
    node_path = write_file(tmp_path / "b.csv", "id,name,churn\n007,Ana,yes\n+7,Bo,no\nx,Cy,\n")
    user.open_files(node_path, edge_path)
    assert "3 rows read, 2 ties made, 1 repeat merged" in user.visible_text
    assert "not in the member table: NA" in user.visible_text
    user.click_button("Open")
    user.click_canvas("Cy")
    assert user.get_node_colour("Cy") == LIGHT.seed_node
    assert user.window.context.documents.read_recent_files() == [[edge_path, node_path]]


def test_node_table_is_joined_to_the_open_network(user, tmp_path):
    for name, text in [("a.csv", "from,to\nx,y\ny,z\n"), ("b.csv", "id,churn\nx,1\ny,0\nz,0\n")]:
        user.open_files(write_file(tmp_path / name, text))
        user.click_button("Open")
    assert (len(user.project.network.edges), user.project.labels.has_churned.sum()) == (2, 1)
    assert user.window.focusWidget() is user.canvas


def test_import_dialog_edits_roles_and_prompts_for_date_order(user, tmp_path):
    user.open_files(write_file(tmp_path / "a.csv", "row;a;b;date\n1;x;y;03/04/2026\n2;y;z;05/04/2026\n"))
    assert "day could be first or second" in user.visible_text
    user.click_button("Day first (31/12)")
    select_role(user, user.dialog.edge_section, "b", "To")
    select_role(user, user.dialog.edge_section, "a", "From")
    user.click_button("Open")
    assert user.project.network.ids.to_list() == ["x", "y", "z"]
    user.select_menu_item("From calls to ties…")
    user.fill_field("since", "2026-04-04")
    assert len(user.project.network.edges) == 1


def test_invalid_files_leave_the_open_project_unchanged(user, tmp_path):
    original_project, mime = user.project, QMimeData()
    path = write_file(tmp_path / "a.csv", "from,to,weight\na,b,1\nb,c,heavy\n")
    mime.setUrls([QUrl.fromLocalFile(path)])
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime, LEFT_BUTTON, NO_MODIFIER))
    user.wait_until_idle()
    assert "row 3, column “weight”" in user.visible_text
    user.click_button("Cancel")
    user.open_files(write_file(tmp_path / "a.churnscope", "nonsense"))
    assert "damaged" in user.visible_text
    user.click_button("OK")
    assert user.project is original_project


def test_network_can_be_drawn_and_edited(user):
    user.press_keys("Ctrl+N")
    for point in [(200, 200), (400, 200), (300, 350)]:
        user.click_canvas(point)
    user.drag_mouse("A", "B")
    user.drag_mouse("B", "C")
    user.select_context_item((300, 200), "Set strength…")
    user.fill_field("answer", "0.5")
    user.select_context_item("A", "Rename…")
    user.fill_field("answer", "Ana")
    user.select_context_item("C", "Set own baseline…")
    user.fill_field("answer", "40")
    graph = api.to_networkx(user.project)
    assert list(graph.edges(data="weight")) == [("A", "B", 0.5), ("B", "C", 0.8)]
    user.press_keys("Esc")
    user.click_canvas("Ana")
    assert user.get_node_colour("Ana") == LIGHT.seed_node
    assert api.spread(user.project)["baseline"].to_list() == [1, 0.05, 0.4]
    user.select_context_item("B", "Remove")
    assert user.capture_pixels()[200, 300, :3].min() > 245
    user.press_keys("Ctrl+Z")
    assert user.capture_pixels()[200, 300, :3].min() < 200


def test_reopened_project_renders_identically(user, open_window, tmp_path):
    user.drag_mouse("Lena", (700, 380))
    user.click_canvas("Gita")
    user.press_keys("Home", ".", "Ctrl+0", "Ctrl+S")
    user.select_files(tmp_path / "mine")
    assert user.window.windowTitle() == "mine – Churnscope"
    user.canvas.pointer.set_hovered_node(None)
    other_user = open_window("bank")
    other_user.open_files(tmp_path / "mine.churnscope")
    assert (other_user.capture_pixels() == user.capture_pixels()).all()


def test_discarding_unsaved_changes_requires_confirmation(user, tmp_path):
    user.select_context_item("Lena", "Remove")
    for keys in ("Ctrl+N", "Ctrl+Q"):
        user.press_keys(keys)
        user.click_button("Cancel")
        assert user.window.isVisible() and user.project.network.size == 11
    user.press_keys("Ctrl+N")
    user.click_button("Save")
    user.select_files(tmp_path / "kept.churnscope")
    assert (user.project.network.size, api.load(tmp_path / "kept.churnscope").network.size) == (0, 11)


def test_two_windows_detect_a_save_conflict(user, open_window, tmp_path):
    api.save(api.sample("friends"), path := tmp_path / "shared.churnscope")
    other_user = open_window()
    for window_user, node_name in ((user, "Lena"), (other_user, "Kai")):
        window_user.open_files(path)
        window_user.select_context_item(node_name, "Remove")
    user.press_keys("Ctrl+S", "Ctrl+S")
    assert user.dialog is None
    other_user.press_keys("Ctrl+S")
    assert "saved by another window" in other_user.visible_text and "Kai" in api.load(path).network.ids
    other_user.click_button("Overwrite")
    assert "Kai" not in api.load(path).network.ids


def test_hints_use_the_command_key_on_macos(user, monkeypatch):
    monkeypatch.setattr(message_format, "sys", SimpleNamespace(platform="darwin"))
    user.click_canvas("Alex")
    assert "⌘-click" in choose_hint(user.canvas.frame, None, False, False)


def test_autosave_is_recovered_after_a_crash(user, open_window):
    directory = recovery.get_recovery_directory()
    user.select_context_item("Lena", "Remove")
    user.wait_until(lambda: any(directory.glob("*.churnscope")))
    other_user = open_window()
    other_user.window.context.documents.prompt_for_recovery()
    assert other_user.dialog is None, "a living window's copy is its own"
    (directory / ".gone.churnscope.0123abcd.part").touch()
    shutil.copy(next(directory.glob("*.churnscope")), directory / "crashed.churnscope")
    other_user.window.context.documents.prompt_for_recovery()
    third_user = open_window()
    third_user.window.context.documents.prompt_for_recovery()
    assert third_user.dialog is None, "a copy is offered by one window at a time"
    assert not list(directory.glob("*gone*"))
    other_user.click_button("Recover")
    assert other_user.project.network.size == 11 and other_user.workspace.has_unsaved_changes


def test_unhandled_error_shows_details_and_preserves_the_project(user):
    user.click_canvas("Alex")
    report_unhandled_error(user.window, ZeroDivisionError("oops"))
    user.click_button("Copy details")
    assert "ZeroDivisionError: oops" in QGuiApplication.clipboard().text()
    assert user.get_node_colour("Alex") == LIGHT.seed_node


def test_about_and_shortcut_dialogs_open(user):
    user.select_menu_item("About Churnscope")
    assert "Macskassy" in user.visible_text and "invented" in user.visible_text
    user.click_button("Close")
    user.press_keys("F1")
    assert user.dialog.windowTitle() == "Keys and clicks"


def test_monthly_files_import_together_and_service_numbers_can_be_included(user, tmp_path):
    calls, customers = OperatorSimulation("own", customer_count=200).write_files(tmp_path, raw_format=True)
    user.click_button("Open")
    user.select_files(customers, *calls)
    churner_count = pl.read_csv(customers)["deactivation_date"].count()
    assert user.dialog.overview_label.text().startswith("200 customers and ")
    assert f"{churner_count} churned, by column “deactivation_date”" in user.dialog.overview_label.text()
    assert f"service number set aside: {CALL_CENTRE}" in user.dialog.report_label.text()
    user.click_button("More")
    user.click_button("Service numbers make ties")
    user.click_button("Open")
    assert CALL_CENTRE in user.project.network.ids


def test_ambiguous_endpoint_columns_prompt_the_user(user, tmp_path):
    (tmp_path / "x.csv").write_text("p,q,r\nAna,Bo,Cy\nBo,Cy,Ana\nCy,Di,Bo\nDi,Ana,Ana\n")
    user.click_button("Open")
    user.select_files(tmp_path / "x.csv")
    user.click_button("It names the columns")
    user.click_button("p")
    user.click_button("q")
    user.click_button("Open")
    assert (user.project.network.size, len(user.project.network.edges)) == (4, 4)


def test_default_file_name_is_accepted_when_it_matches_a_directory(user, tmp_path, monkeypatch):
    (directory := tmp_path / "june").mkdir()
    (directory / "ties.csv").write_text("from,to\na,b\n")
    monkeypatch.chdir(tmp_path)
    user.open_files(directory / "ties.csv")
    user.click_button("Open")
    user.click_button("Save")
    user.click_button("&Save")
    assert (directory / "june.churnscope").exists()


def test_cancelling_the_save_prompt_restores_the_import_dialog(user, tmp_path):
    (tmp_path / "ties.csv").write_text("from,to,via\na,b,c\n")
    user.drag_mouse("Alex", (30, 30))
    user.open_files(tmp_path / "ties.csv")
    select_role(user, user.dialog.edge_section, "via", "To")
    user.click_button("Open")
    user.click_button("Cancel")
    user.click_button("Open")
    user.click_button("Discard")
    assert sorted(user.project.network.ids) == ["a", "c"]


def test_default_file_suffix_follows_the_selected_filter(user):
    user.select_menu_item("Export network…")
    QTest.keyClick(user.dialog.findChild(QComboBox, "fileTypeCombo"), Qt.Key.Key_Down)
    assert user.dialog.findChild(QLineEdit, "fileNameEdit").text().endswith(".gexf")
