"""The Act tab's automatic plan, its refusal without a forecast, and the split effect."""

import polars as pl

from desktop_app import api
from tests.campaigns.test_measurement import CONFOUNDED_CELLS, build_project
from tests.campaigns.test_plan_size import build_random_churn_project
from tests.support.operator_simulation import OperatorSimulation


def open_in_act(user, project, path):
    api.save(project, path)
    user.open_files(path)
    user.select_tab("act")


def test_act_opens_on_the_best_number_with_a_control_group(user, tmp_path):
    project = api.load(*OperatorSimulation("own", 1, 3_000).write_files(tmp_path / "june"))
    table, _ = api.contacts(project)
    contact_count = len(table.filter(arm="contact"))
    open_in_act(user, project, tmp_path / "p.churnscope")
    assert f"from {contact_count} contacts. A longer list would return less" in user.visible_text
    assert user.find_control("budget").editor.number == contact_count
    control = user.find_control("control").editor.number
    user.fill_field("budget", 40)
    assert "from 40 contacts" in user.visible_text and user.project.act.control == control > 0
    user.click_button("Use the number that returns most")
    assert f"from {contact_count} contacts" in user.visible_text
    user.click_button("More")
    assert "Use the fitted" not in user.visible_text and "Rounds" not in user.visible_text
    user.click_button("Export those dormant…")
    user.select_files(tmp_path / "dormant.csv")
    dormant = pl.read_csv(tmp_path / "dormant.csv", infer_schema=False)
    assert set(dormant["state"]) == {"dormant"} and not set(dormant["id"]) & set(table["id"])
    assert not user.project.campaigns


def test_act_offers_a_what_if_instead_of_an_unvalidated_list(user, tmp_path):
    open_in_act(user, build_random_churn_project(), tmp_path / "p.churnscope")
    assert "No forecast could be validated" in user.visible_text and not user.find_button("Export the list…")
    user.click_button("Show a what-if instead")
    assert "from 10 contacts" in user.visible_text and user.find_button("Export the list…")


def test_effect_is_pooled_and_split_by_clicks(user, tmp_path):
    open_in_act(user, build_project(CONFOUNDED_CELLS), tmp_path / "p.churnscope")
    user.click_button("Did it work?")
    user.click_button("Pool all campaigns")
    assert "Too small to tell. Over 2 campaigns" in user.visible_text
    user.select_option("measure_by", "Campaign")
    assert user.window.lower_pane.results.table_view.table["contacted"].to_list() == [900, 500]
    user.click_row(user.window.lower_pane.results.table_view, 0)
    assert "within chance" in user.visible_text
