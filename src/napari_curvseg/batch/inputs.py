"""Find a batch's files, and their masks."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from napari_curvseg.batch.folder import PROJECTS, SET_ASIDE
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import report
from napari_curvseg.io.atomic import PathLike
from napari_curvseg.io.images import image_stem, is_image
from napari_curvseg.io.outputs import ENDINGS
from napari_curvseg.io.records import record_in
from napari_curvseg.project import SUFFIX


def find_images(
    inputs: Iterable[PathLike], *, recursive: bool = False, mask: str | None = None
) -> list[Path]:
    """The named files and the images in the named folders, each once. Masks and our own outputs are not."""
    found: dict[Path, Path] = {}
    for path in (Path(os.path.abspath(name)) for name in inputs):  # noqa: PTH100, links keep their names
        files = [path]
        if path.is_dir() and not is_image(path):
            files = list(_within(path, recursive, Path(mask).resolve() if mask else None))
            if not files:
                remedy = "check the path" if recursive else "check the path, or include its subfolders"
                raise CurvsegError(f"The folder {path} holds no images: {remedy}.")
        for file in files:
            found.setdefault(file.resolve(), file)
    if not found:
        raise CurvsegError("There is nothing to segment: give some files or a folder.")
    return list(found.values())


def _within(folder: Path, recursive: bool, mask: Path | None) -> Iterator[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise CurvsegError(f"{folder} cannot be read ({error.strerror}): check its permissions.") from error
    for path in paths:
        report(0)
        if path.resolve() == mask or (folder.resolve() == mask and image_stem(path).endswith("_mask")):
            continue
        if _belongs_to_batch(path):
            continue
        if is_image(path):
            if not record_in(path).version:
                yield path
        elif recursive and path.is_dir() and not path.is_symlink():
            yield from _within(path, recursive, mask)


def _belongs_to_batch(path: Path) -> bool:
    """Not every kind of output holds a record, so those of a batch are also known by their place."""
    if path.name == SET_ASIDE:
        return (path.parent / PROJECTS).is_dir()
    ending = ENDINGS.get(path.parent.name)
    if not (ending and path.name.endswith(ending)):
        return False
    return (path.parent.parent / PROJECTS / (path.name.removesuffix(ending) + SUFFIX)).exists()


def mask_for(file: Path, mask: Path) -> Path:
    """The mask itself, or from a folder of masks the one that is named like the file."""
    if is_image(mask) or not mask.is_dir():
        return mask
    stem = image_stem(file)
    named = [path for path in mask.iterdir() if image_stem(path) in (stem, f"{stem}_mask")]
    found = [path for path in named if is_image(path) and path.resolve() != file.resolve()]
    if len(found) != 1:
        raise CurvsegError(f"{mask} holds {len(found)} masks named {stem} or {stem}_mask: put one there.")
    return found[0]
