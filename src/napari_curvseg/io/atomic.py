"""Outputs appear whole or not at all, and replace nothing unasked."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from napari_curvseg.engine.errors import CurvsegError

PathLike = str | os.PathLike[str]


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write into a plain error."""
    try:
        yield
    except OSError as error:
        raise CurvsegError(
            f"{path} cannot be written ({error.strerror or error}): choose another place."
        ) from error


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse to replace anything unasked, and a folder other than a zarr or tracks even when asked."""
    with writing(path):
        if path.is_dir() and not (is_zarr(path) or (path / "res_track.txt").is_file()):
            raise CurvsegError(f"{path} is a folder: choose another name.")
        if path.exists() and not overwrite:
            raise CurvsegError(f"{path} already exists: choose another name, or allow overwriting.")


def check_writable(folder: Path) -> None:
    """Make a folder and try it, so that no work is done in vain."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def check_apart(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Refuse an output that would replace an input, whatever the user allows."""
    files = [Path(file).resolve() for file in inputs]
    taken = {str(path).casefold() for file in files for path in (file, *file.parents)}
    for output in outputs:
        if str(output.resolve()).casefold() in taken:
            raise CurvsegError(f"{output} is an input, which is never replaced: choose another output.")


def replace_text(path: Path, text: str) -> None:
    with atomic_write(path, overwrite=True) as draft:
        draft.write_text(text, "utf-8")


def remove(path: Path) -> None:
    """Take a file or a folder away in one step, if it is there."""
    with writing(path):
        if path.is_dir():
            with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as away:
                path.rename(Path(away, "old"))
        else:
            path.unlink(missing_ok=True)


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """A hidden path beside another, which is cleared afterwards. So is what a killed process left there."""
    hidden = path.with_name(f".{path.name}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        remove(hidden)
        try:
            yield hidden
        finally:
            remove(hidden)


@contextmanager
def atomic_write(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a hidden path to write to, and move what was written to `path` only once it is complete."""
    check_free(path, overwrite)
    with scratch(path) as draft:
        yield draft
        with scratch(draft) if path.is_dir() else nullcontext() as old:
            if old:  # a folder cannot be replaced in one step
                path.rename(old)
            draft.replace(path)
