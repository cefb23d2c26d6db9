"""A frame as the network sees it."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats, Ints, Mask
from napari_curvseg.engine.frame import Frame, nearest_within, scaled
from napari_curvseg.engine.network.resampling import Resampling
from napari_curvseg.engine.parallel import by_slabs, in_background

SEAM = 2  # pixels beside a masked area, which may be blended with it
RANGE = -50, 200  # of the scaled intensities


def mirror_images(valid: Mask) -> tuple[Ints, ...]:
    """An index that mirrors each pixel in its nearest valid one, and always ends on a valid one."""
    nearest = nearest_within(valid)
    places: tuple[Ints, ...] = np.ix_(*map(np.arange, valid.shape))
    beyond = tuple(
        (2 * near - own).clip(0, n - 1) for near, own, n in zip(nearest, places, valid.shape, strict=True)
    )
    return tuple(near[beyond] for near in nearest)


class Shown(NamedTuple):
    """One grey channel or three colours, and perhaps the nuclei."""

    channels: Floats
    nuclei: Floats | None

    @classmethod
    def of(cls, frame: Frame, fill: Callable[[Mask], tuple[Ints, ...]] = nearest_within) -> "Shown":
        """Pixels that are not valid take the values of valid ones, so that their rim is no contour."""
        sources = None
        if frame.valid is not None and frame.valid.any():
            sound = in_background(ndi.minimum_filter, frame.valid, 2 * SEAM + 1)
            sources = fill(sound if sound.sum() > frame.valid.sum() / 2 else frame.valid)

        def filled(pixels: Floats, limits: Floats) -> Floats:
            values = by_slabs(lambda part: scaled(part, limits, RANGE), pixels)
            return values if sources is None else values[sources]

        channels = list(map(filled, frame.pixels, frame.limits))
        nuclei = None if frame.nuclei is None else filled(frame.nuclei.pixels[0], frame.nuclei.limits[0])
        if frame.rgb:
            return cls(np.stack(channels), nuclei)
        return cls((channels[0] if len(channels) == 1 else np.mean(channels, 0))[None], nuclei)

    def changed(self, change: Callable[[Floats], Floats]) -> "Shown":
        """With a change to the last axes of the channels and the nuclei."""
        return Shown(change(self.channels), None if self.nuclei is None else change(self.nuclei))

    def part(self, *window: slice) -> "Shown":
        return self.changed(itemgetter((..., *window)))

    def as_stack(self) -> "Shown":
        """A picture as a stack of one plane."""
        return self.changed(lambda array: np.expand_dims(array, -3))

    def onto(self, grid: Resampling) -> "Shown":
        return self.changed(grid.onto)
