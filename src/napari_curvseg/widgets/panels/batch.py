"""The Batch widget: the present recipe on a folder of files."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, LineEdit
from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QPlainTextEdit

from napari_curvseg.batch import run_batch
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.images import read_stored
from napari_curvseg.io.outputs import BATCH_KINDS
from napari_curvseg.io.stored import spacing_of
from napari_curvseg.widgets.layers.provenance import image_file
from napari_curvseg.widgets.panels.input_rows import parse_sizes
from napari_curvseg.widgets.panels.panel import Form, Panel
from napari_curvseg.widgets.panels.review import folder_chooser
from napari_curvseg.widgets.panels.saving import add_kinds, add_movie_kinds, recipe_for_files

SWITCHES = {
    "recursive": ("Include subfolders", "The tables say which folder each image came from."),
    "per_file": ("Let auto choose for each file", "Files that are to be compared are better measured alike."),
    "overwrite": (
        "Replace existing results",
        "Without this, finished files are skipped and others' results are safe. Corrections always stay.",
    ),
}


class BatchWidget(Panel):
    _told = Signal(str)

    def build(self, form: Form) -> None:
        self.log = QPlainTextEdit()
        self._shown: tuple[object, tuple[str | None, tuple[float, ...] | None]] = None, (None, None)
        self.log.setReadOnly(True)
        self._told.connect(self.log.appendPlainText)
        form.add(folder_chooser("folder", "Images in", "The folder of images. They are never changed."))
        tooltip = "The folder for the projects, labels and tables. An interrupted batch resumes in it."
        form.add(folder_chooser("output", "Results to", tooltip))
        form.on_change(self.controls["output"], self.refresh)
        form.add_text(self._describe)
        ticked = {kind: kind in BATCH_KINDS for kind in ("cells", "junctions", "rois", "outlines")}
        self._kinds = add_kinds(form, ticked) | add_movie_kinds(form)
        self.add_run("Segment every image in the folder.", self._run, needs_image=False)
        self.add_status()
        tooltip = "Look through the results, the worst first, and correct them."
        review = form.button("Review", tooltip, self._review)
        form.add(review, update=lambda: self.controls["output"].value and not self.session.worker.busy)
        more = form.fold("More", "Subfolders, axes, calibration and overwriting.")
        more.add(LineEdit(name="axes", label="Axes", tooltip="Such as ZYX, in place of what Segment shows."))
        tooltip = "Y, X or Z, Y, X, in place of what Segment shows."
        more.add(LineEdit(name="spacing", label="Pixel size (µm)", tooltip=tooltip))
        for name, (text, tooltip) in SWITCHES.items():
            more.add(CheckBox(name=name, text=text, tooltip=tooltip))
        form.add(self.log, update=lambda: self.log.toPlainText() or self.session.worker.busy)

    def status_text(self) -> str:
        started = self.log.toPlainText() or self.session.worker.busy or self.session.alarmed
        return self.session.status if started else "Choose the two folders, and press Run."

    def _recipe(self) -> Recipe:
        recipe, own = recipe_for_files(self.session), self.session.recipe
        if self.controls["per_file"].value:
            return recipe.replace(preset=own.preset, diameter=own.diameter)
        return recipe

    def _reading(self) -> dict[str, Any]:
        """The axes and pixel size that were typed here, or else Segment's, where those are not its file's."""
        axes, spacing = self._as_in_segment()
        return {
            "axes": self.controls["axes"].value.strip() or axes,
            "spacing": parse_sizes(self.controls["spacing"].value) or spacing,
        }

    def _as_in_segment(self) -> tuple[str | None, tuple[float, ...] | None]:
        job = self.session.job
        if job is None or self.session.axes is None:
            return None, None
        key = job.layer, self.session.axes, job.inputs.spacing, tuple(job.layer.scale), job.layer.units
        if key != self._shown[0]:  # this reads the file's header, and is asked at every refresh
            source = job.full_source(self.session.viewer, job.recipe)
            axes, spacing = job.inputs.axes, job.inputs.spacing
            if file := image_file(source):
                steps = read_stored(file.path, file.series, lazy=True).steps
                own = spacing_of(steps, source.axes, job.layer.data.shape)
                same = own and source.physical and np.allclose(own, source.physical)
                axes, spacing = file.axes, None if same else source.physical
            self._shown = key, (axes, spacing)
        return self._shown[1]

    def _review(self) -> None:
        self.open_widget("Review").load(Path(self.controls["output"].value))

    def _describe(self) -> str:
        try:
            recipe, reading = self._recipe(), self._reading()
        except CurvsegError as error:
            return str(error)
        parts = [recipe.preset, "taught"] if recipe.taught else [recipe.preset]
        for name, value in recipe.overrides.items():
            if value is not None and name != "taught":
                parts.append(f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}")
        if reading["axes"]:
            parts.append(f"axes {reading['axes']}")
        if reading["spacing"]:
            parts.append(f"pixels of {' × '.join(f'{size:g}' for size in reading['spacing'])} µm")
        return f"Recipe, as set in Segment: {', '.join(parts)}."

    def _run(self) -> None:
        values = {name: control.value for name, control in self.controls.items()}
        if not values["folder"] or not values["output"]:
            raise CurvsegError("Choose the folder of images, and one for the results.")
        recipe, options = self._recipe(), {name: values[name] for name in SWITCHES}
        options |= self._reading()
        options["save"] = [kind for kind, tick in self._kinds.items() if tick.value]
        self.log.clear()
        self.session.start(
            partial(run_batch, values["folder"], values["output"], recipe, tell=self._told.emit, **options),
            lambda summary: self.session.say(str(summary), alarmed=bool(summary.failed or summary.flagged)),
        )
