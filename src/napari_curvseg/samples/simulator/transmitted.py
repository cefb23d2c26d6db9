"""Unstained cells, which only delay the light, and the optics that make that visible."""

import numpy as np
from scipy import fft

from napari_curvseg.engine.arrays import Array, Floats
from napari_curvseg.samples.simulator import clutter
from napari_curvseg.samples.simulator.canvas import Canvas, bell, ramp
from napari_curvseg.samples.simulator.cells import Cells


def thick_part(c: Canvas, cells: Cells) -> Floats:
    """How far each pixel lies within a cell's body, in pixels. A flat lamella may spread out around that."""
    lamella = c.sometimes(0.65, 0.08, 0.3) * c.diameter * c.uneven(0.35, 1) * cells.each_cell(0.4)
    beyond = np.where(cells.contact, c.between(0, 0.6), 1).astype(np.float32)
    return np.asarray(
        (cells.to_wall - np.minimum(lamella * c.blur(beyond, 0.1), 0.55 * cells.radius)).clip(0)
    )


def adherent_delay(c: Canvas, cells: Cells) -> Floats:
    """The phase delay of spread cells: a thin skirt, a grainy body, and a nucleus with nucleoli."""
    nuclei = cells.nuclei(c.between(0.35, 0.6))
    steep = c.spread(0.04, 0.25) * c.diameter * c.uneven(0.3, 0.9)
    body = (1 - np.exp(-thick_part(c, cells) / steep)) * (
        c.between(0.3, 1) + c.between(0, 1) * c.blur(nuclei, 0.15)
    )
    body *= cells.each_cell(c.between(0.1, 0.45))
    valleys = (
        c.sometimes(0.5, 0.1, 0.7) * c.blur(body * cells.inside, 0.12) * (1 - ramp(cells.to_wall - 2, 4))
    )
    rough = (
        c.spread(0.025, 0.14) * c.texture(c.spread(0.012, 0.035), 0.08) * (0.3 + body) * (1 - 0.6 * nuclei)
    )
    granules = clutter.specks(
        c, c.spread(2, 30) * c.blur(nuclei, 0.15) * (1 - nuclei) * 3, c.spread(0.012, 0.03)
    )
    nucleoli = clutter.specks(
        c, c.between(6, 20) * ramp(c.blur(nuclei, 0.04) - 0.85, 0.1), c.between(0.025, 0.045)
    )
    ruffles = bell(cells.to_wall, 0.025 * c.diameter) * c.patches(0.15, 0.3) * c.sometimes(0.5, 0.05, 0.3)
    delay = body + valleys + rough + ruffles + c.between(-0.15, 0.1) * nuclei + c.between(0.1, 0.5) * nucleoli
    delay += c.between(-0.15, 0.45) * granules + c.between(0.5, 2) * cells.some_cells(0.04) * cells.dome
    balls = cells.some_cells(0.8) & (cells.roundness > 0.75) & (cells.radius < 0.42 * c.diameter)
    delay = np.where(balls, c.between(2, 5) * cells.dome, delay)
    return np.asarray(delay * cells.inside + c.spread(0.03, 0.15) * cells.inside)


def microbe_delay(c: Canvas, cells: Cells) -> Floats:
    """The phase delay of round bodies with a wall, and perhaps vacuoles and granules."""
    delay = (
        cells.dome * (cells.radius / (0.4 * c.diameter)).clip(0.5, 1.3) * cells.each_cell(c.spread(0.03, 0.2))
    )
    delay = delay ** c.between(0.4, 1.2) * clutter.mottle(c, 0.04, 0.15, 0.12)
    if c.maybe(0.35):
        delay -= c.between(0.05, 0.35) * c.blur(cells.nuclei(c.between(0.3, 0.6), 0.3), 0.02) * cells.dome
    delay += c.sometimes(0.35, 0.05, 0.3) * clutter.specks(c, c.spread(1, 10), c.spread(0.025, 0.05))
    delay += c.sometimes(0.3, 0.05, 0.3) * bell(cells.to_wall, 0.04 * c.diameter)
    return c.blur(delay * cells.inside, c.sometimes(0.6, 0.025, 0.075))  # they are not much wider than light


def _imaged(c: Canvas, wave: Array, pupil: Array | float, defocus: float) -> Floats:
    """The intensity behind the pupil. Several planes of focus stand for a lamp that is not coherent."""
    squared = sum(k**2 for k in c.waves)
    spectrum = fft.fft2(wave) * pupil
    planes = [fft.ifft2(spectrum * np.exp(1j * defocus * part * squared)) for part in (0.5, 1, 1.5)]
    return np.asarray(np.mean(np.abs(planes) ** 2, 0), np.float32)


def _aperture(c: Canvas) -> Floats:
    return bell(np.hypot(*c.waves), 1 / c.spread(0.008, 0.045))


def phase_contrast(c: Canvas, delay: Floats) -> Floats:
    """The ring dims the direct light and advances it by a quarter wave. Its width makes the halo."""
    ring = bell(np.hypot(*c.waves), 1 / c.spread(0.08, 0.9))
    pupil = (1 + ring * (1j * c.between(0.3, 0.7) - 1)) * _aperture(c)
    defocus = c.sometimes(0.5, 0.01, 0.04) ** 2 * c.choose({-1: 1, 1: 1})
    return _imaged(c, np.exp(-1j * delay * c.spread(0.3, 2.2)), pupil, defocus) / float(abs(pupil[0, 0]) ** 2)


def bright_field(c: Canvas, delay: Floats) -> Floats:
    """Out of focus, each cell acts as a lens."""
    defocus = c.spread(0.015, 0.065) ** 2 * c.choose({-1: 1, 1: 1.5})
    wave = np.exp(-delay * (1j * c.spread(0.7, 4) + c.sometimes(0.5, 0.01, 0.12)))
    return _imaged(c, wave, _aperture(c), defocus)


def interference_contrast(c: Canvas, delay: Floats) -> Floats:
    """DIC, or oblique light: a relief that is lit from one side."""
    angle, (y, x) = c.between(0, 2 * np.pi), np.gradient(c.blur(delay, c.spread(0.008, 0.03)))
    slope = (y * np.sin(angle) + x * np.cos(angle)) * c.diameter * c.spread(0.015, 0.1)
    return np.asarray(np.exp(np.tanh(slope)) * bright_field(c, delay) ** c.between(0, 0.5), np.float32)


def transmitted(c: Canvas, delay: Floats, phase: float) -> Floats:
    """The cells in a dirty dish, under any of the optics. `phase` is phase contrast's odds."""
    delay = (
        delay
        + c.sometimes(0.6, 0.1, 1) * clutter.debris(c)
        + c.sometimes(0.5, 0.002, 0.04) * c.texture(c.spread(0.02, 0.1), 0.3)
    )
    if c.maybe(0.14):  # scratches, stalks and processes
        threads = clutter.fibres(c, c.spread(0.01, 0.15), c.spread(4, 10), 0.03)
        delay += c.spread(0.05, 0.4) * c.warp(threads, 1.2, c.between(0, 0.5))
    picture = c.choose({phase_contrast: phase, bright_field: 4, interference_contrast: 2})(c, delay)
    dust = c.sometimes(0.3, 0.02, 0.15) * clutter.specks(c, 0.04, c.spread(0.15, 0.6))
    return np.asarray((picture + c.sometimes(0.5, 0.1, 1)) * np.exp(-dust))
