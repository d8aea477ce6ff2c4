"""The File menu's project commands. None replaces unsaved work without confirmation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QWidget

from desktop_app.analysis.queries.fitting import collect_fitted_results
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.readers.in_memory import to_paths
from desktop_app.files.readers.input_files import classify_input_files, is_node_table_file
from desktop_app.gui.documents.data_dialog import DataDialog
from desktop_app.gui.documents.import_dialog import AcceptedImport, ImportDialog, ImportPaths
from desktop_app.gui.documents.loading import ProjectLoader
from desktop_app.gui.documents.question_card import show_question
from desktop_app.gui.documents.recovery import AutosaveManager
from desktop_app.gui.state.jobs import Job, do_nothing
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.dialogs import (
    confirm_overwrite,
    show_form_dialog,
    show_message,
    show_open_dialog,
    show_save_dialog,
)
from desktop_app.lessons.lesson_file import is_lesson_path
from desktop_app.loading import samples
from desktop_app.loading.open_project import OpenedProject, open_project
from desktop_app.model.calls.records import CallOptions
from desktop_app.model.core.errors import AmbiguousInputError, InputError
from desktop_app.model.core.options import Options
from desktop_app.project import edits, graph_edits
from desktop_app.project.settings import RandomOptions
from desktop_app.project.state import Project
from desktop_app.project.view import TabId, create_initial_view
from desktop_app.storage import project_file
from desktop_app.storage.overwrite_check import save_unless_destructive

_MAX_RECENT_FILES = 8
_EXTERNAL_CHANGE_TEXT = "was saved by another window or a command since you opened it. Overwriting loses that."
_SYNTHETIC_DATA_TEXT = "The result is generated, and is marked as synthetic."


class DocumentActions(QObject):
    """Create, open, import, save and recover the workspace's project."""

    lesson_requested = Signal(Path)

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._parent = parent
        self.recovery = AutosaveManager(workspace)
        self._file_stamp: object = None

    def confirm_discard(self, on_proceed: Callable[[], None], on_cancel: Callable[[], None] | None = None) -> None:
        """After pending edits, call `on_proceed`, first prompting to save any unsaved changes."""
        workspace = self._workspace

        def prompt_if_unsaved() -> None:
            if workspace.has_unsaved_changes:
                callbacks = {"Save": lambda: self.save_project(on_proceed), "Discard": on_proceed, "Cancel": on_cancel}
                show_message(self._parent, f"Save the changes to “{workspace.project.title}”?", callbacks)
            else:
                on_proceed()

        workspace.run_after_edits(prompt_if_unsaved)

    def open_with_loader(
        self,
        loader: Callable[[], OpenedProject],
        on_success: Callable[[], None] = do_nothing,
        on_cancel: Callable[[], None] = do_nothing,
    ) -> None:
        """After `confirm_discard`, run `loader` in a job and open the project that it returns."""
        self.confirm_discard(
            lambda: ProjectLoader(self._workspace, self.confirm_discard, loader, on_success).start_loading(), on_cancel
        )

    # New

    def create_empty_project(self) -> None:
        """Open an empty project in draw mode."""
        self.open_with_loader(
            lambda: OpenedProject(graph_edits.create_empty_project()), partial(self._workspace.set_draw_mode, True)
        )

    def open_sample(self, name: str, tab: TabId | None = None) -> None:
        """Open the sample `name` on `tab`, which defaults to the sample's own."""

        def load_sample_project() -> OpenedProject:
            project = samples.load_sample(name)
            view = create_initial_view(project).switch_tab(tab or samples.SAMPLES[name].tab)
            return OpenedProject(project, view)

        self.open_with_loader(load_sample_project)

    def generate_project(
        self, title: str, options_type: type[Options], generator: Callable[[Any, int], Project]
    ) -> None:
        """Prompt for the fields of `options_type` and a random seed; open `generator(options, seed)`."""

        def on_accept(values: dict[str, Any]) -> None:
            options = options_type(**{name: values[name] for name in options_type.get_declarations()})
            self.open_with_loader(lambda: OpenedProject(generator(options, values["seed"])))

        show_form_dialog(
            self._parent,
            title,
            options_type.get_declarations() | RandomOptions.get_declarations(),
            {},
            on_accept,
            _SYNTHETIC_DATA_TEXT,
        )

    # Open

    def choose_files_to_open(self) -> None:
        show_open_dialog(self._parent, "Open a project, or ties and a member table", self.open_paths)

    def open_paths(self, paths: list[Path]) -> None:
        """Open the first lesson among `paths`, or else the first project, or else import them."""
        if lesson_path := next(filter(is_lesson_path, paths), None):
            self.lesson_requested.emit(lesson_path)
        elif project_path := next(filter(project_file.is_project_path, paths), None):
            self.open_with_loader(lambda: open_project(project_path), self._create_open_callback([project_path]))
        else:
            self._import_files(paths, self._open_imported)

    def _open_imported(self, imported: AcceptedImport) -> None:
        """Open an accepted import. Cancelling the save prompt returns to the import dialog."""
        edge_paths, node_paths = imported.files
        opened = OpenedProject(imported.project, report=imported.report)
        on_success = self._create_open_callback([*edge_paths, *node_paths])
        reopen_dialog = partial(self._show_import_dialog, self._open_imported, imported.option_values, imported.files)
        self.open_with_loader(lambda: opened, on_success, reopen_dialog)

    def _show_import_dialog(
        self, on_accept: Callable[[AcceptedImport], None], initial_values: dict[str, Any], files: ImportPaths
    ) -> None:
        ImportDialog(self._parent, self._workspace.jobs, files, initial_values, on_accept).open()

    def _import_files(
        self,
        paths: list[Path],
        on_accept: Callable[[AcceptedImport], None],
        initial_values: dict[str, Any] | None = None,
    ) -> None:
        """Classify `paths` as edge files and node tables in a job, then show the import dialog."""
        option_values = initial_values or {}
        open_edge_paths = list(self._workspace.project.schema.edge_paths)

        def classify_files() -> ImportPaths:
            """Node tables by themselves are paired with the edge files of the open network."""
            options = ImportOptions(sheet=option_values.get("sheet", ""))
            node_paths = to_paths(option_values.get("members"))
            if open_edge_paths and not node_paths and all(is_node_table_file(path, options) for path in paths):
                return open_edge_paths, paths
            return classify_input_files(paths, node_paths, options)

        def on_failure(error: InputError) -> None:
            def retry_with(answer: dict[str, str]) -> None:
                self._import_files(paths, on_accept, option_values | answer)

            if isinstance(error, AmbiguousInputError):
                show_question(self._parent, error, retry_with)
            else:
                self._workspace.alert_raised.emit(error.template)

        show_dialog = partial(self._show_import_dialog, on_accept, option_values)
        self._workspace.jobs.start_job(Job("classify files", classify_files, show_dialog, on_failure))

    def open_from_arguments(self, open_arguments: dict[str, Any]) -> None:
        """Open the command line's files. The import dialog appears only if the input is ambiguous."""
        paths = [*to_paths(open_arguments["network"]), *to_paths(open_arguments.get("members"))]
        if any(map(is_lesson_path, paths)):
            self.open_paths(paths)
            return
        loader = partial(open_project, **open_arguments)

        def on_failure(error: InputError) -> None:
            if isinstance(error, AmbiguousInputError):
                self._import_files(paths, self._open_imported, open_arguments)
            else:
                self._workspace.alert_raised.emit(error.template)

        has_added_data = open_arguments.keys() & {"add", "members"}
        on_opened = self._create_open_callback(paths, is_unmodified=not has_added_data)
        ProjectLoader(self._workspace, self.confirm_discard, loader, on_opened).start_loading(on_failure)

    def open_test_network(self) -> None:
        """Prompt for the second network, on which models trained on the open one are tested."""

        def set_test_project(test_project: Project) -> None:
            self._workspace.submit_edit(
                "Choose the other network", lambda project: replace(project, test_project=test_project)
            )

        def on_paths_selected(paths: list[Path]) -> None:
            if project_file.is_project_path(paths[0]):
                self._workspace.jobs.start_job(
                    Job("test project", lambda: project_file.load_project(paths[0])[0], set_test_project)
                )
            else:
                self._import_files(paths, lambda imported: set_test_project(imported.project))

        show_open_dialog(self._parent, "Open the network to test on, with its member table", on_paths_selected)

    def edit_schema(self) -> None:
        """Open the Data dialog, which edits the roles of the open project's columns."""
        self._workspace.run_after_edits(lambda: DataDialog(self._parent, self._workspace).open())

    def edit_call_options(self) -> None:
        """Prompt for the options that convert call records to edges, and apply them as an edit."""

        def on_accept(values: dict[str, Any]) -> None:
            transform = partial(edits.apply_settings, **values)
            self._workspace.submit_edit("Change how calls make ties", transform, is_slow=True)

        show_form_dialog(
            self._parent,
            "From calls to ties",
            CallOptions.get_declarations(),
            vars(self._workspace.project.call_options),
            on_accept,
        )

    # Recent files

    @staticmethod
    def read_recent_files() -> list[list[Path]]:
        """Return the recently opened sets of paths, newest first, omitting any with a missing file."""
        entries: Any = QSettings().value("recent", [], list)
        path_lists = [[Path(name) for name in entry.split("\n")] for entry in entries]
        return [paths for paths in path_lists if all(path.exists() for path in paths)]

    def _create_open_callback(self, paths: list[Path], is_unmodified: bool = True) -> Callable[[], None]:
        """Return a callback that records `paths` as opened.

        The file stamp, which detects external changes, is taken here, before the file is read.
        """
        file_stamp = project_file.get_file_signature(paths[0])

        def on_opened() -> None:
            if project_file.is_project_path(paths[0]):
                self._workspace.mark_saved(self._workspace.project if is_unmodified else None, paths[0])
                self._file_stamp = file_stamp
            self._add_recent_files(paths[:1] if project_file.is_project_path(paths[0]) else paths)

        return on_opened

    def _add_recent_files(self, paths: list[Path]) -> None:
        path_lists = [[path.resolve() for path in paths], *self.read_recent_files()]
        entries = dict.fromkeys("\n".join(map(str, path_list)) for path_list in path_lists)
        QSettings().setValue("recent", list(entries)[:_MAX_RECENT_FILES])

    # Save

    def save_project(self, on_success: Callable[[], None] = do_nothing) -> None:
        """Save to the current path; prompt if there is none or another process has changed the file."""
        path = self._workspace.path
        is_saving = f"save {path}" in self._workspace.jobs.running
        if path is None:
            self.save_project_as(on_success)
        elif is_saving or project_file.get_file_signature(path) in (self._file_stamp, None):
            self._enqueue_save(path, on_success)
        else:
            callbacks = {
                "Save as…": partial(self.save_project_as, on_success),
                "Overwrite": partial(self._enqueue_save, path, on_success),
                "Cancel": None,
            }
            show_message(self._parent, f"{path.name} {_EXTERNAL_CHANGE_TEXT}", callbacks)

    def save_project_as(self, on_success: Callable[[], None] = do_nothing) -> None:
        on_path_selected = partial(self._enqueue_save, on_success=on_success, force=False)
        file_types = {project_file.SUFFIX: "Churnscope project"}
        show_save_dialog(self._parent, "Save project", self._workspace.project.title, file_types, on_path_selected)

    def _enqueue_save(self, path: Path, on_success: Callable[[], None], force: bool = True) -> None:
        self._workspace.run_after_edits(lambda: self._start_save_job(path, on_success, force))

    def _start_save_job(self, path: Path, on_success: Callable[[], None], force: bool) -> None:
        """Write the current project and view to `path` in a critical job.

        Unless `force` is set, confirm before an overwrite that would destroy earlier work.
        """
        workspace = self._workspace
        project, view, open_count = workspace.project, workspace.view, workspace.open_count

        def on_saved(_: None) -> None:
            if workspace.open_count == open_count:
                workspace.mark_saved(project, path)
                self._file_stamp = project_file.get_file_signature(path)
            workspace.status_posted.emit(f"Saved {path.name}.")
            self._add_recent_files([path])
            on_success()

        def on_failure(error: InputError) -> None:
            confirm_overwrite(self._parent, error, partial(self._enqueue_save, path, on_success))

        results = collect_fitted_results(workspace.create_detached_analysis())
        write_project = partial(save_unless_destructive, project, view, path, project, force, results)
        workspace.jobs.start_job(Job(f"save {path}", write_project, on_saved, on_failure=on_failure, is_critical=True))

    def prompt_for_recovery(self) -> None:
        """Offer to recover the latest autosave left by a crashed session, if there is one."""
        if (autosave := self.recovery.claim_orphan()) is None:
            return

        def on_recovered() -> None:
            self._workspace.mark_saved(None, None)
            self.recovery.adopt_orphan(autosave)

        callbacks = {
            "Recover": lambda: self.open_with_loader(
                lambda: OpenedProject(*project_file.load_project(autosave.path)), on_recovered
            ),
            "Discard": autosave.delete_file,
            "Later": autosave.lock.unlock,
        }
        show_message(self._parent, "Churnscope ended last time with unsaved work. Recover it?", callbacks)
