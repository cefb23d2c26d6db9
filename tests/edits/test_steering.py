"""Seeds and walls hold at every level, whatever the image says."""

import numpy as np
import pytest
from skimage.draw import line, line_nd

import napari_curvseg as cs
from napari_curvseg.samples.tissue import epithelium

CASES = [
    ("bright-membranes", (72, 80), {}),
    ("dark-membranes", (72, 80), {}),
    ("electron-microscopy", (72, 80), {}),
    ("nuclei", (72, 80), {}),
    ("leung-malik", (40, 44), {}),
    ("yu", (40, 44), {}),
    ("bright-membranes", (24, 32, 36), {}),
    ("bright-membranes", (72, 80), {"cut_method": "spectral"}),
]


def every_level(result):
    yield result.labels
    yield from (result.hierarchy.labels(level) for level in np.linspace(0, 1, 9))
    yield from (result.hierarchy.labels(n_segments=n) for n in (1, 3, 10**6))


@pytest.mark.parametrize(("preset", "shape", "options"), CASES)
@pytest.mark.parametrize("seed", range(3))
def test_each_seed_has_one_segment_of_its_own(preset, shape, options, seed):
    rng, seeds = np.random.default_rng(seed), np.zeros(shape, np.int32)
    for value in rng.choice([1, 2, 3, 7, 40_000], 12):
        start = rng.integers(shape)
        stop = (start + rng.integers(-15, 16, len(shape)) * rng.integers(2)).clip(0, np.subtract(shape, 1))
        seeds[line_nd(start, stop, endpoint=True)] = value
    image, axes = epithelium(shape, 16, seed=seed)[0], "ZYX"[-len(shape) :]
    for labels in every_level(cs.segment(image, preset, 16, axes=axes, seeds=seeds, **options)):
        pairs = np.unique([seeds[seeds > 0], labels[seeds > 0]], axis=1)
        assert pairs.shape[1] == len(set(pairs[0])) == len(set(pairs[1])) and pairs[1].all()


def walled_cells(seed, diameter, share):
    """Draw a wall at a random angle through one whole cell, over a share of its width."""
    rng = np.random.default_rng(seed)
    image, truth = epithelium([4 * diameter] * 2, diameter, broken=0, seed=seed)
    cell = truth == truth[2 * diameter, 2 * diameter]
    centre, angle = np.argwhere(cell).mean(0), rng.uniform(0, np.pi)
    along, across = np.array([np.sin(angle), np.cos(angle)]), np.array([np.cos(angle), -np.sin(angle)])
    offsets = np.argwhere(cell) - centre
    chord = (offsets @ along)[abs(offsets @ across) < 1]
    ends = np.rint(centre + share * np.outer([chord.min(), chord.max()], along)).astype(int)
    walls = np.zeros(image.shape, bool)
    walls[line(*ends.ravel())] = True
    sides = np.rint(centre + np.outer([-0.2, 0.2], diameter * across)).astype(int)
    return image, walls, tuple(sides.T)


@pytest.mark.parametrize("diameter", [20, 48])
@pytest.mark.parametrize("share", [1, 0.6])
@pytest.mark.parametrize("seed", range(5))
def test_a_wall_parts_a_cell_even_if_it_stops_short(seed, diameter, share):
    image, walls, sides = walled_cells(seed, diameter, share)
    assert len(set(cs.segment(image, "bright-membranes", diameter).labels[sides])) == 1
    assert len(set(cs.segment(image, "bright-membranes", diameter, walls=walls).labels[sides])) == 2


@pytest.mark.parametrize("diameter", [20, 48])
@pytest.mark.parametrize("seed", range(3))
def test_no_segment_crosses_a_wall_from_edge_to_edge(seed, diameter):
    rng, size = np.random.default_rng(seed), 4 * diameter
    left, right = rng.integers(diameter, size - diameter, 2)
    walls = np.zeros((size, size), bool)
    walls[line(left, 0, right, size - 1)] = True
    height = np.arange(size)[:, None] - np.linspace(left, right, size)
    result = cs.segment(
        epithelium(walls.shape, diameter, seed=seed)[0], "bright-membranes", diameter, walls=walls
    )
    for level in 0, 0.25, 0.5, 0.75:
        labels, margin = result.hierarchy.labels(level), 0.1 * diameter
        assert not set(labels[height > margin]) & set(labels[height < -margin])
