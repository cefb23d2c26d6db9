"""The Edges, Affinity and Cut widgets: one stage's parameters, and layers that show what it did."""

from magicgui.widgets import CheckBox

from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.widgets import input_rows
from napari_curvseg.widgets.panel import Form, Panel
from napari_curvseg.widgets.recipe_rows import add_fields, add_reset
from napari_curvseg.widgets.views import VIEWS


class _StageWidget(Panel):
    stage: Stage

    def build(self, form: Form) -> None:
        input_rows.add_image(form)
        input_rows.add_axes(form)
        add_fields(form, self.stage, main=True)
        input_rows.add_extent(form)
        self.add_run("Run this stage, and the earlier ones if they are stale.", self._run)
        self.add_own_rows(form)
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
        tick = CheckBox(value=view.usual, name=name, text=name.capitalize(), tooltip=view.description)
        form.add(tick, update=lambda: view.applies(self.session.shown_recipe))

    def _run(self) -> None:
        self.session.run(self.stage, [name for name in VIEWS if name in self.controls and self.controls[name].value])


class EdgesWidget(_StageWidget):
    stage = "edges"


class AffinityWidget(_StageWidget):
    stage = "affinity"


class CutWidget(_StageWidget):
    stage = "cut"

    def add_own_rows(self, form: Form) -> None:
        add_fields(form, "labels", main=True)
