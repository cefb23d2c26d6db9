"""Plain lines, a progress bar, and errors without tracebacks."""

import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

from napari_curvseg.engine.progress import watching
from napari_curvseg.io.messages import sentence


def _printable(text: str) -> str:
    """Users' text as it is, but for the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)


def say(line: str, *, error: bool = False) -> None:
    print(_printable(line), file=sys.stderr if error else sys.stdout, flush=True)


def tolerate_any_text() -> None:
    """Help and file names hold letters that a redirected Windows console cannot encode."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def exit_on_error(interrupted: str = "Stopped.") -> Iterator[None]:
    logging.getLogger("tifffile").addHandler(logging.NullHandler())  # our own sentence says what is damaged
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", error=True)
            yield
    except KeyboardInterrupt:
        say(interrupted, error=True)
        raise typer.Exit(130) from None
    except Exception as error:
        if os.environ.get("CURVSEG_TRACEBACK"):
            raise
        say(f"Error: {sentence(error)}", error=True)
        raise typer.Exit(1) from None


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the engine's progress on a terminal; a log file gets none of it."""
    console = Console(stderr=True)
    name = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    with Progress(
        *(BarColumn(25), TaskProgressColumn(), TimeElapsedColumn(), name),
        console=console,
        expand=True,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=1)
        with watching(lambda done, name: bar.update(task, completed=done, description=_printable(name))):
            yield
