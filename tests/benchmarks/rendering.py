"""The speed benchmarks that run in a real window, timed from input event to finished paint."""

import statistics
import tempfile
from functools import cache, partial

import numpy as np
import polars as pl
import pyqtgraph as pg
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from desktop_app import api
from desktop_app.model.synthetic import CallSampleOptions, generate_call_records
from desktop_app.project import edits
from tests.benchmarks.gui_timing import CANVAS_SIZE, TEMPORARY_DIRECTORY, PaintTimer, open_window, run_python
from tests.benchmarks.timing import (
    format_duration,
    generate_project,
    measure_median_seconds,
    measure_seconds,
    print_comparison,
    print_row,
    write_edges,
)
from tests.support.networks import build_operator_project
from tests.support.simulated_user import LEFT_BUTTON


@cache
def build_seeded_project(node_count):
    """Return a laid-out generated project whose three highest-degree nodes are seed nodes."""
    project = edits.ensure_layout(generate_project(node_count))
    return edits.set_seed_nodes(project, np.argsort(-project.network.adjacency.degree)[:3])


def _shows_new_frame(canvas, previous_frame):
    """Return whether the node layer has been rendered for a frame other than `previous_frame`."""
    return canvas.frame is not previous_frame and canvas.layers.panels[0].frame is canvas.frame


def measure_step(user):
    paint_timer, times = PaintTimer(user.canvas.viewport()), []
    for key in ([Qt.Key.Key_Comma] * 6 + [Qt.Key.Key_Period] * 6) * 2:
        press_key, previous_frame = (partial(QTest.keyClick, user.window.windowHandle(), key), user.canvas.frame)
        times.append(paint_timer.measure_latency(press_key, partial(_shows_new_frame, user.canvas, previous_frame)))
        user.wait_until_idle()
    return statistics.median(times)


def measure_pan(widget):
    paint_timer, handle = PaintTimer(widget.viewport()), widget.window().windowHandle()
    start, times = widget.mapTo(widget.window(), QPoint(30, 300)), []
    QTest.mousePress(handle, LEFT_BUTTON, pos=start)
    for move in range(1, 12):
        QTest.qWait(20)
        times.append(paint_timer.measure_latency(partial(QTest.mouseMove, handle, start + QPoint(9 * move, 0))))
    QTest.mouseRelease(handle, LEFT_BUTTON, pos=start)
    return statistics.median(times)


def measure_redraw(user):
    """Return the seconds from a zoom to the full redraw, at the slowest of eight levels."""
    paint_timer, layers = PaintTimer(user.canvas.viewport()), user.canvas.layers
    times = [
        paint_timer.measure_latency(partial(user.canvas.zoom_by, 2), lambda: layers.is_up_to_date) for _ in range(8)
    ]
    user.canvas.fit_network()
    user.wait_until_idle()
    return max(times)


def measure_zoom(widget):
    paint_timer, handle = PaintTimer(widget.viewport()), widget.window().windowHandle()
    centre = widget.mapTo(widget.window(), widget.rect().center())
    scroll_wheel = partial(QTest.wheelEvent, handle, centre, QPoint(0, 40))
    return statistics.median(paint_timer.measure_latency(scroll_wheel) for _ in range(9))


def measure_graph_item(project):
    """Draw `project` as a pyqtgraph GraphItem; return its recolouring seconds and the widget."""
    edges, widget, item = project.network.edges, pg.GraphicsView(), pg.GraphItem()
    widget.setCentralItem(box := pg.ViewBox(lockAspect=True))
    box.addItem(item)
    widget.resize(*CANVAS_SIZE)
    brushes = np.array([pg.mkBrush(pg.intColor(shade, 36)) for shade in range(36)])
    endpoints = np.column_stack([edges.sources, edges.targets])
    item.setData(pos=project.required_layout.xy, adj=endpoints, size=3, symbolPen=None)
    widget.show()
    QTest.qWaitForWindowExposed(widget)
    paint_timer, rng = PaintTimer(widget.viewport()), np.random.default_rng(0)

    def set_random_colours():
        item.scatter.setBrush(brushes[rng.integers(36, size=project.network.size)])

    return measure_median_seconds(lambda: paint_timer.measure_latency(set_random_colours), 3), widget


def run_frame_benchmark():
    user = open_window(build_seeded_project(100_000))
    step_seconds, pan_seconds, zoom_seconds = (measure_step(user), measure_pan(user.canvas), measure_zoom(user.canvas))
    user.canvas.fit_network()
    user.wait_until_idle()
    redraw_seconds = measure_redraw(user)
    user.close_window()
    recolour_seconds, peer_widget = measure_graph_item(build_seeded_project(100_000))
    print_comparison("Step and repaint, 100k", step_seconds, "`GraphItem` recolour", recolour_seconds, min_speedup=30)
    print_comparison("Pan frame, 100k", pan_seconds, "`GraphItem` pan", measure_pan(peer_widget), min_speedup=20)
    peer_zoom_seconds = measure_zoom(peer_widget)
    print_comparison("Zoom frame, 100k", zoom_seconds, "`GraphItem` zoom", peer_zoom_seconds, min_speedup=20)
    print_comparison(
        "Sharp again after a zoom, 100k", redraw_seconds, "`GraphItem` zoom", peer_zoom_seconds, max_ratio=1
    )
    peer_widget.close()


def run_million_node_benchmark():
    user = open_window(build_seeded_project(1_000_000))
    step_seconds, redraw_seconds = measure_step(user), {"1M": measure_redraw(user)}
    user.close_window()
    user = open_window(edits.ensure_layout(build_operator_project(1_000_000)))
    redraw_seconds["operator of 1M"] = measure_redraw(user)
    user.close_window()
    _, peer_widget = measure_graph_item(build_seeded_project(100_000))
    zoom_seconds = measure_zoom(peer_widget)
    peer_widget.close()
    for name, seconds in redraw_seconds.items():
        print_comparison(
            f"Sharp again after a zoom, {name}", seconds, "`GraphItem` zoom at 100k", zoom_seconds, max_ratio=1
        )
    recolour_seconds, peer_widget = measure_graph_item(build_seeded_project(10_000))
    peer_widget.close()
    print_comparison("Step and repaint, 1M", step_seconds, "`GraphItem` recolour at 10k", recolour_seconds, max_ratio=1)


def run_interaction_benchmark():
    """Time hovering, selecting, recolouring and scrubbing, zoomed in to individual nodes."""
    user = open_window(edits.set_seed_nodes(edits.ensure_layout(build_operator_project(200_000)), [0]))
    canvas, workspace = user.canvas, user.workspace
    user.press_keys(*["Ctrl++"] * 4)
    step_seconds, paint_timer = measure_step(user), PaintTimer(canvas.viewport())
    nodes = canvas.layers.projection.nodes[5_000::900][:9].tolist()

    def measure_action(action, is_done):
        previous_frame = canvas.frame
        seconds = paint_timer.measure_latency(action, lambda: is_done(previous_frame))
        user.wait_until_idle()
        return seconds

    def measure_hover(node):
        point = canvas.viewport().mapTo(user.window, user.get_point(node))
        return measure_action(partial(QTest.mouseMove, user.window.windowHandle(), point), bool)

    def measure_view_change(**changes):
        return measure_action(partial(workspace.set_view, **changes), partial(_shows_new_frame, canvas))

    times = {"Hover": map(measure_hover, nodes)}
    times["Select"] = (measure_view_change(selected=node) for node in nodes)
    times["Recolour"] = (measure_view_change(colour_by=name) for name in ["plan", "arpu", "group", "label"] * 2)
    times["Scrub time"] = (
        measure_view_change(in_time=True, colour_by="auto", selected=-1, round=round_index)
        for round_index in range(20, 31)
    )
    for name, durations in times.items():
        print_comparison(
            f"{name}, operator of 200,000", statistics.median(durations), "our step", step_seconds, max_ratio=2
        )
    user.close_window()


_EXIT_AFTER_PAINT = """
import os
import pyqtgraph as pg
def exit_after_paint(is_ready):
    paint = pg.GraphicsView.paintEvent
    def paint_and_exit(view, event):
        paint(view, event)
        if is_ready(view):
            os._exit(0)
    pg.GraphicsView.paintEvent = paint_and_exit
"""
_PYQTGRAPH_SCRIPT = _EXIT_AFTER_PAINT + "exit_after_paint(bool); window = pg.plot([1, 2]); pg.exec()"
_LAUNCH_SCRIPT = f"""
from desktop_app.cli.main import main
import desktop_app.cli.arguments  # Before Qt, as in a real launch.
{_EXIT_AFTER_PAINT}
exit_after_paint(lambda view: hasattr(view, "layers") and view.layers.projection)
main([])
"""


def run_launch_benchmark():
    timings = [
        [measure_seconds(partial(run_python, "-c", code)) for code in (_LAUNCH_SCRIPT, _PYQTGRAPH_SCRIPT)]
        for _ in range(10)
    ]
    seconds, peer_seconds = np.median(timings[1:], axis=0)
    print_comparison("Launch to first picture", seconds, "a bare pyqtgraph window", peer_seconds, max_ratio=2)
    with tempfile.TemporaryDirectory() as cache_directory:
        uncached_seconds = measure_seconds(lambda: run_python("-c", _LAUNCH_SCRIPT, NUMBA_CACHE_DIR=cache_directory))
    print_comparison("The same, with no compiled code cached", uncached_seconds, "the same", peer_seconds, max_ratio=2)


_GUI_MEMORY_SCRIPT = """
import sys
from tests.benchmarks import rendering, timing
user = rendering.open_window(rendering.api.sample("friends"))
user.window.context.documents.open_from_arguments({"network": sys.argv[1]})
user.wait_until_idle()
user.click_canvas(5)
rendering.measure_step(user)
print(timing.read_peak_megabytes())
user.close_window()
"""


def run_memory_benchmark():
    api.save(build_seeded_project(1_000_000), project_path := TEMPORARY_DIRECTORY / "million.churnscope")
    edge_path = write_edges(build_seeded_project(1_000_000), TEMPORARY_DIRECTORY / "million.csv")
    for kind, path in [("a project", project_path), ("CSV, with layout", edge_path)]:
        peak_gigabytes = float(run_python("-c", _GUI_MEMORY_SCRIPT, path)) / 1000
        target = "≤ 1.5 GB" + " MISSED" * (peak_gigabytes > 1.5)
        print_row(f"Peak memory in the window, 1M from {kind}", f"{peak_gigabytes:.2f} GB", "", "", "", target)


_IMPORT_SCRIPT = """
import sys
from desktop_app import api
from tests.benchmarks import timing
print(timing.measure_seconds(lambda: api.load(sys.argv[1])), timing.read_peak_megabytes())
"""


def run_call_import_benchmark():
    network, calls, _ = generate_call_records(CallSampleOptions(225_000))
    records, path = calls.records[:20_000_000], TEMPORARY_DIRECTORY / "calls.csv"
    table = pl.DataFrame({endpoint: network.ids.gather(records[endpoint]) for endpoint in ("caller", "callee")})
    times = pl.from_epoch(pl.Series(records["time"].astype(np.int64)))
    table = table.with_columns(time=times, duration=records["duration"].astype(np.int64))
    table.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    seconds, peak_megabytes = map(float, run_python("-c", _IMPORT_SCRIPT, path).split())
    target = "< 2 GB" + " MISSED" * (peak_megabytes >= 2_000)
    print_row(
        f"Open {len(table):,} call rows", format_duration(seconds), "", "", f"{peak_megabytes / 1000:.2f} GB", target
    )


BENCHMARKS = (
    run_frame_benchmark,
    run_million_node_benchmark,
    run_interaction_benchmark,
    run_launch_benchmark,
    run_memory_benchmark,
    run_call_import_benchmark,
)
