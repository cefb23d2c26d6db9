"""The Edges, Affinity and Cut widgets: one stage's parameters, and layers that show what it did."""

from typing import Any

from magicgui.widgets import CheckBox

from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.widgets.layers.views import VIEWS
from napari_curvseg.widgets.panels import input_rows
from napari_curvseg.widgets.panels.panel import Form, Panel, plain_label
from napari_curvseg.widgets.panels.recipe_rows import add_fields, add_reset
from napari_curvseg.widgets.tools.probe import Probe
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
        self.add_own_rows(form)
        self.add_status()
        layers = form.fold("Layers to add", "What Run shows of this stage.")
        for name, view in VIEWS.items():
            if view.stage == self.stage:
                self._add_view(layers, name)
        add_fields(form.fold("More", "The stage's other parameters."), self.stage, main=False)
        add_reset(form, self.stage)

    def add_own_rows(self, form: Form) -> None:
        """Add what only this stage has."""

    def _add_view(self, form: Form, name: str) -> None:
        view = VIEWS[name]
        tick = CheckBox(
            value=view.usual, name=f"show {name}", text=name.capitalize(), tooltip=view.description
        )
        form.add(tick, update=lambda: not view.rare or name in self._possible)

    @property
    def _possible(self) -> set[str]:
        job = self.session.job
        return job.latest.possible if job and job.latest else set()

    def _run(self) -> None:
        ticks = {name: self.controls.get(f"show {name}") for name in VIEWS}
        self.session.run(
            self.stage, [name for name, tick in ticks.items() if tick is not None and tick.value]
        )


class EdgesWidget(_StageWidget):
    stage = "edges"


class AffinityWidget(_StageWidget):
    stage = "affinity"

    def add_own_rows(self, form: Form) -> None:
        probe, weights = Probe(self.session), plain_label()
        tick = CheckBox(
            name="probe", text="Probe", tooltip="While this is on, click a pixel to see its links."
        )
        form.add(weights, update=lambda: self._update_weights(weights))
        form.add(tick)
        form.on_change(tick, lambda: probe.switch(tick.value))

    def _update_weights(self, label: Any) -> bool:
        run = self.session.job and self.session.job.latest
        label.setText(cue_weights(run) if run else "")
        return bool(label.text())

    def hideEvent(self, event: Any) -> None:
        self.controls["probe"].value = False


class CutWidget(_StageWidget):
    stage = "cut"

    def add_own_rows(self, form: Form) -> None:
        add_fields(form, "labels", main=True)
