"""A user's examples, in the form that the network learns from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi
from skimage.measure import label
from skimage.segmentation import find_boundaries

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.compiling import kernel
from napari_curvseg.engine.network.layers import DIAMETER, MAPS
from napari_curvseg.engine.network.planes import as_numbers, network_input
from napari_curvseg.engine.network.resampling import Resampling
from napari_curvseg.engine.network.shown import Shown
from napari_curvseg.engine.recipe import Recipe
from napari_curvseg.engine.smoothing import blur, enlarge
from napari_curvseg.samples.simulator.canvas import bell
from napari_curvseg.training.lessons import target_maps
from napari_curvseg.tuning.examples import Example
from napari_curvseg.tuning.scores import BACKGROUND

CROP = 80  # pixels that the network sees of an example
RIM = 16  # pixels more on each side, from which the local contrast is taken
FINE = 2  # a sheet's pixels along one of the network's
OUTLINE = 1.5  # pixels outside an object, within which its outline is known
SCALE_SPREAD, STRETCH_SPREAD = 0.22, 0.1  # of the random changes to a shape, as logarithms
BEND, BEND_SIZE = 2.0, 16  # pixels by which a shape is warped, and over which
GAIN_SPREAD, GAMMA_SPREAD, NOISE, BLUR = 0.3, 0.2, 0.03, 0.8  # of the random changes to an exposure


class Sheet(NamedTuple):
    """A marked plane, `FINE` times as fine as the network sees it, with its channels last.

    `layers` has the stains, any nuclei, and then the `target_maps` with the distance to the nearest wall in
    place of the boundary. `marked` lists some of the pixels that have an answer.
    """

    layers: Floats
    stains: int
    marked: Ints


def _targets(marks: Ints) -> Floats:
    objects = label(marks * (marks > BACKGROUND), connectivity=1)
    walls = find_boundaries(objects)
    distance = ndi.distance_transform_edt(~walls) if walls.any() else np.full(marks.shape, np.inf)
    to_wall = np.minimum((distance + 0.25) / FINE, CROP)
    maps, known = target_maps(objects, to_wall, FINE), marks > 0
    counts = maps[..., len(MAPS) :]
    counts *= known[..., None]
    counts[..., MAPS.boundary], counts[..., MAPS.size] = known | (to_wall < OUTLINE), 0
    maps[..., MAPS.boundary] = to_wall
    return maps


def _sheet(shown: Shown, marks: Ints, sizes: Floats) -> Sheet:
    """`sizes` are those of the plane's pixels, in diameters."""
    working = Resampling(marks.shape, (0, 0), tuple(1 / (DIAMETER * sizes)))
    seen = shown.onto(working)
    channels, nuclei = seen.onto(Resampling(seen.channels.shape[1:], (0, 0), (1 / FINE,) * 2))
    places = [
        ((np.arange(count) + 0.5) * factor / FINE).astype(int).clip(0, length - 1)
        for count, factor, length in zip(channels.shape[1:], working.factors, marks.shape, strict=True)
    ]
    marks = marks[np.ix_(*places)]
    layers = np.dstack([*channels, *([] if nuclei is None else [nuclei]), _targets(marks)])
    return Sheet(layers.astype(np.float32), len(channels), np.argwhere(marks[::4, ::4]) * 4)


def _sheets(example: Example, recipe: Recipe) -> Iterator[Sheet]:
    """The planes that have marks, a volume's from all sides."""
    frame = example.stages.frame
    shown = Shown.of(frame if recipe.nuclei_channel is None else frame.parted())
    sizes = np.divide(frame.spacing, recipe.pixels(example.diameter, frame.pixel_size))
    if example.marks.ndim == 2:
        yield _sheet(shown, example.marks, sizes)
    for axis in range(3 if example.marks.ndim == 3 else 0):
        marked = np.flatnonzero(np.moveaxis(example.marks, axis, 0).any((1, 2)))
        for place in marked[:: max(len(marked) // 8, 1)]:
            nuclei = None if shown.nuclei is None else shown.nuclei.take(place, axis)
            plane = Shown(shown.channels.take(place, axis + 1), nuclei)
            yield _sheet(plane, example.marks.take(place, axis), np.delete(sizes, axis))


@kernel
def _mirrored(place: float, last: int) -> tuple[int, np.float32]:
    """The pixel before a place, and the share of the next. Beyond the ends lie mirror images."""
    while not 0 <= place <= last:
        place = -place if place < 0 else 2 * last - place
    pixel = min(int(place), last - 1)
    return pixel, np.float32(place - pixel)


@kernel
def _sample(layers: Floats, places: Floats, out: Floats) -> None:
    """Interpolate all layers at each place."""
    for p in range(len(out)):
        y, down = _mirrored(places[0, p], layers.shape[0] - 1)
        x, along = _mirrored(places[1, p], layers.shape[1] - 1)
        for k in range(layers.shape[2]):
            upper = layers[y, x, k] + along * (layers[y, x + 1, k] - layers[y, x, k])
            lower = layers[y + 1, x, k] + along * (layers[y + 1, x + 1, k] - layers[y + 1, x, k])
            out[p, k] = upper + down * (lower - upper)


def _exposed(rng: np.random.Generator, values: Floats) -> Floats:
    """Another exposure of the same specimen."""
    gain, gamma = np.exp(rng.normal(0, [GAIN_SPREAD, GAMMA_SPREAD])).tolist()
    tint = np.exp(rng.normal(0, GAMMA_SPREAD / 2, (len(values), 1, 1)))
    values = blur(np.ascontiguousarray(values), round(BLUR * rng.random() ** 2, 1), (np.inf, 1, 1))
    noise = NOISE * rng.random() ** 2 * rng.standard_normal(values.shape, np.float32)
    return np.asarray(gain * np.sign(values) * abs(values) ** np.float32(gamma * tint) + noise, np.float32)


class Lessons:
    """Ever new views of the examples: turned, mirrored, scaled, warped and exposed anew."""

    def __init__(self, examples: list[Example], recipe: Recipe) -> None:
        self.sheets = [sheet for each in examples for sheet in _sheets(each, recipe) if len(sheet.marked)]
        odds = np.sqrt([len(sheet.marked) for sheet in self.sheets])
        self.odds = odds / odds.sum()

    def view(self, rng: np.random.Generator) -> Floats:
        """The input planes and the targets around a random pixel that has an answer, channels last."""
        sheet, side = self.sheets[rng.choice(len(self.sheets), p=self.odds)], CROP + 2 * RIM
        scale, stretch = np.exp(rng.normal(0, [SCALE_SPREAD, STRETCH_SPREAD])).tolist()
        angle, mirror = rng.uniform(0, 2 * np.pi), rng.choice([-1, 1])
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        knots = rng.normal(0, BEND, (2, side // BEND_SIZE, side // BEND_SIZE))
        offsets = (
            np.indices((side, side)) - side / 2 + enlarge(knots, (1, BEND_SIZE, BEND_SIZE), (2, side, side))
        )
        places = FINE * scale * turn * [stretch, mirror / stretch] @ offsets.reshape(2, -1)
        layers = np.empty((side, side, sheet.layers.shape[2]), np.float32)
        _sample(sheet.layers, places + rng.choice(sheet.marked)[:, None], layers.reshape(side * side, -1))
        stains, targets = (
            np.moveaxis(layers[..., : -2 * len(MAPS)], -1, 0),
            layers[RIM:-RIM, RIM:-RIM, -2 * len(MAPS) :],
        )
        targets[..., MAPS.boundary] = bell(targets[..., MAPS.boundary] / scale, 1)
        nuclei = _exposed(rng, stains[-1:])[0] if len(stains) > sheet.stains else None
        planes = network_input(*Shown(_exposed(rng, stains[: sheet.stains]), nuclei).as_stack())[0]
        return np.dstack([as_numbers(planes[RIM:-RIM, RIM:-RIM]), targets])
