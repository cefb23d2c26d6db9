"""Run tasks on Dask's current scheduler, a few at a time, with progress and cancelling."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from dask.base import get_scheduler

from napari_curvseg.engine.errors import Cancelled
from napari_curvseg.engine.progress import report

T = TypeVar("T")


@dataclass(eq=False)
class Watch:
    """The progress callback of one task. A copy that was sent to a cluster neither tells nor stops."""

    done: float = 0
    stopped: bool = False

    def tell(self, done: float, name: str) -> None:
        if self.stopped:
            raise Cancelled
        self.done = done


def _scheduler(at_once: int) -> tuple[Any, int]:
    """The current scheduler, and how many tasks keep it busy."""
    get = get_scheduler()
    client: Any = getattr(get, "__self__", None)
    if not hasattr(client, "nthreads"):
        return get, at_once
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return get, max(2 * sum(client.nthreads().values()), 8)
    return "threads", at_once  # called in a task: workers that all waited for each other would never finish


def computed(task: Callable[[T, Watch], Any], items: Sequence[T], at_once: int) -> Generator[Any, None, None]:
    """The value of each item's delayed task, in order. This machine computes `at_once` of them at a time.

    Each task is a graph of its own. In one graph, the chunks that neighbours share would pile up in memory.
    """
    get, at_once = _scheduler(at_once)

    def compute(item: T, watch: Watch) -> Any:
        return task(item, watch).compute(scheduler=get)

    pool = ThreadPoolExecutor(at_once, "curvseg-tile")
    running: deque[tuple[Future[Any], Watch]] = deque()
    waiting = iter(items)
    try:
        for finished in range(len(items)):
            for item in islice(waiting, 2 * at_once - len(running)):
                running.append((pool.submit(compute, item, watch := Watch()), watch))
            while True:
                report((finished + sum(watch.done for _, watch in running)) / len(items))
                if wait([running[0][0]], 0.1).done:
                    break
            yield running.popleft()[0].result()
    finally:
        for _, watch in running:
            watch.stopped = True
        pool.shutdown(wait=False, cancel_futures=True)
