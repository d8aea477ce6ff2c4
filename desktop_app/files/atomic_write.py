"""Atomic writes: one file, or several together, is replaced completely or not at all."""

import glob
import ntpath
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from desktop_app.files.os_errors import describe_os_error
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import check_cancellation

CONTROL_INFIX = ".control-do-not-call"
_STALE_AFTER_SECONDS = 60


@dataclass(frozen=True)
class _StagedFile:
    """A complete `temporary_path` that is to replace `target`, which the user named as `path`."""

    path: Path
    target: Path
    temporary_path: Path


_staged_files: ContextVar[list[_StagedFile] | None] = ContextVar("staged_files", default=None)


def remove_temporary_files(target: Path, min_age_seconds: float = 0) -> None:
    """Delete the ".part" files for `target` that have not been modified for `min_age_seconds`.

    A process that is killed during a write leaves such a file.
    """
    for temporary_path in target.parent.glob(f".{glob.escape(target.name[:80])}.????????.part"):
        with suppress(OSError):
            if time.time() - temporary_path.stat().st_mtime >= min_age_seconds:
                temporary_path.unlink()


@contextmanager
def write_transaction() -> Iterator[list[_StagedFile]]:
    """Defer the atomic writes in this block to its end, so that all files change or none does.

    A nested transaction joins the outer one.
    """
    if (files := _staged_files.get()) is not None:
        yield files
        return
    with _staged_files.set(files := []):
        try:
            yield files
            check_cancellation()
            _commit_files(files)
        finally:
            for file in files:
                with suppress(OSError):
                    file.temporary_path.unlink()


@contextmanager
def write_atomically(path: Path, is_control_file: bool = False) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it once it is flushed to disk.

    A name with `CONTROL_INFIX` raises `InputError` unless `is_control_file` is set.
    """
    check_file_name(path.name, sys.platform)
    target = path.resolve()
    if not is_control_file and any(f"{CONTROL_INFIX}." in name.lower() for name in (path.name, target.name)):
        raise InputError(f"{path.name}: this name is reserved for a list's control group. Choose another name.")
    temporary_path = _make_temporary_path(target)
    with write_transaction() as files, _translate_os_errors(path):
        _check_replaceable(path, target)
        remove_temporary_files(target, min_age_seconds=_STALE_AFTER_SECONDS)
        files.append(_StagedFile(path, target, temporary_path))
        temporary_path.touch()
        if target.exists():
            shutil.copymode(target, temporary_path)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())


def check_file_name(name: str, platform: str) -> None:
    """Raise InputError if `name` denotes a device or data stream on `platform`, or is invalid there."""
    if platform == "win32" and ntpath.isreserved(f"directory/{name}"):
        raise InputError(f"{name}: Windows does not allow this file name. Choose another name.")


def _check_replaceable(path: Path, target: Path) -> None:
    """Raise InputError or OSError if `target` exists and is not a writable regular file.

    On Windows, a read-only or locked target would also prevent the deletion of its temporary file or backup.
    """
    if target.is_file():
        target.open("rb+").close()
    elif target.exists():
        raise InputError(f"{path} could not be written: it is a directory, pipe or device. Choose another name.")


def restrict_permissions(path: Path, reference_path: Path) -> None:
    """Make `path` no more accessible than `reference_path`; both are in the current transaction."""
    staged_paths = {file.path: file.temporary_path for file in _staged_files.get() or ()}
    with _translate_os_errors(path):
        mode = staged_paths[path].stat().st_mode & staged_paths[reference_path].stat().st_mode
        staged_paths[path].chmod(stat.S_IMODE(mode))


def _make_temporary_path(target: Path) -> Path:
    return target.with_name(f".{target.name[:80]}.{uuid4().hex[:8]}.part")


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} could not be written: {describe_os_error(error)}") from error


def _commit_files(files: list[_StagedFile]) -> None:
    """Rename each file onto its target; if one fails, restore the targets before it."""
    if not files:
        return
    first, *others = files
    backup_path = _make_temporary_path(first.target)
    try:
        with _translate_os_errors(first.path):
            if has_backup := bool(others) and first.target.exists():
                try:
                    backup_path.hardlink_to(first.target)
                except OSError:
                    shutil.copy2(first.target, backup_path)
            first.temporary_path.replace(first.target)
        try:
            _commit_files(others)
        except BaseException:
            if has_backup:
                backup_path.replace(first.target)
            else:
                first.target.unlink()
            raise
    finally:
        with suppress(OSError):
            backup_path.unlink()
