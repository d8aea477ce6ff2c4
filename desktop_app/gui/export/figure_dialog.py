"""The image export dialog, with a live preview."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, override

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QDialogButtonBox, QWidget

from desktop_app.gui.state.jobs import Job, JobRunner
from desktop_app.gui.state.workspace import Workspace
from desktop_app.gui.widgets.basic import ColumnWidget, create_label, create_row
from desktop_app.gui.widgets.controls import (
    ChoiceControl,
    FormValues,
    OptionBinding,
    TextControl,
    create_control,
    create_controls,
)
from desktop_app.gui.widgets.dialogs import Dialog, show_save_dialog
from desktop_app.gui.widgets.message_format import format_for_window
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.options import Option
from desktop_app.render.export.figure import Figure
from desktop_app.render.export.writers import render_image
from desktop_app.scene.figure_options import NETWORK_SUBJECT, SIZE_PRESETS, STRIP_SUBJECT, FigureOptions
from desktop_app.scene.geometry.camera import Camera

_IMAGE_FILE_TYPES = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document", ".gif": "GIF of the rounds"}
FIGURE_DIALOG_OPTIONS = FigureOptions.get_declarations() | {
    "extent": Option("whole", "Show", "", choices={"whole": "The whole network", "view": "The current view"}),
    "format": Option(".png", "Format", "", choices=_IMAGE_FILE_TYPES),
}
_PRESET_OPTION = Option("", "Size", "")
_PREVIEW_SIZE = (600, 480)


def build_figure(workspace: Workspace, values: dict[str, Any], camera: Camera) -> Figure:
    """Build a figure from the dialog's `values`. `camera` applies only if their extent is "view"."""
    options = FigureOptions(**{name: values[name] for name in FigureOptions.get_declarations()})
    view_camera = camera if values["extent"] == "view" else None
    return Figure(workspace.create_detached_analysis(), workspace.view, replace(options, zoom=False), view_camera)


def start_chart_job(
    jobs: JobRunner, job: Job, prepare_data: Callable[[], object], record_charts: Callable[[], None]
) -> None:
    """Run `prepare_data` in a job, then `record_charts` on the GUI thread, then start `job`.

    Chart items can be used only on the GUI thread.
    """

    def on_prepared(_: object) -> None:
        record_charts()
        jobs.start_job(job)

    jobs.start_job(replace(job, function=prepare_data, on_success=on_prepared))


def start_figure_job(jobs: JobRunner, figure: Figure, job: Job) -> None:
    """Start `job`, which draws `figure`, after recording the figure's chart if it is one."""
    if figure.is_network:
        jobs.start_job(job)
    else:
        start_chart_job(jobs, job, lambda: figure.chart_and_box, figure.record_chart)


class FigureDialog(Dialog):
    """Figure options beside a preview, with Save and Copy buttons."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, camera: Camera, values: dict[str, Any],
        on_save: Callable[[Figure, Path], None], on_copy: Callable[[Figure], None],
    ) -> None:  # fmt: skip
        super().__init__(parent, "Export image")
        self._workspace = workspace
        self._camera = camera
        self._on_save = on_save
        self._presets = SIZE_PRESETS | {
            "Screen": dict(zip(("width", "height"), camera.device_size, strict=True), text_size=1.0)
        }
        self.form = FormValues(self, FIGURE_DIALOG_OPTIONS, values)
        self.preview = create_label(wrap=True)
        self.preview.setFixedSize(*_PREVIEW_SIZE)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setAccessibleName("Preview")
        self.vbox.addWidget(create_row(self.preview, self._build_fields(), spacing=18))
        self._save_button = self.add_buttons("Save…", "Close")
        copy_button = self.button_box.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        copy_button.setAutoDefault(False)
        copy_button.clicked.connect(lambda: on_copy(self._build_figure()))
        self.form.changed.connect(self._render_preview)
        self.finished.connect(self._cancel_preview)
        self._render_preview()

    def _build_fields(self) -> ColumnWidget:
        form = self.form
        chart_titles = self._workspace.query_or_default(dict[str, str](), lambda presenter: presenter.chart_titles)
        subjects = {NETWORK_SUBJECT: "The network", STRIP_SUBJECT: "Rounds side by side"} | chart_titles
        preset_binding = OptionBinding(
            form,
            _PRESET_OPTION,
            self._find_matching_preset,
            lambda name: form.update_values(**self._presets.get(name, {})),
        )
        fields = ColumnWidget(form, ChoiceControl(form, "subject", lambda: subjects), spacing=7)
        fields.add_widgets(
            TextControl(form, "strip", "0, 1, 2, last"), visible_if=lambda: form.get_value("subject") == STRIP_SUBJECT
        )
        fields.add_widgets(
            create_control(form, "extent"),
            visible_if=lambda: form.get_value("subject") in (NETWORK_SUBJECT, STRIP_SUBJECT),
        )
        fields.add_widgets(
            create_control(form, "format"),
            ChoiceControl(preset_binding, "preset", lambda: {"": "Custom"} | {name: name for name in self._presets}),
        )
        fields.add_widgets(*create_controls(form, "width", "height", "text_size", "background"))
        fields.add_widgets(
            TextControl(form, "heading", self._workspace.project.title), visible_if=lambda: form.get_value("title")
        )
        fields.add_widgets(create_control(form, "caption"))
        for pair in (("title", "legend"), ("names", "values"), ("formula", "parameters")):
            fields.add_widgets(create_row(*create_controls(form, *pair)))
        fields.vbox.addStretch()
        fields.setFixedWidth(round(300 * self._workspace.ui_scale))
        return fields

    def _find_matching_preset(self) -> str:
        """Return the name of the size preset that the form's values match, or "" for a custom size."""
        values = self.form.values
        return next((name for name, preset in self._presets.items() if preset.items() <= values.items()), "")

    def _build_figure(self) -> Figure:
        return build_figure(self._workspace, self.form.values, self._camera)

    def _render_preview(self) -> None:
        figure = self._build_figure()
        pixel_ratio = self.devicePixelRatioF()
        preview_scale = pixel_ratio * min(
            _PREVIEW_SIZE[0] / figure.options.width, _PREVIEW_SIZE[1] / figure.options.height
        )

        def on_success(image: QImage) -> None:
            image.setDevicePixelRatio(pixel_ratio)
            self.preview.setPixmap(QPixmap.fromImage(image))
            self._save_button.setEnabled(True)

        def on_failure(error: InputError) -> None:
            self.preview.setText(format_for_window(error.template))
            self._save_button.setEnabled(False)

        job = Job("preview", lambda: render_image(figure, preview_scale), on_success, on_failure, status_text="Drawing")
        start_figure_job(self._workspace.jobs, figure, job)

    def _cancel_preview(self) -> None:
        self._workspace.jobs.cancel_job("preview")

    @override
    def accept(self) -> None:
        """Prompt for a path. The dialog stays open unless one is chosen."""
        self.commit_pending_input()
        figure = self._build_figure()
        suffix = self.form.get_value("format")

        def on_path_selected(path: Path) -> None:
            self.done(self.DialogCode.Accepted)
            self._on_save(figure, path)

        show_save_dialog(
            self,
            "Export image",
            self._workspace.project.title,
            {suffix: _IMAGE_FILE_TYPES[suffix]} | _IMAGE_FILE_TYPES,
            on_path_selected,
        )
