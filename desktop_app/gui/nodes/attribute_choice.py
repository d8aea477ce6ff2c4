"""A combo box of node attributes."""

from collections.abc import Callable, Mapping

from desktop_app.analysis.attributes.registry import get_attributes
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.controls import ChoiceControl, OptionSource

_MAX_CHOICES = 300


class AttributeChoiceControl(ChoiceControl):
    """A choice of node attribute, listed after any items from `get_extra_choices`."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        get_extra_choices: Callable[[], Mapping[str, str]] = dict,
        numeric_only: bool = False,
        source: OptionSource | None = None,
    ) -> None:
        def build_choices() -> dict[str, str]:
            current_key = self.source.get_value(name)
            attributes = [
                (key, attribute)
                for key, attribute in get_attributes(workspace.project).items()
                if attribute.is_listed or key == current_key
            ][:_MAX_CHOICES]
            return dict(get_extra_choices()) | {
                key: attribute.title
                for key, attribute in attributes
                if key != "name" and (attribute.is_numeric or not numeric_only)
            }

        super().__init__(source or workspace, name, build_choices)
        self.title_label.setMinimumWidth(0)
        self.editor.view().setMinimumWidth(260)
