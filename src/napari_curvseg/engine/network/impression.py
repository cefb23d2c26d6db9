"""What the network takes a picture for: which kind, and how wide its cells are.

It judges each level of a pyramid alone. A texture can pass for cells at one level, but only the true size
is named by all of them, so their answers are multiplied: Yu's agreement across scales.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.network.layers import DIAMETER, SIZES, UNKNOWN
from napari_curvseg.engine.network.maps import Shown
from napari_curvseg.engine.network.runtime import network
from napari_curvseg.engine.network.weights import LATEST
from napari_curvseg.engine.parallel import Window, blocks, parallel_map
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.smoothing import shrink

CROP, MOST_CROPS = 192, 4  # pixels a side, and how many of them stand for one level
SMALLEST_LEVEL = 48  # pixels a side
DIAMETERS = np.geomspace(5, 400, 128)  # pixels
BLANK = 0.4  # a picture is blank if no level gives that a lower chance
BLANK_DIAMETER = 2.0 * DIAMETER  # at which the noise of a blank picture is averaged away
FINER = 1.3  # a diameter that is smaller by this factor is another answer
DOUBT = 0.02  # the chance that a level's answer is wrong, however sure it is
CLEAR_RANGE = 0.9  # octaves around the working size, within which a level tells the kind best


class Impression(NamedTuple):
    """The chance of each of the `KINDS` and then of no cells, and the likeliest diameter in pixels.

    `finer` says that the finest level alone names a much smaller one: the cells may then be colonies.
    """

    kinds: Floats
    diameter: float
    finer: bool = False


def lively_windows(grey: Floats, side: int, most: int) -> list[Window]:
    """Squares from the livelier half of a picture: a field may be mostly empty."""
    windows = blocks(grey.shape, (side, side))
    windows.sort(key=lambda window: -float(grey[window][::3, ::3].std()))
    return windows[: max(len(windows) // 2, most)][:: max(len(windows) // 2 // most, 1)][:most]


def glance(shown: Shown, most: int = MOST_CROPS) -> tuple[Floats, Floats]:
    """The chances of the kinds and of the `SIZES`, in a picture as it is."""
    windows, survey = lively_windows(shown.channels.mean(0), CROP, most), network(LATEST, UNKNOWN)
    with step(0, 0):
        found = parallel_map(lambda window: survey(shown.planes(None, *window))[0], windows)
    places = np.concatenate([answers.reshape(len(answers), -1) for answers in found], 1)
    logits = places[1:] @ softmax(places[0])
    return softmax(logits[: UNKNOWN + 1]), softmax(logits[UNKNOWN + 1 :])


def _pyramid(shown: Shown) -> dict[int, Shown]:
    """The picture, shrunk by each power of two."""
    levels, factor = {1: shown}, 1
    while min(shown.channels.shape[1:]) >= 2 * SMALLEST_LEVEL and factor * DIAMETER < DIAMETERS[-1]:
        nuclei = None if shown.nuclei is None else shrink(shown.nuclei, (2, 2))
        shown, factor = Shown(shrink(shown.channels, (1, 2, 2)), nuclei), 2 * factor
        levels[factor] = shown
    return levels


def impression(shown: Shown, diameter: float | None = None) -> Impression:
    """Judge a picture. If the `diameter` is known, only the kind is open."""
    levels = _pyramid(shown)
    if diameter is not None:
        wanted = diameter / DIAMETER
        nearest = min(levels, key=lambda factor: abs(np.log(wanted / factor)))
        return Impression(glance(levels[nearest])[0], diameter)
    factors, answers = list(levels), list(map(glance, levels.values()))
    if min(kinds[UNKNOWN] for kinds, _ in answers) > BLANK:
        return Impression(np.eye(UNKNOWN + 1)[UNKNOWN], BLANK_DIAMETER)
    belief = sum(
        (1 - kinds[UNKNOWN]) * np.log(np.interp(np.log(DIAMETERS / factor), np.log(SIZES), sizes) + DOUBT)
        for factor, (kinds, sizes) in zip(factors, answers, strict=True)
    )
    diameter = float(DIAMETERS[np.argmax(belief)])
    weights = softmax(-0.5 * (np.log2(diameter / DIAMETER / np.array(factors)) / CLEAR_RANGE) ** 2)
    finer = FINER * np.exp(answers[0][1] @ np.log(SIZES)) < diameter
    return Impression(weights @ np.array([kinds for kinds, _ in answers]), diameter, bool(finer))
