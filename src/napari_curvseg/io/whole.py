"""Outputs appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.formats.ome_zarr import is_zarr


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse to replace anything unasked, and a folder other than a zarr even when asked."""
    if path.is_dir() and not is_zarr(path):
        raise CurvsegError(f"{path} is a folder: choose another name.")
    if path.exists() and not overwrite:
        raise CurvsegError(f"{path} already exists: choose another name, or replace it with --overwrite.")


@contextmanager
def whole(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a hidden path to write to, and move what was written to `path` only once it is complete.

    What a killed process leaves in the hidden folder is cleared by the next write to the same path.
    """
    scratch = path.parent / f".{path.name}.partial"
    try:
        check_free(path, overwrite)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        draft = scratch / path.name
        yield draft
        if path.is_dir():  # a folder cannot be replaced in one step
            path.rename(scratch / f"{path.name}.old")
        draft.replace(path)
    except OSError as error:
        raise CurvsegError(
            f"{path} cannot be written ({error.strerror or error}): choose another place."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
