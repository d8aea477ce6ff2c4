"""Access to the members of a zip archive, which are streamed and never extracted to disk.

A member is addressed by a path that continues the archive's, such as `export.zip/calls/may.csv`.
"""

import errno
import os
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

from desktop_app.model.core.errors import InputError

ARCHIVE_SUFFIX = ".zip"


def is_archive(path: Path) -> bool:
    """Return whether `path` is a file with the suffix of a zip archive."""
    return path.suffix.lower() == ARCHIVE_SUFFIX and path.is_file()


def find_parent_archive(path: Path) -> Path | None:
    """Return the archive of which `path` is a member, or None if it is an ordinary path."""
    return next(filter(is_archive, path.parents), None)


def list_members(archive_path: Path) -> list[Path]:
    """Return the sorted paths of the files in an archive, without hidden files and macOS metadata."""
    with zipfile.ZipFile(archive_path) as archive:
        names = sorted(_index_entries(archive))
    return [archive_path / name for name in names if not any(part[0] in "._~" for part in name.parts)]


def get_member_size(archive_path: Path, path: Path) -> int:
    """Return the declared uncompressed size of the member `path`, beyond which `zipfile` does not read."""
    with zipfile.ZipFile(archive_path) as archive:
        return _get_entry(archive, path.relative_to(archive_path)).file_size


def open_member(archive_path: Path, path: Path) -> IO[bytes]:
    """Open the member `path` for binary reading. The archive stays open until the stream is closed."""
    with zipfile.ZipFile(archive_path) as archive:
        try:
            return archive.open(_get_entry(archive, path.relative_to(archive_path)))
        except RuntimeError as error:
            raise InputError("it is encrypted, or its compression method is not supported. Unpack it first.") from error


def _index_entries(archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """Return the file entries of `archive` by normalised relative name."""
    return {
        PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")): entry
        for entry in archive.infolist()
        if not entry.is_dir()
    }


def _get_entry(archive: zipfile.ZipFile, name: Path) -> zipfile.ZipInfo:
    if (entry := _index_entries(archive).get(PurePosixPath(name.as_posix()))) is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return entry
