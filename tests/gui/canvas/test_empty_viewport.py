"""The canvas and exported figures draw correctly with no node in view."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from desktop_app import api
from desktop_app.analysis.context import Analysis
from desktop_app.project import edits
from desktop_app.project.view import NodeSelection, View
from desktop_app.render.export.figure import Figure
from desktop_app.render.export.writers import export_figure
from desktop_app.scene.figure_options import FigureOptions
from desktop_app.scene.geometry.camera import Camera
from tests.support.networks import build_operator_project
from tests.support.simulated_user import NO_MODIFIER


@pytest.fixture(scope="module")
def large_project():
    return edits.ensure_layout(build_operator_project(5_000))


def scroll_wheel(user, notch_count):
    viewport = user.canvas.viewport()
    position = QPointF(viewport.rect().center())
    event = QWheelEvent(
        position, viewport.mapToGlobal(position), QPoint(), QPoint(0, 120 * notch_count),
        Qt.MouseButton.NoButton, NO_MODIFIER, Qt.ScrollPhase.NoScrollPhase, False,
    )  # fmt: skip
    QApplication.sendEvent(viewport, event)
    user.wait_until_idle()


def count_visible_nodes(user):
    camera = user.canvas.layers.projection.camera
    points = camera.to_screen(user.project.required_layout.xy)
    return int(((points >= 0) & (points <= (camera.width, camera.height))).all(axis=1).sum())


def test_community_map_can_be_dragged_off_the_canvas(open_window, large_project):
    user = open_window(large_project)
    scroll_wheel(user, -12)
    assert user.canvas.layers.projection.is_map
    assert count_visible_nodes(user) == 5_000
    for _ in range(3):
        user.drag_mouse((20, 120), (620, 120))
    assert count_visible_nodes(user) == 0
    user.move_mouse((300, 200))
    user.drag_lasso((100, 100), (300, 300))
    user.click_canvas((300, 200))
    for _ in range(8):
        scroll_wheel(user, 3)
        user.capture_pixels()
    assert not user.canvas.layers.projection.is_map


@pytest.mark.parametrize("is_large", [False, True])
def test_figure_of_an_empty_view_is_exported(app, tmp_path, large_project, is_large):
    project = edits.set_seed_nodes(large_project if is_large else api.sample("karate"), [0])
    analysis = Analysis(edits.ensure_layout(project))
    fitted_camera = Camera.fit_layout(analysis.project.required_layout, 640, 400)
    views = [
        View(selected=1),
        View(colour_by="group", selection=NodeSelection(np.arange(20), "first")),
        View(only="ties>1000000"),
        View(focus=1),
        View("act"),
    ]
    for view in views:
        for zoom in (0.05, 0.15, 0.3, 1, 20):
            camera = replace(
                fitted_camera, x=fitted_camera.x + 1e5 / fitted_camera.scale, scale=fitted_camera.scale * zoom
            )
            figure = Figure(analysis, view, FigureOptions(width=640, height=400), camera)
            for suffix in (".png", ".svg"):
                export_figure(figure, tmp_path / f"empty{suffix}")
