"""Input that arrives after a change of state, and before the refresh that follows it."""

import pytest
from PySide6.QtTest import QTest

from desktop_app.scene.geometry.tiling import Tiling
from tests.support.simulated_user import LEFT_BUTTON


@pytest.mark.parametrize("button_text", ["Start signal", "Label"])
def test_selection_button_changes_nothing_once_the_selection_is_cleared(user, button_text):
    user.drag_lasso((5, 60), (800, 400))
    button, project = user.find_button(button_text), user.project
    user.workspace.set_view(selection=None)
    assert button.isVisible()
    QTest.mouseClick(button, LEFT_BUTTON)
    user.wait_until_idle()
    assert user.project is project


def test_tiling_of_the_next_frame_leaves_the_layers_of_the_last(user):
    user.click_canvas(0)
    user.click_button("More")
    user.click_button("Pin to compare")
    layers = user.canvas.layers
    panels = layers.panels
    assert len(panels) == 3
    layers.set_camera(user.canvas.camera, Tiling((400, 300), (400, 300)))
    assert layers.panels is panels and layers.is_rendered
