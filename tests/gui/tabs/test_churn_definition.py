"""The window shows the churn definition, and changes it as one undoable edit."""

from desktop_app import api
from tests.support.carrier_simulation import Carrier, Config
from tests.support.forecast_scoring import CUTOFF_DAY


def test_definition_is_shown_changed_and_undone(open_window):
    carrier = Carrier(Config(1_000, involuntary=True, off_net=False))
    user = open_window(api.load(carrier.get_calls(0, CUTOFF_DAY), carrier.get_customers(CUTOFF_DAY)))
    user.select_tab("evaluate")
    assert "other than for non-payment; a line silent for 30 days is dormant." in user.visible_text
    assert " active, " in user.visible_text
    user.click_button("Change the churn definition…")
    user.fill_field(user.find_control("inactivity").editor, "14", press_enter=False)
    user.click_button("Ignore “non-payment”")
    user.click_button("OK")
    assert "in the next 30 days; a line silent for 14 days is dormant." in user.visible_text
    user.press_keys("Ctrl+Z")
    assert "other than for non-payment; a line silent for 30 days is dormant." in user.visible_text


def test_undated_network_shows_no_definition(open_window):
    user = open_window(api.sample("alike"))
    user.select_tab("evaluate")
    assert "churn definition" not in user.visible_text
