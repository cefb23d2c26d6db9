"""What the network is shown."""

import numpy as np
from numpy.typing import NDArray

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.network.layers import PLANES
from napari_curvseg.engine.smoothing import blur, enlarge, shrink

Bytes = NDArray[np.uint8]

ZERO, STEP = 128, 1 / 32  # the byte that stands for 0, and what each one more adds
KNEE = 1 / 3  # of the intensity range; values are linear below it, and logarithmic above
BLOCK = 4  # pixels that are pooled before the wide blurs
SURROUNDINGS = 12  # pixels over which the local mean and amplitude are taken
FLAT = 0.004  # a lower amplitude is not lifted to full contrast
CONTRAST = 0.7  # what a detail of the local amplitude becomes
GREY, NUCLEI, COLOUR = (2.0, -1.0), (2.0, -0.7), (3.0, 0.0)  # the gain and the offset of each one's level


def _local_mean(stack: Floats) -> Floats:
    factors = 1, BLOCK, BLOCK
    return enlarge(blur(shrink(stack, factors), SURROUNDINGS / BLOCK, (np.inf, 1, 1)), factors, stack.shape)


def _compressed(values: Floats) -> Floats:
    return np.asarray(np.arcsinh(values / np.float32(KNEE)) / np.float32(np.arcsinh(1 / KNEE)))


def _contrast(values: Floats, least: float | Floats = FLAT) -> tuple[Floats, Floats]:
    """The detail, and its local amplitude."""
    detail = values - _local_mean(values)
    return detail, _local_mean(abs(detail)) + least


@kernel
def _pack(values: Floats, gain: float, offset: float, detail: Floats, amplitude: Floats, out: Bytes) -> None:
    for p in range(len(values)):
        level, contrast = gain * values[p] + offset, CONTRAST * detail[p] / amplitude[p]
        out[p * PLANES] = min(max(level / STEP + ZERO + 0.5, 0), 255)
        out[p * PLANES + 1] = min(max(contrast / STEP + ZERO + 0.5, 0), 255)


def network_input(channels: Floats, nuclei: Floats | None = None) -> Bytes:
    """The level and the local contrast of the brightness, the nuclei and two opponent colours, channels last.

    `channels` holds a grey stack or a red, green and blue one, with the frame's limits at 0 and 1.
    Local contrast shows faint walls, and the level tells them from an empty background.
    """
    planes = np.full((*channels.shape[1:], PLANES), ZERO, np.uint8)

    def add(place: int, values: Floats, level: tuple[float, float], least: float | Floats = FLAT) -> Floats:
        detail, amplitude = _contrast(values, least)
        out = planes.ravel()[2 * place :]
        _pack(values.ravel(), *level, detail.ravel(), amplitude.ravel(), out)
        return amplitude

    channels = _compressed(channels)
    amplitude = add(0, channels[0] if len(channels) == 1 else channels.mean(0), GREY)
    if nuclei is not None:
        add(1, _compressed(nuclei), NUCLEI)
    if len(channels) == 3:  # a tint that is faint beside the brightness's detail stays faint
        red, green, blue = channels
        add(2, red - green, COLOUR, amplitude)
        add(3, blue - (red + green) / 2, COLOUR, amplitude)
    return planes


def as_numbers(planes: Bytes) -> Floats:
    """What the bytes stand for."""
    return np.asarray((planes - np.float32(ZERO)) * np.float32(STEP))
