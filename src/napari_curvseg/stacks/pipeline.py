"""The three stages over all of an image's frames, with each result kept until it is stale."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import STAGES, Stage
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.stacks.result import Result, Steering
from napari_curvseg.stacks.seeds import checked_seeds
from napari_curvseg.stacks.tiles.plan import TileSize, plan, require_stages

T = TypeVar("T")

MOST_KEPT = 2**22  # pixels of a movie whose stages `result` keeps


def _input_key(recipe: Recipe) -> object:
    return recipe.up_to("input"), recipe.boundary


def _detect(layout: Layout, steering: Steering, index: Index) -> Edges:
    return stages.detect_edges(layout.frame(index, mask=steering.mask, walls=steering.walls), layout.recipe)


def _build(layout: Layout, steering: Steering, index: Index, edges: Edges) -> Affinity:
    seeds = None if steering.seeds is None else layout.annotation(steering.seeds, "seed image", index)
    return stages.build_affinity(edges, layout.recipe, None if seeds is None else checked_seeds(seeds))


def _cut_frame(layout: Layout, steering: Steering, index: Index) -> Segmentation:
    return stages.cut(_build(layout, steering, index, _detect(layout, steering, index)), layout.recipe)


class Pipeline:
    """One image's stages. Asking for a stage runs whichever of it and the earlier ones are stale.

    `mask`, `seeds` and `walls` are shaped like the labels. Neither they nor the image may change afterwards.
    `tile` is that of `segment`.
    """

    def __init__(
        self, image: Image, *, mask: Any = None, seeds: Any = None, walls: Any = None, tile: TileSize = None
    ) -> None:
        self.image, self.mask, self.seeds, self.walls, self.tile = image, mask, seeds, walls, tile
        self._kept: dict[Stage, tuple[object, object]] = {}

    @property
    def steering(self) -> Steering:
        return Steering(self.mask, self.seeds, self.walls)

    def with_seeds(self, seeds: Any) -> "Pipeline":
        """A pipeline for other seeds, which starts from this one's edges."""
        other = Pipeline(self.image, mask=self.mask, seeds=seeds, walls=self.walls, tile=self.tile)
        other._kept = {stage: kept for stage, kept in self._kept.items() if stage in ("input", "edges")}
        return other

    def _has(self, stage: Stage, key: object) -> bool:
        return stage in self._kept and self._kept[stage][0] == key

    def _forget(self, stage: Stage) -> None:
        """Drop a stage and those after it, to make room."""
        self._kept = {s: self._kept[s] for s in STAGES[: STAGES.index(stage)] if s in self._kept}

    def _keep(self, stage: Stage, key: object, compute: Callable[[], T]) -> T:
        if not self._has(stage, key):
            self._forget(stage)
            self._kept[stage] = key, compute()
        return cast(T, self._kept[stage][1])

    def layout(self, recipe: Recipe) -> Layout:
        return Layout(self.image, recipe)

    def resolve(self, recipe: Recipe) -> Recipe:
        """The recipe with its preset and diameter settled. Settling that answer again costs nothing."""
        keys, found = cast(tuple[list[object], dict[str, Any]], self._kept.get("input", ([], {})))
        if _input_key(recipe) not in keys:  # the later stages may still hold: they go by what was found
            settled = resolve([self.image], recipe, self.mask)
            found = {"preset": settled.preset, "diameter": settled.diameter}
            self._kept["input"] = [_input_key(recipe), _input_key(recipe.replace(**found))], found
        return recipe.replace(**found)

    def edges(self, recipe: Recipe) -> list[Edges]:
        """Every frame's edges. This and `affinities` refuse an image whose stages do not fit in memory."""
        with step(0, 0.2):
            recipe = self.resolve(recipe)
        layout = self.layout(recipe)

        def detect() -> list[Edges]:
            require_stages(layout)
            return each(partial(_detect, layout, self.steering), layout.indices)

        with step(0.2, 1, "Finding edges"):
            return self._keep("edges", recipe.up_to("edges"), detect)

    def affinities(self, recipe: Recipe) -> list[Affinity]:
        with step(0, 0.7):
            edges = self.edges(recipe)
        recipe = self.resolve(recipe)
        layout = self.layout(recipe)

        def build() -> list[Affinity]:
            frames = list(zip(layout.indices, edges, strict=True))
            return each(lambda frame: _build(layout, self.steering, *frame), frames)

        with step(0.7, 1):
            return self._keep("affinity", recipe.up_to("affinity"), build)

    def result(self, recipe: Recipe, n_segments: int | None = None) -> Result:
        """The segmentation. A tiled image or a long movie keeps its hierarchies, but not its stages."""
        with step(0, 0.05):
            recipe = self.resolve(recipe)
        with step(0.05, 1):
            result = self._keep("cut", recipe.up_to("cut"), lambda: self._cut(recipe, n_segments))
            if (result.recipe.up_to("labels"), result.n_segments) == (recipe.up_to("labels"), n_segments):
                return replace(result, recipe=recipe)  # a copy, whose labels are the caller's own
            return result.read_out(recipe, n_segments)

    def _cut(self, recipe: Recipe, n_segments: int | None) -> Result:
        layout, steering = self.layout(recipe), self.steering
        if self.tile is not None or not self._has("edges", recipe.up_to("edges")):
            self._forget("edges")
            tiling = plan(layout, self.tile)
            long = len(layout.indices) > 1 and math.prod(layout.shape) > MOST_KEPT
            if self.tile is not None or not tiling.whole or long:
                from napari_curvseg.stacks.tiles.run import run_tiles  # Dask is slow to import

                return run_tiles(layout, tiling, steering, n_segments, partial(_cut_frame, layout, steering))
        with step(0, 0.8):
            affinities = self.affinities(recipe)
        with step(0.8, 1):
            frames = each(lambda affinity: stages.cut(affinity, recipe, n_segments), affinities)
        return Result(layout, recipe, tuple(frames), n_segments, steering)
