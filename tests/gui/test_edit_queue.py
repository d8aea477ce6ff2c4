"""Edits that are queued while an earlier edit is still running."""

import threading
from dataclasses import replace

import pytest

from desktop_app import api
from desktop_app.gui.documents import actions as documents
from desktop_app.loading import samples
from desktop_app.model.synthetic import CommunityOptions
from desktop_app.project import graph_edits


@pytest.fixture
def release_queue(user):
    """Block the edit queue with a slow edit, and yield a function that releases it."""
    release_event = threading.Event()

    def run_blocking_edit(project):
        release_event.wait(30)
        return replace(project, title="Held up")

    def release_edit():
        release_event.set()
        user.should_wait = True
        user.wait_until_idle()

    user.should_wait = False
    user.workspace.submit_edit("Hold up", run_blocking_edit, is_slow=True)
    yield release_edit
    release_event.set()


def test_two_rapid_inserts_on_a_large_network_add_two_nodes(open_window):
    user = open_window(samples.generate_community_sample(CommunityOptions(40_000, 1.0)))
    user.should_wait = False
    user.press_keys("Insert", "Insert")
    user.wait_until_idle()
    assert user.project.network.ids[-2:].to_list() == ["A", "B"]
    assert (user.project.required_layout.xy[-1] != user.project.required_layout.xy[-2]).any()


def test_rename_queued_after_a_removal_targets_the_clicked_node(user, release_queue):
    user.select_context_item("Bea", "Remove")
    user.select_context_item("Gita", "Rename…")
    user.fill_field("answer", "Gitanjali")
    release_queue()
    network = user.project.network
    assert network.names.filter(network.ids != network.names).to_list() == ["Gitanjali"]
    assert network.ids[network.resolve_nodes(["Gitanjali"])[0]] == "Gita"
    assert network.ids[user.workspace.view.selected] == "Gita" and "Bea" not in network.ids


def test_edit_of_a_removed_node_is_rejected_and_later_edits_run(user, release_queue):
    for name in ("Bea", "Bea", "Kai"):
        user.select_context_item(name, "Remove")
    release_queue()
    assert "“Bea” is no longer in the network" in user.visible_text
    assert user.project.network.size == 10


def test_undo_and_save_run_in_queue_order(user, release_queue, tmp_path):
    user.select_context_item("Bea", "Remove")
    user.select_context_item("Kai", "Remove")
    user.press_keys("Ctrl+Z", "Ctrl+S")
    user.select_files(tmp_path / "kept.churnscope")
    assert user.project.network.size == 12
    release_queue()
    saved_project = api.load(tmp_path / "kept.churnscope")
    assert (saved_project.title, "Bea" in saved_project.network.ids, "Kai" in saved_project.network.ids) == (
        "Held up",
        False,
        True,
    )


def test_queued_setting_changes_end_at_the_last_value(user, release_queue):
    for rounds in (3, 6):
        user.workspace.set_value("rounds", rounds)
    release_queue()
    assert user.project.spread.rounds == 6


def test_cancelling_a_slow_edit_preserves_later_edits(user, release_queue):
    user.workspace.submit_edit("Remove", graph_edits.remove_node, user.workspace.get_node_ref(0))
    user.wait_until(user.window.status_bar.cancel_button.isVisible)
    user.click_button("Cancel")
    release_queue()
    assert (user.project.title, user.project.network.size) == ("Twelve friends", 11)


@pytest.mark.parametrize(("button_text", "expected_node_count"), [("Cancel", 11), ("Discard", 10)])
def test_edits_made_during_loading_trigger_the_save_prompt(user, monkeypatch, button_text, expected_node_count):
    release_event = threading.Event()
    bank = samples.load_sample("bank")
    monkeypatch.setattr(documents.samples, "load_sample", lambda name: release_event.wait(30) and bank)
    user.should_wait = False
    user.select_menu_item("Bank customers")
    user.select_context_item("Lena", "Remove")
    release_event.set()
    user.should_wait = True
    user.wait_until_idle()
    assert "Save the changes to “Twelve friends”?" in user.visible_text
    user.click_button(button_text)
    assert user.project.network.size == expected_node_count
