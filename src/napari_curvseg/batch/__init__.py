"""Segment many files alike, for scripts, the command line and the widgets."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from napari_curvseg.batch import overview
from napari_curvseg.batch.choices import make_plan
from napari_curvseg.batch.entries import Mark, marked
from napari_curvseg.batch.folder import PROJECTS, Folder, locked
from napari_curvseg.batch.inputs import find_images
from napari_curvseg.batch.last_run import LastRun
from napari_curvseg.batch.matching import match
from napari_curvseg.batch.rows import Row, worst_first
from napari_curvseg.batch.run import BatchRun
from napari_curvseg.batch.saving import Saver
from napari_curvseg.batch.sources import survey
from napari_curvseg.batch.summary import Outcome, Summary
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import PathLike, check_apart
from napari_curvseg.io.outputs import BATCH_KINDS, checked_kinds
from napari_curvseg.io.records import Source
from napari_curvseg.project import read_header, write_notes

__all__ = ["Outcome", "Summary", "mark_image", "run_batch", "update_batch"]


def run_batch(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    recipe: Recipe | None = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    series: int | None = None,
    mask: PathLike | None = None,
    n_segments: int | None = None,
    tile: int | None = None,
    recorded: Sequence[Source] = (),
    per_file: bool = False,
    recursive: bool = False,
    save: Iterable[str] = BATCH_KINDS,
    label_format: Literal["tiff", "zarr"] | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    tell: Callable[[str], object] | None = None,
) -> Summary:
    """Segment files and folders of files into the folder `output`, going on past those that fail.

    Each image gets a project, from which its outputs and the joined tables are derived. Results that are
    already there, from the same input and recipe, are kept: to resume, call it again.

    Parameters
    ----------
    recipe
        What it leaves open is chosen once for all the files, or with `per_file` for each.
    axes, spacing, series
        As for `read_image`. Without `series`, all of a file's series are segmented.
    mask
        An image file, or a folder of them that are named like the inputs.
    n_segments, tile
        As for `segment`.
    recorded
        The `inputs` of an earlier output's record. Their settings hold again for the very same files.
    save
        What to save beside the labels: see `export`.
    label_format
        By default, zarr for a zarr and TIFF for other inputs.
    overwrite
        Replace results that came from another recipe or input. Corrections carry over to the new ones.
    tell
        Called with a line of plain text for what was chosen, and for each file.
    """
    asked, say = recipe or Recipe(), tell or (lambda line: None)
    kinds = checked_kinds(save)
    given = Source.given(
        axes=axes, spacing=spacing, series=series, mask=mask, n_segments=n_segments, tile=tile
    )
    with watching(progress):
        names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        with step(0, 0, "Checking the files"):
            files = find_images(names, recursive=recursive, mask=given.mask)
        with locked(Path(output)):
            with step(0, 0.02, "Checking the files"):
                if not overwrite:
                    overview.check_untouched(Path(output))
                sources, outcomes = survey(files, given, recorded)
                folder = Folder(Path(output))
                matches = match(sources, folder.entries)
                old = [path for pair in matches for path in folder.existing(pair.stem)]
                check_apart(old, [*files, *(source.mask for source in sources if source.mask)])
            with step(0.02, 0.05, "Looking at the images"):
                plan = make_plan(asked, folder.entries.values(), sources, say, per_file=per_file)
            if not overwrite and not all(map(plan.agrees, folder.entries.values())):
                raise CurvsegError(
                    f"{output} holds results of another recipe: choose another folder, or allow overwriting."
                )
            last_run = LastRun.read(folder).for_run(folder, plan, kinds, files)
            overview.begin(folder, last_run, plan.recipe, sources)
            for outcome in outcomes:
                say(str(outcome))
            with step(0.05, 0.95):
                saver = Saver(folder, last_run.kinds, say, label_format)
                outcomes += BatchRun(folder, saver, asked, plan, overwrite, say).run(matches)
            with step(0.95, 1, "Joining the tables"):
                rows = overview.finish(folder, last_run.with_failures(folder, outcomes), say)
    flags = {row.stem: row.flag for row in rows if row.status == "flagged"}
    for outcome in outcomes:
        if not outcome.flag and outcome.stem in flags:  # which only the other images show
            say(f"Check {outcome.stem}: {flags[outcome.stem]}")
    outcomes = [replace(outcome, flag=flags.get(outcome.stem, "")) for outcome in outcomes]
    return Summary(Path(output), plan.recipe, tuple(outcomes))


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
        return worst_first(overview.finish(folder, LastRun.read(folder), tell or (lambda line: None)))


def mark_image(project: PathLike, mark: Mark) -> None:
    """Mark a batch's project as "reviewed", as "excluded" from the tables, or with "" as neither.

    The tables follow at the next `update_batch` or `run_batch`.
    """
    path = Path(project)
    write_notes(path, marked(read_header(path).notes, mark))
