"""Console output: tables go to standard output; progress and messages to standard error."""

import errno
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from desktop_app.model.core.errors import InputError, format_message
from desktop_app.model.core.progress import observe_progress

_PROGRESS_INTERVAL_SECONDS = 0.2
_queued_messages: list[str] = []


class _ProgressLine:
    """A progress listener that rewrites one line of standard error, if that is a terminal.

    It erases with spaces, since the Windows console prints ANSI escape sequences literally by default.
    """

    def __init__(self) -> None:
        self._last_update_time = time.monotonic()
        self._width = 0

    def __call__(self, fraction: float, text: str) -> None:
        if text and time.monotonic() - self._last_update_time > _PROGRESS_INTERVAL_SECONDS and sys.stderr.isatty():
            self._last_update_time = time.monotonic()
            line = f"{text} {fraction:.0%}".ljust(self._width)
            self._width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def erase_line(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0


_progress_line = _ProgressLine()


def format_as_flag(name: str, values: Sequence[str] = ()) -> str:
    """Format the option `name` and its alternative `values` as in `--rule noisy-or or echo-free`."""
    quoted_values = (f'"{value}"' if " " in value else value for value in values)
    return f"--{name.replace('_', '-')} {' or '.join(quoted_values)}".rstrip()


def print_messages(*lines: str) -> None:
    """Clear the progress line, and print the non-empty `lines` to standard error."""
    _progress_line.erase_line()
    for line in filter(None, lines):
        with suppress(OSError):
            print(format_message(line, format_as_flag), file=sys.stderr)


def enqueue_messages(*lines: str) -> None:
    """Queue `lines` until the command has succeeded, so that an error is printed alone."""
    _queued_messages.extend(lines)


@contextmanager
def show_command_status() -> Iterator[None]:
    """Show progress while the block runs, and print the queued messages if it succeeds."""
    _queued_messages.clear()
    with observe_progress(_progress_line):
        yield
    print_messages(*_queued_messages)


def write_stdout(chunks: Iterable[bytes]) -> None:
    """Write `chunks` to standard output. Any OSError but BrokenPipeError becomes InputError."""
    if sys.stdout is None:
        raise InputError("Standard output is closed. Name a file with -o.")
    try:
        for chunk in chunks:
            print_messages()
            sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Redirect to the null device, or Python would flush the same buffer again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # Windows reports a closed pipe as EINVAL.
        if isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL):
            raise BrokenPipeError from error
        raise InputError(f"The output could not be written: {error.strerror}.") from error
