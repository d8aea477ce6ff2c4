"""Saves and loads the project file: a zip of JSON, Parquet and raw arrays. See docs/project-file.md."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from desktop_app.files.atomic_write import write_atomically
from desktop_app.files.streams import reject_pipe, wrap_read_errors
from desktop_app.model.core.errors import InputError
from desktop_app.model.core.progress import track_progress
from desktop_app.project.components.fitted_results import NO_RESULTS, FittedResults
from desktop_app.project.state import Project
from desktop_app.project.view import TabId, View
from desktop_app.storage.archive_parts import PartReader, PartWriter, require_strings, require_valid
from desktop_app.storage.fitted_schema import compute_archive_fingerprint, decode_results, encode_results
from desktop_app.storage.migrations import FORMAT_VERSION, migrate_manifest
from desktop_app.storage.schema import decode_project, encode_project

SUFFIX = ".churnscope"
FORMAT = "churnscope-project"
_INVALID_FILE_MESSAGE = "this is not a Churnscope project, or it is damaged."
_WRITE_BLOCK_BYTES = 1 << 22
_MAX_COMPRESSED_PART_BYTES = 8_000_000


def is_project_path(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def check_project_path(path: Path) -> None:
    if not is_project_path(path):
        raise InputError(f"{path.name}: a project's name ends in {SUFFIX}.")


def save_project(project: Project, view: View, path: Path, results: FittedResults = NO_RESULTS) -> None:
    """Write `project`, `view` and the project's `results` to `path` atomically. `path` must end in SUFFIX."""
    check_project_path(path)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        write_project(project, view, file, results)


def write_project(project: Project, view: View, stream: BinaryIO, results: FittedResults = NO_RESULTS) -> None:
    """Write `project`, `view` and the project's `results` to `stream` as a zip archive."""
    with zipfile.ZipFile(stream, "w") as archive:
        parts = PartWriter()
        manifest = {"format": FORMAT, "version": FORMAT_VERSION} | encode_project(project, parts)
        manifest["view"] = {name: getattr(view, name) for name in View.get_declarations()}
        manifest["fitted"] = encode_results(results, parts)
        manifest["parts"] = list(parts.contents)
        for name, content in track_progress(parts.contents.items(), "Saving"):
            _write_part(archive, name, content)
        manifest["fitted_fingerprint"] = compute_archive_fingerprint(manifest, archive)
        text = json.dumps(manifest, indent=1, default=np.generic.item)
        _write_part(archive, "project.json", memoryview(text.encode()))


def _write_part(archive: zipfile.ZipFile, name: str, content: memoryview) -> None:
    """Add `content` to `archive`. A large part is not compressed."""
    entry = zipfile.ZipInfo(name)
    if len(content) <= _MAX_COMPRESSED_PART_BYTES:
        entry.compress_type = zipfile.ZIP_DEFLATED
    with archive.open(entry, "w", force_zip64=True) as file:
        for start in track_progress(range(0, len(content), _WRITE_BLOCK_BYTES)):
            file.write(content[start : start + _WRITE_BLOCK_BYTES])


def load_project(path: Path) -> tuple[Project, View]:
    """Return the project and view saved at `path`; raise InputError if it cannot be read."""
    with wrap_read_errors(path):
        reject_pipe(path)
        with path.open("rb") as file:
            return read_project(file)


def read_project(stream: BinaryIO) -> tuple[Project, View]:
    """Read, migrate and validate a project archive; raise InputError if it is damaged or too new."""
    with wrap_decoding_errors(_INVALID_FILE_MESSAGE), zipfile.ZipFile(stream) as archive:
        parts = PartReader(archive)
        manifest = json.loads(parts.read_bytes("project.json"))
        require_valid(manifest["format"] == FORMAT)
        if manifest["version"] > FORMAT_VERSION:
            raise InputError(
                f"it was saved by a newer Churnscope (format {manifest['version']}; this "
                f"one reads format {FORMAT_VERSION}). Update Churnscope to open it."
            )
        migrate_manifest(manifest, parts)
        for name in require_strings(manifest["parts"]):
            if not parts.has_part(name):
                raise InputError(f"it is damaged: its part {name} is missing.")
        project = decode_project(manifest, parts)
        if manifest.get("fitted_fingerprint") == compute_archive_fingerprint(manifest, archive):
            results = decode_results(manifest["fitted"], parts, project.network)
            if results.forecast or results.contagion:
                project = replace(project, stored_results=results, stored_project=project)
        require_valid(manifest["view"].keys() <= View.get_declarations().keys())
        if manifest["view"].get("tab") not in TabId:
            manifest["view"]["tab"] = TabId.SPREAD
        view = View(**manifest["view"])
        require_valid(max(view.selected, view.focus) < project.network.size)
        return project, view


@contextmanager
def wrap_decoding_errors(message: str) -> Iterator[None]:
    """Convert any exception that a corrupt archive can cause to InputError(`message`)."""
    try:
        yield
    except InputError:
        raise
    except (
        zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError,
        ValueError, AttributeError, OverflowError, pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:  # fmt: skip
        raise InputError(message) from error


def get_file_signature(path: Path) -> tuple[int, int, int] | None:
    """Return the inode, modification time and size of `path`, or None if it does not exist.

    The signature changes whenever the file is saved.
    """
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None
