"""The Correct widget: mend the last few cells."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import QTimer

from napari_curvseg.edits import Corrections
from napari_curvseg.widgets.panels.colouring import add_colouring, add_look
from napari_curvseg.widgets.panels.panel import Form, Panel
from napari_curvseg.widgets.panels.recipe_rows import add_fields
from napari_curvseg.widgets.panels.saving import add_saving
from napari_curvseg.widgets.panels.tuning import add_tuning
from napari_curvseg.widgets.tools.hand import TOOLS, TRACK_TOOLS, Hand
from napari_curvseg.widgets.tools.marker import clear, unmark
from napari_curvseg.widgets.tools.review import Review
from napari_curvseg.widgets.tools.track_review import TrackReview

TOOLS_IN_A_ROW = 4


class CorrectWidget(Panel):
    """Its keys are bound to the cells' layer, and so act while that is selected."""

    def build(self, form: Form) -> None:
        self._hand = Hand(self.session)
        self._keys: dict[str, Callable[[], None]] = {"Q": partial(self._hand.take, None)}
        self._bound: Any = None
        self._closed = False
        form.add_text(lambda: "Segment an image first." if self._layer is None else self._layer.name)
        names = [name for name in TOOLS if name not in TRACK_TOOLS]
        for start in range(0, len(names), TOOLS_IN_A_ROW):
            self._add_tools(form, names[start : start + TOOLS_IN_A_ROW])
        self._add_tracking(form)
        self._add_history(form)
        add_fields(form, "labels", main=True)
        self._add_review(form)
        add_look(form)
        add_colouring(form)
        add_tuning(form)
        add_fields(form.fold("Filters", "Drop objects by their size or place."), "labels", main=False)
        add_saving(form)

    @property
    def _layer(self) -> Any:
        return self.session.job and self.session.job.cells.layer

    def _keyed(self, text: str, key: str, tooltip: str, action: Callable[[], None]) -> Any:
        """A button that needs cells, and has a key."""
        self._keys[key] = action
        name, label = text.lower().replace(" ", "_"), f"{text} ({key})" if len(key) == 1 else text
        return self.form.button(
            label, f"{tooltip} Key: {key}.", action, name, lambda: self.session.corrections
        )

    def _add_tools(self, form: Form, names: list[str], applies: Callable[[], bool] = lambda: True) -> None:
        def toggle(name: str) -> None:
            self._hand.take(None if self._hand.tool == name else name)

        def update() -> bool:
            for name, button in zip(names, buttons, strict=True):
                with button.changed.blocked():
                    button.native.setChecked(self._hand.tool == name)
            return applies()

        buttons = [
            self._keyed(name, TOOLS[name].key, TOOLS[name].advice, partial(toggle, name)) for name in names
        ]
        for button in buttons:
            button.native.setCheckable(True)
            button.native.setStyleSheet("padding: 4px 1px")
        form.add(*buttons, update=update)

    def _add_tracking(self, form: Form) -> None:
        def tracked() -> bool:
            return self.session.corrections is not None and self.session.corrections.result.layout.tracked

        self._add_tools(form, TRACK_TOOLS, tracked)
        carry = partial(self.session.edit, Corrections.carry, "Carried through the following frames.")
        tooltip = "Go to a track that starts, ends or jumps without cause."
        form.add(
            self._keyed("Carry forward", "C", "Make the last correction in the following frames.", carry),
            self._keyed("Next doubtful track", "Shift-T", tooltip, TrackReview(self.session).next),
            update=tracked,
        )

    def _add_history(self, form: Form) -> None:
        session, tooltip = self.session, "Take back the last correction or stroke. Key: Ctrl-Z."
        undo = form.button(
            "Undo",
            tooltip,
            session.undo,
            enabled=lambda: session.corrections and session.corrections.can_undo,
        )
        tooltip = "Make it again. Key: Ctrl-Shift-Z."
        redo = form.button(
            "Redo",
            tooltip,
            session.redo,
            enabled=lambda: session.corrections and session.corrections.can_redo,
        )
        form.add(undo, redo)

    def _add_review(self, form: Form) -> None:
        review, tooltip = Review(self.session), "Go to the closest decision that you have not seen."
        onward = self._keyed("Next doubtful border", "N", tooltip, review.next)
        answers = [
            self._keyed(text, key, f"{tip}, and go to the next.", partial(review.answer, wall=wall))
            for text, key, tip, wall in (
                ("Yes", "Shift-Y", "Have two cells here", True),
                ("No", "Shift-N", "Have one cell here", False),
            )
        ]
        answers[0].text, answers[1].text = "Yes: two cells", "No: one cell"
        form.add(onward)
        self.add_status()
        form.add(*answers, update=lambda: review.doubt)

    def refresh(self) -> None:
        layer = None if self._closed else self._layer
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
        keys = {key: self.session.on_key(action) for key, action in self._keys.items()}
        for key, action in (keys | {"Space": self._hand.hold_to_pan}).items():
            if old is not None:
                old.bind_key(key, None, overwrite=True)
            if new is not None:
                new.bind_key(key, action, overwrite=True)

    def _tidy(self) -> None:
        if self._bound is None and self.session.viewer is not None:
            unmark(self.session.viewer)

    def on_view(self) -> None:
        """A tool in a covered tab would act on clicks that are meant for another widget."""
        if not self.in_front and self._hand.tool:
            self._hand.take(None)
            self.refresh()

    def showEvent(self, event: Any) -> None:
        self._closed = False
        self.refresh()

    def hideEvent(self, event: Any) -> None:
        """A closed widget leaves no tool on the mouse."""
        self._closed = not event.spontaneous()
        self.refresh()
