"""The Batch widget: the present recipe on a folder of files."""

from pathlib import Path
from typing import Any

from magicgui.types import FileDialogMode
from magicgui.widgets import CheckBox, FileEdit, LineEdit
from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QPlainTextEdit

from napari_curvseg.batch import run_batch
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.io.outputs import BATCH_KINDS
from napari_curvseg.widgets.panels.input_rows import parse_sizes
from napari_curvseg.widgets.panels.panel import Form, Panel, plain_label
from napari_curvseg.widgets.panels.saving import add_kinds, recipe_for_files

SWITCHES = {
    "recursive": ("Include subfolders", "The results get the same subfolders."),
    "per_file": ("Let auto choose for each file", "Files that are to be compared are better measured alike."),
    "overwrite": (
        "Replace existing results",
        "Without this, finished files are skipped and others' results are safe.",
    ),
}


class BatchWidget(Panel):
    _told = Signal(str)

    def build(self, form: Form) -> None:
        self.log, summary = QPlainTextEdit(), plain_label()
        self.log.setReadOnly(True)
        self._told.connect(self.log.appendPlainText)
        for name, label, tooltip in (
            ("folder", "Images in", "The folder of images. They are never changed."),
            (
                "output",
                "Results to",
                "The folder for the labels and tables. An interrupted batch resumes in it.",
            ),
        ):
            chooser = FileEdit(
                mode=FileDialogMode.EXISTING_DIRECTORY, name=name, label=label, tooltip=tooltip, nullable=True
            )
            chooser.choose_btn.text, chooser.choose_btn.tooltip, chooser.line_edit.tooltip = (
                "Choose…",
                tooltip,
                tooltip,
            )
            form.add(chooser)
        form.add(summary, update=lambda: self._describe(summary))
        self._kinds = add_kinds(
            form, {kind: kind in BATCH_KINDS for kind in ("cells", "junctions", "rois", "outlines")}
        )
        self.add_run("Segment every image in the folder.", self._run, ready=lambda: True)
        self.add_status()
        more = form.fold("More", "Subfolders, axes, calibration and overwriting.")
        more.add(
            LineEdit(name="axes", label="Axes", tooltip="Such as ZYX, for files that do not name theirs.")
        )
        more.add(
            LineEdit(
                name="spacing",
                label="Pixel size (µm)",
                tooltip="Y, X or Z, Y, X, in place of the files' own.",
            )
        )
        for name, (text, tooltip) in SWITCHES.items():
            more.add(CheckBox(name=name, text=text, tooltip=tooltip))
        form.add(self.log, update=lambda: self.log.toPlainText() or self.session.worker.busy)

    def status_text(self) -> str:
        started = self.log.toPlainText() or self.session.worker.busy or self.session.alarmed
        return self.session.status if started else "Choose the two folders, and press Run."

    def _recipe(self) -> Any:
        recipe, own = recipe_for_files(self.session), self.session.recipe
        return (
            recipe.replace(preset=own.preset, diameter=own.diameter)
            if self.controls["per_file"].value
            else recipe
        )

    def _describe(self, summary: Any) -> bool:
        try:
            recipe = self._recipe()
            values = ", ".join(
                f"{name} {value:{'g' * isinstance(value, float)}}"
                for name, value in recipe.overrides.items()
                if value is not None
            )
            summary.setText(f"Recipe, as set in Segment: {recipe.preset}{', ' * bool(values)}{values}.")
        except CurvsegError as error:
            summary.setText(str(error))
        return True

    def _run(self) -> None:
        values = {name: control.value for name, control in self.controls.items()}
        if not values["folder"] or not values["output"]:
            raise CurvsegError("Choose the folder of images, and one for the results.")
        recipe, options = self._recipe(), {name: values[name] for name in SWITCHES}
        options |= {"axes": values["axes"].strip() or None, "spacing": parse_sizes(values["spacing"])}
        options["save"] = [kind for kind, tick in self._kinds.items() if tick.value]
        self.log.clear()
        self.session.start(
            lambda: run_batch(
                [Path(values["folder"])], Path(values["output"]), recipe, tell=self._told.emit, **options
            ),
            lambda summary: self.session.say(str(summary), alarmed=bool(summary.failed)),
        )
