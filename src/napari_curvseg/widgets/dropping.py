"""napari's reader for a project that is dropped on the window, or opened from the File menu."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from napari_curvseg.project import Project
from napari_curvseg.widgets.layers.outputs import pyramid
from napari_curvseg.widgets.loading import open_project, project_layers
from napari_curvseg.widgets.session import session_of

NO_LAYERS = [(None,)]  # how a reader tells napari that all is well


def get_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return None if isinstance(path, list) else read_project


def read_project(path: str) -> list[Any]:
    """A window's session adds the layers itself, so that the work can go on. Without one they are plain."""
    if viewer := napari.current_viewer():
        open_project(session_of(viewer), Path(path))
        return NO_LAYERS
    project = Project.open(path)
    layers = project_layers(project)
    placed = {name: layers[0][1][name] for name in ("axis_labels", "scale", "translate", "units")}
    labels = pyramid(project.labels, project.result.layout.axes)
    return [*layers, (labels, {"name": f"{Path(path).stem} cells", **placed}, "labels")]
