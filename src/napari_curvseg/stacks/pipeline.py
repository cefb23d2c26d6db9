"""Segment an image, running only the stages that are stale."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.given import around_labels
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.movie import check_trackable
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.stages import Stages, Steering
from napari_curvseg.stacks.tiles.plan import TileSize, plan, require_stages, untiled

T = TypeVar("T")
MOST_KEPT = 2**22  # pixels of a movie whose stages `result` keeps


def _input_key(recipe: Recipe) -> object:
    return recipe.up_to("input"), recipe.boundary


class Pipeline:
    """One image's stages, for any recipe. It keeps the last survey, stages and result.

    The keywords are those of `segment` and of `Steering`. None of the arrays may change afterwards.
    """

    def __init__(self, image: Image, *, tile: TileSize = None, **steering: Any) -> None:
        self.image, self.tile, self.steering = image, tile, Steering(**steering)
        self._surveyed: list[object] = []
        self._found: dict[str, Any] = {}
        self._frames: dict[Index, Stages] = {}
        self._read_as: Layout | None = None
        self._result: Result | None = None

    @classmethod
    def behind(cls, result: Result, asked: Recipe) -> "Pipeline":
        """A pipeline that has already made a result, such as a reopened one, from the recipe `asked`."""
        pipeline = cls(result.layout.image, **result.steering._asdict())
        pipeline.settle(asked, result.recipe)
        pipeline._result = result
        return pipeline

    def with_seeds(self, seeds: Any) -> "Pipeline":
        """A pipeline for other seeds, which starts from this one's edges."""
        other, layout = copy(self), self._read_as
        other.steering, other._result = self.steering._replace(seeds=seeds), None
        if layout:
            drawn = {i: other.steering.drawn("seeds", layout, i) for i in self._frames}
            other._frames = {index: stages.with_seeds(drawn[index]) for index, stages in self._frames.items()}
        return other

    def layout(self, recipe: Recipe) -> Layout:
        return Layout(self.image, recipe)

    def resolve(self, recipe: Recipe) -> Recipe:
        """The recipe with all that it leaves open settled. Settling that answer again costs nothing."""
        if _input_key(recipe) not in self._surveyed:
            self.settle(recipe, resolve([self.image], recipe, *self.steering))
        return recipe.replace(**self._found)

    def edges(self, recipe: Recipe) -> list[Edges]:
        """Every frame's edges. This and `affinities` refuse an image whose stages do not fit in memory."""
        return self._early(Stages.edges, recipe)

    def affinities(self, recipe: Recipe) -> list[Affinity]:
        return self._early(Stages.affinity, recipe)

    def result(self, recipe: Recipe, n_segments: int | None = None) -> Result:
        """The segmentation. A tiled image or a long movie keeps its region graphs, but not its stages."""
        with step(0, 0.05):
            recipe = self.resolve(recipe)
        tracked = self.layout(recipe).tracked
        if tracked:
            check_trackable(self.layout(recipe))
        with step(0.05, 0.8 if tracked else 1):
            last = self._result
            if not (
                last and last.recipe.up_to("cut") == recipe.up_to("cut") and recipe.level >= last.tiling.floor
            ):
                self._result = last = None  # makes room
                untracked = recipe.replace(track=False) if tracked else recipe
                self._result = last = self._cut(self.layout(untracked), n_segments)
        if (last.recipe.up_to("labels"), last.n_segments) != (recipe.up_to("labels"), n_segments):
            with step(0.8, 1):
                self._result = last = last.read_out(recipe, n_segments)
        return replace(last, layout=replace(last.layout, recipe=recipe))  # with labels of its own

    def settle(self, asked: Recipe, settled: Recipe) -> None:
        """Note what a recipe resolves to, so that the image is not surveyed for it again."""
        given = asked.overrides
        found = {k: v for k, v in settled.overrides.items() if k not in given or given[k] != v}
        self._found = {"preset": settled.preset, **found}
        self._surveyed = [_input_key(asked), _input_key(settled)]

    def _early(self, stage: Callable[[Stages, Recipe], T], recipe: Recipe) -> list[T]:
        with step(0, 0.2):
            recipe = self.resolve(recipe)
        if not self._has_read(recipe):
            self._frames, self._read_as, self._result = {}, None, None  # makes room
            require_stages(self.layout(recipe))
        with step(0.2, 1):
            return each(lambda stages: stage(stages, recipe), self._stages(recipe))

    def _has_read(self, recipe: Recipe) -> bool:
        return self._read_as is not None and self._read_as.recipe.up_to("edges") == recipe.up_to("edges")

    def _stages(self, recipe: Recipe) -> list[Stages]:
        if not self._has_read(recipe):
            layout, self._frames, self._read_as, self._result = self.layout(recipe), {}, None, None
            self._frames = {index: Stages(*self.steering.read(layout, index)) for index in layout.indices}
            self._read_as = layout
        return list(self._frames.values())

    def _cut(self, layout: Layout, n_segments: int | None) -> Result:
        recipe, tiling = layout.recipe, untiled(layout)
        if self.tile is not None or not self._has_read(recipe):
            self._frames, self._read_as = {}, None
            tiling = plan(layout, self.tile)
            long = len(layout.indices) > 1 and math.prod(layout.shape) > MOST_KEPT
            if self.tile is not None or not tiling.whole or long:
                from napari_curvseg.stacks.tiles.run import run_tiles  # Dask is slow to import

                return run_tiles(layout, tiling, self.steering, n_segments)
        frames = self._stages(recipe)
        cuts = each(lambda stages: stages.cut(recipe, n_segments), frames)
        graphs = [around_labels(stages.graph(cut)) for stages, cut in zip(frames, cuts, strict=True)]
        tables = [cut.table for cut in cuts]
        result = Result(layout, replace(tiling, floor=0), graphs, tables, n_segments, self.steering, cuts)
        return result if self.steering.labels is None else result.read_out(recipe, n_segments)
