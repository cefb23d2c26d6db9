"""Seeds as the engine takes them."""

import numpy as np

from napari_curvseg.engine.arrays import Array, Ints
from napari_curvseg.engine.errors import CurvsegError


def checked_seeds(seeds: Array) -> Ints:
    if seeds.dtype.kind not in "bui" or seeds.min() < 0 or seeds.max() >= 2**31 - 1:
        raise CurvsegError("The seeds must be a label image: 0 for none, and a whole number for each object.")
    return seeds.astype(np.int32)
