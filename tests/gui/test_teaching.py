"""Textbook wording, the first launch, the manual, the save prompt and the controls on offer."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pytest
from PySide6.QtCore import QPoint, QUrl
from PySide6.QtGui import QGuiApplication, QTextDocument
from PySide6.QtTest import QTest

from desktop_app import api
from desktop_app.gui.window import manual
from desktop_app.gui.window.menus import MenuBarController
from desktop_app.model.inference.method_titles import format_method_title
from desktop_app.model.inference.methods import METHODS
from desktop_app.model.inference.tabular.features import _METHOD_BY_PREFIX
from desktop_app.project.inspection.unsaved_changes import has_edits
from tests.support.simulated_user import LEFT_BUTTON

METHOD_CODE = re.compile(r"\b(wvrn|cdrn|nbc|nlb|spa|flat|no-network)\b")


def test_every_method_and_blended_score_has_a_title_without_a_code():
    assert METHOD_CODE.search("28% flat, 8% wvrn+relaxation")
    assert all(method.title == format_method_title(name) for name, method in METHODS.items())
    assert not METHOD_CODE.search(" ".join(map(format_method_title, [*METHODS, *_METHOD_BY_PREFIX.values()])))


def test_automatic_method_describes_its_blend_by_textbook_names(open_window):
    user = open_window("alike")
    user.select_tab("infer")
    assert "Chosen by validation" in user.visible_text and "relational neighbour classifier" in user.visible_text
    assert not METHOD_CODE.search(f"{user.visible_text} {user.canvas.frame.caption}")


def test_member_table_scores_known_members_on_request(open_window):
    user = open_window("bank")
    user.press_keys("Ctrl+T")
    assert user.find_button("Score known members too") is None
    user.select_tab("infer")
    table_view = user.window.node_table.table_view
    assert table_view.table["p_churned"].to_list() == [1, 1, 1, 1, 0, 0, 0.6, 0, 1, 0]
    user.click_button("Score known members too")
    expected = [3 / 4, 1, 1, 3 / 5, 2 / 3, 2 / 3, 3 / 5, 1 / 2, 0, 1 / 2]
    assert table_view.table["p_churned"].to_list() == pytest.approx(expected)
    user.select_option("procedure", "Relaxation labelling")
    assert user.find_button("Score known members too") is None and table_view.table["p_churned"][0] == 1


def test_only_the_first_launch_points_to_the_lessons(user, open_window):
    user.window.welcome_card.show_if_first_launch()
    user.click_button("Choose a lesson")
    user.select_popup_item("The epidemic threshold")
    assert "The epidemic threshold · 1 of 3" in user.visible_text and user.find_button("Choose a lesson") is None
    second_user = open_window()
    second_user.window.welcome_card.show_if_first_launch()
    assert second_user.find_button("Choose a lesson") is None


def test_manual_follows_its_own_links_and_only_copies_others(user, tmp_path, monkeypatch):
    (tmp_path / "teaching.md").write_text("# First\n\n[Outside](file:///outside) and [inside](other.md#end)\n")
    (tmp_path / "other.md").write_text("# Second\n\n" + "Text\n\n" * 80 + "## End\n\nNeedle\n")
    monkeypatch.setattr(manual, "get_manual_directory", lambda: tmp_path)
    user.press_keys("Shift+F1")
    dialog = user.dialog
    page_view = dialog.page_view

    def click_link(text):
        cursor = page_view.document().find(text)
        QTest.mouseClick(page_view.viewport(), LEFT_BUTTON, pos=page_view.cursorRect(cursor).center() - QPoint(8, 0))

    click_link("Outside")
    assert QGuiApplication.clipboard().text() == "file:///outside" and dialog.page_list.currentRow() == 0
    click_link("inside")
    assert dialog.page_list.currentItem().text() == "Second" and page_view.verticalScrollBar().value() > 0
    user.click_row(dialog.page_list, 0)
    user.fill_field(dialog.search_edit, "needle")
    assert page_view.textCursor().selectedText() == "Needle"
    user.fill_field(dialog.search_edit, "absent")
    assert "does not contain" in user.visible_text


def test_manual_loads_only_its_own_images_and_ships_in_the_wheel(user):
    user.press_keys("Shift+F1")
    page_view = user.dialog.page_view
    image_type = QTextDocument.ResourceType.ImageResource
    assert page_view.toPlainText().startswith("Teaching")
    assert not page_view.loadResource(image_type, QUrl("images/spread.png")).isNull()
    assert page_view.loadResource(image_type, QUrl("../resources/icons/churnscope.svg")).isNull()
    configuration = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert configuration["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]["docs"] == "desktop_app/docs"


def test_a_click_on_an_opened_file_does_not_prompt_to_save_but_an_edit_does(open_window):
    user = open_window(api.load(nx.path_graph("abcd")))
    user.click_canvas("a")
    user.fill_field("beta", "0.6")
    user.select_menu_item("Twelve friends")
    assert user.dialog is None and user.project.title == "Twelve friends"
    user = open_window(api.load(nx.path_graph("abcd")))
    user.click_canvas("a")
    user.press_keys("Delete")
    user.select_menu_item("Twelve friends")
    assert "Save the changes" in user.visible_text


@pytest.mark.parametrize("has_project_file", [False, True])
@pytest.mark.parametrize("is_synthetic", [False, True])
def test_campaigns_and_exclusions_are_always_edits(has_project_file, is_synthetic):
    saved = replace(api.sample("friends"), is_synthetic=is_synthetic)
    for changes in ({"exclusion_rules": ("ties>2",)}, {"campaigns": (object(),)}):
        assert has_edits(replace(saved, **changes), saved, has_project_file)
    assert not has_edits(replace(saved, seed_nodes=saved.network.id_order[:1]), saved, has_project_file)
    assert (
        has_edits(replace(saved, spread=replace(saved.spread, beta=0.9)), saved, has_project_file) == has_project_file
    )


@pytest.mark.parametrize("has_churners", [False, True])
def test_churn_controls_are_offered_only_with_churn_data(open_window, has_churners):
    user = open_window("friends" if has_churners else api.load(nx.DiGraph([("grass", "hare"), ("hare", "fox")])))
    user.select_tab("act")
    menus = MenuBarController.from_window(user.window)
    for text in ("Add next month…", "Start from all churners"):
        assert menus.find_action(text).isVisible() == has_churners
    assert (user.find_button("Did it work?") is not None) == has_churners
    assert not menus.find_action("From calls to ties…").isVisible() and user.find_button("Who matters")
