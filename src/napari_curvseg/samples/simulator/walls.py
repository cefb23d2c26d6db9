"""Cells that are known by their walls: stained membranes, cell walls, and electron micrographs."""

import numpy as np

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.samples.simulator import clutter, stains
from napari_curvseg.samples.simulator.canvas import Canvas, bell, ramp
from napari_curvseg.samples.simulator.cells import Cells, greatest


def profile(c: Canvas, cells: Cells, thinnest: float, thickest: float) -> Floats:
    """The walls as lines of height 1: soft, flat-topped or double, and thicker at the corners."""
    width = max(c.spread(thinnest, thickest) * c.diameter, 0.45) * c.uneven(0.3, 0.3)
    width *= np.exp(c.between(0, 0.8) * (cells.each_wall() - 0.5))
    width *= 1 + c.sometimes(0.35, 0.2, 1.2) * bell(cells.to_corner, c.between(0.06, 0.15) * c.diameter)
    if c.maybe(0.1):
        return bell(cells.to_wall - 2 * width * c.patches(0.5, 0.5), 0.8 * width)
    return ramp(1.3 * width - cells.to_wall, 1.2) if c.maybe(0.25) else bell(cells.to_wall, width)


def gaps(c: Canvas, cells: Cells) -> Floats:
    """0 in the middle of some walls, or in random stretches."""
    if c.maybe(0.5):
        return 1 - c.between(0.7, 1) * c.patches(c.spread(0.08, 0.3), c.between(0.08, 0.35))
    on_wall = cells.to_corner * (cells.to_wall < 1)
    stub = greatest(on_wall, cells.wall)[cells.wall] * c.between(0.35, 0.7)
    return np.asarray(1 - ramp(cells.to_corner - stub, 1.5) * (cells.each_wall() < c.between(0.1, 0.95)))


def strength(c: Canvas, cells: Cells) -> Floats:
    """How the stain varies: from wall to wall, along each, in dots and at the corners."""
    amount = np.exp(c.between(0, 1.6) * (cells.each_wall() - 0.5)) * c.uneven(c.spread(0.1, 0.6), 0.45)
    if c.maybe(0.35):
        amount *= np.exp(c.between(0.2, 0.8) * (c.noise(c.spread(0.025, 0.07)) - 0.3))
    if c.maybe(0.35):
        amount *= gaps(c, cells)
    return np.asarray(amount * (1 + c.sometimes(0.35, 0.2, 1.5) * bell(cells.to_corner, 0.07 * c.diameter)))


def _face_on(c: Canvas, cells: Cells) -> Floats:
    """Walls that the plane cuts at a shallow angle are smeared, often to one side."""
    side = cells.some_cells(0.5) + c.between(0, 0.6)
    smear = np.exp(-cells.to_wall / (c.spread(0.06, 0.3) * c.diameter))
    return np.asarray(smear * side * (cells.each_wall() < c.between(0.1, 0.7)))


def _contents(c: Canvas, cells: Cells) -> Floats:
    """Stain within the cells, as a share of the walls'."""
    fill = (
        c.sometimes(0.75, 0.03, 0.9)
        * cells.each_cell(c.spread(0.03, 0.4))
        * clutter.mottle(c, 0.025, 0.3, 0.4)
    )
    if c.maybe(0.5):
        nuclei = c.blur(cells.nuclei(c.between(0.22, 0.6), c.between(0, 0.7) ** 2), c.spread(0.01, 0.08))
        halo = c.sometimes(0.6, 0.15, 1.8) * c.blur(nuclei, 0.13) * clutter.mottle(c, 0.03, 0.1, 0.5)
        glow = c.sometimes(0.65, 0.15, 2.2) * cells.each_cell(0.3) * clutter.mottle(c, 0.04, 0.2, 0.5)
        fill = (fill + halo) * (1 - c.between(0, 0.9) * nuclei) + glow * nuclei
    if c.maybe(0.35):
        fill += c.spread(0.15, 1.5) * clutter.specks(
            c, c.spread(0.3, 12) * c.uneven(0.5, 1), c.spread(0.015, 0.05)
        )
    if c.maybe(0.15):
        fill += c.spread(0.1, 0.5) * clutter.fibres(c, c.spread(0.5, 5), c.spread(0.4, 1.5), 0.02)
    if c.maybe(0.1):
        fill += c.spread(0.1, 0.4) * clutter.meshwork(c, c.spread(0.04, 0.1))
    return np.asarray(fill * cells.inside)


def _fading(c: Canvas, cells: Cells, picture: Floats) -> Floats:
    """A sheet that bends out of the focus leaves a mottled haze beyond its last sharp cells."""
    reach = np.exp(-cells.to_wall / (c.spread(0.3, 1.5) * c.diameter)) * (1 - cells.inside)
    haze = c.blur(picture, 0.3) / (c.blur(cells.inside, 0.3) + 0.02)
    return np.asarray(c.blur(reach, 0.05) * c.blur(haze, 0.5) * clutter.mottle(c, 0.06, 0.5, 0.4))


def bright_walls(c: Canvas, cells: Cells) -> Floats:
    """A fluorescent marker of membranes or junctions."""
    rim = np.where(cells.contact, 1, c.sometimes(0.85, 0.3, 1.3)).astype(np.float32)
    picture = profile(c, cells, 0.011, 0.07) * strength(c, cells) * rim
    picture += c.sometimes(0.3, 0.15, 0.7) * _face_on(c, cells) * cells.inside + _contents(c, cells)
    picture += c.sometimes(0.4, 0.3, 2) * c.blur(picture, c.spread(0.1, 0.5))
    if c.maybe(0.2):
        picture += c.spread(0.1, 0.6) * clutter.other_layer(c) * c.blur(cells.inside, 0.2)
    if c.maybe(0.3) and not cells.labels.all():
        picture += c.between(0.4, 1.3) * _fading(c, cells, picture)
    if c.maybe(0.2):
        picture += c.spread(0.5, 4) * clutter.debris(c)
    return np.asarray(picture * c.uneven(c.spread(0.8, 2), 0.5))


def wall_map(c: Canvas, cells: Cells) -> Floats:
    """Thick, saturated and smooth, like another program's map of the boundaries."""
    walls = profile(c, cells, 0.04, 0.11) * np.sqrt(strength(c, cells)) + _face_on(c, cells) * c.between(0, 1)
    walls += c.sometimes(0.4, 0.3, 3) * np.exp(-cells.to_wall / (c.between(0.12, 0.35) * c.diameter))
    walls += cells.some_cells(0.12) * c.between(0, 0.7) * c.uneven(0.2, 0.4)
    return np.asarray(np.tanh(c.spread(0.2, 3) * c.blur(walls, c.between(0.02, 0.09))))


def drawn_walls(c: Canvas, cells: Cells) -> Floats:
    """Even lines on nothing."""
    return ramp(max(c.spread(0.012, 0.07) * c.diameter, 0.45) - cells.to_wall, c.between(0.3, 1.2))


def _starch(c: Canvas) -> Floats:
    """Refractile grains in clusters: a dark ring round a bright middle."""
    where = c.patches(0.2, c.between(0.1, 0.5))
    gauge = clutter.globules(c, c.spread(0.1, 0.7), c.spread(0.08, 0.25), where)
    rings = bell(gauge - 1, 0.22) - c.between(0.2, 0.9) * bell(gauge, 0.5)
    blurred = c.patches(0.3, 0.5)
    return np.asarray(
        rings * (1 - blurred) + 2 * c.blur(rings, 0.04) * blurred + c.between(0, 0.8) * c.blur(where, 0.1)
    )


def dark_walls(c: Canvas, cells: Cells) -> Floats:
    """Walls that absorb or scatter light: plant sections, silver or alizarin stains, etched metal."""
    walls = profile(c, cells, 0.01, 0.075) * strength(c, cells)
    density = walls - c.sometimes(0.4, 0.3, 1.1) * c.blur(walls, c.spread(0.04, 0.12))
    density += c.sometimes(0.25, 0.1, 0.5) * _face_on(c, cells) + c.between(0, 0.5) * _contents(c, cells)
    density += c.spread(0.02, 0.25) * c.texture(c.spread(0.02, 0.08), 0.3) * cells.inside
    if c.maybe(0.3):
        density += c.spread(0.4, 1.8) * _starch(c) * cells.inside
    if c.maybe(0.3):
        density += c.spread(0.15, 0.7) * clutter.other_layer(c) * cells.inside
    if c.maybe(0.25):
        density += (
            c.spread(1, 4) * bell(cells.to_corner, c.spread(0.03, 0.09) * c.diameter) * c.patches(0.3, 0.15)
        )
    density += c.sometimes(0.3, 0.5, 3) * clutter.debris(c)
    density *= c.spread(0.15, 1.2) * c.uneven(1.5, 0.4)
    return stains.absorbed(c, density) if c.maybe(0.4) else np.asarray(np.exp(-density))


def thick_section(c: Canvas, cells: Cells) -> Floats:
    """A hand-cut slice in bright field: hairline walls, shaded flanks, and grains at every depth."""
    walls = profile(c, cells, 0.01, 0.025) * np.sqrt(strength(c, cells))
    walls *= 1 - c.between(0.3, 0.9) * c.patches(0.25, 0.3)
    density = c.spread(0.25, 0.8) * (walls - c.between(0, 1) * c.blur(walls, 0.04))
    density += c.between(0, 0.3) * _face_on(c, cells) + c.between(0, 0.3) * (1 - cells.dome)
    density += c.between(0.1, 0.35) * clutter.other_layer(c) + 0.15 * cells.each_cell(0.4)
    density += c.spread(0.25, 0.9) * _starch(c) + c.between(0.03, 0.14) * c.texture(0.05, 0.3)
    density += c.between(0.1, 0.5) * clutter.specks(c, c.spread(0.5, 4), c.between(0.05, 0.12))
    density += c.between(0.05, 0.25) * clutter.fibres(c, c.spread(0.2, 1.5), 0.6, 0.015)
    air = bell(cells.to_corner + 2 * cells.to_wall, c.spread(0.06, 0.16) * c.diameter)
    density += c.between(0.5, 2.5) * air * c.patches(0.3, c.between(0.05, 0.5))
    return stains.absorbed(c, density * cells.inside)


def stained_section(c: Canvas, cells: Cells) -> Floats:
    """A thin slice of a plant: stained walls round clear lumens, and dense cytoplasm in the small cells."""
    width = c.spread(0.02, 0.08) * np.sqrt(2 * cells.radius * c.diameter).clip(0, c.diameter)
    width = c.blur(width, 0.2) * c.uneven(c.spread(0.5, 2), 0.4) + 0.3
    width += c.between(0, 0.06) * c.diameter * bell(cells.to_corner, 0.1 * c.diameter)
    young = c.patches(2, c.between(0.05, 0.7)) * (cells.radius < 0.6 * c.diameter)
    walls = (
        ramp(width - cells.to_wall, 1.5) * np.sqrt(strength(c, cells)) * (1 - c.between(0.3, 0.85) * young)
    )
    contents = c.spread(0.2, 1.2) * np.maximum(young, cells.some_cells(0.06)) * cells.each_cell(0.12)
    contents *= clutter.mottle(c, 0.05, 0.3, 0.12) + c.sometimes(0.3, 0.1, 0.5) * cells.nuclei(0.4, 0.4)
    slime = c.sometimes(0.4, 0.6, 2.4) * (1 - cells.inside) * c.blur(cells.inside, 0.7) * c.patches(0.25, 0.5)
    dyes = (
        c.spread(0.5, 2) * (walls + contents * c.between(0, 1)),
        0.6 * (contents + slime) + 0.3 * clutter.debris(c),
    )
    first, second = c.blur(np.stack(dyes), c.spread(0.015, 0.08))
    return np.asarray(stains.absorbed(c, first) * stains.absorbed(c, second))


def cobbles(c: Canvas, cells: Cells) -> Floats:
    """Cells that mirror light, with soft dark grooves between them, as in the living cornea."""
    grooves = bell(cells.to_wall, c.between(0.04, 0.14) * c.diameter) * np.sqrt(strength(c, cells))
    tops = cells.each_cell(c.between(0.02, 0.2)) + c.sometimes(0.7, 0.2, 2) * cells.dome
    tops -= c.sometimes(0.3, 0.1, 0.5) * c.blur(cells.nuclei(c.between(0.2, 0.45), 0.4), 0.06)
    relief = tops - grooves + c.spread(0.05, 0.3) * c.texture(c.spread(0.02, 0.07), 0.3)
    return np.asarray(np.exp(c.spread(0.05, 0.4) * relief * cells.inside * c.uneven(1.5, 0.5)))


def fat(c: Canvas, cells: Cells) -> Floats:
    """Empty cells between thin stained walls, with nuclei and strands of tissue in the corners."""
    walls = profile(c, cells, 0.008, 0.04) * strength(c, cells) * clutter.mottle(c, 0.02, 0.1, 0.5)
    stroma = ramp(c.spread(0.05, 0.25) * c.diameter * c.patches(0.3, 0.2) - cells.to_corner - cells.to_wall)
    stroma = np.maximum(stroma, (1 - cells.inside) * c.maybe(0.8)) * clutter.mottle(c, 0.015, 0.2, 0.8)
    shreds = c.sometimes(0.5, 0.1, 0.6) * (
        clutter.fibres(c, c.spread(0.1, 1), 0.4, 0.012) + clutter.debris(c)
    )
    nuclei = clutter.specks(c, c.spread(2, 15) * np.minimum(walls + stroma, 1), 0.028)
    return stains.stained(c, nuclei * c.between(0.3, 1.5), (walls + stroma + shreds) * c.spread(0.3, 1.5))


def _mitochondria(c: Canvas, cells: Cells) -> Floats:
    size = c.spread(0.4, 0.9)
    roomy = (cells.to_wall > 0.5 * size * c.diameter).astype(np.float32)
    gauge = clutter.globules(c, c.spread(0.1, 0.7), size, roomy, 1.6)
    cristae = 1 + 0.35 * c.streaks(0.025, 0.15, c.between(0, np.pi))
    return np.asarray(
        (ramp(1 - gauge, 0.1) * cristae + 0.5 * bell(gauge - 1, 0.08)) * ramp(cells.to_wall - 2, 2)
    )


def electron_micrograph(c: Canvas, cells: Cells) -> Floats:
    """Dark membranes among vesicles, mitochondria and grainy cytoplasm."""
    walls = (
        profile(c, cells, 0.025, 0.075)
        * np.exp(c.between(0, 0.8) * (cells.each_wall() - 0.5))
        * c.uneven(0.1, 0.3)
    )
    oblique = c.patches(0.3, c.between(0.05, 0.35))
    density = walls * (1 - oblique) + 1.2 * c.blur(walls, c.between(0.06, 0.13)) * oblique
    density += c.between(0.1, 0.35) * cells.each_cell(c.between(0.1, 0.5)) + c.between(
        0.2, 0.6
    ) * cells.some_cells(c.between(0.05, 0.3)) * (cells.radius < 0.4 * c.diameter)
    density += c.between(0.06, 0.22) * c.texture(c.spread(0.015, 0.04), 0.1) * cells.each_cell(0.2)
    clusters = (
        cells.some_cells(c.between(0.1, 0.6)) * c.patches(0.5, 0.6) * (cells.to_wall > 0.1 * c.diameter)
    )
    gauge = clutter.globules(c, c.between(0.2, 0.8), c.spread(0.12, 0.28), clusters, 1.1)
    density += c.between(0.25, 0.7) * (bell(gauge - 0.85, 0.25) + c.between(0, 0.7) * bell(gauge, 0.6))
    glia = cells.some_cells(c.between(0, 0.15))
    density += glia * (c.between(0.1, 0.35) + c.between(0.2, 0.6) * clutter.specks(c, c.spread(15, 60), 0.03))
    density += c.between(0.35, 0.8) * _mitochondria(c, cells)
    density += c.between(0.2, 0.7) * clutter.specks(c, c.spread(1, 10), c.spread(0.025, 0.05))
    density += c.between(0.1, 0.6) * clutter.fibres(c, c.spread(0.2, 2), c.spread(0.25, 0.7), 0.03)
    density += c.between(0, 1) * c.patches(0.25, 0.04) * bell(cells.to_wall, 0.15 * c.diameter)
    return np.asarray(np.exp(-c.spread(0.5, 1.8) * density))
