"""Save an image's project, and keep the outputs that are derived from it up to date."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from napari_curvseg.batch.entries import Entry
from napari_curvseg.batch.flags import advice_for
from napari_curvseg.batch.folder import FIGURES, TABLES, THUMBNAIL, Derived, Folder
from napari_curvseg.batch.reopening import Work, reopen
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.io.atomic import atomic_write, remove, replace_text
from napari_curvseg.io.export import write_result
from napari_curvseg.io.outlines import write_thumbnail
from napari_curvseg.io.records import file_checksum
from napari_curvseg.project.archive import fingerprint

SETTINGS = ("preset", "diameter", "diameter_unit")  # which the summary shows


@dataclass(frozen=True)
class Saver:
    """Writes the labels and these `kinds` of output. A `label_format` overrules that of existing labels."""

    folder: Folder
    kinds: Sequence[str]
    say: Callable[[str], object]
    label_format: Literal["tiff", "zarr"] | None = None

    def refresh(self, entry: Entry) -> Outcome:
        """Bring an entry's outputs up to date with its project."""
        return self.outcome(entry) if self.is_current(entry) else self.save(reopen(self.folder, entry))

    def is_current(self, entry: Entry) -> bool:
        """Whether all the outputs are there, and come from the project as it is now."""
        folder, stem = self.folder, entry.stem
        derived, label_format = folder.derived(stem), self._format(entry, kept=True)
        files = [folder.output(stem, kind, label_format) for kind in derived.checksums]
        files += [folder.cache(stem, f"{kind}.csv") for kind in derived.checksums if kind in TABLES]
        if not (set(self.kinds) <= set(derived.kinds) and all(map(Path.exists, files))):
            return False
        try:
            return derived.fingerprint == fingerprint(folder.project(stem)) and not folder.edited_labels(stem)
        except CurvsegError:  # opening the project says what is wrong with it
            return False

    def store(self, work: Work) -> None:
        """Save the project alone."""
        work.project.notes |= work.entry.notes(self.folder.path)
        if work.project.unsaved:
            work.project.save(self.folder.project(work.entry.stem), overwrite=True)
        self.folder.entries[work.entry.stem] = work.entry

    def save(self, work: Work) -> Outcome:
        """Save the project, and write the outputs that are missing or stale."""
        folder, project, stem = self.folder, work.project, work.entry.stem
        label_format = self._format(work.entry, kept=work.status == "kept")
        with step(0, 0.2):
            self.store(work)
        before, stamp = folder.derived(stem), fingerprint(folder.project(stem))
        if before.fingerprint != stamp and not work.unchanged:
            self.discard(stem)
            before = Derived(unfinished=True)
            replace_text(folder.cache(stem, FIGURES), before.model_dump_json())
        with step(0.2, 0.9):
            checksums = self._write_missing(work, label_format, before.checksums)
        write_thumbnail(folder.cache(stem, THUMBNAIL), project.result, project.labels)
        derived = Derived(
            fingerprint=stamp,
            objects=project.corrections.n_cells,
            edits=len(project.corrections.edits),
            confidence=project.result.confidence,
            advice=advice_for(project),
            settings={name: getattr(project.result.recipe, name) for name in SETTINGS},
            kinds=list(self.kinds),
            checksums=checksums,
        )
        replace_text(folder.cache(stem, FIGURES), derived.model_dump_json())
        return self.outcome(work.entry, work.status)

    def discard(self, stem: str) -> None:
        """Remove a stem's outputs, the labels last. One that someone has edited is set aside."""
        derived = self.folder.derived(stem)
        for path in self.folder.existing(stem):
            kind = path.parent.name
            if kind == "labels" or derived.unfinished or file_checksum(path) == derived.checksums.get(kind):
                remove(path)
            else:
                self.say(
                    f"{path.name} may hold your own changes, and was moved to {self.folder.set_aside(path)}."
                )
        remove(self.folder.cache(stem))

    def _write_missing(self, work: Work, label_format: str, known: dict[str, str]) -> dict[str, str]:
        """Returns each output's checksum as it was written. Tables go by way of the cache."""
        folder, stem = self.folder, work.entry.stem
        outputs = {kind: folder.output(stem, kind, label_format) for kind in ["labels", *self.kinds]}
        if (other := folder.labels(stem)) and other != outputs["labels"]:
            remove(other)
        known = {
            kind: checksum for kind, checksum in known.items() if kind in outputs and outputs[kind].exists()
        }
        cached = {kind: folder.cache(stem, f"{kind}.csv") for kind in TABLES if kind in outputs}
        wanted = {kind: path for kind, path in (outputs | cached).items() if not path.exists()}
        write_result(wanted, work.project.corrections, inputs=[work.entry.source])
        for kind, path in cached.items():
            if path.exists() and not outputs[kind].exists():
                with atomic_write(outputs[kind], overwrite=False) as draft:
                    shutil.copyfile(path, draft)
        return {
            kind: known.get(kind) or file_checksum(path) for kind, path in outputs.items() if path.exists()
        }

    def _format(self, entry: Entry, *, kept: bool) -> str:
        """As asked, or as labels that are kept have it, or like the input."""
        like = (kept and self.folder.labels(entry.stem)) or Path(entry.source.file)
        return self.label_format or ("zarr" if like.is_dir() else "tiff")

    def outcome(self, entry: Entry, status: Literal["done", "kept"] = "kept") -> Outcome:
        derived = self.folder.derived(entry.stem)
        flag = "" if entry.mark else derived.advice
        return Outcome(
            entry.source, status, entry.stem, derived.objects, entry.recipe, "", derived.confidence, flag
        )
