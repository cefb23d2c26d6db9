"""Small images go through a batch side by side, one on each core. Large ones take all cores in turn."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.errors import Cancelled
from napari_curvseg.engine.parallel import workers
from napari_curvseg.engine.progress import report, watching
from napari_curvseg.engine.resources import cores, free_memory

SMALL = 1e9  # bytes of working memory; a larger image shows its progress


def is_small(memory: float) -> bool:
    """Whether each core can have an image in hand that needs so many bytes."""
    return memory <= min(SMALL, free_memory() / 3 / cores())


class SideBySide:
    """Tasks on threads of their own, whose outcomes are told in order, on the caller's thread."""

    def __init__(self, tell: Callable[[Outcome], None]) -> None:
        self.tell, self.threads, self.stopped = tell, workers(cores()), threading.Event()
        self.running: deque[Future[Outcome]] = deque()

    def start(self, task: Callable[[], Outcome]) -> None:
        self.running.append(self.threads.submit(self._until_stopped, task))
        self.wait(leaving=cores())

    def wait(self, leaving: int = 0) -> None:
        while len(self.running) > leaving:
            while not wait([self.running[0]], timeout=0.1).done:
                report(0, "Segmenting")
            self.tell(self.running.popleft().result())

    def _until_stopped(self, task: Callable[[], Outcome]) -> Outcome:
        def check(done: float, name: str) -> None:
            if self.stopped.is_set():
                raise Cancelled

        with watching(check):
            return task()


@contextmanager
def side_by_side(tell: Callable[[Outcome], None]) -> Iterator[SideBySide]:
    """An error or a cancellation here stops the tasks too."""
    tasks = SideBySide(tell)
    with tasks.threads:
        try:
            yield tasks
            tasks.wait()
        finally:
            tasks.stopped.set()
