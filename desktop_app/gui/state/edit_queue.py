"""A FIFO queue that applies edits to the project one at a time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from desktop_app.analysis.query_cache import QueryResult, try_query
from desktop_app.gui.state.jobs import Job, JobRunner
from desktop_app.model.core.arrays import IndexArray
from desktop_app.model.core.errors import InputError
from desktop_app.model.graph.network import Network
from desktop_app.project.state import Project

_JOB_NAME = "edit"


@dataclass(frozen=True)
class NodeRef:
    """A reference to a node by id, since its index may change before a queued edit runs."""

    node_id: str

    def resolve_index(self, network: Network) -> int | None:
        """Return the node's index in `network`, or None if it has been removed."""
        return network.ids.index_of(self.node_id)


@dataclass(frozen=True, eq=False)
class NodeSetRef:
    """A reference to several nodes: their `indices` in the `ids` that the network had at the time."""

    ids: pl.Series
    indices: IndexArray

    def resolve_indices(self, network: Network) -> IndexArray:
        """Return the nodes' indices in `network`, omitting those that have been removed."""
        if network.ids is self.ids:
            return self.indices
        indices = network.find_node_indices(self.ids.gather(self.indices))
        return indices[indices >= 0]


@dataclass(frozen=True)
class Edit:
    """An undoable call of `transform(project, *args)`, which returns the new project.

    `text` is its name in the Undo menu. An edit that `is_slow` runs in a job. Consecutive edits
    with `is_dragging` merge into one undo step.
    """

    text: str
    transform: Callable[..., Project]
    args: tuple[Any, ...] = ()
    is_slow: bool = False
    is_dragging: bool = False
    on_success: Callable[[], None] | None = None

    def apply_to(self, project: Project) -> Project:
        """Return the edited `project`, with node references in `args` resolved to indices."""
        return self.transform(project, *(_resolve_argument(arg, project.network) for arg in self.args))


def _resolve_argument(arg: Any, network: Network) -> Any:
    """Convert a node reference to its indices in `network`; return any other `arg` unchanged.

    Raise InputError if the node of a NodeRef no longer exists.
    """
    if isinstance(arg, NodeSetRef):
        return arg.resolve_indices(network)
    if not isinstance(arg, NodeRef):
        return arg
    if (node := arg.resolve_index(network)) is None:
        raise InputError(f"“{arg.node_id}” is no longer in the network.")
    return node


class EditQueue:
    """Run edits in submission order, along with callbacks that must follow them (Undo, Save)."""

    def __init__(
        self,
        jobs: JobRunner,
        get_project: Callable[[], Project],
        on_finish: Callable[[Edit, Project, QueryResult[Project]], None],
    ) -> None:
        """`on_finish` receives each edit, the project that it started from, and its outcome."""
        self._jobs = jobs
        self._get_project = get_project
        self._on_finish = on_finish
        self._pending: deque[Edit | Callable[[], Any]] = deque()

    @property
    def is_busy(self) -> bool:
        return _JOB_NAME in self._jobs.running

    def enqueue_step(self, step: Edit | Callable[[], Any]) -> None:
        """Append an edit or a callback, and run it immediately if the queue is idle."""
        self._pending.append(step)
        self._run_pending()

    def cancel_all(self) -> None:
        """Drop the pending steps and cancel the running edit."""
        self._pending.clear()
        self._jobs.cancel_job(_JOB_NAME)

    def _run_pending(self) -> None:
        """Run pending steps until none is left or one is running as a job."""
        while self._pending and not self.is_busy:
            step = self._pending.popleft()
            if isinstance(step, Edit):
                self._run_edit(step, self._get_project())
            else:
                step()

    def _run_edit(self, edit: Edit, before: Project) -> None:
        """Apply `edit` to the project `before`: in a job if it is slow, otherwise synchronously."""
        apply_edit = partial(try_query, partial(edit.apply_to, before))

        def on_success(outcome: QueryResult[Project]) -> None:
            self._on_finish(edit, before, outcome)
            self._run_pending()

        if edit.is_slow:
            job = Job(_JOB_NAME, apply_edit, on_success, on_abort=self._run_pending, status_text=edit.text)
            self._jobs.wait_for_job(self._jobs.start_job(job))
        else:
            self._on_finish(edit, before, apply_edit())
