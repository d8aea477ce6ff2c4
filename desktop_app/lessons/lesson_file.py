"""The `.churnlesson` file: a zip of `lesson.json` and one project file for each step."""

import io
import json
import zipfile
from functools import partial
from pathlib import Path

from desktop_app.files.atomic_write import write_atomically
from desktop_app.files.streams import wrap_read_errors
from desktop_app.lessons.lesson import Lesson, LessonStep, StateValues, collect_state_values, find_state_changes
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.limits import Limit
from desktop_app.project.state import Project
from desktop_app.project.view import View
from desktop_app.storage import project_file

SUFFIX = ".churnlesson"
_FORMAT = "churnscope-lesson"
_VERSION = 1
_SIZE_LIMIT = Limit(500_000_000, "bytes in a lesson")
_INVALID_FILE_MESSAGE = "this is not a Churnscope lesson, or it is damaged."


def is_lesson_path(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def load_lesson(path: Path) -> Lesson:
    """Read the lesson at `path`. A step's project is decoded only when it is requested."""
    title, steps, projects = _read_archive(path)
    state_loaders = [partial(_decode_state, path, project_bytes) for project_bytes in projects]
    lesson_steps = (
        LessonStep(step["try"], step["notice"], step["done"], load_state)
        for step, load_state in zip(steps, state_loaders, strict=True)
    )
    return Lesson(title, state_loaders[0], tuple(lesson_steps))


def append_step(path: Path, project: Project, view: View, instruction: str, observation: str, is_first: bool) -> None:
    """Append a step with this `project` and `view` to `path`, or start a new lesson if `is_first`.

    Students start in the state of the first step. A later step is complete when they have made its
    changes from the previous one.
    """
    title, steps, projects = (path.stem, [], []) if is_first else _read_archive(path)
    expected_values: StateValues = (
        {}
        if is_first
        else find_state_changes(
            collect_state_values(*_decode_state(path, projects[-1])), collect_state_values(project, view)
        )
    )
    steps.append({"try": instruction, "notice": observation, "done": expected_values})
    project_file.write_project(project, view, buffer := io.BytesIO())
    projects.append(buffer.getvalue())
    _SIZE_LIMIT.check_count(sum(map(len, projects)))
    manifest = {"format": _FORMAT, "version": _VERSION, "title": title, "steps": steps}
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        archive.writestr("lesson.json", json.dumps(manifest, indent=1))
        for step_number, project_bytes in enumerate(projects, 1):
            archive.writestr(f"step-{step_number}{project_file.SUFFIX}", project_bytes)


def _read_archive(path: Path) -> tuple[str, list[StateValues], list[bytes]]:
    """Return the lesson's title, its steps as dicts, and the project file of each step as bytes."""
    with (
        wrap_read_errors(path),
        path.open("rb") as file,
        project_file.wrap_decoding_errors(_INVALID_FILE_MESSAGE),
        zipfile.ZipFile(file) as archive,
    ):
        _SIZE_LIMIT.check_count(sum(entry.file_size for entry in archive.infolist()))
        manifest = json.loads(archive.read("lesson.json"))
        if manifest["format"] != _FORMAT or not manifest["steps"]:
            raise InputError(_INVALID_FILE_MESSAGE)
        if manifest["version"] > _VERSION:
            raise InputError("it was saved by a newer Churnscope. Update Churnscope to open it.")
        steps = [
            {"try": str(step["try"]), "notice": str(step["notice"]), "done": _drop_dict_conditions(step["done"])}
            for step in manifest["steps"]
        ]
        projects = [archive.read(f"step-{index + 1}{project_file.SUFFIX}") for index in range(len(steps))]
        return str(manifest["title"]), steps, projects


def _drop_dict_conditions(expected_values: StateValues) -> StateValues:
    """Remove range and change conditions, which only built-in lessons may use."""
    return {name: value for name, value in expected_values.items() if not isinstance(value, dict)}


def _decode_state(path: Path, project_bytes: bytes) -> tuple[Project, View]:
    with wrap_read_errors(path):
        return project_file.read_project(io.BytesIO(project_bytes))
