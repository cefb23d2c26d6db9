"""What `auto` sees in patches of the images: their kind, and their cells' diameter.

The network names the likely kinds and a diameter. Each is then tried on a few dozen cells, which sharpens
the diameter and shows which kind gives the most confident cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.network.impression import Impression, impression
from napari_curvseg.engine.network.layers import KINDS, UNKNOWN
from napari_curvseg.engine.network.shown import Shown, mirror_images
from napari_curvseg.engine.survey.regions import REGION_KINDS, choose_regions
from napari_curvseg.engine.survey.trials import SMALLEST, Trial, trial
from napari_curvseg.engine.survey.variants import is_computed_map

LIKELY = 0.12  # a kind is tried if its chance is this share of the likeliest one's
MOST_TRIED = 3
CONFIDENCE_POWER = 5  # how much a trial's confidence counts beside the chance of its kind
DOUBTS = 2  # cells of even odds that join a trial's
IMPRESSION_SHARE, FAR_OFF = 0.25, 2  # in the diameter's logarithm, and a ratio of diameters
WITH_MICROBES = "transmitted-light", "cytoplasm"
SURE, COLONY = 0.8, 2.5  # below this confidence, a second trial starts so many times smaller
BLANK = 0.8  # chance of no cells, from which nothing is tried
BLANK_KIND = "nuclei"


class Choice(NamedTuple):
    """A kind, for each patch the cells' diameter in its pixels, and the confidence of any trial's cells."""

    kind: str
    diameters: list[float]
    confidence: float = 0


def _assurance(*trials: Trial) -> float:
    """The cells' confidence, held back where they are few, so that one sure blob does not outdo a tissue."""
    count = sum(found.cells for found in trials)
    return float((count * np.mean([found.confidence for found in trials]) + DOUBTS / 2) / (count + DOUBTS))


def _surest(patch: Frame, kind: str, diameter: float) -> Trial:
    """A trial from the network's estimate. Few or doubtful cells may be colonies of microbes."""
    first = trial(patch, kind, diameter)
    if _assurance(first) >= SURE or kind not in WITH_MICROBES:
        return first
    finer = trial(patch, kind, max(diameter / COLONY, SMALLEST))
    return finer if finer.confidence > min(first.confidence, SURE) else first


def _blended(first: Impression, tried: Trial) -> float:
    """A trial sees only a part of the patch, so the network's estimate keeps a say, unless it is far off."""
    ratio = first.diameter / tried.diameter
    return float(
        tried.diameter * ratio**IMPRESSION_SHARE if 1 / FAR_OFF < ratio < FAR_OFF else tried.diameter
    )


def _tried(kind: str, patches: Sequence[Frame], seen: Sequence[Impression], fixed: bool) -> Choice:
    trials = [_surest(patch, kind, first.diameter) for patch, first in zip(patches, seen, strict=True)]
    diameters = [first.diameter for first in seen] if fixed else list(map(_blended, seen, trials))
    return Choice(kind, diameters, _assurance(*trials))


def choose(
    patches: Sequence[Frame], kinds: Sequence[str], diameters: Sequence[float | None], presets_of: str
) -> Choice:
    """The best of some `kinds`. Diameters that are given stay."""
    if set(kinds) <= set(REGION_KINDS):
        given = [diameter for diameter in diameters if diameter]
        return Choice(kinds[0], given) if given else Choice(*choose_regions(patches, kinds, presets_of))
    pictures = [Shown.of(patch, mirror_images) for patch in patches]  # streaks would pass for fibres
    seen = [impression(shown, given) for shown, given in zip(pictures, diameters, strict=True)]
    chances = np.mean([found.kinds for found in seen], 0)
    odds = {kind: chances[KINDS.index(kind)] for kind in kinds}
    likely = [
        kind for kind in sorted(odds, key=odds.__getitem__)[::-1] if odds[kind] >= LIKELY * max(odds.values())
    ]
    fixed = None not in diameters
    if likely[0] == "regions" and chances[UNKNOWN] < BLANK:
        return choose(patches, REGION_KINDS, diameters, presets_of)
    if chances[UNKNOWN] >= BLANK:
        return Choice(BLANK_KIND if BLANK_KIND in kinds else likely[0], [found.diameter for found in seen])
    likely = [kind for kind in likely[:MOST_TRIED] if kind != "regions"]
    if "bright-membranes" in likely[1:] and is_computed_map(patches[0], seen[0].diameter):
        likely = ["bright-membranes"]  # no camera took it, whatever it looks like
    if fixed and len(likely) == 1:
        return Choice(likely[0], [found.diameter for found in seen])
    trials = [_tried(kind, patches, seen, fixed) for kind in likely]
    return max(trials, key=lambda tried: odds[tried.kind] * tried.confidence**CONFIDENCE_POWER)
