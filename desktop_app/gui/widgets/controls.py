"""Controls generated from Option declarations and bound to an OptionSource."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, override

from PySide6.QtCore import QEvent, QLocale, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QLineEdit,
    QMainWindow,
    QWidget,
)

from desktop_app.gui.widgets.basic import (
    STRETCH,
    BoundWidget,
    create_button,
    create_label,
    create_row,
    enable_space_activation,
    format_tooltip,
)
from desktop_app.model.core.options import Option

_PLAYBACK_KEYS = (Qt.Key.Key_Home, Qt.Key.Key_End, Qt.Key.Key_Space)
_ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
# A longer choice would be truncated beside its label, so the combo box gets its own row.
_MAX_INLINE_CHOICE_LENGTH = 44
_POPUP_MARGIN = 36
_MAX_POPUP_WIDTH = 420
type ChoicesProvider = Callable[[], Mapping[Any, str]]


class OptionSource(Protocol):
    """Named options that controls read and write: a Workspace, FormValues or OptionBinding."""

    def get_option(self, name: str) -> Option: ...

    def get_value(self, name: str) -> Any: ...

    def set_value(self, name: str, value: Any) -> None: ...


class FormValues(QObject):
    """The OptionSource of a dialog, which holds its values until they are accepted."""

    changed = Signal()

    def __init__(self, parent: QObject, options: Mapping[str, Option], values: Mapping[str, Any]) -> None:
        super().__init__(parent)
        self._options = options
        self.values = {name: values.get(name, option.default) for name, option in options.items()}

    def get_option(self, name: str) -> Option:
        return self._options[name]

    def get_value(self, name: str) -> Any:
        return self.values[name]

    def set_value(self, name: str, value: Any) -> None:
        self.update_values(**{name: value})

    def update_values(self, **values: Any) -> None:
        """Set `values`, and emit `changed` if any differs from the current one."""
        if any(self.values[name] != value for name, value in values.items()):
            self.values |= values
            self.changed.emit()


class _InputFilter(QObject):
    """An event filter that makes an editor ignore wheel events and the window's shortcuts.

    Scrolling a panel must not change the values under the pointer, and a text box must not consume
    shortcuts such as Undo. A NumberBox also passes on the playback keys.
    """

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent) or _is_window_shortcut(watched, event):
            event.ignore()
            return True
        return False


def _is_window_shortcut(watched: QObject, event: QEvent) -> bool:
    """Return whether `event` would let `watched` override a shortcut that belongs to the window."""
    if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.ShortcutOverride:
        return False
    is_in_window = isinstance(watched, NumberBox) and isinstance(watched.window(), QMainWindow)
    if is_in_window and event.key() in _PLAYBACK_KEYS and not event.modifiers():
        return True
    has_control_modifier = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
    return has_control_modifier and event.key() in map(ord, "DEYZ")


def configure_input(widget: QWidget, name: str, help_text: str = "") -> Any:
    """Give `widget` an accessible `name`, a tooltip, a focus policy and an _InputFilter; return it."""
    widget.setAccessibleName(name)
    widget.setToolTip(format_tooltip(help_text))
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_InputFilter(widget))
    if isinstance(widget, QAbstractButton):
        enable_space_activation(widget)
    return widget


class NumberBox(QDoubleSpinBox):
    """A spin box that omits trailing zeros and accepts a decimal comma as well as a point."""

    def __init__(self, minimum: float, maximum: float, is_integer: bool, is_percent: bool = False) -> None:
        super().__init__()
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self._is_integer = is_integer
        self._display_scale = 100 if is_percent else 1
        self.setLocale(QLocale.c())
        self.setDecimals(0 if is_integer else 8)
        self.setRange(minimum * self._display_scale, maximum * self._display_scale)
        self.setSingleStep(0.01 if self.maximum() <= 1 and not is_integer else 1)
        self.setSuffix(" %" if is_percent else "")
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setCorrectionMode(QDoubleSpinBox.CorrectionMode.CorrectToNearestValue)
        self.setFixedWidth(44 if is_integer and maximum <= 100 else 84)

    @override
    def textFromValue(self, value: float) -> str:
        decimals = 4 - math.floor(math.log10(value)) if 0 < value < 100 else 2
        return f"{value:.{min(decimals, 8)}f}".rstrip("0").rstrip(".")

    @override
    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        text = self._normalise_commas(text)
        result: Any = super().validate(text, position)
        # Accept an out-of-range number; `valueFromText` clamps it.
        if re.fullmatch(r"\d{1,12}(\.\d{0,8})?( %)?", text):
            return QValidator.State.Acceptable, text, position
        return result

    @override
    def valueFromText(self, text: str) -> float:
        with suppress(ValueError):
            parsed_value = float(self._normalise_commas(text).removesuffix("%"))
            return min(max(parsed_value, self.minimum()), self.maximum())
        return self.value()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Release the focus on Enter; otherwise the keys that step through rounds would edit the number."""
        super().keyPressEvent(event)
        if event.key() in _ENTER_KEYS and isinstance(self.window(), QMainWindow):
            self.lineEdit().deselect()
            self.clearFocus()

    def _normalise_commas(self, text: str) -> str:
        """Treat a comma as a thousands separator in an integer, and as the decimal point otherwise."""
        return text.replace(",", "" if self._is_integer else ".")

    @property
    def number(self) -> float:
        """The value in the option's own unit: a fraction where a percentage is displayed."""
        return round(self.value()) if self._is_integer else round(self.value() / self._display_scale, 10)

    def show_number(self, number: float) -> None:
        """Display `number` without emitting `valueChanged`."""
        if abs(number - self.number) > 1e-8:
            with QSignalBlocker(self):
                self.setValue(number * self._display_scale)


class OptionControl(BoundWidget):
    """Base class of editors for one option of a source. The option's name is also the object name."""

    def __init__(self, source: OptionSource, name: str) -> None:
        super().__init__(source)
        self.setObjectName(name)
        self.source = source
        self.option_name = name
        self.option = source.get_option(name)

    def _configure_editor(self, editor: QWidget) -> Any:
        return configure_input(editor, self.option.label, self.option.help)

    def _add_editor_row(self, editor: QWidget, align_right: bool) -> None:
        """Add the option's label and `editor`, which fills the row unless `align_right` is set."""
        self.title_label = title_label = create_label(self.option.label, wrap=False)
        title_label.setToolTip(format_tooltip(self.option.help))
        title_label.setMinimumWidth(0 if align_right else 96)
        editor_row = create_row(title_label, STRETCH, editor) if align_right else create_row(title_label, editor)
        self.vbox.addWidget(editor_row)
        if not align_right:
            editor_row.layout().setStretchFactor(editor, 1)  # type: ignore[union-attr]

    def _set_value(self, value: Any) -> None:
        self.source.set_value(self.option_name, value)


class NumberControl(OptionControl):
    """A spin box for a numeric option."""

    def __init__(self, source: OptionSource, name: str) -> None:
        super().__init__(source, name)
        option = self.option
        editor = NumberBox(option.minimum or 0, option.maximum or 0, isinstance(option.default, int), option.percent)
        self.editor: NumberBox = self._configure_editor(editor)
        self.editor.valueChanged.connect(lambda: self._set_value(self.editor.number))
        self._add_editor_row(self.editor, align_right=True)

    def refresh_content(self) -> None:
        self.editor.show_number(self.source.get_value(self.option_name))


class CheckBoxControl(OptionControl):
    """A check box for a boolean option."""

    def __init__(self, source: OptionSource, name: str) -> None:
        super().__init__(source, name)
        self.editor: QCheckBox = self._configure_editor(QCheckBox(self.option.label))
        self.editor.clicked.connect(lambda: self._set_value(self.editor.isChecked()))
        self.vbox.addWidget(self.editor)

    def refresh_content(self) -> None:
        self.editor.setChecked(self.source.get_value(self.option_name))


class TextControl(OptionControl):
    """A line edit for a string option, applied when editing finishes."""

    def __init__(self, source: OptionSource, name: str, placeholder: str = "") -> None:
        super().__init__(source, name)
        self.editor: QLineEdit = self._configure_editor(QLineEdit(placeholderText=placeholder))
        self.editor.editingFinished.connect(self._commit_text)
        self._add_editor_row(self.editor, align_right=False)

    def _commit_text(self) -> None:
        self.editor.setModified(False)
        self._set_value(self.editor.text().strip())

    def refresh_content(self) -> None:
        if not self.editor.isModified():
            self.editor.setText(self.source.get_value(self.option_name))


class ChoiceControl(OptionControl):
    """A combo box for an option. `get_choices` maps values to texts, and defaults to the option's."""

    def __init__(self, source: OptionSource, name: str, get_choices: ChoicesProvider | None = None) -> None:
        super().__init__(source, name)
        self._get_choices = get_choices or (lambda: self.option.choices or {})
        self._displayed_choices: dict[Any, str] = {}
        self.editor: QComboBox = self._configure_editor(QComboBox(minimumContentsLength=6, maxVisibleItems=16))
        self.editor.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.editor.activated.connect(lambda index: self._set_value(list(self._displayed_choices)[index]))
        self._add_editor_row(self.editor, align_right=False)
        if max(map(len, (self.option.choices or {}).values()), default=0) > _MAX_INLINE_CHOICE_LENGTH:
            self.vbox.setSpacing(4)
            self.vbox.addWidget(self.editor)

    def refresh_content(self) -> None:
        choices = dict(self._get_choices())
        if list(choices.items()) != list(self._displayed_choices.items()):
            self._displayed_choices = choices
            self.editor.clear()
            self.editor.addItems(list(choices.values()))
            popup = self.editor.view()
            popup.setMinimumWidth(min(popup.sizeHintForColumn(0) + _POPUP_MARGIN, _MAX_POPUP_WIDTH))
        value = self.source.get_value(self.option_name)
        self.editor.setCurrentIndex(list(choices).index(value) if value in choices else 0)


class SegmentedControl(OptionControl):
    """A set of mutually exclusive buttons, for an option with few choices.

    A choice for which `is_applicable` is false is hidden, unless it is the current one.
    """

    def __init__(self, source: OptionSource, name: str, is_applicable: Callable[[Any], bool] = lambda _: True) -> None:
        super().__init__(source, name)
        self._is_applicable = is_applicable
        self.buttons = {}
        button_group = QButtonGroup(self)
        for value, text in (self.option.choices or {}).items():
            self.buttons[value] = create_button(text, partial(self._set_value, value), self.option.help, "segment")
            self.buttons[value].setCheckable(True)
            button_group.addButton(self.buttons[value])
        buttons = list(self.buttons.values())
        column_count = 2 if len(buttons) == 4 else 3
        self.vbox.setSpacing(4)
        for start in range(0, len(buttons), column_count):
            self.vbox.addWidget(create_row(*buttons[start : start + column_count], spacing=4))

    def refresh_content(self) -> None:
        current_value = self.source.get_value(self.option_name)
        self.buttons[current_value].setChecked(True)
        for value, button in self.buttons.items():
            button.setVisible(value == current_value or self._is_applicable(value))


def create_control(source: OptionSource, name: str) -> OptionControl:
    """Create the control that suits the type of the option `name`."""
    option = source.get_option(name)
    if option.choices:
        return ChoiceControl(source, name)
    return {bool: CheckBoxControl, str: TextControl}.get(type(option.default), NumberControl)(source, name)


def create_controls(source: OptionSource, *names: str) -> list[OptionControl]:
    return [create_control(source, name) for name in names]


class OptionBinding:
    """An OptionSource for one control, whose value is read by `getter` and written by `setter`."""

    def __init__(self, source: Any, option: Option, getter: Callable[[], Any], setter: Callable[[Any], None]) -> None:
        self.changed = source.changed
        self._option = option
        self._getter = getter
        self._setter = setter

    def get_option(self, name: str) -> Option:
        return self._option

    def get_value(self, name: str) -> Any:
        return self._getter()

    def set_value(self, name: str, value: Any) -> None:
        self._setter(value)
