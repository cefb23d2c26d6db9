"""Settle what a recipe leaves open once for a whole batch, and recognise that choice later."""

import math
from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from statistics import mode
from typing import NamedTuple

from napari_curvseg.batch.entries import Entry
from napari_curvseg.batch.sources import read_source
from napari_curvseg.engine.errors import Cancelled, CurvsegError
from napari_curvseg.engine.progress import each, step
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.io.recipes import RecipeAsText
from napari_curvseg.io.records import Source
from napari_curvseg.stacks.resolve import resolve
from napari_curvseg.stacks.result import Result
from napari_curvseg.stacks.sheets import NOTICE

MOST_FILES = 5
OTHER_MAGNIFICATION = 1.2  # the ratio of two pixel sizes from which one diameter in pixels cannot suit both
OPEN = {"preset": "auto", "diameter": None, "z": "auto"}
"""The values that leave a parameter to be found by looking."""
LENGTHS = ("min_diameter", "max_diameter", "cortex_width", "band_width")
"""The parameters that share the diameter's unit."""


class Plan(NamedTuple):
    """A batch's recipe, and the pixel size at which its diameter holds, if that is in pixels.

    A diameter that was `chosen` is converted for other pixel sizes.
    """

    recipe: RecipeAsText
    pixel_size: float | None = None
    chosen: bool = False
    per_file: bool = False

    def recipe_for(self, pixel_size: float | None) -> Recipe:
        recipe, usual = self.recipe, self.pixel_size
        if not (usual and pixel_size and recipe.diameter) or recipe.diameter_unit == "um":
            return recipe
        if self.chosen:
            return recipe.replace(diameter=recipe.diameter * (usual / pixel_size))
        if max(usual, pixel_size) > OTHER_MAGNIFICATION * min(usual, pixel_size):
            raise CurvsegError(
                f"Its pixels are {pixel_size:.3g} µm wide and other files' {usual:.3g} µm, so one diameter in"
                " pixels cannot suit both: give the diameter in micrometres, or leave it out."
            )
        return recipe

    def agrees(self, entry: Entry) -> bool:
        """Whether an image's results belong with this plan's. Those that a user made by hand always do."""
        return entry.by_hand or self.gave(entry)

    def gave(self, entry: Entry) -> bool:
        recipe = self.recipe_for(entry.pixel_size) if self.chosen else self.recipe
        return became(recipe, entry, alone=self.per_file)


def left_open(recipe: Recipe) -> set[str]:
    return {name for name, value in OPEN.items() if getattr(recipe, name) == value}


def with_choices(source: Source, asked: Recipe, used: Recipe, result: Result, *, alone: bool) -> Source:
    """The source as its outputs record it: with the values that were found by looking at images."""
    chosen = sorted(left_open(asked) | (used.overrides.keys() - asked.overrides.keys()))
    weights = result.frames[0].affinity.cue_weights if result.keeps_stages else {}
    cues = ", ".join(f"{cue} {weight:.3g}" for cue, weight in weights.items())
    return source.model_copy(
        update={"asked": asked.preset, "chosen": tuple(chosen), "alone": alone, "cue_weights": cues}
    )


def choice_text(asked: Recipe, used: Recipe) -> str:
    """Such as "preset nuclei and diameter 28 px"; empty if nothing was left open."""
    parts = [f"preset {used.preset}"] if asked.preset != used.preset else []
    if asked.diameter is None and used.diameter:
        parts.append(f"diameter {used.diameter:.3g} {used.diameter_unit}")
    if asked.channel != used.channel:
        nuclei = "" if used.nuclei_channel is None else f" with nuclei in channel {used.nuclei_channel}"
        parts.append(f"channel {used.channel}{nuclei}")
    if asked.z != used.z == "surface":
        parts.append("z surface")
    return " and ".join(parts)


def became(recipe: Recipe, entry: Entry, *, alone: bool = False) -> bool:
    """Whether an entry's recipe is what `recipe` became in an earlier run."""
    source, unset = entry.source, left_open(recipe) - {"z"}
    if unset and (source.alone != alone or not unset <= set(source.chosen)):
        return False
    found = left_open(recipe) | (set(source.chosen) - {"preset"} - recipe.overrides.keys())
    if recipe.preset == source.asked:
        found.add("preset")
    if "presets_of" not in recipe.model_fields_set:  # a batch goes on with the presets that it began with
        found.add("presets_of")
    now = recipe.replace(**{name: value for name, value in entry.recipe if name in found}).in_effect
    then = entry.recipe.in_effect
    for values in (now, then):
        values.pop("variants", None)  # which has had its effect on the preset
    return math.isclose(now.pop("diameter") or 0, then.pop("diameter") or 0) and now == then


def make_plan(
    asked: Recipe,
    entries: Collection[Entry],
    sources: Sequence[Source],
    say: Callable[[str], object],
    *,
    per_file: bool,
) -> Plan:
    """Files that join a folder of results are segmented like those that are already in it."""
    if per_file:
        return Plan(asked, per_file=True)
    fitting = [entry for entry in entries if not entry.by_hand and became(asked, entry)]
    earlier = min(fitting, key=lambda entry: not entry.pixel_size, default=None)
    if earlier:
        pixel_size = earlier.pixel_size or _pixel_size(earlier, sources)
        plan = Plan(earlier.recipe, pixel_size, chosen=asked.diameter is None)
    else:
        plan = _choose(asked, sources)
    if choice := choice_text(asked, plan.recipe):
        if plan.chosen and plan.pixel_size and plan.recipe.diameter_unit == "px":
            choice += f" (at {plan.pixel_size:.3g} µm a pixel)"
        kept = f"Keeping {choice}, as chosen for the earlier results."
        say(kept if earlier else f"Chose {choice} for all the files.")
    if asked.z != plan.recipe.z == "surface":
        say(NOTICE)
    return plan


def _pixel_size(entry: Entry, sources: Sequence[Source]) -> float | None:
    """From the image itself, for an entry that a project does not back."""
    for source in [*(s for s in sources if s.checksum == entry.source.checksum), entry.source]:
        try:
            return read_source(source)[0].pixel_size
        except CurvsegError:
            continue
    return None


def _choose(asked: Recipe, sources: Sequence[Source]) -> Plan:
    """Resolve the recipe on a few files from all over the batch, and take the most typical answer."""
    count, total, chosen = min(len(sources), MOST_FILES), len(sources), asked.diameter is None
    shares = [sources[i * total // count : (i + 1) * total // count] for i in range(count)]
    plans = [plan for plan in each(lambda share: _first_usable(asked, share), shares) if plan]
    if not plans:
        return Plan(asked)
    sizes = [plan.pixel_size for plan in plans if plan.pixel_size]
    calibrated = len(sizes) == len(plans)
    preset = mode(plan.recipe.preset for plan in plans)
    plans = [plan for plan in plans if plan.recipe.preset == preset]
    reading = attrgetter("z", "channel", "nuclei_channel")
    usual = mode(reading(plan.recipe) for plan in plans)
    plans = [plan for plan in plans if reading(plan.recipe) == usual]
    if not chosen:
        return Plan(plans[0].recipe, mode(sizes) if sizes else None)
    to_microns = calibrated and asked.diameter_unit == "px"
    plans.sort(key=lambda plan: (plan.recipe.diameter or 0) * ((to_microns and plan.pixel_size) or 1))
    recipe, size, *_ = plans[(len(plans) - 1) // 2]
    in_pixels = {"diameter_unit", *LENGTHS} & asked.overrides.keys()
    if to_microns and size and recipe.diameter and not in_pixels and min(sizes) < 0.99 * max(sizes):
        recipe = recipe.replace(diameter=float(f"{recipe.diameter * size:.3g}"), diameter_unit="um")
    return Plan(recipe, size, chosen=True)


def _first_usable(asked: Recipe, sources: Sequence[Source]) -> Plan | None:
    """The plan for the first source that can be read. The others are reported when their turn comes."""
    for source in sources:
        try:
            image, mask = read_source(source)
            with step(0, 1):
                return Plan(resolve([image], asked, mask), image.pixel_size)
        except Cancelled:
            raise
        except Exception:
            continue
    return None
