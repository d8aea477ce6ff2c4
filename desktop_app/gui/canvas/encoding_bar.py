"""The controls in the canvas's corner that choose the layout, node colour and size, and which nodes are drawn."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QWidget

from desktop_app.analysis.attributes.categories import can_hold_codes, is_categorical
from desktop_app.analysis.attributes.registry import AttributeValues, get_attribute_values, get_attributes
from desktop_app.analysis.query_cache import QueryCall, query
from desktop_app.gui.canvas.layout_controls import LayoutControls
from desktop_app.gui.nodes.attribute_choice import AttributeChoiceControl
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import format_tooltip
from desktop_app.gui.widgets.controls import CheckBoxControl, OptionBinding
from desktop_app.model.core.options import Option
from desktop_app.project.view import AUTO, LAST_ROUND, UNIFORM_SIZE, ColourScale, View
from desktop_app.scene.tabs.presenter import Presenter

_MAX_CHOICE_WIDTH = 156
_MIN_CHOICE_WIDTH = 48
_MARGIN = 8
_MIN_WIDTH_FOR_TITLES = 600
_CATEGORIES_OPTION = Option(False, "Categories", "Colour the column's whole numbers as codes, not as quantities.")


class EncodingBar(QWidget):
    """The Layout, Colour and Size controls. On a small sample or drawing they appear only on request or in use."""

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.is_requested = False
        self.setObjectName("tools")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        colour_binding = OptionBinding(
            workspace,
            View.get_declarations()["colour_by"],
            lambda: workspace.view.colour_by,
            lambda name: workspace.set_view(colour_by=name, colour_scale=AUTO, round=LAST_ROUND),
        )
        categories_binding = OptionBinding(
            workspace,
            _CATEGORIES_OPTION,
            lambda: bool(self._query_categorical()),
            lambda is_checked: workspace.set_view(
                colour_scale=(ColourScale.CATEGORIES if is_checked else ColourScale.NUMBERS).value
            ),
        )
        self._categories_control = CheckBoxControl(categories_binding, "colour_scale")
        self._off_net_control = CheckBoxControl(workspace, "show_off_net")
        self._layout_controls = LayoutControls(workspace)
        self._choice_controls = (
            self._layout_controls.method,
            AttributeChoiceControl(
                workspace,
                "colour_by",
                self._build_extra_colour_choices,
                source=colour_binding,
            ),
            AttributeChoiceControl(
                workspace,
                "size_by",
                lambda: {
                    AUTO: self._format_auto_choice(lambda presenter: presenter.get_size_attribute()),
                    UNIFORM_SIZE: "All the same",
                },
                True,
            ),
        )
        for choice in self._choice_controls:
            choice.editor.setFixedWidth(_MAX_CHOICE_WIDTH)
            choice.editor.setToolTip(format_tooltip(f"{choice.option.label}. {choice.option.help}"))
        layout = QHBoxLayout(self)
        layout.setSizeConstraint(QHBoxLayout.SizeConstraint.SetFixedSize)
        layout.setContentsMargins(10, 3, 6, 3)
        method, colour, size = self._choice_controls
        for control in (
            method,
            self._layout_controls.flip,
            colour,
            self._categories_control,
            size,
            self._off_net_control,
        ):
            layout.addWidget(control)
        self.hide()

    def _build_extra_colour_choices(self) -> dict[str, str]:
        """Return the Auto item, and the colourings that only the current tab offers."""
        auto_text = self._format_auto_choice(
            lambda presenter: presenter.get_colour_attribute() or presenter.get_marker_attribute()
        )
        tab_choices: dict[str, str] = self._workspace.query_or_default(
            {}, lambda presenter: presenter.get_extra_colour_choices()
        )
        return {AUTO: auto_text} | tab_choices

    def _query_categorical(self) -> bool | None:
        """Return whether the colour attribute is shown as categories; None unless it could hold codes."""
        return self._workspace.query_or_default(None, _get_categorical_state)

    def _format_auto_choice(self, get_attribute_name: Callable[[Presenter], str | None]) -> str:
        """Return the text of the Auto item, naming the attribute that the presenter uses by default."""

        def format_title(presenter: Presenter) -> str:
            view = replace(presenter.view, colour_by=AUTO, size_by=AUTO)
            default_attribute = get_attributes(presenter.project).get(
                get_attribute_name(replace(presenter, view=view)) or ""
            )
            return f"Auto: {default_attribute.title.lower()}" if default_attribute else "Auto"

        return self._workspace.query_or_default("Auto", format_title)

    def refresh_content(self) -> None:
        workspace = self._workspace
        project, view = workspace.project, workspace.view
        is_used = (project.layout_options.layout, view.colour_by, view.size_by) != (AUTO, AUTO, AUTO)
        is_small = workspace.query_or_default(True, lambda presenter: presenter.is_small)
        is_minimal = is_small and (project.is_synthetic or workspace.is_draw_mode or not project.network.size)
        is_visible = self.is_requested or is_used or not is_minimal
        if is_visible:
            self._layout_controls.flip.setVisible(self._layout_controls.can_flip)
            self._categories_control.setVisible(self._query_categorical() is not None)
            self._off_net_control.setVisible(len(project.non_customers) > 0)
        self.setVisible(is_visible)

    def fit_into_canvas(self, width: int, height: int) -> None:
        """Move to the bottom left of a canvas of `width` × `height`, and narrow the combo boxes to fit it.

        In a narrow canvas their titles are hidden, and remain as tooltips.
        """
        for control in self._choice_controls:
            control.title_label.setVisible(width >= _MIN_WIDTH_FOR_TITLES * self._workspace.ui_scale)
        self._update_size_hint()
        editors = [control.editor for control in self._choice_controls]
        spare_width = width - 2 * _MARGIN - self.sizeHint().width()
        editor_width = (sum(editor.minimumWidth() for editor in editors) + spare_width) // len(editors)
        editor_width = min(max(editor_width, _MIN_CHOICE_WIDTH), round(_MAX_CHOICE_WIDTH * self._workspace.ui_scale))
        for editor in editors:
            editor.setFixedWidth(editor_width)
        self._update_size_hint()
        self.adjustSize()
        self.move(_MARGIN, height - self.height() - 2)

    def _update_size_hint(self) -> None:
        """Activate the nested layouts, which Qt would do only in later event-loop iterations."""
        for control in self._choice_controls:
            for layout in (*control.findChildren(QHBoxLayout), control.vbox):
                layout.activate()


def _get_categorical_state(presenter: Presenter) -> bool | None:
    name = presenter.get_colour_attribute()
    if name is None or get_attributes(presenter.project)[name].source_column is None:
        return None
    return _check_categorical(presenter, name)


@query
def _check_categorical(presenter: Presenter, name: str) -> QueryCall[bool | None]:
    values = get_attribute_values(presenter.analysis, presenter.view, name)
    return QueryCall(_resolve_colour_scale, values, presenter.view.colour_scale)


def _resolve_colour_scale(values: AttributeValues, scale: str) -> bool | None:
    return is_categorical(values, scale) if can_hold_codes(values) else None
