"""Settle what a recipe leaves open once for a whole batch, and recognise that choice later."""

from collections.abc import Sequence

from napari_curvseg.batch.sources import read_source
from napari_curvseg.engine.errors import Cancelled
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.records import Record, Source
from napari_curvseg.stacks.image import Image
from napari_curvseg.stacks.layout import Layout
from napari_curvseg.stacks.resolve import resolve

MOST_FILES = 5


def left_open(recipe: Recipe) -> set[str]:
    return {
        name for name, value in [("preset", "auto"), ("diameter", None)] if getattr(recipe, name) == value
    }


def chosen(asked: Recipe, used: Recipe) -> tuple[str, ...]:
    """The values that were found by looking at images."""
    return tuple(sorted(left_open(asked) | (used.overrides.keys() - asked.overrides.keys())))


def choice_text(asked: Recipe, used: Recipe) -> str:
    """Such as "preset nuclei and diameter 28 px"; empty if nothing was left open."""
    parts = [f"preset {used.preset}"] * (asked.preset == "auto")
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
        given = ({"preset"} | recipe.overrides.keys()) - left_open(recipe)
        recipe = recipe.replace(**{k: v for k, v in record.recipe if k in source.chosen and k not in given})
    same = all(getattr(recipe, name) == value for name, value in record.recipe if recipe.applies(name))
    return record.recipe if same else None


def choose_for_all(sources: Sequence[Source], recipe: Recipe) -> Recipe:
    """Resolve the recipe on a few files from all over the batch. It stays open if none can be used."""
    count, total = min(len(sources), MOST_FILES), len(sources)
    shares = [sources[i * total // count : (i + 1) * total // count] for i in range(count)]
    images: list[Image] = []
    masks = {}
    for index, share in enumerate(shares):
        with step(index / count / 2, (index + 1) / count / 2):
            for source in share:
                if read := _usable(source, recipe):
                    images.append(read[0])
                    masks[source.mask] = read[1]
                    break
    if not images:
        return recipe
    sizes = [image.spacing[-1] if image.spacing else 0 for image in images]
    in_pixels = {"diameter", "diameter_unit", "min_diameter", "max_diameter"} & recipe.overrides.keys()
    if 0 < min(sizes) < 0.99 * max(sizes) and not in_pixels:  # several magnifications
        recipe = recipe.replace(diameter_unit="um")
    with step(0.5, 1):
        return resolve(images, recipe, masks.popitem()[1] if len(masks) == 1 else None)


def _usable(source: Source, recipe: Recipe) -> tuple[Image, object] | None:
    """The image and mask, unless they will fail; that is reported when their turn comes."""
    try:
        image, mask = read_source(source, recipe)
        layout = Layout(image, recipe)
        layout.frame(layout.indices[0], [slice(0, 8)] * len(layout.space), mask=mask)
        recipe.pixels(1, layout.pixel_size)
    except Cancelled:
        raise
    except Exception:
        return None
    return image, mask
