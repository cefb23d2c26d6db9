"""Bring the result on show to another level or other filters, without recomputing it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.cells import QUICK
from napari_curvseg.widgets.run import Run, with_labels
from napari_curvseg.widgets.worker import Worker


def live_values(recipe: Recipe) -> dict[str, Any]:
    """The level and the filters."""
    return {name: value for name, value in recipe if use(name).stage == "labels"}


def read_out(job: Job, worker: Worker, then: Callable[[], None]) -> None:
    """Call `then` if the labels changed. Those of a preview or a large image are drawn by the `worker`.

    A movie's cells are shown untracked at first, and then tracked by the worker until the slider moves on.
    """
    run, result, recipe = job.cut, job.result, job.recipe
    if run is None:
        return
    shown = live_values(result.recipe)
    same_unit = recipe.diameter_unit == result.recipe.diameter_unit  # if not, the filters wait for Run
    values = live_values(run.source.local(recipe)) if same_unit else shown | {"level": recipe.level}
    if worker.busy:
        if job.tracking not in (None, values):
            worker.cancel()
        return
    if not (changes := dict(values.items() - shown.items())):
        return
    tracked = values["track"] and run.layout.size("T") > 1
    job.tracking = values if tracked and changes == {"track": True} else None
    if tracked and not job.tracking:
        changes["track"] = False
    quick = run.corrections and not run.corrections.lazy and math.prod(run.layout.shape) <= QUICK
    if quick and not job.tracking:
        job.cells.adjust(changes)
        then()
        return read_out(job, worker, then) if tracked else None
    carry, n_segments = job.cells.carrier(run.source), None if "level" in changes else result.n_segments

    def work() -> Run:
        again = result.read_out(result.recipe.replace(**changes), n_segments)
        return with_labels(replace(run, asked=run.asked.replace(**changes), pictures={}, result=again), carry)

    def done(again: Run) -> None:
        job.show_labels(again)
        then()

    worker.start(work, done)
