"""Fit a recipe to a few objects that the user has labelled."""

import time
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from napari_curvseg.api import merged_recipe
from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, report, step, watching
from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.tuning.examples import Example, find_examples
from napari_curvseg.tuning.scores import f1, soft_f1

LEVELS = expit(np.linspace(-4, 4, 81)).round(4)
FACTORS = 1.5, 1 / 1.5
CAUTION = 0.4  # standard errors
SECONDS = 22  # no new trial starts after this


class Tuning(NamedTuple):
    """The fitted recipe, and the object F1 on the labelled objects before and after."""

    recipe: Recipe
    before: float
    after: float


def _counts(examples: Sequence[Example], recipe: Recipe, levels: Sequence[float]) -> Any:
    with step(0, 0):
        return sum(example.counts(recipe, levels) for example in examples)


def _curve(examples: Sequence[Example], recipe: Recipe) -> tuple[Floats, Floats]:
    """For each level, the score, smoothed so that no lucky spike wins, and the count of segments."""
    counts = _counts(examples, recipe, LEVELS.tolist())
    return gaussian_filter1d(soft_f1(counts), 1.5), counts[:, 3]


def _search(examples: Sequence[Example], recipe: Recipe, segments: float) -> Recipe:
    """Depart from the recipe only as far as the labels demand, so that the fit carries over to other images.

    A change must gain more than chance would. Of the levels that are within chance of the best, the
    one is taken that gives the nearest to the recipe's own count of `segments`.
    """
    deadline, scores, counts = time.monotonic() + SECONDS, *_curve(examples, recipe)
    names = [k for k, v in recipe if v and recipe.applies(k) and _is_cue(k)]

    def error() -> float:
        return float(CAUTION * np.sqrt((1 - scores.max()) / sum(example.count for example in examples)))

    for number, (name, factor) in enumerate(product(names, FACTORS)):
        report(number / len(names) / len(FACTORS), "Tuning")
        while time.monotonic() < deadline:
            try:
                changed = recipe.replace(**{name: round(getattr(recipe, name) * factor, 4)})
            except CurvsegError:  # beyond the parameter's range
                break
            trial = _curve(examples, changed)
            if trial[0].max() <= scores.max() + error():
                break
            recipe, (scores, counts) = changed, trial
    distance = abs(counts - segments) + abs(LEVELS - recipe.level)
    return recipe.replace(
        level=LEVELS[np.argmin(np.where(scores >= scores.max() - error(), distance, np.inf))]
    )


def _is_cue(name: str) -> bool:
    return name == "gap" or (name.endswith("_weight") and use(name).stage != "cut")


def tune(
    image: Any,
    labels: Any,
    preset: str | None = None,
    diameter: float | None = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    recipe: Recipe | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Tuning:
    """Fit the cue weights, the gap length and the level to some labelled objects.

    `labels` is shaped like a result's, with one id for each whole object and 0 where nothing is labelled.
    The other arguments are those of `segment`. A diameter that was left out stays open in the new recipe.
    """
    given = merged_recipe(recipe, {"preset": preset, "diameter": diameter, **parameters})
    image = as_image(image, axes, spacing)
    with watching(progress):
        with step(0, 0.1):
            start = resolve([image], given)
            examples = find_examples(Layout(image, start), labels)
        first = _counts(examples, start, [start.level])
        with step(0.1, 1):
            fitted = _search(examples, start, first[0, 3])
        before, after = f1(first)[0], f1(_counts(examples, fitted, [fitted.level]))[0]
    if after < before:
        fitted, after = start, before
    return Tuning(
        fitted.replace(diameter=given.diameter, variants=given.variants), float(before), float(after)
    )
