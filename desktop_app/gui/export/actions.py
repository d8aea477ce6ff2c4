"""The export commands. Each file is written in a job."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from desktop_app.analysis.attributes.privacy import should_show_names
from desktop_app.analysis.attributes.registry import build_attribute_table
from desktop_app.analysis.context import Analysis
from desktop_app.analysis.graph_export import export_graph
from desktop_app.campaigns import contact_list
from desktop_app.files.writers.contact_lists import write_contact_list
from desktop_app.files.writers.graphs import build_edge_table
from desktop_app.files.writers.tables import write_table
from desktop_app.gui.export.figure_dialog import (
    FIGURE_DIALOG_OPTIONS,
    FigureDialog,
    build_figure,
    start_chart_job,
    start_figure_job,
)
from desktop_app.gui.export.list_confirmation import confirm_list_columns
from desktop_app.gui.state.jobs import Job
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.dialogs import confirm_overwrite, show_save_dialog
from desktop_app.model.core.errors import InputError
from desktop_app.model.lifecycle.states import LineState
from desktop_app.project.view import ActQuestion, NodeSelection, View
from desktop_app.questions.registry import QUESTIONS, Question
from desktop_app.render.export.figure import Figure
from desktop_app.render.export.writers import export_figure, render_image
from desktop_app.scene.figure_options import NETWORK_SUBJECT
from desktop_app.scene.geometry.camera import Camera
from desktop_app.scene.tabs import create_presenter
from desktop_app.scene.tabs.presenter import Presenter

_TABLE_FILE_TYPES = {".xlsx": "Excel workbook", ".csv": "CSV", ".parquet": "Parquet"}
_NETWORK_FILE_TYPES = {".graphml": "GraphML", ".gexf": "GEXF"}
_LIST_NAME_BY_QUESTION: dict[str, str] = {
    ActQuestion.MATTERS: "influence",
    ActQuestion.FORECAST: "forecast",
    ActQuestion.SEGMENTS: "segments",
    ActQuestion.CHANGES: "risks that rose",
}


class ExportActions:
    """Export the workspace's figures, tables, network and report."""

    def __init__(self, workspace: Workspace, parent: QWidget, get_camera: Callable[[], Camera]) -> None:
        self._workspace = workspace
        self._parent = parent
        self._get_camera = get_camera
        self._figure_values = {name: option.default for name, option in FIGURE_DIALOG_OPTIONS.items()}
        workspace.project_opened.connect(self._reset_figure_values)

    def _reset_figure_values(self) -> None:
        """Reset the figure options that are specific to a project."""
        show_names = should_show_names(self._workspace.project)
        self._figure_values.update(heading="", caption="", names=show_names)

    def export_image(self, subject: str = NETWORK_SUBJECT) -> None:
        """Open the figure dialog on `subject`: the network or a chart's name."""
        values = self._figure_values | {"subject": subject}
        dialog = FigureDialog(
            self._parent, self._workspace, self._get_camera(), values, self._save_figure, self._copy_figure
        )
        dialog.finished.connect(lambda: self._figure_values.update(dialog.form.values))
        dialog.open()

    def copy_image(self) -> None:
        """Copy the current view to the clipboard, at the size last exported."""
        values = self._figure_values | {
            "subject": NETWORK_SUBJECT,
            "extent": "view",
            "background": self._workspace.theme.name,
        }
        self._copy_figure(build_figure(self._workspace, values, self._get_camera()))

    def _copy_figure(self, figure: Figure) -> None:
        def on_success(image: QImage) -> None:
            QGuiApplication.clipboard().setImage(image)
            self._workspace.status_posted.emit("Copied the image.")

        job = Job("copy", lambda: render_image(figure), on_success, status_text="Drawing")
        start_figure_job(self._workspace.jobs, figure, job)

    def _save_figure(self, figure: Figure, path: Path) -> None:
        job = self._create_export_job(path, lambda: export_figure(figure, path))
        start_figure_job(self._workspace.jobs, figure, job)

    def export_report(self, include_names: bool = False) -> None:
        """Prompt for a path and write the PDF report."""
        from desktop_app.render.export.pdf_report import PdfReport

        workspace = self._workspace

        def start_export(path: Path) -> None:
            segment_by = workspace.view.segment_by if workspace.view.segment_by != View.segment_by else None
            pdf_report = PdfReport(workspace.create_detached_analysis(), segment_by, include_names)
            job = self._create_export_job(path, lambda: pdf_report.write_pdf(path))
            start_chart_job(workspace.jobs, job, pdf_report.compute_sections, pdf_report.record_charts)

        self._choose_path("report", {".pdf": "PDF"}, start_export, "Write the report")

    def export_act_list(self) -> None:
        """Export the list of the Act tab's current question."""

        def write_file(analysis: Analysis, path: Path) -> None:
            if answer := self._create_presenter(analysis).get_answer():
                write_table(answer.table, path, answer.settings)

        question = self._workspace.view.question
        if question == ActQuestion.KEEP:
            self.export_answer(QUESTIONS["contacts"])
        else:
            self._prompt_and_export(_LIST_NAME_BY_QUESTION[question], _TABLE_FILE_TYPES, write_file)

    def export_lines(self, state: LineState) -> None:
        """Export the customers who are in `state`, as a list of their own."""

        def write_file(analysis: Analysis, path: Path) -> None:
            answer = QUESTIONS["lines"].compute_answer(analysis, state=state.label)
            write_table(answer.table, path, answer.settings)

        self._prompt_and_export(state.label, _TABLE_FILE_TYPES, write_file)

    def export_table(self, name: str, table: pl.DataFrame) -> None:
        self._prompt_and_export(name, _TABLE_FILE_TYPES, lambda _, path: write_table(table, path))

    def _create_presenter(self, analysis: Analysis) -> Presenter:
        return create_presenter(analysis, self._workspace.view, self._workspace.theme)

    def export_nodes(self, selection: NodeSelection | None = None) -> None:
        """Export the node table with the tab's scores, restricted to `selection` if there is one."""

        def write_file(analysis: Analysis, path: Path) -> None:
            presenter = self._create_presenter(analysis)
            table = build_attribute_table(analysis, presenter.view, presenter.get_table_columns())
            write_table(table if selection is None else table[selection.nodes], path)

        self._prompt_and_export("members", _TABLE_FILE_TYPES, write_file)

    def export_edges(self) -> None:
        self._prompt_and_export(
            "ties",
            _TABLE_FILE_TYPES,
            lambda analysis, path: write_table(build_edge_table(analysis.project.network), path),
        )

    def export_answer(self, question: Question) -> None:
        """Export the table of `question`. A contact list is also stored in the project as its campaign."""
        workspace = self._workspace

        def start_export(path: Path, force: bool = False) -> None:
            """Write `path` in a job. Unless `force` is set, confirm before replacing earlier campaign work."""
            analysis = workspace.create_detached_analysis()

            def write_file() -> str:
                project, answer = analysis.project, question.compute_answer(analysis)
                if question.selects_contacts and not force:
                    campaign = contact_list.build_campaign(analysis)
                    contact_list.check_campaign(project, campaign, question.is_distributed)
                settings = answer.settings if question.is_distributed else None
                note = write_contact_list(answer.table, path, settings, force, project.control_groups)
                return " ".join(filter(None, [*answer.warnings, note]))

            def store_campaign() -> None:
                campaign = contact_list.build_campaign(analysis)
                workspace.submit_edit("Keep the campaign", contact_list.record_campaign, campaign)

            def on_failure(error: InputError) -> None:
                confirm_overwrite(self._parent, error, lambda: start_export(path, force=True))

            on_success = store_campaign if question.is_distributed and question.selects_contacts else None
            workspace.jobs.start_job(self._create_export_job(path, write_file, on_success, on_failure))

        choose_path = partial(self._choose_path, question.title.lower(), _TABLE_FILE_TYPES, start_export)
        confirm_list_columns(workspace, self._parent, question, choose_path)

    def export_graph_file(self) -> None:
        """Export the network with the tab's node attributes, as GraphML or GEXF."""

        def write_file(analysis: Analysis, path: Path) -> str:
            presenter = self._create_presenter(analysis)
            return export_graph(analysis, presenter.view, presenter.get_tab_columns(), path)

        self._prompt_and_export("network", _NETWORK_FILE_TYPES, write_file)

    def _prompt_and_export(
        self, name: str, file_types: dict[str, str], writer: Callable[[Analysis, Path], str | None]
    ) -> None:
        """Prompt for a path and, after pending edits, run `writer(analysis, path)` in a job."""

        def start_export(path: Path) -> None:
            analysis = self._workspace.create_detached_analysis()
            self._workspace.jobs.start_job(self._create_export_job(path, lambda: writer(analysis, path)))

        self._choose_path(name, file_types, start_export)

    def _choose_path(
        self, name: str, file_types: dict[str, str], start_export: Callable[[Path], None], title: str = ""
    ) -> None:
        """Prompt for an output path, and call `start_export` with it once pending edits have run."""

        def on_path_selected(path: Path) -> None:
            self._workspace.run_after_edits(lambda: start_export(path))

        file_name = f"{self._workspace.project.title} {name}"
        show_save_dialog(self._parent, title or f"Export {name}", file_name, file_types, on_path_selected)

    def _create_export_job(
        self,
        path: Path,
        writer: Callable[[], str | None],
        on_success: Callable[[], None] | None = None,
        on_failure: Callable[[InputError], None] | None = None,
    ) -> Job:
        """Return a critical job that runs `writer` and shows any warnings that it returns.

        `on_success` is called only if the same project is still open.
        """
        open_count = self._workspace.open_count

        def on_written(warnings: str | None) -> None:
            if on_success and self._workspace.open_count == open_count:
                on_success()
            if warnings:
                self._workspace.alert_raised.emit(warnings)
            self._workspace.status_posted.emit(f"Exported {path.name}.")

        return Job(
            f"export {path}", writer, on_written, on_failure=on_failure, is_critical=True, status_text="Exporting"
        )
