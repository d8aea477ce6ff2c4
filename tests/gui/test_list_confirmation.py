"""The confirmation of the opt-out and value columns before a project's first contact list."""

import polars as pl
import pytest
from PySide6.QtWidgets import QFileDialog

from desktop_app.files.schema import Role
from tests.support.schema_editor import select_combo_item

NODE_IDS = [f"n{index}" for index in range(12)]
OPTED_OUT_IDS = {"n1", "n2", "n11"}


def open_plan(user, directory, headers):
    """Import a ring whose node table has these id, opt-out and value `headers`, and show a plan in Act."""
    pl.DataFrame({"from": NODE_IDS, "to": NODE_IDS[1:] + NODE_IDS[:1]}).write_csv(directory / "ties.csv")
    columns = [NODE_IDS, [int(node_id in OPTED_OUT_IDS) for node_id in NODE_IDS], [10.5 + row for row in range(12)]]
    pl.DataFrame(columns, headers).write_csv(directory / "people.csv")
    user.open_files(directory / "ties.csv", directory / "people.csv")
    user.click_button("Open")
    user.click_canvas("n0")
    user.select_tab("act")


def test_only_the_first_list_confirms_the_columns(user, tmp_path):
    open_plan(user, tmp_path, ["id", "do_not_contact", "revenue"])
    user.click_button("Export the list…")
    assert [box.currentText() for box in user.dialog.column_boxes.values()] == ["do_not_contact", "revenue"]
    assert "3 barred" in user.visible_text
    user.press_keys("Esc")
    assert user.dialog is None and not user.project.schema.is_confirmed
    user.click_button("Export the list…")
    user.press_keys("Return")
    user.select_files(tmp_path / "list.csv")
    assert not OPTED_OUT_IDS & set(pl.read_csv(tmp_path / "list.csv")["id"])
    if user.dialog:
        user.click_button("OK")
    user.click_button("Export the list…")
    assert isinstance(user.dialog, QFileDialog)


@pytest.mark.parametrize(("answer", "is_obeyed"), [("kielto", True), ("None", False)])
def test_unexplained_flag_must_be_answered_before_a_list(user, tmp_path, answer, is_obeyed):
    open_plan(user, tmp_path, ["msisdn", "kielto", "laskutus"])
    user.click_button("Export the list…")
    user.press_keys("Return")
    assert not user.find_button("Confirm").isEnabled()
    select_combo_item(user, user.dialog.column_boxes[Role.OPT_OUT], answer)
    select_combo_item(user, user.dialog.column_boxes[Role.VALUE], "laskutus")
    user.click_button("Confirm")
    user.select_files(tmp_path / "list.csv")
    assert OPTED_OUT_IDS.isdisjoint(pl.read_csv(tmp_path / "list.csv")["id"]) == is_obeyed
    assert user.project.act.value == "laskutus"


def test_other_tables_are_exported_without_confirmation(user, tmp_path):
    open_plan(user, tmp_path, ["id", "do_not_contact", "revenue"])
    user.select_menu_item("Risks…")
    assert isinstance(user.dialog, QFileDialog)
