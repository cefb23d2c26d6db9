"""Which channel shows the cells, and which their nuclei."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_curvseg.engine.cut.confidence import DOUBTFUL
from napari_curvseg.engine.frame import Frame, intensity_limits
from napari_curvseg.engine.network.impression import impression
from napari_curvseg.engine.network.layers import KINDS
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.survey import choose

FLUORESCENT = [KINDS.index(kind) for kind in ("bright-membranes", "nuclei", "cytoplasm")]
WITH_CELLS = [KINDS.index(kind) for kind in ("bright-membranes", "cytoplasm", "transmitted-light")]
WITH_NUCLEI = "bright-membranes", "dark-membranes", "cytoplasm", "transmitted-light"
NUCLEI = KINDS.index("nuclei")
EVIDENT = 0.5  # chance
SAME_STAIN = 0.97  # correlation, from which two colours show one stain
FAR_SURER = 0.15  # confidence
MOST_CHANNELS = 8  # with more, all are combined


def _only(patch: Frame, *channels: int) -> Frame:
    pixels = patch.pixels[list(channels)]
    return replace(patch, pixels=pixels, limits=intensity_limits(pixels, patch.mask), rgb=False)


def _stains(patches: Sequence[Frame]) -> list[int]:
    """The channels that show something of their own. The colours of a photograph are no stains."""
    pixels = np.nan_to_num(np.hstack([p.pixels[:, ::4, ::4].reshape(len(p.pixels), -1) for p in patches]))
    varied = np.flatnonzero(pixels.max(1) > pixels.min(1)).tolist()
    if len(varied) < 2 or not patches[0].rgb:
        return list(varied)
    alike = np.triu(np.corrcoef(pixels[varied]), 1) > SAME_STAIN
    own = [channel for channel, repeats in zip(varied, alike.any(0), strict=True) if not repeats]
    glows = (
        len(own) > 1
        and np.mean([impression(Shown.of(p)).kinds[FLUORESCENT].sum() for p in patches]) > EVIDENT
    )
    return own if glows else []


def _cells_and_nuclei(patches: Sequence[Frame], stains: list[int]) -> tuple[int, int] | None:
    """Their channels, if one evidently shows nuclei and another cells."""
    chances = np.mean([[impression(Shown.of(_only(p, c))).kinds for c in stains] for p in patches], 0)
    cells, nuclei = chances[:, WITH_CELLS].sum(1), chances[:, NUCLEI]
    pairs = np.outer(cells, nuclei) * (1 - np.eye(len(stains)))
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    evident = cells[first] > EVIDENT and nuclei[second] > max(2 * nuclei[first], EVIDENT / 3)
    return (stains[first], stains[second]) if evident else None


def _confidence(patch: Frame, kinds: Sequence[str] = KINDS) -> float:
    return choose([patch], kinds, [None], "latest").confidence


def choose_channels(patches: Sequence[Frame]) -> dict[str, int]:
    """A recipe's `channel` and `nuclei_channel`, or neither if the channels are best combined.

    Markers that show no cells spoil the rest, so a channel goes alone if its cells are then far surer.
    """
    if not 2 <= len(patches[0].pixels) <= MOST_CHANNELS or len(stains := _stains(patches)) < 2:
        return {}
    patch, chosen = patches[len(patches) // 2], {}
    if pair := _cells_and_nuclei(patches, stains):
        chosen = {"channel": pair[0], "nuclei_channel": pair[1]}
    together = _confidence(_only(patch, *pair).parted(), WITH_NUCLEI) if pair else _confidence(patch)
    if together > (DOUBTFUL if pair else 1 - FAR_SURER):
        return chosen
    alone, channel = max((_confidence(_only(patch, channel)), channel) for channel in stains)
    return {"channel": channel} if alone > max(together, DOUBTFUL) + FAR_SURER else chosen
