"""Run tasks on Dask's current scheduler, a few at a time, with progress and cancelling."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from dask.base import compute, get_scheduler
from dask.delayed import delayed

from napari_curvseg.engine.errors import Cancelled
from napari_curvseg.engine.progress import report

T = TypeVar("T")
Task = tuple[Callable[..., Any], Sequence[Any]]
"""A function and its arguments, which may hold Dask arrays."""


@dataclass(eq=False)
class Watch:
    """The progress callback of one task. A copy that was sent to a cluster neither tells nor stops."""

    done: float = 0
    stopped: bool = False

    def tell(self, done: float, name: str) -> None:
        if self.stopped:
            raise Cancelled
        self.done = done


def _scheduler() -> tuple[Any, Any]:
    """The scheduler to use, and its client if it is a cluster's."""
    get = get_scheduler()
    client = getattr(get, "__self__", None)
    if not hasattr(client, "nthreads"):
        return get, None
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return get, client
    return "threads", None  # called in a task: workers that all waited for each other would never finish


def computed(
    task: Callable[[T, Watch], Task], items: Sequence[T], at_once: int
) -> Generator[Any, None, None]:
    """The value of each item's task, in order. This machine computes `at_once` of them at a time.

    Each task is a graph of its own. In one graph, the chunks that neighbours share would pile up in memory.
    """
    get, client = _scheduler()

    def run(item: T, watch: Watch) -> Any:
        work, arguments = task(item, watch)
        if client:
            return delayed(work)(*arguments).compute(scheduler=get)
        # Not on Dask's many threads: the allocator would keep a tile's worth of memory for each of them.
        return work(*compute(*arguments, scheduler=get))

    at_once = max(2 * sum(client.nthreads().values()), 8) if client else at_once
    pool = ThreadPoolExecutor(at_once, "curvseg-tile")
    running: deque[tuple[Future[Any], Watch]] = deque()
    waiting = iter(items)
    try:
        for finished in range(len(items)):
            for item in islice(waiting, 2 * at_once - len(running)):
                running.append((pool.submit(run, item, watch := Watch()), watch))
            while True:
                report((finished + sum(watch.done for _, watch in running)) / len(items))
                if wait([running[0][0]], 0.1).done:
                    break
            yield running.popleft()[0].result()
    finally:
        for _, watch in running:
            watch.stopped = True
        pool.shutdown(wait=False, cancel_futures=True)
