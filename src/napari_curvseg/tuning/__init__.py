"""Fit a recipe to a few objects that the user has labelled."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from napari_curvseg.api import merged_recipe
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import Progress, report, step, watching
from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.engine.recipe.fields import STAGES
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.tuning.examples import Example, find_examples
from napari_curvseg.tuning.scores import f1, soft_f1

LEVELS = expit(np.linspace(-4, 4, 81)).round(4)
FACTORS = 1.5, 1 / 1.5
SECONDS = 22  # no new trial starts after this


class Tuning(NamedTuple):
    """The fitted recipe, and the object F1 on the labelled objects before and after."""

    recipe: Recipe
    before: float
    after: float


class _Fit(NamedTuple):
    recipe: Recipe
    score: float


def _counts(examples: Sequence[Example], recipe: Recipe, levels: Sequence[float]) -> Any:
    with step(0, 0):
        return sum(example.counts(recipe, levels) for example in examples)


def _at_best_level(examples: Sequence[Example], recipe: Recipe) -> _Fit:
    """A level counts with its neighbours, so that the middle of a good range wins over a lucky spike."""
    scores = gaussian_filter1d(soft_f1(_counts(examples, recipe, LEVELS.tolist())), 2)
    best = int(np.argmax(scores - 0.02 * abs(LEVELS - recipe.level)))
    return _Fit(recipe.replace(level=LEVELS[best]), scores[best])


def _tunable(recipe: Recipe) -> list[str]:
    """The gap and the weights that are in use, in the order of their stages."""
    names = [k for k, v in recipe if (k == "gap" or k.endswith("_weight")) and v and recipe.applies(k)]
    return sorted(names, key=lambda name: STAGES.index(use(name).stage))


def _search(examples: Sequence[Example], recipe: Recipe) -> Recipe:
    """Change one value at a time, and keep only what gains more than chance would: half an object."""
    deadline, names = time.monotonic() + SECONDS, _tunable(recipe)
    margin = 0.004 + 0.5 / sum(example.count for example in examples)
    best = _at_best_level(examples, recipe)
    for number, name in enumerate(names):
        report(number / len(names), "Tuning")
        for factor in FACTORS:
            start = best
            while time.monotonic() < deadline:
                try:
                    changed = best.recipe.replace(**{name: round(getattr(best.recipe, name) * factor, 4)})
                except CurvsegError:  # beyond the parameter's range
                    break
                if (fit := _at_best_level(examples, changed)).score < best.score + margin:
                    break
                best = fit
            if best is not start:
                break
    return best.recipe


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
        before = f1(_counts(examples, start, [start.level]))[0]
        with step(0.1, 1):
            fitted = _search(examples, start)
        after = f1(_counts(examples, fitted, [fitted.level]))[0]
    if after < before:
        fitted, after = start, before
    return Tuning(
        fitted.replace(diameter=given.diameter, variants=given.variants), float(before), float(after)
    )
