import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage as ndi

from napari_curvseg.engine.edges.grid import Grid
from napari_curvseg.engine.smoothing import blur, enlarge, shrink

SHAPES = st.lists(st.integers(1, 23), min_size=2, max_size=3).map(tuple)


def random(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@given(SHAPES, st.floats(0.3, 6))
def test_blur_is_a_gaussian_filter(shape, sigma):
    spacing = (3, 1.5, 1)[-len(shape) :]
    expected = ndi.gaussian_filter(random(shape), sigma / np.array(spacing), truncate=3)
    np.testing.assert_allclose(blur(random(shape), sigma, spacing), expected, atol=1e-5)


@given(SHAPES)
def test_shrinking_takes_each_blocks_mean_or_its_strongest(shape):
    array, factors = random(shape), (1, 4, 2)[-len(shape) :]
    wide = np.pad(array, [(0, -n % f) for n, f in zip(shape, factors, strict=True)], "edge")
    blocks = wide.reshape([m for n, f in zip(wide.shape, factors, strict=True) for m in (n // f, f)])
    within = tuple(range(1, blocks.ndim, 2))
    np.testing.assert_allclose(shrink(array, factors), blocks.mean(within), atol=1e-6)
    best, tags = Grid(shape, factors, 1, factors).strongest(array, -array)
    np.testing.assert_array_equal(best, blocks.max(within))
    np.testing.assert_array_equal(tags, -best)


def test_enlarging_puts_a_ramp_back_in_place():
    y, x = np.indices((40, 61), np.float32)
    again = enlarge(shrink(2 * y + x, (4, 2)), (4, 2), y.shape)
    np.testing.assert_allclose(again[8:-8, 8:-8], (2 * y + x)[8:-8, 8:-8], atol=1e-3)
