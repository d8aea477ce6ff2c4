"""Expansion of `*` and `?` in input paths, which Windows shells and API callers leave to the program."""

import glob
import os
from pathlib import Path

from desktop_app.files.archives import find_parent_archive
from desktop_app.model.core.errors import InputError

_OFFICE_LOCK_PREFIX = "~$"


def expand_wildcards(path: Path) -> list[Path]:
    """Return the sorted matches of the pattern `path`; raise InputError if there is none.

    A path that exists, is an archive member or has no wildcard is returned unchanged. Square brackets
    are literal. Hidden files and Excel's lock files do not match.
    """
    pattern = str(path).removeprefix(path.anchor)
    if not {"*", "?"} & set(pattern) or os.path.lexists(path) or find_parent_archive(path):
        return [path]
    names = glob.glob(pattern.replace("[", "[[]"), root_dir=path.anchor or None)  # noqa: PTH207 - Path.glob matches hidden files
    matches = [Path(path.anchor, name) for name in sorted(names)]
    if matches := [match for match in matches if not match.name.startswith(_OFFICE_LOCK_PREFIX)]:
        return matches
    raise InputError(f"No file matches {path}.")
