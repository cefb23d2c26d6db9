"""A seeded simulator of microscopy, with exact labels. The contour network learns from nothing else.

A picture is a shape (`shapes`, `microbes`), in a look (`walls`, `fluorescence`, `transmitted`, `stains`,
`surfaces`), among `clutter`, seen by a `camera`. Every strength is drawn anew from a range wider than real
images need.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.samples.simulator import (
    camera,
    fluorescence,
    microbes,
    shapes,
    stains,
    surfaces,
    transmitted,
    walls,
)
from napari_curvseg.samples.simulator.canvas import Canvas
from napari_curvseg.samples.simulator.cells import Cells

Shape = Callable[[Canvas], Ints]
Look = Callable[[Canvas, Cells], Floats]


class Picture(NamedTuple):
    """`pixels` are one grey channel or red, green and blue, channels first. `nuclei` is a second stain."""

    pixels: Floats
    nuclei: Floats | None
    labels: Ints
    to_wall: Floats


class Specimen(NamedTuple):
    """A look, the odds of each shape that goes with it, and the most noise, as a share of its contrast.

    One without noise is a drawing, which no camera sees.
    """

    look: Look
    shapes: tuple[tuple[Shape, float], ...]
    noise: float


def _filled_cells(c: Canvas, cells: Cells) -> Floats:
    """The stain, then its counterstain."""
    nuclei = cells.nuclei(c.between(0.28, 0.66), c.sometimes(0.2, 0.02, 0.1))
    stain = fluorescence.cytoplasm(c, cells, nuclei)
    return np.stack([stain, fluorescence.counterstain(c, cells, nuclei, stain)])


def _outlined_cells(c: Canvas, cells: Cells) -> Floats:
    stain, nuclei = walls.bright_walls(c, cells), cells.nuclei(c.between(0.35, 0.75), c.between(0, 0.3))
    if c.maybe(0.35):  # in a projection, they lie beneath other cells' junctions
        nuclei = c.warp(nuclei, 3, c.between(0.1, 0.5))
    return np.stack([stain, fluorescence.counterstain(c, cells, nuclei, stain)])


def _inked_walls(c: Canvas, cells: Cells) -> Floats:
    return 1 - 0.8 * walls.drawn_walls(c, cells)


def _dark_nuclei(c: Canvas, cells: Cells) -> Floats:
    return np.asarray(np.exp(-c.spread(0.1, 1) * fluorescence.bright_nuclei(c, cells)))


def _cultured(c: Canvas, cells: Cells) -> Floats:
    return transmitted.transmitted(c, transmitted.adherent_delay(c, cells), phase=4)


def _microbes(c: Canvas, cells: Cells) -> Floats:
    return transmitted.transmitted(c, transmitted.microbe_delay(c, cells), phase=8)


TISSUES = (
    (shapes.epithelium, 10),
    (shapes.graded_tissue, 2),
    (shapes.tissue_piece, 2.5),
    (shapes.wounded_sheet, 1.8),
    (shapes.honeycomb, 1),
    (shapes.cell_files, 2),
    (shapes.neurites, 1),
    (shapes.pavement, 1.3),
    (shapes.lattice, 0.7),
)
DRAWINGS = (shapes.lattice, 2), (shapes.epithelium, 1)
LOOSE = (shapes.round_cells, 1), (shapes.spread_cells, 1)
CULTURES = (
    (shapes.spread_cells, 9),
    (shapes.branched_cells, 2),
    (shapes.tissue_piece, 1.5),
    (shapes.epithelium, 1),
)
MICROBES = (
    (microbes.rods, 2),
    (microbes.microcolonies, 2),
    (microbes.slender_microbes, 0.9),
    (shapes.round_cells, 1.2),
    (microbes.budding_yeast, 1.2),
)
NUCLEI = (shapes.ovals, 7), (shapes.spaced_nuclei, 2.5), (shapes.round_cells, 1)
SECTIONS = (shapes.ovals, 1), (shapes.sectioned_nuclei, 3), (shapes.nests, 2)
FOAMS = (shapes.epithelium, 3), (shapes.neurites, 1), (shapes.tissue_piece, 1)

# The odds of each specimen, for each kind of image
SPECIMENS: dict[str, dict[Specimen, float]] = {
    "bright-membranes": {
        Specimen(walls.bright_walls, TISSUES + LOOSE, 1): 16,
        Specimen(_outlined_cells, TISSUES + LOOSE, 1): 3,
        Specimen(walls.bright_walls, MICROBES, 0.5): 0.8,
        Specimen(walls.drawn_walls, DRAWINGS, 0.1): 1.2,
        Specimen(walls.drawn_walls, DRAWINGS, 0): 0.8,
        Specimen(walls.wall_map, TISSUES, 0.02): 1.2,
        Specimen(stains.muscle, FOAMS, 0.15): 0.8,
    },
    "dark-membranes": {
        Specimen(walls.dark_walls, TISSUES, 0.4): 6,
        Specimen(walls.thick_section, TISSUES[:2], 0.12): 3.5,
        Specimen(
            walls.stained_section, (*TISSUES, (shapes.graded_tissue, 8), (shapes.tissue_piece, 4)), 0.15
        ): 2,
        Specimen(walls.cobbles, ((shapes.honeycomb, 2), (shapes.epithelium, 1)), 0.5): 2.5,
        Specimen(_inked_walls, DRAWINGS, 0.1): 0.45,
        Specimen(_inked_walls, DRAWINGS, 0): 0.25,
        Specimen(walls.fat, FOAMS, 0.2): 2,
    },
    "electron-microscopy": {Specimen(walls.electron_micrograph, ((shapes.neurites, 1),), 0.25): 1},
    "nuclei": {Specimen(fluorescence.bright_nuclei, NUCLEI, 2): 1},
    "cytoplasm": {
        Specimen(_filled_cells, (*CULTURES, (shapes.round_cells, 2)), 0.3): 12,
        Specimen(fluorescence.bright_nuclei, MICROBES, 0.5): 1.2,
    },
    "transmitted-light": {
        Specimen(_cultured, CULTURES, 0.3): 3,
        Specimen(_microbes, MICROBES, 0.4): 2.8,
        Specimen(stains.smear, LOOSE, 0.15): 0.25,
    },
    "histology-nuclei": {
        Specimen(stains.histology, SECTIONS, 0.12): 12,
        Specimen(_dark_nuclei, NUCLEI, 0.3): 3,
    },
    "regions": {
        Specimen(surfaces.grains, ((shapes.ragged_grains, 9), *FOAMS[:2]), 0.6): 2,
        Specimen(surfaces.scenery, ((shapes.fallen_leaves, 1),), 0.1): 1,
    },
}
FLUORESCENT = "bright-membranes", "nuclei", "cytoplasm"


def _photographed(c: Canvas, light: Floats, noisiest: float, *, glows: bool) -> Floats:
    """The noise is set against the specimen's own contrast, so that faint ones stay visible."""
    light = light.astype(np.float32)
    light = camera.defocus(c, light) if c.maybe(0.75) else light  # a finer picture, shrunk, is sharp
    light /= np.percentile(light[:, ::3, ::3], 97) + 0.1
    detail = (light - c.blur(light, min(0.4, 12 / c.diameter)))[:, ::2, ::2]
    contrast = float(np.percentile(abs(detail), 97)) + 0.01
    light = light.clip(0) + glows * c.sometimes(0.6, 0.03, 1.5)
    noise = contrast * c.spread(noisiest / 50, noisiest) * min(c.diameter / 24, 1.3)
    care = min(1, 6 * contrast) if c.maybe(0.55) else 1  # a faint specimen is often lit more evenly
    return camera.saved(c, camera.exposed(c, light * camera.shading(c) ** care, noise))


def _blank(c: Canvas) -> Floats:
    """Nothing but the camera's noise, perhaps filtered, compressed or enlarged."""
    noise = camera.grains_of_noise(c, 1) if c.maybe(0.6) else c.noise(c.spread(0.6, 3) / c.diameter)[None]
    if c.maybe(0.3):
        noise = c.rng.poisson(c.spread(0.05, 20), (1, *c.shape)).astype(np.float32)
    noise = ndi.median_filter(noise, (1, 3, 3)) if c.maybe(0.2) else noise
    picture = camera.saved(c, noise + c.sometimes(0.35, 1, 60) * camera.shading(c))
    picture = camera.jpeg(c, picture * c.spread(0.04, 0.4)) if c.maybe(0.35) else picture
    if c.maybe(0.25):
        picture = ndi.affine_transform(picture, [1, *[c.between(0.35, 0.9)] * 2], order=1)
    return picture


def simulate(
    kind: str, seed: int, shape: tuple[int, int] = (256, 256), diameter: float = 24, *, empty: bool = False
) -> Picture:
    """A picture of one of the `SPECIMENS`' kinds, with cells about `diameter` pixels wide, or none.

    >>> simulate("histology-nuclei", seed=1, shape=(64, 96)).labels.shape
    (64, 96)
    """
    c = Canvas(np.random.default_rng(seed), shape, diameter)
    specimen = c.choose(SPECIMENS[kind])
    cells = Cells.of(c, (shapes.nothing if empty else c.choose(dict(specimen.shapes)))(c))
    if empty and (c.maybe(0.75) or kind in ("regions", "electron-microscopy")):
        return Picture(_blank(c), None, cells.labels, cells.to_wall)
    light, glows, nuclei = specimen.look(c, cells).reshape(-1, *shape), kind in FLUORESCENT, None
    if len(light) == 2:
        light, nuclei = light[:1], _photographed(c, light[1:], 0.4, glows=True)[0] if c.maybe(0.65) else None
    pixels = _photographed(c, light, specimen.noise, glows=glows) if specimen.noise else light
    pixels = camera.enlarged(c, pixels) if c.maybe(0.15) else pixels
    if len(pixels) == 3 and c.maybe(0.15):
        pixels = pixels.mean(0, keepdims=True)
    elif len(pixels) == 1 and glows and c.maybe(0.1):
        pixels, nuclei = camera.false_colour(c, [pixels[0]] if nuclei is None else [pixels[0], nuclei]), None
    elif len(pixels) == 1 and c.maybe(0.06):  # a colour camera's cast
        pixels = (pixels + c.spread(0.1, 3)) * np.exp(c.rng.normal(0, 0.1, (3, 1, 1))).astype(np.float32)
    if c.maybe(0.03):
        pixels[:, camera.scale_bar(c)] = c.choose({0: 1, 1: 3})
    if not c.maybe(0.03):
        return Picture(pixels, nuclei, cells.labels, cells.to_wall)
    imaged = ~camera.margin(c)
    cells = Cells.of(c, np.kron(cells.labels * imaged, np.ones((shapes.ZOOM,) * 2, np.int32)))
    return Picture(pixels * imaged, None if nuclei is None else nuclei * imaged, cells.labels, cells.to_wall)
