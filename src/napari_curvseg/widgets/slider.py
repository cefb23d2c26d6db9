"""Bring the result on show to another level or other filters, without recomputing it."""

from collections.abc import Callable
from typing import Any

from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.cells import QUICK
from napari_curvseg.widgets.run import Run, run_stages
from napari_curvseg.widgets.worker import Worker


def live_values(recipe: Recipe) -> dict[str, Any]:
    """The level and the filters."""
    return {name: value for name, value in recipe if use(name).stage == "labels"}


def read_out(job: Job, recipe: Recipe, worker: Worker, then: Callable[[], None]) -> None:
    """Call `then` if the labels changed. Those of a preview or a large image are drawn by the `worker`."""
    run = job.cut
    if run is None or worker.busy:
        return
    shown = job.result.recipe
    same_unit = recipe.diameter_unit == shown.diameter_unit  # if not, the filters wait for Run
    values = (
        live_values(run.source.local(recipe)) if same_unit else live_values(shown) | {"level": recipe.level}
    )
    if values == live_values(shown):
        return
    if run.corrections and run.labels.size <= QUICK:
        job.cells.adjust(values)
        then()
        return
    asked, carry = run.asked.replace(**values), job.cells.carrier(run.source)

    def done(again: Run) -> None:
        job.land(again)
        then()

    worker.start(lambda: run_stages(run.source, run.pipeline, asked, "cut", [], carry), done)
