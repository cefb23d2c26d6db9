"""Settle what a recipe leaves open once for a whole batch, and recognise that choice later."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from napari_curvseg.batch.sources import read_source
from napari_curvseg.engine.errors import Cancelled
from napari_curvseg.engine.progress import each, report, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.images import read_stored
from napari_curvseg.io.records import Record, Source
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.stacks.result import Result

MOST_FILES = 5
R = TypeVar("R")


class Sample(NamedTuple):
    source: Source
    image: Image
    mask: Any


def left_open(recipe: Recipe) -> set[str]:
    return {
        name for name, value in [("preset", "auto"), ("diameter", None)] if getattr(recipe, name) == value
    }


def with_choices(source: Source, asked: Recipe, result: Result, *, alone: bool) -> Source:
    """The source as its outputs record it: with the values that were found by looking at images."""
    chosen = sorted(left_open(asked) | (result.recipe.overrides.keys() - asked.overrides.keys()))
    weights = result.frames[0].affinity.cue_weights if result.keeps_stages else {}
    cues = ", ".join(f"{cue} {weight:.3g}" for cue, weight in weights.items())
    return source.model_copy(
        update={"asked": asked.preset, "chosen": tuple(chosen), "alone": alone, "cue_weights": cues}
    )


def choice_text(asked: Recipe, used: Recipe) -> str:
    """Such as "preset nuclei and diameter 28 px"; empty if nothing was left open."""
    parts = [f"preset {used.preset}"] * (asked.preset != used.preset)
    if asked.diameter is None and used.diameter:
        parts.append(f"diameter {used.diameter:g} {used.diameter_unit}")
    return " and ".join(parts)


def as_recorded(recipe: Recipe, record: Record, *, alone: bool = False) -> Recipe | None:
    """The record's recipe, if it is what `recipe` became in an earlier run."""
    if record.recipe is None or not record.inputs:
        return None
    if left_open(recipe):
        source = record.inputs[0]
        if source.alone != alone or not left_open(recipe) <= set(source.chosen):
            return None
        found = set(source.chosen) - {"preset"} - (recipe.overrides.keys() - left_open(recipe))
        found |= {"preset"} if recipe.preset == source.asked else set()
        recipe = recipe.replace(**{name: value for name, value in record.recipe if name in found})
    same = all(getattr(recipe, name) == value for name, value in record.recipe if recipe.applies(name))
    return record.recipe if same else None


def choose_for_all(sources: Sequence[Source], recipe: Recipe) -> Recipe:
    """Resolve the recipe on a few files from all over the batch. It stays open if none can be used."""
    count, total = min(len(sources), MOST_FILES), len(sources)
    shares = [sources[i * total // count : (i + 1) * total // count] for i in range(count)]
    with step(0, 0.2):
        samples = [sample for sample in each(partial(_first_usable, recipe), shares) if sample]
    in_pixels = {"diameter", "diameter_unit", "min_diameter", "max_diameter"} & recipe.overrides.keys()
    if samples and all(sample.image.spacing for sample in samples) and not in_pixels:
        with step(0.2, 0.3):
            sizes = list(filter(None, each(partial(_attempt, _pixel_size), sources)))
        if sizes and min(sizes) < 0.99 * max(sizes):  # several magnifications
            recipe = recipe.replace(diameter_unit="um")
    with step(0.3, 1):
        # A file that is damaged within spoils the first attempt. It is reported when its turn comes.
        return _attempt(_resolved, samples, recipe) or _resolved(
            [sample for sample in samples if _attempt(_resolved, [sample], recipe)], recipe
        )


def _pixel_size(source: Source) -> float | None:
    if source.spacing:
        return source.spacing[-1]
    return read_stored(source.file, source.series, lazy=True).steps.get("X")


def _resolved(samples: Sequence[Sample], recipe: Recipe) -> Recipe:
    if not samples:
        return recipe
    one_mask = len({sample.source.mask for sample in samples}) == 1
    return resolve([sample.image for sample in samples], recipe, samples[0].mask if one_mask else None)


def _first_usable(recipe: Recipe, sources: Sequence[Source]) -> Sample | None:
    def sample(source: Source) -> Sample:
        image, mask = read_source(source, recipe)
        layout = Layout(image, recipe)
        layout.frame(layout.indices[0], [slice(0, 8)] * len(layout.space), mask=mask)
        return Sample(source, image, mask)

    return next(filter(None, (_attempt(sample, source) for source in sources)), None)


def _attempt(work: Callable[..., R], *arguments: Any) -> R | None:
    report(0)
    try:
        return work(*arguments)
    except Cancelled:
        raise
    except Exception:
        return None
