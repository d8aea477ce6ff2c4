"""The `churnscope` entry point: runs one command or the GUI, and reports errors."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from desktop_app.model.core.errors import InputError

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
# Imports allocate many objects that are never freed, which the default threshold would scan repeatedly.
_COMMAND_GC_THRESHOLD = 100_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run with `arguments` (default: `sys.argv`), and return the exit code."""
    if arguments is None:
        _prepare_process()
    try:
        return _run_command(sys.argv[1:] if arguments is None else list(arguments))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception as error:
        from desktop_app.error_log import log_error

        log_error(error)
        raise


def _prepare_process() -> None:
    """Set up garbage collection, signal handling and the standard streams."""
    gc.set_threshold(_COMMAND_GC_THRESHOLD)
    # Otherwise the interpreter's last collection scans every imported library.
    atexit.register(gc.freeze)
    # SIGTERM raises KeyboardInterrupt, so that a partly written file is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _run_command(arguments: list[str]) -> int:
    """Dispatch `arguments` to a command or the GUI, and convert expected errors to an exit code."""
    # Imports are slow enough to be interrupted, and libraries convert KeyboardInterrupt to other errors.
    with _defer_interrupts():
        from desktop_app.cli.arguments import parse_arguments
        from desktop_app.cli.commands import COMMANDS, open_window
        from desktop_app.cli.console import print_messages, show_command_status

    command_name, options = parse_arguments(arguments)
    try:
        if command_name is None:
            return open_window(options)
        with show_command_status():
            COMMANDS[command_name].handler(options)
    except InputError as error:
        print_messages(f"churnscope: {error.template}")
        return EXIT_BAD_INPUT
    except MemoryError:
        print_messages("churnscope: There is not enough memory for that.")
        return EXIT_BAD_INPUT
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe.
        pass
    return 0


@contextmanager
def _defer_interrupts() -> Iterator[None]:
    """Postpone any KeyboardInterrupt until the block has finished."""
    interrupts = []
    previous_handler = signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    if interrupts:
        raise KeyboardInterrupt
