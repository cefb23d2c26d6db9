"""What a batch remembers of each image. It stands in the notes of the image's project."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, PositiveFloat

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.records import Source, parse_record, read_record, record_text, relative_path
from napari_curvseg.project import read_header

Mark = Literal["", "reviewed", "excluded"]
KEY = "batch"  # in a project's notes


class _Notes(BaseModel):
    file: str
    record: str
    pixel_size: PositiveFloat | None
    mark: Mark
    automatic: bool


@dataclass(frozen=True)
class Entry:
    """An image of a batch, and the `recipe` that the batch gave it. Its project may have moved on since.

    `automatic` says that any labels from elsewhere in the project are an earlier release's uncorrected
    result, which a rerun may replace.
    """

    stem: str
    source: Source
    recipe: Recipe
    pixel_size: float | None = None
    mark: Mark = ""
    automatic: bool = False

    @property
    def present(self) -> bool:
        return Path(self.source.file).is_absolute() and Path(self.source.file).exists()

    @property
    def by_hand(self) -> bool:
        """Whether the viewer saved the results. Only a batch notes the preset that was asked for."""
        return not self.source.asked

    def notes(self, folder: Path) -> dict[str, Any]:
        """The entry as a project's notes, with the image's path as seen from the batch's folder."""
        notes = _Notes(
            file=relative_path(Path(self.source.file), folder),
            record=record_text(self.recipe, [self.source]),
            pixel_size=self.pixel_size,
            mark=self.mark,
            automatic=self.automatic,
        )
        return {KEY: notes.model_dump()}

    @classmethod
    def from_project(cls, stem: str, path: Path, folder: Path) -> Self | None:
        try:
            notes = _Notes.model_validate(read_header(path).notes.get(KEY))
            record = parse_record(notes.record)
            (source,) = record.inputs
        except ValueError:
            return None
        file = Path(os.path.normpath(folder / notes.file))
        mask = source.mask and os.path.normpath(file.parent / source.mask)
        source = source.model_copy(update={"file": str(file), "mask": mask})
        return cls(stem, source, record.recipe or Recipe(), notes.pixel_size, notes.mark, notes.automatic)

    @classmethod
    def from_labels(cls, stem: str, path: Path, source: Source | None = None) -> Self | None:
        """For labels without a project: those of a format 1 batch, or any whose project was lost.

        `source` stands in if they record none.
        """
        try:
            record = read_record(path)
        except CurvsegError:
            return None
        source = next((recorded for recorded in record.inputs if recorded.checksum), source)
        if not (record.recipe and record.labels and source):
            return None
        return cls(stem, source, record.recipe, automatic=record.version == "0.1.0" and bool(source.asked))


def marked(notes: dict[str, Any], mark: Mark) -> dict[str, Any]:
    """A project's notes with another mark."""
    if mark not in get_args(Mark):
        raise CurvsegError(f'The mark is {mark!r}; give "reviewed", "excluded" or "".')
    if not isinstance(notes.get(KEY), dict):
        raise CurvsegError("This project belongs to no batch; choose one from a batch's projects folder.")
    return notes | {KEY: notes[KEY] | {"mark": mark}}
