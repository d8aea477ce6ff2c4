"""The Infer, Evaluate and Act tabs, and the node table."""

import networkx as nx
import openpyxl
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from desktop_app import api
from desktop_app.analysis.queries.forecast import _fit_forecast
from desktop_app.analysis.queries.inference import get_inference
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.loading import samples
from desktop_app.model.synthetic import CommunityOptions
from desktop_app.project import edits
from desktop_app.scene.style.theme import LIGHT, parse_rgb
from tests.support.simulated_user import CTRL, LEFT_BUTTON, SHIFT


def test_labels_are_set_on_the_canvas_and_results_follow(open_window):
    user = open_window("bank")
    user.select_tab("infer")
    user.click_canvas("A")
    assert "3 churned of 4 known neighbours = 0.75" in user.window.lower_pane.formula.worked_example
    original_colour = user.get_node_colour("G")
    assert original_colour != user.get_node_colour("A")
    user.click_canvas("H")
    user.press_keys("2")
    assert user.get_node_colour("H") == user.get_node_colour("A")
    assert parse_rgb(user.get_node_colour("G"))[2] < parse_rgb(original_colour)[2]
    user.press_keys("Ctrl+Z")
    assert user.get_node_colour("G") == original_colour
    user.press_keys("Home")
    assert user.get_node_colour("G") == LIGHT.canvas
    user.select_menu_item("Start from all churners")
    assert user.project.network.ids.gather(user.project.seed_nodes).to_list() == [*"ABCDI"]


def test_hidden_labels_can_be_revealed(open_window):
    user = open_window("alike")
    user.select_tab("infer")
    user.select_option("family", "Belief")
    user.fill_field("hidden", "70")
    original_pixels = user.capture_pixels()
    user.click_button("Reveal which were right")
    is_correct = api.infer(user.project)["predicted"] == user.project.labels.to_text()
    assert f"{is_correct.gather(user.project.hidden_nodes).sum()} of 210 hidden labels right" in user.visible_text
    assert (user.capture_pixels() != original_pixels).any()


def test_node_table_sorts_filters_and_shares_its_selection(user):
    user.click_canvas("Alex")
    user.press_keys("Ctrl+T")
    table = user.window.node_table.table_view
    header = table.horizontalHeader()
    degree_header_point = QPoint(header.sectionViewportPosition(table.table.columns.index("ties")) + 12, 8)
    QTest.mouseClick(header.viewport(), LEFT_BUTTON, pos=degree_header_point)
    user.wait_until_idle()
    assert table.table["ties"].to_list()[:2] == [6, 4]
    user.fill_field(user.window.node_table.filter_edit, "len")
    user.click_row(table, 0)
    assert (len(table.table), user.workspace.view.selected) == (1, 11)


def test_column_with_a_reserved_name_is_displayed_unformatted(open_window):
    graph = nx.path_graph("abc")
    for name in ("saved", "risk", "ties"):
        nx.set_node_attributes(graph, {"b": 0.5, "c": 12.25}, name)
    user = open_window(api.load(graph))
    user.press_keys("Ctrl+T")
    model = user.window.node_table.table_view.model()
    assert user.window.node_table.table_view.table.columns[-3:] == ["saved", "member_risk", "member_ties"]
    for column in range(model.columnCount() - 3, model.columnCount()):
        assert [model.index(row, column).data() for row in range(3)] == ["", "0.5", "12.25"]


def test_numeric_attribute_sets_marker_size(open_window):
    graph = nx.path_graph("abc")
    nx.set_node_attributes(graph, {"a": 1, "c": 9}, "spend")
    user = open_window(api.load(graph))
    user.press_keys("Ctrl+Shift+F")
    user.select_option("size_by", "spend")
    pixels = user.capture_pixels()

    def measure_marker_area(node):
        x, y = user.get_point(node).toTuple()
        return (pixels[y - 45 : y + 45, x - 45 : x + 45, 0] < 240).sum()

    assert measure_marker_area("c") > 2 * measure_marker_area("a")


def test_evaluation_matches_the_api_and_draws_every_plot(open_window):
    user = open_window("alike")
    user.select_tab("evaluate")
    user.click_button("More")
    user.fill_field("repeats", "1")
    user.click_button("Whole grid")
    user.click_button("Compare methods")
    table, verdict = api.evaluate(user.project)
    assert verdict in user.visible_text and "helps" in verdict
    assert user.window.lower_pane.results.table_view.table["AUC"].sort().equals(table["auc"].sort())
    for plot in ("ROC", "Lift", "Calibration", "Profit", "Grid"):
        user.select_option("plot", plot)
        *_, chart = filter(ChartView.isVisible, user.window.findChildren(ChartView))
        pixels = user.capture_pixels(chart)
        assert (pixels[..., 2] > pixels[..., 0] + 80).sum() > 100, plot
    original_pixels = user.capture_pixels()
    user.click_row(user.window.lower_pane.results.table_view, 4)
    assert user.canvas.frame.caption.status == "Relational neighbour classifier (wvRN), one pass"
    assert (user.capture_pixels() != original_pixels).any()


def test_a_shuffle_check_leaves_the_project_and_its_comparison(open_window):
    user = open_window("split")
    user.select_tab("evaluate")
    user.click_button("Compare methods")
    project, table_view = user.project, user.window.lower_pane.results.table_view
    real_table = table_view.table
    user.click_button("Shuffle check")
    assert user.project is project and not project.evaluate.shuffle_labels
    assert "labels shuffled" in user.canvas.frame.caption.status and not table_view.table.equals(real_table)
    user.click_button("Compare methods")
    assert user.project is project and table_view.table.equals(real_table)


def test_methods_cannot_be_compared_until_two_classes_have_two_labels(user):
    user.select_tab("evaluate")
    assert user.find_button("Compare methods") is None and "A fair test needs" in user.visible_text
    user.select_tab("infer")
    user.click_canvas("Bea")
    user.press_keys("2")
    user.select_tab("evaluate")
    assert user.find_button("Compare methods")


def test_an_evaluation_can_be_cancelled(open_window):
    user = open_window(samples.generate_community_sample(CommunityOptions(8_000)))
    user.select_tab("evaluate")
    user.should_wait = False
    user.click_button("Compare methods")
    user.wait_until(user.window.status_bar.cancel_button.isVisible)
    user.click_button("Cancel")
    user.wait_until_idle()
    assert "Cancelled" in user.visible_text and not len(user.window.lower_pane.results.table_view.table)
    user.click_button("Compare methods")
    user.wait_until_idle()
    assert "The network helps" in user.visible_text
    user.press_keys("Ctrl+T")
    user.wait_until_idle()
    assert user.window.node_table.table_view.table["score"].drop_nulls().n_unique() > 1_000


def test_a_cancelled_result_can_be_resumed(open_window):
    user = open_window(edits.hide_label_sample(samples.generate_community_sample(CommunityOptions(8_000)), 0.5))
    user.should_wait = False
    user.select_tab("infer")
    user.wait_until(user.window.status_bar.cancel_button.isVisible)
    user.click_button("Cancel")
    user.wait_until_idle()
    user.click_button("Resume")
    user.wait_until_idle()
    assert "Chosen by validation" in user.visible_text and "Cancelled" not in user.visible_text


def test_previous_calculation_is_cleared_while_inference_runs(user):
    user.click_canvas("Bea", CTRL)
    user.should_wait = False
    user.select_menu_item("Opposites attract")
    user.wait_until(lambda: get_inference.__qualname__ in user.workspace.jobs.running)
    assert not user.window.lower_pane.formula.worked_example


def test_plan_is_edited_manually_and_exported(user, tmp_path):
    user.click_canvas("Alex")
    user.select_tab("act")
    assert "Lena" not in user.window.lower_pane.results.table_view.table["id"]
    user.click_canvas("Lena", SHIFT)
    assert user.get_node_colour("Lena") == LIGHT.accent
    original_pixels = user.capture_pixels()
    user.click_button("More")
    user.click_button("After")
    assert (user.capture_pixels() != original_pixels).any()
    user.click_button("Export the list…")
    user.select_files(tmp_path / "list.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "list.xlsx")
    ids = [row[1] for row in workbook["Table"].values][1:]
    assert ids == user.window.lower_pane.results.table_view.table["id"].to_list()
    assert (len(ids), ids[0], "Alex" in ids) == (3, "Lena", False)
    assert dict(workbook["Settings"].values)["added by hand"] == "Lena"


def test_clicking_an_influence_row_seeds_that_node(user):
    user.select_tab("act")
    user.click_button("Who matters")
    user.click_row(user.window.lower_pane.results.table_view, 0)
    assert user.get_node_colour(user.window.lower_pane.results.table_view.table["id"][0]) == LIGHT.seed_node


def test_reason_chart_matches_the_forecast_table(open_window):
    user = open_window("calls")
    user.select_tab("act")
    user.click_button("Forecast")
    expected = api.forecast(user.project, 20)
    assert user.window.lower_pane.results.table_view.table["reasons"].equals(expected["reasons"])
    user.click_row(user.window.lower_pane.results.table_view, 0)
    (chart,) = [chart_view.chart for chart_view in user.window.findChildren(ChartView) if chart_view.isVisible()]
    assert "; ".join(bar.name for bar in chart.bars) == expected["reasons"][0]
    assert {entry.text.split(",")[0] for entry in user.window.lower_pane.legend.entries} >= {"lower", "elevated"}


def test_spread_defaults_to_fitted_parameters_and_can_restore_them(open_window):
    user = open_window("calls")
    fit = api.fit(user.project).row(0, named=True)
    displayed_values = [user.find_control(name).editor.number for name in ("beta", "baseline")]
    assert displayed_values == pytest.approx([fit["beta"], fit["baseline"]], abs=1e-3)
    original_pixels = user.capture_pixels()
    user.fill_field("beta", "0.9")
    user.click_button("More")
    user.click_button("Use the fitted β and churn rate")
    assert (user.capture_pixels() == original_pixels).all()


def test_comparison_is_saved_and_marked_stale(open_window, tmp_path):
    user = open_window("calls")
    user.select_tab("evaluate")
    assert "Churn spreads" in user.visible_text and "Can we predict?" not in user.visible_text
    user.click_button("Compare methods")
    view = user.window.lower_pane.results.table_view
    table = view.table
    assert "Can we predict?\nYes" in user.visible_text and "Out of date" not in user.visible_text
    assert view.horizontalScrollBar().maximum() == 0
    user.workspace.set_value("gap", 20.0)
    user.press_keys("Ctrl+S")
    user.select_files(tmp_path / "kept")
    other_user = open_window()
    other_user.open_files(tmp_path / "kept.churnscope")
    for window_user in (user, other_user):
        assert (
            "Out of date" in window_user.visible_text
            and window_user.window.lower_pane.results.table_view.table.equals(table)
        )
    other_user.workspace.set_value("gap", 30.0)
    other_user.wait_until_idle()
    assert "Out of date" not in other_user.visible_text


def test_stale_contact_list_is_cleared_while_the_forecast_runs(open_window):
    user = open_window("calls")
    user.select_tab("act")
    assert len(user.window.lower_pane.results.table_view.table) == 50
    user.should_wait = False
    user.workspace.set_value("gap", 20.0)
    user.wait_until(lambda: _fit_forecast.__qualname__ in user.workspace.jobs.running)
    user.workspace.flush_changes()
    assert not len(user.window.lower_pane.results.table_view.table)
