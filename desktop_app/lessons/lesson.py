"""Lessons, whose steps detect their own completion. Built-in ones are in `resources/lessons.toml`."""

import math
import tomllib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from desktop_app.assets import get_resource_path
from desktop_app.loading.samples import load_sample
from desktop_app.project import edits
from desktop_app.project.settings import SETTINGS
from desktop_app.project.state import Project
from desktop_app.project.view import NO_NODE, TabId, View, create_initial_view

StateValues = dict[str, Any]
StateLoader = Callable[[], tuple[Project, View]]
# A step ignores these keys, unless they are all that it changes.
_INCIDENTAL_KEYS = {"round", "selected", "plot", "evaluated_method", "shuffle_labels", "title"}
_RELATIVE_TOLERANCE = 0.1
_MAX_SEED_NODES = 50


@dataclass(frozen=True)
class LessonStep:
    """One step, which is complete when the state matches `expected_values`.

    `load_state` returns the project and view that the author saved, or the sample that a built-in step names.
    """

    instruction: str
    observation: str
    expected_values: StateValues = field(default_factory=dict)
    load_state: StateLoader | None = None

    def is_complete(self, state_values: StateValues, initial_values: StateValues) -> bool:
        """Return whether `state_values` complete the step, which began with `initial_values`."""
        return all(
            _is_satisfied(expected, state_values.get(name), initial_values.get(name))
            for name, expected in self.expected_values.items()
        )


@dataclass(frozen=True)
class Lesson:
    """A titled sequence of steps, and a function that loads the project and view to start from."""

    title: str
    load_initial_state: StateLoader
    steps: tuple[LessonStep, ...]


def collect_state_values(project: Project, view: View) -> StateValues:
    """Return the project and view as JSON-compatible values, with nodes identified by id.

    The keys are stored in lesson files, so they must not change.
    """
    ids = project.network.ids
    labels = project.visible_labels
    comparison = (view.shuffle_check or project).comparison
    state_values = {name: project.get_setting(name) for name in SETTINGS}
    state_values |= {name: getattr(view, name) for name in View.get_declarations()}
    state_values |= {
        name: "" if state_values[name] == NO_NODE else ids[state_values[name]] for name in ("selected", "focus")
    }
    return state_values | {
        "starters": sorted(ids.gather(project.seed_nodes[:_MAX_SEED_NODES])),
        "is_pinned": project.pinned_spread is not None,
        "labels": zlib.crc32(
            labels.codes.tobytes()
            + (b"" if labels.fixed_probabilities is None else labels.fixed_probabilities.tobytes())
        ),
        "size": [project.network.size, len(project.network.edges)],
        "compared": "" if comparison is None else comparison.design,
        "shuffled": comparison is not None and comparison.is_shuffled,
        "revealed": project.is_revealed,
        "title": project.title,
    }


def _is_satisfied(expected: Any, actual: Any, initial: Any) -> bool:
    """Return whether `actual` satisfies `expected`.

    A float matches within _RELATIVE_TOLERANCE. A dict with "from" and an optional "below" is a
    range; any other dict requires a change from `initial`.
    """
    if isinstance(expected, dict) and "from" in expected:
        return bool(expected["from"] <= actual < expected.get("below", math.inf))
    if isinstance(expected, dict):
        return bool(actual != initial)
    if isinstance(expected, float) and isinstance(actual, int | float):
        return math.isclose(expected, actual, rel_tol=_RELATIVE_TOLERANCE, abs_tol=1e-9)
    return bool(expected == actual)


def find_state_changes(before: StateValues, after: StateValues) -> StateValues:
    """Return the entries of `after` that differ from `before`, without incidental ones if any remain."""
    changed = {name: value for name, value in after.items() if before.get(name) != value}
    return {name: value for name, value in changed.items() if name not in _INCIDENTAL_KEYS} or changed


def load_builtin_lessons() -> list[Lesson]:
    return list(map(_parse_lesson, tomllib.loads(get_resource_path("lessons.toml").read_text("utf-8"))["lesson"]))


def _parse_lesson(definition: dict[str, Any]) -> Lesson:
    steps = tuple(map(_parse_step, definition["steps"]))
    return Lesson(definition["title"], partial(_build_initial_state, definition), steps)


def _parse_step(definition: dict[str, Any]) -> LessonStep:
    load_state = partial(_build_initial_state, definition) if "sample" in definition else None
    return LessonStep(definition["try"], definition["notice"], definition.get("done", {}), load_state)


def _build_initial_state(definition: dict[str, Any]) -> tuple[Project, View]:
    """Load the sample of a built-in lesson or step, and apply its settings, seed nodes and view."""
    project = edits.apply_settings(load_sample(definition["sample"]), **definition.get("settings", {}))
    resolve_nodes = project.network.resolve_nodes
    project = edits.set_seed_nodes(project, resolve_nodes(definition.get("start", [])))
    view = create_initial_view(project).switch_tab(definition.get("tab", TabId.SPREAD))
    selected = resolve_nodes([definition["select"]])[0] if "select" in definition else NO_NODE
    return project, replace(view, selected=selected, round=definition.get("round", view.round))
