"""The worker's task: run the stages, and draw everything that the layers need."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from napari_curvseg.edits import Corrections
from napari_curvseg.engine.arrays import Array
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.recipe.fields import Stage
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.pipeline import Pipeline
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.tiles.plan import plan
from napari_curvseg.widgets.layers.outlined import prepare_outlines
from napari_curvseg.widgets.layers.outputs import pyramid, thinning_steps
from napari_curvseg.widgets.layers.source import LayerSource
from napari_curvseg.widgets.layers.views import VIEWS, offered, picture

MOST_KEPT = 2**25  # pixels of a movie whose stages are kept, so that the next run is quick

Correct = Callable[[Result], Corrections]


@dataclass(frozen=True)
class Run:
    """`layout` has the recipe `asked`, resolved; both are local to the source.

    `possible` names the views that there are, and `pictures` holds those that were asked for. A preview
    has no `corrections`. `labels` is the layer's data, which nothing else holds.
    """

    source: LayerSource
    asked: Recipe
    layout: Layout
    stage: Stage = "cut"
    possible: set[str] = field(default_factory=set)
    pictures: dict[str, Array] = field(default_factory=dict)
    affinities: Sequence[Any] = ()
    result: Result | None = None
    corrections: Corrections | None = None
    labels: Any = None
    nuclei: Any = None


def keeps_stages(pipeline: Pipeline, layout: Layout) -> bool:
    """Whether the viewer computes the stages of all of an image, and not only of the area on view."""
    with suppress(CurvsegError):
        return math.prod(layout.shape) <= MOST_KEPT and plan(layout, pipeline.tile).whole
    return True  # the stages themselves will say what is wrong


def run_stages(source: LayerSource, pipeline: Pipeline, asked: Recipe, stage: Stage, views: list[str]) -> Run:
    """Nothing is computed for an early stage of an image that is too large for it."""
    with step(0, 0.1):
        layout = pipeline.layout(pipeline.resolve(asked))
    with step(0.1, 0.95):
        frames, result = _compute(pipeline, asked, stage, keeps_stages(pipeline, layout))
    with step(0.95, 1, "Drawing layers"):
        possible = {
            name
            for name, view in VIEWS.items()
            if frames[view.stage] and all(name in offered(frame) for frame in frames[view.stage])
        }
        views = [name for name in views if name in possible]
        drawn = each(lambda name: picture(name, layout, frames[VIEWS[name].stage]), views)
        pictures = dict(zip(views, drawn, strict=True))
    return Run(source, asked, layout, stage, possible, pictures, frames["affinity"], result)


def _compute(
    pipeline: Pipeline, asked: Recipe, stage: Stage, keep: bool
) -> tuple[dict[Stage, Sequence[Any]], Result | None]:
    """Each stage's value for each frame, as far as they are kept, and the result of a cut."""
    if stage == "edges":
        return {"edges": pipeline.edges(asked) if keep else (), "affinity": (), "cut": ()}, None
    result, cuts = None, list[Any]()
    if stage == "affinity":
        affinities = pipeline.affinities(asked) if keep else []
    else:
        share = 0.65 * keep
        if keep:  # `result` goes on from edges that are there, and finds its own way if they do not fit
            with step(0, share), suppress(CurvsegError):
                pipeline.edges(asked)
        with step(share, 1):
            result = pipeline.result(asked)
        cuts = list(result.frames) if result.keeps_stages else []
        affinities = [cut.affinity for cut in cuts]
    return {"edges": [affinity.edges for affinity in affinities], "affinity": affinities, "cut": cuts}, result


def with_labels(run: Run, correct: Correct) -> Run:
    """The run with its labels drawn, under the corrections if it is of the whole image."""
    if run.result is None:
        return run
    with step(1, 1, "Drawing layers"):
        prepare_outlines()
        if not run.source.whole:
            return replace(run, labels=np.asarray(run.result.labels))
        corrections = correct(run.result)
        labels, nuclei = layer_data(corrections), nuclei_data(corrections)
        return replace(run, result=corrections.result, corrections=corrections, labels=labels, nuclei=nuclei)


def nuclei_data(corrections: Corrections) -> Any:
    """The nuclei that steered the cut, each under its cell's id; None if there were none."""
    if (nuclei := corrections.result.nuclei) is None:
        return None
    paired = (nuclei > 0) * corrections.labels
    return pyramid(paired, corrections.result.layout.axes) if corrections.lazy else np.asarray(paired)


def layer_data(corrections: Corrections) -> Any:
    """A copy of the labels, or lazy ones at each scale. The coarsest of a single plane is drawn now."""
    layout = corrections.result.layout
    corrections.prepare([0] * len(layout.axes))
    corrections.prepare_tracks()
    if not corrections.lazy:
        return corrections.labels.copy()
    steps = thinning_steps(layout.shape, layout.axes)
    if len(steps) > 1:  # napari outlines all of the coarsest scale after each edit, so keep that small
        steps.append(2 * steps[-1])
    scales = [corrections.thinned(step) for step in steps]
    if len(scales) > 1 and len(layout.indices) == 1 and layout.space == "YX":
        scales[-1] = np.asarray(scales[-1])
    return scales
