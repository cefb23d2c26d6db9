"""Segment many files alike, for scripts, the command line and the widgets."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from napari_curvseg.batch import overview
from napari_curvseg.batch.choices import as_recorded, choice_text, choose_for_all, left_open
from napari_curvseg.batch.folder import Folder
from napari_curvseg.batch.inputs import find_images
from napari_curvseg.batch.job import Job
from napari_curvseg.batch.sources import sources_in
from napari_curvseg.batch.summary import Outcome, Summary
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, each, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.outputs import BATCH_KINDS, checked_kinds
from napari_curvseg.io.records import Source
from napari_curvseg.io.whole import PathLike, check_apart, check_writable

__all__ = ["Outcome", "Summary", "run_batch"]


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

    Results that are already there, from the same input and recipe, are kept: to resume, call it again.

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
        Replace results that came from another recipe or input.
    tell
        Called with a line of plain text for what was chosen, and for each file.
    """
    asked, say = recipe or Recipe(), tell or (lambda line: None)
    kinds = ["labels", *checked_kinds(save)]
    given = Source.given(
        axes=axes, spacing=spacing, series=series, mask=mask, n_segments=n_segments, tile=tile
    )
    with watching(progress):
        with step(0, 0.02, "Checking the files"):
            names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
            files = find_images(names, recursive=recursive, mask=given.mask)
            check_writable(Path(output))
            if not overwrite:
                overview.check_untouched(Path(output))
            sources, outcomes = _survey(files, given, recorded)
            folder = Folder(Path(output))
            stems = folder.stems(sources)
            old = [path for stem in stems for path in folder.existing(stem)]
            check_apart(old, [*files, *(source.mask for source in sources if source.mask)])
        with step(0.02, 0.05, "Looking at the images"):
            recipe = asked if per_file else _shared_recipe(asked, folder, sources, say)
        job = Job(folder, asked, recipe, per_file, kinds, label_format, overwrite)
        if not overwrite and not all(map(job.agrees, folder.records.values())):
            raise CurvsegError(
                f"{output} holds results of another recipe: choose another folder, or allow overwriting."
            )
        with step(0, 0):
            overview.begin(folder.path, recipe, sources)
        for outcome in outcomes:
            say(str(outcome))
        for index, (source, stem) in enumerate(zip(sources, stems, strict=True)):
            share = 0.9 / len(sources)
            with step(0.05 + index * share, 0.05 + (index + 1) * share):
                outcomes.append(outcome := job.run(source, stem, f"{index + 1}/{len(sources)} {stem}"))
            choice = per_file and outcome.recipe and choice_text(asked, outcome.recipe)
            say(f"{outcome}, with {choice}" if choice else str(outcome))
        with step(0.95, 1, "Joining the tables"):
            others = [(stem, record) for stem, record in folder.records.items() if stem not in stems]
            earlier = [Outcome.recorded(r.inputs[0], "kept", stem, r) for stem, r in others if job.agrees(r)]
            overview.finish(folder, earlier + outcomes)
    return Summary(folder.path, recipe, tuple(outcomes))


def _survey(
    files: Sequence[Path], given: Source, recorded: Sequence[Source]
) -> tuple[list[Source], list[Outcome]]:
    """The images in the files, and the outcomes of the files that do not open."""
    sources, failures = [], []

    def look(file: Path) -> None:
        try:
            sources.extend(sources_in(file, given, recorded))
        except CurvsegError as error:
            failures.append(Outcome(Source(file=str(file)), "failed", error=str(error)))

    each(look, files)
    return sources, failures


def _shared_recipe(
    asked: Recipe, folder: Folder, sources: Sequence[Source], say: Callable[[str], object]
) -> Recipe:
    """Files that join a folder of results are segmented like those that are already in it."""
    if not left_open(asked):
        return asked
    earlier = next(filter(None, (as_recorded(asked, record) for record in folder.records.values())), None)
    recipe = earlier or choose_for_all(sources, asked)
    if choice := choice_text(asked, recipe):
        say(
            f"Keeping {choice}, as chosen for the earlier results."
            if earlier
            else f"Chose {choice} for all the files."
        )
    return recipe
