"""From the light that leaves the specimen to the pixels in a file. Pictures have their channels first."""

import imagecodecs
import numpy as np
from scipy import ndimage as ndi
from skimage.transform import resize

from napari_curvseg.engine.arrays import Floats, Mask
from napari_curvseg.samples.simulator.canvas import Canvas, bell


def defocus(c: Canvas, picture: Floats) -> Floats:
    """Blur that may vary over the field, or be drawn out one way, as it is along Z."""
    picture = c.blur(picture, max(c.spread(0.008, 0.05), c.between(0.2, 0.5) / c.diameter))
    if c.maybe(0.15):
        picture = ndi.gaussian_filter1d(picture, c.spread(0.03, 0.1) * c.diameter, c.choose({1: 1, 2: 1}))
    if c.maybe(0.2):
        away = c.patches(2, 0.4, 2)
        picture = picture * (1 - away) + c.blur(picture, c.between(0.03, 0.08)) * away
    return picture


def _stripes(c: Canvas) -> Floats:
    """The shadows in a light sheet, or the even bands that stitched tiles and rolling shutters leave."""
    angle = c.choose({0: 1, np.pi / 2: 1, c.between(0, np.pi): 0.3})
    if c.maybe(0.4):
        return np.asarray(np.exp(c.spread(0.03, 0.35) * c.streaks(c.spread(0.08, 2.5), 50, angle)))
    y, x = np.indices(c.shape, np.float32) / (c.spread(2.5, 12) * c.diameter)
    phase = np.pi * (y * np.cos(angle) + x * np.sin(angle) + c.between(0, 1))
    return np.asarray(1 - c.between(0.1, 0.65) * abs(np.sin(phase)) ** c.between(1, 3))


def shading(c: Canvas) -> Floats:
    """Uneven light, a ramp across the field, and stripes."""
    y, x = np.indices(c.shape, np.float32) / max(c.shape) - 0.5
    slope = c.sometimes(0.4, 0.1, 1.2) * (y * c.between(-1, 1) + x * c.between(-1, 1))
    light = c.uneven(c.spread(2, 6), 0.25) * np.exp(slope)
    return np.asarray(light * _stripes(c) if c.maybe(0.25) else light, np.float32)


def grains_of_noise(c: Canvas, channels: int) -> Floats:
    """Noise of unit variance, white or smeared by a scanner, a filter or resampling."""
    noise = c.rng.standard_normal((channels, *c.shape), np.float32)
    if c.maybe(0.5):
        noise = noise + noise[:1] * c.between(0, 2)
        smear = c.spread(0.4, 1.3) * np.exp(c.rng.normal(0, c.choose({0: 3, 0.4: 1}), 2))
        noise = ndi.gaussian_filter(noise, (0, *smear))
    if c.maybe(0.08):
        noise += noise.std() * c.between(0.1, 0.6) * c.rng.standard_normal((c.shape[0], 1), np.float32)
    return np.asarray(noise / noise.std())


def exposed(c: Canvas, picture: Floats, noise: float) -> Floats:
    """Add shot and read noise, and a few hot pixels. `noise` is its size where the picture is 1."""
    read = c.between(0.05, 0.8)
    if c.maybe(0.1) and noise > 0.1:
        picture = c.rng.poisson(picture.clip(0, 100) / noise**2).astype(np.float32) * noise**2
    else:
        picture = picture + noise * np.sqrt(read + (1 - read) * picture.clip(0)) * grains_of_noise(
            c, len(picture)
        )
    return np.asarray(
        picture + (c.rng.random(c.shape) < c.sometimes(0.08, 1e-4, 3e-3)) * c.between(0.3, 2), np.float32
    )


def enlarged(c: Canvas, picture: Floats) -> Floats:
    """Cells that were only a few pixels wide, as the network gets them."""
    coarse = np.rint(np.multiply(c.shape, min(c.spread(7, 16) / c.diameter, 1))).clip(2)
    taken = resize(c.blur(picture, 0.02), (len(picture), *coarse), order=1, anti_aliasing=False)
    return np.stack([resize(channel, c.shape, order=3, clip=False) for channel in taken])


def jpeg(c: Canvas, picture: Floats) -> Floats:
    pixels = np.rint(255 * np.moveaxis(picture, 0, -1).clip(0, 1)).astype(np.uint8, order="C")
    packed = imagecodecs.jpeg8_encode(pixels, level=int(c.between(35, 95)))
    return np.asarray(np.moveaxis(np.atleast_3d(imagecodecs.jpeg8_decode(packed)), -1, 0) / np.float32(255))


def saved(c: Canvas, picture: Floats) -> Floats:
    """What display settings and file formats do: clipping, gamma, sharpening, few levels, JPEG."""
    dark, bright = np.percentile(
        picture[:, ::3, ::3], [c.sometimes(0.15, 0.5, 25), 100 - c.sometimes(0.3, 0.2, 6)]
    )
    picture = ((picture - float(dark)) / float(bright - dark + 1e-6)).clip(0, 1)
    picture = picture ** (c.spread(0.55, 1.5) if c.maybe(0.4) else 1)
    if c.maybe(0.1):
        picture += c.between(0.3, 1.5) * (picture - c.blur(picture, c.between(1, 3) / c.diameter))
    if c.maybe(0.15):
        picture = np.rint(picture * (levels := c.spread(12, 100))) / levels
    return jpeg(c, picture * c.spread(0.3, 1)) if c.maybe(0.12) else picture


def false_colour(c: Canvas, stains: list[Floats]) -> Floats:
    """Each stain in a hue of its own, as in a composite that was saved for a figure."""
    hues = c.rng.permutation(np.eye(3, dtype=np.float32))
    hues[0] += c.maybe(0.3) * c.between(0, 1) * hues[2]
    return np.asarray(sum(hue[:, None, None] * stain for hue, stain in zip(hues, stains, strict=False)))


def margin(c: Canvas) -> Mask:
    """A corner or side that rotation, registration or stitching has left empty."""
    angle, (y, x) = c.choose({0: 1, np.pi / 2: 1, c.between(0, 2 * np.pi): 2}), np.indices(c.shape)
    across = y * np.sin(angle) + x * np.cos(angle)
    return np.asarray(across < np.quantile(across, c.between(0.05, 0.4)))


def scale_bar(c: Canvas) -> Mask:
    """A bar, with scribbles above it that stand for its lettering."""
    (y, x), top, left = np.indices(c.shape), c.between(0.2, 0.9) * c.shape[0], c.between(0, 0.6) * c.shape[1]
    thick, along = c.between(1.5, 6), (x > left) & (x < left + c.between(20, 70))
    letters = bell(c.noise(thick / 2 / c.diameter), 0.4) > 0.5
    return np.asarray(
        along & ((abs(y - top) < thick / 2) | (letters & (abs(y - top + 3 * thick) < 1.5 * thick)))
    )
