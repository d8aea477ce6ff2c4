"""Loading and laying out a project in a job, with intermediate layouts displayed."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from desktop_app.gui.state.jobs import Job
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.message_format import format_for_window
from desktop_app.loading.open_project import OpenedProject
from desktop_app.model.core.errors import InputError
from desktop_app.model.graph.customers import extract_customer_network
from desktop_app.model.graph.modes import find_modes
from desktop_app.model.layout.methods import choose_layout_method
from desktop_app.model.layout.positions import Layout
from desktop_app.project.positioning import iter_project_layouts, uses_stored_positions
from desktop_app.project.state import Project

_NODES_RENDERED_PER_SECOND = 300_000


class ProjectLoader:
    """One load of a project, followed by its layout if it has none.

    The open project stays until the new one has a first layout. If it was edited meanwhile,
    `confirm_discard` is called again.
    """

    def __init__(
        self,
        workspace: Workspace,
        confirm_discard: Callable[[Callable[[], None], Callable[[], None]], None],
        loader: Callable[[], OpenedProject],
        on_success: Callable[[], None],
    ) -> None:
        self._workspace = workspace
        self._confirm_discard = confirm_discard
        self._loader = loader
        self._on_success = on_success
        self._initial_revision = workspace.revision
        self._is_open = False

    def start_loading(self, on_failure: Callable[[InputError], None] | None = None) -> None:
        self._job = Job(
            "opening", self._load_and_lay_out, on_failure=on_failure, on_abort=self._on_abort, status_text="Opening"
        )
        self._workspace.jobs.start_job(self._job)

    def _load_and_lay_out(self) -> None:
        """On the worker thread, load the project and post each successive layout to the GUI thread."""
        load_result = self._loader()
        self._status_text = " ".join([load_result.summary, *load_result.warnings]).strip()
        project = load_result.project
        # The attribute registry needs this memoised result, and must not compute it on the GUI thread.
        find_modes(project.network)
        layouts = _iter_throttled_layouts(project) if project.layout is None else iter([project.layout])
        first_result = replace(load_result, project=replace(project, layout=next(layouts)))
        self._workspace.jobs.post_callback(self._job, partial(self._on_loaded, first_result))
        for layout in layouts:
            self._workspace.jobs.post_callback(self._job, partial(self._update_layout, layout))

    def _on_loaded(self, load_result: OpenedProject) -> None:
        self._load_result = load_result
        self._layout = load_result.project.required_layout
        self._workspace.run_after_edits(self._confirm_and_open)

    def _confirm_and_open(self) -> None:
        if self._workspace.revision == self._initial_revision:
            self._open_in_workspace()
        else:
            self._confirm_discard(self._open_in_workspace, lambda: self._workspace.jobs.cancel_job(self._job.name))

    def _open_in_workspace(self) -> None:
        load_result = self._load_result
        project = replace(load_result.project, layout=self._layout)
        self._workspace.open_project(project, load_result.initial_view, opening_job=self._job)
        self._is_open = True
        self._workspace.status_posted.emit(format_for_window(self._status_text))
        self._on_success()

    def _update_layout(self, layout: Layout) -> None:
        if self._is_open:
            self._workspace.replace_layout(self._layout, layout)
        self._layout = layout

    def _on_abort(self) -> None:
        if self._is_open:
            message = "The layout was stopped early. View > Lay out again finishes it."
            self._workspace.status_posted.emit(message)


def recompute_layout(workspace: Workspace) -> None:
    """Recompute the layout in a job, as one undo step. Nodes pinned by dragging keep their positions.

    Stored positions give way to the method that suits the network's structure.
    """

    def copy_layout(project: Project) -> Project:
        """Give the layout a new identity, so that `replace_layout` leaves earlier undo steps unchanged."""
        options = project.layout_options
        if uses_stored_positions(project):
            method = choose_layout_method(extract_customer_network(project.network, project.non_customers), None)
            options = replace(options, layout=method.value)
        return replace(project, layout=replace(project.required_layout), layout_options=options)

    def start_layout_job() -> None:
        project = workspace.project

        def post_layouts() -> None:
            previous_layout = project.required_layout
            for layout in _iter_throttled_layouts(project):
                pinned_layout = layout.restore_pins(project.required_layout)
                workspace.jobs.post_callback(job, partial(workspace.replace_layout, previous_layout, pinned_layout))
                previous_layout = pinned_layout

        job = Job("layout", post_layouts, status_text="Laying out")
        workspace.jobs.start_job(job)

    if workspace.project.network.size:
        workspace.submit_edit(
            "Lay out again", copy_layout, is_slow=workspace.project.file_x is not None, on_success=start_layout_job
        )


def _iter_throttled_layouts(project: Project) -> Iterator[Layout]:
    """Yield intermediate layouts no faster than they can be rendered. The last is the final layout."""
    interval_seconds = 0.2 + project.network.size / _NODES_RENDERED_PER_SECOND
    last_yield_time = time.monotonic()
    build_layout = None
    for build_layout in iter_project_layouts(project):
        if time.monotonic() - last_yield_time > interval_seconds:
            yield build_layout()
            build_layout = None
            last_yield_time = time.monotonic()
    if build_layout is not None:
        yield build_layout()
