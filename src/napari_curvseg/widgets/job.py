"""One image layer's inputs, stages and results."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any

from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import STAGES, Stage
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.widgets.layers.calibration import file_header
from napari_curvseg.widgets.layers.cells import OPACITY, Cells
from napari_curvseg.widgets.layers.drawings import drawing
from napari_curvseg.widgets.layers.fingerprint import fingerprint
from napari_curvseg.widgets.layers.outputs import Outputs, set_visible
from napari_curvseg.widgets.layers.source import Inputs, Source
from napari_curvseg.widgets.layers.views import VIEWS
from napari_curvseg.widgets.run import Correct, Run, run_stages


class Job:
    """`settled` holds the user's recipe at the last run, and what it became.

    `latest` is the last run of any stage, and `tuned` a recipe that is on offer.
    """

    def __init__(self, layers: Any, layer: Any) -> None:
        self.layer, self.inputs, self.header = layer, Inputs(), file_header(layer)
        self.outputs = Outputs(layers, layer)
        self.cells = Cells(self.outputs)
        self.settled: tuple[Recipe, Recipe] | None = None
        self.tuned: Recipe | None = None
        self._outlined = False
        self.latest: Run | None = None
        self._preview: Run | None = None
        self._pipelines: dict[bool, tuple[Hashable, Hashable, Pipeline]] = {}

    def source(self, viewer: Any, recipe: Recipe, **changes: Any) -> Source:
        return Source(viewer, self.layer, replace(self.inputs, **changes), self.header, recipe)

    def prepare(
        self,
        viewer: Any,
        recipe: Recipe,
        stage: Stage,
        views: Collection[str],
        correct: Correct | None = None,
    ) -> Callable[[], Run]:
        """Look at the layers now, and give the work for the thread. Views on show are drawn anew too."""
        source = self.source(viewer, recipe)
        stages = self._stages(source)
        all_stages = None if source.whole else self._stages(self.source(viewer, recipe, extent="whole"))
        carry, local = correct or self.cells.carrier(source), source.local(recipe)
        wanted = [
            name
            for name, view in VIEWS.items()
            if STAGES.index(view.stage) <= STAGES.index(stage)
            and (name in views or self.outputs.get(name) is not None)
        ]

        def work() -> Run:
            asked = local
            if all_stages:  # a preview is to show what the whole run will do
                with step(0, 0):
                    settled = all_stages().resolve(local)
                asked = local.replace(preset=settled.preset, diameter=settled.diameter, variants=False)
            return run_stages(source, stages(), asked, stage, wanted, carry)

        return work

    def _stages(self, source: Source) -> Callable[[], Pipeline]:
        mask = drawing(self.inputs.mask, source, filled=True)
        seeds, walls = drawing(self.inputs.seeds, source), drawing(self.inputs.walls, source)

        def read() -> Pipeline:
            with step(0, 0, "Reading the image"):
                return self._pipeline(source, mask(), seeds(), walls())

        return read

    def _pipeline(self, source: Source, mask: Any, seeds: Any, walls: Any) -> Pipeline:
        """The last pipeline, unless a pixel that it read has changed. A preview has its own."""
        arrays = map(fingerprint, [*source.arrays, mask, walls])
        key, seeded = (
            (source.axes, source.placement, source.spacing, *source.names, *arrays),
            fingerprint(seeds),
        )
        old_key, old_seeded, pipeline = self._pipelines.get(source.whole, (None, None, None))
        if pipeline is None or key != old_key:
            pipeline = Pipeline(source.read(), mask=mask, seeds=seeds, walls=walls)
        elif seeded != old_seeded:
            pipeline = pipeline.with_seeds(seeds)
        self._pipelines[source.whole] = key, seeded, pipeline
        return pipeline

    def land(self, run: Run, *, replacing: bool = False) -> None:
        """Show a run's layers, in the main thread. `replacing` says that it brings its own corrections."""
        self.latest = run
        for name, view in VIEWS.items():
            if name in run.pictures:
                self.outputs.show(name, run.pictures[name], run.source.placement, **view.style)
            elif name not in run.possible and STAGES.index(view.stage) <= STAGES.index(run.stage):
                self.outputs.discard(name)
        if run.result is None:
            return
        self._preview = None if run.source.whole else run
        if run.source.whole:
            self.outputs.discard("preview")
            self.cells.land(run, replacing=replacing)
        else:
            set_visible(self.outputs.show("preview", run.labels, run.source.placement, opacity=OPACITY))
        set_visible(self.cells.layer, run.source.whole)

    def bring_forward(self, stage: Stage, views: Collection[str]) -> None:
        """Clear the view for what a run was asked to show. Over an earlier stage, cells become outlines."""
        layers = {name: layer for name in VIEWS if (layer := self.outputs.get(name)) is not None}
        asked = [name for name in layers if name in views]
        shown = [name for name in asked if layers[name].visible]
        shown = shown or [name for name in asked if VIEWS[name].style.get("visible", True)] or asked
        for name, layer in layers.items():
            set_visible(layer, name in shown)
        cells, outline = self.cells.layer, stage != "cut"
        if cells is not None and outline != self._outlined and bool(cells.contour) == self._outlined:
            cells.contour, self._outlined = int(outline), outline

    @property
    def cut(self) -> Run | None:
        """The run whose labels are on show: the preview's while it has its layer, or else the whole's."""
        if self._preview and self.outputs.get("preview") is not None:
            return self._preview
        return None if self.cells.layer is None else self.cells.run

    @property
    def result(self) -> Any:
        """That run's result, at its present level."""
        return self.cut and (self.cells.result if self.cut.source.whole else self.cut.result)
