"""The Correct widget: mend the last few cells, and see their measurements."""

from collections.abc import Callable
from functools import partial
from typing import Any

from magicgui.widgets import ComboBox
from qtpy.QtCore import QTimer

import napari_curvseg as cs
from napari_curvseg.edits import Corrections
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.widgets.controls import set_choices
from napari_curvseg.widgets.marker import clear, unmark
from napari_curvseg.widgets.panel import Form, Panel, plain_label
from napari_curvseg.widgets.recipe_rows import add_fields
from napari_curvseg.widgets.review import Review
from napari_curvseg.widgets.saving import add_saving
from napari_curvseg.widgets.tools import TOOLS, Hand

TOOLS_IN_A_ROW = 3


class CorrectWidget(Panel):
    """Its keys are bound to the cells' layer, and so act while that is selected."""

    def build(self, form: Form) -> None:
        self._hand, self._review = Hand(self.session), Review(self.session)
        self._keys: dict[str, Callable[[], None]] = {"Q": partial(self._hand.take, None)}
        self._bound: Any = None
        self._closed = False
        self._tuned: Any = None
        heading = plain_label()
        form.add(heading, update=lambda: self._update_heading(heading))
        for start in range(0, len(TOOLS), TOOLS_IN_A_ROW):
            self._add_tools(form, list(TOOLS)[start : start + TOOLS_IN_A_ROW])
        self._add_review(form)
        self.add_status()
        add_fields(form, "labels", main=True)
        self._add_colouring(form)
        self._add_tuning(form)
        add_fields(form.fold("Filters", "Drop objects by their size or place."), "labels", main=False)
        add_saving(form.fold("Save and load", "The labels, tables, ROIs, recipe and corrections."))

    @property
    def _corrections(self) -> Corrections | None:
        job = self.session.job
        return job.cells.corrections if job and job.cells.layer is not None else None

    def _update_heading(self, heading: Any) -> bool:
        job = self.session.job
        heading.setText(job.cells.layer.name if job and self._corrections else "Segment an image first.")
        return True

    def _keyed(self, form: Form, text: str, key: str, tooltip: str, action: Callable[[], None]) -> Any:
        self._keys[key] = action
        name = text.lower().replace(" ", "_")
        return form.button(
            f"{text} ({key})" if len(key) == 1 else text, f"{tooltip} Key: {key}.", action, name
        )

    def _add_tools(self, form: Form, names: list[str]) -> None:
        def toggle(name: str) -> None:
            self._hand.take(None if self._hand.tool == name else name)

        def update() -> bool:
            for name, button in zip(names, buttons, strict=True):
                with button.changed.blocked():
                    button.native.setChecked(self._hand.tool == name)
                button.enabled = self._corrections is not None
            return True

        buttons = [
            self._keyed(form, name, TOOLS[name].key, TOOLS[name].advice, partial(toggle, name))
            for name in names
        ]
        for button in buttons:
            button.native.setCheckable(True)
        form.add(*buttons, update=update)

    def _add_review(self, form: Form) -> None:
        review, edit = self._review, self.session.edit
        undo = self._keyed(
            form,
            "Undo",
            "Control-Z",
            "Take back the last correction or stroke.",
            partial(edit, Corrections.undo, "Undone."),
        )
        redo = self._keyed(
            form, "Redo", "Control-Shift-Z", "Make it again.", partial(edit, Corrections.redo, "Redone.")
        )
        onward = self._keyed(
            form,
            "Next doubtful border",
            "N",
            "Go to the closest decision that you have not seen.",
            review.next,
        )
        flip = self._keyed(form, "Yes", "Shift-Y", "Decide this border the other way.", review.flip)
        confirm = self._keyed(
            form, "No", "Shift-N", "Leave this border, never ask again, and go to the next.", review.confirm
        )

        def update() -> bool:
            corrections = self._corrections
            undo.enabled = bool(corrections and corrections.can_undo)
            redo.enabled = bool(corrections and corrections.can_redo)
            onward.enabled = corrections is not None
            flip.text = "Yes, part them" if review.doubt and review.doubt.merged else "Yes, merge them"
            return True

        confirm.text = "No, it is right"
        form.add(undo, redo, update=update)
        form.add(onward)
        form.add(flip, confirm, update=lambda: review.doubt)

    def _add_colouring(self, form: Form) -> None:
        session, legend = self.session, plain_label()
        control = ComboBox(
            name="colour_by", label="Colour by", tooltip="Colour each cell by one of its measurements."
        )

        def update() -> bool:
            if session.job is None:
                return False
            features = session.features[session.job]
            set_choices(
                control, [("label", None), *((name, name) for name in features.columns)], features.coloured_by
            )
            legend.setText("From {:.3g} (purple) to {:.3g} (yellow).".format(*features.limits))
            return bool(features.columns)

        form.add(control, update=update)
        form.add(legend, update=lambda: session.job and session.features[session.job].coloured_by)
        form.on_change(control, lambda: session.features[session.current].colour_by(control.value))

    def _add_tuning(self, form: Form) -> None:
        session = self.session

        def tune() -> None:
            job, cells = session.current, session.cells_to_correct()
            cells.absorb_paint()
            run, labels, recipe = cells.run, cells.editable.corrected(), cells.result.recipe
            if run is None or not labels.any():
                raise CurvsegError("There is nothing to learn from; correct or keep a few cells first.")

            def done(tuned: Any) -> None:
                self._tuned = (job, run.source.general(tuned.recipe)) if tuned.after > tuned.before else None
                gain = f"Tuning raises the score on your cells from {tuned.before:.2f} to {tuned.after:.2f}."
                session.say(gain if self._tuned else "Tuning found no better recipe for your cells.")

            session.start(lambda: cs.tune(run.pipeline.image, labels, recipe=recipe), done, job)

        def use() -> None:
            (_, recipe), self._tuned = self._tuned, None
            session.set_recipe(recipe)
            session.run("cut")

        button = form.button(
            "Tune from my corrections", "Fit the recipe to the cells that you corrected or kept.", tune
        )

        def update() -> bool:
            button.enabled = bool(self._corrections and self._corrections.edits) and not session.worker.busy
            return True

        form.add(button, update=update)
        offer = form.button("Use the tuned recipe", "Run again with it. Your corrections stay.", use)
        form.add(offer, update=lambda: self._tuned and self._tuned[0] is session.job)

    def refresh(self) -> None:
        layer = (
            self.session.job.cells.layer
            if self.session.job and self._corrections and not self._closed
            else None
        )
        if layer is not self._bound:
            old, self._bound = self._bound, layer
            self._bind(old, layer)
        super().refresh()

    def _bind(self, old: Any, new: Any) -> None:
        if self._hand.tool:
            self._hand.take(None)
        clear(self.session.viewer)
        if new is None:  # not now: napari may be amid the removal of another layer
            QTimer.singleShot(0, self._tidy)
        for key, action in self._keys.items():
            if old is not None:
                old.bind_key(key, None, overwrite=True)
            if new is not None:
                new.bind_key(key, lambda _, action=action: self.session.attempt(action), overwrite=True)
        if old is not None:
            old.bind_key("Space", None, overwrite=True)
        if new is not None:
            new.bind_key("Space", self._hand.hold_to_pan, overwrite=True)

    def _tidy(self) -> None:
        if self._bound is None and self.session.viewer is not None:
            unmark(self.session.viewer)

    def showEvent(self, event: Any) -> None:
        self._closed = False
        self.refresh()

    def hideEvent(self, event: Any) -> None:
        """A closed widget leaves no tool on the mouse."""
        self._closed = not event.spontaneous()
        self.refresh()
