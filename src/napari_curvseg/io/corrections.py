"""Corrections as a versioned NumPy archive, with what is needed to make their result again."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from napari_curvseg.edits import Corrections, Edit
from napari_curvseg.edits.edit import RELEASED, TRACK_KINDS, Kind
from napari_curvseg.edits.positions import check_extent, extent
from napari_curvseg.edits.rebase import on_stored_labels
from napari_curvseg.engine.arrays import Array, Floats, Ints
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import PathLike, atomic_write
from napari_curvseg.io.labels import read_labels
from napari_curvseg.io.recipes import recipe_from, recipe_text
from napari_curvseg.io.records import read_record
from napari_curvseg.io.signature import image_signature, matches
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.result import Result

FORMAT = 1
SUFFIX = ".corrections.npz"
STEERING = ("mask", "seeds", "walls")


class EditEntry(BaseModel):
    """An `Edit` without its patch."""

    kind: Kind
    points: list[tuple[NonNegativeInt, ...]]
    z: str
    frame: tuple[NonNegativeInt, ...]
    corner: tuple[NonNegativeInt, ...]
    cells: tuple[int, ...]
    joined: bool = False

    @classmethod
    def of(cls, edit: Edit) -> Self:
        return cls.model_validate(edit, from_attributes=True)

    def edit(self, patch: Array, extent: Mapping[str, int]) -> Edit:
        """Raises a ValueError if the edit does not fit an image of this extent."""
        space = "ZYX" if self.z == "3d" else "YX"
        series = [role for role in "TZ" if role in extent and role not in space]
        ends = [*np.add(self.frame, 1), *np.add(self.corner, patch.shape)]
        inside = all(end <= extent[role] for end, role in zip(ends, [*series, *space], strict=True))
        if self.kind in TRACK_KINDS:
            ranked = len(self.points) == TRACK_KINDS.index(self.kind) + 1 and "T" in extent
            inside = inside and ranked and bool(np.less(self.points, list(extent.values())).all())
        if not inside or patch.dtype.kind != "i" or patch.min() < RELEASED:
            raise ValueError("an edit lies outside its image")
        fields: dict[str, Any] = {"points": tuple(self.points), "patch": patch.astype(np.int32)}
        return Edit(**dict(self) | fields)


class CorrectionsHeader(BaseModel):
    format: int
    recipe: str
    n_segments: int | None
    axes: str
    spacing: tuple[float, ...] | None
    extent: dict[str, int]
    count: int
    edits: list[EditEntry]
    labels: int | None = None


@dataclass(frozen=True, eq=False)
class Saved:
    """A file's edits, and the recipe, mask, seeds and walls of the result that they were made on."""

    edits: tuple[Edit, ...]
    recipe: Recipe
    mask: Array | None
    seeds: Array | None
    walls: Array | None
    header: CorrectionsHeader
    _numbering: Ints
    _signature: Floats
    _path: Path

    def check(self, image: Image) -> None:
        """Refuse an image other than the one that was corrected."""
        check_extent(Layout(image, self.recipe), self.header.extent)
        if not matches(self._signature, image):
            raise CurvsegError(
                "The corrections were made on another image of this size; use them with their own image."
            )

    def made_on(self, result: Result) -> bool:
        """Whether a result of the image seems to be the very one that was corrected."""
        return result.count == self.header.count and result.recipe.z == self.recipe.z

    def apply(self, result: Result) -> Corrections:
        """Lay the edits over any result of their image. With the same result, all ids are as they were."""
        self.check(result.layout.image)
        corrections = Corrections(result, self.edits)
        if self.made_on(result):
            corrections.renumber(self._numbering)
        return corrections

    def reopen(self, image: Any) -> Corrections:
        """Segment the image as before, and apply the edits. An array gets the axes and spacing it had."""
        known = () if isinstance(image, Image) else (self.header.axes, self.header.spacing)
        image = as_image(image, *known)
        self.check(image)
        pipeline = Pipeline(image, mask=self.mask, seeds=self.seeds, walls=self.walls)
        return self.restore(pipeline.result(self.recipe, self.header.n_segments))

    def restore(self, result: Result) -> Corrections:
        """`apply` to a result of the saved recipe. If that no longer gives the labels that were saved
        beside the corrections, those become the result, as labels from elsewhere do."""
        corrections = self.apply(result)
        stored = None if corrections.lazy else self._labels_beside(result.layout)
        if stored is None or np.array_equal(stored, corrections.labels):
            return corrections
        return on_stored_labels(corrections, stored) or corrections

    def _labels_beside(self, layout: Layout) -> Ints | None:
        stem = self._path.name.removesuffix(SUFFIX)
        for name, suffix in product((f"{stem}_labels", stem), (".ome.tif", ".ome.tiff", ".tif", ".ome.zarr")):
            with suppress(CurvsegError):
                record = read_record(path := self._path.with_name(name + suffix))
                if record.labels and (record.recipe or self.recipe).level == self.recipe.level:
                    labels = np.asarray(read_labels(path).data, np.int32)
                    if labels.shape == layout.shape and self.header.labels in (None, _checksum(labels)):
                        return labels
        return None


def _checksum(labels: Ints) -> int:
    return zlib.crc32(np.ascontiguousarray(labels, "<i4").data)


def write_corrections(
    path: PathLike, corrections: Corrections, *, recipe: Recipe | None = None, overwrite: bool = False
) -> None:
    """Write the edits, with the result's recipe, mask, seeds and walls. Undone edits are left out.

    `recipe` stands in for the result's, where that numbers the channels otherwise than the image's file.
    """
    result, image = corrections.result, corrections.result.layout.image
    if result.steering.labels is not None:
        raise CurvsegError("Corrections of labels from elsewhere need those labels; save a project instead.")
    header = CorrectionsHeader(
        format=FORMAT,
        recipe=recipe_text(recipe or result.recipe),
        n_segments=result.n_segments,
        axes=image.axes,
        spacing=image.spacing,
        extent=extent(result.layout),
        count=result.count,
        labels=0 if corrections.lazy else _checksum(corrections.labels),
        edits=list(map(EditEntry.of, corrections.edits)),
    )
    arrays: dict[str, Any] = {f"patch_{n}": edit.patch for n, edit in enumerate(corrections.edits)}
    arrays |= {name: np.asarray(a) for name in STEERING if (a := getattr(result.steering, name)) is not None}
    arrays |= {"numbering": corrections.numbering(), "likeness": image_signature(image)}
    with atomic_write(Path(path), overwrite) as draft, draft.open("wb") as file:
        np.savez_compressed(file, header=header.model_dump_json(), **arrays)


def read_corrections(path: PathLike) -> Saved:
    """Read a file from `write_corrections`."""
    name = Path(path).name
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            fields = json.loads(archive["header"].item())
            if fields["format"] > FORMAT:
                raise CurvsegError(
                    f"{name} has format {fields['format']}, and this version reads up to {FORMAT};"
                    " upgrade napari-curvseg."
                )
            header = CorrectionsHeader(**fields)
            edits = tuple(e.edit(archive[f"patch_{n}"], header.extent) for n, e in enumerate(header.edits))
            mask, seeds, walls = (archive.get(key) for key in STEERING)
            recipe = recipe_from(header.recipe)
            numbering = archive["numbering"].astype(int).reshape(-1, len(header.extent) + 1)
            known = archive.get("likeness", np.zeros((0, 0), np.float32))
            return Saved(edits, recipe, mask, seeds, walls, header, numbering, known, Path(path))
    except CurvsegError:
        raise
    except OSError as error:
        raise CurvsegError(f"{name} cannot be read ({error.strerror or error}); check its path.") from error
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error) as error:
        raise CurvsegError(f"{name} is damaged or holds no corrections; choose a {SUFFIX} file.") from error
