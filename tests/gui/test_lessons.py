"""Play every built-in lesson. Each `play_` generator yields after it completes a step."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtTest import QTest

from desktop_app import api
from desktop_app.analysis.queries.inference import get_sweep_state
from desktop_app.gui.tabs.infer.psi_table import PsiTable
from desktop_app.lessons.lesson import load_builtin_lessons
from desktop_app.project.view import View
from desktop_app.scene.style.theme import LIGHT, parse_rgb
from tests.support.simulated_user import CTRL, LEFT_BUTTON, SHIFT


def get_risks(user):
    return dict(zip(user.project.network.ids, user.canvas.frame.markers.score, strict=True))


def get_calculation(user):
    return user.window.lower_pane.formula.worked_example


def play_one_signal(user):
    user.click_canvas("Alex")
    assert get_risks(user)["Bea"] > get_risks(user)["Eli"]
    yield
    user.click_canvas("Gita")
    assert min(get_risks(user)["Alex"], get_risks(user)["Hugo"]) > 0.35
    user.click_canvas("Lena")
    assert max(risk for name, risk in get_risks(user).items() if name not in ("Lena", "Kai")) < 0.35
    yield
    user.click_canvas("Alex")
    user.click_canvas("Hugo", CTRL)
    assert get_calculation(user).startswith("Hugo")
    yield


def play_epidemic_threshold(user):
    assert get_risks(user)["Alex"] < 0.01
    yield
    user.fill_field("beta", "0.6")
    assert min(get_risks(user).values()) > 0.15
    yield
    user.click_button("More")
    user.click_button("Chart all three rules")
    noisy_or, echo_free, _ = user.workspace.run_query(lambda presenter: presenter.build_chart("leavers")).value.lines
    assert noisy_or.y[-1] > 1.5 * echo_free.y[-1]
    yield


def play_scenarios(user):
    def get_colour(node_name, panel_index):
        point = user.canvas.get_node_position(user.project.network.resolve_nodes([node_name])[0], panel_index).toPoint()
        return tuple(user.capture_pixels()[point.y() + 7, point.x(), :3])

    user.click_button("Pin to compare")
    assert get_colour("Bea", 0) == get_colour("Bea", 1)
    yield
    user.click_canvas(user.canvas.get_node_position(6, 2).toPoint().toTuple())
    assert get_colour("Alex", 0) == get_colour("Gita", 1) == parse_rgb(LIGHT.seed_node)
    alex_risk, gita_risk = (
        api.spread(api.sample("friends"), start=seed_name)["risk"] for seed_name in ("Alex", "Gita")
    )
    assert user.canvas.frame.panels[2].markers.format_value(7) == f"+{100 * (gita_risk - alex_risk)[7]:.0f}"
    red, green, blue = get_colour("Hugo", 2)
    assert min(red, blue) > green
    yield
    user.click_canvas("Alex")
    user.fill_field("beta", "0.6")
    assert [panel.heading[-7:] for panel in user.canvas.frame.panels[:2]] == ["β = 0.4", "β = 0.6"]
    yield


def play_voting(user):
    assert "3 churned of 5 known neighbours = 0.6" in get_calculation(user)
    yield
    user.click_canvas("A")
    assert "= 0.75" in get_calculation(user)
    yield
    user.click_canvas("H", SHIFT)
    assert get_risks(user)["G"] == 0.8
    yield
    user.press_keys("Ctrl+T")
    user.click_button("Score known members too")
    assert user.window.node_table.table_view.table["p_churned"][0] == 0.75
    yield


def play_probabilities(user):
    user.click_canvas("G")
    assert user.canvas.frame.markers.format_value(6) == "48%"
    yield
    user.click_canvas("B")
    user.fill_field("probability", "70")
    assert user.canvas.frame.markers.format_value(6) == "58%"
    yield


def play_two_unknowns(user):
    assert (get_risks(user)["G"], user.canvas.frame.markers.format_annotation(6)) == (0.5, "undecided")
    yield
    user.select_option("procedure", "Relaxation labelling")
    assert (get_risks(user)["F"], get_risks(user)["G"]) == pytest.approx((12 / 19, 10 / 19))
    yield


def play_iterative(user):
    user.press_keys(".", ".")
    assert "It takes the likeliest" in get_calculation(user) and "has no label" not in get_calculation(user)
    yield
    user.press_keys("End")
    assert get_risks(user)["G"] == pytest.approx(3 / 5)
    yield


def play_gibbs(user):
    probabilities = []
    for _ in range(4):
        user.press_keys(".")
        update = user.workspace.run_query(
            lambda presenter: get_sweep_state(presenter.analysis, presenter.current_round).update
        ).value
        probabilities.append(update.probabilities[update.new_code])
    assert min(probabilities) < 0.5 and "burn-in" in user.canvas.frame.caption.status
    yield
    while "counting" not in user.canvas.frame.caption.status:
        user.press_keys(".")
    yield
    user.press_keys("Space")
    assert (get_risks(user)["F"], get_risks(user)["G"]) == pytest.approx((0.63, 0.53), abs=0.015)
    yield


def play_belief(user):
    user.press_keys(".", ".", ".")
    assert {"0.80", "0.68", "0.61"} <= {tag.text for tag in user.canvas.frame.markers.edge_tags}
    yield
    user.click_canvas("B")
    assert "P(blue)" in get_calculation(user)
    yield
    user.fill_field(user.window.findChild(PsiTable).cells[0, 1], "6.4")
    assert [user.canvas.frame.markers.format_annotation(node) for node in (1, 3)] == ["green?", "blue?"]
    yield


def play_features(user):
    view = user.window.lower_pane.results.table_view
    for name, highlighted_count in (("degree", 5), ("count_churned", 3)):
        view.scrollTo(cell := view.model().index(6, view.table.get_column_index(name)))
        QTest.mouseClick(view.viewport(), LEFT_BUTTON, pos=view.visualRect(cell).center())
        user.wait_until_idle()
        assert len(user.canvas.frame.highlight.nodes) == highlighted_count + 1
        yield
    user.press_keys("End")
    assert user.canvas.frame.markers.format_annotation(6) == "churned?"
    yield


def play_random_split(user):
    user.press_keys(".")
    training, test = user.canvas.frame.panels
    network, is_training = user.project.network, test.subgraph.training_mask
    graph = api.to_networkx(user.project).to_undirected()
    test_graph = graph.subgraph(network.ids.filter(~is_training))
    isolated_count = sum(not test_graph.degree[node] and graph.degree[node] > 0 for node in test_graph)
    assert test.heading.endswith(f"and {isolated_count} lost all") and isolated_count >= 3
    assert training.heading.startswith("Training: 23 members")
    yield
    user.click_button("Compare methods")
    table = user.window.lower_pane.results.table_view.table
    assert table["AUC, whole network"].max() > table["AUC, split"].max() + 0.12
    assert [title.split(", ")[1] for title in table["method"][:3]] == [
        "relaxation labelling",
        "iterative classification",
        "Gibbs sampling",
    ]
    assert (table["AUC, whole network"] - table["AUC, split"])[:3].min() > 0.12
    original_codes = user.project.comparison.visible_labels.codes
    yield
    user.click_button("Shuffle check")
    assert user.window.lower_pane.results.table_view.table["AUC, split_low"].max() <= 0.5
    shuffled_codes = user.workspace.view.shuffle_check.comparison.visible_labels.codes
    assert (shuffled_codes != original_codes)[is_training].mean() > 0.3
    yield


def play_contagion(user):
    def get_bars():
        return user.workspace.query_or_default(None, lambda presenter: presenter.build_chart("controls")).bars

    user.select_tab("evaluate")
    assert "no sign that it spreads" in user.visible_text and "shared accounts" in user.visible_text
    confounded_project, confounded_bars = user.project, get_bars()
    assert confounded_bars[-2].value < confounded_bars[0].value / 4
    yield
    user.click_button("Show me")
    assert "Churn spreads" in user.visible_text
    assert np.array_equal(user.project.network.edges.targets, confounded_project.network.edges.targets)
    assert user.project.labels.has_churned.sum() == pytest.approx(confounded_project.labels.has_churned.sum(), rel=0.1)
    *stage_values, placebo_value = (bar.value for bar in get_bars())
    assert stage_values == pytest.approx([confounded_bars[0].value] * len(stage_values), rel=0.25)
    assert placebo_value < 0.01
    yield
    user.select_tab("spread")
    user.click_canvas("1810")
    assert user.find_control("beta").editor.number == pytest.approx(stage_values[-1], abs=1e-3)
    yield


LESSON_SCRIPTS = [
    play_one_signal,
    play_epidemic_threshold,
    play_scenarios,
    play_voting,
    play_probabilities,
    play_two_unknowns,
    play_iterative,
    play_gibbs,
]
LESSON_SCRIPTS += [play_belief, play_features, play_random_split, play_contagion]


@pytest.mark.parametrize(
    ("lesson", "script"),
    list(zip(load_builtin_lessons(), LESSON_SCRIPTS, strict=True)),
    ids=[script.__name__ for script in LESSON_SCRIPTS],
)
def test_lesson_claims_hold_and_step_completion_is_detected(user, lesson, script, tmp_path):
    user.select_menu_item(lesson.title)
    script_steps = script(user)
    for step in lesson.steps:
        assert step.instruction in user.visible_text and (step.observation in user.visible_text) == (
            not step.expected_values
        )
        next(script_steps)
        assert step.observation in user.visible_text and ("✓ Done" in user.visible_text) == bool(step.expected_values)
        user.click_button("Next")
    api.snapshot(user.project, gif_path := tmp_path / "a.gif", tab=user.workspace.view.tab, size=(400, 225))
    with Image.open(gif_path) as image:
        assert image.n_frames > 1


def test_custom_lesson_can_be_saved_and_completed(user, open_window, tmp_path):
    def write_step(instruction, observation):
        user.fill_field("instruction", instruction, press_enter=False)
        user.fill_field("observation", observation, press_enter=False)
        user.click_button("OK")

    user.click_canvas("Lena")
    user.select_menu_item("New lesson from here…")
    user.select_files(tmp_path / "Week 3")
    write_step("Look.", "<b>A leaf</b>")
    user.click_canvas("Gita")
    user.fill_field("beta", "0.8")
    user.select_menu_item("Add this as a step…")
    write_step("Gita leaves, at 0.8.", "A bridge.")
    student = open_window("bank")
    student.open_files(tmp_path / "Week 3.churnlesson")
    assert "Week 3 · 1 of 2" in student.visible_text and "<b>A leaf</b>" in student.visible_text
    assert student.get_node_colour("Lena") == LIGHT.seed_node
    student.click_button("Next")
    student.click_canvas("Gita")
    assert "A bridge." not in student.visible_text
    student.fill_field("beta", "0.78")
    assert "A bridge." in student.visible_text
    student.open_files(tmp_path / "Week 3.churnlesson")
    student.click_button("Next")
    student.click_button("Show me")
    assert student.project.spread.beta == 0.8 and "2 of 2 · ✓ Done" in student.visible_text


def test_a_pinned_scenario_is_saved_and_exported_as_one_figure(user, tmp_path):
    user.click_canvas("Alex")
    user.click_button("Pin to compare")
    user.click_canvas("Gita")
    api.save(user.project, tmp_path / "both.churnscope")
    api.snapshot(tmp_path / "both.churnscope", tmp_path / "saved.svg", round=6)
    api.snapshot(api.sample("friends"), tmp_path / "named.svg", start="Gita", against="Alex")
    text = (tmp_path / "saved.svg").read_text("utf-8")
    assert text == (tmp_path / "named.svg").read_text("utf-8") and "A (pinned): Alex churns" in text


def test_playback_keys_work_wherever_the_focus_is(open_window):
    user = open_window("two-unknowns")
    user.select_tab("infer")
    for name in ("family", "hidden"):
        user.find_control(name).editor.setFocus()
        user.press_keys("Home")
        assert (user.workspace.view.round, user.project.infer.method) == (0, "wvrn+relaxation")
        user.press_keys("End")
        assert user.workspace.view.round == View.round


def test_strip_option_accepts_its_documented_example(app, tmp_path):
    api.snapshot(api.sample("friends"), tmp_path / "a.svg", subject="strip", strip="0, 1, 2, last")
    assert "Round 6" in (tmp_path / "a.svg").read_text("utf-8")
