"""Playback of call records on the timeline."""

import numpy as np
import polars as pl
import pytest
from PIL import Image

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.playback import get_playback
from desktop_app.model.core.timestamps import parse_timestamp
from desktop_app.scene.style.theme import LIGHT, parse_rgb


@pytest.fixture
def call_project():
    """Ann calls Bo until she churns on 1 February. Bo churns later; Cy and Di do not."""
    days = pl.date_range(pl.date(2026, 1, 1), pl.date(2026, 3, 1), eager=True)
    call_series = [("Ann", "Bo", 30), ("Bo", "Cy", 40), ("Cy", "Di", 60), ("Di", "Cy", 60)]
    calls = pl.concat(
        pl.DataFrame({"from": caller, "to": callee, "time": days[:day_count]})
        for caller, callee, day_count in call_series
    )
    customers = {"id": ["Ann", "Bo", "Cy", "Di"], "churn_date": ["2026-02-01", "2026-02-11", None, None]}
    return api.load(calls, pl.DataFrame(customers), beta=0.5, strength_by="presence")


def test_playback_matches_manual_counts(call_project):
    playback = get_playback(Analysis(call_project))
    assert (playback.step_count, playback.churn_steps.tolist()) == (60, [31, 41, 60, 60])
    assert [playback.find_active_edges(step).sum() for step in (0, 43, 44, 53, 54)] == [3, 3, 2, 2, 1]
    assert playback.find_inactive_nodes(44).tolist() == [True, False, False, False]
    assert [array.tolist() for array in playback.predict_added_risk(32, 0.5)] == [[1], [0.5]]
    assert not len(playback.predict_added_risk(31, 0.5)[0])


def drag_timeline(user, start_date, end_date):
    timeline = user.window.timeline
    points = [(round(timeline.to_pixel_x(parse_timestamp(date_text))), 20) for date_text in (start_date, end_date)]
    user.drag_mouse(*points, widget=timeline)


def test_scrubbing_shows_expired_edges_and_churned_nodes(open_window, call_project):
    user = open_window(call_project)
    points = [user.get_point(node) for node in range(4)]
    midpoint = (points[0] + points[1]) / 2

    def measure_edge_darkness():
        patch = user.capture_pixels()[midpoint.y() - 2 : midpoint.y() + 3, midpoint.x() - 2 : midpoint.x() + 3]
        return 255 - patch[..., :3].min()

    drag_timeline(user, "2026-01-10", "2026-01-20T12:00")
    active_darkness, original_colour = measure_edge_darkness(), user.get_node_colour("Bo")
    assert user.canvas.frame.caption.status == "2026-01-20"
    drag_timeline(user, "2026-01-25", "2026-02-11T12:00")
    assert user.get_node_colour("Bo") != original_colour
    assert (
        "Of 1 member with a neighbour who had just churned, 1 churned" in user.window.lower_pane.formula.worked_example
    )
    user.press_keys("End")
    assert measure_edge_darkness() < active_darkness / 3
    assert points == [user.get_point(node) for node in range(4)]
    user.press_keys("Esc")
    assert not user.workspace.view.in_time


def test_call_window_and_cutoff_can_be_dragged(open_window, call_project):
    user = open_window(call_project)
    user.select_tab("evaluate")
    drag_timeline(user, "2026-01-30", "2026-01-20")
    assert user.project.time.cutoff == "2026-01-20"
    drag_timeline(user, "2026-01-01", "2026-02-05")
    assert user.project.call_options.since == "2026-02-05" and len(user.project.network.edges) == 2
    user.window.timeline.setFocus()
    user.press_keys("Left")
    assert user.project.call_options.since == "2026-02-04"
    user.press_keys("Ctrl+Z", "Ctrl+Z")
    assert len(user.project.network.edges) == 3


def test_playback_is_exported(app, call_project, tmp_path):
    api.snapshot(call_project, tmp_path / "day.svg", at="2026-02-11")
    assert "2026-02-11" in (tmp_path / "day.svg").read_text()
    api.snapshot(call_project, tmp_path / "all.gif", at="2026-01-01", size=(640, 400))
    with Image.open(tmp_path / "all.gif") as animation:
        assert animation.n_frames == 60
        animation.seek(41)
        colour_difference = np.array(animation.convert("RGB"), int) - parse_rgb(LIGHT.seed_node)
    assert (np.abs(colour_difference).max(axis=2) < 12).sum() > 50
    with pytest.raises(api.InputError, match="run from 2026-01-01 to 2026-03-01"):
        api.snapshot(call_project, tmp_path / "day.png", at="2026-05-01")
