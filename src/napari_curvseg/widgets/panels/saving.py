"""Rows that save and open projects, results and recipes, with the command line's own functions."""

import re
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io import corrections
from napari_curvseg.io.atomic import check_apart
from napari_curvseg.io.export import MAPS, OF_TRACKS, write_result
from napari_curvseg.io.images import image_stem
from napari_curvseg.io.outputs import BATCH_KINDS, USUAL_KINDS, paths_beside
from napari_curvseg.io.records import read_recipe, write_recipe
from napari_curvseg.project import SUFFIX, Project
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.provenance import file_of, recorded_inputs
from napari_curvseg.widgets.layers.source import CHANNEL
from napari_curvseg.widgets.loading import adopt, open_project, reopen
from napari_curvseg.widgets.panels import dialogs
from napari_curvseg.widgets.panels.panel import Form
from napari_curvseg.widgets.session import Session

KINDS = {
    "cells": ("Table of cells", "A CSV of each cell's size, shape, neighbours and intensities."),
    "junctions": ("Table of junctions", "A CSV of each border between two cells."),
    "vertices": ("Table of vertices", "A CSV of each point where three or more cells meet."),
    "rois": ("ImageJ ROIs", "A zip for ImageJ's ROI Manager."),
    "outlines": ("Outline picture", "A PNG of the borders over the image, for checking."),
    "recipe": ("Recipe", "The settings, as a TOML file."),
    "projection": ("Projection", "Of a projected Z stack: the plane that was segmented, for all channels."),
    "height": ("Height map", "Of a projected Z stack: the plane that each pixel comes from."),
    "tracks": ("Table of tracks", "Of a tracked movie: a CSV of each cell's track, parent and place."),
    "events": ("Table of events", "Of a tracked movie: divisions, extrusions and exchanges of neighbours."),
    "geff": ("Tracks as geff", "The graph exchange format, for other trackers and viewers."),
    "ctc": ("Challenge layout", "A folder of masks and tracks, as the Cell Tracking Challenge has them."),
}


def add_kinds(
    form: Form, ticked: dict[str, bool], applies: Callable[[], Any] = lambda: True
) -> dict[str, Any]:
    """A tick box for each kind of output, two to a row."""
    ticks = {
        kind: CheckBox(name=f"with_{kind}", value=value, text=KINDS[kind][0], tooltip=KINDS[kind][1])
        for kind, value in ticked.items()
    }
    boxes = list(ticks.values())
    for start in range(0, len(boxes), 2):
        form.add(*boxes[start : start + 2], update=applies)
    return ticks


def add_movie_kinds(form: Form) -> dict[str, Any]:
    """The tick boxes that show only where a stack is projected, or cells are tracked."""
    session = form.session
    maps, tracks = ({kind: kind in BATCH_KINDS for kind in kinds} for kinds in (MAPS, OF_TRACKS))
    ticks = add_kinds(form, maps, lambda: session.shown_recipe.z in ("projection", "surface"))
    return ticks | add_kinds(form, tracks, lambda: session.recipe.track)


def add_saving(outer: Form) -> None:
    session, tooltip = outer.session, "The project, and its labels, tables, ROIs and recipe."
    form = outer.fold("Save and load", tooltip, lambda: " (not saved)" * session.unsaved)
    embed = CheckBox(name="embed", text="With the image", tooltip="Put the image in the project's file, too.")
    tooltip = "Save all your work on this image in one file."
    form.add(
        form.button("Save project", tooltip, lambda: _save_project(form, embed.value, ask=False)),
        form.button("Save as…", tooltip, lambda: _save_project(form, embed.value, ask=True)),
        embed,
    )
    ticks = add_kinds(form, {kind: kind in USUAL_KINDS for kind in KINDS if kind not in MAPS + OF_TRACKS})
    ticks |= add_movie_kinds(form)

    def save() -> None:
        _save_results(form, [kind for kind, tick in ticks.items() if tick.value])

    saving = "Save the labels and the project, and what is ticked beside them."
    opening = "Go on with a project, or with this image's saved corrections."
    form.add(
        form.button("Save results…", saving, save),
        form.button("Open project…", opening, partial(_reopen, form)),
    )
    saving = "Save the settings, for Batch or the command line."
    opening = "Take the settings of a recipe, or of saved labels."
    form.add(
        form.button("Save recipe…", saving, partial(_save_recipe, form)),
        form.button("Load recipe…", opening, partial(_load_recipe, form)),
    )


def recipe_for_files(session: Session) -> Recipe:
    """The recipe as the widgets show it, with the chosen layers as channel numbers."""
    if session.job is None or session.axes is None:
        return session.recipe
    source = session.job.full_source(session.viewer, session.recipe)
    recipe = session.recipe if session.job.inputs.boundary_map else session.shown_recipe
    # A lone layer says nothing of the files' channels.
    lone = len(source.layers) == 1 and CHANNEL not in source.layer.metadata
    return recipe if lone else source.general(source.local(recipe))


def _suggested(job: Job | None, ending: str) -> Path:
    """A name beside the image's file, or else made of its layer's."""
    path = job and file_of(job.layer)
    if path:
        return Path(path).with_name(image_stem(Path(path)) + ending)
    return Path(re.sub(r"[^\w .-]", "_", job.layer.name if job else "my") + ending)


def _project(session: Session) -> Project:
    """The chosen image's project, with the latest paint and pixel size."""
    job = session.current
    if job.cells.project is None:
        raise CurvsegError("There are no cells to save yet; press Run in Segment, on the whole image.")
    session.check_idle()
    job.cells.absorb_paint()
    job.calibrate()
    return job.cells.project


def _saved(session: Session, text: str) -> None:
    session.autosave.note_change()
    session.say(text)


def _save_project(form: Form, embed: bool, *, ask: bool) -> None:
    session, project = form.session, _project(form.session)
    path = project.path
    if ask or path is None:
        path = dialogs.ask_to_save(
            form, "Save the project", "Projects", [SUFFIX], _suggested(session.job, SUFFIX)
        )
        if path is None or not dialogs.may_replace(form, [path]):
            return
    write = project.saver(path, embed=embed or None, overwrite=True)
    session.start(write, lambda path: _saved(session, f"Saved {path.name} in {path.parent}."))


def _save_results(form: Form, kinds: list[str]) -> None:
    session, project, job = form.session, _project(form.session), form.session.current
    suffixes = (".ome.tif", ".ome.tiff", ".ome.zarr")
    path = dialogs.ask_to_save(
        form, "Save the results", "Labels", suffixes, _suggested(job, "_labels.ome.tif")
    )
    if path is None or job.cells.run is None:
        return
    source, paths = job.cells.run.source, paths_beside(path, [*kinds, "nuclei"])
    own = path.with_name(image_stem(path).removesuffix("_labels") + SUFFIX)
    check_apart(paths.values(), filter(None, map(file_of, source.layers)))
    if not dialogs.may_replace(form, [file for file in (*paths.values(), own) if file != project.path]):
        return
    write, cells = project.saver(own, overwrite=True), copy(project.corrections)

    def work() -> int:
        with step(0, 0.1):
            write()
        with step(0.1, 1):
            recipe, inputs = source.general(cells.result.recipe), recorded_inputs(source)
            return len(write_result(paths, cells, inputs=inputs, recorded=recipe, overwrite=True))

    unit = "" if source.spacing else " Sizes are in pixels, since the pixel size is unknown."
    session.start(
        work, lambda more: _saved(session, f"Saved {path.name} and {more} more in {path.parent}.{unit}")
    )


def _save_recipe(form: Form) -> None:
    session = form.session
    path = dialogs.ask_to_save(
        form, "Save the recipe", "Recipes", [".toml"], _suggested(session.job, "_recipe.toml")
    )
    if path and dialogs.may_replace(form, [path]):
        write_recipe(path, recipe_for_files(session), overwrite=True)
        session.say(f"Saved {path.name}.")


def _load_recipe(form: Form) -> None:
    suffixes = (".toml", ".tif", ".tiff", ".zip", ".png")
    if path := dialogs.ask_to_open(form, "Load a recipe", "Recipes and results", suffixes):
        adopt(form.session, read_recipe(path))
        form.session.say(f"Loaded the recipe of {path.name}; press Run.")


def _reopen(form: Form) -> None:
    session, suffixes = form.session, [SUFFIX, corrections.SUFFIX]
    path = dialogs.ask_to_open(form, "Open a project", "Projects and corrections", suffixes)
    if path and path.suffix.lower() == ".npz":
        session.check_idle()
        reopen(session, corrections.read_corrections(path))
    elif path:
        open_project(session, path)
