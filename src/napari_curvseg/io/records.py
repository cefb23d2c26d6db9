"""What an output records about its making, so that it can be made again."""

import hashlib
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, ValidationError

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.atomic import PathLike, atomic_write
from napari_curvseg.io.images import is_image, reading
from napari_curvseg.io.recipes import parse_recipe, recipe_text

ZIP_MEMBER = "recipe.toml"  # holds a record that is too long for the comment of a zip of ROIs
LARGEST_FILE = 32 << 20  # bytes of a recipe file, with the inputs that it records
CLUTTER = (".DS_Store", "._", "Thumbs.db", "desktop.ini")  # what file managers leave in a zarr


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Source(_Facts):
    """One image of an input file, and what the user said about it beside the recipe.

    `chosen` names the recipe's values that were found by looking, at this image `alone` or at its batch.
    The preset that was `asked` for may have been refined by looking.
    `cue_weights` are those that the first frame got, if the recipe estimates any.
    """

    file: str = ""
    checksum: str = ""
    series: NonNegativeInt | None = None
    series_name: str = ""
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    mask: str | None = None
    mask_checksum: str = ""
    n_segments: PositiveInt | None = None
    tile: PositiveInt | None = None
    asked: str = ""
    chosen: tuple[str, ...] = ()
    alone: bool = False
    cue_weights: str = ""

    @classmethod
    def given(cls, *, axes: str | None, mask: PathLike | None, **settings: Any) -> Self:
        """The user's settings for any file."""
        try:
            return cls(axes=axes and axes.upper(), mask=None if mask is None else str(mask), **settings)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].replace("Input", "it", 1)
            raise CurvsegError(f"{problem['loc'][0]} is {problem['input']!r}, but {reason}.") from None

    @property
    def settings(self) -> dict[str, Any]:
        """What the labels depend on, apart from the file and the recipe."""
        return self.model_dump(include={"axes", "spacing", "mask", "n_segments", "tile"}, exclude_none=True)

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for two sources that give the same labels, wherever their files lie."""
        return self.checksum, self.series, self.settings | {"mask": self.mask_checksum}

    def portable(self) -> Self:
        """Without the user's folders: the file by its name, and the mask as seen from the file."""
        file, mask = Path(self.file), self.mask and Path(self.mask)
        seen = relative_path(mask, file.parent) if mask and mask.is_absolute() else self.mask
        return self.model_copy(update={"file": file.name, "mask": seen})


def file_checksum(path: Path) -> str:
    """A digest of a file, or of all the files in a zarr."""
    digest = hashlib.sha256()
    files = sorted(filter(Path.is_file, path.rglob("*")), key=Path.as_posix) if path.is_dir() else [path]
    files = [file for file in files if file == path or not file.name.startswith(CLUTTER)]
    for done, file in enumerate(files):
        digest.update(os.fsencode(file.relative_to(path).as_posix()))
        with file.open("rb") as content:
            while piece := content.read(2**24):
                report(done / len(files))
                digest.update(piece)
    return digest.hexdigest()[:24]


def relative_path(path: Path, folder: Path) -> str:
    """The way from a folder to a file; only the file's name if there is none."""
    if not folder.is_absolute() or path.drive != folder.drive:
        return path.name
    return Path(os.path.relpath(path, folder)).as_posix()


class LabelFacts(_Facts):
    axes: str
    largest: int


class Record(_Facts):
    """A recipe, the release that wrote it, and the inputs that it was used on."""

    recipe: Recipe | None = None
    version: str = ""
    inputs: tuple[Source, ...] = ()
    labels: LabelFacts | None = None


def record_text(
    recipe: Recipe | None,
    inputs: Sequence[Source] = (),
    labels: LabelFacts | None = None,
    *,
    commented: bool = False,
) -> str:
    tables: list[tuple[str, _Facts]] = [("[[inputs]]", source.portable()) for source in inputs]
    tables += [("[labels]", labels)] if labels else []
    text = recipe_text(recipe, commented=commented) + "".join(
        f"\n{header}\n{tomli_w.dumps(facts.model_dump(exclude_defaults=True))}" for header, facts in tables
    )
    return text.encode(errors="replace").decode()  # a file's name may hold bytes that are no letters


def write_recipe(
    path: PathLike, recipe: Recipe | None, *, inputs: Sequence[Source] = (), overwrite: bool = False
) -> None:
    """Write a recipe as TOML, with a comment on each parameter."""
    with atomic_write(Path(path), overwrite) as draft:
        draft.write_text(record_text(recipe, inputs, commented=True), encoding="utf-8")


def parse_record(text: str) -> Record:
    recipe, facts = parse_recipe(text)
    try:
        return Record(**facts).model_copy(update={"recipe": recipe})
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise CurvsegError(
            f"{key} is not understood; put the recipe's values above the first [table]."
        ) from None


def read_record(path: PathLike) -> Record:
    """The record in a recipe file, or in labels, ROIs or an outline picture. It is empty if there is none."""
    path = Path(path)
    try:
        return parse_record(_text(path))
    except (OSError, zipfile.BadZipFile) as error:
        reason = f"It cannot be read ({getattr(error, 'strerror', error)}); check the path."
    except CurvsegError as error:
        reason = str(error)
    raise CurvsegError(f"{path.name}: {reason.removeprefix(f'{path.name} ')}")


def record_in(path: Path) -> Record:
    """A file's record; an empty one if the file cannot be read."""
    try:
        return read_record(path)
    except CurvsegError:
        return Record()


def read_recipe(path: PathLike) -> Recipe:
    """Read a recipe from a TOML file, or from labels, ROIs or an outline picture that were made with it."""
    return recipe_with_inputs(path)[0]


def recipe_with_inputs(path: PathLike) -> tuple[Recipe, tuple[Source, ...]]:
    record = read_record(path)
    if record.recipe is None:
        raise CurvsegError(f"{Path(path).name} holds no recipe: give a TOML file, or labels made by curvseg.")
    return record.recipe, record.inputs


def _text(path: Path) -> str:
    if is_image(path):
        with reading(path) as file_format:
            text = str(file_format.description(path))
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            stored = archive.read(ZIP_MEMBER) if ZIP_MEMBER in archive.namelist() else archive.comment
            text = stored.decode(errors="replace")
    else:
        if path.stat().st_size > LARGEST_FILE:
            raise CurvsegError(
                f"It is larger than {LARGEST_FILE >> 20} MB, so it is no recipe; check the path."
            )
        return path.read_text("utf-8-sig", errors="replace")
    return text if text.startswith("format = ") else ""
