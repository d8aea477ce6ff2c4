"""The distinction between edits that are worth a prompt to save, and mere exploration."""

from dataclasses import fields

from desktop_app.model.core.options import Options
from desktop_app.project.settings import ProjectSettings
from desktop_app.project.state import Project

# What a click changes.
_CLICK_FIELDS = frozenset({"seed_nodes", "what_if_options"})
# What-if settings and method choices, which a few clicks restore.
_EXPLORATION_FIELDS = _CLICK_FIELDS | {
    "spread", "explicit_settings", "pinned_spread", "pinned_seed_nodes",
    "infer", "hidden_nodes", "is_revealed", "evaluate", "comparison",
}  # fmt: skip
_SAMPLE_FIELDS = _EXPLORATION_FIELDS | {"features", *(setting.name for setting in fields(ProjectSettings))}


def has_edits(project: Project, saved_project: Project, has_project_file: bool) -> bool:
    """Return whether `project` differs from `saved_project` in a field that is worth saving.

    Seed nodes never count. Without a project file, what-if settings do not either; in a sample, no
    setting does. A field that is not listed above, such as a new one, always counts.
    """
    ignored_names = _SAMPLE_FIELDS if project.is_synthetic else _EXPLORATION_FIELDS
    if has_project_file:
        ignored_names = _CLICK_FIELDS
    return any(
        _is_different(getattr(project, project_field.name), getattr(saved_project, project_field.name))
        for project_field in fields(project)
        if project_field.name not in ignored_names
    )


def _is_different(value: object, saved_value: object) -> bool:
    """Compare options by value, and data, which an edit replaces, by identity."""
    return value != saved_value if isinstance(value, Options | frozenset) else value is not saved_value
