"""Fit a recipe to a few objects that the user has labelled, and teach its network."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from napari_curvseg.api import merged_recipe
from napari_curvseg.engine.errors import CurvsegError
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.engine.progress import Progress, step, watching
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.stacks.axes import as_image
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.tuning.anchors import anchors, surroundings
from napari_curvseg.tuning.examples import (
    LEFT,
    MIDDLE,
    RIGHT,
    Example,
    Labelled,
    Parts,
    counts,
    find_examples,
)
from napari_curvseg.tuning.scores import Counts
from napari_curvseg.tuning.search import fit_cues

SHARES = 0.55, 1  # of the way to the learned weights; about half of it carries over best to other images
CLEARLY = 0.8  # share of the errors, below which a bolder recipe is worth its risk
QUITE_WRONG = 0.6  # the old recipe's F1, up to which a bolder one is tried
JUDGED_SCALES = 0.85, 1, 1.18
ONE_SIZE = 1.5  # images whose objects differ less than this share a diameter
WITHOUT_TEACH = (
    "Only the level and the cues were fitted. With the extra 'teach' installed, tuning also trains the"
    " contour network on your cells, which mends far more."
)


class Tuning(NamedTuple):
    """The fitted recipe, and the object F1 before and after, on objects that it did not learn from."""

    recipe: Recipe
    before: float
    after: float


def can_teach() -> bool:
    return bool(find_spec("jax") and find_spec("optax"))


def _labelled(images: Any, labels: Any, background: Any, **hints: Any) -> list[Labelled]:
    """One image with its marks, or a list of each."""
    if not (isinstance(labels, list | tuple) and labels and np.ndim(labels[0]) > 1):
        images, labels, background = [images], [labels], [background]
    background = [None] * len(labels) if background is None else background
    if not all(
        isinstance(given, list | tuple) and len(given) == len(labels) for given in (images, background)
    ):
        raise CurvsegError(
            f"There are {len(labels)} label images; give a list of as many images, and backgrounds."
        )
    return [
        Labelled(as_image(image, **hints), *marks)
        for image, *marks in zip(images, labels, background, strict=True)
    ]


def _best_kind(examples: list[Example], start: Recipe) -> Recipe:
    """The preset with the network that suits the examples best, of those that `auto` chooses from."""
    presets = sorted(KINDS[:-1], key=lambda kind: kind != start.preset)
    return max((start.replace(preset=kind) for kind in presets), key=lambda r: counts(examples, r).soft_f1[0])


class Candidate(NamedTuple):
    """A new recipe, and for each of the sides that judge it, one made likewise without seeing that side."""

    recipe: Recipe
    blind: dict[int, Recipe]


def _candidates(parts: Parts, around: list[Example], recipe: Recipe) -> Iterator[Candidate]:
    """The most cautious comes first.

    Two networks learn, each blind to one side. Their mean has learned from all, and errs less than either.
    """
    if recipe.applies("taught") and not can_teach():
        warnings.warn(WITHOUT_TEACH, stacklevel=4)
    if not (recipe.applies("taught") and can_teach()):
        fitted = fit_cues(parts.only(MIDDLE, RIGHT), recipe)
        yield Candidate(fitted, {LEFT: fitted})
        return
    from napari_curvseg.tuning.teaching import blended, teach

    with step(0, 0.9):
        kept = anchors(around, parts.only(MIDDLE), recipe)
        networks = teach([parts.only(MIDDLE, RIGHT), parts.only(LEFT, MIDDLE)], kept, recipe)
    for share in SHARES:
        with step(0.9, 1):
            fitted = fit_cues(parts.only(MIDDLE), recipe.replace(taught=blended(recipe, networks, share)))
        left, right = (fitted.replace(taught=blended(recipe, [network], share)) for network in networks)
        yield Candidate(fitted, {LEFT: left, RIGHT: right})


def _judged(parts: Parts, recipes: dict[int, Recipe]) -> Counts:
    """Each side's counts under its recipe. A network's are summed over a few diameters, against luck."""
    found = [
        counts([replace(example, diameter=example.diameter * scale)], recipe)
        for side, recipe in recipes.items()
        for scale in (JUDGED_SCALES if recipe.applies("taught") else [1])
        for example in parts.only(side)
    ]
    return Counts(*np.sum(found, 0))


def _improved(parts: Parts, around: list[Example], start: Recipe, *, any_kind: bool) -> Tuning:
    """The start, or a candidate that finds as many objects and fits them better: if bold, clearly so."""
    before = _judged(parts, {LEFT: start})
    best, share = Tuning(start, float(before.f1[0]), float(before.f1[0])), 1.0
    if any(example.count for example in parts.only(MIDDLE)):
        pupil, least = _best_kind(parts.only(MIDDLE), start) if any_kind else start, np.inf
        for recipe, blind in _candidates(parts, around, pupil):
            before, after = _judged(parts, dict.fromkeys(blind, start)), _judged(parts, blind)
            errors = 1 - after.soft_f1[0]
            if after.f1[0] >= before.f1[0] and errors < share * min(least, 1 - before.soft_f1[0]):
                best = Tuning(recipe, float(before.f1[0]), float(after.f1[0]))
            if before.f1[0] > QUITE_WRONG:
                break
            least, share = errors, CLEARLY
    return best


def tune(
    image: Any,
    labels: Any,
    preset: str | None = None,
    diameter: float | None = None,
    *,
    background: Any = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    recipe: Recipe | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Tuning:
    """Learn from some labelled objects: train the network on them, and fit the level and the cues.

    Parameters
    ----------
    image, labels, background
        One of each, or lists. `labels` are shaped like a result's, with one id for each whole object and 0
        where nothing is labelled. `background` is a mask of places that hold no object.
    preset, diameter, axes, spacing, recipe, progress, **parameters
        Those of `segment`. A diameter that is left out comes from the labels.

    Returns
    -------
    The new recipe, or the old one unless the new one does better on the objects that were held out.
    """
    given = merged_recipe(recipe, {"preset": preset, "diameter": diameter, **parameters})
    images = _labelled(image, labels, background, axes=axes, spacing=spacing)
    with watching(progress):
        with step(0, 0.05):
            sizes = [given.diameter or labelled.diameter(given) for labelled in images]
            typical = float(np.median(known)) if (known := list(filter(None, sizes))) else None
            start = resolve(
                [each.image for each in images], given.replace(diameter=typical), None, images[0].labels
            )
            recipes = [start.replace(diameter=size or start.diameter) for size in sizes]
            parts, around = Parts.of(find_examples(images, recipes)), surroundings(images, recipes)
        any_kind = given.preset == "auto" and "edge_method" not in given.overrides
        with step(0.05, 1):
            tuned = _improved(parts, around, start, any_kind=any_kind and given.presets_of == "latest")
    shared = known and max(known) < ONE_SIZE * min(known)
    fitted = tuned.recipe.replace(diameter=start.diameter if shared else None, variants=given.variants)
    return tuned._replace(recipe=fitted)
