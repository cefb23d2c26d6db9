"""Kernels: loops that numba compiles, and keeps on disk for later processes."""

import contextlib
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import caching, event

P = ParamSpec("P")
R = TypeVar("R")


class _CheckedFiles(caching.IndexDataCacheFile):
    """Keeps with each compiled kernel what it was compiled for.

    numba numbers the files without a lock. Two processes that compile at once, as on a cluster, can give
    one number to two signatures, and later ones would then run the wrong code without an error.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, self._source_stamp, data))  # type: ignore[no-untyped-call]

    def load(self, key: Any) -> Any:
        stored = super().load(key)  # type: ignore[no-untyped-call]
        return stored[2] if stored and stored[:2] == (key, self._source_stamp) else None


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        place = self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(*place)  # type: ignore[no-untyped-call]


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop. Never with `parallel=True`: a second parallel caller can abort napari."""
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        compiled._cache = _Cache(function)
    return cast(Callable[P, R], compiled)


class _Compilation(event.Listener):
    """Knows while one of our kernels is being compiled, which takes seconds on the first run."""

    depth = 0

    def _count(self, compilation: Any, change: int) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""  # None for one that exec made
        self.depth += change * module.startswith("napari_curvseg")

    def on_start(self, compilation: Any) -> None:
        self._count(compilation, 1)

    def on_end(self, compilation: Any) -> None:
        self._count(compilation, -1)


compilation = _Compilation()
event.register("numba:compile", compilation)
