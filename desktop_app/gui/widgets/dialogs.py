"""Form, message and file dialogs. None blocks: each delivers its result to a callback."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QPushButton, QVBoxLayout, QWidget

from desktop_app.files.format_detection import READABLE_SUFFIXES
from desktop_app.gui.widgets.basic import create_label
from desktop_app.gui.widgets.controls import FormValues, create_controls
from desktop_app.gui.widgets.message_format import format_for_window
from desktop_app.model.core.errors import InputError, OverwriteError
from desktop_app.model.core.options import Option

_ButtonRole = QDialogButtonBox.ButtonRole


class Dialog(QDialog):
    """A dialog with a vertical layout, deleted when it closes."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.vbox = QVBoxLayout(self)
        self.vbox.setContentsMargins(18, 16, 18, 16)
        self.vbox.setSpacing(10)

    def add_buttons(self, accept_text: str, reject_text: str = "Cancel") -> QPushButton:
        """Add the button row and return the accept button. Empty `reject_text` omits the other."""
        self.button_box = QDialogButtonBox()
        accept_button = self.button_box.addButton(accept_text, _ButtonRole.AcceptRole)
        accept_button.setDefault(True)
        if reject_text:
            self.button_box.addButton(reject_text, _ButtonRole.RejectRole).setAutoDefault(False)
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)
        self.vbox.addWidget(self.button_box)
        return accept_button

    def commit_pending_input(self) -> None:
        """Clear the focus, which commits a value that is still being typed."""
        if focused_widget := self.focusWidget():
            focused_widget.clearFocus()


def show_form_dialog(
    parent: QWidget,
    title: str,
    options: Mapping[str, Option],
    values: Mapping[str, Any],
    on_accept: Callable[[dict[str, Any]], None],
    description: str = "",
) -> None:
    """Show a control for each of `options`, initialised from `values`; pass the result to `on_accept`."""
    dialog = Dialog(parent, title)
    form = FormValues(dialog, options, values)
    if description:
        dialog.vbox.addWidget(create_label(description, "muted"))
    fields: list[Any] = create_controls(form, *options)
    for field in fields:
        dialog.vbox.addWidget(field)
    dialog.add_buttons("OK")
    dialog.setMinimumWidth(380)
    dialog.accepted.connect(dialog.commit_pending_input)
    dialog.accepted.connect(lambda: on_accept(form.values))
    dialog.open()
    fields[0].editor.setFocus()
    getattr(fields[0].editor, "selectAll", lambda: None)()


def show_message(
    parent: QWidget, text: str, callbacks: Mapping[str, Callable[[], Any] | None] | None = None, details: str = ""
) -> None:
    """Show `text` with one button for each item of `callbacks`, keyed by button text.

    The first button is the default, and Esc presses “Cancel”, or else the last.
    """
    message_box = QMessageBox(parent, textFormat=Qt.TextFormat.PlainText)
    message_box.setWindowTitle("Churnscope")
    message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    message_box.setText(text)
    message_box.setDetailedText(details)
    message_box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    button_callbacks = {
        message_box.addButton(button_text, QMessageBox.ButtonRole.ActionRole): callback
        for button_text, callback in (callbacks or {"OK": None}).items()
    }
    message_box.setDefaultButton(next(iter(button_callbacks)))
    cancel_buttons = (push_button for push_button in button_callbacks if push_button.text() == "Cancel")
    message_box.setEscapeButton(next(cancel_buttons, next(reversed(button_callbacks))))
    message_box.finished.connect(lambda: (button_callbacks.get(message_box.clickedButton()) or (lambda: None))())  # type: ignore[call-overload]
    message_box.open()


def confirm_overwrite(parent: QWidget, error: InputError, retry: Callable[[], Any]) -> None:
    """Show why a write failed. If it would have destroyed earlier work, offer to `retry`."""
    if isinstance(error, OverwriteError):
        show_message(parent, f"{error.consequence} Go on?", {"Cancel": None, "Replace": retry})
    else:
        show_message(parent, format_for_window(error.template))


def _create_file_dialog(
    parent: QWidget, title: str, filters: list[str], on_accept: Callable[[list[Path]], None]
) -> QFileDialog:
    """Create a file dialog that starts in the last used directory and passes its paths to `on_accept`."""
    # Qt's own dialog would search the desktop's icon themes for 400 ms. It then uses the style's icons instead.
    QIcon.setThemeSearchPaths([":/icons"])
    dialog = QFileDialog(parent, title, str(QSettings().value("folder", "")))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setNameFilters(filters)

    def handle_accepted() -> None:
        paths = [Path(name) for name in dialog.selectedFiles()]
        QSettings().setValue("folder", str(paths[0].parent))
        on_accept(paths)

    dialog.accepted.connect(handle_accepted)
    return dialog


def show_open_dialog(parent: QWidget, title: str, on_accept: Callable[[list[Path]], None]) -> None:
    """Prompt for one or more existing files, and pass their paths to `on_accept`."""
    patterns = " ".join(f"*{suffix}" for suffix in (".churnscope", ".churnlesson", *READABLE_SUFFIXES))
    dialog = _create_file_dialog(
        parent, title, [f"Networks, tables and projects ({patterns})", "All files (*)"], on_accept
    )
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.open()


def show_save_dialog(
    parent: QWidget, title: str, suggested_name: str, file_types: Mapping[str, str], on_accept: Callable[[Path], None]
) -> None:
    """Prompt for an output path, and pass it to `on_accept`.

    `file_types` maps each suffix to its description; the first is the default.
    """
    suffix_by_filter = {f"{text} (*{suffix})": suffix for suffix, text in file_types.items()}
    dialog = _create_file_dialog(parent, title, list(suffix_by_filter), lambda paths: on_accept(paths[0]))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(file_types)))
    dialog.filterSelected.connect(lambda text: dialog.setDefaultSuffix(suffix_by_filter[text]))
    stem = "".join(
        character if character.isalnum() or character in " -_" else " " for character in suggested_name
    ).strip()
    # Qt omits the default suffix if `stem` names an existing directory, so append it here.
    dialog.selectFile(stem + next(iter(file_types)))
    dialog.open()
