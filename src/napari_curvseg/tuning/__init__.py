"""Fit a recipe to a few objects that the user has labelled, and teach its network."""

import warnings
from collections.abc import Sequence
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
from napari_curvseg.tuning.examples import Example, Labelled, counts, find_examples, held_out
from napari_curvseg.tuning.scores import Counts
from napari_curvseg.tuning.search import fit_cues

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


def _fitted(examples: list[Example], recipe: Recipe) -> list[Recipe]:
    """The candidates for the new recipe."""
    with step(0, 0.15):
        recipe = fit_cues(examples, recipe)
    if not recipe.applies("taught"):
        return [recipe]
    if not can_teach():
        warnings.warn(WITHOUT_TEACH, stacklevel=3)
        return [recipe]
    from napari_curvseg.tuning.teaching import teach

    with step(0.15, 1):
        return teach(examples, recipe)


def _judged(examples: list[Example], recipe: Recipe) -> Counts:
    """The counts. A network's are those at a few diameters together, which evens out luck."""
    scales = JUDGED_SCALES if recipe.applies("taught") else [1]
    varied = [replace(each, diameter=each.diameter * scale) for scale in scales for each in examples]
    return counts(varied, recipe)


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
            learn, judge = held_out(
                find_examples(images, [start.replace(diameter=d or start.diameter) for d in sizes])
            )
            candidates = []
        if any(example.count for example in learn):
            with step(0.05, 0.95):
                free = (
                    given.preset == "auto"
                    and "edge_method" not in given.overrides
                    and given.presets_of == "latest"
                )
                candidates = _fitted(learn, _best_kind(learn, start) if free else start)
        scored = [(_judged(judge, candidate), candidate) for candidate in (start, *candidates)]
    before = scored[0][0]
    no_worse = [pair for pair in scored if pair[0].f1[0] >= before.f1[0]]
    after, fitted = max(no_worse, key=lambda pair: pair[0].soft_f1[0])
    shared = known and max(known) < ONE_SIZE * min(known)
    fitted = fitted.replace(diameter=start.diameter if shared else None, variants=given.variants)
    return Tuning(fitted, float(before.f1[0]), float(after.f1[0]))
