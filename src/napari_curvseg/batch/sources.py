"""From a file and the user's settings to a `Source`, and from that to a project."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from napari_curvseg.batch.inputs import mask_for
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.images import count_series, list_series, read_image, reading
from napari_curvseg.io.labels import read_mask
from napari_curvseg.io.records import Source, file_checksum
from napari_curvseg.io.stored import Series
from napari_curvseg.project import ImageFile, Project
from napari_curvseg.project.foreign import as_array
from napari_curvseg.stacks.image import Image


def survey(
    files: Sequence[Path], given: Source, recorded: Sequence[Source]
) -> tuple[list[Source], list[Outcome]]:
    """The images in the files, each once, and the outcomes of the files that do not open."""
    sources: dict[object, Source] = {}
    failures, digest = [], cache(_checksum)

    def look(file: Path) -> None:
        try:
            for key, source in _keyed_sources(file, given, recorded, digest).items():
                sources.setdefault(key, source)
        except CurvsegError as error:
            failures.append(Outcome(Source(file=str(file)), "failed", error=str(error)))

    each(look, files)
    return list(sources.values()), failures


def sources_in(file: Path, given: Source, recorded: Sequence[Source] = ()) -> list[Source]:
    """A source for each series of the file, or for the one that is `given`.

    Other settings come from a `recorded` use of the very same file, or of no file in particular.
    """
    return list(_keyed_sources(file, given, recorded, cache(_checksum)).values())


def _keyed_sources(
    file: Path, given: Source, recorded: Sequence[Source], digest: Callable[[Path], str]
) -> dict[object, Source]:
    listed, sources = list_series(file), dict[object, Source]()
    if given.series is not None or not listed:  # reading reports one that does not exist
        wanted = given.series or 0
        listed = [s for s in listed if s.number == wanted] or [Series(wanted, "", (file,))]
    only = [series.number for series in listed] == [0] and count_series(file) < 2
    for series in listed:
        number, content = None if only else series.number, _content(file, series, digest)
        earlier = (s for s in recorded if (s.checksum or content, s.series) == (content, number))
        settings = next(earlier, Source()).settings | given.settings
        if "mask" in settings:
            named = Path(given.mask).absolute() if given.mask else (file.parent / settings["mask"]).resolve()
            mask = mask_for(file, named)
            settings |= {"mask": str(mask), "mask_checksum": digest(mask)}
        name = "" if only else series.name
        sources[series.key] = Source(
            file=str(file), checksum=content, series=number, series_name=name, **settings
        )
    return sources


def _content(file: Path, series: Series, digest: Callable[[Path], str]) -> str:
    """The file's checksum, mixed with those of any linked files that hold the series' pixels."""
    linked = [path for path in series.files if not path.resolve().is_relative_to(file.resolve())]
    if not linked:
        return digest(file)
    return hashlib.sha256("".join(map(digest, [file, *linked])).encode()).hexdigest()[:24]


def _checksum(path: Path) -> str:
    with reading(path), step(0, 0):
        return file_checksum(path)


def read_source(source: Source) -> tuple[Image, Any]:
    """The image and its mask."""
    with step(0, 0, "Reading"):
        image = read_image(source.file, source.axes, spacing=source.spacing, series=source.series)
        if source.mask is None:
            return image, None
        return image, as_array(read_mask(source.mask), image)


def new_project(source: Source, image: Image, recipe: Recipe, **steering: Any) -> Project:
    """Segment a source's image."""
    project = Project(image, recipe=recipe, n_segments=source.n_segments, tile=source.tile, **steering)
    project.note_file(ImageFile(Path(source.file), source.series, source.axes))
    return project


def run_again(old: Project, source: Source, image: Image, recipe: Recipe, **steering: Any) -> Project:
    """Segment a source's image with the drawings, corrections and notes of its `old` project."""
    project = new_project(source, image, recipe, **old.result.steering._asdict() | steering)
    if old.corrections.has_history:
        project.adopt(old.corrections.on(project.result), project.recipe)
    project.notes = old.notes
    return project
