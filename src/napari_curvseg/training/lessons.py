"""Pictures with their answers, in the form that the network learns from."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.frame import intensity_limits
from napari_curvseg.engine.network.layers import DIAMETER, KINDS, PLANES, SIZES, UNKNOWN
from napari_curvseg.engine.network.planes import as_numbers, network_input
from napari_curvseg.samples.simulator import Picture, simulate
from napari_curvseg.samples.simulator.canvas import Canvas, bell
from napari_curvseg.samples.simulator.cells import greatest

CROP = 128  # pixels that the network sees of a picture
ODDS = dict(zip(KINDS, (19, 16, 9, 12, 10, 16, 7, 11), strict=True))
DEEPEST = 0.7 * DIAMETER  # pixels from the wall; a giant's depth is 1 from there on
EMPTY, EMPTY_IN_SURVEY = 0.08, 0.12  # shares of the pictures that have no cells
MAP_WEIGHTS = 2, 1.5, 0.7, 0.08  # of each of the maps in the loss


class Lesson(NamedTuple):
    """`pixels` has the input planes and then any target maps, channels last. `answer` is the survey's."""

    pixels: Floats
    kind: int
    answer: Floats


def target_maps(labels: Ints, to_wall: Floats, zoom: int = 1) -> Floats:
    """The true `MAPS`, then how much each pixel counts in each, channels last.

    `zoom` pixels of the labels make one of the network, in which the distances are given.
    """
    inside, ones = labels > 0, np.ones(labels.shape)
    depth = (to_wall / np.minimum(greatest(to_wall, labels) + 1e-3, DEEPEST)[labels]).clip(0, 1) * inside
    size = np.log2(2 * np.sqrt(np.bincount(labels.ravel()) / zoom**2 / np.pi + 1) / DIAMETER)[labels]
    small = np.where(inside, 2 ** (-0.5 * size.clip(-1.5, 1)), 1)  # each cell counts, more than each pixel
    return np.stack([bell(to_wall, 1), depth, inside, size * inside, ones, small, small, inside], -1)


def _scaled(c: Canvas, pixels: Floats) -> Floats:
    """The limits of a whole image are not quite those of its part."""
    dark, bright = intensity_limits(pixels, rgb=True)[0]
    span = (bright - dark + 1e-6) * (c.spread(0.7, 2.5) if c.maybe(0.5) else 1)
    if c.maybe(0.15) and np.median(pixels) - dark < 0.15 * (bright - dark):  # a field that is mostly empty
        span *= c.spread(0.04, 1)
    below = c.between(0, 1) ** 2 * max(span - (bright - dark), 0)
    return np.asarray((pixels[:, None] - dark + below) / span, np.float32)


def _answer(kind: int, labels: Ints, diameter: float) -> Floats:
    areas = np.bincount(labels.ravel())
    areas[0] = areas[labels[[0, -1]]] = areas[labels[:, [0, -1]]] = 0
    if np.count_nonzero(areas) > 5:
        diameter = 2 * np.sqrt(np.median(areas[areas > 0]) / np.pi)
    sizes = bell(np.log(SIZES / np.clip(diameter, SIZES[0], SIZES[-1])), 0.17)
    seen = labels.any()
    kinds = np.arange(UNKNOWN + 1) == (kind if seen else UNKNOWN)
    return np.concatenate([kinds, seen * sizes / sizes.sum()], dtype=np.float32)


def _lesson(c: Canvas, kind: str, empty: float) -> tuple[Lesson, Picture]:
    seed = int(c.rng.integers(2**63))
    picture = simulate(kind, seed, c.shape, c.diameter, empty=c.maybe(empty))
    nuclei = None if picture.nuclei is None else _scaled(c, picture.nuclei[None])[0]
    planes = as_numbers(network_input(_scaled(c, picture.pixels), nuclei)[0]).astype(np.float16)
    return Lesson(planes, KINDS.index(kind), _answer(KINDS.index(kind), picture.labels, c.diameter)), picture


def contour_lesson(rng: np.random.Generator, kind: str | None = None) -> Lesson:
    """A picture near the working size, with its maps."""
    c = Canvas(rng, (CROP + 32, CROP + 32), DIAMETER * float(np.exp(rng.normal(0, 0.22))))
    lesson, picture = _lesson(c, kind or c.choose(ODDS), EMPTY)
    maps = target_maps(picture.labels, picture.to_wall)
    return lesson._replace(pixels=np.concatenate([lesson.pixels, maps], -1, dtype=np.float16))


def survey_lesson(rng: np.random.Generator) -> Lesson:
    """A picture at any size."""
    c = Canvas(rng, (CROP, CROP), float(SIZES[0] * (SIZES[-1] / SIZES[0]) ** rng.random()))
    return _lesson(c, str(rng.choice(KINDS)), EMPTY_IN_SURVEY)[0]


def random_crop(rng: np.random.Generator, pixels: Floats, side: int = CROP) -> Floats:
    """A square from anywhere, turned and mirrored at random."""
    y, x = (rng.integers(n - side + 1) for n in pixels.shape[:2])
    return np.rot90(pixels[y : y + side, x : x + side][:: rng.choice([-1, 1])], int(rng.integers(4)))


class Pool:
    """The latest lessons. Drawing one takes about as long as learning from several, so each is reused."""

    def __init__(
        self, make: Callable[[np.random.Generator], Lesson], rng: np.random.Generator, size: int
    ) -> None:
        self.make, self.rng = make, rng
        self.lessons: deque[Lesson] = deque(maxlen=size)

    def add(self, count: int = 1) -> None:
        self.lessons.extend(self.make(self.rng) for _ in range(count))

    def batch(self, count: int) -> tuple[Floats, Floats, Ints, Floats]:
        """Input planes, target maps, kinds and answers."""
        chosen = [self.lessons[i] for i in self.rng.integers(len(self.lessons), size=count)]
        pixels = np.stack([random_crop(self.rng, lesson.pixels) for lesson in chosen])
        kinds, answers = (
            np.array([lesson.kind for lesson in chosen]),
            np.stack([lesson.answer for lesson in chosen]),
        )
        return pixels[..., :PLANES], pixels[..., PLANES:], kinds, answers
