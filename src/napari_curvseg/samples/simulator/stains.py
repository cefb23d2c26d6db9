"""Dyes that absorb light, in sections and smears."""

import numpy as np
from skimage.segmentation import find_boundaries

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.samples.simulator import clutter, fluorescence, shapes
from napari_curvseg.samples.simulator.canvas import Canvas, bell, ramp
from napari_curvseg.samples.simulator.cells import Cells

# Optical densities in red, green and blue
HAEMATOXYLIN, EOSIN, DAB = (0.65, 0.75, 0.32), (0.13, 0.9, 0.3), (0.27, 0.57, 0.78)


def _dye(c: Canvas, usual: tuple[float, float, float], density: Floats, variety: float = 0.2) -> Floats:
    return np.asarray(
        (np.exp(c.rng.normal(0, variety, 3)) * usual).astype(np.float32)[:, None, None] * density
    )


def absorbed(c: Canvas, density: Floats) -> Floats:
    """Red, green and blue behind a dye of any hue, and a second that tints some parts."""
    tint = c.sometimes(0.6, 0.02, 0.25) * c.patches(c.spread(0.3, 3), 0.5, 3)
    return np.asarray(np.exp(-_dye(c, (1, 1, 1), density, c.between(0, 0.5)) - _dye(c, (1, 1, 1), tint, 0.6)))


def stained(c: Canvas, haematoxylin: Floats, eosin: Floats, dab: Floats | None = None) -> Floats:
    density = _dye(c, HAEMATOXYLIN, haematoxylin) + _dye(c, EOSIN, eosin)
    return np.asarray(np.exp(-density if dab is None else -density - _dye(c, DAB, dab)))


def _stroma(c: Canvas, cells: Cells) -> Floats:
    """Wavy collagen and foamy cytoplasm, with clefts and clear haloes round some nuclei."""
    collagen = c.warp(c.streaks(c.spread(0.03, 0.2), c.spread(0.4, 1.5), c.between(0, np.pi)), 0.9, 0.35)
    share = c.patches(2, c.between(0.1, 0.9))
    pattern = share * collagen + (1.3 - share) * c.texture(c.spread(0.03, 0.1), 0.4)
    pattern += c.sometimes(0.5, 0.7, 2.5) * (clutter.meshwork(c, c.spread(0.12, 0.4)) - 0.15)
    tissue = np.exp(c.between(0.18, 0.5) * pattern) * c.uneven(c.spread(0.4, 2), 0.4)
    clefts = ramp(c.texture(0.1, 1) - 0.7 * pattern - c.between(0.3, 2.5), c.spread(0.3, 1.5))
    lumen = c.patches(c.spread(0.7, 2), c.spread(0.01, 0.4), 0.15) * ramp(cells.to_wall - 0.2 * c.diameter, 3)
    haloes = c.blur(cells.some_cells(c.sometimes(0.4, 0.1, 0.8)).astype(np.float32), 0.15)
    return np.asarray(tissue * (1 - 0.9 * clefts) * (1 - lumen) * (1 - np.minimum(3 * haloes, 0.85)))


def _red_cells(c: Canvas) -> Floats:
    return ramp(1 - clutter.globules(c, 0.5, c.between(0.5, 0.8), c.patches(0.7, 0.1), 1.6), 0.2)


def _epithelium(c: Canvas, cells: Cells) -> Floats:
    """1 where the nuclei are plump and many, and 0 in the stroma between."""
    crowding = c.blur(cells.inside * cells.radius, c.between(0.5, 1))
    rim = np.quantile(crowding, c.between(0.2, 0.8))
    return ramp((crowding - rim) / (rim + 1e-3) + 0.1 * c.noise(0.2), c.spread(0.05, 0.5))


def _membranes(c: Canvas, cells: Cells) -> Floats:
    """The outlines of the cells that the nuclei belong to."""
    walls = find_boundaries(shapes.filled(cells.labels), mode="inner").astype(np.float32)
    width = c.spread(0.03, 0.08)
    lines = c.blur(c.warp(walls, 0.4, 0.08), width) * width * c.diameter
    return np.asarray(lines * c.uneven(0.4, 0.7) * (1 - cells.inside))


def _stained_nuclei(c: Canvas, cells: Cells) -> Floats:
    """From dense to hollow, with a dark rim, clumps and nucleoli."""
    hollow = cells.some_cells(c.sometimes(0.65, 0.1, 1)) * c.between(0.3, 0.75)
    if c.maybe(0.55):  # the same chromatin is spread thin in a large nucleus
        large = ramp(cells.radius / c.diameter - c.between(0.35, 0.55), 0.2)
        hollow = cells.inside * c.between(0.5, 0.88) * large
    rim = bell(cells.to_wall, max(c.spread(0.035, 0.1) * c.diameter, 0.6)) * c.uneven(0.12, 0.4)
    clumps = clutter.specks(c, c.between(0.7, 4), c.between(0.05, 0.1))
    clumps += c.sometimes(0.5, 0.15, 0.5) * clutter.specks(c, c.spread(5, 25), c.between(0.025, 0.04))
    nuclei = fluorescence.chromatin(c, cells) ** 0.7 * (1 - hollow) + hollow * (0.7 * rim + clumps)
    nuclei *= cells.inside * cells.each_cell(c.between(0.1, 0.35)) * cells.dome ** c.between(0, 0.4)
    return c.blur(nuclei, c.spread(0.01, 0.05)) * c.spread(0.9, 3)


def histology(c: Canvas, cells: Cells) -> Floats:
    """Nuclei in a stained section, or on a clean slide."""
    nuclei, epithelium = _stained_nuclei(c, cells), _epithelium(c, cells) * c.maybe(0.55)
    cytoplasm = c.between(0.6, 1.3) * clutter.mottle(c, 0.04, 0.8, 0.4) * c.uneven(0.6, 0.3)
    stroma = _stroma(c, cells) * (1 - epithelium) + cytoplasm * epithelium
    stroma *= (1 - c.between(0.3, 1) * cells.inside) * c.maybe(0.88)
    basophil = c.between(0.1, 0.7) * (0.4 + c.blur(cells.inside, 0.5) + c.patches(c.spread(0.3, 1.2), 0.3))
    basophil *= 1 - c.between(0, 0.8) * (1 - epithelium) * epithelium.max()
    shavings = clutter.specks(c, c.spread(0.1, 1), c.between(0.1, 0.22)) * clutter.mottle(c, 0.05, 0.2, 0.6)
    basophil += c.sometimes(0.7, 0.15, 0.5) * shavings
    haematoxylin = nuclei + stroma * basophil + c.sometimes(0.6, 0.2, 0.8) * clutter.debris(c)
    if c.maybe(0.2):  # an antibody, in nuclei, cytoplasm or membranes
        positive = cells.some_cells(c.between(0, 0.7) * c.maybe(0.6))
        marked = epithelium if epithelium.any() else c.patches(1, 0.4)
        around = stroma * c.sometimes(0.7, 0.1, 1.2) + c.sometimes(0.6, 0.8, 3) * _membranes(c, cells)
        blue = c.between(0.3, 0.7) * haematoxylin * (1 - 0.6 * positive)
        return stained(c, blue, 0.05 * stroma, 1.3 * nuclei * positive + marked * around)
    blood = c.sometimes(0.25, 0.7, 2) * _red_cells(c) * (1 - cells.inside)
    eosin = stroma * c.spread(0.2, 1.3) + blood + c.between(0, 0.4) * nuclei
    if c.maybe(0.25):
        eosin = (eosin * (1 + c.between(-1, 1) * _membranes(c, cells))).clip(0)
    glare = c.spread(0.01, 0.2)  # stray light, which flattens the darkest parts
    return stained(c, haematoxylin, eosin) + glare


def muscle(c: Canvas, cells: Cells) -> Floats:
    """Stained fibres in cross-section, with clear gaps between them and nuclei at their rims."""
    gap = c.spread(0.015, 0.06) * c.diameter * c.uneven(0.5, 0.6) * (0.4 + cells.each_wall())
    fibres = ramp(cells.to_wall - gap) * cells.inside * cells.each_cell(c.spread(0.04, 0.3))
    nuclei = clutter.specks(c, c.spread(2, 10) * bell(cells.to_wall - gap, 1.5), c.between(0.025, 0.045))
    sheath = c.between(0, 0.6) * (1 - fibres).clip(0) * clutter.mottle(c, 0.02, 0.2, 0.7)
    eosin = c.spread(0.5, 1.5) * (fibres * clutter.mottle(c, 0.02, 0.2, 0.25) + sheath)
    return stained(c, c.between(0.3, 1.5) * nuclei + c.between(0, 0.3) * eosin, eosin)


def smear(c: Canvas, cells: Cells) -> Floats:
    """Whole stained cells on a slide: some with a dark nucleus, or red cells with a pale middle."""
    body = cells.inside * cells.each_cell(c.spread(0.05, 0.3)) * clutter.mottle(c, 0.03, 0.2, 0.25)
    body *= 1 - c.sometimes(0.5, 0.3, 0.9) * ramp(cells.depth - 0.7, 0.6)
    body += c.between(0, 0.6) * bell(cells.to_wall, 0.03 * c.diameter)
    nuclei = cells.nuclei(c.between(0.35, 0.75), c.choose({0: 1, 0.95: 1})) * clutter.mottle(
        c, 0.03, 0.1, 0.3
    )
    return stained(
        c, 1.5 * nuclei + c.between(0.1, 0.5) * body + 0.5 * clutter.debris(c), c.between(0.1, 0.8) * body
    )
