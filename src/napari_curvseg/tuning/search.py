"""Fit the level and the cues' weights, in proportion to the evidence."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.progress import report
from napari_curvseg.engine.recipe import Recipe, use
from napari_curvseg.tuning.examples import Example, counts

SHIFTS = np.linspace(-4, 4, 41)  # of the merge cost
LEVELS = expit(SHIFTS).tolist()
FACTOR = 1.5  # one step of a cue's weight
SHARPNESS = 1.4  # how much a standard error of the score counts
CUE_SPREAD, LEVEL_SPREAD = 0.7, 0.15  # the priors' widths, in steps and in cost
MOST_STEPS = 6  # of one cue


def _curve(examples: Sequence[Example], recipe: Recipe) -> tuple[Floats, Floats]:
    """For each level, the score, smoothed so that no lucky spike wins, and the count of segments."""
    found = counts(examples, recipe, LEVELS)
    return gaussian_filter1d(found.soft_f1, 0.75), found.segments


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


def _is_cue(name: str) -> bool:
    return name == "gap" or (name.endswith("_weight") and use(name).stage != "cut")


def fit_cues(examples: Sequence[Example], recipe: Recipe) -> Recipe:
    """Move each cue in turn, and then the level, from the one that keeps the count of segments."""
    objects, segments = sum(example.count for example in examples), counts(examples, recipe).segments[0]
    names = [name for name, value in recipe.in_effect.items() if value and _is_cue(name)]
    scores, sizes = _curve(examples, recipe)
    for number, name in enumerate(names):
        report(number / len(names), "Tuning")
        for _ in range(MOST_STEPS):
            down, up = (_curve(examples, _scaled(recipe, name, way))[0].max() for way in (-1, 1))
            steps = _expected(np.arange(-1.0, 2), np.array([down, scores.max(), up]), CUE_SPREAD, objects)
            if abs(steps) < 0.1 or (changed := _scaled(recipe, name, steps)) == recipe:
                break
            recipe, (scores, sizes) = changed, _curve(examples, changed)
            if abs(steps) < 0.8:
                break
    same = SHIFTS[np.argmin(abs(sizes - segments) + abs(np.subtract(LEVELS, recipe.level)))]
    return recipe.replace(
        level=round(expit(same + _expected(SHIFTS - same, scores, LEVEL_SPREAD, objects)), 3)
    )
