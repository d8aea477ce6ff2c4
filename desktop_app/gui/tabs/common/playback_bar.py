"""Playback controls for the rounds of an iterative method."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QToolButton

from desktop_app.gui.state.query_widgets import QueryWidget
from desktop_app.gui.tabs.common.context import WindowContext
from desktop_app.gui.tabs.common.sliders import JumpSlider
from desktop_app.gui.widgets.basic import STRETCH, create_label, create_row
from desktop_app.gui.widgets.controls import NumberBox, configure_input
from desktop_app.gui.widgets.style import create_icon
from desktop_app.project.settings import SETTINGS
from desktop_app.scene.tabs.presenter import Presenter


class PlaybackBar(QueryWidget[tuple[int, int]]):
    """The current round, a slider and playback buttons. With `is_count_editable`, also the round count."""

    def __init__(self, context: WindowContext, is_count_editable: bool = False) -> None:
        super().__init__(context.workspace)
        self._player = player = context.player
        option = SETTINGS["rounds"]
        self.round_box = configure_input(NumberBox(0, 100, is_integer=True), "Round on show")
        self.round_box.valueChanged.connect(lambda: player.go_to_round(self.round_box.number))
        self.count_box = configure_input(NumberBox(0, option.maximum or 0, is_integer=True), option.label, option.help)
        self.count_box.valueChanged.connect(lambda: context.workspace.set_value("rounds", self.count_box.number))
        self._count_label = create_label(wrap=False)
        self._is_count_editable = is_count_editable
        self._icon_state = ("", False)
        self.slider = JumpSlider("Round")
        self.slider.setPageStep(1)
        self.slider.valueChanged.connect(player.go_to_round)
        self.buttons: dict[str, QToolButton] = {}
        for name, text, callback in [
            ("start", "Back to round 0 (Home)", lambda: player.go_to_round(0)),
            ("back", "One round back (,)", lambda: player.move_by_rounds(-1)),
            ("play", "Play or pause (Space)", player.toggle_playback),
            ("forward", "One round forward (.)", lambda: player.move_by_rounds(1)),
        ]:
            self.buttons[name] = configure_input(QToolButton(), text, text)
            self.buttons[name].clicked.connect(callback)
        self._unit_label = create_label("Round", wrap=False)
        round_row = create_row(self._unit_label, self.round_box, self._count_label, self.count_box, spacing=5)
        self.count_box.setVisible(is_count_editable)
        self.vbox.setSpacing(2)
        self.vbox.addWidget(create_row(round_row, STRETCH, *self.buttons.values(), spacing=0))
        self.vbox.addWidget(self.slider)

    def refresh_content(self) -> None:
        theme = self._workspace.theme
        is_playing = self._player.is_playing
        if self._icon_state != (theme.name, is_playing):
            self._icon_state = (theme.name, is_playing)
            for name, tool_button in self.buttons.items():
                icon_name = "pause" if is_playing and name == "play" else name
                tool_button.setIcon(create_icon(icon_name, theme.accent if name == "play" else theme.muted))
        self._unit_label.setText(self._workspace.query_or_default("Round", lambda presenter: presenter.step_name))
        super().refresh_content()

    def compute_result(self, presenter: Presenter) -> tuple[int, int]:
        return presenter.current_round, presenter.count_rounds()

    def show_result(self, result: tuple[int, int] | None) -> None:
        round_index, last_round = result or (0, 0)
        with QSignalBlocker(self.slider), QSignalBlocker(self.round_box):
            self.slider.setMaximum(last_round)
            self.round_box.setMaximum(max(last_round, 100))
        self.slider.show_value(round_index)
        self.round_box.show_number(round_index)
        self.count_box.show_number(last_round)
        self._count_label.setText("of" if self._is_count_editable else f"of {last_round}")
