"""The image and the drawings in a project's file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_curvseg.project.header import Header, ImageEntry
from napari_curvseg.project.images import ImageFile, describe, holds
from napari_curvseg.stacks.packed import Packed, pack
from napari_curvseg.stacks.result import Result


@dataclass
class InputStore:
    """What one save hands on to the next, so that no file is read and no array is compressed twice.

    `verified` is a file with the checksum of its pixels, and `embeds` the user's choice to store the image.
    """

    verified: tuple[ImageFile | None, str] = None, ""
    embeds: bool = False
    _packed: dict[str, tuple[Any, str, Packed]] = field(default_factory=dict)  # with the array and checksum

    @classmethod
    def of(cls, header: Header, arrays: Mapping[str, Packed], file: ImageFile | None, result: Result) -> Self:
        """The store of a project that was just opened."""
        checksum = header.image.checksum
        packed = {
            name: (array, checksum, arrays[name]) for name, array in _inputs(result).items() if name in arrays
        }
        return cls((file, checksum), "image" in arrays and file is not None, packed)

    def pack(
        self, result: Result, file: ImageFile | None, folder: Path, *, embed: bool
    ) -> tuple[ImageEntry, dict[str, Packed]]:
        """The image's entry, and the arrays to store. The image is one unless its file has its pixels."""
        image, inputs = result.layout.image, _inputs(result)
        entry = describe(image, file, folder)
        if file and (self.verified == (file, entry.checksum) or holds(file, image)):
            self.verified = file, entry.checksum
            if not embed:
                del inputs["image"]
        else:
            entry.file = None
        for name, array in inputs.items():
            known = self._packed.get(name)
            if not (known and known[0] is array and known[1] == entry.checksum):
                self._packed[name] = (
                    array,
                    entry.checksum,
                    pack(array if hasattr(array, "shape") else np.asarray(array)),
                )
        return entry, {name: self._packed[name][2] for name in inputs}


def _inputs(result: Result) -> dict[str, Any]:
    arrays = {"image": result.layout.image.data, **result.steering._asdict()}
    return {name: array for name, array in arrays.items() if array is not None}
