"""A user's examples, in the form that the network learns from."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage as ndi
from skimage.measure import label
from skimage.segmentation import find_boundaries

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.network.layers import DIAMETER, MAPS
from napari_curvseg.engine.network.maps import Shown
from napari_curvseg.engine.network.resampling import Resampling
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.training.lessons import target_maps
from napari_curvseg.tuning.examples import Example
from napari_curvseg.tuning.scores import BACKGROUND

CROP = 80  # pixels that the network sees of an example
OUTLINE = 1.5  # pixels outside an object, within which its outline is known
SCALE_SPREAD, GAIN_SPREAD, GAMMA_SPREAD, NOISE = 0.2, 0.3, 0.2, 0.03  # of the random changes to a picture


def _targets(marks: Ints) -> Floats:
    """The maps and their counts for one plane's marks, which have twice the network's resolution."""
    objects = label(marks * (marks > BACKGROUND), connectivity=1)
    walls = find_boundaries(objects)
    distance = ndi.distance_transform_edt(~walls) if walls.any() else np.full(marks.shape, np.inf)
    to_wall = (distance.reshape(len(marks) // 2, 2, -1, 2).mean((1, 3)) + 0.25) / 2
    maps, known = target_maps(objects[::2, ::2], to_wall.clip(0, CROP)), marks[::2, ::2] > 0
    counts = maps[..., len(MAPS) :]
    counts *= known[..., None]
    counts[..., MAPS.boundary], counts[..., MAPS.size] = known | (to_wall < OUTLINE), 0
    return maps


def _varied(rng: np.random.Generator, values: Floats) -> Floats:
    """Another exposure of the same specimen."""
    gain, gamma = np.exp(rng.normal(0, [GAIN_SPREAD, GAMMA_SPREAD]))
    tint = np.exp(rng.normal(0, GAMMA_SPREAD / 2, (len(values), 1, 1)))
    noise = rng.normal(0, NOISE * rng.random() ** 2, values.shape)
    return np.asarray(gain * np.sign(values) * abs(values) ** (gamma * tint) + noise, np.float32)


def _planes(example: Example, recipe: Recipe) -> Iterator[tuple[Shown, Ints, Floats]]:
    """The planes that have marks, a volume's from all sides, each with its pixels' size in diameters."""
    frame = example.stages.frame
    shown = Shown.of(frame if recipe.nuclei_channel is None else frame.parted())
    sizes = np.divide(frame.spacing, recipe.pixels(example.diameter, frame.pixel_size))
    if example.marks.ndim == 2:
        yield shown, example.marks, sizes
    for axis in range(3 if example.marks.ndim == 3 else 0):
        marked = np.flatnonzero(np.moveaxis(example.marks, axis, 0).any((1, 2)))
        for place in marked[:: max(len(marked) // 8, 1)]:
            nuclei = None if shown.nuclei is None else shown.nuclei.take(place, axis)
            plane = Shown(shown.channels.take(place, axis + 1), nuclei)
            yield plane, example.marks.take(place, axis), np.delete(sizes, axis)


def _lesson(rng: np.random.Generator, shown: Shown, marks: Ints, sizes: Floats) -> Floats:
    """The input planes and the targets of one random view, channels last, and at least `CROP` wide."""
    factors = np.exp(rng.normal(0, SCALE_SPREAD) + rng.normal(0, SCALE_SPREAD / 3, 2)) / (DIAMETER * sizes)
    channels, nuclei = shown.onto(Resampling(marks.shape, (0, 0), tuple(factors)))
    places = [
        ((np.arange(2 * n) + 0.5) * f / 2).astype(int).clip(0, m - 1)
        for n, f, m in zip(channels.shape[1:], factors, marks.shape, strict=True)
    ]
    varied = Shown(_varied(rng, channels), None if nuclei is None else _varied(rng, nuclei[None])[0])
    planes, targets = np.moveaxis(varied.planes(None)[0], 0, -1), _targets(marks[np.ix_(*places)])
    padding = [(0, max(CROP - length, 0)) for length in planes.shape[:2]] + [(0, 0)]
    return np.concatenate(
        [np.pad(planes, padding, "symmetric"), np.pad(targets, padding)], -1, dtype=np.float32
    )


def lessons(rng: np.random.Generator, examples: list[Example], recipe: Recipe, count: int) -> list[Floats]:
    """About so many random views, and at least one of each plane."""
    planes = [plane for example in examples for plane in _planes(example, recipe)]
    views = [_lesson(rng, *plane) for plane in planes for _ in range(max(count // len(planes), 1))]
    return [view for view in views if view[..., -len(MAPS) :].any()]
