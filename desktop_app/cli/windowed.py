"""The `churnscope-window` entry point, for desktop launchers. It has no console, so errors appear in the window."""

import sys
from pathlib import Path

from desktop_app.qt_libraries import find_qt_problem


def main() -> int:
    """Open the window on the files in `sys.argv`, and return the exit code."""
    if problem := find_qt_problem(with_window=True):
        sys.exit(problem)
    from desktop_app.gui.app import run_application

    paths = [Path(argument) for argument in sys.argv[1:]]
    return run_application({"network": paths} if paths else {})


if __name__ == "__main__":
    sys.exit(main())
