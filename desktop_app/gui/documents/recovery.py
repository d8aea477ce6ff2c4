"""Autosave of unsaved work, for recovery after a crash."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer

from desktop_app.files.atomic_write import remove_temporary_files
from desktop_app.gui.state.jobs import Job
from desktop_app.gui.state.workspace import Workspace
from desktop_app.project.state import Project
from desktop_app.storage import project_file

_MIN_INTERVAL_MS = 2_000
_INTERVAL_MS_PER_SAVE_SECOND = 20_000


def get_recovery_directory() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation), "recovery")


def _create_lock_file(autosave_path: Path) -> QLockFile:
    """Return the lock of `autosave_path`, not yet acquired. It never becomes stale through age."""
    lock = QLockFile(str(autosave_path.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock


@dataclass(frozen=True)
class OrphanedAutosave:
    """An autosave whose window has ended. While `lock` is held, no other window offers it."""

    path: Path
    lock: QLockFile

    def delete_file(self) -> None:
        self.path.unlink()
        self.lock.unlock()


class AutosaveManager(QObject):
    """Autosave unsaved work. The file is locked while its window lives, so other windows skip it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._autosave_path = get_recovery_directory() / f"{uuid4().hex}{project_file.SUFFIX}"
        self._lock = _create_lock_file(self._autosave_path)
        self._autosaved_project: Project | None = None
        self._timer = QTimer(self, singleShot=True, interval=_MIN_INTERVAL_MS)
        self._timer.timeout.connect(self._write_autosave)
        workspace.changed.connect(self._schedule_autosave)

    def claim_orphan(self) -> OrphanedAutosave | None:
        """Lock and return the newest orphaned autosave, or None.

        Temporary files left by ended sessions are deleted.
        """
        directory = self._autosave_path.parent
        orphans = []
        for session_id in {path.name.lstrip(".").partition(".")[0] for path in directory.glob("*")}:
            autosave_path = directory / f"{session_id}{project_file.SUFFIX}"
            if (lock := _create_lock_file(autosave_path)).tryLock(0):
                remove_temporary_files(autosave_path)
                if autosave_path.exists():
                    orphans.append(OrphanedAutosave(autosave_path, lock))
                else:
                    lock.unlock()
        orphans.sort(key=lambda orphan: -orphan.path.stat().st_mtime)
        for older_orphan in orphans[1:]:
            older_orphan.lock.unlock()
        return next(iter(orphans), None)

    def adopt_orphan(self, orphan: OrphanedAutosave) -> None:
        """Make the file of `orphan` this window's autosave."""
        self._lock.tryLock(0)
        orphan.path.replace(self._autosave_path)
        orphan.lock.unlock()
        self._autosaved_project = self._workspace.project

    def discard_autosave(self) -> None:
        self._timer.stop()
        self._workspace.jobs.cancel_job("recovery")
        if self._autosaved_project is not None:
            self._autosaved_project = None
            self._autosave_path.unlink(missing_ok=True)
            self._lock.unlock()

    def _schedule_autosave(self) -> None:
        """Start the timer if there are new unsaved changes; delete the autosave if nothing is unsaved."""
        if not self._workspace.has_unsaved_changes:
            self.discard_autosave()
        elif self._workspace.project is not self._autosaved_project and not self._timer.isActive():
            self._timer.start()

    def _write_autosave(self) -> None:
        """Save in a silent job, and scale the next interval by how long that took."""
        if "recovery" in self._workspace.jobs.running:
            return self._timer.start()
        project = self._workspace.project
        view = self._workspace.view
        start_time = time.monotonic()
        with suppress(OSError):
            self._autosave_path.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._lock.tryLock(0)
        self._autosaved_project = project

        def on_success(_: None) -> None:
            elapsed_seconds = time.monotonic() - start_time
            self._timer.setInterval(max(_MIN_INTERVAL_MS, round(elapsed_seconds * _INTERVAL_MS_PER_SAVE_SECOND)))

        def on_failure(error: Exception) -> None:
            self._workspace.status_posted.emit(f"No recovery copy could be kept: {error}")

        self._workspace.jobs.start_job(
            Job(
                "recovery",
                lambda: project_file.save_project(project, view, self._autosave_path),
                on_success,
                on_failure,
                is_silent=True,
            )
        )
        return None
