"""The Edges, Affinity and Cut widgets: one stage's parameters, and pictures of what it did."""

from functools import partial

from magicgui.widgets import CheckBox, ComboBox

from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.widgets.display import KEYS
from napari_curvseg.widgets.layers.views import USUAL, VIEWS
from napari_curvseg.widgets.panels import input_rows
from napari_curvseg.widgets.panels.controls import set_choices
from napari_curvseg.widgets.panels.panel import Form, Panel
from napari_curvseg.widgets.panels.recipe_rows import add_fields, add_reset
from napari_curvseg.widgets.tools.hand import Clicks
from napari_curvseg.widgets.tools.probe import probe
from napari_curvseg.widgets.wording import cue_weights


class _StageWidget(Panel):
    stage: Stage

    def build(self, form: Form) -> None:
        input_rows.add_image(form)
        input_rows.add_axes(form)
        if self.stage == "edges":
            add_fields(form, "input", main=True)
        add_fields(form, self.stage, main=True)
        input_rows.add_extent(form)
        self.add_run("Run this stage, and the earlier ones if they are stale.", self._run)
        self._add_pictures(form)
        self.add_own_rows(form)
        self.add_status()
        add_fields(form.fold("More", "The stage's other parameters."), self.stage, main=False)
        add_reset(form, self.stage)

    def add_own_rows(self, form: Form) -> None:
        """Add what only this stage has."""

    def _add_pictures(self, form: Form) -> None:
        session, self._picture = self.session, USUAL[self.stage]
        tooltip = (
            f"The picture over the image. The keys {KEYS['back']} and {KEYS['on']} step through the stages."
        )
        control = ComboBox(name="show", label="Show", tooltip=tooltip)

        def update() -> bool:
            job = session.job
            possible = job.latest.possible if job and job.latest else set()
            names = [
                name
                for name, view in VIEWS.items()
                if view.stage == self.stage and (not view.rare or name in possible)
            ]
            shown = job.picture if job else None
            self._picture = (
                next(name for name in (shown, self._picture, USUAL[self.stage]) if name in names) or ""
            )
            set_choices(control, [(name, name) for name in names], self._picture)
            return True

        def show() -> None:
            self._picture = control.value
            session.display.show(control.value)

        form.add(control, update=update)
        control.native.activated.connect(lambda _: session.attempt(show))  # also for the choice that it has

    def _run(self) -> None:
        self.session.run(self.stage, [self._picture])


class EdgesWidget(_StageWidget):
    stage = "edges"


class AffinityWidget(_StageWidget):
    stage = "affinity"

    def add_own_rows(self, form: Form) -> None:
        session, tooltip = self.session, "While this is on, click a pixel to see its links."
        clicks, tick = (
            Clicks(session, partial(probe, session)),
            CheckBox(name="probe", text="Probe", tooltip=tooltip),
        )

        def switch() -> None:
            clicks.listen(tick.value)
            if tick.value:
                session.say("Click a pixel to see its links.")

        form.add_text(lambda: cue_weights(session.job.latest) if session.job and session.job.latest else "")
        form.add(tick)
        form.on_change(tick, switch)

    def on_view(self) -> None:
        if not self.in_front:
            self.controls["probe"].value = False


class CutWidget(_StageWidget):
    stage = "cut"

    def add_own_rows(self, form: Form) -> None:
        add_fields(form, "labels", main=True)
