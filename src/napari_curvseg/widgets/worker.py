"""Work in a thread, with progress and Cancel."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from napari.qt.threading import FunctionWorker
from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]

from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.engine.progress import watching
from napari_curvseg.io.messages import sentence


def explained(error: Exception) -> str:
    """What to tell the user. The traceback of an unforeseen error goes to the log."""
    if not isinstance(error, CurvsegError):
        logging.getLogger("napari_curvseg").error("CurvSeg failed", exc_info=error)
    return sentence(error)


def delayed(milliseconds: int, action: Callable[[], None]) -> QTimer:
    """A timer that calls `action` once, however often it is started before it runs out."""
    timer = QTimer()
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(action)
    return timer


class _Task(NamedTuple):
    work: Callable[[], Any]
    done: Callable[[Any], None]


class Worker(QObject):
    """Does one task at a time. A new task cancels the one in hand, whose answer is then dropped."""

    progressed = Signal(int, str)
    failed = Signal(str)
    toggled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._thread: Any = None
        self._next: _Task | None = None
        self._outcome: tuple[_Task, Any, Exception | None]

    @property
    def busy(self) -> bool:
        return self._thread is not None

    def start(self, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        """Call `work` in the thread, and then `done` with its answer in the main thread."""
        self.cancel()
        self._next = _Task(work, done)
        if not self.busy:
            self._start_next()

    def cancel(self) -> None:
        self._next = None
        if self.busy:
            self._thread.quit()

    def _start_next(self) -> None:
        task, self._next = self._next, None
        if task and not self.busy:
            self._thread = FunctionWorker(self._do, task)
            self._thread.finished.connect(self._finish)
            self._thread.start()
        self.toggled.emit()

    def _do(self, task: _Task) -> None:
        shown = None

        def progress(done: float, name: str) -> None:
            nonlocal shown
            if self._thread.abort_requested:
                raise Cancelled
            if shown != (now := (int(100 * done), name)):
                shown = now
                self.progressed.emit(*now)

        try:
            with watching(progress):
                self._outcome = task, task.work(), None
        except Exception as error:  # napari's worker would swallow a RuntimeError, and never finish
            self._outcome = task, None, error

    def _finish(self) -> None:
        (task, answer, error), cancelled = self._outcome, self._thread.abort_requested
        self._thread = None
        del self._outcome
        try:
            if error and not cancelled:
                raise error
            if not cancelled:
                task.done(answer)
        except Exception as failure:
            self.failed.emit(explained(failure))
        self._start_next()
