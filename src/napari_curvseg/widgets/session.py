"""The state that a viewer's widgets share: one worker, and a job for each image."""

import inspect
import time
import weakref
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal  # type: ignore[attr-defined]

from napari_curvseg.edits import Change, Corrections
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.io.corrections import Saved
from napari_curvseg.project import Project, foreign
from napari_curvseg.samples import PRESET
from napari_curvseg.widgets.autosave import Autosave, holds_work
from napari_curvseg.widgets.display import Display
from napari_curvseg.widgets.job import Job
from napari_curvseg.widgets.layers.appearance import REST
from napari_curvseg.widgets.layers.calibration import known_axes
from napari_curvseg.widgets.layers.cells import Cells
from napari_curvseg.widgets.layers.provenance import image_file
from napari_curvseg.widgets.layers.source import channel_layers, is_image
from napari_curvseg.widgets.run import Run
from napari_curvseg.widgets.slider import Slider, live_values
from napari_curvseg.widgets.wording import describe, report
from napari_curvseg.widgets.worker import Worker, delayed, explained

EMPTY = "Open an image first: press Open…, or try File > Open Sample > CurvSeg."

_sessions: weakref.WeakKeyDictionary[Any, "Session"] = weakref.WeakKeyDictionary()


def session_of(viewer: Viewer) -> "Session":
    """The viewer's session. It outlives the widgets, so that closing one loses nothing."""
    viewer = inspect.unwrap(viewer)  # napari hands each widget its own proxy
    if viewer not in _sessions:
        _sessions[viewer] = Session(viewer)
    return _sessions[viewer]


class Session(QObject):
    """`job` is that of the chosen image. `status` is the line below Run, and an error if `alarmed`.

    `earlier` holds the settings of the image that was chosen before, which a new image does not take unasked.
    """

    changed = Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer = weakref.ref(viewer)
        self.status, self.alarmed = EMPTY, False
        self.earlier = self._waiting = Recipe()  # what is set before there is an image waits for the first
        self.job: Job | None = None
        self.jobs: list[Job] = []
        self.display = Display(self)
        self._stepping = delayed(REST, self._announce)
        self._working_on: Job | None = None
        self.worker, self.slider = Worker(), Slider(self)
        self.autosave = Autosave(self._projects)
        self.autosave.failed.connect(self._alarm)
        for worker in (self.worker, self.slider.worker):
            worker.failed.connect(self._alarm)
            worker.toggled.connect(self._on_toggle)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.layers.events.renamed.connect(self._announce)
        viewer.layers.events.connect(self._on_layer_event)
        viewer.dims.events.point.connect(self._on_step)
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
    def recipe(self) -> Recipe:
        """The chosen image's settings."""
        return self.job.recipe if self.job else self._waiting

    @property
    def project(self) -> Project | None:
        return self.job.cells.project if self.job else None

    @property
    def corrections(self) -> Corrections | None:
        """Those of the chosen image, while its cells have their layer."""
        return self.job.cells.corrections if self.job and self.job.cells.layer is not None else None

    @property
    def unsaved(self) -> bool:
        return self.project is not None and holds_work(self.project)

    @property
    def axes(self) -> str | None:
        return self.job.inputs.axes or known_axes(self.job.layer, self.job.header) if self.job else None

    @property
    def sizes(self) -> dict[str, int]:
        """The chosen image's length along each role, once those are known."""
        return dict(zip(self.axes or "", self.job.layer.data.shape, strict=False)) if self.job else {}

    @property
    def shown_recipe(self) -> Recipe:
        """The recipe, with what it leaves open as the last run settled it."""
        return self.job.shown_recipe if self.job else self._waiting

    def say(self, text: str, *, alarmed: bool = False) -> None:
        self.status, self.alarmed = text, alarmed
        self.changed.emit()

    def recount(self, job: Job, before: str = "") -> None:
        """Say how many cells a job has now."""
        if job.cut:
            self._tell(job, f"{before} {describe(job)}.".lstrip())

    def attempt(self, action: Callable[[], Any]) -> None:
        """Do what the user asked. An error becomes a sentence in the status line."""
        try:
            action()
        except Exception as error:
            self._alarm(explained(error))
        else:
            self.changed.emit()

    def on_key(self, action: Callable[[], Any]) -> Callable[[Any], None]:
        """An action as napari binds it to a key."""
        return lambda _: self.attempt(action)

    def choose(self, layer: Layer) -> None:
        """Go on with another image, and with its own settings. The channels of one image start alike."""
        before, self.job = self.job, next((job for job in self.jobs if job.layer is layer), None)
        if before and before is not self.job:
            self.earlier = before.recipe
        if self.job is None and layer is not None:
            alike = before and before.layer in channel_layers(self.viewer, layer)
            self.job = self._new_job(layer, self.earlier if alike else self._waiting)
            self._waiting = Recipe()
        self._track_movie()
        if self.job and self.job.cut:
            self.recount(self.job)
        else:
            meant = layer and layer.metadata.get(PRESET)
            hint = f"Set Image shows to {meant} for this sample, and press Run." if meant else "Press Run."
            self.say(hint if self.job else EMPTY)

    def _track_movie(self) -> None:
        """Turn tracking on when an image first turns out to be a movie."""
        if self.job and not self.job.seen_as_movie and self.sizes.get("T", 1) > 1:
            self.job.recipe, self.job.seen_as_movie = self.job.recipe.replace(track=True), True

    def _new_job(self, layer: Layer, recipe: Recipe) -> Job:
        job = Job(self.viewer, layer, recipe)
        self.jobs.append(job)
        job.appearance.selection_changed.connect(self.changed)
        job.features.changed.connect(self.changed)
        job.features.worker.failed.connect(self._alarm)
        job.cells.undo_asked.connect(partial(self._retrace, job, self.undo, Corrections.undo))
        job.cells.redo_asked.connect(partial(self._retrace, job, self.redo, Corrections.redo))
        job.cells.painted.connect(partial(self.attempt, partial(self._absorb, job)))
        job.cells.changed.connect(self.autosave.note_change)
        job.cells.leaving.connect(partial(self._leave, job))
        return job

    def set_inputs(self, **changes: Any) -> None:
        """A pixel size reaches the measurements at once; the other inputs wait for Run."""
        job = self.current
        if "axes" in changes:  # which may need another count of pixel sizes
            changes.setdefault("spacing", None)
            job.settled = None
        if changes.get("labels") is not None:
            job.recipe = job.recipe.replace(**foreign.AS_GIVEN)
        job.inputs = replace(job.inputs, **changes)
        self._track_movie()
        if changes.keys() == {"spacing"} and job.cells.project:
            job.calibrate()
            self.say("The measurements use this pixel size now. Press Run to segment with it, too.")
        else:
            self.say("Press Run.")

    def set_recipe(self, recipe: Recipe) -> None:
        """The level and the filters act at once; the other parameters wait for Run."""
        stale = recipe.up_to("cut") != self.recipe.up_to("cut")
        if self.job:
            self.job.recipe = recipe
        else:
            self._waiting = recipe
        self.slider.timer.start()
        if stale and self.job:
            self.say("Press Run to apply the change." if self.job.latest else "Press Run.")

    def check_idle(self) -> None:
        if self.worker.busy:
            raise CurvsegError("CurvSeg is still at work; wait for it, or press Cancel.")

    def start(self, work: Callable[[], Any], done: Callable[[Any], None], job: Job | None = None) -> None:
        """Hand a task to the worker. It is cancelled if the `job`'s image is deleted."""
        self.check_idle()
        self._working_on = job
        self.slider.worker.cancel()
        self.worker.start(work, done)
        self.say("")

    def cancel(self) -> None:
        self.worker.cancel()
        self.say("Cancelled.")

    def run(self, stage: Stage, views: Collection[str] = (), saved: Saved | None = None) -> None:
        """Run a stage on the chosen image. `saved` corrections take the place of the present ones.

        An image that is too large to keep its stages gets their views for the area on view.
        """
        job, recipe, started = self.current, self.recipe, time.perf_counter()

        def done(run: Run) -> None:
            own = saved and run.corrections
            job.land(run, Project.of(own, run.asked, image_file(run.source)) if own else None)
            job.settled = recipe, run.source.general(run.layout.recipe)
            if saved and run.result and run.result.steering.labels is not None:
                job.recipe = recipe.replace(**live_values(run.result.recipe))
            text = report(job, run, time.perf_counter() - started, saved)
            if views and not run.possible:
                self.start(job.prepare(self.viewer, stage, views, extent="middle"), partial(show, text), job)
            else:
                show(text)

        def show(text: str, on_view: Run | None = None) -> None:
            if on_view:
                job.land(on_view)
                text += " The layers show the area on view; move it and press Run for another."
            job.bring_forward(next(iter(views), None))
            self._tell(job, text)

        self.start(job.prepare(self.viewer, stage, views, saved.restore if saved else None), done, job)

    def edit(self, action: Callable[[Corrections], Change | None], text: str) -> None:
        """Correct the chosen image's cells."""
        self.cells_to_correct().edit(action)
        self.recount(self.current, text)

    def undo(self) -> None:
        self.edit(Corrections.undo, "Undone." if self.current.cells.editable.can_undo else "Nothing to undo.")

    def redo(self) -> None:
        self.edit(Corrections.redo, "Redone." if self.current.cells.editable.can_redo else "Nothing to redo.")

    @property
    def point_on_view(self) -> Any:
        """The place in the chosen image's labels that the middle of the canvas shows."""
        return self.cells_to_correct().point_on_view(self.viewer.dims, self.viewer.scene.camera)

    def cells_to_correct(self) -> Cells:
        job = self.current
        if job.cut and not job.cut.source.whole:
            raise CurvsegError("A preview cannot be corrected; run on the whole image first.")
        job.cells.editable  # noqa: B018  # raises if there are none
        return job.cells

    def _projects(self) -> dict[Project, str]:
        return {job.cells.project: job.layer.name for job in self.jobs if job.cells.project}

    def _leave(self, job: Job) -> None:
        if job.cells.project:
            self.autosave.release(job.cells.project)

    def _tell(self, job: Job, text: str) -> None:
        """Say something of a result, and of any corrections that it cannot show."""
        conflicts = job.cells.corrections.conflicts() if job.cells.corrections else []
        notes = list(dict.fromkeys(conflict.message for conflict in conflicts))
        self.say(" ".join([text if job is self.job else f"{job.layer.name}: {text}", *notes[:2]]))

    def _retrace(
        self, job: Job, chosen: Callable[[], None], orphaned: Callable[[Corrections], Change | None]
    ) -> None:
        """Ctrl-Z acts on the selected cells, also if their image is not the chosen one, or is gone."""
        if job is not self.job and job in self.jobs:
            self.choose(job.layer)
        self.attempt(chosen if job is self.job else partial(job.cells.edit, orphaned))

    def _absorb(self, job: Job) -> None:
        job.cells.absorb_paint()
        self.recount(job)

    def _on_toggle(self) -> None:
        if not self.alarmed:
            self.slider.timer.start()
        self.changed.emit()

    def _alarm(self, text: str) -> None:
        self.say(text, alarmed=True)

    def _announce(self) -> None:
        self.changed.emit()

    def _on_step(self) -> None:
        self._stepping.start()

    def _on_layer_event(self, event: Any) -> None:
        if event.type == "visible":
            self._stepping.start()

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
        for job in self.jobs:
            if job is not self.job and event.value in job.outputs and not job.outputs.inserting:
                self.choose(job.layer)

    def _on_removed(self, event: Any) -> None:
        for job in list(self.jobs):
            gone: Any = {name: None for name, value in vars(job.inputs).items() if value is event.value}
            job.inputs = replace(job.inputs, **gone)
            if job.layer is event.value:
                self._leave(job)
                self.jobs.remove(job)
                job.features.stop()
                self.slider.worker.cancel()
                if job is self._working_on:
                    self._working_on = None
                    self.worker.cancel()
                if job is self.job:
                    self.choose(self._default_image())
        self.changed.emit()
