"""An image with its recipe, drawings, result and corrections."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from napari_curvseg.api import merged_recipe
from napari_curvseg.edits import Corrections
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.io.atomic import PathLike, check_apart, check_free
from napari_curvseg.io.export import export, measure_result
from napari_curvseg.io.outputs import USUAL_KINDS
from napari_curvseg.io.recipes import recipe_text
from napari_curvseg.project import foreign
from napari_curvseg.project.archive import (
    checked_notes,
    contents_of,
    expect,
    header_of,
    open_archive,
    write_archive,
)
from napari_curvseg.project.file import check_memory, flatten, restore, unpacked
from napari_curvseg.project.header import FORMAT, SUFFIX, Header
from napari_curvseg.project.images import ImageFile, checksum, file_in, find_image, zarr_file
from napari_curvseg.project.inputs import InputStore
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.packed import pack
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.stages import Steering
from napari_curvseg.version import __version__

if TYPE_CHECKING:
    import pandas as pd

    from napari_curvseg.tracking.tracks import Tracks


class Project:
    """Segment an image, correct it, and keep all of that in one file.

    Parameters
    ----------
    image
        An array, an `Image` or a file's path. It must not change afterwards.
    labels
        Labels from elsewhere, as an array or a path, to work on in place of a segmentation of our own.
    series
        Which image of a file that holds several.
    preset, diameter, axes, spacing, recipe, progress, **options
        As for `segment`. A mask, seeds and walls may also be paths.

    Attributes
    ----------
    corrections
        The edits, with their undo.
    notes
        A dict of plain values that is saved with the project, for your own use.
    path
        The project's file, once it has one.

    Examples
    --------
    >>> from napari_curvseg.samples.tissue import epithelium
    >>> project = Project(epithelium((96, 96), 24)[0], "bright-membranes", 24)
    >>> _ = project.corrections.delete((48, 48))
    >>> project.run(diameter=20)
    >>> int(project.labels[48, 48])
    0
    """

    corrections: Corrections
    source: ImageFile | None = None
    path: Path | None = None
    _asked: Recipe
    _pipeline: Pipeline
    _saved: object = None  # the `moment` that the project's file holds

    def __init__(
        self,
        image: Any,
        preset: str | None = None,
        diameter: float | None = None,
        *,
        labels: Any = None,
        series: int | None = None,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
        recipe: Recipe | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        self.notes: dict[str, Any] = {}
        self._store = InputStore()
        if isinstance(image, str | os.PathLike):
            self.source = ImageFile(Path(image).absolute(), series, axes)
            image = as_image(self.source.read(spacing))
            self._store.verified = self.source, checksum(image.data, image.axes)
        else:
            image = as_image(image, axes, spacing)
            if folder := zarr_file(image.data):
                self.source = ImageFile(folder.absolute(), None, image.axes)
        options = {"preset": preset, "diameter": diameter, "labels": labels, **options}
        given = {name: value for name, value in options.items() if value is not None}
        with watching(progress):
            self._asked, self._pipeline, result = _segmented(Pipeline(image), recipe or Recipe(), given, True)
            self.corrections = Corrections(result)
            self.corrections.prepare_tracks()

    @classmethod
    def of(
        cls, corrections: Corrections, recipe: Recipe | None = None, file: ImageFile | None = None
    ) -> Self:
        """A project around corrections that you have. `recipe` is their result's, before it was settled."""
        project = cls.__new__(cls)
        project.source, project.notes, project._store = file, {}, InputStore()
        project._pipeline = Pipeline(corrections.result.layout.image)
        project.adopt(corrections, recipe)
        return project

    @classmethod
    def open(cls, path: PathLike, image: Any = None) -> Self:
        """Reopen a saved project, pixel for pixel and without segmenting.

        Raises `ImageNotFound` if the image has moved or changed. Then give its path or array as `image`.
        """
        path = Path(path).absolute()
        with open_archive(path) as archive:
            header, (contents, arrays) = header_of(archive), contents_of(archive)
            check_memory(arrays, path.name)
            expect(len(header.image.axes) == len(header.image.shape))
            expect(arrays["image"].shape == header.image.shape if "image" in arrays else header.image.file)
            embedded = unpacked(arrays["image"]) if "image" in arrays else None
            found, file = find_image(header.image, path.parent, embedded if image is None else image)
            corrections = Corrections.restored(restore(header, contents, arrays, found))
            project = cls.of(corrections, header.recipe, file or file_in(header.image, path.parent))
        project.path, project.notes = path, dict(header.notes)
        project._pipeline.tile, project._store = (
            header.tile,
            InputStore.of(header, arrays, project.source, project.result),
        )
        project._saved = project.moment if image is None else None
        return project

    @property
    def result(self) -> Result:
        """The segmentation without the corrections. Its recipe has all that was settled by looking."""
        return self.corrections.result

    @property
    def labels(self) -> Any:
        """The corrected labels: a NumPy array, or a Dask array if the result is tiled or very large."""
        return self.corrections.labels

    @property
    def tracks(self) -> "Tracks":
        """A movie's lineage and events, which follow the corrections."""
        return self.corrections.tracks

    @property
    def image(self) -> Image:
        return self.result.layout.image

    @property
    def file(self) -> Path | None:
        """The image's file, if it has one."""
        return self.source.path if self.source else None

    @property
    def recipe(self) -> Recipe:
        """The recipe as it was asked for, at the present level and with the present filters."""
        ran = self._pipeline.resolve(self._asked)
        moved = {k: v for k, v in self.result.recipe if use(k).stage == "labels" and v != getattr(ran, k)}
        return self._asked.replace(**moved)

    @property
    def unsaved(self) -> bool:
        """Whether anything has changed since the project was saved or opened."""
        return self._saved != self.moment

    @property
    def moment(self) -> object:
        """Differs after any change to what is saved."""
        return self.corrections, self.corrections.version, self.source, repr(self.notes)

    def mark_unsaved(self) -> None:
        self._saved = None

    def run(self, recipe: Recipe | None = None, *, progress: Progress | None = None, **options: Any) -> None:
        """Segment again. The corrections, their undo and the notes stay, and only stale stages run.

        A `recipe` replaces the present one. The `options` are the constructor's, and change what they name:
        `mask=None` removes the mask, and `labels=None` goes over to a segmentation of our own.
        """
        pipeline, source = self._pipeline, self.source
        if "axes" in options or "spacing" in options:
            axes, spacing = options.pop("axes", self.image.axes), options.pop("spacing", None)
            if source and axes != self.image.axes:
                image = (source := source._replace(axes=axes)).read(spacing)
            else:
                image = as_image(self.image, axes, spacing)
            pipeline = Pipeline(as_image(image), tile=pipeline.tile, **pipeline.steering._asdict())
        if "level" not in options:
            options.setdefault("n_segments", self.result.n_segments)
        with watching(progress):
            asked, pipeline, result = _segmented(pipeline, recipe or self.recipe, options, recipe is not None)
            if self.corrections.has_history or result.layout.axes == self.result.layout.axes:
                self.corrections.follow(result)
            else:
                self.corrections = Corrections(result)
        self._asked, self._pipeline, self.source = asked, pipeline, source

    def adopt(self, corrections: Corrections, recipe: Recipe | None = None) -> None:
        """Go on with corrections of a result that was made apart from the project, such as in a thread."""
        self.corrections, self._asked = corrections, recipe or corrections.result.recipe
        tile, self._pipeline = self._pipeline.tile, Pipeline.behind(corrections.result, self._asked)
        self._pipeline.tile = tile

    def note_file(self, file: ImageFile) -> None:
        """Say which file the image has just been read from, so that saving need not read it again."""
        self.source, self._store.verified = file, (file, checksum(self.image.data, self.image.axes))

    def calibrate(self, spacing: Sequence[float] | None) -> None:
        """Set the pixel size, in micrometres, for all that is measured and saved. The cells stay."""
        image = as_image(replace(self.image, spacing=None) if spacing is None else self.image, None, spacing)
        recipe, layout = self.recipe, replace(self.result.layout, image=image)
        layout.recipe.diameter_in_pixels(layout.pixel_size)  # refuses a size that the recipe cannot take
        self.corrections.follow(replace(self.result, layout=layout))
        self._asked = recipe
        self._pipeline = Pipeline(image, tile=self._pipeline.tile, **self.result.steering._asdict())
        self._pipeline.settle(recipe, self.result.recipe)

    def measure(self, progress: Progress | None = None) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """The tables of the corrected cells and of their junctions."""
        with watching(progress):
            return measure_result(self.corrections)

    def export(
        self,
        path: PathLike,
        *,
        save: Iterable[str] = USUAL_KINDS,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> dict[str, Path]:
        """Write the corrected labels, and the outputs beside them, as the function `export` does."""
        check_apart([Path(path)], filter(None, [self.file]))
        return export(self.corrections, path, save=save, overwrite=overwrite, progress=progress)

    def save(
        self, path: PathLike | None = None, *, embed: bool | None = None, overwrite: bool = False
    ) -> Path:
        """Write the project to a `.curvseg` file, by default its own, which it alone replaces unasked.

        The file finds its image by a relative path. It holds the image if no file has its pixels, or if
        you choose to `embed` it.
        """
        return self.saver(path, embed=embed, overwrite=overwrite)()

    def saver(
        self,
        path: PathLike | None = None,
        *,
        embed: bool | None = None,
        overwrite: bool = False,
        backup: bool = False,
    ) -> Callable[[], Path]:
        """A function that saves the project as it is now, in any thread, while you go on with it.

        A `backup` does not become the project's own file, and leaves it `unsaved`.
        """
        if (path := path or self.path) is None:
            raise CurvsegError(f"The project has no file yet; give it a name that ends in {SUFFIX}.")
        target = Path(path if Path(path).suffix.lower() == SUFFIX else f"{path}{SUFFIX}").absolute()
        overwrite = overwrite or (self.path is not None and target.resolve() == self.path.resolve())
        check_free(target, overwrite)
        state, moment, source = self.corrections.state, self.moment, self.source
        embed = self._store.embeds if embed is None else embed
        facts: dict[str, Any] = {
            "asked": recipe_text(self.recipe),
            "used": recipe_text(state.result.recipe),
            "n_segments": state.result.n_segments,
            "tile": None if self._pipeline.tile is None else np.asarray(self._pipeline.tile).tolist(),
            "n_cells": self.corrections.n_cells,
            "n_edits": len(state.done),
            "notes": checked_notes(self.notes),
        }

        def write() -> Path:
            with step(0, 1, "Saving the project"):
                entry, inputs = self._store.pack(state.result, source, target.parent, embed=embed)
                header = Header(format=FORMAT, version=__version__, image=entry, **facts)
                contents, arrays = flatten(state)
                packed = {name: pack(array) for name, array in arrays.items()} | inputs
                write_archive(target, header, contents, packed, overwrite=overwrite)
            if not backup:
                self.path, self._saved, self._store.embeds = target, moment, embed
            return target

        return write


def _segmented(
    pipeline: Pipeline, recipe: Recipe, options: dict[str, Any], new_recipe: bool
) -> tuple[Recipe, Pipeline, Result]:
    """The recipe and the pipeline with the options in them, and their result."""
    image, options = pipeline.image, {**options}
    drawn = {name: foreign.as_array(options.pop(name), image) for name in Steering._fields if name in options}
    steering = foreign.checked(pipeline.steering._replace(**drawn), image) if drawn else pipeline.steering
    if drawn.keys() - {"seeds"} or "tile" in options:
        pipeline = Pipeline(image, tile=options.pop("tile", pipeline.tile), **steering._asdict())
    elif drawn:
        pipeline = pipeline.with_seeds(steering.seeds)
    n_segments, recipe = options.pop("n_segments", None), merged_recipe(recipe, {})
    if steering.labels is None:
        recipe = recipe.replace(**options)
    else:
        unchanged = foreign.AS_GIVEN if new_recipe or "labels" in drawn else {}
        recipe = foreign.recipe_for(steering.labels, image, recipe.replace(**unchanged | options))
    return recipe, pipeline, pipeline.result(recipe, n_segments)
