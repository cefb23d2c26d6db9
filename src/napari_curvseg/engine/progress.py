"""Progress and cancellation, for every interface.

Long work calls `report` between short steps. An interface listens with `watching`, and cancels by
raising `Cancelled` from its callback.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

Progress = Callable[[float, str], None]
"""Takes the share of the work that is done, from 0 to 1, and the name of the step in hand."""

T = TypeVar("T")
R = TypeVar("R")


class _Span(NamedTuple):
    callback: Progress | None = None
    start: float = 0.0
    length: float = 1.0
    name: str = ""


_NOBODY = _Span()
_span = ContextVar("span", default=_NOBODY)


@contextmanager
def _within(span: _Span) -> Iterator[None]:
    token = _span.set(span)
    try:
        report(0)
        yield
    finally:
        _span.reset(token)


def report(done: float, name: str = "") -> None:
    """Say how much of the current step is done. This is where a cancelled run stops."""
    span = _span.get()
    if span.callback:
        span.callback(span.start + done * span.length, name or span.name)


def is_watched() -> bool:
    """Whether anyone listens to this thread's progress, and so may want to cancel it."""
    return _span.get().callback is not None


@contextmanager
def watching(callback: Progress | None) -> Iterator[None]:
    """Send the progress of this thread's work to `callback`; with None, keep the current listener."""
    furthest = 0.0

    def forward_only(done: float, name: str) -> None:
        nonlocal furthest
        furthest = min(max(furthest, done), 1.0)
        if callback:
            callback(furthest, name)

    with _within(_Span(forward_only) if callback else _span.get()):
        yield
        report(1)


@contextmanager
def step(start: float, stop: float, name: str = "") -> Iterator[None]:
    """Count the enclosed work as the share from `start` to `stop` of the current step."""
    outer = _span.get()
    begin, length = outer.start + start * outer.length, (stop - start) * outer.length
    with _within(_Span(outer.callback, begin, length, name or outer.name)):
        yield


def each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Do `work` on the items in turn, as equal shares of the current step."""
    results = []
    for index, item in enumerate(items):
        with step(index / len(items), (index + 1) / len(items)):
            results.append(work(item))
    return results
