"""A batch's folder: a project for each image, and a subfolder for each kind of output."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from napari_curvseg.batch.entries import Entry
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import report
from napari_curvseg.io.atomic import check_writable, writing
from napari_curvseg.io.outputs import ENDINGS
from napari_curvseg.io.records import file_checksum, record_in
from napari_curvseg.project import SUFFIX

LABEL_ENDINGS = {"tiff": "_labels.ome.tif", "zarr": "_labels.ome.zarr"}
PROJECTS, SET_ASIDE, HIDDEN = "projects", "set_aside", ".curvseg-cache"
FIGURES, THUMBNAIL = "derived.json", "thumbnail.jpg"  # in an image's cache
TABLES = ("cells", "junctions", "vertices", "tracks", "events")
"""The kinds of output that are joined into one table for the whole batch."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Have a folder of results to oneself. The system lifts the lock if the process dies."""
    check_writable(path / HIDDEN)
    lock = FileLock(path / HIDDEN / "lock", blocking=False)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise CurvsegError(
                f"Another batch is at work in {path}: wait until it ends, or choose another folder."
            ) from None
    try:
        yield
    finally:
        lock.release()


class Derived(BaseModel):
    """A project's figures as of its `fingerprint`, and the checksum of each output that was written.

    `kinds` were asked for; a project may have nothing to give for some. `unfinished` marks outputs that
    were being written when a run stopped.
    """

    fingerprint: str = ""
    unfinished: bool = False
    objects: int = 0
    edits: int = 0
    confidence: float | None = None
    advice: str = ""
    settings: dict[str, str | float | None] = {}
    kinds: list[str] = []
    checksums: dict[str, str] = {}


class Folder:
    """`entries` holds the images that have results here, by the stem that begins their outputs' names."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        stems = {file.name.removesuffix(SUFFIX) for file in (path / PROJECTS).glob(f"*{SUFFIX}")}
        for ending in LABEL_ENDINGS.values():
            stems |= {file.name.removesuffix(ending) for file in (path / "labels").glob(f"*{ending}")}
        self.entries = {stem: entry for stem in sorted(stems) if (entry := self._entry(stem))}

    def _entry(self, stem: str) -> Entry | None:
        report(0)
        entry, labels = Entry.from_project(stem, self.project(stem), self.path), self.labels(stem)
        return Entry.from_labels(stem, labels) if labels and not entry else entry

    def project(self, stem: str) -> Path:
        return self.path / PROJECTS / (stem + SUFFIX)

    def cache(self, stem: str, name: str = "") -> Path:
        """The folder for what is derived from a project, or a file in it. Deleting it loses nothing."""
        return self.path / HIDDEN / f"{stem}.derived" / name

    def derived(self, stem: str) -> Derived:
        try:
            return Derived.model_validate_json(self.cache(stem, FIGURES).read_bytes())
        except (OSError, ValidationError):
            return Derived()

    def output(self, stem: str, kind: str, label_format: str = "tiff") -> Path:
        ending = LABEL_ENDINGS[label_format] if kind == "labels" else ENDINGS[kind]
        return self.path / kind / (stem + ending)

    def labels(self, stem: str) -> Path | None:
        """The labels that there are under a stem, in either format."""
        return next(filter(Path.exists, (self.output(stem, "labels", name) for name in LABEL_ENDINGS)), None)

    def edited_labels(self, stem: str) -> Path | None:
        """The stem's labels, if they are not as the batch wrote them."""
        if (labels := self.labels(stem)) is None:
            return None
        if known := self.derived(stem).checksums.get("labels"):
            return None if file_checksum(labels) == known else labels
        return None if any(source.asked for source in record_in(labels).inputs) else labels

    def existing(self, stem: str) -> list[Path]:
        """All the outputs that there are under a stem, the labels last."""
        paths = [self.output(stem, kind) for kind in ENDINGS]
        paths += [self.output(stem, "labels", name) for name in LABEL_ENDINGS]
        return [path for path in paths if path.exists()]

    def set_aside(self, path: Path) -> Path:
        """Move a file that holds someone's work out of the way. It stays at the same depth in the folder."""
        names = (f"{number}_{path.name}" if number > 1 else path.name for number in itertools.count(1))
        target = next(place for name in names if not (place := self.path / SET_ASIDE / name).exists())
        with writing(target):
            target.parent.mkdir(exist_ok=True)
            return path.rename(target)
