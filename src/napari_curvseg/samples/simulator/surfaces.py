"""Regions that reflect light, and differ in colour or texture with no line between them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.samples.simulator import clutter, shapes
from napari_curvseg.samples.simulator.canvas import Canvas, bell, ramp
from napari_curvseg.samples.simulator.cells import Cells


def _for_each(c: Canvas, labels: Ints, count: int = 3) -> Floats:
    """So many normal random numbers for each label."""
    return np.asarray(c.rng.standard_normal((count, labels.max() + 1), np.float32)[:, labels])


def _parts(c: Canvas, size: float) -> Ints:
    """Another mosaic, which takes no notice of the cells."""
    return shapes.ragged_grains(replace(c, diameter=size * c.diameter))[:: shapes.ZOOM, :: shapes.ZOOM]


def _shared_by_neighbours(c: Canvas, cells: Cells, size: float) -> Floats:
    """Three numbers for each cell, which change slowly from one cell to the next."""
    ids = cells.labels.ravel()
    means = [np.bincount(ids, c.noise(size).ravel()) / np.bincount(ids).clip(1) for _ in range(3)]
    return np.asarray(np.array(means, np.float32)[:, cells.labels])


def _pattern(c: Canvas) -> Floats:
    """One of the textures that surfaces have: rough, combed, spotted or cracked. Its variance is 1."""
    size, way = c.spread(0.03, 0.16), c.between(0, np.pi)
    odds: dict[Callable[[], Floats], float] = {
        lambda: c.texture(size / 2, c.spread(0.05, 0.6)): 3,
        lambda: c.streaks(size / 2, size * c.spread(1.5, 8), way): 2,
        lambda: clutter.specks(c, c.spread(0.02, 0.2) / size**2, size): 1,
        lambda: bell(c.noise(size), 0.4): 1,
        lambda: ramp(c.noise(size) - c.between(0, 1), 0.4): 1,
        lambda: clutter.fibres(c, c.spread(3, 30), c.spread(0.3, 1), size / 3): 1,
    }
    pattern = c.choose(odds)()
    return np.asarray((pattern - pattern.mean()) / (pattern.std() + 1e-6) * c.choose({-1: 1, 1: 1}))


def scenery(c: Canvas, cells: Cells) -> Floats:
    """Like a photograph: shaded, textured things in dull colours, some of them out of focus."""
    things = cells.each_cell(c.spread(0.15, 0.8)) * c.uneven(1.5, 0.5) * (1 + c.between(0, 0.5) * cells.dome)
    patterns = [_pattern(c) for _ in range(4)]
    rough = np.choose(c.rng.integers(4, size=cells.labels.max() + 1)[cells.labels], patterns)
    rough *= c.spread(0.06, 0.4) * np.minimum(cells.each_cell(0.9), 2) * c.uneven(1, 0.4)
    tints = np.stack([cells.each_cell(c.spread(0.03, 0.25)) * c.uneven(3, 0.2) for _ in range(3)])
    light = things * np.exp(rough * np.exp(0.15 * _for_each(c, cells.labels))) * tints
    sharp = c.patches(4, 0.85, 0.3)
    light = light * sharp + c.blur(light, c.spread(0.08, 0.5)) * (1 - sharp)
    return np.asarray(np.tanh(light / (2 * np.median(light))), np.float32)


def _blemishes(c: Canvas, cells: Cells) -> Floats:
    """What polishing and etching leave: pits, scratches, hatching, and a step or groove at some walls."""
    marks = c.sometimes(0.6, 0.1, 0.7) * clutter.grain(c, cells, c.spread(0.015, 0.05), c.spread(0.03, 0.5))
    marks = marks * cells.each_cell(0.7) - c.sometimes(0.6, 0.5, 2.5) * clutter.debris(c)
    marks -= c.sometimes(0.6, 0.3, 2) * clutter.specks(c, c.spread(0.3, 6), c.spread(0.025, 0.06))
    marks += c.sometimes(0.4, 0.1, 0.6) * clutter.fibres(c, c.spread(0.1, 2), c.spread(1, 5), 0.02)
    return np.asarray(marks - c.sometimes(0.25, 0.2, 1) * bell(cells.to_wall, 0.7) * cells.each_wall())


def grains(c: Canvas, cells: Cells) -> Floats:
    """A polished metal or rock, in polarised light or tinted. Neighbours may be alike, and none is even."""
    contrast = c.spread(0.15, 0.7)
    palette = c.rng.normal(0, contrast, (3, 3)) * [1, c.between(0, 0.9), c.between(0, 0.4)] + [contrast, 0, 0]
    shades = _for_each(c, cells.labels) + c.sometimes(0.6, 0.4, 1.5) * _shared_by_neighbours(c, cells, 1.5)
    shades += c.spread(0.08, 0.4) * np.stack([c.texture(c.spread(0.05, 0.2), 1) for _ in range(3)])
    if c.maybe(0.4):  # subgrains
        shades += c.spread(0.08, 0.3) * _for_each(c, _parts(c, c.spread(0.6, 1.5))) * cells.each_cell(0.5)
    soft = c.patches(0.4, c.between(0.1, 0.6))  # walls that run at a slant beneath the surface
    shades = c.blur(shades, c.spread(0.015, 0.07)) * (1 - soft) + c.blur(shades, c.spread(0.04, 0.15)) * soft
    light = np.tensordot(palette, shades, 1) + contrast * _blemishes(c, cells)
    return np.asarray(1 / (1 + np.exp(-light - c.rng.normal(0, 0.4, (3, 1, 1)))), np.float32)
