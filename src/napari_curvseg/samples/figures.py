"""Figures like those of Leung and Malik (1998) and Yu (2005), each with its true labels.

Angles are in degrees. Noise is a standard deviation, as a share of the range from black to white.
"""

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Array, Floats, Ints, Mask

Figure = tuple[Floats, Ints]


def _plane(size: int, angle: float) -> Array:
    """Each pixel's place as a complex number, about the centre, in a figure turned by `angle`."""
    y, x = np.indices((size, size)) - (size - 1) / 2
    return np.asarray((x + 1j * y) * np.exp(1j * np.radians(angle)))


def _finish(image: Array, labels: Array, noise: float, seed: int) -> Figure:
    soft = ndi.gaussian_filter(image.astype(float), 0.5, axes=(0, 1))
    noisy = soft + np.random.default_rng(seed).normal(0, noise, image.shape)
    return noisy.astype(np.float32), labels.astype(np.int32)


def kanizsa_triangle(angle: float = 0, *, noise: float = 0, seed: int = 0) -> Figure:
    """Three notched discs, whose notches suggest a triangle with 46-pixel gaps. The triangle is label 2."""
    place, corners = _plane(200, angle), -1j * np.exp(2j * np.pi * np.arange(3) / 3)
    radius = 106 / np.sqrt(3)
    labels = np.ones(place.shape, int)
    for label, corner in enumerate(corners, 3):
        labels[abs(place - radius * corner) < 30] = label
    labels[(place[..., None] / corners).real.min(-1) > -radius / 2] = 2
    return _finish(labels < 3, labels, noise, seed)


def two_fish(angle: float = 0, *, noise: float = 0, seed: int = 0) -> Figure:
    """Two black fish, each with its body over the other's tail. The bodies are labels 2 and 3."""
    fish = []
    for turn in (0, 180):
        arc = _plane(220, angle + turn) - 50j
        along = np.angle(arc * 1j) / 1.3  # from -1 at the tail to 1 at the nose
        body = 21 * np.sqrt(np.maximum(1 - ((along - 0.2) / 0.8) ** 2, 0))
        tail = (abs(along + 0.6) < 0.4) * (6 + 40 * (along + 0.65) ** 2)
        fish.append((abs(abs(arc) - 84) < np.maximum(body, tail), along > 0))
    (first, first_head), (second, _) = fish
    labels = np.where(first & (first_head | ~second), 2, np.where(second, 3, 1))
    for label in (2, 3, 1):  # the tails and the enclosed water are regions of their own
        pieces = ndi.label(labels == label)[0]
        largest = np.bincount(pieces[pieces > 0]).argmax()
        labels = np.where((pieces > 0) & (pieces != largest), labels.max() + pieces, labels)
    return _finish(~(first | second), np.unique(labels, return_inverse=True)[1] + 1, noise, seed)


def line_drawing(angle: float = 10, *, noise: float = 0, seed: int = 0) -> Figure:
    """The outline of a cube, white inside and out. Its faces are labels 2 to 4."""
    place, axes = _plane(200, angle), 1j * np.exp(2j * np.pi * np.arange(3) / 3)
    labels = np.ones(place.shape, int)
    for label, axis in enumerate(axes, 2):
        turned = place / (75 * axis)
        second = turned.imag / np.sin(2 * np.pi / 3)
        labels[(abs(turned.real + second / 2 - 0.5) <= 0.5) & (abs(second - 0.5) <= 0.5)] = label
    cross = ndi.generate_binary_structure(2, 1)
    lines = ndi.maximum_filter(labels, footprint=cross) > ndi.minimum_filter(labels, footprint=cross)
    return _finish(~lines, labels, noise, seed)


def hues(angle: float = 0, *, noise: float = 0.01, seed: int = 0) -> Figure:
    """A disc and a square on a ground, in RGB. The three differ in hue alone."""
    place = _plane(160, angle)
    labels = np.ones(place.shape, int)
    labels[abs(place + 30 + 25j) < 32] = 2
    labels[np.maximum(abs(place.real - 28), abs(place.imag - 26)) < 24] = 3
    colours = np.array([[0, 0, 0], [0.65, 0.5, 0.35], [0.5, 0.65, 0.35], [0.65, 0.35, 0.5]])
    return _finish(colours[labels], labels, noise, seed)


def illusory_patch(angle: float = 0, *, noise: float = 0, seed: int = 0) -> Figure:
    """Four dark bars that stop short of the centre, as if a square lay on them. The square is label 2."""
    place = _plane(112, angle)
    near, far = np.sort([abs(place.real), abs(place.imag)], 0)
    bars = (near < 12) & (far >= 20)
    labels = np.where(far < 20, 2, 1)
    labels[bars] = ndi.label(bars)[0][bars] + 2
    return _finish(1 - 0.8 * bars, labels, noise, seed)


def _stripes_on_speckle(place: Array, striped: Mask, noise: float, seed: int) -> Figure:
    """Each texture has more contrast than the border between them."""
    speckle = np.sign(ndi.gaussian_filter(np.random.default_rng(seed).normal(size=place.shape), 0.8))
    stripes = np.sin((place.real + place.imag) * 2 * np.pi / 9)
    return _finish(np.where(striped, 0.7 + 0.3 * stripes, 0.3 + 0.25 * speckle), 1 + striped, noise, seed + 1)


def texture_patch(angle: float = 0, *, noise: float = 0, seed: int = 0) -> Figure:
    """A disc of stripes on darker speckle. The disc is label 2."""
    place = _plane(160, angle)
    return _stripes_on_speckle(place, abs(place - 6 - 4j) < 38, noise, seed)


def patch_and_texture(angle: float = 0, *, noise: float = 0, seed: int = 0) -> Figure:
    """A half disc of stripes (label 2) on speckle, beside `illusory_patch`, whose square is label 4."""
    right, square = illusory_patch(angle, noise=noise, seed=seed)
    size = len(right)
    left, disc = _stripes_on_speckle(_plane(size, angle), abs(_plane(size, 0) + size / 2) < 34, noise, seed)
    return np.hstack([left, right]), np.hstack([disc, square + 2])
