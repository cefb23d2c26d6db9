"""What each pixel looks like: its lightness, its hue and the texture around it. Channels come first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.linalg import helmert
from skimage.color import rgb2lab

from napari_curvseg.engine.arrays import Array, Floats, Mask, Spacing
from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.edges.planes import without_holes
from napari_curvseg.engine.frame import Frame
from napari_curvseg.engine.parallel import by_slabs, parallel_map, slabs
from napari_curvseg.engine.progress import step
from napari_curvseg.engine.recipe.edges import AppearanceParameters
from napari_curvseg.engine.smoothing import blur

WORKING_DIAMETER = 24  # pixels
SAMPLES = 3000  # pixels that stand for a frame's colours
MOST_HUES = 4  # more channels are reduced to their principal components
SHADE = 0.16  # added to the lightness that a hue is divided by; with it, CIELAB's hues ignore shadows
GREY = 0.5  # the lightness that even light gives to the local mean
WIDER = 2.5  # how much more widely that mean is taken in a picture without hues
FINEST_DETAIL = 0.7  # pixels (σ)
TEXTURE_GAIN = 0.1  # a change of texture beside one from black to white
SMOOTH = 0.005  # a slope of lightness below this is no texture
TEXTURE_DETAIL, TEXTURE_BLUR = 1.5, 3  # filter widths (σ): a texture's coarsest detail, and its pooling


def sample(features: Array, valid: Mask | None, count: int = SAMPLES) -> Array:
    """The features of some valid pixels, one row each. They are picked at random, but always alike."""
    flat = features.reshape(len(features), -1)
    places = np.flatnonzero(valid) if valid is not None and valid.any() else flat.shape[1]
    return np.asarray(flat[:, np.random.default_rng(0).choice(places, count)].T)


def _lab(frame: Frame) -> Floats:
    lab = np.moveaxis(rgb2lab(frame.colour()), -1, 0) / np.float32(100)
    lab[1:] /= lab[0] + SHADE
    return np.asarray(lab)


def _stains(frame: Frame) -> Floats:
    """The mean of the channels, then how each departs from it."""
    channels = np.stack([frame.channel(index) for index in range(len(frame.pixels))])
    mean = channels.mean(0, keepdims=True)
    return np.concatenate([mean, (channels - mean) / (2 * (np.maximum(mean, 0) + SHADE))])


def colours(frame: Frame) -> Floats:
    """Lightness from 0 to 1, then hues that shading leaves alone: CIELAB's, or the channels' balance."""
    count = min(len(frame.pixels) - 1, MOST_HUES)
    if not frame.rgb:
        hues = _stains(replace(frame, pixels=sample(frame.pixels, frame.valid).T))[1:]
        axes = np.linalg.svd(hues - hues.mean(1, keepdims=True), full_matrices=False)[0].T[:count]
    result = np.empty((1 + count, *frame.shape), np.float32)

    def fill(part: slice) -> None:
        slab = replace(frame, pixels=frame.pixels[:, part])
        found = _lab(slab) if frame.rgb else _stains(slab)
        result[0, part], result[1:, part] = (
            found[0],
            found[1:] if frame.rgb else np.tensordot(axes, found[1:], 1),
        )

    with step(0, 0):
        parallel_map(fill, slabs(frame.shape))
    return np.moveaxis(without_holes(np.moveaxis(result, 0, -1), frame), -1, 0)


def slopes(array: Floats, spacing: Spacing) -> list[Floats]:
    """The central differences along each of the last axes, which have this spacing."""

    def along(axis: int) -> Floats:
        wide = np.pad(array, [(int(i == axis),) * 2 for i in range(array.ndim)], "edge")
        sides = (wide[(slice(None),) * axis + (part,)] for part in (slice(2, None), slice(-2)))
        return by_slabs(lambda ahead, behind: (ahead - behind) / (2 * spacing[axis - array.ndim]), *sides)

    return list(map(along, range(array.ndim - len(spacing), array.ndim)))


def dot(first: Sequence[Floats], second: Sequence[Floats]) -> Floats:
    """The scalar product of two fields of vectors."""
    return by_slabs(lambda *parts: sum(map(np.multiply, parts, parts[len(first) :])), *first, *second)


def texture(lightness: Floats, spacing: Spacing, coarsest: float) -> Iterator[Floats]:
    """How rough the detail finer than `coarsest` pixels (σ) is, then the parts of the way that it runs.

    Those are the traceless parts of the structure tensor over its trace, so contrast leaves them alone.
    """
    fine = blur(lightness, FINEST_DETAIL, spacing)
    parts = slopes(fine - blur(fine, max(coarsest, 1), spacing), spacing)
    squared = dot(parts, parts) + SMOOTH**2
    yield by_slabs(lambda total: np.log(total) / 4, squared)
    for row in helmert(len(parts)).tolist():
        yield dot([share * part for share, part in zip(row, parts, strict=True)], parts) / squared
    for first, second in combinations(parts, 2):
        yield by_slabs(lambda a, b, total: 2**0.5 * a * b / total, first, second, squared)


def _evenly_lit(lightness: Floats, hues: Sequence[Floats], grid: Grid, width: float) -> Floats:
    """The lightness as if its mean over `width` diameters (σ) were mid-grey everywhere.

    That also fades wide regions. So where lightness varies more than hue, the mean is taken more widely.
    """
    logs = by_slabs(lambda part: (GREY + SHADE) * np.log(np.maximum(part, 0) + SHADE), lightness)
    details = [feature - grid.local_mean(feature, width) for feature in (logs, *hues)]
    own, total = (grid.local_mean(dot(parts, parts), WIDER * width) for parts in (details[:1], details))
    wide = logs - grid.local_mean(logs, WIDER * width)
    return np.asarray(GREY + details[0] + own / (total + SMOOTH**2) * (wide - details[0]))


def appearance(frame: Frame, diameter: float, parameters: AppearanceParameters) -> tuple[Floats, Grid]:
    """Colours and then texture, at the working resolution. Texture is read from the frame's own pixels."""
    grid, picture = Grid.of(frame, diameter, WORKING_DIAMETER), colours(frame)
    features = list(map(grid.shrink, picture))
    if parameters.shading_width:
        features[0] = _evenly_lit(features[0], features[1:], grid, parameters.shading_width)
    if gain := TEXTURE_GAIN * parameters.texture_weight:
        for part in texture(picture[0], frame.spacing, TEXTURE_DETAIL * parameters.width * diameter):
            features.append(gain * grid.blur(grid.shrink(part), TEXTURE_BLUR * parameters.width))
    return np.stack(features), grid
