"""The three stages over all of an image's frames, with each result kept until it is stale."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Index, Layout
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.stacks.result import Result

T = TypeVar("T")


def checked_seeds(seeds: Array) -> Ints:
    if seeds.dtype.kind not in "bui" or seeds.min() < 0 or seeds.max() >= 2**31 - 1:
        raise CurvsegError("The seeds must be a label image: 0 for none, and a whole number for each object.")
    return seeds.astype(np.int32)


class Pipeline:
    """One image's stages. Asking for a stage runs whichever of it and the earlier ones are stale.

    `mask`, `seeds` and `walls` are shaped like the labels. Neither they nor the image may change afterwards.
    """

    def __init__(self, image: Image, *, mask: Any = None, seeds: Any = None, walls: Any = None) -> None:
        self.image, self.mask, self.seeds, self.walls = image, mask, seeds, walls
        self._kept: dict[Stage, tuple[object, object]] = {}

    def _keep(self, stage: Stage, key: object, compute: Callable[[], T]) -> T:
        if stage not in self._kept or self._kept[stage][0] != key:
            self._kept[stage] = key, compute()
        return cast(T, self._kept[stage][1])

    def layout(self, recipe: Recipe) -> Layout:
        return Layout(self.image, recipe)

    def resolve(self, recipe: Recipe) -> Recipe:
        """The recipe with its preset and diameter settled."""
        key = recipe.up_to("input"), recipe.boundary
        found = self._keep("input", key, lambda: resolve([self.image], recipe, self.mask))
        return recipe.replace(preset=found.preset, diameter=found.diameter)

    def edges(self, recipe: Recipe) -> list[Edges]:
        with step(0, 0.2):
            recipe = self.resolve(recipe)
        layout = self.layout(recipe)

        def detect(index: Index) -> Edges:
            return stages.detect_edges(layout.frame(index, mask=self.mask, walls=self.walls), recipe)

        with step(0.2, 1, "Finding edges"):
            return self._keep("edges", recipe.up_to("edges"), lambda: each(detect, layout.indices))

    def affinities(self, recipe: Recipe) -> list[Affinity]:
        with step(0, 0.7):
            edges = self.edges(recipe)
        recipe = self.resolve(recipe)
        layout = self.layout(recipe)

        def build(frame: tuple[Index, Edges]) -> Affinity:
            seeds = (
                None
                if self.seeds is None
                else checked_seeds(layout.annotation(self.seeds, "seed image", frame[0]))
            )
            return stages.build_affinity(frame[1], recipe, seeds)

        with step(0.7, 1):
            frames = list(zip(layout.indices, edges, strict=True))
            return self._keep("affinity", recipe.up_to("affinity"), lambda: each(build, frames))

    def result(self, recipe: Recipe, n_segments: int | None = None) -> Result:
        with step(0, 0.8):
            affinities = self.affinities(recipe)
        recipe = self.resolve(recipe)

        def cut(affinity: Affinity) -> Segmentation:
            return stages.cut(affinity, recipe)

        with step(0.8, 1):
            cuts = self._keep("cut", recipe.up_to("cut"), lambda: each(cut, affinities))
            frames = tuple(stages.read_out(frame, recipe, n_segments) for frame in cuts)
        return Result(self.layout(recipe), recipe, frames)
