"""Formatting of messages for the GUI, where an option is named by its control and location."""

import sys

from desktop_app.files.import_options import ROLES, ImportOptions
from desktop_app.model.calls.records import CallOptions
from desktop_app.model.core.errors import format_message
from desktop_app.project.settings import SETTINGS

_IMPORT_DIALOG_SUFFIX = " in the import dialog"
_COMMAND_LOCATIONS = {
    "members": "File > Open",
    "add": "File > Add next month",
    "names": "“Names” in Export image",
    "with_names": "File > Write the report with names",
    "colour_by": "“Colour”",
    "size_by": "“Size”",
    "by": "“By” under Segments",
    "list": "“Measure a list from a file”",
}


def format_for_window(text: str) -> str:
    """Replace each option reference in `text` with the label and location of its control."""
    return format_message(text, _describe_control)


def format_for_import_dialog(text: str) -> str:
    """Like `format_for_window`, with locations relative to the import dialog."""

    def describe_in_dialog(name: str, values: list[str]) -> str:
        if name in ROLES:
            return f"“{ImportOptions.get_declarations()[name].label}”"
        return _describe_control(name, values).replace(_IMPORT_DIALOG_SUFFIX, " under More")

    return format_message(text, describe_in_dialog)


def _describe_control(name: str, values: list[str]) -> str:
    """Return the quoted label of the control for the option `name`, and where to find it."""
    if name in ROLES:
        return f"the role “{ImportOptions.get_declarations()[name].label}” under Data"
    if name in ImportOptions.get_declarations():
        return f"“{ImportOptions.get_declarations()[name].label}”{_IMPORT_DIALOG_SUFFIX}"
    if name in CallOptions.get_declarations():
        return f"“{SETTINGS[name].label}” under “From calls to ties”"
    if name in _COMMAND_LOCATIONS:
        return _COMMAND_LOCATIONS[name]
    return f"“{SETTINGS[name].label if name in SETTINGS else name.replace('_', ' ')}”"


def format_shortcuts(text: str) -> str:
    """Replace Ctrl with ⌘ on macOS. Only for the application's own text, never for user data."""
    return text.replace("Ctrl+", "⌘").replace("Ctrl", "⌘") if sys.platform == "darwin" else text
