"""The picture being drawn: its size, its cells' diameter, and the source of all its chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import fft
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats

T = TypeVar("T")


def ramp(values: Floats, width: float = 1) -> Floats:
    """A soft step from 0 to 1 where the values pass 0."""
    return np.asarray(np.clip(values / width + 0.5, 0, 1))


def bell(values: Floats, width: float | Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * np.minimum((values / width) ** 2, 60)))


@dataclass(frozen=True)
class Canvas:
    """Lengths that the methods take are in cell diameters, so that a look is the same at any scale."""

    rng: np.random.Generator
    shape: tuple[int, int]
    diameter: float

    def maybe(self, chance: float) -> bool:
        return bool(self.rng.random() < chance)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def spread(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return float(low * (high / low) ** self.rng.random())

    def sometimes(self, chance: float, low: float, high: float) -> float:
        """A strength that is 0 unless the chance is met."""
        return self.spread(low, high) if self.maybe(chance) else 0

    def choose(self, odds: Mapping[T, float]) -> T:
        weights = np.array(list(odds.values()), float)
        return list(odds)[self.rng.choice(len(odds), p=weights / weights.sum())]

    def blur(self, picture: Floats, sigma: float) -> Floats:
        """A Gaussian blur along the last two axes."""
        sigma, axes = sigma * self.diameter, (-2, -1)
        if sigma < 2:  # the transform would ring
            return np.asarray(ndi.gaussian_filter(picture, sigma, truncate=3, axes=axes))
        y, x = (bell(np.arange(n, dtype=np.float32) * np.pi / n, 1 / sigma) for n in self.shape)
        return np.asarray(fft.idctn(fft.dctn(picture, axes=axes) * np.outer(y, x), axes=axes))

    @cached_property
    def waves(self) -> tuple[Floats, Floats]:
        """The angular frequencies along Y and X, for each diameter."""
        y, x = (np.float32(2 * np.pi * self.diameter) * fft.fftfreq(n).astype(np.float32) for n in self.shape)
        return y[:, None], x[None]

    def _filtered_noise(self, gain: Floats) -> Floats:
        """Its variance is 1 on average, so that the picture may be smaller than its blobs."""
        gain = gain[:, : self.shape[1] // 2 + 1]
        white = self.rng.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)[..., 0]
        return np.asarray(fft.irfft2(white * gain, self.shape, norm="forward") / (2 * np.linalg.norm(gain)))

    def noise(self, size: float) -> Floats:
        """Smooth blobs of unit variance."""
        return self._filtered_noise(bell(np.hypot(*self.waves), 1 / size))

    def streaks(self, width: float, length: float, angle: float) -> Floats:
        y, x = self.waves
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        return self._filtered_noise(
            bell(np.hypot((x * cos + y * sin) * length, (y * cos - x * sin) * width), 1)
        )

    def texture(self, finest: float, coarsest: float) -> Floats:
        """Noise with detail at all sizes between the two."""
        waves = np.hypot(*self.waves)
        return self._filtered_noise(
            bell(waves, 1 / finest) / (1 + waves * coarsest) ** self.between(0.6, 1.5)
        )

    def patches(self, size: float, share: float, softness: float = 0.7) -> Floats:
        """1 on about this share of the picture, and 0 elsewhere."""
        return ramp(self.noise(size) + float(np.log(share / (1 - share))) / 1.7, softness)

    def territory(self, size: float, share: float) -> Floats:
        """1 on exactly this share of the picture, in patches, and 0 elsewhere."""
        field = self.noise(min(size, max(self.shape) / self.diameter / 3))
        return np.asarray(field > np.quantile(field[::4, ::4], 1 - share), np.float32)

    def uneven(self, size: float, most: float) -> Floats:
        """A factor near 1, whose logarithm varies by up to `most`."""
        return np.asarray(np.exp(self.between(0, most) * self.noise(size)))

    def warp(self, picture: Floats, size: float, shift: float) -> Floats:
        """Move the pixels by about `shift`, alike over `size`."""
        moves = np.stack([self.noise(size), self.noise(size)]) * shift * self.diameter
        return np.asarray(
            ndi.map_coordinates(picture, np.indices(self.shape) + moves, order=1, mode="mirror")
        )
