"""Review a finished batch: mark its images, and let its tables follow the projects."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from napari_curvseg.batch import overview
from napari_curvseg.batch.entries import KEY, Mark
from napari_curvseg.batch.folder import PROJECTS, Folder, locked
from napari_curvseg.batch.rows import Row, worst_first
from napari_curvseg.batch.state import State
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.io.atomic import PathLike
from napari_curvseg.project import read_header, write_notes


def update_batch(
    output: PathLike,
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
    tell: Callable[[str], object] | None = None,
) -> list[Row]:
    """Bring a batch's labels, tables and report up to date with its projects, without segmenting.

    Parameters
    ----------
    output
        The folder that `run_batch` wrote to.
    overwrite
        Replace joined tables that someone has edited.

    Returns
    -------
    A row for each image, the worst first, with its `name`, `status`, `objects`, `confidence` and `flag`,
    and the path of its `project`.
    """
    path = Path(output)
    if not (path / overview.RECIPE).exists() and not (path / PROJECTS).is_dir():
        raise CurvsegError(f"{path} holds no batch: choose the folder that a batch wrote its results to.")
    with watching(progress), locked(path), step(0, 1, "Updating the tables"):
        if not overwrite:
            overview.check_untouched(path, overview.DERIVED)
        folder = Folder(path)
        return worst_first(overview.finish(folder, State.read(folder), tell or (lambda line: None)))


def mark_image(project: PathLike, mark: Mark) -> None:
    """Mark a batch's project as "reviewed", as "excluded" from the tables, or with "" as neither.

    The tables follow at the next `update_batch` or `run_batch`.
    """
    path = Path(project)
    write_notes(path, marked(read_header(path).notes, mark))


def marked(notes: dict[str, Any], mark: Mark) -> dict[str, Any]:
    """A project's notes with another mark."""
    if mark not in get_args(Mark):
        raise CurvsegError(f'The mark is {mark!r}; give "reviewed", "excluded" or "".')
    if not isinstance(notes.get(KEY), dict):
        raise CurvsegError("This project belongs to no batch; choose one from a batch's projects folder.")
    return notes | {KEY: notes[KEY] | {"mark": mark}}
