"""A generated movie of a living tissue, in two or three dimensions, with its true lineage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree

from napari_curvseg.engine.arrays import Floats, Ints

MARGIN = 2  # diameters of tissue around the view, beyond those that the drift uses up
MATURE = 6  # frames before a daughter may divide or be extruded
SINKING = 0.11  # diameters that an extruded cell sinks in a frame
GONE = 0.2  # the share of the usual size below which an extruded cell has left
RELAXING = 0.6  # the share of the way to its cell's centre that a seed goes in a frame


class Movie(NamedTuple):
    """`labels` has one id a track. `parents` gives each daughter's mother, and `extruded` the cells that left
    the sheet."""

    images: Floats
    labels: Ints
    parents: dict[int, int]
    extruded: set[int]


@dataclass
class _Seeds:
    """Each point of the tissue belongs to the nearest seed. A seed that sinks out of it loses its cell."""

    ids: Ints
    places: Floats
    depths: Floats
    ages: Ints

    def nearest(self, points: Floats, count: int) -> tuple[Floats, Ints]:
        tree = KDTree(np.c_[self.places, self.depths])
        distances, rows = tree.query(np.c_[points, np.zeros(len(points))], count)
        return distances, rows

    def take(self, rows: Ints) -> "_Seeds":
        return _Seeds(self.ids[rows], self.places[rows], self.depths[rows], self.ages[rows])

    def relax(self, probes: Floats, share: float) -> Ints:
        """Move the seeds towards their cells' centres (Lloyd's iteration), and count each cell's probes."""
        owner = self.nearest(probes, 1)[1]
        counts = np.bincount(owner, minlength=len(self.ids))
        sums = np.stack([np.bincount(owner, column, len(counts)) for column in probes.T], 1)
        self.places += share * (sums - counts[:, None] * self.places) / np.maximum(counts, 1)[:, None]
        return counts


def living_tissue(
    frames: int = 20,
    shape: Sequence[int] = (256, 256),
    diameter: float = 24,
    *,
    drift: float = 0.15,
    flow: float = 0.1,
    turnover: float = 0.012,
    fading: float = 0.02,
    noise: float = 0.06,
    seed: int = 0,
) -> Movie:
    """Cells with bright junctions that flow, divide, exchange neighbours and are extruded.

    The view moves by `drift` diameters a frame, and the tissue shears at up to `flow` diameters a frame. In
    each frame the share `turnover` of the cells divides, as many start to be extruded, and the share
    `fading` of the junctions is all but invisible.
    """
    rng, ndim, view = np.random.default_rng(seed), len(shape), np.array(shape) / diameter
    heading = rng.normal(size=ndim)
    corners = np.arange(frames)[:, None] * drift * heading / np.linalg.norm(heading)
    corners += MARGIN - corners.min(0)
    extent, per_diameter = corners.max(0) + view + MARGIN, 8 if ndim == 2 else 4
    probes = (np.indices((extent * per_diameter).astype(int)).reshape(ndim, -1).T + 0.5) / per_diameter
    count = round(extent.prod() * 2 * ndim / np.pi)
    seeds = _Seeds(
        np.arange(count) + 1, rng.random((count, ndim)) * extent, np.zeros(count), np.full(count, MATURE)
    )
    for _ in range(6):
        seeds.relax(probes, 1)
    pixels = np.indices(shape).reshape(ndim, -1).T / diameter
    movie = Movie(np.empty((frames, *shape), np.float32), np.empty((frames, *shape), np.int32), {}, set())
    for frame, corner in enumerate(corners):
        walls, labels = _draw(seeds, pixels + corner, max(0.035, 0.8 / diameter), fading, rng)
        movie.labels[frame] = labels.reshape(shape)
        movie.images[frame] = ndi.gaussian_filter(0.15 + walls.reshape(shape), 0.5) + rng.normal(
            0, noise, shape
        )
        if frame < frames - 1:
            waves = np.sin(2 * np.pi * np.roll(seeds.places, 1, 1) / 10)  # shear, ten cells a wavelength
            seeds.places += flow * waves * np.sin(np.pi * seeds.places / extent).clip(0) ** 0.25
            seeds.depths += SINKING * (seeds.depths > 0)
            seeds.relax(probes, RELAXING)
            sizes = seeds.relax(probes, 0) * count / len(probes)
            seeds = _turn_over(seeds, sizes, turnover, movie, count, rng)
    return movie


def _turn_over(
    seeds: _Seeds, sizes: Floats, share: float, movie: Movie, founders: int, rng: np.random.Generator
) -> _Seeds:
    """Divide large cells, start to extrude small ones, and drop those that are gone."""
    ready, luck = (seeds.ages >= MATURE) & (seeds.depths == 0), rng.random(len(sizes)) < 2 * share
    gone, large = (seeds.depths > 0) & (sizes < GONE), sizes > np.median(sizes)
    movie.extruded.update(seeds.ids[gone].tolist())
    seeds.depths[ready & luck & ~large] = 2 * SINKING
    seeds.ages += 1
    divides = ready & luck & large
    mothers = np.repeat(np.flatnonzero(divides), 2)
    seeds = seeds.take(np.r_[np.flatnonzero(~gone & ~divides), mothers])
    born = slice(len(seeds.ids) - len(mothers), None)
    axes = rng.normal(size=(len(mothers) // 2, 1, seeds.places.shape[1]))
    apart = 0.12 * axes / np.linalg.norm(axes, axis=2, keepdims=True) * [[1], [-1]]
    seeds.places[born] += apart.reshape(-1, seeds.places.shape[1])
    daughters = founders + len(movie.parents) + 1 + np.arange(len(mothers))
    movie.parents.update(zip(daughters.tolist(), seeds.ids[born].tolist(), strict=True))
    seeds.ids[born], seeds.ages[born] = daughters, 0
    return seeds


def _draw(
    seeds: _Seeds, points: Floats, width: float, fading: float, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """The junctions' brightness and the cell's id at each point."""
    distances, rows = seeds.nearest(points, 3)
    own, others = rows[:, :1], rows[:, 1:]
    spans = np.linalg.norm(seeds.places[own] - seeds.places[others], axis=2)
    to_wall = (distances[:, 1:] ** 2 - distances[:, :1] ** 2) / (2 * spans)
    lasting, passing = seeds.ids * np.pi % 1, rng.random(len(seeds.ids))
    brightness = 0.6 + 0.4 * ((lasting[own] + lasting[others]) % 1)
    brightness *= np.where((passing[own] + passing[others]) % 1 < fading, 0.05, 1)
    return (brightness * np.exp(-0.5 * (to_wall / width) ** 2)).max(1), seeds.ids[rows[:, 0]]


def nuclei_of(movie: Movie, diameter: float, *, wander: float = 0.15, seed: int = 0) -> Ints:
    """The labels of a round nucleus in each cell, which strays from its centre by `wander` diameters."""
    rng, nuclei = np.random.default_rng(seed), np.zeros_like(movie.labels)
    pixels = np.indices(nuclei.shape[1:]).reshape(nuclei.ndim - 1, -1).T
    for labels, out in zip(movie.labels, nuclei, strict=True):
        ids = np.unique(labels)
        centres = np.array(ndi.center_of_mass(labels > 0, labels, ids))
        radii = diameter / 2 * (0.8 + 0.4 * (ids * np.pi % 1)) * rng.normal(1, 0.04, len(ids))
        radii[np.isin(ids, list(movie.parents))] *= 0.8
        distances, rows = KDTree(centres + rng.normal(0, wander * diameter, centres.shape)).query(pixels)
        out[:] = (ids[rows] * (distances < radii[rows])).reshape(out.shape)
    return nuclei
