"""One image of a batch: keep its results, complete them, or make them."""

from collections.abc import Sequence
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from napari_curvseg.batch.choices import as_recorded, with_choices
from napari_curvseg.batch.folder import Folder, remove
from napari_curvseg.batch.sources import segment_source
from napari_curvseg.batch.summary import Outcome
from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.engine.progress import report, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.export import write_result
from napari_curvseg.io.messages import sentence
from napari_curvseg.io.records import Record, Source, read_record
from napari_curvseg.io.whole import check_free
from napari_curvseg.version import __version__


@dataclass(frozen=True)
class Job:
    """What a batch does with each image. `recipe` is `asked`, with the choices that hold for all."""

    folder: Folder
    asked: Recipe
    recipe: Recipe
    per_file: bool
    kinds: Sequence[str]
    label_format: Literal["tiff", "zarr"] | None
    overwrite: bool

    def agrees(self, record: Record) -> bool:
        return as_recorded(self.recipe, record, alone=self.per_file) is not None

    def run(self, source: Source, stem: str, title: str) -> Outcome:
        """Any error but a cancellation becomes the outcome. `title` goes before the names of the steps."""
        outer = copy_context()
        try:
            with watching(
                lambda done, name: outer.copy().run(report, done, f"{title}: {name or 'Starting'}")
            ):
                return self._run(source, stem)
        except Cancelled:
            raise
        except Exception as error:
            return Outcome(source, "failed", error=sentence(error))

    def _run(self, source: Source, stem: str) -> Outcome:
        label_format = self.label_format or ("zarr" if Path(source.file).is_dir() else "tiff")
        paths = self.folder.paths(stem, self.kinds, label_format)
        missing = {kind: path for kind, path in paths.items() if not path.exists()}
        record, old = self.folder.records.get(stem), self.folder.existing(stem)
        if record and record.inputs[0].content == source.content and self.agrees(record):
            if not missing:
                return Outcome.recorded(source, "kept", stem, record)
            if record.version == __version__:  # so the labels will come out the same
                paths, old = missing, []
        if old and not self.overwrite:
            raise CurvsegError(
                f"{old[-1]} came from another input, other settings or another version:"
                " move it away, or allow overwriting."
            )
        with step(0, 0.75):
            result = segment_source(source, self.recipe)
        source = with_choices(source, self.asked, result, alone=self.per_file)
        for path in old:  # before the new labels, whose record vouches for all that stands beside them
            check_free(path, overwrite=True)
            if path != paths["labels"]:
                remove(path)
        with step(0.75, 1):
            write_result(paths, result, inputs=[source], overwrite=bool(old))
        labels = self.folder.paths(stem, ["labels"], label_format)["labels"]
        return Outcome.recorded(source, "done", stem, read_record(labels))
