"""Take over a saved recipe, or saved corrections with all that their result was made from."""

from typing import Any

import numpy as np

from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.corrections import STEERING, Saved
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.source import CHANNEL, Source, channel_layers, levels
from napari_curvseg.widgets.session import Session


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
    if saved.spacing and saved.spacing != source.spacing:
        factors = [source.factors[role] for role in "ZYX" if role in source.axes]
        inputs["spacing"] = tuple(np.divide(saved.spacing, factors).tolist())
    adopt(session, saved.recipe)
    job = session.current
    full = job.source(session.viewer, saved.recipe, **inputs | {"resolution": 0})
    drawn = {name: _layer(session, job, full, name, getattr(saved, name)) for name in STEERING}
    session.choose(job.layer)
    session.set_inputs(**inputs, **drawn)
    session.set_recipe(saved.recipe)
    session.run("cut", saved=saved)


def _reading(session: Session, saved: Saved) -> dict[str, Any]:
    """The inputs under which the chosen layer has the saved axes and size, as far as it can."""
    job, inputs = session.current, dict[str, Any](extent="whole", spacing=session.current.inputs.spacing)
    for axes in (saved.axes, saved.axes.removeprefix("C"), session.axes or ""):
        for resolution, array in enumerate(levels(job.layer)):
            sizes = {role: size for role, size in zip(axes, array.shape, strict=False) if role != "C"}
            if len(axes) == len(array.shape) and sizes == saved.extent:
                changed = {"spacing": None} if axes != session.axes else {}
                return inputs | changed | {"axes": axes, "resolution": resolution}
    return inputs


def _layer(session: Session, job: Job, full: Source, name: str, array: Any) -> Any:
    """A saved mask, seeds or walls as a Labels layer at the image's full resolution."""
    if array is None:
        return None
    shape = [full.placement.shape[axis] for axis in full.placement.own]
    array = array[(None,) * (len(shape) - array.ndim)].astype(np.int32)
    nearest = (
        ((np.arange(n) + 0.5) * own / n).astype(int) for own, n in zip(array.shape, shape, strict=True)
    )
    options = full.placement.arguments(job.layer) | {
        "name": f"{job.layer.name} {name}",
        "visible": name != "mask",
    }
    return session.viewer.add_labels(full.placement.padded(array[np.ix_(*nearest)]), **options)
