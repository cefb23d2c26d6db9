"""The oriented quadrature filter bank (Leung and Malik, section 3.1), in n dimensions.

A filter is the second derivative of a Gaussian across a contour's normal, drawn out along the contour:
a line in 2D, a sheet in 3D. Its Hilbert transform is the odd partner.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask, Spacing
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.parallel import Window, blocks, core, padded, parallel_map

NARROWEST = 0.85  # pixels; a narrower filter would not fit below the Nyquist frequency
BLOCK = {2: 288, 3: 104}

# The energy is this mixture of the even response, the odd response's size, and the norm of the two.
MIXTURES = {
    "bright-ridge": (1.0, 0.0, 0.0),
    "dark-ridge": (-1.0, 0.0, 0.0),
    "step": (0.0, 1.0, 0.0),
    "any": (0.0, 0.0, 1.0),
}


def normals(ndim: int, orientations: int) -> Floats:
    """Unit vectors spread evenly over half of the circle, or half again as many over half of the sphere."""
    if ndim == 2:
        angles = np.arange(orientations) * np.pi / orientations
        return np.stack([np.cos(angles), np.sin(angles)], 1)
    count = orientations * 3 // 2
    height, turn = 1 - np.arange(count) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return np.stack([height, radius * np.cos(turn), radius * np.sin(turn)], 1)


class Bank(NamedTuple):
    """Filters of width `sigma` (pixels along X), and `elongation` times that along the contour."""

    sigma: float
    elongation: float
    orientations: int
    spacing: Spacing

    @property
    def normals(self) -> Floats:
        return normals(len(self.spacing), self.orientations)

    @property
    def length(self) -> float:
        """A sheet pools over two axes, so it needs only the root of the elongation."""
        return float(max(self.sigma, NARROWEST) * self.elongation ** (1 / (len(self.spacing) - 1)))

    @property
    def halo(self) -> list[int]:
        return [int(3 * max(self.length / step, 2)) + 1 for step in self.spacing]


def _spectra(bank: Bank, shape: tuple[int, ...]) -> Floats:
    """The even filters' transforms, times the sign that makes the Hilbert transform."""
    waves = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    grid = np.ix_(*[(2 * np.pi * k / step).astype("f4") for k, step in zip(waves, bank.spacing, strict=True)])
    squared = sum(k**2 for k in grid)
    spectra = np.empty((len(bank.normals), *map(len, waves)), np.float32)
    for spectrum, normal in zip(spectra, bank.normals.tolist(), strict=True):
        sigma = max(bank.sigma, NARROWEST * float(np.linalg.norm(np.multiply(normal, bank.spacing))))
        across = sum(k * component for k, component in zip(grid, normal, strict=True))
        exponent = (sigma * across) ** 2 + bank.length**2 * (squared - across**2)
        spectrum[:] = sigma**2 * across * abs(across) * np.exp(-np.minimum(exponent, 60) / 2)
    return spectra


@lru_cache(8)
def _compact_spectra(bank: Bank, shape: tuple[int, ...], odd: bool) -> Floats:
    """The transforms of filters that end at the halo, so that a response does not depend on its block."""
    support = tuple(2 * margin + 1 for margin in bank.halo)
    offsets = np.ix_(*[np.r_[: margin + 1, -margin:0] for margin in bank.halo])
    spectra, taps = [], np.zeros(shape, np.float32)
    for signed in _spectra(bank, support):
        taps[offsets] = fft.irfftn(signed * 1j if odd else abs(signed), support)
        spectra.append(fft.rfftn(taps).imag.copy() if odd else fft.rfftn(taps).real.copy())
    return np.stack(spectra)


def quadrature_pairs(
    image: Floats, window: Window, bank: Bank, *, even: bool = True, odd: bool = True
) -> Iterator[tuple[Floats, Floats]]:
    """The even and odd response in a window, for each orientation in turn.

    A response that is not wanted is not computed, and the other stands in for it.
    """
    block = padded(image, window, bank.halo)
    shape = tuple(fft.next_fast_len(length, real=True) for length in block.shape)
    transform, inside = fft.rfftn(block - block.flat[0], shape), core(window, bank.halo)

    def response(product: Array) -> Floats:
        for axis, part in enumerate(inside[:-1]):  # axis by axis, so that the halo is dropped early
            product = fft.ifft(product, axis=axis, overwrite_x=True)[(slice(None),) * axis + (part,)]
        return np.ascontiguousarray(fft.irfft(product, shape[-1], overwrite_x=True)[..., inside[-1]])

    for i in range(len(bank.normals)):
        pair = [response(transform * _compact_spectra(bank, shape, False)[i])] if even else []
        pair += [response(transform * _compact_spectra(bank, shape, True)[i] * 1j)] if odd else []
        yield pair[0], pair[-1]


@kernel
def _keep_strongest(
    even: Floats, odd: Floats, mixture: Floats, index: int, energy: Floats, orientation: Ints, weakest: Floats
) -> None:
    ridge, step, both = mixture[0], mixture[1], mixture[2]
    for i in range(len(energy)):
        value = ridge * even[i] + step * abs(odd[i]) + both * np.sqrt(even[i] * even[i] + odd[i] * odd[i])
        orientation[i] = index if value > energy[i] else orientation[i]
        energy[i] = value if value > energy[i] else energy[i]
        weakest[i] = value if value < weakest[i] else weakest[i]


def orientation_energy(
    image: Floats, bank: Bank, boundary: str = "any", where: Mask | None = None, *, spots: bool = True
) -> tuple[Floats, Ints]:
    """Leung and Malik's eq. 1: the strongest response over the orientations, and that one's index.

    The response is an amplitude: for "any" boundary, the root of the paper's energy. Blocks that hold
    no pixel of `where` are skipped. Without `spots`, what all orientations respond to is taken away.
    """
    energy, orientation = np.zeros(image.shape, np.float32), np.zeros(image.shape, np.uint8)
    mixture = np.array(MIXTURES[boundary], np.float32)
    wanted = {"even": boundary != "step", "odd": "ridge" not in boundary}

    def fill(window: Window) -> None:
        if where is None or padded(where, window, bank.halo).any():
            best, index = energy[window].copy(), orientation[window].copy()
            weakest = np.full(best.shape, np.inf, np.float32)
            for i, (even, odd) in enumerate(quadrature_pairs(image, window, bank, **wanted)):
                _keep_strongest(
                    even.ravel(), odd.ravel(), mixture, i, best.ravel(), index.ravel(), weakest.ravel()
                )
            energy[window], orientation[window] = best if spots else best - np.maximum(weakest, 0), index

    parallel_map(fill, blocks(image.shape, [max(BLOCK[image.ndim], 4 * margin) for margin in bank.halo]))
    return energy, orientation
