"""Rows that save a result, and load a recipe or corrections, with the command line's own functions."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.corrections import SUFFIX, read_corrections, write_corrections
from napari_curvseg.io.export import write_outputs
from napari_curvseg.io.images import image_stem
from napari_curvseg.io.outputs import paths_beside
from napari_curvseg.io.records import read_recipe, write_recipe
from napari_curvseg.io.whole import check_apart
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.calibration import calibration
from napari_curvseg.widgets.layers.provenance import file_of, recorded_inputs
from napari_curvseg.widgets.layers.source import CHANNEL, levels
from napari_curvseg.widgets.loading import adopt, reopen
from napari_curvseg.widgets.panels import dialogs
from napari_curvseg.widgets.panels.panel import Form
from napari_curvseg.widgets.session import Session

KINDS = {
    "cells": ("Table of cells", "A CSV of each cell's size, shape, neighbours and intensities."),
    "junctions": ("Table of junctions", "A CSV of each border between two cells."),
    "rois": ("ImageJ ROIs", "A zip for ImageJ's ROI Manager."),
    "outlines": ("Outline picture", "A PNG of the borders over the image, for checking."),
    "recipe": ("Recipe", "The settings, as a TOML file."),
}


def add_kinds(form: Form, ticked: dict[str, bool]) -> dict[str, Any]:
    """A tick box for each kind of output, two to a row."""
    ticks = {
        kind: CheckBox(name=f"with_{kind}", value=value, text=KINDS[kind][0], tooltip=KINDS[kind][1])
        for kind, value in ticked.items()
    }
    boxes = list(ticks.values())
    for start in range(0, len(boxes), 2):
        form.add(*boxes[start : start + 2])
    return ticks


def add_saving(form: Form) -> None:
    ticks = add_kinds(form, dict.fromkeys(KINDS, True))

    def save() -> None:
        _save_results(form, [kind for kind, tick in ticks.items() if tick.value])

    form.add(
        form.button(
            "Save results…", "Save the labels and your corrections, and what is ticked beside them.", save
        ),
        form.button(
            "Open corrections…", "Go on with saved corrections of this image.", partial(_reopen, form)
        ),
    )
    form.add(
        form.button(
            "Save recipe…", "Save the settings, for Batch or the command line.", partial(_save_recipe, form)
        ),
        form.button(
            "Load recipe…", "Take the settings of a recipe, or of saved labels.", partial(_load_recipe, form)
        ),
    )


def recipe_for_files(session: Session) -> Recipe:
    """The recipe as the widgets show it, with the chosen layers as channel numbers."""
    if session.job is None or session.axes is None:
        return session.recipe
    inputs = {"extent": "whole", "resolution": 0, "boundary_map": None}
    source = session.job.source(session.viewer, session.recipe, **inputs)
    recipe = session.recipe if session.job.inputs.boundary_map else session.shown_recipe
    # A lone layer says nothing of the files' channels.
    lone = len(source.layers) == 1 and CHANNEL not in source.layer.metadata
    return recipe if lone else source.general(source.local(recipe))


def _suggested(job: Job | None, ending: str) -> Path:
    """A name beside the image's file, or else made of its layer's."""
    path = job and file_of(job.layer)
    if path:
        return Path(path).with_name(image_stem(Path(path)) + ending)
    return Path(
        "".join(c if c.isalnum() or c in " -." else "_" for c in (job.layer.name if job else "my")) + ending
    )


def _save_results(form: Form, kinds: list[str]) -> None:
    session, job = form.session, form.session.current
    cells, run = job.cells, job.cells.run
    if cells.layer is None or run is None:
        raise CurvsegError("There are no cells to save yet; press Run in Segment, on the whole image.")
    session.check_idle()
    if run.source.physical != (job.inputs.spacing or calibration(job.layer, run.source.axes, job.header)[0]):
        raise CurvsegError(
            "The pixel size has changed; press Run, which keeps your corrections, and save again."
        )
    suffixes = (".ome.tif", ".ome.tiff", ".ome.zarr")
    path = dialogs.ask_to_save(
        form, "Save the results", "Labels", suffixes, _suggested(job, "_labels.ome.tif")
    )
    if path is None:
        return
    cells.absorb_paint()
    paths, corrections, result = paths_beside(path, kinds), cells.corrections, cells.result
    kept = path.with_name(image_stem(path).removesuffix("_labels") + SUFFIX)
    files = [*paths.values(), *[kept] * (corrections is not None)]
    check_apart(files, filter(None, map(file_of, run.source.layers)))
    if not dialogs.may_replace(form, files):
        return
    labels = run.source.placement.unpadded(levels(cells.layer)[0]).copy()
    image = result.layout.image if run.source.calibrated else replace(result.layout.image, spacing=None)
    recipe = run.source.general(result.recipe)
    if corrections:
        write_corrections(kept, corrections, recipe=recipe, overwrite=True)

    def work() -> None:
        completed = result.completed if "junctions" in paths else None
        inputs = recorded_inputs(run.source)
        write_outputs(
            paths,
            labels,
            image,
            result.recipe,
            completed=completed,
            inputs=inputs,
            recorded=recipe,
            overwrite=True,
        )

    unit = "" if image.spacing else " Sizes are in pixels, since the pixel size is unknown."
    saved = f"Saved {path.name} and {len(files) - 1} more in {path.parent}.{unit}"
    session.start(work, lambda _: session.say(saved))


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
    session = form.session
    if session.current and (path := dialogs.ask_to_open(form, "Open corrections", "Corrections", [SUFFIX])):
        session.check_idle()
        reopen(session, read_corrections(path))
