"""The three stages on one frame or window, each kept until its part of the recipe changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from napari_curvseg.engine import stages
from napari_curvseg.engine.affinity import Affinity
from napari_curvseg.engine.affinity.borders import Borders
from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.cut import Segmentation
from napari_curvseg.engine.edges import Edges
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import STAGES, Stage
from napari_curvseg.stacks.graph import RegionGraph
from napari_curvseg.stacks.layout import Index, Layout

T = TypeVar("T")

HIGHEST_ID = 2**30


class Steering(NamedTuple):
    """What the user gave beside the image, shaped like the labels or like one plane of them.

    `labels` come from elsewhere. The stages then only find the structure within and between them.
    """

    mask: Any = None
    seeds: Any = None
    walls: Any = None
    labels: Any = None

    def read(
        self, layout: Layout, index: Index, window: Sequence[slice] = (), limits: Any = None
    ) -> tuple[Frame, Array | None, Array | None]:
        """The arguments of `Stages` for a frame, or for a window on it."""
        frame = layout.frame(index, window, mask=self.mask, walls=self.walls, limits=limits)
        return frame, self.drawn("seeds", layout, index, window), self.drawn("labels", layout, index, window)

    def drawn(self, name: str, layout: Layout, index: Index, window: Sequence[slice] = ()) -> Array | None:
        """A frame's part of one of the fields."""
        array = getattr(self, name)
        return None if array is None else layout.annotation(array, f"{name[:-1]} image", index, window)


def checked_ids(ids: Array, name: str) -> Ints:
    if ids.dtype.kind not in "bui" or ids.min() < 0 or ids.max() > HIGHEST_ID:
        raise CurvsegError(
            f"The {name} must be a label image: 0 for none, and a whole number up to {HIGHEST_ID:,}"
            " for each object."
        )
    return ids.astype(np.int32)


@dataclass(eq=False)
class Stages:
    """Asking for a stage runs whichever of it and the earlier ones are stale. Recipes must be resolved."""

    frame: Frame
    seeds: Array | None = None
    labels: Array | None = None
    _kept: dict[Stage, tuple[object, object]] = field(default_factory=dict)

    def with_seeds(self, seeds: Array | None) -> "Stages":
        """The stages for other seeds, which start from these edges."""
        return replace(self, seeds=seeds, _kept={s: v for s, v in self._kept.items() if s == "edges"})

    def edges(self, recipe: Recipe) -> Edges:
        with step(0, 1, "Finding edges"):
            return self._keep("edges", recipe, lambda: stages.detect_edges(self.frame, recipe))

    def affinity(self, recipe: Recipe) -> Affinity:
        with step(0, 0.7):
            edges = self.edges(recipe)
        with step(0.7, 1):
            return self._keep("affinity", recipe, lambda: self._build(edges, recipe))

    def cut(self, recipe: Recipe, n_segments: int | None = None) -> Segmentation:
        with step(0, 0.8):
            affinity = self.affinity(recipe)
        with step(0.8, 1):
            if self.labels is None:
                return stages.cut(affinity, recipe, n_segments)
            inner = np.equal(*affinity.seeds[affinity.borders.pairs].T)
            pairs, length, strength = affinity.borders
            borders = Borders(pairs[inner], length[inner], strength[inner])
            within_labels = replace(affinity, borders=borders, seeds=np.zeros_like(affinity.seeds))
            return replace(stages.cut(within_labels, recipe), affinity=affinity)

    def graph(self, cut: Segmentation) -> RegionGraph:
        """What is kept of a cut of these stages."""
        affinity, more = cut.affinity, dict[str, Array](limits=self.frame.limits)
        if self.labels is not None:
            more |= {"given": affinity.seeds, "seeds": np.zeros_like(affinity.seeds)}
        elif affinity.edges.frame.nuclei is not None and cut.recipe.nuclei_method != "none":
            drawn = 0 if self.seeds is None else self.seeds.max()  # nuclei are numbered on from these seeds
            more["nuclei"] = (affinity.seeds > drawn)[affinity.nodes]
        return RegionGraph.of(cut, **more)

    def _build(self, edges: Edges, recipe: Recipe) -> Affinity:
        if self.labels is None:
            seeds = None if self.seeds is None else checked_ids(self.seeds, "seeds")
            return stages.build_affinity(edges, recipe, seeds)
        labels = checked_ids(self.labels, "labels")  # as seeds, so that no fragment spans two of them
        edges = replace(edges, foreground=labels > 0, frame=replace(edges.frame, nuclei=None))
        return stages.build_affinity(edges, recipe, labels)

    def _keep(self, stage: Stage, recipe: Recipe, compute: Callable[[], T]) -> T:
        key = recipe.up_to(stage)
        if stage not in self._kept or self._kept[stage][0] != key:
            self._kept = {s: self._kept[s] for s in STAGES[: STAGES.index(stage)] if s in self._kept}
            self._kept[stage] = key, compute()
        return cast(T, self._kept[stage][1])
