"""One picture or volume, as the stages see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask, Spacing
from napari_curvseg.engine.parallel import by_slabs, in_background

SAMPLES = 1 << 17  # pixels that stand for a frame's intensities
DARKEST, BRIGHTEST = -0.25, 5  # where outliers are clipped, with the dark and bright limits at 0 and 1
PERCENTILES = 0.5, 98, 99.8  # the dark limit, the top of the bulk of the pixels, and the bright limit
DEBRIS = 2.5  # the bright limit is at most this many times as far from the dark one as the bulk's top


def scaled(pixels: Array, limits: Floats, bounds: tuple[float, float] = (DARKEST, BRIGHTEST)) -> Floats:
    """The limits at 0 and 1. Outliers are clipped at the bounds, and NaN counts as the darkest."""
    dark, bright = limits
    return np.asarray(
        np.fmin(np.fmax((pixels - dark) / ((bright - dark) or 1), bounds[0]), bounds[1]), np.float32
    )


def nearest_within(valid: Mask) -> tuple[Ints, ...]:
    """An index that gives each pixel its nearest valid one's value, so that a hole's rim is no contour."""
    return tuple(in_background(ndi.distance_transform_edt, ~valid, None, False, True))


@dataclass(frozen=True, eq=False)
class Frame:
    """Pixels with their channels first, in any real dtype, and what is known about them.

    `limits` holds each channel's dark and bright value. It is the only thing that the stages know of
    the frame as a whole, so tiles that share it agree. `pixel_size` is in micrometres along X.
    `walls` marks boundaries that the user drew, and `nuclei` is a frame of the nuclear channel.
    A tile starts at `origin` in the whole frame.
    """

    pixels: Array
    limits: Floats
    spacing: Spacing
    rgb: bool = False
    pixel_size: float | None = None
    mask: Mask | None = None
    walls: Mask | None = None
    nuclei: "Frame | None" = None
    origin: tuple[int, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape[1:])

    @cached_property
    def valid(self) -> Mask | None:
        """The finite pixels inside the mask; None if that is all of them."""
        valid = np.isfinite(self.pixels).all(0) if self.pixels.dtype.kind == "f" else np.True_
        valid = valid if self.mask is None else valid & self.mask
        return None if valid.all() else np.asarray(valid)

    def channel(self, index: int) -> Floats:
        """One channel, `scaled`."""
        return scaled(self.pixels[index], self.limits[index])

    def grey(self) -> Floats:
        """The mean of the scaled channels."""
        return by_slabs(lambda *parts: sum(map(scaled, parts, self.limits)) / len(parts), *self.pixels)

    def middle(self, side: int) -> "Frame":
        """The pixels and mask of the central square."""
        window = tuple(slice(max(n - side, 0) // 2, (n + side) // 2) for n in self.shape)
        mask = None if self.mask is None else self.mask[window]
        return Frame(self.pixels[(slice(None), *window)], self.limits, self.spacing, self.rgb, None, mask)

    def parted(self) -> "Frame":
        """The frame with its last channel set apart as the nuclei."""
        nuclei = replace(self, pixels=self.pixels[-1:], limits=self.limits[-1:], walls=None)
        return replace(self, pixels=self.pixels[:-1], limits=self.limits[:-1], nuclei=nuclei)

    def colour(self) -> Floats:
        """Red, green and blue from 0 to 1, channels last. A frame without colour gives its grey thrice."""
        if not self.rgb:
            return np.repeat(self.grey().clip(0, 1)[..., None], 3, -1)
        colours = np.moveaxis(self.pixels, 0, -1) / (self.limits[0, 1] or 1)
        return np.fmin(np.fmax(colours, 0), 1).astype(np.float32)


def sampling_stride(shape: tuple[int, ...]) -> int:
    """An odd stride, so that it does not beat with a sensor's pattern, that leaves about SAMPLES pixels."""
    stride = 1
    while np.prod([-(-length // stride) for length in shape], dtype=float) > SAMPLES:
        stride += 2
    return stride


def intensity_limits(pixels: Any, mask: Any = None, *, rgb: bool = False) -> Floats:
    """Each channel's dark and bright value, which hot pixels and a speck of bright debris hardly move.

    The arrays may be lazy. Colour channels share their limits, which keeps the hues.
    """
    grid = (slice(None, None, sampling_stride(pixels.shape[1:])),) * (pixels.ndim - 1)
    sample = np.asarray(pixels[(slice(None), *grid)], np.float64)
    sample = sample.reshape(len(sample), -1) if mask is None else sample[:, np.asarray(mask[grid], bool)]

    def limits(values: Floats) -> tuple[float, float]:
        values = values[np.isfinite(values)]
        if not values.size:
            return 0, 0
        dark, most, bright = np.percentile(values, PERCENTILES, method="nearest")
        bright = min(bright, dark + DEBRIS * (most - dark)) if most > dark else bright
        return (dark, bright) if bright > dark else (values.min(), values.max())

    return np.array([limits(sample)] * len(sample) if rgb else [limits(row) for row in sample], np.float64)
