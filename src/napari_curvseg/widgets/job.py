"""One image layer's settings, stages and project."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any

from napari import Viewer
from napari.layers import Layer

from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import STAGES, Stage
from napari_curvseg.project import Project, foreign
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.stages import Steering
from napari_curvseg.widgets.layers.appearance import Appearance
from napari_curvseg.widgets.layers.calibration import file_header
from napari_curvseg.widgets.layers.cells import Cells
from napari_curvseg.widgets.layers.drawings import drawing
from napari_curvseg.widgets.layers.features import Features
from napari_curvseg.widgets.layers.fingerprint import fingerprint
from napari_curvseg.widgets.layers.movie import MovieLayers
from napari_curvseg.widgets.layers.outputs import Outputs, set_visible
from napari_curvseg.widgets.layers.palette import OUTLINE, outlined_in
from napari_curvseg.widgets.layers.source import Inputs, LayerSource
from napari_curvseg.widgets.layers.views import PICTURES, VIEWS
from napari_curvseg.widgets.run import Correct, Run, run_stages, with_labels


class Job:
    """`recipe` and `inputs` are what the widgets show, and `cells` has the project that Run made of them.

    `settled` holds the recipe at the last run, and what it became. `latest` is the last run of any stage,
    and `tuned` a recipe that is on offer.
    """

    def __init__(self, viewer: Viewer, layer: Layer, recipe: Recipe) -> None:
        self.layer, self.recipe, self.inputs, self.header = layer, recipe, Inputs(), file_header(layer)
        self.outputs = Outputs(viewer.layers, layer)
        self.cells = Cells(self.outputs)
        self.movie = MovieLayers(self.cells, self.outputs)
        self.features = Features(self.cells, viewer.dims)
        self.appearance = Appearance(self.cells, self.outputs, self.features, viewer)
        self.seen_as_movie = False
        self.settled: tuple[Recipe, Recipe] | None = None
        self.tuned: Recipe | None = None
        self._shown: tuple[Recipe, dict[str, Any], Recipe] = recipe, {}, recipe
        self._covered: set[str] = set()  # the layers that are hidden only while a picture is on show
        self.latest: Run | None = None
        self._preview: Run | None = None
        self._pipelines: dict[bool, tuple[object, Hashable, Pipeline]] = {}

    @property
    def chosen(self) -> dict[str, Any]:
        """The values that the last run settled on, while the recipe still asks as it did."""
        asked, used = self.settled or (self.recipe, self.recipe)
        names = ["preset", "z", "channel", "nuclei_channel"]
        if asked.diameter_unit == self.recipe.diameter_unit:
            names.append("diameter")
        return {
            n: getattr(used, n)
            for n in names
            if getattr(self.recipe, n) == getattr(asked, n) != getattr(used, n)
        }

    @property
    def shown_recipe(self) -> Recipe:
        """The recipe with the `chosen` values. Every row asks for it, at every move of the slider."""
        if self._shown[0] is not self.recipe or self._shown[1] != self.chosen:
            self._shown = self.recipe, self.chosen, self.recipe.replace(**self.chosen)
        return self._shown[2]

    def source(self, viewer: Viewer, recipe: Recipe, **changes: Any) -> LayerSource:
        """A look at the layers. If the recipe leaves open how to read Z, that is as in the last run."""
        if recipe.z == "auto" and self.settled and self.settled[0].z == "auto":
            recipe = recipe.replace(z=self.settled[1].z)
        return LayerSource(viewer, self.layer, replace(self.inputs, **changes), self.header, recipe)

    def full_source(self, viewer: Viewer, recipe: Recipe) -> LayerSource:
        """A look at the whole image as its file has it."""
        return self.source(viewer, recipe, extent="whole", resolution=0, boundary_map=None)

    def prepare(
        self,
        viewer: Viewer,
        stage: Stage,
        views: Collection[str],
        correct: Correct | None = None,
        **inputs: Any,
    ) -> Callable[[], Run]:
        """Look at the layers now, and give the work for the thread. Views on show are drawn anew too.

        With other `inputs` than the user's, the run is only for its views.
        """
        recipe = self.recipe
        whole, first = self.source(viewer, recipe, extent="whole"), self.source(viewer, recipe, **inputs)
        sources = [first]
        if recipe.z == "auto" and first.sizes.get("Z", 1) > 1:  # the survey may read Z the other way
            other = recipe.replace(z="3d" if first.projected else "surface")
            sources.append(self.source(viewer, other, **inputs))
        readers = [self._reader(source) for source in sources]
        read_whole = readers[0] if first.whole else self._reader(whole)
        carry, local = correct or self.cells.carrier(first), first.local(recipe)
        wanted = [
            name
            for name, view in VIEWS.items()
            if STAGES.index(view.stage) <= STAGES.index(stage)
            and (name in views or self.outputs.get(name) is not None)
        ]

        def work() -> Run:
            pipeline, asked = read_whole(), local
            with step(0, 0.05):
                if pipeline.steering.labels is not None:
                    asked = foreign.recipe_for(pipeline.steering.labels, pipeline.image, local)
                settled = pipeline.resolve(asked)
            which = int(len(sources) > 1 and pipeline.layout(settled).flat != first.projected)
            if not first.whole:  # a preview is to show what the whole run will do
                pipeline, asked = readers[which](), settled.replace(variants=False)
            elif which and any(array is not None for array in pipeline.steering):
                pipeline, asked = readers[which](), asked.replace(z=settled.z)
            with step(0.05, 1):
                run = run_stages(sources[which], pipeline, asked, stage, wanted)
                return replace(run, result=None) if inputs else with_labels(run, carry)

        return work

    def _reader(self, source: LayerSource) -> Callable[[], Pipeline]:
        drawn = [
            drawing(getattr(self.inputs, name), source, filled=name == "mask") for name in Steering._fields
        ]

        def read() -> Pipeline:
            with step(0, 0, "Reading the image"):
                return self._pipeline(source, Steering(*(draw() for draw in drawn)))

        return read

    def _pipeline(self, source: LayerSource, steering: Steering) -> Pipeline:
        """The last pipeline, unless a pixel that it read has changed. A preview has its own."""
        arrays = map(fingerprint, [*source.arrays, *steering._replace(seeds=None)])
        key = source.axes, source.window, source.spacing, source.proportions, *source.names, *arrays
        old_key, old_seeds, pipeline = self._pipelines.get(source.whole, (None, None, None))
        seeds = fingerprint(steering.seeds)
        if pipeline is None or key != old_key:
            image = source.read()
            pipeline = Pipeline(image, **foreign.checked(steering, image)._asdict())
        elif seeds != old_seeds:
            pipeline = pipeline.with_seeds(foreign.checked(steering, pipeline.image).seeds)
        self._pipelines[source.whole] = key, seeds, pipeline
        return pipeline

    def land(self, run: Run, project: Project | None = None) -> None:
        """Show a run's layers, in the main thread. A `project` takes the place of the present one."""
        self.latest = replace(run, labels=None, nuclei=None)
        for name, view in VIEWS.items():
            if name in run.pictures:
                layer = self.outputs.show(name, run.pictures[name], run.source.placement, **view.style)
                if view.colormap is not None:
                    layer.contrast_limits_range = layer.contrast_limits = view.limits_for(run.pictures[name])
            elif name not in run.possible and STAGES.index(view.stage) <= STAGES.index(run.stage):
                self.outputs.discard(name)
        if run.result:
            self.show_labels(run, project)

    def show_labels(self, run: Run, project: Project | None = None) -> None:
        self._preview = None if run.source.whole else run
        if run.source.whole:
            self.outputs.discard("preview")
            self.cells.land(run, project)
        else:
            layer = self.outputs.show("preview", run.labels, run.source.placement, **outlined_in(OUTLINE))
            set_visible(layer)
        set_visible(self.cells.layer, run.source.whole)
        set_visible(self.outputs.get("nuclei"), run.source.whole)
        set_visible(self.inputs.labels, False)

    def calibrate(self) -> None:
        """Give the project the pixel size that the layer, or the user, now gives the image."""
        if (run := self.cells.run) and self.inputs.axes in (None, run.source.axes):
            self.cells.calibrate(run.source.recalibrated(self.inputs.spacing))

    def bring_forward(self, picture: str | None) -> None:
        """Show one stage's picture alone over the image, with its colour bar; or with None, the cells."""
        if picture and self.outputs.get(picture) is None:
            picture = None
        for name, view in PICTURES.items():
            if (layer := self.outputs.get(name)) is not None:
                set_visible(layer, name == picture)
                if view.colormap is not None:
                    layer.colorbar.visible = name == picture
        set_visible(self.labels_layer, picture is None)
        for name in ("nuclei", "tracks"):
            layer = self.outputs.get(name)
            if picture and layer is not None and layer.visible:
                self._covered.add(name)
            if name in self._covered:
                set_visible(layer, picture is None)
        if picture is None:
            self._covered.clear()

    @property
    def picture(self) -> str | None:
        """The uppermost of the stages' pictures that are on show."""
        layers = {name: self.outputs.get(name) for name in reversed(PICTURES)}
        return next((name for name, layer in layers.items() if layer is not None and layer.visible), None)

    @property
    def labels_layer(self) -> Any:
        """The preview's layer, or else the cells'."""
        preview = self.outputs.get("preview")
        return self.cells.layer if preview is None else preview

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
