"""Sliders that update the results while they are dragged."""

import math
import time
from typing import override

from PySide6.QtCore import QLineF, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider, QStyle

from desktop_app.analysis.queries.graph import get_epidemic_threshold
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import create_label, format_tooltip
from desktop_app.gui.widgets.controls import NumberControl, configure_input
from desktop_app.render.painters.primitives import get_pen

_TICK_COUNT = 1000
_HANDLE_WIDTH = 16
_MAX_THROTTLE_SECONDS = 0.5
_MIN_THRESHOLD_POSITION = 0.4
_THRESHOLD_HELP = (
    "The epidemic threshold (tipping point) is 1 / λ_max(W). Below it, the signal's gain per round dies out. "
    "Above it, any risk can be amplified, that of the baseline too."
)


class JumpSlider(QSlider):
    """A slider whose handle jumps to a click. `marker_position` is a fraction of its length."""

    def __init__(self, name: str, help_text: str = "") -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marker_position: float | None = None
        self.marker_colour = "#000000"
        configure_input(self, name, help_text)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            position, span = round(event.position().x()) - _HANDLE_WIDTH // 2, self.width() - _HANDLE_WIDTH
            self.setValue(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), position, span))

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def show_value(self, value: int) -> None:
        """Display `value` without emitting a signal, unless the handle is being dragged."""
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setValue(value)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.marker_position is not None:
            x = _HANDLE_WIDTH / 2 + self.marker_position * (self.width() - _HANDLE_WIDTH)
            with QPainter(self) as painter:
                painter.setPen(get_pen(self.marker_colour, 2))
                painter.drawLine(QLineF(x, 2, x, self.height() - 2))


class SliderControl(NumberControl):
    """A number box and slider for an option from 0 to 1.

    The value is the slider's fractional position raised to `exponent`, for finer control near 0.
    """

    def __init__(self, workspace: Workspace, name: str, exponent: float = 1.0) -> None:
        super().__init__(workspace, name)
        self._workspace = workspace
        self._exponent = exponent
        self._last_submit_time = 0.0
        self.slider = JumpSlider(self.option.label, self.option.help)
        self.slider.setRange(0, _TICK_COUNT)
        self.slider.setSingleStep(_TICK_COUNT // 100)
        self.slider.setPageStep(_TICK_COUNT // 10)
        self.slider.valueChanged.connect(self._submit_value)
        self.slider.sliderReleased.connect(self._on_slider_released)
        self._retry_timer = QTimer(self, singleShot=True, interval=15)
        self._retry_timer.timeout.connect(self._submit_value)
        self.vbox.setSpacing(2)
        self.vbox.addWidget(self.slider)

    @property
    def _slider_value(self) -> float:
        value = (self.slider.value() / _TICK_COUNT) ** self._exponent
        return round(value, 2 if value >= 0.1 else 3 if value >= 0.01 else 5)

    def _submit_value(self) -> None:
        """Submit the slider's value. During a drag, throttle while jobs run and keep only the latest."""
        self.editor.show_number(self._slider_value)
        is_recent = time.monotonic() - self._last_submit_time < _MAX_THROTTLE_SECONDS
        if is_recent and self._workspace.jobs.foreground_jobs and self.slider.isSliderDown():
            self._retry_timer.start()
        else:
            self._last_submit_time = time.monotonic()
            self._workspace.set_value(self.option_name, self._slider_value, is_dragging=self.slider.isSliderDown())

    def _on_slider_released(self) -> None:
        if self._retry_timer.isActive():
            self._retry_timer.stop()
            self._workspace.set_value(self.option_name, self._slider_value, is_dragging=True)
        self._workspace.end_drag()

    def refresh_content(self) -> None:
        value = self.source.get_value(self.option_name)
        if not self.slider.isSliderDown() and value != self._slider_value:
            self.slider.show_value(round(_TICK_COUNT * value ** (1 / self._exponent)))
        if not self.slider.isSliderDown():
            super().refresh_content()


class BetaSlider(SliderControl):
    """The slider for β, with a marker at the epidemic threshold 1 / λ_max(W).

    The exponent is chosen to keep the marker well clear of the left end.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "beta")
        self.threshold_label = create_label(" ", "muted", wrap=False)
        self.threshold_label.setToolTip(format_tooltip(_THRESHOLD_HELP))
        self.vbox.addWidget(self.threshold_label)

    def refresh_content(self) -> None:
        super().refresh_content()
        threshold = self._workspace.query_or_default(None, lambda presenter: get_epidemic_threshold(presenter.analysis))
        if threshold is None:
            return
        beta = self.source.get_value(self.option_name)
        self._exponent = max(math.log(min(threshold, 1)) / math.log(_MIN_THRESHOLD_POSITION), 1)
        self.slider.marker_position = threshold ** (1 / self._exponent) if threshold <= 1 else None
        self.slider.marker_colour = self._workspace.theme.bands[2][0]
        self.slider.update()
        if threshold > 1:
            self.threshold_label.setText("Below the epidemic threshold at any β")
        else:
            comparison = "Above" if beta > threshold else "Below"
            self.threshold_label.setText(f"{comparison} the epidemic threshold, {threshold:.2g}")
        super().refresh_content()
