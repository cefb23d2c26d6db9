"""What the network takes a picture for: which kind, and how wide its cells are.

It judges each level of a pyramid alone. A texture can pass for cells at one level, but only the true size
is named by all of them, so their answers are multiplied: Yu's agreement across scales.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.network.layers import DIAMETER, SIZES, UNKNOWN
from napari_curvseg.engine.network.planes import network_input
from napari_curvseg.engine.network.resampling import Resampling
from napari_curvseg.engine.network.runtime import network
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.network.weights import LATEST
from napari_curvseg.engine.parallel import Window, blocks, quietly
from napari_curvseg.engine.smoothing import shrink

CROP, MOST_CROPS = 192, 4  # pixels a side, and how many of them stand for one level
ENLARGED = 144  # pixels a side of the part that is also seen at twice the size
SMALLEST_LEVEL = 48  # pixels a side
FULL_SAY = 160  # pixels a side; a smaller level shows few cells, or a colony that looks like one
DIAMETERS = np.geomspace(5, 400, 128)  # pixels
BLANK = 0.4  # a picture is blank if no level gives that a lower chance
BLANK_DIAMETER = 2.0 * DIAMETER  # at which the noise of a blank picture is averaged away
DOUBT = 0.02  # the chance that a level's answer is wrong, however sure it is
CLEAR_RANGE = 0.9  # octaves around the working size, within which a level tells the kind best


class Impression(NamedTuple):
    """The chance of each of the `KINDS` and then of no cells, and the likeliest diameter in pixels."""

    kinds: Floats
    diameter: float


def lively_windows(grey: Floats, side: int, most: int) -> list[Window]:
    """Squares from the livelier half of a picture: a field may be mostly empty."""
    windows = blocks(grey.shape, (side, side))
    windows.sort(key=lambda window: -float(grey[window][::3, ::3].std()))
    return windows[: max(len(windows) // 2, most)][:: max(len(windows) // 2 // most, 1)][:most]


def glances(pictures: Sequence[Shown]) -> list[tuple[Floats, Floats]]:
    """For each picture as it is, the chances of the kinds and of the `SIZES`."""
    survey = network(LATEST, UNKNOWN)
    crops = [
        (k, w)
        for k, shown in enumerate(pictures)
        for w in lively_windows(shown.channels.mean(0), CROP, MOST_CROPS)
    ]
    found = quietly(lambda crop: survey(network_input(*pictures[crop[0]].part(*crop[1]).as_stack())), crops)

    def pooled(number: int) -> tuple[Floats, Floats]:
        own = [
            part.reshape(-1, part.shape[-1]) for part, (k, _) in zip(found, crops, strict=True) if k == number
        ]
        places = survey.logits[np.concatenate(own)].T
        logits = places[1:] @ softmax(places[0])
        return softmax(logits[: UNKNOWN + 1]), softmax(logits[UNKNOWN + 1 :])

    return list(map(pooled, range(len(pictures))))


def _pyramid(shown: Shown) -> dict[float, Shown]:
    """The picture, shrunk by each power of two, and its liveliest part at twice the size."""
    (window,) = lively_windows(shown.channels.mean(0), ENLARGED, 1)
    part = shown.part(*window)
    levels, factor = {0.5: part.onto(Resampling(part.channels.shape[1:], (0, 0), (0.5, 0.5))), 1: shown}, 1
    while min(shown.channels.shape[1:]) >= 2 * SMALLEST_LEVEL and factor * DIAMETER < DIAMETERS[-1]:
        shown, factor = shown.changed(lambda array: shrink(array, (1, 2, 2)[-array.ndim :])), 2 * factor
        levels[factor] = shown
    return levels


def impression(shown: Shown, diameter: float | None = None) -> Impression:
    """Judge a picture. If the `diameter` is known, only the kind is open."""
    levels = _pyramid(shown)
    if diameter is not None:
        wanted = diameter / DIAMETER
        nearest = min(levels, key=lambda factor: abs(np.log(wanted / factor)))
        return Impression(glances([levels[nearest]])[0][0], diameter)
    factors, answers = list(levels), glances(list(levels.values()))
    if min(kinds[UNKNOWN] for kinds, _ in answers) > BLANK:
        return Impression(np.eye(UNKNOWN + 1)[UNKNOWN], BLANK_DIAMETER)
    belief = np.zeros(len(DIAMETERS))
    for (factor, level), (kinds, sizes) in zip(levels.items(), answers, strict=True):
        say = (1 - kinds[UNKNOWN]) * min(level.channels[0].size ** 0.5 / FULL_SAY, 1)
        belief += say * np.log(np.interp(np.log(DIAMETERS / factor), np.log(SIZES), sizes) + DOUBT)
    diameter = float(DIAMETERS[np.argmax(belief)])
    weights = softmax(-0.5 * (np.log2(diameter / DIAMETER / np.array(factors)) / CLEAR_RANGE) ** 2)
    return Impression(weights @ np.array([kinds for kinds, _ in answers]), diameter)
