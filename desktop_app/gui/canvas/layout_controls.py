"""The Layout and Flip controls. Each change is one undoable edit, which computes the layout in a job."""

from typing import Any

from desktop_app.analysis.queries.graph import get_layout_choices
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.controls import CheckBoxControl, ChoiceControl
from desktop_app.model.core.options import Option
from desktop_app.model.layout.methods import LayoutMethod
from desktop_app.project import edits
from desktop_app.project.positioning import LayoutChoices
from desktop_app.project.state import Project


class LayoutControls:
    """The `method` and `flip` controls, and their OptionSource."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.changed = workspace.changed
        # The controls show these while their edits are queued or running.
        self._requested_values: dict[str, Any] = {}
        workspace.project_opened.connect(self._requested_values.clear)
        self.method = ChoiceControl(self, "layout", self._build_choices)
        self.method.title_label.setMinimumWidth(0)
        self.flip = CheckBoxControl(self, "flip")

    def get_option(self, name: str) -> Option:
        return self._workspace.get_option(name)

    def get_value(self, name: str) -> Any:
        return self._requested_values.get(name, self._workspace.get_value(name))

    def set_value(self, name: str, value: Any) -> None:
        def apply_option(project: Project) -> Project:
            # A later choice supersedes this one, as when the arrow keys step through the list.
            if self._requested_values.get(name) != value or project.get_setting(name) == value:
                return project
            return edits.ensure_layout(edits.apply_settings(project, **{name: value}))

        def clear_request() -> None:
            if self._requested_values.get(name) == value:
                del self._requested_values[name]
            self._workspace.notify_changed()

        self._requested_values[name] = value
        self._workspace.submit_edit("Flip" if name == "flip" else "Change layout", apply_option, is_slow=True)
        self._workspace.run_after_edits(clear_request)

    def _query_choices(self) -> LayoutChoices | None:
        return self._workspace.query_or_default(None, lambda presenter: get_layout_choices(presenter.analysis))

    def _build_choices(self) -> dict[str, str]:
        """Return the titles of the applicable methods and the current one. That of Auto names its choice."""
        titles = dict(self.get_option("layout").choices or {})
        listed_methods = {LayoutMethod.AUTO, self.get_value("layout")}
        if choices := self._query_choices():
            titles[LayoutMethod.AUTO] += f": {titles[choices.automatic].lower()}"
            listed_methods.update(choices.applicable)
        return {method: title for method, title in titles.items() if method in listed_methods}

    @property
    def can_flip(self) -> bool:
        """Whether the picture shows stored positions."""
        choices = self._query_choices() if self._workspace.project.file_x is not None else None
        return choices is not None and choices.resolve_method(self.get_value("layout")) == LayoutMethod.FILE
