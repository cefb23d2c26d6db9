"""What is derived from a project: its outputs, and a cache from which the joined tables are made."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from napari_curvseg.batch.entries import Entry
from napari_curvseg.batch.flags import assess
from napari_curvseg.batch.folder import Folder, remove
from napari_curvseg.batch.inputs import checksum, record_in
from napari_curvseg.engine.progress import step
from napari_curvseg.io.atomic import atomic_write
from napari_curvseg.io.export import write_result
from napari_curvseg.io.outlines import write_thumbnail
from napari_curvseg.project import Project
from napari_curvseg.project.archive import HEADER, header_of, reading

TABLES = ("cells", "junctions", "vertices", "tracks", "events")
"""The kinds of output that are joined into one table for the whole batch."""

SETTINGS = ("preset", "diameter", "diameter_unit")  # which the summary shows
THUMBNAIL = "thumbnail.jpg"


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


def read_derived(folder: Folder, stem: str) -> Derived:
    try:
        return Derived.model_validate_json((folder.cache(stem) / "derived.json").read_bytes())
    except (OSError, ValidationError):
        return Derived()


def _write_derived(folder: Folder, stem: str, derived: Derived) -> None:
    with atomic_write(folder.cache(stem) / "derived.json", overwrite=True) as draft:
        draft.write_text(derived.model_dump_json(), "utf-8")


def cached_table(folder: Folder, stem: str, kind: str) -> Path:
    return folder.cache(stem) / f"{kind}.csv"


def fingerprint(path: Path) -> str:
    """Changes with all that a project's file holds, but for its notes."""
    with reading(path) as archive:
        parts = [(part.filename, part.CRC) for part in archive.infolist() if part.filename != HEADER]
        header = header_of(archive).model_dump(exclude={"notes"})
    return hashlib.sha256(repr((header, parts)).encode()).hexdigest()[:24]


def edited_labels(folder: Folder, stem: str) -> Path | None:
    """The stem's labels, if they are not as the batch wrote them."""
    if (labels := folder.labels(stem)) is None:
        return None
    if known := read_derived(folder, stem).checksums.get("labels"):
        return None if checksum(labels) == known else labels
    return None if any(source.asked for source in record_in(labels).inputs) else labels


def is_current(folder: Folder, stem: str, kinds: Sequence[str], label_format: str) -> bool:
    """Whether all the outputs are there, and come from the project as it is now."""
    derived, project = read_derived(folder, stem), folder.project(stem)
    files = [folder.output(stem, kind, label_format) for kind in derived.checksums]
    files += [cached_table(folder, stem, kind) for kind in derived.checksums if kind in TABLES]
    complete = set(kinds) <= set(derived.kinds) and all(map(Path.exists, files))
    return complete and project.exists() and derived.fingerprint == fingerprint(project)


def discard_outputs(folder: Folder, stem: str, say: Callable[[str], object]) -> None:
    """Remove a stem's outputs, the labels last. One that someone has edited is set aside."""
    derived = read_derived(folder, stem)
    for path in folder.existing(stem):
        kind = path.parent.name
        if kind == "labels" or derived.unfinished or checksum(path) == derived.checksums.get(kind):
            remove(path)
        else:
            say(f"{path.name} may hold your own changes, and was moved to {folder.set_aside(path)}.")
    remove(folder.cache(stem))


def derive(
    folder: Folder,
    entry: Entry,
    project: Project,
    kinds: Sequence[str],
    label_format: str,
    say: Callable[[str], object],
    *,
    unchanged: bool = False,
) -> None:
    """Write what a saved project's outputs lack. Those that exist go first, unless they are `unchanged`."""
    stem, stamp = entry.stem, fingerprint(folder.project(entry.stem))
    before = read_derived(folder, stem)
    if before.fingerprint != stamp and not unchanged:
        discard_outputs(folder, stem, say)
        _write_derived(folder, stem, before := Derived(unfinished=True))
    outputs = {kind: folder.output(stem, kind, label_format) for kind in ["labels", *kinds]}
    if (other := folder.labels(stem)) and other != outputs["labels"]:
        remove(other)
    missing = [kind for kind, path in outputs.items() if not path.exists()]
    targets = outputs | {kind: cached_table(folder, stem, kind) for kind in TABLES if kind in kinds}
    with step(0, 0.9):
        wanted = {kind: path for kind, path in targets.items() if not path.exists()}
        write_result(wanted, project.corrections, inputs=[entry.source])
    for kind in missing:
        if kind in TABLES and targets[kind].exists():
            with atomic_write(outputs[kind], overwrite=False) as draft:
                shutil.copyfile(targets[kind], draft)
    with step(0.9, 1):
        write_thumbnail(folder.cache(stem) / THUMBNAIL, project.result, project.labels)
        confidence, advice = assess(project)
        known = {kind: value for kind, value in before.checksums.items() if kind not in missing}
        derived = Derived(
            fingerprint=stamp,
            objects=project.corrections.n_cells,
            edits=len(project.corrections.edits),
            confidence=confidence,
            advice=advice,
            settings={name: getattr(project.result.recipe, name) for name in SETTINGS},
            kinds=list(kinds),
            checksums={
                kind: known.get(kind) or checksum(path) for kind, path in outputs.items() if path.exists()
            },
        )
    _write_derived(folder, stem, derived)
