"""The argparse parsers. Each option's flag is generated from its declaration."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from desktop_app import __version__
from desktop_app.cli.commands import COMMANDS, WINDOW_FLAGS
from desktop_app.cli.console import format_as_flag
from desktop_app.files.import_options import ImportOptions
from desktop_app.model.calls.records import CallOptions
from desktop_app.model.core.options import Option
from desktop_app.model.lifecycle.states import CUSTOMER_STATES
from desktop_app.project.churn_definition import DEFINITION_SETTINGS, DURATION_OPTIONS
from desktop_app.project.settings import SETTINGS
from desktop_app.project.view import TabId, View
from desktop_app.scene.figure_options import FigureOptions


def _parse_name_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[xX×](\d+)", text.strip())):
        raise argparse.ArgumentTypeError(f"“{text}” is not a size such as 1920x1080")
    return int(match[1]), int(match[2])


_PARSER_BY_METAVAR = {
    "FILE": Path,
    "PROJECT": Path,
    "NETWORK": Path,
    "COL,COL": _parse_name_list,
    "WxH": _parse_size,
    "N": float,
}


@dataclass(frozen=True)
class CommandOption(Option):
    """The declaration of an option that is not stored in an option group.

    `metavar` selects the parser that validates a value. A default of () makes the flag repeatable.
    """

    metavar: str = ""
    nargs: str | None = None


_COMMAND_OPTIONS = {
    "members": CommandOption(
        (),
        "A table with a row for each member",
        "Repeatable, for snapshots. It replaces a project's, or adds to its snapshots.",
        metavar="FILE",
    ),
    "add": CommandOption((), "Newer call records, to add to a project", "", metavar="FILE", nargs="+"),
    "list": CommandOption(None, "An earlier contact list", "(default: the project's last)", metavar="FILE"),
    "features": CommandOption(
        None, "Member columns that models may use, or none", "(default: all that are safe)", metavar="COL,COL"
    ),
    "ignore_columns": CommandOption(None, "Member columns to give no role", "", metavar="COL,COL"),
    "ignore_churn": CommandOption(
        (),
        "A churn type that no offer prevents, or none",
        "Repeatable. (default: those named like non-payment)",
        metavar="VALUE",
    ),
    "state": CommandOption(
        None,
        "The state to list",
        "(default: dormant and under notice)",
        choices={state.label.replace(" ", "-"): state.label for state in CUSTOMER_STATES},
    ),
    "columns": CommandOption(None, "Member columns to add to the table", "", metavar="COL,COL"),
    "exclude": CommandOption(
        (),
        "Do not contact those marked in a column, or with plan=Prepaid",
        "Repeatable. A project's saved rules stay, unless one is “none”.",
        metavar="COL",
    ),
    "exclude_file": CommandOption(
        (),
        "Do not contact the ids in this file",
        "Repeatable. A project's saved ids stay, unless one is “none”.",
        metavar="FILE",
    ),
    "save": CommandOption(None, "Save the project, with this list", "", metavar="PROJECT"),
    "force": CommandOption(False, "Replace a project, campaign or control file", ""),
    "by": CommandOption(
        None, "", "A member column, or label, ties, …; for measure also risk or campaign", metavar="ATTRIBUTE"
    ),
    "all": CommandOption(False, "Pool all of the project's campaigns", ""),
    "with_names": CommandOption(False, "Name members", "(default: no names or ids)"),
    "start": CommandOption((), "A member who leaves", "Repeatable.", metavar="ID"),
    "start_left": CommandOption(False, "Start from everyone labelled as having left", ""),
    "score_known": CommandOption(False, "Score known members too (only with +none)", ""),
    "test": CommandOption(None, "Learn here, and test on this network", "", metavar="NETWORK"),
    "test_members": CommandOption(None, "The test network's member table", "", metavar="FILE"),
    "size": CommandOption(None, "In pixels", "(default: 1920x1080)", metavar="WxH"),
    "tab": CommandOption(None, "The tab to draw", "", choices={tab: tab for tab in TabId}),
    "title": CommandOption(None, "In place of the name", "", metavar="TEXT", nargs="?"),
    "at": CommandOption(None, "Draw the records at this date", "A .gif plays them all.", metavar="DATE"),
    "select": CommandOption(None, "The member whose route and charts are shown", "", metavar="ID"),
    "against": CommandOption((), "A starter of a scenario to compare with", "", metavar="ID"),
    "against_beta": CommandOption(None, "That scenario's β", "", metavar="N"),
    "around": CommandOption(None, "Show only this member's surroundings", "", metavar="ID"),
    "methods": CommandOption(
        (), "A method to compare; repeatable", "The baselines are always included.", metavar="METHOD"
    ),
}
_NETWORK_HELP = "A project, or files or a folder of ties or call records."
_IMPORT_FLAGS = tuple(
    dict.fromkeys(["members", "add", *ImportOptions.get_declarations(), *CallOptions.get_declarations()])
)
_DECLARATIONS = (
    View.get_declarations()
    | FigureOptions.get_declarations()
    | ImportOptions.get_declarations()
    | SETTINGS
    | DURATION_OPTIONS
    | _COMMAND_OPTIONS
)


class _ArgumentParser(argparse.ArgumentParser):
    """An ArgumentParser that reports an error in one line, without the usage text."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def parse_arguments(arguments: list[str]) -> tuple[str | None, dict[str, Any]]:
    """Return the command's name (None for the GUI), and only the options that were specified."""
    if not arguments or arguments[0] not in COMMANDS:
        return None, vars(_build_window_parser().parse_args(arguments))
    command_name, *command_arguments = arguments
    return command_name, vars(_build_command_parser(command_name).parse_args(command_arguments))


def _build_parser(prog: str, description: str, flags: tuple[str, ...], **parser_options: Any) -> _ArgumentParser:
    """Build a parser with `flags` and the common flags. An omitted flag leaves no attribute."""
    parser = _ArgumentParser(prog, description=description, argument_default=argparse.SUPPRESS, **parser_options)
    import_section = parser.add_argument_group("reading the files")
    for name in (*flags, "features", "ignore_columns", *DEFINITION_SETTINGS, "seed"):
        _add_flag(parser, name)
    for name in _IMPORT_FLAGS:
        _add_flag(import_section, name)
    return parser


def _build_window_parser() -> _ArgumentParser:
    command_list = "\n".join(f"  {name:10} {command.help}" for name, command in COMMANDS.items())
    parser = _build_parser(
        "churnscope",
        f"When one customer leaves, who feels it? Opens the window, or runs one of these as\n"
        f"churnscope COMMAND NETWORK [options]:\n\n{command_list}",
        WINDOW_FLAGS,
        usage="churnscope [COMMAND] [NETWORK] [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("network", nargs="*", type=Path, help=_NETWORK_HELP)
    parser.add_argument("--version", action="version", version=f"Churnscope {__version__}")
    return parser


def _build_command_parser(name: str) -> _ArgumentParser:
    command = COMMANDS[name]
    usage = f"churnscope {name} NETWORK [options]"
    parser = _build_parser(f"churnscope {name}", command.help, command.flags, usage=usage)
    parser.add_argument("network", nargs="+", type=Path, help=_NETWORK_HELP)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="Write to this file.")
    return parser


def _add_flag(parser: Any, name: str) -> None:
    """Add the flag of the option `name` to `parser`, which may be an argument group."""
    flag = format_as_flag("method" if name == "methods" else name)
    parser.add_argument(flag, dest=name, **_to_argparse_keywords(_DECLARATIONS[name]))
    if name == "title":
        parser.add_argument("--no-title", dest=name, action="store_false", help="Leave it out.")


def _to_argparse_keywords(declaration: Option) -> dict[str, Any]:
    help_text = f"{declaration.label}. {declaration.help}".removeprefix(". ").strip().replace("%", "%%")
    if isinstance(declaration.default, bool):
        return {"action": argparse.BooleanOptionalAction if declaration.default else "store_true", "help": help_text}
    if declaration.choices:
        return {"type": str.lower, "choices": list(map(str, declaration.choices)), "help": help_text}
    if isinstance(declaration, CommandOption):
        repeat_action = "extend" if declaration.nargs else "append"
        return {
            "type": _PARSER_BY_METAVAR.get(declaration.metavar, str),
            "action": repeat_action if declaration.default == () else "store",
            "nargs": declaration.nargs,
            "const": True if declaration.nargs == "?" else None,
            "metavar": declaration.metavar,
            "help": help_text,
        }
    value_type = type(declaration.default)
    default_text = f" (default: {declaration.default})" if 0 != declaration.default != "" else ""
    return {"type": value_type, "metavar": "TEXT" if value_type is str else "N", "help": help_text + default_text}
