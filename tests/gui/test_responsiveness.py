"""How much work the GUI thread does, in counts: queries, renders and chart items."""

import os
import subprocess
import sys
import threading

import pytest
from PySide6.QtWidgets import QGraphicsScene

from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.gui.canvas import layers
from desktop_app.gui.state.jobs import Job
from desktop_app.gui.state.query_widgets import RefreshGuard
from desktop_app.gui.state.scheduling import worker_gate
from desktop_app.gui.tabs.common.chart_view import ChartView
from desktop_app.model.core.progress import check_cancellation
from desktop_app.render.charts.elements import CurveItem
from desktop_app.render.charts.items import ChartWidget
from desktop_app.scene.tabs.spread.propagation import SpreadPresenter
from tests.support.simulated_user import CTRL


def record_calls(monkeypatch, owner, name):
    """Return a list that receives the calling thread at each call of `owner.name`."""
    threads, function = [], getattr(owner, name)

    def record_call(*args):
        threads.append(threading.current_thread())
        return function(*args)

    monkeypatch.setattr(owner, name, record_call)
    return threads


def test_a_finished_job_refreshes_only_the_widgets_that_wait(user, monkeypatch):
    user.click_canvas("Alex")
    workspace, release_event = user.workspace, threading.Event()
    wait_for_release = query(lambda _: QueryCall(release_event.wait))
    outcomes, guard = [], RefreshGuard(workspace)
    workspace.changed.connect(
        lambda: guard.refresh_if_stale(lambda: outcomes.append(workspace.run_query(wait_for_release)))
    )
    workspace.notify_changed()
    user.wait_until(lambda: outcomes)
    charts = record_calls(monkeypatch, SpreadPresenter, "build_leavers_chart")
    renders = record_calls(monkeypatch, layers._NodeLayerSpec, "render_nodes")
    release_event.set()
    user.wait_until_idle()
    assert [type(outcome).__name__ for outcome in outcomes] == ["Pending", "Ready"]
    assert (len(charts), len(renders)) == (0, 0)
    user.press_keys(",")
    assert (len(charts), len(renders)) == (1, 1)


def test_a_large_picture_is_rendered_off_the_gui_thread(open_window, monkeypatch):
    user = open_window("alike")
    threads = record_calls(monkeypatch, layers._NodeLayerSpec, "render_nodes")
    user.click_canvas(3)
    assert threads and threading.main_thread() not in threads
    assert user.canvas.layers.panels[0].frame is user.canvas.frame


def test_a_chart_is_updated_in_place(user):
    user.click_canvas("Alex")
    (view,) = [view for view in user.window.findChildren(ChartView) if view.isVisible() and view.chart]
    scene = view.findChild(ChartWidget).scene()
    items = set(scene.items())
    curves = [item for item in items if isinstance(item, CurveItem)]
    earlier_counts = {curve.yData[-1] for curve in curves}
    user.fill_field("beta", 0.9)
    assert set(scene.items()) == items
    assert earlier_counts != {curve.yData[-1] for curve in curves} == {line.y[-1] for line in view.chart.lines}


def test_charts_are_painted_after_a_change_of_theme_and_scale(user):
    """Both replace or resize the chart items, which crashed Qt while the scene had a spatial index."""
    user.click_canvas("Alex")
    user.click_canvas("Kai", CTRL)
    user.select_menu_item("Dark")
    user.press_keys("F5")
    widgets = list(filter(ChartWidget.isVisible, user.window.findChildren(ChartWidget)))
    assert len(widgets) == 3
    for widget in widgets:
        assert widget.scene().itemIndexMethod() == QGraphicsScene.ItemIndexMethod.NoIndex
        assert user.capture_pixels(widget)[..., :3].std() > 10


def test_a_job_pauses_at_a_checkpoint_while_the_gate_is_closed(user, monkeypatch):
    monkeypatch.setattr("desktop_app.gui.state.scheduling._MAX_PAUSE_SECONDS", 60)
    jobs = user.workspace.jobs
    with worker_gate.set_open(False):
        job = jobs.start_job(Job("paused", check_cancellation))
        with pytest.raises(TimeoutError):
            job.future.result(0.05)
        jobs.timeout_seconds = 60
        assert jobs.wait_for_job(job)


_PRIORITY_SCRIPT = """
import os
from concurrent.futures import ThreadPoolExecutor
from desktop_app.gui.state.scheduling import lower_worker_priority, prioritise_gui_thread

def measure_worker_niceness():
    return ThreadPoolExecutor(1, initializer=lower_worker_priority).submit(os.nice, 0).result()

print(measure_worker_niceness())
prioritise_gui_thread()
print(measure_worker_niceness(), os.nice(0))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a nice value for each thread.")
def test_only_the_application_lowers_the_priority_of_jobs():
    output = subprocess.check_output([sys.executable, "-c", _PRIORITY_SCRIPT], text=True)
    niceness = os.nice(0)
    assert list(map(int, output.split())) == [niceness, min(niceness + 10, 19), niceness]
