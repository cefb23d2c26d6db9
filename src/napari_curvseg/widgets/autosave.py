"""Back up unsaved work in the user's data folder, and offer it again after a crash or a quit.

Each project's backup has a folder of its own, which its viewer keeps locked. Any other is left over.
"""

import shutil
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import platformdirs
from filelock import FileLock, Timeout
from qtpy.QtCore import QCoreApplication, QObject, Signal  # type: ignore[attr-defined]

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.atomic import writing
from napari_curvseg.project import SUFFIX, Project, read_header
from napari_curvseg.widgets.worker import delayed, explained

FOLDER = platformdirs.user_data_path("napari-curvseg", appauthor=False) / "unsaved"
PAUSE = 1000  # milliseconds from a change to its backup
PROJECT, ORIGIN, LOCK = f"backup{SUFFIX}", "origin.txt", "lock"


class Leftover(NamedTuple):
    """A backup of the layer `name`, and the `path` of the project's own file if it had one."""

    file: Path
    name: str
    path: Path | None
    time: float
    n_edits: int


def holds_work(project: Project) -> bool:
    """Whether a project has unsaved changes that one quick press of Run would not bring back."""
    drawn = any(array is not None for array in project.result.steering)
    done = project.corrections.has_history
    return project.unsaved and (done or drawn or project.result.tiled or project.path is not None)


class _Backup:
    def __init__(self, folder: Path) -> None:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            self.folder, self.lock = folder, FileLock(folder / LOCK, timeout=0, thread_local=False)
            self.lock.acquire()
        self.moment: object = None

    def remove(self) -> None:
        (self.folder / PROJECT).unlink(missing_ok=True)
        self.lock.release()
        shutil.rmtree(self.folder, ignore_errors=True)


class Autosave(QObject):
    """Backs up the named projects that `projects` gives. `leftovers` are on offer, the newest first."""

    failed = Signal(str)

    def __init__(self, projects: Callable[[], dict[Project, str]]) -> None:
        super().__init__()
        self._projects, self._backups = projects, dict[Project, _Backup]()
        self._thread = ThreadPoolExecutor(1, "curvseg-autosave")
        self._last: Future[None] = self._thread.submit(lambda: None)
        self._timer = delayed(PAUSE, self._on_timer)
        self.leftovers = _leftovers()
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.flush)

    @property
    def pending(self) -> bool:
        return self._timer.isActive() or not self._last.done()

    def note_change(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def flush(self) -> None:
        """Bring all the backups up to date before returning."""
        self._timer.stop()
        self._back_up()
        self._last.result()

    def release(self, project: Project) -> None:
        """A project leaves the viewer. If it holds unsaved work, that goes on offer."""
        self.flush()
        if backup := self._backups.pop(project, None):
            backup.lock.release()
            self.leftovers = _leftovers()

    def take_over(self, leftover: Leftover, project: Project) -> None:
        """A restored project goes on with its backup, and with its own file."""
        project.path = leftover.path
        project.mark_unsaved()
        with suppress(CurvsegError):  # another viewer has restored it too
            self._backups[project] = _Backup(leftover.file.parent)
        self.leftovers = _leftovers()

    def discard(self, leftover: Leftover) -> None:
        with suppress(CurvsegError):
            _Backup(leftover.file.parent).remove()
        self.leftovers = _leftovers()

    def _on_timer(self) -> None:
        if self._last.done():
            self._back_up()
        else:
            self._timer.start()

    def _back_up(self) -> None:
        for project, name in self._projects().items():
            backup = self._backups.get(project)
            if not holds_work(project):
                if backup:
                    self._submit(self._backups.pop(project).remove)
            elif not backup or backup.moment != project.moment:
                try:
                    self._write(project, name, backup or _Backup(FOLDER / uuid4().hex))
                except CurvsegError as error:
                    self._fail(error)

    def _write(self, project: Project, name: str, backup: _Backup) -> None:
        self._backups[project], backup.moment = backup, project.moment
        save = project.saver(backup.folder / PROJECT, overwrite=True, backup=True)
        origin = f"{project.path or ''}\n{name}"
        self._submit(lambda: ((backup.folder / ORIGIN).write_text(origin, "utf-8", "replace"), save()))

    def _submit(self, work: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._fail(error)

        self._last = self._thread.submit(guarded)

    def _fail(self, error: Exception) -> None:
        self.failed.emit(
            f"Your work could not be backed up, so save the project yourself. {explained(error)}"
        )


def _leftovers() -> list[Leftover]:
    found = []
    for file in FOLDER.glob(f"*/{PROJECT}"):
        with suppress(Timeout, OSError, CurvsegError), FileLock(file.with_name(LOCK), timeout=0):
            path, _, name = file.with_name(ORIGIN).read_text("utf-8").partition("\n")
            time, n_edits = file.stat().st_mtime, read_header(file).n_edits
            found.append(Leftover(file, name, Path(path) if path else None, time, n_edits))
    return sorted(found, key=lambda leftover: -leftover.time)
