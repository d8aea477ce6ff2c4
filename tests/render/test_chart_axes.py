"""The size of a chart's axes."""

import numpy as np
import pytest
from PySide6.QtCore import QRectF

from desktop_app.render.charts.items import ChartWidget
from desktop_app.render.painters.text import TextStyle
from desktop_app.scene.frame.charts import Axis, LineChart, LineSeries
from desktop_app.scene.style.theme import LIGHT


@pytest.mark.parametrize("maximum", [1, 2, 3.9, 8, 1_000])
@pytest.mark.parametrize("height", [140, 400])
def test_y_axis_is_wider_than_every_tick_label(qtbot, maximum, height):
    line = LineSeries("", np.arange(2), np.array([0, maximum]), LIGHT.accent)
    widget = ChartWidget()
    qtbot.addWidget(widget)
    widget.show_chart(LineChart("", Axis(""), Axis(""), [line], None), LIGHT, QRectF(0, 0, 300, height))
    axis = widget.item.axes["left"]
    ((spacing, ticks),) = axis.tickValues(*axis.range, height)
    assert max(map(TextStyle(11).measure_width, axis.tickStrings(ticks, 1, spacing))) + 5 < axis.width()
