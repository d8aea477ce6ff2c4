"""The node and edge filters above the canvas."""

from contextlib import suppress
from typing import override

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy

from desktop_app.analysis.attributes.conditions import Condition
from desktop_app.analysis.attributes.registry import get_attributes
from desktop_app.gui.nodes.attribute_choice import AttributeChoiceControl
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import STRETCH, BoundWidget, create_button, create_row
from desktop_app.gui.widgets.controls import ChoiceControl, NumberControl, OptionBinding, TextControl
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.options import Option
from desktop_app.project.view import View

FILTER_OPTION_NAMES = ("least_risk", "only_label", "only", "least_strength")
_MIN_SINGLE_ROW_WIDTH = 820
_ATTRIBUTE_OPTION = Option("", "Only", "Show only members with some values of this attribute.")
_VALUES_OPTION = Option("", "", "One value or several, a bound such as > 5, or != and a value to leave out.")


class FilterBar(BoundWidget):
    """Filter controls. Closing the bar clears them, so that no filter is active while invisible."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._attribute = "ties"
        risk_control = NumberControl(workspace, "least_risk")
        weight_control = NumberControl(workspace, "least_strength")
        self._label_control = ChoiceControl(
            workspace, "only_label", lambda: {"": "Any"} | {name: name for name in workspace.project.labels.classes}
        )
        attribute_binding = OptionBinding(
            workspace, _ATTRIBUTE_OPTION, lambda: self._parse_condition().attribute, self._set_attribute
        )
        attribute_control = AttributeChoiceControl(workspace, "only_attribute", source=attribute_binding)
        self._values_control = TextControl(
            OptionBinding(workspace, _VALUES_OPTION, self._format_values, self._set_values), "only_values"
        )
        self._values_control.editor.setAccessibleName("Values to show")
        for filter_control in (self._label_control, self._values_control):
            filter_control.title_label.setMinimumWidth(0)
        for number_control in (risk_control, weight_control):
            number_control.editor.setFixedWidth(58)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.vbox.setContentsMargins(18, 6, 10, 6)
        reset_button = create_button("Show all", self.reset_and_hide)
        self.vbox.setSpacing(8)
        self.vbox.addWidget(create_row(attribute_control, self._values_control, spacing=0))
        self.vbox.addWidget(create_row(risk_control, weight_control, self._label_control, STRETCH, reset_button))
        workspace.project_opened.connect(self._show_if_active)
        self.hide()

    def _parse_condition(self) -> Condition:
        """Parse the view's `only` filter; if it is invalid, return an empty condition on the attribute."""
        with suppress(InputError):
            return Condition.from_text(self._workspace.view.only)
        return Condition(self._attribute, "=", "")

    def _set_attribute(self, attribute: str) -> None:
        self._attribute = attribute
        self._workspace.set_view(only="")

    def _format_values(self) -> str:
        condition = self._parse_condition()
        return f"{condition.operator_symbol} {condition.value}".removeprefix("= ")

    def _set_values(self, text: str) -> None:
        """Filter the current attribute by `text`, whose comparison operator defaults to =."""
        operator = "" if text.startswith(tuple("<>≤≥=!")) else "="
        self._attribute = self._parse_condition().attribute
        self._workspace.set_view(only=text and f"{self._attribute}{operator}{text}")

    def refresh_content(self) -> None:
        project = self._workspace.project
        self._label_control.setVisible(bool(project.labels.is_known.any()))
        if self._attribute not in (attributes := get_attributes(project)):
            self._attribute = "ties"
        attribute = attributes.get(self._parse_condition().attribute)
        is_numeric = attribute is not None and attribute.is_numeric
        self._values_control.editor.setPlaceholderText(">= 5" if is_numeric else "a value, or a, b")

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        """Arrange the controls in two rows if one would clip them."""
        is_wide = self.width() >= _MIN_SINGLE_ROW_WIDTH * self._workspace.ui_scale
        self.vbox.setDirection(QBoxLayout.Direction.LeftToRight if is_wide else QBoxLayout.Direction.TopToBottom)

    def _show_if_active(self) -> None:
        self.setVisible(any(self._workspace.get_value(name) for name in FILTER_OPTION_NAMES))

    def reset_and_hide(self) -> None:
        # Hide first: the loss of focus commits any pending input, which the reset must override.
        self.hide()
        self._workspace.set_view(**{name: View.get_declarations()[name].default for name in FILTER_OPTION_NAMES})
