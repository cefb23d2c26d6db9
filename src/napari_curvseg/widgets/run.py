"""The worker's task: run the stages, and draw everything that the layers need."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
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
from napari_curvseg.widgets.layers.fingerprint import in_memory
from napari_curvseg.widgets.layers.outputs import pyramid
from napari_curvseg.widgets.layers.source import Source
from napari_curvseg.widgets.layers.views import VIEWS, offered, picture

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
    with step(0, 0.1):
        recipe = pipeline.resolve(asked)
    with step(0.1, 0.95):
        frames, result = _compute(pipeline, asked, stage)
    with step(0.95, 1, "Drawing layers"):
        possible = {
            name
            for name, view in VIEWS.items()
            if frames[view.stage] and all(name in offered(frame) for frame in frames[view.stage])
        }
        views, layout = [name for name in views if name in possible], pipeline.layout(recipe)
        drawn = each(lambda name: picture(name, layout, frames[VIEWS[name].stage]), views)
        pictures = dict(zip(views, drawn, strict=True))
        run = Run(source, pipeline, asked, recipe, stage, possible, pictures, frames["affinity"], result)
        return run if result is None else _with_labels(run, result, correct)


def _compute(pipeline: Pipeline, asked: Recipe, stage: Stage) -> tuple[dict[Stage, Sequence[Any]], Any]:
    """Each stage's value for each frame, as far as they are kept, and the result of a cut."""
    if stage == "edges":
        return {"edges": pipeline.edges(asked), "affinity": (), "cut": ()}, None
    result, cuts = None, list[Any]()
    if stage == "affinity":
        affinities = pipeline.affinities(asked)
    else:
        share = 0.65 * (math.prod(pipeline.layout(asked).shape) <= MOST_KEPT)
        if share:  # `result` goes on from edges that are there, and finds its own way if they do not fit
            with step(0, share), suppress(CurvsegError):
                pipeline.edges(asked)
        with step(share, 1):
            result = pipeline.result(asked)
        cuts = list(result.frames) if result.keeps_stages else []
        affinities = [cut.affinity for cut in cuts]
    return {"edges": [affinity.edges for affinity in affinities], "affinity": affinities, "cut": cuts}, result


def _with_labels(run: Run, result: Result, correct: Correct) -> Run:
    layout = result.layout
    if result.tiled or not (result.keeps_stages or in_memory(layout.image.data)):
        flat = len(layout.indices) == 1 and layout.space == "YX"
        overview = np.asarray(pyramid(result.labels, layout.axes)[-1]) if flat else None
        return replace(run, labels=result.labels, overview=overview)
    if run.source.whole and math.prod(layout.shape) <= FINEST_UP_TO:
        corrections = correct(result)
        return replace(run, corrections=corrections, labels=corrections.labels.copy())
    return replace(run, labels=np.asarray(result.labels))
