"""What the network is shown."""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.network.layers import PLANES
from napari_curvseg.engine.smoothing import blur, enlarge, shrink

KNEE = 1 / 3  # of the intensity range; values are linear below it, and logarithmic above
BLOCK = 4  # pixels that are pooled before the wide blurs
SURROUNDINGS = 12  # pixels over which the local mean and amplitude are taken
FLAT = 0.004  # a lower amplitude is not lifted to full contrast


def _local_mean(stack: Floats) -> Floats:
    factors = 1, BLOCK, BLOCK
    return enlarge(blur(shrink(stack, factors), SURROUNDINGS / BLOCK, (np.inf, 1, 1)), factors, stack.shape)


def _compressed(values: Floats) -> Floats:
    return np.asarray(np.arcsinh(values / np.float32(KNEE)) / np.float32(np.arcsinh(1 / KNEE)))


def network_input(channels: Floats, nuclei: Floats | None = None) -> Floats:
    """For each picture of a stack: brightness, local contrast, the nuclei, and two opponent colours.

    `channels` holds a grey stack or a red, green and blue one, with the frame's limits at 0 and 1.
    Local contrast shows faint walls, and brightness tells them from an empty background.
    """
    channels = _compressed(channels)
    grey = channels.mean(0)
    detail = grey - _local_mean(grey)
    planes = np.zeros((len(grey), PLANES, *grey.shape[1:]), np.float32)
    planes[:, 0] = (2 * grey - 1).clip(-4, 4)
    planes[:, 1] = (0.7 * detail / (_local_mean(abs(detail)) + FLAT)).clip(-5, 5)
    if nuclei is not None:
        planes[:, 2] = (2 * _compressed(nuclei) - 0.7).clip(-1.5, 3)
    if len(channels) == 3:
        red, green, blue = channels
        planes[:, 3], planes[:, 4] = (
            (3 * (red - green)).clip(-3, 3),
            (3 * (blue - (red + green) / 2)).clip(-3, 3),
        )
    return planes
