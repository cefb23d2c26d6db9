"""Take over a saved project, a recipe, or a corrections file with all that its result was made from."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from napari.layers import Layer

from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.corrections import STEERING, Saved
from napari_curvseg.io.images import IMAGE_SUFFIXES, image_stem
from napari_curvseg.project import ImageNotFound, Project
from napari_curvseg.stacks.axes import ordered
from napari_curvseg.stacks.stages import Steering
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.outputs import pyramid
from napari_curvseg.widgets.layers.reader import ZARR_HEADERS, LayerData, image_layers
from napari_curvseg.widgets.layers.source import CHANNEL, FILE, GROUP, LayerSource, channel_layers, levels
from napari_curvseg.widgets.panels import dialogs
from napari_curvseg.widgets.run import Run, with_labels
from napari_curvseg.widgets.session import Session


def project_layers(project: Project, name: str | None = None) -> list[LayerData]:
    """A layer for each channel of a project's image."""
    axes = project.result.layout.axes
    if axes != ordered(axes):
        raise CurvsegError(f"This project's axes are in the order {axes}; the viewer needs T, Z, Y, X.")
    file = project.source if project.source and project.source.path.exists() else None
    metadata = {GROUP: uuid4().hex} | ({FILE: (str(file.path), file.series or 0)} if file else {})
    name = name or (image_stem(file.path) if file else Path(project.path or "project").stem)
    return image_layers(project.image, {"name": name, "metadata": metadata})


def open_project(session: Session, path: Path, name: str | None = None) -> Project | None:
    """Add a project's layers, or choose its image if it is open already. None if the user gives up."""
    session.check_idle()
    for job in session.jobs:
        project = job.cells.project if job.cells.layer is not None else None
        if project and project.path and project.path.resolve() == path.resolve():
            break
    else:
        if (project := _opened(path)) is None:
            return None
        job = _show(session, project, name)
    session.choose(job.layer)
    session.recount(job, f"Opened {name or path.name}:")
    return project


def close_project(session: Session) -> None:
    """Remove the chosen image's layers. Unsaved work goes on offer."""
    job, layers = session.current, session.viewer.layers
    drawn = [getattr(job.inputs, name) for name in Steering._fields]
    for layer in [*channel_layers(session.viewer, job.layer), *job.outputs.layers, *drawn]:
        if layer is not None and layer in layers:
            layers.remove(layer)


def _show(session: Session, project: Project, name: str | None) -> Job:
    layers = [session.viewer.add_layer(Layer.create(*layer)) for layer in project_layers(project, name)]
    session.choose(layers[0])
    adopt(session, project.recipe)
    job, result = session.current, project.result
    job.settled = project.recipe, result.recipe
    source = job.source(session.viewer, result.recipe)
    drawn = {role: _layer(session, source, role, array) for role, array in result.steering._asdict().items()}
    job.inputs = replace(job.inputs, **drawn)
    run = Run(source, project.recipe, result.layout, result=result)
    job.land(with_labels(run, lambda _: project.corrections), project)
    return job


def _opened(path: Path) -> Project | None:
    image = None
    while True:
        try:
            return Project.open(path, image)
        except ImageNotFound as error:
            if not dialogs.confirm(None, f"{error} Look for it?"):
                return None
        image = dialogs.ask_to_open(None, "Find the project's image", "Images", IMAGE_SUFFIXES + ZARR_HEADERS)
        if image is None:
            return None
        image = image.parent if image.name in ZARR_HEADERS else image


def adopt(session: Session, recipe: Recipe) -> None:
    """Take over a recipe. Where the channels are layers, its channel numbers choose among those.

    A boundary map or nuclei that the user chose from another image stay chosen.
    """
    job = session.job
    layers = channel_layers(session.viewer, job.layer) if job else []
    if job and len(layers) > 1 and job.inputs.boundary_map in (None, *layers):
        numbered = {layer.metadata.get(CHANNEL, n): layer for n, layer in enumerate(layers)}
        own = job.inputs.nuclei in (None, *layers)
        nuclei = numbered.get(recipe.nuclei_channel) if own else job.inputs.nuclei
        session.choose(numbered.get(recipe.channel, job.layer))
        session.set_inputs(combine=recipe.channel is None, nuclei=nuclei)
    session.set_recipe(recipe)


def reopen(session: Session, saved: Saved) -> None:
    """Segment the chosen image as it was when saved. Another image's corrections change nothing."""
    inputs = _reading(session, saved)
    source = session.current.source(session.viewer, saved.recipe, **inputs)
    saved.check(source.read())
    if saved.header.spacing and saved.header.spacing != source.proportions:
        factors = [source.factors[role] for role in "ZYX" if role in source.axes]
        inputs["spacing"] = tuple(np.divide(saved.header.spacing, factors).tolist())
    adopt(session, saved.recipe)
    job = session.current
    full = job.source(session.viewer, saved.recipe, **inputs | {"resolution": 0})
    drawn = {name: _layer(session, full, name, getattr(saved, name)) for name in STEERING}
    session.choose(job.layer)
    session.set_inputs(**inputs, **drawn)
    session.set_recipe(saved.recipe)
    session.run("cut", saved=saved)


def _reading(session: Session, saved: Saved) -> dict[str, Any]:
    """The inputs under which the chosen layer has the saved axes and size, as far as it can."""
    job, inputs = session.current, dict[str, Any](extent="whole", spacing=session.current.inputs.spacing)
    for axes in (saved.header.axes, saved.header.axes.removeprefix("C"), session.axes or ""):
        for resolution, array in enumerate(levels(job.layer)):
            sizes = {role: size for role, size in zip(axes, array.shape, strict=False) if role != "C"}
            if len(axes) == len(array.shape) and sizes == saved.header.extent:
                changed = {"spacing": None} if axes != session.axes else {}
                return inputs | changed | {"axes": axes, "resolution": resolution}
    return inputs


def _layer(session: Session, full: LayerSource, name: str, array: Any) -> Any:
    """One of the saved drawings as a Labels layer at the image's full resolution."""
    if array is None:
        return None
    shape = [full.placement.shape[axis] for axis in full.placement.own]
    array = array[(None,) * (len(shape) - array.ndim)].astype(np.int32)
    for axis, (own, length) in enumerate(zip(array.shape, shape, strict=True)):
        if own != length:
            array = np.take(array, ((np.arange(length) + 0.5) * own / length).astype(int), axis)
    data = pyramid(full.placement.padded(array), full.placement.shown_axes)
    options = full.placement.arguments(full.layer) | {"visible": name in ("seeds", "walls")}
    return session.viewer.add_labels(data, name=f"{full.layer.name} {name}", **options)
