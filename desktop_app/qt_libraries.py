"""Checks the system libraries that Qt needs on Linux.

`packaging/start.py` imports it before installation, so importing it needs only Python 3.9's standard library.
"""

import ctypes
import os
import sys

_RENDERING_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_X11_LIBRARIES = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}

_DISPLAY_VARIABLES = ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "DISPLAY")


def find_missing_libraries(for_x11: bool) -> dict[str, str]:
    """Return the Debian package of each required library that does not load, by library name."""
    if sys.platform != "linux":
        return {}
    required = _RENDERING_LIBRARIES | (_X11_LIBRARIES if for_x11 else {})
    return {library: package for library, package in required.items() if not _can_load_library(library)}


def _can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def find_qt_problem(with_window: bool) -> str:
    """Return why Qt cannot start and how to fix that, or "" if it can. Qt itself would abort."""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    uses_x11 = with_window and (platform == "xcb" or not (platform or os.environ.get("WAYLAND_DISPLAY")))
    if missing := find_missing_libraries(uses_x11):
        return _describe_missing_libraries(missing)
    if uses_x11 and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        return "There is no display to open the window on. The commands need none: see --help."
    return ""


def _describe_missing_libraries(missing: dict[str, str]) -> str:
    return (
        f"Qt needs system libraries that are missing: {', '.join(missing)}. On Debian or "
        f"Ubuntu, install them with:\n    sudo apt-get install {' '.join(missing.values())}"
    )


def describe_display_failure() -> str:
    """Return the message for a QApplication that could start none of its platform plugins."""
    if os.environ.get("DISPLAY") and (missing := find_missing_libraries(for_x11=True)):
        return _describe_missing_libraries(missing)
    settings = ", ".join(f"{name}={os.environ[name]}" for name in _DISPLAY_VARIABLES if os.environ.get(name))
    return f"The display could not be opened{f' ({settings})' if settings else ''}. The commands need none: see --help."


def require_qt(with_window: bool) -> None:
    """Raise InputError if Qt cannot start. `with_window` also requires a display."""
    from desktop_app.model.core.errors import InputError

    if problem := find_qt_problem(with_window):
        raise InputError(problem)
