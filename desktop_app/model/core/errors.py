"""User-correctable errors, whose messages name options as the calling interface does."""

import re
from collections.abc import Callable, Mapping

type OptionFormatter = Callable[[str, list[str]], str]


def make_option_placeholder(name: str, *values: str) -> str:
    """Return a placeholder for option `name` and its suggested `values`, for use in a message.

    `format_message` replaces it with a CLI flag, an API keyword or a GUI control's label.
    """
    return "\0" + "\x1f".join([name, *values]) + "\0"


def format_message(text: str, format_option: OptionFormatter) -> str:
    """Replace each option placeholder in `text` with `format_option(name, values)`."""

    def format_match(match: re.Match[str]) -> str:
        name, *values = match[1].split("\x1f")
        return format_option(name, values)

    return re.sub("\0([^\0]+)\0", format_match, text)


def format_as_keyword(name: str, values: list[str]) -> str:
    """Format option `name` and its `values` as a Python keyword argument."""
    return f"{name}=" + " or ".join(f'"{value}"' for value in values) if values else f"`{name}`"


class InputError(ValueError):
    """Invalid input. The message states the cause and, where there is one, the remedy."""

    _file_name = ""

    def set_file_name(self, name: str) -> None:
        """Prefix the message with the file's `name`, unless an inner reader has already set one."""
        self._file_name = self._file_name or name

    @property
    def template(self) -> str:
        """The message with its file name, and with option placeholders not yet formatted."""
        message = super().__str__()
        separator = ", " if message.startswith(("row ", "line ", "column ")) else ": "
        return f"{self._file_name}{separator}{message}" if self._file_name else message

    def __str__(self) -> str:
        return format_message(self.template, format_as_keyword)


class AmbiguousInputError(InputError):
    """Input with several valid interpretations; setting `option` to a key of `answers` selects one."""

    def __init__(self, question: str, option: str, answers: Mapping[str, str]) -> None:
        super().__init__(f"{question} Say which with {make_option_placeholder(option, *answers)}.")
        self.question = question
        self.option = option
        self.answers = answers


class OverwriteError(InputError):
    """A write that would destroy earlier work. The GUI asks for confirmation; elsewhere `force` allows it."""

    def __init__(self, consequence: str) -> None:
        super().__init__(f"{consequence} Nothing was written. To go on, give {make_option_placeholder('force')}.")
        self.consequence = consequence
