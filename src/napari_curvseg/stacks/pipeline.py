"""The three stages over all of an image's frames, with each result kept until it is stale."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar, cast

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.cut.levels import size_filters
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import STAGES, Stage
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.seeds import checked_seeds
from napari_curvseg.stacks.tiles.plan import TileSize, Tiling, plan, require_stages

T = TypeVar("T")

MOST_KEPT = 2**22  # pixels of a movie whose stages `result` keeps


class _OnDemand(Sequence[Segmentation]):
    """Frames that are segmented when they are asked for. The last one is kept."""

    def __init__(self, segment: Callable[[Index], Segmentation], indices: list[Index]) -> None:
        self._segment, self._indices = lru_cache(1)(segment), indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, which: Any) -> Any:
        chosen = self._indices[which]
        return list(map(self._segment, chosen)) if isinstance(which, slice) else self._segment(chosen)


def _stitching_key(recipe: Recipe, n_segments: int | None) -> object:
    """A k-way cut needs the stages for each reading of it, where other cuts need only their hierarchy."""
    return (recipe.up_to("labels"), n_segments) if recipe.cut_method == "k-way" else recipe.up_to("cut")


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

    def with_seeds(self, seeds: Any) -> "Pipeline":
        """A pipeline for other seeds, which starts from this one's edges."""
        other = Pipeline(self.image, mask=self.mask, seeds=seeds, walls=self.walls, tile=self.tile)
        other._kept = {stage: kept for stage, kept in self._kept.items() if stage in ("input", "edges")}
        return other

    def _has(self, stage: Stage, key: object) -> bool:
        return stage in self._kept and self._kept[stage][0] == key

    def _keep(self, stage: Stage, key: object, compute: Callable[[], T]) -> T:
        if not self._has(stage, key):
            if stage != "input":  # what is stale goes first, to make room
                self._kept = {s: self._kept[s] for s in STAGES[: STAGES.index(stage)] if s in self._kept}
            self._kept[stage] = key, compute()
        return cast(T, self._kept[stage][1])

    def layout(self, recipe: Recipe) -> Layout:
        return Layout(self.image, recipe)

    def resolve(self, recipe: Recipe) -> Recipe:
        """The recipe with its preset and diameter settled."""
        key = recipe.up_to("input"), recipe.boundary
        if recipe.preset != "auto" and recipe.diameter is not None:
            return recipe
        found = self._keep("input", key, lambda: resolve([self.image], recipe, self.mask))
        return recipe.replace(preset=found.preset, diameter=found.diameter)

    def _detect(self, recipe: Recipe, index: Index) -> Edges:
        return stages.detect_edges(self.layout(recipe).frame(index, mask=self.mask, walls=self.walls), recipe)

    def _build(self, recipe: Recipe, index: Index, edges: Edges) -> Affinity:
        if self.seeds is None:
            return stages.build_affinity(edges, recipe)
        seeds = self.layout(recipe).annotation(self.seeds, "seed image", index)
        return stages.build_affinity(edges, recipe, checked_seeds(seeds))

    def edges(self, recipe: Recipe) -> list[Edges]:
        """Every frame's edges. This and `affinities` refuse an image whose stages do not fit in memory."""
        with step(0, 0.2):
            recipe = self.resolve(recipe)

        def detect() -> list[Edges]:
            require_stages(self.layout(recipe))
            return each(lambda index: self._detect(recipe, index), self.layout(recipe).indices)

        with step(0.2, 1, "Finding edges"):
            return self._keep("edges", recipe.up_to("edges"), detect)

    def affinities(self, recipe: Recipe) -> list[Affinity]:
        with step(0, 0.7):
            edges = self.edges(recipe)
        recipe = self.resolve(recipe)
        frames = list(zip(self.layout(recipe).indices, edges, strict=True))
        with step(0.7, 1):
            return self._keep(
                "affinity", recipe.up_to("affinity"), lambda: each(lambda f: self._build(recipe, *f), frames)
            )

    def result(self, recipe: Recipe, n_segments: int | None = None) -> Result:
        """The segmentation. A tiled image or a long movie keeps its hierarchies, but not its stages."""
        with step(0, 0.05):
            recipe = self.resolve(recipe)
        with step(0.05, 1):
            if self._has("labels", _stitching_key(recipe, n_segments)):
                return self._stitched(recipe, n_segments, cast(Any, self._kept["labels"][1])[0])
            if self.tile is None and self._has("edges", recipe.up_to("edges")):
                return self._staged(recipe, n_segments)
            layout = self.layout(recipe)
            tiling = plan(layout, self.tile)
            short = len(layout.indices) == 1 or math.prod(layout.shape) <= MOST_KEPT
            if self.tile is None and tiling.whole and short:
                return self._staged(recipe, n_segments)
            return self._stitched(recipe, n_segments, tiling)

    def _staged(self, recipe: Recipe, n_segments: int | None) -> Result:
        with step(0, 0.8):
            affinities = self.affinities(recipe)

        def cut(affinity: Affinity) -> Segmentation:
            return stages.cut(affinity, recipe)

        with step(0.8, 1):
            cuts = self._keep("cut", recipe.up_to("cut"), lambda: each(cut, affinities))
            frames = tuple(stages.read_out(frame, recipe, n_segments) for frame in cuts)
        return Result(self.layout(recipe), recipe, frames, n_segments)

    def _stitched(self, recipe: Recipe, n_segments: int | None, tiling: Tiling) -> Result:
        from napari_curvseg.stacks.tiles.result import (
            StitchedHierarchies,
            StitchedResult,
        )  # Dask loads slowly
        from napari_curvseg.stacks.tiles.run import stitched_frames

        def again(index: Index) -> Segmentation:
            if not tiling.whole:
                raise CurvsegError("A tiled result keeps no stages; segment a crop to see or correct them.")
            return stages.cut(self._build(recipe, index, self._detect(recipe, index)), recipe, n_segments)

        layout = self.layout(recipe)
        pixel = np.zeros([1] * (1 + len(layout.space)))
        filters = size_filters(Frame(pixel, pixel, layout.spacing, pixel_size=layout.pixel_size), recipe)
        _, frames = self._keep(
            "labels",
            _stitching_key(recipe, n_segments),
            lambda: (tiling, stitched_frames(layout, tiling, self.mask, self.seeds, self.walls, n_segments)),
        )
        stitched = StitchedHierarchies(layout, tuple(replace(f, filters=filters) for f in frames), tiling)
        return StitchedResult(layout, recipe, _OnDemand(again, layout.indices), n_segments, stitched=stitched)
