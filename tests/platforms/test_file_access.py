"""Files that another program has open, and output paths that are not regular files."""

import errno
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

from desktop_app import api
from desktop_app.files.atomic_write import check_file_name
from desktop_app.files.os_errors import describe_os_error

TABLE = pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"]})
# polars opens these without `Path.open`, so they need a real lock.
NATIVE_FILE_NAMES = ["ties.parquet"] if sys.platform == "win32" else []


@contextmanager
def lock_file(path):
    """Open `path` without sharing on Windows. Elsewhere, make `Path.open` raise the error that Windows gives."""
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)
        return
    open_path = Path.open

    def open_unless_locked(self, *args, **kwargs):
        if self.resolve() == path.resolve():
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_path(self, *args, **kwargs)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(Path, "open", open_unless_locked)
        yield


@pytest.mark.parametrize("name", ["ties.csv", "ties.xlsx", "ties.graphml", "ties.churnscope", *NATIVE_FILE_NAMES])
def test_locked_file_is_reported_on_read_and_write_and_is_unchanged(tmp_path, name):
    path = tmp_path / name

    def write_file():
        if path.suffix == ".churnscope":
            api.save(api.load(TABLE), path, force=True)
        elif path.suffix == ".graphml":
            api.export_network(TABLE, path)
        else:
            api.write_table(TABLE, path)

    write_file()
    expected_bytes = path.read_bytes()
    for action in (write_file, lambda: api.load(path)):
        with lock_file(path), pytest.raises(api.InputError, match=f"{name}.*open in another program"):
            action()
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], expected_bytes)


def test_only_access_errors_mention_another_program(monkeypatch):
    sharing_violation = PermissionError(errno.EACCES, "The process cannot access the file")
    sharing_violation.winerror = 32
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        messages = list(map(describe_os_error, [sharing_violation, OSError("Sharing violation. (os error 32): a")]))
    assert messages == ["it is open in another program. Close it there, and try again."] * 2
    assert describe_os_error(OSError(errno.ENOSPC, "No space left on device")) == "No space left on device."


@pytest.mark.parametrize("name", ["nul", "CON.csv", "aux.xlsx", "a:b.csv", "list 12:00.csv", "list?.csv", "list.csv."])
def test_reserved_name_is_rejected_only_on_windows(name):
    check_file_name(name, "linux")
    check_file_name("console.csv", "win32")
    with pytest.raises(api.InputError, match="Windows does not allow"):
        check_file_name(name, "win32")


@pytest.mark.parametrize("create_path", [os.mkdir, *([os.mkfifo] if hasattr(os, "mkfifo") else [])])
def test_directory_or_pipe_is_not_replaced(tmp_path, create_path):
    create_path(path := tmp_path / "list.csv")
    with pytest.raises(api.InputError, match="directory, pipe or device"):
        api.write_table(TABLE, path)
    assert list(tmp_path.iterdir()) == [path] and not path.is_file()
