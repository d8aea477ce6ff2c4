"""Finds the files in `resources/`."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent


def get_resource_path(name: str) -> Path:
    """Return the path of `name` in `resources/`.

    That directory is inside the package in a wheel or frozen app, and beside it in a checkout.
    """
    installed_directory = _PACKAGE_DIRECTORY / "resources"
    return (installed_directory if installed_directory.is_dir() else _PACKAGE_DIRECTORY.parent / "resources") / name
