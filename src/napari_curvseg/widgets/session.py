"""The state that a viewer's widgets share: one recipe, one worker, and a job for each image."""

import inspect
import time
import weakref
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal  # type: ignore[attr-defined]

from napari_curvseg.edits import Change, Corrections
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.io.corrections import Saved
from napari_curvseg.samples import PRESET
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.calibration import known_axes
from napari_curvseg.widgets.layers.cells import Cells
from napari_curvseg.widgets.layers.features import Features
from napari_curvseg.widgets.layers.source import channel_layers, is_image
from napari_curvseg.widgets.run import Run
from napari_curvseg.widgets.slider import live_values, read_out
from napari_curvseg.widgets.wording import auto_choice, cue_weights, describe
from napari_curvseg.widgets.worker import Worker, delayed, sentence

EMPTY = "Open an image first: press Open…, or try File > Open Sample > CurvSeg."
NOT_AS_SAVED = (
    "The uncorrected cells differ from the saved ones; if those had a nuclei layer or a boundary map,"
    " choose it and open the corrections again."
)

_sessions: weakref.WeakKeyDictionary[Any, "Session"] = weakref.WeakKeyDictionary()


def session_of(viewer: Any) -> "Session":
    """The viewer's session. It outlives the widgets, so that closing one loses nothing."""
    viewer = inspect.unwrap(viewer)  # napari hands each widget its own proxy
    if viewer not in _sessions:
        _sessions[viewer] = Session(viewer)
    return _sessions[viewer]


class Session(QObject):
    """`job` is that of the chosen image. `status` is the line below Run, and an error if `alarmed`."""

    changed = Signal()

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = weakref.ref(viewer)
        self.recipe, self.status, self.alarmed = Recipe(), EMPTY, False
        self._shown: tuple[Recipe, dict[str, Any], Recipe] = self.recipe, {}, self.recipe
        self.job: Job | None = None
        self.features: dict[Job, Features] = {}
        self._working_on: Job | None = None
        self.worker, self.slider_worker = Worker(), Worker()
        self._slider = delayed(0, self._on_slide)  # only the last of the queued moves is drawn
        for worker in (self.worker, self.slider_worker):
            worker.failed.connect(self._alarm)
            worker.toggled.connect(self._on_toggle)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.layers.events.renamed.connect(self._announce)
        viewer.layers.selection.events.active.connect(self._on_selected)
        self.choose(self._default_image())

    @property
    def viewer(self) -> Any:
        return self._viewer()

    @property
    def current(self) -> Job:
        if self.job is None:
            raise CurvsegError(EMPTY)
        return self.job

    @property
    def axes(self) -> str | None:
        return self.job.inputs.axes or known_axes(self.job.layer, self.job.header) if self.job else None

    @property
    def sizes(self) -> dict[str, int]:
        """The chosen image's length along each role, once those are known."""
        return dict(zip(self.axes or "", self.job.layer.data.shape, strict=False)) if self.job else {}

    @property
    def chosen(self) -> dict[str, Any]:
        """The preset and the diameter that the last run settled on, while the recipe still asks as it did."""
        if self.job is None or self.job.settled is None:
            return {}
        asked, used = self.job.settled
        names = ("preset", "diameter") if asked.diameter_unit == self.recipe.diameter_unit else ("preset",)
        return {
            name: getattr(used, name)
            for name in names
            if getattr(self.recipe, name) == getattr(asked, name) != getattr(used, name)
        }

    @property
    def shown_recipe(self) -> Recipe:
        """The recipe, with what it leaves open as the last run settled it."""
        recipe, chosen, shown = self._shown
        if recipe is not self.recipe or chosen != self.chosen:  # every row asks, at every move of the slider
            shown = self.recipe.replace(**self.chosen)
            self._shown = self.recipe, self.chosen, shown
        return shown

    def say(self, text: str, *, alarmed: bool = False) -> None:
        self.status, self.alarmed = text, alarmed
        self.changed.emit()

    def attempt(self, action: Callable[[], Any]) -> None:
        """Do what the user asked. An error becomes a sentence in the status line."""
        try:
            action()
        except Exception as error:
            self._alarm(sentence(error))
        else:
            self.changed.emit()

    def choose(self, layer: Any) -> None:
        """Go on with another image. The slider and the filters show that image's result."""
        self.job = next((job for job in self.features if job.layer is layer), None)
        if self.job is None and layer is not None:
            self.job = job = Job(self.viewer.layers, layer)
            self.features[job] = Features(job.cells)
            self.features[job].changed.connect(self.changed)
            self.features[job].worker.failed.connect(self._alarm)
            job.cells.undo_asked.connect(partial(self._retrace, job, self.undo, Corrections.undo))
            job.cells.redo_asked.connect(partial(self._retrace, job, self.redo, Corrections.redo))
            job.cells.painted.connect(partial(self.attempt, partial(self._absorb, job)))
        if self.job and self.job.cut:
            shown, asked = (
                live_values(self.job.cut.source.general(self.job.result.recipe)),
                live_values(self.recipe),
            )
            self.recipe = self.recipe.replace(**dict(shown.items() - asked.items()))
            self._recount(self.job)
        else:
            meant = layer and layer.metadata.get(PRESET)
            hint = f"Set Image shows to {meant} for this sample, and press Run." if meant else "Press Run."
            self.say(hint if self.job else EMPTY)

    def set_inputs(self, **changes: Any) -> None:
        if "axes" in changes:  # which may need another count of pixel sizes
            changes.setdefault("spacing", None)
        self.current.inputs = replace(self.current.inputs, **changes)
        self.say("Press Run.")

    def set_recipe(self, recipe: Recipe) -> None:
        """The level and the filters act at once; the other parameters wait for Run."""
        stale = recipe.up_to("cut") != self.recipe.up_to("cut")
        self.recipe = recipe
        self._slider.start()
        if stale and self.job:
            self.say("Press Run to apply the change." if self.job.latest else "Press Run.")

    def check_idle(self) -> None:
        if self.worker.busy:
            raise CurvsegError("CurvSeg is still at work; wait for it, or press Cancel.")

    def start(self, work: Callable[[], Any], done: Callable[[Any], None], job: Job | None = None) -> None:
        """Hand a task to the worker. It is cancelled if the `job`'s image is deleted."""
        self.check_idle()
        self._working_on = job
        self.slider_worker.cancel()
        self.worker.start(work, done)
        self.say("")

    def cancel(self) -> None:
        self.worker.cancel()
        self.say("Cancelled.")

    def run(self, stage: Stage, views: Collection[str] = (), saved: Saved | None = None) -> None:
        """Run a stage on the chosen image. `saved` corrections take the place of the present ones."""
        job, recipe, started = self.current, self.recipe, time.perf_counter()

        def done(run: Run) -> None:
            job.land(run, replacing=saved is not None)
            job.bring_forward(stage, views)
            job.settled = recipe, run.source.general(run.recipe)
            took = f"in {time.perf_counter() - started:.1f} s"
            text = f"{describe(job)} {took}." if run.result else f"The {stage} stage ran {took}."
            if run.result and not run.result.keeps_stages and views:
                text += " For the layers of an image this large, run on the visible area."
            if saved and run.result and not saved.made_on(run.result):
                text += f" {NOT_AS_SAVED}"
            self._tell(job, " ".join(filter(None, [text, auto_choice(*job.settled), cue_weights(run)])))

        self.start(job.prepare(self.viewer, recipe, stage, views, saved.apply if saved else None), done, job)

    def edit(self, action: Callable[[Corrections], Change | None], text: str) -> None:
        """Correct the chosen image's cells."""
        job = self.current

        def act(_: Any) -> None:
            job.cells.edit(action)
            self._recount(job, text)

        self.in_frame(act)

    def undo(self) -> None:
        self.edit(Corrections.undo, "Undone." if self.current.cells.editable.can_undo else "Nothing to undo.")

    def redo(self) -> None:
        self.edit(Corrections.redo, "Redone." if self.current.cells.editable.can_redo else "Nothing to redo.")

    def in_frame(self, action: Callable[[Any], None]) -> None:
        """Call `action` with a point of the frame on view. A long movie's frame is segmented again first."""
        cells = self.cells_to_correct()
        corrections = cells.editable
        point = cells.in_labels(cells.layer.world_to_data(self.viewer.dims.point))
        point = np.clip(point, 0, np.subtract(corrections.labels.shape, 1))
        if corrections.result.keeps_stages:
            action(point)
        else:
            self.start(lambda: corrections.prepare(point), lambda _: action(point), self.job)

    def cells_to_correct(self) -> Cells:
        job = self.current
        if job.cut and not job.cut.source.whole:
            raise CurvsegError("A preview cannot be corrected; run on the whole image first.")
        job.cells.editable  # noqa: B018  # raises if there are none
        return job.cells

    def _recount(self, job: Job, before: str = "") -> None:
        if job.cut:
            self._tell(job, f"{before} {describe(job)}.".lstrip())

    def _tell(self, job: Job, text: str) -> None:
        """Say something of a result, and of any corrections that it cannot show."""
        conflicts = job.cells.corrections.conflicts() if job.cells.corrections else []
        notes = list(dict.fromkeys(conflict.message for conflict in conflicts))
        self.say(" ".join([text if job is self.job else f"{job.layer.name}: {text}", *notes[:2]]))

    def _retrace(
        self, job: Job, chosen: Callable[[], None], orphaned: Callable[[Corrections], Change | None]
    ) -> None:
        """Ctrl-Z acts on the selected cells, also if their image is not the chosen one, or is gone."""
        if job is not self.job and job in self.features:
            self.choose(job.layer)
        self.attempt(chosen if job is self.job else partial(job.cells.edit, orphaned))

    def _absorb(self, job: Job) -> None:
        job.cells.absorb_paint()
        self._recount(job)

    def _on_slide(self) -> None:
        if (job := self.job) and not self.worker.busy:
            self.attempt(partial(read_out, job, self.recipe, self.slider_worker, partial(self._recount, job)))

    def _on_toggle(self) -> None:
        if not self.alarmed:
            self._slider.start()
        self.changed.emit()

    def _alarm(self, text: str) -> None:
        self.say(text, alarmed=True)

    def _announce(self) -> None:
        self.changed.emit()

    def _default_image(self) -> Any:
        images = [layer for layer in self.viewer.layers if is_image(layer)]
        active = self.viewer.layers.selection.active
        return channel_layers(self.viewer, active if active in images else images[-1])[0] if images else None

    def _on_inserted(self, event: Any) -> None:
        """A new image is the next to segment once the chosen one has its result."""
        first = is_image(event.value) and channel_layers(self.viewer, event.value)[0] is event.value
        if is_image(event.value) and (self.job is None or (first and self.job.cut)):
            self.choose(event.value)
        self.changed.emit()

    def _on_selected(self, event: Any) -> None:
        """Selecting a result chooses its image, unless napari selected it on its arrival."""
        for job in self.features:
            if job is not self.job and event.value in job.outputs and not job.outputs.inserting:
                self.choose(job.layer)

    def _on_removed(self, event: Any) -> None:
        for job in list(self.features):
            gone: Any = {name: None for name, value in vars(job.inputs).items() if value is event.value}
            job.inputs = replace(job.inputs, **gone)
            if job.layer is event.value:
                self.features.pop(job).stop()
                self.slider_worker.cancel()
                if job is self._working_on:
                    self.worker.cancel()
                if job is self.job:
                    self.choose(self._default_image())
        self.changed.emit()
