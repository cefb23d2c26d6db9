"""Bring the result on show to another level or other filters, without recomputing it."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.cells import QUICK
from napari_curvseg.widgets.run import Run, with_labels
from napari_curvseg.widgets.worker import Worker, delayed

if TYPE_CHECKING:
    from napari_curvseg.widgets.session import Session


def live_values(recipe: Recipe) -> dict[str, Any]:
    """The level and the filters."""
    return {name: value for name, value in recipe if use(name).stage == "labels"}


class Slider:
    """Start its `timer` after a move; only the last is drawn. The `worker` draws a preview or a large image.

    A movie's cells are shown untracked at first, and then tracked by the worker until the slider moves on.
    """

    def __init__(self, session: "Session") -> None:
        self._session, self.worker, self.timer = session, Worker(), delayed(0, self._on_timer)
        self._tracking: dict[str, Any] | None = None  # the level and filters that the worker tracks

    def _on_timer(self) -> None:
        if (job := self._session.job) and not self._session.worker.busy:
            self._session.attempt(partial(self._read_out, job))

    def _shown(self, job: Job) -> None:
        job.bring_forward(None)
        self._session.recount(job)

    def _read_out(self, job: Job) -> None:
        run, result, recipe = job.cut, job.result, job.recipe
        if run is None:
            return
        shown = live_values(result.recipe)
        same_unit = recipe.diameter_unit == result.recipe.diameter_unit  # if not, the filters wait for Run
        values = live_values(run.source.local(recipe)) if same_unit else shown | {"level": recipe.level}
        if self.worker.busy:
            if self._tracking not in (None, values):
                self.worker.cancel()
            return
        if not (changes := dict(values.items() - shown.items())):
            return
        tracked = values["track"] and run.layout.size("T") > 1
        self._tracking = values if tracked and changes == {"track": True} else None
        if tracked and not self._tracking:
            changes["track"] = False
        quick = run.corrections and not run.corrections.lazy and math.prod(run.layout.shape) <= QUICK
        if quick and not self._tracking:
            job.cells.adjust(changes)
            self._shown(job)
            return self._read_out(job) if tracked else None
        carry, n_segments = job.cells.carrier(run.source), None if "level" in changes else result.n_segments

        def work() -> Run:
            again = result.read_out(result.recipe.replace(**changes), n_segments)
            return with_labels(
                replace(run, asked=run.asked.replace(**changes), pictures={}, result=again), carry
            )

        def done(again: Run) -> None:
            job.show_labels(again)
            self._shown(job)

        self.worker.start(work, done)
