"""The open project, with its undo stack and view. Changes coalesce into one `changed` signal."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, override

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from desktop_app.analysis.context import Analysis
from desktop_app.analysis.queries.spread import resolve_setting
from desktop_app.analysis.query_cache import Failed, Pending, QueryCache, QueryResult, QueryTask, Ready, try_query
from desktop_app.campaigns.plan_size import get_plan_size
from desktop_app.gui.state.edit_queue import Edit, EditQueue, NodeRef, NodeSetRef
from desktop_app.gui.state.jobs import Job, JobRunner
from desktop_app.gui.state.scheduling import worker_gate
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.options import Option
from desktop_app.model.layout.positions import Layout
from desktop_app.project import edits
from desktop_app.project.inspection.unsaved_changes import has_edits
from desktop_app.project.settings import AUTOMATIC_SETTINGS, PLAN_SIZE_SETTINGS, SETTINGS
from desktop_app.project.state import Project
from desktop_app.project.view import NO_NODE, View, create_initial_view
from desktop_app.scene.style.theme import LIGHT, Theme
from desktop_app.scene.tabs import create_presenter
from desktop_app.scene.tabs.presenter import Presenter

_MAX_UNDO_STEPS = 200
_UNDO_NODE_BUDGET = 30_000_000
_JOB_TIMEOUT_SECONDS = 0.04
_MAX_NODES_FOR_BLOCKING = 30_000


class QueryCancelledError(InputError):
    """The cached outcome of a query whose job was aborted."""


class _SwapProjectCommand(QUndoCommand):
    """An undo command that switches between two immutable projects."""

    def __init__(self, text: str, set_project: Callable[[Project], None], before: Project, after: Project) -> None:
        super().__init__(text)
        self._set_project = set_project
        self.before = before
        self.after = after

    @override
    def undo(self) -> None:
        self._set_project(self.before)

    @override
    def redo(self) -> None:
        self._set_project(self.after)


class Workspace(QObject):
    """The state of one window: project, view, undo stack, query cache and jobs.

    `open_count` increases when a project is opened, and `revision` at every edit, undo and redo.
    `state_version` increases at every change but the completion of a query, and `pending_count`
    whenever `run_query` returns Pending. `ui_scale` is above 1 in presentation mode.
    """

    changed = Signal()
    project_opened = Signal()
    status_posted = Signal(str)
    alert_raised = Signal(str)

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = project
        self.view = create_initial_view(project)
        self.path: Path | None = None
        self.theme: Theme = LIGHT
        self.ui_scale = 1.0
        self.is_draw_mode = False
        self.open_count = 0
        self.undo_stack = QUndoStack(self)
        self.jobs = JobRunner(self)
        self._cache = QueryCache(self._start_task)
        self._analysis = Analysis(project, self._cache)
        self._presenter: Presenter | None = None
        self.state_version = self.pending_count = 0
        self._edit_queue = EditQueue(self.jobs, lambda: self.project, self._finish_edit)
        self.cancelled_tasks: list[QueryTask] = []
        self.revision = 0
        self._saved_project: Project | None = project
        self._drag_command: _SwapProjectCommand | None = None
        self._change_timer = QTimer(self, singleShot=True, interval=0)
        self._change_timer.timeout.connect(self._emit_changed)
        self.jobs.alert_raised.connect(self.alert_raised)
        self._set_size_limits(project.network.size)

    def run_query[Value](self, compute: Callable[[Presenter], Value]) -> QueryResult[Value]:
        """Return `compute(presenter)` as Ready, Pending or Failed.

        This is how widgets get every result. A computation that is not cached is started as a job.
        """
        presenter = self._get_presenter()
        outcome = try_query(lambda: compute(presenter))
        self.pending_count += isinstance(outcome, Pending)
        return outcome

    def _get_presenter(self) -> Presenter:
        """Return the presenter of the current state. Widgets share it, and so its memoised results."""
        if self._analysis.project is not self.project:
            self._analysis = Analysis(self.project, self._cache)
            self._presenter = None
        if self._presenter is None or self._presenter.view is not self.view or self._presenter.theme is not self.theme:
            self._presenter = create_presenter(self._analysis, self.view, self.theme)
        return self._presenter

    def query_or_default[Value](self, default: Value, compute: Callable[[Presenter], Value]) -> Value:
        """Return the result of `run_query(compute)`, or `default` if it is pending or has failed."""
        outcome = self.run_query(compute)
        return outcome.value if isinstance(outcome, Ready) else default

    def create_detached_analysis(self) -> Analysis:
        """Return an Analysis for a job: it has the cached results and computes the rest synchronously."""
        return Analysis(self.project, self._cache.copy_detached())

    @property
    def content_key(self) -> tuple[int, str, str, bool]:
        """Identifies what is displayed. While it is unchanged, stale results may replace pending ones."""
        return self.open_count, self.view.tab, self.view.question, self.view.in_time

    @property
    def is_idle(self) -> bool:
        return not self.jobs.running and not self._change_timer.isActive()

    def notify_changed(self) -> None:
        """Schedule one `changed` signal for the next event-loop iteration."""
        self.state_version += 1
        self._change_timer.start()

    def _emit_changed(self) -> None:
        """Refresh the widgets, with the jobs paused. The time that this takes counts against the wait for jobs."""
        self.jobs.start_wait_period()
        with worker_gate.set_open(False):
            self.changed.emit()

    def flush_changes(self) -> None:
        """Emit a scheduled `changed` signal immediately, so that input never acts on a stale frame."""
        if self._change_timer.isActive():
            self._change_timer.stop()
            self._emit_changed()

    def set_draw_mode(self, is_enabled: bool) -> None:
        self.is_draw_mode = is_enabled
        self.set_view(focus=NO_NODE)

    # Opening and saving

    def open_project(self, project: Project, view: View, opening_job: Job | None = None) -> None:
        """Replace the project and view, and reset the edit queue, cache and undo stack.

        Every non-critical job but `opening_job` is cancelled.
        """
        self._edit_queue.cancel_all()
        self.jobs.cancel_all(except_job=opening_job)
        self._cache.clear_results()
        self._analysis = Analysis(project, self._cache)
        self._presenter = None
        self.cancelled_tasks = []
        self._drag_command = None
        self.is_draw_mode = False
        self.undo_stack.clear()
        self._set_size_limits(project.network.size)
        self.project = project
        self.view = view
        self.path = None
        self._saved_project = project
        self.open_count += 1
        self.project_opened.emit()
        self.notify_changed()

    def _set_size_limits(self, node_count: int) -> None:
        """Give a large network fewer undo steps, and do not block on its jobs."""
        self.undo_stack.setUndoLimit(min(_UNDO_NODE_BUDGET // max(node_count, 1), _MAX_UNDO_STEPS))
        self.jobs.timeout_seconds = _JOB_TIMEOUT_SECONDS if node_count <= _MAX_NODES_FOR_BLOCKING else 0

    def close_workspace(self) -> None:
        self.blockSignals(True)
        self.jobs.close_pool()

    def mark_saved(self, project: Project | None, path: Path | None) -> None:
        """Record that `path` holds `project`. Pass None for `project` if the work is not on disk."""
        self._saved_project = project
        self.path = path
        self.notify_changed()

    @property
    def has_unsaved_changes(self) -> bool:
        """Whether closing would lose work. `has_edits` says which changes count."""
        if self._edit_queue.is_busy or self._saved_project is None:
            return True
        return has_edits(self.project, self._saved_project, self.path is not None)

    # Edits

    def get_node_ref(self, node: int) -> NodeRef:
        return NodeRef(self.project.network.ids[int(node)])

    def get_selection_ref(self) -> NodeSetRef:
        """Return the selected nodes. There are none if a button is clicked before a refresh has hidden it."""
        selection = self.view.selection
        return NodeSetRef(self.project.network.ids, np.empty(0, int) if selection is None else selection.nodes)

    def submit_edit(
        self,
        text: str,
        transform: Callable[..., Project],
        *args: Any,
        is_slow: bool = False,
        is_dragging: bool = False,
        on_success: Callable[[], None] | None = None,
    ) -> None:
        """Queue `transform(project, *args)` as an undo step named `text`. See Edit for the keywords.

        Edits with `is_dragging` are one step until `end_drag`.
        """
        self._edit_queue.enqueue_step(Edit(text, transform, args, is_slow, is_dragging, on_success))

    def run_after_edits(self, callback: Callable[[], Any]) -> None:
        """Call `callback` once the edits queued so far have finished."""
        self._edit_queue.enqueue_step(callback)

    def can_undo(self) -> bool:
        return self.undo_stack.canUndo() or self._edit_queue.is_busy

    def _finish_edit(self, edit: Edit, before: Project, outcome: QueryResult[Project]) -> None:
        """Commit a successful edit and call its `on_success`, or report its error."""
        match outcome:
            case Failed(error):
                self.alert_raised.emit(error.template)
            case Ready(after):
                if after is not before:
                    self._commit_edit(edit.text, self._merge_latest_layout(before, after), edit.is_dragging)
                if edit.on_success:
                    edit.on_success()
        self.notify_changed()

    def _merge_latest_layout(self, before: Project, after: Project) -> Project:
        """Return `after` with any layout update that arrived while a slow edit ran.

        An edit that changed the layout itself keeps its own.
        """
        if self.project is before or after.layout is not before.layout:
            return after
        return replace(after, layout=self.project.layout)

    def end_drag(self) -> None:
        self.run_after_edits(lambda: setattr(self, "_drag_command", None))

    def _commit_edit(self, text: str, after: Project, is_dragging: bool = False) -> None:
        """Push an undo command that leads to `after`, or extend that of the drag in progress."""
        self.resume_queries()
        if is_dragging and self._drag_command is not None and self._drag_command.after is self.project:
            self._drag_command.after = after
            self._drag_command.redo()
        else:
            command = _SwapProjectCommand(text, self._set_project, self.project, after)
            self.undo_stack.push(command)
            self._drag_command = command if is_dragging else None

    def _set_project(self, project: Project) -> None:
        """Make `project` current. If its nodes differ, remap the view's indices and clear the selection."""

        def remap_node(node: int) -> int:
            new_index = None if node == NO_NODE else self.get_node_ref(node).resolve_index(project.network)
            return NO_NODE if new_index is None else new_index

        if project.network.ids is not self.project.network.ids:
            self.set_view(selected=remap_node(self.view.selected), focus=remap_node(self.view.focus))
            self.set_view(selection=None, isolated=None)
        self.project = project
        self.revision += 1
        self.set_view(shuffle_check=None)

    def replace_layout(self, old_layout: Layout, new_layout: Layout) -> None:
        """Substitute `new_layout` for `old_layout` in the current, saved and undo-stack projects.

        This delivers a running layout's intermediate results without adding undo steps.
        """

        @cache
        def update_project(project: Project) -> Project:
            return replace(project, layout=new_layout) if project.layout is old_layout else project

        command: Any
        for command in map(self.undo_stack.command, range(self.undo_stack.count())):
            command.before = update_project(command.before)
            command.after = update_project(command.after)
        self._saved_project = self._saved_project and update_project(self._saved_project)
        self.project = update_project(self.project)
        self.set_view(shuffle_check=self.view.shuffle_check and update_project(self.view.shuffle_check))

    # The OptionSource protocol

    @staticmethod
    def get_option(name: str) -> Option:
        return (View.get_declarations() | SETTINGS)[name]

    def get_value(self, name: str) -> Any:
        """Return the view option or project setting `name`, with an automatic setting resolved."""
        if name not in SETTINGS:
            return getattr(self.view, name)
        stored_value = self.project.get_setting(name)
        if name not in AUTOMATIC_SETTINGS:
            return stored_value
        if name in PLAN_SIZE_SETTINGS - self.project.explicit_settings:
            return self.query_or_default(
                stored_value, lambda presenter: getattr(get_plan_size(presenter.analysis), name)
            )
        return self.query_or_default(stored_value, lambda presenter: resolve_setting(presenter.analysis, name))

    def set_value(self, name: str, value: Any, is_dragging: bool = False) -> None:
        """Set a view option directly, or a project setting through an undoable edit."""

        def apply_setting(project: Project) -> Project:
            return edits.apply_settings(project, **{name: value})

        if name not in SETTINGS:
            self.set_view(**{name: value})
        elif value != self.get_value(name) or self._edit_queue.is_busy:
            text = f"Set {SETTINGS[name].label[0].lower()}{SETTINGS[name].label[1:]}"
            is_slow = name == "gap" and self.project.calls is not None
            self.submit_edit(text, apply_setting, is_slow=is_slow, is_dragging=is_dragging)

    def set_view(self, **changes: Any) -> None:
        """Replace fields of the view. This is not part of undo."""
        self.view = replace(self.view.switch_tab(changes.get("tab", self.view.tab)), **changes)
        self.notify_changed()

    # Query jobs

    def resume_queries(self) -> None:
        """Evict the cancelled queries from the cache, so that they run again when requested."""
        while self.cancelled_tasks:
            self._cache.discard_result(self.cancelled_tasks.pop())
        self.notify_changed()

    def _start_task(self, task: QueryTask) -> None:
        """Compute `task` in a job named after its query, unless one is running, and cache its outcome."""
        name = task.query.__qualname__
        running_job = self.jobs.running.get(name)
        if running_job is not None and running_job.key == task.call.key:
            return
        is_awaited = True

        def store_outcome(outcome: QueryResult[Any]) -> None:
            self._cache.store_result(task, outcome)
            # The widget whose job this one replaced must request its result again.
            if not is_awaited or running_job is not None:
                self._change_timer.start()

        def on_abort() -> None:
            self.cancelled_tasks.append(task)
            store_outcome(Failed(QueryCancelledError("Cancelled.")))

        job = Job(name, partial(try_query, task.call.compute), store_outcome, on_abort=on_abort, key=task.call.key)
        self.jobs.wait_for_job(self.jobs.start_job(job))
        is_awaited = False
