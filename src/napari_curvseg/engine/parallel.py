"""Our share of the cores, through one thread pool and kernels that release the GIL."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from napari_curvseg.engine.compiling import compilation
from napari_curvseg.engine.progress import is_watched, report, step
from napari_curvseg.engine.resources import cores

T = TypeVar("T")
R = TypeVar("R")
Window = tuple[slice, ...]

CHUNK = 1 << 17  # pixels in one short step
_thread = threading.local()


def workers(count: int) -> ThreadPoolExecutor:
    """Threads that each take their short steps themselves, and so never queue behind another's."""
    return ThreadPoolExecutor(count, "curvseg", lambda: setattr(_thread, "pooled", True))


def _start_pool() -> None:
    global _pool
    _pool = workers(cores())


_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):  # a forked child inherits the pool without its threads
    os.register_at_fork(after_in_child=_start_pool)


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over short steps on all cores, in order, reporting progress after each."""
    items = list(items)
    if getattr(_thread, "pooled", False) or (len(items) == 1 and not is_watched()):
        return [work(item) for item in items]
    futures = [_pool.submit(work, item) for item in items]
    try:
        for index, future in enumerate(futures):
            while not wait([future], timeout=0.1).done:
                report(index / len(futures), "Compiling, once after installing" if compilation.depth else "")
            future.result()
            report((index + 1) / len(futures))
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def quietly(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`parallel_map` for work that is too slight to move the progress on. It can still be cancelled."""
    with step(0, 0):
        return parallel_map(work, items)


def in_background(work: Callable[..., R], *arguments: Any) -> R:
    """Make one call on the pool, so that this thread can go on reporting and can be cancelled."""
    return quietly(lambda _: work(*arguments), [None])[0]


def spans(length: int, size: int = CHUNK) -> list[slice]:
    """Near-equal slices, of at most `size`, that cover `range(length)`."""
    count = max(1, -(-length // max(size, 1)))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def slabs(shape: Sequence[int]) -> list[slice]:
    """Slices along the first axis that each hold about one short step's pixels."""
    return spans(shape[0], CHUNK * shape[0] // int(np.prod(shape)))


def by_slabs(formula: Callable[..., Any], *arrays: NDArray[Any]) -> NDArray[np.float32]:
    """A pixel-by-pixel formula of arrays of one shape, on all cores and with small temporaries."""
    result = np.empty(arrays[0].shape, np.float32)

    def fill(part: slice) -> None:
        result[part] = formula(*(array[part] for array in arrays))

    quietly(fill, slabs(result.shape))
    return result


def blocks(shape: Sequence[int], size: Sequence[int]) -> list[Window]:
    """Windows, of at most `size`, that cover an array."""
    return list(itertools.product(*map(spans, shape, size)))


def padded(array: NDArray[Any], window: Window, halo: Sequence[int], mode: Any = "symmetric") -> NDArray[Any]:
    """A copy of the window with `halo` more pixels on each side, made up by `mode` beyond the array."""
    inside, missing = [], []
    for part, margin, length in zip(window, halo, array.shape, strict=True):
        inside.append(slice(max(part.start - margin, 0), part.stop + margin))
        missing.append((max(margin - part.start, 0), max(part.stop + margin - length, 0)))
    return np.pad(array[tuple(inside)], missing, mode)


def core(window: Window, halo: Sequence[int]) -> Window:
    """Where the window itself lies in its padded copy."""
    return tuple(slice(m, m + part.stop - part.start) for part, m in zip(window, halo, strict=True))


def flat_strides(shape: Sequence[int]) -> NDArray[np.int64]:
    """The change in flat index for one step along each axis."""
    return np.cumprod([1, *shape[:0:-1]], dtype=np.int64)[::-1].copy()
