"""Fit a recipe to a few objects that the user has labelled."""

import time
from collections.abc import Sequence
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

SHIFTS = np.linspace(-4, 4, 81)
LEVELS = expit(SHIFTS)
FACTOR = 1.5
SHARPNESS = 1.4
SECONDS = 20  # no new trial starts after this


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


def _expected(steps: Floats, scores: Floats, spread: float, objects: int) -> float:
    """The posterior mean of a step away from the recipe, whose prior is a Cauchy of width `spread`.

    Slight evidence gives a small step, which is what carries over to other images, and clear evidence a
    full one. Scores count as clearly apart from their standard error on.
    """
    error = np.sqrt((1 - scores.max()) / objects) + 1e-6
    belief = np.exp(SHARPNESS * (scores - scores.max()) / error) / (1 + (steps / spread) ** 2)
    return float(np.average(steps, weights=belief))


def _scaled(recipe: Recipe, name: str, steps: float) -> Recipe:
    try:
        return recipe.replace(**{name: float(f"{getattr(recipe, name) * FACTOR**steps:.3g}")})
    except CurvsegError:  # beyond the parameter's range
        return recipe


def _search(examples: Sequence[Example], recipe: Recipe, segments: float) -> Recipe:
    """Move each cue in turn, and then the level, from the one that gives the recipe's count of `segments`."""
    deadline, objects = time.monotonic() + SECONDS, sum(example.count for example in examples)
    names = [k for k, v in recipe if v and recipe.applies(k) and _is_cue(k)]
    scores, counts = _curve(examples, recipe)
    for number, name in enumerate(names):
        report(number / len(names), "Tuning")
        steps = 1.0
        while abs(steps) > 0.8 and time.monotonic() < deadline:
            down, up = (_curve(examples, _scaled(recipe, name, way))[0].max() for way in (-1, 1))
            steps = _expected(np.arange(-1.0, 2), np.array([down, scores.max(), up]), 0.7, objects)
            if (changed := _scaled(recipe, name, steps)) == recipe:
                break
            recipe, (scores, counts) = changed, _curve(examples, changed)
    same = SHIFTS[np.argmin(abs(counts - segments) + abs(LEVELS - recipe.level))]
    return recipe.replace(level=round(expit(same + _expected(SHIFTS - same, scores, 0.15, objects)), 3))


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
            start = resolve([image], given, None, labels)
            examples = find_examples(Layout(image, start), labels)
        first = _counts(examples, start, [start.level])
        with step(0.1, 1):
            fitted = _search(examples, start, first[0, 3])
        before, after = f1(first)[0], f1(_counts(examples, fitted, [fitted.level]))[0]
    if after <= before:
        fitted, after = start, before
    return Tuning(
        fitted.replace(diameter=given.diameter, variants=given.variants), float(before), float(after)
    )
