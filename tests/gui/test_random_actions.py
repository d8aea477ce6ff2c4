"""Monkey tests: seeded random actions that do not wait for the window to be idle."""

import random
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QLineEdit,
    QListWidget,
    QMenu,
    QTableView,
    QWidget,
)

from desktop_app import api
from desktop_app.gui.window.menus import MenuBarController
from desktop_app.loading import samples
from desktop_app.model.synthetic import CommunityOptions
from desktop_app.project.view import ActQuestion, PlanOutcome
from desktop_app.scene.tabs import TABS
from tests.support.operator_simulation import OperatorSimulation
from tests.support.simulated_user import CTRL, LEFT_BUTTON, NO_MODIFIER, SHIFT, get_button_text

KEYS = "Ctrl+Z Ctrl+Z Ctrl+Y Space , . Home End Left Up Return Delete Insert 0 1 2 F Esc Ctrl+D"
KEYS += " Ctrl+L Ctrl+T Ctrl+0 Ctrl+- Ctrl+Shift+F Ctrl+Backspace Shift+Right F6 F8"
KEYS += " Ctrl+I Ctrl+E Shift+F1"
SETTINGS = {
    "beta": [0.0, 0.3, 1.0],
    "baseline": [0.0, 0.1, 1.0],
    "rounds": [0, 1, 12],
    "rule": ["noisy-or", "echo-free", "simulated"],
    "method": ["auto", "belief", "wvrn+none", "nbc+iterative", "cdrn+gibbs", "flat"],
    "psi": ["", "", "2,1;1,2"],
    "design": ["auto", "later", "other", "split"],
    "question": list(ActQuestion),
    "control": [0.0, 0.2, 0.5],
    "obey_policy": [True, False],
    "outcome": list(PlanOutcome),
    "baselines": ["spread", "spread", "forecast"],
    "size_by": ["auto", "same", "ties", "influence", "betweenness"],
    "colour_by": ["auto", "risk", "added", "signal", "arrival", "group", "label", "pagerank", "predicted"],
    "only": ["", "", "ties>2", "group=1", "nothing=0"],
    "segment_by": ["group", "ties", "label"],
    "least_risk": [0.0, 0.0, 0.5],
    "budget": [1, 5, 400],
    "measure_by": ["", "risk"],
}
COMBO_BOX_NAMES = ["layout", "colour_by", "size_by", "predicted_column", "plot", "churn_class"]
CONTROL_NAME_BY_SETTING = {"method": "family", "only": "only_values"}
MENU_ITEMS = ["Twelve friends", "Bank customers", "Karate club", "Like attracts like", "New drawing"]
MENU_ITEMS += ["Given probabilities", "Gibbs sampling", "A network to split", "Operator A"]
CAMPAIGN_MENU_ITEMS = ["Fit to window"]
BUTTONS = ["More", "Compare methods", "Cancel", "Resume", "Reveal which were right"]
BUTTONS += ["Isolate", "Show all", "Start signal", "Clear", "Pin to compare", "Unpin A", "Next"]
BUTTONS += ["Who may be contacted", "Back to what-ifs", "Plan with that acceptance"]
BUTTONS += ["Show the network", "Select all", "Next ›", "‹ Previous", "Score known members too", "Not now"]
BUTTONS += ["Flip", "Categories", "Off-net numbers", "Shuffle check", "Data", "Export the list…"]
BUTTONS += ["Change the churn definition…", "By β"]


def check_targets_exist(user):
    """Assert that every button, control and menu item of the random actions exists, visible or not."""
    for tab in TABS:  # A tab's panel is built when it is first shown.
        user.select_tab(tab)
    user.drag_lasso((5, 60), (800, 400))  # The Isolate button has that text only with a selection.
    window = user.window
    button_texts = set(map(get_button_text, window.findChildren(QAbstractButton)))
    control_names = {widget.objectName() for widget in window.findChildren(QWidget)}
    menu_texts = {action.text().replace("&", "") for _, action in MenuBarController.from_window(window).item_actions}
    missing_targets = (
        (set(BUTTONS) - button_texts)
        | ({CONTROL_NAME_BY_SETTING.get(name, name) for name in (*SETTINGS, *COMBO_BOX_NAMES)} - control_names)
        | ({*MENU_ITEMS, *CAMPAIGN_MENU_ITEMS} - menu_texts)
    )
    assert not missing_targets, f"missing from the window: {sorted(missing_targets)}"


@pytest.fixture
def verified_targets(open_window):
    """Check the targets in a separate window, so that the test's own still builds its panels lazily."""
    check_targets_exist(user := open_window())
    user.window.hide()


def test_target_check_fails_on_a_missing_button_control_or_menu_item(user):
    check_targets_exist(user)
    buttons = user.window.findChildren(QAbstractButton)
    next(button for button in buttons if button.text() == "Unpin A").setText("Renamed")
    user.window.findChild(QWidget, "budget").setObjectName("renamed")
    MenuBarController.from_window(user.window).find_action("Karate club").setText("Renamed")
    with pytest.raises(AssertionError, match=r"window: \['Karate club', 'Unpin A', 'budget'\]"):
        check_targets_exist(user)


def find_usable_widgets(parent, widget_type):
    return [widget for widget in parent.findChildren(widget_type) if widget.isVisible() and widget.isEnabled()]


def click_random_point(widget, rng):
    QTest.mouseClick(
        widget, LEFT_BUTTON, pos=QPoint(rng.randint(1, widget.width() + 1), rng.randint(1, widget.height() + 1))
    )


def step_combo_box(combo_box, rng):
    """Move through the items by key, which activates each of them without waiting."""
    key = rng.choice([Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Up])
    for _ in range(rng.randrange(1, 4)):
        QTest.keyClick(combo_box, key)


def run_random_dialog_action(user, rng):
    """Use a random control of the open dialog, or close it. No file is read or written."""
    dialog = user.dialog

    def click_cell(table):
        click_random_point(table.viewport(), rng)
        if isinstance(menu := QApplication.activePopupWidget(), QMenu):
            user.select_popup_item(
                rng.choice([item for item in menu.actions() if item.text() and item.isEnabled()]).text()
            )

    handlers = {
        QAbstractButton: lambda button: QTest.mouseClick(button, LEFT_BUTTON, pos=QPoint(8, button.height() // 2)),
        QComboBox: lambda combo_box: step_combo_box(combo_box, rng),
        QDoubleSpinBox: lambda editor: user.fill_field(editor, rng.choice([0, 7, 45, 400]), press_enter=False),
        QLineEdit: lambda editor: user.fill_field(editor, rng.choice(["churn", "(", ""])),
        QListWidget: lambda list_widget: click_random_point(list_widget.viewport(), rng),
        QTableView: click_cell,
    }
    usable_handlers = [
        (handler, widgets)
        for widget_type, handler in handlers.items()
        if (widgets := find_usable_widgets(dialog, widget_type))
    ]
    if "Save the changes" in user.visible_text:
        user.click_button("Discard")
    elif isinstance(dialog, QFileDialog) or rng.random() < 0.15:
        user.press_keys("Esc")
    else:
        handler, widgets = rng.choice(usable_handlers)
        handler(rng.choice(widgets))
        QTest.qWait(rng.choice([0, 30]))


def run_random_action(user, rng, menu_items):
    def choose_target():
        node_count = user.project.network.size
        if node_count and user.canvas.frame and len(user.canvas.frame.markers.style_indices) == node_count:
            return rng.randrange(node_count) if rng.random() < 0.8 else (40, 90)
        return rng.randrange(1, 300), rng.randrange(1, 200)

    def press_random_key():
        user.canvas.setFocus()
        user.press_keys(rng.choice(KEYS.split()))

    def set_random_option():
        name = rng.choice(list(SETTINGS))
        user.workspace.set_value(name, rng.choice(SETTINGS[name]))

    def click_random_button():
        # `check_targets_exist` has passed, so a button that is absent here is only hidden.
        buttons = find_usable_widgets(user.window, QAbstractButton)
        user.click_button(rng.choice(sorted(set(map(get_button_text, buttons)) & set(BUTTONS) | {"Data"})))

    def step_random_combo_box():
        controls = [widget for name in COMBO_BOX_NAMES for widget in user.window.findChildren(QWidget, name)]
        if visible_controls := [control for control in controls if control.isVisible()]:
            step_combo_box(rng.choice(visible_controls).editor, rng)

    def click_legend_entry():
        legend = user.window.lower_pane.legend
        click_random_point(legend, rng)
        QTest.keyClick(legend, Qt.Key.Key_Return)

    def drag_timeline():
        if (timeline := user.window.timeline).isVisible():
            start_x = rng.choice([58, timeline.width() - 14, rng.randrange(timeline.width())])
            user.drag_mouse((start_x, 20), (rng.randrange(timeline.width()), 20), widget=timeline)

    def click_inspector_link():
        links = [link for link in user.window.side_panel.inspector.findChildren(QAbstractButton) if link.isVisible()]
        QTest.mouseClick(rng.choice(links), LEFT_BUTTON)

    def drag_side_panel_edge():
        user.drag_mouse((0, 50), (rng.randrange(-120, 120), 50), widget=user.window.side_splitter.handle(1))

    if user.dialog is not None:
        return run_random_dialog_action(user, rng)
    action_weights = {
        lambda: user.click_canvas(choose_target(), rng.choice([NO_MODIFIER, SHIFT, CTRL])): 20,
        lambda: user.drag_mouse(choose_target(), choose_target()): 2,
        lambda: user.select_tab(rng.choice(list(TABS))): 8,
        lambda: user.select_menu_item(rng.choice(menu_items)): 1.5,
        lambda: user.drag_lasso((5, 60), (rng.randrange(100, 800), 400)): 3,
        lambda: user.fill_field(user.window.search_box, rng.choice(["a", "1", "(", "nothing"])): 2,
        click_inspector_link: 4,
        drag_side_panel_edge: 1,
        drag_timeline: 5,
        press_random_key: 30,
        set_random_option: 15,
        click_random_button: 10,
        step_random_combo_box: 8,
        click_legend_entry: 3,
    }
    return rng.choices(list(action_weights), list(action_weights.values()))[0]()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.soak
@pytest.mark.usefixtures("verified_targets")
def test_random_actions_raise_no_error(user, seed):
    rng, user.should_wait = random.Random(seed), False
    for _ in range(500):
        run_random_action(user, rng, MENU_ITEMS)
    user.wait_until_idle()
    assert len(user.canvas.frame.markers.style_indices) == user.project.network.size


@pytest.mark.soak
@pytest.mark.usefixtures("verified_targets")
@pytest.mark.parametrize("seed", range(2))
def test_random_actions_on_a_project_with_a_campaign(open_window, tmp_path, seed):
    early_calls, old_customers, late_calls, new_customers = OperatorSimulation(
        "contagion", seed, 600
    ).write_two_periods(tmp_path)
    api.contacts(early_calls, members=old_customers, control=0.3, budget=100, save=tmp_path / "a.churnscope")
    user = open_window(api.load(tmp_path / "a.churnscope", add=late_calls, members=new_customers))
    rng, user.should_wait = random.Random(seed), False
    for action_index in range(600):
        run_random_action(user, rng, CAMPAIGN_MENU_ITEMS)
        if action_index % 15 == 0:
            user.wait_until_idle()
    user.wait_until_idle()
    assert len(user.canvas.frame.markers.style_indices) == user.project.network.size


@pytest.mark.soak
@pytest.mark.usefixtures("verified_targets")
def test_random_actions_on_a_network_with_positions_and_categories(open_window):
    graph, generator = nx.convert_node_labels_to_integers(nx.grid_2d_graph(11, 11)), random.Random(0)
    for attributes in graph.nodes.values():
        attributes.update({name: generator.randrange(12) for name in ("village", "class")})
    rows, columns = np.divmod(np.arange(121.0), 11)
    user = open_window(replace(api.load(graph), file_x=columns, file_y=rows))
    assert user.find_button("Flip")
    rng, user.should_wait = random.Random(0), False
    for _ in range(500):
        run_random_action(user, rng, CAMPAIGN_MENU_ITEMS)
    user.wait_until_idle()
    assert len(user.canvas.frame.markers.style_indices) == user.project.network.size


def test_opening_during_a_job_and_quitting_during_a_layout(open_window):
    user = open_window(samples.generate_community_sample(CommunityOptions(30_000)))
    user.select_tab("evaluate")
    user.should_wait = False
    user.click_button("Compare methods")
    user.select_menu_item("Bank customers")
    user.wait_until_idle()
    assert (user.project.title, user.workspace.undo_stack.count()) == ("Bank customers", 0)
    user.select_menu_item("Generate a network…")
    user.fill_field("members", "150000")
    user.wait_until(lambda: user.project.network.size > 10 and user.workspace.jobs.running)
    assert user.window.close()
