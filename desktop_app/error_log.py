"""Logs unexpected errors to a file. Their messages are omitted, since they may quote user data."""

import platform
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_log_path

from desktop_app import __version__


def get_log_path() -> Path:
    return user_log_path("Churnscope", appauthor=False) / "errors.log"


def log_error(error: BaseException) -> None:
    """Append the type and stack frames of `error` to the log, ignoring any OSError."""
    timestamp = datetime.now(UTC).isoformat(timespec="seconds")
    environment = f"Churnscope {__version__}, Python {platform.python_version()}, {platform.system()}"
    lines = [f"{timestamp} {type(error).__name__} ({environment})"]
    for frame in traceback.extract_tb(error.__traceback__):
        lines.append(f"  {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}")
    with suppress(OSError):
        get_log_path().parent.mkdir(parents=True, exist_ok=True)
        with get_log_path().open("a", encoding="utf-8") as file:
            print(*lines, sep="\n", file=file)
