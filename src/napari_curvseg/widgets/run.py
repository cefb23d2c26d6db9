"""The worker's task: run the stages, and draw everything that the layers need."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_curvseg.edits import Corrections
from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.tiles.plan import FINEST_UP_TO
from napari_curvseg.widgets.fingerprint import in_memory
from napari_curvseg.widgets.outputs import pyramid
from napari_curvseg.widgets.source import Source
from napari_curvseg.widgets.views import VIEWS, offered, picture

MOST_KEPT = 2**25  # pixels of a movie whose stages are kept, so that the next run and each edit are quick

Correct = Callable[[Result], Corrections]


@dataclass(frozen=True)
class Run:
    """`recipe` is `asked` resolved; both are local to the source.

    A preview or a tiled result has no `corrections`.
    `labels` is the array for the layer, which nothing else holds, and `overview` the coarsest level of a
    lazy one. `possible` names the views that there are, and `pictures` holds those that were asked for.
    """

    source: Source
    pipeline: Pipeline
    asked: Recipe
    recipe: Recipe
    stage: Stage
    possible: set[str]
    pictures: dict[str, Array]
    affinities: Sequence[Any] = ()
    result: Result | None = None
    corrections: Corrections | None = None
    labels: Any = None
    overview: Array | None = None


def run_stages(
    source: Source, pipeline: Pipeline, asked: Recipe, stage: Stage, views: list[str], correct: Correct
) -> Run:
    corrections, labels, overview = None, None, None
    with step(0, 0.1):
        recipe = pipeline.resolve(asked)
    layout = pipeline.layout(recipe)
    keep = stage != "cut" or math.prod(layout.shape) <= MOST_KEPT
    if keep:  # `result` finds its own way with an image that is too large for this computer
        with step(0.1, 0.65), suppress(*[CurvsegError] * (stage == "cut")):
            pipeline.edges(asked)
    with step(0.65 if keep else 0.1, 0.95):
        affinities = pipeline.affinities(asked) if stage == "affinity" else []
        result = pipeline.result(asked) if stage == "cut" else None
    with step(0.95, 1, "Drawing layers"):
        if result is not None and result.keeps_stages:
            affinities = [frame.affinity for frame in result.frames]
        if result is not None and (result.keeps_stages or in_memory(layout.image.data)) and not result.tiled:
            corrections = (
                correct(result) if source.whole and math.prod(layout.shape) <= FINEST_UP_TO else None
            )
            labels = corrections.labels.copy() if corrections else np.asarray(result.labels)
        elif result is not None:
            labels = result.labels
            if len(layout.indices) == 1 and layout.space == "YX":
                overview = np.asarray(pyramid(labels, layout.axes)[-1])
        frames: dict[Stage, Sequence[Any]] = {
            "edges": pipeline.edges(asked) if stage == "edges" else [one.edges for one in affinities],
            "affinity": affinities,
            "cut": result.frames if result and result.keeps_stages else (),
        }
        possible = {
            name
            for name, view in VIEWS.items()
            if frames[view.stage] and all(name in offered(frame) for frame in frames[view.stage])
        }
        views = [name for name in views if name in possible]
        drawn = each(lambda name: picture(name, layout, frames[VIEWS[name].stage]), views)
    pictures = dict(zip(views, drawn, strict=True))
    return Run(
        source,
        pipeline,
        asked,
        recipe,
        stage,
        possible,
        pictures,
        affinities,
        result,
        corrections,
        labels,
        overview,
    )
