"""Get an entry's project, with all the corrections that were made to it or to its labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from napari_curvseg.batch.entries import Entry
from napari_curvseg.batch.folder import Folder
from napari_curvseg.batch.sources import new_project, read_source
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.corrections import SUFFIX, read_corrections
from napari_curvseg.project import ImageFile, Project, read_header
from napari_curvseg.project.foreign import as_array
from napari_curvseg.project.images import file_in


class Work(NamedTuple):
    """An entry with its project, whose cells were "kept" or are new.

    If `unchanged`, the outputs that exist already show those cells.
    """

    entry: Entry
    project: Project
    status: Literal["done", "kept"] = "kept"
    unchanged: bool = False

    @property
    def own_settings(self) -> dict[str, Any]:
        """The values that a user has changed for this image alone."""
        now, given = self.project.result.recipe, self.entry.recipe
        if self.project.result.steering.labels is not None:
            return {}
        names = {"preset", *now.overrides, *given.overrides} - {"variants"}
        own = {name: getattr(now, name) for name in names if getattr(now, name) != getattr(given, name)}
        return own | {"diameter_unit": now.diameter_unit} if "diameter" in own else own


def reopen(folder: Folder, entry: Entry) -> Work:
    """Labels that were edited in another program become the project's, beneath its own corrections."""
    path = folder.project(entry.stem)
    if not path.exists():
        return _from_labels(folder, entry)
    file = Path(entry.source.file)
    linked = file_in(read_header(path).image, path.parent)
    project = Project.open(path, None if linked and linked.path == file.resolve() else file)
    if labels := folder.edited_labels(entry.stem):
        try:
            if not _has_labels(project, edited := as_array(labels, project.image)):
                project.run(labels=edited, seeds=None)
                entry = replace(entry, automatic=False)
        except CurvsegError as error:
            raise CurvsegError(f"{labels.name} was changed, and cannot be used. {error}") from error
    return Work(entry, project)


def _from_labels(folder: Folder, entry: Entry) -> Work:
    """A project with exactly the stored labels: our own result if it comes out the same, or else those."""
    source, path = entry.source, folder.labels(entry.stem)
    if path is None:
        raise CurvsegError(f"The project of {entry.stem} has been removed; run the batch again.")
    if source.mask and not Path(source.mask).exists():
        source = source.model_copy(update={"mask": None})
    image, mask = read_source(source)
    if (edits := path.with_name(entry.stem + SUFFIX)).exists():  # which the viewer saved beside them
        file = ImageFile(Path(source.file), source.series, source.axes)
        project = Project.of(read_corrections(edits).reopen(image), file=file)
    else:
        project = new_project(source, image, entry.recipe, mask=mask)
    if not _has_labels(project, stored := as_array(path, image)):
        project.run(labels=stored, seeds=None)
    return Work(replace(entry, pixel_size=image.pixel_size), project, unchanged=not entry.by_hand)


def _has_labels(project: Project, labels: Any) -> bool:
    return labels.shape == project.labels.shape and bool(np.all(labels == project.labels))
