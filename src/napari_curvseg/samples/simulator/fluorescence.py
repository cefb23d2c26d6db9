"""Cells and nuclei that are filled with a fluorescent stain."""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.samples.simulator import clutter
from napari_curvseg.samples.simulator.canvas import Canvas, bell, ramp
from napari_curvseg.samples.simulator.cells import Cells
from napari_curvseg.samples.simulator.transmitted import thick_part


def chromatin(c: Canvas, cells: Cells) -> Floats:
    """A factor near 1 within nuclei: grains, nucleoli, dense spots and a lamina."""
    pattern = np.exp(c.spread(0.03, 0.35) * c.texture(c.spread(0.025, 0.08), 0.2) * cells.each_cell(0.3))
    pattern *= 1 - c.sometimes(0.4, 0.2, 0.8) * clutter.specks(c, c.spread(1, 4), c.spread(0.05, 0.1)).clip(
        0, 1
    )
    pattern += c.sometimes(0.3, 0.2, 1.5) * clutter.specks(c, c.spread(1, 12), c.spread(0.025, 0.07))
    return np.asarray(
        pattern + c.sometimes(0.2, 0.15, 1.5) * bell(cells.to_wall, c.spread(0.04, 0.12) * c.diameter)
    )


def _seams(c: Canvas, cells: Cells) -> Floats:
    """Where two objects touch they are dimmer, or brighter if they overlap."""
    seam = bell(cells.to_wall, c.spread(0.025, 0.07) * c.diameter) * cells.contact
    return np.asarray(1 - seam * (c.between(-0.2, 0.6) + 0.4 * (cells.each_wall() - 0.5)))


def _defocused(c: Canvas, cells: Cells, picture: Floats) -> Floats:
    away = cells.some_cells(c.sometimes(0.4, 0.1, 0.6))
    return np.asarray(picture * ~away + c.blur(picture * away, c.between(0.04, 0.12)))


def _autofluorescence(c: Canvas, cells: Cells) -> Floats:
    """The glow of cytoplasm and tissue around the objects."""
    glow = c.sometimes(0.5, 0.05, 0.6) * c.blur(cells.inside, c.spread(0.15, 0.7))
    tissue = c.patches(c.spread(0.7, 3), 0.6) * clutter.mottle(c, 0.04, 0.8, 0.5)
    glow += c.sometimes(0.4, 0.03, 0.5) * tissue
    if c.maybe(0.12):
        glow += c.spread(0.1, 1.2) * clutter.fibres(
            c, c.spread(0.03, 0.4), c.spread(1, 4), c.spread(0.03, 0.1)
        )
    if c.maybe(0.3):  # cytoplasm, or its stain bleeding through
        reach = c.spread(0.15, 0.8) * c.diameter * c.uneven(0.5, 0.6)
        body = ramp(reach - cells.to_wall * (1 - cells.inside), 2) * np.exp(-cells.to_wall / c.diameter)
        glow += c.spread(0.03, 0.3) * body * clutter.mottle(c, 0.04, 0.4, 0.5)
    if c.maybe(0.12):  # cell walls
        glow += (
            c.spread(0.2, 1.5)
            * clutter.other_layer(c, c.spread(1.8, 4))
            * c.uneven(1, 0.8)
            * (1 - cells.inside)
        )
    if c.maybe(0.2):
        glow += c.spread(0.1, 0.35) * clutter.specks(c, c.spread(0.05, 0.5), c.between(0.25, 0.4))
    return np.asarray(glow + c.sometimes(0.3, 0.2, 2) * clutter.debris(c))


def _mitoses(c: Canvas, cells: Cells) -> Floats:
    """A factor that makes a few small nuclei into bright, knobbly lumps of chromosomes."""
    dividing = cells.some_cells(c.spread(0.05, 0.4)) & (cells.radius < 0.4 * c.diameter)
    lumps = ramp(cells.to_wall + 0.05 * c.diameter * c.noise(0.07) - 1) * c.uneven(0.07, 0.3)
    return np.asarray(np.where(dividing, c.between(1.3, 3) * lumps, 1), np.float32)


def bright_nuclei(c: Canvas, cells: Cells) -> Floats:
    """Flat discs, as in a confocal plane, or domes that fade to their rim, as in wide field."""
    height = c.choose({"flat": 2, "dome": 2, "cone": 1})
    body = {"flat": cells.dome**0.2, "dome": cells.dome, "cone": 0.15 + cells.depth * cells.dome}[height]
    body = body + c.sometimes(0.5, 0.4, 1) * (1 - body) * ramp(
        c.blur(cells.inside, 0.12) - 0.8, 0.4
    )  # overlaps
    brightness = cells.each_cell(c.spread(0.1, 0.65)) * (1 + c.between(0, 2.5) * cells.some_cells(0.05))
    picture: Floats = body * cells.inside * brightness * chromatin(c, cells) * _seams(c, cells)
    picture = picture * _mitoses(c, cells) if c.maybe(0.2) else picture
    picture = c.blur(_defocused(c, cells, picture), c.sometimes(0.3, 0.04, 0.1))  # small nuclei, enlarged
    picture += c.sometimes(0.5, 0.1, 0.6) * c.blur(picture, 0.25)
    return np.asarray(picture + c.maybe(0.75) * _autofluorescence(c, cells))


def _organelles(c: Canvas, cells: Cells) -> Floats:
    pattern = clutter.mottle(c, c.spread(0.015, 0.05), 0.25, 0.45)
    if c.maybe(0.3):
        pattern *= np.exp(c.spread(0.1, 0.45) * clutter.grain(c, cells, 0.02, c.spread(0.12, 0.4)))
    pattern += c.sometimes(0.2, 0.3, 2) * clutter.meshwork(c, c.spread(0.025, 0.06)) * cells.dome
    return np.asarray(
        pattern + c.sometimes(0.3, 0.3, 2) * clutter.specks(c, c.spread(2, 25), c.spread(0.015, 0.04))
    )


def cytoplasm(c: Canvas, cells: Cells, nuclei: Floats) -> Floats:
    """Cells that are thick round the nucleus and thin at the edge, with or without a bright cortex."""
    around = c.blur(nuclei, c.between(0.08, 0.2)) * cells.dome
    body = (
        c.spread(0.2, 1)
        + c.between(0, 1) * cells.depth
        + c.sometimes(0.65, 0.3, 3.5) * around * cells.each_cell(0.4)
    )
    body *= 1 - c.sometimes(0.35, 0.4, 0.85) * np.exp(-thick_part(c, cells) / (0.08 * c.diameter))
    body *= _organelles(c, cells) * (1 + c.between(-0.85, 0.5) * nuclei) * _seams(c, cells)
    cortex = bell(cells.to_wall, max(c.spread(0.02, 0.07) * c.diameter, 0.6)) * c.uneven(
        c.spread(0.08, 0.3), 0.9
    )
    body += c.sometimes(0.5, 0.15, 1.5) * cortex * (1 + c.between(0, 1) * cells.contact)
    brightness = cells.each_cell(c.spread(0.15, 0.75)) * (1 + c.between(0, 2) * cells.some_cells(0.05))
    picture = _defocused(c, cells, body * brightness * cells.inside * ramp(cells.to_wall, 1))
    return np.asarray(
        picture + c.sometimes(0.5, 0.05, 0.4) * c.blur(picture, 0.2) + 0.2 * _autofluorescence(c, cells)
    )


def counterstain(c: Canvas, cells: Cells, nuclei: Floats, stain: Floats) -> Floats:
    """A channel of nuclei, with some of the other `stain` bleeding into it."""
    picture = nuclei * cells.each_cell(c.spread(0.08, 0.5)) * clutter.mottle(c, 0.02, 0.1, 0.3)
    picture = c.blur(picture, c.spread(0.005, 0.05)) + c.sometimes(0.5, 0.05, 0.4) * c.blur(picture, 0.15)
    return np.asarray(picture + c.sometimes(0.4, 0.02, 0.25) * stain / (stain.max() + 1e-6))
